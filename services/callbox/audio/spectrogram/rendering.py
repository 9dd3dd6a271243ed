"""Render a colour spectrogram image of any span and band of a recording."""

import io
from dataclasses import dataclass
from typing import Literal

import numpy as np
from jaxtyping import Float, UInt8
from PIL import Image

from callbox.audio.errors import AudioError
from callbox.audio.io.reader import Audio
from callbox.audio.spectrogram.colour_maps import ColourMap, get_palette
from callbox.audio.spectrogram.levels import ChannelLevels, GetOrCompute, compute_uncached
from callbox.audio.spectrogram.spectra import DEFAULT_FFT_SIZE
from callbox.audio.validation import check_band, check_span

MAX_WIDTH, MAX_HEIGHT = 4096, 2160
MAX_OVERHANG_S = 600.0  # how far a view may run past the end of a recording shorter than this

FrequencyScale = Literal["linear", "log"]


@dataclass(frozen=True)
class SpectrogramView:
    """Rendering parameters. `brightness` and `contrast` range from -1 to 1, where 0 is the automatic setting."""

    start_s: float
    end_s: float
    width: int = 1500
    height: int = 512
    channel: int = 0
    low_hz: float = 0
    high_hz: float | None = None
    fft_size: int = DEFAULT_FFT_SIZE
    scale: FrequencyScale = "linear"
    colour_map: ColourMap = "magma"
    brightness: float = 0
    contrast: float = 0
    denoise: bool = False


def render_spectrogram(
    audio: Audio, view: SpectrogramView, *, get_or_compute: GetOrCompute = compute_uncached
) -> bytes:
    """Render `view` as a JPEG without margins. Time past the recording's end is rendered as silence."""
    _check_view(audio, view)
    rate = audio.info.sample_rate
    low_hz, high_hz = check_band(audio.info, low_hz=view.low_hz, high_hz=view.high_hz)
    intensities = ChannelLevels(audio, view.channel, view.fft_size, get_or_compute).compute_intensities(
        start=view.start_s * rate,
        step=(view.end_s - view.start_s) * rate / view.width,
        columns=view.width,
        denoise=view.denoise,
    )
    gain = 4**view.contrast
    by_bin = to_grey(intensities, gain=255 * gain, offset=255 * (0.5 + gain * (view.brightness / 2 - 0.5)))

    bin_hz = rate / view.fft_size
    if view.scale == "log":
        edges_hz = np.geomspace(high_hz, low_hz or min(bin_hz, high_hz / 2), view.height + 1)
    else:
        edges_hz = np.linspace(high_hz, low_hz, view.height + 1)
    image = Image.fromarray(_resample_rows(by_bin, edges_hz / bin_hz))
    image.putpalette(get_palette(view.colour_map))
    return encode_jpeg(image.convert("RGB"))


def to_grey(
    intensities: Float[np.ndarray, "columns bins"], *, gain: float, offset: float
) -> UInt8[np.ndarray, "bins columns"]:
    """Convert `intensities` to grey values, with a row for each bin. Overwrites `intensities`."""
    intensities *= gain
    intensities += offset + 0.5
    return np.ascontiguousarray(intensities.clip(0, 255, out=intensities).astype(np.uint8).T)


def encode_jpeg(image: Image.Image) -> bytes:
    """Encode `image` as JPEG, which takes a tenth of the time of PNG."""
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=88)
    return jpeg.getvalue()


def _check_view(audio: Audio, view: SpectrogramView) -> None:
    check_span(audio.info, start_s=view.start_s, end_s=view.end_s, channel=view.channel)
    if not (1 <= view.width <= MAX_WIDTH and 1 <= view.height <= MAX_HEIGHT):
        raise AudioError(
            f"width ({view.width}) must be 1 to {MAX_WIDTH} pixels, and height ({view.height}) 1 to {MAX_HEIGHT}.",
            code="image-size-out-of-range",
        )
    duration_s = audio.info.duration_s
    if view.end_s > duration_s + max(duration_s, MAX_OVERHANG_S):
        raise AudioError(
            f"end_s ({view.end_s:g}) is far past the recording's end, at {duration_s:.3f} s.",
            code="span-outside-recording",
        )
    if (view.end_s - view.start_s) * audio.info.sample_rate < 1:
        raise AudioError(
            f"start_s ({view.start_s:g}) to end_s ({view.end_s:g}) is shorter than one sample.", code="span-too-short"
        )
    if not (abs(view.brightness) <= 1 and abs(view.contrast) <= 1):
        raise AudioError(
            f"brightness ({view.brightness:g}) and contrast ({view.contrast:g}) must be between -1 and 1.",
            code="contrast-out-of-range",
        )


def _resample_rows(
    by_bin: UInt8[np.ndarray, "bins columns"], edges: Float[np.ndarray, "edges"]
) -> UInt8[np.ndarray, "rows columns"]:
    """Resample bins to rows with descending `edges`: interpolate within a bin, take the maximum over several."""
    centres = (edges[:-1] + edges[1:]) / 2
    below = np.minimum(centres.astype(int), len(by_bin) - 2)
    weights = np.rint((centres - below) * 256).astype(np.uint16)[:, None]
    rows: np.ndarray = ((by_bin[below] * (256 - weights) + by_bin[below + 1] * weights) >> 8).astype(np.uint8)
    bounds = np.ceil(edges).astype(int)
    for row in np.flatnonzero(edges[:-1] - edges[1:] > 1).tolist():
        rows[row] = by_bin[bounds[row + 1] : bounds[row]].max(axis=0)
    return rows
