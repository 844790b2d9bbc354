"""KG-A2C's arithmetic, written straight from its description, on a `KGA2C`'s weights.

It goes a step at a time, with padded texts through `nn.GRU` and dense attention over all nodes.
It is the benchmark's baseline, and the tests hold the product to it.
"""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from benchmarks.plain import pad
from loga_pl.algorithms import KGA2C
from loga_pl.algorithms.a2c import Choice
from loga_pl.envs.experience import Observation
from loga_pl.games.vocabulary import Vocabulary, read_vocabulary
from loga_pl.hashing import stable_hash
from loga_pl.networks import ActorCritic
from loga_pl.networks.decoder import START
from loga_pl.networks.graph_attention import NODES, read_graph
from loga_pl.networks.words import ROWS, tokenize
from loga_pl.replay.rollout import Rollout

F = nn.functional


def read(net: ActorCritic, seen: Sequence[Observation], carried: Tensor) -> Tensor:
    """[observations, 4 * size] in and out."""
    found = []
    for i, name in enumerate(("look", "inventory", "feedback", "command")):
        ids, mask = pad([tokenize(each.fields[name])[-300:] for each in seen])
        table, start = net.text.embeddings[i].table, carried.chunk(4, 1)[i][None].contiguous()
        states = net.text.grus[i]((table(ids // ROWS) + table(ids % ROWS)).transpose(0, 1), start)
        found.append(states[0][mask.sum(1) - 1, torch.arange(len(seen))])
    return torch.cat(found, 1)


def graph(net: ActorCritic, seen: Observation, choice: Choice | None, nodes: list[int]) -> Tensor:
    """Dense over `nodes`, which stand in for the authors' list of a game's names."""
    layer, text, count = net.graph, seen.fields["graph"], len(nodes)
    place = {node: i for i, node in enumerate(nodes)}
    linked = torch.zeros(count, count, dtype=torch.bool)
    for line in text.splitlines():
        source, target = (place[stable_hash(name) % NODES] for name in line.split(" -> "))
        linked[source, target] = True
    kept = [torch.ones(count, len(layer.head)), torch.ones(count, count), torch.ones(count, 3)]
    if choice and choice.dropout:
        own, edges = read_graph(text)
        rows = torch.tensor([place[node] for node in own.tolist()], dtype=torch.long)
        inputs, weights, outputs = map(torch.from_numpy, choice.dropout.graph)
        kept[0][rows], kept[1][rows[edges[0]], rows[edges[1]]], kept[2][rows] = (
            inputs, weights, outputs,
        )  # fmt: skip
    heads = (layer.embedding[nodes] * kept[0]) @ layer.head
    scores = (heads @ layer.score[:, 0])[:, None] + (heads @ layer.score[:, 1])[None, :]
    weights = F.leaky_relu(scores, 0.2).masked_fill(~linked, -1e30).softmax(1) * linked
    return (F.elu((weights * kept[1]) @ heads) * kept[2]).flatten()


def state(
    net: ActorCritic,
    seen: Sequence[Observation],
    texts: Tensor,
    choices: Sequence[Choice | None],
    nodes: list[int],
) -> tuple[Tensor, Tensor]:
    flat = torch.stack([graph(net, *pair, nodes) for pair in zip(seen, choices, strict=True)])
    graphs = flat @ net.graph.weight[nodes].flatten(0, 1) + net.graph.bias
    scores = [int(each.fields["score"]) for each in seen]
    bits = [[score < 0, *map(int, f"{min(abs(score), 511):09b}")] for score in scores]
    o, h = net.summary(texts).relu().chunk(2, 1)
    return net.state(torch.cat([graphs, o, torch.tensor(bits).float()], 1)).relu(), h


def code(net: ActorCritic, known: Vocabulary, choices: Sequence[Choice]) -> Tensor:
    decoder = net.decoder
    spelled = [known.templates[choice.numbers[0]].replace("OBJ", "").split() for choice in choices]
    numbers = [[known.number(word) for word in words[:4]] for words in spelled]
    ids, mask = pad([[START if n is None else n for n in row] for row in numbers])
    words, cell, states = decoder.embedding(ids), None, []
    if choices[0].dropout:
        kept = torch.stack([torch.from_numpy(choice.dropout.spelling) for choice in choices])
        words = words * kept[:, : ids.shape[1]]
    for word in words.unbind(1):
        cell = decoder.speller(word, cell)
        states.append(cell[0])
    return decoder.code(torch.stack(states)[mask.sum(1) - 1, torch.arange(len(ids))]).tanh()


def among(classes: Sequence[object], rows: Sequence[Sequence[object]]) -> Tensor:
    index = {each: i for i, each in enumerate(classes)}
    table = torch.zeros(len(rows), len(classes))
    for row, own in enumerate(rows):
        table[row, [index[each] for each in own if each in index]] = 1
    return table


def step_terms(
    net: ActorCritic, seen: Sequence[Observation], choices: Sequence[Choice], s: Tensor, h: Tensor
) -> dict[str, Tensor]:
    """For each observation, all that the losses need but its return."""
    decoder, known = net.decoder, read_vocabulary(seen[0].fields["vocabulary"])
    chosen, rows, words = torch.tensor([c.numbers for c in choices]), range(len(seen)), known.words
    hidden = decoder.template_cell(s, h)
    templates = decoder.templates(hidden)[:, : len(known.templates)].softmax(1)
    valid = among(known.templates, [[a.template for a in each.actions] for each in seen])
    names = [[name.split()[-1] for a in each.actions for name in a.objects] for each in seen]
    objects = among(range(len(words)), [[*map(known.number, row)] for row in names])
    masks = [[*map(known.number, each.fields["mask"].split())] for each in seen]
    allowed = among(range(len(words)), masks).bool()
    terms = {
        "value": net.value(s)[:, 0],
        "template": templates[rows, chosen[:, 0]].log(),
        "slots": torch.tensor([known.templates[n].count("OBJ") for n in chosen[:, 0]]),
        "valid_templates": F.binary_cross_entropy(templates, valid, reduction="none").mean(1),
        "valid_objects": 0,
        "entropy": -(templates * templates.log()).mean(1),
    }
    previous, spelled = torch.full((len(seen),), START), code(net, known, choices)
    for slot in (1, 2):
        given = decoder.object_input(torch.cat([decoder.embedding(previous), spelled], 1)).relu()
        hidden, previous = decoder.object_cell(given, hidden), chosen[:, slot]
        logits = decoder.objects(hidden)[:, : len(words)]
        terms[f"slot {slot}"] = logits.masked_fill(~allowed, -1e30).log_softmax(1)[rows, previous]
        chances = logits.softmax(1)
        fit = F.binary_cross_entropy(chances, objects, reduction="none").mean(1)
        terms["valid_objects"] = terms["valid_objects"] + fit / 2
        terms["entropy"] = terms["entropy"] - (chances * chances.log()).mean(1) / 2
    return terms


def nodes_of(*rollouts: Rollout) -> list[int]:
    moves = (t for rollout in rollouts for each in rollout.stretches for t in each.transitions)
    graphs = (read_graph(side.fields["graph"]) for t in moves for side in (t.before, t.after))
    return sorted({node for each in graphs for node in each.nodes.tolist()})


def losses(
    module: KGA2C, rollout: Rollout, nodes: list[int], net: ActorCritic | None = None
) -> dict[str, Tensor]:
    net, stretches = net or module.network, rollout.stretches
    zeros = torch.zeros(4 * net.size)
    carried = [zeros if s.memory is None else torch.from_numpy(s.memory) for s in stretches]
    steps = []
    for step in range(max(s.first_step + len(s.transitions) for s in stretches)):
        ages = {i: step - s.first_step for i, s in enumerate(stretches)}
        live = {i: age for i, age in ages.items() if 0 <= age < len(stretches[i].transitions)}
        moves = [stretches[i].transitions[age] for i, age in live.items()]
        choices = [stretches[i].records[age] for i, age in live.items()]
        seen = [move.before for move in moves]
        texts = read(net, seen, torch.stack([carried[i] for i in live]))
        for i, row in zip(live, texts, strict=True):
            carried[i] = row
        s, h = state(net, seen, texts, choices, nodes)
        steps.append((list(live), moves, step_terms(net, seen, choices, s, h)))
    with torch.no_grad():
        last = [each.transitions[-1] for each in stretches]
        after = [move.after for move in last]
        s, _ = state(net, after, read(net, after, torch.stack(carried)), [None] * len(last), nodes)
        returns = net.value(s)[:, 0] * torch.tensor([not move.terminated for move in last])

    found: dict[str, Tensor] = defaultdict(lambda: torch.zeros(()))
    weights = {
        "valid_templates": module.template_weight,
        "valid_objects": module.object_weight,
        "entropy": -module.entropy_weight,
    }
    for live, moves, terms in reversed(steps):
        rewards = torch.tensor([move.reward + move.bonus for move in moves])
        returns[live] = rewards + module.discount * returns[live]
        error = returns[live] - terms["value"]
        advantage = error.detach()
        found["value"] += module.value_weight * error.square().sum() / rollout.games
        found["template_policy"] -= (terms["template"] * advantage).sum() / rollout.games
        for slot in (1, 2):
            filled = terms["slots"] >= slot
            gains = (terms[f"slot {slot}"] * advantage)[filled]
            found["object_policy"] -= gains.sum() / max(1, len(gains))
        for name, weight in weights.items():
            found[name] += weight * terms[name].sum() / rollout.games
    return dict(found)
