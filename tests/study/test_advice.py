"""An error never calls a real answer missing, and whoever follows its advice gets on."""

import re
import tomllib

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import iconet
from iconet.study import instruments

PEOPLE = 200


def answers_to(instrument, level=0.2, people=PEOPLE):
    """Simulated standard codes, [person, item], which lie this share of the way to the worst score."""
    key, rng = next(iter(instruments()[instrument].values())), np.random.default_rng(0)
    low, high = key.range
    shares = (level + 0.25 * rng.normal(size=(people, 1)) + 0.2 * rng.normal(size=(people, key.form))).clip(0, 1)
    turned = np.isin(np.arange(1, key.form + 1), key.reverse) != (key.better == "higher")
    return (low + (high - low) * np.where(turned, 1 - shares, shares)).round().astype(int)


def table_of(codes, prefix="q"):
    return pl.DataFrame(
        {f"{prefix}{n + 1}": column for n, column in enumerate(np.asarray(codes).T.tolist())}, strict=False
    )


def scored(table, entry):
    return iconet.score(table, {"scales": {"s": entry | {"items": table.columns}}}, quiet=True)[:, 1].to_numpy()


def offers(message):
    """Each line that a message offers for the study."""
    lines = re.findall(r'(\w+ = (?:\[.*?\]|\{.*?\}|"[\w-]+"|\w+))', message)
    return [tomllib.loads(line) for line in lines if "check_coding" not in line]


def reachable(table, entry, depth=3):
    """All the scores to which following the advice leads."""
    try:
        return [scored(table, entry)]
    except iconet.InputError as error:
        message = str(error)
    rest = {key: value for key, value in entry.items() if f"in place of `{key}`" not in message}
    return [scores for keys in offers(message) if depth for scores in reachable(table, rest | keys, depth - 1)]


@settings(max_examples=60)
@given(
    st.sampled_from(["PHQ-9", "K6", "K10", "WHO-5", "PSS-10", "EPDS", "WEMWBS", "GHQ-12", "SWLS"]),
    st.booleans(),
    st.booleans(),
    st.sampled_from([None, 9, 99, -1, "Prefer not to say"]),
)
def test_following_the_advice_leads_to_the_right_scores(instrument, is_shifted, is_printed, refusal):
    key, codes = next(iter(instruments()[instrument].values())), answers_to(instrument, level=0.05)
    low, high = map(int, key.range)
    turned = np.isin(np.arange(1, key.form + 1), key.highest_first) & is_printed
    table = table_of(np.where(turned, low + high - codes, codes) + is_shifted * (1 - 2 * low))
    if refusal:
        first = table["q1"].cast(pl.String if isinstance(refusal, str) else pl.Int64)
        table = table.with_columns(first.scatter(0, refusal))
    right = scored(table_of(codes), {"instrument": instrument})
    found = reachable(table, {"instrument": instrument})
    assert any(np.array_equal(scores[1:], right[1:]) for scores in found)


@pytest.mark.parametrize(
    ("cells", "entry"),
    [
        (["Several days", "More then half the days"], {"instrument": "PHQ-2"}),
        (["Never", "Oftn"], {"answers": ["Never", "Often"]}),
        (["blue", "red"], {}),
        ([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10], {"range": [0, 4]}),
        ([1, 2, 3, 4, 5, 6, 7, 8], {"range": [1, 7]}),
        ([1, 2, 4, 5], {"instrument": "PHQ-2"}),
        ([0, 1.5, 3], {"instrument": "PHQ-2"}),
    ],
)
def test_a_real_answer_is_never_called_missing(cells, entry):
    table = pl.DataFrame({"a": cells, "b": cells}, strict=False)
    with pytest.raises(iconet.InputError) as stop:
        scored(table, entry)
    assert "missing" not in str(stop.value)
    assert not np.isnan(reachable(table, entry)[0]).any()


@pytest.mark.parametrize(("instrument", "keys"), [("K6", {"codes_from": 1}), ("K10", {}), ("PHQ-9", {})])
def test_scores_that_no_sample_could_have_stop_until_the_study_says(instrument, keys):
    codes = answers_to(instrument, level=0.05)
    backwards = table_of(codes.max() + codes.min() - codes + keys.get("codes_from", 0))
    with pytest.raises(iconet.InputError, match="nearly everyone is at the worst end"):
        scored(backwards, {"instrument": instrument} | keys)
    said = sorted(set(backwards["q1"]) | set(range(backwards["q1"].max() - np.ptp(codes), backwards["q1"].max())))
    assert len(scored(backwards, {"instrument": instrument, "codes": said})) == PEOPLE


