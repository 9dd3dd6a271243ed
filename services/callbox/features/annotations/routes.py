from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from callbox.api.dependencies import BackendDependency, CurrentUser, PagingDependency
from callbox.api.pagination import Page
from callbox.api.schemas import Id, RequestModel, Seconds
from callbox.errors import InvalidError
from callbox.features.annotations import decisions, reviews, service
from callbox.features.annotations.history import service as history_service
from callbox.features.annotations.schemas import (
    AnnotationIn,
    AnnotationOut,
    AnnotationPatch,
    DecisionIn,
    DecisionOut,
    EditIn,
    EditOut,
    ReviewIn,
    ReviewOut,
    UndoneOut,
    Versioned,
)
from callbox.features.annotations.serialization import serialize_annotations, serialize_decisions, serialize_reviews

router = APIRouter(tags=["Annotations"])


# The OpenAPI name of this class contains its module path, because proposals has a class of the same name.
class EditsIn(RequestModel):
    edits: list[EditIn] = Field(max_length=1000)


@router.get("/recordings/{recording_id}/annotations", operation_id="list_annotations")
def list_annotations(
    backend: BackendDependency,
    actor: CurrentUser,
    recording_id: Id,
    paging: PagingDependency,
    start_s: Seconds = 0,
    end_s: Seconds | None = None,
) -> Page[AnnotationOut]:
    """List a recording's annotations, or those that touch a span, in the order in which they were made."""
    with backend.read() as session:
        rows = service.list_annotations(
            session, actor=actor, recording_id=recording_id, paging=paging, start_s=start_s, end_s=end_s
        )
        return paging.build_page(serialize_annotations(session, rows))


@router.post("/recordings/{recording_id}/annotations", operation_id="create_annotation", status_code=201)
def create_annotation(
    backend: BackendDependency, actor: CurrentUser, recording_id: Id, body: AnnotationIn
) -> AnnotationOut:
    """Say that a label sounds in a span, and optionally a band."""
    with backend.write() as session:
        draft = service.AnnotationDraft(**body.model_dump())
        annotation = service.create_annotation(session, actor=actor, recording_id=recording_id, draft=draft)
        return serialize_annotations(session, [annotation])[0]


@router.patch("/annotations/{annotation_id}", operation_id="edit_annotation")
def edit_annotation(
    backend: BackendDependency, actor: CurrentUser, annotation_id: Id, body: AnnotationPatch
) -> AnnotationOut:
    """A stale `version` gets 409, with the annotation as it is now under `current`."""
    values = body.model_dump(exclude_unset=True, exclude={"version"})
    with backend.write() as session:
        annotation, _ = service.edit_annotation(
            session, actor=actor, annotation_id=annotation_id, version=body.version, values=values
        )
        return serialize_annotations(session, [annotation])[0]


@router.patch("/recordings/{recording_id}/annotations", operation_id="edit_annotations")
def edit_annotations(backend: BackendDependency, actor: CurrentUser, recording_id: Id, body: EditsIn) -> Page[EditOut]:
    """Edit up to 1,000 annotations in one batch. Each item gives one as it is now."""
    edits = [
        service.AnnotationEdit(edit.id, edit.version, edit.model_dump(exclude_unset=True, exclude={"id", "version"}))
        for edit in body.edits
    ]
    with backend.write() as session:
        outcomes = service.edit_annotations(session, actor=actor, recording_id=recording_id, edits=edits)
        items = serialize_annotations(session, [annotation for annotation, _ in outcomes])
        pairs = zip(outcomes, items, strict=True)
        return Page(items=[EditOut(saved=saved, annotation=item) for (_, saved), item in pairs])


@router.delete("/annotations/{annotation_id}", operation_id="delete_annotation")
def delete_annotation(
    backend: BackendDependency,
    actor: CurrentUser,
    annotation_id: Id,
    version: Annotated[Id | None, Query(description="Here or in the body")] = None,
    body: Versioned | None = None,
) -> AnnotationOut:
    """The annotation is kept as deleted; PATCH `deleted: false` restores it."""
    version = body.version if body else version
    if version is None:
        raise InvalidError(
            "Send the annotation's `version`, so that nobody's newer edit is deleted unseen.", code="version-required"
        )
    with backend.write() as session:
        annotation, _ = service.edit_annotation(
            session, actor=actor, annotation_id=annotation_id, version=version, values={"deleted": True}
        )
        return serialize_annotations(session, [annotation])[0]


@router.get("/recordings/{recording_id}/reviews", operation_id="list_reviews")
def list_reviews(
    backend: BackendDependency, actor: CurrentUser, recording_id: Id, paging: PagingDependency
) -> Page[ReviewOut]:
    """List the spans of a recording that people have checked."""
    with backend.read() as session:
        rows = reviews.list_reviews(session, actor=actor, recording_id=recording_id, paging=paging)
        return paging.build_page(serialize_reviews(session, rows))


@router.post("/recordings/{recording_id}/reviews", operation_id="create_review", status_code=201)
def create_review(backend: BackendDependency, actor: CurrentUser, recording_id: Id, body: ReviewIn) -> ReviewOut:
    """Say that a span was checked: labels without an annotation in it are absent."""
    with backend.write() as session:
        draft = reviews.ReviewDraft(**body.model_dump())
        review = reviews.create_review(session, actor=actor, recording_id=recording_id, draft=draft)
        return serialize_reviews(session, [review])[0]


@router.post("/recordings/{recording_id}/decisions", operation_id="decide", status_code=201)
def create_decision(backend: BackendDependency, actor: CurrentUser, recording_id: Id, body: DecisionIn) -> DecisionOut:
    """Give a reviewer's verdict on a label in a span."""
    with backend.write() as session:
        decision = decisions.create_decision(session, actor=actor, recording_id=recording_id, **body.model_dump())
        return serialize_decisions(session, [decision])[0]


@router.post("/batches/{batch_id}/undo", operation_id="undo_batch")
def undo_batch(
    backend: BackendDependency,
    actor: CurrentUser,
    batch_id: Id,
    again: Annotated[bool, Query(description="Also if it has been undone and then redone")] = False,
) -> UndoneOut:
    """Take back one action, however many facts it touched."""
    with backend.write() as session:
        if again:
            batch_id = history_service.find_latest_redo_id(session, actor=actor, batch_id=batch_id)
        result = history_service.undo_batch(session, actor=actor, batch_id=batch_id)
        return UndoneOut(batch_id=result.batch.id, changed=result.changed, kept=result.kept)
