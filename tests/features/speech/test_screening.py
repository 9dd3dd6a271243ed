import io
import shutil
import sqlite3
import zipfile
from contextlib import closing
from unittest.mock import Mock

import numpy as np
import pytest
import soundfile
from PIL import Image

from callbox.api import pending
from callbox.audio.errors import AudioError
from callbox.client import Client
from callbox.features.projects.tables import Member
from callbox.features.recordings.tables import Recording
from callbox.features.speech import tasks as speech_tasks
from callbox.features.speech.moderation import resume_screening
from callbox.features.speech.tables import Screening
from callbox.learning.embedders.birdnet.install import ensure_installed
from callbox.learning.embedders.birdnet.release import ModelUnavailableError
from callbox.learning.vad import load_voice_detector
from callbox.settings import Settings
from callbox.storage.database import Database
from callbox.storage.migrate import migrate_database
from tests.support.app_server import AppServer
from tests.support.audio import encode_wav, synthesize_tones
from tests.support.problems import get_error_code
from tests.support.speech import synthesize_speech
from tests.upgrades.write_fixture import FIXTURES

RATE = 22_050


@pytest.fixture(scope="module")
def install_birdnet(birdnet_path, tmp_path_factory):
    """Return a function that installs BirdNET on a server without exporting it again."""
    models_dir = tmp_path_factory.mktemp("models")
    ensure_installed(models_dir, source=birdnet_path)

    def link_models(server):
        server.settings.models_dir.symlink_to(models_dir)
        return server

    return link_models


@pytest.fixture(scope="module")
def speech_wav():
    return encode_wav(synthesize_speech())


@pytest.fixture
def upgraded_server(tmp_path):
    """Return the upgraded server and its annotator. Its recording has the state that 0.1.0 gave it without Silero."""
    shutil.unpack_archive(FIXTURES / "0.1.0" / "data-folder.zip", tmp_path)
    with closing(sqlite3.connect(tmp_path / "callbox.db")) as database, database:
        database.execute("UPDATE projects SET share_unscreened = FALSE")
        database.execute("UPDATE recordings SET name = 'N51 44.346 W001 20.772.wav'")
        database.execute(
            "INSERT INTO screenings (recording_id, channel, state, wanted) VALUES (1, 0, 'birdnet', FALSE)"
        )
    migrate_database(Database(Settings(data_dir=tmp_path).database))
    with closing(AppServer(data_dir=tmp_path)) as server:
        annotator = server.create_user("cy")
        with server.backend.write() as session:
            session.add(Member(project_id=1, user_id=annotator.id, role="annotator"))
        yield server, annotator


def fetch_audio(person, recording, **span):
    response = person.http.get(f"{recording}/audio", params=span)
    assert response.is_success, response.text
    return soundfile.read(io.BytesIO(response.content))[0]


def list_offered_starts(person, project):
    return sorted(clip["start_s"] for clip in iter(lambda: person.post(f"{project}/queue/next"), None))


def test_a_voice_is_withheld_until_screened_and_muted_afterwards(make_server, install_birdnet, silero_path, speech_wav):
    server = install_birdnet(make_server(silero_path=silero_path))
    ana = server.create_user("ana")
    project_id = ana.create_project(embedder="birdnet")
    project, recording = f"/projects/{project_id}", f"/recordings/{ana.upload(project_id, speech_wav)}"
    server.run_jobs()
    bo = ana.add_member(project_id, server.create_user("bo"))
    # Sharing what could not be screened does not cover what is only waiting for it.
    for share_unscreened in (False, True):
        ana.patch(project, share_unscreened=share_unscreened)
        assert [bo.http.get(f"{recording}/{view}").status_code for view in ("audio", "spectrogram")] == [409, 409]
        assert list_offered_starts(bo, project) == []

    server.run_jobs()
    [span] = bo.items(f"{recording}/speech")
    assert (span["source"], 3 <= span["start_s"] < 6, 9 < span["end_s"] <= 12) == ("voices", True, True)
    assert not fetch_audio(bo, recording, start_s=6, end_s=9).any()
    assert fetch_audio(bo, recording, start_s=12).any()
    assert fetch_audio(ana, recording, start_s=6, end_s=9).max() > 0.1
    assert list_offered_starts(bo, project) == [0, 12, 15]


@pytest.mark.parametrize("speed", [1, 0.5])
def test_screening_and_clip_exports_work_with_any_embedder_and_speed(any_server, silero_path, speech_wav, speed):
    ana = any_server.create_user("ana")
    project_id = ana.create_project(embedder="spectral")
    ana.post(f"/projects/{project_id}/embedding", speed=speed)
    recording = f"/recordings/{ana.upload(project_id, speech_wav)}"
    ana.post(f"{recording}/annotations", start_s=0, end_s=18, label="Wren")
    any_server.run_jobs_in_background()

    with Client(any_server.url, ana.token) as client:
        archive = zipfile.ZipFile(client.export_project(project_id, format="clips", to=any_server.settings.data_dir))
    peaks = [soundfile.read(archive.open(name))[0].max() for name in archive.namelist() if name.endswith(".wav")]
    assert 0 < max(peaks) < 0.05
    bo = ana.add_member(project_id, any_server.create_user("bo"))
    assert 0 < fetch_audio(bo, recording).max() < 0.05 < fetch_audio(ana, recording).max()


