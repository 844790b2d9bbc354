"""The part of a step's result that the game's state alone would not give again."""

from typing import Any, NamedTuple

from loga_pl.games.actions import Action, join_actions, split_actions


class Shown(NamedTuple):
    """Plug-ins and the finder answer from their memories, which asking again would change."""

    hashes: tuple[int, ...]
    fields: dict[str, str]
    actions: tuple[Action, ...]
    fault: bool

    def plain(self) -> list[Any]:
        return [self.hashes, self.fields, join_actions(self.actions), self.fault]

    @classmethod
    def restore(cls, plain: Any) -> "Shown":
        """Raises `TypeError` or `ValueError` unless `plain` is as `plain()` and JSON leave it."""
        hashes, fields, actions, fault = plain
        if not (
            [*map(type, plain)] == [list, dict, str, bool]
            and all(type(each) is int for each in hashes)
            and all(type(each) is str for each in fields.values())
        ):
            raise TypeError("the last observation has a value of the wrong type")
        return cls(tuple(hashes), fields, split_actions(actions), fault)
