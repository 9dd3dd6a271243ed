"""Engines and transactions with the same semantics on SQLite and Postgres."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, Engine, create_engine, event
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.engine.interfaces import DBAPIConnection
from sqlalchemy.orm import Session

from callbox.storage.schema import Base

# The longest that a large import holds SQLite's write lock.
_BUSY_TIMEOUT_S = 120
_MAPPED_BYTES = 2**30
# libpq's format code. Importing psycopg for the constant would slow laptop mode's startup.
_BINARY_FORMAT = 1
# The first version with RETURNING.
_MIN_SQLITE_VERSION = (3, 35)


class UnsupportedDatabaseError(Exception):
    pass


def check_sqlite_version(url: str) -> None:
    if url.startswith("sqlite") and sqlite3.sqlite_version_info < _MIN_SQLITE_VERSION:
        raise UnsupportedDatabaseError(
            f"Callbox needs SQLite {'.'.join(map(str, _MIN_SQLITE_VERSION))} or newer, but this Python has SQLite "
            f"{sqlite3.sqlite_version}. Install Callbox with `uv tool install --managed-python`, "
            "or set CALLBOX_DATABASE_URL to a Postgres database."
        )


class Database:
    def __init__(self, url: str) -> None:
        check_sqlite_version(url)
        self.engine = _create_sqlite_engine(url) if url.startswith("sqlite") else _create_postgres_engine(url)
        # As on SQLite, a read transaction sees one snapshot, so it never sees a reference to a label that it lacks.
        snapshot = {} if url.startswith("sqlite") else {"isolation_level": "REPEATABLE READ"}
        self._reading_engine = self.engine.execution_options(**snapshot)
        self.writing_engine = self.engine.execution_options(writes=True)
        self.bytes_engine = self.engine if url.startswith("sqlite") else _derive_binary_engine(self.engine)

    @contextmanager
    def read(self) -> Iterator[Session]:
        with Session(self._reading_engine) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Commit on exit, or roll back on an error. Never nest two: on SQLite they would deadlock."""
        with Session(self.writing_engine, expire_on_commit=False) as session, session.begin():
            yield session


def build_upsert(session: Session, table: type[Base]) -> sqlite.Insert | postgresql.Insert:
    """Return an INSERT into `table` that accepts an ON CONFLICT clause."""
    return sqlite.insert(table) if session.get_bind().dialect.name == "sqlite" else postgresql.insert(table)


def _create_postgres_engine(url: str) -> Engine:
    engine = create_engine(url, pool_size=10, max_overflow=30, pool_pre_ping=True)

    @event.listens_for(engine, "connect")
    def configure_connection(connection: DBAPIConnection, _: object) -> None:
        # On a large project, compiling a page's query takes Postgres longer than running it.
        connection.cursor().execute("SET jit = off")
        # A host that loses power while it holds a project's lock would otherwise keep it for two hours.
        connection.cursor().execute("SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 5")
        connection.commit()

    return engine


def _derive_binary_engine(engine: Engine) -> Engine:
    """Postgres otherwise sends bytes as hexadecimal text, which takes over three times as long."""
    binary = engine.execution_options()

    @event.listens_for(binary, "before_cursor_execute")
    def request_binary_format(_: Connection, cursor: Any, *__: object) -> None:
        cursor.format = _BINARY_FORMAT

    return binary


def _create_sqlite_engine(url: str) -> Engine:
    # Connections are renewed so that workers see new statistics too.
    engine = create_engine(
        url, pool_size=10, max_overflow=-1, pool_recycle=600, connect_args={"timeout": _BUSY_TIMEOUT_S}
    )

    @event.listens_for(engine, "connect")
    def configure_connection(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA foreign_keys = ON")
        # Memory-mapped, because each write by another connection clears this connection's page cache.
        connection.execute(f"PRAGMA mmap_size = {_MAPPED_BYTES}")

    # A transaction that upgrades from a read lock to the write lock fails immediately instead of waiting.
    @event.listens_for(engine, "begin")
    def begin_transaction(connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")

    return engine
