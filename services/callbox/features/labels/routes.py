from fastapi import APIRouter

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.pagination import Page
from callbox.api.schemas import Id
from callbox.features.labels import edits, service
from callbox.features.labels.schemas import (
    LabelOut,
    LabelPatch,
    LabelsIn,
    LabelWithAliasesOut,
    MergeIn,
    serialize_labels,
)
from callbox.features.projects.access import get_project

router = APIRouter(tags=["Labels"])


@router.get("/projects/{project_id}/labels", operation_id="list_labels")
def list_labels(backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Page[LabelWithAliasesOut]:
    """List the project's labels, without those that were merged into others."""
    with backend.read() as session:
        get_project(session, actor=actor, project_id=project_id, role="viewer")
        return Page(items=serialize_labels(service.Labels(session, project_id)))


@router.post("/projects/{project_id}/labels", operation_id="add_labels")
def add_labels(backend: BackendDependency, actor: CurrentUser, project_id: Id, body: LabelsIn) -> Page[LabelOut]:
    """Give the label for each name, adding those that are new."""
    with backend.write() as session:
        rows = service.add_labels(session, actor=actor, project_id=project_id, names=body.names)
        return Page(items=[LabelOut.model_validate(label) for label in rows])


@router.patch("/labels/{label_id}", operation_id="edit_label")
def edit_label(backend: BackendDependency, actor: CurrentUser, label_id: Id, body: LabelPatch) -> LabelOut:
    """Rename or recolour a label, or change its key."""
    with backend.write() as session:
        values = body.model_dump(exclude_unset=True)
        return LabelOut.model_validate(edits.edit_label(session, actor=actor, label_id=label_id, values=values))


@router.post("/labels/{label_id}/merge", operation_id="merge_label")
def merge_label(backend: BackendDependency, actor: CurrentUser, label_id: Id, body: MergeIn) -> LabelOut:
    """Make a label another name for the label `into`."""
    with backend.write() as session:
        return LabelOut.model_validate(edits.merge_label(session, actor=actor, label_id=label_id, into=body.into))


@router.post("/labels/{label_id}/separate", operation_id="separate_label")
def separate_label(backend: BackendDependency, actor: CurrentUser, label_id: Id) -> LabelOut:
    """Take back the merging of a label into another."""
    with backend.write() as session:
        return LabelOut.model_validate(edits.separate_label(session, actor=actor, label_id=label_id))
