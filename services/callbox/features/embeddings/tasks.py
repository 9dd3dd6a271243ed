"""The jobs that embed recordings."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.features.embeddings.chunks import PendingChunk, embed_chunks, open_chunks, store_chunks
from callbox.features.embeddings.embedder_cache import get_worker_embedder
from callbox.features.embeddings.job_batching import claim_batched_jobs
from callbox.features.projects.change_events import lock_project
from callbox.features.projects.tables import Project
from callbox.features.recordings.archive import UnreachableError
from callbox.features.recordings.processing import is_readable_but_failed, requeue_embedding
from callbox.features.recordings.tables import Recording
from callbox.jobs.leases import JobContext, JobError
from callbox.learning.embedders.birdnet.release import ModelUnavailableError


def embed_recording(context: JobContext, *, recording_id: int) -> None:
    """Embed the next chunk of a recording, batched with the short recordings that are queued after it."""
    with context.backend.read() as session:
        recording = session.get_one(Recording, recording_id)
        project = session.get_one(Project, recording.project_id)
    if recording.status != "processing":
        return
    primary = PendingChunk(context, recording)
    with claim_batched_jobs(context, project, recording) as batched:
        chunks = [primary, *(PendingChunk(*other) for other in batched.items())]
        open_chunks(context, project, chunks)
        if unembedded := [chunk for chunk in chunks if chunk.source.windows and not chunk.source.error]:
            try:
                embed_chunks(context, project, unembedded, get_worker_embedder(context, project.embedder))
            except ModelUnavailableError as error:
                raise JobError(str(error)) from error
        if readable := [chunk for chunk in chunks if not chunk.source.error]:
            store_chunks(context, project, readable)
        for chunk in readable:
            batched.pop(chunk.context, None)
    if isinstance(primary.source.error, UnreachableError):
        # The next scan of its directory may relink it.
        with context.write() as session:
            session.get_one(Recording, recording_id).missing = True
    if primary.source.error:
        raise JobError(str(primary.source.error)) from primary.source.error


def mark_embedding_failed(session: Session, error_message: str, *, recording_id: int) -> None:
    recording = session.get_one(Recording, recording_id)
    recording.status, recording.problem = "failed", error_message


def resume_embedding(context: JobContext) -> None:
    """Requeue the recordings that failed because BirdNET was not installed."""
    with context.write() as session:
        for project in session.scalars(select(Project).where(Project.embedder == "birdnet").order_by(Project.id)).all():
            lock_project(session, project)
            requeue_embedding(session, project, is_readable_but_failed())
