"""Compute the points of a recording's map, and load those of the project map."""

import hashlib
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Int
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.errors import InvalidError
from callbox.features.aggregates.base import AggregateTables, build_table
from callbox.features.annotations.aggregate import RecordingAggregate
from callbox.features.labels.service import Labels
from callbox.features.maps.model_versions import (
    COMPUTE_PROJECT_MAP,
    PRETRAIN,
    MapVersions,
    get_current_versions,
    load_model,
)
from callbox.features.maps.privacy import drop_hidden_points, filter_visible_points, load_hidden_spans
from callbox.features.maps.recording_levels import RecordingLevels
from callbox.features.maps.sampling import Minute, compute_recordings_key, load_recordings
from callbox.features.maps.tables import ProjectMapPoints
from callbox.features.maps.training.service import require_default_scale
from callbox.features.maps.training_labels import MinuteLabels, load_minute_labels
from callbox.features.projects.access import get_project
from callbox.features.projects.tables import Project
from callbox.features.recordings.service import get_audio_info, get_recording
from callbox.features.recordings.tables import Recording
from callbox.jobs.pending import PendingError, ensure_job_scheduled
from callbox.learning.maps.features import BANDS_PER_ZONE, ZONES, extract_features, isolate_zones
from callbox.learning.maps.levels import MINUTE_S, FrequencyScale, Levels, count_minutes
from callbox.learning.maps.model import MapModel
from callbox.learning.maps.targets import get_zone_slice
from callbox.storage.backend import Backend

MINUTES_PER_PAGE = 30
NO_VALUE = -1
POINT_DTYPE = np.dtype(
    [
        ("recording_id", "<i4"),
        ("second", "<i4"),
        # NO_VALUE for a point that covers all zones.
        ("band", "i1"),
        ("pretrained", "<f4", 2),
        ("finetuned", "<f4", 2),
        # The fine-tuned model's most probable label id or NO_VALUE, and its probability of any event.
        ("prediction", "<i4"),
        ("score", "<f4"),
    ]
)


@dataclass(frozen=True)
class MapPoints:
    rows: np.ndarray
    # The annotated label id of each point, or NO_VALUE.
    label_ids: Int[np.ndarray, "points"]
    labels: Labels
    recordings: Mapping[int, Recording]
    versions: MapVersions
    next_minute: int | None = None
    is_updating: bool = False


def load_recording_points(
    backend: Backend, *, actor: Actor, recording_id: int, first_minute: int, by_band: bool
) -> MapPoints:
    """Return up to `MINUTES_PER_PAGE` minutes of points. The forward pass is fast, so they are not stored."""
    with backend.read() as session:
        recording, project = get_recording(session, actor=actor, recording_id=recording_id, role="viewer")
        hidden = load_hidden_spans(session, project, recording)
        minute_count = count_minutes(get_audio_info(recording).duration_s)
        if first_minute >= minute_count:
            raise InvalidError(
                f"cursor (minute {first_minute}) is past the end of the recording, {recording.duration_s:g} s.",
                code="past-end",
            )
        versions, labels = _require_versions(session, project), Labels(session, project.id)
        end_minute = min(first_minute + MINUTES_PER_PAGE, minute_count)
        minutes = [Minute(recording.id, index) for index in range(first_minute, end_minute)]
        labels_by_minute = load_minute_labels(session, project, {recording.id: recording}, minutes, versions.scale)
    recording_levels = RecordingLevels(backend, recording, versions.scale, channel=project.channel)
    models = load_model(backend.blobs, versions.pretrained), load_model(backend.blobs, versions.latest)
    rows = np.concatenate(
        [
            compute_minute_points(minute, recording_levels.load_minute(minute.offset_min), *models, by_band=by_band)
            for minute in minutes
        ]
    )
    rows = drop_hidden_points(rows, {recording.id: hidden})
    label_ids = _assign_label_ids(rows, labels_by_minute, versions.scale)
    return MapPoints(
        rows, label_ids, labels, {recording.id: recording}, versions, end_minute if end_minute < minute_count else None
    )


def load_project_points(backend: Backend, *, actor: Actor, project_id: int, by_band: bool) -> MapPoints:
    with backend.read() as session:
        project = get_project(session, actor=actor, project_id=project_id, role="viewer")
        versions, labels = _require_versions(session, project), Labels(session, project.id)
        stored = session.get(ProjectMapPoints, (project.id, by_band))
        if stored is None or stored.models_key != versions.key:
            raise PendingError(COMPUTE_PROJECT_MAP, project.id, by_band=by_band)
        aggregate = LabelledPointAggregate(session, project, by_band=by_band)
        rows, labelled = filter_visible_points(session, project, aggregate.points), aggregate.load_tables()["dots"]
        recordings = load_recordings(session, np.unique(rows["recording_id"]).tolist())
        is_stale = stored.recordings_key != compute_recordings_key(session, project.id)
    if is_stale:
        # During ingestion the map is never complete, so the stale one is returned meanwhile.
        ensure_job_scheduled(backend, COMPUTE_PROJECT_MAP, project.id, by_band=by_band)
    label_ids = np.full(len(aggregate.points), NO_VALUE)
    label_ids[aggregate.keys.searchsorted(_compute_sort_keys(labelled))] = labelled["label_id"]
    label_ids = label_ids[aggregate.keys.searchsorted(_compute_sort_keys(rows))]
    return MapPoints(rows, label_ids, labels, recordings, versions, is_updating=is_stale)


