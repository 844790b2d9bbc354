"""Draw the rooms of one episode, with the path and the rewards on it."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import graphviz

from loga_pl.accounts.drawing import PATH, REWARD, REWARD_FILL, UNSEEN, compass_map, label, picture
from loga_pl.accounts.rooms import Link, merge_locations
from loga_pl.analysis.transcript import Turn
from loga_pl.files import write_atomically

PICTURES = (".png", ".svg", ".pdf")
STEPS_LISTED = 3
_GREY = {"color": UNSEEN, "fontcolor": UNSEEN, "style": "dashed"}


def _moves(command: str, steps: Sequence[int], reward: float) -> str:
    more = ", ..." if len(steps) > STEPS_LISTED else ""
    gain = f" {reward:+g}" if reward else ""
    return f"{', '.join(map(str, steps[:STEPS_LISTED]))}{more}: {command}{gain}"


def location_map(turns: Sequence[Turn]) -> graphviz.Digraph:
    places = {turn.info["location_hash"]: (turn.info["room"], turn.info["exits"]) for turn in turns}
    walked = [
        (a.info["location_hash"], b.info["location_hash"], b.command) for a, b in pairwise(turns)
    ]
    # Each darkness keeps a box of its own, so that the path can be followed.
    named = {place: (name or str(place), exits) for place, (name, exits) in places.items()}
    room_of = merge_locations(named, walked)
    steps: defaultdict[Link, list[int]] = defaultdict(list)
    rewards: defaultdict[Link, float] = defaultdict(float)
    for number, (before, after, command) in enumerate(walked, 1):
        move = (room_of[before], room_of[after], command)
        if move[0] != move[1] or turns[number].reward:
            steps[move].append(number)
            rewards[move] += turns[number].reward

    boxes, infos = [], {room_of[turn.info["location_hash"]]: turn.info for turn in turns}
    last = room_of[turns[-1].info["location_hash"]]
    for room, info in infos.items():
        lines = [info["room"] or ("(no name)" if info["valid_actions"] else "(game over)")]
        gains = [_moves(m[2], steps[m], rewards[m]) for m in steps if m[:2] == (room, room)]
        lines += ["start"] * (room == 0) + gains
        lines += [f"end, score {turns[-1].info['score']}"] * (room == last)
        box = {"label": label(*lines), "penwidth": str(1 + (room in (0, last)))}
        boxes.append(box | ({"fillcolor": REWARD_FILL} if gains else {}))

    # Neighbours that Algorithm 1 saw but the player never entered are known only by name.
    known, probed = {name for name, _ in places.values()}, []
    for location, (_, exits) in places.items():
        for direction, name in exits:
            if name and name not in known:
                known.add(name)
                probed.append((room_of[location], len(boxes), direction))
                boxes.append({"label": label(name), **_GREY})

    links = [move for move in steps if move[0] != move[1]]
    graph = compass_map(boxes, [*links, *probed], gap=(1.1, 0.9))
    for source, target in dict.fromkeys(move[:2] for move in links):
        moves = [move for move in links if move[:2] == (source, target)]
        colour = REWARD if any(rewards[move] for move in moves) else PATH
        text = label(*(_moves(move[2], steps[move], rewards[move]) for move in moves))
        graph.edge(str(source), str(target), xlabel=text, color=colour, fontcolor=colour)
    for source, target, direction in probed:
        graph.edge(str(source), str(target), xlabel=label(direction), **_GREY)
    return graph


def save_map(graph: graphviz.Digraph, path: Path) -> list[Path]:
    """Write the DOT source and, where Graphviz is installed, a picture. Returns the files."""
    is_picture = path.suffix.lower() in PICTURES
    source = path.with_suffix(".dot") if is_picture else path
    drawn = path if is_picture else path.with_suffix(".png")
    write_atomically(source, graph.source)
    if (data := picture(graph, drawn.suffix[1:].lower())) is None:
        return [source]
    write_atomically(drawn, data)
    return [source, drawn]
