"""The report, the sheet, the API and the page. Those that take `browser` run in Chromium."""

import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from threading import Thread

import httpx
import msgspec
import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

import iconet
from iconet.serving import Server
from iconet.simulate import DemoStudy

HOSTILE = '</script><img src=x onerror="window.hacked=1">{{7*7}}'


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The demo, with a hostile label, answer and id, a level that 4 people hold and a gap in 3."""
    study, folder = DemoStudy(0), tmp_path_factory.mktemp("demo")
    text = study.study_file.replace("How often do you feel lonely?", HOSTILE.replace('"', '\\"')).replace(
        '"Never"', '"<b>Never"'
    )
    (folder / "s.toml").write_text(text + '\n[causes."<i>pain"]\nrange = [0, 2]\n')
    row = pl.int_range(pl.len())
    table = study.table.with_columns(
        pl.col(study.causes).replace("Never", "<b>Never"),
        pl.when(row < 4).then(2).when(row > 6).then(row % 2).alias("<i>pain"),
        id=pl.col("id").replace("P2907", HOSTILE),
    )
    return iconet.fit(table, folder / "s.toml", quiet=True), table


@pytest.fixture(scope="module")
def report(demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    demo[0].report(demo[1], folder / "r.html", charts=folder / "charts", chart_format="png")
    return folder / "r.html"


@contextmanager
def serving(model, table):
    server = Server(model.fitted, None if table is None else iconet.Survey(table))
    thread = Thread(target=server.run)
    thread.start()
    try:
        yield server.address
    finally:
        server.stop()
        thread.join()


@pytest.fixture(scope="module")
def address(demo):
    with serving(*demo) as address:
        yield address


@pytest.fixture
def api(address):
    base, token = address.split("/?token=")
    with httpx.Client(
        base_url=base, headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60
    ) as client:
        yield client


@pytest.fixture(scope="module")
def chromium():
    if not (path := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])


@pytest.fixture
def browser(chromium):
    """A tab that must end with no error, no script from the data run, and no request beyond the page's own server."""
    tab, faults = chromium.new_page(), []
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on(
        "request",
        lambda request: re.match(r"file:|data:|http://127\.0\.0\.1:", request.url) or faults.append(request.url),
    )
    expect.set_options(timeout=30_000)
    yield tab
    assert (faults, tab.evaluate("window.hacked"), tab.locator("img, main i:not(.key)").count()) == ([], None, 0)
    tab.close()


def fits_a_phone(tab):
    tab.set_viewport_size({"width": 360, "height": 700})
    return tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_report_has_every_part_and_no_person(report, browser, demo):
    browser.goto(report.as_uri())
    parts = [
        "The sample and its gaps",
        "Effects",
        "Who would change",
        "Dose and response",
        "Checks",
        "Sensitivity",
        "The graph",
        "Methods",
    ]
    assert browser.locator("h2").all_inner_texts() == parts
    assert browser.locator("figure > svg").count() == 4
    assert HOSTILE in browser.inner_text("table")
    assert re.search(r"iconet \d.*with seed 0", browser.inner_text("p.box >> nth=-1"))
    assert not re.search(r"P\d{4}\b", report.read_text())
    effect = demo[0].population(demo[1]).filter(cause="poor_sleep", value=4, outcome="phq9").row(0, named=True)
    assert "+{mean_among_changed:.2f} ({low:.2f} to {high:.2f})".format(**effect) in browser.inner_text("main")
    assert browser.pdf().startswith(b"%PDF")
    assert fits_a_phone(browser)
    assert {path.name for path in (report.parent / "charts").iterdir()} == {
        f"{name}.png" for name in ("effects", "population", "dose-response", "graph")
    }


def test_the_report_gives_no_figure_for_under_ten_people(report, browser):
    browser.goto(report.as_uri())
    assert browser.locator("table >> nth=0 >> tr", has_text="<i>pain").inner_text().endswith("under 10")
    assert browser.locator("table >> nth=1 >> th", has_text="<i>pain").all_inner_texts() == ["<i>pain = 0"]
    assert "4 people" not in report.read_text()


def test_the_sheet_is_one_persons_and_prints_on_one_page(run, demo, browser, tmp_path):
    demo[0].save("m.iconet")
    demo[1].write_csv("p.csv")
    run("report", "m.iconet", "p.csv", "--id", HOSTILE, "--goal", "phq9<5", "--out", "s.html")
    browser.goto((tmp_path / "s.html").as_uri())
    text = browser.inner_text("main")
    assert all(
        words in text
        for words in (f"Person {HOSTILE}", "simulated adults", "Self-harm item raised", "Plans to reach phq9<5")
    )
    assert len(re.findall(rb"/Type /Page\b", browser.pdf(format="A4"))) == 1
    assert "has the id nobody" in run("report", "m.iconet", "p.csv", "--id", "nobody", "--out", "s.html", status=2).err


