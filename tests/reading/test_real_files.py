"""Each real file gives the values that its source states."""

import polars as pl
import pytest

import iconet

PHQ = [f"DPQ0{i}0" for i in range(1, 10)]
DASS = [f"DASS 21_{i}" for i in range(1, 22)]
col, nth = pl.col, pl.nth


def total(prefix, count):
    return pl.sum_horizontal(f"{prefix}{i + 1}" for i in range(count))


COMPLETE_PHQ = pl.sum_horizontal(PHQ).filter(pl.all_horizontal(col(PHQ) <= 3))
MALAYSIA = (223, 27), {8.8251: total("D", 9).mean(), 5.7489: total("A", 7).mean(), 22.4197: col("BMI").mean()}
GERMAN = (
    (45, 38),
    {n: (nth(7) == w).sum() for w, n in (("sehr häufig", 20), ("eher häufig", 16), ("eher selten", 1), ("selten", 2))},
)
FILES = {
    "nhanes/nhanes_2005_2008.csv": (
        (11329, 85),
        {
            5334: (col("SDDSRVYR") == 4).sum(),
            5814: (col("RIAGENDR") == 2).sum(),
            47.1846: col("RIDAGEYR").mean(),
            10214: COMPLETE_PHQ.len(),
            3.0457: COMPLETE_PHQ.mean(),
            820: (COMPLETE_PHQ >= 10).sum(),
            3009: (col("SLD010H") == 7).sum(),
            17: (col("SLD010H") == 99).sum(),
            6.8603: col("SLD010H").filter(col("SLD010H") < 77).mean(),
        },
    ),
    "nhanes/DPQ_D.XPT": ((5334, 11), {}),
    "nhanes/SLQ_D.XPT": ((6139, 28), {}),
    "nhanes/HSQ_D.XPT": ((9440, 12), {}),
    "whoqol/rogers_whoqol_bai_bdi.csv": (
        (1546, 108),
        {
            1316: col("Q1").count(),
            3.7812: col("Q1").mean(),
            1241: pl.all_horizontal(col(r"^Q\d+$").is_not_null()).sum(),
        },
    ),
    "panel/woodworth_ahi_cesd_long.csv": (
        (990, 50),
        {n: (col("occasion") == i).sum() for i, n in enumerate((295, 148, 156, 138, 133, 120))}
        | {69.7051: col("ahiTotal").filter(occasion=0).mean(), 15.0644: col("cesdTotal").filter(occasion=0).mean()},
    ),
    "panel/woodworth_participants.csv": (
        (295, 6),
        {n: (col("intervention") == i + 1).sum() for i, n in enumerate((72, 76, 74, 73))}
        | {43.7593: col("age").mean()},
    ),
    "panel/jobs2.csv": (
        (899, 17),
        {
            600: col("treat").sum(),
            1.7203: col("depress2").filter(treat=1).mean(),
            1.7837: col("depress2").filter(treat=0).mean(),
        },
    ),
    "graphs/sachs.2005.continuous.txt": ((7466, 11), {124.0719: col("raf").mean()}),
    "exports/google_forms_music_mental_health.csv": (
        (582, 33),
        {4.8608: col("Depression").mean(), 90: col("BPM").null_count()},
    ),
    "exports/limesurvey_codes_imagery.csv": ((50, 45), {5.44: col("QMIQ02[QMI01]").mean()}),
    "exports/limesurvey_fulltext_test_quality.csv": (
        (67, 146),
        {n: nth(121).str.starts_with(word).sum() for word, n in (("extremely", 36), ("very", 28), ("moderately", 3))},
    ),
    "exports/redcap_longitudinal_data.csv": (
        (18, 125),
        {
            3: nth(0).n_unique(),
            12: col("redcap_event_name").n_unique(),
            10: col("pmq1").count(),
            1.2: col("pmq1").mean(),
        },
    ),
    "exports/redcap_longitudinal_dictionary.csv": ((95, 18), {}),
    "exports/spss_eurofamcare.sav": (
        (908, 26),
        {
            891: col("e17age").count(),
            79.1212: col("e17age").mean(),
            888: col("c90cop9").count(),
            2.9324: col("c90cop9").mean(),
        },
    ),
    "exports/stata_nhefs.dta": ((300, 67), {45.97: col("age").mean(), 87: col("qsmk").sum()}),
    "exports/sas_nhanes_dpq_2007.xpt": (
        (1000, 11),
        {n: (col("DPQ010") == code).sum() for code, n in ((0, 673), (1, 160), (2, 41), (3, 28), (9, 3))}
        | {95: col("DPQ010").null_count(), 41475: col("SEQN").first()},
    ),
    "exports/excel_utf8bom_phq9_gad7_pss10.csv": MALAYSIA,
    "exports/semicolon_decimal_comma_converted.csv": MALAYSIA,
    "exports/excel_german_two_sheets.xlsx": GERMAN,
    "exports/german_semicolon_cp1252_converted.csv": GERMAN,
    "exports/surveymonkey_sleeping_alone_cp1252.csv": (
        (400, 31),
        {206: (nth(4) == "Never").sum(), 54: (nth(4) == "Every night").sum()},
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_a_real_file_gives_its_stated_values(data, name):
    table, (shape, expected) = iconet.read(data / name).table, FILES[name]
    assert table.shape == shape
    assert [table.select(value).item() for value in expected.values()] == pytest.approx(list(expected), abs=5e-5)


@pytest.mark.parametrize("name", ["labels.csv", "numeric.csv", "utf16_converted.tsv"])
def test_qualtrics_previews_are_set_aside_and_counted(data, name):
    survey = iconet.read(data / f"exports/qualtrics_dass21_{name}")
    assert (survey.table.shape, len(survey.left_out)) == ((246, 41), 4)
    assert survey.notes == ("Left out 4 preview, test or spam rows.",)
    assert survey.labels["Q11"] == "What is your age in whole years?"
    # The source's figures count the previews.
    every_row = pl.concat([survey.left_out, survey.table])
    scales = {
        "depression": {"instrument": "DASS-21", "scale": "depression", "items": DASS, "score": "sum"},
        "first": {"column": DASS[0], "range": [0, 3]},
    }
    scores = iconet.score(every_row, {"scales": scales}, quiet=True)
    assert len(every_row.drop_nulls(DASS)) == 242
    assert (scores["depression"].mean(), scores["first"].mean()) == pytest.approx((6.0372, 1.1777), abs=5e-5)


def test_a_workbook_and_its_csv_hold_the_same_answers(data):
    book, text = (
        iconet.read(data / "exports" / name).table
        for name in ("excel_german_two_sheets.xlsx", "german_semicolon_cp1252_converted.csv")
    )
    assert book.rows() == text.rows()
    assert any("…" in name for name in text.columns)


def test_spss_labels_and_missing_codes_are_carried(data):
    survey = iconet.read(data / "exports/spss_eurofamcare.sav")
    assert survey.missing["c84cop3"] == [8, 9]
    assert survey.value_labels["c161sex"] == {1: "Male", 2: "Female"}
    assert survey.labels["c90cop9"] == "do you feel caregiving worthwhile?"


def test_stata_labels_that_look_like_numbers_do_not_replace_the_codes(data):
    survey = iconet.read(data / "exports/stata_nhefs.dta")
    assert set(survey.table["sex"]) == {1, 2}
    assert "sex" not in survey.value_labels
    assert "sex" in survey.notes[0]


def test_a_redcap_dictionary_labels_its_data(data):
    survey = iconet.read(*sorted(data.glob("exports/redcap*"), reverse=True))
    assert (survey.id, survey.value_labels["sex"]) == ("study_id", {0: "Female", 1: "Male"})
    assert survey.labels["gym___1"] == "Gym (Weight Training) - Tuesday"
    assert "email" in survey.identifying


def test_transport_files_join_to_the_same_answers_as_the_prepared_table(data):
    joined = iconet.read(*sorted(data.glob("nhanes/*.XPT"))).table
    prepared = iconet.read(data / "nhanes/nhanes_2005_2008.csv").table.filter(SDDSRVYR=4)
    columns = ["SEQN", "DPQ010", "SLQ080", "HSQ480"]
    assert len(joined) == 9688
    assert joined.head(5334)[columns].equals(prepared[columns])
