"""What a plug-in is given, and what it may not see."""

import numpy as np
import pytest
import torch

import loga_pl
from loga_pl.errors import UserError
from loga_pl.exploration import Bonus, Explorer, Restart
from loga_pl.networks import DRRN
from loga_pl.state import ObservationBuilder, StateHash
from tests.programs import assert_same_run, curves, episodes, here, resume, small, stop_at, summary
from tests.training.test_trainer import assert_same_weights, fit, small_data, small_model

pytestmark = pytest.mark.usefixtures("in_tmp_path")
HERE = "tests.training.test_plug_ins"


class StepsSoFar(Bonus):
    def __init__(self):
        self.steps, self.lengths = {}, []

    def start_episode(self, game, observation):
        assert "Quay" in observation.look
        if game in self.steps:
            self.lengths.append(self.steps[game])
        self.steps[game] = 0

    def reward(self, game, transition):
        self.steps[game] += 1
        return 1000 * self.steps[game]


def test_a_bonus_sees_each_games_episodes_and_reaches_the_batches():
    bonus, seen = StepsSoFar(), []

    class Watching(loga_pl.LoGModule):
        def on_train_batch_start(self, batch, batch_idx):
            seen.extend((batch.bonuses[batch.lengths > 1, :2] // 1000).tolist())

    trainer = fit(30, small_model(Watching), small_data(bonus=bonus))
    lengths = [row[7] for row in trainer.datamodule.recorder.history.episodes]
    assert len(bonus.lengths) > 10 and bonus.lengths == lengths[: len(bonus.lengths)]
    assert seen and all(second == first + 1 for first, second in seen)


class Shortcut(Explorer):
    def act(self, game, observation, policy):
        return Restart(("north", "west", "turn wheel"))


def test_an_explorers_returns_are_counted_and_its_run_is_marked(tmp_path):
    assert here(*small(tmp_path, 5, f"--data.explorer={HERE}.Shortcut")) == 0
    record = summary(tmp_path)
    assert (record["env_steps"], record["final_score"]) == (5 * 4 * 3, 5)
    assert record["protocol"]["env_steps"] == record["env_steps"]
    assert record["exploring_episodes"] and record["agent"] == "log-modified"


def test_the_frontier_is_one_explorer(tmp_path, refused):
    named = ["--data.explorer=loga_pl.exploration.Frontier", "--data.explorer.pace=2"]
    assert here(*small(tmp_path / "named", 12, *named)) == 0
    assert here(*small(tmp_path / "short", 12, "--data.frontier.pace=2")) == 0
    assert_same_run(tmp_path / "named", tmp_path / "short")
    assert "Keep one" in refused(*small(tmp_path / "both", 1, "-c", "frontier", *named))


class Objects(ObservationBuilder):
    names, needs_actions = ("objects", "steps"), True

    def reset(self):
        self.steps = 0

    def update(self, view):
        self.steps += 1
        objects = sorted({name for action in view.actions for name in action.objects})
        return {"objects": " ".join(objects), "steps": str(self.steps)}

    def state_dict(self):
        return {"steps": self.steps}

    def load_state_dict(self, state):
        self.steps = state["steps"]


class Reader(DRRN):
    """Its Q depends on an added field, and on each action's template."""

    met = set()  # noqa: RUF012

    def encode(self, inputs):
        texts, index = inputs.field("objects")
        steps = np.array([*map(float, inputs.field("steps")[0])])[inputs.field("steps")[1]]
        self.met.update((a.template, a.objects) for a in inputs.actions)
        self.met.update(texts)
        slots = np.array([action.template.count("OBJ") for action in inputs.actions])
        return super().encode(inputs), steps + np.array([*map(len, texts)])[index], slots

    def q_values(self, encoding, states, actions):
        more = torch.tensor(encoding[1][states] * encoding[2][actions] / 10).float()
        return super().q_values(encoding[0], states, actions) + more

    def q_values_to_teach(self, encoding, states, actions):
        return self.q_values(encoding, states, actions), 0.0


@pytest.mark.parametrize(
    "more", [["--data.workers=1"], ["--data.frontier={lesson_every: 4, pace: 2}"]]
)
def test_added_fields_and_templates_reach_the_network_and_survive_a_resume(tmp_path, more):
    flags = [f"--data.fields={HERE}.Objects", f"--model.network={HERE}.Reader", *more]
    flags += ["--model.network.inverse_dynamics=false", "--model.network.size=16"]
    assert here(*small(tmp_path / "straight", 20, *flags)) == 0
    assert here(*small(tmp_path / "halves", 20, *flags, stop_at(11))) == 0
    Reader.met.clear()
    assert here(*resume(tmp_path / "halves", 20)) == 0
    assert_same_run(tmp_path / "straight", tmp_path / "halves")
    assert {"wheel", ("turn OBJ", ("wheel",)), ("north", ())} <= Reader.met
    assert ("turn wheel", ()) not in Reader.met
    agent = loga_pl.Agent(tmp_path / "halves/best.ckpt")
    obs, info = agent.make_env().reset()
    assert obs["steps"] == "1" and agent.act(obs, info) == "north"
    with pytest.raises(UserError, match="make_env"):
        agent.act(*loga_pl.TextGameEnv().reset())


class Peeking(StateHash):
    size = 2

    def update(self, view):
        return view.probe.after("north").variables()[:2]


class Oracle(Peeking):
    oracle = True


def test_only_a_declared_oracle_sees_hidden_state_and_its_record_says_so(tmp_path):
    with pytest.raises(AttributeError, match="oracle = True"):
        loga_pl.TextGameEnv(state_hash=Peeking()).reset()
    assert here(*small(tmp_path, 1, f"--data.state_hash={HERE}.Oracle")) == 0
    assert summary(tmp_path)["oracle"]


SCHEDULE = ["--optimizer=AdamW", "--optimizer.lr=3e-3", "--optimizer.weight_decay=0.5"]
SCHEDULE += ["--lr_scheduler=ExponentialLR", "--lr_scheduler.gamma=0.9"]


def rates(folder):
    return dict(curves(folder)["lr-AdamW"])


def test_a_schedulers_rate_is_right_after_a_resume(tmp_path):
    flags = [*SCHEDULE, "--trainer.callbacks=LearningRateMonitor"]
    straight, halves = tmp_path / "straight", tmp_path / "halves"
    assert here(*small(straight, 20, *flags)) == 0
    assert here(*small(halves, 8, *flags)) == 0
    assert here(*resume(halves, 20)) == 0
    assert_same_run(straight, halves)
    assert rates(halves)[14] == pytest.approx(3e-3 * 0.9**14)
    assert here(*resume(halves, 30, "--optimizer.lr", 1e-2, "--lr_scheduler.gamma=0.8")) == 0
    assert rates(halves)[24] == pytest.approx(1e-2 * 0.8**24)
    assert len(summary(halves)["changes"]) == 2 and episodes(halves)


def test_an_optimizer_takes_the_recipes_rate_and_python_names_it_alike():
    adamw = {"class_path": "AdamW", "init_args": {"weight_decay": 0.5}}
    sizes = {"network": {"init_args": {"size": 16}}}
    named, _ = loga_pl.from_config("paper", optimizer=adamw, model=sizes)
    passed, _ = loga_pl.from_config("paper", model=sizes)
    settings = {k: v for k, v in passed.hparams.items() if k not in ("network", "optimizer")}
    adamw["class_path"] = "torch.optim.AdamW"
    passed = loga_pl.LoGModule(passed.network, optimizer=adamw, **settings)
    one, other = fit(3, named), fit(3, passed)
    (group,) = one.optimizers[0].param_groups
    assert (group["lr"], group["weight_decay"]) == (1e-4, 0.5)
    assert_same_weights(one, other)


class Closed(loga_pl.LoGModule):
    def __init__(self):
        super().__init__()


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--model=nowhere.Thing"], "Cannot import nowhere.Thing"),
        (["--model=torch.nn.Linear"], "not a subclass"),
        ([f"--model={HERE}.Closed", "--optimizer=SGD"], "takes no optimizer"),
        ([f"--model={HERE}.Closed", "--model.discount=1"], "--model.discount"),
        ([f"--data.bonus={HERE}.Shortcut"], "Bonus"),
    ],
)
def test_a_part_that_does_not_fit_is_named(refused, flags, named):
    assert named in refused("fit", *flags)
