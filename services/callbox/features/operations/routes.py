from fastapi import APIRouter

from callbox.api.dependencies import BackendDependency, CurrentUser, PagingDependency
from callbox.api.pagination import Page
from callbox.api.schemas import Id, JobOut
from callbox.features.operations import service
from callbox.features.operations.schemas import JobSummary
from callbox.jobs.tables import JobStatus

router = APIRouter(tags=["Jobs"])


@router.get("/projects/{project_id}/jobs", operation_id="list_project_jobs")
def list_project_jobs(
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    paging: PagingDependency,
    status: JobStatus | None = None,
) -> Page[JobSummary]:
    """List a project's jobs, newest first, for its owners."""
    with backend.read() as session:
        return paging.build_page(
            service.list_jobs(session, actor=actor, project_id=project_id, status=status, paging=paging)
        )


@router.get("/jobs", operation_id="list_server_jobs")
def list_server_jobs(
    backend: BackendDependency, actor: CurrentUser, paging: PagingDependency, status: JobStatus | None = None
) -> Page[JobSummary]:
    """List every job, newest first, for administrators."""
    with backend.read() as session:
        return paging.build_page(service.list_jobs(session, actor=actor, project_id=None, status=status, paging=paging))


@router.get("/jobs/{job_id}", operation_id="get_job")
def get_job(backend: BackendDependency, actor: CurrentUser, job_id: Id) -> JobOut:
    with backend.read() as session:
        return JobOut.model_validate(service.get_job(session, actor=actor, job_id=job_id))


@router.post("/jobs/{job_id}/cancel", operation_id="cancel_job")
def cancel_job(backend: BackendDependency, actor: CurrentUser, job_id: Id) -> JobSummary:
    """Stop a waiting or running job. It then counts as failed, and can be tried again."""
    with backend.write() as session:
        return service.cancel_job(session, actor=actor, job_id=job_id)


@router.post("/jobs/{job_id}/retry", operation_id="retry_job")
def retry_job(backend: BackendDependency, actor: CurrentUser, job_id: Id) -> JobSummary:
    """Queue a failed job again."""
    with backend.write() as session:
        return service.retry_job(session, actor=actor, job_id=job_id)
