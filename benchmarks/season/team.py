"""Add a team's data to a generated project: assignments, speech, queue answers, decisions and detections."""

from datetime import timedelta

import numpy as np
from sqlalchemy import insert, select

from benchmarks.season.project import DURATION_S, WINDOWS, GeneratedProject, insert_rows, refresh_statistics
from callbox.features.annotations.label_sets import ensure_label_set
from callbox.features.annotations.resolution.window_states import ABSENT
from callbox.features.annotations.tables import Annotation, Batch, Decision, Review
from callbox.features.detections.imported.service import get_or_create_detector, record_analysed
from callbox.features.detections.tables import AnalysedRecording, Detection, DetectionChunk, Threshold, ValidationSample
from callbox.features.detections.tasks import WINDOWS_PER_PART
from callbox.features.labels.service import Labels
from callbox.features.projects.model_versions import CLASSIFIER
from callbox.features.projects.tables import Member, ModelVersion, Project
from callbox.features.queue.tables import Assignment, Clip, Offer, QueueShare
from callbox.features.recordings.tables import Recording
from callbox.features.speech.tables import Speech
from callbox.learning.detection.merging import build_detections
from callbox.learning.detection.sampling import assign_strata, compute_strata_edges
from callbox.storage.schema import get_utc_now
from tests.support.app_server import AppServer

_WINDOW_S = DURATION_S / WINDOWS
# For each recording of the project.
_SPEECH, _CLIPS, _DETECTIONS, _IMPORTED = 0.05, 0.5, 15, 4
_SECOND_OPINIONS, _MISTAKES, _UNSURE, _DECIDED = 0.2, 0.15, 0.03, 0.05
_VALIDATED_LABELS, _SAMPLE = 20, 96


def add_team_work(server: AppServer, built: GeneratedProject) -> dict[str, int]:
    """On a season: 3,000 spans of speech, 30,000 clips of which 6,000 are answered twice, about 2,000 open cases,
    900,000 detections of a model with 20 thresholds, and 240,000 imported ones. Every recording is assigned.

    Return the ids of the two detectors, as `imported` and `model`.
    """
    rng = np.random.default_rng(2)
    with server.backend.write() as session:
        project = session.get_one(Project, built.project_id)
        ids = np.array(session.scalars(select(Recording.id).filter_by(project_id=project.id).order_by("id")).all())
        people = session.scalars(select(Member.user_id).filter_by(project_id=project.id).order_by("user_id")).all()
        labels = Labels(session, project.id).current
        commonness = 1 / np.arange(1, len(labels) + 1)
        shares = dict(zip(labels, commonness / commonness.sum(), strict=True))
        columns = {"project_id": project.id}

        assignments = [columns | {"recording_id": id_, "user_id": people[id_ % len(people)]} for id_ in ids.tolist()]
        session.execute(insert(Assignment), assignments)
        session.execute(insert(QueueShare), [columns | {"user_id": user_id, "clips": 1000} for user_id in people])
        spoken = zip(*_sample_windows(ids, _SPEECH, rng), strict=True)
        insert_rows(
            session, Speech, (columns | _build_span(id_, start_s) | {"source": "voices"} for id_, start_s in spoken)
        )
        _add_answers(session, project, ids, people, shares, rng)
        detectors = {
            "imported": _add_imported(session, project, ids, people[0], shares, rng),
            "model": _add_detector(session, project, ids, people[0], shares, rng),
        }
    refresh_statistics(server)
    return detectors


