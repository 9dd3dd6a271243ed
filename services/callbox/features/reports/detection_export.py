"""Collect a detector's detections for the CSV and Raven exports."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from sqlalchemy import select

from callbox.audio.io.info import resolve_analysis_channel
from callbox.errors import InvalidError
from callbox.features.annotations.resolution.clip_states import ANSWER_BY_STATE, ClipStateResolver
from callbox.features.detections.results import get_calibration
from callbox.features.labels.service import Labels
from callbox.features.recordings.tables import EXACT_NAME, Recording, Site
from callbox.features.reports.survey import Survey
from callbox.formats.detection_tables import DetectedFile, DetectionRecord, DetectionsByFile
from callbox.storage.backend import Backend
from callbox.storage.batching import iter_batches

_RECORDING_BATCH_SIZE = 500


def iter_detection_files(backend: Backend, survey: Survey) -> DetectionsByFile:
    """Return the counted detections by recording and time. Clip states are loaded lazily during the download."""
    results, project = survey.results, survey.project
    assert results is not None
    survey.check_effort()
    sounds = list(survey.iter_label_detections())
    if not results.known_labels:
        raise InvalidError(
            f"There are no scores for any of the project's labels in {results.name.lower()}.", code="label-not-scored"
        )
    if not sounds:
        raise InvalidError(
            "No label has a validated threshold yet. Validate one, or give a lowest score.", code="threshold-missing"
        )
    thresholds = [results.thresholds.get(label.id) for label, _ in sounds]
    names, label_ids = [label.name for label, _ in sounds], np.array([label.id for label, _ in sounds])
    detections = np.concatenate([label_detections for _, label_detections in sounds])
    columns = np.repeat(np.arange(len(sounds)), [len(label_detections) for _, label_detections in sounds])
    probabilities = np.full(len(detections), np.nan)
    for column, threshold in enumerate(thresholds):
        if calibration := get_calibration(threshold):
            probabilities[columns == column] = calibration.predict_probabilities(
                detections["score"][columns == column]
            ).round(3)
    name = EXACT_NAME if project.can_view_sensitive_data else Recording.name
    metadata_columns = (
        Recording.duration_s,
        Recording.sample_rate,
        Recording.channels,
        Site.name,
        Recording.local_start,
    )
    query = select(Recording.id, name, *metadata_columns).outerjoin(Site).where(Recording.project_id == project.id)
    recordings: Sequence[Any] = survey.session.execute(query.order_by(name, Recording.id)).all()
    cutoffs, channel = [threshold and threshold.score for threshold in thresholds], results.detector.channel
    order = np.lexsort((detections["start_s"], detections["recording_id"]))
    ids = detections["recording_id"][order].astype(np.int64)

    def iter_batch_files(batch: Sequence[Any]) -> Iterator[tuple[DetectedFile, list[DetectionRecord]]]:
        indices_by_id = {row.id: order[ids.searchsorted(row.id) : ids.searchsorted(row.id, "right")] for row in batch}
        with backend.read() as session:
            recording_ids = [id_ for id_, indices in indices_by_id.items() if len(indices)]
            resolver = ClipStateResolver(session, project, Labels(session, project.id), recording_ids, channel=channel)
        for id_, name, duration_s, rate, channels, site, local_start in batch:
            if not len(indices := indices_by_id[id_]):
                continue
            states = resolver.resolve_clips(label_ids[columns[indices]], detections[indices])
            rows = zip(
                *(
                    values.tolist()
                    for values in (detections[indices], columns[indices], probabilities[indices], states)
                ),
                strict=True,
            )
            records = [
                DetectionRecord(
                    *(start_s, end_s, names[column], score, best_s, cutoffs[column]),
                    *(None if math.isnan(probability) else probability, ANSWER_BY_STATE[state] or ""),
                )
                for (_, score, start_s, end_s, best_s, _), column, probability, state in rows
            ]
            yield (
                DetectedFile(
                    name, duration_s, rate, resolve_analysis_channel(channel, channels), site or "", local_start
                ),
                records,
            )

    return chain.from_iterable(map(iter_batch_files, iter_batches(recordings, _RECORDING_BATCH_SIZE)))
