"""Apply a request at most once, by recording it in the transaction of its first write."""

from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import delete
from sqlalchemy.orm import Session

from callbox.storage.database import build_upsert
from callbox.storage.schema import get_utc_now
from callbox.storage.tables import AppliedRequest

_RETENTION = timedelta(days=7)


class DuplicateRequestError(Exception):
    pass


@dataclass
class IdempotentRequest:
    digest: str
    is_committed: bool = False


current_request: ContextVar[IdempotentRequest | None] = ContextVar("current_request", default=None)


def record_current_request(session: Session) -> None:
    """Record `current_request`, or raise `DuplicateRequestError`. Call it before the transaction takes any lock."""
    request = current_request.get()
    if request is None or request.is_committed:
        return
    insert = build_upsert(session, AppliedRequest).values(digest=request.digest).on_conflict_do_nothing()
    if session.scalar(insert.returning(AppliedRequest.digest)) is None:
        raise DuplicateRequestError(request.digest)


def mark_current_request_committed() -> None:
    if request := current_request.get():
        request.is_committed = True


def delete_expired_requests(session: Session) -> None:
    session.execute(delete(AppliedRequest).where(AppliedRequest.created_at < get_utc_now() - _RETENTION))
