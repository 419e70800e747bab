import numpy as np
import polars as pl
import pytest

import iconet
from iconet.study import instruments


def score(instrument, answers, /, **keys):
    items = [f"i{n + 1}" for n in range(len(answers))]
    entry = {"instrument": instrument, "items": items} | keys
    table = pl.DataFrame({item: [answer] for item, answer in zip(items, answers, strict=True)})
    row = iconet.score(table, {"scales": {"s": entry}}, quiet=True).row(0, named=True)
    return {name.removeprefix("s_"): value for name, value in row.items()}


def mod(k, items):
    return [(n + 1) % k for n in range(items)]


WHOQOL = [3, 4, 2, 1, 3, 4, 3, 4, 3, 2, 4, 2, 4, 3, 5, 2, 3, 3, 3, 4, None, 3, 4, 4, 5, 4]
PHQ = [2, 2, 1, 3, 0, 1, 2, 0, 1]
K10 = [3, 3, 1, 2, 3, 1, 2, 4, 2, 1]
K6 = [K10[n - 1] for n in (2, 4, 5, 8, 9, 10)]
BSI = {"somatization": 16 / 7, "obsessive_compulsive": 1, "interpersonal_sensitivity": 1.25, "depression": 10 / 6}
BSI |= {"anxiety": 14 / 6, "hostility": 1.2, "phobic_anxiety": 2.4, "paranoid_ideation": 2.4, "psychoticism": 3.6}

PCL = {"s": 40, "band": "positive screen", "intrusion": 10, "avoidance": 3, "cognition_and_mood": 17, "arousal": 10}
EPDS = ["Not quite so much now", "Hardly at all", "Yes, some of the time", "Hardly ever", "No, not much"]
EPDS += ["No, most of the time I have coped quite well", "Not very often", "Yes, quite often", "No, never", "Never"]
PSQI = ["23:30", 25, "7:00 am", 6, "Once or twice a week", 2, 1, 0, 1, 0, 3, 2, 1, None, "Fairly bad", 0, 1, 0]
PITTSBURGH = {"quality": 2, "latency": 2, "duration": 1, "efficiency": 1, "disturbances": 2, "medication": 0}
PITTSBURGH |= {"daytime_dysfunction": 1, "s": 9, "band": "poor"}


def banded(**scales):
    return {name: value for name, (value, _) in scales.items()} | {f"{n}_band": band for n, (_, band) in scales.items()}


