"""The labels page. It renders the list; its edits go to the REST routes."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response

from callbox.actor import Actor
from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.schemas import Id, Name
from callbox.features.annotations.progress_aggregate import ProgressAggregate
from callbox.features.labels.list_parser import parse_label_list
from callbox.features.labels.service import SHORTCUTS, add_labels
from callbox.features.labels.tables import Label
from callbox.features.projects.access import get_project
from callbox.formats.labels import make_label_key
from callbox.jobs.pending import PendingError, ensure_job_scheduled
from callbox.storage.backend import Backend
from callbox_web.rendering import redirect_to, render_template

router = APIRouter()

_MAX_ROWS = 100


@router.get("/projects/{project_id}/labels")
def show_labels(request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Response:
    return _render_labels(request, backend, actor, project_id, "labels/labels.html")


@router.get("/projects/{project_id}/labels/table")
def show_label_table(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id, search: Name = ""
) -> Response:
    return _render_labels(request, backend, actor, project_id, "labels/table.html", search)


@router.post("/projects/{project_id}/labels")
def add_pasted_labels(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id, names: Annotated[str, Form()]
) -> Response:
    with backend.write() as session:
        add_labels(session, actor=actor, project_id=project_id, names=parse_label_list(names))
    return redirect_to(request, f"/projects/{project_id}/labels")


def _render_labels(
    request: Request, backend: Backend, actor: Actor, project_id: int, template: str, search: str = ""
) -> Response:
    with backend.read() as session:
        aggregate = ProgressAggregate(session, get_project(session, actor=actor, project_id=project_id, role="viewer"))
        try:
            return render_template(
                request,
                template,
                **_build_context(aggregate, dict(aggregate.count_by_label(aggregate.load_tables()).by_label), search),
            )
        except PendingError as pending:
            # Labels can be edited while a worker computes the counts of a large project.
            page, job = render_template(request, template, **_build_context(aggregate, {}, search)), pending
    ensure_job_scheduled(backend, job.kind, project_id, **job.arguments)
    return page


def _build_context(aggregate: ProgressAggregate, counts: dict[Label, int], search: str) -> dict[str, Any]:
    labels = aggregate.labels
    # Each merged label with its parent in the merge tree, by root id.
    aliases = {
        label.id: [
            (alias, labels.get_unmerged(alias.merged_into_id))
            for alias in map(labels.get_unmerged, labels.list_group_ids(label))
            if alias.merged_into_id
        ]
        for label in labels.current
    }
    words = [make_label_key(word) for word in search.split()]
    matches = [label for label in labels.current if all(word in label.key for word in words)]
    return {
        "project": aggregate.project,
        "rows": [(label, counts.get(label)) for label in matches[:_MAX_ROWS]],
        "found": len(matches),
        "names": [label.name for label in labels.current],
        "aliases": aliases,
        "shortcuts": SHORTCUTS,
    }
