"""Per-label quality estimates. A worker computes them on request, if the project's revision has changed."""

from pydantic import TypeAdapter
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.api.schemas import JobOut
from callbox.features.labels.service import Labels
from callbox.features.projects.access import get_project
from callbox.features.queue.learning.schemas import LabelLearning, Learning
from callbox.features.queue.tables import Assessment
from callbox.jobs.queue import JobKind, Priority, get_latest_job, schedule_job
from callbox.learning.evaluation.quality import Quality

# Takes up to a minute on a large project, and must delay neither searches nor the queue's retraining.
ASSESS = JobKind("queue.assess", "embed", Priority.INTERACTIVE)
_QUALITY = TypeAdapter(Quality)


def get_learning(session: Session, *, actor: Actor, project_id: int) -> Learning:
    project = get_project(session, actor=actor, project_id=project_id, role="viewer")
    stored, labels = session.get(Assessment, project_id), Labels(session, project_id)
    job = get_latest_job(session, ASSESS, project_id=project_id)
    if stored is None or stored.space != project.space:
        return Learning.model_validate(vars(Quality(0, 0, 0, [], [])) | {"current": False, "job": job})
    quality = _QUALITY.validate_python(stored.quality)
    by_id = dict(zip(stored.label_ids, quality.labels, strict=True))
    items = [
        LabelLearning(**vars(by_id[label.id]), label=label.name, colour=label.colour)
        for label in labels.current
        if label.id in by_id
    ]
    current = stored.revision == project.revision
    return Learning.model_validate(vars(quality) | {"current": current, "job": job, "labels": items})


def refresh_learning(session: Session, *, actor: Actor, project_id: int) -> Learning:
    """Return the latest estimates, and schedule their recomputation if they are stale."""
    learning = get_learning(session, actor=actor, project_id=project_id)
    if not learning.current and not (learning.job and learning.job.status in ("queued", "running")):
        learning.job = JobOut.model_validate(schedule_job(session, ASSESS, project_id=project_id))
    return learning
