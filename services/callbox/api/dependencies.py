"""FastAPI dependencies: the backend, the current user and the paging parameters."""

from typing import Annotated

from fastapi import Depends, Query, Request

from callbox.actor import Actor
from callbox.api.pagination import MAX_PAGE_SIZE, Paging
from callbox.errors import UnauthenticatedError
from callbox.storage.backend import Backend


async def _get_paging(
    cursor: Annotated[str | None, Query(pattern=r"^[0-9]{1,9}$")] = None,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE_SIZE)] = 1000,
) -> Paging:
    return Paging(int(cursor or 0), limit)


async def _get_backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


async def _get_current_user(request: Request) -> Actor:
    """`AuthenticationMiddleware` has already rejected every unauthenticated request."""
    actor: Actor = request.state.actor
    # An open page outlives its session, and the browser would send its unsaved edits with the next user's cookie.
    if request.headers.get("callbox-user-id", str(actor.id)) != str(actor.id):
        raise UnauthenticatedError(
            "Someone else is logged in here now. Log in again to save these edits.", code="user-changed"
        )
    return actor


PagingDependency = Annotated[Paging, Depends(_get_paging)]
BackendDependency = Annotated[Backend, Depends(_get_backend)]
CurrentUser = Annotated[Actor, Depends(_get_current_user)]
