"""Describe detections as the clips that a grid shows."""

from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.features.annotations.resolution.clip_states import ANSWER_BY_STATE, Answer, load_clip_states
from callbox.features.detections.schemas import ClipOut
from callbox.features.labels.service import Labels
from callbox.features.labels.tables import Label
from callbox.features.projects.tables import Project
from callbox.features.recordings.tables import Recording, Site
from callbox.learning.detection.merging import Detections

# Fills rows of two, three, four or six.
CLIPS_PER_PAGE = 12


def describe_clips(session: Session, project: Project, detections: Detections, label: Label | None) -> list[ClipOut]:
    """Return each detection's clip, with its answer for `label`. Recordings no longer in `project` are skipped."""
    ids = set(detections["recording_id"].tolist())
    query = select(Recording.id, Recording.name, Recording.sample_rate, Recording.local_start, Site.name).outerjoin(
        Site
    )
    rows = session.execute(query.where(Recording.project_id == project.id, Recording.id.in_(ids)))
    recordings = {id_: (name, rate, local_start, site) for id_, name, rate, local_start, site in rows}
    answers: list[Answer | None] = [None] * len(detections)
    if label:
        states = load_clip_states(session, project, Labels(session, project.id), label, detections)
        answers = [ANSWER_BY_STATE[state] for state in states.tolist()]
    clips = []
    for (id_, score, _, _, start_s, end_s), answer in zip(detections.tolist(), answers, strict=True):
        if id_ in recordings:
            name, sample_rate, local_start, site = recordings[id_]
            clips.append(
                ClipOut(
                    recording_id=id_,
                    recording=name,
                    sample_rate=sample_rate,
                    site=site,
                    local_time=local_start and local_start + timedelta(seconds=start_s),
                    start_s=start_s,
                    end_s=end_s,
                    score=score,
                    answer=answer,
                )
            )
    return clips