def test_the_api_answers_as_python_does(api, demo):
    model, table = demo
    for id in ("P0002", "P0010"):
        answers, person = api.get("/api/person", params={"id": id}).json(), table.filter(id=id)
        found = api.post("/api/outlook", json={"answers": answers, "set": {"poor_sleep": 4}}).json()["scores"]
        columns = ["outcome", "observed", "counterfactual", "low", "high"]
        assert [{name: score[name] for name in columns} for score in found] == model.what_if(person, {"poor_sleep": 4})[
            columns
        ].to_dicts()
    plans = api.post("/api/advice", json={"answers": answers, "goal": "phq9<10"}).json()["plans"]
    assert [(plan["cost"], plan["chance"]) for plan in plans] == model.recourse(person, "phq9<10")[
        "cost", "chance"
    ].rows()
    assert api.get("/api/model").json()["outcomes"][0]["bands"]["moderate"] == 10


@pytest.mark.parametrize(("item", "flag"), [(1, "raised"), ("Not at all", "not raised"), (None, "not asked")])
def test_self_harm_is_flagged_whatever_the_total(api, item, flag):
    found = api.post("/api/outlook", json={"answers": {"values": {"phq9": 1}, "items": {"phq9": item}}}).json()
    assert (found["self_harm"], found["scores"][0]["band"]) == (flag, "minimal")
    assert flag in found["html"]


def test_changes_that_cannot_be_told_apart_are_tied(api):
    def ranks(**causes):
        values = dict.fromkeys(DemoStudy.causes, 0) | {"phq9": 12, "gad7": 8} | causes
        found = api.post("/api/advice", json={"answers": {"values": values}}).json()
        return {each["cause"]: (each["rank"], each["tied"]) for each in found["priorities"]}

    assert ranks(poor_sleep=4, lonely=2, late_screens=1) == {
        "poor_sleep": (1, False),
        "lonely": (2, False),
        "late_screens": (None, False),
    }
    assert ranks(lonely=2, money_worries=4) == {"lonely": (1, True), "money_worries": (1, True)}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"answers": {"values": {"phq9": 99}}}, "phq9 cannot be 99"),
        ({"answers": {"values": {"phq": 9}}}, "Did you mean 'phq9'"),
        ({"answers": {"items": {"phq1": 4}}}, "phq1 cannot be 4"),
        (
            {"answers": {"values": {"gad7": 3}, "items": {f"gad{n}": 1 for n in range(1, 8)}}},
            "give 7, but its total is 3",
        ),
        ({"answers": {}, "set": {"poor_sleep": 7}}, "cannot be 7"),
        ({"answer": {}}, "not what this call takes"),
    ],
)
def test_a_mistake_in_a_request_is_a_sentence(api, body, message):
    reply = api.post("/api/outlook", json=body)
    assert (reply.status_code, message in reply.json()["error"]) == (400, True)


