"""One estimator's fitted correction, as the model file holds it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from iconet._arrays import Floats
from iconet._splines import Splines

FEWEST = 5  # People behind any coefficient or knot, so that none gives one person away.


class Correction(NamedTuple):
    splines: Splines
    coefficients: Floats  # [outcome, spline]: of the residuals
    errors: Floats  # [outcome, source, spline]: a square root of their covariance
    # [outcome, linear term, spline]: the residuals' slope on a linear term, among the people at another cause's knot.
    modification: Floats
    modification_errors: Floats  # the same shape
    outcome_slopes: Floats  # [outcome, linear term]: of the outcome itself, in a plain regression
    residual_sd: Floats  # [outcome]
    cause_precision: Floats  # [linear term, linear term]: the inverse of their covariance
    degrees_of_freedom: Floats

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            "spline_causes": self.splines.cause,
            "knots": self.splines.knots,
            "linear_terms": self.splines.linear,
            "linear_term_causes": self.splines.linear_cause,
            "nominal": self.splines.nominal,
            "commonest_levels": self.splines.commonest,
            "coefficients": self.coefficients,
            "covariance_root": self.errors,
            "effect_modification": self.modification,
            "effect_modification_errors": self.modification_errors,
            "outcome_slopes": self.outcome_slopes,
            "residual_sd": self.residual_sd,
            "cause_precision": self.cause_precision,
            "degrees_of_freedom": self.degrees_of_freedom,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Correction":
        splines = Splines(
            cause=arrays["spline_causes"],
            knots=arrays["knots"],
            linear=arrays["linear_terms"],
            linear_cause=arrays["linear_term_causes"],
            nominal=arrays["nominal"],
            commonest=arrays["commonest_levels"],
        )
        return cls(
            splines=splines,
            coefficients=arrays["coefficients"],
            errors=arrays["covariance_root"],
            modification=arrays["effect_modification"],
            modification_errors=arrays["effect_modification_errors"],
            outcome_slopes=arrays["outcome_slopes"],
            residual_sd=arrays["residual_sd"],
            cause_precision=arrays["cause_precision"],
            degrees_of_freedom=arrays["degrees_of_freedom"],
        )
