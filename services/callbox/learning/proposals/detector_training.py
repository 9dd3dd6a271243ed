"""Train the proposal detector: a small temporal network that predicts labels and frequency bounds."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import jax.numpy as jnp
import numpy as np

from callbox.learning.maps import networks
from callbox.learning.maps.levels import BANDS
from callbox.learning.maps.model import MapModel
from callbox.learning.maps.networks import Array, Weights
from callbox.learning.maps.optimizer import AdamOptimizer, Batch, compute_cross_entropy
from callbox.learning.maps.targets import Excerpt
from callbox.learning.proposals.detector_batches import CropSampler

_WIDTH = 64
_LEARNING_RATE = 6e-3
_STEPS_PER_EPOCH = 6
_MIN_STEPS = 150


def train_detector(
    model: MapModel,
    start: MapModel,
    excerpts: Sequence[Excerpt],
    *,
    epochs: int,
    seed: int,
    on_progress: Callable[[float], None] | None = None,
) -> MapModel:
    """Return `model` with a detector, warm-started from `start` if possible. Without boxes, return it unchanged."""
    crops = CropSampler(excerpts, model.labels, model.scale, seed=seed)
    if not crops.events:
        return model
    is_warm_start = networks.has_detector(start.weights)
    weights = (
        networks.select_weights(start.weights, detector=True)
        if is_warm_start
        else _initialize_weights(np.random.default_rng(seed))
    )
    # A new label starts with a low logit, at its median frequency bounds.
    for name, initial_bias in zip(networks.PER_LABEL_HEADS, (-3, *crops.compute_median_bounds()[1:].T), strict=True):
        weights |= networks.remap_label_outputs(
            weights, f"detector.{name}.0", start.labels if is_warm_start else (), model.labels, start=initial_bias
        )
    optimizer = AdamOptimizer(
        _compute_loss, weights, crops.draw_batch, steps=max(_MIN_STEPS, _STEPS_PER_EPOCH * epochs), rate=_LEARNING_RATE
    )
    for step in range(optimizer.steps):
        optimizer.run_step()
        if on_progress:
            on_progress((step + 1) / optimizer.steps)
    return replace(
        model, weights=model.weights | optimizer.weights, max_durations_s=crops.compute_max_durations_s()[1:]
    )


def _initialize_weights(rng: np.random.Generator) -> Weights:
    weights = networks.initialize_layers("detector.in", [BANDS * networks.FRAMES_PER_STEP, _WIDTH], rng, last_spread=1)
    for reach in networks.DILATIONS:
        weights |= networks.initialize_layers(f"detector.reach{reach}", [3 * _WIDTH, _WIDTH], rng, last_spread=0.5)
    for name in ("any", *networks.PER_LABEL_HEADS):
        weights |= networks.initialize_layers(f"detector.{name}", [_WIDTH, 1], rng)
    return weights


def _compute_loss(weights: Weights, batch: Batch) -> Array:
    logits, low, high = networks.run_detector(weights, batch["decibels"])
    errors = jnp.abs(low - batch["bounds"][..., 1:, 0]) + jnp.abs(high - batch["bounds"][..., 1:, 1])
    bounds = (errors * (batch["targets"] * batch["weights"])[..., 1:]).sum(axis=2).mean()
    return jnp.stack([compute_cross_entropy(logits, batch["targets"], batch["weights"]), bounds])
