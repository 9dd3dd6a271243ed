"""Template rendering, and the filters that format numbers."""

from typing import Any

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined


def format_duration(seconds: float) -> str:
    """Format a duration in its two largest units."""
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    if hours:
        return f"{hours:,} h {minute} min" if minute and hours < 100 else f"{hours:,} h"
    if minute:
        return f"{minute} min {second} s" if second and minute < 10 else f"{minute} min"
    return f"{abs(round(seconds, 4)):.2g} s" if seconds < 10 else f"{second} s"


def format_offset(seconds: float) -> str:
    """Format an offset in a recording as 1:02:03.5 or 2:03.5."""
    minutes, second = divmod(round(seconds, 1), 60)
    hours, minute = divmod(int(minutes), 60)
    return f"{hours}:{minute:02}:{second:04.1f}" if hours else f"{minute}:{second:04.1f}"


def format_count(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


templates = Environment(
    loader=PackageLoader("callbox_web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters.update(
    duration=format_duration, position=format_offset, counted=format_count, thousands="{:,}".format
)


def is_htmx(request: Request) -> bool:
    return "hx-request" in request.headers


def render_template(request: Request, template: str, /, *, status: int = 200, **context: Any) -> HTMLResponse:
    """Render a page or a fragment. One that shows `project` gets that project's tabs."""
    shared = {"request": request, "actor": getattr(request.state, "actor", None), "project": None}
    return HTMLResponse(templates.get_template(template).render(shared | context), status)


def redirect_to(request: Request, path: str) -> Response:
    """Redirect the browser to `path`, after a plain form or an htmx request."""
    return Response(headers={"HX-Redirect": path}) if is_htmx(request) else RedirectResponse(path, 303)
