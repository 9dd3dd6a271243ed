"""Reject a request body above its route's limit, with a problem document that names the limit."""

from starlette.datastructures import Headers
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from callbox_web.problems import build_too_large_response

# Routes that take files state their own limit.
_MAX_BODY_BYTES = 8 * 1024**2


class BodyLimitMiddleware:
    """Runs after authentication: Starlette's limit would turn the 401 for a large upload into a 413."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = RequestBodyLimitMiddleware(app, _MAX_BODY_BYTES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        replaced = False

        async def send_as_problem(message: Message) -> None:
            nonlocal replaced
            if message.get("status") == 413 and Headers(raw=message["headers"])["content-type"].startswith(
                "text/plain"
            ):
                replaced = True
                await build_too_large_response(Request(scope))(scope, receive, send)
            elif not replaced:
                await send(message)

        await self._app(scope, receive, send_as_problem)
