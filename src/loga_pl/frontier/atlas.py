"""What the explorer has learned of a game: what commands did where, and the ways between places."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from typing import Any

from loga_pl.frontier.reading import families
from loga_pl.frontier.trail import Move

Leg = tuple[str, int]  # a command, and the place it should lead to

RETRIES = 5  # of a way that is known to work only now and then, such as a fight
FLOOR = 0.05  # however dull its family, a new command keeps this chance of showing something
_TALLIES = (
    "visits", "sights", "room_visits", "room_tries", "tries", "stays", "harm",
    "uses", "gains", "debuts", "finds",
)  # fmt: skip


class Atlas:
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

    def record(self, move: Move, sights: frozenset[str], harmful: bool, scored: bool) -> bool:
        """Take in a move, and say whether it showed something new. `scored`: for the first time."""
        here, command = move.origin.place, move.command
        unseen = (move.travel and not self.visits[move.place]) or not all(
            map(self.sights.get, sights)
        )
        # Whatever is put down makes a new line of the look.
        found = scored or (unseen and move.gain >= 0 and not harmful)
        for family in families(command):
            self.debuts[family] += not self.tries[here, command]
            self.finds[family] += found
        self.visits[move.place] += 1
        self.room_visits[move.room] += 1
        self.rooms[move.place] = move.room
        self.sights.update(sorted(sights))
        self.tries[here, command] += 1
        self.room_tries[move.deed] += 1
        self.uses[command] += 1
        self.gains[command] += (move.gain > 0) - (move.gain < 0)
        if harmful:
            self.harm[here, command] += 1
        elif move.place == here:
            self.stays[here, command] += 1
        elif move.gain >= 0:
            self.ways[here][command, move.place] += 1
        return found

    def curiosity(self, at: Move, command: str) -> float:
        """About the chance that `command` shows something new, judged by commands like it."""
        chance = 1.0
        for family, trust in zip(families(command), (2, 2, 1), strict=True):
            expected = trust * (FLOOR + (1 - FLOOR) * chance)
            chance = min(1, (self.finds[family] + expected) / (self.debuts[family] + trust))
        # One room is several places, as its doors and its light change.
        alike = min(self.room_tries[at.room, command], 8)
        return float(chance / (1 + self.tries[at.place, command]) ** 2 / (1 + alike))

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
        self,
        start: int,
        menu: Collection[str],
        failures: Mapping[tuple[int, str, int], int],
        goal: int | None = None,
    ) -> dict[int, tuple[int, str, int]]:
        """For each place in reach: the place and command that lead to it, and its distance."""
        reached, queue = {start: (start, "", 0)}, [start]
        for place in queue:
            if place == goal:
                break
            for (command, end), count in self.ways.get(place, {}).items():
                if end in reached or (place == start and command not in menu):
                    continue
                stays = self.stays[place, command]
                usual = 8 * count >= self.tries[place, command] - stays
                if usual and failures.get((place, command, end), 0) < (RETRIES if stays else 1):
                    reached[end] = (place, command, reached[place][2] + 1)
                    queue.append(end)
        return reached

    def state_dict(self) -> dict[str, Any]:
        ways = [[place, [*legs.items()]] for place, legs in self.ways.items()]
        tables = {name: [*getattr(self, name).items()] for name in ("rooms", *_TALLIES)}
        return {"ways": ways, **tables}

    def absorb(self, state: Mapping[str, Any]) -> None:
        """Add a saved atlas to this one."""
        for name in _TALLIES:
            getattr(self, name).update(tally(state[name]))
        self.rooms.update(state["rooms"])
        for place, legs in state["ways"]:
            self.ways[place].update(tally(legs))


def tally(items: list[list[Any]]) -> Counter[Any]:
    """A counter from its items as JSON gives them back, with lists for tuples."""
    return Counter({tuple(key) if isinstance(key, list) else key: n for key, n in items})
