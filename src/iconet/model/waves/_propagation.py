"""Expectation propagation (Minka, 2001): a Gaussian site stands in for each score's interval on the latent scale.

The latent score is its signal plus normal noise. A sweep matches every site to its score, averaged over the site's
cavity, and then smooths. The lanes are the nodes of a quadrature over the size of the person's own noise.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from iconet._arrays import Floats
from iconet.model._normal import log_mass
from iconet.model.waves._kalman import Dynamics, Normal, Sites, Smoothed, smooth

# The share of its update that a cavity takes. With whole steps, the sites of a person who stays on a floor overshoot
# together and never settle.
DAMPING = 0.7
MOST_SWEEPS = 40


class System(NamedTuple):
    """The state-space model of some people's scores. Its other arrays are [outcome, row, node or 1]."""

    dynamics: Dynamics
    low: Floats  # The signal plus its noise lies between these.
    high: Floats
    noise: Floats  # its variance
    log_prior: Floats  # [node]


class Tilted(NamedTuple):
    """Each score's log probability under its cavity, and the derivatives of that."""

    log_mass: Floats
    by_low: Floats  # minus its slope in the interval's low end
    by_high: Floats
    curvature: Floats  # minus its second derivative in the cavity's mean

    @classmethod
    def of(cls, system: System, cavity: Normal) -> "Tilted":
        scale = 1 / np.sqrt(cavity.variance + system.noise)
        low, high = (system.low - cavity.mean) * scale, (system.high - cavity.mean) * scale
        mass = log_mass(low, high)
        at_low, at_high = (np.exp(-(end**2) / 2 - mass) / np.sqrt(2 * np.pi) for end in (low, high))
        narrowing = (at_low - at_high) ** 2 + high * at_high - low * at_low  # 1 − the truncated normal's variance
        return cls(mass, at_low * scale, at_high * scale, narrowing.clip(0, 1) * scale**2)

    @property
    def slope(self) -> Floats:
        """In the cavity's mean."""
        return self.by_low - self.by_high

    def sites(self, cavity: Normal) -> Sites:
        """Those that move the cavities' means and variances as the scores do."""
        scale = 1 / (1 - self.curvature * cavity.variance)
        return Sites((self.slope + self.curvature * cavity.mean) * scale, self.curvature * scale)


class Posterior(NamedTuple):
    smoothed: Smoothed
    sites: Sites
    cavity: Normal
    tilted: Tilted
    log_likelihood: Floats  # [person]
    log_weights: Floats  # [person, node]


def propagate(system: System, tolerance: float, start: Normal | None = None) -> Posterior:
    """`start` is the cavities under similar parameters.

    A person is done when their scores and their sites put the signals in the same places, to `tolerance` posterior SDs
    (root mean square). Their sites then stay as they are, so that nobody's result depends on anyone else.
    """
    steps, design, _ = system.dynamics
    variance = np.einsum("ksrl,ksrl->krl", design, design)
    matched = start or Normal(np.zeros(variance.shape), variance)
    lengths = np.bincount(steps.person)
    for _ in range(MOST_SWEEPS):
        sites = Tilted.of(system, matched).sites(matched)
        smoothed = smooth(system.dynamics, sites)
        cavity = sites.removed_from(smoothed.signals)
        tilted = Tilted.of(system, cavity)
        joint = system.log_prior + smoothed.log_mass + steps.totals((tilted.log_mass - sites.log_mass(cavity)).sum(0))
        log_likelihood = logsumexp(joint, 1)
        log_weights = joint - log_likelihood[:, None]

        apart = cavity.mean + cavity.variance * tilted.slope - smoothed.signals.mean
        misfit = (steps.totals((apart**2 / smoothed.signals.variance).mean(0)) * np.exp(log_weights)).sum(1) / lengths
        share = np.where(misfit > tolerance**2, DAMPING, 0)[steps.person, None]
        if not share.any():
            break
        matched = Normal._make(old + share * (new - old) for old, new in zip(matched, cavity, strict=True))
    return Posterior(smoothed, sites, cavity, tilted, log_likelihood, log_weights)
