import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from callbox.learning.maps import targets, vae
from callbox.learning.maps.boxes import Box, compute_iou
from callbox.learning.maps.features import ZONES, extract_features, isolate_zones
from callbox.learning.maps.levels import BANDS, FRAMES_PER_S, FrequencyScale, measure_levels
from callbox.learning.maps.model import MapModel
from callbox.learning.maps.targets import Excerpt
from callbox.learning.proposals import detector_training
from callbox.learning.proposals.inference import propose_boxes
from tests.learning.maps.scenes import HIGH, HIGH_HZ, LOW, LOW_HZ, RATE, make_scene, synthesize_calls

SCALE = FrequencyScale(0, RATE / 2)


def make_excerpt(seed):
    samples, boxes = make_scene(seed)
    return Excerpt(measure_levels(samples, RATE, SCALE), events=boxes)


def get_second_labels(excerpt):
    labels = np.zeros(60, int)
    for box in excerpt.events:
        labels[max(0, int(box.start_s)) : int(box.end_s) + 1] = -1
        labels[box.get_covered_seconds()] = box.label
    return labels


@pytest.fixture(scope="module")
def pretrained():
    return vae.pretrain_vae([make_excerpt(0)], SCALE, seed=0)


@pytest.fixture(scope="module")
def finetuned(pretrained):
    model = vae.fine_tune_vae(pretrained, [make_excerpt(0)], [LOW, HIGH], epochs=30, seed=0)
    return detector_training.train_detector(model, pretrained, [make_excerpt(0)], epochs=1, seed=0)


def test_fine_tuning_makes_the_calls_of_an_unseen_minute_outliers_and_names_them(finetuned):
    unseen = make_excerpt(1)
    expected_labels, coordinates = (
        get_second_labels(unseen),
        finetuned.compute_coordinates(extract_features(unseen.levels)),
    )
    distances = np.linalg.norm(coordinates, axis=1)
    assert distances[expected_labels > 0].min() > distances[expected_labels == 0].max()
    assert (
        1 + finetuned.predict_probabilities(coordinates)[expected_labels > 0, 1:].argmax(axis=1)
        == expected_labels[expected_labels > 0]
    ).all()