@pytest.mark.parametrize(
    "headers",
    [
        {"Authorization": ""},
        {"Authorization": "Bearer guess"},
        {"Host": "other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "null"},
    ],
)
@pytest.mark.parametrize("path", ["/", "/api/person?id=P0001", "/api/model"])
def test_a_request_from_anywhere_else_is_refused(api, headers, path):
    assert api.get(path).status_code == 200
    reply = api.get(path, headers=headers)
    assert (reply.status_code, [*reply.json()]) == (403, ["error"])


def test_a_request_must_be_small_and_say_so(api):
    assert api.post("/api/outlook", content=b" " * 300_000).status_code == 413
    assert api.post("/api/outlook", content=iter([b'{"answers": {}}'])).status_code == 411
    assert api.get("/").headers["Cache-Control"] == "no-store"


def test_a_fault_logs_no_answer(api, monkeypatch, capfd):
    monkeypatch.setattr("iconet.serving._app.outlook", lambda *_: int("a secret answer"))
    reply = api.post("/api/outlook", json={"answers": {}})
    assert (reply.status_code, "secret" in reply.text + "".join(capfd.readouterr())) == (500, False)


def test_the_command_serves_from_the_model_alone_on_loopback_and_logs_nothing(demo, tmp_path):
    demo[0].save(tmp_path / "m.iconet")
    with subprocess.Popen(
        [sys.executable, "-m", "iconet", "serve", tmp_path / "m.iconet"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as server:
        try:
            address = server.stdout.readline().split()[-1]
            assert address.startswith("http://127.0.0.1:")
            assert "No data file was given" in httpx.get(f"{address}&id=secret", trust_env=False, timeout=60).text
        finally:
            server.terminate()
        assert len(server.stdout.read().splitlines()) == 1


def test_a_port_in_use_is_a_clear_error(demo):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(iconet.InputError, match="Cannot listen on port"),
    ):
        Server(demo[0].fitted, None, taken.getsockname()[1])


def test_the_page_works_by_keyboard_and_prints_the_sheet(address, browser, demo):
    browser.goto(address)
    browser.keyboard.press("Tab")
    browser.keyboard.type(HOSTILE)
    browser.keyboard.press("Enter")
    expect(browser.locator("h1")).to_have_text(f"What if? Person {HOSTILE}")
    expect(browser.locator("#outlook")).to_contain_text("Self-harm item raised")
    browser.locator('[data-part="values"]').first.focus()
    for key in ("Tab", "ArrowDown"):
        browser.keyboard.press(key)
    expected = demo[0].what_if(demo[1].filter(id=HOSTILE), {"poor_sleep": 0})["counterfactual"][0]
    expect(browser.locator(".then").first).to_have_text(f"{expected:.1f}")
    expect(browser.locator("#outlook")).to_contain_text("<b>Never")
    browser.get_by_label("Show plan 1").press("Enter")
    expect(browser.locator(".then").first).to_have_text(browser.inner_text("#advice tbody td >> nth=3"))
    assert fits_a_phone(browser)
    browser.emulate_media(media="print")
    expect(browser.locator("#person")).to_be_hidden()
    assert all(
        words in browser.inner_text("body")
        for words in ("simulated adults", "Answers given", "if the model's assumptions hold")
    )


def test_a_new_person_is_typed_in_and_a_mistake_takes_the_old_answer_away(address, browser):
    browser.goto(address)
    expect(browser.locator("#outlook")).to_contain_text("not asked")
    total = browser.locator('input[data-name="phq9"]')
    total.fill("16")
    expect(browser.locator("#outlook")).to_contain_text("16 moderately severe")
    expect(browser.locator("#advice")).to_contain_text("Plans to reach phq9 < 15")
    total.fill("61")
    expect(browser.locator("#problem")).to_contain_text("phq9 cannot be")
    expect(browser.locator("#outlook")).to_be_empty()


def test_the_report_and_the_page_on_nhanes(data, root, browser, tmp_path):
    table = pl.read_csv(data / "nhanes/nhanes_2005_2008.csv", infer_schema_length=None).gather_every(10)
    study = iconet.Study.load(root / "examples/nhanes/study.toml")
    model = iconet.fit(table, msgspec.structs.replace(study, edges=(("unrested", "sleepy"),)), quiet=True)
    model.report(table, tmp_path / "r.html")
    browser.goto((tmp_path / "r.html").as_uri())
    assert all(
        words in browser.inner_text("main")
        for words in ("without overlap", "for clusters (SDMVPSU) within strata", "unrested → sleepy")
    )
    person = table.filter(pl.col("DPQ030") == 3, SLQ110=4, SLQ120=4)
    with serving(model, table) as address:
        browser.goto(f"{address}&id={person['SEQN'][0]}")
        browser.select_option('[data-part="set"][data-name="unrested"]', label="Never")
        expect(browser.locator(".then").first).to_have_text(
            f"{model.what_if(person, {'unrested': 0})['counterfactual'][0]:.1f}"
        )
        expect(browser.locator("#outlook")).to_contain_text("The change flows on: sleepy")
        expect(browser.locator("#advice")).to_contain_text("What matters most")


def test_a_clinician_sees_the_history_and_forecast_and_adds_a_visit(browser):
    model, visits = iconet.example(waves=True)
    own = visits.filter(id="P3")
    added = pl.concat(
        [own, own.tail(1).with_columns(wave=own["wave"].max() + 1, depression=25)], how="vertical_relaxed"
    )

    def forecast(rows, **change):
        return f"{model.forecast(rows, **change)['expected'][0]:.1f}"

    with serving(model, visits) as address:
        browser.goto(f"{address}&id=P3")
        chart, words = browser.locator("svg.course").first, browser.locator(".score:has(svg) p b")
        expect(chart.locator(".visit")).to_have_count(len(own))
        expect(words.first).to_have_text(forecast(own))

        browser.click("#add")
        for name, value in added.drop("id", "wave").row(-1, named=True).items():
            field = browser.locator(f'[data-part="values"][data-name="{name}"]')
            (field.fill if name in model.study.outcomes else field.select_option)(str(value))
        browser.select_option('[data-part="set"][data-name="lonely"]', str(other := 0 if own["lonely"][-1] else 4))
        expect(words.nth(1)).to_have_text(forecast(added, set={"lonely": other}))
        expect(chart.locator(".visit")).to_have_count(len(added))
        expect(browser.locator("#advice")).to_contain_text("at the next visit")
        assert fits_a_phone(browser)

        browser.fill("#time", "0")
        expect(browser.locator("#problem")).to_contain_text("must come after")
        browser.click("#undo")
        expect(words.first).to_have_text(forecast(own))


def test_a_sheet_draws_a_history_of_dates(tmp_path):
    _, visits = iconet.example(waves=True)
    dated = visits.with_columns(wave=pl.date(2024, "wave", 15)).sample(fraction=1, shuffle=True, seed=0)
    model = iconet.fit(dated, causes=["poor_sleep"], outcomes=["depression"], id="id", time="wave", quiet=True)
    model.report(dated, sheet := tmp_path / "sheet.html", id="P3", goal="depression<10")
    assert "2024-01-15" in sheet.read_text("utf-8")
    assert f"Next visit: <b>{model.forecast(dated).filter(id='P3')['expected'][0]:.1f}</b>" in sheet.read_text("utf-8")
