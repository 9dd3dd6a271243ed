"""Precision interval coverage, and scores on silence and noise: `python -m benchmarks.search.validation`."""

import tempfile
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

from benchmarks import datasets, sources
from benchmarks.search.printing import print_header, print_row
from benchmarks.search.simulated import simulate_validation
from callbox.audio.io.reader import open_file
from callbox.audio.synthetic import CALL_TYPES, SAMPLE_RATE, synthesize_soundscape
from callbox.learning.classifiers import training
from callbox.learning.classifiers.model import LinearModel, Prior, TrainingLabels
from callbox.learning.detection.merging import MIN_SCORE, STRONG_SCORE
from callbox.learning.detection.noise_suppression import embed_noise_windows, suppress_noise_scores
from callbox.learning.detection.precision import CONFIDENCE, find_lowest_threshold
from callbox.learning.embedders.embedder import Embedder
from callbox.learning.embedders.spectral import SpectralEmbedder
from callbox.learning.evaluation.metrics import compute_average_precision
from callbox.learning.windows import WindowGrid
from tests.support.vectors import embed_audio

MODELS, SAMPLES = 3, 8
# Detections are redrawn up to this many. A sample that holds most of a label's detections could hardly miss.
SEASON = 5000
TARGET_PRECISION, MAX_ANSWERS = 0.8, 192


def train_model(matrix: np.ndarray, truth: np.ndarray, rows: np.ndarray, prior: Prior | None, seed: int) -> LinearModel:
    return training.train_classifier(
        matrix, TrainingLabels.from_ground_truth(rows, truth[rows]), prior=prior, seed=seed
    )


def report_coverage() -> None:
    print_header(
        "Mix", "Stops", "Intervals", "Cover the truth", "Median width", "Thresholds", f"Under {TARGET_PRECISION}"
    )
    for name in ("sparse", "loud", "imbalanced"):
        data = datasets.load_dataset(name)
        populations = []
        for seed in range(MODELS):
            rows = np.random.default_rng(seed).choice(np.flatnonzero(~data.test), 800, replace=False)
            model = train_model(data.embeddings, data.labels, rows, data.prior, seed)
            scores, truth = (
                np.delete(table, rows, axis=0).T
                for table in (model.predict_probabilities(data.embeddings), data.labels)
            )
            populations += [
                (values[values >= MIN_SCORE].astype(float), is_correct[values >= MIN_SCORE])
                for values, is_correct in zip(scores, truth, strict=True)
            ]
        for stop_early, max_answers in ((False, 48), (True, MAX_ANSWERS)):
            rng, covered, widths, misled = np.random.default_rng(0), [], [], []
            for population, population_correct in [values for values in populations if len(values[0])] * SAMPLES:
                season = rng.integers(len(population), size=SEASON)
                scores, is_correct = population[season], population_correct[season]
                curve = simulate_validation(
                    scores,
                    is_correct,
                    target_precision=TARGET_PRECISION,
                    max_answers=max_answers,
                    rng=rng,
                    stop_early=stop_early,
                )
                truths = {point: is_correct[scores >= point.threshold].mean() for point in curve}
                covered += [point.low <= share <= point.high for point, share in truths.items()]
                widths += [point.high - point.low for point in curve]
                if offer := find_lowest_threshold(curve, TARGET_PRECISION):
                    misled.append(truths[offer] < TARGET_PRECISION)
            stops = (
                f"at the first threshold, or {max_answers} answers" if stop_early else f"after {max_answers} answers"
            )
            print_row(name, stops, len(covered), np.mean(covered), np.median(widths), len(misled), sum(misled))
    print(f"\nTarget: intervals cover the truth at least {CONFIDENCE:.0%} of the time.\n")


def embed_samples(samples: np.ndarray, rate: int, embedder: Embedder) -> np.ndarray:
    """Go through a 16-bit file, as recordings do."""
    with tempfile.TemporaryDirectory() as directory:
        soundfile.write(path := Path(directory, "sound.wav"), samples, rate, "PCM_16")
        with open_file(path) as audio:
            return embed_audio(audio, embedder, WindowGrid()).astype(np.float16)


