"""Add and remove a project's labels, and look them up by id, name or alias."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.errors import InvalidError, NotFoundError, TooLargeError
from callbox.features.labels.tables import Label
from callbox.features.projects.access import get_project
from callbox.features.projects.change_events import increment_revision, lock_project
from callbox.features.projects.tables import Project
from callbox.formats.labels import clean_label, make_label_key
from callbox.storage.schema import get_utc_now

# Above the 6,522 that BirdNET knows.
MAX_LABELS = 10_000
MAX_LABEL_LENGTH = 200
# Light enough to show on a dark spectrogram. The first ten are told apart with the common kinds of colour blindness,
# and each later one is the farthest from those before it, by CIEDE2000.
COLOURS = (
    "#56b4e9", "#e69f00", "#2fc79a", "#f0e442", "#e28fc0", "#ff7043", "#a99bff", "#b5e0e8", "#bbcc33", "#f5c9a0",
    "#22ff55", "#889966", "#ff00ff", "#ff5577", "#00aa00", "#ffbbbb", "#bbddaa", "#66aaaa", "#eeccff", "#bb8866",
    "#aa9922", "#00eeee", "#dd7700", "#cc8888", "#ff44aa", "#aaccff", "#33ffbb", "#bb77dd", "#77cc66", "#6699ff",
    "#ccbb77", "#44ddff", "#ff88ff", "#ffaa88", "#99ddcc", "#ffcc55", "#88aa33", "#aa88aa", "#bbee77", "#44aa66",
)  # fmt: skip
# The remaining letters are the pages' own keyboard shortcuts.
SHORTCUTS = "1234567890qwetyiodhjkcb"


class Labels:
    """A project's labels and aliases, loaded once. A removed label is found only by its id."""

    def __init__(self, session: Session, project_id: int) -> None:
        self._session = session
        self._query = select(Label).where(Label.project_id == project_id).order_by(Label.id)
        self.all: list[Label] = list(session.scalars(self._query.where(Label.removed_at.is_(None))))
        self.current = [label for label in self.all if label.merged_into_id is None]
        self._by_id = {label.id: label for label in self.all}
        self._by_key = {label.key: label for label in self.all}

    def __contains__(self, label_id: int) -> bool:
        """Return whether `label_id`, stored by a model, a plan or a client, is still an active label."""
        return label_id in self._by_id

    @cached_property
    def removed(self) -> dict[int, Label]:
        """Loaded lazily, because an undone import can leave thousands."""
        return {label.id: label for label in self._session.scalars(self._query) if label.id not in self}

    def get_unmerged(self, label_id: int) -> Label:
        """Return the label with `label_id`, without following merges."""
        return self._by_id.get(label_id) or self.removed[label_id]

    def get_root(self, label_id: int) -> Label:
        """Return the root of the merge tree that contains `label_id`."""
        label = self.get_unmerged(label_id)
        while label.merged_into_id:
            label = self.get_unmerged(label.merged_into_id)
        return label

    def require_by_id(self, label_id: int) -> Label:
        """Like `get_root`, but raise `NotFoundError` for an untrusted `label_id` that is not in the project."""
        if label_id not in self and label_id not in self.removed:
            raise NotFoundError(f"This project has no label with the id {label_id}.", code="label-not-found")
        return self.get_root(label_id)

    def get_name(self, label_id: int | None) -> str | None:
        return None if label_id is None else self.get_root(label_id).name

    def find(self, name: str) -> Label | None:
        label = self._by_key.get(make_label_key(name))
        return self.get_root(label.id) if label else None

    def require_by_name(self, name: str) -> Label:
        if (label := self.find(name)) is None:
            raise InvalidError(
                f"This project has no label “{name}”. Check its spelling, or add the label first.", code="label-unknown"
            )
        return label

    def get_unmerged_id(self, name: str) -> int:
        """Return the id of the label `name` without following merges, so that new annotations survive a separation."""
        self.require_by_name(name)
        return self._by_key[make_label_key(name)].id

    def list_group_ids(self, label: Label) -> list[int]:
        """Return the ids of `label` and all labels merged into it, or an empty list if `label` is an alias."""
        return self._group_ids.get(label.id, [])

    @cached_property
    def _group_ids(self) -> dict[int, list[int]]:
        groups: dict[int, list[int]] = {}
        for label in self.all:
            groups.setdefault(self.get_root(label.id).id, []).append(label.id)
        return groups

    def list_subtree_ids(self, label_id: int) -> list[int]:
        """Return `label_id` and the ids of all labels merged into it, directly or not."""
        subtree_ids = [label_id]
        members = [self._by_id[member_id] for member_id in self.list_group_ids(self.get_root(label_id))]
        for parent_id in subtree_ids:
            subtree_ids += (member.id for member in members if member.merged_into_id == parent_id)
        return subtree_ids

    def list_merged_groups(self) -> list[list[int]]:
        """Return the label ids of each merge tree that has more than one label."""
        return sorted(group_ids for group_ids in self._group_ids.values() if len(group_ids) > 1)

    def list_covered_ids(self, names: Iterable[str] | None) -> list[int]:
        """Return the ids that a review of `names` covers: those labels and their aliases, or all labels for None."""
        roots = self.current if names is None else map(self.require_by_name, names)
        return sorted({member_id for label in roots for member_id in self.list_group_ids(label)})

    def list_reviewed_labels(self, label_ids: Collection[int]) -> list[Label]:
        """Return the root labels whose whole merge group is in `label_ids`."""
        incomplete_ids = {self.get_root(label.id).id for label in self.all if label.id not in label_ids}
        return [label for label in self.current if label.id not in incomplete_ids]


