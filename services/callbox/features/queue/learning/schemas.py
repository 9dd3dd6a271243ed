"""Request and response schemas of label quality and replays."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import Field

from callbox.api.schemas import JobOut, Name, RequestModel, ResponseModel
from callbox.features.labels.service import MAX_LABELS
from callbox.learning.evaluation.quality import LabelQuality
from callbox.learning.simulation.types import PAPER_BUDGET, ClassifierName, Result
from callbox.learning.strategies.names import STRATEGIES, StrategyName

MAX_SEEDS = 10


@dataclass(frozen=True)
class LabelLearning(LabelQuality):
    label: str
    colour: str


class Learning(ResponseModel):
    current: bool = Field(description="False if anything has changed since these figures were worked out")
    job: JobOut | None = Field(description="The latest job that works them out")
    windows: int = Field(description="Windows that are known for some label")
    random_windows: int = Field(description="Those of them that the queue drew at random")
    recordings: int
    curve_windows: list[int] = Field(description="How many windows each point of a label's curve learnt from")
    labels: list[LabelLearning]


class ReplayIn(RequestModel):
    classifier: ClassifierName = "default"
    strategies: list[StrategyName] = Field(default=["ratio-max", "default"], max_length=len(STRATEGIES))
    labels: list[Name] = Field(default=[], max_length=MAX_LABELS, description="Default: all")
    budget: int = Field(default=600, ge=40, le=PAPER_BUDGET)
    seeds: int = Field(default=5, ge=1, le=MAX_SEEDS)


class ReplayOut(ResponseModel):
    id: int
    created_at: datetime
    job: JobOut | None
    result: Result | None = Field(description="What `callbox simulate --json` prints; null until the job is done")
