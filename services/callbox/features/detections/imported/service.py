"""Imported results, stored as a detector so that they are validated and reported like a model's detections."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Select, SQLColumnExpression, func, select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.api.pagination import Paging
from callbox.features.aggregates.recording_index import read_numbers
from callbox.features.annotations.tables import Batch
from callbox.features.detections.tables import AnalysedRecording, Detection, Detector
from callbox.features.labels.service import Labels
from callbox.features.projects.access import get_project
from callbox.features.projects.tables import Project
from callbox.formats.labels import make_label_key
from callbox.learning.detection.merging import Detections, build_detections
from callbox.storage.database import build_upsert
from callbox.storage.memory_cache import CacheEntry, load_data_versions


class SpeciesCount(NamedTuple):
    species: str
    common_name: str
    detections: int
    recordings: int
    best_score: float


def get_or_create_detector(session: Session, project: Project, model_id: int | None) -> Detector:
    """Return the detector of `model_id`, or of the imports if None. The caller must hold the project lock."""
    detector = session.scalar(select(Detector).where(Detector.project_id == project.id, Detector.model_id == model_id))
    if detector is None:
        embedding_settings = {
            name: getattr(project, name) for name in ("embedder", "window_s", "hop_s", "speed", "channel")
        }
        session.add(detector := Detector(project_id=project.id, model_id=model_id, **embedding_settings))
        session.flush()
    return detector


def record_analysed(session: Session, batch: Batch, recording_ids: Iterable[int]) -> None:
    """Record `recording_ids` as analysed by the import `batch`, including those without detections."""
    if ids := sorted(set(recording_ids)):
        project = session.get_one(Project, batch.project_id)
        detector = get_or_create_detector(session, project, None)
        if detector.channel != project.channel and not session.scalar(select_active_imports(project.id).limit(1)):
            detector.channel = project.channel
        rows = [{"detector_id": detector.id, "recording_id": id_, "part": batch.id} for id_ in ids]
        session.execute(build_upsert(session, AnalysedRecording).on_conflict_do_nothing(), rows)


def select_detector_parts(detector_id: int | SQLColumnExpression[int]) -> Select[int]:
    """Select a detector's parts with a recursive skip scan: DISTINCT would read a row for every recording."""
    lowest = select(func.min(AnalysedRecording.part).label("part")).where(AnalysedRecording.detector_id == detector_id)
    parts = lowest.cte(recursive=True)
    following = lowest.where(AnalysedRecording.part > parts.c.part).correlate(parts).scalar_subquery()
    parts = parts.union_all(select(following).where(parts.c.part.is_not(None)))
    return select(parts.c.part).where(parts.c.part.is_not(None))


def select_active_imports(project_id: int) -> Select[int]:
    """Select the batches of the imported results that have not been undone."""
    imported = select(Detector.id).filter_by(project_id=project_id, model_id=None).scalar_subquery()
    return select(Batch.id).where(Batch.id.in_(select_detector_parts(imported)), ~Batch.undone)


def load_analysed_ids(session: Session, project_id: int) -> set[int]:
    analysed = select(AnalysedRecording.recording_id).join(Detector).filter_by(project_id=project_id, model_id=None)
    return set(session.scalars(analysed.where(AnalysedRecording.part.in_(select_active_imports(project_id)))))


def build_import_condition(project_id: int, imports: list[int]) -> ColumnElement[bool]:
    """Match the project's detections from `imports`, the batch ids that `select_active_imports` returns."""
    return (Detection.project_id == project_id) & Detection.batch_id.in_(imports)


def find_species_label(labels: Labels, species: str, common_name: str) -> str | None:
    """Return the name of the project's label that matches `species` or `common_name`, or None."""
    candidates = (labels.find(name) for name in (species, common_name, f"{species}_{common_name}"))
    return next((label.name for label in candidates if label), None)


def count_species(session: Session, project: Project, imports: list[int]) -> list[SpeciesCount]:
    """Count the project's imported detections of each species, the most frequent first."""
    names = (Detection.species, Detection.common_name)
    counts = select(*names, func.count(), func.count(Detection.recording_id.distinct()), func.max(Detection.score))
    counts = (
        counts.where(build_import_condition(project.id, imports)).group_by(*names).order_by(func.count().desc(), *names)
    )
    if not imports:
        return []
    rows = CacheEntry(session, project, "species").get_or_compute(
        (imports, load_data_versions(session, project.id).membership),
        lambda: np.array(list(map(tuple, session.execute(counts))), object),
    )
    return list(map(SpeciesCount._make, rows))


def group_species_by_label(
    session: Session, project: Project, labels: Labels, imports: list[int], recording_id: int | None = None
) -> dict[int, list[str]]:
    """Map label ids to imported species: those of `recording_id`, or else all, including the trash."""
    names = select(Detection.species, Detection.common_name).where(Detection.batch_id.in_(imports)).distinct()
    names = names if recording_id is None else names.where(Detection.recording_id == recording_id)

    def load_names() -> np.ndarray:
        return np.array(sorted(map(tuple, session.execute(names))), object)

    pairs = (
        load_names()
        if recording_id
        else CacheEntry(session, project, "imported names").get_or_compute(imports, load_names)
    )
    species: dict[int, list[str]] = {}
    for scientific, common in pairs:
        if name := find_species_label(labels, scientific, common):
            species.setdefault(labels.require_by_name(name).id, []).append(scientific)
    return species


def load_imported_rows(
    session: Session, project: Project, imports: list[int], species: list[str], recording_id: int | None = None
) -> Detections:
    query = select(Detection.recording_id, Detection.start_s, Detection.end_s, Detection.score)
    query = query.where(build_import_condition(project.id, imports), Detection.species.in_(species))
    table = read_numbers(session, query if recording_id is None else query.filter_by(recording_id=recording_id))
    return build_detections(*table[np.lexsort((table[:, 1], table[:, 0]))].T)


@dataclass(frozen=True)
class DetectedSpecies:
    species: str
    common_name: str
    label: str | None
    count: int
    recordings: int
    best_score: float


def list_detected_species(session: Session, *, actor: Actor, project_id: int) -> list[DetectedSpecies]:
    """Count the imported detections of each species, the most frequent first."""
    project = get_project(session, actor=actor, project_id=project_id, role="viewer")
    labels, imports = Labels(session, project_id), sorted(session.scalars(select_active_imports(project_id)))
    return [
        DetectedSpecies(species, common, find_species_label(labels, species, common), count, recordings, best)
        for species, common, count, recordings, best in count_species(session, project, imports)
    ]


def list_detections(
    session: Session,
    *,
    actor: Actor,
    project_id: int,
    recording_id: int | None,
    species: str | None,
    min_score: float,
    paging: Paging,
) -> Sequence[Detection]:
    """List imported detections by id. `species` matches the scientific name, the common name or the label."""
    get_project(session, actor=actor, project_id=project_id, role="viewer")
    query = select(Detection).where(
        build_import_condition(project_id, sorted(session.scalars(select_active_imports(project_id))))
    )
    query = query.where(Detection.score >= min_score, Detection.id > paging.after_id)
    if recording_id is not None:
        query = query.where(Detection.recording_id == recording_id)
    if species is not None:
        all_species = list_detected_species(session, actor=actor, project_id=project_id)
        species_key = make_label_key(species)
        matches = [
            entry
            for entry in all_species
            if species_key in map(make_label_key, (entry.species, entry.common_name, entry.label or ""))
        ]
        query = query.where(Detection.species.in_([entry.species for entry in matches]))
    return session.scalars(query.order_by(Detection.id).limit(paging.limit + 1)).all()
