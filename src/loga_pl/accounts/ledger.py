"""Note what each training episode of one story did, in bounded space and as plain data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from loga_pl.accounts.rooms import direction_of
from loga_pl.envs.experience import Episode, Places

RECENT = 100  # episodes
PARTS = 10  # of an episode's steps
MOST_PLACES = MOST_REWARDS = 1000
LONGEST_LOOP = 4
MOVE = "(direction)"  # the verb of any

Reward = tuple[str, int, int]
"""The command's room, the points, and how many such the episode had had from other commands."""


class Digest(NamedTuple):
    """What is kept of a recent episode."""

    end: str
    rewards: dict[Reward, tuple[int, str]]  # each one's step and command
    parts: list[tuple[int, dict[str, int]]]  # each tenth of the limit: its last score, its verbs
    visits: dict[int, int]  # steps, by location
    loops: dict[tuple[str, ...], int]  # steps, by the commands that repeat
    ending: tuple[int, str, str]  # the last command's location, the command and the reply


@dataclass
class Ledger:
    step_limit: int
    episodes: int = 0
    since: int = 0  # the run's game steps when the first was noted
    found: dict[Reward, tuple[int, str]] = field(default_factory=dict)  # game steps, and command
    places: Places = field(default_factory=dict)
    moves: dict[tuple[int, int], str] = field(default_factory=dict)
    recent: list[tuple[Any, ...]] = field(default_factory=list)  # digests

    @property
    def part_length(self) -> int:
        return -(-self.step_limit // PARTS)

    def add(self, episode: Episode, env_steps: int) -> None:
        places, locations = episode.places or {}, episode.locations
        commands, replies, scores = zip(*episode.transcript, strict=True)
        self.since = self.since if self.episodes else env_steps
        self.episodes += 1
        if len(self.places) < MOST_PLACES:
            self.places |= places
        moves = zip(locations, locations[1:], commands[1:], strict=False)
        for before, after, command in dict.fromkeys(moves):
            is_known = before != after and before in self.places and after in self.places
            if is_known and ((before, after) not in self.moves or direction_of(command)):
                self.moves[before, after] = command

        rooms = [places.get(location, ("",))[0] for location in locations]
        rewards = rewards_in(commands, rooms, scores)
        for reward, (_, command) in rewards.items():
            if len(self.found) < MOST_REWARDS:
                self.found.setdefault(reward, (env_steps, command))

        digest = Digest(
            episode.end,
            rewards,
            self._parts(commands[1:], scores[1:]),
            dict(Counter(locations[:-1])),
            loops_in(commands[1:], locations[1:]),
            (locations[-2], commands[-1], " ".join(replies[-1].split())[:200]),
        )
        self.recent = [*self.recent[1 - RECENT :], tuple(digest)]

    def _parts(self, commands: Sequence[str], scores: Sequence[int]) -> list[tuple[int, Any]]:
        """Under `invalid_limit` an episode may outlast its limit, and the last part is longer."""
        starts = range(0, min(len(commands), self.step_limit), self.part_length)
        return [
            (scores[end - 1], dict(Counter(map(_verb, commands[start:end]))))
            for start, end in pairwise([*starts, len(commands)])
        ]


def rewards_in(
    commands: Sequence[str], rooms: Sequence[str], scores: Sequence[int]
) -> dict[Reward, tuple[int, str]]:
    """Each one's step and command. Points won back where they were lost are no reward."""
    rewards: dict[Reward, tuple[int, str]] = {}
    paid: dict[tuple[str, int], list[str]] = {}
    owed = Counter[str]()
    for step, (before, after) in enumerate(pairwise(scores), 1):
        room, command = rooms[step - 1], commands[step]
        points = after - before
        if rooms[step] == room:
            points -= owed[room]
            owed[room] = max(0, -points)
        if points > 0 and command not in (earlier := paid.setdefault((room, points), [])):
            rewards[room, points, len(earlier)] = (step, command)
            earlier.append(command)
    return rewards


def _verb(command: str) -> str:
    return MOVE if direction_of(command) else command.partition(" ")[0]


def loops_in(commands: Sequence[str], locations: Sequence[int]) -> dict[tuple[str, ...], int]:
    """The steps spent repeating each cycle of commands and places, twice over and at least 4."""
    steps, loops, at = [*zip(commands, locations, strict=True)], Counter[tuple[str, ...]](), 0
    while at < len(steps):
        for period in range(1, LONGEST_LOOP + 1):
            end = at + period
            while end < len(steps) and steps[end] == steps[end - period]:
                end += 1
            if end - at >= max(4, 2 * period):
                cycle = tuple(commands[at : at + period])
                loops[min(cycle[i:] + cycle[:i] for i in range(period))] += end - at
                at = end - 1
                break
        at += 1
    return dict(loops)
