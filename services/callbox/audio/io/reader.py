"""The only read path. Spectrograms, playback and embeddings all take their samples from `Audio`."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from callbox.audio.errors import AudioError
from callbox.audio.io.info import MAX_DECODED_BYTES, AudioInfo, Opener
from callbox.audio.io.lossless import probe_lossless, read_lossless
from callbox.audio.io.pcm import PcmLayout, Samples, read_pcm
from callbox.audio.io.wav import probe_wav
from callbox.audio.io.working_copies import WorkingCopies
from callbox.audio.validation import check_channel

__all__ = ["Audio", "AudioError", "AudioInfo", "Opener", "Samples", "open_audio", "open_file", "probe_headers"]

BLOCK_FRAMES = 2**19
# FFmpeg's limit on searching for the start of the audio.
_SEARCHED_BYTES = 2**20


class Audio:
    """A recording's samples. Thread-safe, because each read opens a handle, except within `reuse_handles`."""

    def __init__(self, open_path: Opener, info: AudioInfo, *, key: str, copies: WorkingCopies) -> None:
        self.info = info
        self._opener, self._key, self._copies = open_path, key, copies
        self._shared_handles: tuple[ExitStack, dict[bool, BinaryIO]] | None = None

    @contextmanager
    def reuse_handles(self) -> Iterator[None]:
        """Reuse file handles across reads. Only one thread may read within this context."""
        with ExitStack() as stack:
            self._shared_handles = stack, {}
            stack.callback(setattr, self, "_kept", None)
            yield

    def read(self, start_frame: int, end_frame: int, *, channel: int = 0) -> Samples:
        """Read one channel of a span, clipped to the recording. Full scale is 1, and every sample is finite."""
        check_channel(self.info, channel)
        start_frame, end_frame = max(int(start_frame), 0), min(int(end_frame), self.info.frames)
        if start_frame >= end_frame:
            return np.empty(0, np.float32)
        if self.info.direct:
            with self._open_handle(direct=True) as file:
                if self.info.format == "WAV" and (layout := self._wav_layout):
                    return read_pcm(file, layout, start_frame=start_frame, end_frame=end_frame, channel=channel)
                samples = read_lossless(file, start_frame=start_frame, end_frame=end_frame, channel=channel)
            if samples is not None:
                return samples
            # Damage in the middle of a FLAC file shows only when that part is read. Callers may store the new info.
            self.info = replace(
                self.info, direct=False, repair=self._copies.get_repair_message(self._opener, key=self._key)
            )
        return self._read_copy(start_frame, end_frame, channel)

    def iter_blocks(
        self, *, channel: int = 0, start_frame: int = 0, end_frame: int | None = None, block_frames: int = BLOCK_FRAMES
    ) -> Iterator[Samples]:
        """Read a span in consecutive blocks, all of `block_frames` but the last."""
        end_frame = self.info.frames if end_frame is None else min(end_frame, self.info.frames)
        for first in range(max(start_frame, 0), end_frame, block_frames):
            yield self.read(first, min(first + block_frames, end_frame), channel=channel)

    def _open_handle(self, *, direct: bool) -> AbstractContextManager[BinaryIO]:
        open_path = self._opener if direct else partial(self._copies.open, self._opener, key=self._key)
        if self._shared_handles is None:
            return open_path()
        stack, handles = self._shared_handles
        if direct not in handles:
            handles[direct] = stack.enter_context(open_path())
        return nullcontext(handles[direct])

    @cached_property
    def _wav_layout(self) -> PcmLayout | None:
        with self._open_handle(direct=True) as file:
            probed = probe_wav(file)
        return probed[1] if probed else None

    def _read_copy(self, start_frame: int, end_frame: int, channel: int) -> Samples:
        layout = PcmLayout(0, self.info.channels, "f4")
        with self._open_handle(direct=False) as copy:
            # The decoder may stop a few frames short of the length that the container states.
            available_end = max(start_frame, min(end_frame, copy.seek(0, io.SEEK_END) // layout.frame_bytes))
            samples = read_pcm(copy, layout, start_frame=start_frame, end_frame=available_end, channel=channel)
        return samples if available_end == end_frame else np.pad(samples, (0, end_frame - available_end))


def probe_headers(file: BinaryIO) -> AudioInfo | None:
    """Return the `AudioInfo` from a few small reads, or None if the whole file must be decoded to get it."""
    _reject_non_audio(file)
    probed = probe_wav(file)
    return probed[0] if probed else probe_lossless(file)


def _reject_non_audio(file: BinaryIO) -> None:
    file.seek(0)
    head = file.read(512)
    if not head:
        raise AudioError(
            "The file is empty (0 bytes). The recorder's card or battery may have run out.", code="file-empty"
        )
    if not head.strip(b"\0") and not file.read(_SEARCHED_BYTES).strip(b"\0"):
        raise AudioError(
            "This is not an audio file: it begins with nothing but zeros. The card may be faulty.", code="not-audio"
        )
    if head.isascii() and "".join(head.decode().split()).isprintable():
        raise AudioError("This is text, not an audio file.", code="not-audio")


def open_audio(open_path: Opener, *, key: str, copies: WorkingCopies, info: AudioInfo | None = None) -> Audio:
    """Open a recording. If `info` is None the file is probed, and decoded if it is lossy or damaged."""
    if info is None:
        with open_path() as file:
            info = probe_headers(file)
    return Audio(open_path, info or copies.create_copy(open_path, key=key), key=key, copies=copies)


@contextmanager
def open_file(path: Path) -> Iterator[Audio]:
    """Open the file at `path`, with a temporary working copy if it needs one."""

    def open_path() -> BinaryIO:
        try:
            return path.open("rb")
        except OSError as error:
            raise AudioError(f"The file cannot be opened: {error.strerror}.", code="file-unreadable") from error

    with tempfile.TemporaryDirectory(prefix="callbox-") as directory:
        yield open_audio(open_path, key="only", copies=WorkingCopies(Path(directory), MAX_DECODED_BYTES))
