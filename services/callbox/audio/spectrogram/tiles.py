"""Grey tiles on one grid, which the browser colours, stretches and lays side by side.

At zoom level L a column is 2^L frames wide, and tile N starts at frame N x 512 x 2^L. A tile has a row for each
FFT bin, the highest first. Grey 64 is the automatic black and 192 the automatic white, which leaves room to change
brightness and contrast without another request.
"""

import math
from dataclasses import dataclass

from PIL import Image

from callbox.audio.errors import AudioError
from callbox.audio.io.reader import Audio
from callbox.audio.spectrogram.levels import ChannelLevels, GetOrCompute, compute_uncached
from callbox.audio.spectrogram.rendering import encode_jpeg, to_grey
from callbox.audio.spectrogram.spectra import DEFAULT_FFT_SIZE

TILE_COLUMNS = 512
MAX_LEVEL = 30
BLACK, WHITE = 64, 192


@dataclass(frozen=True)
class Tile:
    """A tile's address. A `draft` subsamples the audio, as a placeholder while a long tile is computed."""

    level: int
    index: int
    channel: int = 0
    fft_size: int = DEFAULT_FFT_SIZE
    denoise: bool = False
    draft: bool = False

    @property
    def cache_key(self) -> str:
        return f"tile-{self.channel}-{self.fft_size}-{self.denoise:d}{self.draft:d}-{self.level}-{self.index}"


def render_tile(audio: Audio, tile: Tile, *, get_or_compute: GetOrCompute = compute_uncached) -> bytes:
    """Render `tile` as a JPEG. A recording's last tile is cropped to its end."""
    if not 0 <= tile.level <= MAX_LEVEL:
        raise AudioError(f"level ({tile.level}) must be between 0 and {MAX_LEVEL}.", code="tile-out-of-range")
    step = 1 << tile.level
    start = tile.index * TILE_COLUMNS * step
    if not 0 <= start < audio.info.frames:
        raise AudioError(
            f"The tile with index {tile.index} at level {tile.level} is outside the recording.",
            code="tile-out-of-range",
        )
    columns = min(TILE_COLUMNS, math.ceil((audio.info.frames - start) / step))
    intensities = ChannelLevels(audio, tile.channel, tile.fft_size, get_or_compute).compute_intensities(
        start=start, step=step, columns=columns, denoise=tile.denoise, draft=tile.draft
    )
    return encode_jpeg(Image.fromarray(to_grey(intensities, gain=WHITE - BLACK, offset=BLACK)[::-1]))
