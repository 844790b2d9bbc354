"""What we read from a story's grammar table, held against what its parser does."""

import pytest

from loga_pl.games.catalog import find_game, suite
from loga_pl.games.emulator import Emulator
from loga_pl.games.finder import Finder
from loga_pl.games.syntax import TOPIC, Slot, Syntax
from tests.games.marks import slow_but

# Infocom's two formats, and Inform's two.
FORMATS = ("zork1", "sherlock", "inhumane", "ludicorp")


@pytest.mark.parametrize("game", slow_but(sorted({*suite()} - {"murdac"}), *FORMATS))
def test_the_parser_performs_the_action_that_the_table_gives(suite, game):
    emulator = Emulator(find_game(game))
    finder, syntax = Finder(emulator), Syntax(emulator.story.file)
    templates = [each for each in finder.templates if "OBJ" in each]
    assert sum(bool(syntax.lines(each)) for each in templates) >= 0.97 * len(templates)

    assert emulator.knows_performer
    scene, agreed, performed = emulator.first_prompt, 0, 0
    for template in (each for each in templates if each.count("OBJ") == 1):
        if emulator.attempt(scene, template.replace("OBJ", "me")).object:
            performed += 1
            agreed += emulator._outcome.action in [line.action for line in syntax.lines(template)]
    # The parser picks an object up first, or fills in a second, and so may perform another.
    assert agreed >= 0.8 * performed >= 16


def test_a_line_says_what_its_slots_take():
    syntax = Syntax(find_game("tidemill").file)
    assert [line.slots for line in syntax.lines("take OBJ")] == [[Slot(many=True)]]
    assert [line.slots for line in syntax.lines("eat OBJ")] == [[Slot(takes=True)]]
    assert [line.slots[1] for line in syntax.lines("ask OBJ about OBJ")] == [TOPIC]
    (to,), (bare,) = syntax.lines("give OBJ to OBJ"), syntax.lines("give OBJ OBJ")
    assert to.action == bare.action and bare.reverse and not to.reverse
    assert syntax.lines("take OBJ beyond OBJ") == syntax.lines("frobnicate") == []
