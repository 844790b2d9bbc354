"""Lay observations out for a network, with each distinct text and state once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from loga_pl.envs.experience import Observation, Transition

Segment = Sequence[Transition]  # a transition, and those after it that its n-step target adds up
Example = tuple[Observation, str]  # a state, and the command to imitate in it


class Sample(NamedTuple):
    """A draw from the replay. Its priorities are set by `ids`."""

    segments: Sequence[Segment]
    weights: np.ndarray  # importance weights
    ids: np.ndarray


class Examples(NamedTuple):
    """A draw from an explorer's demonstrations. Its losses are reported by `ids`."""

    examples: Sequence[Example] = ()
    ids: np.ndarray = np.zeros(0, np.int64)
    replaces: bool = False  # from now on they are of another episode, so the network will unlearn


@dataclass(frozen=True)
class Inputs:
    fields: tuple[str, ...]  # feedback, inventory, look, and any that an agent adds
    texts: list[list[str]]  # for each field, its distinct texts
    actions: list[str]  # the distinct actions
    states: np.ndarray  # [states, fields] each state's index into each list of `texts`
    hashes: np.ndarray  # [states, hash_count]
    queries: tuple["Moves | ValidActions", ...] = ()  # what a network can expect to be asked

    def field(self, name: str) -> tuple[list[str], np.ndarray]:
        """One field's distinct texts, and each state's index into them."""
        column = self.fields.index(name)
        return self.texts[column], self.states[:, column]


@dataclass(frozen=True)
class Moves:
    """Transitions, as indices into `Inputs.states` and `Inputs.actions`: [moves] each."""

    before: np.ndarray
    action: np.ndarray
    after: np.ndarray


@dataclass(frozen=True)
class ValidActions:
    """Each valid action of several observations, end to end, indexed likewise: [pairs] each."""

    state: np.ndarray
    action: np.ndarray
    row: np.ndarray  # which of the observations the pair belongs to
    rows: int  # how many observations there are

    @property
    def column(self) -> np.ndarray:
        """Where each pair stands among its observation's valid actions."""
        return np.arange(len(self.row)) - np.searchsorted(self.row, self.row)


@dataclass(frozen=True)
class Choices:
    """States to imitate."""

    actions: ValidActions
    chosen: np.ndarray  # [examples] the column of each one's command


class Layout:
    """Numbers texts and states as they are met. Ask for `inputs` last."""

    def __init__(self, like: Observation) -> None:
        self._fields = tuple(like.fields)
        self._actions: dict[str, int] = {}
        self._states: dict[tuple[Any, ...], int] = {}  # by texts, hashes and extras
        self._queries: list[Moves | ValidActions] = []

    def _action_indices(self, actions: Sequence[str]) -> np.ndarray:
        return _numbered(actions, self._actions)

    def _state_indices(self, observations: Sequence[Observation]) -> np.ndarray:
        return _numbered([seen[:4] + seen[5:6] for seen in observations], self._states)

    def moves(self, transitions: Sequence[Transition]) -> Moves:
        moves = Moves(
            self._state_indices([transition.before for transition in transitions]),
            self._action_indices([transition.action for transition in transitions]),
            self._state_indices([transition.after for transition in transitions]),
        )
        self._queries.append(moves)
        return moves

    def valid_actions(self, observations: Sequence[Observation]) -> ValidActions:
        sizes = np.array([len(observation.actions) for observation in observations], np.int64)
        row = np.repeat(np.arange(len(observations)), sizes)
        actions = self._action_indices([action for o in observations for action in o.actions])
        pairs = ValidActions(self._state_indices(observations)[row], actions, row, len(sizes))
        self._queries.append(pairs)
        return pairs

    def choices(self, examples: Sequence[Example]) -> Choices:
        chosen = np.array([seen.actions.index(command) for seen, command in examples], np.int64)
        return Choices(self.valid_actions([seen for seen, _ in examples]), chosen)

    def inputs(self) -> Inputs:
        *columns, hashes, extras = zip(*self._states, strict=True)
        columns += [tuple(text for _, text in field) for field in zip(*extras, strict=True)]
        texts: list[dict[str, int]] = [{} for _ in self._fields]
        states = np.stack([_numbered(*pair) for pair in zip(columns, texts, strict=True)], 1)
        tables = ([*map(list, texts)], [*self._actions], states, np.array(hashes, np.int64))
        return Inputs(self._fields, *tables, tuple(self._queries))


def _numbered(keys: Sequence[Any], numbers: dict[Any, int]) -> np.ndarray:
    """Each key's number, with the next free one for a key that is new."""
    for key in dict.fromkeys(keys):
        if key not in numbers:
            numbers[key] = len(numbers)
    return np.fromiter(map(numbers.__getitem__, keys), np.int64, len(keys))


class Batch:
    """One update's data. It stays on the host; the network moves what it needs."""

    def __init__(
        self,
        sample: Sample,
        demonstrations: Examples = Examples(),  # noqa: B008
        more_bonus: Callable[[Sequence[Transition]], np.ndarray] | None = None,
    ) -> None:
        segments = sample.segments
        self.ids, self.demonstration_ids = sample.ids, demonstrations.ids
        self.replaces_demonstration = demonstrations.replaces
        self.weights = sample.weights.astype(np.float32)  # [batch] importance weights
        layout, size = Layout(segments[0][0].before), len(segments)
        self.size = size
        self.moves = layout.moves([segment[0] for segment in segments])
        # The distinct states in which segments end, unless the game ends there too.
        going_on: dict[Observation, int] = {}
        self.next_row = np.array(  # [batch] each segment's among them, or -1
            [
                -1 if last.terminated else going_on.setdefault(last.after, len(going_on))
                for *_, last in segments
            ]
        )
        self.next_observations = list(going_on)
        self.next_actions = layout.valid_actions(self.next_observations)
        examples = demonstrations.examples
        self.demonstrations = layout.choices(examples) if examples else None
        self.inputs = layout.inputs()
        self.lengths = np.array([len(segment) for segment in segments])
        self.rewards, self.bonuses = np.zeros((2, size, self.lengths.max()))  # padded with 0
        real = np.arange(self.lengths.max()) < self.lengths[:, None]
        transitions = [transition for segment in segments for transition in segment]
        self.rewards[real] = [transition.reward for transition in transitions]
        self.bonuses[real] = [transition.bonus for transition in transitions]
        if more_bonus:
            self.bonuses[real] += more_bonus(transitions)
