"""The parser of --set and its relatives."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import iconet
from iconet.cli._options import assignments
from iconet.questions import Change

WORDS = st.text(st.characters(exclude_characters="=,"), min_size=1).map(str.strip).filter(bool)
PIECES = ["sleep", "region", "income", "age", "=", ",", " ", "Never", "south", "0", "-1", ".5", "e999", "nan", "\n"]


@given(st.dictionaries(WORDS, WORDS, min_size=1, max_size=4), st.sampled_from(["", " "]), st.booleans())
def test_what_is_typed_comes_back_in_one_option_or_in_several(values, space, together):
    pairs = [f"{space}{name}{space}={space}{value}" for name, value in values.items()]
    assert assignments([",".join(pairs)] if together else pairs, "set") == values


@given(WORDS, st.lists(WORDS, min_size=2, max_size=3))
def test_an_answer_may_hold_commas(name, parts):
    assert assignments([f"{name}={','.join(parts)}"], "set") == {name: ",".join(parts)}


@given(st.lists(st.sampled_from(PIECES), max_size=7).map("".join) | st.text(), st.sampled_from(["set", "shift"]))
def test_any_text_is_a_change_on_the_scale_or_a_clear_error(default_model, text, verb):
    try:
        change = Change.of(default_model.fitted.codebook, **{verb: assignments([text], verb)})
    except iconet.InputError as error:
        assert str(error).endswith((".", "?"))  # noqa: PT017
    else:
        assert change.steps
        assert all(verb == "shift" or s.cause.scale.low <= s.value <= s.cause.scale.high for s in change.steps)


@given(st.integers(0, 4), st.floats(-1e6, 1e6))
def test_a_number_means_itself(default_model, level, income):
    change = Change.of(default_model.fitted.codebook, assignments([f"sleep={level},income={income}"], "set"))
    assert [step.value for step in change.steps] == pytest.approx([level, income])
