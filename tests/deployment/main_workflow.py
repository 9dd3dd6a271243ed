"""The main workflow, short enough to run against every installation method."""

import csv
import io
import re

import httpx
import pytest
import soundfile

from tests.support.api_user import PASSWORD
from tests.support.audio import encode_wav, synthesize_tones
from tests.support.processes import wait_until_embedded
from tests.support.servers import wait_until

WINDOWS = 30
# A wren sings in every third window.
SONGS = [(start_s + 1, start_s + 2, 4000) for start_s in range(0, 3 * WINDOWS, 9)]


def run_main_workflow(installation, user, *, embedder="spectral", recordings=()):
    """Upload, embed, answer a round of the queue, see the model retrained, export, and load the pages.

    Each `SampleRecording` of `recordings` is also uploaded, viewed, played and annotated.
    """
    project_id = user.create_project(["Wren", "Robin"], embedder=embedder)
    user.upload(project_id, encode_wav(synthesize_tones(3 * WINDOWS, *SONGS)))
    recording_ids = [user.upload(project_id, recording.content, name=recording.name) for recording in recordings]
    state = wait_until_embedded(user, project_id)
    assert (state["ready"], state["failed"]) == (1 + len(recordings), 0), user.items(
        f"/projects/{project_id}/recordings"
    )

    present_starts_s = []
    for _ in range(20):
        clip = wait_until(lambda: user.post(f"/projects/{project_id}/queue/next"), "a clip")
        present = ["Wren"] if clip["start_s"] % 9 == 0 else []
        user.post(f"/queue/{clip['id']}/answer", present=present)
        present_starts_s += [clip["start_s"]] * len(present)
    wait_until(lambda: _get_training_statuses(user, project_id) <= {"done", "failed"}, "retraining", interval_s=0.3)
    assert _get_training_statuses(user, project_id) == {"done"}

    for recording_id, recording in zip(recording_ids, recordings, strict=True):
        _check_recording(user, recording_id, recording)

    export = user.http.get(f"/projects/{project_id}/export", params={"format": "csv"}).raise_for_status()
    rows = list(csv.DictReader(io.StringIO(export.content.decode("utf-8-sig"))))
    assert sum(row["label"] == "Robin" for row in rows) == len(recordings)
    assert sorted(float(row["start_s"]) for row in rows if row["label"] == "Wren") == sorted(present_starts_s) != []
    _load_pages(installation.url, user.name, ["/", f"/projects/{project_id}", f"/projects/{project_id}/queue"])


def _check_recording(user, recording_id, recording):
    path = f"/recordings/{recording_id}"
    assert user.get(path)["duration_s"] == pytest.approx(recording.duration_s, abs=0.1), recording.name
    span = {"start_s": 0.25, "end_s": 0.75}
    assert user.http.get(f"{path}/spectrogram", params=span).raise_for_status().content.startswith(b"\xff\xd8")
    audio = user.http.get(f"{path}/audio", params=span).raise_for_status().content
    samples, sample_rate = soundfile.read(io.BytesIO(audio))
    assert len(samples) / sample_rate == pytest.approx(0.5, abs=0.01), recording.name
    assert samples.any(), recording.name
    user.post(f"{path}/annotations", label="Robin", **span)


def _get_training_statuses(user, project_id):
    return {job["status"] for job in user.items(f"/projects/{project_id}/jobs") if job["name"] == "queue.train"}


def _load_pages(url, name, paths):
    with httpx.Client(base_url=url, follow_redirects=True, verify=False, trust_env=False, timeout=60) as browser:
        browser.post("/login", data={"name": name, "password": PASSWORD}).raise_for_status()
        pages = [browser.get(path).raise_for_status() for path in paths]
        assert [page.url.path for page in pages][1:] == paths[1:]
        assets = {asset for page in pages for asset in re.findall(r'"(/static/[^"#]+)', page.text)}
        assert {asset.partition("?")[0].rpartition(".")[2] for asset in assets} >= {"css", "js"}
        for asset in assets:
            browser.get(asset).raise_for_status()
