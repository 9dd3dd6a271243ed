# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.
# ruff: noqa: E501

from typing import Literal, cast

from callbox.client.generated import schemas
from callbox.client.transport import Transport


class JobsRoutes(Transport):
    def prepare_birdnet(self) -> schemas.JobOut:
        """Download and prepare BirdNET, unless that is done or under way. Recordings that failed for want of it go on."""
        return cast(schemas.JobOut, self._json("POST", "/birdnet"))

    def find_species(self, *, q: str) -> list[schemas.SpeciesOut]:
        """Search BirdNET's scientific and common names. Empty until BirdNET has been prepared."""
        return cast(list[schemas.SpeciesOut], self._json("GET", "/species", query={"q": q})["items"])

    def list_project_jobs(
        self, project_id: int, *, status: Literal["queued", "running", "done", "failed"] | None = None
    ) -> list[schemas.JobSummary]:
        """List a project's jobs, newest first, for its owners."""
        return cast(
            list[schemas.JobSummary], self._pages("GET", f"/projects/{project_id}/jobs", query={"status": status})
        )

    def list_server_jobs(
        self, *, status: Literal["queued", "running", "done", "failed"] | None = None
    ) -> list[schemas.JobSummary]:
        """List every job, newest first, for administrators."""
        return cast(list[schemas.JobSummary], self._pages("GET", "/jobs", query={"status": status}))

    def get_job(self, job_id: int) -> schemas.JobOut:
        """Get job."""
        return cast(schemas.JobOut, self._json("GET", f"/jobs/{job_id}"))

    def cancel_job(self, job_id: int) -> schemas.JobSummary:
        """Stop a waiting or running job. It then counts as failed, and can be tried again."""
        return cast(schemas.JobSummary, self._json("POST", f"/jobs/{job_id}/cancel"))

    def retry_job(self, job_id: int) -> schemas.JobSummary:
        """Queue a failed job again."""
        return cast(schemas.JobSummary, self._json("POST", f"/jobs/{job_id}/retry"))