def _sample_windows(ids: np.ndarray, per_recording: float, rng) -> tuple[list[int], list[float]]:
    """Sample distinct windows, in order. Return their recording ids and their starts in seconds."""
    numbers = np.sort(rng.choice(len(ids) * WINDOWS, max(1, round(per_recording * len(ids))), replace=False))
    return ids[numbers // WINDOWS].tolist(), (numbers % WINDOWS * _WINDOW_S).tolist()


def _build_span(recording_id: int, start_s: float) -> dict:
    return {"recording_id": recording_id, "start_s": start_s, "end_s": start_s + _WINDOW_S}


def _add_answers(session, project: Project, ids: np.ndarray, people, shares: dict, rng) -> None:
    """Clips come from the recordings without boxes, as the queue prefers what nobody has been through."""
    columns, label_ids = {"project_id": project.id}, [label.id for label in shares]
    used_ids = set(session.scalars(select(Annotation.recording_id).union(select(Clip.recording_id))))
    free = np.array([id_ for id_ in ids.tolist() if id_ not in used_ids])
    spans = list(map(_build_span, *_sample_windows(free, _CLIPS * len(ids) / len(free), rng)))
    chosen = columns | {"space": project.space, "reason": "random", "open": False}
    clip_ids = insert_rows(session, Clip, (chosen | span | {"window": span["start_s"] // _WINDOW_S} for span in spans))
    present_label_ids = rng.choice(label_ids, len(spans), p=list(shares.values())).tolist()
    twice = np.flatnonzero(rng.random(len(spans)) < _SECOND_OPINIONS).tolist()
    answers = [(clip, people[clip % len(people)]) for clip in range(len(spans))]
    answers += [(clip, people[(clip + 1) % len(people)]) for clip in twice]
    batches = insert_rows(
        session, Batch, (columns | {"author_id": author_id, "kind": "answer"} for _, author_id in answers)
    )
    records = [
        columns | spans[clip] | {"author_id": author_id, "batch_id": batch}
        for (clip, author_id), batch in zip(answers, batches, strict=True)
    ]

    review_columns = {
        "label_set_id": ensure_label_set(session, project.id, label_ids),
        "blind": True,
        "origin": "queue",
    }
    insert_rows(session, Review, (record | review_columns for record in records))
    annotations = (
        record
        | {"label_id": present_label_ids[clip], "extent": "clip", "origin": "queue", "sure": rng.random() > _UNSURE}
        for record, (clip, _) in zip(records, answers, strict=True)
        if rng.random() > _MISTAKES
    )
    insert_rows(session, Annotation, annotations)
    offer_columns = columns | {
        "state": "answered",
        "held_until": get_utc_now(),
        "settled_at": get_utc_now() + timedelta(minutes=1),
    }
    offers = zip(answers, batches, strict=True)
    insert_rows(
        session,
        Offer,
        (
            offer_columns | {"clip_id": clip_ids[clip], "user_id": author_id, "batch_id": batch}
            for (clip, author_id), batch in offers
        ),
    )

    decided = [clip for clip in twice if rng.random() < _DECIDED]
    batches = insert_rows(session, Batch, (columns | {"author_id": people[0], "kind": "decision"} for _ in decided))
    decisions = (
        columns
        | spans[clip]
        | {"author_id": people[0], "batch_id": batch, "label_id": present_label_ids[clip], "present": True}
        for clip, batch in zip(decided, batches, strict=True)
    )
    insert_rows(session, Decision, decisions)


def _add_imported(session, project: Project, ids: np.ndarray, author_id: int, shares: dict, rng) -> int:
    session.add(batch := Batch(project_id=project.id, author_id=author_id, kind="import"))
    session.flush()
    columns = {"project_id": project.id, "batch_id": batch.id, "channel": 0}
    rows = [
        columns | span | {"species": label.name, "common_name": label.name, "score": rng.uniform(0.25, 1)}
        for label, share in shares.items()
        for span in map(_build_span, *_sample_windows(ids, _IMPORTED * share, rng))
    ]
    insert_rows(session, Detection, sorted(rows, key=lambda row: row["recording_id"]))
    record_analysed(session, batch, ids.tolist())
    return get_or_create_detector(session, project, None).id


def _add_detector(session, project: Project, ids: np.ndarray, author_id: int, shares: dict, rng) -> int:
    """Add a detector whose model version has no weights and an empty `space`, so that nothing else loads it."""
    label_ids = [label.id for label in shares]
    empty = {"space": "", "revision": 0, "parameters": {}, "seed": 0, "weights_blob": "", "data_blob": ""}
    session.add(version := ModelVersion(project_id=project.id, kind=CLASSIFIER, label_ids=label_ids, **empty))
    session.flush()
    detector = get_or_create_detector(session, project, version.id)
    detector.label_ids = label_ids
    columns, parts = {"detector_id": detector.id}, np.arange(len(ids)) * WINDOWS // WINDOWS_PER_PART + 1
    session.execute(
        insert(AnalysedRecording),
        [columns | {"recording_id": id_, "part": part} for id_, part in zip(ids.tolist(), parts.tolist(), strict=True)],
    )
    numbers = np.unique(parts).tolist()
    for rank, (label, share) in enumerate(shares.items()):
        recording_ids, starts = map(np.array, _sample_windows(ids, _DETECTIONS * share, rng))
        detections = build_detections(
            recording_ids, starts, starts + _WINDOW_S, 0.25 + 0.75 * rng.beta(1, 2, len(recording_ids))
        )
        part_of = parts[ids.searchsorted(recording_ids)]
        arrays = [
            columns | {"label_id": label.id, "part": part, "detections": detections[part_of == part].tobytes()}
            for part in numbers
        ]
        session.execute(insert(DetectionChunk), arrays)
        if rank < _VALIDATED_LABELS:
            edges, reserve = compute_strata_edges(detections["score"]), rng.permutation(detections)[:_SAMPLE]
            strata = {"edges": edges.tolist(), "sizes": np.bincount(assign_strata(detections["score"], edges)).tolist()}
            drawn = {"reserve": reserve.tobytes(), "drawn": list(range(len(reserve))), "left_out": 0, "seed": 0}
            source = {"label_id": label.id, "label_ids": [label.id], "species": [], "parts": numbers}
            session.add(sample := ValidationSample(**columns, author_id=author_id, **source, **strata, **drawn))
            session.flush()
            evidence = {"wanted": 0.9, "precision": 0.95, "low": 0.9, "high": 0.98, "answered": _SAMPLE}
            evidence |= {"clips": reserve.tobytes(), "verdicts": np.full(len(reserve), ABSENT, np.int8).tobytes()}
            session.add(Threshold(sample_id=sample.id, author_id=author_id, score=0.5, **evidence))
            _add_grid_answers(session, project, author_id, label.id, reserve)
    return detector.id


def _add_grid_answers(session, project: Project, author_id: int, label_id: int, clips: np.ndarray) -> None:
    columns = {"project_id": project.id, "author_id": author_id}
    [batch_id] = insert_rows(session, Batch, [columns | {"kind": "grid", "size": len(clips)}])
    columns |= {
        "batch_id": batch_id,
        "label_set_id": ensure_label_set(session, project.id, [label_id]),
        "origin": "grid",
    }
    spans = map(_build_span, clips["recording_id"].tolist(), clips["clip_start_s"].tolist())
    insert_rows(session, Review, (columns | span for span in spans))
