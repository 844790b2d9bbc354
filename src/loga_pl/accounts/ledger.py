"""Note what each training episode of one story did, in bounded space and as plain data."""

import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from loga_pl.accounts.rooms import direction_of, merge_locations
from loga_pl.envs.experience import Episode, Places

RECENT = 100  # episodes
PARTS = 10  # of an episode's steps
MOST_PLACES = MOST_REWARDS = 1000
LONGEST_LOOP = 4
MOVE = "(direction)"  # the verb of any

Reward = tuple[int, int, int]
"""The command's location, the points, and how many such other commands had had in that room."""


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
        locations = episode.locations
        commands, replies, scores = zip(*episode.transcript, strict=True)
        self.since = self.since if self.episodes else env_steps
        self.episodes += 1
        # Once the game is over, the player is in no room.
        reached = locations[:-1] if episode.end == "game_over" else locations
        places = {location: episode.places[location] for location in reached}
        if len(self.places) < MOST_PLACES:
            self.places |= places
        moves = dict.fromkeys(zip(reached, reached[1:], commands[1:], strict=False))
        for before, after, command in moves:
            is_known = before != after and before in self.places and after in self.places
            if is_known and ((before, after) not in self.moves or direction_of(command)):
                self.moves[before, after] = command

        rewards = rewards_in(commands, locations, merge_locations(places, moves), scores)
        for reward, (_, command) in rewards.items():
            if len(self.found) < MOST_REWARDS and reward[0] in self.places:
                self.found.setdefault(reward, (env_steps, command))

        digest = Digest(
            episode.end,
            rewards,
            self._parts(commands[1:], scores[1:]),
            {reached[-1]: 0, **Counter(locations[:-1])},
            loops_in(commands[1:], locations[1:]),
            (locations[-2], commands[-1], textwrap.shorten(replies[-1], 200, placeholder=" ...")),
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
    commands: Sequence[str],
    locations: Sequence[int],
    room_of: Mapping[int, int],
    scores: Sequence[int],
) -> dict[Reward, tuple[int, str]]:
    """Each one's step and command. Points won back where they were lost are no reward."""
    rewards: dict[Reward, tuple[int, str]] = {}
    paid: dict[tuple[int, int], list[str]] = {}
    owed = Counter[int]()
    for step, (before, after) in enumerate(pairwise(scores), 1):
        room, command = room_of[locations[step - 1]], commands[step]
        points = after - before
        if room_of.get(locations[step]) == room:
            points -= owed[room]
            owed[room] = max(0, -points)
        if points > 0 and command not in (earlier := paid.setdefault((room, points), [])):
            rewards[locations[step - 1], points, len(earlier)] = (step, command)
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
