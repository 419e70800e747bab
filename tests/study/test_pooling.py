"""Nominal levels that few people hold leave no trace in a model, and their holders are still answered."""

import zipfile

import msgspec
import numpy as np
import polars as pl
import pytest

import iconet
from iconet.reading import _survey, as_survey
from iconet.study import Answers, _sample, as_study, prepare

N = 400
RNG = np.random.default_rng(0)
MOOD, SLEEP = RNG.normal(size=N), RNG.integers(0, 5, N)
ONE, SEVERAL = ["Jedi"], ["Jedi"] * 4 + ["Druid"] * 3


def table(rare, common=("east", "north", "west"), **columns):
    faith = [*rare, *(common[i % len(common)] for i in range(len(rare), N))]
    return pl.DataFrame({"faith": faith, "sleep": SLEEP, "mood": MOOD + SLEEP} | columns)


def study(entry=None, **more):
    return {"causes": {"faith": entry or {}, "sleep": {}}, "outcomes": {"mood": {}}} | more


def prepared(people, entry=None, as_published=False, **more):
    return prepare(as_survey(people), as_study(study(entry, **more)), as_published)


def coded(codebook, faiths):
    return codebook.code(as_survey(pl.DataFrame({"faith": faiths, "sleep": 1, "mood": 0.0})))


def test_rare_levels_share_one_level_that_has_no_name():
    codebook, people, notes, *_ = prepared(table(SEVERAL + ["Quaker"] * 5))
    faith = codebook.causes[0]
    assert [name for name, _ in faith.choices] == ["east", "north", "Quaker", "west"]
    assert (faith.scale.levels, sum(faith.held)) == (5, N - 7)
    assert people.causes[:7, 0].tolist() == [4] * 7
    assert np.argwhere(people.pooled).tolist() == [[row, 0] for row in range(7)]
    assert notes == ("Answers to faith that under 5 people gave are pooled into one level, and not named.",)


def test_a_pool_of_under_five_people_is_a_gap():
    codebook, people, *_ = prepared(table(["Jedi", "Jedi", "Druid", "Sith"]))
    assert codebook.causes[0].scale.levels == 3
    assert np.flatnonzero(np.isnan(people.causes[:, 0])).tolist() == [0, 1, 2, 3]
    assert np.flatnonzero(people.pooled[:, 0]).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("entry", [{}, {"kind": "nominal", "answers": {"a": 1, "b": 2, "c": 3, "Jedi": 4321}}])
def test_neither_the_label_nor_the_code_of_a_rare_level_is_kept(entry):
    labels = {1.0: "a", 2.0: "b", 3.0: "c", 4321.0: "Jedi"} | ({} if entry else {8765.0: "Unused"})
    survey = iconet.Survey(table([4321], (1, 2, 3)), value_labels={"faith": labels}, nominal=frozenset(["faith"]))
    codebook = prepared(survey, entry).codebook
    assert [word for _, word in codebook.causes[0].choices] == ["a", "b", "c"]
    assert not any(trace in msgspec.json.encode(codebook) for trace in (b"Jedi", b"4321", b"Unused", b"8765"))


@pytest.mark.parametrize(
    ("columns", "keys"),
    [({"mood": np.r_[[np.nan] * 5, MOOD[5:]]}, {}), ({"w": np.r_[[0] * 5, [1] * (N - 5)]}, {"weight": "w"})],
)
def test_holders_who_do_not_bear_on_the_effect_do_not_count(columns, keys):
    people = prepared(table(["Jedi"] * 6, **columns), **keys).coded
    assert np.isnan(people.causes[:6, 0]).all()


def test_a_listed_level_that_nobody_gave_makes_no_pool():
    codebook = prepared(table([]), {"kind": "nominal", "answers": ["east", "north", "west", "south"]}).codebook
    assert codebook.causes[0].holders(codebook.causes[0].value_of("south")) == 0
    with pytest.raises(iconet.InputError, match='holds "Jedi"'):
        coded(codebook, ["Jedi"])


@pytest.mark.parametrize("rare", [ONE, SEVERAL])
def test_an_unknown_answer_is_pooled_and_a_missing_code_is_not(rare):
    codebook = prepared(table(rare), {"missing": ["skipped"]}).codebook
    people = coded(codebook, ["Sith", "Jedi", "skipped", None, "WEST"])
    assert people.pooled[:, 0].tolist() == [True, True, False, False, False]
    pool = np.nan if rare == ONE else 3
    np.testing.assert_equal(people.causes[:, 0], [pool, pool, np.nan, np.nan, 2])


@pytest.mark.parametrize(
    ("rare", "common", "asked", "slip"),
    [
        (SEVERAL, ("east", "north", "west"), [1, 2, 3], "1"),
        (SEVERAL, ("east", "north", "west"), ["east", "Prefer not to say"], '"Prefer not to say"'),
        (SEVERAL, ("east", "north", "west"), ["E", "N", "W"] * 10, '"E"'),
        (SEVERAL, ("east", "north", "west"), ["east", "north", "Western"] * 50, '"Western"'),
        ([4, 4, 5], (1, 2, 3), [1, 99], "99"),
        ([4, 4, 5], (1, 2, 3), [1, -9], "-9"),
        ([4, 4, 5], (1, 2, 3), ["east"], '"east"'),
        ([4, 4, 5], (1, 2, 3), [0, 1, 2] * 20, "0"),
    ],
)
def test_a_file_that_is_coded_differently_or_has_a_new_refusal_is_still_refused(rare, common, asked, slip):
    codebook = prepared(table(rare, common), {"kind": "nominal"}).codebook
    with pytest.raises(iconet.InputError, match=f"'faith' holds {slip} "):
        coded(codebook, asked)


