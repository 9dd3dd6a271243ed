"""The job that computes the proposal candidates of a long recording."""

from callbox.audio.errors import AudioError
from callbox.features.maps.model_versions import get_current_versions, load_model
from callbox.features.projects.tables import Project
from callbox.features.proposals.candidates import build_candidates_key, find_candidates, serialize_boxes
from callbox.features.proposals.service import open_recording_levels
from callbox.features.proposals.tables import ProposalCandidates
from callbox.features.recordings.tables import Recording
from callbox.jobs.leases import JobContext, JobError


def compute_proposal_candidates(context: JobContext, *, recording_id: int) -> None:
    """Compute and store the proposal candidates of a long recording."""
    with context.backend.read() as session:
        project, recording = session.get_one(Project, context.project_id), session.get_one(Recording, recording_id)
        versions = get_current_versions(session, project)
    recording_levels = open_recording_levels(context.backend, recording, project, versions)
    model = load_model(context.backend.blobs, versions.latest) if versions else None
    try:
        boxes = find_candidates(recording_levels, model, context.report_progress)
    except AudioError as error:
        raise JobError(str(error)) from error
    with context.write() as session:
        session.merge(
            ProposalCandidates(
                recording_id=recording_id,
                models_key=build_candidates_key(versions, recording_levels),
                boxes=serialize_boxes(boxes),
            )
        )
