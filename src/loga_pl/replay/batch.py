"""Lay observations out for a network, with each distinct text and state once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from loga_pl.envs.actor import Observation, Transition

Stretch = Sequence[Transition]  # a transition, and those after it that its TD target adds up
Example = tuple[Observation, str]  # a state, and the command to imitate in it


@dataclass(frozen=True)
class Inputs:
    texts: list[list[str]]  # the distinct feedbacks, inventories and looks
    actions: list[str]  # the distinct actions
    states: np.ndarray  # [states, 3] each state's index into each list of `texts`
    hashes: np.ndarray  # [states, hash_count]


@dataclass(frozen=True)
class Moves:
    """Transitions, as indices into `Inputs.states` and `Inputs.actions`: [moves] each."""

    before: np.ndarray
    action: np.ndarray
    after: np.ndarray


@dataclass(frozen=True)
class Menus:
    """The valid actions of several observations, end to end."""

    state: np.ndarray  # [pairs]
    action: np.ndarray  # [pairs]
    menu: np.ndarray  # [pairs] which of the observations the pair belongs to


class Layout:
    """Numbers texts and states as they are met. Ask for `inputs` last."""

    def __init__(self) -> None:
        self._texts: list[dict[str, int]] = [{}, {}, {}]
        self._actions: dict[str, int] = {}
        self._states: dict[tuple[int, ...], int] = {}

    def _state(self, observation: Observation) -> int:
        texts = zip(self._texts, observation[:3], strict=True)
        key = (*(seen.setdefault(text, len(seen)) for seen, text in texts), *observation.hashes)
        return self._states.setdefault(key, len(self._states))

    def _action_indices(self, actions: Sequence[str]) -> np.ndarray:
        seen = self._actions
        return np.array([seen.setdefault(action, len(seen)) for action in actions], np.int64)

    def _state_indices(self, observations: Sequence[Observation]) -> np.ndarray:
        return np.array([self._state(observation) for observation in observations], np.int64)

    def moves(self, transitions: Sequence[Transition]) -> Moves:
        return Moves(
            self._state_indices([transition.before for transition in transitions]),
            self._action_indices([transition.action for transition in transitions]),
            self._state_indices([transition.after for transition in transitions]),
        )

    def menus(self, observations: Sequence[Observation]) -> Menus:
        sizes = np.array([len(observation.actions) for observation in observations], np.int64)
        menu = np.repeat(np.arange(len(observations)), sizes)
        actions = self._action_indices([action for o in observations for action in o.actions])
        return Menus(self._state_indices(observations)[menu], actions, menu)

    def inputs(self) -> Inputs:
        states = np.array(list(self._states), np.int64)
        texts = [list(seen) for seen in self._texts]
        return Inputs(texts, list(self._actions), states[:, :3], states[:, 3:])


class Batch:
    """Transitions for one update. It stays on the host; the network moves what it needs."""

    def __init__(
        self, stretches: Sequence[Stretch], weights: np.ndarray, examples: Sequence[Example] = ()
    ) -> None:
        layout, size = Layout(), len(stretches)
        going_on: dict[Observation, int] = {}
        self.moves = layout.moves([stretch[0] for stretch in stretches])
        # [batch] the menu of the state after each stretch; `size` where the game ended
        self.next_menu = np.array(
            [
                size if last.terminated else going_on.setdefault(last.after, len(going_on))
                for *_, last in stretches
            ]
        )
        self.next_menus = layout.menus(list(going_on))
        self.lesson_menus = layout.menus([seen for seen, _ in examples])
        # [examples] where in its menu each example's command stands
        self.answers = np.array([seen.actions.index(command) for seen, command in examples], int)
        self.inputs = layout.inputs()
        self.lengths = np.array([len(stretch) for stretch in stretches])
        self.rewards, self.bonuses = np.zeros((2, size, self.lengths.max()))  # padded with 0
        real = np.arange(self.lengths.max()) < self.lengths[:, None]
        self.rewards[real] = [t.reward for stretch in stretches for t in stretch]
        self.bonuses[real] = [t.bonus for stretch in stretches for t in stretch]
        self.weights = weights.astype(np.float32)  # importance weights
