"""Time one round of the queue, with 1,400 labelled clips and 42 labels, beside scikit-learn on the same pool.

    python -m benchmarks.retraining [--windows 100000 1200000]

The pool is a float16 memory map in the page cache, as a worker's is: the sparse mix's vectors, repeated with noise.
The whole job also reads the answers from SQLite, finds BirdNET's weights, and stores the model and its clips.
"""

import argparse
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sqlalchemy import select
from threadpoolctl import threadpool_limits

from benchmarks import datasets, sources
from benchmarks.search.season import add_season
from callbox.actor import Actor
from callbox.features.annotations.history.service import start_batch
from callbox.features.annotations.reviews import ReviewDraft, add_answer
from callbox.features.projects.access import get_project
from callbox.features.projects.change_events import TRAIN
from callbox.features.recordings.tables import Recording
from callbox.jobs.queue import schedule_job
from callbox.learning.classifiers.model import Prior, TrainingLabels
from callbox.learning.classifiers.training import train_classifier
from callbox.learning.simulation.dataset import Dataset
from callbox.learning.strategies.names import RANDOM_EVERY
from callbox.learning.strategies.selection import select_windows
from callbox.settings import Settings
from callbox.storage.backend import Backend
from callbox.storage.migrate import migrate_database
from tests.support.app_server import AppServer

LABELLED, LABELS, BATCH = 1400, 42, 40
TARGETS_S = {100_000: 1.0, 1_200_000: 5.0}
TARGET_RATIO = 5
# scikit-learn gets float32 in blocks that stay in the processor's cache over its 42 passes, which is its best case.
PEER_BLOCK_ROWS = 4096


def write_matrix(dataset: Dataset, windows: int, path: Path) -> np.ndarray:
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        for first in range(0, windows, len(dataset.embeddings)):
            vectors = dataset.embeddings[: windows - first].view(np.uint16)
            # Noise in the last bits of each number, so that no two windows are the same.
            file.write((vectors ^ rng.integers(64, size=vectors.shape, dtype=np.uint16) * (vectors > 0)).tobytes())
    return np.memmap(path, np.float16, "r", shape=(windows, dataset.embeddings.shape[1]))


def run_callbox_round(
    matrix: np.ndarray, training_labels: TrainingLabels, candidates: np.ndarray, prior: Prior | None
) -> list[int]:
    model = train_classifier(matrix, training_labels, prior=prior, seed=0)
    picks = select_windows(
        "default", matrix, model, training_labels, candidates=candidates, count=BATCH, seed=0, random_every=RANDOM_EVERY
    )
    return [pick.row for pick in picks]


def run_peer_round(matrix: np.ndarray, training_labels: TrainingLabels, candidates: np.ndarray) -> list[int]:
    """One-vs-rest logistic regression with its defaults, then ratio-max."""
    with threadpool_limits(1):  # More threads only slow these small fits down.
        model = OneVsRestClassifier(LogisticRegression()).fit(
            matrix[training_labels.rows].astype(np.float32), training_labels.targets
        )
    blocks = (
        matrix[first : first + PEER_BLOCK_ROWS].astype(np.float32) for first in range(0, len(matrix), PEER_BLOCK_ROWS)
    )
    margins = np.concatenate([np.abs(model.predict_proba(block) - 0.5).min(axis=1) for block in blocks])
    return np.argpartition(np.where(candidates, margins, 1), BATCH)[:BATCH].tolist()


def measure_job_s(dataset: Dataset, windows: int, directory: Path) -> float:
    """Time the worker's job on hour-long recordings, with the answers spread over all of them."""
    shutil.copytree(sources.MODELS, directory / "models")
    with closing(Backend(Settings(data_dir=directory))) as backend:
        migrate_database(backend.database)
    with closing(AppServer(data_dir=directory)) as server:
        owner, rng = server.create_user(), np.random.default_rng(0)
        project_id = owner.create_project(dataset.label_names, embedder="birdnet")
        label_ids = [label["id"] for label in owner.items(f"/projects/{project_id}/labels")]
        add_season(server.backend, project_id, label_ids, hours=-(-windows // 1200), minutes_each=60)
        with server.backend.write() as session:
            actor, recordings = Actor(1, owner.name, False), session.scalars(select(Recording)).all()
            project = get_project(session, actor=actor, project_id=project_id, role="owner")
            batch = start_batch(session, actor=actor, project=project, kind="answer")
            for number, label_mask in enumerate(dataset.labels[:LABELLED]):
                start_s, present = 3.0 * rng.integers(1200), np.array(dataset.label_names)[label_mask].tolist()
                recording = recordings[number % len(recordings)]
                add_answer(session, batch, project, recording, ReviewDraft(start_s, start_s + 3), present=present)

        def run_job() -> None:
            with server.backend.write() as session:
                schedule_job(session, TRAIN, project_id=project_id)
            server.run_jobs()

        took_s = measure_warm_duration_s(run_job)
        assert owner.post(f"/projects/{project_id}/queue/next")["reason"] != "unranked"
        return took_s


def measure_duration_s(run: Callable[[], object]) -> float:
    start_time = time.perf_counter()
    run()
    return time.perf_counter() - start_time


def measure_warm_duration_s(run: Callable[[], object]) -> float:
    return statistics.median([measure_duration_s(run) for _ in range(4)][1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--windows", type=int, nargs="+", default=list(TARGETS_S))
    sizes = parser.parse_args().windows
    dataset = datasets.load_dataset("sparse").select_labels(range(LABELS))
    training_labels = TrainingLabels.from_ground_truth(np.arange(LABELLED), dataset.labels[:LABELLED])
    print("| Windows | Retrain and choose | The whole job | Target | scikit-learn | Ratio | Target |")
    print("|---" * 7 + "|")
    for windows in sizes:
        with tempfile.TemporaryDirectory(dir=sources.CACHE) as directory:
            matrix, candidates = (
                write_matrix(dataset, windows, Path(directory) / "pool"),
                np.arange(windows) >= LABELLED,
            )
            ours_s = measure_warm_duration_s(
                partial(run_callbox_round, matrix, training_labels, candidates, dataset.prior)
            )
            peer_s = measure_duration_s(partial(run_peer_round, matrix, training_labels, candidates))
            del matrix
        with tempfile.TemporaryDirectory(dir=sources.CACHE) as directory:
            job_s = measure_job_s(dataset, windows, Path(directory))
        target = f"about {TARGETS_S[windows]:g} s" if windows in TARGETS_S else ""
        beside = f"{peer_s:.1f} s | {peer_s / ours_s:.1f}x | {TARGET_RATIO}x"
        print(f"| {windows:,} | {ours_s:.2f} s | {job_s:.2f} s | {target} | {beside} |", flush=True)


if __name__ == "__main__":
    main()
