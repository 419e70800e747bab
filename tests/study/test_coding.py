"""From answers to codes: nothing is misread quietly."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import iconet
from iconet.reading import as_survey
from iconet.study import as_study, prepare

N = 200
RNG = np.random.default_rng(0)
MOOD, FOUR = RNG.normal(size=N), np.arange(N) % 4


def prepared(values, entry=None, **more):
    table = pl.DataFrame({"x": values, "y": MOOD} | more.pop("columns", {}))
    return prepare(as_survey(table), as_study({"causes": {"x": entry or {}}, "outcomes": {"y": {}}} | more))[:2]


def with_some(values, *odd):
    return pl.Series(
        [*odd, *(str(v) if isinstance(odd[0], str) else v for v in np.asarray(values)[len(odd) :].tolist())],
        strict=False,
    )


@pytest.mark.parametrize(
    ("words", "entry"),
    [
        (["Never", "Sometimes", "Often", "Always"], {}),
        (["NOT AT ALL", " several  days", "More than half the days", "Nearly every day"], {}),
        (["0 - nie", "1 - selten", "2 - oft", "3 - immer"], {}),
        (["1 - nie", "2 - selten", "3 - oft", "4 - immer"], {"answers": ["nie", "selten", "oft", "immer"]}),
        (["0 - Not at all", "1", "2", "3 - Totally"], {"range": [0, 3]}),
        (["z", "y", "x", "w"], {"answers": {"w": 3, "x": 2, "y": 1, "z": 0}}),
    ],
)
def test_words_give_the_same_arrays_as_their_codes(words, entry):
    codebook, coded = prepared(np.array(words)[FOUR], entry)
    assert coded.causes[:, 0].tolist() == FOUR.tolist()
    assert codebook.causes[0].scale == prepared(FOUR, {"range": [0, 3]} if entry else {})[0].causes[0].scale
    assert codebook.causes[0].value_of(words[2].upper()) == 2


def test_an_ordered_pandas_category_keeps_its_order():
    table = pd.DataFrame({"x": pd.Categorical.from_codes(FOUR, ["z", "a", "m", "b"], ordered=True), "y": MOOD})
    codebook, coded, *_ = prepare(as_survey(table), as_study(None, ["x"], [], ["y"]))
    assert (coded.causes[:, 0].tolist(), codebook.causes[0].value_of("m")) == (FOUR.tolist(), 2)


def test_categories_are_read_by_their_words_and_not_their_positions():
    def table(categories):
        return as_survey(
            pd.DataFrame({"x": pd.Categorical(np.array(list("abcd"))[FOUR], list(categories), True), "y": MOOD})
        )

    codebook, coded, *_ = prepare(table("abcd"), as_study(None, ["x"], [], ["y"]))
    assert codebook.code(table("dcba")).causes.tolist() == coded.causes.tolist()


def test_a_cause_that_nobody_with_the_outcome_answered_is_refused():
    half = np.arange(N) < N // 2
    with pytest.raises(iconet.InputError, match="x is known for 0 people who also have y"):
        prepared(np.where(half, FOUR, np.nan), columns={"y": np.where(half, np.nan, MOOD)})


def test_other_words_are_nominal_whatever_their_letter_case():
    codebook, coded = prepared(np.array(["SP", "sp ", "RJ", "DF"])[FOUR])
    assert codebook.causes[0].nominal
    assert coded.causes[:4, 0].tolist() == [2, 2, 1, 0]


@pytest.mark.parametrize(
    ("values", "entry", "message"),
    [
        (with_some(FOUR, 7, 7), {"range": [0, 3]}, r"'x' holds 7 \(2 times\).*missing = \[7\] under \[causes.x\]"),
        (with_some(FOUR, "N/A"), {}, r"'x' holds \"N/A\" \(1 time\)"),
        (with_some(FOUR, "2 or 3"), {"range": [0, 3]}, "2 or 3"),
        (
            with_some(np.array(["Never", "Often"])[FOUR % 2], "Oftn"),
            {"answers": ["Never", "Often"]},
            r"\"Oftn\" \(1 time\)",
        ),
        (
            with_some(np.array(["Never", "Sometimes", "Often", "Always"])[FOUR], "Prefer not to say"),
            {},
            "Prefer not to say",
        ),
        (
            with_some(np.array(["Never", "Sometimes", "Often", "Always"])[FOUR], "Somtimes"),
            {},
            r"\"Somtimes\" \(1 time\)",
        ),
        (np.array(["Never", "1", "2", "Always"])[FOUR], {}, "Never"),
        (with_some(MOOD[::-1], float("inf")), {}, "holds inf"),
        ([f"name {i}" for i in range(N)], {}, "free text or an id"),
        ([3] * N, {}, "everyone has 3 for x"),
        ([None] * N, {}, "x is known for 0 people"),
        (2 * MOOD + 1, {}, "x and y are the same thing"),
    ],
)
def test_a_bad_column_stops_the_fit_and_is_named(values, entry, message):
    with pytest.raises(iconet.InputError, match=message):
        prepared(values, entry)


AGES = RNG.integers(18, 86, N)


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (with_some(FOUR, 7, 9, 9), "7, 9"),
        (with_some(np.arange(N) % 5 + 1, 7), "7"),
        (with_some(np.arange(N) % 7 + 1, 9, 9), "9"),
        (with_some(np.arange(N) % 31, 77, 99), "77, 99"),
        (with_some(FOUR, -99), "-99"),
        (with_some(FOUR, -1, -1), "-1"),
        (with_some(FOUR, -9, 9), "-9, 9"),
        (with_some(AGES, 999), "999"),
        (with_some(MOOD[::-1], -99.0), "-99"),
        (with_some(AGES, 1234567), "1234567"),
    ],
)
def test_a_likely_refusal_code_stops_the_fit_with_the_lines_to_add(values, codes):
    with pytest.raises(iconet.InputError, match=rf"\[causes.x\]\nmissing = \[{codes}\]"):
        prepared(values)
    missing = [int(code) for code in codes.split(",")]
    assert (
        np.isnan(prepared(values, {"missing": missing})[1].causes).sum()
        == values.is_in(pl.Series(missing).cast(values.dtype).implode()).sum()
    )


@pytest.mark.parametrize(
    "values",
    [
        RNG.choice([4, 5, 6, 7, 8, 9], N),
        RNG.choice([0, 1, 2, 3, 4, 5, 7], N),
        with_some(RNG.choice([3, 4, 5, 6, 7], N), 9),
        with_some(RNG.poisson(1.5, N).clip(0, 4), 5, 7),
        with_some(AGES.clip(18, 70), 77),
        with_some(AGES, 99),
        np.arange(N) % 5 - 2,
        np.arange(N) % 101,
    ],
)
def test_true_sevens_and_nines_pass(values):
    assert prepared(values)[1].causes[:, 0].tolist() == list(values)


def test_nhanes_refusals_are_caught_and_its_hours_and_days_are_not(data):
    survey = iconet.read(data / "nhanes/nhanes_2005_2008.csv")
    for column, codes in {
        "SLQ080": "7, 9",
        "SLD010H": "77, 99",
        "HSQ480": "77, 99",
        "SLQ030": "7, 9",
        "DMDEDUC2": "7, 9",
    }.items():
        held = ", ".join(code for code in codes.split(", ") if int(code) in survey.table[column])
        with pytest.raises(iconet.InputError, match=rf"missing = \[{held}\]"):
            prepare(survey, as_study(None, [column], ["RIDAGEYR"], ["BMXBMI"]))


@pytest.mark.parametrize(
    ("values", "low", "high", "step"),
    [
        (FOUR, 0, 3, 1),
        (2 * (np.arange(N) % 22), 0, 42, 2),
        ((1 + np.arange(N) % 29 / 7).round(2), 1, 5, 1 / 7),
        (RNG.normal(size=N), -np.inf, np.inf, 0),
        (RNG.normal(size=N).clip(-1), -1, np.inf, 0),
        (FOUR > 1, 0, 1, 1),
    ],
)
def test_a_scale_is_inferred_from_the_values(values, low, high, step):
    scale = prepared(values)[0].causes[0].scale
    assert (scale.low, scale.high, scale.step) == pytest.approx((low, high, step))


def pss(coding=lambda items: items, **keys):
    raw = (RNG.normal(size=(N, 1)) + RNG.normal(size=(N, 10)) + 2).round().clip(0, 4)
    raw[:, [3, 4, 6, 7]] = 4 - raw[:, [3, 4, 6, 7]]
    names = [f"s{n + 1}" for n in range(10)]
    entry = {"instrument": "PSS-10", "items": names} | keys
    return iconet.score(
        pl.DataFrame(coding(raw), names, orient="row"),
        {"scales": {"s": {k: v for k, v in entry.items() if v is not None}}},
        quiet=True,
    )


def reversed_in_file(items):
    return np.where(np.isin(np.arange(10), [3, 4, 6, 7]), 4 - items, items)


@pytest.mark.parametrize(
    ("coding", "keys", "message"),
    [
        (lambda items: items + 1, {}, "add codes_from = 1"),
        (lambda items: items, {"codes_from": 1}, r"holds 0 \("),
        (lambda items: items.clip(1, 4), {}, "from 0 or from 1"),
        (reversed_in_file, {}, "s4.*add already_reversed = true"),
        (lambda items: items, {"already_reversed": True}, "take out `already_reversed`"),
        (lambda items: items, {"instrument": None, "range": [0, 4]}, "under `reverse`"),
        (reversed_in_file, {"instrument": None, "range": [0, 40]}, r"write range = \[0, 4\]"),
    ],
)
def test_scoring_stops_where_the_data_contradict_the_study(coding, keys, message):
    with pytest.raises(iconet.InputError, match=message):
        pss(coding, **keys)


def test_a_check_can_be_answered_or_overruled():
    assert len(pss(lambda items: items.clip(1, 4), codes_from=0)) == N
    assert len(pss(reversed_in_file, check_coding=False)) == N


def test_items_that_hardly_correlate_contradict_nothing(data):
    entry = {"instrument": "PSS-10", "items": [f"S{n + 1}" for n in range(10)]}
    for keys in ({}, {"already_reversed": True}):
        scores = iconet.score(
            data / "exports/excel_utf8bom_phq9_gad7_pss10.csv", {"scales": {"s": entry | keys}}, quiet=True
        )
        assert scores["s"].count() == 223


def test_a_files_labels_that_contradict_an_instrument_stop_scoring():
    labels = {1.0: "Not at all", 2.0: "Several days"}
    survey = iconet.Survey(pl.DataFrame({"a": [1], "b": [2]}), value_labels={"a": labels, "b": labels})
    with pytest.raises(iconet.InputError, match='labels 1 as "Not at all"'):
        iconet.score(survey, {"scales": {"s": {"instrument": "PHQ-2", "items": ["a", "b"]}}})


WAVES = {
    "person": np.arange(N) // 2,
    "wave": np.arange(N) % 2 + 1,
    "consent": np.array(["yes", "No"])[(np.arange(N) < 10) * 1],
}


def test_repeated_ids_get_the_filter_that_settles_them():
    with pytest.raises(iconet.InputError, match=r"(?s)100 ids have several rows.*keep = \{ wave = 1 \}"):
        prepared(AGES, id="person", columns=WAVES)
    with pytest.raises(iconet.InputError, match=r"keep = \{ wave = 1 \}"):
        iconet.fit(
            pd.DataFrame({"x": AGES, "y": MOOD} | WAVES), {"id": "person", "causes": {"x": {}}, "outcomes": {"y": {}}}
        )


def test_a_filter_keeps_rows_by_value_words_or_bounds():
    _, coded = prepared(
        AGES, id="person", columns=WAVES, keep={"wave": [1], "consent": "YES", "person": {"at_most": 89}}
    )
    assert coded.ids.to_list() == list(range(5, 90))
    with pytest.raises(iconet.InputError, match="its column 'wave' holds 1, 2"):
        prepared(AGES, columns=WAVES, keep={"wave": 3})
