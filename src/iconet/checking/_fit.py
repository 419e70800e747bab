"""Whether the model describes the data."""

import numpy as np
from scipy.special import fdtrc

from iconet._errors import listing
from iconet._work import unwatched
from iconet.checking._omitted import omitted_causes
from iconet.checking._trial import Finding, Trial
from iconet.graph import covariance
from iconet.questions import groups

SURE = 3.0  # Standard errors by which a fault must show. There are several outcomes and checks, so 2 would be too few.
WORSE = 0.02  # The share of the variance by which the model may predict worse than a regression.
MISCALIBRATED = 0.04  # The gap between a stated and a true share that matters, beyond what chance gives.
DEPENDENT = 0.015  # The share of the factor's variance that the causes may explain, beyond what chance gives.
_ONE_LEFT = "Only one outcome can be checked, and one cannot tell a factor from noise."


def held_out_fit(trial: Trial) -> Finding:
    observed, weights = trial.coded.observed, trial.coded.design.weights
    regressors = np.c_[np.ones(len(trial.basis)), trial.basis @ trial.splines.linear]
    sentences, worse, useless = [], [], []
    for name, scores, predicted in zip(trial.names, observed.T, trial.held_out[0].T, strict=True):
        seen, linear = ~np.isnan(scores), np.zeros(len(scores))
        for half in (trial.first_half, ~trial.first_half):
            used = half & seen
            root = np.sqrt(weights[used])
            linear[~half] = (
                regressors[~half] @ np.linalg.lstsq(regressors[used] * root[:, None], scores[used] * root)[0]
            )
        counts = weights[seen] / weights[seen].mean()
        ours, theirs = (
            counts * (each - scores)[seen] ** 2 / np.cov(scores[seen], aweights=counts) for each in (predicted, linear)
        )
        sentences.append(f"{1 - ours.mean():.0%} of {name} (linear regression {1 - theirs.mean():.0%})")
        if ours.mean() >= 1:
            useless.append(name)
        excess = ours - theirs
        if excess.mean() > max(WORSE, SURE * excess.std() / np.sqrt(seen.sum())):
            worse.append(name)
    detail = f"In people that it was not fitted on, it explains {', '.join(sentences)}."
    if omitted := omitted_causes(trial):
        return Finding(
            "fail",
            f"{detail} But {listing(omitted, 4)}. The study takes that effect to be 0: add the cause to the outcome's "
            "`causes`, unless you know that it is none.",
        )
    if worse:
        return Finding("fail", f"{detail} It does worse on {', '.join(worse)}.")
    if useless:
        return Finding("warn", f"{detail} For {', '.join(useless)} that is no better than guessing the mean.")
    return Finding("pass", detail)


def calibration(trial: Trial) -> Finding:
    if trial.fitted.estimator.scenario_count == 1:
        return Finding("skipped", f"{trial.fitted.estimator.title.capitalize()} gives no chances.")
    _, lower, equal = trial.held_out
    # Randomised quantile residuals (Dunn and Smyth, 1996), which are uniform under the model.
    ranks, shares = lower + equal * np.random.default_rng(0).random(lower.shape), np.arange(1, 16) / 16
    inside, off = [], []
    for name, own in zip(trial.names, ranks.T, strict=True):
        counts = trial.coded.design.only(~np.isnan(own)).counts
        own = own[~np.isnan(own)]
        gap = np.abs(counts @ (own[:, None] < shares - 1e-9) / counts.sum() - shares).max()
        inside.append(f"{counts @ ((own >= 0.125) & (own < 0.875)) / counts.sum():.0%} for {name}")
        if gap > MISCALIBRATED + 1.4 / np.sqrt(counts.sum()):  # Kolmogorov's distance exceeds that 4% of the time.
            off.append(f"{name} (by {100 * gap:.0f} points)")
    detail = f"Intervals that should hold 75% of the scores of people who were not fitted hold {', '.join(inside)}."
    if off:
        return Finding("fail", f"{detail} Its chances are off for {', '.join(off)}, so intervals for a person are too.")
    return Finding("pass", detail)


