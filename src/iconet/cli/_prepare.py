"""The commands that lead from a file to a model."""

from pathlib import Path

from iconet._errors import InputError
from iconet.cli._cache import use_compile_cache
from iconet.cli._options import Data, Names, Out, Reading, check_output, names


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
    from iconet._atomic import replacing
    from iconet.drafting import draft
    from iconet.presentation import show, tell

    check_output(out, data)
    if out.exists() and not force:
        raise InputError(f"{out} exists, and may hold your edits. Choose another --out, or add --force.")
    survey = reading.read(data)
    roles = (names(given, survey.table.columns) for given in (outcomes, causes, adjust))
    text = draft(survey, reading.id_column, *roles)
    with replacing(out) as file:
        file.write(text.encode())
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
    from iconet.study import Study, score_all

    check_output(out, [*data, study], TABLE_KINDS)
    spec = Study.load(study)
    scores = score_all(reading.read(data, spec.id), spec)
    if out:
        save_table(scores.table, out)
    show(*describe_scores(scores))
    tell(f"Wrote {out}." if out else "Add --out scores.csv for each person's scores.")


def fit(
    data: Data,
    /,
    *,
    out: Path,
    study: Path | None = None,
    outcomes: Names = (),
    causes: Names = (),
    adjust: Names = (),
    method: str = "factor",
    seed: int = 0,
    reading: Reading = Reading(),
) -> None:
    """Fit a model and save it.

    Parameters
    ----------
    out
        Where to write the model, such as sleep.iconet.
    study
        The study file. Without one, name the columns, and their scales are inferred.
    outcomes
        Columns, parted by commas.
    causes
        Columns that could be changed.
    adjust
        Columns that are adjusted for and never changed.
    method
        How the outcomes are modelled.
    seed
        The same data and seed give the same model.
    """
    import msgspec

    from iconet.presentation import progress_bar, show, tell
    from iconet.study import Study, as_study, prepare

    check_output(out, [*data, study])
    given = Study.load(study) if study else None
    survey = reading.read(data, given.id if given else None)
    spec = as_study(given, *(names(each, survey.table.columns) for each in (causes, adjust, outcomes)))
    spec = msgspec.structs.replace(spec, id=spec.id or reading.id_column)
    codebook, coded, notes = prepare(survey, spec)
    tell(*notes)
    with progress_bar("Fitting") as progress:
        from iconet._model import Model
        from iconet.fitting import fit_coded

        use_compile_cache()
        model = Model(fit_coded(spec, codebook, coded, method, seed, progress))
    model.save(out)
    show(str(model))
    tell(f"Wrote {out}.")
