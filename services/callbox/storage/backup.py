"""Back up and restore a whole installation as one file, portable between SQLite and Postgres.

It is a zip of `callbox.json`, `tables/NAME.jsonl` (a line of column names, then a line per row) and `blobs/KEY`.
If a blob was found damaged while it was copied, `damaged.json` lists its key.
"""

import base64
import hashlib
import json
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime, time
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any
from uuid import UUID

from alembic.migration import MigrationContext
from sqlalchemy import (
    JSON,
    Column,
    Connection,
    Date,
    DateTime,
    LargeBinary,
    MetaData,
    Table,
    Time,
    Uuid,
    bindparam,
    func,
    select,
    update,
)

from callbox.storage.backend import Backend
from callbox.storage.blob_gc import describe_references, load_referenced_keys
from callbox.storage.blobs import CHUNK_BYTES
from callbox.storage.migrate import list_schema_revisions, upgrade_schema
from callbox.storage.schema import Base
from callbox.storage.tables import BlobChunk, DataVersionShard, StoredBlob

FORMAT_VERSION = 1
_MANIFEST = "callbox.json"
_DAMAGED_KEYS = "damaged.json"
# Blobs are archived as files, whichever store holds them, and worker heartbeats belong to one installation.
_EXCLUDED_TABLES = {"alembic_version", "worker_sightings", StoredBlob.__tablename__, BlobChunk.__tablename__}
# The triggers start new data versions as the rows are restored.
_EXCLUDED_TABLES.add(DataVersionShard.__tablename__)
_ROW_BATCH_SIZE = 5000


class BackupError(Exception):
    pass


class MissingBlobsError(BackupError):
    """Everything was written or restored, except the blobs that `references` describe."""

    def __init__(self, summary: str, references: list[str]) -> None:
        super().__init__("\n  ".join([summary, *references]))