def test_points_per_band_tell_apart_two_animals_that_call_at_once(finetuned):
    both = extract_features(measure_levels(synthesize_calls(10, (5, 6, LOW_HZ), (5, 6, HIGH_HZ)), RATE, SCALE))[5]
    probabilities = finetuned.predict_probabilities(
        finetuned.compute_coordinates(isolate_zones(np.stack([both] * ZONES), np.arange(ZONES)))
    )
    predicted = {zone: 1 + int(row[1:].argmax()) for zone, row in enumerate(probabilities) if row[0] > 0.5}
    assert predicted == {int(SCALE.to_band_position(LOW_HZ)) // 8: LOW, int(SCALE.to_band_position(HIGH_HZ)) // 8: HIGH}


def test_proposals_outline_and_name_the_calls_of_an_unseen_minute(finetuned):
    unseen = make_excerpt(1)
    proposed = propose_boxes(finetuned, unseen.levels, SCALE)[: len(unseen.events)]
    overlap = compute_iou(unseen.events, proposed)
    assert overlap.max(axis=1).min() > 0.5
    assert [proposed[best].label for best in overlap.argmax(axis=1)] == [box.label for box in unseen.events]


def test_a_sound_that_always_accompanies_a_label_outside_its_boxes_is_not_learned(pretrained):
    starts = range(2, 56, 4)
    together = synthesize_calls(60, *[(start, start + 1, hz) for start in starts for hz in (LOW_HZ, HIGH_HZ)])
    boxes = [Box(start, start + 1, LOW_HZ - 200, LOW_HZ + 200, LOW) for start in starts]
    excerpt = Excerpt(measure_levels(together, RATE, SCALE), events=boxes)
    model = vae.fine_tune_vae(pretrained, [excerpt], [LOW], epochs=20, seed=0)
    model = detector_training.train_detector(model, pretrained, [excerpt], epochs=1, seed=0)
    apart = measure_levels(synthesize_calls(20, (5, 6, LOW_HZ), (12, 13, HIGH_HZ)), RATE, SCALE)
    target_score, other_score = model.predict_probabilities(model.compute_coordinates(extract_features(apart)))[
        [5, 12], 1
    ]
    assert other_score < 0.2 < 0.8 < target_score
    assert [round(box.start_s) for box in propose_boxes(model, apart, SCALE) if box.label and box.score > 0.3] == [5]


def test_a_new_version_lies_as_the_last_one_did_whichever_way_that_was_turned(finetuned):
    mirrored = replace(finetuned, rotation=np.array([[0.0, 1], [1, 0]]))
    refreshed = vae.fine_tune_vae(mirrored, [make_excerpt(0), make_excerpt(2)], [LOW, HIGH], epochs=10, seed=1)
    before, after = (
        model.compute_coordinates(extract_features(make_excerpt(1).levels)) for model in (mirrored, refreshed)
    )
    assert np.linalg.norm(after - before) < 0.4 * np.linalg.norm(before)


def test_labels_keep_what_they_learned_when_another_is_added_before_them(finetuned):
    model = vae.fine_tune_vae(finetuned, [make_excerpt(0)], [0, LOW, HIGH], epochs=1, seed=0)
    expected_labels = get_second_labels(make_excerpt(1))
    named = model.predict_probabilities(model.compute_coordinates(extract_features(make_excerpt(1).levels)))[
        expected_labels > 0, 1:
    ].argmax(axis=1)
    assert (np.array(model.labels)[named] == expected_labels[expected_labels > 0]).all()


def test_without_labels_the_loss_is_the_plain_vaes(pretrained):
    losses = []
    vae.fine_tune_vae(pretrained, [Excerpt(make_excerpt(0).levels)], [], epochs=2, seed=0, on_epoch=losses.append)
    assert [loss.labels for loss in losses] == [0, 0]
    assert losses[0].reconstruction > 0


def test_a_model_survives_being_stored(finetuned):
    levels, stored = make_excerpt(1).levels, MapModel.from_bytes(finetuned.to_bytes())
    assert np.array_equal(
        stored.compute_coordinates(extract_features(levels)), finetuned.compute_coordinates(extract_features(levels))
    )
    assert propose_boxes(stored, levels, stored.scale) == propose_boxes(finetuned, levels, SCALE)


def test_only_reviews_boxes_and_rejections_make_negatives():
    levels, absent = np.zeros((6 * FRAMES_PER_S, BANDS), np.uint8), np.zeros((6, 2), bool)
    absent[0], absent[1, 0] = True, True

    def compute_weights(**annotations):
        excerpt = Excerpt(levels, **annotations)
        return (
            targets.compute_negative_weights(excerpt, [LOW, HIGH], SCALE, frames_per_step=FRAMES_PER_S)
            .round(1)
            .tolist()
        )

    nothing, presumed = [0, 0, 0], [0.3, 0.3, 0.3]
    assert compute_weights() == [nothing] * 6
    assert compute_weights(absent=absent)[:3] == [[1, 1, 1], [0, 1, 0], nothing]
    assert np.allclose(compute_weights(rejected=[Box(2, 3, 0, 900, HIGH)])[1:3], [nothing, [0.3, 0, 0.8]])
    drawn = compute_weights(events=[Box(2, 3, 0, 900, LOW)], uncertain=[Box(4, 5, 0, 900)])
    assert np.allclose(drawn[1:5], [presumed, [0, 0, 0.3], presumed, nothing])


def test_the_web_process_and_idle_workers_import_neither_jax_nor_librosa():
    modules = "callbox.features.maps.routes, callbox.features.proposals.routes, callbox.features.maps.tasks"
    check = f"import sys, {modules}; assert not {{'jax', 'librosa'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
