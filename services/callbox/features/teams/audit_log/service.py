"""List a project's batches and an annotation's history, and revert a user's batches."""

from datetime import datetime
from typing import Any

from sqlalchemy import Row, func, null, select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.errors import InvalidError, NotFoundError
from callbox.features.accounts.tables import User
from callbox.features.annotations.history import service as history_service
from callbox.features.annotations.resolution.loader import load_label_data
from callbox.features.annotations.resolution.window_states import apply_decisions
from callbox.features.annotations.tables import IS_BULK, LABELLING_TABLES, Annotation, Batch, Change
from callbox.features.labels.service import Labels
from callbox.features.projects.access import get_project, get_row
from callbox.features.projects.change_events import lock_project
from callbox.features.projects.tables import Member, Project
from callbox.features.queue.second_opinions import sync_offers_with_history
from callbox.features.recordings.tables import Recording
from callbox.features.teams.audit_log.schemas import Action, Place, Reverted, Step


def list_actions(
    session: Session,
    *,
    actor: Actor,
    project_id: int,
    user_id: int | None = None,
    bulk_only: bool = False,
    before_id: int | None = None,
    limit: int,
) -> list[Action]:
    """List batches, the newest first."""
    project = get_project(session, actor=actor, project_id=project_id, role="viewer")
    query = select(Batch.__table__, User.name.label("author")).join(User).where(Batch.project_id == project_id)
    if user_id is not None:
        query = query.where(Batch.author_id == _get_participant(session, project, user_id).id)
    if bulk_only:
        query = query.where(IS_BULK)
    if before_id is not None:
        query = query.where(Batch.id < before_id)
    batches = session.execute(query.order_by(Batch.id.desc()).limit(limit)).mappings().all()
    locations = _load_batch_locations(session, project, [batch["id"] for batch in batches if batch["size"] == 1])
    return [Action(**batch, place=locations.get(batch["id"])) for batch in batches]


def _load_batch_locations(session: Session, project: Project, batch_ids: list[int]) -> dict[int, Place]:
    """Return the location of the records that each of `batch_ids` created or, if it created none, changed."""
    labels, locations = Labels(session, project.id), dict[int, Place]()
    for is_creation in (True, False):
        for name, table in LABELLING_TABLES.items():
            batch_id = table.batch_id if is_creation else Change.batch_id
            query = select(
                batch_id, Recording.id, Recording.name, table.start_s, table.end_s, getattr(table, "label_id", null())
            )
            query = query.select_from(table).join(Recording, Recording.id == table.recording_id)
            if not is_creation:
                query = query.join(Change, (Change.fact_table == name) & (Change.fact_id == table.id))
            pending_ids = batch_ids if is_creation else [id_ for id_ in batch_ids if id_ not in locations]
            for id_, recording_id, recording, start_s, end_s, label_id in session.execute(
                query.where(batch_id.in_(pending_ids), Recording.project_id == project.id)
            ):
                location = Place(
                    recording_id=recording_id, recording=recording, start_s=start_s, end_s=end_s, labels=[]
                )
                locations.setdefault(id_, location).labels += [labels.get_root(label_id).name] if label_id else []
    return locations


