from datetime import datetime
from typing import Annotated, Self

from fastapi import APIRouter, UploadFile
from pydantic import Field

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.pagination import Page
from callbox.api.schemas import Id, Name, RequestModel, ResponseModel
from callbox.features.projects.access import get_project
from callbox.features.projects.tables import Project
from callbox.features.recordings.schemas import LocatedModel
from callbox.features.recordings.selection import Selection
from callbox.features.recordings.sites import bulk_previews, clock_corrections, service, table_import
from callbox.formats.coordinates import redact_coordinates

router = APIRouter(tags=["Sites and clocks"])

Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]
Zone = Annotated[Name, Field(description="A fixed offset such as `UTC-5`, or a region such as `Europe/London`")]
Aliases = Annotated[
    list[Name],
    Field(max_length=service.MAX_ALIASES, description="Folders, file name prefixes and recorders that mean this site"),
]


class SiteIn(RequestModel):
    name: Name
    latitude: Latitude | None = None
    longitude: Longitude | None = None
    zone: Zone | None = None
    aliases: Aliases = Field(default=[])


class SitePatch(RequestModel):
    """What is left out stays; null clears."""

    name: Name | None = None
    latitude: Latitude | None = None
    longitude: Longitude | None = None
    zone: Zone | None = None
    aliases: Aliases | None = None


class SiteOut(LocatedModel):
    id: int
    name: str
    zone: str | None
    aliases: list[str]

    @classmethod
    def from_row(cls, project: Project, row: object) -> Self:
        response = super().from_row(project, row)
        if not project.can_view_sensitive_data:
            response.aliases = list(map(redact_coordinates, response.aliases))
        return response


class SiteImportOut(ResponseModel):
    created: int
    updated: int
    recordings: int = Field(description="How many recordings were given a site")
    ignored_columns: list[str]
    ignored_lines: list[int] = Field(description="Rows of totals or means")


class SitesFromFoldersIn(RequestModel):
    level: int = Field(ge=0, le=1000, description="1 for a name's first folder; 0 for the file name up to its first _")
    zone: Zone | None = None


class PlacingIn(RequestModel):
    selection: Selection
    site_id: Id | None


class PlacedOut(ResponseModel):
    recordings: int


class CorrectionIn(RequestModel):
    selection: Selection
    shift_s: float | None = Field(default=None, allow_inf_nan=False, description="Positive if the clock was behind")
    first_start: datetime | None = Field(
        default=None,
        description="Instead of a shift: when the earliest of these recordings really began. If any of them has an "
        "unset clock, only those move. A single recording without a time is given this one",
    )


class CorrectionOut(ResponseModel):
    id: int
    shift_s: float
    assigned_start: datetime | None = Field(description="The start time that a recording without one was given")
    recording_ids: list[int]
    created_at: datetime
    undone_at: datetime | None


class PreviewExampleOut(ResponseModel):
    recording_id: int
    name: str
    local_start: datetime | None
    new_local_start: datetime | None


class CorrectionPreviewOut(ResponseModel):
    digest: str = Field(description="Pass as the selection's `expected_digest` to apply exactly this correction")
    shift_s: float
    recording_count: int
    excluded_count: int = Field(description="How many of the selected recordings would not move")
    exclusion_reason: str
    examples: list[PreviewExampleOut] = Field(description="The earliest and the latest of those that would move")


