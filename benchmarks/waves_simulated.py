"""Repeated waves in simulated panels, where the truth is known, and their speed. See docs/benchmarks.md."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import tomlkit
from panel_oracle import best_changes
from panels import real_panels
from peers.panels import PEERS, Rows, lme4_command
from processes import ICONET, process
from tables import print_table

import iconet
from iconet.simulate import PanelWorld
from iconet.simulate._panel import TOPS

SIZES = {(500, 3): 60, (2000, 6): 15, (80, 60): 25}  # People and waves, with the seeds that each gets.
WORLDS = {
    "plain": {},
    "dropout": {"dropout": 0.2},
    "feedback": {"feedback": 0.4},
    "noisy answers": {"misreporting": 0.5},
    "bad days": {"bad_days": 0.3},
}
BETTER = {"x1": -1}


def world_of(name: str, waves: int) -> PanelWorld:
    """A diary's dropout is spread over all of its beeps."""
    options = {key: value * min(1, 6 / waves) if key == "dropout" else value for key, value in WORLDS[name].items()}
    return PanelWorld(waves, **options)


def averages(name: str, people: int, waves: int, seeds: int) -> dict:
    """The truth is the mean change in the sample's own rows."""
    world, found, warned = world_of(name, waves), [], []
    for seed in range(seeds):
        table = world.table(visits := world.draw(people, seed))
        model = iconet.fit(table, world.study, quiet=True)
        truth = world.outcomes(visits, (visits.causes - [1, 0, 0, 0]).clip(0)) - world.outcomes(visits, visits.causes)
        found.append([*model.effect(table, shift=BETTER)["mean_change", "low", "high"].to_numpy().T, truth.mean(0)])
        if seed < 5:
            warned.append(model.check(table).filter(check="feedback")["verdict"][0] == "warn")
    mean, low, high, truth = np.swapaxes(found, 0, 1)
    row = {"world": name, "size": f"{people} × {waves}", "seeds": seeds}
    row |= {f"bias y{k + 1}": bias for k, bias in enumerate(mean.mean(0) / truth.mean(0) - 1)}
    return row | {"covered": np.mean((low <= truth) & (truth <= high)), "check warns": np.mean(warned)}


def personal(name: str, people: int, waves: int, seeds: int) -> dict:
    """Each method's mean distance from the best possible answer, in points. Peers are clipped to the scale."""
    world, errors, raw = world_of(name, waves), [], []
    for seed in range(seeds):
        table = world.table(visits := world.draw(people, seed))
        scores, changed = world.outcomes(visits, visits.causes), (visits.causes - [1, 0, 0, 0]).clip(0)
        ours = iconet.fit(table, world.study, quiet=True).what_if(table, shift=BETTER)["change"].to_numpy()
        found, rows = [ours.reshape(scores.shape)], Rows(visits.person, visits.time, visits.causes, scores)
        for fit in PEERS.values():
            models = enumerate(fit(rows, k) for k in range(len(TOPS)))
            moves = [own.answer(rows, k, changed)[0] - own.answer(rows, k, visits.causes)[0] for k, own in models]
            found.append((scores + np.transpose(moves)).clip(0, TOPS) - scores)
        errors.append(np.abs(found - best_changes(world, visits, changed)).mean((1, 2)))
        raw.append(((found - (world.outcomes(visits, changed) - scores)) ** 2).mean((1, 2)) ** 0.5)
    errors, raw = np.mean(errors, 0), np.mean(raw, 0)
    row = {"world": name, "size": f"{people} × {waves}"} | dict(zip(("iconet", *PEERS), errors, strict=True))
    return row | {
        "of the best peer's": errors[0] / errors[1:].min(),
        "against the realised change": raw[0] / raw[1:].min(),
    }


def speed(folder: Path, people: int) -> list[dict]:
    """Whole processes, from a CSV file."""
    world, daily = PanelWorld(10), real_panels(folder)["daily"]
    visits = world.draw(people, 0)
    simulated = Rows(visits.person, visits.time, visits.causes, world.outcomes(visits, visits.causes))
    cases = {"Open Play daily": (daily.rows, daily.table(daily.rows), daily.study)}
    found = []
    for name, (rows, table, study) in (
        cases | {f"{people:,} × 10": (simulated, world.table(visits), world.study)}
    ).items():
        with tempfile.TemporaryDirectory() as own:
            data, spec, saved = (Path(own, file) for file in ("survey.csv", "study.toml", "model.iconet"))
            table.write_csv(data)
            spec.write_text(tomlkit.dumps(study))
            ours, theirs = (
                process(*ICONET, "fit", data, "--study", spec, "--out", saved),
                process(*lme4_command(rows, [0, 1], Path(own))),
            )
        found.append(
            {
                "data": name,
                "iconet, s": ours.seconds,
                "GB": ours.gigabytes,
                "lme4, s": theirs.seconds,
                "its GB": theirs.gigabytes,
            }
        )
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["averages", "personal", "speed"])
    parser.add_argument("--worlds", nargs="*", default=[*WORLDS], choices=[*WORLDS])
    parser.add_argument("--seeds", type=int, help="by default 1 for `personal`, and 15 to 60 for `averages`")
    parser.add_argument("--folder", type=Path, help="with the real panels' files, for `speed`")
    parser.add_argument("--people", type=int, default=100_000, help="for `speed`")
    options = parser.parse_args()
    if options.what == "speed":
        rows = speed(options.folder, options.people)
    elif options.what == "personal":
        rows = [personal(name, *size, options.seeds or 1) for name in ("plain", "dropout") for size in SIZES]
    else:
        rows = [
            averages(name, *size, options.seeds or seeds) for name in options.worlds for size, seeds in SIZES.items()
        ]
    print_table(rows, 3)


if __name__ == "__main__":
    main()