@pytest.mark.parametrize(
    ("embedder", "is_offline", "expected_reason"),
    [("birdnet", False, "404"), ("birdnet", True, "CALLBOX_SILERO_PATH is not set"), ("spectral", False, "404")],
)
def test_without_the_voice_detector_audio_is_withheld_and_the_owner_is_told_how_to_release_it(
    make_server, install_birdnet, birdnet_path, silero_path, speech_wav, embedder, is_offline, expected_reason
):
    server = install_birdnet(make_server(silero_path=None, birdnet_path=birdnet_path if is_offline else None))
    ana = server.create_user("ana")
    project_id = ana.create_project(embedder=embedder)
    bo = ana.add_member(project_id, server.create_user("bo"))
    project, recording = f"/projects/{project_id}", f"/recordings/{ana.upload(project_id, speech_wav)}"
    ana.post(f"{recording}/annotations", start_s=0, end_s=18, label="Wren")
    assert bo.http.get(f"{recording}/audio").status_code == 409

    server.run_jobs()
    assert [bo.http.get(f"{recording}/{view}").status_code for view in ("audio", "tiles/8/0")] == [409, 409]
    assert list_offered_starts(bo, project) == []
    assert get_error_code(ana.http.get(f"{project}/export?format=clips")) == "speech-screening-failed"
    for page in ("", "/privacy", "/team"):
        text = ana.http.get(f"{server.url}{project}{page}").text
        assert all(part in text for part in (expected_reason, "silero_vad.onnx", "Share what could not be screened"))

    server.settings.silero_path = silero_path
    resume_screening(server.backend)
    server.run_jobs()
    assert 0 < fetch_audio(bo, recording).max() < 0.05


def test_a_wrong_download_is_not_kept(server, tmp_path):
    with pytest.raises(ModelUnavailableError, match="SHA-256"):
        load_voice_detector(tmp_path / "models", source=None, url=f"{server.url}/static/icon.svg")
    assert list((tmp_path / "models").iterdir()) == []


def test_what_cannot_be_screened_is_shared_only_once_an_owner_agrees(unscreened_team):
    team = unscreened_team
    team.draw_box(team.ana)
    assert get_error_code(team.bo.http.get(f"{team.recording}/audio")) == "speech-screening-failed"
    assert team.bo.http.get(f"{team.recording}/tiles/8/0").status_code == 409
    assert team.bo.http.post(f"{team.recording}/reviews", json={"start_s": 0, "end_s": 3}).status_code == 409
    assert team.claim_clip(team.bo) is None
    assert fetch_audio(team.dee, team.recording).any()

    team.ana.patch(team.project, share_unscreened=True)
    assert fetch_audio(team.bo, team.recording).any()
    assert team.claim_clip(team.bo)
    archive = zipfile.ZipFile(io.BytesIO(team.ana.http.get(f"{team.project}/export?format=clips").content))
    assert archive.namelist() == ["Wren/dawn_0.000s.wav", "clips.csv"]
    assert b"It may hold speech" in archive.read("clips.csv")


def test_an_unscreened_channel_is_withheld_and_speech_on_it_is_found(server, silero_path):
    ana = server.create_user("ana")
    project_id = ana.create_project()
    recording_id = ana.upload(
        project_id, encode_wav(np.stack([synthesize_tones(18, seed=1), synthesize_speech()], axis=1))
    )
    recording = f"/recordings/{recording_id}"
    server.run_jobs()
    with server.backend.write() as session:
        session.add(Screening(recording_id=recording_id, channel=0, state="voices"))
    bo = ana.add_member(project_id, server.create_user("bo"))

    assert ana.http.get(f"{recording}/tiles/8/0?channel=1").status_code == 200
    for view in ("audio", "tiles/8/0"):
        assert [bo.http.get(f"{recording}/{view}?channel={channel}").status_code for channel in (0, 1)] == [200, 422]
    assert bo.post(f"{recording}/reviews", start_s=0, end_s=3)["channel"] == 0

    server.run_jobs()
    assert 0 < fetch_audio(bo, recording, channel=1).max() < 0.05
    # A reviewer who heard channel 0 would dismiss the span as a false positive.
    assert "channel=1" in ana.http.get(f"{server.url}/projects/{project_id}/privacy").text


def test_audio_that_0_1_0_released_on_birdnet_alone_is_withheld_until_screened(upgraded_server, silero_path):
    server, annotator = upgraded_server
    assert annotator.http.get("/recordings/1/audio").status_code == 409

    resume_screening(server.backend)
    server.run_jobs()
    assert fetch_audio(annotator, "/recordings/1").any()


