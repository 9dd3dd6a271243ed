"""The search page: the query, its filters, and a grid of the best matches."""

from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response, UploadFile
from pydantic import Field
from scipy.special import expit

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.pending import respond_when_ready
from callbox.api.schemas import Id, Name
from callbox.errors import ConflictError, InvalidError
from callbox.features.aggregates.recording_index import get_recording_index
from callbox.features.annotations.history.changes import get_last_batch_id
from callbox.features.detections.clips import CLIPS_PER_PAGE
from callbox.features.detections.schemas import ClipIn, ClipOut
from callbox.features.labels.service import Labels
from callbox.features.projects.access import get_project
from callbox.features.projects.birdnet import service as birdnet_service
from callbox.features.recordings.tables import Recording
from callbox.features.reports.empty_selections import explain_empty_selection
from callbox.features.reports.survey import load_site_names
from callbox.features.search import service as search_service
from callbox.features.search.schemas import SearchIn, SearchQuery
from callbox_web.forms import FormModel
from callbox_web.pinned_label import PinnedLabel
from callbox_web.rendering import redirect_to, render_template

router = APIRouter()

# Skipped windows travel in the URL, which proxies commonly limit to 8 kB.
_MAX_SKIPPED = 50 * CLIPS_PER_PAGE


class SearchForm(FormModel, PinnedLabel, SearchQuery):
    # The user's answers after this batch id refine the ranking.
    after: Id | None = None
    # The windows of earlier pages, each as RECORDING_ID-WINDOW_INDEX, joined by underscores.
    shown: Annotated[str, Field(pattern=r"^[0-9_-]*$")] = ""
    continued: bool = False
    # What the form's label field held before the person could type in it.
    shown_label: Annotated[Name | None, Field(exclude=True)] = None


@router.get("/projects/{project_id}/search")
def show_search_page(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    form: Annotated[SearchForm, Query()],
) -> Response:
    with backend.read() as session:
        project = get_project(session, actor=actor, project_id=project_id, role="viewer")
        source, labels = search_service.get_search_source(session, project, form), Labels(session, project_id)
        if form.after is None:
            form.after = get_last_batch_id(session, project_id)
        if form.shown_label not in (None, form.label):
            form.label_id = None
        form.resolve_label(labels)
        if form.species and not form.label:
            form.label = search_service.resolve_species_label(session, labels, form.species)
        return render_template(
            request,
            "search/search.html",
            project=project,
            form=form,
            source=source,
            recording=source if isinstance(source, Recording) else None,
            query=urlencode(form.model_dump(mode="json", exclude_defaults=True)),
            labels=labels.current,
            sites=load_site_names(session, project_id),
            can_answer=project.has_role("annotator"),
        )


@router.get("/projects/{project_id}/search/clips")
def show_search_results(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    form: Annotated[SearchForm, Query()],
) -> Response:
    with backend.read() as session:
        project = get_project(session, actor=actor, project_id=project_id, role="viewer")
        can_answer = project.has_role("annotator")
        form.resolve_label(Labels(session, project_id))
        if form.after is None:
            form.after = get_last_batch_id(session, project_id)
        answered = search_service.list_user_answers(
            session, project, actor=actor, label=form.label or "", after_batch_id=form.after
        )
        empty_reason = explain_empty_selection(
            get_recording_index(session, project), site_id=form.site_id, since=form.since, until=form.until
        )
    yes, no = (
        [
            ClipIn(recording_id=clip.recording_id, start_s=clip.start_s, end_s=clip.end_s)
            for clip in answered
            if clip.answer == answer
        ]
        for answer in ("yes", "no")
    )

    def get_window_key(clip: ClipOut) -> str:
        return f"{clip.recording_id}-{round(clip.start_s / project.hop_s)}"

    # Answered clips drop out of the ranking by themselves.
    skipped = set(form.shown.split("_")) - {"", *map(get_window_key, answered)}
    query_fields = form.model_dump(include=set(SearchQuery.model_fields))
    clips, error_message, is_second_pass = None, None, False
    try:
        if len(skipped) > _MAX_SKIPPED:
            raise InvalidError(
                f"More than {_MAX_SKIPPED} clips of this search were shown and not answered. "
                "Narrow the filters, or press Search to start from the best match again.",
                code="too-many-skipped",
            )
        search_request = SearchIn(**query_fields, count=len(skipped) + CLIPS_PER_PAGE, yes=yes, no=no)
        matches = respond_when_ready(
            backend,
            lambda: search_service.search_clips(backend, actor=actor, project_id=project_id, request=search_request),
        )
        if not isinstance(matches, Response):
            clips = [clip for clip in matches if get_window_key(clip) not in skipped][:CLIPS_PER_PAGE]
            if is_second_pass := bool(matches and not clips and answered):
                clips, skipped = matches[:CLIPS_PER_PAGE], set()
    except (ConflictError, InvalidError) as error:
        error_message = str(error)
    if clips and (form.species or yes or no):
        # These scores are log-odds, which few people can read.
        clips = [clip.model_copy(update={"score": float(expit(clip.score))}) for clip in clips]
    query = form.model_dump(mode="json", exclude_defaults=True, exclude={"continued"})
    shown = "_".join(sorted(skipped.union(map(get_window_key, clips or []))))
    return render_template(
        request,
        "search/results.html",
        project=project,
        form=form,
        clips=clips,
        error_message=error_message,
        empty_reason=empty_reason,
        is_second_pass=is_second_pass,
        yes=len(yes),
        no=len(no),
        can_answer=can_answer,
        page_query=urlencode(query),
        next_query=urlencode(query | {"shown": shown, "continued": True}),
    )


@router.post("/projects/{project_id}/search/example", max_body_size=search_service.MAX_EXAMPLE_BYTES)
def search_by_example(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id, file: UploadFile
) -> Response:
    example = search_service.add_example(
        backend, actor=actor, project_id=project_id, name=file.filename or "", file=file.file
    )
    return redirect_to(request, f"/projects/{project_id}/search?example_id={example.id}")


@router.get("/species/options")
def list_species_options(request: Request, backend: BackendDependency, species: Name = "") -> Response:
    with backend.read() as session:
        return render_template(
            request, "search/species_options.html", species=birdnet_service.find_species(session, text=species)
        )
