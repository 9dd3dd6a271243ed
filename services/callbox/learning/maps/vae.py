"""Train the map: a VAE with a 2-D latent and a classifier on that latent (Kath, Gouvêa and Sonntag, 2023)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import jax.numpy as jnp
import numpy as np

from callbox.learning.maps import networks
from callbox.learning.maps.features import FEATURE_SIZE
from callbox.learning.maps.levels import FrequencyScale
from callbox.learning.maps.model import MapModel
from callbox.learning.maps.networks import Array, Weights
from callbox.learning.maps.optimizer import AdamOptimizer, Batch, compute_cross_entropy
from callbox.learning.maps.targets import Excerpt
from callbox.learning.maps.vae_batches import BATCH_SIZE, BatchSampler

PRETRAINING_EPOCHS = 20
# Unweighted, the reconstruction loss of 448 values would dominate the label loss.
_LABEL_WEIGHT = 1000
_RECONSTRUCTION_WEIGHT = 3
_LEARNING_RATE = 3e-3
_HIDDEN = 64
# A small project still needs enough steps to learn anything, and a large one must not take longer.
_STEPS_PER_EPOCH = (8, 32)


@dataclass(frozen=True)
class EpochLoss:
    reconstruction: float
    divergence: float
    labels: float


# Called after each epoch; it stops the training by raising.
OnEpoch = Callable[[EpochLoss], None]


def pretrain_vae(
    excerpts: Sequence[Excerpt],
    scale: FrequencyScale,
    *,
    seed: int,
    start: MapModel | None = None,
    on_epoch: OnEpoch | None = None,
) -> MapModel:
    """Train the VAE without annotations. If given, `start` provides the initial weights and the orientation."""
    batches = BatchSampler([Excerpt(excerpt.levels) for excerpt in excerpts], (), scale, seed=seed)
    weights = start.weights if start else _initialize_weights(np.random.default_rng(seed))
    model = _train_model(MapModel(scale, weights), batches, PRETRAINING_EPOCHS, on_epoch)
    return model.align_to(start, batches.features) if start else model


def fine_tune_vae(
    start: MapModel,
    excerpts: Sequence[Excerpt],
    labels: Sequence[int],
    *,
    epochs: int,
    seed: int,
    on_epoch: OnEpoch | None = None,
) -> MapModel:
    """Fine-tune `start` on the annotations of `excerpts`, and align the result to it."""
    weights = networks.select_weights(start.weights, detector=False)
    weights |= networks.remap_label_outputs(weights, "classifier.2", start.labels, labels)
    batches = BatchSampler(excerpts, labels, start.scale, seed=seed)
    model = _train_model(MapModel(start.scale, weights, tuple(labels)), batches, epochs, on_epoch)
    return model.align_to(start, batches.features)


def _initialize_weights(rng: np.random.Generator) -> Weights:
    return {
        **networks.initialize_layers("encoder", [FEATURE_SIZE, 2 * _HIDDEN, _HIDDEN, 4], rng),
        **networks.initialize_layers("decoder", [2, _HIDDEN, _HIDDEN, FEATURE_SIZE], rng),
        **networks.initialize_layers("classifier", [2, _HIDDEN, _HIDDEN, networks.count_padded_outputs(())], rng),
    }


def _train_model(model: MapModel, batches: BatchSampler, epochs: int, on_epoch: OnEpoch | None) -> MapModel:
    steps = int(np.clip(math.ceil(len(batches.features) / BATCH_SIZE), *_STEPS_PER_EPOCH))
    optimizer = AdamOptimizer(
        _compute_loss, model.weights, batches.draw_batch, steps=epochs * steps, rate=_LEARNING_RATE
    )
    for _ in range(epochs):
        terms = [optimizer.run_step() for _ in range(steps)]
        if on_epoch:
            on_epoch(EpochLoss(*np.mean(terms, axis=0).tolist()))
    return replace(model, weights=optimizer.weights)


def _compute_loss(weights: Weights, batch: Batch) -> Array:
    mean, log_variance = networks.encode_features(weights, batch["features"])
    coordinates = mean + jnp.exp(log_variance / 2) * batch["noise"]
    error = networks.apply_perceptron(weights, "decoder", coordinates) - jnp.log1p(2 * batch["features"]).reshape(
        BATCH_SIZE, -1
    )
    reconstruction = _RECONSTRUCTION_WEIGHT * (error**2).sum(axis=1).mean() / 2
    divergence = (mean**2 + jnp.exp(log_variance) - 1 - log_variance).sum(axis=1).mean() / 2
    labels = compute_cross_entropy(
        networks.classify_coordinates(weights, coordinates), batch["targets"], batch["weights"]
    )
    return jnp.stack([reconstruction, divergence, _LABEL_WEIGHT * labels])
