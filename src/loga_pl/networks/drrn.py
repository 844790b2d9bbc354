"""The one network behind all of the paper's agents: Eq. 1 over Eq. 2, 3, 6 or 7."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from loga_pl.errors import UserError
from loga_pl.hashing import stable_hash
from loga_pl.networks.attention import Attending, Attention
from loga_pl.networks.base import QNetwork
from loga_pl.networks.encoded import Encoded, Texts, offsets_of, take
from loga_pl.networks.encoder import Reading, TextEncoder
from loga_pl.networks.hash_vectors import hash_normals
from loga_pl.networks.inverse_dynamics import InverseDynamics, Losses, Surprise
from loga_pl.networks.kernels import library
from loga_pl.networks.kernels.linear import through
from loga_pl.networks.kernels.tree import distinct
from loga_pl.networks.transfer import queues, ship, to_device
from loga_pl.replay.batch import Inputs, Moves

Plan = TypeVar("Plan")


@dataclass(frozen=True)
class Index:
    """Where a batch's states and actions are in its encoding."""

    texts: Texts | None  # None if they are hashed
    states: np.ndarray  # [states, 3] indices of texts; [states, 0] if the text is not read
    first_action: int  # where the actions start among the texts
    hashes: np.ndarray  # [states, hash_count] indices of distinct hashes

    def summary(self, texts: np.ndarray) -> np.ndarray:
        """One row for each text: its GRU's last state (Eq. 2) or its hash vector (Eq. 3)."""
        return texts if self.texts is None else self.texts.last(texts)

    def moves(
        self, before: np.ndarray, action: np.ndarray, after: np.ndarray
    ) -> tuple[Texts, np.ndarray, np.ndarray, np.ndarray]:
        assert self.texts is not None
        return self.texts, self.states[before], action + self.first_action, self.states[after]


class Valuing(NamedTuple):
    """The rows that Q reads for each pair."""

    state: Attending | np.ndarray
    hashes: np.ndarray
    action: np.ndarray


def _name(planner: Callable[..., Any], *query: np.ndarray) -> tuple[str | bytes, ...]:
    return planner.__name__, *(np.asarray(part, np.int64).tobytes() for part in query)


@dataclass(frozen=True)
class Encoding:
    index: Index
    vectors: Tensor  # GRU states, or a hash vector for each text
    encoded: Encoded | None  # the former, with their words
    hashed: Tensor | None  # [distinct hashes, size]
    plans: dict[tuple[str | bytes, ...], Any]  # those that went to the device with the texts

    def plan(self, planner: Callable[..., Plan], *query: np.ndarray) -> Plan:
        ready: Plan | None = self.plans.get(_name(planner, *query)) if self.plans else None
        return ready or ship(planner(self.index, *query), self.vectors.device)


