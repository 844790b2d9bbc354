"""Episode scores, as torchmetrics."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torchmetrics import Metric

WINDOW = 100


class TrainingScores(Metric):
    """`final_score`, the mean of the last 100 episodes, and `max_score`, the highest seen in any.

    The order of episodes matters, so every rank is given all of them and nothing is synced.
    """

    recent: Tensor
    highest: Tensor

    def __init__(self) -> None:
        super().__init__(sync_on_compute=False)
        self.add_state("recent", torch.zeros(0, dtype=torch.int64))
        self.add_state("highest", torch.tensor(torch.iinfo(torch.int64).min))

    def update(self, scores: Sequence[int], peaks: Sequence[int]) -> None:
        self.recent = torch.cat([self.recent, torch.tensor(scores)])[-WINDOW:]
        self.highest = self.highest.clamp(min=max(peaks))

    def compute(self) -> dict[str, Tensor]:
        return {"final_score": self.recent.double().mean(), "max_score": self.highest}


class ScoreSpread(Metric):
    """The mean and spread of validation episodes, however unevenly the ranks share them."""

    scores: Tensor
    played: Tensor

    def __init__(self, episodes: int) -> None:
        super().__init__()
        # A slot for each episode, so that a rank with none has the same shape to add up.
        self.add_state("scores", torch.zeros(episodes, dtype=torch.int64), dist_reduce_fx="sum")
        self.add_state("played", torch.tensor(0), dist_reduce_fx="sum")

    def update(self, slots: slice, scores: Sequence[int]) -> None:
        self.scores[slots][: len(scores)] = self.scores.new_tensor(scores)
        self.played += len(scores)

    def compute(self) -> dict[str, Tensor]:
        scores = self.scores.cpu().double()
        return {
            "score": scores.mean(),
            "score_std": scores.std(correction=min(1, len(scores) - 1)),
            "score_min": scores.min(),
            "score_max": scores.max(),
            "episodes": self.played.cpu().double(),
        }
