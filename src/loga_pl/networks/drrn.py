"""The one network behind all of the paper's agents: Eq. 1 over Eq. 2, 3, 6 or 7."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from loga_pl.errors import UserError
from loga_pl.hashing import stable_hash
from loga_pl.networks.attention import Attention
from loga_pl.networks.base import QNetwork
from loga_pl.networks.encoded import offsets_of, take
from loga_pl.networks.encoder import EncodedWords, TextEncoder
from loga_pl.networks.hash_vectors import hash_vectors
from loga_pl.networks.inverse_dynamics import InverseDynamics
from loga_pl.networks.kernels.linear import through
from loga_pl.networks.kernels.tree import distinct
from loga_pl.replay.batch import Inputs, Moves


@dataclass(frozen=True)
class Encoding:
    texts: EncodedWords | Tensor  # GRU states, or a hash vector for each text
    states: np.ndarray  # [states, 3] indices into `texts`; [states, 0] if the text is not read
    first_action: int  # where the actions start in `texts`
    hashed: Tensor | None  # [distinct hashes, size]
    hashes: np.ndarray  # [states, hash_count] indices into `hashed`

    def summary(self, index: np.ndarray) -> Tensor:
        """One vector for each text: its GRU's last state (Eq. 2) or its hash vector (Eq. 3)."""
        return take(self.texts, index) if isinstance(self.texts, Tensor) else self.texts.last(index)

    def texts_of(self, moves: Moves) -> tuple[EncodedWords, np.ndarray, np.ndarray, np.ndarray]:
        assert isinstance(self.texts, EncodedWords)
        actions = moves.action + self.first_action
        return self.texts, self.states[moves.before], actions, self.states[moves.after]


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

    def encode(self, inputs: Inputs) -> Encoding:
        groups = [*inputs.texts[: self.state_texts], inputs.actions]
        starts = offsets_of([len(group) for group in groups])
        if self.encoder is None:
            ids = np.array([stable_hash(text) for group in groups for text in group])
            texts = hash_vectors(ids, self.size, self.output.weight)
        else:
            texts = self.encoder(groups)
        (known, hashes), hashed = distinct(inputs.hashes), None
        if self.hash_mlp is not None:
            hashed = through(self.hash_mlp, hash_vectors(known, self.size, self.output.weight))
        states = inputs.states[:, : self.state_texts] + starts[: self.state_texts]
        return Encoding(texts, states, int(starts[-2]), hashed, hashes)

    def _hidden_sums(self, encoding: Encoding, states: np.ndarray, actions: np.ndarray) -> Tensor:
        texts, actions = encoding.states[states], actions + encoding.first_action
        if self.attention is None:
            read = encoding.summary(texts)
        else:
            read = self.attention(encoding.texts, texts.ravel(), actions.repeat(3))
        parts = [read.reshape(len(states), self.state_texts * self.size)]
        if encoding.hashed is not None:
            parts.append(take(encoding.hashed, encoding.hashes[states]).flatten(1))
        parts.append(encoding.summary(actions))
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
        if self.inverse_dynamics is None:
            return None
        return self.inverse_dynamics.surprise(*encoding.texts_of(moves))

    def auxiliary_losses(self, encoding: Encoding, moves: Moves) -> dict[str, Tensor]:
        if self.inverse_dynamics is None:
            return {}
        return self.inverse_dynamics.losses(*encoding.texts_of(moves))
