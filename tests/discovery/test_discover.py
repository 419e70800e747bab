import re
import sys
import tomllib
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pygraphviz
import pytest
from polars.testing import assert_frame_equal

import iconet
from iconet.simulate import GraphWorld

STUDY = """# My study
[outcomes.mood]  # the main one
[outcomes.energy]

# Lifestyle
[causes.work]
[causes.noise]
[causes.sleep]
label = "Sleep"  # as asked
[causes.coffee]
[causes.tea]
[causes.age]
fixed = true
"""


@pytest.fixture(scope="module")
def table():
    """work → sleep ← noise, sleep → mood ← age, work → energy, and coffee → tea apart from them."""
    work, noise, coffee, age, factor, *own = np.random.default_rng(0).normal(size=(9, 3000))
    sleep = 0.7 * work + 0.7 * noise + own[0]
    traits = {"work": work, "noise": noise, "sleep": sleep, "coffee": coffee, "tea": own[1] - coffee}
    items = pl.DataFrame({name: np.searchsorted([-1.2, -0.3, 0.4, 1.3], trait) for name, trait in traits.items()})
    return items.with_columns(age=45 + 12 * age, mood=sleep + age + factor + own[2], energy=factor - work + own[3])


@pytest.fixture(scope="module")
def study():
    return tomllib.loads(STUDY)


def found(graph):
    return {
        (source, target): kind for source, target, kind in graph.edges.select("source", "target", "direction").rows()
    }


@pytest.mark.parametrize(("missing", "least"), [(0, 0.95), (0.1, 0.88)])
def test_a_random_graph_is_found_from_five_point_items(missing, least):
    world = GraphWorld(20, seed=0)
    edges = iconet.discover(world.table(5000, 1, missing), bootstrap=0).edges
    links, true = (
        {frozenset(edge) for edge in each} for each in (edges.select("source", "target").rows(), world.edges)
    )
    assert 2 * len(links & true) / (len(links) + len(true)) > least
    assert len({*edges.filter("directed").select("target", "source").rows()} & world.edges) <= 2


def test_directions_are_told_apart_as_discovered_assumed_and_undecided(table, study):
    graph = iconet.discover(table, study)
    assert graph.edges.columns == ["source", "target", "weight", "directed", "stability", "direction"]
    assert found(graph) == {
        ("age", "mood"): "assumed",
        ("coffee", "tea"): "undecided",
        ("noise", "sleep"): "discovered",
        ("sleep", "mood"): "assumed",
        ("work", "energy"): "assumed",
        ("work", "sleep"): "discovered",
    }
    assert graph.edges.filter(~pl.col("directed"))["weight"].item() == pytest.approx(-(0.5**0.5), abs=0.04)
    assert graph.edges["stability"].min() > 0.9


def test_a_borderline_edge_is_unstable():
    x, noise = np.linalg.qr(np.random.default_rng(0).normal(size=(1000, 2)))[0].T
    assert 0.3 < iconet.discover(pl.DataFrame({"x": x, "y": 0.125 * x + noise})).edges["stability"].item() < 0.85


def test_the_graph_ignores_column_order_and_units_and_follows_the_seed(table):
    changed = table[table.columns[::-1]].with_columns(pl.col("age") * 365 + 7, pl.col("sleep") * 25)
    assert_frame_equal(iconet.discover(changed, bootstrap=5).edges, iconet.discover(table, bootstrap=5).edges)


@pytest.mark.parametrize(
    ("known", "edge"),
    [
        ({"discovery": {"tiers": [["tea"], ["coffee"]]}}, ("tea", "coffee")),
        ({"discovery": {"forbidden": [["tea", "coffee"]]}}, ("coffee", "tea")),
        ({"discovery": {"required": [["noise", "energy"]]}}, ("noise", "energy")),
        ({"edges": [["sleep", "work"]]}, ("sleep", "work")),
    ],
)
@pytest.mark.parametrize("search", ["order", "notears"])
def test_what_the_study_forces_is_shown_as_assumed(table, study, known, edge, search):
    assert found(iconet.discover(table, study | known, search, bootstrap=0))[edge] == "assumed"


