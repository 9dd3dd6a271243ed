"""The interface of an embedder."""

from typing import Protocol

import numpy as np
from jaxtyping import Float

# Resampling and BirdNET are both quicker on four windows at once, and no quicker on more.
BATCH_WINDOWS = 4


class Embedder(Protocol):
    sample_rate: int
    dimensions: int
    # The useful number of concurrent calls to `embed`.
    threads: int

    def embed(self, samples: Float[np.ndarray, "windows samples"]) -> Float[np.ndarray, "windows dimensions"]:
        """Embed three-second windows, each on its own, on the calling thread. Thread-safe."""
        ...
