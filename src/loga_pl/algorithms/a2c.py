"""KG-A2C: advantage actor-critic over commands that it composes itself."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from loga_pl.algorithms.a2c_losses import (
    Labels,
    Returns,
    log_chance,
    slot_shares,
    validity_and_entropy,
)
from loga_pl.algorithms.on_policy import OnPolicy
from loga_pl.envs.experience import Observation
from loga_pl.errors import require_within
from loga_pl.exploration import Bonus, Novelty
from loga_pl.exploration.policy import boltzmann, draw
from loga_pl.games.actions import fill, marked, parse_action
from loga_pl.networks.actor_critic import ActorCritic, Appraisal, Dropout
from loga_pl.networks.decoder import Decoding, Grammar, read_grammar
from loga_pl.networks.encoded import offsets_of, take
from loga_pl.networks.transfer import ship, to_device
from loga_pl.replay.rollout import Decision, Rollout
from loga_pl.state import KnowledgeGraph

NETWORK: Any = {"class_path": "loga_pl.networks.ActorCritic"}


class Choice(NamedTuple):
    numbers: tuple[int, int, int]  # a template and two words, whether it has slots for them or not
    dropout: Dropout | None


class KGA2C(OnPolicy):
    """A2C with losses that favour the parts of valid actions. The defaults are its authors'.

    Args:
        network: The actor and the critic.
        discount: For each game step, valid or not.
        value_weight: Of the squared error of the value.
        template_weight: Of the loss that favours the templates of valid actions.
        object_weight: Of the loss that favours their objects.
        entropy_weight: Of the decoders' entropy, which is rewarded.
        reward_exponent: Learn from the game's rewards to this power, with their signs kept.
        novelty: The weight of the count bonus in the reward. Scores never include it.
    """

    needs_fields = KnowledgeGraph.names
    needs_one_story = True  # Its decoders' classes are the story's templates and words.

    def __init__(
        self,
        network: ActorCritic = NETWORK,
        discount: float = 0.5,
        value_weight: float = 9.0,
        template_weight: float = 3.0,
        object_weight: float = 9.0,
        entropy_weight: float = 0.03,
        reward_exponent: float = 1.0,
        novelty: float = 0.0,
        learning_rate: float = 3e-3,
        gradient_clip_val: float | None = 40.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, gradient_clip_val=gradient_clip_val, **kwargs)
        self.discount, self.reward_exponent, self.novelty = discount, reward_exponent, novelty
        self.value_weight, self.entropy_weight = value_weight, entropy_weight
        self.template_weight, self.object_weight = template_weight, object_weight
        for name in ("discount", "reward_exponent"):
            require_within(f"model.{name}", getattr(self, name), 0, 1)
        weights = (f"{part}_weight" for part in ("value", "template", "object", "entropy"))
        for name in (*weights, "novelty"):
            require_within(f"model.{name}", getattr(self, name), 0, 1_000_000)
        self.network = self._built(ActorCritic, network, hash_count=0)

    def training_step(self, batch: Rollout, batch_idx: int) -> dict[str, Tensor]:
        network, stretches = self.network, batch.stretches
        runs = [[*(t.before for t in s.transitions), s.transitions[-1].after] for s in stretches]
        read = network.text(runs, [stretch.memory for stretch in stretches])
        ends = offsets_of([len(run) for run in runs])[1:] - 1
        seen, grammar = [each for run in runs for each in run[:-1]], _grammar(runs[0][0])
        choices: list[Choice] = [record for stretch in stretches for record in stretch.records]
        steps = np.array([s.first_step + i for s in stretches for i in range(len(s.records))])
        templates, first, second = np.array([choice.numbers for choice in choices]).T.copy()
        dropout = [choice.dropout for choice in choices if choice.dropout]
        returns = Returns.of(batch, self.discount, self.reward_exponent)
        shares, labels = slot_shares(grammar.slots[templates], steps), Labels.of(seen, grammar)
        returns, shares, labels = ship((returns, shares, labels), self.device)

        with torch.no_grad():
            after = network.appraise([run[-1] for run in runs], take(read, ends), grammar)
        played = take(read, np.delete(np.arange(len(read)), ends))
        now = network.appraise(seen, played, grammar, dropout)
        slots = self._slot_logits(now.decoding, templates, first, grammar, dropout)
        errors = returns.given(after.values) - now.values
        advantages = errors.detach()
        template = log_chance(now.template_logits, templates)
        objects = torch.stack([*map(log_chance, slots, (first, second), [labels.allowed] * 2)])
        fit, entropy = validity_and_entropy(now.template_logits, labels.valid_templates)
        each_slot = [torch.stack(validity_and_entropy(s, labels.valid_words)) for s in slots]
        slot_fit, slot_entropy = torch.stack(each_slot).mean(0)
        sums = {
            "template_policy": -(template * advantages).sum(),
            "value": self.value_weight * errors.square().sum(),
            "valid_templates": self.template_weight * fit,
            "valid_objects": self.object_weight * slot_fit,
            "entropy": -self.entropy_weight * (entropy + slot_entropy),
        }
        losses = {name: total / batch.games for name, total in sums.items()}
        losses["object_policy"] = -(objects * to_device(shares, errors) * advantages).sum()
        parts = {f"loss/{name}": loss.detach() for name, loss in losses.items()}
        total = torch.stack(list(losses.values())).sum()
        return {"loss": total, "train/value": now.values.detach().mean(), **parts}

    def _slot_logits(
        self,
        decoding: Decoding,
        templates: np.ndarray,
        first: np.ndarray,
        grammar: Grammar,
        dropout: Sequence[Dropout] = (),
    ) -> tuple[Tensor, Tensor]:
        logits, decoding = self.network.first_object(decoding, templates, grammar, dropout)
        return logits, self.network.second_object(decoding, first, grammar)

    @torch.no_grad()
    def remember(
        self, observations: Sequence[Observation], memories: Sequence[np.ndarray | None]
    ) -> list[Observation]:
        read = self.network.text([[seen] for seen in observations], memories).float().cpu().numpy()
        return [seen._replace(memory=row) for seen, row in zip(observations, read, strict=True)]

    def _appraise(self, seen: Sequence[Observation], dropout: Sequence[Dropout] = ()) -> Appraisal:
        """An observation that has no memory is taken for an episode's first."""
        seen = [s if s.memory is not None else self.remember([s], [None])[0] for s in seen]
        like = self.network.value.weight
        read = to_device(np.stack([each.memory for each in seen]), like).to(like.dtype)
        return self.network.appraise(seen, read, _grammar(seen[0]), dropout)

    @torch.no_grad()
    def decide(
        self,
        observations: Sequence[Observation],
        rngs: Sequence[np.random.Generator],
        greedy: bool = False,
    ) -> list[Decision]:
        network, grammar = self.network, _grammar(observations[0])
        drawn = list(map(network.draw_dropout, observations, rngs))
        dropout = [each for each in drawn if each]
        masks = [grammar.allowed(seen.fields["mask"]) for seen in observations]

        def choose(logits: Tensor, among: Sequence[Any]) -> list[int]:
            rows = zip(logits.cpu().numpy(), among, rngs, strict=True)
            return [draw(boltzmann(row[own], float(not greedy)), rng) for row, own, rng in rows]

        def words(logits: Tensor) -> tuple[list[str], np.ndarray]:
            pairs = list(zip(masks, choose(logits, [own for _, own in masks]), strict=True))
            return [mask[0][i] for mask, i in pairs], np.array([mask[1][i] for mask, i in pairs])

        now = self._appraise(observations, dropout)
        templates = np.array(choose(now.template_logits, [slice(None)] * len(rngs)))
        logits, decoding = network.first_object(now.decoding, templates, grammar, dropout)
        first_words, first = words(logits)
        second_words, second = words(network.second_object(decoding, first, grammar))
        forms = (grammar.templates[number] for number in templates)
        commands = map(parse_action, map(fill, forms, zip(first_words, second_words, strict=True)))
        numbers = zip(templates.tolist(), first.tolist(), second.tolist(), strict=True)
        return list(map(Decision, commands, map(Choice, numbers, drawn)))

    @torch.no_grad()
    def policy(self, observations: Sequence[Observation]) -> list[np.ndarray]:
        """The chance that it composes each valid action. The rest goes to other commands."""
        return [self._chances(seen) for seen in observations]

    def _chances(self, seen: Observation) -> np.ndarray:
        grammar, actions = _grammar(seen), [parse_action(marked(each)) for each in seen.actions]
        parts = [
            [grammar.numbers.get(each.template), *map(grammar.object_number, each.objects), 0, 0][
                :3
            ]
            for each in actions
        ]
        templates, first, second = np.array([[n or 0 for n in row] for row in parts]).T.copy()
        now, allowed = self._appraise([seen] * len(parts)), Labels.of([seen], grammar).allowed
        slots = self._slot_logits(now.decoding, templates, first, grammar)
        logs = [log_chance(now.template_logits, templates)]
        logs += map(log_chance, slots, (first, second), (allowed, allowed))
        counted = np.arange(3)[:, None] <= grammar.slots[templates]
        chances: np.ndarray = np.exp(torch.stack(logs).cpu().numpy().sum(0, where=counted))
        return np.where([None in row for row in parts], 0, chances)

    def configure_bonuses(self) -> dict[str, Bonus]:
        return {"novelty": Novelty(self.novelty)} if self.novelty else {}


def _grammar(seen: Observation) -> Grammar:
    return read_grammar(seen.fields["vocabulary"])
