import pytest

from callbox.features.maps.training import tasks as training_tasks
from callbox.learning.maps import vae
from callbox.learning.proposals import detector_training
from tests.learning.maps.scenes import HIGH, LOW, RATE, make_scene
from tests.support.audio import encode_wav

NAMES = {LOW: "Dove", HIGH: "Wren"}


@pytest.fixture
def brief_training(monkeypatch):
    """Two pure tones need far fewer steps than birds do."""
    monkeypatch.setattr(vae, "PRETRAINING_EPOCHS", 4)
    monkeypatch.setattr(training_tasks, "FIRST_EPOCHS", 50)
    monkeypatch.setattr(training_tasks, "REFRESH_EPOCHS", 3)
    monkeypatch.setattr(detector_training, "_MIN_STEPS", 70)
    monkeypatch.setattr(detector_training, "_STEPS_PER_EPOCH", 2)


class MapProject:
    """A project with two recordings of the same two calls."""

    def __init__(self, server):
        self.site, self.ana = server, server.create_user()
        self.project = self.ana.create_project(NAMES.values())
        (first, self.first_boxes), (second, self.second_boxes) = make_scene(0, 32), make_scene(1, 32)
        self.first, self.second = self.add_recording(first, "first.wav"), self.add_recording(second, "second.wav")

    def add_recording(self, samples, name="more.wav", sample_rate=RATE):
        recording = self.ana.upload(self.project, encode_wav(samples, sample_rate), name=name)
        self.site.run_jobs()
        return recording

    def draw_boxes(self, boxes=None, recording=None):
        for box in self.first_boxes if boxes is None else boxes:
            bounds = {"start_s": box.start_s, "end_s": box.end_s, "low_hz": box.low_hz, "high_hz": box.high_hz}
            self.ana.post(f"/recordings/{recording or self.first}/annotations", **bounds, label=NAMES[box.label])

    def run_training(self):
        self.site.run_jobs("maps")
        return self.get_status()

    def get_status(self):
        return self.ana.get(f"/projects/{self.project}/maps")

    def request_proposals(self, count=8, recording=None):
        return self.ana.post(f"/recordings/{recording or self.second}/proposals", count=count)["items"]

    def list_annotations(self, recording=None):
        return self.ana.items(f"/recordings/{recording or self.second}/annotations")


@pytest.fixture
def map_project(server, brief_training):
    return MapProject(server)


@pytest.fixture
def any_map_project(any_server, brief_training):
    return MapProject(any_server)
