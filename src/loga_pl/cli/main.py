"""The `loga-pl` program."""

import gc
import logging
import signal
import sys
from importlib import import_module
from types import ModuleType

from loga_pl.cli.output import outlive_the_terminal
from loga_pl.errors import UserError, did_you_mean
from loga_pl.processes import follow_parent

COMMANDS = {
    "fit": "Train an agent, or resume a run.",
    "validate": "Score a checkpoint on its own game.",
    "sweep": "Train games x agents x seeds.",
    "report": "Make tables and figures from a folder of runs.",
    "play": "Watch a checkpoint play, or play yourself.",
    "games": "List the games, or fetch them.",
}


class _Stderr(logging.Handler):
    """Looks `sys.stderr` up each time, so that a progress bar can keep its line."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


def usage() -> str:
    commands = "".join(f"  {name:<9} {purpose}\n" for name, purpose in COMMANDS.items())
    return f"usage: loga-pl COMMAND [--help] ...\n\ncommands:\n{commands}"


def _load(command: str, is_program: bool) -> ModuleType:
    """torch and Lightning make many objects that last, which the collector need never see."""
    if not is_program:
        return import_module(f"loga_pl.cli.{command}")
    gc.disable()
    try:
        return import_module(f"loga_pl.cli.{command}")
    finally:
        gc.freeze()
        gc.enable()


def main(argv: list[str] | None = None) -> int:
    command, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if command in ("-h", "--help"):
        print(usage(), end="")
        return 0
    log = logging.getLogger("loga_pl")
    log.handlers, log.propagate = [_Stderr()], False
    log.setLevel(logging.INFO)
    try:
        if command not in COMMANDS:
            raise UserError(f"Unknown command '{command}'.{did_you_mean(command, COMMANDS)}")
        if argv is None:
            follow_parent()
            if command in ("fit", "sweep"):
                outlive_the_terminal()
        status: int = _load(command, is_program=argv is None).main(arguments)
    except (UserError, OSError) as error:
        print(f"loga-pl: error: {error}", file=sys.stderr)
        return 2 if isinstance(error, UserError) else 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return status
