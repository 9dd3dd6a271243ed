"""Bulk changes to the recordings that the Files page lists. Each is previewed, then confirmed."""

from datetime import datetime
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import Field

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.schemas import Id, Name
from callbox.features.projects.access import check_in_project
from callbox.features.recordings.sites import bulk_previews, clock_corrections
from callbox.features.recordings.sites import service as site_service
from callbox.features.recordings.tables import ClockCorrection
from callbox_web.forms import FormModel
from callbox_web.pages.recordings.files import (
    build_section_context,
    format_shift,
    get_filters,
    parse_selection,
    render_files,
)
from callbox_web.rendering import format_count, render_template

router = APIRouter(prefix="/projects/{project_id}/recordings")

Amount = Annotated[float, Field(ge=0, le=1e10)]


class BulkChangeForm(FormModel):
    """The values of all bulk forms. The filters are read from the query string."""

    action: Literal["site", "corrections", "bin"] = "corrections"
    expected_digest: Name | None = None
    new_site_id: Id | None = None
    direction: Literal["behind", "ahead"] = "behind"
    days: Amount = 0
    hours: Amount = 0
    minutes: Amount = 0
    seconds: Amount = 0
    first_start: datetime | None = None

    def get_correction_arguments(self) -> dict[str, Any]:
        if self.first_start:
            return {"first_start": self.first_start}
        error_s = ((self.days * 24 + self.hours) * 60 + self.minutes) * 60 + self.seconds
        return {"shift_s": error_s if self.direction == "behind" else -error_s}


@router.get("/preview")
def render_preview(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    form: Annotated[BulkChangeForm, Query()],
) -> Response:
    selection, new_site = parse_selection(request), None
    arguments: dict[str, Any] = {"actor": actor, "project_id": project_id, "selection": selection}
    fields = form.model_dump(mode="json", exclude_defaults=True)
    with backend.read() as session:
        if form.action == "corrections":
            preview = bulk_previews.preview_correction(session, **arguments, **form.get_correction_arguments())
        elif form.action == "site":
            preview, new_site = bulk_previews.preview_site_change(session, **arguments, site_id=form.new_site_id)
        else:
            preview = bulk_previews.preview_deletion(session, **arguments)
            fields = selection.model_dump(mode="json", exclude_none=True)
        return render_template(
            request,
            "recordings/preview.html",
            **build_section_context(session, actor, project_id, ""),
            action=form.action,
            preview=preview,
            new_site=new_site,
            query=urlencode(get_filters(request)),
            fields=fields | {"expected_digest": preview.digest},
        )


@router.post("/site")
def move_to_site(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    form: Annotated[BulkChangeForm, Form()],
) -> Response:
    selection = parse_selection(request, expected_digest=form.expected_digest)
    with backend.write() as session:
        count = site_service.set_recordings_site(
            session, actor=actor, project_id=project_id, selection=selection, site_id=form.new_site_id
        )
    return render_files(request, backend, actor, project_id, message=f"Moved {format_count(count, 'recording')}.")


@router.post("/corrections")
def shift_times(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    form: Annotated[BulkChangeForm, Form()],
) -> Response:
    selection = parse_selection(request, expected_digest=form.expected_digest)
    with backend.write() as session:
        correction = clock_corrections.correct_clocks(
            session, actor=actor, project_id=project_id, selection=selection, **form.get_correction_arguments()
        )
    if correction.assigned_start:
        message = f"Set the start time to {correction.assigned_start:%Y-%m-%d %H:%M:%S}."
    else:
        recordings = format_count(len(correction.recording_ids), "recording")
        message = f"Moved the times of {recordings} {format_shift(correction.shift_s)}."
    return render_files(request, backend, actor, project_id, message=message)


@router.post("/corrections/{correction_id}/undo")
def undo_shift(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id, correction_id: Id
) -> Response:
    with backend.write() as session:
        check_in_project(session, ClockCorrection, correction_id, project_id=project_id)
        clock_corrections.undo_clock_correction(session, actor=actor, correction_id=correction_id)
    return render_files(request, backend, actor, project_id, message="The correction is undone.")
