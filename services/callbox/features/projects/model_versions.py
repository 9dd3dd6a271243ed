"""Look up a project's model versions."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.features.projects.tables import ModelVersion, Project

CLASSIFIER = "classifier"


def get_latest_classifier(session: Session, project: Project) -> ModelVersion | None:
    """Return the newest classifier for the project's current embedding space."""
    versions = select(ModelVersion).where(
        ModelVersion.project_id == project.id, ModelVersion.kind == CLASSIFIER, ModelVersion.space == project.space
    )
    return session.scalar(versions.order_by(ModelVersion.id.desc()).limit(1))
