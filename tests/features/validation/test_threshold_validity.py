from types import SimpleNamespace

import numpy as np
import pytest

from tests.features.detections.helpers import get_detector_id, get_label_id, import_results, make_clip, submit_answers
from tests.support.audio import encode_wav


def create_validated_project(server, *, other_recordings=0):
    """Ana saves a threshold for Wren on Bo's answers. The Robin detection has no answer."""
    ana, bo = server.create_user("ana"), server.create_user("bo")
    project = ana.create_project(["Wren", "Robin"])
    ana.add_screened_member(project, bo)
    recording = ana.upload(project, encode_wav(np.zeros(600 * 2000), 2000))
    import_results(
        ana, project, recording, *((6 * index, 0.5 + 0.004 * index) for index in range(50)), (500, 0.9, "Robin")
    )
    for _ in range(other_recordings):
        import_results(ana, project, ana.upload(project, name="dusk.wav"), (0, 0.9))
    detector = get_detector_id(ana, project)
    detector_path = f"/detectors/{detector}"
    clips = ana.post(f"{detector_path}/validation", label="Wren")["waiting"]
    batch = submit_answers(bo, project, clips, "yes")
    best = max(clips, key=lambda item: item["start_s"])
    ana.post(f"{detector_path}/thresholds", label="Wren", precision=0.8)

    def is_threshold_valid():
        counted = ana.get(f"/projects/{project}/activity", basis="machine", detector_id=detector)["labels"]
        assert bool(counted) == bool(ana.items(f"{detector_path}/labels")[0]["threshold"])
        return bool(counted)

    return SimpleNamespace(**locals())


def test_a_threshold_is_invalid_while_its_answers_are_reverted(any_server):
    scenario = create_validated_project(any_server)
    revert = scenario.ana.post(f"/projects/{scenario.project}/reverts", user_id=scenario.bo.id)
    assert not scenario.is_threshold_valid()
    scenario.ana.post(f"/batches/{revert['batch_id']}/undo")
    assert scenario.is_threshold_valid()


def test_a_threshold_is_invalidated_only_by_undoing_its_own_answers(server):
    scenario = create_validated_project(server)
    elsewhere = submit_answers(scenario.bo, scenario.project, [make_clip(scenario.recording, 3)], "no")
    other_label = submit_answers(scenario.bo, scenario.project, [make_clip(scenario.recording, 0)], "no", "Robin")
    scenario.ana.post(f"{scenario.detector_path}/thresholds", label="Wren", precision=0.8)
    for batch in (elsewhere, other_label):
        scenario.bo.post(f"/batches/{batch}/undo")
    assert scenario.is_threshold_valid()
    scenario.bo.post(f"/batches/{scenario.batch}/undo")
    assert not scenario.is_threshold_valid()


@pytest.mark.parametrize("who", ["bo", "ana"])
def test_a_threshold_is_invalid_while_a_supporting_yes_is_corrected_or_disputed(server, who):
    scenario = create_validated_project(server)
    assert scenario.is_threshold_valid()
    submit_answers(scenario.bo, scenario.project, [scenario.best], "yes")
    assert scenario.is_threshold_valid()
    correction = submit_answers(getattr(scenario, who), scenario.project, [scenario.best], "no")
    assert not scenario.is_threshold_valid()
    scenario.ana.post(f"/batches/{correction}/undo")
    assert scenario.is_threshold_valid()


def test_answers_support_a_threshold_while_their_recording_is_in_the_trash_until_it_is_purged(server):
    scenario = create_validated_project(server, other_recordings=1)

    def is_saved():
        return bool(scenario.ana.get(f"{scenario.detector_path}/validation", label="Wren")["threshold"])

    trashed = scenario.ana.delete(f"/recordings/{scenario.recording}")
    assert is_saved()
    revert = scenario.ana.post(f"/projects/{scenario.project}/reverts", user_id=scenario.bo.id)
    assert not is_saved()
    scenario.ana.post(f"/batches/{revert['batch_id']}/undo")
    assert is_saved()
    scenario.ana.delete(f"/bin/{trashed['id']}")
    assert not is_saved()


def test_a_threshold_and_its_sample_are_invalid_while_another_label_is_merged_in(server):
    scenario = create_validated_project(server)
    robin = get_label_id(scenario.ana, scenario.project, "Robin")
    scenario.ana.post(f"/labels/{robin}/merge", into="Wren")
    assert not scenario.is_threshold_valid()
    assert scenario.ana.get(f"{scenario.detector_path}/validation", label="Wren")["drawn"] == 0
    scenario.ana.post(f"/labels/{robin}/separate")
    assert scenario.is_threshold_valid()


def test_a_threshold_is_invalidated_when_a_rename_maps_other_species_to_its_label(server):
    scenario = create_validated_project(server)
    scenario.ana.patch(f"/labels/{get_label_id(scenario.ana, scenario.project, 'Robin')}", name="Other")
    scenario.ana.patch(f"/labels/{get_label_id(scenario.ana, scenario.project, 'Wren')}", name="Robin")
    assert not scenario.is_threshold_valid()
