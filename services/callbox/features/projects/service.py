"""Create, list and update projects."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.errors import InvalidError
from callbox.features.projects.access import get_project
from callbox.features.projects.birdnet import service as birdnet_service
from callbox.features.projects.members.service import schedule_speech_screening
from callbox.features.projects.tables import Member, Project
from callbox.formats.labels import clean_label
from callbox.learning.embedders.catalogue import EmbedderName


def create_project(session: Session, *, actor: Actor | None, name: str, embedder: EmbedderName = "birdnet") -> Project:
    """Create a project owned by `actor`. If that is None, as in the CLI, `assign_ownerless_projects` sets an owner."""
    project = Project(name=_clean_project_name(name), embedder=embedder)
    session.add(project)
    session.flush()
    if actor:
        session.add(Member(project_id=project.id, user_id=actor.id, role="owner"))
    if embedder == "birdnet":
        birdnet_service.ensure_install_job(session)
    return project


def list_projects(session: Session, *, actor: Actor) -> Sequence[Project]:
    query = select(Project).join(Member).where(Member.user_id == actor.id, Project.binned_at.is_(None))
    return session.scalars(query.order_by(Project.id)).all()


def update_project(session: Session, *, actor: Actor, project_id: int, **values: str | float | bool) -> Project:
    """Set the project columns in `values`: its name, texts, second-opinion share or privacy settings."""
    project = get_project(session, actor=actor, project_id=project_id, role="owner")
    for column, value in values.items():
        if isinstance(value, str):
            value = _clean_project_name(value) if column == "name" else value.strip()
        setattr(project, column, value)
    if values.get("mute_speech"):
        schedule_speech_screening(session, project)
    return project


def _clean_project_name(name: str) -> str:
    if not (cleaned := clean_label(name)):
        raise InvalidError("Give the project a name.", code="name-empty")
    return cleaned
