"""Answer a retry that has the same `Idempotency-Key` header with the first response, without applying it again.

The database decides whether a request was applied. Responses stay in memory only, because some hold new secrets.
"""

import hashlib
from dataclasses import dataclass, field

import anyio
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from callbox.storage.idempotency import DuplicateRequestError, IdempotentRequest, current_request
from callbox_web.problems import build_problem_response

_MAX_CACHED_RESPONSES = 256
_MAX_RESPONSE_BYTES = 256 * 1024


@dataclass
class _Exchange:
    """A response, and the digest of its request's JSON body. A form's body may differ between attempts."""

    body_digest: "hashlib._Hash" = field(default_factory=hashlib.sha256)
    is_body_read: bool = False
    messages: list[Message] = field(default_factory=list)
    response_bytes: int = 0

    @property
    def is_replayable(self) -> bool:
        """Whether the response is complete, and not a server error that a retry should get past."""
        return len(self.messages) > 1 and self.messages[0]["status"] < 500 and not self.messages[-1].get("more_body")


class IdempotencyMiddleware:
    """Runs after `AuthenticationMiddleware`, which identifies the user, and after `BodyLimitMiddleware`."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._running: dict[str, anyio.Event] = {}
        self._finished: dict[str, _Exchange] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        digest = _compute_request_digest(Request(scope)) if scope["type"] == "http" else None
        if digest is None:
            await self._app(scope, receive, send)
            return
        while digest in self._running:
            await self._running[digest].wait()
        if exchange := self._finished.get(digest):
            await _replay_response(exchange, Request(scope, receive), send)
            return
        self._running[digest] = anyio.Event()
        try:
            await self._run_request(digest, scope, receive, send)
        except DuplicateRequestError:
            detail = "That request was received before, so it was not applied again. Reload to see its result."
            response = build_problem_response(Request(scope), 409, detail, code="request-already-applied")
            await response(scope, receive, send)
        finally:
            self._running.pop(digest).set()

    async def _run_request(self, digest: str, scope: Scope, receive: Receive, send: Send) -> None:
        request, exchange = IdempotentRequest(digest), _Exchange()
        is_json = Request(scope).headers.get("content-type", "").startswith("application/json")

        async def receive_and_hash() -> Message:
            message = await receive()
            if is_json and message["type"] == "http.request":
                exchange.body_digest.update(message.get("body", b""))
                exchange.is_body_read = not message.get("more_body")
            return message

        async def record_and_send(message: Message) -> None:
            exchange.response_bytes += len(message.get("body", b""))
            if exchange.response_bytes <= _MAX_RESPONSE_BYTES:
                exchange.messages.append(dict(message))
            await send(message)

        token = current_request.set(request)
        try:
            await self._app(scope, receive_and_hash, record_and_send)
        finally:
            current_request.reset(token)
        if request.is_committed and exchange.is_replayable:
            self._finished[digest] = exchange
            if len(self._finished) > _MAX_CACHED_RESPONSES:
                del self._finished[next(iter(self._finished))]


def _compute_request_digest(request: Request) -> str | None:
    key, actor = request.headers.get("idempotency-key"), request.state.actor
    if not key or actor is None or request.method in ("GET", "HEAD", "OPTIONS"):
        return None
    identity = actor.id, request.method, request.scope["path"], request.scope["query_string"], key
    return hashlib.sha256(repr(identity).encode()).hexdigest()


async def _replay_response(exchange: _Exchange, request: Request, send: Send) -> None:
    if exchange.is_body_read and hashlib.sha256(await request.body()).digest() != exchange.body_digest.digest():
        detail = "This Idempotency-Key was used for a request with another body. Send a new key."
        response = build_problem_response(request, 422, detail, code="idempotency-key-reused")
        await response(request.scope, request.receive, send)
        return
    start, *body_messages = exchange.messages
    await send({**start, "headers": [*start["headers"], (b"idempotent-replayed", b"true")]})
    for message in body_messages:
        await send(message)
