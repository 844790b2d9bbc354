import json
import shutil
from xml.etree import ElementTree

import pytest

from loga_pl.accounts.account import account_of
from loga_pl.accounts.ledger import RECENT, Ledger, loops_in, rewards_in
from loga_pl.accounts.telling import headline, room_map, tables
from loga_pl.envs.experience import Episode
from tests.programs import curves, episodes, here, small

AWKWARD = "<b>[x](y) *a* | \\N &amp;"
PLACES = {0: ("Hall", (("north", AWKWARD),)), 1: (AWKWARD, (("south", "Hall"),)), 2: ("Pit", ())}


def episode(end, *steps):
    """Each step is a command, and the location and score after it."""
    commands, locations, scores = zip(("", 0, 0), *steps, strict=True)
    transcript = [(c, f"You {c}.", score) for c, score in zip(commands, scores, strict=True)]
    return Episode(scores[-1], max(scores), len(steps), 2, end, transcript, locations, PLACES)


FIDGET = [("drop egg", 1, 5), ("take egg", 1, 5)] * 4
STUCK = episode("step_limit", ("north", 1, 0), ("take egg", 1, 5), *FIDGET)
DEAD = episode("game_over", ("down", 2, 2), ("jump", 2, 2))


def account(*played):
    ledger = Ledger(step_limit=10)
    for number, each in enumerate(played, 1):
        ledger.add(each, 100 * number)
    return account_of(ledger)


def test_a_worked_example():
    found = account(DEAD, STUCK, STUCK, STUCK)
    assert [[*each.values()] for each in found["rewards"]] == [
        [0, 2, "down", 100, 0.25, 1],
        [2, 5, "take egg", 200, 0.75, 2],
    ]
    death = {"room": "Pit", "command": "jump", "reply": "You jump.", "share": 0.25}
    assert found["endings"] == [death]
    assert found["loops"] == [{"commands": ("drop egg", "take egg"), "share": 27 / 32}]
    assert [(room["share"], room["time"] * 32) for room in found["rooms"]] == [
        (1, 4),
        (0.25, 1),
        (0.75, 27),
    ]
    assert headline(found) == (
        "The last 4 episodes average 4.2 points and 8 steps. Half have their last reward by step "
        "2. After that they play: drop 50%, take 50%."
    )


def test_points_that_are_won_back_are_no_reward_but_those_after_a_death_are():
    commands = ["", "put egg", "take egg", "put all", "take egg", "down", "jump", "take gem"]
    locations, rooms = [7, 7, 7, 7, 7, 8, 9, 9], {7: 0, 8: 1, 9: 2}
    assert rewards_in(commands, locations, rooms, [0, 5, 0, 11, 6, 31, 21, 23]) == {
        (7, 5, 0): (1, "put egg"),
        (7, 6, 0): (3, "put all"),
        (7, 25, 0): (5, "down"),
        (9, 2, 0): (7, "take gem"),
    }


def test_a_death_is_no_room_and_episodes_with_no_reward_are_counted_apart():
    fall = episode("game_over", ("down", 2, 0))
    assert [room["name"] for room in account(fall)["rooms"]] == ["Hall"]
    assert headline(account(fall)).endswith("None gets a reward. They play: (direction) 100%.")
    assert "Of the 1 that get a reward, half have their last by step 2" in headline(
        account(fall, fall, STUCK)
    )


def test_rooms_that_share_a_name_keep_their_own_rewards():
    vaults = {1: ("Vault", (("east", "Vault"),)), 2: ("Vault", (("north", "Hall"),))}
    played = episode("step_limit", ("down", 1, 0), ("east", 2, 5), ("north", 0, 10))
    found = account(played._replace(places=PLACES | vaults))
    assert [(each["room"], each["command"]) for each in found["rewards"]] == [
        (1, "east"),
        (2, "north"),
    ]


def test_a_reward_that_recent_episodes_miss_is_still_listed():
    found = account(DEAD, *[STUCK] * RECENT)
    assert [each["share"] for each in found["rewards"]] == [0, 1] and not found["endings"]
    assert "dashed" in room_map(found).source


@pytest.mark.parametrize(
    ("commands", "loops"),
    [("abcabd", {}), ("aaa", {}), ("xaaaay", {("a",): 4}), ("cabcabca", {("a", "b", "c"): 8})],
)
def test_loops(commands, loops):
    assert loops_in(commands, [0] * len(commands)) == loops
    assert loops_in(commands, range(len(commands))) == {}  # a corridor is no loop


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_game_text_stays_text():
    found = account(STUCK)
    picture = ElementTree.fromstring(room_map(found).pipe(format="svg"))
    assert AWKWARD in [text.text.strip() for text in picture.iterfind(".//{*}text")]
    page = "\n".join(table.markdown() for table in tables(found))
    assert "<b>" not in page.replace("\\<", "") and "[x](y)" not in page


def test_a_run_has_one_in_its_report_and_in_tensorboard(tmp_path, capsys):
    assert here(*small(tmp_path, 60, "--data.step_limit=20")) == 0
    found, rows = (
        json.loads((tmp_path / "account.json").read_text())["tidemill"],
        episodes(tmp_path),
    )
    assert found["episodes"] == len(rows)
    collected = sum(each["points"] * each["share"] for each in found["rewards"])
    assert collected == pytest.approx(sum(int(row["score"]) for row in rows) / len(rows))
    assert collected > 0 and headline(found) in curves(tmp_path)["account/text_summary"][-1][1]
    assert ("map" in curves(tmp_path)) == bool(shutil.which("dot"))

    assert here("report", tmp_path) == 0
    (page,) = (tmp_path / "accounts").glob("*.md")
    assert f"accounts/{page.name}" in (tmp_path / "report.md").read_text()
    assert "Rewards found" in page.read_text() and "Quay" in page.with_suffix(".dot").read_text()
    (tmp_path / "account.json").write_text('{"tidemill": {"parts": 1}}')
    assert here("report", tmp_path) == 0 and not page.exists()
