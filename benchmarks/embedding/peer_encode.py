"""Run by the peer's own Python: `peer_encode.py DIRECTORY OUT.npz`, the makers' `encode` with its default settings."""

import sys
from pathlib import Path

import birdnet
import numpy as np

if __name__ == "__main__":
    directory, output = map(Path, sys.argv[1:])
    model = birdnet.load("acoustic", "2.4", "tf", library="litert")
    result = model.encode(sorted(directory.iterdir()))
    present = ~result.embeddings_masked.all(axis=2)
    order = np.argsort(result.inputs)
    np.savez(output, embeddings=result.embeddings[order][present[order]])
