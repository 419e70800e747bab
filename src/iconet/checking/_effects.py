"""Whether the model's effects can be believed."""

import numpy as np

from iconet._errors import listing
from iconet.checking._trial import Finding, Trial, changes, to_better_end
from iconet.questions import NOTICEABLE

ALIKE = 0.9  # The share of a cause's variance that the others may explain: a variance inflation of 10.
AGAINST = 0.1  # The share of people whom an improvement may leave noticeably worse.
PLACEBO = 0.5  # The placebo's effect, as a share of the strongest real one, from which that one is suspect too.
APART = 0.5  # The distance between the halves, as a share of the mean change, that deserves a warning.


def distinct_causes(trial: Trial) -> Finding:
    causes, terms = trial.codebook.causes, trial.basis @ trial.splines.linear
    precision = np.linalg.inv(np.atleast_2d(np.corrcoef(terms.T)) + 1e-9 * np.eye(terms.shape[1]))
    explained = np.zeros(len(causes))
    explained[trial.splines.linear_cause] = 1 - 1 / np.diag(precision)
    # The levels of a nominal cause explain each other, and nobody asks for the effect of what is adjusted for.
    explained *= [not cause.fixed and not cause.unordered for cause in causes]
    if alike := [
        f"{cause.name} ({share:.0%})" for cause, share in zip(causes, explained, strict=True) if share > ALIKE
    ]:
        return Finding(
            "fail",
            f"The other causes explain nearly all of {listing(alike)}. Sum such causes, or change them together.",
        )
    return Finding("pass", f"The other causes explain at most {explained.max():.0%} of any one.")


def direction(trial: Trial) -> Finding:
    codebook, signs = trial.fitted.codebook, {"lower": -1, "higher": 1, None: 0}
    steps = [
        to_better_end(j, cause)
        for j, cause in enumerate(codebook.causes)
        if cause.measure.better and not cause.fixed and not cause.nominal
    ]
    good = np.array([signs[outcome.measure.better] / outcome.span for outcome in codebook.outcomes])
    if not steps or not good.any():
        return Finding("skipped", "Give `better` for a cause and for an outcome in the study.")
    coded = trial.whole.only(trial.moved)
    worse, weights = changes(trial.fitted, coded, steps) * good <= -NOTICEABLE, coded.design.weights
    shares = {}
    for step, own in zip(steps, worse, strict=True):
        improved = weights * ~(signs[step.cause.measure.better] * (coded.causes[:, step.position] - step.value) >= 0)
        for outcome, share in zip(codebook.outcomes, improved @ own / (improved.sum() or 1), strict=True):
            shares[f"{step.cause.name} makes {outcome.name} worse for {share:.0%}"] = share
    if against := sorted((words for words in shares if shares[words] > AGAINST), key=lambda words: -shares[words]):
        return Finding(
            "fail", f"Improving {listing(against, 4)}. Suspect the coding, reverse causation or causes too alike."
        )
    return Finding("pass", f"Improving a cause leaves at most {max(shares.values()):.0%} of people noticeably worse.")


def placebo(trial: Trial) -> Finding:
    causes, effects = trial.effects
    if len(causes) == 1:
        return Finding("skipped", "No cause can be changed.")
    # Of several causes that do nothing, one will look strong by chance in one half, but seldom the same way in both.
    first, second = effects[:, :-1]
    real, sham = (np.minimum(abs(first), abs(second)) * (first * second > 0)).mean((1, 2)), abs(effects[:, -1]).mean()
    strongest = int(np.argmax(real))
    detail = (
        f"A shuffled cause moves people by {sham:.3f} SD, and {causes[strongest].name} by {real[strongest]:.3f} in "
        "both halves."
    )
    if sham >= PLACEBO * real[strongest]:
        return Finding("fail", f"{detail} Even the strongest effect could be noise.")
    return Finding("pass", detail)


def agreement(trial: Trial) -> Finding:
    first, second = trial.effects[1][:, :-1]
    if not first.size:
        return Finding("skipped", "No cause can be changed.")
    apart, size = np.abs(first - second).mean(), np.abs(first + second).mean() / 2
    detail = f"Fits to two halves differ by {apart:.3f} SD on a person's change, which is {size:.3f} on average."
    if apart > size:
        return Finding("fail", f"{detail} Answers for one person are mostly noise.")
    if apart > APART * size:
        return Finding("warn", f"{detail} Trust only the larger changes for one person.")
    return Finding("pass", detail)
