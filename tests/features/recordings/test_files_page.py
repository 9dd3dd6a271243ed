from playwright.sync_api import expect
from typer.testing import CliRunner

from callbox.cli.main import app
from tests.audio.file_builders import encode_with_soundfile, make_chirp
from tests.features.recordings.recording_fixtures import (
    get_recordings_by_name,
    make_audiomoth_wav,
    make_noise_wav,
    write_files,
)
from tests.features.recordings.test_recording_pages import open_recordings
from tests.support.browser import delay_requests, find_accessibility_violations

UNDECODABLE_MP3 = b"\x89PNG" + bytes(range(256))


def test_a_bulk_change_applies_to_the_filters_on_screen_after_a_preview(server, open_page):
    page, owner, project_id = open_recordings(open_page, server)
    for seed, serial in enumerate(("A" * 16, "B" * 16)):
        owner.upload(project_id, make_audiomoth_wav(seed, "04:00:00 02/05/2021 (UTC)", serial), name=f"{serial[0]}.wav")
    page.get_by_text("Change these recordings").click()
    page.get_by_label("Hours").fill("1")
    dialog = page.get_by_role("dialog")

    with delay_requests(page, lambda url: "/recordings?search=" in url):
        page.get_by_label("Recorder").select_option("AudioMoth " + "B" * 16)
        page.get_by_role("button", name="Shift the times").click()
        expect(dialog).to_contain_text("Move the times of 1 recording 1 h later?")
    expect(dialog.get_by_role("row", name="B.wav")).to_contain_text("2021-05-02 05:00:00")
    expect(page.locator("#files h2")).to_contain_text("1 recording")
    assert find_accessibility_violations(page) == []
    assert [recording["clock_correction_s"] for recording in get_recordings_by_name(owner, project_id).values()] == [
        0,
        0,
    ]

    owner.upload(project_id, make_audiomoth_wav(3, "06:00:00 02/05/2021 (UTC)", "B" * 16), name="late.wav")
    page.get_by_role("button", name="Confirm").click()
    expect(page.locator("#notices")).to_contain_text("changed since the preview")
    assert [error for error in page.errors if "409" not in error] == []
    page.errors.clear()
    page.get_by_role("button", name="Shift the times").click()
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_text("Moved the times of 2 recordings")).to_be_visible()
    assert [recording["clock_correction_s"] for recording in get_recordings_by_name(owner, project_id).values()] == [
        0,
        3600,
        3600,
    ]


def test_a_recording_without_a_time_gets_one_from_its_row(server, open_page):
    page, owner, project_id = open_recordings(open_page, server)
    for name in ("a.wav", "b.wav"):
        owner.upload(project_id, name=name, duration_s=0.1)
    page.get_by_role("row", name="b.wav").get_by_role("link", name="Set time").click()
    page.get_by_label("really began at").fill("2021-05-02T05:00:30")
    page.get_by_role("button", name="Set the start").click()
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_text("Set the start time to")).to_be_visible()
    assert [item["local_start"] for item in get_recordings_by_name(owner, project_id).values()] == [
        None,
        "2021-05-02T05:00:30",
    ]


def write_card(directory):
    files = {
        "a.wav": make_noise_wav(1),
        "b.ogg": encode_with_soundfile(make_chirp(), "OGG", "VORBIS"),
        "broken.mp3": UNDECODABLE_MP3,
    }
    return write_files(directory / "card", files | {"S4A_0001.w4v": UNDECODABLE_MP3, "CONFIG.TXT": b"x"})


def test_the_upload_summary_and_the_list_follow_the_workers(server, open_page, tmp_path):
    page, _, _ = open_recordings(open_page, server)
    page.get_by_label("Choose a folder").set_input_files(write_card(tmp_path))
    summary = page.locator("#upload [role=status]")
    expect(summary).to_have_text("1 recording added. 2 waiting to be decoded. 2 left out.")
    expect(page.get_by_text("card/S4A_0001.w4v")).to_be_visible()
    expect(page.locator("#upload details", has_text="card/S4A_0001.w4v")).to_contain_text("Kaleidoscope")
    expect(page.locator("#upload details", has_text="card/CONFIG.TXT")).to_contain_text("audio suffix")
    expect(page.get_by_role("row", name="a.wav")).to_contain_text("preparing")
    page.get_by_text("Change these recordings").click()
    page.get_by_label("Minutes").fill("5")

    server.run_jobs()
    expect(summary).to_have_text("2 recordings added. 1 failed. 2 left out.")
    expect(page.locator("#upload li")).to_contain_text("card/broken.mp3")
    expect(page.get_by_role("row", name="a.wav")).to_contain_text("ready")
    expect(page.get_by_role("row", name="broken.mp3")).to_contain_text("failed")
    expect(page.get_by_label("Minutes")).to_have_value("5")
    assert find_accessibility_violations(page) == []


def test_the_command_and_rest_name_a_file_that_cannot_be_uploaded(server, tmp_path):
    owner = server.create_user()
    project_id = owner.create_project()
    environment = {"CALLBOX_URL": server.url, "CALLBOX_TOKEN": owner.token}
    result = CliRunner().invoke(app, ["upload", str(write_card(tmp_path))], env=environment)
    assert result.exit_code == 1
    assert result.stdout.startswith("Woodland: 1 added, 0 already there, 1 failed. 2 sent and waiting to be decoded")
    assert "card/S4A_0001.w4v: failed. Wildlife Acoustics' W4V" in result.stderr
    assert "card/CONFIG.TXT: left out. The name does not end in" in result.stderr

    recording_id = owner.upload(project_id, UNDECODABLE_MP3[::-1], name="S4A_0001.w4v")
    assert "Kaleidoscope" in owner.get(f"/recordings/{recording_id}")["problem"]
