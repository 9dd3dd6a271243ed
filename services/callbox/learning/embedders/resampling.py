"""Resample windows to an embedder's input length."""

import math
from functools import cache

import numpy as np
from jaxtyping import Complex, Float, Int
from numpy.lib.stride_tricks import sliding_window_view

Frames = Float[np.ndarray, "windows frames"]
Samples = Float[np.ndarray, "windows samples"]

# The FFT of this many rows costs little more than that of one.
_FFT_ROWS = 4
# The overlap on each side of a piece, at the lower rate. Only content near the Nyquist frequency needs more.
_MARGIN = 512
# Below 31 kHz the Nyquist frequency is within BirdNET's range, so such a window is never split into pieces.
_MAX_PIECEWISE_RATIO = 48 / 31
# Anything shorter has no room for margins.
_MIN_PIECEWISE_FRAMES = 16_000
_MAX_FFT_LENGTH = 2**26


def resample_windows(windows: Frames, samples: int) -> Samples:
    """Resample each of `windows` to `samples` with the FFT, as BirdNET's authors do.

    BirdNET is sensitive to filter residue near the recording's Nyquist frequency and to a shift of half a sample, so
    another method gives different vectors.
    """
    frames = windows.shape[1]
    if samples in (frames, 0):
        return windows[:, :samples]
    if lengths := _find_piece_lengths(frames, samples):
        return _resample_piecewise(windows, samples, *lengths)
    return _resample_whole(windows, samples)


def _resample_whole(windows: Frames, samples: int) -> Samples:
    count, padding_rows = len(windows), -len(windows) % _FFT_ROWS
    if padding_rows in (1, 2):
        windows = np.pad(windows, ((0, padding_rows), (0, 0)))
    return np.fft.irfft(_resize_spectra(windows, samples), samples)[:count]


def _resize_spectra(windows: Frames, samples: int) -> Complex[np.ndarray, "windows bins"]:
    """Return the spectra of `windows` resampled to a length of `samples`."""
    frames = windows.shape[1]
    shared = min(frames, samples)
    # NumPy is several times slower when it has to pad, or is given no factor to scale by.
    spectra = np.zeros((len(windows), samples // 2 + 1), np.complex64)
    np.multiply(np.fft.rfft(windows, norm="forward")[:, : shared // 2 + 1], samples, out=spectra[:, : shared // 2 + 1])
    if shared % 2 == 0:
        # At the lower rate one bin stands for both signs of the Nyquist frequency; at the higher rate there are two.
        spectra[:, shared // 2] *= 0.5 if frames < samples else 2
    return spectra


def _resample_piecewise(windows: Frames, samples: int, piece_frames: int, piece_samples: int) -> Samples:
    """Avoid an FFT whose length has a large prime factor, which would cost nearly as much as BirdNET itself.

    Overlapping pieces of a fast FFT length are resampled at nearly the right ratio. Each is aligned at its centre; the
    error of up to 1/16 sample at its ends is corrected with the signal's derivative.
    """
    frames, count, ratio = windows.shape[1], math.ceil(samples / _FFT_ROWS), piece_samples / piece_frames
    margin = _compute_margin(frames, samples)
    output_slice = slice(round(margin * ratio), round(margin * ratio) + count)
    firsts, fractions = np.divmod(np.arange(_FFT_ROWS) * count * frames / samples, 1)
    drift = ratio * frames / samples - 1
    delay = (np.arange(count, dtype=np.float32) - count / 2) * drift
    shifts = (margin + fractions) * ratio - output_slice.start + drift * count / 2
    radians = np.arange(piece_samples // 2 + 1, dtype=np.float32) * (2 * np.pi / piece_samples)
    angles = np.outer(shifts.astype(np.float32), radians)
    shifting = np.cos(angles) + 1j * np.sin(angles)
    fade = np.sin(np.linspace(0, np.pi / 2, margin, dtype=np.float32)) ** 2

    def resample_window(window: Float[np.ndarray, "frames"]) -> Float[np.ndarray, "samples"]:
        # The FFT treats the window as periodic.
        repeated = np.concatenate([window[-margin:], window, window[:piece_frames]])
        pieces = sliding_window_view(repeated, piece_frames)[firsts.astype(int)]
        pieces[:, :margin] *= fade
        pieces[:, -margin:] *= fade[::-1]
        spectra = _resize_spectra(pieces, piece_samples)
        if _has_nyquist_peak(spectra[:, : piece_frames // 2 + 1]):
            return np.asarray(_resample_whole(window[None], samples)[0])
        spectra *= shifting
        signal, slope = (
            np.fft.irfft(spectrum, piece_samples)[:, output_slice] for spectrum in (spectra, spectra * (1j * radians))
        )
        return np.ravel(signal + slope * delay)[:samples]

    return np.stack([resample_window(window) for window in windows])


def _has_nyquist_peak(spectra: Complex[np.ndarray, "pieces bins"]) -> bool:
    """Return whether the top 1% of `spectra` has a peak, which would cause clicks at the piece boundaries."""
    top, sampled = np.abs(spectra[:, -spectra.shape[1] // 100 :]), np.abs(spectra[:, ::32])
    return bool((top.max(axis=1) > 8 * np.sort(sampled)[:, sampled.shape[1] // 2]).any())


def _find_piece_lengths(frames: int, samples: int) -> tuple[int, int] | None:
    """Return fast FFT lengths for a piece before and after resampling, or None to resample the window whole."""
    fast_lengths = _list_fast_lengths()
    is_fast = (frames in fast_lengths and samples in fast_lengths) or min(frames, samples) < _MIN_PIECEWISE_FRAMES
    if is_fast or samples > _MAX_PIECEWISE_RATIO * frames:
        return None
    # With room for rounding each of the piece's ends to a whole sample.
    min_frames = frames / _FFT_ROWS + 2 * _compute_margin(frames, samples) + 2 * frames / samples
    before = fast_lengths[(fast_lengths >= min_frames) & (fast_lengths <= frames / 2)]
    after = fast_lengths.take(fast_lengths.searchsorted(before * (samples - 0.5) / frames), mode="clip")
    fitting = np.flatnonzero(np.abs(after * frames / before - samples) <= 0.5)
    return (int(before[fitting[0]]), int(after[fitting[0]])) if len(fitting) else None


def _compute_margin(frames: int, samples: int) -> int:
    return round(_MARGIN * max(1, frames / samples))


@cache
def _list_fast_lengths() -> Int[np.ndarray, "lengths"]:
    lengths = np.array([1])
    for prime in (2, 3, 5, 7):
        lengths = np.outer(lengths, prime ** np.arange(int(math.log(_MAX_FFT_LENGTH, prime)) + 1))
        lengths = lengths[lengths <= _MAX_FFT_LENGTH]
    return np.sort(lengths)
