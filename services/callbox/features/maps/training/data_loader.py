"""Load training levels in a job that can be preempted by more urgent jobs."""

import time
from collections.abc import Callable, Sequence
from functools import wraps
from itertools import groupby
from typing import Any, Concatenate, ParamSpec

from sqlalchemy import select

from callbox.audio.errors import AudioError
from callbox.features.maps.model_versions import PRETRAIN
from callbox.features.maps.recording_levels import RecordingLevels
from callbox.features.maps.sampling import Minute, load_recordings
from callbox.features.projects.change_events import REFRESH_MAP
from callbox.features.projects.tables import Project
from callbox.jobs.leases import IS_DUE, JobContext, JobError
from callbox.jobs.queue import Priority
from callbox.jobs.tables import Job
from callbox.learning.maps.levels import FrequencyScale, Levels

_TIME_SLICE_S = 10
# Without a limit, continuous interactive jobs would starve the refresh.
_MAX_PREEMPTIONS = 5

Arguments = ParamSpec("Arguments")


class _PreemptedError(Exception):
    pass


def make_preemptible(
    job: Callable[Concatenate[JobContext, Arguments], None],
) -> Callable[Concatenate[JobContext, Arguments], None]:
    """Requeue `job` when `load_levels` or its reporter preempts it. The levels that it has read stay cached."""

    @wraps(job)
    def run_preemptibly(context: JobContext, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        try:
            job(context, *args, **kwargs)
        except _PreemptedError:
            context.schedule_continuation(
                priority=max(context.job.priority, Priority.BACKGROUND), slices=context.state.get("slices", 0) + 1
            )

    return run_preemptibly


def make_preemptible_reporter(context: JobContext) -> Callable[..., None]:
    """Return a progress callback for a preemptible job. A background refresh yields to interactive jobs."""
    # A queued pre-training job is satisfied by this training, so it does not preempt it.
    is_urgent = (Job.queue == context.job.queue) & (Job.priority <= Priority.INTERACTIVE) & (Job.name != PRETRAIN.name)
    can_be_preempted = context.job.name == REFRESH_MAP.name and context.state.get("yielded", 0) < _MAX_PREEMPTIONS

    def report_progress(progress: float, **state: Any) -> None:
        reported_at = context.reported_at
        context.report_progress(progress, **state)
        if can_be_preempted and context.reported_at > reported_at:
            with context.backend.read() as session:
                if session.scalar(select(Job.id).where(is_urgent, IS_DUE).limit(1)):
                    context.state["yielded"] = context.state.get("yielded", 0) + 1
                    raise _PreemptedError

    return report_progress


def load_levels(
    context: JobContext, project: Project, minutes: Sequence[Minute], scale: FrequencyScale, *, end_progress: float
) -> dict[Minute, Levels]:
    """Return the levels of the sorted `minutes`, without unreadable files. Progress runs up to `end_progress`."""
    with context.backend.read() as session:
        recordings = load_recordings(session, (minute.recording_id for minute in minutes))
    # Each time slice is longer than the previous one, so the job finishes even if the cache retains nothing.
    deadline = time.monotonic() + _TIME_SLICE_S * (1 + context.state.get("slices", 0))
    levels, error_message, report_progress = {}, "It has none.", make_preemptible_reporter(context)
    for recording_id, recording_minutes in groupby(minutes, lambda minute: minute.recording_id):
        recording_levels = RecordingLevels(context.backend, recordings[recording_id], scale, channel=project.channel)
        try:
            for minute in recording_minutes:
                levels[minute] = recording_levels.load_minute(minute.offset_min)
                report_progress(end_progress * len(levels) / len(minutes), stage="reading")
                if time.monotonic() > deadline:
                    raise _PreemptedError
        except AudioError as error:
            error_message = str(error)
    if not levels:
        raise JobError(f"None of this project's recordings could be read for the map. {error_message}")
    return levels
