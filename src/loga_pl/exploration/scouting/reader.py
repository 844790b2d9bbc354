"""Read a command's outcome from the texts and the score: where it led, and what it found."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from loga_pl.exploration.frontier.reading import belongings
from loga_pl.exploration.scouting.archive import PLACE, REWARD, SCORE, THING, WORD, Archive
from loga_pl.exploration.scouting.atlas import Atlas
from loga_pl.exploration.scouting.trajectory import Move, Node, Table
from loga_pl.games.actions import Action
from loga_pl.games.emulator import Scene
from loga_pl.hashing import stable_hash
from loga_pl.state.location_graph import locate
from loga_pl.state.rooms import room_name

MOST_TRAVELS = 50_000
_WORD = re.compile(r"[a-z]{3,}")
_FIRST_SENTENCE = re.compile(r"\s*([^.!?\n]*)")
_QUANTITY = re.compile(
    r"\b(\d+|an?|some|the|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|(twen|thir|four?|for|fif|six|seven|eigh|nine)(ty|teen))\b-? *",
    re.IGNORECASE,
)


@lru_cache(maxsize=1 << 14)
def _words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.lower()))


@lru_cache(maxsize=1 << 14)
def _things(inventory: str) -> frozenset[str]:
    """Without their numbers, or each further bar of chocolate would be a discovery."""
    return frozenset(_QUANTITY.sub("", thing).strip() for thing in belongings(inventory.strip()))


@lru_cache(maxsize=1 << 14)
def _gist(command: str, reply: str) -> int:
    return stable_hash(f"{command}\n{_FIRST_SENTENCE.findall(reply)[0]}")


class Reader:
    def __init__(self, archive: Archive, atlas: Atlas, directions: Mapping[str, str]) -> None:
        self._archive, self._atlas, self._directions = archive, atlas, directions
        self._compass = set(directions.values())
        self._known: set[str] = set()  # every word that the game has printed
        self._gists: set[int] = set()  # of the replies to commands that were on offer
        self._travels: dict[int, Move] = {}  # by all that went into them, which saves two probes

    def opening(self, scene: Scene) -> Move:
        place = self._atlas.identify(locate(scene, self._directions, 1))
        cell, carried = self._archive.cell(PLACE, str(place), 1), scene.after("inventory").text
        return Move(place, "", place, scene.score, _things(carried), cells=(cell,))

    def read(self, node: Node, command: str, scene: Scene, is_offered: bool) -> Move | None:
        """`scene` is where `command` led from `node`. None if it seems to have been refused."""
        reward = scene.score - node.score
        if scene.ended:
            move = Move(node.place, command, node.place, reward, ends=True, wins=scene.won)
            return self._paid(move, scene) if move.wins else move
        key = stable_hash(f"{node.place} {command} {reward} {scene.text}")
        if not (found := self._travels.get(key)):
            found = self._look(node, command, scene, is_offered)
            if found and found.is_travel:
                if len(self._travels) >= MOST_TRAVELS:
                    self._travels.clear()
                self._travels[key] = found
        return self._paid(found, scene) if found and reward > 0 else found

    def _look(self, node: Node, command: str, scene: Scene, is_offered: bool) -> Move | None:
        archive, look, reward = self._archive, scene.after("look").text, scene.score - node.score
        had = node.carried
        carried = had if scene.asking else _things(scene.after("inventory").text)
        place = self._place(node.place, command, scene, is_offered)
        if is_offered:
            self._gists.add(_gist(command, scene.text))
        is_still = (place, carried, reward) == (node.place, had, 0)
        if is_still and _gist(command, scene.text) not in self._gists:
            return None
        move = Move(node.place, command, place, reward, carried - had, had - carried)
        said = _words(scene.text)
        news = said - self._known or _words(look) - self._known
        self._known.update(said, _words(look))
        cells, interaction = [], None
        if place != node.place:
            news = news if archive.find(PLACE, str(place)) else frozenset()
            cells.append(archive.cell(PLACE, str(place), 1 if room_name(look) else 0.05))
        if place == node.place or carried != had:
            interaction = self._interaction(move, had, bool(news & said and not move.gained))
            cells.append(interaction)
        cells += [archive.cell(THING, t, 1 if move.takes else 0.3) for t in sorted(move.gained)]
        if news:
            archive.cell(WORD, min(news), min(1, len(news) / 4))
        if news or interaction is not None:
            marks = filter(None, (archive.find(WORD, word) for word in said | news))
            cells += sorted(cell.number for cell in marks)[-3:]
        reply = stable_hash(scene.text)
        return move._replace(cells=tuple(cells), interaction=interaction, reply=reply)

    def _place(self, origin: int, command: str, scene: Scene, is_offered: bool) -> int:
        name = room_name(scene.after("look").text)
        # Between rooms of one name, only the heading in the reply shows that we moved.
        has_walked = command in self._compass and (name in scene.text if name else is_offered)
        if scene.asking or (name == self._atlas.places[origin].name and not has_walked):
            return origin
        return self._atlas.arrival(
            origin, command, name, lambda: locate(scene, self._directions, 1)
        )

    def _interaction(self, move: Move, carried: frozenset[str], is_eventful: bool) -> int:
        place, command = self._atlas.places[move.origin], move.command
        objects = command.objects if isinstance(command, Action) else ()
        held = f"{' '.join(carried)} all".lower()
        is_portable = bool(objects) and all(name.split()[-1] in held for name in objects)
        is_portable &= not move.takes
        partners = () if is_portable else objects[1:]
        family = repr((getattr(command, "template", command), is_portable, *partners))
        room = "" if is_portable else place.name or "?"
        number = self._archive.interaction(room, command, family, is_eventful)
        if not is_portable and not move.gained:
            place.local |= 1 << number
        return number

    def _paid(self, move: Move, scene: Scene) -> Move:
        """A place pays from any side, and a thing in any room."""
        name = f"{self._atlas.places[move.origin].name}\n{move.command}"
        name = str(move.place) if move.is_travel else min(move.gained) if move.takes else name
        cells = (
            self._archive.cell(SCORE, str(scene.score), 0.3),
            self._archive.cell(REWARD, name, 2),
        )
        return move._replace(cells=move.cells + cells)

    def state_dict(self, table: Table) -> dict[str, Any]:
        travels = [(key, table.move(move)) for key, move in self._travels.items()]
        return {"words": sorted(self._known), "gists": sorted(self._gists), "travels": travels}

    def load_state_dict(self, state: Mapping[str, Any], moves: Sequence[Move]) -> None:
        self._known, self._gists = set(state["words"]), set(state["gists"])
        self._travels = {key: moves[number] for key, number in state["travels"]}
