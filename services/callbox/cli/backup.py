from pathlib import Path
from typing import Annotated

import typer

from callbox.cli.local import exit_with_error, open_local_backend


def create_backup(file: Annotated[Path, typer.Argument(dir_okay=False)]) -> None:
    """Write the database, uploaded audio and models to one file. People can go on working meanwhile."""
    from callbox.storage.backup import BackupError, write_backup
    from callbox.storage.blob_store_check import check_blob_store

    # Back up the database even if its blob store is unavailable.
    with open_local_backend(check_blobs=False) as backend:
        try:
            write_backup(backend, file)
        except BackupError as error:
            typer.echo(str(error), err=True)
            check_blob_store(backend)
            raise typer.Exit(1) from error
        except OSError as error:
            exit_with_error(f"Could not write {file}: {error.strerror}.")
    typer.echo(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB). Folders registered in place are not in it.")


def restore_installation(file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)]) -> None:
    """Fill an empty installation from a backup, on SQLite or Postgres, whichever wrote it."""
    from callbox.storage.backup import BackupError, restore_backup

    with open_local_backend() as backend:
        try:
            restore_backup(backend, file)
        except BackupError as error:
            exit_with_error(str(error))
        except OSError as error:
            exit_with_error(f"Could not restore {file}: {error.strerror}.")
    typer.echo(f"Restored {file}.")
