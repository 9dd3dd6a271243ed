"""Mark registered recordings as missing when their project stops reading a directory. Annotations are kept."""

import os
from pathlib import Path

from sqlalchemy import ColumnElement, LargeBinary, delete, func, select, update
from sqlalchemy.orm import Session

from callbox.features.projects.change_events import increment_revision
from callbox.features.projects.tables import Project
from callbox.features.recordings.service import is_unreadable
from callbox.features.recordings.tables import Recording


def is_under_directory(directory: Path) -> ColumnElement[bool]:
    """Select the recordings whose file is in `directory` or a subdirectory."""
    prefix = os.fsencode(directory).rstrip(os.fsencode(os.sep)) + os.fsencode(os.sep)
    return func.substr(Recording.path, 1, len(prefix), type_=LargeBinary) == prefix


def unlink_recordings(
    session: Session, project: Project, condition: ColumnElement[bool], *, error_message: str
) -> None:
    """Mark the recordings of `project` and its trash that match `condition` as missing, with `error_message`."""
    project_ids = select(Project.id).where((Project.id == project.id) | (Project.bin_of_id == project.id))
    session.execute(delete(Recording).where(Recording.project_id == project.id, condition, is_unreadable()))
    session.execute(
        update(Recording)
        .where(Recording.project_id.in_(project_ids), condition)
        .values(missing=True, problem=error_message)
    )
    increment_revision(session, project, "recordings")
