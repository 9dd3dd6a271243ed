import csv
import io
import json
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
import pytest
import soundfile
from typer.testing import CliRunner

from callbox.cli.main import app
from callbox.learning.classifiers.model import LinearModel
from callbox.learning.detection.noise_suppression import embed_noise_windows, suppress_noise_scores
from callbox.learning.detection.spectral_graph import build_spectral_model
from callbox.learning.embedders.spectral import SpectralEmbedder
from tests.features.detections.helpers import make_clip, make_song_wav, request_until_ready, run_model, submit_answers
from tests.support.audio import encode_wav, synthesize_tones


def test_the_spectral_graph_gives_the_embedders_vectors():
    call = synthesize_tones(3, (1, 1.4, 3000), (2, 2.1, 9000), sample_rate=32_000)
    seconds = np.arange(len(call)) / 32_000
    gap = call * ((seconds < 0.5) | (seconds > 1.9))
    windows = np.stack([call, (call + 0.2) * (seconds < 1.2), call * (seconds < 0.01), gap, 1e-4 * call, 0 * call])
    session = onnxruntime.InferenceSession(build_spectral_model().SerializeToString())
    expected = SpectralEmbedder(threads=1).embed(windows)
    assert session.run(None, {"samples": windows})[0] == pytest.approx(expected, abs=2e-4)


def test_noise_suppression_changes_only_a_label_that_responds_to_noise():
    embedder = SpectralEmbedder(threads=1)
    calls = embedder.embed(
        np.stack([synthesize_tones(3, (1, 2, hz), sample_rate=32_000) for hz in (2000, 2050, 2100, 2150, 2200)])
    )
    noise_vectors = embed_noise_windows(embedder)
    towards = calls[0] - noise_vectors[5:].mean(axis=0)
    model = LinearModel(np.column_stack([0 * towards, towards]), np.array([2, -9], np.float32))
    suppressed = suppress_noise_scores(model, noise_vectors=noise_vectors, reference_vectors=calls)
    assert suppressed.predict_probabilities(noise_vectors).max() < 0.25
    assert suppressed.predict_probabilities(calls)[:, 0].min() > 0.7
    assert np.array_equal(suppressed.compute_logits(calls)[:, 1], model.compute_logits(calls)[:, 1])


def export_trained_model(server, ana, project, output_directory):
    detector = run_model(server, ana, project)
    model = output_directory / "model.onnx"
    table = ana.http.get(f"/detectors/{detector}/export", params={"min_score": 0}).text
    model.write_bytes(
        request_until_ready(server, ana, "GET", f"/detectors/{detector}/model").raise_for_status().content
    )
    onnx.checker.check_model(model)
    return SimpleNamespace(detector=detector, model=model, rows=list(csv.DictReader(io.StringIO(table))))


def run_detect_command(*arguments):
    return CliRunner().invoke(app, ["detect", *map(str, arguments), "--threads", "1"])


def get_comparable_fields(rows):
    return [(row["start_s"], row["end_s"], row["label"], pytest.approx(float(row["score"]), abs=1e-3)) for row in rows]


