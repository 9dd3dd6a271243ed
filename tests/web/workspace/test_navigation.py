"""Navigation and orientation cues on the pages."""

from playwright.sync_api import expect

from tests.support.audio import encode_wav, synthesize_tones


def test_some_codes_of_a_table_are_read_as_labels_and_the_rest_are_new(workspace, open_page):
    [recording] = workspace.ana.items(f"/projects/{workspace.project_id}/recordings")
    table = f"file,start_s,end_s,label\n{recording['name']},1,2,WREN1\n{recording['name']},4,5,Owl\n"
    page = open_page(workspace.server, workspace.ana, f"/projects/{workspace.project_id}/import")
    page.get_by_label("Choose tables").set_input_files({"name": "a.csv", "mimeType": "", "buffer": table.encode()})
    page.get_by_role("combobox", name="WREN1").select_option(label="Wren")
    expect(page.locator(".new-labels")).to_have_text("Owl")
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("Imported 2 annotations")
    assert sorted(box["label"] for box in workspace.ana.items(f"{workspace.path}/annotations")) == ["Owl", "Wren"]


def test_a_link_opens_beside_an_upload_that_it_would_otherwise_end(workspace, open_page):
    page = open_page(workspace.server, workspace.ana, f"/projects/{workspace.project_id}")
    pending_routes = []
    page.route("**/recordings/known", lambda route: pending_routes.append(route))
    with page.expect_request("**/recordings/known"):
        audio_file = {"name": "dusk.wav", "mimeType": "", "buffer": encode_wav(synthesize_tones(2, (0.5, 1, 900)))}
        page.get_by_label("Choose files").set_input_files(audio_file)
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Labels", exact=True).click()
    expect(opened.value.get_by_role("heading", name="Labels")).to_be_visible()
    pending_routes[0].continue_()
    expect(page.locator("#upload")).to_contain_text("1 recording added")


def test_on_a_tablet_every_tab_is_in_sight_and_a_link_for_this_computer_alone_says_so(workspace, open_page):
    page = open_page(
        workspace.server,
        workspace.ana,
        f"/projects/{workspace.project_id}/team",
        viewport={"width": 820, "height": 1180},
    )
    expect(page.get_by_role("button", name="Project")).to_be_in_viewport(ratio=0.9)
    page.get_by_role("button", name="Make a link").click()
    expect(page.locator("#invitations")).to_contain_text("works only on the computer that runs Callbox")


def test_the_queue_and_the_recording_page_say_where_and_when_the_sound_was_recorded(server):
    ana = server.create_user()
    project_id = ana.create_project(["Wren"])
    ana.post(f"/projects/{project_id}/sites", name="Marsh", zone="UTC")
    recording_id = ana.upload(
        project_id, encode_wav(synthesize_tones(3, (1, 2, 900))), name="Marsh/20260514_053000.wav"
    )
    server.run_jobs()
    for path in (f"/recordings/{recording_id}", f"/projects/{project_id}/queue"):
        assert "· Marsh · 14 May 2026, 05:30" in ana.http.get(server.url + path).text
