from typing import Annotated

from fastapi import APIRouter, Query, Response
from sqlalchemy.orm import Session

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.downloads import BINARY_RESPONSES, build_download_response
from callbox.api.pending import PENDING_RESPONSES, read_when_ready
from callbox.api.schemas import Id
from callbox.features.detections.clips import describe_clips
from callbox.features.detections.results import get_results
from callbox.features.reports import detection_export
from callbox.features.reports.activity import compute_activity, select_cell_detections
from callbox.features.reports.occupancy import compute_occupancy, write_unmarked
from callbox.features.reports.schemas import (
    Activity,
    CellClips,
    CellQuery,
    DetectionExportQuery,
    Occupancy,
    OccupancyQuery,
    ReportQuery,
)
from callbox.features.reports.survey import Survey
from callbox.formats import detection_tables

router = APIRouter(tags=["Reports"])


@router.get(
    "/projects/{project_id}/activity", operation_id="get_activity", response_model=Activity, responses=PENDING_RESPONSES
)
def get_activity(
    backend: BackendDependency, actor: CurrentUser, project_id: Id, scope: Annotated[ReportQuery, Query()]
) -> Activity | Response:
    """Count each label by site, date and hour of the day, beside the hours recorded."""
    return read_when_ready(
        backend, lambda session: compute_activity(Survey(session, actor=actor, project_id=project_id, query=scope))
    )


@router.get(
    "/projects/{project_id}/activity/clips",
    operation_id="list_counted_clips",
    response_model=CellClips,
    responses=PENDING_RESPONSES,
)
def list_counted_clips(
    backend: BackendDependency, actor: CurrentUser, project_id: Id, cell: Annotated[CellQuery, Query()]
) -> CellClips | Response:
    """List the clips behind a count, the highest score first. With the basis `checked`, they are the detections."""
    scope = cell.model_copy(update={"basis": "machine"}) if cell.basis == "checked" else cell

    def build_response(session: Session) -> CellClips:
        survey = Survey(session, actor=actor, project_id=project_id, query=scope, day_starts_at=cell.day_starts_at)
        label, cell_detections = next(survey.iter_label_detections())
        cell_detections, end = select_cell_detections(survey, cell_detections, hour=cell.hour), cell.cursor + cell.limit
        clips = describe_clips(session, survey.project, cell_detections[cell.cursor : end], label)
        return CellClips(items=clips, next=str(end) if end < len(cell_detections) else None, total=len(cell_detections))

    return read_when_ready(backend, build_response)


@router.get(
    "/projects/{project_id}/occupancy",
    operation_id="get_occupancy",
    response_model=Occupancy,
    responses=PENDING_RESPONSES,
)
def get_occupancy(
    backend: BackendDependency, actor: CurrentUser, project_id: Id, query: Annotated[OccupancyQuery, Query()]
) -> Occupancy | Response:
    """Give one label's table of sites by occasions: 1, 0 or null, with effort."""

    def build_response(session: Session) -> Occupancy:
        survey = Survey(session, actor=actor, project_id=project_id, query=query, day_starts_at=query.day_starts_at)
        return compute_occupancy(survey, query)

    return read_when_ready(backend, build_response)


@router.get(
    "/projects/{project_id}/occupancy.csv",
    operation_id="export_occupancy",
    response_class=Response,
    responses=BINARY_RESPONSES | PENDING_RESPONSES,
)
def export_occupancy(
    backend: BackendDependency, actor: CurrentUser, project_id: Id, query: Annotated[OccupancyQuery, Query()]
) -> Response:
    """Download that table as R's `unmarked::csvToUMF` reads it."""
    table = get_occupancy(backend, actor, project_id, query)
    if isinstance(table, Response):
        return table
    name = f"{table.label} occupancy {table.basis} from {table.occasions[0]}"
    return build_download_response(name, ".csv", "text/csv", write_unmarked(table))


@router.get(
    "/detectors/{detector_id}/export",
    operation_id="export_detections",
    response_class=Response,
    responses=BINARY_RESPONSES,
)
def export_detections(
    backend: BackendDependency, actor: CurrentUser, detector_id: Id, query: Annotated[DetectionExportQuery, Query()]
) -> Response:
    """Download the detections that reach their label's threshold, or `min_score`, with what people said of each."""
    scope = ReportQuery(basis="machine", detector_id=detector_id, **query.model_dump(exclude={"format"}))
    with backend.read() as session:
        results = get_results(session, actor=actor, detector_id=detector_id)
        files = detection_export.iter_detection_files(
            backend, Survey(session, actor=actor, project_id=results.project.id, query=scope)
        )
        name, model = f"{results.project.name} detections", results.name
    if query.format == "raven":
        return build_download_response(
            name, ".selections.txt", "text/plain", detection_tables.write_raven(files, model=model)
        )
    return build_download_response(name, ".csv", "text/csv", detection_tables.write_csv(files, model=model))
