"""Read a command's outcome from the texts and the score: where it led, and what it found."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from loga_pl.exploration.frontier.reading import belongings
from loga_pl.exploration.scouting.archive import (
    DEPOT,
    PLACE,
    PROMISING,
    REWARD,
    SCORE,
    THING,
    WORD,
    Archive,
)
from loga_pl.exploration.scouting.atlas import Atlas
from loga_pl.exploration.scouting.trajectory import Move, Node, Table
from loga_pl.games.actions import Action
from loga_pl.games.emulator import Scene
from loga_pl.hashing import stable_hash
from loga_pl.state.location_graph import locate
from loga_pl.state.rooms import heading, lines_of, room_name

MOST_TRAVELS = 50_000
OUTLINE = 40  # letters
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
def _things(inventory: str, look: str) -> frozenset[str]:
    """Without their numbers, or each further bar of chocolate would be a discovery.

    A line that follows both commands is news of the passing turn, such as a troll's attack.
    """
    news = set(look.split("\n")) - {""}
    listed = "\n".join(line for line in inventory.split("\n") if line not in news)
    return frozenset(_QUANTITY.sub("", thing).strip() for thing in belongings(listed.strip()))


@lru_cache(maxsize=1 << 14)
def _outline(look: str) -> str:
    """The heading, with the player's posture, and how the description begins."""
    lines = [*lines_of(look), "", ""]
    at = lines.index(heading(look))
    return f"{lines[at]}\n{lines[at + 1][:OUTLINE]}"


@lru_cache(maxsize=1 << 14)
def _gist(command: str, reply: str) -> int:
    return stable_hash(f"{command}\n{_FIRST_SENTENCE.findall(reply)[0]}")


def _objects(command: str) -> tuple[str, ...]:
    return command.objects if isinstance(command, Action) else ()


