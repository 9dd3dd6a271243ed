"""Record a reviewer's decision on a label in a span."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.errors import ConflictError, ForbiddenError
from callbox.features.accounts.tables import User
from callbox.features.annotations.history.service import get_batch_columns, start_batch
from callbox.features.annotations.resolution.annotation_states import RecordingResolution
from callbox.features.annotations.resolution.author_states import compute_opinions, get_involved_author_ids
from callbox.features.annotations.resolution.loader import build_label_index, load_label_data
from callbox.features.annotations.resolution.window_states import ANY_CHANNEL, AnnotationSpan, DecisionSpan
from callbox.features.annotations.tables import Decision
from callbox.features.labels.service import lock_labels
from callbox.features.projects.members.service import is_sole_annotator
from callbox.features.recordings.bounds import clamp_span
from callbox.features.recordings.service import get_audio_info, get_recording
from callbox.intervals import intersects


def create_decision(
    session: Session,
    *,
    actor: Actor,
    recording_id: int,
    start_s: float,
    end_s: float,
    label: str,
    present: bool,
    seen_batch_id: int | None = None,
) -> Decision:
    """Store a decision, which overrides earlier records. Raise if it contradicts one made after `seen_batch_id`."""
    recording, project = get_recording(session, actor=actor, recording_id=recording_id, role="reviewer")
    info = get_audio_info(recording)
    span = clamp_span(info, start_s, end_s)
    batch = start_batch(session, actor=actor, project=project, kind="decision")
    labels = lock_labels(session, project)
    root = labels.require_by_name(label)
    group_ids, margin_s = labels.list_group_ids(root), project.grid.length_s
    context = span[0] - margin_s, span[1] + margin_s
    loaded = load_label_data(session, project.id, recording_ids=[recording_id], span=context, label_ids=group_ids)
    label_data = loaded[recording_id]

    if seen_batch_id is not None:
        unseen = [item for item in label_data.decisions if item.batch_id > seen_batch_id and intersects(item[:2], span)]
        if conflicting := _find_conflicting_decision(unseen, present):
            raise _make_conflict(session, conflicting, root.name)

    annotations = [
        annotation
        for annotation in (*label_data.annotations, *label_data.endorsements)
        if annotation.label_id and intersects(annotation[:2], span)
    ]
    # The annotation of an adjudication item has exactly `span`.
    annotations.sort(key=lambda annotation: (annotation[:2] != span, annotation.batch_id))
    subject = AnnotationSpan(*span, root.id, actor.id, batch.id, channel=ANY_CHANNEL)
    if annotations:
        subject = annotations[0] if annotations[0][:2] == span else subject._replace(channel=annotations[0].channel)
    resolution = RecordingResolution(label_data, labels, project.grid, info.duration_s)
    involved_ids = get_involved_author_ids(compute_opinions(resolution, subject, build_label_index(labels, group_ids)))
    if actor.id in involved_ids and not is_sole_annotator(session, actor=actor, project_id=project.id):
        raise ForbiddenError(
            "You gave one of the opinions on this yourself, so another reviewer has to decide.", code="own-work"
        )

    # An absence applies to every alias. A presence applies to the annotated alias, in case they are separated.
    label_ids = group_ids
    if present:
        label_ids = [annotations[0].label_id or 0 if annotations else labels.get_unmerged_id(label)]
    columns = {"recording_id": recording_id, "start_s": span[0], "end_s": span[1], "present": present}
    decisions = [Decision(**get_batch_columns(batch), **columns, label_id=label_id) for label_id in label_ids]
    session.add_all(decisions)
    session.flush()
    return decisions[0]


def _find_conflicting_decision(decisions: Sequence[DecisionSpan], present: bool) -> DecisionSpan | None:
    """Return the last of `decisions` that differs from `present` and that no later one contains."""
    agreeing: list[DecisionSpan] = []
    for decision in reversed(decisions):
        if decision.present == present:
            agreeing.append(decision)
        elif not any(later.start_s <= decision.start_s and decision.end_s <= later.end_s for later in agreeing):
            return decision
    return None


def _make_conflict(session: Session, decision: DecisionSpan, label: str) -> ConflictError:
    author = session.get_one(User, decision.author_id).name
    return ConflictError(
        f"{author} has meanwhile decided that {label} is {'present' if decision.present else 'absent'} here. "
        "Your decision was not saved.",
        code="decision-conflict",
        seen_batch_id=decision.batch_id,
    )
