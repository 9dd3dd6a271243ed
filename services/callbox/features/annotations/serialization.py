"""Convert labelling records to response schemas, with label and author names in place of ids."""

from collections.abc import Sequence
from typing import Any, TypeVar

from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.features.accounts.tables import User
from callbox.features.annotations.label_sets import load_label_sets
from callbox.features.annotations.resolution.annotation_states import resolve_statuses
from callbox.features.annotations.resolution.completeness import UncheckedLabels
from callbox.features.annotations.schemas import AnnotationOut, DecisionOut, LabellingRecordOut, ReviewOut
from callbox.features.annotations.tables import Annotation, Decision, LabellingRecord, Review
from callbox.features.labels.service import Labels
from callbox.features.projects.tables import Project

RecordOutT = TypeVar("RecordOutT", bound=LabellingRecordOut)


def serialize_annotations(session: Session, annotations: Sequence[Annotation]) -> list[AnnotationOut]:
    if not annotations:
        return []
    project = session.get_one(Project, annotations[0].project_id)
    labels = Labels(session, project.id)
    span = min(row.start_s for row in annotations), max(row.end_s for row in annotations)
    resolved = resolve_statuses(session, project, labels, {row.recording_id for row in annotations}, span=span)
    statuses = {item.annotation.id: item.status for items in resolved.values() for item in items}
    fields = [
        names | {"status": statuses.get(row.id, "accepted" if row.sure else "contested")}
        for row, names in zip(annotations, _get_label_fields(labels, annotations), strict=True)
    ]
    return _serialize_records(session, AnnotationOut, annotations, fields)


def serialize_decisions(session: Session, decisions: Sequence[Decision]) -> list[DecisionOut]:
    return _serialize_records(
        session, DecisionOut, decisions, _get_label_fields(Labels(session, decisions[0].project_id), decisions)
    )


def serialize_reviews(session: Session, reviews: Sequence[Review]) -> list[ReviewOut]:
    if not reviews:
        return []
    labels = Labels(session, reviews[0].project_id)
    sets = load_label_sets(session, {review.label_set_id for review in reviews})
    checked = {set_id: labels.list_reviewed_labels(ids) for set_id, ids in sets.items()}
    label_fields = {
        set_id: {
            "labels": [label.name for label in checked_labels],
            "label_ids": [label.id for label in checked_labels],
        }
        for set_id, checked_labels in checked.items()
    }
    unchecked = UncheckedLabels(labels, sets)
    fields = []
    for review in reviews:
        root_ids = {
            labels.get_root(label_id).id for label_id in unchecked.get_ids(review.label_set_id, review.created_at)
        }
        fields.append(label_fields[review.label_set_id] | {"unchecked_label_ids": sorted(root_ids)})
    return _serialize_records(session, ReviewOut, reviews, fields)


def _get_label_fields(labels: Labels, records: Sequence[Annotation] | Sequence[Decision]) -> list[dict[str, Any]]:
    label_fields = {
        label_id: {"label": labels.get_name(label_id), "label_id": label_id and labels.get_root(label_id).id}
        for label_id in {record.label_id for record in records}
    }
    return [label_fields[record.label_id] for record in records]


def _serialize_records(
    session: Session,
    schema: type[RecordOutT],
    records: Sequence[LabellingRecord],
    extra_fields: Sequence[dict[str, Any]],
) -> list[RecordOutT]:
    authors = dict(
        session.execute(select(User.id, User.name).where(User.id.in_({record.author_id for record in records}))).all()
    )
    stored = [name for name in schema.model_fields if hasattr(records[0], name) and name not in extra_fields[0]]
    return [
        schema(**{name: getattr(record, name) for name in stored}, **fields, author=authors[record.author_id])
        for record, fields in zip(records, extra_fields, strict=True)
    ]