def test_advice_on_one_of_an_instruments_scales_names_the_heading_that_the_study_has():
    with pytest.raises(iconet.InputError, match=r"codes_from = 1 under \[scales\.s\]"):
        scored(table_of(answers_to("DASS-21") + 1), {"instrument": "DASS-21"})


def test_a_few_double_ticks_do_not_make_a_scale_nominal():
    table = pl.DataFrame({"x": ["1", "2", "3", "4"] * 25 + ["2,3"], "y": np.arange(101.0) % 7})
    with pytest.raises(iconet.InputError, match='holds "2,3"'):
        iconet.fit(table, causes=["x"], outcomes=["y"])


def test_a_hospitals_patients_are_scored():
    assert scored(table_of(answers_to("PHQ-9", level=0.78)), {"instrument": "PHQ-9"}).mean() > 19


def drafted_scores(survey):
    return iconet.score(survey, tomllib.loads(iconet.draft(survey)), quiet=True)[:, 1].to_numpy()


@pytest.mark.parametrize("instrument", ["K6", "K10", "EPDS", "HADS"])
@pytest.mark.parametrize("is_printed", [False, True])
def test_init_finds_which_way_the_answers_are_numbered_where_the_data_show_it(instrument, is_printed):
    scale, key = next(iter(instruments()[instrument].items()))
    codes, (low, high) = answers_to(instrument, level=0.05), map(int, key.range)
    turned = np.isin(np.arange(1, key.form + 1), key.highest_first) & is_printed
    table = table_of(np.where(turned, low + high - codes, codes) + 1 - low, f"{key.names[0]}_")
    assert (
        drafted_scores(table).tolist() == scored(table_of(codes), {"instrument": instrument, "scale": scale}).tolist()
    )


@pytest.mark.parametrize(("instrument", "top"), [("K6", 5), ("WHO-5", 6)])
def test_init_asks_where_the_data_cannot_tell_and_reads_labels_where_there_are_some(instrument, top):
    key, codes = instruments()[instrument]["total"], answers_to(instrument, level=0.35)
    table = table_of(top - codes, f"{key.names[0]}_")
    with pytest.raises(iconet.InputError, match=rf'codes = \[{top}, .*, 1\] if it is "All of the time"'):
        drafted_scores(table)
    labels = {top - code: word for word, code in reversed(key.words(1).items())}
    survey = iconet.Survey(table, value_labels=dict.fromkeys(table.columns, labels))
    assert drafted_scores(survey).tolist() == codes.sum(1).tolist()


@pytest.mark.parametrize("first", [0, 1])
def test_seven_answers_lead_to_the_bdis_second_edition(first):
    codes = answers_to("BDI-II", level=0.4)
    places = codes.copy()
    places[:, [15, 17]] = (2 * codes[:, [15, 17]] - np.arange(PEOPLE)[:, None] % 2).clip(0)
    table = table_of(places + first, "bdi")
    assert drafted_scores(table).tolist() == codes.sum(1).tolist()
    assert [each.tolist() for each in reachable(table, {"instrument": "BDI"})] == [codes.sum(1).tolist()]


def test_labels_of_a_text_column_guard_the_coding_too():
    labels = dict(enumerate(["Not at all", "Several days", "More than half the days", "Nearly every day"], 1))
    survey = iconet.Survey(pl.DataFrame({"a": ["1"], "b": ["2"]}), value_labels={"a": labels, "b": labels})
    with pytest.raises(iconet.InputError, match=r"Write codes = \[1, 2, 3, 4\]"):
        iconet.score(survey, {"scales": {"s": {"instrument": "PHQ-2", "items": ["a", "b"]}}})


def test_ghq_items_that_are_scored_already_are_not_summed_as_answers():
    with pytest.raises(iconet.InputError, match="0-0-1-1 already"):
        scored(table_of(answers_to("GHQ-12") // 2), {"instrument": "GHQ-12"})
