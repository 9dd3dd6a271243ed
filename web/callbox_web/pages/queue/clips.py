"""The queue page. It holds two clips, so that the next one is loaded before the current one is answered."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel, Field, Json
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.pagination import MAX_PAGE_SIZE
from callbox.api.schemas import Id
from callbox.errors import ConflictError, NotFoundError
from callbox.features.embeddings.service import get_embedding_progress
from callbox.features.labels.service import MAX_LABELS, Labels, lock_labels
from callbox.features.projects.access import get_project
from callbox.features.queue import plans
from callbox.features.queue import service as queue_service
from callbox.features.queue.schemas import build_offer_response
from callbox.features.queue.stored_answers import load_stored_answer
from callbox.features.queue.tables import Offer
from callbox.features.recordings.tables import Recording
from callbox.storage.backend import Backend
from callbox_web.rendering import render_template
from callbox_web.workspace import serialize_recording, serialize_workspace

router = APIRouter()

_CLIPS_PER_PAGE = 2
_MIN_SCORE = 0.05


class LoadedForm(BaseModel):
    # The offers that the page holds, except the one that it is submitting.
    loaded: list[Id] = Field(default=[], max_length=MAX_PAGE_SIZE)


class AnswerForm(LoadedForm):
    action: Literal["answer", "skip"]
    # Label ids, which still mean the same after a rename.
    present: list[Id] = []
    unsure: list[Id] = []
    # The ids of the labels on the page: one that a colleague has added since was not listened for.
    shown: Json[frozenset[Id]]
    version: int = 0


@router.get("/projects/{project_id}/queue")
def show_queue_page(request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Response:
    with backend.write() as session:
        context = _refill_clips(backend, session, actor, project_id, loaded=[])
        page = serialize_workspace(context["project"], context["labels"], actor)
        page |= {"labels_key": context["labels_key"], "lease_s": backend.settings.clip_lease_s}
        return render_template(request, "queue/queue.html", page=page, **context)


@router.post("/projects/{project_id}/queue")
def load_more_clips(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    form: Annotated[LoadedForm, Form()],
) -> Response:
    with backend.write() as session:
        return render_template(
            request, "queue/clips.html", **_refill_clips(backend, session, actor, project_id, loaded=form.loaded)
        )


@router.post("/queue/{offer_id}", form_limits={"max_fields": MAX_LABELS})
def submit_answer(
    request: Request, backend: BackendDependency, actor: CurrentUser, offer_id: Id, form: Annotated[AnswerForm, Form()]
) -> Response:
    with backend.write() as session:
        if form.action == "skip":
            offer, notice = queue_service.skip_offer(session, actor=actor, offer_id=offer_id), None
        else:
            labels = lock_labels(session, queue_service.get_own_offer(session, actor, offer_id)[1])
            offer, notice = queue_service.answer_offer(
                session,
                actor=actor,
                offer_id=offer_id,
                present=_list_unmerged_names(labels, form.present),
                unsure=_list_unmerged_names(labels, form.unsure),
                shown_ids=form.shown,
                version=form.version,
            )
        context = _refill_clips(backend, session, actor, offer.project_id, loaded=form.loaded)
        context["notice"] = notice
        return render_template(request, "queue/clips.html", **context)


@router.post("/projects/{project_id}/queue/undo")
def undo_last_action(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    offer_id: Annotated[Id | None, Form()] = None,
) -> Response:
    """Undo `offer_id`, or else the person's last answer or skip on any page."""
    with backend.write() as session:
        offer = queue_service.find_offer_to_undo(session, actor=actor, project_id=project_id, offer_id=offer_id)
        if offer is None:
            raise ConflictError(
                "There is nothing to undo: you have not answered a clip in this project.", code="nothing-to-undo"
            )
        labels = lock_labels(session, queue_service.get_own_offer(session, actor, offer.id)[1])
        undone_selections, notice = load_stored_answer(session, offer, labels).unmerged_selections, None
        try:
            queue_service.undo_offer(session, actor=actor, offer_id=offer.id, lease_s=backend.settings.clip_lease_s)
        except queue_service.ClipTakeoverError as error:
            # Lets the next undo reach the action before this skip.
            offer.settled_at, notice = None, f"The skip was not undone. {error}"
        if offer.state == "answered":
            notice = "Undone: the answer that it had replaced is restored."
        context = _build_context(session, actor, project_id, [] if notice else [offer], undone_selections)
        context["notice"] = notice
        return render_template(request, "queue/clips.html", **context)


def _list_unmerged_names(labels: Labels, label_ids: Sequence[int]) -> list[str]:
    """Return the unmerged name of each of `label_ids`, which may have been merged since the page showed them."""
    if unknown_ids := [label_id for label_id in label_ids if label_id not in labels]:
        name = labels.require_by_id(unknown_ids[0]).name
        raise ConflictError(f"Not saved: the label “{name}” has been removed.", code="label-removed")
    return [labels.get_unmerged(label_id).name for label_id in label_ids]


def _refill_clips(
    backend: Backend, session: Session, actor: Actor, project_id: int, *, loaded: list[int]
) -> dict[str, Any]:
    """Renew the leases of `loaded`, and return the template's context with the clips that the page lacks."""
    lease_s, lost = backend.settings.clip_lease_s, {}
    for offer_id in set(loaded):
        try:
            _, reason = queue_service.renew_offer(session, actor=actor, offer_id=offer_id, lease_s=lease_s)
        except NotFoundError:
            reason = "The clip's recording has been erased."
        if reason:
            lost[offer_id] = reason
    renewed_count = len(set(loaded)) - len(lost)
    held = queue_service.acquire_offers(
        session,
        actor=actor,
        project_id=project_id,
        lease_s=lease_s,
        count=_CLIPS_PER_PAGE - renewed_count,
        excluded_ids=loaded,
    )
    context = _build_context(session, actor, project_id, held) | {"lost": lost}
    if not held and not renewed_count:
        context["progress"] = get_embedding_progress(session, actor=actor, project_id=project_id)
        context["limits"] = plans.describe_limits(session, actor=actor, project_id=project_id)
    return context


def _build_context(
    session: Session,
    actor: Actor,
    project_id: int,
    held: list[Offer],
    undone_selections: Mapping[int, bool] | None = None,
) -> dict[str, Any]:
    project = get_project(session, actor=actor, project_id=project_id, role="annotator")
    labels = lock_labels(session, project)
    labels_key = str(hash(tuple(label.id for label in labels.current)))
    clips = []
    for offer in held:
        clip, recording = build_offer_response(session, offer), session.get_one(Recording, offer.clip.recording_id)
        # A random clip evaluates the model, so suggestions must not bias its answer.
        suggestions = [] if clip.reason == "random" else clip.suggestions
        stored_selections = {
            labels.require_by_name(name).id: name in clip.present for name in [*clip.present, *clip.unsure]
        }
        data = clip.model_dump(include={"id", "start_s", "end_s", "version"}) | {
            "recording": serialize_recording(recording, project),
            "scores": {
                suggestion.label: suggestion.score for suggestion in suggestions if suggestion.score >= _MIN_SCORE
            },
            "labels_key": labels_key,
            "ticks": list((stored_selections if undone_selections is None else undone_selections).items()),
            "stored_label_ids": list(stored_selections),
        }
        clips.append((clip, recording, data))
    return {
        "project": project,
        "labels": labels,
        "labels_key": labels_key,
        "clips": clips,
        "answers": queue_service.count_answers(session, actor=actor, project_id=project_id),
        "notice": None,
        "lost": {},
        "progress": None,
    }