@pytest.mark.parametrize(
    ("instrument", "answers", "keys", "expected"),
    [
        ("WHOQOL-BREF", WHOQOL, {}, {"physical": 60.71, "psychological": 54.17, "social": 62.5, "environment": 65.625}),
        (
            "WHOQOL-BREF",
            WHOQOL,
            {"rescale": [4, 20]},
            {"physical": 13.71, "psychological": 12.67, "social": 14, "environment": 14.5},
        ),
        ("BSI-53", mod(5, 53), {}, BSI | {"gsi": 2, "pst": 43, "psdi": 2.465}),
        ("BSI-53", mod(5, 53), {"scale": "gsi", "score": "sum"}, {"s": 106}),
        ("BSI-18", mod(5, 18), {}, {"somatization": 11, "depression": 12, "anxiety": 13, "gsi": 36}),
        ("PHQ-9", PHQ, {}, {"s": 12, "band": "moderate", "self_harm": True}),
        ("PHQ-8", PHQ[:8], {}, {"s": 11}),
        ("PHQ-2", PHQ[:2], {}, {"s": 4}),
        ("PHQ-9", [*PHQ[:3], None, *PHQ[4:]], {}, {"s": 10.125}),
        ("GAD-7", [2, 1, 2, 1, 0, 3, 1], {}, {"s": 10, "band": "moderate"}),
        (
            "DASS-21",
            mod(4, 21),
            {"score": "sum"},
            banded(depression=(9, "moderate"), anxiety=(12, "extremely severe"), stress=(10, "moderate")),
        ),
        (
            "DASS-21",
            mod(4, 21),
            {},
            banded(depression=(18, "moderate"), anxiety=(24, "extremely severe"), stress=(20, "moderate")),
        ),
        ("DASS-42", mod(4, 42), {}, banded(depression=(21, "severe"), anxiety=(19, "severe"), stress=(23, "moderate"))),
        ("PSS-10", [3, 2, 3, 1, 1, 2, 3, 0, 2, 3], {}, {"s": 26}),
        ("PSS-14", mod(5, 14), {}, {"s": 30}),
        ("ISI", [3, 2, 1, 3, 2, 2, 3], {}, {"s": 16, "band": "moderate"}),
        ("WHO-5", [3, 2, 2, 1, 3], {}, {"s": 11, "band": "poor"}),
        ("WHO-5", [3, 2, 2, 1, 3], {"rescale": [0, 100]}, {"s": 44, "band": "poor"}),
        ("K10", K10, {}, {"s": 22, "band": "high"}),
        ("K10", K10, {"bands": {"well": 10, "mild": 20, "moderate": 25, "severe": 30}}, {"band": "mild"}),
        ("K6", K6, {"codes_from": 1}, {"s": 9}),
        ("K6", K6, {"codes_from": 1, "rescale": [6, 30]}, {"s": 15}),
        ("CES-D", mod(3, 20), {}, {"s": 25}),
        ("CES-D", [0] * 20, {}, {"s": 12}),
        ("BDI-II", [1] * 19 + [0, 0], {}, {"s": 19, "band": "mild"}),
        ("BDI", [1] * 19 + [0, 0], {}, {"s": 19, "band": "moderate"}),
        ("PROMIS-Depression-8a", [1, 1, 2, 3, 2, 3, 3, 1], {}, {"s": 16}),
        ("PROMIS-Anxiety-4a", ["Never", "Rarely", "Often", "Always"], {}, {"s": 12}),
        ("WEMWBS", [None] * 3 + ["Often"] * 11, {}, {"s": 56}),
        ("SWEMWBS", [2, 3, 4, 5, 4, 2, 3], {}, {"s": 23, "metric": 20.73}),
        ("EPDS", [1, 1, 2, 2, 1, 2, 1, 2, 1, 0], {}, {"s": 13, "band": "probable", "self_harm": False}),
        ("EPDS", [1] * 10, {"codes_from": 1, "printed_order": True}, {"s": 21, "self_harm": True}),
        ("EPDS", EPDS, {}, {"s": 12, "band": "possible", "self_harm": False}),
        ("HADS", mod(4, 14), {}, banded(anxiety=(13, "abnormal"), depression=(8, "borderline"))),
        ("HADS", [0] * 14, {"printed_order": True}, {"anxiety": 15, "depression": 9}),
        ("PCL-5", mod(5, 20), {}, PCL),
        ("AUDIT", [3, 1, 2, 0, 1, 0, 1, 1, 2, 4], {}, {"s": 15, "band": "hazardous"}),
        ("AUDIT", [4, 2, 3, 1, 2, 1, 2, 2, 2, 3], {"codes_from": 1}, {"s": 15}),
        ("AUDIT", ["Never", *[None] * 7, "Yes, but not in the last year", "No"], {}, {"s": 2}),
        ("AUDIT", [2, 0, 0, *[None] * 5, 0, 0], {}, {"s": 2}),
        ("AUDIT", [2, 1, 0, *[None] * 5, 0, 0], {}, {"s": None}),
        ("AUDIT-C", ["2-4 times a month", "7, 8, or 9", "Less than monthly"], {}, {"s": 6}),
        ("UCLA-3", ["Hardly ever", "Some of the time", "Often"], {}, {"s": 6, "band": "lonely"}),
        ("SWLS", [4, 4, 5, 3, 4], {}, {"s": 20, "band": "neutral"}),
        ("GHQ-12", mod(4, 12), {}, {"s": 18, "bimodal": 6}),
        ("GHQ-12", ["Much less than usual", "No more than usual", "Less useful than usual", *[0] * 9], {}, {"s": 6}),
        ("PHQ-4", [3, 2, 1, 0], {}, {"s": 6, "band": "moderate", "anxiety": 5, "depression_band": "negative screen"}),
        ("GAD-2", ["Over half the days", "Several days"], {}, {"s": 3, "band": "positive screen"}),
        ("BDI-II", [*[0] * 15, "3b", 0, "1b", 0, 0, 0], {}, {"s": 4}),
        ("PSQI", PSQI, {}, PITTSBURGH),
        ("PSQI", ["11:30", "20-30 min", 700, "6h", *PSQI[4:]], {}, PITTSBURGH),
        ("PSQI", [*PSQI[:3], None, *PSQI[4:]], {}, {"s": None, "efficiency": None, "latency": 2}),
        ("BAI", [1] * 16 + [0] * 5, {}, {"s": 16, "band": "moderate"}),
    ],
)
def test_worked_example(instrument, answers, keys, expected):
    scores = score(instrument, answers, **keys)
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ("instrument", "scale", "gaps"),
    [
        ("PHQ-9", None, 2),
        ("PHQ-8", None, 1),
        ("PHQ-2", None, 0),
        ("GAD-7", None, 2),
        ("ISI", None, 0),
        ("WHO-5", None, 0),
        ("K10", None, 1),
        ("K6", None, 0),
        ("CES-D", None, 4),
        ("PSS-10", None, 2),
        ("BAI", None, 2),
        ("DASS-21", "stress", 1),
        ("DASS-42", "stress", 2),
        ("WHOQOL-BREF", "physical", 1),
        ("WHOQOL-BREF", "environment", 2),
        ("BSI-53", "anxiety", 1),
        ("BSI-53", "gsi", 13),
        ("BSI-18", "anxiety", 2),
    ],
)
def test_a_scale_is_prorated_up_to_its_own_number_of_gaps(instrument, scale, gaps):
    size, keys = len(instruments()[instrument][scale or "total"].items), {"scale": scale} if scale else {}
    assert score(instrument, [None] * gaps + [2] * (size - gaps), **keys)["s"] is not None
    unscored = score(instrument, [None] * (gaps + 1) + [2] * (size - gaps - 1), **keys)
    assert unscored["s"] is None
    assert "not scored" in unscored["note"]


