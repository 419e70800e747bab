"""The next-wave test and forecasts on real panels, beside the peers. See docs/benchmarks.md."""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from panels import Panel, real_panels
from peers.panels import PEERS, Rows
from scipy.special import ndtri
from tables import print_table

import iconet
from iconet._work import unwatched
from iconet.questions import Counterfactuals, Plans, groups
from iconet.questions._history import upcoming
from iconet.reading import as_survey

LEVEL, ORIGINS, RESAMPLES = 0.9, 4, 1000
SHARES = (np.arange(64) + 0.5) / 64


class Test:
    """People who were not fitted. The first half of their rows is their history."""

    def __init__(self, rows: Rows) -> None:
        _, firsts, person, lengths = np.unique(rows.person, True, True, True)
        step, length = np.arange(len(person)) - firsts[person], lengths[person]
        self.pairs = np.flatnonzero((step >= length // 2) & (step < length - 1))
        self.hidden = rows._replace(outcomes=np.where((step >= length // 2)[:, None], np.nan, rows.outcomes))
        self.changed = rows.causes.copy()
        self.changed[self.pairs] = rows.causes[self.pairs + 1]
        self.real = rows.outcomes[self.pairs + 1] - rows.outcomes[self.pairs]

        # For forecasts, a person comes once for each of a few later rows, with all the rows up to it.
        copies = [
            np.arange(first, first + last + 1)
            for first, count in zip(firsts, lengths, strict=True)
            for last in np.unique(np.linspace(count // 2, count - 1, ORIGINS).round().astype(int))
        ]
        sizes = np.array([len(copy) for copy in copies])
        self.cut, self.last = rows.take(np.concatenate(copies)), sizes.cumsum() - 1
        self.next = self.cut.take(self.last)
        self.cut = self.cut._replace(person=np.arange(len(sizes)).repeat(sizes))
        self.cut.outcomes[self.last] = np.nan


def of_iconet(panel: Panel, fitted: Rows, test: Test) -> dict[str, np.ndarray]:
    model, outcomes = iconet.fit(panel.table(fitted), panel.study, quiet=True), len(panel.outcomes)
    stated = model.what_if(panel.table(test.hidden), set=dict(zip(panel.causes, test.changed.T, strict=True)))
    found = {"stated": stated["change"].to_numpy().reshape(-1, outcomes)[test.pairs]}

    history = panel.table(test.cut.take(np.delete(np.arange(len(test.cut.time)), test.last)))
    for name, change in (("inside", dict(zip(panel.causes, test.next.causes.T, strict=True))), ("blind", None)):
        ahead = model.forecast(history, set=change, level=LEVEL)
        low, high = (ahead[end].to_numpy().reshape(-1, outcomes) for end in ("low", "high"))
        found[name] = (low <= test.next.outcomes) & (test.next.outcomes <= high)
    # The scenarios behind those forecasts.
    coded, draws = model.fitted.codebook.code(as_survey(history)), np.empty((*test.next.outcomes.shape, len(SHARES)))
    for group in groups(model.fitted, upcoming(model.fitted, coded, model.fitted.waves.usual_gap), unwatched):
        people = Counterfactuals.of(group).with_parameter_draws()
        draws[group.people] = (people.scores + people.under(Plans(test.next.causes[group.people])))[:, 0]
    return found | {"draws": np.sort(draws)}


def of_peer(name: str, panel: Panel, fitted: Rows, test: Test) -> dict[str, np.ndarray]:
    stated, draws = [], []
    for k in range(len(panel.outcomes)):
        model = PEERS[name](fitted, k)
        after, before = (model.answer(test.hidden, k, causes)[0] for causes in (test.changed, test.hidden.causes))
        mean, sd = (part[test.last, None] for part in model.answer(test.cut, k, test.cut.causes))
        stated.append((after - before)[test.pairs])
        draws.append(mean + sd * ndtri(SHARES))
    return {"stated": np.stack(stated, 1), "draws": np.stack(draws, 1)}


def crps(draws: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """From sorted draws, as twice the mean quantile loss."""
    return (2 * ((scores[..., None] < draws) - SHARES) * (draws - scores[..., None])).mean((0, -1))


def worst_fifth(chance: np.ndarray, happened: np.ndarray, person: np.ndarray) -> tuple[float, float]:
    """The largest gap between chances and what happened, and the largest beyond 1.96 standard errors."""
    gaps = []
    for fifth in np.array_split(np.argsort(chance, kind="stable"), 5):
        misses = happened[fifth] - chance[fifth]
        error = np.linalg.norm(np.bincount(person[fifth], misses - misses.mean())) / len(fifth)
        gaps.append((abs(misses.mean()), max(abs(misses.mean()) - 1.96 * error, 0)))
    return tuple(np.max(gaps, 0))


def run(title: str, panel: Panel, peers: list[str], seed: int) -> tuple[list[dict], list[dict]]:
    rng, rows = np.random.default_rng(seed), panel.rows
    half = np.isin(rows.person, rng.permutation(people := np.unique(rows.person))[: len(people) // 2])
    parts = defaultdict(list)
    for own in (half, ~half):
        fitted, test = rows.take(own), Test(rows.take(~own))
        found = {name: of_peer(name, panel, fitted, test) for name in peers} | {
            "iconet": of_iconet(panel, fitted, test)
        }
        found["real"] = {"change": test.real, "person": test.hidden.person[test.pairs]}
        found["next"] = {"scores": test.next.outcomes, "person": test.next.person}
        for name, arrays in found.items():
            for key, array in arrays.items():
                parts[name, key].append(array)
    pooled = {key: np.concatenate(own) for key, own in parts.items()}

    real, person = pooled["real", "change"], np.unique(pooled["real", "person"], return_inverse=True)[1]
    weights = np.r_[
        np.ones((1, len(people))), rng.multinomial(len(people), np.ones(len(people)) / len(people), RESAMPLES)
    ]
    skills = {  # [the sample and then each resample of people, outcome]
        name: 1 - (weights[:, person] @ (real - pooled[name, "stated"]) ** 2) / (weights[:, person] @ real**2)
        for name in ("iconet", *peers)
    }
    stated, scores, draws = pooled["iconet", "stated"], pooled["next", "scores"], pooled["iconet", "draws"]
    low, high = np.transpose([*panel.outcomes.values()])[..., None]
    changes, forecasts = [], []
    for k, outcome in enumerate(panel.outcomes):
        best, named = max(peers, key=lambda name: skills[name][0, k]), {"outcome": f"{title}: {outcome}"}
        changes.append(
            named
            | {"slope": stated[:, k] @ real[:, k] / (stated[:, k] @ stated[:, k])}
            | {name: skill[0, k] for name, skill in skills.items()}
            | {"skill, at most": np.quantile(skills["iconet"][1:, k], 0.975)}
            | {"over the best peer, at most": np.quantile((skills["iconet"] - skills[best])[1:, k], 0.975)}
        )
        threshold = min(np.unique(scores[:, k]), key=lambda level: abs(np.mean(scores[:, k] < level) - 0.5))
        gaps = worst_fifth((draws[:, k] < threshold).mean(1), scores[:, k] < threshold, pooled["next", "person"])
        theirs = pooled["lme4", "draws"]
        forecasts.append(
            named
            | {
                "covered": pooled["iconet", "inside"][:, k].mean(),
                "with the next causes unknown": pooled["iconet", "blind"][:, k].mean(),
            }
            | {"CRPS / lme4's": (crps(draws, scores) / crps(theirs, scores))[k]}
            | {"with lme4's on the scale": (crps(draws, scores) / crps(theirs.clip(low, high).round(), scores))[k]}
            | {"worst fifth": gaps[0], "beyond sampling error": gaps[1]}
        )
    return changes, forecasts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with the three panels' files")
    parser.add_argument("--without", nargs="*", default=[], choices=["GPBoost"])
    parser.add_argument("--seed", type=int, default=0, help="of the two folds")
    options = parser.parse_args()
    peers = [name for name in PEERS if name not in options.without]
    found = [run(title, panel, peers, options.seed) for title, panel in real_panels(options.folder).items()]
    for parts in zip(*found, strict=True):
        rows = [row for part in parts for row in part]
        mean = {"outcome": "mean"} | {name: np.mean([row[name] for row in rows]) for name in [*rows[0]][1:]}
        print_table([*rows, mean], 3)


if __name__ == "__main__":
    main()
