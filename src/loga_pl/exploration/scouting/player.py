"""Play a command from any state, and record what it did. The one file that touches the game."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from loga_pl.exploration.scouting.archive import Archive
from loga_pl.exploration.scouting.atlas import Atlas
from loga_pl.exploration.scouting.reader import Reader
from loga_pl.exploration.scouting.trajectory import Move, Node
from loga_pl.games.catalog import find_game
from loga_pl.games.emulator import Emulator, Scene
from loga_pl.games.finder import Finder
from loga_pl.hashing import stable_hash

SAVES, SAVE_EVERY = 2048, 16  # a return replays the steps since the last saved state
# Effort stands for time, in about microseconds, but is the same on every machine.
JUMPS_AN_EFFORT, STEP_EFFORT, SEARCH_EFFORT = 70, 45, 2500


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
        self._opening = emulator.start(env["game_seed"]).state
        self.archive.begin(self.reader.opening(emulator.restore(self._opening, "")))
        self._saves: OrderedDict[Node, bytes] = OrderedDict()
        self._free_jumps = 0

    @property
    def effort(self) -> int:
        """Only differences count, and only since the last `settle`."""
        return self.charged + (self.emulator.jumps - self._free_jumps) // JUMPS_AN_EFFORT

    def settle(self) -> None:
        self.steps, self.charged, self._free_jumps = 0, 0, self.emulator.jumps

    def return_to(self, node: Node) -> State:
        """It takes no effort, since its cost depends on what happens to be saved."""
        emulator, jumps, since = self.emulator, self.emulator.jumps, []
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
        self._free_jumps += emulator.jumps - jumps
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
        if scene.faulted or not (move := self.reader.read(before, command, scene, is_offered)):
            return None
        if scene.score > before.peak and _pays_again(before, move):
            return None
        node = self.archive.add(before, move)
        if move.place != move.origin:
            self.atlas.add_way(node)
        return State(node, scene)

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
    """Whether the trajectory has had these points for this very move, with this very reply."""
    if move.ends or not before.has(move.cells[-1]):
        return False
    earlier = (node.move for node in before.trajectory())
    return any(each.reply == move.reply and each[:6] == move[:6] for each in earlier)
