"""Build the archive of a dataset snapshot."""

import copy
import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from importlib import metadata

from sqlalchemy.orm import Session

from callbox.errors import ClientError
from callbox.features.accounts.tables import User
from callbox.features.annotations.counts import count_project_annotations
from callbox.features.exchange.exports.selection import ExportFilters
from callbox.features.exchange.exports.service import ExportFormat, create_export
from callbox.features.projects.access import get_project
from callbox.features.snapshots.tables import DatasetSnapshot
from callbox.formats.archives import stream_zip
from callbox.jobs.leases import JobContext, JobError
from callbox.storage.backend import Backend
from callbox.storage.schema import get_utc_now

_FILES: dict[str, ExportFormat] = {"annotations.csv": "csv", "reviews.csv": "reviews", "windows.csv": "windows"}


def build_snapshot_archive(context: JobContext, *, version_id: int) -> None:
    with _open_consistent_backend(context.backend) as (consistent_backend, session), tempfile.TemporaryFile() as file:
        snapshot = session.get_one(DatasetSnapshot, version_id)
        if snapshot.blob:
            return
        actor = session.get_one(User, snapshot.author_id).actor
        try:
            project = get_project(session, actor=actor, project_id=snapshot.project_id, role="owner")
        except ClientError as error:
            raise JobError("Whoever asked for this version is no longer an owner.") from error
        counts = count_project_annotations(session, actor=actor, project_id=project.id)
        revision, created_at = project.revision, get_utc_now()
        manifest = {
            "project": project.name,
            "version": snapshot.name,
            "note": snapshot.note,
            "frozen_by": actor.name,
            "frozen_at": created_at.isoformat(),
            "revision": revision,
            "labels": sorted(label.name for label, _ in counts.by_label),
            "window_s": project.window_s,
            "hop_s": project.hop_s,
            "instructions": project.instructions,
            "callbox": metadata.version("callbox"),
        }
        export_table = partial(
            create_export,
            consistent_backend,
            actor=actor,
            project_id=project.id,
            filters=ExportFilters(),
            for_any_member=True,
        )
        files = [(name, export_table(format=export_format).chunks) for name, export_format in _FILES.items()]
        files.append(("version.json", iter([json.dumps(manifest, indent=2, ensure_ascii=False).encode()])))
        for chunk in stream_zip(files):
            file.write(chunk)
            context.report_progress(0.5)
        blob = context.backend.blobs.put(file)
    with context.write() as session:
        snapshot = session.get_one(DatasetSnapshot, version_id)
        snapshot.blob, snapshot.size, snapshot.created_at = blob.key, blob.size, created_at
        snapshot.revision, snapshot.annotations = revision, counts.annotations


@contextmanager
def _open_consistent_backend(backend: Backend) -> Iterator[tuple[Backend, Session]]:
    """Yield a backend whose reads all share one transaction, and that transaction's session."""
    with backend.read() as session:
        consistent_backend = copy.copy(backend)
        consistent_backend.read = lambda: nullcontext(session)  # type: ignore[assignment, return-value]
        yield consistent_backend, session
