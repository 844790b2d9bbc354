"""MPRC-DQN's retrieval, on worked examples."""

import pytest

from loga_pl.games.actions import fill, parse_action
from loga_pl.state import Retrieval, View


def retrieved(*steps):
    """Step i's look is "i", and its valid actions name the letters given."""
    builder = Retrieval()
    for number, names in enumerate(steps):
        actions = tuple(parse_action(fill("take OBJ", [name])) for name in names)
        saved, builder = builder.state_dict(), Retrieval()
        builder.load_state_dict(saved)
        found = builder.update(View("", "", str(number), 0, None, {}, actions=actions))
    return list(found.values())


@pytest.mark.parametrize(
    ("steps", "looks"),
    [
        (["a"], ["", ""]),
        (["a", "b"], ["", "0"]),
        (["a", "b", "c", "d", "ab"], ["0", "1"]),  # each object's last step, the older first
        (["a", "b", "a", "c", "d", "ab"], ["1", "2"]),  # only its last
        (["a", "b", "c", "d", "e", "abc"], ["1", "2"]),  # the latest two
        (["ab", "c", "d", "e", "ab"], ["0", "3"]),  # one distinct step, and the most recent other
        (["a", "b", "c", "c"], ["1", "2"]),
        (["a", "b", "c", ""], ["1", "2"]),
    ],
)
def test_the_looks_that_it_brings_back(steps, looks):
    assert retrieved(*steps) == looks


def test_it_can_keep_only_the_start_of_a_look():
    builder = Retrieval(most_words=3)
    found = [builder.update(View("", "", "Hall\nA long, bare hall.", 0, None, {})) for _ in "ab"]
    assert found[1]["retrieved_newer"] == "Hall A long,"
