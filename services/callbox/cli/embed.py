"""`callbox embed`: compute embeddings from audio files, without a server."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from callbox.cli.local import exit_with_error, load_settings
from callbox.cli.progress import show_progress_bar
from callbox.learning.embedders.catalogue import EmbedderName

if TYPE_CHECKING:
    from callbox.learning.embedders.embedder import Embedder


def embed_recordings(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Recordings, or folders of them.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT.npz", help="Where to write the arrays.")],
    embedder: Annotated[EmbedderName, typer.Option(help="`spectral` needs no download.")] = "birdnet",
    overlap: Annotated[float, typer.Option(min=0, max=0.95, help="The share of a window that the next repeats.")] = 0,
    speed: Annotated[float, typer.Option(min=0.01, max=20, help="0.1 slows bats down to where birds are.")] = 1,
    channel: Annotated[int, typer.Option(min=1, help="The channel to use, counted from 1.")] = 1,
    threads: Annotated[int | None, typer.Option(min=1, max=256, show_default="all cores")] = None,
) -> None:
    """Embed recordings in 3 s windows, and write the arrays `embeddings`, `file` and `start_s`.

    A file that cannot be read is named and left out, and the exit status is then 1.
    """
    started_at = time.perf_counter()
    if output.suffix.lower() != ".npz" or output.is_dir():
        exit_with_error(f"The output must be a file whose name ends in .npz, and {output} is not.")
    if not output.parent.is_dir():
        exit_with_error(f"The folder {output.parent} does not exist.")
    if missing := [str(path) for path in paths if not path.exists()]:
        exit_with_error(f"No such file or folder: {', '.join(missing)}")

    from callbox.audio.io.discovery import find_audio
    from callbox.learning.embedders.archive import write_archive
    from callbox.learning.embedders.files import EmbeddedFile, embed_files
    from callbox.learning.windows import WindowGrid

    durations_s: list[float] = []
    failed: list[object] = []

    def report_error(path: object, message: object) -> None:
        failed.append(path)
        print(f"{path}: {message}", file=sys.stderr)

    audio_paths = list(
        dict.fromkeys(find_audio(paths, on_error=lambda error: report_error(error.filename, error.strerror)))
    )
    if not audio_paths:
        exit_with_error("No recordings were found there.")
    grid = WindowGrid.from_settings(speed=speed, overlap=overlap, channel=channel - 1)
    model = load_embedder_or_exit(embedder, threads)

    def iter_embedded_files(show_progress: Callable[[float], None]) -> Iterator[EmbeddedFile]:
        done = 0
        with closing(
            embed_files(audio_paths, model, grid, on_progress=lambda share: show_progress(done + share))
        ) as results:
            for result in results:
                show_progress(done := done + 1)
                if not isinstance(result, EmbeddedFile):
                    report_error(result.path, result.error_message)
                elif channel > result.info.channels:
                    # The archive does not record the channel, so it must hold only the requested one.
                    report_error(
                        result.path, f"There is no channel {channel}: the recording has {result.info.channels}."
                    )
                else:
                    durations_s.append(result.duration_s)
                    yield result

    try:
        with show_progress_bar("Embedding", len(audio_paths)) as show_progress:
            row_count = write_archive(output, iter_embedded_files(show_progress), dimensions=model.dimensions)
    except OSError as error:
        exit_with_error(f"{output} cannot be written: {error.strerror}.")
    if not row_count:
        exit_with_error("No recording could be read, so nothing was written.")
    typer.echo(
        f"Wrote {row_count:,} windows from {len(durations_s):,} of {len(audio_paths):,} recordings to {output}, "
        f"at {sum(durations_s) / (time.perf_counter() - started_at):,.0f}x real time."
    )
    if failed:
        raise typer.Exit(1)


def load_embedder_or_exit(name: EmbedderName, threads: int | None) -> "Embedder":
    from callbox.cli.models import ensure_birdnet
    from callbox.learning.embedders.birdnet.install import ModelUnavailableError
    from callbox.learning.embedders.loader import load_embedder

    settings = load_settings()
    if name == "birdnet":
        ensure_birdnet(settings)
    try:
        return load_embedder(
            name,
            models_dir=settings.models_dir,
            birdnet_path=settings.birdnet_path,
            threads=threads or settings.embed_threads,
            provider=settings.onnx_provider,
        )
    except ModelUnavailableError as error:
        exit_with_error(str(error))
