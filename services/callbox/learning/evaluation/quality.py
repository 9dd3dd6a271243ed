"""Records of per-label quality estimates. The web process imports this module."""

from dataclasses import dataclass
from typing import Literal

Outlook = Literal["too_few", "rising", "level", "learnt"]

OUTLOOKS: dict[Outlook, str] = {
    "too_few": "Too few to say",
    "rising": "Likely to help",
    "level": "Unlikely to help much",
    "learnt": "Little left to gain",
}


@dataclass(frozen=True)
class Share:
    """`hits` of `total`, with a 95% interval. The share and its interval are null where there are too few to say."""

    hits: int
    total: int
    share: float | None = None
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Accuracy:
    precision: Share
    recall: Share


@dataclass(frozen=True)
class LabelQuality:
    present: int
    absent: int
    # The recordings in which it is present.
    recordings: int
    # Labelled windows were chosen, by a model or a person, so only the random ones speak for the whole project.
    all_clips: Accuracy
    random_clips: Accuracy
    # F1 after learning from each of `Quality.curve_windows`; empty where there are too few to say.
    curve: list[float]
    outlook: Outlook
    has_prior: bool


@dataclass(frozen=True)
class Quality:
    windows: int
    random_windows: int
    recordings: int
    curve_windows: list[int]
    labels: list[LabelQuality]