def make_noise_wav(sample_rate):
    """Digital silence, hiss of one bit, white noise, brown noise, and a sliver of hiss."""
    rng, size = np.random.default_rng(7), 6 * sample_rate
    brown = np.cumsum(rng.normal(size=size))
    parts = [
        np.zeros(size),
        rng.integers(-1, 2, size) / 32768,
        rng.uniform(-0.5, 0.5, size),
        brown / np.abs(brown).max(),
    ]
    return encode_wav(np.concatenate([*parts, rng.normal(0, 0.01, sample_rate // 10)]), sample_rate)


def test_birdnets_export_gives_the_servers_scores_under_plain_onnxruntime(
    make_server, birdnet_path, shared_data, tmp_path
):
    import soxr

    server = make_server(birdnet_path=birdnet_path)
    ana = server.create_user()
    project = ana.create_project(["Eastern Towhee", "Loud thing"], embedder="birdnet")
    chorus, rate = soundfile.read(shared_data / "powdermill/Recording_1_Segment_29.mp3", frames=36 * 32_000)
    content = encode_wav(soxr.resample(chorus, rate, 48_000), 48_000)
    recording, blank = ana.upload(project, content), ana.upload(project, make_noise_wav(44_100), name="blank.wav")
    submit_answers(ana, project, [make_clip(recording, 15)], "yes", label="Loud thing")
    submit_answers(ana, project, [make_clip(recording, 0), make_clip(recording, 9)], "no", label="Loud thing")
    export = export_trained_model(server, ana, project, tmp_path)

    session = onnxruntime.InferenceSession(export.model)
    labels = json.loads(session.get_modelmeta().custom_metadata_map["labels"])
    scores = session.run(None, {"samples": soundfile.read(io.BytesIO(content), dtype="float32")[0].reshape(12, -1)})[0]
    chorus_rows = [row for row in export.rows if row["recording"] == "dawn.wav"]
    assert {row["label"] for row in chorus_rows} == {*labels} == {"Eastern Towhee", "Loud thing"}
    for row in chorus_rows:
        plain = scores[round(float(row["best_start_s"]) / 3), labels.index(row["label"])]
        assert plain == pytest.approx(float(row["score"]), abs=1e-4)
    assert ana.items(f"/recordings/{blank}/detections") == []

    by_name = request_until_ready(
        server, ana, "POST", f"/projects/{project}/search", json={"species": "pipilo erythrophthalmus"}
    )
    towhees = {
        float(row["best_start_s"])
        for row in chorus_rows
        if row["label"] == "Eastern Towhee" and float(row["score"]) > 0.9
    }
    assert by_name.json()["items"][0]["start_s"] in towhees
    unknown = request_until_ready(server, ana, "POST", f"/projects/{project}/search", json={"species": "Jabberwock"})
    assert "BirdNET knows no" in unknown.json()["detail"]


def test_callbox_detect_writes_the_servers_detections_and_names_bad_files(server, tmp_path):
    ana = server.create_user()
    project = ana.create_project(["=Wren", "Robin"])
    training_recording = ana.upload(project, make_song_wav(8, wren=[1, 4], robin=[2, 6]), name="training_recording.wav")
    input_directory = tmp_path / "cards"
    files = {"a/x.wav": make_song_wav(9, wren=[2, 3, 7], robin=[5], seed=1), "b/x.wav": make_noise_wav(22_050)}
    for name, content in files.items():
        ana.upload(project, content, name=name)
        (input_directory / name).parent.mkdir(parents=True)
        (input_directory / name).write_bytes(content)
    for label, starts in [("=Wren", (3, 12)), ("Robin", (6, 18))]:
        clips = [make_clip(training_recording, 3 * index) for index in range(8)]
        submit_answers(
            ana, project, clips, lambda item, starts=starts: "yes" if item["start_s"] in starts else "no", label=label
        )
    export = export_trained_model(server, ana, project, tmp_path)

    result = run_detect_command(export.model, input_directory, "-o", tmp_path / "all.csv", "--min-score", 0.25)
    assert result.exit_code == 0, result.output
    rows = list(csv.DictReader((tmp_path / "all.csv").open()))
    assert get_comparable_fields(rows) == [
        (*item[:3], item[3].expected)
        for item in get_comparable_fields(row for row in export.rows if row["recording"] in files)
    ]
    assert {(row["recording"][-7:], row["label"]) for row in rows if float(row["score"]) >= 0.5} == {
        ("a/x.wav", "'=Wren"),
        ("a/x.wav", "Robin"),
    }

    drawn = ana.post(f"/detectors/{export.detector}/validation", label="=Wren")["waiting"]
    submit_answers(ana, project, drawn, lambda item: "yes" if item["score"] >= 0.5 else "no", label="=Wren")
    ana.post(f"/detectors/{export.detector}/thresholds", label="=Wren", precision=0.1)
    export.model.write_bytes(ana.http.get(f"/detectors/{export.detector}/model").content)
    (input_directory / "a/broken.wav").write_text("not a sound")
    result = run_detect_command(export.model, input_directory, "-o", tmp_path / "tables")
    assert (result.exit_code, "broken.wav" in result.stderr, "threshold: Robin" in result.stderr) == (1, True, True)
    tables = [
        list(csv.DictReader((tmp_path / f"tables/{directory}/x.Callbox.selections.txt").open(), delimiter="\t"))
        for directory in "ab"
    ]
    strong = [
        (row["Begin Time (s)"], row["End Time (s)"], row["Species"])
        for row in tables[0]
        if float(row["Confidence"]) >= 0.5
    ]
    assert (strong, tables[1]) == ([("6.0", "12.0", "'=Wren"), ("21.0", "24.0", "'=Wren")], [])

    (edited := tmp_path / "tables/a/x.Callbox.selections.txt").write_text("edited in Raven")
    result = run_detect_command(export.model, input_directory / "b", "-o", tmp_path / "tables/a")
    assert (result.exit_code, "exists already" in result.stderr, edited.read_text()) == (1, True, "edited in Raven")


def test_callbox_detect_rejects_what_is_not_an_exported_model(tmp_path):
    (tmp_path / "a.wav").write_bytes(make_song_wav(1))
    (tmp_path / "empty.onnx").write_bytes(b"")
    (tmp_path / "other.onnx").write_bytes(build_spectral_model().SerializeToString())
    for model, reason in [
        ("a.wav", "not an ONNX"),
        ("empty.onnx", "not an ONNX"),
        ("other.onnx", "no labels"),
        (".", "a folder"),
        ("no", "No such"),
    ]:
        result = run_detect_command(tmp_path / model, tmp_path, "-o", tmp_path / "out.csv")
        assert (result.exit_code, reason in result.stderr) == (1, True), result
    assert not (tmp_path / "out.csv").exists()
