import tomllib

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import iconet
from iconet._toml import toml_key, toml_value
from iconet.drafting import rewritten
from iconet.study._spec import Outcome

TABLE = pl.DataFrame({"a": [0, 1], "b": [2, 3]})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[outcomes.a]\nrnage = [0, 3]", r"\[outcomes.a\], the key 'rnage' is unknown. Did you mean 'range'"),
        ("[outcome.a]", "Did you mean 'outcomes'"),
        ("[outcomes.a]\nrange = [3, 0]", "lower one first"),
        ('[outcomes.a]\nbetter = "up"', "'up'.*better"),
        ("[outcomes.a]\n[causes.a]", "listed twice"),
        ('[outcomes.a]\ncauses = ["slep"]\n[causes.sleep]', "Did you mean 'sleep'"),
        ('outcomes = ["a"]', r"\[outcomes.name\]"),
        ("id = “a”", "not valid TOML"),
        ("[outcomes.c]", "no column 'c'"),
        ('[outcomes.s]\ninstrument = "PHQ9x"\nitems = ["a"]', "Did you mean 'PHQ-9'"),
        ('[outcomes.s]\ninstrument = "phq 9"\nitems = ["a", "b"]', "needs 9 `items`"),
        ('[outcomes.s]\ninstrument = "DASS-21"\nitems = ["a"]', "several scales"),
        ('[outcomes.s]\nitems = ["a", "a"]', "'a' twice"),
        ('[outcomes.s]\nitems = ["a", "b"]\nreverse = ["a"]', "needs the items' `range`"),
        ('[outcomes.s]\nitems = ["a", "b"]\nrange = [0, 3]\nreverse = ["c"]', "not among the `items`"),
        ('[outcomes.s]\nitems = ["a", "b"]\nrange = [0, 3]\nmax_gaps = -1', "max_gaps"),
        ("[outcomes.a]\ncodes_from = 1", "`codes_from` applies"),
    ],
)
def test_a_mistake_in_the_study_is_named(tmp_path, text, message):
    (tmp_path / "s.toml").write_text(text, "utf-8")
    with pytest.raises(iconet.InputError, match=message):
        iconet.score(TABLE, tmp_path / "s.toml")


def test_a_study_saved_by_notepad_opens(tmp_path):
    (tmp_path / "s.toml").write_bytes('[outcomes.a]\r\nlabel = "é"\r\n'.encode("utf-8-sig"))
    assert iconet.Study.load(tmp_path / "s.toml").outcomes["a"].label == "é"


def test_spaces_pasted_from_a_page_are_spaces(tmp_path):
    (tmp_path / "s.toml").write_text('\u200bid\u00a0=\u00a0"who"\u202f\n', "utf-8")
    assert iconet.Study.load(tmp_path / "s.toml").id == "who"


def test_an_instruments_total_column_gets_its_range_and_bands():
    study = {"scales": {"a": {"instrument": "PHQ-9"}}}
    assert iconet.score(pl.DataFrame({"a": [12]}), study, quiet=True)["a_band"][0] == "moderate"
    with pytest.raises(iconet.InputError, match="from 0 to 27"):
        iconet.score(pl.DataFrame({"a": [28]}), study)


VALUES = st.sampled_from(
    [0, 1, -1, 2.5, True, "a", "PHQ-2", "mean", "nominal", [], [0, 3], [1, 2], ["a"], ["a", "b"], {"x": 1}, {}]
)


@given(st.dictionaries(st.sampled_from(Outcome.__struct_fields__), VALUES, max_size=3), st.booleans())
def test_any_entry_scores_or_gets_a_message(entry, of_items):
    try:
        scores = iconet.score(
            TABLE, {"outcomes": {"a": ({"items": ["a", "b"]} if of_items else {}) | entry}}, quiet=True
        )
    except iconet.InputError as error:
        assert "a" in str(error)  # noqa: PT017
    else:
        assert scores["a"].is_finite().all()


@given(st.text(), st.text() | st.lists(st.floats(allow_nan=False, allow_infinity=False)))
def test_any_text_stays_text_in_a_study_file(key, value):
    assert tomllib.loads(f"{toml_key(key)} = {toml_value(value)}") == {key: value}


LINES = [
    *("id", "keep", "edges", "weight", "causes", "range", "answers", "tiers", "items", "bands", "target", "a.b"),
    *("[causes.a]", "[outcomes.b]", "[[causes]]", "[discovery]", "[scales]"),
]
TOML = [
    "1",
    "nan",
    "inf",
    '"a"',
    "[]",
    "[[]]",
    '[["a", "a"]]',
    "[0, nan]",
    "{ a = {} }",
    "{ a = nan }",
    "1979-05-27",
    "[",
]


@given(st.lists(st.tuples(st.sampled_from(LINES), st.sampled_from(TOML)), max_size=4))
@settings(max_examples=400)
def test_any_file_is_a_study_that_can_be_written_again_or_gets_a_message(tmp_path, lines):
    path = tmp_path / "s.toml"
    path.write_text("\n".join(key if key.startswith("[") else f"{key} = {value}" for key, value in lines))
    try:
        study = iconet.Study.load(path)
    except iconet.InputError as error:
        assert "s.toml" in str(error)  # noqa: PT017
    else:
        assert iconet.Study.from_dict(tomllib.loads(rewritten(None, study))) == study
