"""Review progress by project, site and user."""

import numpy as np
from jaxtyping import Int
from sqlalchemy import Text, cast, func, select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.features.annotations.counts import (
    LabelCounts,
    list_participants,
)
from callbox.features.annotations.progress_aggregate import ProgressAggregate, ReviewEffortArrays
from callbox.features.projects.access import get_project
from callbox.features.projects.tables import Member
from callbox.features.queue.tables import Assignment, Offer, QueueShare
from callbox.features.recordings.tables import Recording
from callbox.features.reports.survey import load_site_names
from callbox.features.teams.assignments.schemas import (
    AssignedRecording,
    MyWork,
    PersonProgress,
    SiteProgress,
    Tally,
    TeamProgress,
)

_EMPTY_TALLY = Tally(recordings=0, done=0, audible_s=0, muted_s=0, reviewed_s=0)


class ProgressReport:
    def __init__(self, session: Session, *, actor: Actor, project_id: int) -> None:
        self.project = get_project(session, actor=actor, project_id=project_id, role="viewer")
        self._session, self._actor, self._aggregate = session, actor, ProgressAggregate(session, self.project)
        self._tables = self._aggregate.load_tables()
        self._efforts = ReviewEffortArrays(self._aggregate.recording_index, self._tables["time"])

    def get_team_progress(self) -> TeamProgress:
        recording_index, names = self._aggregate.recording_index, load_site_names(self._session, self.project.id)
        rows = np.flatnonzero(~recording_index.failed)
        by_site = self._sum_by_group(rows, recording_index.site_ids[rows])
        sites = [SiteProgress(**dict(by_site[id_]), site=names.get(id_)) for id_ in [*names, 0] if id_ in by_site]
        total = Tally(**{name: sum(getattr(site, name) for site in sites) for name in Tally.model_fields})
        return TeamProgress(total=total, sites=sites, people=self.list_member_progress())

    def get_label_counts(self) -> LabelCounts:
        return self._aggregate.count_by_label(self._tables)

    def list_member_progress(self, only_user_id: int | None = None) -> list[PersonProgress]:
        session, project, recording_index = self._session, self.project, self._aggregate.recording_index
        filters = {"project_id": project.id} | ({} if only_user_id is None else {"user_id": only_user_id})
        roles = dict(session.execute(select(Member.user_id, Member.role).filter_by(**filters)).all())
        clip_quotas = dict(session.execute(select(QueueShare.user_id, QueueShare.clips).filter_by(**filters)).all())
        is_same_member = (QueueShare.project_id == Offer.project_id) & (QueueShare.user_id == Offer.user_id)
        recent_count = func.count().filter(Offer.settled_at >= QueueShare.created_at)
        counts = (
            select(Offer.user_id, func.count(), recent_count).select_from(Offer).outerjoin(QueueShare, is_same_member)
        )
        counts = counts.where(Offer.project_id == project.id, Offer.state == "answered").group_by(Offer.user_id)
        counts = counts if only_user_id is None else counts.where(Offer.user_id == only_user_id)
        answers = {
            user_id: (total_count, count_since_share)
            for user_id, total_count, count_since_share in session.execute(counts)
        }
        # Two aggregated strings load several times faster than one row per recording.
        lists = (
            func.aggregate_strings(cast(column, Text), ",") for column in (Assignment.recording_id, Assignment.user_id)
        )
        assignment_lists = session.execute(select(*lists).select_from(Assignment).filter_by(**filters)).one()
        recording_ids, user_ids = (np.fromstring(listed or "", int, sep=",") for listed in assignment_lists)
        rows = recording_index.get_row_indices(recording_ids)
        assigned = self._sum_by_group(rows[~recording_index.failed[rows]], user_ids[~recording_index.failed[rows]])
        people, rows_by_author = list_participants(session, project.id), self._tables["people"]
        min_length = max(user.id for user, _ in people) + 1
        annotations, reviewed_s = (
            np.bincount(rows_by_author["author_id"], rows_by_author[name], min_length)
            for name in ("annotations", "reviewed_s")
        )
        return [
            PersonProgress(
                user_id=user.id,
                name=user.name,
                role=roles.get(user.id),
                disabled=user.disabled,
                annotations=int(annotations[user.id]),
                answers=answers.get(user.id, (0, 0))[0],
                reviewed_s=reviewed_s[user.id],
                last_active=last_active,
                assigned=assigned.get(user.id, _EMPTY_TALLY) if user.id in roles else _EMPTY_TALLY,
                clips_asked=clip_quotas.get(user.id, 0) if user.id in roles else 0,
                clips_answered=answers.get(user.id, (0, 0))[1],
            )
            for user, last_active in people
            if only_user_id in (None, user.id)
        ]

    def get_my_work(self, *, limit: int) -> MyWork:
        index, efforts = self._aggregate.recording_index, self._efforts
        names = load_site_names(self._session, self.project.id)
        assigned_ids = select(Assignment.recording_id).filter_by(project_id=self.project.id, user_id=self._actor.id)
        query = select(Recording.id, Recording.name).where(Recording.id.in_(assigned_ids))
        query = query.where(Recording.status != "failed").order_by(Recording.name, Recording.id)
        recording_names = dict(self._session.execute(query).all())
        rows = index.get_row_indices(np.fromiter(recording_names, np.int32))
        rows = rows[np.argsort(efforts.done[rows], kind="stable")[:limit]]
        columns = (index.ids, index.site_ids, efforts.audible_s, efforts.muted_s, efforts.reviewed_s, efforts.done)
        recordings = [
            AssignedRecording(
                id=id_,
                name=recording_names[id_],
                site=names.get(site_id),
                audible_s=audible_s,
                muted_s=muted_s,
                reviewed_s=reviewed_s,
                done=done,
            )
            for id_, site_id, audible_s, muted_s, reviewed_s, done in zip(
                *(column[rows].tolist() for column in columns), strict=True
            )
        ]
        return MyWork(me=self.list_member_progress(self._actor.id)[0], recordings=recordings)

    def _sum_by_group(self, rows: Int[np.ndarray, "rows"], groups: Int[np.ndarray, "rows"]) -> dict[int, Tally]:
        """Sum the effort of the recordings at `rows` by their id in `groups`."""
        counts, efforts = np.bincount(groups), self._efforts
        done, audible_s, muted_s, reviewed_s = (
            np.bincount(groups, column[rows])
            for column in (efforts.done, efforts.audible_s, efforts.muted_s, efforts.reviewed_s)
        )
        return {
            group_id: Tally(
                recordings=int(counts[group_id]),
                done=int(done[group_id]),
                audible_s=audible_s[group_id],
                muted_s=muted_s[group_id],
                reviewed_s=reviewed_s[group_id],
            )
            for group_id in counts.nonzero()[0].tolist()
        }
