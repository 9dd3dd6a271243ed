"""Incrementally refreshed aggregates equal a full recomputation, in a request or in a worker."""

import random

import numpy as np
import pytest

from callbox.api import pending
from callbox.features.aggregates import base
from callbox.features.aggregates import tasks as aggregate_tasks
from callbox.features.annotations.resolution.loader import build_label_index, compute_grid_states, load_label_data
from callbox.features.annotations.resolution.window_states import PRESENT, UNKNOWN
from callbox.features.embeddings.matrix import load_project_embeddings
from callbox.features.projects.tables import Project
from callbox.features.queue.training_labels import WindowLabelAggregate, load_training_labels
from callbox.jobs.queue import JobKind, Priority, schedule_job
from callbox.storage import memory_cache
from tests.features.detections.helpers import get_detector_id, import_results
from tests.support.teams import create_team_project

LABELS = ("Wren", "Robin")


def create_survey(server):
    team = create_team_project(server)
    team.ana.post(f"{team.project}/sites", name="Ridge", zone="UTC")
    team.ids = [team.ana.upload(team.project_id, name=f"Ridge/2026051{day}_060000.wav") for day in range(4)]
    for recording_id in team.ids:
        import_results(team.ana, team.project_id, recording_id, (3, 0.9))
    team.ana.post(f"{team.project}/assignments", user_ids=[team.bo.id, team.cy.id])
    checked = f"basis=checked&min_score=0.5&detector_id={get_detector_id(team.ana, team.project_id)}"
    occupancy = [f"occupancy?label=Wren&{basis}" for basis in ("basis=confirmed", checked)]
    team.paths = [
        f"{team.project}/{path}" for path in ("activity?basis=confirmed", "progress", "cases", "agreement", *occupancy)
    ]
    return team


def fetch_reports(team):
    return [team.ana.get(path) for path in team.paths]


def apply_random_action(team, rng):
    person, recording_id = rng.choice([team.bo, team.cy]), rng.choice(team.ids)
    recording_path, start_s, label = f"/recordings/{recording_id}", 3 * rng.randrange(4), rng.choice(LABELS)
    span = {"start_s": start_s, "end_s": start_s + 3}
    answer = {"recording_id": recording_id, **span, "answer": rng.choice(["yes", "no", "unsure"])}
    actions = [
        (person, f"{recording_path}/annotations", span | {"label": label}),
        (person, f"{recording_path}/reviews", span | {"blind": True}),
        *[(person, f"{team.project}/answers", {"label": label, "clips": [answer]})] * 3,
        (team.dee, f"{recording_path}/decisions", span | {"label": label, "present": rng.random() < 0.5}),
        (person, f"{recording_path}/speech", {"start_s": start_s, "end_s": start_s + 1}),
    ]
    if rng.random() < 0.1:
        actions = [
            (
                team.ana,
                f"/batches/{rng.choice(team.ana.items(f'{team.project}/history')[:-4] or [{'id': 0}])['id']}/undo",
                None,
            )
        ]
    sender, path, body = rng.choice(actions)
    # Some are rejected because their span is muted.
    assert sender.http.post(path, json=body).status_code < 500


def test_incrementally_refreshed_aggregates_equal_a_full_recomputation(any_server):
    team, rng = create_survey(any_server), random.Random(1)
    for _ in range(6):
        fetch_reports(team)
        for _ in range(8):
            apply_random_action(team, rng)
    incremental = fetch_reports(team)
    activity, progress, cases, agreement, *_ = incremental
    assert all([activity["labels"][0]["total"], progress["total"]["muted_s"], cases["items"], agreement["clips"]])
    memory_cache._entries.clear()
    assert fetch_reports(team) == incremental


@pytest.fixture
def simulate_large_project(monkeypatch):
    """Return a function that limits a request to one recording, and a worker to two per chunk."""

    def lower_limits():
        memory_cache._entries.clear()
        monkeypatch.setattr(base, "MAX_INLINE_RECORDINGS", 1)
        monkeypatch.setattr(base, "_RECORDING_BATCH_SIZE", 2)
        monkeypatch.setattr(aggregate_tasks, "CHUNK_TIME_LIMIT_S", 0)
        monkeypatch.setattr(pending, "_INLINE_TIMEOUT_S", 0)

    return lower_limits


