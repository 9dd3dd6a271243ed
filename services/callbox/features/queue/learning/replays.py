"""Start a replay of strategies on a project's fully reviewed recordings, and read its result."""

from dataclasses import asdict

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.errors import ConflictError, InvalidError
from callbox.features.labels.service import Labels
from callbox.features.projects.access import get_project, get_row
from callbox.features.projects.change_events import lock_project
from callbox.features.queue.learning.schemas import ReplayIn, ReplayOut
from callbox.features.queue.tables import Replay, ReplayPart
from callbox.jobs.queue import JobKind, Priority, cancel_jobs, get_latest_job, schedule_job
from callbox.jobs.tables import Job
from callbox.learning.simulation.types import Protocol

# Takes minutes, so it runs on the embedding queue, where it cannot delay retraining.
REPLAY = JobKind("queue.replay", "embed", Priority.BACKGROUND)
MAX_REPLAYED_LABELS = 200


def start_replay(session: Session, *, actor: Actor, project_id: int, requested: ReplayIn) -> ReplayOut:
    """Start a replay, and cancel any unfinished one."""
    project = get_project(session, actor=actor, project_id=project_id, role="reviewer")
    lock_project(session, project)
    labels = Labels(session, project_id)
    chosen = dict.fromkeys(labels.require_by_name(name) for name in requested.labels) or labels.current
    if not 0 < len(chosen) <= MAX_REPLAYED_LABELS:
        raise InvalidError(
            f"A replay takes 1 to {MAX_REPLAYED_LABELS} labels, and this one has {len(chosen):,}.",
            code="label-count-out-of-range",
        )
    cancel_jobs(session, Job.project_id == project_id, Job.name == REPLAY.name)
    earlier = select(Replay.id).where(Replay.project_id == project_id)
    session.execute(delete(ReplayPart).where(ReplayPart.replay_id.in_(earlier)))
    replay = Replay(
        project_id=project_id,
        space=project.space,
        protocol=asdict(Protocol(requested.classifier, requested.budget, seeds=requested.seeds)),
        strategies=requested.strategies,
        label_ids=[label.id for label in chosen],
    )
    session.add(replay)
    session.flush()
    schedule_job(session, REPLAY, project_id=project_id, replay_id=replay.id)
    return _build_replay_response(session, replay)


def get_replay(session: Session, *, actor: Actor, replay_id: int) -> ReplayOut:
    return _build_replay_response(session, get_row(session, Replay, replay_id, actor=actor, role="viewer")[0])


def get_latest_replay(
    session: Session, *, actor: Actor, project_id: int, finished_only: bool = False
) -> ReplayOut | None:
    get_project(session, actor=actor, project_id=project_id, role="viewer")
    latest_first = select(Replay).where(Replay.project_id == project_id).order_by(Replay.id.desc()).limit(1)
    replay = session.scalar(latest_first.where(Replay.result.is_not(None)) if finished_only else latest_first)
    return _build_replay_response(session, replay) if replay else None


def get_replay_report(session: Session, *, actor: Actor, replay_id: int) -> str:
    replay, _ = get_row(session, Replay, replay_id, actor=actor, role="viewer")
    if replay.report is None:
        raise ConflictError("This replay has not finished, so it has no report.", code="replay-unfinished")
    return replay.report


def _build_replay_response(session: Session, replay: Replay) -> ReplayOut:
    job = get_latest_job(session, REPLAY, project_id=replay.project_id, replay_id=replay.id)
    return ReplayOut.model_validate(
        {"id": replay.id, "created_at": replay.created_at, "job": job, "result": replay.result}
    )
