"""Plans and wandering, on small made-up maps."""

import json
from collections import Counter
from dataclasses import replace
from random import Random

from loga_pl.envs.experience import Observation
from loga_pl.exploration.frontier import plans
from loga_pl.exploration.frontier.archive import Archive, Cell
from loga_pl.exploration.frontier.demonstrator import Demonstrator
from loga_pl.exploration.frontier.graph import TransitionGraph
from loga_pl.exploration.frontier.plans import Subgoal
from loga_pl.exploration.frontier.reading import sights
from loga_pl.exploration.frontier.rollout import Rollout
from loga_pl.exploration.frontier.trajectory import Node
from loga_pl.hashing import stable_hash

START = Node(None, 0, "Room 0", 0, 0)


def go(at, command, place, points=0):
    score = at.score + points
    return Node(at, place, f"Room {place}", score, score, at.steps + 1, command, travel=not points)


def do(at, command, points=0):
    verb, thing, *_ = command.split()
    gain = {"take": 1, "put": -1, "drop": -1}.get(verb, 0)
    node = go(at, command, at.place, points)
    return replace(node, travel=False, gain=gain, change=gain * hash(thing))


def graph_of(ways):
    graph = TransitionGraph()
    for (place, command), end in ways.items():
        node = go(replace(START, place=place, room=f"Room {place}"), command, end)
        graph.record(node, frozenset(), harmful=False, scored=False)
    return graph


def archive_of(*ends):
    archive = Archive(START, 100)
    for end in ends:
        for node in end.trajectory():
            archive.add_node(node)
    return archive


def draws(at, actions, graph, archive):
    rollouts = (Rollout(at, [], 5) for _ in range(200))
    policy, rng = [1.0] * len(actions), Random(0)
    return Counter(rollout.wander(actions, policy, graph, archive, rng) for rollout in rollouts)


def test_a_way_that_is_not_offered_is_gone_around():
    ways = {(0, "up"): 9, (0, "south"): 1, (1, "north"): 0}
    ways |= {(1, "west"): 2, (2, "west"): 3, (3, "up"): 9}
    graph, rollout, played = graph_of(ways), Rollout(START, [Subgoal(9, "Room 9", "")], 5), []
    for _ in range(10):
        here = rollout.at.place
        actions = [way for place, way in ways if place == here and (place, way) != (0, "up")]
        if command := rollout.follow(actions, graph):
            played.append(command)
            rollout.advance(go(rollout.at, command, ways[here, command]))
    assert played == ["south", "west", "west", "up"]


def test_a_reward_counts_once_wherever_it_is_collected():
    there = go(START, "east", 1)
    archive = archive_of(
        do(go(START, "north", 2, points=5), "take gem", points=5),
        go(there, "northwest", 2, points=5),
        do(there, "take gem", points=5),
    )
    assert len(archive.prizes) == 2
    assert not any(archive.draw_prize(archive.best, Random(seed)) for seed in range(20))


def test_missing_rewards_are_appended_nearest_first():
    graph = graph_of({(place, "east"): place + 1 for place in range(3)})
    near = go(START, "east", 1)
    far = go(go(near, "east", 2), "east", 3)
    base, donors = do(START, "take coin", 1), [do(far, "take gem", 1), do(near, "take ring", 1)]
    subgoals = plans.collect(base, donors, graph, Random(0))
    assert subgoals == [Subgoal(1, "Room 1", "take ring"), Subgoal(3, "Room 3", "take gem")]


def test_a_delivery_offers_only_what_paid_when_taken():
    depot = do(do(START, "take gem", 1), "put gem in chest", 1)
    interactions = do(do(do(START, "take ring", 1), "take lamp"), "take cup", 1).trajectory()
    subgoals = plans.delivery(depot, interactions, TransitionGraph(), Random(0))
    assert [subgoal.command for subgoal in subgoals] == [
        "",
        "put ring in chest",
        "put cup in chest",
    ]


