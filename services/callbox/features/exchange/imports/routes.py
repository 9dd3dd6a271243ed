from typing import Annotated

from fastapi import APIRouter, Form, Request, Response, UploadFile
from fastapi.exceptions import RequestValidationError
from pydantic import Field, ValidationError

from callbox.api.dependencies import BackendDependency, CurrentUser, PagingDependency
from callbox.api.pagination import Page
from callbox.api.schemas import Id
from callbox.features.exchange.imports import service
from callbox.features.exchange.imports.schemas import ImportOptions, ImportReport, PastImport
from callbox.features.exchange.imports.uploads import Upload
from callbox.features.labels.service import MAX_LABELS
from callbox.formats.limits import MAX_BYTES, MAX_FILES

router = APIRouter(tags=["Import and export"])

# With room for the headers of each part.
MAX_BODY_BYTES = MAX_BYTES + 500 * MAX_FILES
# A `read_as` field for each label, and the other options.
MAX_FORM_FIELDS = MAX_LABELS + 100


class ImportForm(ImportOptions):
    file: list[UploadFile] = Field(description="Tables of any known format, or zip archives of them")

    @property
    def uploads(self) -> list[Upload]:
        return [(file.filename or "", file.file) for file in self.file]


@router.post(
    "/projects/{project_id}/imports",
    operation_id="import_tables",
    status_code=201,
    responses={200: {"model": ImportReport, "description": "Nothing was stored"}},
    max_body_size=MAX_BODY_BYTES,
    form_limits={"max_files": MAX_FILES, "max_fields": MAX_FORM_FIELDS},
)
def import_tables(
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    form: Annotated[ImportForm, Form(media_type="multipart/form-data")],
    request: Request,
    response: Response,
) -> ImportReport:
    """Import Raven, Audacity, BirdNET, CSV or AOEF files, all or none. The reply is 200 where nothing was stored."""
    # Options are read from the query string too: ignoring `?dry_run=true` would store a preview.
    query = request.query_params
    given = {**form.model_dump(exclude={"file"}), **query, "read_as": form.read_as + query.getlist("read_as")}
    try:
        options = ImportOptions.model_validate(given)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from error
    report = service.import_tables(backend, actor=actor, project_id=project_id, uploads=form.uploads, options=options)
    if report.batch_id is None:
        response.status_code = 200
    return report


@router.get("/projects/{project_id}/imports", operation_id="list_imports")
def list_imports(
    backend: BackendDependency, actor: CurrentUser, project_id: Id, paging: PagingDependency
) -> Page[PastImport]:
    """List the imports, the newest first. Undo one through its batch."""
    with backend.read() as session:
        return paging.build_page(service.list_imports(session, actor=actor, project_id=project_id, paging=paging))