def lock_labels(session: Session, project: Project) -> Labels:
    """Lock `project` and return its labels, which are cached in the session until its revision changes."""
    lock_project(session, project)
    if session.info.get("labels_of") != (project.id, project.revision):
        session.info.update(labels=Labels(session, project.id), labels_of=(project.id, project.revision))
    labels: Labels = session.info["labels"]
    return labels


def add_labels(session: Session, *, actor: Actor, project_id: int, names: Sequence[str]) -> list[Label]:
    """Return the label for each of `names`, creating the missing ones."""
    labels = ensure_labels(session, get_project(session, actor=actor, project_id=project_id, role="annotator"), names)
    return list(dict.fromkeys(labels.require_by_name(name) for name in names if clean_label(name)))


def ensure_labels(session: Session, project: Project, names: Iterable[str], *, batch_id: int | None = None) -> Labels:
    """Create the missing labels of `names`, skipping blank names. The caller checks permission."""
    labels = lock_labels(session, project)
    new_names: dict[str, str] = {}
    for name in map(clean_label, names):
        if name and labels.find(name) is None:
            new_names.setdefault(make_label_key(name), name)
    if not new_names:
        return labels
    if len(labels.all) + len(new_names) > MAX_LABELS:
        raise TooLargeError(f"A project can have up to {MAX_LABELS:,} labels.", code="too-many-labels")
    free_shortcuts, removed = _iter_free_shortcuts(labels), {label.key: label for label in labels.removed.values()}
    for index, (key, name) in enumerate(new_names.items(), start=len(labels.all)):
        if len(name) > MAX_LABEL_LENGTH:
            raise InvalidError(
                f"The label “{name[:40]}…” is longer than {MAX_LABEL_LENGTH} characters.", code="label-too-long"
            )
        label = removed.get(key) or Label(project_id=project.id, key=key, colour=COLOURS[index % len(COLOURS)])
        label.name, label.shortcut, label.batch_id = name, next(free_shortcuts, None), batch_id
        label.created_at, label.removed_at = get_utc_now(), None
        session.add(label)
    increment_revision(session, project, "labels")
    return lock_labels(session, project)


def remove_labels(session: Session, project: Project, unused: Collection[Label]) -> None:
    """Soft-delete the labels in `unused`. The caller checks permission, and that no labelling record uses them."""
    for label in unused:
        label.removed_at, label.shortcut, label.merged_into_id, label.merged_at = get_utc_now(), None, None, None
    if unused:
        increment_revision(session, project, "labels")


def restore_labels(session: Session, project: Project, labels: Labels, label_ids: Iterable[int | None]) -> None:
    """Restore the removed labels among `label_ids`, which active labelling records now refer to."""
    free_shortcuts = _iter_free_shortcuts(labels)
    removed_ids = sorted({label_id for label_id in label_ids if label_id and label_id not in labels})
    for label in map(labels.get_unmerged, removed_ids):
        label.created_at, label.removed_at, label.shortcut = get_utc_now(), None, next(free_shortcuts, None)
    if removed_ids:
        increment_revision(session, project, "labels")


def _iter_free_shortcuts(labels: Labels) -> Iterator[str]:
    # A merged label keeps its shortcut for when it is separated.
    used = {label.shortcut for label in labels.all}
    return (key for key in SHORTCUTS if key not in used)
