"""Distinguish transient infrastructure errors from errors in the job or request itself."""

import errno
import sqlite3

from sqlalchemy.exc import OperationalError

DISK_FULL = "The server's disk is full."
DATABASE_UNAVAILABLE = "The database is busy, full or out of reach."

_DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def describe_transient_error(error: BaseException | None) -> str | None:
    """Return a message if `error`, or an error in its `__cause__` chain, is transient; otherwise None."""
    if isinstance(error, OSError) and error.errno in _DISK_FULL_ERRNOS:
        return DISK_FULL
    # SQLite raises the same class for an invalid query as for a full disk.
    if isinstance(error, OperationalError) and getattr(error.orig, "sqlite_errorcode", None) != sqlite3.SQLITE_ERROR:
        return DATABASE_UNAVAILABLE
    return describe_transient_error(error.__cause__) if error else None
