"""Install BirdNET and store its ONNX export. Heavy dependencies are imported lazily."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from callbox.learning.embedders.birdnet.release import (
    LABELS,
    MODEL,
    URL,
    ModelUnavailableError,
    PublishedFile,
    get_export_directory,
    get_originals_directory,
)

__all__ = ["ModelUnavailableError", "ensure_installed", "is_installed"]


def is_installed(models_dir: Path) -> bool:
    return get_export_directory(models_dir).is_dir()


def ensure_installed(
    models_dir: Path,
    *,
    source: Path | None,
    url: str = URL,
    on_progress: Callable[[int, int], None] | None = None,
) -> None:
    """Install BirdNET from `source`, or else from `url`, unless it is installed. Safe across processes."""
    if is_installed(models_dir):
        return
    from filelock import FileLock

    try:
        models_dir.mkdir(parents=True, exist_ok=True)
        with FileLock(models_dir / "birdnet.lock"):
            if not is_installed(models_dir):
                _export_model(models_dir, _load_original_files(models_dir, source, url, on_progress))
    except OSError as error:
        raise ModelUnavailableError(f"BirdNET cannot be saved in {models_dir}: {error.strerror}.") from error
    except ModelUnavailableError as error:
        raise ModelUnavailableError(
            f"BirdNET could not be installed. {error} Without a connection, get {URL} on any computer and run "
            "`callbox models install --from THAT.zip`. Then try again, or choose the spectral embedder, "
            "which needs no download."
        ) from error


def _load_original_files(
    models_dir: Path, source: Path | None, url: str, on_progress: Callable[[int, int], None] | None
) -> dict[PublishedFile, bytes]:
    from callbox.learning.embedders.birdnet.sources import read_published_files

    originals_directory = get_originals_directory(models_dir)
    with suppress(ModelUnavailableError):
        return read_published_files(originals_directory)
    with _create_directory_atomically(originals_directory) as directory:
        if source:
            files = read_published_files(source)
        else:
            from callbox.learning.embedders.birdnet.download import download_file

            archive = directory / "download.zip"
            download_file(url, archive, on_progress)
            files = read_published_files(archive, source_name=f"The file at {url}")
            archive.unlink()
        for published, content in files.items():
            (directory / published.name).write_bytes(content)
    return files


def _export_model(models_dir: Path, files: dict[PublishedFile, bytes]) -> None:
    from callbox.learning.embedders.birdnet.export import write_export

    with _create_directory_atomically(get_export_directory(models_dir)) as directory:
        write_export(files[MODEL], directory)
        (directory / LABELS.name).write_bytes(files[LABELS])


@contextmanager
def _create_directory_atomically(target: Path) -> Iterator[Path]:
    """Yield a directory that becomes `target` on success. The caller holds the lock, so leftovers are stale."""
    partial = target.with_name(f"{target.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    try:
        yield partial
        shutil.rmtree(target, ignore_errors=True)
        partial.rename(target)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
