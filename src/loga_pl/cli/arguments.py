"""argparse for the light commands, with errors that suggest the flag that was meant."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from loga_pl.cli.main import COMMANDS
from loga_pl.errors import UserError, did_you_mean


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, **options: Any) -> None:
        about = COMMANDS[command]
        super().__init__(f"loga-pl {command}", description=about, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise UserError(message)

    def parse(self, argv: Sequence[str]) -> argparse.Namespace:
        args, unknown = self.parse_known_args(argv)
        if unknown:
            name = unknown[0].partition("=")[0]
            if not name.startswith("-"):
                raise UserError(f"'{unknown[0]}' is one argument too many. See {self.prog} --help.")
            raise UserError(
                f"Unknown flag '{name}'.{did_you_mean(name, self._option_string_actions)}"
            )
        return args


def path(text: str) -> Path:
    return Path(text).expanduser()
