"""How well Callbox's classifier learns NIPS4Bplus species from each embedder. Untimed."""

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks import sources
from benchmarks.datasets import get_label_names
from callbox.learning.classifiers.model import TrainingLabels
from callbox.learning.classifiers.training import train_classifier
from callbox.learning.embedders.embedder import Embedder
from callbox.learning.embedders.files import EmbeddedFile, embed_files
from callbox.learning.embedders.spectral import SpectralEmbedder
from callbox.learning.windows import WindowGrid


def compute_mean_average_precision(embedder: Embedder) -> tuple[float, float]:
    """Train on the first window of each clip in folds 1 and 2, and score fold 0. Chance comes second."""
    clips, grid = sources.load_nips4bplus(), WindowGrid()
    files = embed_files([clip.path for clip in clips], embedder, grid)
    vectors = np.stack([file.batches[0][0] for file in files if isinstance(file, EmbeddedFile)])
    present = [{label for start_s, _, label in clip.events if start_s < grid.length_s} for clip in clips]
    targets = np.array([[name in labels for name in get_label_names()] for labels in present], np.float32)
    test = np.array([clip.fold == 0 for clip in clips])
    pool, known = vectors[~test], targets[~test]
    model = train_classifier(pool, TrainingLabels(np.arange(len(pool)), known, np.ones_like(known)), seed=0)
    scored = targets[test].any(axis=0)
    truth = targets[test][:, scored]
    return average_precision_score(truth, model.predict_probabilities(vectors[test])[:, scored]), truth.mean()


if __name__ == "__main__":
    for name, embedder in ("spectral", SpectralEmbedder(threads=1)), ("birdnet", sources.load_birdnet()):
        score, chance = compute_mean_average_precision(embedder)
        print(f"{name}: mean average precision {score:.2f} (chance {chance:.2f})")