def test_everyone_who_was_pooled_can_be_asked_about_apart_from_the_others():
    rare = [*(f"sect {letter}" for letter in "abcdefghij" * 4), "Prefer not to say"]
    assert coded(prepared(table(rare)).codebook, rare).pooled[:, 0].all()


def test_a_rare_answer_stays_rare_in_a_much_larger_file():
    codebook = prepared(table(SEVERAL)).codebook
    assert coded(codebook, table(SEVERAL)["faith"].to_list() * 50).pooled.sum() == 350


def test_a_cause_that_is_left_with_one_level_is_refused_without_the_rare_name():
    with pytest.raises(iconet.InputError, match="faith has no two answers that were each given by 5") as refusal:
        prepared(table(ONE, ["none"]))
    assert "Jedi" not in str(refusal.value)


def test_one_named_level_beside_a_pool_has_no_order():
    faith = prepared(table(SEVERAL, ["none"])).codebook.causes[0]
    assert (faith.levels, faith.scale.levels, faith.unordered) == ([0], 2, True)


def test_a_yes_or_no_cause_that_few_people_differ_in_gets_a_warning():
    assert "Under 5 people differ from the rest in faith" in prepared(table(["Yes"] * 4, ["No"])).notes[0]
    assert not prepared(table(["Yes"] * 5, ["No"])).notes


def test_two_causes_may_pool_the_same_people():
    rare = [f"sect {letter}" for letter in "abcdefghijkl"]
    people = table(rare).with_columns(sleep=table(rare, ("p", "q", "r", "s"))["faith"])
    assert prepared(people).coded.pooled.sum(0).tolist() == [12, 12]


def test_the_papers_method_counts_complete_rows_and_keeps_a_small_pool_as_a_level():
    people = table(["Jedi"] * 6, sleep=np.r_[[np.nan] * 4, SLEEP[4:]])
    codebook, complete, *_ = prepared(people, as_published=True)
    assert b"Jedi" not in msgspec.json.encode(codebook)
    assert complete.causes[complete.pooled].tolist() == [3, 3]


def test_a_large_survey_counts_everyone(monkeypatch):
    for module in (_survey, _sample):
        monkeypatch.setattr(module, "PART", 100)
    codebook, _, _, everyone, _ = prepared(table(SEVERAL + ["Quaker"] * 5))
    faith = codebook.causes[0]
    assert (faith.holders(faith.value_of("Quaker")), sum(faith.held)) == (5, N - 7)
    assert sum(part.pooled.sum() for part in everyone) == 7


@pytest.mark.parametrize("rare", [ONE, SEVERAL])
def test_a_form_carries_a_pooled_answer_without_its_name(rare):
    codebook, people, *_ = prepared(table(rare))
    read = Answers.read(codebook, as_survey(table(rare).head(1)))
    assert read.values["faith"] == "(a rare answer)"
    for typed in (read, Answers(read.values | {"faith": "Jedi"})):
        np.testing.assert_equal(typed.coded(codebook).causes, people.causes[:1])
        assert typed.coded(codebook).pooled.tolist() == [[True, False]]


def test_a_saved_model_answers_for_the_pool_and_neither_names_nor_sets_it(tmp_path, capsys):
    people = table(SEVERAL)
    iconet.fit(people, study()).save(tmp_path / "m.iconet")
    model = iconet.load(tmp_path / "m.iconet")
    with zipfile.ZipFile(tmp_path / "m.iconet") as archive:
        told = archive.read("manifest.json").decode() + repr(model) + capsys.readouterr().err
    assert "north" in told
    assert not any(name in told for name in SEVERAL)
    assert model.what_if(people.head(7), shift={"sleep": 1})["change"].null_count() == 0
    assert model.population(people).filter(cause="faith")["value"].to_list() == ["east", "north", "west"]
    assert "(a rare answer)" in model.effect(people, shift={"sleep": 1}, by="faith")["group"]
    for value in ("Jedi", "(a rare answer)", 3):
        with pytest.raises(iconet.InputError, match="pooled, and cannot be set"):
            model.what_if(people, set={"faith": value})


def test_the_score_of_a_levels_only_holder_cannot_be_read_back():
    people = table(ONE, mood=np.r_[4 + SLEEP[0], (MOOD + SLEEP)[1:]])
    expected = iconet.fit(people, study(), quiet=True).predict(people.head(1))["predicted"][0]
    assert expected == pytest.approx(SLEEP[0], abs=0.3)


def test_a_graph_is_found_among_columns_with_rare_answers():
    graph = iconet.discover(table(ONE, ["none"]), study(), bootstrap=0, quiet=True)
    assert graph.edges.select("source", "target").rows() == [("sleep", "mood")]
