"""Prune the weights and training data of old, unreferenced model versions. Their rows remain."""

from sqlalchemy import func, select, union, update
from sqlalchemy.orm import Session

from callbox.features.detections.service import PRUNED_BLOB
from callbox.features.detections.tables import Detector
from callbox.features.maps.tables import MapState
from callbox.features.projects.change_events import lock_project
from callbox.features.projects.tables import ModelVersion, Project
from callbox.features.proposals.tables import Proposal

# Per model kind and embedding space. The results page offers this many to run.
RETAINED_VERSION_COUNT = 20


def prune_model_versions(session: Session, project: Project) -> None:
    """Prune all versions except the newest and those that a detector, the map or a proposal references."""
    lock_project(session, project)
    has_weights = (ModelVersion.project_id == project.id) & (ModelVersion.weights_blob != PRUNED_BLOB)
    age = func.row_number().over(partition_by=(ModelVersion.kind, ModelVersion.space), order_by=ModelVersion.id.desc())
    ages = select(ModelVersion.id, age.label("age")).where(has_weights).subquery()
    references = (Detector.model_id, MapState.pretrained_id, MapState.finetuned_id, Proposal.model_version_id)
    used_ids = union(*(select(column).where(column.is_not(None)) for column in references))
    old_ids = select(ages.c.id).where(ages.c.age > RETAINED_VERSION_COUNT, ages.c.id.not_in(used_ids))
    statement = (
        update(ModelVersion).where(ModelVersion.id.in_(old_ids)).values(weights_blob=PRUNED_BLOB, data_blob=PRUNED_BLOB)
    )
    session.execute(statement.execution_options(synchronize_session=False))