class DRRN(QNetwork):
    """Q(state, action) = MLP(state representation, action representation).

    Args:
        hash_count: The number of state hashes.
        text: `gru` reads the texts (Eq. 2), `hash` hashes them (Eq. 3), and `none` drops the
            observation and hashes the action.
        attention: Attend from each text to the action (Eq. 7).
        inverse_dynamics: Add the inverse-dynamics losses and their curiosity reward.
        size: The width of embeddings, GRUs and hash vectors. The CPU kernels need a multiple of 16.
    """

    def __init__(
        self,
        hash_count: int,
        text: Literal["gru", "hash", "none"] = "gru",
        attention: bool = True,
        inverse_dynamics: bool = True,
        size: int = 128,
    ) -> None:
        super().__init__(hash_count, size)
        for name, wanted in (("attention", attention), ("inverse_dynamics", inverse_dynamics)):
            if wanted and text != "gru":
                raise UserError(
                    f"model.network: {name} works on GRU states, and text is '{text}'. "
                    f"Set {name} to false, or text to 'gru'."
                )
        if text == "none" and not hash_count:
            raise UserError(
                "model.network: with text 'none' and no data.state_hash the agent sees nothing."
            )
        self.state_texts = 0 if text == "none" else 3
        self.encoder = TextEncoder(size) if text == "gru" else None
        self.attention = Attention(size) if attention else None
        self.inverse_dynamics = InverseDynamics(size, attention) if inverse_dynamics else None
        self.hash_mlp = (
            nn.Sequential(nn.Linear(size, size), nn.ReLU(), nn.Linear(size, size))
            if hash_count
            else None
        )
        self.hidden = nn.Linear((self.state_texts + hash_count + 1) * size, size)
        self.output = nn.Linear(size, 1)

    @property
    def on_kernels(self) -> bool:
        return library.handles(self.output.weight)

    def encode(self, inputs: Inputs) -> Encoding:
        groups = [*inputs.texts[: self.state_texts], inputs.actions]
        starts, like = offsets_of([len(group) for group in groups]), self.output.weight
        reading: Reading | np.ndarray
        if self.encoder is None:
            ids = np.array([stable_hash(text) for group in groups for text in group])
            texts, reading = None, hash_normals(ids, self.size)
        else:
            texts, reading = self.encoder.plan(groups)
        known, hashes = distinct(inputs.hashes)
        states = inputs.states[:, : self.state_texts] + starts[: self.state_texts]
        index = Index(texts, states, int(starts[-2]), hashes)
        plans = self._plan_ahead(index, inputs) if queues(like.device) else {}
        normals = hash_normals(known, self.size) if self.hash_count else None
        reading, normals, plans = ship((reading, normals, plans), like.device)

        encoded = hashed = None
        if isinstance(reading, np.ndarray):
            vectors = to_device(reading, like).to(like.dtype)
        elif self.encoder is not None:
            encoded = self.encoder(texts, reading)
            vectors = encoded.vectors
        if self.hash_mlp is not None and normals is not None:
            hashed = through(self.hash_mlp, to_device(normals, like).to(like.dtype))
        return Encoding(index, vectors, encoded, hashed, plans)

    def _plan_ahead(self, index: Index, inputs: Inputs) -> dict[tuple[str | bytes, ...], Any]:
        """Plans for the queries to be expected. Any other is planned when it comes."""
        expected: list[tuple[Any, ...]] = []
        learning = torch.is_grad_enabled()
        for query in inputs.queries:
            if not len(query.action):
                continue
            if not isinstance(query, Moves):
                expected.append((self._plan_q, query.state, query.action))
                continue
            if learning:
                expected.append((self._plan_q, query.before, query.action))
            if self.inverse_dynamics is not None:
                planner = self._plan_losses if learning else self._plan_surprise
                expected.append((planner, query.before, query.action, query.after))
        return {_name(planner, *query): planner(index, *query) for planner, *query in expected}

    def _plan_q(self, index: Index, states: np.ndarray, actions: np.ndarray) -> Valuing:
        texts, actions = index.states[states], actions + index.first_action
        state: Attending | np.ndarray
        if self.attention is None or index.texts is None:
            state = index.summary(texts)
        else:
            state = self.attention.plan(index.texts, texts.ravel(), actions.repeat(3))
        return Valuing(state, index.hashes[states], index.summary(actions))

    def _plan_surprise(self, index: Index, *moves: np.ndarray) -> Surprise:
        assert self.inverse_dynamics is not None
        return self.inverse_dynamics.plan_surprise(*index.moves(*moves))

    def _plan_losses(self, index: Index, *moves: np.ndarray) -> Losses:
        assert self.inverse_dynamics is not None
        return self.inverse_dynamics.plan_losses(*index.moves(*moves))

    def _hidden_sums(self, encoding: Encoding, states: np.ndarray, actions: np.ndarray) -> Tensor:
        plan, parts = encoding.plan(self._plan_q, states, actions), []
        if self.attention is not None:
            read = self.attention(encoding.encoded, plan.state)
            parts.append(read.reshape(len(states), 3 * self.size))
        elif self.state_texts and isinstance(plan.state, np.ndarray):
            parts.append(take(encoding.vectors, plan.state).flatten(1))
        if encoding.hashed is not None:
            parts.append(take(encoding.hashed, plan.hashes).flatten(1))
        parts.append(take(encoding.vectors, plan.action))
        return through(self.hidden, torch.cat(parts, 1))

    def q_values(self, encoding: Encoding, states: np.ndarray, actions: np.ndarray) -> Tensor:
        q: Tensor = self.output(self._hidden_sums(encoding, states, actions).relu())
        return q.squeeze(1)

    def q_values_to_teach(
        self, encoding: Encoding, states: np.ndarray, actions: np.ndarray
    ) -> tuple[Tensor, Tensor | float]:
        """The loss keeps each hidden unit near its bend.

        TD learning leaves most units always on or always off. Q is then a sum in which a hash
        cannot change the order of the actions, and states that read alike cannot be taught apart.
        """
        sums = self._hidden_sums(encoding, states, actions)
        return self.output(sums.relu()).squeeze(1), sums.float().mean(0).square().mean()

    def curiosity(self, encoding: Encoding, moves: Moves) -> Tensor | None:
        if self.inverse_dynamics is None or encoding.encoded is None:
            return None
        plan = encoding.plan(self._plan_surprise, moves.before, moves.action, moves.after)
        return self.inverse_dynamics.surprise(encoding.encoded, plan)

    def auxiliary_losses(self, encoding: Encoding, moves: Moves) -> dict[str, Tensor]:
        if self.inverse_dynamics is None or encoding.encoded is None:
            return {}
        plan = encoding.plan(self._plan_losses, moves.before, moves.action, moves.after)
        return self.inverse_dynamics.losses(encoding.encoded, plan)
