from datetime import datetime

from fastapi import APIRouter
from pydantic import Field

from callbox.api.dependencies import BackendDependency, CurrentUser, PagingDependency
from callbox.api.pagination import Page
from callbox.api.schemas import Id, RequestModel, ResponseModel, Seconds
from callbox.features.speech import moderation
from callbox.features.speech.tables import SpeechSource

router = APIRouter(tags=["Speech"])


class SpeechIn(RequestModel):
    start_s: Seconds
    end_s: Seconds


class SpeechPatch(RequestModel):
    cleared: bool


class SpeechOut(ResponseModel):
    id: int
    recording_id: int
    start_s: float
    end_s: float
    source: SpeechSource
    score: float | None = Field(description="The model's, where a model heard it")
    cleared: bool
    judged_by_id: int | None
    judged_at: datetime | None


@router.get("/recordings/{recording_id}/speech", operation_id="list_muted_spans")
def list_muted_spans(backend: BackendDependency, actor: CurrentUser, recording_id: Id) -> Page[SpeechOut]:
    """List the spans that are muted for viewers and annotators."""
    with backend.read() as session:
        spans = moderation.list_recording_speech(session, actor=actor, recording_id=recording_id)
        return Page(items=[SpeechOut.model_validate(span) for span in spans])


@router.post("/recordings/{recording_id}/speech", operation_id="report_speech", status_code=201)
def report_speech(backend: BackendDependency, actor: CurrentUser, recording_id: Id, body: SpeechIn) -> SpeechOut:
    """Mute speech that screening missed."""
    with backend.write() as session:
        return SpeechOut.model_validate(
            moderation.report_speech(session, actor=actor, recording_id=recording_id, **dict(body))
        )


@router.get("/projects/{project_id}/speech", operation_id="list_speech")
def list_speech(
    backend: BackendDependency, actor: CurrentUser, project_id: Id, paging: PagingDependency, cleared: bool = False
) -> Page[SpeechOut]:
    """List a project's muted spans, or those that were cleared."""
    with backend.read() as session:
        spans = moderation.list_project_speech(
            session, actor=actor, project_id=project_id, cleared=cleared, paging=paging
        )
        return paging.build_page([SpeechOut.model_validate(span) for span in spans])


@router.patch("/speech/{speech_id}", operation_id="judge_speech")
def judge_speech(backend: BackendDependency, actor: CurrentUser, speech_id: Id, body: SpeechPatch) -> SpeechOut:
    """Clear a false alarm, or mute it again."""
    with backend.write() as session:
        return SpeechOut.model_validate(
            moderation.moderate_speech(session, actor=actor, speech_id=speech_id, cleared=body.cleared)
        )
