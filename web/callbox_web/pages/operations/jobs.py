"""The jobs page, and the readiness check."""

from dataclasses import replace
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from callbox.api.dependencies import BackendDependency, CurrentUser, PagingDependency
from callbox.api.schemas import Id
from callbox.features.operations import service as operation_service
from callbox.features.projects.access import get_project
from callbox.jobs.readiness import check_readiness, list_unserved_queues
from callbox.jobs.tables import JobStatus
from callbox.storage.schema import get_utc_now
from callbox_web.rendering import render_template

router = APIRouter()

_JOBS_PER_PAGE = 50
_STATUS_TITLES = {"running": "Running", "queued": "Waiting", "failed": "Failed", "done": "Done"}
_REFRESH_HEADERS = {"HX-Trigger": "jobs-changed"}


@router.get("/readyz")
def get_readiness(backend: BackendDependency) -> Response:
    checks = check_readiness(backend)
    return JSONResponse(checks, 200 if all(checks.values()) else 503)


@router.get("/jobs")
@router.get("/projects/{project_id}/jobs")
def show_jobs(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    paging: PagingDependency,
    project_id: Id | None = None,
    status: JobStatus | None = None,
) -> Response:
    paging = replace(paging, limit=_JOBS_PER_PAGE)
    with backend.read() as session:
        page = paging.build_page(
            operation_service.list_jobs(session, actor=actor, project_id=project_id, status=status, paging=paging)
        )
        project = project_id and get_project(session, actor=actor, project_id=project_id, role="owner")
        context: dict[str, Any] = {
            "page": page,
            "wanted": status,
            "words": _STATUS_TITLES,
            "unserved": list_unserved_queues(session),
            "now": get_utc_now(),
        }
        return render_template(request, "operations/jobs.html", project=project, **context)


@router.post("/jobs/{job_id}/cancel")
def cancel_job(backend: BackendDependency, actor: CurrentUser, job_id: Id) -> Response:
    with backend.write() as session:
        operation_service.cancel_job(session, actor=actor, job_id=job_id)
    return Response(status_code=204, headers=_REFRESH_HEADERS)


@router.post("/jobs/{job_id}/retry")
def retry_job(backend: BackendDependency, actor: CurrentUser, job_id: Id) -> Response:
    with backend.write() as session:
        operation_service.retry_job(session, actor=actor, job_id=job_id)
    return Response(status_code=204, headers=_REFRESH_HEADERS)
