"""The default estimator's arrays, from format 1 to format 2.

Format 1 held coefficients of features, some shared between outcomes, where the features were sums of functions of
standardised columns. Format 2 holds each outcome's coefficients of plain basis functions. The map is linear and exact.
"""

import numpy as np

from iconet._arrays import Floats

# As they were in format 1.
_CLIP, _INDEX_FUNCTIONS, _KINDS = 4.5, 3, 7
_WEIGHTS = ("terms", "directions", "bends", "link", "shape")


def migrate_factor_model(old: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    basis, in_new_functions = _basis(old)
    to_functions = old["frame.basis.mixing"].T @ in_new_functions  # [old feature, new function]
    order, ordinals = old["units.order"], len(old["frame.link.step"])

    def parameters(weights: list[Floats], log_slopes: Floats | float) -> dict[str, Floats]:
        terms, directions, bends, link, shape = weights
        own = terms[:-1] + old["frame.common"][:, None, None] * terms[-1]
        shapes = [(log_slopes + (old["frame.link.modes"] @ link)[..., 0]).T[..., None], shape]
        return {
            "linear": own.swapaxes(0, 1) @ to_functions,
            "directions": directions @ to_functions,
            "index": bends[:_INDEX_FUNCTIONS].swapaxes(1, 2),
            "hidden": bends[_INDEX_FUNCTIONS:].swapaxes(1, 2),
            **{f"shape_{number}": each for number, each in enumerate(each for each in shapes if each.size)},
        }

    weights, draws = [old[f"weights.{name}"] for name in _WEIGHTS], []
    ends = np.cumsum([part.size for part in weights])
    for draw in old["doubt.draws"]:
        parts = np.split(np.bincount(old["doubt.positions"], draw, ends[-1]).astype(float), ends[:-1])
        draws.append(parameters([part.reshape(like.shape) for part, like in zip(parts, weights, strict=True)], 0.0))
    folders = {
        "basis": basis,
        "estimate": parameters(weights, old["frame.link.log_slopes"]),
        "draws": {name: np.array([draw[name] for draw in draws], np.float32) for name in draws[0]},
        "factor": {"nodes": old["frame.grid"][:, None], "direction": old["direction"], "loadings": old["loadings"]},
    }
    if ordinals:
        link = {"knots": "knots", "ramp_means": "mean_ramps", "step": "step"}
        folders["ordinal"] = {name: old[f"frame.link.{was}"].T[..., None] for name, was in link.items()}
        lowest, highest = old["frame.link.ends"][..., None]
        folders["ordinal"] |= {"outcomes": order[:ordinals], "lowest": lowest, "highest": highest}
    if len(others := order[ordinals:]):
        units = {"logged": "logged", "location": "centre", "scale": "spread"}
        folders["continuous"] = {name: old[f"units.{was}"][others, None] for name, was in units.items()}
        folders["continuous"]["outcomes"] = others
    return {
        **{f"{folder}.{name}": array for folder, own in folders.items() for name, array in own.items()},
        "index_scale": old["frame.reach"][:, None],
        "least_spread": old["frame.floor"][:, None],
        "acts_on": np.ones((len(basis["scale"]), len(order)), bool),  # A cause that was left out has coefficients of 0.
        "form": np.isin(np.arange(_KINDS), old["rungs"]),
    }


def _basis(old: dict[str, np.ndarray]) -> tuple[dict[str, np.ndarray], Floats]:
    """The new basis, and each old function as a sum of the new ones."""
    names = ("cause", "level", "centre", "spread", "powered", "ramp_column", "ramp_ends", "pairs", "warps")
    cause, level, centre, spread, powered, ramp_column, ramp_ends, pairs, warps = (
        old[f"frame.basis.{name}"] for name in names
    )
    origin, is_line, columns = old["units.origin"], np.isnan(level), len(cause)
    location, scale = np.zeros(len(origin)), np.ones(len(origin))
    location[cause[is_line]], scale[cause[is_line]] = (origin[cause] + centre)[is_line], spread[is_line]

    main = 1 + columns + 2 * len(powered) + len(ramp_column)  # functions but the products
    place = 1 + np.argsort(np.argsort(~is_line, kind="stable"))  # Lines now come before indicators.

    def as_functions(bound: float) -> Floats:
        """Each old column, kept within a bound. An indicator's two values are a line in the new, plain indicator."""
        off, on = (((value - centre) / spread).clip(-bound, bound) for value in (0, 1))
        table = np.zeros((columns, main))
        table[:, 0], table[np.arange(columns), place] = np.where(is_line, 0, off), np.where(is_line, 1, on - off)
        return table

    plain, warped = as_functions(_CLIP), as_functions(_CLIP)
    warped[:, 0] += warps[:, 0]
    warped[:, main - len(ramp_column) :] += warps[:, 1:]
    in_new_functions = np.eye(main + 2 * pairs.shape[1])
    in_new_functions[1 : 1 + columns, :main] = as_functions(np.inf)
    basis = {
        "location": location,
        "scale": scale,
        "line_causes": cause[is_line],
        "indicator_causes": cause[~is_line],
        "indicator_levels": (level + origin[cause])[~is_line],
        "power_causes": cause[powered],
        "ramp_causes": cause[ramp_column],
        "ramp_knots": ramp_ends,
        "ramp_is_smooth": np.isin(ramp_column, powered),
        "margins": np.vstack([plain, warped, np.eye(1, main)]),
        "products": np.pad(np.hstack([pairs, columns + pairs]), ((0, 1), (0, 0)), constant_values=2 * columns),
    }
    return basis, in_new_functions
