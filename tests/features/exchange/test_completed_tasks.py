"""A completed AOEF task claims that what it lacks is absent, so it must claim no more than people did."""

import json

import numpy as np

from tests.features.exchange.helpers import download_export
from tests.support.audio import encode_wav, synthesize_tones


def get_completed_clips(scenario, **filters):
    """Map each completed clip's span to its tag count and sound event count."""
    data = json.loads(download_export(scenario.ana, scenario.project, "aoef", **filters))["data"]
    return {
        (clip["start_time"], clip["end_time"]): (len(clip_annotation["tags"]), len(clip_annotation["sound_events"]))
        for clip, clip_annotation, task in zip(data["clips"], data["clip_annotations"], data["tasks"], strict=True)
        if task["status_badges"]
    }


def test_a_review_of_another_channel_completes_nothing(scenario):
    stereo = scenario.ana.upload(
        scenario.project,
        encode_wav(np.column_stack([synthesize_tones(6), synthesize_tones(6, seed=1)])),
        name="two.wav",
    )
    for channel in (0, 1):
        scenario.ana.post(f"/recordings/{stereo}/reviews", start_s=3 * channel, end_s=3 * channel + 3, channel=channel)
    assert get_completed_clips(scenario) == {(0, 3): (0, 0)}


def test_a_review_is_cut_at_the_clips_that_have_annotations(scenario):
    for label, start_s in [("Wren", 1), ("Wren", 6), ("Robin", 7.5)]:
        clip = {"recording_id": scenario.dawn, "start_s": start_s, "end_s": start_s + 3, "answer": "yes"}
        scenario.ana.post(f"/projects/{scenario.project}/answers", label=label, clips=[clip])
    scenario.ana.post(f"/recordings/{scenario.dawn}/reviews", start_s=0, end_s=12)
    assert get_completed_clips(scenario) == {(0, 1): (0, 0), (1, 4): (1, 0), (4, 6): (0, 0), (10.5, 12): (0, 0)}


def test_a_box_without_a_label_stays_under_a_filter_on_labels(scenario):
    scenario.ana.post(f"/recordings/{scenario.dawn}/annotations", start_s=1, end_s=2)
    scenario.ana.post(f"/recordings/{scenario.dawn}/reviews", start_s=0, end_s=12)
    assert get_completed_clips(scenario, label="Wren") == {(0, 12): (0, 1)}
