"""The sample in blocks of one size, so that nothing is compiled again for a new number of people."""

from typing import NamedTuple

import numpy as np

from iconet._arrays import Floats, Ints
from iconet.fitting.factor._people import IMPUTATIONS, People
from iconet.model import Imputer
from iconet.model._basis import Basis
from iconet.model._likelihood import Structure

ROWS = 512  # Whose work stays in the processor's cache.
_KEPT_BLOCKS = 64  # Whose basis functions are worked out once, and held in memory.


class Block(NamedTuple):
    """People with the same number of rows, each person's side by side. Those that only fill it have no weight."""

    standardised: Floats  # the causes, [cause, row]
    scores: tuple[Floats, ...]  # each family's, [outcome, row]
    log_weights: Floats  # the weights of the imputations, [person, imputation]
    weights: Floats  # [person]
    people: Ints  # where they lie in the sample
    functions: Floats | None = None  # the basis at these causes, where it is worth keeping


def as_blocks(people: People, imputer: Imputer, basis: Basis, structure: Structure) -> list[Block]:
    blocks, has_gaps = [], np.isnan(people.causes).any(1)
    for those, rows_each in ((np.flatnonzero(~has_gaps), 1), (np.flatnonzero(has_gaps), IMPUTATIONS)):
        if not len(those):
            continue
        size = ROWS // rows_each
        causes, outcomes, weights, places = people.take(np.resize(those, -(-len(those) // size) * size))
        weights[len(those) :] = 0
        if rows_each > 1:
            completed, log_weights = imputer.impute(causes, rows_each)
        else:
            completed, log_weights = causes[:, None], np.zeros((len(causes), 1))
        for at in (slice(start, start + size) for start in range(0, len(causes), size)):
            scores = tuple(own.astype(np.float32) for own in structure.encode(np.repeat(outcomes[at], rows_each, 0)))
            standardised = basis.standardised(completed[at].reshape(ROWS, -1))
            blocks.append(Block(standardised, scores, log_weights[at], weights[at], places[at]))
    return blocks


def with_functions(blocks: list[Block], basis: Basis) -> list[Block]:
    kept = [block._replace(functions=basis.functions(block.standardised)) for block in blocks[:_KEPT_BLOCKS]]
    return kept + blocks[len(kept) :]
