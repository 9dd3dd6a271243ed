"""Read a person's own stored answer on a clip, whether it was given in the queue or in a grid."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from callbox.audio.io.info import resolve_analysis_channel
from callbox.features.annotations.label_sets import load_label_sets
from callbox.features.annotations.tables import ANSWER_ORIGINS, Annotation, Review
from callbox.features.labels.service import Labels
from callbox.features.projects.tables import Project
from callbox.features.queue.tables import Clip, Offer
from callbox.features.recordings.tables import Recording

_TOLERANCE_S = 1e-6


@dataclass(frozen=True)
class StoredAnswer:
    # A checksum of the rows' ids and versions; 0 without an answer.
    version: int = 0
    # Whether the user was sure, by the id of each current label that they selected.
    selections: dict[int, bool] = field(default_factory=dict)
    checked_ids: frozenset[int] = frozenset()
    # Like `selections`, by the label id that each annotation stores, which may be an alias.
    unmerged_selections: dict[int, bool] = field(default_factory=dict)

    def is_contradicted_by(self, selections: Mapping[int, bool], checked_ids: Collection[int]) -> bool:
        """Return whether `selections` for the labels in `checked_ids` would change part of this answer."""
        common_ids = self.checked_ids.union(self.selections).intersection(checked_ids)
        return any(self.selections.get(label_id) != selections.get(label_id) for label_id in common_ids)

    def restore_aliases(
        self, labels: Labels, present: Sequence[str], unsure: Sequence[str], entry_ids: Collection[int]
    ) -> tuple[list[str], list[str]]:
        """Return `present` and `unsure`, with each unchanged selection of a merged label under its stored aliases.

        Otherwise separating the labels would show another species. An alias in `entry_ids` was selectable by itself.
        """
        names: dict[bool, list[str]] = {True: [], False: []}
        explicit_ids = {*entry_ids, *map(labels.get_unmerged_id, [*present, *unsure])}
        for name, sure in [*((name, True) for name in present), *((name, False) for name in unsure)]:
            label_id = labels.get_unmerged_id(name)
            unmerged_ids = [
                unmerged_id for unmerged_id in self.unmerged_selections if labels.get_root(unmerged_id).id == label_id
            ]
            if self.selections.get(label_id) != sure or explicit_ids.intersection(unmerged_ids) - {label_id}:
                names[sure].append(name)
                continue
            for unmerged_id in unmerged_ids:
                names[self.unmerged_selections[unmerged_id]].append(labels.get_unmerged(unmerged_id).name)
        return names[True], names[False]

    def list_names(self, labels: Labels, *, sure: bool) -> list[str]:
        return [labels.get_root(label_id).name for label_id, is_sure in self.selections.items() if is_sure == sure]


def load_stored_answer(session: Session, offer: Offer, labels: Labels) -> StoredAnswer:
    """Return what the holder of `offer` has answered on its span and channel, and has not withdrawn."""
    channel = get_clip_channel(offer.clip, session.get_one(Recording, offer.clip.recording_id))
    on_channel = Review.channel.is_(None) | (Review.channel == channel)
    review_query = select(Review.id, Review.version, Review.label_set_id).where(_is_answer(Review, offer), on_channel)
    reviews = session.execute(review_query.order_by(Review.id)).all()
    if not reviews:
        return StoredAnswer()
    annotations = session.execute(
        select(Annotation.id, Annotation.version, Annotation.label_id, Annotation.sure)
        .where(_is_answer(Annotation, offer), Annotation.extent == "clip", Annotation.channel == channel)
        .order_by(Annotation.id)
    ).all()
    selections: dict[int, bool] = {}
    unmerged_selections = {label_id: sure for _, _, label_id, sure in annotations if label_id is not None}
    for _, _, label_id, sure in annotations:
        if label_id is not None:
            current_id = labels.get_root(label_id).id
            selections[current_id] = selections.get(current_id, False) or sure
    reviewed_ids = frozenset[int]().union(*load_label_sets(session, {row.label_set_id for row in reviews}).values())
    version = zlib.crc32(repr([(row.id, row.version) for row in [*reviews, *annotations]]).encode())
    return StoredAnswer(
        version,
        selections,
        frozenset(label.id for label in labels.list_reviewed_labels(reviewed_ids)),
        unmerged_selections,
    )


def find_replaced_batch_id(session: Session, offer: Offer, undone_batch_id: int) -> int | None:
    """Return the batch of the earlier answer to `offer` that undoing `undone_batch_id` restored, if there is one."""
    earlier = select(Review.batch_id).where(_is_answer(Review, offer), Review.origin == "queue")
    earlier = earlier.where(Review.created_at >= offer.created_at, Review.batch_id < undone_batch_id)
    return session.scalar(earlier.order_by(Review.batch_id.desc()).limit(1))


def get_clip_channel(clip: Clip, recording: Recording) -> int:
    return resolve_analysis_channel(Project.parse_channel(clip.space), recording.channels)


def _is_answer(table: type[Annotation | Review], offer: Offer) -> ColumnElement[bool]:
    clip = offer.clip
    return (
        (table.recording_id == clip.recording_id)
        & table.start_s.between(clip.start_s - _TOLERANCE_S, clip.start_s + _TOLERANCE_S)
        & table.end_s.between(clip.end_s - _TOLERANCE_S, clip.end_s + _TOLERANCE_S)
        & (table.author_id == offer.user_id)
        & table.origin.in_(ANSWER_ORIGINS)
        & ~table.deleted
    )
