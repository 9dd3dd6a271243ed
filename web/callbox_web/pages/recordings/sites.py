"""A project's sites."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, Request, Response, UploadFile

from callbox.actor import Actor
from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.schemas import Id, Name, Note
from callbox.audio.metadata.clock import get_zone_names
from callbox.features.projects.access import check_in_project
from callbox.features.recordings.sites import service as site_service
from callbox.features.recordings.sites import table_import
from callbox.features.recordings.tables import Site
from callbox.storage.backend import Backend
from callbox_web.pages.recordings.files import build_section_context
from callbox_web.rendering import format_count, render_template

router = APIRouter(prefix="/projects/{project_id}/recordings")

Text = Annotated[Name, Form()]
_OFFSETS = ["UTC", *(f"UTC{hours:+}" for hours in range(-12, 15) if hours)]


def _parse_site_form(
    name: Text, latitude: Text = "", longitude: Text = "", zone: Text = "", aliases: Annotated[Note, Form()] = ""
) -> dict[str, Any]:
    texts = {"latitude": latitude.strip(), "longitude": longitude.strip()}
    coordinates = {axis: table_import.parse_degrees(text, axis) if text else None for axis, text in texts.items()}
    return {"name": name, "zone": zone, "aliases": aliases.split(";"), **coordinates}


Fields = Annotated[dict[str, Any], Depends(_parse_site_form)]


def _render_sites(request: Request, backend: Backend, actor: Actor, project_id: int, message: str = "") -> Response:
    with backend.read() as session:
        return render_template(
            request,
            "recordings/sites.html",
            **build_section_context(session, actor, project_id, "/sites"),
            sites=site_service.list_sites(session, actor=actor, project_id=project_id),
            levels=site_service.list_directory_levels(session, actor=actor, project_id=project_id),
            zones=[*_OFFSETS, *get_zone_names().values()],
            message=message,
        )


@router.get("/sites")
def render_sites_page(request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Response:
    return _render_sites(request, backend, actor, project_id)


@router.post("/sites")
def add_site(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id, fields: Fields
) -> Response:
    with backend.write() as session:
        site = site_service.create_site(session, actor=actor, project_id=project_id, **fields)
    return _render_sites(request, backend, actor, project_id, f"Added {site.name}.")


@router.post("/sites/{site_id}")
def save_site(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id, site_id: Id, fields: Fields
) -> Response:
    with backend.write() as session:
        check_in_project(session, Site, site_id, project_id=project_id)
        site = site_service.update_site(session, actor=actor, site_id=site_id, **fields)
    return _render_sites(request, backend, actor, project_id, f"Saved {site.name}.")


@router.post("/sites/{site_id}/remove")
def remove_site(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id, site_id: Id
) -> Response:
    with backend.write() as session:
        check_in_project(session, Site, site_id, project_id=project_id)
        site_service.delete_site(session, actor=actor, site_id=site_id)
    return _render_sites(request, backend, actor, project_id, "The site is removed.")


@router.post("/sites-from-folders")
def create_sites_from_directories(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    level: Annotated[Id, Form()],
    zone: Text = "",
) -> Response:
    with backend.write() as session:
        count = site_service.create_sites_from_directories(
            session, actor=actor, project_id=project_id, level=level, zone=zone
        )
    return _render_sites(request, backend, actor, project_id, f"Gave {format_count(count, 'recording')} a site.")


@router.post("/sites-from-table")
def import_site_table(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id, file: UploadFile
) -> Response:
    with backend.write() as session:
        result = table_import.import_sites(session, actor=actor, project_id=project_id, data=file.file.read())
    message = (
        f"Added {format_count(result.created, 'site')}, updated {result.updated:,}, "
        f"and gave {format_count(result.recordings, 'recording')} a site."
    )
    if result.ignored_columns:
        message += f" These columns were not used: {', '.join(result.ignored_columns[:20])}."
    if result.ignored_lines:
        message += f" These lines were left out as totals or means: {', '.join(map(str, result.ignored_lines[:20]))}."
    return _render_sites(request, backend, actor, project_id, message)
