"""Episode scores, as torchmetrics."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric

from loga_pl.games.catalog import Story

WINDOW = 100


def overall(scores: Sequence[Any], stories: Sequence[Story]) -> Any:
    """The one story's score; or of several, the mean of each score divided by its maximum."""
    if len(stories) == 1:
        return scores[0]
    shares = (score / story.max_score for score, story in zip(scores, stories, strict=True))
    return sum(shares) / len(stories)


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

    def __init__(self, stories: Sequence[Story], episodes: int) -> None:
        super().__init__()
        self._stories = stories
        # A slot for each episode, so that a rank with none has the same shape to add up.
        slots = torch.zeros(len(stories), episodes, dtype=torch.int64)
        self.add_state("scores", slots, dist_reduce_fx="sum")
        self.add_state("played", torch.tensor(0), dist_reduce_fx="sum")

    def update(self, story: int, scores: Mapping[int, int]) -> None:
        """`scores` are by the episode's number."""
        self.scores[story, [*scores]] = self.scores.new_tensor([*scores.values()])
        self.played += len(scores)

    def compute(self) -> dict[str, Tensor]:
        """Over several stories, the spread is that of their first episodes, their second, ..."""
        each = self.scores.cpu().double()
        scores, correction = overall([*each], self._stories), min(1, each.shape[1] - 1)
        figures = {
            "score": scores.mean(),
            "score_std": scores.std(correction=correction),
            "score_min": scores.min(),
            "score_max": scores.max(),
            "episodes": self.played.cpu().double(),
        }
        for story, own in zip(self._stories, each, strict=True):
            figures[f"score/{story.name}"] = own.mean()
            figures[f"score_std/{story.name}"] = own.std(correction=correction)
        return figures
