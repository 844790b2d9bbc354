"""The base of every part that a config can name."""

from typing import Any, Self


class Configurable:
    """Remembers its constructor's arguments, so that a checkpoint can say how to build it again."""

    _arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = super().__new__(cls)
        vars(self)["_arguments"] = (args, kwargs)
        return self


class Stateful(Configurable):
    """A part whose memory goes into checkpoints. Without these two, a resume is not exact."""

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Continue from what `state_dict` returned."""
