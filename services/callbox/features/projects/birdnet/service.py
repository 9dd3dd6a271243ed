"""Schedule and monitor the BirdNET installation, and search its species names."""

from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from callbox.features.projects.tables import KnownSpecies
from callbox.formats.labels import make_label_key
from callbox.jobs.queue import JobKind, Priority, get_latest_job, schedule_job
from callbox.jobs.tables import Job

INSTALL = JobKind("projects.install_birdnet", "embed", Priority.INTERACTIVE)


def get_install_job(session: Session) -> Job | None:
    return get_latest_job(session, INSTALL, project_id=None)


def ensure_install_job(session: Session) -> Job:
    """Return the installation job, scheduling one unless it is done, queued or running."""
    job = get_install_job(session)
    return job if job and job.status != "failed" else schedule_job(session, INSTALL, project_id=None)


def find_species(session: Session, *, text: str, count: int = 10) -> Sequence[KnownSpecies]:
    """Return up to `count` species whose names contain every word of `text`, word-prefix matches first."""
    key = normalize_species_name(text)
    if not key:
        return []
    query = select(KnownSpecies).where(*(KnownSpecies.key.contains(word, autoescape=True) for word in key.split()))
    starts_a_word = (" " + KnownSpecies.key).contains(f" {key}", autoescape=True)
    ranked = query.order_by(starts_a_word.desc(), func.length(KnownSpecies.common), KnownSpecies.id)
    return session.scalars(ranked.limit(count)).all()


def normalize_species_name(text: str) -> str:
    return make_label_key(text.replace("-", " ")).replace("'", "")
