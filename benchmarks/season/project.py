"""A project of any size: generated rows and vectors over a few real files."""

import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

import numpy as np
import soundfile
from sqlalchemy import insert, select, text

from benchmarks import sources
from callbox.features.accounts.users import get_user
from callbox.features.annotations.label_sets import ensure_label_set
from callbox.features.annotations.tables import Annotation, Batch, Review
from callbox.features.embeddings.tables import EmbeddingChunk
from callbox.features.labels.service import Labels, ensure_labels
from callbox.features.projects.change_events import increment_revision
from callbox.features.projects.tables import Member, Project
from callbox.features.recordings import tables
from callbox.features.recordings.ingest.directories.service import register_command_line_directory
from callbox.learning.embedders.birdnet.species import list_species
from callbox.storage.embedding_cache import VECTOR_TYPE
from callbox.storage.statistics import PlannerStatistics
from tests.support.api_user import ApiUser
from tests.support.app_server import AppServer

DURATION_S, WINDOWS = 60, 20
_REAL_FILES = 6
_DISTINCT_VECTOR_BLOBS = 600
_FIRST_DAY = datetime(2026, 4, 1, tzinfo=UTC)


@dataclass(frozen=True)
class ProjectSize:
    recordings: int
    annotations: int
    labels: int
    people: int
    sites: int


SMALL = ProjectSize(recordings=60, annotations=500, labels=10, people=3, sites=2)
SEASON = ProjectSize(recordings=60_000, annotations=500_000, labels=100, people=50, sites=40)


@dataclass(frozen=True)
class GeneratedProject:
    project_id: int
    # Recordings with boxes on them.
    recording_ids: list[int]
    owner: ApiUser
    annotators: list[ApiUser]
    detector_id: int | None = None


def build_project(server: AppServer, directory: Path, size: ProjectSize) -> GeneratedProject:
    """Half of the recordings have boxes, one action each. Those boxes' first 30 s are reviewed for every label."""
    rng = np.random.default_rng(0)
    owner = server.create_user("owner", admin=True)
    annotators = [server.create_user(f"volunteer {number}") for number in range(size.people)]
    write_real_files(directory, _REAL_FILES)
    project_id = register_command_line_directory(server.backend, directory).id
    server.run_jobs()
    blobs = _generate_vector_blobs(server, rng)

    with server.backend.write() as session:
        project = session.get_one(Project, project_id)
        project.share_unscreened = True
        people = [get_user(session, name=person.name).id for person in annotators]
        session.add_all(Member(project_id=project_id, user_id=user_id, role="annotator") for user_id in people)
        ensure_labels(
            session, project, [species.common for species in list_species(sources.MODELS)[::60][: size.labels]]
        )
        recording_ids = _add_recordings(session, project, size, blobs)
        labelled = recording_ids[::2]
        _add_annotations_and_reviews(session, project, size, labelled, people, rng)
        increment_revision(session, project, "labels")
    refresh_statistics(server)
    return GeneratedProject(project_id, labelled, owner, annotators)


def refresh_statistics(server: AppServer) -> None:
    """Do now what autovacuum, or on SQLite the web process, does within minutes of such a load."""
    PlannerStatistics(server.backend.database).refresh()
    with server.backend.database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        if connection.dialect.name == "postgresql":
            connection.execute(text("VACUUM ANALYZE"))


def write_real_files(directory: Path, count: int) -> None:
    """Cut minutes from the Powdermill recordings, each from another start."""
    directory.mkdir()
    chorus = [
        soundfile.read(path, dtype="float32") for path in sorted(sources.get_data_directory().glob("powdermill/*.mp3"))
    ]
    for number in range(count):
        samples, rate = chorus[number % len(chorus)]
        start = (number * 1_234_567 + count) % (len(samples) - DURATION_S * rate)
        soundfile.write(directory / f"{number}.wav", samples[start : start + DURATION_S * rate], rate)


