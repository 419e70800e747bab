"""The `iconet` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.metadata import version

from cyclopts import App, CycloptsError, Parameter

from iconet._errors import FitError, InputError
from iconet.cli import _averages, _demo, _pages, _people, _prepare, _reproduce, _waves

app = App(
    name="iconet",
    help="What-if answers for one person from survey data. New here? Run `iconet demo`.",
    version=lambda: version("iconet"),
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
_COMMANDS: list[Callable[..., None]] = [_demo.demo, _prepare.init, _prepare.score, _prepare.discover, _prepare.fit]
_COMMANDS += [_averages.check, _people.whatif, _averages.effect, _averages.mediation]
_COMMANDS += [_averages.population, _averages.sensitivity]
_COMMANDS += [_people.recourse, _pages.report, _pages.serve, _people.predict, _people.factor, _people.twins]
_COMMANDS += [_waves.forecast, _waves.backtest]
for _order, _command in enumerate(_COMMANDS):
    app.command(_command, sort_key=_order)
app.command(_reproduce.reproduce)


def main(arguments: Sequence[str] | None = None) -> None:
    atexit.register(gc.freeze)  # Or Python spends a quarter of a second on tidying memory that it is about to give up.
    # Being told to stop then unwinds as an interrupt does, and takes a half-written file along.
    with suppress(ValueError):  # Only the main thread can ask for that.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(arguments, exit_on_error=False)
    except CycloptsError:  # It has printed the message.
        sys.exit(2)
    except (InputError, FitError) as error:
        from iconet.presentation import tell

        tell(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    except BrokenPipeError:  # `| head` has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
