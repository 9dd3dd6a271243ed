"""Pages for label quality, the queue plan and replays."""

from statistics import fmean
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response
from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.pagination import MAX_PAGE_SIZE
from callbox.api.schemas import Id
from callbox.features.labels.service import MAX_LABELS, Labels
from callbox.features.projects.access import get_project
from callbox.features.queue import plans
from callbox.features.queue.learning import assessments, replays
from callbox.features.queue.learning.schemas import MAX_SEEDS, Learning, ReplayIn
from callbox.features.queue.schemas import QueuePlan
from callbox.features.recordings.tables import Site
from callbox.jobs.queue import CANCELLED
from callbox.learning.evaluation.quality import OUTLOOKS
from callbox.learning.simulation.types import PAPER_BUDGET
from callbox.learning.strategies.names import STRATEGIES
from callbox.storage.schema import get_utc_now
from callbox_web.forms import FormModel
from callbox_web.rendering import redirect_to, render_template

router = APIRouter(prefix="/projects/{project_id}/learning")

_MAX_FIELDS = MAX_LABELS + MAX_PAGE_SIZE


class PlanForm(FormModel, QueuePlan):
    pass


@router.get("")
def show_progress_page(request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Response:
    with backend.write() as session:
        learning = assessments.refresh_learning(session, actor=actor, project_id=project_id)
        project = get_project(session, actor=actor, project_id=project_id, role="viewer")
    return render_template(request, "queue/learning/progress.html", project=project, **_build_figures_context(learning))


@router.get("/figures")
def show_progress_figures(request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Response:
    """Polling starts no work, so a page that is left open does not keep a worker busy while others label."""
    with backend.read() as session:
        learning = assessments.get_learning(session, actor=actor, project_id=project_id)
        project = get_project(session, actor=actor, project_id=project_id, role="viewer")
    return render_template(request, "queue/learning/figures.html", project=project, **_build_figures_context(learning))


@router.get("/plan")
def show_plan_page(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id, saved: bool = False
) -> Response:
    with backend.read() as session:
        project = get_project(session, actor=actor, project_id=project_id, role="viewer")
        within, untimed = plans.count_eligible_recordings(session, actor=actor, project_id=project_id)
        sites = session.execute(select(Site.id, Site.name).where(Site.project_id == project_id).order_by(Site.name))
        return render_template(
            request,
            "queue/learning/plan.html",
            project=project,
            role=project.role,
            plan=plans.get_plan(session, actor=actor, project_id=project_id),
            limited=plans.has_limits(plans.load_plan(session, project_id)),
            strategies=STRATEGIES,
            labels=_list_label_options(session, project_id),
            sites=list(sites),
            within=within,
            untimed=untimed,
            saved=saved,
        )


@router.post("/plan", form_limits={"max_fields": _MAX_FIELDS})
def save_plan(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id, form: Annotated[PlanForm, Form()]
) -> Response:
    with backend.write() as session:
        plans.set_plan(session, actor=actor, project_id=project_id, requested=form)
    return redirect_to(request, f"/projects/{project_id}/learning/plan?saved=true")


@router.get("/replay")
def show_replay_page(request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Response:
    with backend.read() as session:
        context = _build_replay_context(session, actor, project_id)
        return render_template(
            request,
            "queue/learning/replay.html",
            **context,
            may_start=context["project"].has_role("reviewer"),
            asked=ReplayIn(),
            strategies=[(name, name.capitalize()) for name in STRATEGIES if name != "random"],
            labels=_list_label_options(session, project_id),
            max_budget=PAPER_BUDGET,
            max_seeds=MAX_SEEDS,
        )


@router.post("/replay", form_limits={"max_fields": _MAX_FIELDS})
def start_replay(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id, form: Annotated[ReplayIn, Form()]
) -> Response:
    with backend.write() as session:
        replays.start_replay(session, actor=actor, project_id=project_id, requested=form)
    return redirect_to(request, f"/projects/{project_id}/learning/replay")


@router.get("/replay/result")
def show_replay_result(request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Response:
    with backend.read() as session:
        context = _build_replay_context(session, actor, project_id)
    if context["is_running"]:
        return render_template(request, "queue/learning/replay_progress.html", **context)
    response = render_template(request, "queue/learning/replay_result.html", **context)
    response.headers["HX-Retarget"] = "#replay"
    return response


def _build_figures_context(learning: Learning) -> dict[str, Any]:
    curves = [label.curve for label in learning.labels if label.curve]
    return {"learning": learning, "mean_curve": list(map(fmean, zip(*curves, strict=True))), "outlooks": OUTLOOKS}


def _build_replay_context(session: Session, actor: Actor, project_id: int) -> dict[str, Any]:
    project = get_project(session, actor=actor, project_id=project_id, role="viewer")
    latest = replays.get_latest_replay(session, actor=actor, project_id=project_id)
    job, remaining_s = latest.job if latest and not latest.result else None, None
    if job and job.started_at and job.progress:
        remaining_s = (get_utc_now() - job.started_at).total_seconds() * (1 / job.progress - 1)
    return {
        "project": project,
        # A newer replay that is running, cancelled or failed is shown above this one.
        "replay": replays.get_latest_replay(session, actor=actor, project_id=project_id, finished_only=True),
        "job": job,
        "is_running": job is not None and job.status in ("queued", "running"),
        "is_cancelled": job is not None and job.problem == CANCELLED,
        "remaining_s": remaining_s,
    }


def _list_label_options(session: Session, project_id: int) -> list[tuple[str, str]]:
    return [
        (name, name) for name in sorted((label.name for label in Labels(session, project_id).current), key=str.casefold)
    ]
