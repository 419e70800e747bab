import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, settings

import iconet
from iconet.cli import main

ROOT = Path(__file__).parent.parent
DATA = ROOT.parent / "shared" / "data"

settings.register_profile(
    "seeded", derandomize=True, max_examples=20, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Each worker has one core, on which the threads of BLAS would only wait for each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
SLOW_FILES = {"test_surprises.py", "test_reproduce.py", "test_docs.py", "test_nhanes.py", "test_scale.py"}


def pytest_collection_modifyitems(items):
    """Slow files go first, so that the workers end together."""
    items.sort(key=lambda item: item.path.name not in SLOW_FILES)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def data():
    """The folder of real survey files, which are not part of the project."""
    if not DATA.is_dir():
        pytest.skip(f"{DATA} is absent")
    return DATA


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder. Returns what it printed, after checking its exit status."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments, status=0):
        try:
            main([str(argument) for argument in arguments])
            code = 0
        except SystemExit as stop:
            code = stop.code
        printed = capsys.readouterr()
        assert code == status, printed.err
        return printed

    return command


@pytest.fixture(scope="session")
def people():
    """Simulated people with every kind of cause and outcome, and gaps in both."""
    rng, n = np.random.default_rng(0), 1200
    sleep, income, smokes = rng.choice(5, n, p=[0.3, 0.3, 0.2, 0.1, 0.1]), rng.normal(size=n), rng.integers(0, 2, n)
    region, factor = rng.choice(["north", "south", "west"], n), rng.normal(size=n)
    pain = np.where(np.arange(n) < 4, 3, rng.integers(0, 3, n))  # Its top level is rare.
    burden = 0.4 * sleep - 0.3 * income + 0.3 * smokes + 0.6 * (region == "south") + factor - 1
    items = (burden[:, None, None] + rng.normal(size=(n, 9, 1)) > [0.3, 1.2, 2]).sum(-1)
    table = pl.DataFrame(
        {
            "person": [f"{i:04}" for i in range(n)],
            "sleep": sleep,
            "income": income,
            "smokes": smokes,
            "region": region,
            "pain": pain,
            "age": rng.integers(18, 80, n),
            **{f"q{i + 1}": item for i, item in enumerate(items.T)},
            "strain": 10 + 2 * burden + rng.normal(size=n),
            "ease": (70 - 15 * burden + 10 * rng.normal(size=n)).clip(0, 100),
        }
    )
    blanked = ["sleep", "income", "region", "q1", "strain", "ease"]
    return table.with_columns(table[name].set(pl.Series(rng.random(n) < 0.04), None) for name in blanked)


@pytest.fixture(scope="session")
def study():
    return {
        "id": "person",
        "outcomes": {
            "phq9": {"instrument": "PHQ-9", "items": [f"q{i}" for i in range(1, 10)], "missing": [7, 9]},
            "strain": {},
            "ease": {"range": [0, 100]},
        },
        "causes": {
            "sleep": {"answers": ["Never", "Rarely", "Sometimes", "Often", "Always"]},
            "income": {},
            "smokes": {},
            "region": {},
            "pain": {"range": [0, 3]},
            "age": {"fixed": True},
        },
    }


@pytest.fixture(scope="session")
def small():
    """The paper's method, cut down to a few seconds."""
    return {"method": "paper", "base_epochs": 20, "epochs": 60, "decoder_layers": (40, 40), "quiet": True}


@pytest.fixture(scope="session")
def fit_again(people, study, small):
    return lambda method: iconet.fit(people, study, **(small if method == "paper" else {"quiet": True}))


@pytest.fixture(scope="session")
def default_model(fit_again):
    return fit_again("factor")


@pytest.fixture(scope="session")
def paper_model(fit_again):
    return fit_again("paper")


@pytest.fixture(scope="session", params=["factor", "paper"])
def model(request, default_model, paper_model):
    """Every method must pass the tests that use this."""
    return paper_model if request.param == "paper" else default_model
