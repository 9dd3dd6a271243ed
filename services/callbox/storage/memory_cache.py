"""Arrays that a process caches between requests, and the data versions that validate them."""

from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any, NamedTuple, Protocol, TypeVar, cast

from cachetools import LRUCache
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from callbox.storage.tables import DataVersionShard

MAX_BYTES = 200_000_000


class DataVersions(NamedTuple):
    """A project's versions. Each increases with every transaction that changes its rows."""

    # Any insert, update or delete of a recording.
    recordings: int = 0
    # A recording enters or leaves the project.
    membership: int = 0
    # Any insert, update or delete of a speech span.
    speech: int = 0


def load_data_versions(session: Session, project_id: int) -> DataVersions:
    query = select(DataVersionShard.name, func.sum(DataVersionShard.counter)).filter_by(project_id=project_id)
    return DataVersions(**{name: int(total) for name, total in session.execute(query.group_by(DataVersionShard.name))})


class _HasId(Protocol):
    @property
    def id(self) -> int: ...


class _HasSize(Protocol):
    @property
    def nbytes(self) -> int: ...


Value = TypeVar("Value", bound=_HasSize)

_entries: LRUCache[Hashable, tuple[object, Any]] = LRUCache(MAX_BYTES, getsizeof=lambda entry: entry[1].nbytes)
_lock = Lock()


class CacheEntry:
    """One cached value of `project`, with its version. Requests share the value, so none may modify it."""

    def __init__(self, session: Session, project: _HasId, *name: Hashable) -> None:
        self._session = session
        # The dialect identifies the database: all of its engines share one, whereas their pool can be replaced.
        self._key = (session.get_bind().dialect, project.id, *name)

    def get(self, version: object) -> Any:
        """Return the value that was stored with exactly `version`, or None."""
        with _lock:
            entry = self._session.info.get(self._key) or _entries.get(self._key)
        return entry[1] if entry and entry[0] == version else None

    def put(self, version: object, value: Value) -> Value:
        """Replace the value, evicting the least recently used entries beyond `MAX_BYTES`."""
        if self._session.get_bind().get_execution_options().get("writes"):
            # It may reflect uncommitted rows, whose version another transaction can also reach, so it is not shared.
            self._session.info[self._key] = version, value
            return value
        with _lock:
            if value.nbytes <= MAX_BYTES:
                _entries[self._key] = version, value
            else:
                _entries.pop(self._key, None)
        return value

    def get_or_compute(self, version: object, compute_value: Callable[[], Value]) -> Value:
        value = self.get(version)
        return self.put(version, compute_value()) if value is None else cast(Value, value)
