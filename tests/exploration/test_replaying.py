"""Known commands become a demonstration in the offered words, on the real emulator."""

from loga_pl import TextGameEnv
from loga_pl.exploration.frontier.replaying import demonstrate

WIN = ["north", "west", "turn wheel", "east", "down", "east", "north", "west", "take ledger"]
SETTINGS = {"game": "tidemill"}


def wait(seen, location):
    return "wait"


def test_a_synonym_becomes_the_offered_command_among_the_offered_menu():
    shown = demonstrate(["n", *WIN[1:-1], "get ledger"], SETTINGS, 100, wait)
    assert shown.rank == (50, True, -9) and [command for _, command in shown.examples] == WIN
    env = TextGameEnv(**SETTINGS)
    _, info = env.reset()
    for seen, command in shown.examples:
        assert list(seen.actions) == info["valid_actions"]
        *_, info = env.step(command)


def test_a_command_with_no_synonym_joins_the_menu():
    (seen, command), *_ = demonstrate(["examine me", *WIN], SETTINGS, 100, wait).examples
    assert command == "examine me" and seen.actions[-1] == command and "north" in seen.actions
