"""Play a command from any state, and record what it did. The one file that touches the game."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from loga_pl.exploration.scouting.archive import Archive
from loga_pl.exploration.scouting.atlas import Atlas
from loga_pl.exploration.scouting.reader import Reader
from loga_pl.exploration.scouting.trajectory import Move, Node
from loga_pl.games.catalog import find_game
from loga_pl.games.emulator import Emulator, Scene
from loga_pl.games.finder import Finder
from loga_pl.hashing import stable_hash

MOST_REFUSALS = 50_000
SAVES, SAVE_EVERY = 2048, 16  # a return replays the steps since the last saved state
# Effort stands for time, in about microseconds, but is the same on every machine.
CALLS_AN_EFFORT, STEP_EFFORT, SEARCH_EFFORT = 6, 45, 2500


class State(NamedTuple):
    node: Node
    scene: Scene


class Player:
    def __init__(self, env: Mapping[str, Any]) -> None:
        self.emulator = emulator = Emulator(find_game(env["game"]))
        self.finder = Finder(emulator, env["action_set"])
        self.step_limit: int = env["step_limit"]
        self.archive, self.atlas = Archive(emulator.story.max_score), Atlas()
        self.reader = Reader(self.archive, self.atlas, self.finder.directions)
        self.steps = self.charged = 0
        self.refusals: set[int] = set()  # places, commands and replies that were found not valid
        self._opening = emulator.start(env["game_seed"]).state
        self.archive.begin(self.reader.opening(emulator.restore(self._opening, "")))
        self._saves: OrderedDict[Node, bytes] = OrderedDict()
        self._free_calls = 0

    @property
    def effort(self) -> int:
        """Only differences count, and only since the last `settle`."""
        return self.charged + (self.emulator.routine_calls - self._free_calls) // CALLS_AN_EFFORT

    def settle(self) -> None:
        self.steps, self.charged, self._free_calls = 0, 0, self.emulator.routine_calls

    def return_to(self, node: Node) -> State:
        """It takes no effort, since its cost depends on what happens to be saved."""
        emulator, calls, since = self.emulator, self.emulator.routine_calls, []
        saved = node
        while saved.before and saved not in self._saves:
            since.append(saved)
            saved = saved.before
        if saved.before:
            self._saves.move_to_end(saved)
        scene = emulator.restore(self._saves.get(saved, self._opening), "")
        for each in reversed(since):
            scene = emulator.attempt(scene, each.move.command)
            self.save(State(each, scene))
        self._free_calls += emulator.routine_calls - calls
        return State(node, scene)

    def save(self, state: State) -> None:
        if state.node.steps % SAVE_EVERY == 0 and state.scene.playable:
            self._saves[state.node] = state.scene.state
            if len(self._saves) > SAVES:
                self._saves.popitem(last=False)

    def play(self, state: State, command: str, is_offered: bool = False) -> State | None:
        """None if the episode is over, or the command is refused, hangs or farms points."""
        before = state.node
        if before.steps >= self.step_limit or before.move.ends:
            return None
        self.steps += 1
        self.charged += STEP_EFFORT
        scene = self.emulator.attempt(state.scene, command)

        def is_valid() -> bool:
            return is_offered or self._is_valid(state, command, scene)

        if scene.faulted or not (move := self.reader.read(before, command, scene, is_valid)):
            return None
        if scene.score > before.peak and _pays_again(before, move):
            return None
        node = self.archive.add(before, move)
        if move.place != move.origin:
            self.atlas.add_way(node)
        return State(node, scene)

    def _is_valid(self, state: State, command: str, scene: Scene) -> bool:
        """Whether it does what some valid action does. Other commands can reach a game's bugs."""
        node, shows = state.node, partial(self.reader.shows, state.node)
        key = stable_hash(f"{node.place} {command} {scene.text}")
        if key in self.refusals:
            return False
        if not scene.playable:
            return command in self.actions(state)
        shown = shows(scene)
        is_changed = shown != (self.atlas.places[node.place].name, node.carried, node.score)
        actions = self.actions(state) if is_changed else ()
        tried = (self.emulator.attempt(state.scene, action) for action in actions)
        if command in actions or any(each.playable and shows(each) == shown for each in tried):
            return True
        if len(self.refusals) >= MOST_REFUSALS:
            self.refusals.clear()
        self.refusals.add(key)
        return False

    def actions(self, state: State) -> tuple[str, ...]:
        self.charged += SEARCH_EFFORT
        return self.finder.actions(state.scene)

    def repeats(self, scene: Scene, nodes: Sequence[Node]) -> bool:
        """Whether their commands give their scores from here too. Nothing is recorded."""
        for node in nodes:
            if not scene.playable:
                return False
            scene = self.emulator.attempt(scene, node.move.command)
            if (scene.score, scene.ended) != (node.score, node.move.ends):
                return False
        return True

    def outlast(self, state: State) -> tuple[list[str], int]:
        """The commands that pass the time until the episode ends, and its score then."""
        scene, commands = state.scene, list[str]()
        while scene.playable and state.node.steps + len(commands) < self.step_limit:
            commands.append(self.finder.actions(scene)[-1] if scene.asking else "wait")
            scene = self.emulator.attempt(scene, commands[-1])
        return commands, scene.score

    def expand(self, state: State) -> list[Move]:
        """Play every valid action. Returns the moves after which the game goes on."""
        node, archive, moves = state.node, self.archive, []
        place = self.atlas.places[node.place]
        place.searches += 1
        situation = archive.situation(node, place)
        place.covered[situation] = place.covered.get(situation, 0) | archive.features(node)
        archive.hold(node)
        for number in node.move.cells:
            archive.cells[number].searched += 1
        for action in self.actions(state):
            if (known := place.offers.get(action)) and self._is_routine(state, known):
                moves.append(known)
            elif (after := self.play(state, action, is_offered=True)) and not after.node.move.ends:
                moves.append(after.node.move)
        for move in moves if not state.scene.asking else ():
            place.offers[move.command] = move
            if move.command.startswith("drop ") and len(move.lost) == 1 and not move.gained:
                archive.drops.setdefault(min(move.lost), move.command)
        return moves

    def _is_routine(self, state: State, move: Move) -> bool:
        """Most actions only move things about. With the same reply, there is nothing to read."""
        if move.reward or not (move.lost or move.gained) or state.node.steps >= self.step_limit:
            return False
        scene = self.emulator.attempt(state.scene, move.command)
        is_same = scene.score == state.node.score and stable_hash(scene.text) == move.reply
        self.steps += is_same
        return is_same


def _pays_again(before: Node, move: Move) -> bool:
    """Whether the trajectory has had points for the same: a point farm, of any number of moves."""
    if move.ends or not (move.gained or move.lost or before.has(move.cells[-1])):
        return False
    is_anywhere = not (move.gained or move.lost or move.is_travel)  # things may have twins
    for earlier in (node.move for node in before.trajectory() if node.move.reward > 0):
        if move.gained or move.lost:
            is_alike = bool(move.gained & earlier.gained or move.lost & earlier.lost)
        else:
            is_alike = (earlier.command, earlier.cells[-1]) == (move.command, move.cells[-1])
        if is_alike and (earlier.origin == move.origin or is_anywhere):
            return True
    return False
