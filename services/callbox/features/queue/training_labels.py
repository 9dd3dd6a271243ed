"""Build training labels for the embedding matrix from an aggregate, which recomputes only changed recordings."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, Int
from sqlalchemy import select

from callbox.audio.io.info import resolve_analysis_channel
from callbox.features.aggregates.base import AggregateTables
from callbox.features.annotations.aggregate import RecordingAggregate
from callbox.features.annotations.resolution.loader import RecordingLabelData, build_label_index, load_label_data
from callbox.features.annotations.resolution.window_states import (
    ABSENT,
    PRESENT,
    AnnotationSpan,
    DecisionSpan,
    LabelData,
    LabelIndex,
    ReviewSpan,
    compute_window_states,
)
from callbox.features.annotations.tables import Rejection
from callbox.features.embeddings.matrix import ProjectEmbeddings
from callbox.features.labels.service import Labels
from callbox.features.projects.change_events import lock_project
from callbox.features.projects.tables import Project
from callbox.features.recordings.tables import Recording
from callbox.features.speech.access_policy import select_analysis_channel
from callbox.intervals import Span
from callbox.learning.classifiers.model import TrainingLabels
from callbox.storage.backend import Backend

# The code of a window and label; up to `_ABSENT` it is the weight in tenths. A rejection is a weak negative, since the
# label may be elsewhere in the window. An unlabelled rejection is a weaker negative for every label.
_REJECTED_UNLABELLED, _REJECTED, _ABSENT, _PRESENT = 1, 3, 10, 11
# Rows have spare columns, so that adding a label seldom invalidates the aggregate.
_LABEL_BLOCK_SIZE = 32

# The midpoint of a rejected proposal in seconds, and its label id.
RejectionMidpoint = tuple[float, int | None]


class WindowLabelAggregate(RecordingAggregate):
    """The windows that have a known label state or a rejection."""

    name = "training_windows"

    @cached_property
    def columns(self) -> LabelIndex:
        return build_label_index(self.labels)

    @cached_property
    def _row_dtype(self) -> np.dtype:
        width = (len(self.columns.label_ids) // _LABEL_BLOCK_SIZE + 1) * _LABEL_BLOCK_SIZE
        return np.dtype([("recording_id", "<i4"), ("window", "<i4"), ("unreviewed", "?"), ("said", "u1", width)])

    def get_dependencies(self) -> object:
        # A new label takes the next column. Removing or restoring a label shifts the later columns.
        return super().get_dependencies(), sorted(self.labels.removed), self._row_dtype.itemsize

    def compute_rows(self, durations_s: dict[int, float]) -> AggregateTables:
        label_data = load_label_data(self.session, self.project.id, recording_ids=list(durations_s))
        rejections = self._load_rejections(durations_s)
        parts = (
            self._compute_recording_rows(id_, duration_s, label_data[id_], rejections[id_])
            for id_, duration_s in durations_s.items()
            if id_ in label_data or id_ in rejections
        )
        return {"windows": np.concatenate([np.empty(0, self._row_dtype), *parts])}

    def _load_rejections(self, recording_ids: Collection[int]) -> defaultdict[int, list[RejectionMidpoint]]:
        query = (
            select(Rejection.recording_id, (Rejection.start_s + Rejection.end_s) / 2, Rejection.label_id)
            .join(Recording)
            .where(Recording.id.in_(recording_ids), Rejection.channel == select_analysis_channel(self.project))
        )
        rejections: defaultdict[int, list[RejectionMidpoint]] = defaultdict(list)
        for recording_id, middle_s, label_id in self.session.execute(query.where(~Rejection.deleted)):
            if label_id is None or label_id in self.columns.column_by_label:
                rejections[recording_id].append((middle_s, label_id))
        return rejections

    def _compute_recording_rows(
        self, recording_id: int, duration_s: float, label_data: RecordingLabelData, rejections: list[RejectionMidpoint]
    ) -> np.ndarray:
        grid, columns = self.project.grid, self.columns
        starts, ends = grid.get_starts(duration_s), grid.get_ends(duration_s)
        records: list[AnnotationSpan | ReviewSpan | DecisionSpan] = [
            *label_data.annotations,
            *label_data.reviews,
            *label_data.decisions,
        ]
        spans = [(record.start_s, record.end_s) for record in records]
        windows = _find_overlapping_windows(starts, ends, spans + [(middle_s, middle_s) for middle_s, _ in rejections])
        starts, ends = starts[windows], ends[windows]
        channel = resolve_analysis_channel(grid.channel, label_data.channels)
        states = compute_window_states(label_data, starts, ends, columns, channel=channel)

        rows = np.zeros(len(windows), self._row_dtype)
        codes = rows["said"]
        codes[:, : states.shape[1]] = _PRESENT * (states == PRESENT) + _ABSENT * (states == ABSENT)
        for middle_s, label_id in rejections:
            around = slice(ends.searchsorted(middle_s, "right"), starts.searchsorted(middle_s, "right"))
            cells = around, slice(None) if label_id is None else columns.column_by_label[label_id]
            codes[cells] = np.maximum(codes[cells], _REJECTED_UNLABELLED if label_id is None else _REJECTED)
        is_labelled, unreviewed = codes.any(axis=1), ~(states == ABSENT).any(axis=1)
        if label_data.reviews and (unreviewed & is_labelled).any():
            unreviewed &= ~find_reviewed_windows(label_data, starts, ends, columns, channel).any(axis=1)
        rows["recording_id"], rows["window"], rows["unreviewed"] = recording_id, windows, unreviewed
        return np.asarray(rows[is_labelled])


def load_training_labels(
    backend: Backend, project: Project, embeddings: ProjectEmbeddings
) -> tuple[TrainingLabels, Labels]:
    """Return the training labels on the rows of `embeddings`, with one column per current label."""
    with backend.read() as session:
        aggregate = WindowLabelAggregate(session, project)
        tables, snapshot = aggregate.load_tables_in_worker()
    if snapshot:
        with backend.write() as session:
            lock_project(session, session.get_one(Project, project.id))
            session.merge(snapshot)
    windows, labels = tables["windows"], aggregate.labels
    ids, inverse = np.unique(windows["recording_id"], return_inverse=True)
    spans = (row_range.rows if row_range else range(0) for row_range in map(embeddings.recordings.get, ids.tolist()))
    first_rows, counts = np.array([(rows.start, len(rows)) for rows in spans], np.int64).reshape(-1, 2)[inverse].T
    embedded = (windows["window"] < counts) & bool(labels.current)
    codes = windows["said"][embedded, : len(labels.current)]
    training_labels = TrainingLabels(
        (first_rows + windows["window"])[embedded],
        (codes == _PRESENT).astype(np.float32),
        np.divide(np.minimum(codes, _ABSENT), _ABSENT, dtype=np.float32),
        windows["unreviewed"][embedded],
    )
    return training_labels, labels


def find_reviewed_windows(
    label_data: LabelData,
    starts: Float[np.ndarray, "windows"],
    ends: Float[np.ndarray, "windows"],
    columns: LabelIndex,
    channel: int,
) -> Bool[np.ndarray, "windows labels"]:
    """Return whether reviews cover each window for each label, regardless of annotations."""
    reviews = [review._replace(segments=()) for review in label_data.reviews]
    return np.asarray(
        compute_window_states(LabelData(reviews=reviews), starts, ends, columns, channel=channel) == ABSENT
    )


def _find_overlapping_windows(
    starts: Float[np.ndarray, "windows"], ends: Float[np.ndarray, "windows"], spans: list[Span]
) -> Int[np.ndarray, "touched"]:
    """Return the indices of the windows that `spans` touch. In a long recording these are few."""
    firsts, lasts = np.array(spans, float).reshape(-1, 2).T
    opened = np.bincount(ends.searchsorted(firsts), minlength=len(starts) + 1)
    closed = np.bincount(starts.searchsorted(lasts, "right"), minlength=len(starts) + 1)
    return np.flatnonzero((opened - closed).cumsum()[:-1] > 0)
