"""Each person's log likelihood and score, its gradient in the parameters.

At a fixed point of expectation propagation the sites may be held still (Seeger, 2005). So the noise and the links get
their slopes from the scores under their cavities, and the rest from the smoothed state, by Fisher's identity.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from iconet._arrays import Floats
from iconet.model.families import Ordinal
from iconet.model.waves._propagation import Posterior
from iconet.model.waves._system import NODES, Parameters, Parts, Rows, State, Structure


def scores(structure: Structure, rows: Rows, parts: Parts, posterior: Posterior) -> Parameters:
    """Each array has a last axis of people."""
    at, steps, state = parts.parameters, rows.steps, State.of(len(parts.effect))
    smoothed, tilted, weights = posterior.smoothed, posterior.tilted, np.exp(posterior.log_weights)[steps.person]

    def by_person(of_rows: Floats) -> Floats:
        return steps.totals(of_rows[..., None])[..., 0]

    def over_nodes(values: Floats, times: Floats | float = 1.0) -> Floats:
        return np.einsum("...rl,...rl->...r", values, weights * times)

    # The slopes in each latent score's offset, design, noise variance and log size.
    slope, design = tilted.slope, smoothed.dynamics.design
    by_design = slope[:, None] * smoothed.state_mean()
    by_design -= posterior.sites.precision[:, None] * smoothed.covariance_with(design)
    by_log_noise = (slope**2 - tilted.curvature) * parts.noise
    changing = slice(state.drift.start, None)
    by_log_size = by_log_noise + np.einsum("ksrl,ksrl->krl", by_design[:, changing], design[:, changing])

    by_stable, by_changing = (
        over_nodes(by_design[:, state.stable]),
        over_nodes(by_design[:, changing], parts.size[:, None]),
    )
    by_effect = over_nodes(slope, parts.gain - 1) + np.einsum("ksr,s->kr", by_stable, at.gain)
    by_gain, tied = (slope * parts.effect).sum(0), structure.terms.tied
    coefficients = steps.totals(over_nodes(slope)[..., None] * rows.columns)
    coefficients[..., tied] += steps.totals(by_effect[..., None] * rows.columns[:, tied])
    log_decay = -np.exp(at.log_rate) * np.nan_to_num(steps.elapsed, posinf=0)
    by_ends = -over_nodes(tilted.by_low), over_nodes(tilted.by_high)
    return Parameters(
        coefficients=coefficients.swapaxes(1, 2),
        level=by_person(by_stable[:, state.levels]),
        level_by_size=by_person(over_nodes(slope, NODES)),
        gain=by_person((by_stable * parts.effect.swapaxes(1, 2)).sum(0)),
        gain_by_size=by_person(over_nodes(by_gain, NODES)),
        gain_by_traits=by_person(over_nodes(by_gain)) * rows.traits.T,
        drift=by_person(by_changing[:, :-1]),
        log_rate=by_person(over_nodes(smoothed.decay_slopes()[state.drift].sum(0)) * log_decay),
        shared=by_person(by_changing[:, -1]),
        log_noise=by_person(over_nodes(by_log_noise)),
        size=by_person(over_nodes(by_log_size, NODES)),
        shape=_by_shape(structure.family, at.shape, rows, *by_ends),
    )


def _by_shape(family: Ordinal, shape: Floats, rows: Rows, by_low: Floats, by_high: Floats) -> Floats:
    """[piece, outcome, 1, person]. An open end has a slope of 0, so its threshold does not matter."""
    found, people = np.zeros((*shape.shape, len(rows.steps.people))), len(rows.steps.people)
    for k, (knots, own) in enumerate(zip(family.knots[..., 0].T, np.nan_to_num(rows.scores), strict=True)):
        levels, level = np.unique(own, return_inverse=True)
        for side, slopes in ((-0.5, by_low[k]), (0.5, by_high[k])):
            ramps = (levels[:, None] + side * family.step[k] - knots[:-1]).clip(0, np.diff(knots))
            by_level = csr_array((slopes, (rows.steps.person, level)), (people, len(levels)))
            found[:, k, 0] += (by_level @ (ramps - family.ramp_means[:, k, 0])).T
    return found * np.exp(shape)[..., None]


class Regression(NamedTuple):
    """The likelihood of the coefficients as a generalised least-squares problem, with the rest of the model held still.

    As in other mixed models, they are taken to be orthogonal to the variances. They come as [outcome × column].
    """

    scores: Floats  # [person, coefficient]: XᵀΣ⁻¹ × the residuals
    information: Floats  # [coefficient, coefficient]: XᵀΣ⁻¹X, summed over the people with their weights

    @classmethod
    def of(cls, rows: Rows, posterior: Posterior, weights: Floats) -> "Regression":
        """The information is that at each node, less the variance of the score between nodes (Louis, 1982)."""
        chances, size = np.exp(posterior.log_weights), len(rows.scores) * rows.columns.shape[1]
        roots, information = np.sqrt(weights[:, None] * chances), np.zeros((size, size))
        for part in posterior.smoothed.whitened(rows.columns):
            part = (part * roots[: part.shape[1]]).reshape(size, -1)
            information += part @ part.T
        by_node = [
            rows.steps.totals(slope[..., None] * rows.columns) for slope in np.moveaxis(posterior.tilted.slope, -1, 0)
        ]
        at_nodes = np.stack(by_node, -1).swapaxes(1, 2).reshape(size, *chances.shape)
        mean = (at_nodes * chances).sum(-1)
        spread = ((at_nodes - mean[..., None]) * roots).reshape(size, -1)
        return cls(mean.T, information - spread @ spread.T)
