"""What the explorer has learned of a game: what commands did where, and the ways between places."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from heapq import heappop, heappush
from typing import Any, NamedTuple

from loga_pl.exploration.frontier.reading import families
from loga_pl.exploration.frontier.trajectory import Node
from loga_pl.games.grammar import DIRECTIONS

Leg = tuple[str, int]  # a command, and the place it should lead to

RETRIES = 5  # of a way that is known to work only now and then, such as a fight
LEAST_SUCCESS = 0.1  # of a way; below it, the place changed by chance and not by the command
FLOOR = 0.05  # however dull its family, a new command keeps this chance of showing something
UNTRIED_EXIT = 0.15  # the same, for a direction
_TALLIES = (
    "visits", "sights", "room_visits", "room_tries", "tries", "stays", "harm",
    "uses", "gains", "debuts", "finds",
)  # fmt: skip


class Route(NamedTuple):
    cost: float  # in steps, with more for those that often lead elsewhere
    command: str  # its first
    place: int  # where that should lead


class TransitionGraph:
    def __init__(self) -> None:
        self.visits: Counter[int] = Counter()  # by place
        self.sights: Counter[str] = Counter()  # by line of a look, or thing carried
        self.room_visits: Counter[str] = Counter()
        self.room_tries: Counter[tuple[str, str]] = Counter()
        # By place and command: how often it was played, led nowhere, and cost the game or points.
        self.tries: Counter[tuple[int, str]] = Counter()
        self.stays: Counter[tuple[int, str]] = Counter()
        self.harm: Counter[tuple[int, str]] = Counter()
        # By command: how often it was played, and how often it added to, less took from, the load.
        self.uses: Counter[str] = Counter()
        self.gains: Counter[str] = Counter()
        # By family of commands: first tries in a place, and tries that showed something new.
        self.debuts: Counter[str] = Counter()
        self.finds: Counter[str] = Counter()
        self.rooms: defaultdict[int, str] = defaultdict(str)  # each place's name
        self.ways: defaultdict[int, Counter[Leg]] = defaultdict(Counter)
        self.namesakes = {""}  # names that neighbouring rooms share, as in a maze or in the dark

    def record(self, node: Node, sights: frozenset[str], harmful: bool, scored: bool) -> bool:
        """Take in a step, and say whether it showed something new. `scored`: for the first time."""
        here, command = node.origin.place, node.command
        unseen = (node.travel and not self.visits[node.place]) or not all(
            map(self.sights.get, sights)
        )
        # Whatever is put down makes a new line of the look.
        found = scored or (unseen and node.gain >= 0 and not harmful)
        for family in families(command):
            self.debuts[family] += not self.tries[here, command]
            self.finds[family] += found
        self.visits[node.place] += 1
        self.room_visits[node.room] += 1
        self.rooms.update({here: node.origin.room, node.place: node.room})
        self.sights.update(sorted(sights))
        self.tries[here, command] += 1
        self.room_tries[node.interaction] += 1
        self.uses[command] += 1
        self.gains[command] += (node.gain > 0) - (node.gain < 0)
        if harmful:
            self.harm[here, command] += 1
        elif node.place == here:
            self.stays[here, command] += 1
        elif node.travel or node.paid or not node.origin.room:  # such as lighting a lamp
            self.ways[here][command, node.place] += 1
            self._note_namesakes(here, command, node.place)
        return found

    def _note_namesakes(self, place: int, command: str, end: int) -> None:
        if command in DIRECTIONS and self.rooms[place] == self.rooms[end]:
            self.namesakes.add(self.rooms[end])

    def curiosity(self, at: Node, command: str) -> float:
        """About the chance that `command` shows something new, judged by commands like it."""
        chance = 1.0
        for family, trust in zip(families(command), (2, 2, 1), strict=True):
            expected = trust * (FLOOR + (1 - FLOOR) * chance)
            chance = min(1, (self.finds[family] + expected) / (self.debuts[family] + trust))
        # One room is several places, as its doors and its light change.
        alike = min(self.room_tries[at.room, command], 8)
        tries = self.tries[at.place, command]
        # But several rooms may also share a name, and not their exits.
        least = UNTRIED_EXIT if command in DIRECTIONS and not tries else 0
        return float(max(least, chance / (1 + tries) ** 2 / (1 + alike)))

    def rarity(self, place: int) -> float:
        return float(((1 + self.visits[place]) * (1 + self.room_visits[self.rooms[place]])) ** -0.5)

    def safety(self, place: int, command: str) -> float:
        return (1 - self.harm[place, command] / (self.tries[place, command] + 0.5)) ** 2

    def gain(self, command: str) -> int:
        """1 if the command mostly picks something up, -1 if it mostly puts something down."""
        return round(self.gains[command] / max(1, self.uses[command]))

    def useful(self, command: str) -> bool:
        itself = families(command)[-1]
        return 10 * self.finds[itself] > self.debuts[itself]

    def routes(
        self, start: int, failures: Mapping[tuple[int, str, int], int], goal: int | None = None
    ) -> dict[int, Route]:
        """The cheapest way to each place in reach, or to all that are nearer than `goal`."""
        reached: dict[int, Route] = {}
        queue = [(Route(0.0, "", start), start)]
        while queue and goal not in reached:
            route, place = heappop(queue)
            if reached.setdefault(place, route) is not route:
                continue
            for (command, end), count in self.ways.get(place, {}).items():
                tries = self.tries[place, command]
                if end in reached or count < LEAST_SUCCESS * tries:
                    continue
                stays = self.stays[place, command]
                if failures.get((place, command, end), 0) < (RETRIES if stays else 1):
                    # Places in the dark look alike, so they offer short cuts that are not there.
                    cost = tries / count + (not self.rooms[end])
                    leg = (command, end) if place == start else route[1:]
                    heappush(queue, (Route(route.cost + cost, *leg), end))
        return reached

    def state_dict(self) -> dict[str, Any]:
        ways = [[place, [*legs.items()]] for place, legs in self.ways.items()]
        tables = {name: [*getattr(self, name).items()] for name in ("rooms", *_TALLIES)}
        return {"ways": ways, **tables}

    def absorb(self, state: Mapping[str, Any]) -> None:
        """Add a saved graph to this one."""
        for name in _TALLIES:
            getattr(self, name).update(tally(state[name]))
        self.rooms.update(state["rooms"])
        for place, legs in state["ways"]:
            self.ways[place].update(tally(legs))
            for (command, end), _ in legs:
                self._note_namesakes(place, command, end)


def tally(items: list[list[Any]]) -> Counter[Any]:
    """A counter from its items as JSON gives them back, with lists for tuples."""
    return Counter({tuple(key) if isinstance(key, list) else key: n for key, n in items})
