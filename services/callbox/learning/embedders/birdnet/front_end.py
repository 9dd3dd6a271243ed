"""From samples to BirdNET's two mel spectrograms, with no FFT.

The published graph keeps only the real part of each frame's FFT. So its taper, transform and mel bank are linear
together: one kernel per mel band, slid along the samples. The kernels are symmetric, so the two halves of a frame are
added first and multiplied once.
"""

import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from callbox.learning.embedders.birdnet.release import WINDOW_SAMPLES
from callbox.learning.embedders.birdnet.weights import Weights
from callbox.learning.onnx_graph import GraphBuilder, Tensor

_FRAMES = 511
# The rank of one hop of the low spectrogram's kernels. Further components are below float32 precision.
_LOW_RANK = 56
_CHANNEL_SCALES, _CHANNEL_SHIFTS = 163, 162

Kernels = Float[np.ndarray, "taps bands"]


@dataclass(frozen=True)
class _Spectrogram:
    hop: int
    # Tensor indices in the published file.
    taper: int
    mel_bank: int
    exponent: int


_LOW = _Spectrogram(hop=278, taper=129, mel_bank=166, exponent=165)
_HIGH = _Spectrogram(hop=280, taper=126, mel_bank=168, exponent=167)


def build_spectrograms(graph: GraphBuilder, weights: Weights, samples: Tensor) -> Tensor:
    """Map (windows, 144000) to (windows, 2, 96, 511)."""
    # The root below magnifies rounding errors near zero. Measured from the window's last sample, silence and padding
    # sum to exactly zero, and a recorder's constant offset costs no precision.
    samples = graph("Sub", samples, graph("Slice", samples, [-1], [WINDOW_SAMPLES], [1]))
    low, high = _compute_kernels(weights, _LOW), _compute_kernels(weights, _HIGH)
    frames = _apply_low_kernels(graph, samples, low, _LOW.hop), _apply_high_kernels(graph, samples, high, _HIGH.hop)
    bands = graph("Transpose", graph("Concat", *frames, axis=1), perm=[0, 1, 3, 2])

    # Scaling the window to [-1, 1] is linear too, so it can follow the kernels.
    lowest, highest = (
        graph("Reshape", graph(extreme, samples, [1]), [0, 1, 1, 1]) for extreme in ("ReduceMin", "ReduceMax")
    )
    half_span = graph("Mul", graph("Add", graph("Sub", highest, lowest), 1e-6), 0.5)
    middle = graph("Add", lowest, half_span)
    bands = graph("Sub", bands, graph("Mul", middle, np.stack([low.sum(axis=0), high.sum(axis=0)])[..., None]))

    # scale * |bands / half_span| ** power. Log and Exp are vectorised in ONNX Runtime, and Pow is not.
    power = 2 * np.stack([weights.get_tensor(_LOW.exponent), weights.get_tensor(_HIGH.exponent)])[:, None, None]
    scale = graph("Div", weights.get_tensor(_CHANNEL_SCALES)[:, None, None], graph("Pow", half_span, power))
    roots = graph("Exp", graph("Mul", graph("Log", graph("Abs", bands)), power))
    return graph("Add", graph("Mul", roots, scale), weights.get_tensor(_CHANNEL_SHIFTS)[:, None, None])


def _compute_kernels(weights: Weights, spectrogram: _Spectrogram) -> Kernels:
    taper = weights.get_tensor(spectrogram.taper).astype(np.float64)
    # The network expects the highest band first.
    mel_bank = weights.get_tensor(spectrogram.mel_bank).astype(np.float64)[::-1]
    kernels: np.ndarray = np.fft.fft(mel_bank, len(taper)).real * taper
    return kernels.T


def _apply_low_kernels(graph: GraphBuilder, samples: Tensor, kernels: Kernels, hop: int) -> Tensor:
    """Apply `kernels`, which stop at 3 kHz, through a low-rank projection of each hop that eight frames share."""
    half = _fold_kernels(kernels)
    reach = math.ceil(len(half) / hop)
    # A piece includes both its ends, each shared with a neighbour, so that it has a mirror image before the centre.
    half = np.pad(half, ((0, reach * hop + 1 - len(half)), (0, 0)))
    half[hop::hop] /= 2
    pieces = [half[step * hop :][: hop + 1] for step in range(reach)]
    # Each direction is even or odd, so reading a hop backwards changes nothing but signs.
    spanned, signs = np.hstack(pieces), np.array([1, -1])
    basis = np.hstack([np.linalg.svd(spanned + sign * spanned[::-1]).U[:, : _LOW_RANK // 2] for sign in signs])

    count = _FRAMES + 2 * reach
    hops = _split_hops(graph, samples, start=len(kernels) // 2 - reach * hop, count=count, hop=hop)
    ends = graph("Pad", graph("Slice", hops, [1, 0], [count, 1], [2, 3]), [0, 1], "", [2])
    coefficients = graph("Add", graph("MatMul", hops, basis[:hop]), graph("MatMul", ends, basis[hop:]))
    backwards = graph("Mul", coefficients, signs.repeat(_LOW_RANK // 2))
    centres, steps = reach + np.arange(_FRAMES)[:, None], np.arange(reach)
    after = graph("Gather", coefficients, (centres + steps).ravel().tolist(), axis=2)
    before = graph("Gather", backwards, (centres - 1 - steps).ravel().tolist(), axis=2)
    folded = graph("Reshape", graph("Add", after, before), [0, 1, _FRAMES, reach * _LOW_RANK])
    return graph("MatMul", folded, np.vstack([basis.T @ piece for piece in pieces]))


def _apply_high_kernels(graph: GraphBuilder, samples: Tensor, kernels: Kernels, hop: int) -> Tensor:
    """Apply `kernels`. Half a frame is under two hops here: a whole near hop and most of a far one."""
    half = _fold_kernels(kernels)
    centre = len(half)
    after = _split_hops(graph, samples, start=centre, count=_FRAMES + 1, hop=hop)
    before = _split_hops(graph, samples, start=centre + 1 - 2 * hop, count=_FRAMES + 1, hop=hop)
    before = graph("Slice", before, [-1], [-hop - 1], [3], [-1])
    near = graph("Add", _slice_frames(graph, after, 0, hop), _slice_frames(graph, before, 1, hop))
    far = graph("Add", _slice_frames(graph, after, 1, centre - hop), _slice_frames(graph, before, 0, centre - hop))
    return graph("Add", graph("MatMul", near, half[:hop]), graph("MatMul", far, half[hop:]))


def _fold_kernels(kernels: Kernels) -> Kernels:
    """Return the half kernels: tap d weights the samples at centre ± d. The taper is zero at a frame's start."""
    half = kernels[len(kernels) // 2 :].copy()
    half[0] /= 2
    return half


def _split_hops(graph: GraphBuilder, samples: Tensor, *, start: int, count: int, hop: int) -> Tensor:
    """Reshape `samples` into rows of `hop` samples. Where rows extend past the window, the kernels are zero."""
    span = graph("Pad", samples, [-start, start + count * hop - WINDOW_SAMPLES], "", [1])
    return graph("Reshape", span, [0, 1, count, hop])


def _slice_frames(graph: GraphBuilder, hops: Tensor, first: int, columns: int) -> Tensor:
    return graph("Slice", hops, [first, 0], [first + _FRAMES, columns], [2, 3])
