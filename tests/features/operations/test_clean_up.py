from datetime import timedelta

import pytest
from sqlalchemy import select

from callbox.features.projects.birdnet.service import INSTALL
from callbox.jobs.queue import schedule_job
from callbox.jobs.scheduler import schedule_clean_up
from callbox.jobs.tables import Job
from callbox.storage.schema import get_utc_now


@pytest.mark.parametrize(
    ("statuses", "expected_indices"),
    [(["failed", "failed", "done"], []), (["failed", "done", "failed"], [2]), (["failed"], [0])],
)
def test_a_failed_job_is_deleted_with_the_job_that_superseded_it(any_server, statuses, expected_indices):
    ids = []
    for status in statuses:
        with any_server.backend.write() as session:
            job = schedule_job(session, INSTALL, project_id=None)
            job.status, job.waiting_key, job.finished_at = status, None, get_utc_now() - timedelta(days=31)
            ids.append(job.id)

    schedule_clean_up(any_server.backend)
    any_server.run_jobs("operations")

    with any_server.backend.read() as session:
        assert list(session.scalars(select(Job.id).where(Job.name == INSTALL.name))) == [
            ids[index] for index in expected_indices
        ]
