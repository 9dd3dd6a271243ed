from typing import Annotated, Any

from fastapi import APIRouter, File, Form, Query, Request, Response
from fastapi import Body as RawBody
from fastapi import UploadFile as FormFile
from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.types import Message, Receive

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.pagination import Page
from callbox.api.schemas import Id, Name, RequestModel, ResponseModel
from callbox.errors import InvalidError
from callbox.features.projects.tables import Project
from callbox.features.recordings.ingest.uploads import resumable, service
from callbox.features.recordings.names import MAX_NAME_LENGTH
from callbox.features.recordings.schemas import RecordingOut
from callbox.features.recordings.tables import Recording
from callbox.storage.backend import Backend

router = APIRouter(tags=["Uploads"])

MAX_PART_BYTES = 32 * 2**20
MAX_BATCH_FILES = 100
_MAX_BYTES = 2**50
# An upper bound on the multipart overhead around a file.
_FORM_BYTES = 2**14
_FORM = {
    "type": "object",
    "required": ["file"],
    "properties": {
        "file": {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"},
        "name": {"type": "string", "description": "With its folders; the file's own name by default"},
    },
}

Fingerprint = Annotated[
    str,
    Field(
        pattern="^[0-9a-f]{64}$",
        description="SHA-256 of the size in decimal digits, the first 64 KiB and the last 64 KiB",
    ),
]


class AddedRecording(RecordingOut):
    duplicate: bool = Field(default=False, description="The project had these bytes already, as this recording")


_DUPLICATE: dict[int | str, dict[str, Any]] = {200: {"model": AddedRecording, "description": "It was there already"}}


class KnownIn(RequestModel):
    fingerprints: list[Fingerprint] = Field(max_length=1000)


class KnownRecording(RecordingOut):
    fingerprint: str


class UploadIn(RequestModel):
    name: str = Field(max_length=MAX_NAME_LENGTH)
    size: int = Field(ge=0, le=_MAX_BYTES)
    fingerprint: Fingerprint
    modified: Name = Field(default="", description="Any text that changes when the file does, such as its time")


class UploadOut(ResponseModel):
    id: int
    name: str
    size: int
    received: int = Field(description="Send the next part from this offset")


@router.post(
    "/projects/{project_id}/recordings",
    operation_id="upload_recording",
    status_code=201,
    responses=_DUPLICATE,
    max_body_size=_MAX_BYTES,
    openapi_extra={"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}},
)
async def upload_recording(
    backend: BackendDependency, actor: CurrentUser, project_id: Id, request: Request, response: Response
) -> AddedRecording:
    """Add one file in one request. A file that cannot be read gives a recording whose status is `failed`."""
    # The form is parsed here, because FastAPI would write all of it to disk before it could be rejected.
    size = int(request.headers.get("content-length", 0)) - _FORM_BYTES
    project = await run_in_threadpool(service.check_upload, backend, actor=actor, project_id=project_id, size=size)
    limited = Request(request.scope, _limit_body_size(request, backend))
    async with limited.form(max_files=1, max_fields=10) as form:
        file, name = form.get("file"), form.get("name")
        if not isinstance(file, UploadFile):
            raise InvalidError(
                "Send the recording as the form field `file`; with curl, that is -F file=@dawn.wav.",
                code="file-required",
            )
        name = name if name and isinstance(name, str) else file.filename or ""
        added = await run_in_threadpool(
            service.add_recording, backend, actor=actor, project_id=project_id, name=name, file=file.file
        )
    return _set_duplicate_status(response, _build_added_recording(project, *added))


@router.post(
    "/projects/{project_id}/recordings/batch",
    operation_id="upload_recordings",
    max_body_size=MAX_PART_BYTES,
    form_limits={"max_files": MAX_BATCH_FILES},
)
def upload_recordings(
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    files: Annotated[list[FormFile], File()],
    names: Annotated[list[str] | None, Form(description="With their folders; the files' own by default")] = None,
) -> Page[AddedRecording]:
    """Add up to 100 small files, 32 MiB in all, in one request. Gives their recordings in the same order."""
    project = service.check_upload(backend, actor=actor, project_id=project_id)
    names = names or [file.filename or "" for file in files]
    if len(names) != len(files):
        raise InvalidError(
            f"There are {len(files)} files and {len(names)} names. Give a name for each, or none.",
            code="name-count-mismatch",
        )
    named = [(name, file.file) for name, file in zip(names, files, strict=True)]
    added = service.add_recordings(backend, actor=actor, project_id=project_id, files=named)
    return Page(items=[_build_added_recording(project, *result) for result in added])


@router.post("/projects/{project_id}/recordings/known", operation_id="find_known_recordings")
def find_known_recordings(
    backend: BackendDependency, actor: CurrentUser, project_id: Id, body: KnownIn
) -> Page[KnownRecording]:
    """Find recordings by fingerprint. A file need not be sent if its SHA-256 is that of one of them."""
    project = service.check_upload(backend, actor=actor, project_id=project_id)
    recordings = service.find_known_recordings(
        backend, actor=actor, project_id=project_id, fingerprints=body.fingerprints
    )
    return Page(items=[KnownRecording.from_row(project, recording) for recording in recordings])


@router.post("/projects/{project_id}/uploads", operation_id="start_upload")
def start_upload(backend: BackendDependency, actor: CurrentUser, project_id: Id, body: UploadIn) -> UploadOut:
    """Begin an upload in parts, or learn where your earlier one of the same file stopped."""
    return UploadOut.model_validate(
        resumable.start_upload(backend, actor=actor, project_id=project_id, **body.model_dump())
    )


@router.patch("/uploads/{upload_id}", operation_id="send_upload_part", max_body_size=MAX_PART_BYTES)
def send_upload_part(
    backend: BackendDependency,
    actor: CurrentUser,
    upload_id: Id,
    offset: Annotated[int, Query(ge=0, le=_MAX_BYTES)],
    part: Annotated[bytes, RawBody(media_type="application/octet-stream")],
) -> UploadOut:
    """Add up to 32 MiB. A wrong `offset` gets 409, with the right one in `received`."""
    return UploadOut.model_validate(
        resumable.append_part(backend, actor=actor, upload_id=upload_id, offset=offset, part=part)
    )


@router.post("/uploads/{upload_id}/finish", operation_id="finish_upload", status_code=201, responses=_DUPLICATE)
def finish_upload(backend: BackendDependency, actor: CurrentUser, upload_id: Id, response: Response) -> AddedRecording:
    """Make a recording of an upload whose parts have all arrived."""
    recording, duplicate = resumable.finish_upload(backend, actor=actor, upload_id=upload_id)
    project = service.check_upload(backend, actor=actor, project_id=recording.project_id)
    return _set_duplicate_status(response, _build_added_recording(project, recording, duplicate))


@router.delete("/uploads/{upload_id}", operation_id="cancel_upload", status_code=204)
def cancel_upload(backend: BackendDependency, actor: CurrentUser, upload_id: Id) -> None:
    """Drop an unfinished upload now, instead of after a week."""
    resumable.cancel_upload(backend, actor=actor, upload_id=upload_id)


def _set_duplicate_status(response: Response, added: AddedRecording) -> AddedRecording:
    if added.duplicate:
        response.status_code = 200
    return added


def _build_added_recording(project: Project, recording: Recording, duplicate: bool) -> AddedRecording:
    return AddedRecording.from_row(project, recording).model_copy(update={"duplicate": duplicate})


def _limit_body_size(request: Request, backend: Backend) -> Receive:
    """Enforce the upload size limit on a body without a Content-Length."""
    received = 0

    async def receive_message() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        service.check_size(backend, received - _FORM_BYTES)
        return message

    return receive_message
