"""The agents' arithmetic, written straight from the paper's equations, on a `DRRN`'s weights.

Every text is padded and run through `nn.GRU` wherever it is needed, and nothing is shared. This is
the learner benchmark's baseline, and the tests hold the product's fast paths to it.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from loga_pl.envs.experience import Observation, Transition
from loga_pl.hashing import stable_hash
from loga_pl.networks import DRRN
from loga_pl.networks.hash_vectors import hash_vectors
from loga_pl.networks.inverse_dynamics import CLASSES
from loga_pl.networks.words import BOUNDARY, ROWS, tokenize

ACTION = 3  # the fourth GRU


def pad(rows: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
    ids = pad_sequence([torch.tensor(row) for row in rows], batch_first=True)
    return ids, torch.arange(ids.shape[1]) < torch.tensor([len(row) for row in rows])[:, None]


def embed(net: DRRN, ids: Tensor) -> Tensor:
    table = net.encoder.embedding.table
    return table(ids // ROWS) + table(ids % ROWS)


def read(net: DRRN, gru: int, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
    """[texts, longest, size] states, and their mask."""
    ids, mask = pad([tokenize(text) for text in texts])
    return net.encoder.grus[gru](embed(net, ids).transpose(0, 1))[0].transpose(0, 1), mask


def last(states: Tensor, mask: Tensor) -> Tensor:
    return states[torch.arange(len(states)), mask.sum(1) - 1]


def summary(net: DRRN, gru: int, texts: Sequence[str]) -> Tensor:
    if net.encoder is None:
        return hash_vectors(np.array([*map(stable_hash, texts)]), net.size, net.output.weight)
    return last(*read(net, gru, texts))


def bidaf(projection: nn.Linear, o: Tensor, o_mask: Tensor, a: Tensor, a_mask: Tensor) -> Tensor:
    scores = torch.einsum("nid,njd->nij", o, a)
    alpha = torch.softmax(torch.where(a_mask[:, None, :], scores, -torch.inf), dim=2)
    c = torch.einsum("nij,njd->nid", alpha, a)
    tokens = nn.functional.leaky_relu(projection(torch.cat([o, c, o * c, torch.abs(o - c)], 2)))
    return torch.einsum("nid,ni->nd", tokens, o_mask.to(o.dtype)) / o_mask.sum(1)[:, None]


def q_values(
    net: DRRN, seen: Sequence[Observation], menus: Sequence[Sequence[str]]
) -> tuple[Tensor, ...]:
    """Q of each observation with each action of its menu."""
    sizes = [len(menu) for menu in menus]
    owner = torch.repeat_interleave(torch.tensor(sizes))
    actions = [action for menu in menus for action in menu]
    fields = [[observation[i] for observation in seen] for i in range(net.state_texts)]
    if net.attention is None:
        parts = [summary(net, i, texts)[owner] for i, texts in enumerate(fields)]
        action = summary(net, ACTION, actions)
    else:
        words = read(net, ACTION, actions)
        texts = [read(net, i, texts) for i, texts in enumerate(fields)]
        parts = [bidaf(net.attention.projection, o[owner], m[owner], *words) for o, m in texts]
        action = last(*words)
    for i in range(net.hash_count):
        hashes = np.array([observation.hashes[i] for observation in seen])
        parts.append(net.hash_mlp(hash_vectors(hashes, net.size, net.output.weight))[owner])
    return net.output(net.hidden(torch.cat([*parts, action], 1)).relu())[:, 0].split(sizes)


@torch.no_grad()
def td_targets(net: DRRN, batch: Sequence[Transition], discount: float) -> Tensor:
    targets = torch.tensor([t.reward + t.bonus for t in batch])
    rows = [i for i, t in enumerate(batch) if not t.terminated]
    if rows:
        after = [batch[i].after for i in rows]
        for i, q in zip(rows, q_values(net, after, [o.actions for o in after]), strict=True):
            targets[i] += discount * q.max()
    return targets


def decoding_loss(net: DRRN, start: Tensor, actions: Sequence[str]) -> Tensor:
    head = net.inverse_dynamics
    given, mask = pad([[BOUNDARY, *tokenize(action)] for action in actions])
    wanted, _ = pad([[*tokenize(action), BOUNDARY] for action in actions])
    logits = head.logits(head.decoder(embed(net, given), start[None])[0])
    losses = nn.functional.cross_entropy(logits.mT, wanted % CLASSES, reduction="none")
    return (losses * mask).sum(1) / mask.sum(1)


def surprise(net: DRRN, batch: Sequence[Transition]) -> Tensor:
    head = net.inverse_dynamics
    sides = [[t.before for t in batch], [t.after for t in batch]]
    if head.attention is None:
        parts = [summary(net, i, [o[i] for o in side]) for side in sides for i in range(3)]
        change = torch.cat(parts, 1)
    else:
        before, after = (read(net, 0, [o.feedback for o in side]) for side in sides)
        change = bidaf(head.attention.projection, *before, *after)
    return decoding_loss(net, head.mlp(change), [t.action for t in batch])


def losses(net: DRRN, batch: Sequence[Transition], targets: Tensor) -> dict[str, Tensor]:
    actions = [t.action for t in batch]
    q = torch.cat(q_values(net, [t.before for t in batch], [[action] for action in actions]))
    error = (q - targets).abs()
    found = {"td": torch.where(error < 1, error**2 / 2, error - 0.5).mean()}
    if net.inverse_dynamics is not None:
        found["inverse_dynamics"] = surprise(net, batch).mean()
        found["rebuild_action"] = decoding_loss(net, summary(net, ACTION, actions), actions).mean()
    return found
