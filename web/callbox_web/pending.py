"""The progress page that is shown while a job prepares another page or a download."""

from collections.abc import Callable

from fastapi import Request, Response
from sqlalchemy.orm import Session

from callbox.api.pending import read_when_ready
from callbox.api.schemas import JobOut
from callbox.storage.backend import Backend
from callbox_web.rendering import render_template

COUNTING_TITLE = "Counting the project's annotations"


def render_aggregate_page(
    request: Request, backend: Backend, render_page: Callable[[Session], Response], *, download: bool = False
) -> Response:
    """Render a page that needs aggregates, or the progress page while a job computes them."""
    return render_if_pending(request, read_when_ready(backend, render_page), COUNTING_TITLE, download=download)


def render_if_pending(request: Request, response: Response, title: str, *, download: bool = False) -> Response:
    """Return `response`, or the progress page if it is a 202 job, which a browser would show as JSON."""
    if response.status_code != 202:
        return response
    job = JobOut.model_validate_json(bytes(response.body))
    page = render_template(request, "pending.html", status=202, title=title, job=job, download=download)
    page.headers["Refresh"] = "1"
    return page
