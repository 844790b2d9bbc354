"""Each of KG-A2C's graph rules, and its mask, on worked examples and in a real game."""

import json
from types import SimpleNamespace

import loga_pl
from loga_pl.games.vocabulary import Vocabulary
from loga_pl.state import KnowledgeGraph, View
from loga_pl.state.knowledge_graph import read_edges

NOUNS = ["all", "brass", "lanter", "rug", "sky", "sword"]
KNOWN = Vocabulary([], [*NOUNS, "exit", "north", "take"], NOUNS, 6)
LAMP = "A brass lantern."
REPLIES = {"brass": f"(the lantern)\n{LAMP}", "lantern": LAMP, "rug": "A rug.", "sword": "Sharp."}


def view(look, feedback="", inventory="You are empty-handed.", command="", examined=None):
    def after(command):
        word = command.removeprefix("examine ")
        (examined if examined is not None else []).append(word)
        return SimpleNamespace(text=REPLIES.get(word, "You can't see any such thing."))

    probe = SimpleNamespace(playable=True, after=after)
    return View(feedback, inventory, look, 0, probe, {"north": "n"}, command, vocabulary=KNOWN)


def edges(*views):
    graph = KnowledgeGraph()
    *_, last = map(graph.update, views)
    return {edge for edge in read_edges(last["graph"]) if edge[0] != "all"}


def test_you_are_in_the_room_and_only_your_own_edges_are_ever_deleted():
    found = edges(view("Hall\nA rug lies here."), view("Attic\nDusty.", command="climb"))
    assert found == {("you", "attic"), ("rug", "hall")}


def test_a_room_whose_name_only_contains_you_keeps_its_edges():
    found = edges(view("Bayou\nWet. Go east."), view("Attic\nDusty."))
    assert ("bayou", "exit to east") in found


def test_exits_are_directions_after_the_first_sentence_even_inside_a_word():
    found = edges(view("North Hall\nYou came from the west. A cupboard stands.", "Go southeast."))
    exits = {target.removeprefix("exit to ") for source, target in found if source == "north hall"}
    assert exits == {"up", "south", "east", "southeast"}


def test_you_have_each_inventory_line_less_its_first_word_until_it_is_gone():
    holding = view("Hall\nBare.", inventory="You are carrying:\n  A shiny coin\n  bread")
    assert edges(holding) == {("you", "hall"), ("you", "shiny coin"), ("you", "bread")}
    assert edges(holding, view("Hall\nBare.")) == {("you", "hall")}


def test_a_move_by_a_direction_joins_two_rooms():
    hall = view("Hall\nBare.")
    for command in ("north", "go n"):
        assert ("hall", "attic") in edges(hall, view("Attic\nBare.", command=command))
    assert ("hall", "attic") not in edges(hall, view("Attic\nBare.", command="pray"))
    assert ("hall", "hall") not in edges(hall, view("Hall\nBare.", command="north"))


def test_objects_are_the_texts_nouns_that_examine_knows_one_for_each_reply():
    examined = []
    seen = view("Hall\nA brass lantern, under the sky.", "Take a sword.", examined=examined)
    graph = KnowledgeGraph()
    assert graph.interactive_objects(seen) == ["lantern", "sword", "all"]
    assert sorted(examined) == ["brass", "lantern", "sky", "sword"]
    assert {("lantern", "hall"), ("sword", "hall"), ("all", "hall")} <= set(
        read_edges(graph.update(seen)["graph"])
    )


def test_the_mask_has_the_dictionarys_words_in_any_nodes_name_and_all():
    graph = KnowledgeGraph()
    assert graph.update(view("It is pitch black."))["mask"] == "all"
    carrying = "You have:\n a brass lanternette"
    fields = graph.update(view("Hall\nBare. Go north.", inventory=carrying))
    assert fields["mask"] == "all brass exit lanternette north"


def test_in_zork_it_survives_a_save_and_starts_each_episode_empty(suite):
    env = loga_pl.TextGameEnv("zork1", fields=KnowledgeGraph())
    opening, _ = env.reset()
    assert "mailbox -> west of house" in opening["graph"] and opening["command"] == "look"
    for command in ("open mailbox", "take leaflet", "north"):
        obs, *_ = env.step(command)
    assert {("you", "leaflet"), ("west of house", "north of house")} <= {*read_edges(obs["graph"])}
    other = env.sibling()
    other.load_state_dict(env.state_dict())
    assert other.step("east")[0] == env.step("east")[0]
    assert env.reset()[0] == opening
    templates, words, *_ = json.loads(opening["vocabulary"])
    assert "put OBJ in OBJ" in templates and "mailbo" in words
