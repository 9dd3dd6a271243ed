"""The adjudication queue and agreement pages."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from sqlalchemy.orm import Session

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.schemas import Id
from callbox.errors import ConflictError
from callbox.features.adjudication.agreement import measure_agreement
from callbox.features.adjudication.service import AdjudicationQueue
from callbox.features.annotations import decisions
from callbox.features.annotations.history import service as history_service
from callbox.features.annotations.schemas import DecisionIn
from callbox.features.annotations.tables import Decision
from callbox.features.projects.access import get_project, get_row
from callbox_web.pending import render_aggregate_page
from callbox_web.rendering import render_template

router = APIRouter()

_PAGE_SIZE = 20


@router.get("/projects/{project_id}/review")
def show_adjudication_queue(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id
) -> Response:
    def render_page(session: Session) -> Response:
        queue = AdjudicationQueue(session, actor=actor, project_id=project_id)
        indices = queue.decidable_indices
        return render_template(
            request,
            "adjudication/queue.html",
            project=queue.project,
            cases=queue.describe_items(indices[:_PAGE_SIZE]),
            count=len(indices),
            own=len(queue) - len(indices),
        )

    return render_aggregate_page(request, backend, render_page)


@router.post("/recordings/{recording_id}/decision")
def create_decision(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    recording_id: Id,
    form: Annotated[DecisionIn, Form()],
) -> Response:
    try:
        with backend.write() as session:
            decision = decisions.create_decision(session, actor=actor, recording_id=recording_id, **form.model_dump())
    except ConflictError as conflict:
        return render_template(request, "adjudication/decision_conflict.html", conflict=conflict, present=form.present)
    return render_template(request, "adjudication/decision.html", decision=decision)


@router.delete("/decisions/{decision_id}")
def undo_decision(request: Request, backend: BackendDependency, actor: CurrentUser, decision_id: Id) -> Response:
    with backend.write() as session:
        decision, _ = get_row(session, Decision, decision_id, actor=actor, role="reviewer")
        history_service.undo_batch(session, actor=actor, batch_id=decision.batch_id)
    return render_template(request, "adjudication/decision.html", decision=None)


@router.get("/projects/{project_id}/agreement")
def show_agreement(request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Response:
    def render_page(session: Session) -> Response:
        project = get_project(session, actor=actor, project_id=project_id, role="viewer")
        agreement = measure_agreement(session, actor=actor, project_id=project_id)
        return render_template(request, "adjudication/agreement.html", project=project, agreement=agreement)

    return render_aggregate_page(request, backend, render_page)
