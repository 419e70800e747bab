"""Simulated worlds in which an average effect is easy to get wrong, with questions and their true answers.

A world is a set of structural equations. It passes each cause through `do`, which returns it as it is or as an
intervention leaves it. Run again with the same seed, it gives the same people's counterfactuals.

    world = WORLDS["dropout"]
    table, question = world.sample(300, seed=0), world.questions[0]
    model = iconet.fit(table, world.study, discover=world.discover)
    question.ask(model, table), world.truth(question)
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl
from numpy.random import Generator
from scipy.special import expit

Columns: TypeAlias = dict[str, np.ndarray]
Change: TypeAlias = Mapping[str, Mapping[str, Any]]  # such as {"shift": {"stress": -1}}
Do: TypeAlias = Callable[[str, np.ndarray], np.ndarray]

# A truth is the mean over so many people. Its error is at most 3% of the standard error of a sample of 2,000.
POPULATION = 2_000_000

BINARY, LIKERT, SCORE, FIXED = {"range": [0, 1]}, {"range": [0, 4]}, {"range": [0, 27]}, {"fixed": True}
RANDOMISED = BINARY | {"randomised": True}


class Cell(NamedTuple):
    """One figure of an answer."""

    outcome: str
    figure: str  # the column that holds it
    row: str = ""  # the group, or the part of a mediation


@dataclass(frozen=True)
class Question:
    kind: str
    change: Change
    outcomes: tuple[str, ...]
    versus: Mapping[str, float] = field(default_factory=dict)
    by: str | None = None
    case_from: float | None = None  # A case scores this or more on the one outcome.
    through: str | None = None
    widest: float | None = None  # Where plain regression is right: the most width allowed, as a multiple of its.

    def __str__(self) -> str:
        steps = [f"{verb} {name} {value}" for verb, values in self.change.items() for name, value in values.items()]
        return " ".join(steps + [f"versus {value}" for value in self.versus.values()])

    def ask(self, model: Any, table: pl.DataFrame) -> pl.DataFrame:
        arguments = {**self.change, "versus": self.versus or None}
        if self.through:
            return model.mediation(table, **arguments, through=[self.through])
        case = None if self.case_from is None else f"{self.outcomes[0]}>={self.case_from}"
        return model.effect(table, **arguments, by=self.by, case=case)


@dataclass(frozen=True)
class World:
    equations: Callable[[Generator, int, Do], Columns]
    study: dict[str, Any]
    questions: list[Question]
    gaps: Callable[[Generator, Columns], Columns] | None = None  # For some columns, who did not answer.
    discover: bool = False

    def complete(self, people: int, seed: int, change: Change | None = None) -> Columns:
        """Everyone's answers, with no gaps."""
        return self.equations(np.random.default_rng([seed, people]), people, self.intervention(change or {}))

    def sample(self, people: int, seed: int) -> pl.DataFrame:
        """What a survey would record."""
        columns = self.complete(people, seed)
        gaps = self.gaps(np.random.default_rng([seed, people, 1]), columns) if self.gaps else {}
        table = pl.DataFrame(columns)
        return table.with_columns(table[name].set(pl.Series(blank), None) for name, blank in gaps.items())

    def intervention(self, change: Change) -> Do:
        def do(name: str, values: np.ndarray) -> np.ndarray:
            low, high = self.study["causes"][name].get("range", (-np.inf, np.inf))
            asked = {verb: causes[name] for verb, causes in change.items() if name in causes}
            values = np.broadcast_to(asked.get("set", values), values.shape) + asked.get("shift", 0)
            return values.clip(asked.get("at_least", low), asked.get("at_most", high))

        return do

    def truth(self, question: Question, people: int = POPULATION) -> dict[Cell, float]:
        """The question's figures in the population."""
        old, new = (self.complete(people, 0, each) for each in ({"set": question.versus}, question.change))
        # The natural direct effect is Y(new, M(old)) − Y(old, M(old)). The indirect effect is the rest of the total.
        held = None
        if mediator := question.through:
            settings = {**question.change.get("set", {}), mediator: old[mediator]}
            held = self.complete(people, 0, {**question.change, "set": settings})
        return figures(question, old, new, held)


