"""The job that computes the project map."""

import io

import numpy as np

from callbox.features.maps.model_versions import get_current_versions, load_model
from callbox.features.maps.points import POINT_DTYPE, compute_minute_points
from callbox.features.maps.sampling import compute_recordings_key, load_durations, sample_minutes_uniformly
from callbox.features.maps.tables import ProjectMapPoints
from callbox.features.maps.training.data_loader import load_levels, make_preemptible
from callbox.features.projects.tables import Project
from callbox.jobs.leases import JobContext
from callbox.learning.maps.features import ZONES

MAX_PROJECT_POINTS = 100_000


@make_preemptible
def compute_project_map(context: JobContext, *, by_band: bool) -> None:
    """Store the coordinates of a uniform sample of the project under both models."""
    with context.backend.read() as session:
        project = session.get_one(Project, context.project_id)
        versions, key = get_current_versions(session, project), compute_recordings_key(session, project.id)
        minutes = sample_minutes_uniformly(
            load_durations(session, project.id), budget_s=MAX_PROJECT_POINTS // (ZONES if by_band else 1)
        )
    if versions is None:
        return
    models = load_model(context.backend.blobs, versions.pretrained), load_model(context.backend.blobs, versions.latest)
    levels = load_levels(context, project, minutes, versions.scale, end_progress=0.9)
    rows = [
        compute_minute_points(minute, minute_levels, *models, by_band=by_band)
        for minute, minute_levels in levels.items()
    ]
    np.save(buffer := io.BytesIO(), np.concatenate(rows, dtype=POINT_DTYPE))
    with context.write() as session:
        keys = {"models_key": versions.key, "recordings_key": key}
        session.merge(ProjectMapPoints(project_id=project.id, by_band=by_band, dots=buffer.getvalue(), **keys))
