"""Which runs make one experiment."""

import pytest

from tests.analysis.reporting import record, report, seeds

EARLY = {"class_path": "pytorch_lightning.callbacks.EarlyStopping", "init_args": {"patience": 2}}
RULES = {"time_limit": {"max_time": "00:00:01:00"}, "early_stopping": {"callbacks": [EARLY]}}


def test_only_like_runs_are_pooled(tmp_path):
    record(tmp_path, 10)
    record(tmp_path, 20, seed=1, protocol={"step_limit": 500})
    record(tmp_path, 30, seed=2, config={"model": {"discount": 0.5}})
    record(tmp_path, 40, seed=3, config={"model": {"network": {"attention": False}}})
    record(tmp_path, 50, seed=4, config={"model": {"network": {"size": 64}}})
    record(tmp_path, 10, name="zork1-log-0 copy")
    written = report(tmp_path)
    assert written.means() == [10, 20, 30, 50] and written.means(agent="log (2)") == [40]
    assert "With model.discount 0.5, model.network.size 8." in written.text
    assert "repeats seed 0" in written.text
    assert "| log (2) | model.network.attention False |" in written.text


UNLIKE = [
    ("code", {"versions": {"code": "aaaa"}}, {"versions": {"code": "bbbb"}}, "bbbb"),
    ("code", {"versions": {"code": "aaaa"}}, {"versions": {"code": "aaaa+bbbb"}}, "aaaa+bbbb"),
    ("code", {"versions": {"commit": "a" * 40}}, {"versions": {"commit": "b" * 40}}, "b" * 7),
    ("code", {}, {"versions": {"code": "bbbb"}}, "bbbb"),
    ("accelerator", {}, {"hardware": {"accelerator": "cuda"}}, "cuda"),
    ("story", {"story": "1111"}, {"story": "2222"}, "2222"),
]


@pytest.mark.parametrize(("kind", "one", "other", "named"), UNLIKE)
def test_runs_of_unlike_origin_are_pooled_only_on_request_and_in_the_open(
    tmp_path, figures, capsys, kind, one, other, named
):
    seeds(tmp_path, [100, 110], **one)
    record(tmp_path, 30, seed=2, **other)
    written = report(tmp_path)
    assert written.means() == [105, 30]
    assert f"Experiment 2 has another {kind}" in written.text and named in written.text

    capsys.readouterr()
    written = report(tmp_path, "--pool", kind)
    assert written.means() == [80] and written.rows["1", "zork1", "log"]["pooled"] == kind
    for text in (written.text, written.latex, " ".join(capsys.readouterr().out.split())):
        assert f"-pool {kind} asked" in text and f"{named} (1 run)" in text
    assert f"differ in {kind}" in figures["experiment-1-by-steps"].get_suptitle()


def test_a_commit_does_not_part_runs_of_the_same_source(tmp_path):
    record(tmp_path, 10, versions={"code": "aaaa", "commit": "1" * 40, "torch": "2.6"})
    record(tmp_path, 20, seed=1, versions={"code": "aaaa", "commit": "2" * 40, "torch": "2.7"})
    written = report(tmp_path)
    assert written.means() == [15] and "versions of torch: 2.6, 2.7" in written.text


def test_each_game_has_its_own_story(tmp_path):
    record(tmp_path, 35, story="1111")
    record(tmp_path, 35, game="mine", story="2222")
    record(tmp_path, 70, game="mine", seed=1, story="3333")
    written = report(tmp_path)
    assert written.means("mine") == [35, 70] and written.means("normalised") == [0.3, 1]


def test_an_edited_maximum_parts_even_records_with_no_fingerprint(tmp_path):
    record(tmp_path, 10, game="mine")
    record(tmp_path, 20, game="mine", seed=1, game_max_score=99)
    assert report(tmp_path).means("mine") == [10, 20]


def stopped(why, steps):
    return {"ended": why, "finished": False, "env_steps": steps}


