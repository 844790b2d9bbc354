"""The three scores of a run. Ours and the paper's are both stored under one of these."""

from dataclasses import dataclass

WINDOW = 100  # the training episodes that a full `final_score` averages


@dataclass(frozen=True)
class Metric:
    field: str  # in summary.json and curve.csv
    label: str  # in tables; in lower case, the column of report.csv
    meaning: str
    published_as: str | None  # the column of published.csv that measures the same thing

    @property
    def column(self) -> str:
        return self.label.lower()


AVG = Metric("final_score", "Avg", f"mean of the last {WINDOW} training episodes", "avg")
MAX = Metric("max_score", "Max", "highest score seen in training", "max")
VALIDATION = Metric("validation_score", "Validation", "score of the last weights alone", None)
METRICS = (AVG, MAX, VALIDATION)
