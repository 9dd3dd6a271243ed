"""Invitations and password resets: the pages behind the links, and the administrator's list of accounts."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.schemas import Id, Name
from callbox.api.urls import build_absolute_url
from callbox.errors import ConflictError, InvalidError
from callbox.features.accounts import passwords
from callbox.features.projects.members import administration, invitations
from callbox.features.projects.members.schemas import AccountPatch
from callbox.storage.backend import Backend
from callbox_web.pages.accounts.sessions import FormField, redirect_with_session
from callbox_web.problems import get_error_status
from callbox_web.rendering import redirect_to, render_template

router = APIRouter()


@router.get("/join")
def show_invitation(request: Request, backend: BackendDependency, key: Name = "") -> Response:
    return _render_join_form(request, backend, key)


@router.post("/join")
def accept_invitation(
    request: Request, backend: BackendDependency, key: FormField, name: FormField = "", password: FormField = ""
) -> Response:
    if actor := request.state.actor:
        with backend.write() as session:
            return redirect_to(
                request, f"/projects/{invitations.accept_invitation(session, user_id=actor.id, secret=key).id}/work"
            )
    try:
        project, secret = invitations.accept_with_new_account(backend, secret=key, name=name, password=password)
    except (InvalidError, ConflictError) as error:
        return _render_join_form(request, backend, key, name, error)
    return redirect_with_session(request, backend, secret, f"/projects/{project.id}/work")


@router.get("/reset")
def show_password_reset(request: Request, backend: BackendDependency, key: Name = "") -> Response:
    return _render_reset_form(request, backend, key)


@router.post("/reset")
def reset_password(request: Request, backend: BackendDependency, key: FormField, password: FormField) -> Response:
    try:
        return redirect_with_session(
            request, backend, passwords.reset_password(backend, secret=key, password=password), "/"
        )
    except InvalidError as error:
        return _render_reset_form(request, backend, key, error)


@router.get("/accounts")
def show_accounts(request: Request, backend: BackendDependency, actor: CurrentUser) -> Response:
    with backend.read() as session:
        return render_template(
            request, "accounts/accounts.html", accounts=administration.list_accounts(session, actor=actor)
        )


@router.post("/accounts/{user_id}")
def save_account(
    request: Request, backend: BackendDependency, actor: CurrentUser, user_id: Id, form: Annotated[AccountPatch, Form()]
) -> Response:
    with backend.write() as session:
        administration.update_account(session, actor=actor, user_id=user_id, **form.model_dump())
    return redirect_to(request, "/accounts")


@router.post("/accounts/{user_id}/reset-link")
def show_reset_link(request: Request, backend: BackendDependency, actor: CurrentUser, user_id: Id) -> Response:
    with backend.write() as session:
        path = administration.create_reset_link(session, actor=actor, user_id=user_id)
    return render_template(
        request, "accounts/reset_link.html", link=build_absolute_url(request, path), hours=passwords.RESET_HOURS
    )


def _render_join_form(
    request: Request, backend: Backend, key: str, name: str = "", error: Exception | None = None
) -> Response:
    actor = request.state.actor
    with backend.read() as session:
        invitation, project = invitations.get_open_invitation(session, secret=key, user_id=actor.id if actor else None)
    context = {"project_name": project.name, "role": invitation.role, "key": key, "name": name, "error": error}
    return render_template(request, "accounts/join.html", status=get_error_status(error) if error else 200, **context)


def _render_reset_form(request: Request, backend: Backend, key: str, error: Exception | None = None) -> Response:
    with backend.read() as session:
        name = passwords.check_reset_token(session, secret=key).name
    status = get_error_status(error) if error else 200
    return render_template(request, "accounts/reset.html", status=status, key=key, name=name, error=error)
