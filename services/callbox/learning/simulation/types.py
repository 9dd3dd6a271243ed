"""The parameter and result records of a simulation. The web process and `--help` import this module."""

from dataclasses import dataclass
from typing import Literal

ClassifierName = Literal["paper", "default"]
PAPER_BUDGET = 1400


@dataclass(frozen=True)
class Protocol:
    classifier: ClassifierName = "default"
    budget: int = PAPER_BUDGET
    batch: int = 20
    seeds: int = 5
    # The share of answers with a mistake: a label that is swapped, missed, or added to an empty clip.
    wrong_share: float = 0.0
    # The annotator labels only presences, never absences.
    boxes_only: bool = False


@dataclass(frozen=True)
class Shifted:
    """The fit of P = a (1 - exp(-(x - shift) / b)). Its factor compares b + shift, where P is 63% of a."""

    b: float
    shift: float
    speedup: float | None


@dataclass(frozen=True)
class StrategyResult:
    b: float | None
    speedup: float | None
    speedup_interval: tuple[float, float] | None
    # Why there is no b or no factor.
    problem: str | None
    shifted: Shifted | None
    # Labelled clips at which macro F1 first reaches 80% of the ceiling.
    clips_to_80: float | None
    labelled: list[int]
    macro_f1: list[float]
    map: list[float]


@dataclass(frozen=True)
class LabelResult:
    name: str
    pool_positives: int
    test_positives: int
    # None for a label that no test window holds; it is left out of every mean.
    ceiling: float | None
    has_prior: bool


@dataclass(frozen=True)
class Exclusions:
    """What a project's replay left out. Windows are counted in the recordings that it took, under the first reason."""

    unreviewed_recordings: int = 0
    muted_windows: int = 0
    # Last windows that are too short to hear.
    short_windows: int = 0
    unknown_windows: int = 0
    # Not drawn into the sample of a large project.
    unsampled_windows: int = 0

    def describe_counts(self) -> str:
        reasons = [
            (self.unreviewed_recordings, "recording", "not reviewed from end to end for these labels"),
            (self.muted_windows, "window", "muted for speech"),
            (self.short_windows, "window", "too short to hear, at the end of a file"),
            (self.unknown_windows, "window", "with a label that is unsure, disputed or boxed only at its edge"),
            (self.unsampled_windows, "window", "outside the random sample that limits the replay's size"),
        ]
        parts = [f"{count:,} {noun}{'s' * (count > 1)} {reason}" for count, noun, reason in reasons if count]
        return f"Left out: {'; '.join(parts)}." if parts else "No recording or window was left out."


@dataclass(frozen=True)
class Result:
    ceiling: float
    strategies: dict[str, StrategyResult]
    ceiling_map: float
    protocol: Protocol
    pool_windows: int
    test_windows: int
    labels: list[LabelResult]
    # Only a project's replay has them.
    exclusions: Exclusions | None = None

    def describe_protocol(self) -> str:
        protocol = self.protocol
        return (
            f"The {protocol.classifier} classifier, {protocol.batch} clips a round, {protocol.seeds} "
            f"seed{'s' * (protocol.seeds > 1)}: {self.pool_windows:,} windows to choose from and {self.test_windows:,} "
            f"to test on. With every window labelled, macro F1 is {self.ceiling:.3f} and mAP {self.ceiling_map:.3f}."
        )

    def build_table(self) -> list[list[str]]:
        """Return the formatted results, header first, for the terminal, the report and the page."""
        rows = [
            ["Strategy", "Clips to 80% of the ceiling", "b", "Speed-up factor S", "S, shifted", "Last F1", "Last mAP"]
        ]
        for name, strategy in self.strategies.items():
            interval = " ({:.2f} to {:.2f})".format(*strategy.speedup_interval) if strategy.speedup_interval else ""
            rows.append(
                [
                    name,
                    _format_clip_count(strategy.clips_to_80, strategy.labelled),
                    f"{strategy.b:,.0f}" if strategy.b else "no fit",
                    f"{strategy.speedup:.2f}{interval}" if strategy.speedup else "none",
                    f"{strategy.shifted.speedup:.2f}" if strategy.shifted and strategy.shifted.speedup else "none",
                    f"{strategy.macro_f1[-1]:.2f}",
                    f"{strategy.map[-1]:.2f}",
                ]
            )
        return rows

    def list_definitions(self) -> list[str]:
        """Return the definitions of the fitted columns of `build_table`."""
        return [
            "S is the share of random sampling's labels that a strategy needs, with its 95% interval over the seeds: "
            "0.4 means 40%. It compares values of b, the clips after which a curve that is fitted to start at zero "
            "reaches 63% of the ceiling.",
            "“S, shifted” makes the same comparison with a curve that may start above zero, or late. Prefer it when "
            "labels start from what BirdNET knows.",
        ]

    def list_notes(self) -> list[str]:
        """Return the caveats of the table."""
        notes = [f"{name}: {strategy.problem}" for name, strategy in self.strategies.items() if strategy.problem]
        if self.exclusions:
            notes.append(self.exclusions.describe_counts())
        if untested := [label.name for label in self.labels if label.ceiling is None]:
            notes.append(f"Left out of the scores, as no test window holds them: {', '.join(untested)}.")
        if known := sum(label.has_prior for label in self.labels):
            notes.append(f"{known} of {len(self.labels)} labels started from what BirdNET knows of the species.")
        if self.protocol.wrong_share:
            notes.append(f"{self.protocol.wrong_share:.0%} of the answers had a mistake.")
        if self.protocol.boxes_only:
            notes.append("Only the labels heard were given, and never an absence.")
        return notes


def _format_clip_count(clips: float | None, labelled: list[int]) -> str:
    if clips is None:
        return f"over {labelled[-1]:,}"
    return f"{labelled[0]:,} or fewer" if clips <= labelled[0] else f"{clips:,.0f}"