def test_an_upgrade_hides_degrees_and_minutes_in_recording_names(upgraded_server):
    server, annotator = upgraded_server
    assert annotator.get("/recordings/1")["name"] == "[position].wav"
    with server.backend.read() as session:
        assert session.get_one(Recording, 1).exact_name == "N51 44.346 W001 20.772.wav"


def test_muted_time_is_silent_blank_no_effort_and_not_exported_until_a_reviewer_clears_it(any_team):
    team = any_team
    team.draw_box(team.ana, start_s=0, end_s=12)
    leased_clips = {clip["start_s"]: clip for clip in iter(lambda: team.claim_clip(team.cy), None)}
    tile = f"{team.recording}/tiles/9/0"
    cached_before = team.bo.http.get(tile).content
    span = team.bo.post(f"{team.recording}/speech", start_s=3, end_s=6)

    samples = fetch_audio(team.bo, team.recording)
    assert (samples[: 3 * RATE].any(), samples[3 * RATE : 6 * RATE].any(), samples[6 * RATE :].any()) == (
        True,
        False,
        True,
    )
    assert not fetch_audio(team.bo, team.recording, start_s=4, end_s=5, speed=0.5, low_hz=300, high_hz=3000).any()
    columns = np.asarray(Image.open(io.BytesIO(team.bo.http.get(tile).content)))
    assert np.ptp(columns[:, 150:240]) <= 1 < np.ptp(columns[:, 300:])
    assert team.dee.http.get(tile).content == cached_before
    assert team.cy.http.post(f"/queue/{leased_clips[3]['id']}/answer", json={}).status_code == 409

    team.bo.post(f"{team.recording}/reviews", start_s=0, end_s=12)
    assert [(review["start_s"], review["end_s"]) for review in team.ana.items(f"{team.recording}/reviews")] == [
        (0, 3),
        (6, 12),
    ]
    total = team.ana.get(f"{team.project}/progress")["total"]
    assert (total["reviewed_s"], total["audible_s"], total["muted_s"], total["done"]) == (9, 9, 3, 1)

    assert "✓ reviewed" in team.bo.http.get(f"{team.server.url}{team.recording}/list?reviewed=yes").text

    def is_clip_exported():
        archive = zipfile.ZipFile(io.BytesIO(team.ana.http.get(f"{team.project}/export?format=clips").content))
        return "Wren/dawn_3.000s.wav" in archive.namelist()

    assert not is_clip_exported()
    team.dee.patch(f"/speech/{span['id']}", cleared=True)
    assert is_clip_exported()
    assert fetch_audio(team.bo, team.recording, start_s=4, end_s=5).any()
    assert team.ana.get(f"{team.project}/progress")["total"]["done"] == 0


def test_an_owner_who_works_alone_exports_no_speech(make_server, install_birdnet, silero_path, speech_wav, tmp_path):
    server = install_birdnet(make_server(silero_path=silero_path))
    ana = server.create_user("ana")
    project_id = ana.create_project(embedder="birdnet")
    recording_id, unlabelled_id = ana.upload(project_id, speech_wav), ana.upload(project_id, duration_s=3)
    server.run_jobs()
    ana.post(f"/recordings/{recording_id}/annotations", start_s=0, end_s=18, label="Wren")

    server.run_jobs_in_background()
    with Client(server.url, ana.token) as client:
        archive = zipfile.ZipFile(client.export_project(project_id, format="clips", to=tmp_path))
    assert archive.namelist() == [*(f"Wren/dawn_{start}.000s.wav" for start in (0, 12, 15)), "clips.csv"]
    with server.backend.read() as session:
        assert session.get_one(Screening, (unlabelled_id, 0)).state == "waiting"


def test_a_recording_that_the_voice_detector_cannot_read_is_left_out_of_an_export(
    make_server, install_birdnet, silero_path, monkeypatch
):
    server = install_birdnet(make_server(silero_path=silero_path))
    ana = server.create_user("ana")
    project_id = ana.create_project(embedder="birdnet")
    ana.post(f"/recordings/{ana.upload(project_id, duration_s=3)}/annotations", start_s=0, end_s=3, label="Wren")
    server.run_jobs()
    monkeypatch.setattr(speech_tasks, "open_recording", Mock(side_effect=AudioError("It is gone.")))
    monkeypatch.setattr(pending, "_INLINE_TIMEOUT_S", 0)
    assert (
        "Screening the clips" in ana.http.get(f"{server.url}/projects/{project_id}/export/download?format=clips").text
    )

    server.run_jobs()
    archive = zipfile.ZipFile(io.BytesIO(ana.http.get(f"/projects/{project_id}/export?format=clips").content))
    assert archive.namelist() == ["clips.csv"]
    assert b"has not been screened" in archive.read("clips.csv")
