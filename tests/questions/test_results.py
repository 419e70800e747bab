"""Results carry as data what their tables say in words."""

import threading

import httpx
import numpy as np
import polars as pl
import pytest

import iconet

AWKWARD = "sleep; no plan already_low"


@pytest.fixture(scope="module")
def table():
    """Simulated. One cause has a name that looks like parts of a note, and six people give rare regions."""
    rng, n = np.random.default_rng(0), 400
    sleep, region = rng.integers(0, 4, n), rng.choice(["north", "south"], n).astype(object)
    region[:6] = ["atoll", "fjord", "tundra"] * 2
    mood = (5 + 2 * sleep + rng.normal(0, 2, n)).round().clip(0, 20)
    return pl.DataFrame({AWKWARD: sleep, "region": region.tolist(), "mood": mood})


@pytest.fixture(scope="module")
def fitted(table):
    causes = {AWKWARD: {"range": [0, 3], "better": "lower"}, "region": {}}
    return iconet.fit(
        table, {"causes": causes, "outcomes": {"mood": {"range": [0, 20], "better": "lower"}}}, quiet=True
    )


def test_a_note_is_its_remarks_in_words(model, people):
    (result,) = model.detailed.what_if(people, set={"pain": 3})
    assert result.table.equals(model.what_if(people, set={"pain": 3}))
    notes = ["; ".join(remark.text for remark in result.remarks(row)) for row in range(len(result.table))]
    assert notes == result.table["note"].to_list()
    assert result.has("support").filter(np.repeat(people["pain"] != 3, 3)).all()
    assert result.asked == ("pain = 3", None, (), ("sleep", "income", "smokes", "region"))


def test_a_remark_stays_whole_whatever_a_cause_is_called(run, fitted, table):
    fitted.save("m.iconet")
    table.tail(2).with_columns(pl.lit(None, int).alias(AWKWARD)).write_csv("p.csv")
    assert f"Note: {AWKWARD} missing: filled from the other answers." in run("predict", "m.iconet", "p.csv").out


def test_a_plans_status_and_changes_are_data(run, fitted, table):
    people = pl.DataFrame({AWKWARD: [3, 3, 0, 0], "region": "north", "mood": [4, 10, 18, None]})
    (result,) = fitted.detailed.recourse(people, "mood<10", plans=1)
    assert result.details["status"].to_list() == ["already there", "plan", "no plan", "likely there"]
    assert [each[AWKWARD] for each in result.details["changes"]] == [None, 2, None, None]
    fitted.save("m.iconet")
    people.write_csv("p.csv")
    printed = run("recourse", "m.iconet", "p.csv", "--goal", "mood<10").out
    assert "2 there already, 1 with a plan and 1 with none" in printed


def test_holders_of_a_rare_answer_are_answered_with_a_note(fitted, table):
    people = table.head(8)
    for answers in (
        fitted.what_if(people, set={AWKWARD: 0}),
        fitted.predict(people),
        fitted.recourse(people, "mood<10", plans=1),
    ):
        noted = answers["note"].str.contains("region is a rare answer, pooled with others")
        assert noted.to_list() == [True] * 6 + [False] * 2
    assert fitted.what_if(people, set={"region": "north"})["change"].is_finite().all()


def test_no_summary_names_or_offers_a_rare_answer(fitted, table, tmp_path):
    assert fitted.population(table).filter(cause="region")["value"].to_list() == ["north", "south"]
    fitted.report(table, tmp_path / "report.html")
    fitted.report(table, tmp_path / "sheet.html", id=0)
    report, sheet = ((tmp_path / name).read_text("utf-8") for name in ("report.html", "sheet.html"))
    assert [word for word in ("atoll", "fjord", "tundra", "rare answer") if word in report] == []
    assert "region is a rare answer" in sheet


def test_the_page_answers_for_a_rare_answer_and_does_not_offer_it(fitted, table):
    server = fitted.server(table)
    threading.Thread(target=server.run, daemon=True).start()
    address, token = server.address.split("/?token=")
    with httpx.Client(base_url=address, params={"token": token}, trust_env=False) as api:
        blank, region = api.get("/").text, api.get("/api/model").json()["causes"][1]
        answers = api.get("/api/person", params={"id": 0}).json()
        (score,) = api.post("/api/outlook", json={"answers": answers, "set": {"region": "north"}}).json()["scores"]
    server.stop()
    assert [words for _, words in region["choices"]] == ["north", "south"]
    assert "rare answer" not in blank
    assert "atoll" not in str(answers)
    assert "region is a rare answer" in score["note"]


def test_people_whom_a_change_leaves_alone_are_not_abduced(default_model, people, monkeypatch):
    kind, rows, complete = type(default_model.fitted.estimator), [], people.drop_nulls()
    abduce = kind.abduce
    monkeypatch.setattr(kind, "abduce", lambda self, x, y: rows.append(len(x)) or abduce(self, x, y))
    default_model.what_if(complete, at_most={"sleep": 2})
    assert sum(rows) == (complete["sleep"] > 2).sum()


def test_imputations_count_by_their_own_weight_times_the_evidence(default_model, people, monkeypatch):
    """With all the weight on one imputation, the answer is that of the completed row."""

    def impute(self, causes, count):
        values = np.repeat(causes[:, None], count, 1)
        values[:, :, 0] = np.arange(count) % 5
        return values, np.tile(np.where(np.arange(count) == 3, 0.0, -np.inf), (len(causes), 1))

    monkeypatch.setattr(type(default_model.fitted.imputer), "impute", impute)
    some = people.drop_nulls().head(5)
    blank, known = (default_model.what_if(some.with_columns(sleep=value), set={"sleep": 0}) for value in (None, 3))
    for column in ("change", "change_common"):
        assert blank[column].to_numpy() == pytest.approx(known[column].to_numpy())
