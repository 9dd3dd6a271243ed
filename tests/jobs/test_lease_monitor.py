import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta
from types import SimpleNamespace

import pytest
from sqlalchemy import update

from callbox.features.projects import change_events
from callbox.features.projects.tables import Project
from callbox.jobs import lease_monitor, queue
from callbox.jobs.lease_monitor import LeaseMonitor
from callbox.jobs.leases import claim_job
from callbox.jobs.queue import JobKind, Priority
from callbox.jobs.tables import Job
from callbox.storage import database
from callbox.storage.schema import get_utc_now
from callbox_workers import runner


def claim_new_job(backend):
    with backend.write() as session:
        queue.schedule_job(session, JobKind("example.work", "embed", Priority.BACKLOG), project_id=None)
    return claim_job(backend, "embed")


def test_a_lease_expires_only_after_a_grace_period_of_polls_however_far_the_clock_jumps(any_server, monkeypatch):
    lease_until = claim_new_job(any_server.backend).job.lease_until
    monitor = LeaseMonitor(any_server.backend, poll_interval_s=10)
    assert all(monitor.poll_expiry_cutoff() < lease_until for _ in range(5))

    monkeypatch.setattr(lease_monitor, "get_utc_now", lambda: get_utc_now() + timedelta(hours=8))

    assert [lease_until < monitor.poll_expiry_cutoff() for _ in range(4)] == [False, False, False, True]


@pytest.mark.parametrize("is_lock_released", [True, False])
def test_a_write_lock_pauses_the_grace_period_until_the_busy_timeout(make_server, monkeypatch, is_lock_released):
    monkeypatch.setattr(database, "_BUSY_TIMEOUT_S", 120 if is_lock_released else 1)
    backend = make_server().backend
    claim_new_job(backend)
    lease_until = get_utc_now()
    with backend.write() as session:
        session.execute(update(Job).values(lease_until=lease_until))
    monitor = LeaseMonitor(backend, poll_interval_s=10)

    with ThreadPoolExecutor(1) as executor, backend.write() as session:
        session.connection()
        cutoff = executor.submit(monitor.poll_expiry_cutoff)
        wait([cutoff], timeout=0.5 if is_lock_released else 60)
        assert cutoff.done() != is_lock_released

    assert (cutoff.result() < lease_until) == is_lock_released


@pytest.mark.parametrize(("heartbeat_count", "expected_exit_codes"), [(2, []), (121, [1])])
def test_a_job_counts_as_hung_by_heartbeats_and_not_by_the_clock(
    server, monkeypatch, heartbeat_count, expected_exit_codes
):
    context, exit_codes = claim_new_job(server.backend), []
    context.reported_at = time.monotonic() - 8 * 3600
    monkeypatch.setattr(runner, "os", SimpleNamespace(_exit=exit_codes.append))
    stop = threading.Event()
    wait_results = iter([False] * heartbeat_count + [True])
    monkeypatch.setattr(stop, "wait", lambda _: next(wait_results))

    runner._renew_lease_until(context, stop)

    assert exit_codes == expected_exit_codes


def test_a_training_run_that_spanned_a_suspend_postpones_the_next_by_an_hour_at_most(server):
    project_id = server.create_user().create_project()
    with server.backend.write() as session:
        queue.schedule_job(session, change_events.TRAIN, project_id=project_id)
        timestamps = {"started_at": get_utc_now() - timedelta(hours=8), "finished_at": get_utc_now()}
        session.execute(update(Job).values(status="done", waiting_key=None, **timestamps))

    with server.backend.write() as session:
        change_events.increment_revision(session, session.get_one(Project, project_id), "recordings")
        job = queue.get_latest_job(session, change_events.TRAIN, project_id=project_id)
        assert job.status == "queued"
        assert job.run_after <= get_utc_now() + timedelta(hours=1)
