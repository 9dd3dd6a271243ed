"""The privacy page: muted spans and sharing settings."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from sqlalchemy import select

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.pagination import Paging
from callbox.api.schemas import Id
from callbox.features.projects.access import get_project
from callbox.features.projects.service import update_project
from callbox.features.recordings.tables import Recording
from callbox.features.speech import moderation
from callbox_web.rendering import render_template

router = APIRouter()

CheckboxField = Annotated[bool, Form()]
_PAGE_SIZE = 24


@router.get("/projects/{project_id}/privacy")
def show_privacy(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    cleared: bool = False,
    cursor: Id = 0,
) -> Response:
    paging = Paging(cursor, _PAGE_SIZE)
    with backend.read() as session:
        project = get_project(session, actor=actor, project_id=project_id, role="viewer")
        page, names = None, {}
        if project.can_view_sensitive_data:
            spans = moderation.list_project_speech(
                session, actor=actor, project_id=project_id, cleared=cleared, paging=paging
            )
            name_query = select(Recording.id, Recording.name).where(
                Recording.id.in_({span.recording_id for span in spans})
            )
            page, names = paging.build_page(spans), dict(session.execute(name_query).all())
        counts = moderation.count_screening_states(session, project)
    return render_template(
        request, "speech/privacy.html", project=project, counts=counts, page=page, names=names, cleared=cleared
    )


@router.post("/projects/{project_id}/privacy")
def save_privacy(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    mute_speech: CheckboxField = False,
    share_unscreened: CheckboxField = False,
) -> Response:
    with backend.write() as session:
        update_project(
            session, actor=actor, project_id=project_id, mute_speech=mute_speech, share_unscreened=share_unscreened
        )
    return render_template(request, "teams/saved.html")


@router.post("/speech/{speech_id}")
def moderate_speech(
    request: Request, backend: BackendDependency, actor: CurrentUser, speech_id: Id, cleared: CheckboxField
) -> Response:
    with backend.write() as session:
        speech = moderation.moderate_speech(session, actor=actor, speech_id=speech_id, cleared=cleared)
    return render_template(request, "speech/moderation_button.html", speech=speech)
