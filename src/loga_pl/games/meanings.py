"""What the names in one scene may mean, in the forms that screens and NumPy want."""

from array import array

import numpy as np

from loga_pl.games.emulator import Scene
from loga_pl.games.nouns import Noun

NOTHING = -1
"""In place of a meaning. Each array has a last element for it."""


class Meanings:
    """A meaning is a noun's place in `nouns`, and the number of an object that it may mean."""

    def __init__(self, scene: Scene, nouns: list[Noun]) -> None:
        self.nouns = nouns
        self.pairs = [(i, number) for i, noun in enumerate(nouns) for number in noun.meanings]
        self.packed = array("H", (number for _, number in self.pairs)).tobytes()
        player = scene.emulator.player
        held = {thing.number for thing in scene.emulator.nearby(scene) if thing.parent == player}
        self.is_loose = [all(thing.parent != player for thing in noun.things) for noun in nouns]
        """By noun. Of two objects, a command names one that is in hand first."""
        rows = [
            # The effect is kept small enough to add up.
            (i, n, n in held, not self.is_loose[i], n == nouns[i].number, nouns[i].effect % 2**28)
            for i, n in self.pairs
        ]
        table = np.array([*rows, (-1, 0, True, True, True, 0)], np.int64).T
        self.place, self.number, self.is_held, self.in_hand, self.is_usual, self.loudness = table
