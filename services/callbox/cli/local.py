"""Settings and storage for the commands that run on the server's host."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, NoReturn

import typer

if TYPE_CHECKING:
    from callbox.settings import Settings
    from callbox.storage.backend import Backend


def exit_with_error(message: str) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(1)


def load_settings() -> "Settings":
    from pydantic import ValidationError

    from callbox.settings import Settings

    try:
        return Settings()
    except ValidationError as error:
        exit_with_error(
            "\n".join(f"CALLBOX_{str(detail['loc'][0]).upper()}: {detail['msg']}." for detail in error.errors())
        )


@contextmanager
def open_local_backend(*, check_blobs: bool = True) -> Iterator["Backend"]:
    """Open and migrate the configured storage. On a `ClientError` or a storage error, exit with its message."""
    from sqlalchemy.exc import OperationalError

    from callbox.errors import ClientError
    from callbox.features.registry import import_tables
    from callbox.storage.backend import Backend
    from callbox.storage.blob_store_check import BlobStoreChangedError, check_blob_store
    from callbox.storage.database import UnsupportedDatabaseError
    from callbox.storage.migrate import NewerDatabaseError, migrate_database

    import_tables()
    try:
        with closing(Backend(load_settings())) as backend:
            migrate_database(backend.database)
            if check_blobs:
                check_blob_store(backend)
            yield backend
    except (
        ClientError,
        NewerDatabaseError,
        UnsupportedDatabaseError,
        BlobStoreChangedError,
        PermissionError,
    ) as error:
        exit_with_error(str(error))
    except OperationalError as error:
        exit_with_error(f"Could not use the database: {error.orig}")


def check_worker_blob_store() -> None:
    """Exit if the settings name the wrong blob store. This neither migrates nor requires a reachable database."""
    from sqlalchemy.exc import OperationalError

    from callbox.features.registry import import_tables
    from callbox.storage.backend import Backend
    from callbox.storage.blob_store_check import BlobStoreChangedError, check_blob_store
    from callbox.storage.database import UnsupportedDatabaseError

    import_tables()
    try:
        with suppress(OperationalError), closing(Backend(load_settings())) as backend:
            check_blob_store(backend)
    except (BlobStoreChangedError, UnsupportedDatabaseError) as error:
        exit_with_error(str(error))
