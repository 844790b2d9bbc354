"""A score stands only beside the same metric under the same protocol, and with its warnings."""

import pytest

from tests.analysis.reporting import FRONTIER, record, report, seeds

PAPER = {"Avg": 51.2, "Max": 107}  # log on Zork I


def levels(figure):
    """Where each curve ends, and the height of each dotted line."""
    lines = figure.axes[0].lines
    return [
        [line.get_ydata()[-1] for line in lines if (line.get_linestyle() == ":") == dotted]
        for dotted in (False, True)
    ]


@pytest.mark.parametrize(
    ("options", "metric", "ours"),
    [({}, "Avg", 10), ({"config": FRONTIER}, "Max", 20), ({"exploring_episodes": True}, "Max", 20)],
)
def test_a_curve_is_drawn_against_the_papers_figure_in_its_own_metric(
    tmp_path, figures, options, metric, ours
):
    record(tmp_path, 10, **options)
    report(tmp_path)
    assert len(figures) == 2
    for figure in figures.values():
        assert levels(figure) == [[ours], [PAPER[metric]]]
        assert figure.axes[0].get_ylabel() == metric and figure.axes[0].get_ylim()[0] <= 0
        assert f"paper's {metric}, after 800,000 steps" in figure.legends[0].texts[-1].get_text()


def test_each_of_the_papers_tables_holds_one_metric(tmp_path):
    record(tmp_path, 10, config=FRONTIER)
    record(tmp_path, 30, agent="drrn", config=FRONTIER)
    written = report(tmp_path)
    found = {
        metric: list(written.tables(f"variants ({metric})")[0][0].values())[1:]
        for metric in ("Avg", "Max", "Validation")
    }
    assert found == {
        "Avg": ["30.0", "39.4", "10.0", "51.2"],
        "Max": ["60.0", "53", "20.0", "107"],
        "Validation": ["31.0", "11.0"],
    }


def test_a_lead_in_validation_has_no_lead_in_the_paper_beside_it(tmp_path):
    record(tmp_path, 10, config=FRONTIER, validation_score=71)
    record(tmp_path, 20, agent="drrn", config=FRONTIER)
    ((lead,),) = report(tmp_path).tables("lead in Validation")
    assert lead["log's lead"] == "50.0" and "In the paper" not in lead


def test_one_exploring_agent_has_all_of_them_judged_by_validation(tmp_path):
    record(tmp_path, 10, validation_score=71)
    explorer = {"data": {"explorer": {"class_path": "my.Explorer"}}}
    record(tmp_path, 20, agent="mine", config=explorer, exploring_episodes=True)
    written = report(tmp_path)
    assert written.tables("lead in Validation")[0][0]["log's lead"] == "50.0"
    notes = {row["Agent"]: row["Notes"] for row in written.tables("Mean")[0]}
    assert "explorations" in notes["mine"] and "explorations" not in notes["log"]


@pytest.mark.parametrize(
    ("protocol", "why"),
    [
        ({"step_limit": 500}, "500-step episodes"),
        ({"action_set": "extended"}, "extended actions"),
        ({"game_seed": "random"}, "random game seeds"),
    ],
)
def test_another_task_gets_no_published_figure(tmp_path, figures, protocol, why):
    for agent in ("log", "drrn"):
        record(tmp_path, 10, agent=agent, protocol=protocol)
    written = report(tmp_path)
    assert not any(figure in written.text + written.latex for figure in ("51.2", "107", "11.8"))
    assert f"not shown, since it did not use {why}." in written.text
    assert not any(row["paper_avg"] or row["paper_max"] for row in written.rows.values())
    assert all(levels(figure)[1] == [] for figure in figures.values())


def test_the_papers_budget_is_stated_beside_ours(tmp_path):
    record(tmp_path, 10, protocol={"game_seed": 7})
    written = report(tmp_path)
    for text in (written.text, written.latex):
        assert "800 game steps" in text and "800,000 game steps" in text and "51.2" in text
        assert "trial commands" in text and "probes" in text
    assert written.rows["1", "zork1", "log"]["paper_env_steps"] == "800000"


def test_a_story_that_only_shares_a_name_gets_no_published_figure(tmp_path):
    record(tmp_path, 10, game_max_score=20)
    assert "51.2" not in report(tmp_path).text


def test_only_agents_that_were_run_have_published_figures(tmp_path, figures):
    record(tmp_path, 10, agent="drrn")
    written = report(tmp_path)
    headings = {name for table in written.tables() for name in table[0] if "(paper)" in name}
    assert headings == {"drrn (paper)"} and "Table 2" not in written.text
    assert levels(figures["experiment-1-by-steps"]) == [[10], [39.4]]


def test_a_mean_of_few_episodes_says_so_wherever_it_stands(tmp_path, figures, capsys):
    record(tmp_path, 10, episodes=4)
    record(tmp_path, 20, seed=1)
    record(tmp_path, 10, agent="drrn", episodes=100)
    written = report(tmp_path)
    for title in ("Mean", "95% intervals", "lead", "variants (Avg)"):
        assert str(written.tables(title)).count("Avg of only 4 episodes") == 1, title
    assert "only" not in str(written.tables("variants (Max)"))
    assert "Avg of only 4 episodes: zork1 log" in capsys.readouterr().out
    assert "as few as 4" in figures["experiment-1-by-steps"].get_suptitle()
    assert [written.rows["1", "zork1", a]["avg_episodes"] for a in ("log", "drrn")] == ["4", "100"]


@pytest.mark.parametrize(
    "sign",
    [
        {"oracle": True},
        {"config": {"data": {"state_hash": {"class_path": "loga_pl.state.WorldState"}}}},
        {"config": {"data": {"state_hash": {"class_path": "loga_pl.state.TrueRoomGraph"}}}},
    ],
)
def test_an_oracle_is_marked(tmp_path, figures, sign):
    record(tmp_path, 10, oracle=False)
    record(tmp_path, 20, agent="mine", **sign)
    written = report(tmp_path)
    assert all(str(table).count("oracle") == 1 for table in written.tables("Avg"))
    assert [written.rows["1", "zork1", a]["oracle"] for a in ("log", "mine")] == ["False", "True"]
    legend = [text.get_text() for text in figures["experiment-1-by-steps"].legends[0].texts]
    assert legend[:2] == ["log", "mine (oracle)"]


@pytest.mark.parametrize(
    ("options", "marked"),
    [
        ({}, True),
        ({"recipe": "frontier", "config": FRONTIER}, True),
        ({"recipe": "paper", "protocol": {"action_set": "extended"}}, True),
        ({"recipe": "paper"}, False),
    ],
)
def test_games_that_shaped_the_settings_are_marked(tmp_path, figures, options, marked):
    for game in ("zork1", "gold"):
        seeds(tmp_path, [10], game=game, **options)
    notes = [row.get("Notes", "").split("; ")[0] for row in report(tmp_path).tables("Mean")[0]]
    expected = ["in-sample", "partly in-sample"] * marked
    assert [note for note in notes if "in-sample" in note] == expected
    titles = [axes.get_title() for axes in figures["experiment-1-by-steps"].axes]
    assert titles == ["zork1" + " (in-sample)" * marked, "gold"]
