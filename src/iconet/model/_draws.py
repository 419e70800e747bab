"""Draws from the posterior of the parameters, and what each does to the latent scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from iconet._arrays import Floats, Ints
from iconet.model._likelihood import Conditional, hermite
from iconet.model._parameters import MEAN, Parameters, index_functions


class _Varying(NamedTuple):
    """One predictor of one latent score, with the draws of those of its coefficients that vary."""

    predictor: int
    latent: int
    columns: Ints  # among the basis functions, the index functions and the hidden units
    draws: Floats  # [column, draw]


@dataclass(frozen=True)
class PosteriorDraws:
    """One draw for each scenario. It acts to first order (the delta method), as the posterior is itself a local
    approximation: the draws of a hidden unit's parameters would otherwise not cancel where they should.
    """

    estimate: Parameters
    deviations: Parameters  # from the estimate, each with a first axis of draws

    def latent_change(
        self, model: Conditional, at: Parameters, functions: Floats, factor: Floats, noise: Floats
    ) -> Floats:
        """How far each scenario's draw moves its latent scores, [row, latent score, scenario].

        `model` and `at` are the estimate at these basis `functions`. `factor` is [row, scenario].
        """
        scale, units = model.structure.index_scale, np.tanh(at.directions)
        mean, step = at.linear[MEAN] / scale, 1e-5
        index = index_functions(mean)
        index_slopes = (index_functions(mean + step) - index_functions(mean - step)) / (2 * step * scale)
        through_mean = (at.index * index_slopes[:, None]).sum(0)  # ∂η/∂(β_k0·f)
        of_mean = [functions[columns].T @ draws for columns, draws in self._of_means]
        of_units = (functions[self._inputs].T @ self._of_directions) * (1 - units**2)[..., None]

        # ∂z/∂η: H_b(φ) for a coefficient, and σ ε for the log spread.
        polynomials = [h for _, h in zip(model.coefficients, hermite(factor), strict=False)]
        change, above_least = np.zeros(noise.shape), model.spread - model.structure.least_spread
        for predictor, k, columns, draws in self._varying:
            basis = columns[columns < len(functions)]
            design = np.vstack(
                [functions[basis], np.vstack([index[:, k], units])[columns[len(basis) :] - len(functions)]]
            )
            moved = design.T @ draws + through_mean[predictor, k, :, None] * of_mean[k]
            if predictor == MEAN:
                moved += of_mean[k]
            if at.hidden[:, predictor, k].any():
                moved += np.tensordot(at.hidden[:, predictor, k, 0], of_units, 1)
            is_spread = predictor == len(polynomials)
            change[:, k] += moved * (above_least[k, :, None] * noise[:, k] if is_spread else polynomials[predictor])
        return change

    @cached_property
    def _of_means(self) -> list[tuple[Ints, Floats]]:
        return [_nonzero(own) for own in self.deviations.linear[:, MEAN].swapaxes(0, 1)]

    @cached_property
    def _inputs(self) -> Ints:
        return np.flatnonzero(self.deviations.directions.any((0, 1)))

    @cached_property
    def _of_directions(self) -> Floats:
        """[hidden unit, input, draw]."""
        return self.deviations.directions[..., self._inputs].transpose(1, 2, 0).astype(float, order="C")

    @cached_property
    def _varying(self) -> list[_Varying]:
        """A mean's own basis functions are left to `_of_means`."""
        found, (linear, _, index, hidden, _) = [], self.deviations
        for predictor, k in np.ndindex(linear.shape[1:3]):
            own = [
                linear[:, predictor, k] * (predictor != MEAN),
                index[:, :, predictor, k, 0],
                hidden[:, :, predictor, k, 0],
            ]
            found.append(_Varying(predictor, k, *_nonzero(np.hstack(own))))
        return found


def _nonzero(draws: Floats) -> tuple[Ints, Floats]:
    """From [draw, column] to the columns that are not all 0, and those as [column, draw]."""
    columns = np.flatnonzero(draws.any(0))
    return columns, draws[:, columns].T.astype(float, order="C")
