import errno
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from sqlalchemy import update

from callbox.jobs import queue
from callbox.jobs.leases import MAX_ATTEMPTS, LeaseLostError, claim_job
from callbox.jobs.queue import JobKind, Priority
from callbox.jobs.scheduler import recover_jobs
from callbox.jobs.tables import Job
from callbox.storage.schema import get_utc_now
from callbox_workers.runner import run_due_jobs

KIND = JobKind("example.work", "embed", Priority.BACKLOG)


@pytest.fixture
def backend(any_server):
    return any_server.backend


def schedule_test_job(backend, kind=KIND, **args):
    with backend.write() as session:
        return queue.schedule_job(session, kind, project_id=None, **args).id


def expire_leases(backend):
    with backend.write() as session:
        session.execute(update(Job).values(lease_until=get_utc_now()))
    recover_jobs(backend)


def test_the_most_urgent_job_runs_first_and_rescheduling_can_raise_a_priority(backend):
    first, second = schedule_test_job(backend, number=1), schedule_test_job(backend, number=2)
    assert schedule_test_job(backend, replace(KIND, priority=Priority.NORMAL), number=2) == second
    assert [claim_job(backend, "embed").job.id for _ in range(2)] == [second, first]


def test_a_job_is_written_only_if_its_transaction_commits(backend):
    with backend.write() as session:
        queue.schedule_job(session, KIND, project_id=None)
        session.rollback()
    assert claim_job(backend, "embed") is None


def test_work_asked_for_while_it_runs_runs_again_afterwards(backend):
    schedule_test_job(backend)
    run = claim_job(backend, "embed")
    again = schedule_test_job(backend)
    assert claim_job(backend, "embed") is None

    with backend.write() as session:
        run.finish(session)
    assert claim_job(backend, "embed").job.id == again


def test_concurrent_workers_claim_each_job_once(backend):
    ids = [schedule_test_job(backend, number=number) for number in range(20)]
    with ThreadPoolExecutor(4) as threads:
        runs = list(threads.map(lambda _: claim_job(backend, "embed"), ids))
    assert sorted(run.job.id for run in runs) == ids


def test_a_worker_that_lost_its_lease_stores_nothing(backend):
    schedule_test_job(backend)
    slow = claim_job(backend, "embed")
    expire_leases(backend)
    assert claim_job(backend, "embed").job.attempts == 2

    with pytest.raises(LeaseLostError), slow.write():
        pass


def test_a_file_that_keeps_killing_its_worker_fails_with_a_reason(any_server):
    ana = any_server.create_user()
    recording_id = ana.upload(ana.create_project())
    for _ in range(MAX_ATTEMPTS):
        claim_job(any_server.backend, "embed")
        expire_leases(any_server.backend)
    run_due_jobs(any_server.backend, "embed", timeout_s=60)

    recording = ana.get(f"/recordings/{recording_id}")
    assert recording["status"] == "failed"
    assert "crashed" in recording["problem"]


@pytest.fixture
def full_disk(any_server, monkeypatch):
    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    ana = any_server.create_user(admin=True)
    recording_id = ana.upload(ana.create_project())
    monkeypatch.setattr(any_server.backend.blobs, "put_many", raise_disk_full)
    return ana, recording_id


def run_jobs_now(backend):
    with backend.write() as session:
        session.execute(update(Job).values(run_after=get_utc_now()))
    run_due_jobs(backend, "embed", timeout_s=60)


def test_a_job_is_retried_during_a_full_disk_and_reports_it(any_server, full_disk, monkeypatch):
    ana, recording_id = full_disk
    for _ in range(MAX_ATTEMPTS + 1):
        run_jobs_now(any_server.backend)
    (job,) = [job for job in ana.items("/jobs", status="queued") if job["recording"]]
    assert (job["attempts"], "disk is full" in job["problem"]) == (0, True)

    monkeypatch.undo()
    run_jobs_now(any_server.backend)
    assert ana.get(f"/recordings/{recording_id}")["status"] == "ready"


def test_a_job_fails_with_the_reason_after_days_of_a_full_disk(any_server, full_disk):
    ana, recording_id = full_disk
    with any_server.backend.write() as session:
        session.execute(update(Job).values(state={"outage": {"since": time.time() - 4 * 86_400}}))
    run_jobs_now(any_server.backend)
    assert ana.get(f"/recordings/{recording_id}")["problem"] == "The server's disk is full."
