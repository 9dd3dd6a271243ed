from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.schemas import Id
from callbox.features.queue import plans
from callbox.features.queue.learning import assessments, replays
from callbox.features.queue.learning.schemas import Learning, ReplayIn, ReplayOut
from callbox.features.queue.schemas import QueuePlan

router = APIRouter(tags=["Learning"])


@router.get("/projects/{project_id}/queue/plan", operation_id="get_queue_plan")
def get_queue_plan(backend: BackendDependency, actor: CurrentUser, project_id: Id) -> QueuePlan:
    """Give the queue's strategy, the labels in focus, and its limits by site, date and time of day."""
    with backend.read() as session:
        return plans.get_plan(session, actor=actor, project_id=project_id)


@router.put("/projects/{project_id}/queue/plan", operation_id="set_queue_plan")
def set_queue_plan(backend: BackendDependency, actor: CurrentUser, project_id: Id, body: QueuePlan) -> QueuePlan:
    """Replace the whole plan, as an owner. It applies at once, also to clips that people hold."""
    with backend.write() as session:
        plans.set_plan(session, actor=actor, project_id=project_id, requested=body)
        return plans.get_plan(session, actor=actor, project_id=project_id)


@router.get(
    "/projects/{project_id}/learning",
    operation_id="get_learning",
    responses={202: {"model": Learning, "description": "Out of date"}},
)
def get_learning(backend: BackendDependency, actor: CurrentUser, project_id: Id, response: Response) -> Learning:
    """Give each label's examples, precision, recall and curve. With 202, ask again when `job` is done."""
    with backend.write() as session:
        learning = assessments.refresh_learning(session, actor=actor, project_id=project_id)
    response.status_code = 200 if learning.current else 202
    return learning


@router.post("/projects/{project_id}/replays", operation_id="start_replay", status_code=202)
def start_replay(
    backend: BackendDependency, actor: CurrentUser, project_id: Id, body: ReplayIn | None = None
) -> ReplayOut:
    """Simulate strategies on the fully reviewed recordings, as a reviewer. It ends an unfinished replay."""
    with backend.write() as session:
        return replays.start_replay(session, actor=actor, project_id=project_id, requested=body or ReplayIn())


@router.get("/replays/{replay_id}", operation_id="get_replay")
def get_replay(backend: BackendDependency, actor: CurrentUser, replay_id: Id) -> ReplayOut:
    """Give a replay's job and, once that is done, its result."""
    with backend.read() as session:
        return replays.get_replay(session, actor=actor, replay_id=replay_id)


@router.get("/replays/{replay_id}/report", operation_id="get_replay_report", response_class=HTMLResponse)
def get_replay_report(backend: BackendDependency, actor: CurrentUser, replay_id: Id) -> Response:
    """Download a finished replay's report, with its plots."""
    with backend.read() as session:
        report = replays.get_replay_report(session, actor=actor, replay_id=replay_id)
    return HTMLResponse(report, headers={"Content-Disposition": f'attachment; filename="replay-{replay_id}.html"'})