@pytest.mark.parametrize(
    ("scale", "answers", "expected"),
    [
        *(("duration", [hours], points) for hours, points in ((7, 0), (6.9, 1), (6, 1), (5, 2), (4.9, 3))),
        *(("latency", [minutes, 2], points) for minutes, points in ((15, 1), (16, 2), (60, 2), (61, 3))),
        *(
            ("efficiency", ["22:00", "08:00", h], p)
            for h, p in ((11, 0), (8.5, 0), (8.4, 1), (7.5, 1), (6.5, 2), (6, 3))
        ),
        *(("disturbances", [*[each] * 8, last], p) for each, last, p in ((0, 0, 0), (1, 1, 1), (2, 2, 2), (2, 3, 3))),
    ],
)
def test_the_pittsburgh_components_step_at_their_published_cuts(scale, answers, expected):
    assert score("PSQI", answers, scale=scale)["s"] == expected


@pytest.mark.parametrize(("first", "keys"), [(0, {}), (1, {"codes_from": 1})])
def test_the_bdis_two_items_with_seven_answers_are_scored_by_their_places(first, keys):
    table = pl.DataFrame({f"b{n}": np.arange(7) * (n == 16) + first for n in range(1, 22)})
    study = {"scales": {"s": {"instrument": "BDI-II", "items": table.columns} | keys}}
    assert iconet.score(table, study, quiet=True)["s"].to_list() == [0, 1, 1, 2, 2, 3, 3]
    one_slip = pl.concat([table.head(4)] * 10 + [table[4]])
    with pytest.raises(iconet.InputError, match="printed_order = true"):
        iconet.score(one_slip, study, quiet=True)


def test_promis_depression_matches_the_stated_mean(data):
    entry = {"instrument": "PROMIS-Depression-8a", "items": [f"promis_{n + 1}" for n in range(8)]}
    scores = iconet.score(data / "waves/open_play_fortnightly.csv", {"scales": {"s": entry}}, quiet=True)["s"]
    assert (scores.count(), scores.mean()) == (6678, pytest.approx(18.339, abs=5e-4))


def test_a_whoqol_form_with_over_five_gaps_is_discarded_whole():
    gaps = [1, 2, 5, 8, 9, 20]
    assert score("WHOQOL-BREF", [None if n + 1 in gaps[1:] else 3 for n in range(26)])["physical"] == 50
    assert score("WHOQOL-BREF", [None if n + 1 in gaps else 3 for n in range(26)])["physical"] is None


def test_bsi18_fills_a_gap_with_its_own_scales_rounded_mean():
    answers = [None if n == 0 else 3 if n in (3, 6, 9) else 0 for n in range(18)]
    assert (score("BSI-18", answers)["somatization"], score("BSI-18", answers)["gsi"]) == (11, 11)


