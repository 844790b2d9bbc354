"""Sum a ledger up. The result is what `account.json` holds for each story."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean, median_low
from typing import Any

from scipy.cluster.hierarchy import DisjointSet

from loga_pl.accounts.ledger import Digest, Ledger, Reward
from loga_pl.accounts.rooms import direction_of, merge_locations

LISTED = 5  # endings, loops, and verbs in a part

Account = dict[str, Any]


def account_of(ledger: Ledger) -> Account:
    """It must have an episode. Shares are of the recent ones, or of their steps."""
    recent = [Digest(*each) for each in ledger.recent]
    room_of = merge_locations(ledger.places, ((*e, how) for e, how in ledger.moves.items()))
    steps = sum(sum(each.visits.values()) for each in recent)
    last_rewards = [max(each.rewards.values())[0] for each in recent if each.rewards]
    loops = sum((Counter(each.loops) for each in recent), Counter[tuple[str, ...]]())
    return {
        "episodes": ledger.episodes,
        "since": ledger.since,
        "recent": len(recent),
        "score": fmean(each.parts[-1][0] for each in recent),
        "steps": steps / len(recent),
        "rewarded": len(last_rewards),
        "last_reward_step": median_low(last_rewards or [0]),
        "ends": dict(Counter(each.end for each in recent).most_common()),
        "parts": _parts(recent, ledger),
        "rewards": _rewards(recent, ledger, room_of),
        "endings": _endings(recent, ledger),
        "loop_share": loops.total() / steps,
        "loops": [{"commands": c, "share": n / steps} for c, n in loops.most_common(LISTED)],
        "rooms": _rooms(recent, ledger, room_of, steps),
        "links": _links(ledger, room_of),
    }


def _parts(recent: Sequence[Digest], ledger: Ledger) -> list[dict[str, Any]]:
    """An episode that is over keeps its last score."""
    parts = []
    for i in range(max(len(each.parts) for each in recent)):
        going = [each.parts[i][1] for each in recent if i < len(each.parts)]
        verbs = sum(map(Counter, going), Counter[str]())
        last = min((i + 1) * ledger.part_length, ledger.step_limit)
        parts.append(
            {
                "steps": [i * ledger.part_length + 1, last],
                "playing": len(going) / len(recent),
                "score": fmean(each.parts[: i + 1][-1][0] for each in recent),
                "verbs": {verb: n / verbs.total() for verb, n in verbs.most_common(LISTED)},
            }
        )
    return parts


def _rewards(
    recent: Sequence[Digest], ledger: Ledger, room_of: dict[int, int]
) -> list[dict[str, Any]]:
    def in_room(reward: Reward) -> tuple[int | None, int, int]:
        return room_of.get(reward[0]), *reward[1:]

    collected = [
        {in_room(each): when for each, when in digest.rewards.items()} for digest in recent
    ]
    rewards: dict[tuple[int | None, int, int], dict[str, Any]] = {}
    for reward, (env_steps, first_command) in ledger.found.items():
        if (key := in_room(reward)) in rewards:
            continue
        times = [each[key] for each in collected if key in each]
        commands = Counter(command for _, command in times) or Counter([first_command])
        rewards[key] = {
            "room": key[0],
            "points": reward[1],
            "command": commands.most_common(1)[0][0],
            "found": env_steps,
            "share": len(times) / len(recent),
            "step": median_low(step for step, _ in times) if times else None,
        }
    return [*rewards.values()]


def _endings(recent: Sequence[Digest], ledger: Ledger) -> list[dict[str, Any]]:
    ended = [each.ending for each in recent if each.end == "game_over"]
    kinds = [(ledger.places.get(location, ("",))[0], command) for location, command, _ in ended]
    replies = dict(zip(kinds, (reply for *_, reply in ended), strict=True))
    return [
        {"room": kind[0], "command": kind[1], "reply": replies[kind], "share": n / len(recent)}
        for kind, n in Counter(kinds).most_common(LISTED)
    ]


def _rooms(
    recent: Sequence[Digest], ledger: Ledger, room_of: dict[int, int], steps: int
) -> list[dict[str, Any]]:
    names = {room: ledger.places[location][0] for location, room in room_of.items()}
    time, reached = Counter[int](), Counter[int]()
    ended = Counter(room_of.get(each.ending[0]) for each in recent if each.end == "game_over")
    for each in recent:
        known = {location: n for location, n in each.visits.items() if location in room_of}
        reached.update({room_of[location] for location in known})
        for location, n in known.items():
            time[room_of[location]] += n
    return [
        {
            "name": name,
            "share": reached[room] / len(recent),
            "time": time[room] / steps,
            "endings": ended[room] / len(recent),
        }
        for room, name in names.items()
    ]


def _links(ledger: Ledger, room_of: dict[int, int]) -> list[tuple[int, int, str]]:
    """One for each pair of rooms and each way between them.

    Other commands than directions, and moves in the dark, would tangle the map. They are kept only
    where nothing else joins their rooms.
    """

    def is_sure(move: tuple[int, int]) -> bool:
        return bool(direction_of(ledger.moves[move])) and all(ledger.places[e][0] for e in move)

    links: dict[tuple[int, int], str] = {}
    joined = DisjointSet(room_of.values())
    for move in sorted(ledger.moves, key=is_sure, reverse=True):
        ends = room_of[move[0]], room_of[move[1]]
        if joined.merge(*ends) or (is_sure(move) and ends[0] != ends[1]):
            links.setdefault(ends, ledger.moves[move])
    return [(*ends, command) for ends, command in links.items()]