class LabelledPointAggregate(RecordingAggregate):
    """The points of the project map that have an annotated label."""

    name = "annotated_map_points"

    def __init__(self, session: Session, project: Project, *, by_band: bool) -> None:
        super().__init__(session, project, by_band=by_band)
        self.points = np.load(
            io.BytesIO(session.get_one(ProjectMapPoints, (project.id, by_band)).dots), allow_pickle=False
        )
        self.keys, self._scale = _compute_sort_keys(self.points), _require_versions(session, project).scale

    def get_dependencies(self) -> object:
        return super().get_dependencies(), self._scale, hashlib.sha256(self.keys.tobytes()).hexdigest()

    def compute_rows(self, durations_s: dict[int, float]) -> AggregateTables:
        rows = self.points[np.isin(self.points["recording_id"], list(durations_s))]
        minute_keys = np.unique(rows["recording_id"].astype(np.int64) << 32 | rows["second"] // MINUTE_S)
        minutes = [Minute(*divmod(key, 1 << 32)) for key in minute_keys.tolist()]
        recordings = load_recordings(self.session, (minute.recording_id for minute in minutes))
        label_ids = _assign_label_ids(
            rows, load_minute_labels(self.session, self.project, recordings, minutes, self._scale), self._scale
        )
        columns = (rows["recording_id"], rows["second"], rows["band"], label_ids)
        labelled = zip(*(column[label_ids != NO_VALUE].tolist() for column in columns), strict=True)
        return {"dots": build_table(labelled, second="<i4", band="i1", label_id="<i4")}


def _compute_sort_keys(points: np.ndarray) -> Int[np.ndarray, "points"]:
    """Return integer keys that sort `points` by recording, second and band."""
    return np.asarray(points["recording_id"].astype(np.int64) << 32 | points["second"] << 4 | points["band"] + 1)


def compute_minute_points(
    minute: Minute, levels: Levels, pretrained: MapModel, finetuned: MapModel, *, by_band: bool
) -> np.ndarray:
    """Return the points of `minute`, ordered by second and band."""
    features = extract_features(levels)
    bands = range(ZONES) if by_band else [NO_VALUE]
    rows = np.zeros(len(features) * len(bands), POINT_DTYPE)
    rows["recording_id"] = minute.recording_id
    rows["second"] = minute.offset_min * MINUTE_S + np.arange(len(features)).repeat(len(bands))
    rows["band"] = np.tile(bands, len(features))
    if by_band:
        features = isolate_zones(features.repeat(ZONES, axis=0), rows["band"])
    rows["pretrained"], rows["finetuned"] = (
        pretrained.compute_coordinates(features),
        finetuned.compute_coordinates(features),
    )
    probabilities = finetuned.predict_probabilities(rows["finetuned"])
    rows["score"], rows["prediction"] = probabilities[:, 0], NO_VALUE
    if finetuned.labels:
        likeliest = np.array(finetuned.labels)[probabilities[:, 1:].argmax(axis=1)]
        rows["prediction"] = np.where(probabilities[:, 0] > 0.5, likeliest, NO_VALUE)
    return rows


def get_zone_edges_hz(scale: FrequencyScale) -> Sequence[float]:
    edges: list[float] = scale.edges_hz[::BANDS_PER_ZONE].round(1).tolist()
    return edges


def _require_versions(session: Session, project: Project) -> MapVersions:
    if (versions := get_current_versions(session, project)) is None:
        require_default_scale(session, project)
        raise PendingError(PRETRAIN, project.id)
    return versions


def _assign_label_ids(
    rows: np.ndarray, labels_by_minute: Mapping[Minute, MinuteLabels], scale: FrequencyScale
) -> Int[np.ndarray, "points"]:
    """Return each point's label id. The shortest box takes precedence, or a chorus would hide the calls in it."""
    label_ids = np.full(len(rows), NO_VALUE)
    keys = (rows["recording_id"].astype(np.int64) << 32) + rows["second"]
    for minute, minute_labels in labels_by_minute.items():
        origin = (minute.recording_id << 32) + minute.offset_min * MINUTE_S
        for box in sorted(minute_labels.clips + minute_labels.events, key=lambda box: box.start_s - box.end_s):
            seconds, zones = box.get_covered_seconds(), get_zone_slice(box, scale)
            span = slice(*keys.searchsorted([origin + max(0, seconds.start), origin + min(MINUTE_S, seconds.stop)]))
            band = rows["band"][span]
            inside = (band >= zones.start) & (band < zones.stop)
            if box.label:
                label_ids[span][inside | (band == NO_VALUE)] = box.label
    return label_ids
