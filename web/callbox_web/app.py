"""Assemble the FastAPI application."""

import gc
import importlib
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from importlib.metadata import version
from urllib.parse import urlsplit

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer

from callbox.features.operations.maintenance import run_maintenance
from callbox.features.registry import import_routes, import_tables
from callbox.jobs.scheduler import run_scheduler
from callbox.storage.backend import Backend
from callbox_web import pages, problems
from callbox_web.middleware.authentication import API_PREFIX, AuthenticationMiddleware
from callbox_web.middleware.body_limit import BodyLimitMiddleware
from callbox_web.middleware.idempotency import IdempotencyMiddleware
from callbox_web.middleware.local_proxy import LocalProxyMiddleware
from callbox_web.static_files import FixedTypeStaticFiles

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_MAINTENANCE_DELAY_S = 600

# At Python's default threshold, a large import or export spends a quarter of its time in garbage collection.
gc.set_threshold(50_000)


class _TokenScheme(HTTPBearer):
    """Only declares the token in the OpenAPI document: `AuthenticationMiddleware` verifies it."""

    async def __call__(self) -> None:  # type: ignore[override]
        return None


def create_app(backend: Backend, *, hosts: Sequence[str] = ()) -> FastAPI:
    @asynccontextmanager
    async def run_background_threads(_: FastAPI) -> AsyncIterator[None]:
        # Delayed, so that it does not compete with the first pages.
        with run_scheduler(backend), run_maintenance(backend, initial_delay_s=_MAINTENANCE_DELAY_S):
            yield

    app = FastAPI(
        title="Callbox",
        version=version("callbox"),
        description="Send `Authorization: Bearer TOKEN`. Times are seconds from the start of the file.",
        openapi_url=f"{API_PREFIX}/openapi.json",
        docs_url=None,
        redoc_url=None,
        lifespan=run_background_threads,
    )
    app.state.backend = backend
    import_tables()
    token = Depends(_TokenScheme(scheme_name="Token"))
    for module in import_routes():
        app.include_router(module.router, prefix=API_PREFIX, responses=problems.ERROR_RESPONSES, dependencies=[token])
    for name in pages.PAGE_MODULES:
        app.include_router(importlib.import_module(f".{name}", pages.__name__).router, include_in_schema=False)
    app.mount("/static", FixedTypeStaticFiles(packages=[("callbox_web", "static")]))
    problems.register_error_handlers(app)

    settings = backend.settings
    allowed = {*_LOOPBACK, *hosts, *settings.allowed_hosts, urlsplit(settings.public_url).hostname or "localhost"}
    app.add_middleware(IdempotencyMiddleware)
    app.add_middleware(BodyLimitMiddleware)
    app.add_middleware(AuthenticationMiddleware, backend=backend, hosts={host.lower() for host in allowed})
    if settings.trusts_local_proxy:
        app.add_middleware(LocalProxyMiddleware)
    return app