def test_a_self_harm_answer_is_flagged_whatever_the_total_and_never_filled():
    assert score("PHQ-9", [None] * 8 + [1]).items() >= {"s": None, "self_harm": True}.items()
    assert score("PHQ-9", [3] * 8 + [None])["self_harm"] is None
    assert score("PHQ-9", [4] * 8 + [1], codes_from=1)["self_harm"] is False
    assert score("BSI-18", [0] * 16 + [2, 0], scale="anxiety")["self_harm"] is True


@pytest.mark.parametrize(
    ("instrument", "answers", "keys", "expected"),
    [
        ("PHQ-2", ["  SEVERAL days", "Nearly every  day."], {}, 4),
        ("PHQ-2", ["2 - Several days", "Nearly every day (4)"], {}, 4),
        ("PHQ-2", ["Several days", "4"], {"codes_from": 1}, 4),
        ("PHQ-2", ["AO02", "AO04"], {"answers": ["AO01", "AO02", "AO03", "AO04"]}, 4),
        ("PHQ-2", [2, 5], {"codes": [1, 2, 4, 5]}, 4),
        ("WHO-5", ["Some of the time"] * 5, {}, 5),
        ("K10", ["Some of the time"] * 10, {}, 30),
        ("WHO-5", [1] * 5, {"codes": [6, 5, 4, 3, 2, 1]}, 25),
        ("ISI", ["None", "Mild", "Severe", "Very satisfied", "Much", "Much worried", "Very much"], {}, 14),
        ("PSS-10", [3, 2, 3, 3, 3, 2, 1, 4, 2, 3], {"already_reversed": True}, 26),
        ("PSS-10", ["Never"] * 10, {"already_reversed": True}, 16),
    ],
)
def test_words_and_other_codings_give_the_standard_score(instrument, answers, keys, expected):
    assert score(instrument, answers, **keys)["s"] == expected


def test_whoqol_domains_and_beck_totals_match_the_codebook(data):
    survey = iconet.read(data / "whoqol/rogers_whoqol_bai_bdi.csv")
    forms = {"WHOQOL-BREF": ("Q", 26), "BAI": ("IAB", 21), "BDI": ("IDB", 21)}
    scales = {
        name: {"instrument": name, "items": [f"{p}{n + 1}" for n in range(size)], "max_gaps": 0}
        for name, (p, size) in forms.items()
    }
    key = instruments()["WHOQOL-BREF"]["physical"]
    scales["physical"] = scales["WHOQOL-BREF"] | {"scale": "physical", "items": [f"Q{n}" for n in key.items]}
    scores = iconet.score(survey, {"scales": scales}, quiet=True)["physical", "BAI", "BDI"]
    assert scores.count().row(0) == (1307, 1271, 969)
    assert scores.mean().row(0) == pytest.approx((71.9478, 8.3352, 8.1961), abs=5e-5)


def test_cesd_counted_from_one_matches_the_published_totals(data):
    survey = iconet.read(data / "panel/woodworth_ahi_cesd_long.csv")
    entry = {"instrument": "CES-D", "items": [f"cesd{n + 1:02}" for n in range(20)], "codes_from": 1}
    assert (
        iconet.score(survey, {"scales": {"s": entry}}, quiet=True)["s"].to_list() == survey.table["cesdTotal"].to_list()
    )


def test_score_tells_the_tally_and_the_reliability(capsys):
    rng = np.random.default_rng(0)
    items = (rng.normal(size=(200, 1)) + rng.normal(size=(200, 4)) + 1.5).round().clip(0, 3)
    alpha = 4 / 3 * (1 - items[5:].var(0).sum() / items[5:].sum(1).var())
    items[:5, 0], items[:2, 1] = np.nan, np.nan
    table = pl.DataFrame(items, list("abcd"), orient="row")
    iconet.score(table, {"scales": {"own": {"items": list("abcd"), "range": [0, 3], "max_gaps": 1}}})
    cells = next(line.split() for line in capsys.readouterr().err.splitlines() if line.split()[:1] == ["own"])
    assert cells[1:5] == ["4", "198", "3", "2"]
    assert float(cells[-1]) == pytest.approx(alpha, abs=0.001)
