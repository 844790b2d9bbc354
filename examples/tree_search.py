"""Monte Carlo tree search, written against Jericho's API: python tree_search.py zork1.z5"""

import math
import random
import sys
from dataclasses import dataclass, field

from loga_pl import FrotzEnv

DISCOUNT, EXPLORATION, DEPTH = 0.95, 10.0, 10


@dataclass
class Node:
    visits: int = 0
    total: float = 0.0
    children: dict[str, "Node"] = field(default_factory=dict)

    def bound(self, parent_visits: int) -> float:
        if not self.visits:
            return math.inf
        bonus = EXPLORATION * math.sqrt(math.log(parent_visits) / self.visits)
        return self.total / self.visits + bonus


def simulate(env: FrotzEnv, node: Node, depth: int, chooser: random.Random) -> float:
    """One descent. Below the tree every action is untried, so the choice there is random."""
    actions = sorted(env.get_valid_actions()) if depth else []
    if not actions:
        return 0.0
    chooser.shuffle(actions)
    children = {action: node.children.setdefault(action, Node()) for action in actions}
    action = max(actions, key=lambda each: children[each].bound(node.visits + 1))
    _, reward, done, _ = env.step(action)
    child = children[action]
    value = reward + (0 if done else DISCOUNT * simulate(env, child, depth - 1, chooser))
    child.visits, child.total = child.visits + 1, child.total + value
    return value


def main(story: str, moves: int = 10, simulations: int = 50) -> int:
    env, chooser, root = FrotzEnv(story), random.Random(0), Node()
    env.reset()
    for _ in range(moves):
        state = env.get_state()
        for _ in range(simulations):
            simulate(env, root, DEPTH, chooser)
            root.visits += 1
            env.set_state(state)
        if not root.children:
            break
        action, root = max(root.children.items(), key=lambda each: (each[1].visits, each[1].total))
        _, _, done, info = env.step(action)
        print(f"{action:<30} {info['score']} of {env.get_max_score()}")
        if done:
            break
    score = env.get_score()
    env.close()
    return score


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
