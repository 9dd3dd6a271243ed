"""Store the answers given in a clip grid."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.audio.io.info import resolve_analysis_channel
from callbox.errors import ConflictError, InvalidError, NotFoundError
from callbox.features.annotations.history.service import start_batch
from callbox.features.annotations.reviews import ReviewDraft, add_answer
from callbox.features.annotations.tables import Batch
from callbox.features.labels.service import ensure_labels, lock_labels
from callbox.features.labels.tables import Label
from callbox.features.projects.access import get_project
from callbox.features.recordings.bounds import clamp_span
from callbox.features.recordings.service import get_audio_info
from callbox.features.recordings.tables import Recording
from callbox.features.search.answer_conflicts import ClipQuery, find_newer_answer, has_newer_annotation
from callbox.features.search.schemas import ClipAnswer


def answer_clips(
    session: Session,
    *,
    actor: Actor,
    project_id: int,
    label: str | None,
    label_id: int | None,
    clips: Sequence[ClipAnswer],
    blind: bool,
    seen_part_ids: Sequence[int] = (),
) -> tuple[Batch, Label]:
    """Store, as one batch, a review of each clip for one label, and an annotation for each yes or unsure."""
    project = get_project(session, actor=actor, project_id=project_id, role="annotator")
    name = (label or "") if label_id is None else lock_labels(session, project).require_by_id(label_id).name
    if (label is None) == (label_id is None):
        raise InvalidError("Give either `label` or `label_id`.", code="label-ambiguous")
    labels = ensure_labels(session, project, [name])
    target_label = labels.require_by_name(name)
    part_ids = labels.list_group_ids(target_label)
    if seen_part_ids and set(seen_part_ids) != set(part_ids):
        raise ConflictError(
            f"“{target_label.name}” has been merged or separated since this page was loaded. Reload the page.",
            code="label-changed",
        )
    summary = f"{len(clips)} for {target_label.name}"
    batch = start_batch(session, actor=actor, project=project, kind="grid", summary=summary, count=len(clips))
    conflicts = []
    for clip in {(clip.recording_id, clip.start_s, clip.end_s): clip for clip in clips}.values():
        recording = session.get(Recording, clip.recording_id)
        if recording is None or recording.project_id != project.id:
            raise NotFoundError(f"This project has no recording {clip.recording_id}.", code="recording-not-found")
        channel = resolve_analysis_channel(project.channel, recording.channels)
        is_blind = blind
        if clip.seen_batch_id is not None:
            span = clamp_span(get_audio_info(recording), clip.start_s, clip.end_s)
            query = ClipQuery(actor.id, recording.id, *span, channel, part_ids, clip.seen_batch_id)
            if (newer := find_newer_answer(session, query)) and newer.answer != clip.answer:
                conflicts.append(clip.model_dump() | {"answer": newer.answer, "seen_batch_id": newer.batch_id})
            # A review that is not blind would endorse an annotation which the page never showed.
            is_blind = blind or has_newer_annotation(session, query)
        review = ReviewDraft(clip.start_s, clip.end_s, [target_label.name], channel, blind=is_blind, origin="grid")
        present, unsure = ([target_label.name] if clip.answer == answer else [] for answer in ("yes", "unsure"))
        add_answer(session, batch, project, recording, review, present=present, unsure=unsure)
    if conflicts:
        description = (
            f"“{conflicts[0]['answer']}” on this clip" if len(clips) == 1 else f"{len(conflicts)} of these clips"
        )
        raise ConflictError(
            f"You have since answered {description} in another tab or on another device. Answer again to replace that.",
            code="answer-conflict",
            conflicts=conflicts,
        )
    return batch, target_label
