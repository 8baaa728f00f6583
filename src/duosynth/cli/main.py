"""The `duosynth` command. Command modules import the product only once they run."""

import atexit
import gc
import signal
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from duosynth.cli.console import console_output
from duosynth.cli.streams import require_printed
from duosynth.core.errors import DuosynthError

# Each name is a module of this package, with a function called `command`.
_COMMANDS = (
    "release",
    "inspect",
    "fit",
    "sample",
    "evaluate",
    "verify",
    "compare",
    "tune",
    "noise_sweep",
    "bias_variants",
    "simulate",
)


class _BareHelp:
    """Typer would list `--help <bool>`, as if a value had to follow."""

    def get_help_option(self, context: Any) -> Any:
        option = super().get_help_option(context)  # type: ignore[misc]
        option.metavar = ""
        return option


class _Group(_BareHelp, TyperGroup): ...


class _Command(_BareHelp, TyperCommand): ...


app = typer.Typer(
    cls=_Group, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
for _name in _COMMANDS:
    _module = import_module(f"duosynth.cli.{_name}")
    app.command(_name.replace("_", "-"), cls=_Command)(_module.command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"duosynth {import_module('duosynth').__version__}")
        require_printed()
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", metavar="", callback=_show_version, help="Show the version."),
    ] = False,
) -> None:
    """Turn a private, imbalanced table into an audited synthetic one that trains the same model."""


def _hang_up(number: int, _: object) -> None:
    signal.signal(number, signal.SIG_IGN)  # a closing terminal sends two: let the tidying finish
    raise KeyboardInterrupt


def main() -> None:
    # Being told to stop unwinds as Ctrl-C does, so that staged output is removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        signal.signal(signal.SIGHUP, _hang_up)
    # Collecting the libraries' objects takes a fifth of a second, just before the process ends.
    atexit.register(gc.freeze)
    with console_output():
        try:
            # On Windows, Typer would expand the $, % and * in passwords, queries and conditions.
            app(prog_name="duosynth", windows_expand_args=False)
        except DuosynthError as error:
            print(f"Error: {error}", file=sys.stderr)
            sys.exit(2)
