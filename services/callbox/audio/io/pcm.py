"""Reading one channel of uncompressed samples straight from their bytes."""

from dataclasses import dataclass
from typing import BinaryIO, Literal

import numpy as np
from jaxtyping import Float32

from callbox.audio.errors import AudioError

Samples = Float32[np.ndarray, "frames"]
Encoding = Literal["u1", "i2", "i3", "i4", "f4", "f8"]

# Far above full scale, even for float files on the scale of 32-bit integers, yet its square is a finite float32.
_MAX_AMPLITUDE = 2.0**32
_READ_BYTES = 4 * 2**20


@dataclass(frozen=True)
class PcmLayout:
    """The layout of interleaved little-endian samples in a file."""

    offset: int
    channels: int
    encoding: Encoding

    @property
    def frame_bytes(self) -> int:
        return self.channels * int(self.encoding[1])


def read_pcm(file: BinaryIO, layout: PcmLayout, *, start_frame: int, end_frame: int, channel: int) -> Samples:
    samples = np.empty(end_frame - start_frame, np.float32)
    file.seek(layout.offset + start_frame * layout.frame_bytes)
    step = _READ_BYTES // layout.frame_bytes
    for first in range(0, len(samples), step):
        part = samples[first : first + step]
        raw = file.read(len(part) * layout.frame_bytes)
        if len(raw) < len(part) * layout.frame_bytes:
            raise AudioError(
                "The file is shorter than when it was added. It may have been changed since.", code="file-changed"
            )
        _convert_samples(raw, layout, channel, part)
    return samples


def make_finite(samples: Samples) -> None:
    """Silence, in place, the samples of a float file that are NaN, infinite or absurdly large."""
    if len(samples) and not (samples.min() >= -_MAX_AMPLITUDE and samples.max() <= _MAX_AMPLITUDE):
        samples[~(np.abs(samples) <= _MAX_AMPLITUDE)] = 0


def _convert_samples(raw: bytes, layout: PcmLayout, channel: int, out: Samples) -> None:
    if layout.encoding == "i3":
        # Each sample is read as the top three bytes of an int32; the mask drops its neighbour's byte.
        wide = np.ndarray(len(out), "<i4", b"\0" + raw, offset=3 * channel, strides=layout.frame_bytes)
        np.multiply(wide & -256, 2.0**-31, out=out, dtype=np.float32)
        return
    values = np.frombuffer(raw, f"<{layout.encoding}")[channel :: layout.channels]
    with np.errstate(over="ignore", invalid="ignore"):
        out[:] = values
        if layout.encoding == "u1":
            out -= 128
        if values.dtype.kind == "f":
            make_finite(out)
        else:
            out *= 2.0 ** (1 - 8 * values.itemsize)
