"""The health check and the API's own documentation."""

from fastapi import APIRouter, Request, Response
from sqlalchemy import select

from callbox.api.dependencies import BackendDependency
from callbox_web.middleware.authentication import API_PREFIX
from callbox_web.rendering import render_template

router = APIRouter()


@router.get("/healthz")
def get_health(backend: BackendDependency) -> dict[str, str]:
    with backend.read() as session:
        session.execute(select(1))
    return {"status": "ok"}


@router.get("/docs")
@router.get(f"{API_PREFIX}/docs")
def show_api_docs(request: Request) -> Response:
    return render_template(request, "api_docs.html")
