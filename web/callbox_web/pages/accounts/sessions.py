"""The pages for the first account, login, logout and API tokens."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.schemas import Id, Name
from callbox.errors import ConflictError, InvalidError, ThrottledError, UnauthenticatedError
from callbox.features.accounts import credentials, passwords, sessions, users
from callbox.features.projects.members.service import assign_ownerless_projects
from callbox.storage.backend import Backend
from callbox_web.middleware.authentication import LOGIN_COOKIE
from callbox_web.problems import get_error_status
from callbox_web.rendering import redirect_to, render_template

router = APIRouter()

FormField = Annotated[Name, Form()]


@router.get("/setup")
def show_setup(request: Request, backend: BackendDependency, key: Name = "") -> Response:
    with backend.read() as session:
        sessions.check_setup_token(session, secret=key)
    return render_template(request, "accounts/setup.html", key=key, name="", error=None)


@router.post("/setup")
def submit_setup(
    request: Request, backend: BackendDependency, key: FormField, name: FormField, password: FormField
) -> Response:
    with backend.read() as session:
        sessions.check_setup_token(session, secret=key)
    try:
        password_hash = users.hash_password(password)
        with backend.write() as session:
            user = sessions.create_first_admin(session, secret=key, name=name, password_hash=password_hash)
            assign_ownerless_projects(session)
            secret = sessions.create_login_session(session, user_id=user.id)
    except (InvalidError, ConflictError) as error:
        return render_template(
            request, "accounts/setup.html", status=get_error_status(error), key=key, name=name, error=error
        )
    return redirect_with_session(request, backend, secret, "/")


@router.get("/login")
def show_login(request: Request, backend: BackendDependency, next: str = "/") -> Response:
    with backend.read() as session:
        is_new = sessions.is_setup_required(session)
    return render_template(request, "accounts/login.html", next=next, name="", error=None, is_new=is_new)


@router.post("/login")
def log_in(
    request: Request,
    backend: BackendDependency,
    name: FormField,
    password: FormField,
    next: Annotated[str, Form()] = "/",
) -> Response:
    try:
        secret = sessions.log_in(backend, name=name, password=password, address=_get_client_address(request))
    except (UnauthenticatedError, ThrottledError) as error:
        context = {"next": next, "name": name, "error": error, "is_new": False}
        return render_template(request, "accounts/login.html", status=get_error_status(error), **context)
    # Only a path on this server: browsers read `//host` and `/\host` as another site.
    return redirect_with_session(request, backend, secret, next if re.fullmatch(r"/(?![/\\])[!-~]*", next) else "/")


@router.post("/logout")
def log_out(request: Request, backend: BackendDependency) -> Response:
    with backend.write() as session:
        sessions.log_out(session, secret=request.cookies.get(LOGIN_COOKIE, ""))
    response = redirect_to(request, "/login")
    response.delete_cookie(LOGIN_COOKIE)
    return response


@router.get("/account")
def show_account(request: Request, backend: BackendDependency, actor: CurrentUser, changed: bool = False) -> Response:
    with backend.read() as session:
        tokens = credentials.list_tokens(session, actor=actor)
        return render_template(request, "accounts/account.html", tokens=tokens, secret=None, changed=changed)


@router.post("/account/password")
def change_password(
    request: Request, backend: BackendDependency, actor: CurrentUser, old: FormField, password: FormField
) -> Response:
    secret = passwords.change_password(
        backend, actor=actor, old=old, new=password, address=_get_client_address(request)
    )
    return redirect_with_session(request, backend, secret, "/account?changed=true")


@router.post("/account/tokens")
def create_token(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    name: FormField,
    days: Annotated[int, Form(ge=0, le=credentials.MAX_TOKEN_DAYS)] = credentials.TOKEN_DAYS,
    read_only: Annotated[bool, Form()] = False,
) -> Response:
    with backend.write() as session:
        _, secret = credentials.create_token(session, actor=actor, name=name, days=days, read_only=read_only)
        tokens = credentials.list_tokens(session, actor=actor)
    return render_template(request, "accounts/tokens.html", tokens=tokens, secret=secret)


@router.delete("/account/tokens/{token_id}")
def revoke_token(request: Request, backend: BackendDependency, actor: CurrentUser, token_id: Id) -> Response:
    with backend.write() as session:
        credentials.revoke_token(session, actor=actor, token_id=token_id)
        tokens = credentials.list_tokens(session, actor=actor)
    return render_template(request, "accounts/tokens.html", tokens=tokens, secret=None)


def redirect_with_session(request: Request, backend: Backend, secret: str, path: str) -> Response:
    response = redirect_to(request, path)
    is_https = request.url.scheme == "https" or backend.settings.public_url.startswith("https:")
    lifetime_s = int(sessions.SESSION_LIFETIME.total_seconds())
    response.set_cookie(LOGIN_COOKIE, secret, max_age=lifetime_s, httponly=True, samesite="lax", secure=is_https)
    return response


def _get_client_address(request: Request) -> str:
    return request.client.host if request.client else ""
