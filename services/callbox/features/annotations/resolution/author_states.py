"""Each author's opinion on one label in one span, by the rules that resolve the window states."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Literal

import numpy as np

from callbox.features.annotations.resolution.annotation_states import RecordingResolution
from callbox.features.annotations.resolution.window_states import (
    AnnotationSpan,
    LabelIndex,
    ReviewSpan,
    WindowIndex,
    compute_coverage,
)
from callbox.intervals import SpanIndex, intersects

# `seen`: the author reviewed the span later, with the other annotations visible.
Opinion = Literal["present", "unsure", "absent", "seen"]


def compute_opinions(
    resolution: RecordingResolution, subject: AnnotationSpan, label_index: LabelIndex
) -> dict[int, Opinion]:
    """Return the opinions by author on the label, span and channel of `subject`. `label_index` must have its label."""
    column = label_index.column_by_label[subject.label_id or 0]
    spans, channel = resolution.find_windows(subject), resolution.get_channel(subject)
    extent = min(subject.start_s, spans[0][0]), max(subject.end_s, spans[-1][1])
    windows = WindowIndex(*np.array(spans).T)

    def list_nearby(index: SpanIndex[AnnotationSpan]) -> list[AnnotationSpan]:
        candidates = index.find_near(*extent)
        return [
            annotation
            for annotation in candidates
            if intersects(extent, annotation[:2])
            and label_index.column_by_label.get(annotation.label_id or 0) == column
        ]

    annotations = list_nearby(resolution.annotation_index)
    first_batch_id = min((annotation.batch_id for annotation in annotations), default=None)
    reviews: defaultdict[int, list[ReviewSpan]] = defaultdict(list)
    for review in resolution.review_index.find_near(*extent):
        if intersects(extent, review[:2]) and review.includes_channel_and_band(channel):
            reviews[review.author_id].append(review)

    opinions: dict[int, Opinion] = {}
    for author_id, author_reviews in reviews.items():
        if label_index.reduce_aliases(compute_coverage(author_reviews, windows, label_index))[:, column].any():
            has_seen = first_batch_id is not None and any(
                review.endorses and review.batch_id >= first_batch_id and subject.label_id in review.label_ids
                for review in author_reviews
            )
            opinions[author_id] = "seen" if has_seen else "absent"
    for annotation in sorted(
        [*annotations, *list_nearby(resolution.endorsement_index)], key=lambda annotation: annotation.sure
    ):
        # Another annotation in the same window cancels its author's absence, but is no opinion on `subject`.
        is_on_subject = intersects(subject[:2], annotation[:2])
        for author_id in {annotation.author_id, annotation.editor_id or annotation.author_id}:
            if is_on_subject:
                opinions[author_id] = "present" if annotation.sure else "unsure"
            elif opinions.get(author_id) == "absent":
                del opinions[author_id]
    return opinions


def get_involved_author_ids(opinions: Mapping[int, Opinion]) -> set[int]:
    """Return the authors whose own work a decision would judge."""
    return {author_id for author_id, opinion in opinions.items() if opinion != "seen"}
