"""Embed recordings a few windows at a time on every core, so that memory does not grow with their length."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain
from typing import TypeVar

import numpy as np
from jaxtyping import Float

from callbox.audio.io.reader import Audio, AudioError
from callbox.learning.embedders.batches import SampleWindow, embed_windows, read_windows, split_windows
from callbox.learning.embedders.embedder import BATCH_WINDOWS, Embedder
from callbox.learning.windows import WindowGrid

Item = TypeVar("Item")
Result = TypeVar("Result")
Vectors = Float[np.ndarray, "windows dimensions"]

_MAX_PARTS_PER_TASK = 8


@dataclass(eq=False)
class Source:
    """The windows of one recording. A read failure sets `error`, and does not affect other sources."""

    audio: Audio | None = None
    windows: range = range(0)
    error: AudioError | None = None
    # False in a worker, where an `OSError` propagates so that the job retries after a full disk or a slow share.
    records_os_errors: bool = False

    @contextmanager
    def record_errors(self) -> Iterator[None]:
        try:
            yield
        except AudioError as error:
            self.error = error
        except OSError as error:
            if not self.records_os_errors:
                raise
            self.error = AudioError(f"The file could not be read or decoded: {error.strerror or error}.")


@dataclass(frozen=True)
class Part:
    source: Source
    windows: range

    @property
    def is_last(self) -> bool:
        return self.windows.stop == self.source.windows.stop


def embed_sources(
    sources: Iterable[Source], embedder: Embedder, grid: WindowGrid
) -> Generator[tuple[Part, Vectors], None, None]:
    """Yield the vectors in order, in at least one part per source. No core idles at the end of a recording."""
    # After freeing a block this large, glibc retains smaller ones for reuse. Otherwise it releases the FFT's scratch
    # memory after every batch, which doubles the cost of resampling.
    np.empty(30 * 2**20, np.uint8)
    embed = partial(_embed_parts, embedder, grid)
    with (
        ThreadPoolExecutor(embedder.threads) as threads,
        closing(map_ahead(threads, embed, _group_parts(sources, grid), ahead=4 * embedder.threads)) as embedded,
    ):
        yield from chain.from_iterable(embedded)


def map_ahead(
    executor: Executor, function: Callable[[Item], Result], items: Iterable[Item], *, ahead: int
) -> Generator[Result, None, None]:
    """Map in order, with at most `ahead` calls outstanding, and leave none running when the caller stops early."""
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(executor.submit(function, item))
            if len(pending) >= ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        wait([future for future in pending if not future.cancel()])


def _group_parts(sources: Iterable[Source], grid: WindowGrid) -> Iterator[list[Part]]:
    """Yield the parts of each task. Short recordings share a task until they fill whole batches."""
    task: list[Part] = []
    for part in chain.from_iterable(_split_source(source, grid) for source in sources):
        task.append(part)
        is_even = len(task) >= BATCH_WINDOWS and sum(len(member.windows) for member in task) % BATCH_WINDOWS == 0
        if len(part.windows) == BATCH_WINDOWS or not part.is_last or is_even or len(task) == _MAX_PARTS_PER_TASK:
            yield task
            task = []
    if task:
        yield task


def _split_source(source: Source, grid: WindowGrid) -> Iterable[Part]:
    if source.audio is None or not source.windows:
        return [Part(source, source.windows)]
    return (Part(source, batch) for batch in split_windows(source.audio, grid, source.windows))


def _embed_parts(embedder: Embedder, grid: WindowGrid, parts: list[Part]) -> list[tuple[Part, Vectors]]:
    read = [_read_part(part, grid) for part in parts]
    vectors = embed_windows(list(chain.from_iterable(read)), embedder)
    return list(zip(parts, np.split(vectors, list(accumulate(map(len, read)))), strict=False))


def _read_part(part: Part, grid: WindowGrid) -> list[SampleWindow]:
    if part.source.audio and part.windows and not part.source.error:
        with part.source.record_errors():
            return read_windows(part.source.audio, grid, part.windows)
    return []