@pytest.mark.parametrize(
    ("known", "message"),
    [
        ({"discovery": {"required": [["mood", "tea"]]}}, "mood → tea, but an outcome causes nothing"),
        ({"discovery": {"required": [["tea", "age"]]}}, "nothing causes what is `fixed`"),
        ({"discovery": {"required": [["tea", "work"]], "forbidden": [["tea", "work"]]}}, "also `forbidden`"),
        (
            {"edges": [["tea", "work"], ["work", "noise"]], "discovery": {"tiers": [["noise"], ["tea"]]}},
            "before itself",
        ),
        ({"discovery": {"tiers": [["tea"], ["tea"]]}}, "twice"),
        ({"discovery": {"tiers": [["tee"]]}}, "Did you mean 'tea'"),
        ({"discovery": {"tier": []}}, "Did you mean 'tiers'"),
        ({"tiers": []}, r"belongs under \[discovery\]"),
        ({"discovery": {"edges": []}}, "belongs at the top"),
    ],
)
def test_knowledge_that_contradicts_itself_is_refused(table, study, known, message):
    with pytest.raises(iconet.InputError, match=message):
        iconet.discover(table, study | known)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"search": "notear"}, "Did you mean 'notears'"),
        ({"bootstrap": -1}, "0 or more"),
        ({"threshold": 0.1}, "applies to the search 'notears'"),
        ({"causes": ["tea"]}, "needs 2 columns"),
    ],
)
def test_an_impossible_search_is_refused(table, options, message):
    with pytest.raises(iconet.InputError, match=message):
        iconet.discover(table, **options)


def test_with_no_study_the_answers_are_searched_and_the_rest_is_named(people, capsys):
    edges = iconet.discover(people.rename({"person": "id"}).with_columns(site=1).to_pandas(), bootstrap=0).edges
    assert isinstance(edges, pd.DataFrame)
    assert "id (identifying), site (empty or the same for everyone)" in capsys.readouterr().err
    assert "region" in {*edges["source"]} - {*edges["target"]}


def test_rare_answers_and_seldom_answered_questions_leave_the_other_edges_alone(table):
    rng, some = np.random.default_rng(0), table.head(600)
    rare = {f"rare{n}": 1.0 * (rng.permutation(600) < 4) for n in range(3)}
    seldom = {
        f"seldom{n}": pl.Series(np.where(rng.permutation(600) < 30, rng.normal(size=600), np.nan), nan_to_null=True)
        for n in range(3)
    }
    plain, padded = (iconet.discover(each, bootstrap=0).edges for each in (some, some.with_columns(**rare, **seldom)))
    assert_frame_equal(padded, plain, abs_tol=0.05)


def test_a_constant_copied_or_nearly_empty_column_is_named_and_the_rest_goes_on(table, capsys):
    spoilt = table.with_columns(tea2=pl.col("tea") * 2, flat=1, few=pl.when(pl.int_range(pl.len()) < 5).then("age"))
    edges = iconet.discover(spoilt, causes=spoilt.columns, bootstrap=0).edges
    assert re.findall(r"Left out (\w+)\.", capsys.readouterr().err) == ["flat", "few", "tea2"]
    assert_frame_equal(edges, iconet.discover(table, bootstrap=0).edges)


