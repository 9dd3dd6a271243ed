"""The time that is fully reviewed: for every label that existed then, over the whole band, on the analysis channel."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime
from itertools import pairwise

from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.audio.io.info import resolve_analysis_channel
from callbox.features.annotations.label_sets import load_label_sets
from callbox.features.annotations.resolution.window_states import Segment
from callbox.features.annotations.tables import Review
from callbox.features.labels.service import Labels
from callbox.features.projects.tables import Project
from callbox.features.recordings.tables import Recording
from callbox.intervals import Span, merge_spans


class UncheckedLabels:
    """The labels that a review omitted although they existed when it was made."""

    def __init__(self, labels: Labels, sets: Mapping[int, frozenset[int]]) -> None:
        self._labels, self._sets = sorted(labels.all, key=lambda label: label.created_at), sets
        self._creation_times = [label.created_at for label in self._labels]
        self._cache: dict[tuple[int, int], frozenset[int]] = {}

    def get_ids(self, set_id: int, reviewed_at: datetime) -> frozenset[int]:
        key = set_id, bisect_right(self._creation_times, reviewed_at)
        if key not in self._cache:
            self._cache[key] = frozenset(label.id for label in self._labels[: key[1]]) - self._sets[set_id]
        return self._cache[key]


def load_fully_reviewed_spans(
    session: Session, project: Project, labels: Labels, recording_ids: Collection[int]
) -> dict[int, list[Span]]:
    """Return, by recording, the spans in which no label is left out by all of the reviews that cover them."""
    query = (
        select(Review.recording_id, Review.start_s, Review.end_s, Review.label_set_id, Review.created_at)
        .add_columns(Review.channel, Recording.channels)
        .join(Recording, Recording.id == Review.recording_id)
        .where(Review.recording_id.in_(recording_ids), ~Review.deleted, Review.origin != "grid")
        .where(Review.low_hz.is_(None), Review.high_hz.is_(None))
    )
    rows = session.execute(query).all()
    unchecked = UncheckedLabels(labels, load_label_sets(session, {row.label_set_id for row in rows}))
    reviews: defaultdict[int, list[Segment]] = defaultdict(list)
    for recording_id, start_s, end_s, set_id, created_at, channel, channel_count in rows:
        if channel in (None, resolve_analysis_channel(project.channel, channel_count)):
            reviews[recording_id].append(Segment(start_s, end_s, unchecked.get_ids(set_id, created_at)))
    return {recording_id: _find_complete_spans(segments) for recording_id, segments in reviews.items()}


def _find_complete_spans(reviews: list[Segment]) -> list[Span]:
    """Return the fully reviewed spans. The `label_ids` of each of `reviews` are the labels that it omitted."""
    spans = [review[:2] for review in reviews if not review.label_ids]
    pending = sorted((review for review in reviews if review.label_ids), key=lambda review: -review.start_s)
    active: list[Segment] = []
    for start_s, end_s in pairwise(sorted({edge for review in pending for edge in review[:2]})):
        active = [review for review in active if review.end_s > start_s]
        while pending and pending[-1].start_s <= start_s:
            active.append(pending.pop())
        if len(active) > 1 and not frozenset.intersection(*{review.label_ids for review in active}):
            spans.append((start_s, end_s))
    return merge_spans(spans)
