"""Run a model version over a project's recordings, and summarize each detector's results."""

from collections.abc import Iterator

from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.api.schemas import JobOut
from callbox.errors import ConflictError, NotFoundError
from callbox.features.annotations.tables import Batch
from callbox.features.detections.imported.service import get_or_create_detector
from callbox.features.detections.omissions import explain_invalid_thresholds
from callbox.features.detections.results import DetectorResults
from callbox.features.detections.schemas import (
    Detected,
    DetectorOut,
    LabelSummary,
    ModelVersionOut,
    RecordingDetections,
    ThresholdOut,
)
from callbox.features.detections.tables import AnalysedRecording, Detector
from callbox.features.projects.access import get_project
from callbox.features.projects.change_events import TRAIN, lock_project
from callbox.features.projects.model_versions import CLASSIFIER, get_latest_classifier
from callbox.features.projects.tables import ModelVersion
from callbox.features.recordings.service import get_recording
from callbox.jobs.queue import JobKind, Priority, get_latest_job, schedule_job
from callbox.jobs.tables import Job
from callbox.learning.detection.merging import STRONG_SCORE

DETECT = JobKind("detections.detect", "embed", Priority.NORMAL)
# Replaces the blob keys of a model version that has been pruned.
PRUNED_BLOB = ""


def list_model_versions(session: Session, *, actor: Actor, project_id: int, count: int) -> list[ModelVersionOut]:
    """List the `count` newest classifiers that match the project's current embedding configuration."""
    project = get_project(session, actor=actor, project_id=project_id, role="viewer")
    is_current = ModelVersion.revision == project.revision
    versions = (
        select(ModelVersion.id, ModelVersion.created_at, is_current.label("is_current"))
        .where(
            ModelVersion.project_id == project.id, ModelVersion.kind == CLASSIFIER, ModelVersion.space == project.space
        )
        .where(ModelVersion.weights_blob != PRUNED_BLOB)
    )
    return list(
        map(ModelVersionOut.model_validate, session.execute(versions.order_by(ModelVersion.id.desc()).limit(count)))
    )


def schedule_training(session: Session, *, actor: Actor, project_id: int) -> Job:
    """Schedule training on all current labels, without waiting for a full round of answers."""
    get_project(session, actor=actor, project_id=project_id, role="reviewer")
    return schedule_job(session, TRAIN, project_id=project_id)


def start_detection(session: Session, *, actor: Actor, project_id: int, model_id: int | None) -> DetectorResults:
    """Schedule model version `model_id` (default: the newest) on every ready recording that it has not analysed."""
    project = get_project(session, actor=actor, project_id=project_id, role="reviewer")
    lock_project(session, project)
    version = get_latest_classifier(session, project) if model_id is None else session.get(ModelVersion, model_id)
    if version is None and model_id is None:
        raise ConflictError(
            "There is no model yet. Add recordings and labels, and mark a few examples.", code="model-missing"
        )
    if version is None or version.project_id != project.id or version.kind != CLASSIFIER:
        raise NotFoundError(f"This project has no model version {model_id}.", code="model-not-found")
    if version.space != project.space:
        raise ConflictError(
            f"The embedding settings have changed since model version {version.id}. Choose a newer one.",
            code="model-outdated",
        )
    if version.weights_blob == PRUNED_BLOB:
        raise ConflictError(
            f"Model version {version.id} was never run, and its weights have been deleted. Choose a newer one.",
            code="model-pruned",
        )
    detector = get_or_create_detector(session, project, version.id)
    schedule_job(session, DETECT, project_id=project.id, detector_id=detector.id)
    return DetectorResults(session, project, detector)


def list_detectors(session: Session, *, actor: Actor, project_id: int) -> list[DetectorResults]:
    """List the detectors, the newest first."""
    project = get_project(session, actor=actor, project_id=project_id, role="viewer")
    detectors = session.scalars(select(Detector).where(Detector.project_id == project.id).order_by(Detector.id.desc()))
    all_results = [DetectorResults(session, project, detector) for detector in detectors.all()]
    return [results for results in all_results if not results.is_imported or results.parts]


def describe_detector(results: DetectorResults) -> DetectorOut:
    session, project, detector = results.session, results.project, results.detector
    job = get_latest_job(session, DETECT, project_id=project.id, detector_id=detector.id)
    pending_count = 0
    if results.version and results.version.space == project.space:
        pending_count = int((results.recording_index.ready & ~results.analysed_mask).sum())
    return DetectorOut(
        id=detector.id,
        name=results.name,
        model_id=detector.model_id,
        analysed=int(results.analysed_mask.sum()),
        waiting=pending_count,
        job=job and JobOut.model_validate(job),
    )


def summarize_labels(results: DetectorResults) -> list[LabelSummary]:
    summaries = []
    invalid_reasons = explain_invalid_thresholds(results)
    for label in results.known_labels:
        scores, threshold = results.get_detections(label)["score"], results.thresholds.get(label.id)
        summaries.append(
            LabelSummary(
                label=label.name,
                detections=len(scores),
                threshold=threshold and ThresholdOut.model_validate(threshold),
                above_threshold=threshold and int((scores >= threshold.score).sum()),
                invalid_threshold_reason=invalid_reasons.get(label.id),
            )
        )
    return summaries


def get_recording_detections(
    session: Session, *, actor: Actor, recording_id: int, detector_id: int | None
) -> RecordingDetections:
    """Return a recording's detections by `detector_id` (default: the newest detector that analysed it)."""
    _, project = get_recording(session, actor=actor, recording_id=recording_id, role="viewer")
    query = (
        select(Detector, AnalysedRecording.part)
        .join(AnalysedRecording)
        .where(AnalysedRecording.recording_id == recording_id)
    )
    results_by_id = {}
    for detector, part in session.execute(
        query.where(Detector.project_id == project.id).order_by(Detector.id.desc())
    ).all():
        candidate = DetectorResults(session, project, detector)
        if not candidate.is_imported or not session.get_one(Batch, part).undone:
            results_by_id[detector.id] = candidate
    results = next(iter(results_by_id.values()), None) if detector_id is None else results_by_id.get(detector_id)
    if results is None and detector_id is not None:
        raise NotFoundError(
            f"Detector {detector_id} has not analysed recording {recording_id}.", code="recording-not-analysed"
        )
    items = list(_iter_recording_detections(results, recording_id)) if results else []
    return RecordingDetections(
        detector_id=results and results.detector.id,
        detectors={id_: candidate.name for id_, candidate in results_by_id.items()},
        items=sorted(items, key=lambda item: item.start_s),
    )


def _iter_recording_detections(results: DetectorResults, recording_id: int) -> Iterator[Detected]:
    for label, detections in results.iter_recording_detections(recording_id):
        threshold = results.thresholds.get(label.id)
        for _, score, start_s, end_s, *_ in detections.tolist():
            if score >= (threshold.score if threshold else STRONG_SCORE):
                yield Detected(label=label.name, start_s=start_s, end_s=end_s, score=score, validated=bool(threshold))
