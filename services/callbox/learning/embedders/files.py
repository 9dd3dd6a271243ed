"""Embed many files in one pipeline, so that no core idles while a file opens, decodes or ends."""

from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float

from callbox.audio.io.reader import AudioInfo, open_file
from callbox.learning.embedders.embedder import Embedder
from callbox.learning.embedders.stream import Source, embed_sources, map_ahead
from callbox.learning.windows import WindowGrid


@dataclass(frozen=True)
class EmbeddedFile:
    path: Path
    info: AudioInfo
    start_s: Float[np.ndarray, "windows"]
    batches: list[Float[np.ndarray, "_ dimensions"]]

    @property
    def duration_s(self) -> float:
        return self.info.duration_s


@dataclass(frozen=True)
class FailedFile:
    path: Path
    error_message: str


def embed_files(
    paths: Iterable[Path], embedder: Embedder, grid: WindowGrid, *, on_progress: Callable[[float], None] | None = None
) -> Generator[EmbeddedFile | FailedFile, None, None]:
    """Yield each file's result or failure, in order. `on_progress` gets the completed fraction of that file."""
    unfinished: dict[Source, tuple[Path, ExitStack]] = {}

    def open_source(path: Path) -> Source:
        source, resources = Source(records_os_errors=True), ExitStack()
        unfinished[source] = path, resources
        with source.record_errors():
            source.audio = resources.enter_context(open_file(path))
            source.windows = range(grid.count_windows(source.audio.info.duration_s))
        return source

    def close_source(source: Source) -> None:
        unfinished.pop(source)[1].close()

    batches = []
    try:
        with (
            # Two decoder threads would contend for the GIL at every frame, and be slower than one.
            ThreadPoolExecutor(1) as decoder,
            closing(map_ahead(decoder, open_source, paths, ahead=3)) as opened,
            closing(embed_sources(opened, embedder, grid)) as embedded,
        ):
            for part, vectors in embedded:
                batches.append(vectors)
                if on_progress:
                    on_progress(1 if part.is_last else part.windows.stop / len(part.source.windows))
                if part.is_last:
                    result = _build_result(unfinished[part.source][0], part.source, grid, batches)
                    # On another thread, where Ctrl-C cannot interrupt the removal of a working copy.
                    decoder.submit(close_source, part.source)
                    yield result
                    batches = []
    finally:
        for source in list(unfinished):
            close_source(source)


def _build_result(path: Path, source: Source, grid: WindowGrid, batches: list[np.ndarray]) -> EmbeddedFile | FailedFile:
    if source.error or not source.audio:
        return FailedFile(path, str(source.error))
    return EmbeddedFile(path, source.audio.info, grid.get_starts(source.audio.info.duration_s), batches)
