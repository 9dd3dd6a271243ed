"""Blob garbage collection. The references are the values of the `BlobKeyType` columns."""

from collections.abc import Collection, Iterator
from datetime import timedelta
from typing import Any

from sqlalchemy import Column, Connection, Select, select

from callbox.storage.backend import Backend
from callbox.storage.migrate import NewerDatabaseError, is_schema_current
from callbox.storage.schema import Base, BlobKeyType, get_utc_now

# A blob is put before the row that refers to it is written.
_GRACE_PERIOD = timedelta(days=1)
_ROWS_PER_FETCH = 5000


def build_reference_queries() -> Iterator[tuple[Column[Any], Select[str]]]:
    """Yield each blob key column with a query for its keys. Every feature's tables must have been imported."""
    for table in Base.metadata.sorted_tables:
        for column in table.columns:
            if isinstance(column.type, BlobKeyType):
                query = select(column).where(column != "").execution_options(yield_per=_ROWS_PER_FETCH)
                if column.type.unless_set:
                    query = query.where(table.columns[column.type.unless_set].is_(None))
                yield column, query


def load_referenced_keys(connection: Connection) -> set[str]:
    if not is_schema_current(connection):
        # A newer schema may hold references in columns that this version does not know.
        raise NewerDatabaseError("The database schema is that of another Callbox version. Upgrade every process.")
    return {key for _, query in build_reference_queries() for key in connection.scalars(query)}


def describe_references(connection: Connection, keys: Collection[str]) -> list[str]:
    """Return one line for each row that refers to a blob in `keys`."""
    if not keys:
        return []
    lines = []
    for column, query in build_reference_queries():
        table = column.table
        id_columns = [
            id_column
            for id_column in table.columns
            if id_column.primary_key or id_column.name in ("project_id", "name")
        ]
        for key, *values in connection.execute(query.add_columns(*id_columns).order_by(*table.primary_key)):
            if key in keys:
                row = ", ".join(
                    f"{id_column.name}={value!r}" for id_column, value in zip(id_columns, values, strict=True)
                )
                lines.append(f"{table.name} ({row}): {column.name} {key}")
    return lines


def remove_unused_blobs(backend: Backend, *, grace: timedelta = _GRACE_PERIOD) -> int:
    """Delete the unreferenced blobs that are older than `grace`, and return the bytes freed."""
    stored_before = get_utc_now() - grace
    with backend.read() as session:
        in_use = load_referenced_keys(session.connection())
    return backend.blobs.remove_unused(in_use, stored_before=stored_before)
