"""The main workflow over REST, on Postgres, Redis, Celery and BirdNET, with NIPS4Bplus answering the queue."""

import csv
from collections import Counter, defaultdict
from contextlib import closing

import numpy as np
from sklearn.metrics import average_precision_score
from sqlalchemy import select

from callbox.features.embeddings.matrix import load_project_embeddings
from callbox.features.projects.model_versions import get_latest_classifier
from callbox.features.projects.tables import Project
from callbox.features.recordings.tables import Recording
from callbox.jobs.queue import is_unfinished
from callbox.jobs.tables import Job
from callbox.learning.classifiers.model import LinearModel
from callbox.settings import Settings
from callbox.storage.backend import Backend
from tests.support.processes import wait_until_embedded
from tests.support.servers import wait_until

SPECIES, ROUNDS = 12, 8


def read_events(directory):
    """Return each file's events of the most common species, anonymized so that the model learns only from answers."""
    with (directory / "events.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["label"] != "Unknown"]
    files_with = Counter(label for label, _ in sorted({(row["label"], row["file"]) for row in rows}))
    codes = {label: f"Bird {number}" for number, (label, _) in enumerate(files_with.most_common(SPECIES))}
    events = defaultdict(list)
    for row in rows:
        if row["label"] in codes:
            events[row["file"]].append((float(row["start_s"]), float(row["end_s"]), codes[row["label"]]))
    return list(codes.values()), events


def list_present_labels(events, start_s, end_s):
    return sorted({label for first, last, label in events if first < end_s and last > start_s})


def test_answering_the_queue_improves_the_classifier_on_clips_it_never_saw(
    install, postgres, redis_server, shared_data, birdnet_path, tmp_path
):
    database_url = postgres.create_database()
    team = install(database_url=database_url, broker_url=redis_server.url, birdnet_path=birdnet_path)
    team.start_server()
    team.start("worker", "--queue=embed")
    team.start("worker", "--queue=learn")
    ana = team.create_user()
    labels, events = read_events(shared_data / "nips4bplus")
    survey, held_out = ana.create_project(labels, embedder="birdnet"), ana.create_project([], embedder="birdnet")
    names = {
        ana.upload(survey if number % 3 else held_out, path.read_bytes(), name=path.name): path.name
        for number, path in enumerate(sorted((shared_data / "nips4bplus/audio").iterdir()))
    }
    assert wait_until_embedded(ana, survey, 600)["ready"] + wait_until_embedded(ana, held_out)["ready"] == 673

    with closing(Backend(Settings(data_dir=tmp_path / "observer", database_url=database_url))) as backend:
        with backend.read() as session:
            unseen = load_project_embeddings(backend, session.get_one(Project, held_out))
            assert session.scalar(select(Recording.id).where(Recording.status != "ready")) is None
        windows = [unseen.get_window(row) for row in range(len(unseen.live))]
        in_window = [
            list_present_labels(events[names[window.recording_id]], window.start_s, window.end_s) for window in windows
        ]
        truth = np.array([[label in present for label in labels] for present in in_window])

        def get_trained_model():
            with backend.read() as session:
                if session.scalar(select(Job.id).where(Job.name == "queue.train", is_unfinished())):
                    return None
                return get_latest_classifier(session, session.get_one(Project, survey))

        mean_precisions, suggested = [], 0
        wait_until(get_trained_model, "the first model")
        for _ in range(ROUNDS):
            for _ in range(20):
                clip = ana.post(f"/projects/{survey}/queue/next")
                present = list_present_labels(events[names[clip["recording_id"]]], clip["start_s"], clip["end_s"])
                ana.post(f"/queue/{clip['id']}/answer", present=present)
                suggested += any(suggestion["label"] in present for suggestion in clip["suggestions"])
            model = LinearModel.from_bytes(backend.blobs.read(wait_until(get_trained_model, "training").weights_blob))
            mean_precisions.append(average_precision_score(truth, model.predict_probabilities(unseen.vectors)))

    print("mAP on held-out files, by round:", np.round(mean_precisions, 2), "chance:", truth.mean().round(2))
    assert mean_precisions[-1] > max(mean_precisions[0] + 0.1, 0.45)
    assert suggested > 0
    exported = ana.http.get(f"/projects/{survey}/export", params={"format": "csv"})
    assert {row["label"] for row in csv.DictReader(exported.content.decode("utf-8-sig").splitlines())} <= set(labels)