class Reader:
    def __init__(self, archive: Archive, atlas: Atlas, directions: Mapping[str, str]) -> None:
        self._archive, self._atlas, self._directions = archive, atlas, directions
        self._compass = set(directions.values())
        self._known: set[str] = set()  # every word that the game has printed
        self._gists: set[int] = set()  # of the replies to commands that were on offer
        self._doubts: set[int] = set()
        self._travels: dict[int, Move] = {}  # by all that went into them, which saves two probes

    def opening(self, scene: Scene) -> Move:
        look, inventory = (scene.after(command).text for command in ("look", "inventory"))
        place = self._atlas.identify(locate(scene, self._directions, 1), _outline(look))
        cell = self._archive.cell(PLACE, str(place), 1)
        return Move(place, "", place, scene.score, _things(inventory, look), cells=(cell,))

    def read(
        self, node: Node, command: str, scene: Scene, is_valid: Callable[[], bool]
    ) -> Move | None:
        """`scene` is where `command` led from `node`. None if that is no valid action.

        `is_valid` is slow, so it is not asked about a reply that a valid action has had before.
        """
        reward = scene.score - node.score
        if scene.ended:
            move = Move(node.place, command, node.place, reward, ends=True, wins=scene.won)
            if not move.wins and reward <= 0:
                return move
            return self._paid(node, move, scene) if self._trusts(command, scene, is_valid) else None
        key = stable_hash(f"{node.place} {command} {reward} {scene.text}")
        if not (found := self._travels.get(key)):
            if not self._trusts(command, scene, is_valid):
                return None
            found = self._look(node, command, scene)
            if found.is_travel:
                if len(self._travels) >= MOST_TRAVELS:
                    self._travels.clear()
                self._travels[key] = found
        return self._paid(node, found, scene) if reward > 0 else found

    def _trusts(self, command: str, scene: Scene, is_valid: Callable[[], bool]) -> bool:
        gist = _gist(command, scene.text)
        if gist in self._doubts:
            return is_valid()
        if gist not in self._gists and is_valid():
            self._gists.add(gist)
        return gist in self._gists

    def doubt(self, command: str, scene: Scene) -> None:
        """It has had this reply both where it is valid and where it is not."""
        self._doubts.add(_gist(command, scene.text))

    def shows(self, node: Node, scene: Scene) -> tuple[str, frozenset[str], int]:
        """The room, the things carried and the score, after a command played from `node`."""
        look, inventory = scene.after("look").text, scene.after("inventory")
        is_listed = inventory.playable and not scene.asking
        carried = _things(inventory.text, look) if is_listed else node.carried
        return room_name(look), carried, scene.score

    def _look(self, node: Node, command: str, scene: Scene) -> Move:
        archive, look, reward = self._archive, scene.after("look").text, scene.score - node.score
        had, (_, carried, _) = node.carried, self.shows(node, scene)
        place = self._place(node.place, command, scene, carried != had)
        move = Move(node.place, command, place, reward, carried - had, had - carried)
        said = _words(scene.text)
        news = said - self._known or _words(look) - self._known
        self._known.update(said, _words(look))
        cells, interaction = [], None
        if place != node.place:
            news = news if archive.find(PLACE, str(place)) else frozenset()
            cells.append(archive.cell(PLACE, str(place), 0.05 if self._atlas.is_dark(place) else 1))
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

    def _place(self, origin: int, command: str, scene: Scene, has_new_load: bool) -> int:
        look = scene.after("look")
        name, outline = room_name(look.text), _outline(look.text)
        # Between rooms of one name, only the heading in the reply shows that we moved.
        has_walked = command in self._compass and name in scene.text
        here = self._atlas.places[origin]
        is_alike = name == here.name and (outline == here.outline or not name or has_new_load)
        if scene.asking or not look.playable or (is_alike and not has_walked):
            return origin
        way = command if has_walked or name != here.name else ""
        return self._atlas.arrival(origin, way, outline, lambda: locate(scene, self._directions, 1))

    def _is_portable(self, move: Move, carried: frozenset[str]) -> bool:
        """Whether it needs only what the player holds."""
        objects, held = _objects(move.command), f"{' '.join(carried)} all".lower()
        are_held = all(name.split()[-1] in held for name in objects)
        return bool(objects) and are_held and not move.command.startswith("take ")

    def _interaction(self, move: Move, carried: frozenset[str], is_eventful: bool) -> int:
        """Closing a bag is another interaction when that shuts something in."""
        place, command = self._atlas.places[move.origin], move.command
        is_portable, named = self._is_portable(move, carried), _words(command)
        template = repr((getattr(command, "template", command), is_portable))
        family = " ".join([template, *(() if is_portable else _objects(command)[1:])])
        unnamed = sorted(thing for thing in move.lost if not named & _words(thing))
        if len(unnamed) == 1 and move.gained and is_portable and "all" not in named:
            command, family, is_eventful = f"{command} ({unnamed[0]})", f"{family} ()", True
        is_eventful &= not self._atlas.is_dark(move.origin)
        room = "" if is_portable else place.name or "?"
        number = self._archive.interaction(f"{room}\n{command}", template, family, is_eventful)
        is_dull = not move.lost and self._archive.cells[number].weight < PROMISING / 2
        if not (is_portable or move.gained or is_dull):
            place.local |= 1 << number
        return number

    def _paid(self, node: Node, move: Move, scene: Scene) -> Move:
        """A place pays from any side, a thing in any room, and a spell whatever it is cast on."""
        if move.is_travel:
            name = str(move.place)
        elif move.takes:
            name = min(move.gained) if len(move.gained) == 1 else f"{move.origin} {move.command}"
        elif move.lost and not move.gained and not self._is_portable(move, node.carried):
            name = f"{DEPOT}{self._atlas.places[move.origin].name}"
        elif self._is_portable(move, node.carried):
            name = f"{move.command.split()[0]} {move.reward}"
        else:
            room = "" if _objects(move.command) else self._atlas.places[move.origin].name
            name = f"{room}\n{move.command}\n{_gist('', scene.text)}"
        archive = self._archive
        cells = archive.cell(SCORE, str(scene.score), 0.3), archive.cell(REWARD, name, 2)
        return move._replace(cells=move.cells + cells)

    def state_dict(self, table: Table) -> dict[str, Any]:
        travels = [(key, table.move(move)) for key, move in self._travels.items()]
        return {
            "words": sorted(self._known),
            "gists": [sorted(self._gists), sorted(self._doubts)],
            "travels": travels,
        }

    def load_state_dict(self, state: Mapping[str, Any], moves: Sequence[Move]) -> None:
        self._known, self._gists, self._doubts = map(set, [state["words"], *state["gists"]])
        self._travels = {key: moves[number] for key, number in state["travels"]}
