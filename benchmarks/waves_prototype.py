"""Laplace's method and expectation propagation (EP) for one person's repeated waves, against Monte Carlo.

The people are simulated and the parameters known. The latent score of outcome k at wave t is

    gain × effect[t, k] + loading[k] × (level + drift[t]) + noise,

where the drift is an Ornstein-Uhlenbeck process, and only the level into which it is cut is seen (ordered probit).
Both methods put a Gaussian site, exp(shift × f − precision × f² / 2), in place of each score's likelihood, f being the
latent score less its noise. A Kalman smoother then integrates out the state, (gain, level, drift), in linear time.
See Rasmussen and Williams (2006), chapter 3, and Durbin and Koopman (2012), section 6.4.
"""

import argparse
from typing import NamedTuple

import numpy as np
from scipy import special, stats
from tables import print_table

PRIOR_MEAN, PRIOR_SD = np.array([1.0, 0.0, 0.0]), np.array([0.4, 1.0, 0.6])  # Of the gain, the level and the drift
LOADINGS, SLOPES = np.array([1.0, 0.8]), np.array([0.6, 0.4])  # For each outcome
DRIFT_TIME = 5.0  # In mean gaps: the drift's correlation is exp(−elapsed / DRIFT_TIME).
CUTS = np.array([-np.inf, 0.3, 0.9, 1.5, 2.2, np.inf])  # About 60% of all scores are on the floor.
GROUPS = {"under 90%": (0.0, 0.9), "90-99%": (0.9, 1.0), "all": (1.0, np.inf)}  # A person's scores on the floor
PARTICLES, GIBBS_DRAWS = 20_000, 20_000
# The share of its update that an EP site takes. With whole steps, sites that say the same thing overshoot together, and
# with little own noise (--noise 0.2) they never settle.
DAMPED = 0.7


class People(NamedTuple):
    """Each array is [score, person, ...]. The outcomes of a wave follow one another with no time between them."""

    design: np.ndarray  # f = design · state
    decay: np.ndarray  # The state's correlation with that at the score before
    low: np.ndarray  # The latent interval that the score implies
    high: np.ndarray
    noise: np.ndarray  # Its SD


class Posterior(NamedTuple):
    mean: np.ndarray  # [person, 3], of the state at the last wave
    sd: np.ndarray
    log_likelihood: np.ndarray  # [person]


def simulate(count: int, waves: int, noise: float, on_floor: tuple[float, float], rng: np.random.Generator) -> People:
    """People from the model, of whom those are kept whose share of scores on the floor is in a range."""
    pool, outcome = 100 * count, np.tile([0, 1], waves)[:, None]
    cause = rng.normal(size=(waves, pool)).repeat(2, 0)
    design = np.stack(np.broadcast_arrays(SLOPES[outcome] * cause, LOADINGS[outcome], LOADINGS[outcome]), -1)
    decay = np.ones_like(design)
    decay[::2, :, 2] = np.exp(-rng.exponential(size=(waves, pool)) / DRIFT_TIME)
    state, latent = rng.normal(PRIOR_MEAN, PRIOR_SD, (pool, 3)), rng.normal(0, noise, cause.shape)
    for i in range(len(latent)):
        state = decay[i] * state + np.sqrt(1 - decay[i] ** 2) * rng.normal(0, PRIOR_SD, state.shape)
        latent[i] += np.vecdot(design[i], state)
    score = np.searchsorted(CUTS, latent) - 1
    share = (score == 0).mean(0)
    kept = np.flatnonzero((on_floor[0] <= share) & (share < on_floor[1]))[:count]
    whole = design, decay, CUTS[score], CUTS[score + 1], np.full(score.shape, noise)
    return People(*(array[:, kept] for array in whole))


