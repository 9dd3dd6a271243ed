"""Convert errors to HTTP responses: RFC 9457 problems for the API, a notice or a page for browsers."""

from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from pydantic import BaseModel, ConfigDict
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import MAX_BODY_SIZE_SCOPE_KEY

from callbox import errors
from callbox.audio.errors import AudioError
from callbox.jobs.transient_errors import DISK_FULL, describe_transient_error
from callbox_web.rendering import is_htmx, render_template

_STATUSES: dict[type[Exception], int] = {
    errors.UnauthenticatedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.TooLargeError: 413,
    errors.InvalidError: 422,
    errors.ThrottledError: 429,
    AudioError: 422,
}


class Problem(BaseModel):
    model_config = ConfigDict(extra="allow")

    type: str = "about:blank"
    title: str
    status: int
    detail: str


_MEDIA_TYPE = "application/problem+json"
# The error responses of every route in the OpenAPI document.
ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "A refusal", "content": {_MEDIA_TYPE: {"schema": Problem.model_json_schema()}}}
}


def get_error_status(error: Exception) -> int:
    return next(status for kind, status in _STATUSES.items() if isinstance(error, kind))


def register_error_handlers(app: FastAPI) -> None:
    for kind in _STATUSES:
        app.add_exception_handler(kind, _handle_client_error)
    app.exception_handler(RequestValidationError)(_handle_validation_error)
    app.exception_handler(HTTPException)(_handle_http_error)
    app.add_exception_handler(OperationalError, _handle_transient_error)
    app.add_exception_handler(OSError, _handle_transient_error)
    app.add_exception_handler(Exception, _handle_unexpected_error)


def build_problem_response(request: Request, status: int, detail: str, *, code: str, **details: Any) -> Response:
    problem = Problem(
        type=f"urn:callbox:problem:{code}", title=HTTPStatus(status).phrase, status=status, detail=detail, **details
    )
    if request.scope["path"].startswith(("/api/", "/healthz")):
        headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
        return JSONResponse(problem.model_dump(mode="json"), status, headers, _MEDIA_TYPE)
    if is_htmx(request):
        response = render_template(request, "notice.html", status=status, problem=problem)
        response.headers.update({"HX-Retarget": "#notices", "HX-Reswap": "innerHTML", "HX-Reselect": ".notice"})
        return response
    if status == 401:
        next_path = request.url.path + (f"?{request.url.query}" if request.url.query else "")
        return RedirectResponse(
            f"/login?{urlencode({'next': next_path})}" if request.method == "GET" else "/login", 303
        )
    return render_template(request, "problem.html", status=status, problem=problem)


def build_too_large_response(request: Request) -> Response:
    megabytes = request.scope[MAX_BODY_SIZE_SCOPE_KEY] / 1024**2
    return build_problem_response(
        request, 413, f"That is more than the {megabytes:,.0f} MB that can be sent here at once.", code="body-too-large"
    )


async def _handle_client_error(request: Request, error: Exception) -> Response:
    code = getattr(error, "code", "audio-unreadable")
    return build_problem_response(
        request, get_error_status(error), str(error), code=code, **getattr(error, "details", {})
    )


async def _handle_validation_error(request: Request, error: RequestValidationError) -> Response:
    field_errors = [
        {"field": ".".join(map(str, item["loc"][1:] or item["loc"])), "message": item["msg"]} for item in error.errors()
    ]
    detail = "; ".join(f"{field_error['field']}: {field_error['message']}" for field_error in field_errors[:5])
    return build_problem_response(request, 422, f"{detail}.", code="field-invalid", errors=field_errors[:100])


async def _handle_http_error(request: Request, error: HTTPException) -> Response:
    if error.status_code == 413 and error.detail == "Content Too Large":
        return build_too_large_response(request)
    detail = "There is nothing at this address." if error.status_code == 404 else error.detail
    response = build_problem_response(
        request, error.status_code, detail, code=HTTPStatus(error.status_code).phrase.lower().replace(" ", "-")
    )
    response.headers.update(error.headers or {})
    return response


async def _handle_transient_error(request: Request, error: Exception) -> Response:
    if (reason := describe_transient_error(error)) is None:
        raise error
    status, code = (507, "disk-full") if reason == DISK_FULL else (503, "service-unavailable")
    return build_problem_response(request, status, f"{reason} Try again in a moment.", code=code)


async def _handle_unexpected_error(request: Request, _: Exception) -> Response:
    return build_problem_response(
        request, 500, "Something went wrong on the server. Its log has the details.", code="internal-error"
    )