def embed_noise_files(embedder: Embedder) -> np.ndarray:
    """Embed silence and noise that differ from those used for suppression. Each file ends in a partial window."""
    rng, vectors = np.random.default_rng(4), []
    for rate in (16_000, 22_050, 32_000, 44_100, 48_000, 96_000):
        white = rng.uniform(-1, 1, round(rate * rng.uniform(6.2, 8.8)))
        filtered = [signal.lfilter([1], [1, -pole], rng.normal(size=len(white))) for pole in (0.7, 0.95, 0.999)]
        kinds = [
            0 * white,
            0 * white + 0.02,
            np.rint(white) / 32768,
            0.9 * white,
            *(0.3 * noise / np.abs(noise).max() for noise in filtered),
        ]
        vectors += [embed_samples(samples, rate, embedder) for samples in kinds]
    return np.concatenate(vectors)


def embed_soundscapes(embedder: Embedder) -> tuple[np.ndarray, np.ndarray]:
    """Embed the demo's soundscapes."""
    vectors, truth, starts = [], [], np.arange(0, 60, 3)
    for mixed in (synthesize_soundscape(60, np.random.default_rng(seed)) for seed in range(30)):
        vectors.append(embed_samples(mixed.samples, SAMPLE_RATE, embedder))
        present = {label: np.zeros(len(starts), bool) for label in CALL_TYPES}
        for box in mixed.boxes:
            present[box.label] |= np.minimum(starts + 3, box.end_s) - np.maximum(starts, box.start_s) >= 0.25
        truth.append(np.column_stack(list(present.values())))
    return np.concatenate(vectors), np.concatenate(truth)


def report_noise_scores() -> None:
    print_header(
        "Model", "Examples a label", "Scores", "Loud, as trained", "As run", "Highest", "mAP as trained", "As run"
    )
    birdnet, spectral, birds = sources.load_birdnet(), SpectralEmbedder(threads=1), datasets.load_dataset("nips4bplus")
    noise_vectors = {embedder: embed_noise_files(embedder) for embedder in (birdnet, spectral)}
    suppression_vectors = {embedder: embed_noise_windows(embedder) for embedder in noise_vectors}
    demo, demo_truth = embed_soundscapes(spectral)
    for name, embedder, matrix, truth, test, prior in (
        ("BirdNET, NIPS4Bplus", birdnet, birds.embeddings, birds.labels, birds.test, birds.prior),
        ("The same, names hidden", birdnet, birds.embeddings, birds.labels, birds.test, None),
        ("Spectral, generated calls", spectral, demo, demo_truth, np.arange(len(demo)) % 60 < 20, None),
    ):
        for examples in (1, 10):
            scores, precisions = [], []
            for rng in map(np.random.default_rng, range(MODELS)):
                rows = np.unique(
                    np.concatenate([rng.permutation(np.flatnonzero(item & ~test))[:examples] for item in truth.T])
                )
                model = train_model(matrix[~test], truth[~test], np.cumsum(~test)[rows] - 1, prior, 0)
                retained = matrix[np.append(rows, rng.permutation(np.flatnonzero(~test))[:600])]
                both = (
                    model,
                    suppress_noise_scores(
                        model, noise_vectors=suppression_vectors[embedder], reference_vectors=retained
                    ),
                )
                scores.append([item.predict_probabilities(noise_vectors[embedder]) for item in both])
                precisions.append(
                    [
                        np.nanmean(compute_average_precision(item.compute_logits(matrix[test]), truth[test]))
                        for item in both
                    ]
                )
            before, after = np.moveaxis(scores, 1, 0)
            loud = [int((item >= STRONG_SCORE).sum()) for item in (before, after)]
            print_row(name, examples, after.size, *loud, float(after.max()), *np.mean(precisions, axis=0))
    print(f"\nTarget: no blank scores {STRONG_SCORE} or more as run.")


if __name__ == "__main__":
    report_coverage()
    report_noise_scores()