def ordered_probit(people: People, centre: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each score's log probability, its slope in the centre, and its curvature (minus the second derivative)."""
    low, high = (people.low - centre) / spread, (people.high - centre) / spread
    # Reflected into the lower tail, where the difference keeps its digits.
    near, far = special.log_ndtr(np.minimum(high, -low)), special.log_ndtr(np.minimum(low, -high))
    log_mass = near + np.log(-np.expm1(far - near))
    at_low, at_high = (np.exp(stats.norm.logpdf(end) - log_mass) for end in (low, high))
    slope = at_low - at_high
    curvature = slope**2 + np.where(at_high > 0, high, 0) * at_high - np.where(at_low > 0, low, 0) * at_low
    return log_mass, slope / spread, curvature / spread**2


def outer(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[..., :, None] * b[..., None, :]


def apply(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    return np.einsum("...ij,...j->...i", matrix, vector)


def advance(covariance: np.ndarray, decay: np.ndarray) -> np.ndarray:
    return covariance * outer(decay, decay) + np.eye(3) * ((1 - decay**2) * PRIOR_SD**2)[..., None]


def log_site_mass(mean: np.ndarray, variance: np.ndarray, shift: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """log ∫ N(f; mean, variance) exp(shift × f − precision × f² / 2) df"""
    scale = 1 + precision * variance
    return ((shift**2 * variance + 2 * shift * mean - precision * mean**2) / scale - np.log(scale)) / 2


def smooth(
    people: People, shift: np.ndarray, precision: np.ndarray, gain: float | None
) -> tuple[Posterior, np.ndarray, np.ndarray]:
    """The posterior under the sites, and the mean and variance of each f. Inverts nothing, so a site may be empty."""
    mean, covariance = PRIOR_MEAN.copy(), np.diag(PRIOR_SD**2)
    if gain is not None:
        mean[0], covariance[0, 0] = gain, 0
    steps, f_mean, f_variance = [], np.empty_like(shift), np.empty_like(shift)
    for i, (design, decay) in enumerate(zip(people.design, people.decay, strict=True)):
        mean, covariance = decay * mean, advance(covariance, decay)
        cross = apply(covariance, design)
        f_mean[i], f_variance[i] = np.vecdot(design, mean), np.vecdot(design, cross)
        scale = 1 + precision[i] * f_variance[i]
        innovation, weight = ((shift[i] - precision[i] * f_mean[i]) / scale)[:, None], (precision[i] / scale)[:, None]
        mean, covariance = mean + innovation * cross, covariance - outer(weight * cross, cross)
        steps.append((i, design, decay, cross, innovation, weight))
    log_mass = log_site_mass(f_mean, f_variance, shift, precision).sum(0)

    score, information = np.zeros_like(mean), np.zeros_like(covariance)  # Durbin and Koopman's r and N
    for i, design, decay, cross, innovation, weight in reversed(steps):
        back = np.eye(3) - outer(weight * design, cross)
        score = innovation * design + apply(back, score)
        information = outer(weight * design, design) + back @ information @ back.mT
        f_mean[i] += np.vecdot(cross, score)
        f_variance[i] -= np.vecdot(cross, apply(information, cross))
        score, information = decay * score, information * outer(decay, decay)
    return Posterior(mean, np.sqrt(np.linalg.diagonal(covariance)), log_mass), f_mean, f_variance


def approximate(people: People, method: str, sweeps: int, step: float, gain: float | None = None) -> Posterior:
    """Each sweep moves all sites at once, by a `step` of the way. The gain is part of the state, unless it is given.

    EP matches a site to the likelihood averaged over the cavity, which is the posterior of f without that site. With
    normal noise that average is the same likelihood with a wider spread. Laplace's method is the same update with a
    point at the posterior's mode for a cavity, and its sweeps are then Newton's steps.
    """
    shift, precision = np.zeros_like(people.low), np.zeros_like(people.low)
    for _ in range(sweeps + 1):  # The first has empty sites, and so only finds the prior.
        posterior, mean, variance = smooth(people, shift, precision, gain)
        if method == "EP":
            mean, variance = np.stack([mean - shift * variance, variance]) / (1 - precision * variance)
        else:
            variance = np.zeros_like(variance)
        log_mass, slope, curvature = ordered_probit(people, mean, np.sqrt(people.noise**2 + variance))
        correction = (log_mass - log_site_mass(mean, variance, shift, precision)).sum(0)
        shift += step * ((slope + curvature * mean) / (1 - curvature * variance) - shift)
        precision += step * (curvature / (1 - curvature * variance) - precision)
    return posterior._replace(log_likelihood=posterior.log_likelihood + correction)


def on_grid(people: People, method: str, sweeps: int, step: float, nodes: int) -> Posterior:
    """The gain at the Gauss-Hermite nodes of its prior, and the rest of the state approximated at each."""
    points, weights = special.roots_hermitenorm(nodes)
    each = [approximate(people, method, sweeps, step, gain) for gain in PRIOR_MEAN[0] + PRIOR_SD[0] * points]
    means, sds, log_likelihoods = map(np.stack, zip(*each, strict=True))
    joint = log_likelihoods + np.log(weights / weights.sum())[:, None]
    shares = special.softmax(joint, 0)[..., None]
    mean = (shares * means).sum(0)
    return Posterior(mean, np.sqrt((shares * (sds**2 + (means - mean) ** 2)).sum(0)), special.logsumexp(joint, 0))


def truncated_normal(low: np.ndarray, high: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    sign = np.where(low > 0, -1, 1)  # The lower tail keeps its digits.
    start, end = special.ndtr(sign * low), special.ndtr(sign * high)
    return sign * special.ndtri(start + (end - start) * rng.random(start.shape))


def gibbs(people: People, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The last state's mean and SD by Albert and Chib's sampler. It uses dense matrices, and no Kalman recursion."""
    design, low, high, noise = (a.swapaxes(0, 1) for a in (people.design, people.low, people.high, people.noise))
    elapsed = -np.log(people.decay).cumsum(0).swapaxes(0, 1)
    kernel = PRIOR_SD**2 * np.exp(-abs(elapsed[:, :, None] - elapsed[:, None]))  # [person, score, score, state]
    prior = np.einsum("pis,pijs,pjs->pij", design, kernel, design)
    inverse = np.linalg.inv(prior + np.eye(low.shape[1]) * noise[..., None] ** 2)
    smoother, cross = prior @ inverse, (kernel[:, -1] * design).mT
    values, vectors = np.linalg.eigh(prior - smoother @ prior)
    root, centre = vectors * np.sqrt(values.clip(0))[:, None], design @ PRIOR_MEAN

    f, state_means, regression = centre, [], cross @ inverse
    for _ in range(GIBBS_DRAWS):
        residual = f + noise * truncated_normal((low - f) / noise, (high - f) / noise, rng) - centre
        f = centre + apply(smoother, residual) + apply(root, rng.normal(size=f.shape))
        state_means.append(PRIOR_MEAN + apply(regression, residual))
    kept = np.stack(state_means[GIBBS_DRAWS // 10 :])
    return kept.mean(0), np.sqrt(kept.var(0) + PRIOR_SD**2 - np.vecdot(regression, cross))


def particle_filter(people: People, rng: np.random.Generator) -> Posterior:
    """The GHK simulator with resampling: a particle is a path of latent scores, given which the state is normal."""
    answers = []
    for person in range(people.low.shape[1]):
        means, covariance, log_likelihood = np.tile(PRIOR_MEAN, (PARTICLES, 1)), np.diag(PRIOR_SD**2), 0.0
        for design, decay, low, high, noise in zip(*(array[:, person] for array in people), strict=True):
            means, covariance = means * decay, advance(covariance, decay)
            spread = np.sqrt(design @ covariance @ design + noise**2)
            ends = (np.array([[low], [high]]) - means @ design) / spread
            mass = special.ndtr(-ends[0]) - special.ndtr(-ends[1])
            log_likelihood += np.log(mass.mean())
            kept = np.searchsorted(mass.cumsum() / mass.sum(), (np.arange(PARTICLES) + rng.random()) / PARTICLES)
            cross = covariance @ design / spread
            means = means[kept] + outer(truncated_normal(*ends[:, kept], rng), cross)
            covariance = covariance - outer(cross, cross)
        answers.append((means.mean(0), np.sqrt(means.var(0) + np.diag(covariance)), log_likelihood))
    return Posterior(*map(np.stack, zip(*answers, strict=True)))


def errors(found: Posterior, truth: Posterior) -> dict[str, float]:
    """Root mean squares over the people: of the mean and SD in posterior SDs, and of the log likelihood in nats."""
    mean, sd = (np.sqrt(np.mean((e / truth.sd) ** 2, 0)) for e in (found.mean - truth.mean, found.sd - truth.sd))
    row = {}
    for i, name in enumerate(["gain", "level", "drift"]):
        row |= {f"{name} mean": mean[i], f"{name} SD": sd[i]}
    return row | {"log likelihood": np.sqrt(np.mean((found.log_likelihood - truth.log_likelihood) ** 2))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=12, help="in each group")
    parser.add_argument("--waves", type=int, default=60)
    parser.add_argument("--noise", type=float, default=0.6, help="the SD of own noise")
    options, rng, rows = parser.parse_args(), np.random.default_rng(0), []
    for group, on_floor in GROUPS.items():
        people = simulate(options.people, options.waves, options.noise, on_floor, rng)
        if not people.low.size:  # With few waves, no share lies between 90% and all.
            continue
        truth = Posterior(*gibbs(people, rng), particle_filter(people, rng).log_likelihood)
        found = {
            "another particle filter": particle_filter(people, rng),
            "Laplace, 20 sweeps": approximate(people, "Laplace", 20, 1),
            "Laplace, gain on 21 nodes": on_grid(people, "Laplace", 20, 1, 21),
            **{f"EP, {sweeps} sweeps": approximate(people, "EP", sweeps, DAMPED) for sweeps in (5, 10, 20)},
            "EP, 20 undamped sweeps": approximate(people, "EP", 20, 1),
            **{f"EP, gain on {nodes} nodes": on_grid(people, "EP", 20, DAMPED, nodes) for nodes in (9, 21)},
        }
        rows += [{"on the floor": group, "method": name} | errors(each, truth) for name, each in found.items()]
    print_table(rows, 3)


if __name__ == "__main__":
    main()
