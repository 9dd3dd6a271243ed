"""Upload missing recordings concurrently: small files in batches, large ones in resumable parts."""

import os
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import count, groupby
from pathlib import Path
from threading import Event
from typing import BinaryIO, Literal, TypeVar

from callbox.audio.io.discovery import SKIP_MESSAGES, UNSUPPORTED_SUFFIXES, SkipReason, find_audio
from callbox.audio.io.fingerprint import compute_fingerprint, compute_sha256
from callbox.client.generated import Api
from callbox.client.generated.schemas import AddedRecording, KnownRecording, RecordingOut
from callbox.client.transport import CallboxError

PART_BYTES = 16 * 2**20
# About three minutes in all: long enough for a router or the server to restart.
RETRY_WAITS_S = (0.5, 1, 2, 4, 8, 15, 30, 30, 30, 30, 30)
_FILES_PER_LOOKUP = 500
_SMALL_BYTES, _BATCH_BYTES, _BATCH_FILES = 2**20, 8 * 2**20, 50
_TRANSIENT_STATUSES = (None, 409, 502, 503, 504)
_FATAL_STATUSES = (401, 403, *_TRANSIENT_STATUSES)

Result = TypeVar("Result")


@dataclass(frozen=True)
class LocalFile:
    path: Path
    # The recording's name in the project: its path relative to the parent of the path argument.
    name: str
    size: int = 0
    problem: str | None = None


@dataclass(frozen=True)
class Sent:
    file: LocalFile
    outcome: Literal["added", "duplicate", "failed"]
    recording: RecordingOut | None = None
    problem: str | None = None


def build_upload_name(root: Path, path: Path) -> str:
    relative_path = Path(os.path.abspath(root)).name / path.relative_to(root)  # noqa: PTH100 (a link keeps its own name)
    return os.fsencode(relative_path.as_posix()).decode(errors="replace")


def list_local_files(
    paths: Iterable[Path], *, on_skip: Callable[[str, str], object] = lambda *_: None
) -> list[LocalFile]:
    """List the recordings at and under `paths`. An unreadable or unsupported file is included, with its `problem`.

    `on_skip` receives the name and the reason of every other entry.
    """
    files: dict[Path, LocalFile] = {}

    def record_unreadable(error: OSError) -> None:
        files[Path(error.filename)] = LocalFile(Path(error.filename), error.filename, problem=f"{error.strerror}.")

    def handle_skip(root: Path, path: Path, reason: SkipReason) -> None:
        if reason in UNSUPPORTED_SUFFIXES.values():
            files[path] = LocalFile(path, build_upload_name(root, path), problem=SKIP_MESSAGES[reason])
        else:
            on_skip(build_upload_name(root, path), SKIP_MESSAGES[reason])

    for root in paths:
        for path in find_audio([root], on_error=record_unreadable, on_skip=partial(handle_skip, root)):
            try:
                files.setdefault(path, LocalFile(path, build_upload_name(root, path), path.stat().st_size))
            except OSError as error:
                record_unreadable(error)
    return list(files.values())