def _generate_vector_blobs(server: AppServer, rng: np.random.Generator) -> list[str]:
    with server.backend.read() as session:
        keys = session.scalars(select(EmbeddingChunk.blob)).all()
    real = np.concatenate(
        [np.frombuffer(server.backend.blobs.read(key), VECTOR_TYPE).reshape(WINDOWS, -1) for key in keys]
    )
    blends = (rng.dirichlet(np.full(len(real), 0.02), WINDOWS) @ real for _ in range(_DISTINCT_VECTOR_BLOBS))
    return [server.backend.blobs.put_bytes(blend.astype(VECTOR_TYPE).tobytes()) for blend in blends]


def _add_recordings(session, project: Project, size: ProjectSize, blobs: list[str]) -> list[int]:
    sites = [{"project_id": project.id, "name": f"Site {number}", "zone": "UTC+00:00"} for number in range(size.sites)]
    site_ids = insert_rows(session, tables.Site, sites)
    real = session.execute(select(tables.Recording.__table__)).mappings().all()

    def build_row(number: int) -> dict:
        round_index, site_index = divmod(number, size.sites)
        start = _FIRST_DAY + timedelta(minutes=97 * round_index)
        clock = start.replace(tzinfo=None)
        row = {name: value for name, value in real[number % len(real)].items() if name != "id"}
        return row | {
            "name": f"Site {site_index}/{start:%Y%m%d_%H%M%S}.wav",
            "sha256": hashlib.sha256(str(number).encode()).hexdigest(),
            "site_id": site_ids[site_index],
            "clock": clock,
            "local_start": clock,
            "started_at": start,
            "utc_offset_s": 0,
        }

    ids = insert_rows(session, tables.Recording, map(build_row, range(size.recordings - len(real))))
    chunk_columns = {"space": project.space, "first_window": 0, "windows": WINDOWS}
    chunks = [
        chunk_columns | {"recording_id": recording_id, "blob": blobs[recording_id % len(blobs)]} for recording_id in ids
    ]
    session.execute(insert(EmbeddingChunk), chunks)
    return ids


def _add_annotations_and_reviews(
    session, project: Project, size: ProjectSize, recording_ids: list[int], people: list[int], rng
) -> None:
    label_ids = [label.id for label in Labels(session, project.id).current]
    author_of = dict(zip(recording_ids, rng.choice(people, len(recording_ids)).tolist(), strict=True))
    record_recording_ids = [*sorted(rng.choice(recording_ids, size.annotations).tolist()), *recording_ids]
    kinds = ["draw"] * size.annotations + ["review"] * len(recording_ids)
    batches = (
        {"project_id": project.id, "author_id": author_of[recording_id], "kind": kind}
        for recording_id, kind in zip(record_recording_ids, kinds, strict=True)
    )
    records = [
        {
            "project_id": project.id,
            "recording_id": recording_id,
            "author_id": author_of[recording_id],
            "batch_id": batch_id,
        }
        for recording_id, batch_id in zip(record_recording_ids, insert_rows(session, Batch, batches), strict=True)
    ]
    commonness = 1 / np.arange(1, len(label_ids) + 1)
    labels = rng.choice(label_ids, size.annotations, p=commonness / commonness.sum()).tolist()
    shapes = rng.uniform([0, 0.2, 500], [DURATION_S - 2, 2, 8000], (size.annotations, 3)).tolist()
    boxes = (
        record | {"label_id": label, "start_s": start, "end_s": start + length, "low_hz": low, "high_hz": low + 2000}
        for record, label, (start, length, low) in zip(records, labels, shapes, strict=False)
    )
    insert_rows(session, Annotation, boxes)
    span = {"start_s": 0, "end_s": DURATION_S / 2, "label_set_id": ensure_label_set(session, project.id, label_ids)}
    insert_rows(session, Review, (record | span for record in records[size.annotations :]))


def insert_rows(session, table, rows) -> list[int]:
    """Return the new ids, which are in row order if there is no concurrent writer."""
    rows, before = iter(rows), session.scalar(select(table.id).order_by(table.id.desc()).limit(1)) or 0
    while chunk := list(islice(rows, 20_000)):
        session.connection().execute(insert(table.__table__), chunk)
    return list(session.scalars(select(table.id).where(table.id > before).order_by(table.id)))
