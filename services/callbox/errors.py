"""The client errors that use cases raise. Each message tells the user what happened and what to do."""

from typing import Any


class ClientError(Exception):
    # A stable, kebab-case name for the cause, which becomes the problem's `type`. Subclasses give the default.
    code: str

    def __init__(self, message: str, *, code: str | None = None, **details: Any) -> None:
        super().__init__(message)
        self.code = code or self.code
        # Extension members of the problem document, such as the current state behind a conflict.
        self.details = details


class UnauthenticatedError(ClientError):
    code = "not-logged-in"


class ForbiddenError(ClientError):
    code = "forbidden"


class NotFoundError(ClientError):
    """Also raised for a resource in a project that the caller is not a member of."""

    code = "not-found"


class ConflictError(ClientError):
    code = "conflict"


class TooLargeError(ClientError):
    code = "too-large"


class InvalidError(ClientError):
    code = "invalid"


class ThrottledError(ClientError):
    code = "throttled"