def test_a_worker_computes_a_large_project_and_the_result_survives_a_restart(server, simulate_large_project):
    team, rng = create_survey(server), random.Random(1)
    for _ in range(30):
        apply_random_action(team, rng)
    expected = fetch_reports(team)
    simulate_large_project()
    assert {team.ana.http.get(path).status_code for path in team.paths} == {202}
    for page in ("activity?basis=confirmed", "progress", "work", "review"):
        assert "Counting the project" in team.ana.http.get(f"{server.url}{team.project}/{page}").text
    # An occupancy table takes two aggregates, one after the other.
    for _ in range(2):
        fetch_reports(team)
        server.run_jobs("annotations")
    memory_cache._entries.clear()
    assert fetch_reports(team) == expected

    boxes = expected[1]["people"][0]["annotations"]
    for recording_id in team.ids:
        team.ana.post(f"/recordings/{recording_id}/annotations", start_s=1, end_s=2)
    with server.backend.write() as session:
        schedule_job(
            session, JobKind("annotations.refresh_summaries", "learn", Priority.BACKGROUND), project_id=team.project_id
        )
    server.run_jobs("annotations")
    assert team.ana.get(f"{team.project}/progress")["people"][0]["annotations"] == boxes + 4


def load_checked_training_labels(team):
    """Return the training labels, after checking them against the resolved state of every window."""
    with team.server.backend.read() as session:
        project = session.get_one(Project, team.project_id)
    pool = load_project_embeddings(team.server.backend, project)
    training_labels, labels = load_training_labels(team.server.backend, project, pool)
    with team.server.backend.read() as session:
        label_data = load_label_data(session, project.id)
    states = np.full((len(pool.live), len(labels.current)), UNKNOWN)
    for id_, row_range in pool.recordings.items():
        states[row_range.rows] = compute_grid_states(
            label_data[id_], project.grid, row_range.duration_s, build_label_index(labels)
        )
    assert training_labels.rows.tolist() == np.flatnonzero((states != UNKNOWN).any(axis=1)).tolist()
    np.testing.assert_array_equal(training_labels.targets, states[training_labels.rows] == PRESENT)
    np.testing.assert_array_equal(training_labels.weights, states[training_labels.rows] != UNKNOWN)
    return training_labels


def test_training_labels_equal_window_states_as_labels_are_added_deleted_and_merged(any_server):
    team, rng = create_survey(any_server), random.Random(2)
    any_server.run_jobs()
    owl, _ = team.ana.post(f"{team.project}/labels", names=["Owl", "Jay"])["items"]
    for change in (
        lambda: team.ana.post(f"/recordings/{team.ids[0]}/annotations", start_s=1, end_s=2, label="Kite"),
        lambda: team.ana.delete(f"/labels/{owl['id']}"),
        lambda: team.ana.post(f"{team.project}/labels", names=[f"Moth {index}" for index in range(40)]),
        lambda: team.ana.post(f"{team.project}/labels", names=["Owl"]),
        lambda: team.ana.post(f"/labels/{owl['id']}/merge", into="Wren"),
        lambda: team.ana.post(f"/labels/{owl['id']}/separate"),
        lambda: team.ana.delete(f"/recordings/{team.ids.pop()}"),
    ):
        for _ in range(4):
            apply_random_action(team, rng)
        load_checked_training_labels(team)
        change()
        assert load_checked_training_labels(team).targets.any()


def test_training_recomputes_nothing_after_a_restart_or_a_new_label(server, simulate_large_project, monkeypatch):
    team, rng = create_survey(server), random.Random(1)
    server.run_jobs()
    for _ in range(30):
        apply_random_action(team, rng)
    simulate_large_project()
    before = load_checked_training_labels(team)
    memory_cache._entries.clear()
    team.ana.post(f"{team.project}/labels", names=["Owl"])
    monkeypatch.setattr(WindowLabelAggregate, "compute_rows", lambda *_: pytest.fail("recomputed"))
    assert load_checked_training_labels(team).weights.sum() == before.weights.sum() > 0


def test_progress_follows_recordings_to_another_site_and_when_their_site_is_removed(any_team):
    team = any_team

    def list_site_names():
        return [row["site"] for row in team.ana.get(f"{team.project}/progress")["sites"]]

    site_id = team.ana.post(f"{team.project}/sites", name="Ridge")["id"]
    assert list_site_names() == [None]
    team.ana.post(f"{team.project}/recordings/site", selection={}, site_id=site_id)
    assert list_site_names() == ["Ridge"]
    team.ana.delete(f"/sites/{site_id}")
    assert list_site_names() == [None]


def test_a_cache_entry_survives_replacing_the_connection_pool(server):
    project = Project(id=1)
    with server.backend.read() as session:
        value = memory_cache.CacheEntry(session, project, "name").put("version", np.zeros(1))
    server.backend.database.engine.dispose()
    with server.backend.read() as session:
        assert memory_cache.CacheEntry(session, project, "name").get("version") is value
