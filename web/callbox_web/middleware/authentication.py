"""Check each request's host, credentials and origin (CSRF) before its body is read."""

from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from callbox.actor import Actor
from callbox.features.accounts.credentials import authenticate_secret
from callbox.features.accounts.tables import CredentialKind
from callbox.storage.backend import Backend
from callbox_web.problems import build_problem_response

API_PREFIX = "/api/v1"
LOGIN_COOKIE = "callbox_login"
# Public, but authenticated if possible: invitations are for new and for existing users.
JOIN_PATH = "/join"
PUBLIC_PATHS = frozenset(
    {
        "/healthz",
        "/readyz",
        "/login",
        "/setup",
        "/reset",
        JOIN_PATH,
        "/docs",
        f"{API_PREFIX}/docs",
        f"{API_PREFIX}/openapi.json",
    }
)
PUBLIC_PREFIXES = ("/static/",)

_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; media-src 'self' blob:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # History navigation does not revalidate, so with `no-cache` Back would show a private page after a logout.
    "Cache-Control": "no-store",
}
_STATIC_HEADERS = _HEADERS | {"Cache-Control": "private, no-cache"}


class AuthenticationMiddleware:
    def __init__(self, app: ASGIApp, *, backend: Backend, hosts: Collection[str]) -> None:
        self._app = app
        self._backend = backend
        self._hosts = hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        default_headers = _STATIC_HEADERS if scope["path"].startswith(PUBLIC_PREFIXES) else _HEADERS

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in default_headers.items():
                    headers.setdefault(name, value)
            await send(message)

        rejection = await self._check_request(Request(scope))
        await (rejection or self._app)(scope, receive, send_with_headers)

    async def _check_request(self, request: Request) -> Response | None:
        request.state.actor = None
        path = request.scope["path"]
        if _parse_host_name(request.headers.get("host", "")) not in self._hosts and path not in ("/healthz", "/readyz"):
            return build_problem_response(
                request, 400, "This host name is not allowed. Add it to CALLBOX_ALLOWED_HOSTS.", code="host-not-allowed"
            )
        if "\0" in path or b"%00" in request.scope["query_string"]:
            return build_problem_response(request, 400, "An address cannot hold a NUL character.", code="nul-in-url")

        is_public = path in PUBLIC_PATHS or path.startswith(PUBLIC_PREFIXES)
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        has_token = scheme.lower() == "bearer"
        if not is_public or path == JOIN_PATH:
            kind: CredentialKind = "token" if has_token else "login"
            secret = token.strip() if has_token else request.cookies.get(LOGIN_COOKIE)
            request.state.actor = await run_in_threadpool(self._load_actor, kind, secret) if secret else None
        actor: Actor | None = request.state.actor
        if actor is None and not is_public:
            detail = "This token is unknown, revoked or expired." if has_token else "Log in, or send an API token."
            return build_problem_response(request, 401, detail, code="not-logged-in")
        # A page GET can have side effects: the queue page leases clips.
        if actor and actor.read_only and not (request.method in _SAFE_METHODS and path.startswith(API_PREFIX)):
            return build_problem_response(
                request, 403, "This token is read-only: it can only GET from the API.", code="token-read-only"
            )
        # A browser adds the cookie to requests from any site, and never a token.
        if request.method not in _SAFE_METHODS and not has_token and not _is_same_origin(request, default=not actor):
            return build_problem_response(
                request,
                403,
                "This request did not come from a Callbox page, so it was refused.",
                code="cross-site-request",
            )
        return None

    def _load_actor(self, kind: CredentialKind, secret: str) -> Actor | None:
        with self._backend.read() as session:
            return authenticate_secret(session, kind=kind, secret=secret)


def _is_same_origin(request: Request, *, default: bool) -> bool:
    """Check the headers that a browser sets and a page cannot. Return `default` if there are none."""
    if site := request.headers.get("sec-fetch-site"):
        return site == "same-origin"
    if origin := request.headers.get("origin"):
        return origin.partition("://")[2] == request.headers.get("host")
    return default


def _parse_host_name(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None
