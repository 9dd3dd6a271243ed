import pytest
from playwright.sync_api import expect

from tests.features.recordings.recording_fixtures import (
    get_recordings_by_name,
    make_audiomoth_wav,
    make_noise_wav,
    write_files,
)
from tests.support.browser import delay_requests, find_accessibility_violations


def open_recordings(open_page, server, section=""):
    ana = server.create_user(admin=True)
    project_id = ana.create_project()
    page = open_page(server, ana, f"/projects/{project_id}/recordings{section}")
    page.on("dialog", lambda dialog: dialog.accept())
    return page, ana, project_id


def test_a_card_is_uploaded_through_a_cut_given_sites_and_its_clock_corrected(server, open_page, tmp_path):
    page, ana, project_id = open_recordings(open_page, server)
    long = make_noise_wav(1, seconds=90, rate=48_000)
    files = {"Heath/20210502_040000.WAV": long, "<b>Marsh/a.WAV": make_audiomoth_wav(2, "05:00:00 02/05/2021 (UTC)")}
    card = write_files(tmp_path / "card", files | {"Heath/._a.WAV": b"x", "CONFIG.TXT": b"x", "Heath/empty.WAV": b""})
    parts = []

    def fail_second_part(route):
        parts.append(route.request.url.rpartition("=")[2])
        route.abort() if len(parts) == 2 else route.continue_()

    page.route("**/uploads/*?offset=*", fail_second_part)
    status = page.locator("#upload [role=status]")
    page.get_by_label("Choose a folder").set_input_files(card)
    expect(status).to_contain_text("2 recordings added. 1 failed.")
    expect(page.locator("#upload li")).to_contain_text("empty.WAV The file is empty")
    assert (
        server.backend.blobs.read(get_recordings_by_name(ana, project_id)["card/Heath/20210502_040000.WAV"]["sha256"])
        == long
    )
    page.get_by_label("Choose a folder").set_input_files(card)
    expect(status).to_contain_text("0 recordings added. 2 already in the project.")
    assert parts == ["0", "8388608", "8388608"]
    assert [error for error in page.errors if "ERR_FAILED" not in error] == []
    page.errors.clear()

    page.get_by_role("link", name="Go to sites").click()
    page.get_by_label("Folders at level 2").check()
    page.get_by_label("Their time zone").fill("UTC+2")
    page.get_by_role("button", name="Make these sites").click()
    expect(page.get_by_text("Gave 3 recordings a site.")).to_be_visible()
    assert find_accessibility_violations(page) == []

    page.get_by_role("link", name="Files").click()
    page.get_by_label("Name or folder").fill("<b>marsh")
    page.get_by_role("button", name="Show").click()
    page.get_by_text("Change these recordings").click()
    page.get_by_label("Minutes").fill("90")
    page.get_by_role("button", name="Shift the times").click()
    with delay_requests(page, "**/corrections?*"):
        for _ in range(2):
            page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_text("Moved the times of 1 recording")).to_be_visible()
    expect(page.get_by_role("row", name="<b>Marsh")).to_contain_text("2021-05-02 08:30:00")
    assert find_accessibility_violations(page) == []
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("row", name="<b>Marsh")).to_contain_text("2021-05-02 07:00:00")

    page.get_by_role("link", name="Problems").click()
    page.get_by_role("row", name="empty.WAV").get_by_role("button", name="Remove").click()
    expect(page.get_by_text("No problems")).to_be_visible()


def test_saving_one_site_keeps_what_was_typed_into_the_others(server, open_page):
    page, ana, project_id = open_recordings(open_page, server, "/sites")
    for name in ("Heath", "Marsh"):
        page.get_by_placeholder("New site").fill(name)
        page.get_by_role("button", name="Add site").click()
        expect(page.get_by_text(f"Added {name}.")).to_be_visible()
        expect(page.get_by_placeholder("New site")).to_have_value("")
    for row, zone in enumerate(["UTC+1", "UTC+2"]):
        page.get_by_label("Time zone", exact=True).nth(row).fill(zone)

    for row, name in enumerate(["Heath", "Marsh"]):
        expect(page.get_by_label("Time zone", exact=True).nth(1)).to_have_value("UTC+2")
        page.get_by_role("button", name="Save").nth(row).click()
        expect(page.get_by_text(f"Saved {name}.")).to_be_visible()
    assert [item["zone"] for item in ana.items(f"/projects/{project_id}/sites")] == ["UTC+01:00", "UTC+02:00"]