def figures(question: Question, old: Columns, new: Columns, held: Columns | None) -> dict[Cell, float]:
    """From each person's outcomes before and after the change, and after it with the mediator held."""
    found = {}
    for outcome in question.outcomes:
        change = new[outcome] - old[outcome]
        if question.case_from is not None:
            before, after = (np.mean(each[outcome] >= question.case_from) for each in (old, new))
            risks = {"prevalence_before": before, "prevalence_after": after, "risk_difference": after - before}
            found |= {Cell(outcome, figure): value for figure, value in risks.items()}
        elif held:
            direct = held[outcome] - old[outcome]
            parts = {"total": change, "direct": direct, "indirect": change - direct}
            found |= {Cell(outcome, "mean_change", part): values.mean() for part, values in parts.items()}
        elif question.by:
            groups = old[question.by]
            means = {str(group): change[groups == group].mean() for group in np.unique(groups)}
            first, *others = means
            found |= {Cell(outcome, "mean_change", group): mean for group, mean in means.items()}
            found |= {Cell(outcome, "difference", group): means[group] - means[first] for group in others}
        else:
            found[Cell(outcome, "mean_change")] = change.mean()
    return {cell: float(value) for cell, value in found.items()}


def chance(rng: Generator, log_odds: np.ndarray) -> np.ndarray:
    return (rng.random(len(log_odds)) < expit(log_odds)).astype(int)


def likert(rng: Generator, mean: np.ndarray) -> np.ndarray:
    """Five levels. Where the mean is 0 they hold 24%, 30%, 22%, 14% and 10% of people."""
    return np.digitize(mean + rng.normal(size=len(mean)), [-0.7, 0.1, 0.7, 1.3])


def sum_score(rng: Generator, trait: np.ndarray) -> np.ndarray:
    """Nine items of 0 to 3. With a standard normal trait, a quarter of people score 0 and 14% score 10 or more."""
    thresholds = np.array([0, 0.9, 1.6])
    return sum(
        np.digitize(trait + rng.normal(size=len(trait)), thresholds + start) for start in np.linspace(0.3, 1.3, 9)
    )


def noises(rng: Generator, people: int, outcomes: int = 2) -> np.ndarray:
    """Standard normal, with a correlation of 0.5 between outcomes: [outcome, person]."""
    return (rng.normal(size=people) + rng.normal(size=(outcomes, people))) / np.sqrt(2)


def study(causes: dict[str, Any], outcomes: dict[str, Any] | None = None, **more: Any) -> dict[str, Any]:
    return {"causes": causes, "outcomes": outcomes or {"y": {}, "score": SCORE}, **more}


def exposure(kind: str, outcomes: tuple[str, ...], **more: Any) -> Question:
    return Question(kind, {"set": {"exposed": 1}}, outcomes, versus={"exposed": 0}, **more)


BOTH = ("y", "score")
THREE_CAUSES = {"exposed": BINARY, "stress": LIKERT, "dose": {}}
LESS_STRESS, NO_STRESS, MORE_DOSE = {"shift": {"stress": -1}}, {"set": {"stress": 0}}, {"shift": {"dose": 0.5}}


def _confounded(kind: str) -> list[Question]:
    return [
        exposure(kind, BOTH),
        *(Question(kind, change, BOTH) for change in (LESS_STRESS, NO_STRESS, MORE_DOSE)),
        exposure("risk", ("score",), case_from=10),
    ]


def curve(rng: Generator, n: int, do: Do) -> Columns:
    """Age acts through a U, and a skewed income through its logarithm. Being exposed has no effect."""
    age, log_income = rng.integers(18, 81, n), rng.normal(size=n)
    u = ((age - 49) / 18) ** 2 - 1
    exposed = do("exposed", chance(rng, 0.9 * u - 0.3))
    stress = do("stress", likert(rng, 0.3 * u - 0.5 * log_income))
    dose = do("dose", 0.5 * u + 0.4 * log_income + rng.normal(size=n))
    mean, noise = 0.6 * u - 0.5 * log_income + 0.2 * (stress - 1.5) - 0.4 * np.tanh(dose), noises(rng, n)
    causes = {"exposed": exposed, "stress": stress, "dose": dose, "age": age, "income": 30 * np.exp(0.8 * log_income)}
    return causes | {"y": mean + noise[0], "score": sum_score(rng, 0.7 * (mean + noise[1]))}


