"""Conditional normalising flows from zuko: to the base space with the old causes, and back with the new.

A flow for each outcome does best in some worlds and one `joint` flow in others, so both are run.
Whole-number scores are dequantised in training, and answers average over the dequantisation. Training halves its
step on a plateau and keeps the weights that do best on a validation split.
"""

import copy

import numpy as np
import torch
import zuko

from peers import Answer

HIDDEN = {"hidden_features": (64, 64), "activation": torch.nn.SiLU}
EPOCHS, PATIENCE, BATCH = 300, 20, 256


def fit(x: np.ndarray, y: np.ndarray, seed: int, spline: bool = False, joint: bool = False) -> Answer:
    groups = [list(range(y.shape[1]))] if joint else [[k] for k in range(y.shape[1])]
    answers = [(_fit_flow(x, y[:, group], seed, spline), group) for group in groups]
    return lambda x, y, changed: np.hstack([answer(x, y[:, group], changed) for answer, group in answers])


def _fit_flow(x: np.ndarray, y: np.ndarray, seed: int, spline: bool) -> Answer:
    torch.manual_seed(seed)
    x_mean, x_sd, y_mean, y_sd = x.mean(0), x.std(0), y.mean(0), y.std(0)
    step = torch.tensor((y == y.round()).all(0) / y_sd, dtype=torch.float32)

    def causes(x: np.ndarray) -> torch.Tensor:
        return torch.tensor((x - x_mean) / x_sd, dtype=torch.float32)

    def scores(y: np.ndarray) -> torch.Tensor:
        return torch.tensor((y - y_mean) / y_sd, dtype=torch.float32)

    flow = zuko.flows.MAF(y.shape[1], x.shape[1], transforms=3 if y.shape[1] > 1 else 1, **HIDDEN)
    if spline:  # Splines act between −5 and 5 only, so they follow the affine layer.
        splines = zuko.flows.NSF(y.shape[1], x.shape[1], transforms=1, **HIDDEN)
        flow = zuko.flows.Flow([*flow.transform.transforms, *splines.transform.transforms], flow.base)
    _train(flow, causes(x), scores(y), step)

    @torch.no_grad()
    def answer(x: np.ndarray, y: np.ndarray, changed: np.ndarray) -> np.ndarray:
        there, back = flow(causes(x)).transform, flow(causes(changed)).transform.inv
        jitters = (-0.375, -0.125, 0.125, 0.375) if step.any() else (0.0,)
        return torch.stack([back(there(scores(y) + j * step)) for j in jitters]).mean(0).numpy() * y_sd + y_mean

    return answer


def _train(flow: zuko.flows.Flow, x: torch.Tensor, y: torch.Tensor, step: torch.Tensor) -> None:
    def jittered(rows: torch.Tensor) -> torch.Tensor:
        return y[rows] + (torch.rand(len(rows), len(step)) - 0.5) * step

    held, used = torch.arange(len(x)).tensor_split([len(x) * 15 // 100])
    held_y = jittered(held)
    adam = torch.optim.AdamW(flow.parameters(), 3e-3, weight_decay=0.01, fused=True)
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(adam, factor=0.5, patience=5)
    best, best_epoch, weights = np.inf, 0, copy.deepcopy(flow.state_dict())
    for epoch in range(EPOCHS):
        for rows in used[torch.randperm(len(used))].split(min(BATCH, len(used) // 6)):
            adam.zero_grad()
            (-flow(x[rows]).log_prob(jittered(rows)).mean()).backward()
            torch.nn.utils.clip_grad_norm_(flow.parameters(), 5.0)
            adam.step()
        with torch.no_grad():
            loss = -flow(x[held]).log_prob(held_y).mean().item()
        plateau.step(loss)
        if loss < best:
            best, best_epoch, weights = loss, epoch, copy.deepcopy(flow.state_dict())
        if epoch - best_epoch > PATIENCE:
            break
    flow.load_state_dict(weights)