def shared_factor(trial: Trial) -> Finding:
    if trial.fitted.waves:
        return Finding("skipped", "With waves, a person's factor is learnt from their own history.")
    if len(trial.fitted.codebook.outcomes) == 1:
        return Finding("skipped", "One outcome cannot tell a factor from noise. What-ifs keep each person's rank.")
    if len(trial.names) == 1:
        return Finding("skipped", _ONE_LEFT)
    residuals = trial.coded.observed - trial.held_out[0]
    correlations = np.triu(covariance((residuals - np.nanmean(residuals, 0)) / np.nanstd(residuals, 0)), 1)
    a, b = np.unravel_index(np.abs(correlations).argmax(), correlations.shape)
    pair, together = f"{trial.names[a]} and {trial.names[b]}", np.isfinite(residuals[:, a] + residuals[:, b]).sum()
    detail = f"Beyond the causes, the outcomes correlate by up to {correlations[a, b]:.2f} ({pair})."
    found = trial.fitted.estimator.factor_width > 0
    if not trial.fitted.estimator.factor_is_tested:
        found = abs(correlations[a, b]) > max(0.1, SURE / np.sqrt(together))
    if not found:
        return Finding("fail", f"{detail} They share no factor, so none should be reported.")
    return Finding("pass", detail)


def personal_effects(trial: Trial) -> Finding:
    whole, *halves = (each.estimator.factor_modifies_effects for each in (trial.fitted, *trial.halves))
    if whole is None or not trial.fitted.estimator.factor_width:
        return Finding("skipped", "This needs the default method, and a shared factor.")
    if len(trial.names) == 1 and not trial.fitted.waves:
        return Finding("skipped", _ONE_LEFT)
    if whole and all(halves):
        return Finding(
            "pass", "The factor changes the size of effects beyond what a floor or ceiling explains, in both halves."
        )
    if whole:
        return Finding(
            "warn", "The factor seems to change the size of effects, but the two halves do not both show it."
        )
    return Finding(
        "warn", "There is no sign of it. People with the same answers differ only by their room on the scale."
    )


def factor_independence(trial: Trial) -> Finding:
    caveat = "This finds misfit only. Whether something unmeasured drives a cause and the outcomes cannot be tested."
    if trial.fitted.waves:
        return Finding("skipped", "With waves, the factor may be tied to any cause that changes within people.")
    if not trial.fitted.estimator.factor_width:
        return Finding("skipped", f"There is no factor. {caveat}")
    found, counts = np.zeros((len(trial.coded.ids), 2)), trial.coded.design.counts
    for group in groups(trial.fitted, trial.whole, unwatched):
        draws = group.imputations.by_person(group.scenarios.factor[:, :1])
        found[group.people] = group.mean(np.concatenate([draws, draws**2], 2))
    # The factor and its square are regressed on each cause's splines. R² counts beyond what chance alone would give.
    worst, explained, p_value = "", 0.0, 1.0
    root, total = np.sqrt(counts)[:, None], counts @ (found - counts @ found / counts.sum()) ** 2
    for j, cause in enumerate(trial.codebook.causes):
        columns = trial.basis[:, trial.splines.cause == j]
        residuals = found - columns @ np.linalg.lstsq(columns * root, found * root)[0]
        r_squared = float((1 - counts @ residuals**2 / total).max())
        model_df, residual_df = max(columns.shape[1] - 1, 1), max(counts.sum() - columns.shape[1], 1)
        if r_squared - model_df / residual_df > explained:
            worst, explained = cause.name, r_squared - model_df / residual_df
            p_value = fdtrc(model_df, residual_df, r_squared / model_df * residual_df / (1 - r_squared))
    if explained > DEPENDENT and p_value * len(trial.codebook.causes) < 0.001:
        return Finding(
            "fail",
            f"{worst} explains {explained:.0%} of the factor's level or spread, and should explain none. {caveat}",
        )
    return Finding("pass", f"No cause explains more than {explained:.1%} of the factor's level or spread. {caveat}")