@router.get("/projects/{project_id}/sites", operation_id="list_sites")
def list_sites(backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Page[SiteOut]:
    """List a project's sites by name."""
    with backend.read() as session:
        rows = service.list_sites(session, actor=actor, project_id=project_id)
        project = get_project(session, actor=actor, project_id=project_id, role="viewer")
        return Page(items=[SiteOut.from_row(project, site) for site, _ in rows])


@router.post("/projects/{project_id}/sites", operation_id="create_site", status_code=201)
def create_site(backend: BackendDependency, actor: CurrentUser, project_id: Id, body: SiteIn) -> SiteOut:
    """Add a site. Recordings without one join it if a folder, prefix or recorder of theirs has its name or an alias."""
    with backend.write() as session:
        return SiteOut.model_validate(service.create_site(session, actor=actor, project_id=project_id, **dict(body)))


@router.patch("/sites/{site_id}", operation_id="update_site")
def update_site(backend: BackendDependency, actor: CurrentUser, site_id: Id, body: SitePatch) -> SiteOut:
    """Change a site. Its recordings' times follow its zone."""
    with backend.write() as session:
        changes = body.model_dump(exclude_unset=True)
        return SiteOut.model_validate(service.update_site(session, actor=actor, site_id=site_id, **changes))


@router.delete("/sites/{site_id}", operation_id="delete_site", status_code=204)
def delete_site(backend: BackendDependency, actor: CurrentUser, site_id: Id) -> None:
    """Remove a site. Its recordings stay, without one."""
    with backend.write() as session:
        service.delete_site(session, actor=actor, site_id=site_id)


@router.post(
    "/projects/{project_id}/sites/import", operation_id="import_sites", max_body_size=table_import.MAX_TABLE_BYTES
)
def import_sites(backend: BackendDependency, actor: CurrentUser, project_id: Id, file: UploadFile) -> SiteImportOut:
    """Add or update sites from a table with the columns site, latitude, longitude, time zone and folder."""
    with backend.write() as session:
        result = table_import.import_sites(session, actor=actor, project_id=project_id, data=file.file.read())
        return SiteImportOut.model_validate(result)


@router.post("/projects/{project_id}/sites/from-folders", operation_id="make_sites_from_folders")
def create_sites_from_directories(
    backend: BackendDependency, actor: CurrentUser, project_id: Id, body: SitesFromFoldersIn
) -> PlacedOut:
    """Put each recording without a site into the one that its folder names, making the site if need be."""
    with backend.write() as session:
        return PlacedOut(
            recordings=service.create_sites_from_directories(session, actor=actor, project_id=project_id, **dict(body))
        )


@router.post("/projects/{project_id}/recordings/site", operation_id="set_recordings_site")
def set_recordings_site(backend: BackendDependency, actor: CurrentUser, project_id: Id, body: PlacingIn) -> PlacedOut:
    """Move the selected recordings to a site, or to none."""
    with backend.write() as session:
        return PlacedOut(
            recordings=service.set_recordings_site(session, actor=actor, project_id=project_id, **dict(body))
        )


@router.get("/projects/{project_id}/clock-corrections", operation_id="list_clock_corrections")
def list_clock_corrections(backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Page[CorrectionOut]:
    """List the corrections made so far, the undone ones too."""
    with backend.read() as session:
        rows = clock_corrections.list_clock_corrections(session, actor=actor, project_id=project_id)
        return Page(items=[CorrectionOut.model_validate(row) for row in rows])


@router.post("/projects/{project_id}/clock-corrections", operation_id="correct_clocks", status_code=201)
def correct_clocks(backend: BackendDependency, actor: CurrentUser, project_id: Id, body: CorrectionIn) -> CorrectionOut:
    """Shift the start times of the selected recordings."""
    with backend.write() as session:
        correction = clock_corrections.correct_clocks(session, actor=actor, project_id=project_id, **dict(body))
    return CorrectionOut.model_validate(correction)


@router.post("/projects/{project_id}/clock-corrections/preview", operation_id="preview_clock_correction")
def preview_clock_correction(
    backend: BackendDependency, actor: CurrentUser, project_id: Id, body: CorrectionIn
) -> CorrectionPreviewOut:
    """Describe what a correction would change, without applying it."""
    with backend.read() as session:
        preview = bulk_previews.preview_correction(session, actor=actor, project_id=project_id, **dict(body))
        return CorrectionPreviewOut.model_validate(preview)


@router.post("/clock-corrections/{correction_id}/undo", operation_id="undo_clock_correction")
def undo_clock_correction(backend: BackendDependency, actor: CurrentUser, correction_id: Id) -> CorrectionOut:
    """Take one correction back. Later ones stay."""
    with backend.write() as session:
        correction = clock_corrections.undo_clock_correction(session, actor=actor, correction_id=correction_id)
    return CorrectionOut.model_validate(correction)
