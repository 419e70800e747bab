"""`iconet reproduce`: the paper's experiments, with both methods."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from iconet.cli._cache import use_compile_cache
from iconet.cli._options import Reading

reproduce = App(name="reproduce", help="Run the paper's experiments with both methods.")

Folder = Annotated[
    Path, Parameter(help="Results go to a folder in here. Run it again to resume after an interruption.")
]
Quick = Annotated[bool, Parameter(help="Use fewer people and epochs, to see it work in about a minute.")]
Seed = Annotated[int, Parameter(help="Draws other people and other starting weights.")]
_HERE = Path("iconet-reproduction")


@reproduce.command
def synthetic(*, out: Folder = _HERE, quick: Quick = False, seed: Seed = 0) -> None:
    """Section 5.1: Figures 4 to 6 and the error in the factor, on 53 simulated data sets."""
    from iconet.presentation import show
    from iconet.reproduction import synthetic

    use_compile_cache()
    show(*synthetic(out, quick, seed))


@reproduce.command
def case_study(
    data: list[Path] | None = None,
    /,
    *,
    study: Path | None = None,
    out: Folder = _HERE,
    quick: Quick = False,
    seed: Seed = 0,
    reading: Reading = Reading(),
) -> None:
    """Section 5.2: Tables 2, 3 and 6 and Figures 7 and 8.

    Parameters
    ----------
    data
        Answers to the WHOQOL-BREF, and to the BSI-53 or both Beck inventories. By default they are simulated.
    study
        A study file that lists each instrument's items, where the columns' names do not give them away.
    """
    from iconet.presentation import show
    from iconet.reproduction import case_study
    from iconet.study import Study

    given = Study.load(study) if study else None
    survey = reading.read(data, given.id if given else None) if data else None
    use_compile_cache()
    show(*case_study(survey, given, out, quick, seed))
