"""Precision at 10 from one box: `python -m benchmarks.search.quality`. Vectors are kept under .cache/."""

import csv
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks import sources
from benchmarks.search.printing import print_header, print_row
from callbox.audio.io.reader import open_file
from callbox.learning.scoring import normalize_rows
from callbox.learning.search.query_embedding import QueryBox, embed_box
from callbox.learning.search.ranking import build_query_model, iter_ranked_rows, refine_query_model
from callbox.learning.windows import WindowGrid
from tests.support.vectors import embed_audio

CACHE_DIRECTORY = sources.CACHE / "search"
GRID = WindowGrid()
POWDERMILL_TARGET = 0.75
NIPS_BOXES_PER_SPECIES = 5
MIN_FILES = 10
ANSWERED = 12


@dataclass(frozen=True)
class Query:
    file: int
    box: QueryBox
    label: str


@dataclass(frozen=True)
class Corpus:
    name: str
    paths: list[Path]
    boxes: list[Query]
    queries: list[Query]


def load_powdermill_corpus() -> Corpus:
    """Every box of the five species with the most boxes."""
    paths = sorted((sources.get_data_directory() / "powdermill").glob("*.mp3"))
    columns = ("Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)")
    boxes = []
    for file, path in enumerate(paths):
        with path.with_suffix(".Table.1.selections.txt").open(encoding="utf-8", newline="") as table:
            rows = csv.DictReader(table, delimiter="\t")
            boxes += [Query(file, QueryBox(*(float(row[name]) for name in columns)), row["Species"]) for row in rows]
    commonest = dict(Counter(box.label for box in boxes).most_common(5))
    return Corpus("Powdermill", paths, boxes, [box for box in boxes if box.label in commonest])


def load_nips4bplus_corpus() -> Corpus:
    """Some boxes from fold 0 of each species that is in ten files or more. They have no band."""
    clips, rng = sources.load_nips4bplus(), np.random.default_rng(0)
    boxes = [Query(file, QueryBox(*event[:2]), event.label) for file, clip in enumerate(clips) for event in clip.events]
    files = Counter(label for label, _ in {(box.label, box.file) for box in boxes})
    queries = []
    for label in sorted(label for label, count in files.items() if count >= MIN_FILES and label != "Unknown"):
        candidates = [box for box in boxes if box.label == label and clips[box.file].fold == 0]
        queries += [candidates[index] for index in rng.permutation(len(candidates))[:NIPS_BOXES_PER_SPECIES]]
    return Corpus("NIPS4Bplus", [clip.path for clip in clips], boxes, queries)


def load_embeddings(corpus: Corpus) -> dict[str, np.ndarray]:
    path = CACHE_DIRECTORY / f"{corpus.name}.npz"
    if not path.exists():
        vectors, windows, query_vectors = [], [], {}
        for file, source in enumerate(corpus.paths):
            with open_file(source) as audio:
                vectors.append(embed_audio(audio, sources.load_birdnet(), GRID))
                duration_s = audio.info.duration_s
                windows += [
                    (file, *span) for span in zip(GRID.get_starts(duration_s), GRID.get_ends(duration_s), strict=True)
                ]
                file_queries = (query for query in corpus.queries if query.file == file)
                query_vectors |= {
                    query: embed_box(audio, sources.load_birdnet(), GRID, query.box) for query in file_queries
                }
        CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
        matrix = np.concatenate(vectors).astype(np.float16)
        np.savez(path, pool=matrix, windows=windows, hearings=[query_vectors[query] for query in corpus.queries])
    with np.load(path) as arrays:
        return dict(arrays)


def compute_precisions(corpus: Corpus, *, other_files: bool) -> np.ndarray:
    """Return a row per query: chance, a whole window by cosine, the box, and the next ten before and after answers."""
    arrays = load_embeddings(corpus)
    matrix, (files, starts, ends) = arrays["pool"], arrays["windows"].T
    unit, live = normalize_rows(matrix.astype(np.float32)), np.ones(len(matrix), bool)
    presence = {box.label: ~live for box in corpus.boxes}
    for annotation in corpus.boxes:
        needed_s = np.minimum(min(0.25, (annotation.box.end_s - annotation.box.start_s) / 2), (ends - starts) / 2)
        shared_s = np.minimum(ends, annotation.box.end_s) - np.maximum(starts, annotation.box.start_s)
        presence[annotation.label] |= (files == annotation.file) & (shared_s >= needed_s)

    rows = []
    for query, query_vectors in zip(corpus.queries, arrays["hearings"], strict=True):
        shared_s = np.where(
            files == query.file, np.minimum(ends, query.box.end_s) - np.maximum(starts, query.box.start_s), -1
        )
        query_rows, is_relevant = np.flatnonzero(shared_s > 0), presence[query.label]
        is_candidate = files != query.file if other_files else shared_s <= 0
        nearest = np.argsort(-np.where(is_candidate, unit @ unit[shared_s.argmax()], -np.inf))[:10]
        model = build_query_model(
            query_vectors, matrix, live=live, source_rows=range(query_rows[0], query_rows[-1] + 1)
        )
        best, _ = next(iter_ranked_rows(matrix, model, mask=is_candidate, count=ANSWERED + 10))
        first = best[:ANSWERED]
        refined = refine_query_model(
            model, matrix, live=live, positive_rows=first[is_relevant[first]], negative_rows=first[~is_relevant[first]]
        )
        chance = is_relevant[is_candidate].mean()
        is_candidate[first] = False
        following, _ = next(iter_ranked_rows(matrix, refined, mask=is_candidate, count=10))
        rows.append(
            [
                chance,
                *(
                    is_relevant[rows_returned].mean()
                    for rows_returned in (nearest, best[:10], best[ANSWERED:], following)
                ),
            ]
        )
    return np.array(rows)


def main() -> None:
    print_header("Queries", "Boxes", "Chance", "Whole window", "Box", "Next ten", f"Next ten, after {ANSWERED} answers")
    chorus = load_powdermill_corpus()
    for corpus, other_files in ((chorus, False), (chorus, True), (load_nips4bplus_corpus(), True)):
        precisions, labels = (
            compute_precisions(corpus, other_files=other_files),
            np.array([query.label for query in corpus.queries]),
        )
        name = corpus.name + (", other recordings only" if other_files else "")
        by_species = {label: precisions[labels == label] for label in sorted(set(labels))}
        means = np.array([species_precisions.mean(axis=0) for species_precisions in by_species.values()])
        print_row(f"{name}, mean of boxes", len(precisions), *precisions.mean(axis=0))
        print_row(f"{name}, mean of {len(means)} species", len(precisions), *means.mean(axis=0))
        for label, species_precisions in by_species.items() if not other_files else ():
            print_row(label, len(species_precisions), *species_precisions.mean(axis=0))
    print(f"\nTarget for the box on Powdermill: {POWDERMILL_TARGET}")


if __name__ == "__main__":
    main()
