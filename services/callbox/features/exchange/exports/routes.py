from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.downloads import BINARY_RESPONSES, build_download_response
from callbox.api.pending import PENDING_RESPONSES, respond_when_ready
from callbox.api.schemas import Id
from callbox.features.exchange.exports import service
from callbox.features.exchange.exports.selection import ExportFilters

router = APIRouter(tags=["Import and export"])


class ExportQuery(ExportFilters):
    format: service.ExportFormat = "csv"


@router.get(
    "/projects/{project_id}/export",
    operation_id="export_project",
    response_class=StreamingResponse,
    responses=BINARY_RESPONSES | PENDING_RESPONSES,
)
def export_project(
    backend: BackendDependency, actor: CurrentUser, project_id: Id, query: Annotated[ExportQuery, Query()]
) -> Response:
    """Download annotations, reviews, windows, clips or embeddings. Clips may have to be screened for speech first."""

    def build_response() -> Response:
        file = service.create_export(backend, actor=actor, project_id=project_id, format=query.format, filters=query)
        stem, _, suffix = file.name.rpartition(".")
        return build_download_response(stem, f".{suffix}", file.media_type, file.chunks)

    return respond_when_ready(backend, build_response)
