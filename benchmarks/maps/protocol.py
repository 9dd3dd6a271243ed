"""Score a map and its proposals on the mixes."""

from dataclasses import replace

import numpy as np

from benchmarks.maps.mixes import SCALE, AnnotatedFile
from benchmarks.maps.scores import compute_f_score, find_best_threshold, match_pairs
from callbox.learning.maps.box_refinement import convert_points_to_boxes
from callbox.learning.maps.boxes import Box, compute_containment, compute_iou
from callbox.learning.maps.features import extract_features
from callbox.learning.maps.model import MapModel

PROPOSALS = 3


def _label_seconds(files: list[AnnotatedFile]) -> tuple[np.ndarray, np.ndarray]:
    """Which seconds hold an event, and which are known: one that an event only grazes is neither present nor absent."""
    present, touched = [], []
    for file in files:
        min_overlaps_s = np.array([min(0.25, (box.end_s - box.start_s) / 2) for box in file.boxes]).reshape(-1, 1)
        present.append((file.compute_overlaps() >= min_overlaps_s).any(axis=0))
        touched.append((file.compute_overlaps() > 0).any(axis=0))
    return np.concatenate(present), np.concatenate(present) | ~np.concatenate(touched)


def _project_files(model: MapModel, files: list[AnnotatedFile]) -> np.ndarray:
    return np.array([model.compute_coordinates(extract_features(file.levels)) for file in files])


def _compute_second_f_score(selected: np.ndarray, files: list[AnnotatedFile], *, strict: bool = False) -> float:
    present, known = _label_seconds(files)
    if strict:
        present, known = present | ~known, np.ones_like(known)
    return compute_f_score((selected & present).sum(), (selected & known).sum(), present.sum())


def compute_outlier_f_score(
    model: MapModel,
    training: list[AnnotatedFile],
    test: list[AnnotatedFile],
    *,
    strict: bool = False,
    per_file: bool = False,
) -> float:
    """Select the points far from the training files' median, or their own file's, at a distance fitted in training."""
    centre = np.median(_project_files(model, training), axis=(0, 1))

    def compute_distances(files: list[AnnotatedFile]) -> np.ndarray:
        coordinates = _project_files(model, files)
        return np.linalg.norm(
            coordinates - (np.median(coordinates, 1, keepdims=True) if per_file else centre), axis=2
        ).ravel()

    present, known = _label_seconds(training)
    threshold = find_best_threshold(compute_distances(training)[known], present[known])
    return _compute_second_f_score(compute_distances(test) > threshold, test, strict=strict)


def compute_head_f_score(model: MapModel, test: list[AnnotatedFile]) -> float:
    """Select the seconds to which the classifier head gives an event a probability over one half."""
    events = np.concatenate(
        [model.predict_probabilities(model.compute_coordinates(extract_features(file.levels)))[:, 0] for file in test]
    )
    return _compute_second_f_score(events > 0.5, test)


def evaluate_top_proposals(propose, test: list[AnnotatedFile]) -> dict[str, float]:
    """A proposal is right if half of its time lies in an event that no other proposal has been credited with."""
    labels, overlaps = [], []
    for file in test:
        proposed = propose(file.levels)[:PROPOSALS]
        in_time = [[replace(box, low_hz=0, high_hz=1) for box in boxes] for boxes in (proposed, file.boxes)]
        quality = compute_iou(proposed, file.boxes)
        for row, column in match_pairs(compute_containment(*in_time) >= 0.5, quality):
            labels.append(proposed[row].label == file.boxes[column].label)
            overlaps.append(quality[row, column])
    return {
        "right": len(labels) / (PROPOSALS * len(test)),
        "of possible": len(labels) / sum(min(PROPOSALS, len(file.boxes)) for file in test),
        "label accuracy": float(np.mean(labels)),
        "IoU": float(np.mean(overlaps)),
    }


def evaluate_lasso_boxes(test: list[AnnotatedFile]) -> dict[str, float]:
    """Select exactly the seconds of each event that has no neighbour, and compare its box with the true one."""
    loose, tight = [], []
    for file in test:
        for box in file.boxes:
            if sum(other.start_s - 1 < box.end_s and box.start_s < other.end_s + 1 for other in file.boxes) == 1:
                seconds = box.get_covered_seconds()
                loose.append(compute_iou([Box(seconds.start, seconds.stop, SCALE.low_hz, SCALE.high_hz)], [box]).item())
                tight.append(
                    compute_iou(
                        convert_points_to_boxes(file.levels, SCALE, [(second, None) for second in seconds]), [box]
                    ).item()
                )
    return {"lasso IoU, whole seconds": float(np.mean(loose)), "lasso IoU, tightened": float(np.mean(tight))}
