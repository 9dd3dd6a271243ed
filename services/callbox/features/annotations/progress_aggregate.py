"""The aggregate of each recording's reviewed time and annotation counts."""

from collections import defaultdict

import numpy as np

from callbox.features.aggregates.base import AggregateTables, build_table
from callbox.features.aggregates.recording_index import RecordingIndex
from callbox.features.annotations.aggregate import RecordingAggregate
from callbox.features.annotations.counts import (
    TIME_TOLERANCE_S,
    LabelCounts,
    build_label_counts,
    count_annotations,
    load_review_efforts,
    select_reviewed_seconds,
)


class ProgressAggregate(RecordingAggregate):
    """Per recording: the reviewed and muted `time`, and the totals by author (`people`) and by label (`labels`)."""

    name = "progress"

    def get_dependencies(self) -> object:
        # A label that is added later leaves earlier reviews complete.
        return self.project.channel, self.labels.list_merged_groups(), sorted(self.labels.removed)

    def compute_rows(self, durations_s: dict[int, float]) -> AggregateTables:
        session, ids = self.session, list(durations_s)
        people: defaultdict[tuple[int, int], list[float]] = defaultdict(lambda: [0, 0.0])
        labels: defaultdict[tuple[int, int], int] = defaultdict(int)
        for recording_id, author_id, label_id, count in count_annotations(session, self.project.id, self.labels, ids):
            people[recording_id, author_id][0] += count
            labels[recording_id, label_id or 0] += count
        for recording_id, author_id, seconds in session.execute(select_reviewed_seconds(ids)):
            people[recording_id, author_id][1] = seconds
        time = (
            (recording_id, effort.reviewed_s, effort.muted_s)
            for recording_id, effort in load_review_efforts(session, self.project, self.labels, ids).items()
        )
        return {
            "time": build_table(time, reviewed_s="<f8", muted_s="<f8"),
            "people": build_table(
                ((*key, *sums) for key, sums in people.items()), author_id="<i4", annotations="<i4", reviewed_s="<f8"
            ),
            "labels": build_table(((*key, count) for key, count in labels.items()), label_id="<i4", annotations="<i4"),
        }

    def count_by_label(self, tables: AggregateTables) -> LabelCounts:
        totals: list[int] = (
            np.bincount(tables["labels"]["label_id"], tables["labels"]["annotations"], 1).astype(int).tolist()
        )
        by_id = {label.id: totals[label.id] for label in self.labels.all if label.id < len(totals)}
        return build_label_counts(self.labels, by_id, unlabelled=totals[0])


class ReviewEffortArrays:
    """The reviewed, muted and audible time of every recording, in the row order of `recording_index`."""

    def __init__(self, recording_index: RecordingIndex, time: np.ndarray) -> None:
        duration_s = np.nan_to_num(recording_index.durations_s)
        rows = recording_index.get_row_indices(time["recording_id"])
        self.muted_s, self.reviewed_s = np.zeros((2, len(recording_index.ids)))
        self.muted_s[rows], self.reviewed_s[rows] = time["muted_s"], time["reviewed_s"]
        self.audible_s = duration_s - self.muted_s
        self.done = (duration_s > 0) & (self.reviewed_s + TIME_TOLERANCE_S >= self.audible_s)
