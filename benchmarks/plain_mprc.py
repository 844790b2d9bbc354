"""MPRC-DQN's arithmetic, written straight from its description, on a `Reader`'s weights.

Every action of every state gets its own padded pass through `nn.GRU`, and nothing is shared or
remembered. It is the benchmark's baseline, and the tests hold the product to it.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from benchmarks.plain import pad
from loga_pl.envs.experience import Observation, Transition
from loga_pl.games.actions import Action
from loga_pl.networks import Reader
from loga_pl.networks.flow import AttentionFlow
from loga_pl.networks.reader import SEPARATOR
from loga_pl.networks.recurrence import TwoWayGRU
from loga_pl.networks.words import ROWS, tokenize


def passage(net: Reader, seen: Observation) -> list[int]:
    ids = [SEPARATOR]
    for text in (*(text for _, text in seen.extras), seen.look, seen.inventory, seen.feedback):
        if text:
            ids += [*tokenize(text).tolist(), SEPARATOR]
    return ids[: net.most_tokens]


def both_ways(gru: TwoWayGRU, x: Tensor, mask: Tensor) -> Tensor:
    """[texts, longest, _] -> [texts, longest, 2 * size]"""
    steps = torch.arange(x.shape[1])
    mirror = torch.where(mask, mask.sum(1, keepdim=True) - 1 - steps, steps)
    rows = torch.arange(len(x))[:, None]

    def run(way: int, given: Tensor) -> Tensor:
        start = gru.start[way].expand(1, len(x), -1).contiguous()
        return gru.ways[way](given.transpose(0, 1), start)[0].transpose(0, 1)

    return torch.cat([run(0, x), run(1, x[rows, mirror])[rows, mirror]], 2)


def flow(layer: AttentionFlow, c: Tensor, c_mask: Tensor, q: Tensor, q_mask: Tensor) -> Tensor:
    w_c, w_q, w_cq = layer.score
    scores = (c @ w_c)[:, :, None] + (q @ w_q)[:, None, :] + (c * w_cq) @ q.mT
    scores = scores.masked_fill(~q_mask[:, None, :], -torch.inf)
    a = scores.softmax(2) @ q
    b = scores.max(2).values.masked_fill(~c_mask, -torch.inf).softmax(1)[:, None, :] @ c
    return nn.functional.leaky_relu(layer.projection(torch.cat([c, a, c * a, b * a], 2)))


def q_values(net: Reader, seen: Sequence[Observation], actions: Sequence[Action]) -> Tensor:
    """Q of each observation with the action beside it."""

    def read(texts: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
        ids, mask = pad(texts)
        table = net.embedding.table
        return both_ways(net.encoder, table(ids // ROWS) + table(ids % ROWS), mask), mask

    passages = [passage(net, each) for each in seen]
    c, mask = read(passages)
    x = flow(net.attention, c, mask, *read([tokenize(each.template)[:8] for each in actions]))
    y = both_ways(net.grus[0], net.norms[0](x), mask)
    z = both_ways(net.grus[1], net.norms[1](x + flow(net.self_attention, y, mask, y, mask)), mask)
    forward, backward = z.chunk(2, 2)
    slots = torch.zeros(2, *mask.shape)
    for row, (ids, action) in enumerate(zip(passages, actions, strict=True)):
        for slot, missing in enumerate((0, len(ids) - 1)):
            used = slot < len(action.objects)
            word = tokenize(action.objects[slot])[-1] if used else SEPARATOR
            places = [i for i, each in enumerate(ids) if each == word] or [missing]
            slots[slot, row, places] = 1 / len(places)
    first, second = (slots[i][:, None] @ states for i, states in enumerate((backward, forward)))
    return torch.cat([first, second], 2)[:, 0] @ net.output.flatten()


def loss(net: Reader, target: Reader, batch: Sequence[Transition], discount: float) -> Tensor:
    goals = torch.tensor([t.reward for t in batch]).sign()
    rows = [row for row, each in enumerate(batch) if not each.terminated]
    after = [batch[row].after for row in rows]
    with torch.no_grad():
        seen = [each for each in after for _ in each.actions]
        q = q_values(target, seen, [action for each in after for action in each.actions])
        for row, own in zip(rows, q.split([len(each.actions) for each in after]), strict=True):
            goals[row] += discount * own.max()
    q = q_values(net, [t.before for t in batch], [t.action for t in batch])
    return nn.functional.huber_loss(q, goals)