class Uploader:
    def __init__(self, api: Api, project_id: int, *, on_bytes: Callable[[int], object] = lambda _: None) -> None:
        """`on_bytes` is called, from any thread, with each increment of the processed byte count."""
        self._api, self._project_id, self._on_bytes = api, project_id, on_bytes
        self._stop = Event()

    def send_all(self, files: Sequence[LocalFile], *, parallel: int) -> Iterator[Sent]:
        """Yield each file's result. Raise `CallboxError` only if the server stays unreachable or denies access."""
        pool = ThreadPoolExecutor(parallel)
        try:
            for start in range(0, len(files), _FILES_PER_LOOKUP):
                chunk = files[start : start + _FILES_PER_LOOKUP]
                fingerprints = {file: _try_fingerprint(file) for file in chunk}
                known = self._retry_with_backoff(
                    partial(self._find_known_recordings, list(filter(None, fingerprints.values())))
                )
                new = {
                    file
                    for file, file_fingerprint in fingerprints.items()
                    if file_fingerprint and file_fingerprint not in known
                }
                for done in as_completed(
                    [pool.submit(self._send_batch, batch, known) for batch in _group_into_batches(chunk, new)]
                ):
                    yield from done.result()
        finally:
            self._stop.set()
            pool.shutdown(cancel_futures=True)

    def _find_known_recordings(self, fingerprints: list[str]) -> dict[str, list[KnownRecording]]:
        known = defaultdict(list)
        for recording in self._api.find_known_recordings(self._project_id, fingerprints=fingerprints):
            known[recording["fingerprint"]].append(recording)
        return known

    def _send_batch(self, batch: list[LocalFile], known: dict[str, list[KnownRecording]]) -> list[Sent]:
        """After any error, send the files individually, so that each gets its own retries and error message."""
        if len(batch) > 1:
            with suppress(OSError, CallboxError):
                contents, names = (
                    [("recording", file.path.read_bytes()) for file in batch],
                    [file.name for file in batch],
                )
                added = self._api.upload_recordings(self._project_id, files=contents, names=names)
                self._on_bytes(sum(file.size for file in batch))
                return [_build_result(*pair, duplicate=pair[1]["duplicate"]) for pair in zip(batch, added, strict=True)]
        return [self._send_file(file, known) for file in batch]

    def _send_file(self, local: LocalFile, known: dict[str, list[KnownRecording]]) -> Sent:
        reported_bytes = 0

        def report_position(position: int) -> None:
            nonlocal reported_bytes
            self._on_bytes(position - reported_bytes)
            reported_bytes = position

        if local.problem:
            return Sent(local, "failed", problem=local.problem)
        try:
            with local.path.open("rb") as file:
                file_fingerprint, sha256 = compute_fingerprint(file), cache(lambda: compute_sha256(file))
                attempt_numbers = count()

                def try_upload() -> Sent:
                    # After an error, the file may have been stored although the response was lost.
                    candidates = (
                        self._find_known_recordings([file_fingerprint]) if next(attempt_numbers) else known
                    ).get(file_fingerprint, [])
                    if duplicate := next(
                        (recording for recording in candidates if recording["sha256"] == sha256()), None
                    ):
                        return _build_result(local, duplicate, duplicate=True)
                    added = self._transfer_file(local.name, file, report_position)
                    return _build_result(local, added, duplicate=added["duplicate"])

                return self._retry_with_backoff(try_upload, progress=lambda: reported_bytes)
        except OSError as error:
            return Sent(local, "failed", problem=f"It cannot be read here: {error.strerror}.")
        except CallboxError as error:
            if error.status in _FATAL_STATUSES:
                raise
            return Sent(local, "failed", problem=str(error))
        finally:
            report_position(local.size)

    def _transfer_file(self, name: str, file: BinaryIO, report_position: Callable[[int], None]) -> AddedRecording:
        status = os.fstat(file.fileno())
        if status.st_size <= PART_BYTES:
            return self._api.upload_recording(self._project_id, file=("recording", file), name=name)
        upload = self._api.start_upload(
            self._project_id,
            name=name,
            size=status.st_size,
            fingerprint=compute_fingerprint(file),
            modified=str(status.st_mtime_ns),
        )
        while (offset := upload["received"]) < upload["size"]:
            if self._stop.is_set():
                raise CallboxError("Stopped.")
            report_position(offset)
            file.seek(offset)
            upload = self._api.send_upload_part(upload["id"], offset=offset, content=file.read(PART_BYTES))
        return self._api.finish_upload(upload["id"])

    def _retry_with_backoff(self, attempt: Callable[[], Result], *, progress: Callable[[], int] = int) -> Result:
        """Retry `attempt` after transient errors. An increase in `progress` resets the backoff."""
        waits_s, reached = iter(RETRY_WAITS_S), progress()
        while True:
            try:
                return attempt()
            except CallboxError as error:
                if progress() > reached:
                    waits_s, reached = iter(RETRY_WAITS_S), progress()
                wait_s = next(waits_s, None)
                if error.status not in _TRANSIENT_STATUSES or wait_s is None or self._stop.wait(wait_s):
                    raise


def _group_into_batches(files: Sequence[LocalFile], new: Container[LocalFile]) -> Iterator[list[LocalFile]]:
    """Group the small files in `new` into shared requests, preserving the order of `files`."""
    for can_share, group in groupby(files, lambda file: file in new and file.size <= _SMALL_BYTES):
        batch: list[LocalFile] = []
        for file in group:
            batch.append(file)
            if not can_share or len(batch) == _BATCH_FILES or sum(member.size for member in batch) >= _BATCH_BYTES:
                yield batch
                batch = []
        if batch:
            yield batch


def _try_fingerprint(local: LocalFile) -> str | None:
    if local.problem:
        return None
    try:
        with local.path.open("rb") as file:
            return compute_fingerprint(file)
    except OSError:  # `_send_file` reports the error.
        return None


def _build_result(local: LocalFile, recording: RecordingOut, *, duplicate: bool) -> Sent:
    if recording["status"] == "failed":
        return Sent(local, "failed", recording, recording["problem"])
    return Sent(local, "duplicate" if duplicate else "added", recording)
