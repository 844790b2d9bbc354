"""Draw an episode's location graph, with the path and the rewards on it."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import graphviz

from loga_pl.analysis.transcript import Turn, one_line
from loga_pl.files import write_atomically

PICTURES = (".png", ".svg", ".pdf")
PATH, REWARD, UNSEEN = "#0072b2", "#d55e00", "#999999"
STEPS_LISTED = 3


def _label(*lines: str) -> str:
    """Lines of plain text: Graphviz would read backslashes, `<...>` and `&amp;` as markup."""
    plain = (graphviz.escape(one_line(line)).replace("&", "&amp;") for line in lines)
    return "\\n".join(f"  {line}  " for line in plain)  # the margin also keeps "<" from being first


def _moves(command: str, steps: Sequence[int], reward: float) -> str:
    more = ", ..." if len(steps) > STEPS_LISTED else ""
    gain = f" {reward:+g}" if reward else ""
    return f"{', '.join(map(str, steps[:STEPS_LISTED]))}{more}: {command}{gain}"


def location_map(turns: Sequence[Turn]) -> graphviz.Digraph:
    """A box for each LoG location. A room whose exits change is a new location, as in Eq. 4."""
    places = {turn.info["location_hash"]: turn.info for turn in turns}
    node = {place: f"n{i}" for i, place in enumerate(places)}
    steps: defaultdict[tuple[int, int, str], list[int]] = defaultdict(list)
    rewards: defaultdict[tuple[int, int, str], float] = defaultdict(float)
    for number, (before, after) in enumerate(pairwise(turns), 1):
        move = (before.info["location_hash"], after.info["location_hash"], after.command)
        if move[0] != move[1] or after.reward:
            steps[move].append(number)
            rewards[move] += after.reward

    font = {"fontname": "Helvetica", "fontsize": "11"}
    graph = graphviz.Digraph(
        graph_attr={"nodesep": "0.3", "ranksep": "0.3"},
        node_attr={**font, "shape": "box", "style": "rounded,filled", "fillcolor": "#eaf3f9"},
        edge_attr={**font, "fontsize": "9", "arrowsize": "0.7"},
    )
    first, last = turns[0].info["location_hash"], turns[-1].info["location_hash"]
    for place, info in places.items():
        lines = [info["room"] or ("(no name)" if info["valid_actions"] else "(game over)")]
        gains = [_moves(m[2], steps[m], rewards[m]) for m in steps if m[:2] == (place, place)]
        lines += ["start"] * (place == first) + gains
        lines += [f"end, score {turns[-1].info['score']}"] * (place == last)
        colours = {"fillcolor": "#fde9d9"} if gains else {}
        graph.node(
            node[place], _label(*lines), penwidth=str(1 + (place in (first, last))), **colours
        )
    for source, target in dict.fromkeys(move[:2] for move in steps if move[0] != move[1]):
        moves = [move for move in steps if move[:2] == (source, target)]
        colour = REWARD if any(rewards[move] for move in moves) else PATH
        label = _label(*(_moves(move[2], steps[move], rewards[move]) for move in moves))
        graph.edge(node[source], node[target], label, color=colour, fontcolor=colour)

    # Neighbours that Algorithm 1 saw but the player never entered are known only by name.
    entered = {info["room"] for info in places.values()}
    unseen: set[str] = set()
    grey = {"color": UNSEEN, "fontcolor": UNSEEN, "style": "dashed"}
    for place, info in places.items():
        for direction, name in info["exits"]:
            if name and name not in entered | unseen:
                unseen.add(name)
                graph.node(f"u{len(unseen)}", _label(name), **grey)
                graph.edge(node[place], f"u{len(unseen)}", _label(direction), **grey)
    return graph


def save_map(turns: Sequence[Turn], path: Path) -> list[Path]:
    """Write the DOT source and, where Graphviz is installed, a picture. Returns the files."""
    graph, is_picture = location_map(turns), path.suffix.lower() in PICTURES
    source = path.with_suffix(".dot") if is_picture else path
    picture = path if is_picture else path.with_suffix(".png")
    write_atomically(source, graph.source)
    try:
        write_atomically(picture, graph.pipe(format=picture.suffix[1:].lower(), quiet=True))
    except graphviz.ExecutableNotFound:
        return [source]
    return [source, picture]
