"""The Files page, and the form for a project's embedding settings."""

from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.schemas import Id, Name
from callbox.audio.io.discovery import AUDIO_SUFFIXES, SKIP_MESSAGES, SYSTEM_DIRECTORIES, UNSUPPORTED_SUFFIXES
from callbox.audio.metadata.clock import CLOCK_ISSUE_MESSAGES, format_offset
from callbox.features.embeddings import settings as embedding_settings
from callbox.features.projects.access import get_project
from callbox.features.recordings import file_listing
from callbox.features.recordings.selection import Selection
from callbox.features.recordings.sites import clock_corrections
from callbox.features.recordings.sites import service as site_service
from callbox.storage.backend import Backend
from callbox_web.rendering import redirect_to, render_template, templates

router = APIRouter(prefix="/projects/{project_id}/recordings")

_UNITS_S = {"d": 86400, "h": 3600, "min": 60}
_MAX_LISTED_CORRECTIONS = 20
_FILTERS = ("search", "site_id", "device", "since", "until", "time_status", "missing", "recording_id")


def format_shift(seconds: float) -> str:
    """Format a clock correction without rounding, as `1 h 30 s later`."""
    rest, parts = abs(seconds), []
    for unit, unit_s in _UNITS_S.items():
        count, rest = divmod(rest, unit_s)
        parts += [f"{count:,.0f} {unit}"] if count else []
    return " ".join([*parts, *([f"{rest:.5g} s"] if rest else []), "later" if seconds > 0 else "earlier"])


templates.filters.update(shift=format_shift, utc_offset=format_offset)
templates.globals["upload_rules"] = {
    "suffixes": sorted(AUDIO_SUFFIXES),
    "systemFolders": sorted(SYSTEM_DIRECTORIES),
    "unsupportedSuffixes": UNSUPPORTED_SUFFIXES,
    "skipMessages": SKIP_MESSAGES,
}


def build_section_context(session: Session, actor: Actor, project_id: int, section: str) -> dict[str, Any]:
    """Return the template context that all pages under the Recordings tab share."""
    project = get_project(session, actor=actor, project_id=project_id, role="viewer")
    return {
        "project": project,
        "role": project.role,
        "may_edit": project.has_role("reviewer"),
        "base": f"/projects/{project_id}/recordings",
        "section": section,
    }


def get_filters(request: Request) -> dict[str, str]:
    return {name: value for name in _FILTERS if (value := request.query_params.get(name))}


def parse_selection(request: Request, *, expected_digest: str | None = None) -> Selection:
    values: dict[str, Any] = {**get_filters(request), "expected_digest": expected_digest}
    if recording_id := values.pop("recording_id", None):
        values["recording_ids"] = [recording_id]
    try:
        return Selection.model_validate(values)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from error


def render_files(
    request: Request, backend: Backend, actor: Actor, project_id: int, *, page: int = 1, message: str = ""
) -> Response:
    selection = parse_selection(request)
    with backend.read() as session:
        all_corrections = clock_corrections.list_clock_corrections(session, actor=actor, project_id=project_id)
        listing = file_listing.list_files(session, actor=actor, project_id=project_id, selection=selection, page=page)
        return render_template(
            request,
            "recordings/files.html",
            **build_section_context(session, actor, project_id, ""),
            listing=listing,
            version=file_listing.compute_files_version(session, actor=actor, project_id=project_id),
            sites=[site for site, _ in site_service.list_sites(session, actor=actor, project_id=project_id)],
            corrections=all_corrections[::-1][:_MAX_LISTED_CORRECTIONS],
            selection=selection,
            query=urlencode(get_filters(request)),
            page=page,
            clock_issue_messages=CLOCK_ISSUE_MESSAGES,
            message=message,
        )


@router.get("")
def render_files_page(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    page: Annotated[int, Query(ge=1, le=10**6)] = 1,
    version: Name | None = None,
) -> Response:
    if request.query_params.get("status") == "failed":
        return redirect_to(request, f"/projects/{project_id}/recordings/problems")
    if version:
        with backend.read() as session:
            if version == file_listing.compute_files_version(session, actor=actor, project_id=project_id):
                return Response(status_code=204)
    return render_files(request, backend, actor, project_id, page=page)


@router.get("/notice")
def render_ultrasonic_notice(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id
) -> Response:
    with backend.read() as session:
        settings = embedding_settings.get_embedding_settings(session, actor=actor, project_id=project_id)
        context = build_section_context(session, actor, project_id, "")
        return render_template(request, "recordings/notice.html", embedding_settings=settings, **context)


@router.post("/hearing")
def save_embedding_settings(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    speed: Annotated[embedding_settings.Speed, Form()],
    overlap_percent: Annotated[float | None, Form(ge=0, le=90)] = None,
    channel: Annotated[int | None, Form(ge=1, le=1024)] = None,
) -> Response:
    with backend.write() as session:
        embedding_settings.update_embedding_settings(
            session,
            actor=actor,
            project_id=project_id,
            speed=speed,
            overlap=None if overlap_percent is None else overlap_percent / 100,
            channel=channel and channel - 1,
        )
    return redirect_to(request, f"/projects/{project_id}")
