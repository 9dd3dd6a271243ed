"""`callbox models install`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from callbox.cli.local import exit_with_error, load_settings

if TYPE_CHECKING:
    from callbox.settings import Settings


def install_model(
    source: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="PATH", help="The makers' zip, or a folder that holds the model and its labels."
        ),
    ] = None,
) -> None:
    """Download BirdNET 2.4, or take it from a file, and prepare it for use."""
    settings = load_settings()
    ensure_birdnet(settings, source=source.expanduser() if source else None)
    typer.echo(f"BirdNET 2.4 is ready in {settings.models_dir}.")
    typer.echo("If a project says that BirdNET could not be installed, press Try again there.")


def ensure_birdnet(settings: "Settings", *, source: Path | None = None) -> None:
    """Install BirdNET if it is missing, with a progress bar and its terms. Exit with the reason if that fails."""
    from callbox.learning.embedders.birdnet import install as birdnet
    from callbox.learning.embedders.birdnet.release import LICENCE_TERMS

    if birdnet.is_installed(settings.models_dir):
        return
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

    console = Console(stderr=True)
    columns = "Downloading BirdNET 2.4", BarColumn(), DownloadColumn(), TimeRemainingColumn()
    try:
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
            task = progress.add_task("", visible=False)
            birdnet.ensure_installed(
                settings.models_dir,
                source=source or settings.birdnet_path,
                url=settings.birdnet_url,
                on_progress=lambda done, total: progress.update(task, completed=done, total=total, visible=True),
            )
    except birdnet.ModelUnavailableError as error:
        exit_with_error(str(error))
    typer.echo(LICENCE_TERMS, err=True)
