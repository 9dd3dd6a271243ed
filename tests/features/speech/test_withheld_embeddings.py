"""Embeddings and rankings are derived from audio, so the speech access policy applies to them."""

import io

import numpy as np

from tests.features.exchange.helpers import download_export
from tests.support.audio import encode_wav, synthesize_tones


def export_embeddings(team, person):
    return np.load(io.BytesIO(download_export(person, team.project_id, "embeddings")))


def test_annotators_get_no_vectors_of_muted_time(team):
    team.ana.post(f"{team.recording}/speech", start_s=3.5, end_s=5)
    team.draw_box(team.ana, start_s=7, end_s=8)
    complete, restricted = export_embeddings(team, team.dee), export_embeddings(team, team.bo)

    assert restricted["start_s"].tolist() == [0, 6, 9]
    for name in ("embeddings", "end_s", "truth", "file", "recording_id"):
        assert np.array_equal(restricted[name], complete[name][[0, 2, 3]])


def test_annotators_get_no_vectors_of_withheld_recordings(unscreened_team):
    team = unscreened_team
    assert [len(export_embeddings(team, person)["embeddings"]) for person in (team.dee, team.bo)] == [4, 0]


def test_an_annotator_searches_neither_from_nor_in_a_withheld_recording(unscreened_team):
    team = unscreened_team
    example = team.bo.request_json(
        "POST", f"{team.project}/search/examples", files={"file": ("a.wav", encode_wav(synthesize_tones(3)))}
    )

    def count_results(person):
        request = {"url": f"{team.project}/search", "json": {"example_id": example["id"]}}
        assert person.http.post(**request).status_code == 202
        team.server.run_jobs("detections")
        return len(person.http.post(**request).json()["items"])

    assert [count_results(person) for person in (team.dee, team.bo)] == [4, 0]
    assert team.bo.http.post(f"{team.project}/search", json={"recording_id": team.recording_id}).status_code == 409