def write_backup(backend: Backend, path: Path) -> None:
    """Write a consistent snapshot of the database, and its blobs, to `path`. Concurrent writes may continue.

    If blobs are missing or damaged, write the rest without replacing a file at `path`, and raise `MissingBlobsError`.
    """
    with backend.database.engine.connect() as connection:
        # Under another user or without the server's settings, this would replace a good backup with an empty one.
        if _is_unused(connection):
            raise BackupError(
                f"There are no accounts or projects in {backend.database.engine.url!r}, so nothing was written. "
                "Run this as the server's user, with its settings."
            )
    partial_path = path.with_name(f"{path.name}.part")
    try:
        # It holds private recordings and password hashes.
        with os.fdopen(os.open(partial_path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                missing_keys = _write_blobs(backend, archive, _write_tables(backend, archive))
            file.flush()
            os.fsync(file.fileno())
        # The earlier backup may hold the only copy of what is missing.
        keeps_earlier = bool(missing_keys) and path.exists()
        output_path = path.with_stem(f"{path.stem}.incomplete") if keeps_earlier else path
        partial_path.replace(output_path)
    finally:
        partial_path.unlink(missing_ok=True)
    if missing_keys:
        with backend.read() as session:
            references = describe_references(session.connection(), missing_keys)
        earlier = f"The earlier {path} was kept. " if keeps_earlier else ""
        raise MissingBlobsError(
            f"{earlier}The backup {output_path} is incomplete. Stored files that are missing or damaged "
            f"({len(missing_keys):,}):",
            references,
        )


def restore_backup(backend: Backend, path: Path) -> None:
    """Restore `path` atomically into an installation without accounts or projects, and migrate it to this version.

    If the backup lacks blobs that its rows refer to, restore the rest and raise `MissingBlobsError`.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format"] > FORMAT_VERSION or manifest["schema"] not in list_schema_revisions():
                raise BackupError("This backup was written by a newer Callbox. Upgrade Callbox to restore it.")
            # Load the rows into the backup's schema revision, so that the migrations convert them.
            with backend.database.writing_engine.begin() as connection:
                _require_empty(connection)
                _reflect_tables(connection).drop_all(connection)
                upgrade_schema(connection, manifest["schema"])
            _restore_blobs(backend, archive)
            with backend.database.writing_engine.begin() as connection:
                # A running server may have scheduled its clean-up job meanwhile.
                connection.exec_driver_sql("DELETE FROM jobs")
                for table in _list_backup_tables(connection):
                    with archive.open(f"tables/{table.name}.jsonl") as member:
                        _load_table(connection, table, map(json.loads, member))
                upgrade_schema(connection)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError) as error:
        raise BackupError(f"{path} is not a whole Callbox backup ({error}).") from error
    with backend.read() as session:
        missing_keys = {key for key in load_referenced_keys(session.connection()) if not backend.blobs.has(key)}
        references = describe_references(session.connection(), missing_keys)
    if missing_keys:
        raise MissingBlobsError(
            f"{path} was restored, but it is incomplete. Stored files that it lacks ({len(missing_keys):,}):",
            references,
        )


def _write_tables(backend: Backend, archive: zipfile.ZipFile) -> set[str]:
    with backend.read() as session:
        connection = session.connection()
        schema = MigrationContext.configure(connection).get_current_revision()
        archive.writestr(
            _MANIFEST, json.dumps({"format": FORMAT_VERSION, "schema": schema, "callbox": version("callbox")})
        )
        encode = json.JSONEncoder(default=_encode_value).encode
        for table in _list_backup_tables(connection):
            rows = connection.execute(
                select(table).order_by(*table.primary_key).execution_options(yield_per=_ROW_BATCH_SIZE)
            )
            with archive.open(f"tables/{table.name}.jsonl", "w", force_zip64=True) as member:
                member.write(f"{encode(table.columns.keys())}\n".encode())
                for row_batch in rows.partitions():
                    member.write("".join(f"{encode(tuple(row))}\n" for row in row_batch).encode())
        return load_referenced_keys(connection)


def _write_blobs(backend: Backend, archive: zipfile.ZipFile, keys: set[str]) -> set[str]:
    """Return the keys of the blobs that are missing, or whose content does not match their key."""
    missing_keys = set()
    for key in sorted(keys):
        digest = hashlib.sha256()
        # Uncompressed, because audio does not deflate.
        with (
            suppress(FileNotFoundError),
            backend.blobs.open(key) as blob,
            archive.open(zipfile.ZipInfo(f"blobs/{key}"), "w", force_zip64=True) as member,
        ):
            while chunk := blob.read(CHUNK_BYTES):
                digest.update(chunk)
                member.write(chunk)
        if digest.hexdigest() != key:
            missing_keys.add(key)
    written_keys = {name.removeprefix("blobs/") for name in archive.namelist()}
    if damaged_keys := missing_keys & written_keys:
        archive.writestr(_DAMAGED_KEYS, json.dumps(sorted(damaged_keys)))
    return missing_keys | (keys - written_keys)


def _reflect_tables(connection: Connection) -> MetaData:
    """Read the tables from the database itself, whichever version wrote it."""
    metadata = MetaData()
    metadata.reflect(connection)
    return metadata


def _list_backup_tables(connection: Connection) -> list[Table]:
    return [table for table in _reflect_tables(connection).sorted_tables if table.name not in _EXCLUDED_TABLES]


def _require_empty(connection: Connection) -> None:
    tables = _reflect_tables(connection).tables
    if foreign := sorted(tables.keys() - Base.metadata.tables.keys() - _EXCLUDED_TABLES):
        raise BackupError(f"This database has a table that is not Callbox's: {foreign[0]}. Restore into an empty one.")
    if not _is_unused(connection):
        raise BackupError("This installation has accounts or projects already. Restore into an empty one.")


def _is_unused(connection: Connection) -> bool:
    tables = _reflect_tables(connection).tables
    return not any(connection.execute(select(tables[name]).limit(1)).first() for name in ("users", "projects"))


def _restore_blobs(backend: Backend, archive: zipfile.ZipFile) -> None:
    names = archive.namelist()
    damaged_keys = set(json.loads(archive.read(_DAMAGED_KEYS)) if _DAMAGED_KEYS in names else [])
    if not backend.settings.blobs_in_database:
        # Without it, a backup that lacks every blob would look like a changed blob store.
        backend.blob_directory.mkdir(exist_ok=True)
    for name in names:
        if name.startswith("blobs/") and name.removeprefix("blobs/") not in damaged_keys:
            with archive.open(name) as member:
                if backend.blobs.put(member).key != name.removeprefix("blobs/"):  # type: ignore[arg-type]
                    raise BackupError(f"The backup is damaged: {name} is not what was stored.")


def _load_table(connection: Connection, table: Table, lines: Iterator[list[Any]]) -> None:
    decoders = {name: _get_decoder(table.columns[name]) for name in next(lines)}
    # A row may point to a later row of its own table, so those columns are set last.
    self_references = [key.parent.name for key in table.foreign_keys if key.column.table is table]
    deferred_updates = []
    while line_batch := list(islice(lines, _ROW_BATCH_SIZE)):
        rows = [
            {
                name: None if value is None else decode(value)
                for (name, decode), value in zip(decoders.items(), line, strict=True)
            }
            for line in line_batch
        ]
        deferred_updates += [
            {"row_id": row["id"]} | {name: row[name] for name in self_references}
            for row in rows
            if any(map(row.get, self_references))
        ]
        connection.execute(table.insert(), [row | dict.fromkeys(self_references) for row in rows])
    if deferred_updates:
        connection.execute(update(table).where(table.c.id == bindparam("row_id")), deferred_updates)
    if connection.dialect.name == "postgresql" and (id_column := table.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(table.name, id_column.name)
        connection.execute(select(func.setval(sequence, func.coalesce(func.max(id_column), 0) + 1, False)))


def _encode_value(value: date | time | UUID | bytes) -> str:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.hex if isinstance(value, UUID) else value.isoformat()


def _get_decoder(column: Column[Any]) -> Callable[[Any], Any]:
    if isinstance(column.type, JSON):
        column.type.none_as_null = True
    decoders: dict[type, Callable[[Any], Any]] = {
        DateTime: datetime.fromisoformat,
        Date: date.fromisoformat,
        Time: time.fromisoformat,
        Uuid: UUID,
        LargeBinary: base64.b64decode,
    }
    return next(
        (decode for column_type, decode in decoders.items() if isinstance(column.type, column_type)),
        lambda value: value,
    )
