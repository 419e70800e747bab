"""Training the base models, and then ICoNet on their residuals."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from scipy.special import logit

from iconet._errors import FitError, InputError
from iconet._recipe import Recipe
from iconet._work import Progress
from iconet.model import Sample
from iconet.paper import _networks
from iconet.paper._bases import Bases
from iconet.paper._estimator import SHARES, Evidence, PaperEstimator
from iconet.paper._inputs import Inputs, Targets
from iconet.paper._networks import Layers, Stored
from iconet.paper._training import training

BASE_SHARE = 0.1  # Of the time, roughly, for the progress bar.
STARTS = 3  # A collapse is mostly bad luck in the starting weights, so ICoNet is trained up to this many times.
COLLAPSED = 0.02  # A score has collapsed if the network gives it less than this share of its true spread.
AWAKE = 0.1  # The first bias of the narrow layer before the factor, whose few ReLU units could all start dead.


def fit_paper(sample: Sample, recipe: Recipe, seed: int, progress: Progress) -> PaperEstimator:
    _require_bottleneck(sample.outcomes.shape[1], recipe.factor_width)
    rng = np.random.default_rng(seed)
    for done, bases in train_bases(sample, recipe, rng):  # noqa: B007
        progress(BASE_SHARE * done)
    residuals = sample.outcomes - bases.predict(sample.causes)
    evidence = Evidence(bases, Targets.fit(sample.outcomes, sigmoid=True), residuals.std(0))
    for _ in range(STARTS):
        estimator = _train_iconet(evidence, sample, recipe, rng, progress)
        scenarios = estimator.abduce(sample.causes, sample.outcomes)
        factor, factual = scenarios.bottleneck, estimator.outcomes(scenarios, sample.causes)[..., 0]
        alive = factual.std(0) > COLLAPSED * sample.outcomes.std(0)
        if alive.all() and (np.ptp(factor, axis=0) > 0).all():
            return replace(
                estimator,
                quantiles=np.quantile(factor, SHARES, 0).T,
                direction=np.where(residuals[:, 0] @ (factor - factor.mean(0)) < 0, -1.0, 1.0),
                factual_error=np.abs(factual - sample.outcomes).mean(0),
            )
    what = "factor" if alive.all() else f"score on outcome number {np.argmin(alive) + 1}"
    raise FitError(
        f"ICoNet collapsed in each of {STARTS} tries: it gives everyone the same {what}. Try more epochs, a lower "
        "learning rate or a wider factor, or use the default method."
    )


def train_bases(sample: Sample, recipe: Recipe, rng: np.random.Generator) -> Iterator[tuple[float, Bases]]:
    """Yields the share done and the models so far."""
    inputs = Inputs.fit(sample)
    sees = sample.acts_on[inputs.cause].T
    bounded = np.array([np.isfinite(scale.high - scale.low) for scale in sample.outcome_scales])
    targets = Targets.fit(sample.outcomes, bounded)
    values, scores, weights, runs = inputs.of(sample.causes), targets.of(sample.outcomes), sample.design.weights, []
    for k, own_rng in enumerate(rng.spawn(len(sees))):
        layers = _networks.fresh([values.shape[1], *recipe.base_layers, 1], own_rng)
        layers[-1][1][:] = logit(scores[:, k].mean()) if bounded[k] else 0
        tables = [values * sees[k], np.full((len(scores), 1), bounded[k])]
        runs.append(
            training(_networks.base, layers, tables, scores[:, [k]], weights, recipe.base_epochs, recipe, own_rng)
        )

    def advance(run: Iterator[tuple[float, Layers]]) -> tuple[float, Stored]:
        done, layers = next(run)
        return done, Stored.of(layers)

    done = 0.0
    with ThreadPoolExecutor() as pool:  # One such network is too small to keep two cores busy.
        while done < 1:
            (done, *_), stored = zip(*pool.map(advance, runs), strict=True)
            networks = Stored(stored[0].widths, np.stack([each.flat for each in stored]))
            yield done, Bases(inputs, sees, bounded, targets, networks)


def _train_iconet(
    evidence: Evidence, sample: Sample, recipe: Recipe, rng: np.random.Generator, progress: Progress
) -> PaperEstimator:
    """The factor's quantiles and direction, and the factual error, are placeholders until it has been run."""
    told, inputs = evidence.of(sample.causes, sample.outcomes), evidence.bases.inputs.of(sample.causes)
    targets, width, weights = evidence.targets.of(sample.outcomes), recipe.factor_width, sample.design.weights
    encoder = _networks.fresh([told.shape[1], *recipe.encoder_layers, width], rng)
    decoder = _networks.fresh([width + inputs.shape[1], *recipe.decoder_layers, targets.shape[1]], rng)
    encoder[-2][1][:], decoder[-1][1][:] = AWAKE, logit(targets.mean(0))
    start = encoder, decoder
    runs = training(_networks.reconstruct, start, [told, inputs], targets, weights, recipe.epochs, recipe, rng)
    for done, (encoder, decoder) in runs:  # noqa: B007
        progress(BASE_SHARE + (1 - BASE_SHARE) * done)
    return PaperEstimator(
        evidence=evidence,
        encoder=Stored.of(encoder),
        decoder=Stored.of(decoder),
        ends=np.transpose([(scale.low, scale.high) for scale in sample.outcome_scales]),
        epochs=np.array([recipe.base_epochs, recipe.epochs]),
        quantiles=np.tile(SHARES, (width, 1)),
        direction=np.ones(width),
        factual_error=np.zeros(targets.shape[1]),
    )


def _require_bottleneck(outcomes: int, width: int) -> None:
    if width >= outcomes:
        advice = "Add an outcome, or use the default method" if outcomes == 1 else "Choose a narrower factor"
        raise InputError(
            f"The paper's method needs more outcomes ({outcomes} here) than its factor has units ({width}). Otherwise "
            f"the bottleneck simply copies the outcomes, and learns no factor (section 4.2.3). {advice}."
        )
