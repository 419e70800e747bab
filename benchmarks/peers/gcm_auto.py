"""DoWhy's gcm as a user gets it: `gcm.auto` picks each mechanism, and rounds predictions of whole-number scores."""

import networkx as nx
import numpy as np
import pandas as pd
from dowhy import gcm
from dowhy.gcm.util.general import set_random_seed

from peers import Answer


def fit(x: np.ndarray, y: np.ndarray, seed: int) -> Answer:
    set_random_seed(seed)
    gcm.config.disable_progress_bars()
    causes, outcomes = [f"x{j:03}" for j in range(x.shape[1])], [f"y{k}" for k in range(y.shape[1])]
    table = pd.DataFrame(np.hstack([x, y]), columns=causes + outcomes)
    model = gcm.InvertibleStructuralCausalModel(nx.DiGraph([(cause, name) for cause in causes for name in outcomes]))
    gcm.auto.assign_causal_mechanisms(model, table)
    gcm.fit(model, table)

    def answer(x: np.ndarray, y: np.ndarray, changed: np.ndarray) -> np.ndarray:
        pairs = zip(map(model.causal_mechanism, outcomes), y.T, strict=True)
        return np.hstack([each.evaluate(changed, each.estimate_noise(score, x)) for each, score in pairs])

    return answer
