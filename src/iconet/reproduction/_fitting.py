"""What both experiments do to get a model."""

from typing import Any

import polars as pl

from iconet._model import Model
from iconet._recipe import Recipe
from iconet._work import Progress
from iconet.fitting import fit_survey
from iconet.reading import Survey
from iconet.study import Study

METHODS = ("paper", "factor")  # The slow one first, so that no core is left waiting at the end.
TRAINING = 0.7  # The share of the people who are fitted, as in the paper.
QUICK = Recipe(base_epochs=25, epochs=25)
QUICK_NOTE = "This is the quick mode, with fewer people and epochs. Its figures are no reproduction."


def recipe(quick: bool) -> Recipe:
    return QUICK if quick else Recipe()


def fitted(survey: Survey, study: Study, method: str, quick: bool, seed: int, progress: Progress) -> Model:
    options = recipe(quick) if method == "paper" else Recipe()
    return Model(fit_survey(survey, study, method, options, False, seed, progress)[0])


def factual_errors(model: Model, people: Survey) -> list[dict[str, Any]]:
    """For each outcome, the mean absolute error from the causes alone, and with the person's own scores known."""
    answers = model.what_if(people).with_columns(model.predict(people)["predicted"])
    errors = {"association": "predicted", "factual": "counterfactual"}
    means = {name: (pl.col(column) - pl.col("observed")).abs().mean() for name, column in errors.items()}
    return answers.group_by("outcome", maintain_order=True).agg(**means).to_dicts()
