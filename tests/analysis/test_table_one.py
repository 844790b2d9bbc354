"""Which published row stands beside which agent, and Table 1 across experiments."""

from tests.analysis.reporting import report, seeds

KG = {"protocol": {"env_steps": 1600, "invalid_limit": 11}}


def test_the_papers_rows_go_to_the_agents_that_its_code_ran(tmp_path):
    for agent in ("log", "log-joint", "log-no-text", "log-joint-no-text"):
        seeds(tmp_path, [10, 20], agent=agent)
    written = report(tmp_path)
    figures = {key[2]: row["paper_avg"] for key, row in written.rows.items() if key[1] == "zork1"}
    assert figures == {
        "log": "51.2",
        "log-joint": "51.2",
        "log-no-text": "",
        "log-joint-no-text": "4.13",
    }
    (leads,) = written.tables("lead")
    assert [row["In the paper"] for row in leads] == ["-", "-", "47.07"]
    assert "log-joint's one hash" in written.text and not written.tables("Table 1, recipe")


def test_table_one_joins_agents_that_have_their_own_budgets_and_says_which(tmp_path):
    seeds(tmp_path, [10, 20])
    seeds(tmp_path, [30, 40], agent="mprc-dqn", protocol={"env_steps": 400})
    seeds(tmp_path, [1, 3], agent="kg-a2c", **KG)
    seeds(tmp_path, [5], agent="drrn", protocol={"step_limit": 50})  # another task
    seeds(tmp_path, [5], agent="inv-dy", **KG)  # and for this agent, so is this
    seeds(tmp_path, [5], agent="obs-hash", recipe="paper")
    written = report(tmp_path)
    (table,) = written.tables("Table 1, recipe default (Avg)")
    rows = {row.pop("Game"): row for row in table}
    assert {agent: cell.removesuffix(" (in-sample)") for agent, cell in rows["zork1"].items()} == {
        "log": "15.0 ± 7.1",
        "log (paper)": "51.2",
        "mprc-dqn": "35.0 ± 7.1",
        "mprc-dqn (paper)": "38.3",
        "kg-a2c": "2.00 ± 1.41",
        "kg-a2c (paper)": "33.6",
    }
    assert list(rows["Game steps"].values())[::2] == ["800", "400", "1,600"]
    assert set(rows["normalised"].values()) == set(rows["zork3"].values()) == {"-"}
    assert "100 valid steps or 11 invalid in a row" in written.text
    assert "Table 1, recipe default" in written.latex and "recipe paper (" not in written.text
