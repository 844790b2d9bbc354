"""Draw rooms where the compass puts them, with Graphviz."""

from collections.abc import Sequence

import graphviz
import numpy as np

from loga_pl.accounts.rooms import Link, lay_out
from loga_pl.tables import printable

PATH, REWARD, UNSEEN = "#0072b2", "#d55e00", "#999999"
PLAIN_FILL, REWARD_FILL = "#eaf3f9", "#fde9d9"
_LETTER = (0.085, 0.18)  # Inches.
_MOST_ROUTED = 60  # Rooms. With more, leading lines around the boxes takes Graphviz seconds.


def label(*lines: str) -> str:
    """Lines of plain text: Graphviz would read backslashes, `<...>` and `&amp;` as markup."""
    plain = (graphviz.escape(printable(line)).replace("&", "&amp;") for line in lines)
    return "\\n".join(f"  {line}  " for line in plain)  # the margin also keeps "<" from being first


def compass_map(
    boxes: Sequence[dict[str, str]], links: Sequence[Link], gap: tuple[float, float]
) -> graphviz.Digraph:
    """A node named by its number for each of `boxes`, which hold Graphviz's attributes.

    The caller draws the edges. `gap` is the room that they get between columns and rows, in inches.
    """
    font = {"fontname": "Helvetica", "fontsize": "11"}
    splines = str(len(boxes) <= _MOST_ROUTED).lower()
    graph = graphviz.Digraph(
        graph_attr={"layout": "neato", "splines": splines, "outputorder": "edgesfirst", **font},
        node_attr={**font, "shape": "box", "style": "rounded,filled", "fillcolor": PLAIN_FILL},
        edge_attr={**font, "fontsize": "9", "arrowsize": "0.7"},
    )
    cells = np.array(lay_out(len(boxes), links))
    lines = [box["label"].split("\\n") for box in boxes]
    sizes = np.array([(max(map(len, own)), len(own)) for own in lines]) * _LETTER + gap
    for number, (x, y) in enumerate(zip(*map(_centres, cells.T, sizes.T), strict=True)):
        graph.node(str(number), pos=f"{x:.2f},{y:.2f}!", **boxes[number])
    return graph


def _centres(places: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Along one axis. A column is as wide as its widest box."""
    widths = np.zeros(places.max() + 1)
    np.maximum.at(widths, places, sizes)
    return np.asarray((widths.cumsum() - widths / 2)[places])


def picture(graph: graphviz.Digraph, kind: str = "png") -> bytes | None:
    """None where Graphviz is not installed."""
    try:
        return bytes(graph.pipe(format=kind, quiet=True))
    except graphviz.ExecutableNotFound:
        return None
