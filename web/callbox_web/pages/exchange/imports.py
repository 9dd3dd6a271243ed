"""The import page: preview, run and undo imports."""

from typing import Annotated, Any, ClassVar

from fastapi import APIRouter, Form, Request, Response
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.pagination import Paging
from callbox.api.schemas import Id
from callbox.features.annotations.history import service as history_service
from callbox.features.annotations.tables import Batch
from callbox.features.detections.imported.service import list_detected_species
from callbox.features.exchange.imports import service as import_service
from callbox.features.exchange.imports.routes import MAX_BODY_BYTES, MAX_FORM_FIELDS, ImportForm
from callbox.features.exchange.recording_records import list_recording_choices
from callbox.features.labels.service import Labels
from callbox.features.projects.access import check_in_project, get_project
from callbox.formats.labels import make_label_key
from callbox.formats.limits import MAX_BYTES, MAX_FILES, MAX_ROWS
from callbox_web.rendering import render_template

router = APIRouter(prefix="/projects/{project_id}/import")

_UPLOAD_LIMITS: dict[str, Any] = {
    "max_body_size": MAX_BODY_BYTES,
    "form_limits": {"max_files": MAX_FILES, "max_fields": MAX_FORM_FIELDS},
}
_MAX_LISTED_IMPORTS = 50


class PreviewForm(ImportForm):
    # The page keeps the matches of tables that were chosen earlier, in case they are chosen again.
    warns_of_unused_matches: ClassVar[bool] = False


@router.get("")
def show_import_page(request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Response:
    with backend.read() as session:
        return render_template(request, "exchange/import.html", **_build_page_context(session, actor, project_id))


@router.post("/preview", **_UPLOAD_LIMITS)
def preview_import(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    form: Annotated[PreviewForm, Form()],
) -> Response:
    options = form.model_copy(update={"dry_run": True})
    report = import_service.import_tables(
        backend, actor=actor, project_id=project_id, uploads=form.uploads, options=options
    )
    with backend.read() as session:
        project = get_project(session, actor=actor, project_id=project_id, role="annotator")
        labels = Labels(session, project_id)
        used_keys = {make_label_key(match.table_label) for match in report.label_matches}
        return render_template(
            request,
            "exchange/preview.html",
            project=project,
            report=report,
            options=options,
            recordings=list_recording_choices(session, project_id),
            label_names=sorted((label.name for label in labels.current), key=make_label_key),
            own_labels={match.table_label: labels.find(match.table_label) for match in report.label_matches},
            unused_matches=[pair for pair in options.renames.items() if make_label_key(pair[0]) not in used_keys],
        )


@router.post("", **_UPLOAD_LIMITS)
def run_import(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    form: Annotated[PreviewForm, Form()],
) -> Response:
    report = import_service.import_tables(
        backend, actor=actor, project_id=project_id, uploads=form.uploads, options=form
    )
    with backend.read() as session:
        return render_template(
            request, "exchange/import_body.html", report=report, **_build_page_context(session, actor, project_id)
        )


@router.post("/{batch_id}/undo")
def undo_import(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id, batch_id: Id
) -> Response:
    with backend.write() as session:
        check_in_project(session, Batch, batch_id, project_id=project_id)
        undone = history_service.undo_batch(session, actor=actor, batch_id=batch_id)
    with backend.read() as session:
        return render_template(
            request, "exchange/import_body.html", undone=undone, **_build_page_context(session, actor, project_id)
        )


def _build_page_context(session: Session, actor: Actor, project_id: int) -> dict[str, Any]:
    past = import_service.list_imports(
        session, actor=actor, project_id=project_id, paging=Paging(limit=_MAX_LISTED_IMPORTS)
    )
    project = get_project(session, actor=actor, project_id=project_id, role="viewer")
    return {
        "project": project,
        "role": project.role,
        "has_recordings": list_recording_choices(session, project_id, max_count=0) is None,
        "past_imports": past[:_MAX_LISTED_IMPORTS],
        "detected": list_detected_species(session, actor=actor, project_id=project_id),
        "max_megabytes": MAX_BYTES >> 20,
        "max_rows": MAX_ROWS,
    }
