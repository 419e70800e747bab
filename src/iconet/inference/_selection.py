"""Which terms the regression behind an average has. The choice sees the causes alone, and never an outcome.

A term that the regression lacks biases an average only if it goes with the changed cause, and the fitted model has it
wrong. So every term that predicts the changed cause is taken in, as in double selection (Belloni, Chernozhukov and
Hansen 2014), of which the fitted model is the other half.
"""

from collections.abc import Collection, Sequence
from itertools import combinations, product

import numpy as np

from iconet._arrays import Floats, Ints
from iconet._scale import Scale
from iconet.inference._screening import residuals, strongest, t_statistics
from iconet.inference._table import Table
from iconet.inference._terms import GROUP, Margin, Margins, Prior, Term, Terms, evaluated

ROUNDS = 4  # Of forward selection, each of which adds up to a quarter of the terms.
MOST_ADDED, PEOPLE_PER_TERM = 60, 20
# For speed, scoring every product of many causes takes fewer people: so many multiplications, but at least the second.
_MULTIPLICATIONS, _LEAST_PEOPLE = 500_000_000, 1_000


def select_terms(
    table: Table,
    scales: Sequence[Scale],
    changed: Sequence[int],
    left_out: Collection[int] = (),
    groups: Ints | None = None,
) -> Terms:
    """For any change in the causes `changed`. Each of the `groups`, [person], gets effects of its own."""
    sample = table.sample
    if Margins not in table.kept:
        table.kept[Margins] = [Margins.of(j, sample.causes[:, j], scale) for j, scale in enumerate(scales)]
    own = [table.kept[Margins][j] for j in changed]
    others = [each for j, each in enumerate(table.kept[Margins]) if j not in changed and j not in left_out]

    effect = {(line,): Prior.FLAT for each in own for line in each.lines}
    for each in own:
        effect |= {(bend,): Prior.LEVEL if each.levels else Prior.SHAPE for bend in each.levels or each.curves}
    for one, other in combinations(own, 2):
        effect |= dict.fromkeys(product(one.lines, other.lines), Prior.SHAPE)

    member, indicators = None if groups is None else groups[sample.places], list[Margin]()
    if groups is not None and member is not None:
        others.append(Margins.of(GROUP, member * 1.0, Scale(0, int(groups.max()), 1, nominal=True)))
        indicators = others[-1].lines

    lines = [line for each in others for line in each.lines]
    confounding, modifying, ranked = _predictors(own, others, sample.causes, member, sample.weights)
    # A cause that works differently in each group confounds their effects, unless it has a term in each too.
    nearest = [line for line in ranked if line.column != GROUP][
        : _budget(len(sample.causes)) // max(len(indicators), 1)
    ]
    apart = {(line,): Prior.SHAPE for line in nearest} | effect
    by_group = {(*term, group): prior for term, prior in apart.items() for group in indicators}
    priors = dict.fromkeys([(), *((line,) for line in lines)], Prior.FLAT)
    priors |= dict.fromkeys(modifying, Prior.SHAPE) | effect
    return Terms(priors | by_group | dict.fromkeys(confounding, Prior.FLAT), changed, left_out, groups)


def _predictors(
    own: list[Margins], others: list[Margins], causes: Floats, groups: Ints | None, weights: Floats
) -> tuple[list[Term], list[Term], list[Margin]]:
    """The curves and products of the other columns that predict a changed cause or its square.

    Also the products of a changed cause with each column that goes with it. Those who hold one value then differ from
    those who hold another, and so may their effects. Last, the columns' lines by how far they go with it.
    """
    lines = [line for each in others for line in each.lines]
    targets: list[tuple[Margin, Margin]] = [(line, line) for each in own for line in each.lines]
    targets += [(square, each.lines[0]) for each in own for square in each.curves[:1]]
    if not lines or not targets:
        return [], [], []
    affordable = max(_MULTIPLICATIONS // (len(lines) ** 2 * len(targets)), _LEAST_PEOPLE)
    people = slice(None, None, max(len(causes) // affordable, 1))
    causes, groups, weights = causes[people], None if groups is None else groups[people], weights[people]

    def values(terms: Sequence[Term]) -> Floats:
        return evaluated(terms, causes, groups)

    singles: list[Term] = [(margin,) for each in others for margin in each.curves + each.steps]
    of_lines, of_singles = values([(line,) for line in lines]), values(singles)
    of_targets, columns = values([(target,) for target, _ in targets]), np.array([line.column for line in lines])
    first, second = np.nonzero(np.triu(columns[:, None] != columns))
    most = _budget(len(causes))

    added: list[Term] = []
    for _ in range(ROUNDS):
        regressors = np.vstack([np.ones(len(causes)), of_lines, values(added)])
        strengths = np.zeros(len(singles) + len(first))
        for left in residuals(of_targets, regressors, weights) * weights:
            of_products = t_statistics(of_lines, of_lines * left)[first, second]
            strengths = np.maximum(strengths, np.r_[t_statistics(of_singles, left[None])[:, 0], of_products])
        chosen = strongest(strengths, -(-most // ROUNDS))
        if not len(chosen):
            break
        pairs = chosen[chosen >= len(singles)] - len(singles)
        added += [singles[at] for at in chosen[chosen < len(singles)]]
        added += [(lines[first[at]], lines[second[at]]) for at in pairs]

    related = t_statistics(residuals(of_targets, np.ones((1, len(causes))), weights) * weights, of_lines)
    ranked = [lines[at] for at in np.argsort(-related.max(0), kind="stable")]
    places = zip(*np.unravel_index(strongest(related.ravel(), most), related.shape), strict=True)
    return added, [(targets[target][1], lines[line]) for target, line in places], ranked


def _budget(people: int) -> int:
    return min(MOST_ADDED, people // PEOPLE_PER_TERM)