def test_a_dropped_directory_keeps_its_subdirectories_and_a_selection_goes_to_the_trash(server, open_page, tmp_path):
    page, ana, project_id = open_recordings(open_page, server)
    clutter = {f"notes/{number}.txt": b"x" for number in range(120)}
    card = write_files(
        tmp_path / "card",
        clutter | {"a/x.wav": make_noise_wav(1), "b/x.wav": make_noise_wav(2), "__MACOSX/x.wav": make_noise_wav(3)},
    )
    browser = page.context.new_cdp_session(page)
    dragged = {"items": [], "files": [str(card)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": step, "x": 640, "y": 600, "data": dragged})
    expect(page.locator("#upload [role=status]")).to_contain_text("2 recordings added. 121 left out")
    expect(page.get_by_role("row", name="card/b")).to_be_visible()

    page.goto(f"/projects/{project_id}/recordings?search=card/b")
    page.get_by_text("Change these recordings").click()
    page.get_by_role("button", name="Move to the bin").click()
    expect(page.get_by_role("dialog")).to_contain_text("Move 1 recording to the bin")
    page.get_by_role("button", name="Confirm").click()
    page.wait_for_url("**/bin")
    assert list(get_recordings_by_name(ana, project_id)) == ["card/a/x.wav"]


def test_a_directory_of_bat_calls_is_registered_and_the_project_slowed_down(make_server, open_page, tmp_path):
    write_files(
        tmp_path / "archive",
        {"bats/a.wav": make_noise_wav(1, rate=250_000), "bats/b.wav": make_noise_wav(2, rate=250_000, data_size=0)},
    )
    server = make_server(allowed_folders=[tmp_path / "archive"])
    page, ana, project_id = open_recordings(open_page, server, "/folders")
    page.get_by_role("link", name=str(tmp_path / "archive")).click()
    page.get_by_role("link", name="bats").click()
    page.get_by_role("button", name="Add this folder").click()
    expect(page.get_by_text("Waiting for a worker.")).to_be_visible()
    server.run_jobs()
    expect(page.get_by_text("The last scan found 2 files: 2 new.")).to_be_visible()
    assert find_accessibility_violations(page) == []

    page.get_by_role("link", name="Problems").click()
    expect(page.get_by_role("row", name="bats/b.wav")).to_contain_text("All the sound in the file is used")
    page.get_by_role("link", name="Files").click()
    page.get_by_role("button", name="Listen for bats").click()
    page.wait_for_url(f"**/projects/{project_id}")
    page.goto(f"/projects/{project_id}/settings")
    expect(page.get_by_label("Speed factor")).to_have_value("0.1")
    page.get_by_label("Overlap of windows").fill("50")
    page.get_by_role("button", name="Save hearing").click()
    page.wait_for_url(f"**/projects/{project_id}")
    assert ana.get(f"/projects/{project_id}")["hop_s"] == 0.15

    page.goto(f"/projects/{project_id}/recordings/folders")
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_text("None yet.")).to_be_visible()
    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_text("2 files are missing.")).to_be_visible()


@pytest.mark.parametrize("section", ["", "?since=2021-05-02&site_id=0&page=9", "/sites", "/folders", "/problems"])
def test_the_pages_are_for_members_only(server, section):
    ana, outsider = server.create_user(), server.create_user("cat")
    project_id = ana.create_project()
    ana.upload(project_id, make_noise_wav(1))
    viewer = ana.add_screened_member(project_id, server.create_user("ben"), "viewer")
    url = f"{server.url}/projects/{project_id}/recordings{section}"
    assert [person.http.get(url).status_code for person in (ana, viewer, outsider)] == [200, 200, 404]
