"""What-if answers for one person from survey data.

>>> import iconet
>>> world = iconet.simulate.LikertWorld(seed=0)
>>> people = world.table(world.draw(300, seed=0))
>>> model = iconet.fit(people, study=world.study, quiet=True)
>>> model.what_if(people, set={"x1": 0}).columns[:7]
['id', 'outcome', 'observed', 'counterfactual', 'change', 'low', 'high']
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from iconet._errors import FitError, InputError

if TYPE_CHECKING:
    from iconet import simulate
    from iconet._discover import Graph, discover
    from iconet._draft import draft
    from iconet._example import example
    from iconet._model import Model, fit, load
    from iconet._score import score
    from iconet.questions import Result
    from iconet.reading import Survey, read
    from iconet.study import Study

__all__ = [
    "FitError",
    "Graph",
    "InputError",
    "Model",
    "Result",
    "Study",
    "Survey",
    "discover",
    "draft",
    "example",
    "fit",
    "load",
    "read",
    "score",
    "simulate",
]

# Imported on first use, so that reading, scoring and `iconet --help` wait for nothing that they do not need.
_HOMES = {
    "Graph": "_discover",
    "discover": "_discover",
    "draft": "_draft",
    "example": "_example",
    "Result": "questions",
    "Model": "_model",
    "fit": "_model",
    "load": "_model",
    "score": "_score",
    "Survey": "reading",
    "read": "reading",
    "Study": "study",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'iconet' has no attribute {name!r}")
    return getattr(import_module(f"iconet.{_HOMES[name]}"), name) if name in _HOMES else import_module(f"iconet.{name}")


def __dir__() -> list[str]:
    return __all__