def product(rng: Generator, n: int, do: Do) -> Columns:
    """a × b confounds being exposed, which has no effect; age × sex confounds stress; both confound the dose."""
    (a, b), age, sex = rng.normal(size=(2, n)), rng.integers(18, 81, n), rng.integers(0, 2, n)
    age_by_sex = (age - 49) / 18 * (2 * sex - 1)
    exposed = do("exposed", chance(rng, 0.8 * a * b + 0.3 * a))
    stress = do("stress", likert(rng, 0.5 * age_by_sex + 0.2 * b))
    dose = do("dose", 0.4 * a * b + 0.3 * age_by_sex + rng.normal(size=n))
    mean, noise = 0.7 * a * b + 0.6 * age_by_sex + 0.2 * a + 0.15 * (stress - 1.5) - 0.2 * dose, noises(rng, n)
    causes = {"exposed": exposed, "stress": stress, "dose": dose, "a": a, "b": b, "age": age, "sex": sex}
    return causes | {"y": mean + noise[0], "score": sum_score(rng, 0.7 * (mean + noise[1]))}


WAVES = ("wave1", "wave2", "wave3", "wave4")


def trial(rng: Generator, n: int, do: Do) -> Columns:
    """A stable trait and a state that drifts give each wave's score. The arm acts from the third wave on."""
    trait, state = 0.7 * rng.normal(size=n), 0.7 * rng.normal(size=n)
    columns = {"baseline": sum_score(rng, 0.5 + trait + state), "exposed": do("exposed", rng.integers(0, 2, n))}
    for wave, effect in zip(WAVES, (0, 0, -0.25, -0.4), strict=True):
        state = 0.6 * state + 0.56 * rng.normal(size=n)
        columns[wave] = sum_score(rng, 0.3 + trait + state + effect * columns["exposed"])
    return columns


def dropout(rng: Generator, columns: Columns) -> Columns:
    """70% of the treated who score 6 or more at wave 1 leave, and 5% of the rest. Nobody returns.

    Later the chance of leaving follows the last score: upward among the treated, and downward among the controls.
    """
    treated = columns["exposed"] == 1
    gaps = {"wave2": rng.random(len(treated)) < np.where(treated & (columns["wave1"] >= 6), 0.7, 0.05)}
    for last, wave in (("wave2", "wave3"), ("wave3", "wave4")):
        leaves = chance(rng, -2 + np.where(treated, 0.12, -0.12) * (columns[last] - 6))
        gaps[wave] = gaps[last] | (leaves == 1)
    return gaps


def two_confounders(rng: Generator, n: int, do: Do) -> Columns:
    """Straight lines. `a` confounds being exposed, and `b` stress and the dose."""
    a, b = noises(rng, n)
    exposed, stress = do("exposed", chance(rng, 0.7 * a)), do("stress", likert(rng, 0.6 * b))
    dose = do("dose", 0.5 * b + rng.normal(size=n))
    mean, noise = 0.3 * a + 0.6 * b + 0.8 * (exposed - 0.5) + 0.25 * (stress - 1.5) - 0.2 * dose, noises(rng, n)
    causes = {"exposed": exposed, "stress": stress, "dose": dose, "a": a, "b": b}
    return causes | {"y": mean + noise[0], "score": sum_score(rng, 0.6 * (mean + noise[1]))}


def gaps_in_causes(rng: Generator, columns: Columns) -> Columns:
    """People with a high y skip the exposure, and those with a high score skip the confounder b: a quarter each."""
    return {
        "exposed": chance(rng, -1.4 + 0.9 * columns["y"]) == 1,
        "b": chance(rng, -2 + 0.16 * columns["score"]) == 1,
    }


