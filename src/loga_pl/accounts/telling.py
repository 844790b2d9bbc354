"""An account in words, in tables and as a map."""

from collections import Counter

import graphviz

from loga_pl.accounts.account import Account
from loga_pl.accounts.drawing import PLAIN_FILL, REWARD, UNSEEN, compass_map, label
from loga_pl.accounts.rooms import direction_of
from loga_pl.tables import Table

NAMELESS = "(dark, or no name)"
ENDS = {
    "game_over": "ended with the game",
    "step_limit": "reached the step limit",
    "restart": "were given up by the explorer",
    "invalid": "had too many invalid commands in a row",
    "fault": "met a fault of the emulator",
}
LEGEND = (
    "North is up. Darker rooms have more of the recent steps; orange ones have a reward, with the "
    "share of recent episodes that collect it; dashed ones were reached only earlier."
)
_FILLS = (PLAIN_FILL, "#c6dff0", "#9cc7e6", "#6aabd8")
_TIME_BY_FILL = 0.05
_MOST_DRAWN = 200  # Rooms.


def _share(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def headline(account: Account) -> str:
    """What recent episodes score, by when, and what they do then."""
    step, score = account["last_reward_step"], f"{account['score']:.1f}"
    played = f"The last {account['recent']} episodes average {score} points"
    played += f" and {account['steps']:.0f} steps."
    when = f"Half have their last reward by step {step}."
    if account["rewarded"] < account["recent"]:
        when = (
            f"Of the {account['rewarded']} that get a reward, half have their last by step {step}."
        )
    when, then = (when, "After that they play") if step else ("None gets a reward.", "They play")
    verbs = Counter[str]()
    later = [part for part in account["parts"] if part["steps"][0] > step]
    for part in later:
        verbs.update({verb: share * part["playing"] for verb, share in part["verbs"].items()})
    playing = sum(part["playing"] for part in later)
    doing = ", ".join(f"{verb} {_share(n / playing)}" for verb, n in verbs.most_common(3))
    return f"{played} {when}" + (f" {then}: {doing}." if doing else "")


def sentences(account: Account) -> list[str]:
    ends = ", ".join(f"{n} {ENDS[end]}" for end, n in account["ends"].items())
    rooms = account["rooms"]
    busiest = sorted(rooms, key=lambda room: -room["time"])[:3]
    where = ", ".join(
        f"{r['name'] or NAMELESS} ({_share(r['time'])})" for r in busiest if r["time"]
    )
    return [
        headline(account),
        f"Of those episodes, {ends}.",
        f"They reach {sum(room['share'] > 0 for room in rooms)} of the {len(rooms)} rooms found so "
        f"far, and spend most steps in {where}.",
        f"They spend {_share(account['loop_share'])} of their steps repeating a cycle of commands.",
        f"Rooms and rewards are from all {account['episodes']:,} episodes that have ended since "
        f"game step {account['since']:,}.",
    ]


def tables(account: Account) -> list[Table]:
    parts = [
        [
            "-".join(map(str, dict.fromkeys(part["steps"]))),
            ", ".join(f"{verb} {_share(share)}" for verb, share in part["verbs"].items()),
            f"{part['score']:.1f}",
            _share(part["playing"]),
        ]
        for part in account["parts"]
    ]
    rewards = [
        [
            account["rooms"][each["room"]]["name"] or NAMELESS,
            *(each["command"], f"+{each['points']}"),
            *(f"{each['found']:,}", _share(each["share"]), str(each["step"] or "-")),
        ]
        for each in account["rewards"]
    ]
    endings = [
        [each["room"] or NAMELESS, each["command"], each["reply"], _share(each["share"])]
        for each in account["endings"]
    ]
    loops = [[", ".join(each["commands"]), _share(each["share"])] for each in account["loops"]]
    found = ["Points", "Found at game step", "Recent episodes", "At step (median)"]
    every = [
        Table(
            "Through a recent episode",
            ["Steps", "Commonest verbs", "Score", "Still playing"],
            parts,
            2,
        ),
        Table("Rewards found", ["Room", "Command", *found], rewards, 2),
        Table("Deaths and wins", ["Room", "Command", "Reply", "Recent episodes"], endings, 3),
        Table("Loops", ["Commands", "Recent steps"], loops),
    ]
    return [table for table in every if table.rows]


def room_map(account: Account) -> graphviz.Digraph:
    """Of the rooms that were found first, if there are too many to draw."""
    boxes, rooms = [], account["rooms"][:_MOST_DRAWN]
    for number, room in enumerate(rooms):
        own = [each for each in account["rewards"] if each["room"] == number]
        lines = [(room["name"] or NAMELESS)[:30] + " (start)" * (number == 0)]
        likeliest = sorted(own, key=lambda reward: -reward["share"])[:3]
        lines += [f"+{r['points']} {r['command'][:20]}: {_share(r['share'])}" for r in likeliest]
        lines += [f"{_share(room['time'])} of steps"] * (room["time"] >= 0.02)
        lines += [f"{_share(room['endings'])} end here"] * (room["endings"] > 0)
        box = {"label": label(*lines)}
        box["fillcolor"] = _FILLS[min(int(room["time"] / _TIME_BY_FILL), len(_FILLS) - 1)]
        if not room["share"]:
            box |= {"style": "rounded,filled,dashed", "fillcolor": "white", "fontcolor": "#666666"}
        boxes.append(box | ({"color": REWARD, "penwidth": "2.5"} if own else {}))
    links = [link for link in account["links"] if max(link[:2]) < len(rooms)]
    graph = compass_map(boxes, links, gap=(0.6, 0.8))
    ways = {(a, b): direction_of(command) or command[:20] for a, b, command in links}
    for (a, b), way in ways.items():
        if (back := ways.get((b, a))) is None or a < b:
            ends = {"headlabel": label(back), "dir": "none"} if back else {}
            graph.edge(str(a), str(b), taillabel=label(way), color=UNSEEN, **ends)
    return graph