def list_annotation_history(session: Session, *, actor: Actor, annotation_id: int) -> list[Step]:
    """List the creation and edits of `annotation_id` and the decisions on it, oldest first."""
    annotation, project = get_row(session, Annotation, annotation_id, actor=actor, role="viewer")
    labels = Labels(session, project.id)

    def resolve_label_name(values: dict[str, Any]) -> dict[str, Any]:
        renamed = {"label": labels.get_name(values["label_id"])} if "label_id" in values else {}
        return renamed | {name: value for name, value in values.items() if name != "label_id"}

    def make_step(row: Row[*tuple[Any, ...]], before: dict[str, Any], after: dict[str, Any]) -> Step:
        return Step(batch_id=row.id, author=row.name, at=row.created_at, kind=row.kind, before=before, after=after)

    batch_query = select(Batch.id, User.name, Batch.created_at, Batch.kind).select_from(Batch).join(User)
    is_annotation_change = (Change.fact_table == Annotation.__tablename__) & (Change.fact_id == annotation_id)
    change_query = batch_query.add_columns(Change.before, Change.after).join(Change).where(is_annotation_change)
    changes = session.execute(change_query.order_by(Change.id)).all()
    initial_values = {
        name: getattr(annotation, name) for name in ("label_id", "start_s", "end_s", "low_hz", "high_hz", "sure")
    }
    for change in reversed(changes):
        initial_values |= {name: value for name, value in change.before.items() if name in initial_values}
    creation = session.execute(batch_query.where(Batch.id == annotation.batch_id)).one()
    steps = [make_step(creation, {}, resolve_label_name(initial_values))]
    steps += (make_step(row, resolve_label_name(row.before), resolve_label_name(row.after)) for row in changes)

    if annotation.label_id and not annotation.deleted:
        group_ids = labels.list_group_ids(labels.get_root(annotation.label_id))
        span = annotation.start_s, annotation.end_s
        label_data = load_label_data(
            session, project.id, recording_ids=[annotation.recording_id], span=span, label_ids=group_ids
        )[annotation.recording_id]
        subject = next(candidate for candidate in label_data.annotations if candidate.id == annotation_id)
        decisions = [decision for decision in label_data.decisions if apply_decisions(subject, [decision]) != 0]
        for batch_id, present in {decision.batch_id: decision.present for decision in decisions}.items():
            batch = session.execute(batch_query.where(Batch.id == batch_id)).one()
            steps.append(make_step(batch, {}, {"present": present}))
    return sorted(steps, key=lambda entry: entry.batch_id)


def revert_work(
    session: Session,
    *,
    actor: Actor,
    project_id: int,
    user_id: int,
    since: datetime | None,
    until: datetime | None,
    dry_run: bool,
) -> Reverted:
    """Revert the batches of `user_id` from `since` to `until` in one batch, and requeue their answered clips."""
    project = get_project(session, actor=actor, project_id=project_id, role="owner")
    lock_project(session, project)
    if since and until and until < since:
        raise InvalidError(
            f"until ({until:%Y-%m-%d %H:%M}) is before since ({since:%Y-%m-%d %H:%M}). Swap them.",
            code="date-range-reversed",
        )
    author = _get_participant(session, project, user_id)
    condition = history_service.build_revertible_condition(project_id, author_id=user_id, since=since, until=until)
    count, first, last = session.execute(
        select(func.count(), func.min(Batch.created_at), func.max(Batch.created_at)).where(condition)
    ).one()
    if first is None:
        raise InvalidError(f"Nothing that {author.name} did in that period still stands.", code="nothing-to-revert")
    with session.begin_nested() as savepoint:
        result = history_service.revert_batches(
            session, actor=actor, project=project, author_id=user_id, condition=condition
        )
        if dry_run:
            savepoint.rollback()
            return Reverted(batch_id=None, actions=count, changed=result.changed, kept=result.kept)
    result.batch.summary = f"The work of {author.name} from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M} UTC"
    sync_offers_with_history(session, project)
    return Reverted(batch_id=result.batch.id, actions=count, changed=result.changed, kept=result.kept)


def undo_action(session: Session, *, actor: Actor, batch_id: int) -> history_service.UndoResult:
    result = history_service.undo_batch(session, actor=actor, batch_id=batch_id)
    sync_offers_with_history(session, session.get_one(Project, result.batch.project_id))
    return result


def _get_participant(session: Session, project: Project, user_id: int) -> User:
    batch_query = select(Batch.id).where(Batch.project_id == project.id, Batch.author_id == user_id).limit(1)
    if session.get(Member, (project.id, user_id)) is None and session.scalar(batch_query) is None:
        raise NotFoundError("That person has never worked in this project.", code="not-a-participant")
    return session.get_one(User, user_id)
