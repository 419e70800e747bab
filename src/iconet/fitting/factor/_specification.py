"""What is settled before any coefficient is estimated: the families, the basis, the terms, and where they start."""

from typing import NamedTuple

import numpy as np

from iconet._arrays import Floats
from iconet.fitting.factor._catalogue import list_terms
from iconet.fitting.factor._families import choose_families
from iconet.fitting.factor._features import Features, Shape, normal_scores
from iconet.fitting.factor._interactions import with_interactions
from iconet.fitting.factor._main_effects import straight_lines, with_curves
from iconet.fitting.factor._start import Sought, starting_values
from iconet.fitting.factor._terms import Terms
from iconet.model import Sample
from iconet.model._basis import Basis
from iconet.model._likelihood import Structure
from iconet.model.families import Continuous

# The factor's nodes and polynomial degree. Continuous outcomes pin it down more sharply, and show more of its shape.
ORDINAL_DETAIL, CONTINUOUS_DETAIL = (15, 2), (21, 4)
LAST_NODE = 3.4  # In SDs; under one person in 1,000 lies beyond.
# In latent SDs. The nodes resolve no less for an ordinal outcome. A continuous one's is lowered in fitting.
LEAST_SPREAD, FIRST_LEAST_SPREAD = 0.05, 0.02


class Specification(NamedTuple):
    basis: Basis
    structure: Structure
    terms: Terms


def specify(sample: Sample, causes: Floats, outcomes: Floats, sought: Sought) -> Specification:
    """From some of the sample's people, with their causes completed."""
    basis, groups = straight_lines(causes, sample.cause_scales)
    standardised = basis.standardised(causes)
    basis, groups = with_curves(basis, groups, causes, sample.cause_scales, normal_scores(outcomes))
    main = Features.of(groups, basis.size)
    design = (main.mixing @ basis.functions(standardised)).T
    lines = design[:, main.having(Shape.CONSTANT, Shape.LINE)]
    chosen = choose_families(lines, design, outcomes, sample.outcome_scales)
    families, latent = tuple(each.family for each in chosen), np.vstack([each.latent for each in chosen])
    owners = np.concatenate([family.owners for family in families])

    basis, groups = with_interactions(basis, groups, causes, sample.changeable, latent)
    features = Features.of(groups, basis.size)
    start = starting_values(
        features, basis.functions(standardised), basis.ramp_causes[basis.ramp_is_smooth], latent, owners, sought
    )

    is_continuous = np.array([isinstance(family, Continuous) for family in families for _ in family.owners])
    count, degree = CONTINUOUS_DETAIL if is_continuous.any() else ORDINAL_DETAIL
    nodes = np.linspace(-LAST_NODE, LAST_NODE, count)
    if start.factor is None or sought == "no factor":
        nodes, degree = np.zeros(1), 0
    least_spread = np.where(is_continuous, FIRST_LEAST_SPREAD, LEAST_SPREAD)
    structure = Structure(families, nodes[:, None], start.index_scale[:, None], least_spread[:, None])
    return Specification(basis, structure, list_terms(features, chosen, start, structure, degree, sample.changeable))
