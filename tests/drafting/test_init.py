import re
import tomllib
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import iconet
from iconet.drafting import draft

PHQ = [
    "Little interest or pleasure in doing things",
    "Feeling down, depressed, or hopeless",
    "Trouble falling or staying asleep, or sleeping too much",
    "Feeling tired or having little energy",
    "Poor appetite or overeating",
    "Feeling bad about yourself",
    "Trouble concentrating on things",
    "Moving or speaking so slowly",
    "Thoughts that you would be better off dead",
]


@pytest.fixture(scope="module")
def form():
    """A simulated export with whole questions as headers."""
    rng, n = np.random.default_rng(0), 120
    words = np.array(["Not at all", "Several days", "More than half the days", "Nearly every day"])
    items = words[(rng.normal(size=n) + rng.normal(size=(9, n)) + 1).round().clip(0, 3).astype(int)]
    columns = {
        "Timestamp": ["8/27/2022 19:29:02"] * n,
        "Contact": [f"p{i}@example.org" for i in range(n)],
        "First Name": rng.choice(["Ann", "Bob"], n),
        "Anything else?": [f"remark {i}" for i in range(n)],
        "Exercise": rng.choice(["Never", "Sometimes", "Often", "Prefer not to say"], n),
        "group": rng.integers(1, 5, n),
        'odd"\n[causes.injected]': rng.integers(0, 2, n),
    }
    return iconet.Survey(
        pl.DataFrame(
            columns | {f"Over the last 2 weeks [{text}]": item for text, item in zip(PHQ[::-1], items, strict=True)}
        )
    )


def uncommented(text):
    head, _, candidates = text.partition("[causes]\n")
    return tomllib.loads(f"{head}[causes]\n" + re.sub(r"(?m)^# (?=.* = \{)", "", candidates))


def test_a_draft_knows_the_instrument_by_its_wording_and_guesses_no_roles(form):
    study = tomllib.loads(draft(form, None, [], [], []))
    assert study["outcomes"]["phq9"]["items"] == [f"Over the last 2 weeks [{text}]" for text in PHQ]
    assert study["causes"] == {}


def test_candidates_leave_out_identifying_columns_and_mark_what_is_unknown(form):
    text = draft(form, None, [], [], [])
    causes = uncommented(text)["causes"]
    assert list(causes) == ["Exercise", "group", 'odd"\n[causes.injected]']
    assert causes["Exercise"] == {"answers": {"Never": 0, "Sometimes": 1, "Often": 2}, "missing": ["Prefer not to say"]}
    assert re.search(r"group = .*CHECK.*ordered", text)
    assert not re.search("example.org|Ann|remark", text)


def test_an_existing_study_is_not_overwritten(run, form):
    form.table.write_parquet("f.parquet")
    Path("study.toml").write_text("mine")
    assert "--force" in run("init", "f.parquet", status=2).err
    assert Path("study.toml").read_text() == "mine"


@pytest.mark.parametrize(
    ("files", "outcomes", "causes", "adjust", "change", "people"),
    [
        (
            "exports/google*.csv",
            "Depression,Anxiety",
            "Insomnia,Frequency [Metal],Fav genre,BPM",
            "Age",
            "Frequency [Metal]=never",
            582,
        ),
        ("exports/spss*.sav", "neg_c_7,quol_5", "c89cop8,c12hour,e42dep", "c161sex,e15relat", "c89cop8=always", 908),
        ("whoqol/*.csv", "bdi,bai,physical", "Q16,Q22", "IDADE,ESTADO", "Q16=5", 1546),
        ("nhanes/*.XPT", "PHQ-9,HSQ480", "SLQ080,SLD010H", "HSD010", "SLQ080=0", 9688),
    ],
)
def test_a_draft_fits_as_it_is_and_answers(run, data, files, outcomes, causes, adjust, change, people):
    paths = sorted(data.glob(files))
    run("init", *paths, "--outcomes", outcomes, "--causes", causes, "--adjust", adjust)
    run("fit", *paths, "--study", "study.toml", "--out", "m.iconet")
    run("whatif", "m.iconet", *paths, "--set", change, "--out", "w.parquet")
    answers = pl.read_parquet("w.parquet")
    assert answers["change"].count() == people * len(outcomes.split(","))
    assert answers["change"].abs().max() > 0


def test_the_three_qualtrics_exports_give_the_same_scores_and_effects(run, data):
    results = []
    for name, woman in (("labels.csv", "Woman"), ("numeric.csv", "2"), ("utf16_converted.tsv", "2")):
        path = data / f"exports/qualtrics_dass21_{name}"
        run("init", path, "--outcomes", "depression,anxiety", "--causes", "stress,Gender", "--adjust", "Q11", "--force")
        run("score", path, "--study", "study.toml", "--out", "s.parquet")
        assert "4 preview" in run("fit", path, "--study", "study.toml", "--out", "m.iconet").err
        run("whatif", "m.iconet", path, "--shift", "dass21_stress=-4", "--set", f"Gender={woman}", "--out", "w.parquet")
        results.append((pl.read_parquet("s.parquet"), pl.read_parquet("w.parquet").drop("note")))
    assert results[0][1]["change"].mean() < -1
    for scores, answers in results[1:]:
        assert_frame_equal(scores, results[0][0])
        assert_frame_equal(answers, results[0][1], abs_tol=1e-3)


def test_codes_from_one_and_repeated_ids_are_found_and_marked(data):
    text = draft(iconet.read(data / "panel/woodworth_ahi_cesd_long.csv"), None, [], [], [])
    assert tomllib.loads(text)["outcomes"]["cesd"]["codes_from"] == 1
    assert "# keep = { occasion = 0 }" in text


def test_every_real_export_gives_a_valid_draft(data):
    for path in sorted(data.glob("exports/*")):
        study = iconet.Study.from_dict(uncommented(draft(iconet.read(path), None, [], [], [])))
        assert study.entries, path


def test_an_instruments_name_means_it_and_not_its_last_item(run, people):
    people.rename({f"q{i}": f"phq{i}" for i in range(1, 10)}).write_csv("p.csv")
    run("init", "p.csv", "--outcomes", "phq9", "--causes", "phq3")
    study = iconet.Study.load("study.toml")
    assert (study.outcomes["phq9"].instrument, study.causes["phq3"].items) == ("PHQ-9", ())


@pytest.mark.parametrize(("holders", "listed"), [(4, False), (5, True)])
@pytest.mark.parametrize("labelled", [False, True])
def test_a_draft_lists_no_nominal_answer_that_under_five_people_gave(holders, listed, labelled):
    labels = {1.0: "Buddhist", 2.0: "Hindu", 3.0: "Jedi"}
    codes = [3] * holders + [1, 2] * 30
    table = pl.DataFrame({"faith": codes if labelled else [labels[code] for code in codes]})
    about = {"value_labels": {"faith": labels}, "nominal": frozenset(["faith"])} if labelled else {}
    entry = tomllib.loads(draft(iconet.Survey(table, **about), None, [], ["faith"], []))["causes"]["faith"]
    assert entry["kind"] == "nominal"
    assert ("Jedi" in str(entry)) == listed
