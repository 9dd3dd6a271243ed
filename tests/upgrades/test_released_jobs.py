"""Jobs that release 0.1.0 left queued or running finish after the upgrade."""

import json
import shutil
import sqlite3
from contextlib import closing

from sqlalchemy import select

from callbox.jobs.registry import JOB_HANDLERS
from callbox.jobs.tables import Job
from callbox_workers.runner import run_due_jobs
from tests.support.servers import wait_until
from tests.upgrades.test_released_data import open_migrated_server
from tests.upgrades.write_fixture import FIXTURES

RELEASED_NAMES = """
    annotations.refresh_summaries annotations.summarise detections.detect detections.export detections.search maps.place
    maps.pretrain maps.propose maps.refresh maps.train operations.clean_up projects.install_birdnet queue.assess
    queue.replay queue.train recordings.embed recordings.resume_embedding recordings.scan recordings.summarise
    teams.freeze teams.screen_voices
"""
JOBS = [
    ("annotations.summarise", {"name": "callbox.features.annotations.work_done:WorkDone"}, "running"),
    ("annotations.summarise", {"name": "callbox.features.detections.heard:Listened", "label_id": 1}, "queued"),
    ("annotations.refresh_summaries", {}, "queued"),
    ("recordings.embed", {"recording_id": 1}, "running"),
    ("recordings.summarise", {"recording_id": 1}, "queued"),
    ("queue.train", {}, "queued"),
    ("maps.propose", {"recording_id": 1}, "queued"),
    ("operations.clean_up", {}, "queued"),
]
INSERT = """
    INSERT INTO jobs (name, args, status, key, project_id, queue, priority, progress, state, attempts, lease,
        lease_until, run_after, created_at)
    VALUES (?, ?, ?, ?, 1, 'learn', 10, 0, '{}', 0, 'lease', '2027-01-04 16:00:00.000000', '2027-01-04 16:00:00.000000',
        '2027-01-04 16:00:00.000000')
"""


def test_every_released_job_name_has_a_handler():
    assert set(RELEASED_NAMES.split()) <= JOB_HANDLERS.keys()


def test_queued_and_running_jobs_of_the_release_finish(tmp_path):
    shutil.unpack_archive(FIXTURES / "0.1.0/data-folder.zip", tmp_path)
    with closing(sqlite3.connect(tmp_path / "callbox.db")) as connection, connection:
        for index, (name, args, status) in enumerate(JOBS):
            connection.execute(INSERT, (name, json.dumps(args), status, f"released-{index}"))

    with open_migrated_server(tmp_path) as server:

        def list_final_statuses():
            run_due_jobs(server.backend, "learn", timeout_s=60)
            with server.backend.read() as session:
                jobs = session.execute(select(Job.status, Job.problem).where(Job.key.startswith("released-"))).all()
            return None if any(job.status in ("queued", "running") for job in jobs) else jobs

        assert wait_until(list_final_statuses, "the released jobs") == [("done", None)] * len(JOBS)
