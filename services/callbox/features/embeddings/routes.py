from fastapi import APIRouter
from pydantic import Field

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.schemas import Channel, Id, RequestModel, ResponseModel
from callbox.features.embeddings import service as embedding_service
from callbox.features.embeddings import settings as embedding_settings
from callbox.features.projects.schemas import ProjectOut
from callbox.learning.embedders.catalogue import EmbedderName

router = APIRouter(tags=["Recordings"])


class ProgressOut(ResponseModel):
    processing: int
    ready: int
    failed: int
    missing: int = Field(description="Registered files that cannot be opened. They are in none of the other counts")
    ready_s: float
    left_s: float | None


class HearingIn(RequestModel):
    """What is left out stays as it is."""

    embedder: EmbedderName | None = None
    speed: embedding_settings.Speed | None = None
    overlap: embedding_settings.Overlap | None = None
    channel: Channel | None = None


class HearingOut(ResponseModel):
    speed: float
    overlap: float
    channel: int
    highest_hz: float = Field(description="The highest real frequency that the embedder hears")
    notice: str | None = Field(description="Set when most recordings hold sound that the embedder cannot hear")
    suggested_speed: float | None


@router.get("/projects/{project_id}/embedding", operation_id="get_embedding_progress")
def get_embedding_progress(backend: BackendDependency, actor: CurrentUser, project_id: Id) -> ProgressOut:
    """Count the recordings that are waiting, ready, failed and missing."""
    with backend.read() as session:
        return ProgressOut.model_validate(
            embedding_service.get_embedding_progress(session, actor=actor, project_id=project_id)
        )


@router.post("/projects/{project_id}/embedding", operation_id="reembed", status_code=202)
def reembed_project(backend: BackendDependency, actor: CurrentUser, project_id: Id, body: HearingIn) -> ProjectOut:
    """Embed the project's recordings anew, or try the failed ones again. Labels, annotations and reviews stay."""
    with backend.write() as session:
        project = embedding_settings.update_embedding_settings(
            session, actor=actor, project_id=project_id, **body.model_dump()
        )
        return ProjectOut.model_validate(project)


@router.get("/projects/{project_id}/hearing", operation_id="get_hearing")
def get_embedding_settings(backend: BackendDependency, actor: CurrentUser, project_id: Id) -> HearingOut:
    """Say what the project's embedder can hear."""
    with backend.read() as session:
        return HearingOut.model_validate(
            embedding_settings.get_embedding_settings(session, actor=actor, project_id=project_id)
        )
