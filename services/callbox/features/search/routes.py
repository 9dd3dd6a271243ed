from fastapi import APIRouter, Response, UploadFile

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.pagination import Page
from callbox.api.pending import PENDING_RESPONSES, respond_when_ready
from callbox.api.schemas import Id
from callbox.features.detections.schemas import ClipOut
from callbox.features.search import answers, service
from callbox.features.search.schemas import AnsweredOut, AnswersIn, ExampleOut, SearchIn

router = APIRouter(tags=["Search"])


@router.post(
    "/projects/{project_id}/search",
    operation_id="search_by_sound",
    response_model=Page[ClipOut],
    responses=PENDING_RESPONSES,
)
def search_by_sound(
    backend: BackendDependency, actor: CurrentUser, project_id: Id, body: SearchIn
) -> Page[ClipOut] | Response:
    """Rank every window by its likeness to a box, an uploaded example or a species, best first."""
    return respond_when_ready(
        backend, lambda: Page(items=service.search_clips(backend, actor=actor, project_id=project_id, request=body))
    )


@router.post(
    "/projects/{project_id}/search/examples",
    operation_id="upload_example",
    status_code=201,
    max_body_size=service.MAX_EXAMPLE_BYTES,
)
def upload_example(backend: BackendDependency, actor: CurrentUser, project_id: Id, file: UploadFile) -> ExampleOut:
    """Upload a sound of up to 50 MB to search by. It does not become a recording."""
    example = service.add_example(backend, actor=actor, project_id=project_id, name=file.filename or "", file=file.file)
    return ExampleOut.model_validate(example)


@router.post("/projects/{project_id}/answers", operation_id="answer_clips", status_code=201)
def answer_clips(backend: BackendDependency, actor: CurrentUser, project_id: Id, body: AnswersIn) -> AnsweredOut:
    """Say yes, no or unsure to one label in some clips. Other labels stay unknown there."""
    with backend.write() as session:
        batch, label = answers.answer_clips(
            session,
            actor=actor,
            project_id=project_id,
            label=body.label,
            label_id=body.label_id,
            clips=body.clips,
            blind=body.blind,
            seen_part_ids=body.seen_part_ids,
        )
        return AnsweredOut(batch_id=batch.id, label_id=label.id)
