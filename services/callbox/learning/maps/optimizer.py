"""The training loop that the map and the detector share. Batches have one shape, so JAX compiles once a process."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from callbox.learning.maps.networks import Array, Weights

Batch = dict[str, Array]
# Returns the terms of the loss, which are summed.
Loss = Callable[[Weights, Batch], Array]

_ADAM = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam(), optax.add_decayed_weights(0.05))
_WARM_UP = 0.05


class _StepResult(NamedTuple):
    weights: Weights
    state: Array
    loss_terms: Array


class AdamOptimizer:
    """Adam for a known number of steps, with a warm-up and a cosine decay."""

    def __init__(self, loss: Loss, weights: Weights, draw: Callable[[], Batch], *, steps: int, rate: float) -> None:
        self.steps = steps
        self._loss, self._draw = loss, draw
        self._weights, self._state = weights, _initialize_state(weights)
        done = (np.arange(steps) + 0.5) / steps
        self._rates = iter((rate * np.minimum(done / _WARM_UP, (1 + np.cos(np.pi * done)) / 2)).astype(np.float32))

    @property
    def weights(self) -> Weights:
        return {name: np.asarray(values) for name, values in self._weights.items()}

    def run_step(self) -> Array:
        """Apply one update and return the loss terms. JAX is asynchronous, so the next batch is drawn meanwhile."""
        self._weights, self._state, terms = _apply_step(
            self._loss, self._weights, self._state, self._draw(), next(self._rates)
        )
        return terms


def compute_cross_entropy(logits: Array, targets: Array, weights: Array) -> Array:
    """Average the binary cross-entropy over the rows, where a weight of 0 masks what is unknown."""
    return (optax.sigmoid_binary_cross_entropy(logits, targets) * weights).sum(axis=-1).mean()


_initialize_state = jax.jit(_ADAM.init)


@partial(jax.jit, static_argnums=0)
def _apply_step(loss: Loss, weights: Weights, state: Array, batch: Batch, rate: Array) -> _StepResult:
    def compute_total_loss(weights: Weights) -> tuple[Array, Array]:
        terms = loss(weights, batch)
        return jnp.sum(terms), terms

    gradients, terms = jax.grad(compute_total_loss, has_aux=True)(weights)
    updates, state = _ADAM.update(gradients, state, weights)
    return _StepResult(jax.tree.map(lambda value, update: value - rate * update, weights, updates), state, terms)
