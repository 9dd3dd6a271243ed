"""Record which labels a clip was shown with, so that a label added, merged or separated later stays unknown in it."""

import hashlib
from collections.abc import Collection, Iterable, Mapping

from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.features.labels.service import Labels
from callbox.features.labels.tables import Label
from callbox.features.queue.tables import LabelSnapshot


def store_snapshot(session: Session, project_id: int, labels: Labels, shown_labels: Iterable[Label]) -> int:
    """Return the id of the snapshot of `shown_labels` and their aliases. The caller holds the project lock."""
    pairs = sorted((member_id, label.id) for label in shown_labels for member_id in labels.list_group_ids(label))
    digest = hashlib.sha256(repr(pairs).encode()).hexdigest()
    existing = select(LabelSnapshot.id).where(LabelSnapshot.project_id == project_id, LabelSnapshot.digest == digest)
    if (snapshot_id := session.scalar(existing)) is not None:
        return snapshot_id
    snapshot = LabelSnapshot(
        project_id=project_id,
        digest=digest,
        label_ids=[member_id for member_id, _ in pairs],
        shown_as_ids=[shown_id for _, shown_id in pairs],
    )
    session.add(snapshot)
    session.flush()
    return snapshot.id


def load_shown_as(session: Session, snapshot_id: int | None, labels: Labels) -> dict[int, int]:
    """Map each label id in a snapshot to the id that it was shown under. Without a snapshot, use today's `labels`."""
    if snapshot_id is None:
        return {label.id: labels.get_root(label.id).id for label in labels.all}
    snapshot = session.get_one(LabelSnapshot, snapshot_id)
    return dict(zip(snapshot.label_ids, snapshot.shown_as_ids, strict=True))


def list_shown_labels(
    labels: Labels, shown_as: Mapping[int, int], shown_ids: Collection[int] | None = None
) -> list[Label]:
    """Return the current labels whose members were all shown, directly or as an alias of another member.

    `shown_ids` are the entries of the list that the person saw; the default is every entry of `shown_as`.
    """
    entry_ids = set(shown_as.values() if shown_ids is None else shown_ids)

    def is_shown(label: Label) -> bool:
        member_ids = labels.list_group_ids(label)
        shown_member_ids = entry_ids.intersection(member_ids)
        return all(
            member_id in shown_member_ids or shown_as.get(member_id) in shown_member_ids for member_id in member_ids
        )

    return list(filter(is_shown, labels.current))


def resolve_entry_ids(labels: Labels, shown_as: Mapping[int, int], names: Iterable[str]) -> set[int]:
    """Return the id that each of `names` was shown under. An alias that has been separated since means only itself."""
    id_pairs = ((label_id, shown_as.get(label_id, label_id)) for label_id in map(labels.get_unmerged_id, names))
    return {
        shown_id if labels.get_root(shown_id) is labels.get_root(unmerged_id) else unmerged_id
        for unmerged_id, shown_id in id_pairs
    }


def load_shown_label_ids(session: Session, project_id: int, labels: Labels) -> dict[int, set[int]]:
    """Return the ids of the current labels that each of the project's snapshots showed, by snapshot id."""
    snapshots = session.scalars(select(LabelSnapshot).where(LabelSnapshot.project_id == project_id)).all()
    return {
        snapshot.id: {label.id for label in list_shown_labels(labels, load_shown_as(session, snapshot.id, labels))}
        for snapshot in snapshots
    }
