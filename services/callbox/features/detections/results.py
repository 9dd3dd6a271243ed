"""Read a detector's current detections and thresholds."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import compress

import numpy as np
from jaxtyping import Bool, Int
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session, load_only

from callbox.actor import Actor
from callbox.errors import InvalidError
from callbox.features.aggregates.recording_index import RecordingIndex, get_recording_index, read_numbers
from callbox.features.annotations.resolution.clip_states import load_clip_states
from callbox.features.detections.imported.service import (
    group_species_by_label,
    load_imported_rows,
    select_active_imports,
    select_detector_parts,
)
from callbox.features.detections.pooling import combine_label_detections
from callbox.features.detections.tables import AnalysedRecording, DetectionChunk, Detector, Threshold, ValidationSample
from callbox.features.detections.threshold_validity import check_threshold_support
from callbox.features.detections.training_summary import get_trained_alias_ids
from callbox.features.labels.service import Labels
from callbox.features.labels.tables import Label
from callbox.features.projects.access import get_row
from callbox.features.projects.tables import ModelVersion, Project, Role
from callbox.features.speech.access_policy import load_muted_spans
from callbox.learning.detection.calibration import Calibration
from callbox.learning.detection.merging import (
    DETECTION_DTYPE,
    NO_DETECTIONS,
    Detections,
    concatenate_detections,
    filter_detections,
    from_recording_spans,
    merge_windows,
)
from callbox.learning.detection.muting import move_muted_clips
from callbox.storage.memory_cache import CacheEntry


def get_calibration(threshold: Threshold | None) -> Calibration | None:
    if threshold is None or threshold.intercept is None or threshold.slope is None:
        return None
    return Calibration(threshold.intercept, threshold.slope)


class DetectorResults:
    """Excludes recordings that are no longer in the project, undone imports, and spans muted for speech."""

    def __init__(self, session: Session, project: Project, detector: Detector) -> None:
        self.session, self.project, self.detector = session, project, detector

    @property
    def is_imported(self) -> bool:
        return self.detector.model_id is None

    @property
    def name(self) -> str:
        return "Imported results" if self.is_imported else f"Model version {self.detector.model_id}"

    @cached_property
    def version(self) -> ModelVersion | None:
        return None if self.is_imported else self.session.get_one(ModelVersion, self.detector.model_id)

    @cached_property
    def labels(self) -> Labels:
        return Labels(self.session, self.project.id)

    @property
    def recording_index(self) -> RecordingIndex:
        return get_recording_index(self.session, self.project)

    @cached_property
    def parts(self) -> list[int]:
        """The sorted keys of its runs' parts, or its active import batch ids. A part's contents are immutable."""
        if self.is_imported:
            return sorted(self.session.scalars(select_active_imports(self.project.id)))
        return sorted(self.session.scalars(select_detector_parts(self.detector.id)))

    @cached_property
    def analysed_mask(self) -> Bool[np.ndarray, "recordings"]:
        """A mask over `recording_index` of the recordings that the detector has analysed."""
        ids = (
            select(AnalysedRecording.recording_id)
            .filter_by(detector_id=self.detector.id)
            .where(AnalysedRecording.part.in_(self.parts))
        )
        entry = CacheEntry(self.session, self.project, "analysed", self.detector.id)
        return self.recording_index.build_mask(
            entry.get_or_compute(self.parts, lambda: read_numbers(self.session, ids).astype(np.int32))
        )

    @cached_property
    def known_labels(self) -> list[Label]:
        """The labels that this detector scores, directly or through an alias."""
        known = self._species if self.is_imported else {self.labels.get_root(id_).id for id_ in self.detector.label_ids}
        return [label for label in self.labels.current if label.id in known]

    def get_species(self, label: Label) -> list[str]:
        """List the imported species that count under a label."""
        return self._species.get(label.id, []) if self.is_imported else []

    def can_rule_out(self, label: Label) -> bool:
        """Return whether no detection implies absence: a model must cover every alias of a merged `label`."""
        missing_ids = set(self.labels.list_group_ids(label)).difference(self.detector.label_ids)
        if self.version is None or not missing_ids:
            return True
        if "alias_ids" not in self.version.parameters:
            # Without that record, a label that existed at training time and has no column was an alias then.
            return missing_ids.isdisjoint(self.version.label_ids) and all(
                self.labels.get_unmerged(label_id).created_at < self.version.created_at for label_id in missing_ids
            )
        alias_ids = get_trained_alias_ids(self.version)
        output_ids = set(self.labels.list_group_ids(label)) - missing_ids
        return not missing_ids.difference(*(alias_ids.get(label_id, ()) for label_id in output_ids))

    @cached_property
    def saved_thresholds(self) -> list[tuple[ValidationSample, Threshold]]:
        """Every saved threshold, valid or not, the oldest first."""
        saved = (
            select(ValidationSample, Threshold).join(Threshold).where(ValidationSample.detector_id == self.detector.id)
        )
        saved = saved.options(
            load_only(
                ValidationSample.label_id, ValidationSample.parts, ValidationSample.label_ids, ValidationSample.species
            )
        )
        return [(sample, threshold) for sample, threshold in self.session.execute(saved.order_by(Threshold.id))]

    @cached_property
    def thresholds(self) -> dict[int, Threshold]:
        """Each label's newest threshold whose sample and supporting answers are still valid, by label id."""
        candidates = [
            (sample.label_id, threshold) for sample, threshold in self.saved_thresholds if self.is_sample_valid(sample)
        ]
        supported = check_threshold_support(
            self.session, self.project, self.labels, candidates, channel=self.detector.channel
        )
        return dict(compress(candidates, supported))

    def is_sample_valid(self, sample: ValidationSample) -> bool:
        """Return whether `sample` matches the label's aliases and species, and the imports (models may differ)."""
        label = self.labels.get_unmerged(sample.label_id)
        if self.is_imported and sample.parts != self.parts:
            return False
        return sample.label_ids == self.labels.list_group_ids(label) and sample.species == self.get_species(label)

    def get_label(self, name: str) -> Label:
        label = self.labels.require_by_name(name)
        if label not in self.known_labels:
            raise InvalidError(
                f"There are no scores for “{label.name}” in {self.name.lower()}.", code="label-not-scored"
            )
        return label

    def get_source_key(self, label: Label) -> object:
        """Return a cache key for the data that the detections of `label` are loaded from."""
        return self.parts, self.labels.list_group_ids(label), self.get_species(label)

    def get_detections(self, label: Label, *, min_score: float = 0) -> Detections:
        entry = CacheEntry(self.session, self.project, "detections", self.detector.id, label.id)
        detections = entry.get_or_compute(
            (self.get_source_key(label), self.recording_index.membership_version),
            lambda: self._load_detections(label),
        )
        return filter_detections(detections, detections["score"] >= min_score) if min_score else detections

    def load_clip_states(self, label: Label, clips: Detections) -> Int[np.ndarray, "clips"]:
        """Return the state of `label` in each of `clips`, on the detector's channel."""
        return load_clip_states(self.session, self.project, self.labels, label, clips, channel=self.detector.channel)

    def get_min_score(self, label: Label, min_score: float | None) -> float:
        """Return `min_score` or, if it is None, the score of the validated threshold of `label`."""
        if min_score is None and label.id not in self.thresholds:
            raise InvalidError(
                f"“{label.name}” has no validated threshold yet. Validate it, or give a lowest score.",
                code="threshold-missing",
            )
        return self.thresholds[label.id].score if min_score is None else min_score

    def iter_counted_detections(self, label: str | None, min_score: float | None) -> Iterator[tuple[Label, Detections]]:
        """Yield the detections at or above the minimum score, for `label` or for every label that has a minimum."""
        for counted_label in self.known_labels if label is None else [self.get_label(label)]:
            if label is not None or min_score is not None or counted_label.id in self.thresholds:
                yield (
                    counted_label,
                    self.get_detections(counted_label, min_score=self.get_min_score(counted_label, min_score)),
                )

    def iter_recording_detections(self, recording_id: int) -> Iterator[tuple[Label, Detections]]:
        """Yield each label's detections in one recording, without loading the whole project's."""
        session, project = self.session, self.project
        muted = from_recording_spans(load_muted_spans(session, project, [recording_id]))
        if self.is_imported:
            detections_by_label = {
                label_id: merge_windows(
                    move_muted_clips(load_imported_rows(session, project, self.parts, species, recording_id), muted)
                )
                for label_id, species in group_species_by_label(
                    session, project, self.labels, self.parts, recording_id
                ).items()
            }
        else:
            part = select(AnalysedRecording.part).filter_by(detector_id=self.detector.id, recording_id=recording_id)
            stored = self._load_model_detections(DetectionChunk.part.in_(part), recording_id=recording_id)
            detections_by_label = {
                label_id: move_muted_clips(detections, muted) for label_id, detections in stored.items()
            }
        yield from (
            (label, detections_by_label[label.id]) for label in self.labels.current if label.id in detections_by_label
        )

    def _load_detections(self, label: Label) -> Detections:
        if self.is_imported:
            rows = load_imported_rows(self.session, self.project, self.parts, self.get_species(label))
            return merge_windows(self.recording_index.filter_unmuted(rows))
        return self.recording_index.filter_unmuted(
            self._load_model_detections(DetectionChunk.label_id.in_(self.labels.list_group_ids(label))).get(
                label.id, NO_DETECTIONS
            )
        )

    def _load_model_detections(
        self, condition: ColumnElement[bool], *, recording_id: int | None = None
    ) -> dict[int, Detections]:
        """Load a model's detections that match `condition`, by the id of each output's current label."""
        query = (
            select(DetectionChunk.label_id, DetectionChunk.detections)
            .filter_by(detector_id=self.detector.id)
            .where(condition)
        )
        chunks: defaultdict[int, list[Detections]] = defaultdict(list)
        for label_id, data in self.session.execute(query.order_by(DetectionChunk.label_id, DetectionChunk.part)):
            detections = np.frombuffer(data, DETECTION_DTYPE)
            chunks[label_id].append(
                detections if recording_id is None else detections[detections["recording_id"] == recording_id]
            )
        outputs: defaultdict[int, list[Detections]] = defaultdict(list)
        for label_id, arrays in chunks.items():
            outputs[self.labels.get_root(label_id).id].append(concatenate_detections(arrays))
        return {label_id: combine_label_detections(arrays, self.detector.grid) for label_id, arrays in outputs.items()}

    @cached_property
    def _species(self) -> dict[int, list[str]]:
        return group_species_by_label(self.session, self.project, self.labels, self.parts)


def get_results(session: Session, *, actor: Actor, detector_id: int, role: Role = "viewer") -> DetectorResults:
    detector, project = get_row(session, Detector, detector_id, actor=actor, role=role)
    return DetectorResults(session, project, detector)