def test_a_persons_repeated_rows_are_not_taken_for_more_people(table):
    with pytest.raises(iconet.InputError, match="one row per person"):
        iconet.discover(table.with_columns(id=pl.int_range(pl.len()) // 3))


def test_questions_that_nobody_answered_together_get_no_edge(table):
    half = pl.int_range(pl.len()) % 2 == 0
    split = table.with_columns(pl.when(half).then("coffee"), pl.when(~half).then("tea"))
    assert "tea" not in np.ravel([*found(iconet.discover(split, bootstrap=0))])


def test_without_networkx_the_error_gives_the_install_command(table, monkeypatch):
    monkeypatch.setitem(sys.modules, "networkx", None)
    with pytest.raises(ImportError, match=re.escape('pip install ".[networkx]"')):
        iconet.discover(table, bootstrap=0).to_networkx()


def test_exports_hold_the_same_graph_and_names_stay_text(table, tmp_path):
    odd = 'a "<b>" &amp; \\N\\'
    graph = iconet.discover(table.select("work", "noise", "sleep", "tea", pl.col("coffee").alias(odd)), bootstrap=0)
    assert set(graph.to_networkx().edges) == {("work", "sleep"), ("noise", "sleep"), (odd, "tea"), ("tea", odd)}
    assert nx.get_node_attributes(graph.to_networkx(), "role")["tea"] == "cause"
    dot = pygraphviz.AGraph(string=graph.to_dot())
    assert (len(dot.nodes()), len(dot.edges())) == (5, 3)
    graph.plot(tmp_path / "g.svg")
    assert ">a &quot;&lt;b&gt;&quot; &amp;amp; \\N\\<" in (tmp_path / "g.svg").read_text()


def test_a_png_shows_the_names(table, tmp_path):
    for name in ("a01", "a10"):  # Equally wide, so the layout is the same.
        iconet.discover(table.select("tea", pl.col("coffee").alias(name)), bootstrap=0).plot(tmp_path / f"{name}.png")
    assert (tmp_path / "a01.png").read_bytes() != (tmp_path / "a10.png").read_bytes()


def test_the_command_writes_the_study_with_its_comments(run, table):
    table.write_csv("p.csv")
    Path("s.toml").write_text(STUDY)
    printed = run(
        "discover", "p.csv", "--study", "s.toml", "--write-study", "t.toml", "--plot", "g.png", "--out", "e.csv"
    )
    assert "2 discovered, 3 assumed, 1 undecided" in printed.out
    assert Path("g.png").read_bytes().startswith(b"\x89PNG")
    assert len(pl.read_csv("e.csv")) == 6
    text, chosen = Path("t.toml").read_text(), iconet.Study.load("t.toml")
    assert [line for line in text.splitlines() if line in STUDY.splitlines() and line] == [
        *filter(None, STUDY.splitlines())
    ]
    assert "# CHECK: coffee — tea is not in `edges` (direction undecided)." in text
    assert chosen.edges == (("noise", "sleep"), ("work", "sleep"))
    assert [outcome.causes for outcome in chosen.outcomes.values()] == [("sleep",), ("work",)]


def test_fit_chooses_each_outcomes_causes_and_keeps_what_is_adjusted_for(run, table):
    table.write_csv("p.csv")
    Path("m-study.toml").write_text(STUDY)
    run("fit", "p.csv", "--study", "m-study.toml", "--discover", "--out", "m.iconet")
    model = iconet.load("m.iconet")
    assert Path("m-study.toml").read_text() == STUDY
    assert iconet.Study.load("m-study-2.toml") == model.study
    assert [outcome.causes for outcome in model.study.outcomes.values()] == [("sleep",), ("work",)]
    assert model.fitted.codebook.acts_on[-1].all()
    assert model.what_if(table, set={"tea": 0})["note"].str.contains("0 by assumption").all()


def test_an_outcome_with_no_cause_found_still_makes_a_model(table):
    model = iconet.fit(table, causes=["tea", "coffee"], outcomes=["mood", "energy"], discover=True, quiet=True)
    assert "Causes of mood: none." in str(model)
    assert (model.what_if(table, set={"tea": 0})["change"] == 0).all()


@pytest.mark.parametrize("people", [150, 3000])
def test_causes_that_explain_nearly_everything_by_their_codes_are_found(people):
    rng = np.random.default_rng(0)
    (a, b), (idle, factor, first, second) = rng.integers(0, 5, (2, people)), rng.normal(size=(4, people))
    table = pl.DataFrame({"a": a, "b": b, "idle": idle, "y": 2 * a + b + factor + first, "z": factor - a + second})
    edges = iconet.discover(table, causes=["a", "b", "idle"], outcomes=["y", "z"], bootstrap=0, quiet=True).edges
    assert edges.select("source", "target").rows() == [("a", "y"), ("a", "z"), ("b", "y")]
