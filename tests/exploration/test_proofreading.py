"""A demonstration is put in a fresh finder's words, on the real emulator."""

import pytest

from loga_pl import TextGameEnv
from loga_pl.exploration.frontier.demonstrations import Demonstration
from loga_pl.exploration.frontier.replaying import proofread

WIN = ["north", "west", "turn wheel", "east", "down", "east", "north", "west", "take ledger"]
SETTINGS = {"game": "tidemill"}


def demonstration_of(commands, score=50):
    return Demonstration(score, len(commands), [(None, command) for command in commands])


def test_a_synonym_becomes_the_offered_command_among_the_offered_menu():
    read = proofread(demonstration_of(["n", *WIN[1:-1], "get ledger"]), SETTINGS)
    assert read.rank == (50, True, -9) and [command for _, command in read.examples] == WIN
    env = TextGameEnv(**SETTINGS)
    _, info = env.reset()
    for seen, command in read.examples:
        assert list(seen.actions) == info["valid_actions"]
        *_, info = env.step(command)
    assert proofread(read, SETTINGS) == read


def test_a_command_with_no_synonym_joins_the_menu():
    (seen, command), *_ = proofread(demonstration_of(["examine me", *WIN]), SETTINGS).examples
    assert command == "examine me" and seen.actions[-1] == command and "north" in seen.actions


@pytest.mark.parametrize(
    "demonstration",
    [demonstration_of(WIN, score=49), demonstration_of(WIN[:-1]), demonstration_of([*WIN, "wait"])],
)
def test_a_demonstration_that_ends_otherwise_stands(demonstration):
    assert proofread(demonstration, SETTINGS) is demonstration
