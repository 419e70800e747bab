"""The peers. Each module has `fit(x, y, seed)`, which returns `answer(x, y, changed x) -> counterfactual y`.

The harness clips every peer's answers to the outcome's scale, as a careful user would.
"""

from collections.abc import Callable

import numpy as np

Answer = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