def moderated(rng: Generator, n: int, do: Do) -> Columns:
    """The site, which the study does not name, changes the effects of being exposed and of stress on y and the score.

    It follows age, and is independent of the causes given age, so it confounds nothing.
    """
    age = rng.integers(18, 81, n)
    older = (age - 49) / 18
    site = np.digitize(0.5 * older + rng.normal(size=n), [-0.15, 0.85])  # 45%, 33% and 22% of people
    exposed, stress = do("exposed", chance(rng, 0.5 * older)), do("stress", likert(rng, -0.4 * older))
    noise = noises(rng, n, 3)
    mean = 0.3 * older + np.array([0, -1.2, -0.5])[site] * exposed + np.array([0.3, 0.3, 0])[site] * (stress - 1.5)
    score = sum_score(rng, 0.3 + 0.8 * (mean + noise[1]))
    later = 0.3 * older - 0.4 * exposed + 0.2 * stress + 0.8 * noise[1] + 0.4 * noise[2]
    causes = {"exposed": exposed, "stress": stress, "age": age, "site": site}
    return causes | {"y": mean + noise[0], "score": score, "later": later}


def gaps_in_an_outcome(rng: Generator, columns: Columns) -> Columns:
    """A quarter of people lack `later`: mostly those with a high score, and more so if exposed."""
    return {"later": chance(rng, -1.8 + (0.08 + 0.2 * columns["exposed"]) * columns["score"].clip(None, 12)) == 1}


def mediated(rng: Generator, n: int, do: Do) -> Columns:
    """A randomised exposure and a confounded stress act directly and through coping, which `a` confounds too.

    Coping has the same effect on y in both arms. Its effect on `y_by_arm` and the score is twice as large if exposed.
    """
    a = rng.normal(size=n)
    exposed, stress = do("exposed", rng.integers(0, 2, n)), do("stress", likert(rng, 0.5 * a))
    coping = do("coping", 0.6 * exposed - 0.25 * (stress - 1.5) - 0.4 * a + rng.normal(size=n))
    mean, noise = 0.4 * a - 0.2 * exposed + 0.1 * (stress - 1.5) - 0.3 * coping, noises(rng, n, 3)
    by_arm = mean - 0.3 * exposed * coping
    outcomes = {"y": mean + noise[0], "y_by_arm": by_arm + noise[1], "score": sum_score(rng, 0.8 * (by_arm + noise[2]))}
    return {"exposed": exposed, "stress": stress, "coping": coping, "a": a} | outcomes


def _scales(count: int) -> dict[str, Any]:
    """The three usual causes, and then further ones of the same scales in turn."""
    scales = list(THREE_CAUSES.values())
    return THREE_CAUSES | {f"x{j + 1}": scales[j % 3] for j in range(3, count)}


def linear(slopes: list[float], with_score: bool = False) -> Callable[[Generator, int, Do], Columns]:
    """Correlated causes, each with a straight-line effect of so much for each of its units, and normal noise."""

    def equations(rng: Generator, n: int, do: Do) -> Columns:
        shared, causes = 0.6 * rng.normal(size=n), {}
        for name, scale in _scales(len(slopes)).items():
            if scale == BINARY:
                causes[name] = do(name, chance(rng, 1.6 * shared - 0.5))
            else:
                causes[name] = do(name, likert(rng, shared) if scale == LIKERT else shared + rng.normal(size=n))
        mean = sum(slope * values for slope, values in zip(slopes, causes.values(), strict=True))
        noise = noises(rng, n)
        outcomes = {"y": mean + noise[0]}
        if with_score:
            outcomes["score"] = sum_score(rng, 0.9 * (mean + noise[1]) - 0.4)
        return causes | outcomes

    return equations


def bend(rng: Generator, n: int, do: Do) -> Columns:
    """The causes' own effects bend, by about two standard errors among 300 people: too little to be sure of."""
    shared = 0.6 * rng.normal(size=n)
    stress, dose = do("stress", likert(rng, shared)), do("dose", shared + rng.normal(size=n))
    mean = np.array([0, 0.05, 0.2, 0.75, 0.9])[stress] - 0.25 * dose + 0.06 * dose**2
    return {"stress": stress, "dose": dose, "y": mean + rng.normal(size=n)}


