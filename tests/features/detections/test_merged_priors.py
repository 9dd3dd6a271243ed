"""BirdNET's knowledge of a species survives a rename of its label, and a merge into another label."""

import io
import json

import onnxruntime
import soundfile

from tests.features.detections.helpers import (
    get_detector_id,
    get_label_id,
    import_results,
    make_clip,
    make_song_wav,
    request_until_ready,
    run_model,
    submit_answers,
)
from tests.features.reports.test_report_pages import get_page_text
from tests.support.audio import encode_wav
from tests.support.servers import wait_until

TOWHEE = "Pipilo erythrophthalmus"


def test_a_merged_label_keeps_the_prior_of_each_of_its_species(make_server, birdnet_path, shared_data):
    import soxr

    server = make_server(birdnet_path=birdnet_path)
    ana = server.create_user()
    project = ana.create_project([TOWHEE, "Grundammer", "Tawny Owl"], embedder="birdnet")
    chorus, rate = soundfile.read(shared_data / "powdermill/Recording_1_Segment_29.mp3", frames=18 * 32_000)
    content = encode_wav(soxr.resample(chorus, rate, 48_000), 48_000)
    recording = ana.upload(project, content)
    server.run_jobs()

    def detect_spans():
        detector = run_model(server, ana, project)
        detections = ana.items(f"/recordings/{recording}/detections", detector_id=detector)
        return detector, {(item["label"], item["start_s"], item["end_s"]) for item in detections}

    def replace_label(detections, label):
        return {(label, *span) for _, *span in detections}

    _, expected = detect_spans()
    assert {label for label, *_ in expected} == {TOWHEE}
    report = get_page_text(server, ana, f"/projects/{project}/report", min_score=0.5)
    assert "No annotations or reviews were used in training" in report
    assert "trained on the project's annotations" not in report

    towhee_id = get_label_id(ana, project, TOWHEE)
    for name in ("EATO", "Towhee song"):
        ana.patch(f"/labels/{towhee_id}", name=name)
    assert detect_spans()[1] == replace_label(expected, "Towhee song")
    ana.post(f"/labels/{towhee_id}/merge", into="Grundammer")
    assert detect_spans()[1] == replace_label(expected, "Grundammer")
    ana.post(f"/labels/{get_label_id(ana, project, 'Grundammer')}/merge", into="Tawny Owl")
    detector, detections = detect_spans()
    assert detections == replace_label(expected, "Tawny Owl")

    starts_s = [start_s for _, start_s, _ in expected]
    submit_answers(ana, project, [make_clip(recording, min(starts_s))], "yes", label="Tawny Owl")
    trained_detector, detections = detect_spans()
    assert all(any(start_s <= time_s < end_s for _, start_s, end_s in detections) for time_s in starts_s)
    report = get_page_text(server, ana, f"/projects/{project}/report", min_score=0.5, detector_id=trained_detector)
    assert "trained on the project's annotations and reviews, starting from BirdNET's own weights" in report

    model = onnxruntime.InferenceSession(
        request_until_ready(server, ana, "GET", f"/detectors/{detector}/model").content
    )
    assert json.loads(model.get_modelmeta().custom_metadata_map["labels"]) == ["Tawny Owl", "Towhee song"]
    samples = soundfile.read(io.BytesIO(content), dtype="float32")[0].reshape(6, -1)
    assert model.run(None, {"samples": samples})[0][:, 1].max() > 0.5

    other = ana.create_project([TOWHEE, "Grundammer"], embedder="birdnet")
    ana.upload(other, content)
    ana.post(f"/labels/{get_label_id(ana, other, TOWHEE)}/merge", into="Grundammer")
    wait_until(lambda: ana.items(f"/projects/{other}/recordings")[0]["status"] == "ready", "the embedding")
    by_species, by_label = (
        request_until_ready(server, ana, "POST", f"/projects/{other}/search", json={"species": name}).json()["items"]
        for name in (TOWHEE, "Grundammer")
    )
    assert by_label == by_species != []


def test_imported_detections_follow_their_species_into_a_merged_label(server):
    ana = server.create_user()
    project = ana.create_project(["Wrenus", "Zaunkönig"])
    import_results(ana, project, ana.upload(project, make_song_wav(4)), (0, 0.9), (6, 0.8))
    ana.post(f"/labels/{get_label_id(ana, project, 'Wrenus')}/merge", into="Zaunkönig")
    summaries = ana.items(f"/detectors/{get_detector_id(ana, project)}/labels")
    assert [(summary["label"], summary["detections"]) for summary in summaries] == [("Zaunkönig", 2)]
