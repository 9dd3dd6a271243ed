"""How well the map shows events and how good its proposals are: `python -m benchmarks.map_quality`.

Results are kept under .cache/maps/results/, so a stopped run goes on; delete that folder after changing the model.
"""

import argparse
import json
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.maps import mixes, powdermill, protocol
from benchmarks.maps.scores import compute_box_f_score, match_boxes
from callbox.learning.maps import vae
from callbox.learning.maps.model import MapModel
from callbox.learning.maps.targets import Excerpt
from callbox.learning.proposals import detector_training
from callbox.learning.proposals.inference import propose_boxes
from callbox.learning.proposals.regions import find_salient_regions

EPOCHS = 100
# Settings were chosen on seeds from 100 up.
REPORTED_SEEDS = range(5)
TARGETS = {"outliers, fine-tuned": 0.942, "head": 0.97, "right": 0.799, "of possible": 0.95}


def evaluate_on_mixes(backgrounds: str, reviewed: bool, seed: int) -> dict[str, float]:
    training, test = mixes.load_mixes(backgrounds, seed)
    labels = list(range(len(mixes.LABELS)))
    # As in the paper, the VAE sees all 50 files and the labels of 30.
    excerpts = [file.to_excerpt(labels, reviewed=reviewed) for file in training] + [
        Excerpt(file.levels) for file in test
    ]
    pretrained = vae.pretrain_vae(excerpts, mixes.SCALE, seed=seed)
    model = vae.fine_tune_vae(pretrained, excerpts, labels, epochs=EPOCHS, seed=seed)
    model = detector_training.train_detector(model, pretrained, excerpts, epochs=EPOCHS, seed=seed)
    unaided = protocol.evaluate_top_proposals(partial(find_salient_regions, scale=mixes.SCALE), test)
    return {
        "outliers, pre-trained": protocol.compute_outlier_f_score(pretrained, training, test),
        "outliers, fine-tuned": protocol.compute_outlier_f_score(model, training, test),
        "the same, grazed seconds too": protocol.compute_outlier_f_score(model, training, test, strict=True),
        "the same, from each file's median": protocol.compute_outlier_f_score(model, training, test, per_file=True),
        "head": protocol.compute_head_f_score(model, test),
        **protocol.evaluate_top_proposals(partial(propose_boxes, model, scale=mixes.SCALE), test),
        "right, with no labels": unaided["right"],
        **protocol.evaluate_lasso_boxes(test),
    }


def evaluate_on_powdermill(first: int, seed: int) -> dict[str, float]:
    """Train on one file and propose on the other. Both tools take their settings from the first file alone."""
    files, paths = powdermill.load_files(), powdermill.list_paths()
    training_file, test_file = files[first], files[1 - first]
    labels = sorted({box.label for box in training_file.boxes})
    # Proposals come from the detector alone, so no map is trained here.
    untrained = MapModel(powdermill.SCALE, {}, tuple(labels))
    model = detector_training.train_detector(
        untrained, untrained, [training_file.to_excerpt(labels, reviewed=True)], epochs=EPOCHS, seed=seed
    )
    # As many proposals as the first file has boxes.
    proposed = propose_boxes(model, test_file.levels, powdermill.SCALE)[: len(training_file.boxes)]
    pairs = match_boxes(proposed, test_file.boxes)
    tuned = powdermill.load_maad_regions(paths[first])
    settings = max(tuned, key=lambda settings: compute_box_f_score(tuned[settings], training_file.boxes))
    maad = compute_box_f_score(powdermill.load_maad_regions(paths[1 - first])[settings], test_file.boxes)
    return {
        "F": compute_box_f_score(proposed, test_file.boxes),
        "F of scikit-maad": maad,
        "ratio": compute_box_f_score(proposed, test_file.boxes) / maad,
        "label accuracy": float(
            np.mean([proposed[row].label == test_file.boxes[column].label for row, column in pairs])
        ),
        "F with no labels": compute_box_f_score(
            find_salient_regions(test_file.levels, powdermill.SCALE), test_file.boxes
        ),
    }


def report_results(
    title: str, run: Callable[[int], dict[str, float]], seeds: list[int], targets: dict[str, float]
) -> None:
    results = []
    for seed in seeds:
        path = mixes.CACHE_DIRECTORY / "results" / f"{title} {seed}.json"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(run(seed)), encoding="utf-8")
        results.append(json.loads(path.read_text(encoding="utf-8")))
    print(f"\n{title}: mean (lowest to highest) of {len(seeds)} seeds")
    for name in results[0]:
        values = [result[name] for result in results]
        target = f"   target {targets[name]}" if name in targets else ""
        print(f"  {name:34} {np.mean(values):.3f} ({min(values):.3f} to {max(values):.3f}){target}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=list(REPORTED_SEEDS))
    seeds = parser.parse_args().seeds
    for backgrounds in ("night", "all-day"):
        targets = TARGETS if backgrounds == "night" else {name: TARGETS[name] for name in ("right", "of possible")}
        report_results(f"{backgrounds} backgrounds", partial(evaluate_on_mixes, backgrounds, True), seeds, targets)
    for first in (0, 1):
        report_results(
            f"Powdermill, from {powdermill.list_paths()[first].stem}",
            partial(evaluate_on_powdermill, first),
            seeds,
            {"ratio": 2},
        )
    report_results("night backgrounds, boxes and no reviews", partial(evaluate_on_mixes, "night", False), seeds, {})


if __name__ == "__main__":
    main()