def _linear_questions(kind: str) -> list[Question]:
    y, usual, to_an_end = ("y",), 1.15, 1.5
    return [
        exposure(kind, y, widest=usual),
        Question(kind, {"set": {"exposed": 0}}, y, widest=usual),
        Question(kind, LESS_STRESS, y, widest=usual),
        Question(kind, {"set": {"stress": 3}}, y, versus={"stress": 1}, widest=usual),
        Question(kind, {"at_most": {"stress": 2}}, y, widest=usual),
        Question(kind, NO_STRESS, y, widest=to_an_end),
        Question(kind, {"set": {"stress": 4}}, y, widest=to_an_end),
        Question(kind, MORE_DOSE, y, widest=usual),
        Question(kind, {"at_most": {"dose": 0.5}}, y, widest=usual),
        Question(kind, {"set": {"dose": 1}}, y, versus={"dose": -1}, widest=usual),
    ]


WORLDS = {
    "curve": World(curve, study(THREE_CAUSES | {"age": FIXED, "income": FIXED}), _confounded("curve")),
    "product": World(
        product, study(THREE_CAUSES | dict.fromkeys(["a", "b", "age", "sex"], FIXED)), _confounded("product")
    ),
    "dropout": World(
        trial,
        study({"exposed": RANDOMISED, "baseline": SCORE | FIXED}, dict.fromkeys(WAVES, SCORE)),
        [exposure("dropout", WAVES[1:]), exposure("risk", ("wave4",), case_from=10)],
        dropout,
    ),
    "gaps in causes": World(
        two_confounders,
        study(THREE_CAUSES | {"a": FIXED, "b": FIXED}),
        [
            exposure("gaps in the cause", BOTH),
            *(Question("gaps in a confounder", change, BOTH) for change in (LESS_STRESS, MORE_DOSE)),
        ],
        gaps_in_causes,
    ),
    "moderator": World(
        moderated,
        study({"exposed": BINARY, "stress": LIKERT, "age": FIXED}, {"y": {}, "score": SCORE, "later": {}}),
        [
            exposure("moderator", BOTH, by="site"),
            Question("moderator", LESS_STRESS, BOTH, by="site"),
            exposure("gaps in an outcome", ("later",)),
            Question("gaps in an outcome", LESS_STRESS, ("later",)),
        ],
        gaps_in_an_outcome,
    ),
    # The search misses most of these effects among 300 people, and the weakest among 2,000.
    "discovery": World(
        linear([0.15, 0.12, 0.06, 0.6, 0, 0.2], with_score=True),
        study(_scales(6)),
        [
            exposure("discovery", BOTH),
            *(Question("discovery", change, BOTH) for change in (LESS_STRESS, MORE_DOSE)),
            Question("discovery", {"set": {"x4": 0}}, BOTH),
            Question("discovery", {"shift": {"x5": 1}}, BOTH),
        ],
        discover=True,
    ),
    "mediation": World(
        mediated,
        study(
            {"exposed": RANDOMISED, "stress": LIKERT, "coping": {}, "a": FIXED},
            {"y": {}, "y_by_arm": {}, "score": SCORE},
            edges=[["exposed", "coping"], ["stress", "coping"]],
        ),
        [
            exposure("mediation", ("y", "y_by_arm", "score"), through="coping"),
            Question("mediation", LESS_STRESS, ("y", "score"), through="coping"),
        ],
    ),
    "3 causes": World(
        linear([0.4, 0.2, -0.25]),
        study(_scales(3), {"y": {}}),
        [*_linear_questions("linear"), Question("risk", LESS_STRESS, ("y",), case_from=1.5)],
    ),
    "bend": World(
        bend,
        study({"stress": LIKERT, "dose": {}}, {"y": {}}),
        [replace(question, widest=None) for question in _linear_questions("slight bend")[2:]],
    ),
    "15 causes": World(
        linear([0.4, 0.2, -0.25, 0.3, 0.1, 0.15, -0.2, -0.1, 0.1, 0, 0, 0, 0, 0.05, 0]),
        study(_scales(15), {"y": {}}),
        _linear_questions("linear"),
    ),
}
