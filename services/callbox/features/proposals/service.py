"""Offer proposed boxes, and accept or reject them."""

from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.errors import ConflictError
from callbox.features.annotations.history.service import get_batch_columns, start_batch
from callbox.features.annotations.service import AnnotationDraft, add_annotations
from callbox.features.annotations.tables import Annotation, Batch, Rejection
from callbox.features.maps.model_versions import MapVersions, get_current_versions, load_model
from callbox.features.maps.recording_levels import RecordingLevels
from callbox.features.projects.access import get_row
from callbox.features.projects.change_events import lock_project
from callbox.features.projects.tables import Project
from callbox.features.proposals.candidates import (
    MAX_INLINE_MINUTES,
    build_candidates_key,
    deserialize_boxes,
    find_candidates,
)
from callbox.features.proposals.filtering import filter_unreviewed_candidates
from callbox.features.proposals.tables import Proposal, ProposalCandidates
from callbox.features.recordings.service import get_audio_info, get_recording
from callbox.features.recordings.tables import Recording
from callbox.jobs.pending import PendingError
from callbox.jobs.queue import JobKind, Priority
from callbox.learning.maps.boxes import Box
from callbox.learning.maps.levels import FrequencyScale
from callbox.storage.backend import Backend
from callbox.storage.database import build_upsert

PROPOSE = JobKind("maps.propose", "learn", Priority.INTERACTIVE)


class _ProposalBatch(NamedTuple):
    proposal: Proposal
    project: Project
    batch: Batch


def offer_proposals(backend: Backend, *, actor: Actor, recording_id: int, count: int) -> list[Proposal]:
    """Return the best `count` open proposals. A repeated call returns the same rows."""
    with backend.read() as session:
        recording, project = get_recording(session, actor=actor, recording_id=recording_id, role="annotator")
        versions = get_current_versions(session, project)
        recording_levels = open_recording_levels(backend, recording, project, versions)
        key = build_candidates_key(versions, recording_levels)
        stored = session.get(ProposalCandidates, recording.id)
    version = versions.latest if versions and versions.is_finetuned else None
    if recording_levels.minute_count <= MAX_INLINE_MINUTES:
        candidates = find_candidates(recording_levels, load_model(backend.blobs, version) if version else None)
    elif stored and stored.models_key == key:
        candidates = deserialize_boxes(stored.boxes)
    else:
        raise PendingError(PROPOSE, project.id, recording_id=recording.id)

    with backend.read() as session:
        chosen = filter_unreviewed_candidates(session, project, recording_levels, candidates, count)
    if not chosen:
        return []
    common_values = {
        "project_id": project.id,
        "recording_id": recording.id,
        "channel": recording_levels.channel,
        "models_key": key,
    }
    common_values["model_version_id"] = version and version.id
    with backend.write() as session:
        rows = [common_values | _to_column_values(box) | {"rank": rank} for rank, box in chosen.items()]
        session.execute(build_upsert(session, Proposal).on_conflict_do_nothing(), rows)
        is_offered = (Proposal.recording_id == recording.id) & (Proposal.models_key == key) & Proposal.rank.in_(chosen)
        return list(session.scalars(select(Proposal).where(is_offered).order_by(Proposal.rank)))


def open_recording_levels(
    backend: Backend, recording: Recording, project: Project, versions: MapVersions | None
) -> RecordingLevels:
    scale = versions.scale if versions else FrequencyScale(0.0, get_audio_info(recording).sample_rate / 2)
    return RecordingLevels(backend, recording, scale, channel=project.channel)


def accept_proposal(session: Session, *, actor: Actor, proposal_id: int, edits: dict[str, Any]) -> Annotation:
    """Create an annotation by `actor` from a proposal. `edits` overrides fields of the annotation draft."""
    proposal, project, batch = _begin_proposal_batch(session, actor, proposal_id, "accept")
    draft = AnnotationDraft(
        **_get_location_fields(proposal), label_id=None if "label" in edits else proposal.label_id, origin="proposal"
    )
    recording = session.get_one(Recording, proposal.recording_id)
    return add_annotations(session, batch, project, recording, [replace(draft, **edits)])[0]


def reject_proposal(session: Session, *, actor: Actor, proposal_id: int) -> Batch:
    """Reject a proposal: it is not offered again, and becomes a weak negative in training."""
    proposal, _, batch = _begin_proposal_batch(session, actor, proposal_id, "reject")
    session.add(
        Rejection(
            **get_batch_columns(batch),
            **_get_location_fields(proposal),
            recording_id=proposal.recording_id,
            label_id=proposal.label_id,
        )
    )
    return batch


def _begin_proposal_batch(session: Session, actor: Actor, proposal_id: int, kind: str) -> _ProposalBatch:
    proposal, project = get_row(session, Proposal, proposal_id, actor=actor, role="annotator")
    lock_project(session, project)
    # The recording may have been deleted since.
    get_recording(session, actor=actor, recording_id=proposal.recording_id, role="annotator")
    if proposal.batch_id and _is_batch_active(session, earlier := session.get_one(Batch, proposal.batch_id)):
        raise ConflictError(f"This proposal has been {earlier.kind}ed already.", code="proposal-already-reviewed")
    batch = start_batch(session, actor=actor, project=project, kind=kind)
    proposal.batch_id = batch.id
    return _ProposalBatch(proposal, project, batch)


def _is_batch_active(session: Session, batch: Batch) -> bool:
    """Return whether the annotation or rejection of `batch` still exists. If not, the proposal is open again."""
    table = Annotation if batch.kind == "accept" else Rejection
    return session.scalar(select(table.id).where(table.batch_id == batch.id, ~table.deleted)) is not None


def _get_location_fields(proposal: Proposal) -> dict[str, Any]:
    return {name: getattr(proposal, name) for name in ("start_s", "end_s", "low_hz", "high_hz", "channel")}


def _to_column_values(box: Box) -> dict[str, Any]:
    bounds = {"start_s": box.start_s, "end_s": box.end_s, "low_hz": box.low_hz, "high_hz": box.high_hz}
    return bounds | {"label_id": box.label, "score": round(box.score, 3)}