def test_a_runner_up_is_mostly_a_state_that_still_holds_its_treasure():
    holding = replace(do(START, "take gem", 10), change=stable_hash("a gem"))
    robbed = go(do(holding, "drop gem"), "north", 1, points=2)
    chosen = Counter()
    for seed in range(50):
        archive = archive_of(robbed)
        archive.add_cell(Cell(holding, frozenset(["a gem"])))
        archive.add_cell(Cell(robbed, frozenset(["a leaf"])))
        chosen[archive.draw_runner_up(Random(seed))] += 1
    assert chosen[holding] > 3 * chosen[robbed] > 0


def test_a_change_of_place_that_a_command_seldom_brings_is_no_way():
    graph = graph_of({(0, "wait"): 1})
    assert 1 in graph.routes(0, {})
    for _ in range(10):
        graph.record(go(START, "wait", 0), frozenset(), harmful=False, scored=False)
    assert 1 not in graph.routes(0, {})


def test_a_rooms_name_does_for_its_place_unless_a_neighbour_shares_it():
    subgoals = [Subgoal(7, "Room 0", "take gem"), Subgoal(0, "Room 0", "take cup")]
    graph, actions = TransitionGraph(), ["north", "take cup"]
    toggled = replace(go(START, "open door", 7), room="Room 0")
    graph.record(toggled, frozenset(), harmful=False, scored=False)
    assert Rollout(START, subgoals, 5).follow([*actions, "open door"], graph) == "take cup"
    graph.record(replace(toggled, command="north"), frozenset(), harmful=False, scored=False)
    restored = TransitionGraph()
    restored.absorb(json.loads(json.dumps(graph.state_dict())))
    for each in (graph, restored):
        assert Rollout(START, subgoals, 5).follow(actions, each) == "north"


def test_a_loop_is_cut_out_of_a_plan_unless_it_paid():
    hall = go(go(START, "east", 1), "east", 2)
    away, subgoals = replace(go(hall, "north", 3), sight=7), [Subgoal(5, "Room 5", "take gem")]
    rollout = Rollout(go(away, "south", 2), [], 5)
    assert rollout.cut_loop(7, subgoals) is hall
    assert rollout.at is hall.before and rollout.subgoals == subgoals and 7 not in rollout.answers
    assert Rollout(go(do(away, "take cup", 1), "south", 2), [], 5).cut_loop(7, subgoals) is None


def test_what_paid_for_one_thing_is_tried_with_another():
    actions, graph = ["put ring in chest", "put ring in bag", "drop ring"], TransitionGraph()
    paid = archive_of(do(START, "put gem in chest", points=5))
    assert draws(START, actions, graph, archive_of())["put ring in chest"] < 90
    assert draws(START, actions, graph, paid)["put ring in chest"] > 105


def test_an_exit_is_a_lead_though_it_was_dull_in_a_room_of_the_same_name():
    graph, archive = TransitionGraph(), archive_of()
    for place in range(10, 40):
        for command in ("south", "jump"):
            node = replace(go(replace(START, place=place), command, place), travel=False)
            graph.record(node, frozenset(), harmful=False, scored=False)
    archive.add_leads(START, ["south", "jump"], graph)
    assert [*archive.leads] == [(0, "south")]


def test_a_list_in_another_order_is_nothing_new():
    first = sights("Hall\nYou can see a key, a box and an egg here.", "")
    again = sights("Hall\nYou can see an egg and a key here.", "")
    assert again < first
    assert sights("Hall\nYou can see a box (open) here.", "") - first == {"open"}


def test_a_demonstrator_keeps_to_a_command_that_is_now_offered_by_another_name():
    demonstrator, rollout = Demonstrator(["take all", "north"]), Rollout(START, [], 5)
    seen = Observation("", "", "", (), ("take all from table", "north"))
    played = [
        demonstrator.choose(rollout, seen, sight, TransitionGraph(), Random(0))
        for sight in range(2)
    ]
    assert played == ["take all", "north"]
    assert all(command in state.actions for state, command in demonstrator.examples)