@pytest.mark.parametrize("why", RULES)
def test_runs_stopped_on_purpose_count_with_the_others_under_their_rule(tmp_path, figures, why):
    config = {"trainer": RULES[why]}
    record(tmp_path, 100, ended="budget")
    record(tmp_path, 10, seed=1, config=config, **stopped(why, 200))
    record(tmp_path, 20, seed=2, config=config, **stopped(why, 300))
    record(tmp_path, 60, seed=3, config=config, ended="budget")
    record(tmp_path, 999, seed=4, config=config, **stopped(None, 400))
    written = report(tmp_path)
    assert written.means() == [100, 30]
    whole, cut = written.tables("Mean")
    assert "stopped" not in str(whole)
    assert "2 of 3 stopped early, at 200 to 300 steps; 1 left out" in cut[0]["Notes"]
    assert f"| zork1-log-1 | {why.replace('_', ' ')} | 200 of 800 |" in written.text
    row = written.rows["2", "zork1", "log"]
    assert [row[key] for key in ("stopped_early", "played_min", "played_max")] == [
        "2",
        "200",
        "800",
    ]
    assert "up to 800 game steps" in figures["experiment-2-by-steps"].get_suptitle()


def test_a_limit_that_stopped_no_run_parts_none(tmp_path):
    record(tmp_path, 10, config={"trainer": RULES["time_limit"]})
    record(tmp_path, 20, seed=1)
    assert report(tmp_path).means() == [15]


def test_a_stop_that_no_config_explains_is_kept_from_whole_runs(tmp_path):
    record(tmp_path, 100)
    record(tmp_path, 10, seed=1, **stopped("early_stopping", 200))
    assert report(tmp_path).means() == [100, 10]


def test_a_run_may_have_had_no_budget(tmp_path):
    record(tmp_path, 10, protocol={"env_steps": None}, **stopped("time_limit", 1234))
    record(tmp_path, 10, seed=1, protocol={"env_steps": None}, **stopped(None, 50))
    written = report(tmp_path)
    assert written.means() == [10] and "no limit on game steps" in written.text
    assert "after 1,234 game steps" in written.text and "| unfinished | 50 |" in written.text


PLUG_INS = [
    {"model": {"class_path": "my.DoubleQ", "init_args": {"tau": 0.01}}},
    {"model": {"td_target": {"class_path": "my.Target", "init_args": {"every": 5}}}},
    {"model": {"extra_losses": [{"class_path": "my.Loss", "init_args": {"weight": 2}}]}},
    {"model": {"network": {"encoder": {"size": 4}}}},
    {"model": {"discount_schedule": [0.5, 0.9]}},
    {"optimizer": {"class_path": "torch.optim.AdamW", "init_args": {"betas": [0.9, 0.99]}}},
    {"lr_scheduler": {"class_path": "torch.optim.lr_scheduler.ExponentialLR"}},
    {"data": {"bonus": {"class_path": "my.Bonus"}}},
    {"data": {"explorer": {"class_path": "my.Explorer"}}},
    {"data": {"fields": [{"class_path": "my.History"}]}},
]


@pytest.mark.parametrize("config", PLUG_INS, ids=str)
def test_a_plug_in_makes_another_agent_in_the_same_experiment(tmp_path, config):
    seeds(tmp_path, [30, 31, 32])
    seeds(tmp_path, [10, 11, 12], agent="mine", config=config)
    record(tmp_path, 99, seed=3, config=config)  # under log's name
    written = report(tmp_path)
    assert {experiment for experiment, *_ in written.rows} == {"1"}
    assert written.means() == [31] and written.means(agent="log (2)") == [99]
    assert "| zork1 | mine | log is ahead | 20.0 [" in written.text


@pytest.mark.parametrize(
    "name", ["learning_rate", "temperature", "curiosity", "novelty", "reward_exponent"]
)
def test_a_recipes_setting_makes_another_experiment(tmp_path, name):
    record(tmp_path, 10)
    record(tmp_path, 20, seed=1, config={"model": {"init_args": {name: 0}}})
    record(tmp_path, 30, seed=2, config={"data": {"frontier": {"pace": 16}}})
    record(tmp_path, 40, seed=3, config={"data": {"frontier": {"pace": 20}}})
    assert report(tmp_path).means() == [10, 20, 30, 40]


def test_a_config_that_predates_a_setting_equals_one_that_leaves_it_empty(tmp_path):
    record(tmp_path, 10)
    model = {
        "class_path": "loga_pl.LoGModule",
        "init_args": {"td_target": None, "extra_losses": []},
    }
    data = {"bonus": None, "explorer": None, "fields": [], "frontier": None}
    record(tmp_path, 20, seed=1, config={"model": model, "data": data, "optimizer": None})
    assert report(tmp_path).means() == [15]
