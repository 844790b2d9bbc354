"""What can be typed."""

from functools import lru_cache

from loga_pl.errors import UserError

MAX_COMMAND_LENGTH = 198


def require_text(command: object) -> None:
    if not isinstance(command, str):
        raise UserError(f"A command is a string, not {command!r}.")


@lru_cache(maxsize=4096)
def encode(command: str) -> bytes:
    if len(command) > MAX_COMMAND_LENGTH:
        raise UserError(f"The command {command[:30]!r}... is over {MAX_COMMAND_LENGTH} characters.")
    # To Frotz a backslash begins a hot key, such as "record to a file".
    if not (command.isascii() and command.isprintable()) or "\\" in command:
        raise UserError(
            f"The command {command!a} must be one line of printable ASCII, with no backslash."
        )
    return command.encode()
