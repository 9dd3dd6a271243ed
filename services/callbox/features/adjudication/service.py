"""The adjudication queue. It is derived from the records, so a decision removes an item and its undo restores it."""

from collections import defaultdict
from typing import get_args

import numpy as np
from jaxtyping import Int
from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.features.accounts.users import load_user_names
from callbox.features.adjudication.schemas import CaseOut, OpinionOut, Reason
from callbox.features.aggregates.base import AggregateTables, build_table
from callbox.features.annotations.aggregate import RecordingAggregate
from callbox.features.annotations.resolution.annotation_states import RecordingResolution
from callbox.features.annotations.resolution.author_states import Opinion, compute_opinions, get_involved_author_ids
from callbox.features.annotations.resolution.loader import load_label_data
from callbox.features.annotations.resolution.window_states import AnnotationSpan
from callbox.features.projects.access import get_project
from callbox.features.projects.members.service import is_sole_annotator
from callbox.features.recordings.tables import Recording

_ITEM_FIELDS = {
    "number": "<i4",
    "order": "<i4",
    "start_s": "<f8",
    "end_s": "<f8",
    "label_id": "<i4",
    "channel": "<i2",
    "reason": "i1",
    "seen_batch_id": "<i4",
}


class DisagreementAggregate(RecordingAggregate):
    """The adjudication items (`cases`), numbered within each recording, and the `opinions` on each."""

    name = "cases"

    def get_dependencies(self) -> object:
        # An endorsement yields no item while its label is removed.
        return super().get_dependencies(), sorted(self.labels.removed)

    def compute_rows(self, durations_s: dict[int, float]) -> AggregateTables:
        items, opinions = [], list[tuple[int, ...]]()
        data_by_recording = load_label_data(self.session, self.project.id, recording_ids=list(durations_s))
        for recording_id, label_data in data_by_recording.items():
            resolution = RecordingResolution(label_data, self.labels, self.project.grid, durations_s[recording_id])
            contested = [item.annotation for item in resolution.resolve_annotations() if item.status == "contested"]
            spans: defaultdict[tuple[float, float, int], list[AnnotationSpan]] = defaultdict(list)
            for annotation in [*contested, *resolution.list_open_endorsements()]:
                if annotation.label_id is not None:
                    root_id = self.labels.get_root(annotation.label_id).id
                    spans[annotation.start_s, annotation.end_s, root_id].append(annotation)
            endorsements = set(label_data.endorsements)
            seen_id = max((decision.batch_id for decision in label_data.decisions), default=0)
            for item_index, ((start_s, end_s, label_id), annotations) in enumerate(spans.items()):
                first = min(annotations, key=lambda annotation: annotation.batch_id)
                reason = "removed" if endorsements.issuperset(annotations) else _get_reason(annotations)
                location = start_s, end_s, label_id, resolution.get_channel(first)
                items.append(
                    (recording_id, item_index, first.batch_id, *location, get_args(Reason).index(reason), seen_id)
                )
                opinions_by_author = compute_opinions(resolution, first, resolution.label_index)
                involved_ids = get_involved_author_ids(opinions_by_author)
                opinions += (
                    (recording_id, item_index, author_id, get_args(Opinion).index(opinion), author_id in involved_ids)
                    for author_id, opinion in opinions_by_author.items()
                )
        return {
            "cases": build_table(items, **_ITEM_FIELDS),
            "opinions": build_table(opinions, number="<i4", author_id="<i4", opinion="i1", is_party="?"),
        }


class AdjudicationQueue:
    """The items that await a decision, oldest first."""

    def __init__(self, session: Session, *, actor: Actor, project_id: int) -> None:
        self.project = get_project(session, actor=actor, project_id=project_id, role="reviewer")
        self._aggregate = DisagreementAggregate(session, self.project)
        tables = self._aggregate.load_tables()
        items, self._opinions = tables["cases"], tables["opinions"]
        self._items = items[np.lexsort((items["label_id"], items["start_s"], items["order"]))]
        actor_opinions = self._opinions[(self._opinions["author_id"] == actor.id) & self._opinions["is_party"]]
        # True where `actor` is involved, so that another reviewer must decide.
        self.own_work = np.isin(_encode_item_keys(self._items), _encode_item_keys(actor_opinions)) & (
            not is_sole_annotator(session, actor=actor, project_id=project_id)
        )

    def __len__(self) -> int:
        return len(self._items)

    @property
    def decidable_indices(self) -> Int[np.ndarray, "cases"]:
        return np.flatnonzero(~self.own_work)

    def describe_items(self, indices: Int[np.ndarray, "cases"] | slice) -> list[CaseOut]:
        session, items = self._aggregate.session, self._items[indices]
        opinion_rows = self._opinions[np.isin(_encode_item_keys(self._opinions), _encode_item_keys(items))]
        names, opinions = load_user_names(session, opinion_rows["author_id"].tolist()), defaultdict(list)
        for recording_id, item_index, author_id, opinion, _ in sorted(
            opinion_rows.tolist(), key=lambda row: names[row[2]]
        ):
            opinions[recording_id, item_index].append(
                OpinionOut(author=names[author_id], opinion=get_args(Opinion)[opinion])
            )
        query = select(Recording.id, Recording.name, Recording.duration_s)
        recordings = {
            row.id: row for row in session.execute(query.where(Recording.id.in_(items["recording_id"].tolist())))
        }
        return [
            CaseOut(
                **{
                    name: item[name].item() for name in ("recording_id", "channel", "start_s", "end_s", "seen_batch_id")
                },
                recording=recordings[item["recording_id"]].name,
                duration_s=recordings[item["recording_id"]].duration_s,
                label=self._aggregate.labels.get_root(item["label_id"].item()).name,
                reason=get_args(Reason)[item["reason"]],
                opinions=opinions[item["recording_id"], item["number"]],
                own_work=own_work,
            )
            for item, own_work in zip(items, self.own_work[indices].tolist(), strict=True)
        ]


def _encode_item_keys(rows: np.ndarray) -> Int[np.ndarray, "rows"]:
    return np.asarray(rows["recording_id"].astype(np.int64) << 32 | rows["number"])


def _get_reason(annotations: list[AnnotationSpan]) -> Reason:
    if any(annotation.disputed for annotation in annotations):
        return "disputed"
    return "disagreement" if all(annotation.sure for annotation in annotations) else "unsure"
