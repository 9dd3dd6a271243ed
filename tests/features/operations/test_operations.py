import os
import time
from datetime import timedelta

import httpx
import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from callbox.jobs.leases import LeaseLostError, claim_job, release_jobs
from callbox.jobs.readiness import record_worker_heartbeat
from callbox.jobs.scheduler import schedule_clean_up
from callbox.jobs.tables import Job, WorkerHeartbeat
from callbox.storage.schema import get_utc_now
from callbox.storage.tables import StoredBlob
from tests.support.browser import find_accessibility_violations
from tests.support.problems import get_error_code
from tests.support.servers import find_free_port


def upload_one_recording(server, name="dawn.wav"):
    ana = server.create_user("ana")
    project_id = ana.create_project()
    recording_id = ana.upload(project_id, name=name)
    [job] = [job for job in ana.items(f"/projects/{project_id}/jobs") if job["recording"] == name]
    return ana, project_id, recording_id, job["id"]


def test_a_cancelled_recording_says_so_and_becomes_ready_when_tried_again(any_server):
    ana, _, recording_id, job_id = upload_one_recording(any_server)
    context = claim_job(any_server.backend, "embed")

    assert ana.post(f"/jobs/{job_id}/cancel")["status"] == "failed"

    with pytest.raises(LeaseLostError), context.write():
        pass
    recording = ana.get(f"/recordings/{recording_id}")
    assert (recording["status"], recording["problem"]) == ("failed", "Cancelled.")
    assert ana.http.post(f"/jobs/{job_id}/cancel").status_code == 409

    assert ana.post(f"/jobs/{job_id}/retry")["status"] == "queued"
    assert ana.http.post(f"/jobs/{job_id}/retry").status_code == 409
    any_server.run_jobs()
    assert ana.get(f"/recordings/{recording_id}")["status"] == "ready"


def test_a_job_that_was_asked_for_again_is_not_retried(server):
    ana, project_id, _, job_id = upload_one_recording(server)
    ana.post(f"/jobs/{job_id}/cancel")
    ana.post(f"/projects/{project_id}/embedding", embedder="spectral")

    assert get_error_code(ana.http.post(f"/jobs/{job_id}/retry")) == "job-superseded"


def test_jobs_are_listed_newest_first_in_pages_and_by_status(server):
    ana, project_id, _, cancelled = upload_one_recording(server)
    ana.post(f"/jobs/{cancelled}/cancel")
    for _ in range(3):
        ana.upload(project_id)
    path = f"/projects/{project_id}/jobs"

    first = ana.get(path, limit=2)
    ids = [job["id"] for job in first["items"] + ana.items(path, cursor=first["next"])]

    assert ids == sorted((job["id"] for job in ana.items(path)), reverse=True)
    assert [job["id"] for job in ana.items(path, status="failed")] == [cancelled]


def test_only_owners_and_administrators_manage_jobs_and_outsiders_learn_no_names(server):
    ana, project_id, _, job_id = upload_one_recording(server)
    member, outsider = (
        ana.add_screened_member(project_id, server.create_user("ben"), "reviewer"),
        server.create_user("cy"),
    )
    admin = server.create_user("root", admin=True)

    for person, status in (member, 403), (outsider, 404):
        assert person.http.get(f"/projects/{project_id}/jobs").status_code == status
        assert [person.http.post(f"/jobs/{job_id}/{verb}").status_code for verb in ("cancel", "retry")] == [status] * 2
    assert ana.http.get("/jobs").status_code == 403
    admin.post(f"/jobs/{job_id}/cancel")

    [seen] = admin.items("/jobs", status="failed")
    assert (seen["id"], seen["project"], seen["recording"]) == (job_id, None, None)
    assert "members" in seen["problem"]


def test_the_page_cancels_and_retries_a_job(server, open_page):
    ana, project_id, recording_id, _ = upload_one_recording(server, name="<b>dawn.wav")
    page = open_page(server, ana, f"/projects/{project_id}/jobs")
    row = page.get_by_role("row").filter(has_text="<b>dawn.wav")

    row.get_by_role("button", name="Cancel").click()
    expect(row).to_contain_text("Cancelled.")
    assert find_accessibility_violations(page) == []
    row.get_by_role("button", name="Try again").click()
    expect(row).to_contain_text("Waiting")

    assert ana.get(f"/recordings/{recording_id}")["status"] == "processing"


def test_the_daily_clean_up_removes_only_what_nothing_refers_to(any_server):
    ana, _, recording_id, job_id = upload_one_recording(any_server)
    any_server.run_jobs()
    backend, admin = any_server.backend, any_server.create_user("root", admin=True)
    orphan = backend.blobs.put_bytes(b"left by a crash")
    with backend.write() as session:
        session.execute(update(StoredBlob).values(created_at=get_utc_now() - timedelta(days=2)))
        session.execute(update(Job).where(Job.id == job_id).values(finished_at=get_utc_now() - timedelta(days=31)))
    for path in any_server.settings.data_dir.glob("blobs/*/*"):
        os.utime(path, (time.time() - 2 * 86400,) * 2)
    recent_key = backend.blobs.put_bytes(b"its row is not written yet")

    for _ in range(2):
        schedule_clean_up(backend)
        any_server.run_jobs("operations")

    assert [backend.blobs.has(key) for key in (orphan, recent_key)] == [False, True]
    assert ana.http.get(f"/recordings/{recording_id}/audio", params={"start_s": 0, "end_s": 1}).status_code == 200
    done = admin.items("/jobs", status="done")
    assert [job["name"] for job in done].count("operations.clean_up") == 1
    assert job_id not in [job["id"] for job in done]


def get_readiness(server):
    response = httpx.get(f"{server.url}/readyz", headers={"Host": "probe"}, verify=False, trust_env=False, timeout=60)
    return response.status_code, [check for check, passed in response.json().items() if not passed]


def test_the_service_is_ready_while_each_queue_has_a_worker_that_answers_or_works(any_server):
    assert get_readiness(any_server) == (503, ["embed_worker", "learn_worker"])
    upload_one_recording(any_server)
    claim_job(any_server.backend, "embed")
    with any_server.backend.write() as session:
        record_worker_heartbeat(session, "learn")
    assert get_readiness(any_server) == (200, [])

    with any_server.backend.write() as session:
        session.execute(update(WorkerHeartbeat).values(seen_at=get_utc_now() - timedelta(minutes=2)))
    assert get_readiness(any_server) == (503, ["learn_worker"])


def test_the_service_is_not_ready_without_its_broker(make_server):
    assert "broker" in get_readiness(make_server(broker_url=f"redis://127.0.0.1:{find_free_port()}/0"))[1]


def test_a_jobs_clock_runs_across_its_chunks_and_starts_again_after_an_interruption(server):
    upload_one_recording(server)
    first = claim_job(server.backend, "embed")
    first.schedule_continuation()
    with server.backend.write() as session:
        first.finish(session)
    assert claim_job(server.backend, "embed").job.started_at == first.job.started_at

    with server.backend.write() as session:
        release_jobs(session, refund_attempt=True)
    assert claim_job(server.backend, "embed").job.started_at > first.job.started_at
