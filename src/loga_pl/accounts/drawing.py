"""Draw rooms where the compass puts them, with Graphviz."""

from collections.abc import Sequence

import graphviz

from loga_pl.accounts.rooms import Link, lay_out
from loga_pl.tables import printable

PATH, REWARD, UNSEEN = "#0072b2", "#d55e00", "#999999"
PLAIN_FILL, REWARD_FILL = "#eaf3f9", "#fde9d9"
_MOST_ROUTED = 60  # Rooms. With more, leading lines around the boxes takes Graphviz seconds.


def label(*lines: str) -> str:
    """Lines of plain text: Graphviz would read backslashes, `<...>` and `&amp;` as markup."""
    plain = (graphviz.escape(printable(line)).replace("&", "&amp;") for line in lines)
    return "\\n".join(f"  {line}  " for line in plain)  # the margin also keeps "<" from being first


def compass_map(
    boxes: Sequence[dict[str, str]], links: Sequence[Link], cell: tuple[float, float]
) -> graphviz.Digraph:
    """A node named by its number for each of `boxes`, which hold Graphviz's attributes.

    The caller draws the edges. `cell` is the grid's width and height, in inches.
    """
    font = {"fontname": "Helvetica", "fontsize": "11"}
    splines = str(len(boxes) <= _MOST_ROUTED).lower()
    graph = graphviz.Digraph(
        graph_attr={"layout": "neato", "splines": splines, "outputorder": "edgesfirst", **font},
        node_attr={**font, "shape": "box", "style": "rounded,filled", "fillcolor": PLAIN_FILL},
        edge_attr={**font, "fontsize": "9", "arrowsize": "0.7"},
    )
    for number, (x, y) in enumerate(lay_out(len(boxes), links)):
        graph.node(str(number), pos=f"{x * cell[0]:g},{y * cell[1]:g}!", **boxes[number])
    return graph


def picture(graph: graphviz.Digraph, kind: str = "png") -> bytes | None:
    """None where Graphviz is not installed."""
    try:
        return bytes(graph.pipe(format=kind, quiet=True))
    except graphviz.ExecutableNotFound:
        return None
