"""A worker runs several jobs concurrently."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sqlalchemy import delete, select, update

from callbox.features.embeddings import chunks, job_batching
from callbox.features.embeddings import tasks as embedding_tasks
from callbox.features.embeddings.matrix import load_project_embeddings
from callbox.features.maps.training import tasks as map_tasks
from callbox.features.projects.change_events import REFRESH_MAP, TRAIN
from callbox.features.projects.tables import Project
from callbox.features.queue import tasks as queue_tasks
from callbox.features.recordings.processing import EMBED
from callbox.features.recordings.tables import Recording
from callbox.jobs.leases import claim_job, release_jobs
from callbox.jobs.queue import Priority, get_last_done_job, get_latest_job, schedule_job
from callbox.jobs.tables import Job
from callbox_workers.runner import run_due_jobs
from tests.support.audio import encode_wav, synthesize_tones
from tests.support.servers import wait_until

NOT_OGG = b"OggS" + bytes(range(256)) * 8


@pytest.fixture
def server(make_server, database_kind):
    return make_server(database_kind, embed_threads=2)


@pytest.fixture
def no_job_batching(monkeypatch):
    monkeypatch.setattr(job_batching, "_MAX_BATCH_WINDOWS", 0)


def get_statuses(user, recordings):
    return [user.get(f"/recordings/{row_id}")["status"] for row_id in recordings]


def list_embed_jobs(server):
    with server.backend.read() as session:
        return session.scalars(select(Job).where(Job.name == EMBED.name).order_by(Job.id)).all()


def test_recordings_are_embedded_in_pairs_and_a_bad_one_fails_alone(server, monkeypatch, no_job_batching):
    ana = server.create_user()
    project_id = ana.create_project()
    good = [ana.upload(project_id, duration_s=4) for _ in range(5)]
    bad = ana.upload(project_id, NOT_OGG, name="bad.ogg")
    assert ana.get(f"/recordings/{bad}")["status"] == "processing"
    pair, embed = threading.Barrier(2, timeout=60), embedding_tasks.embed_recording

    def embed_with_another(context, **args):
        pair.wait()
        embed(context, **args)

    monkeypatch.setattr(embedding_tasks, "embed_recording", embed_with_another)

    assert run_due_jobs(server.backend, "embed", timeout_s=600) == 6
    assert get_statuses(ana, [*good, bad]) == ["ready"] * 5 + ["failed"]


def test_a_recording_that_was_there_when_a_worker_crashed_is_tried_again_alone(server, monkeypatch):
    ana = server.create_user()
    project_id = ana.create_project()
    recordings = [ana.upload(project_id, duration_s=4) for _ in range(5)]
    with server.backend.write() as session:
        third = get_latest_job(session, EMBED, project_id=project_id, recording_id=recordings[2])
        session.execute(update(Job).where(Job.id == third.id).values(attempts=1))
    seen, embed = {}, embedding_tasks.embed_recording

    def embed_and_record(context, *, recording_id):
        embed(context, recording_id=recording_id)
        seen[recording_id] = [job.status for job in list_embed_jobs(server)]

    monkeypatch.setattr(embedding_tasks, "embed_recording", embed_and_record)
    run_due_jobs(server.backend, "embed", timeout_s=600)

    assert seen[recordings[2]] == ["done", "done", "running", "queued", "queued"]
    assert ana.get(f"/projects/{project_id}/embedding")["ready"] == 5


class TestShortRecordings:
    @pytest.fixture
    def server(self, make_server, database_kind):
        return make_server(database_kind, embed_threads=1)

    def test_they_share_one_run_and_each_gets_its_own_vectors(self, server, monkeypatch):
        ana, vectors = server.create_user(), []
        contents = [
            encode_wav(synthesize_tones(1 + seed % 7, (0.2, 0.8, 1000 + 300 * seed), seed=seed)) for seed in range(12)
        ]
        for max_windows, runs in ((64, 1), (0, 12)):
            monkeypatch.setattr(job_batching, "_MAX_BATCH_WINDOWS", max_windows)
            project_id = ana.create_project(name=str(max_windows))
            for content in contents:
                ana.upload(project_id, content)
            assert run_due_jobs(server.backend, "embed", timeout_s=600) == runs
            with server.backend.read() as session:
                pool = load_project_embeddings(server.backend, session.get_one(Project, project_id))
            vectors.append([np.array(pool.vectors[placed.rows]) for placed in pool.recordings.values()])

        assert {(job.status, job.attempts) for job in list_embed_jobs(server)} == {("done", 1)}
        assert len(vectors[0]) == 12
        for together, alone in zip(*vectors, strict=True):
            np.testing.assert_allclose(together, alone, atol=0.01)

    @pytest.mark.parametrize("bad_index", [0, 1])
    def test_a_bad_one_fails_alone_with_its_reason(self, server, bad_index):
        ana = server.create_user()
        project_id = ana.create_project()
        recordings = [ana.upload(project_id, NOT_OGG if number == bad_index else None) for number in range(3)]

        run_due_jobs(server.backend, "embed", timeout_s=600)

        assert "not an audio file" in ana.get(f"/recordings/{recordings.pop(bad_index)}")["problem"]
        assert get_statuses(ana, recordings) == ["ready", "ready"]
        assert [job.status for job in list_embed_jobs(server)].count("done") == 2

    def test_after_a_crash_each_is_tried_alone(self, server):
        ana = server.create_user()
        project_id = ana.create_project()
        recordings = [ana.upload(project_id) for _ in range(3)]
        context = claim_job(server.backend, "embed")
        with server.backend.read() as session:
            project = session.get_one(Project, project_id)
        assert len(job_batching._claim_jobs(context, project, window_budget=50)) == 2
        with server.backend.write() as session:
            release_jobs(session, Job.worker == context.job.worker)

        assert run_due_jobs(server.backend, "embed", timeout_s=600) == 3
        assert get_statuses(ana, recordings) == ["ready"] * 3

    def test_neither_a_long_run_nor_one_handed_back_looks_like_a_hung_worker(self, server):
        ana = server.create_user()
        project_id = ana.create_project()
        first, _ = (ana.upload(project_id) for _ in range(2))
        context = claim_job(server.backend, "embed")
        with server.backend.read() as session:
            project, recording = session.get_one(Project, project_id), session.get_one(Recording, first)

        with job_batching.claim_batched_jobs(context, project, recording):
            lease_until = list_embed_jobs(server)[1].lease_until
            context.renew_lease()
            assert list_embed_jobs(server)[1].lease_until > lease_until

        assert (list_embed_jobs(server)[1].status, list_embed_jobs(server)[1].worker) == ("queued", None)

    def test_one_that_is_cancelled_meanwhile_stays_cancelled(self, server, monkeypatch):
        ana = server.create_user()
        project_id = ana.create_project()
        recordings = [ana.upload(project_id) for _ in range(3)]

        def cancel_then_store(*args):
            ana.post(f"/jobs/{list_embed_jobs(server)[1].id}/cancel")
            chunks.store_chunks(*args)

        monkeypatch.setattr(embedding_tasks, "store_chunks", cancel_then_store)

        assert run_due_jobs(server.backend, "embed", timeout_s=600) == 1
        assert get_statuses(ana, recordings) == ["ready", "failed", "ready"]

    def test_those_whose_lease_runs_out_are_embedded_once_all_the_same(self, server, monkeypatch):
        ana = server.create_user()
        project_id = ana.create_project()
        recordings = [ana.upload(project_id, duration_s=4) for _ in range(3)]

        def release_then_store(context, *args):
            with server.backend.write() as session:
                release_jobs(session, Job.id != context.job.id)
            chunks.store_chunks(context, *args)

        monkeypatch.setattr(embedding_tasks, "store_chunks", release_then_store)

        assert run_due_jobs(server.backend, "embed", timeout_s=600) == 3
        assert get_statuses(ana, recordings) == ["ready"] * 3

    def test_a_normal_priority_job_is_not_batched_with_backlog_or_another_project(self, server):
        ana = server.create_user()
        project_id, other_id = ana.create_project(), ana.create_project(name="Other")
        recordings = [ana.upload(row_id) for row_id in (project_id, project_id, other_id)]
        with server.backend.write() as session:
            session.execute(
                update(Job).where(Job.id == list_embed_jobs(server)[0].id).values(priority=Priority.BACKLOG)
            )

        for expected in (["processing", "ready", "processing"], ["processing", "ready", "ready"]):
            context = claim_job(server.backend, "embed")
            embedding_tasks.embed_recording(context, **context.job.args)
            assert get_statuses(ana, recordings) == expected


def test_a_search_does_not_wait_for_a_round_of_training_to_end(server, monkeypatch):
    ana = server.create_user()
    project_id = ana.create_project()
    recording_id = ana.upload(project_id)
    run_due_jobs(server.backend, "embed", timeout_s=600)
    started, searched = threading.Event(), threading.Event()

    def train_until_searched(_):
        started.set()
        searched.wait(120)

    monkeypatch.setattr(queue_tasks, "train_and_refill_queue", train_until_searched)
    with ThreadPoolExecutor(1) as threads:
        threads.submit(run_due_jobs, server.backend, "learn", timeout_s=600)
        assert started.wait(60)
        search = {"url": f"/projects/{project_id}/search", "json": {"recording_id": recording_id, "end_s": 3}}
        try:
            wait_until(lambda: ana.http.post(**search).status_code == 200, "the search", timeout_s=60)
        finally:
            searched.set()


def test_a_round_of_training_does_not_wait_for_the_map(server, monkeypatch):
    project_id = server.create_user().create_project()
    with server.backend.write() as session:
        session.execute(delete(Job))
        schedule_job(session, REFRESH_MAP, project_id=project_id)
    started, trained = threading.Event(), threading.Event()

    def refresh_until_trained(_):
        started.set()
        trained.wait(120)

    def has_trained():
        with server.backend.read() as session:
            return get_last_done_job(session, TRAIN, project_id=project_id)

    monkeypatch.setattr(map_tasks, "refresh_map", refresh_until_trained)
    with ThreadPoolExecutor(1) as threads:
        threads.submit(run_due_jobs, server.backend, "learn", timeout_s=600)
        assert started.wait(60)
        with server.backend.write() as session:
            schedule_job(session, TRAIN, project_id=project_id)
        try:
            wait_until(has_trained, "the training", timeout_s=60)
        finally:
            trained.set()
