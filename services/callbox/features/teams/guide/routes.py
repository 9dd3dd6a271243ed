from fastapi import APIRouter

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.schemas import Id
from callbox.features.teams.guide import service
from callbox.features.teams.guide.schemas import GuideOut, LabelNoteIn, PinIn, PinnedOut

router = APIRouter(tags=["Guide"])


@router.get("/projects/{project_id}/guide", operation_id="get_guide")
def get_guide(backend: BackendDependency, actor: CurrentUser, project_id: Id) -> GuideOut:
    """Give the project's instructions, and each label's note and pinned examples."""
    with backend.read() as session:
        return GuideOut.model_validate(service.load_guide(session, actor=actor, project_id=project_id))


@router.put("/labels/{label_id}/note", operation_id="write_label_note", status_code=204)
def write_label_note(backend: BackendDependency, actor: CurrentUser, label_id: Id, body: LabelNoteIn) -> None:
    """Say how to tell a label from others. Empty text removes the note."""
    with backend.write() as session:
        service.write_note(session, actor=actor, label_id=label_id, text=body.text)


@router.post("/annotations/{annotation_id}/pin", operation_id="pin_example", status_code=201)
def pin_example(
    backend: BackendDependency, actor: CurrentUser, annotation_id: Id, body: PinIn | None = None
) -> PinnedOut:
    """Make an annotation's sound a reference example of its label."""
    with backend.write() as session:
        example = service.pin_example(
            session, actor=actor, annotation_id=annotation_id, caption=body.caption if body else ""
        )
        return PinnedOut.model_validate(example)


@router.delete("/pins/{pin_id}", operation_id="unpin_example", status_code=204)
def unpin_example(backend: BackendDependency, actor: CurrentUser, pin_id: Id) -> None:
    """Remove a reference example. The annotation that it came from stays."""
    with backend.write() as session:
        service.unpin_example(session, actor=actor, example_id=pin_id)
