"""The commands that lead from a file to a model."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

import iconet
from iconet._errors import InputError
from iconet._recipe import Recipe
from iconet.cli._cache import use_compile_cache
from iconet.cli._options import Data, Names, Out, PaperRecipe, Reading, Roles, check_output, names, numbered


def init(
    data: Data,
    /,
    *,
    outcomes: Names = (),
    causes: Names = (),
    adjust: Names = (),
    out: Path = Path("study.toml"),
    force: bool = False,
    reading: Reading = Reading(),
) -> None:
    """Draft a study file from the data.

    Parameters
    ----------
    outcomes
        Columns or recognised instruments, parted by commas.
    causes
        What could be changed.
    adjust
        What is adjusted for and never changed, such as age.
    out
        Where to write the study.
    force
        Replace that file if it exists.
    """
    from iconet._atomic import write_file
    from iconet.presentation import show, tell

    check_output(out, data)
    if out.exists() and not force:
        raise InputError(f"{out} exists, and may hold your edits. Choose another --out, or add --force.")
    survey = reading.read(data)
    text = iconet.draft(
        survey,
        outcomes=names(outcomes, survey.columns),
        causes=names(causes, survey.columns),
        adjust=names(adjust, survey.columns),
        id=reading.id_column,
    )
    write_file(out, text)
    tell(*survey.notes)
    show(f"Wrote {out}. Read it, and settle the lines marked CHECK before you fit.")


def score(data: Data, /, *, study: Path, out: Out = None, reading: Reading = Reading()) -> None:
    """Score the study's instruments and scales.

    Parameters
    ----------
    study
        The study file.
    """
    from iconet.presentation import TABLE_KINDS, describe_scores, save_table, show, tell

    check_output(out, [*data, study], TABLE_KINDS)
    spec = iconet.Study.load(study)
    scores = iconet.score(reading.read(data, spec.id), spec, quiet=True, detailed=True)
    if out:
        save_table(scores.table, out)
    show(*describe_scores(scores))
    tell(f"Wrote {out}." if out else "Add --out scores.csv for each person's scores.")


def discover(
    data: Data,
    /,
    *,
    roles: Roles = Roles(),
    search: Literal["order", "notears"] = "order",
    bootstrap: int | None = None,
    threshold: float | None = None,
    seed: int = 0,
    plot: Path | None = None,
    write_study: Path | None = None,
    out: Out = None,
    reading: Reading = Reading(),
) -> None:
    """Search for a causal graph among the study's causes and outcomes, or else among all answers.

    Parameters
    ----------
    search
        An order search on polychoric correlations, or the paper's NOTEARS.
    bootstrap
        Resamples for each edge's stability. By default 50, and none for NOTEARS.
    threshold
        The least weight that NOTEARS keeps. By default 0.3.
    seed
        The same data and seed give the same graph.
    plot
        Save the picture here: .png, .svg or .pdf, or .dot for Graphviz.
    write_study
        Write the study with the chosen causes and edges, and with its comments, to this new file.
    """
    from iconet.presentation import GRAPH_KINDS, TABLE_KINDS, save_table, show, tell

    for path, kinds in ((out, TABLE_KINDS), (plot, GRAPH_KINDS), (write_study, ())):
        check_output(path, [*data, roles.study], kinds)
    if write_study and write_study.exists():
        raise InputError(f"{write_study} exists, and may hold your edits. Choose another name.")
    survey, _, named = roles.read(data, reading)
    graph = iconet.discover(survey, roles.study, search, seed, bootstrap=bootstrap, threshold=threshold, **named)
    for path, write in ((out, partial(save_table, graph.edges)), (plot, graph.plot), (write_study, graph.write_study)):
        if path:
            write(path)
            tell(f"Wrote {path}.")
    show(str(graph), graph.edges.drop("directed"))


def fit(
    data: Data,
    /,
    *,
    out: Path,
    roles: Roles = Roles(),
    id: str | None = None,
    time: Names = (),
    method: str = "factor",
    discover: bool = False,
    seed: int = 0,
    recipe: PaperRecipe = Recipe(),
    reading: Reading = Reading(),
) -> None:
    """Fit a model and save it.

    Parameters
    ----------
    out
        Where to write the model, such as sleep.iconet.
    id
        The column that tells people apart, where no study names it.
    time
        The column that orders a person's rows, or several parted by commas.
    method
        How the outcomes are modelled: factor, or paper for ICoNet as published.
    discover
        Choose each outcome's causes from a graph first, and write that study beside the model.
    seed
        The same data and seed give the same model.
    """
    from iconet._atomic import write_file
    from iconet.drafting import rewritten
    from iconet.presentation import show, tell
    from iconet.study import as_study, study_text, with_waves

    check_output(out, [*data, roles.study])
    reading = replace(reading, id_column=id or reading.id_column)
    survey, given, named = roles.read(data, reading)
    study, times = as_study(given, **named), names(time, survey.columns)
    study = with_waves(study, id or study.id or reading.id_column, times[0] if len(times) == 1 else times)
    text = study_text(roles.study) if roles.study and discover else None
    if not study.time:  # A model of waves is fitted without JAX, which takes a second to import.
        use_compile_cache()
    options = vars(recipe)
    model = iconet.fit(survey, study, method=method, discover=discover, seed=seed, quiet=True, progress=True, **options)
    model.save(out)
    tell(*model.notes)
    show(str(model))
    tell(f"Wrote {out}.")
    if discover:
        chosen = rewritten(text, model.study).encode()
        # An earlier choice may have been edited since.
        paths = numbered(out.with_name(f"{out.stem}-study.toml"))
        path = next(path for path in paths if not path.exists() or (path.is_file() and path.read_bytes() == chosen))
        write_file(path, chosen)
        tell(f"Wrote the chosen study to {path}.")
