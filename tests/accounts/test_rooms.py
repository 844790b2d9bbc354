import random

import numpy as np
import pytest

from loga_pl import TextGameEnv
from loga_pl.accounts.rooms import COMPASS, lay_out, merge_locations


def test_a_room_whose_exits_change_stays_one_and_a_maze_stays_a_maze():
    places = {
        1: ("Behind House", (("north", "Path"),)),
        2: ("Behind House", (("north", "Path"), ("west", "Kitchen"))),
        3: ("Maze", (("north", "Maze"),)),
        4: ("Maze", (("north", "Maze"), ("south", "Maze"))),
        5: ("Forest", (("west", "Path"),)),
        6: ("Forest", (("west", "Clearing"),)),
    }
    assert merge_locations(places, [(3, 4, "north")]) == {1: 0, 2: 0, 3: 1, 4: 2, 5: 3, 6: 4}


@pytest.mark.parametrize("seed", range(20))
def test_rooms_that_fit_a_grid_lie_the_way_that_their_exits_point(seed):
    chooser, cells, links = random.Random(seed), [(0, 0)], []
    while len(cells) < 15:
        room, (way, (east, north)) = (
            chooser.randrange(len(cells)),
            chooser.choice([*COMPASS.items()]),
        )
        there = (cells[room][0] + east, cells[room][1] + north)
        cells += [there] * (there not in cells)
        links.append((room, cells.index(there), way))
    drawn = np.array(lay_out(len(cells), links))
    assert [tuple(np.sign(drawn[b] - drawn[a])) for a, b, _ in links] == [
        COMPASS[way] for *_, way in links
    ]


@pytest.mark.parametrize("seed", range(20))
def test_any_rooms_get_a_cell_each(seed):
    chooser, rooms = random.Random(seed), seed + 1
    ways = [*COMPASS, "up", "down", "pray"]
    links = [(*chooser.sample(range(rooms), 2), chooser.choice(ways)) for _ in range(2 * seed)]
    assert len(set(lay_out(rooms, links))) == rooms


def test_zork_has_one_box_for_a_room_that_the_player_changes(suite):
    env, places, moves = TextGameEnv("zork1"), {}, []
    _, info = env.reset()
    commands = "south, east, open window, west, west, take lamp, move rug, open trap door, east"
    for command in commands.split(", "):
        before, info = info, env.step(command)[-1]
        places |= {each["location_hash"]: (each["room"], each["exits"]) for each in (before, info)}
        moves.append((before["location_hash"], info["location_hash"], command))
    assert len(places) > len(set(merge_locations(places, moves).values())) == 5
