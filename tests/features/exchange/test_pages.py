from playwright.sync_api import expect

from tests.features.exchange.helpers import export_rows, export_window_states
from tests.support.browser import find_accessibility_violations


def make_upload(name, text):
    return {"name": name, "mimeType": "text/plain", "buffer": text.encode()}


def test_tables_are_previewed_settled_imported_downloaded_and_undone_in_a_browser(scenario, open_page):
    page = open_page(scenario.server, scenario.ana, f"/projects/{scenario.project}/import")
    button = page.get_by_role("button", name="Import", exact=True)
    page.get_by_label("Choose tables").set_input_files(
        [
            make_upload("dawn.csv", "start,end,Species,Annotation\n1,2,<b>Owl</b>,x\n"),
            make_upload("more.csv", "file,start,end,label\ndusk.wav,11,13,Wren\nnoon.wav,1,2,Wren\n"),
        ]
    )
    expect(page.get_by_text("2 problems to settle")).to_be_visible()
    expect(page.get_by_text("more.csv, line 3")).to_be_visible()
    expect(button).to_be_disabled()
    assert find_accessibility_violations(page) == []

    page.get_by_label("Label column").select_option("Species")
    expect(page.locator(".new-labels")).to_have_text("<b>Owl</b>")
    page.get_by_label("Leave out rows").check()
    expect(button).to_be_enabled()
    page.get_by_label("Yes, for the labels in these tables").check()
    expect(page.locator(".figure", has_text="reviews")).to_contain_text("2")
    button.click()
    expect(page.get_by_role("status")).to_contain_text("Imported 2 annotations, 2 reviews")
    assert export_window_states(scenario.ana, scenario.project, "Wren") == "00000001"

    page.get_by_role("link", name="Export").click()
    page.get_by_text("Labels: all").click()
    page.get_by_label("Wren").check()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.suggested_filename == "Woodland.annotations.csv"
    assert len(download.value.path().read_text().splitlines()) == 2
    assert find_accessibility_violations(page) == []

    page.get_by_role("button", name="Project").click()
    page.get_by_role("link", name="Import").click()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("The import is undone")).to_be_visible()
    assert export_rows(scenario.ana, scenario.project) == []


def test_the_recording_chosen_for_one_table_does_not_carry_over_to_the_next(scenario, open_page):
    page = open_page(scenario.server, scenario.ana, f"/projects/{scenario.project}/import")
    page.get_by_label("Choose tables").set_input_files(make_upload("Label Track.txt", "1\t2\tWren\n"))
    page.locator("#recording").select_option(label="dawn.wav")
    expect(page.get_by_role("cell", name="dawn.wav")).to_be_visible()
    page.get_by_label("Choose tables").set_input_files(make_upload("dusk.txt", "1\t2\tWren\n"))
    expect(page.get_by_role("cell", name="dusk.wav")).to_be_visible()
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("Imported 1 annotation")
    assert [row["recording"] for row in export_rows(scenario.ana, scenario.project)] == ["dusk.wav"]


def test_birdnet_results_alone_are_imported_on_the_page(scenario, open_page):
    page = open_page(scenario.server, scenario.ana, f"/projects/{scenario.project}/import")
    text = "Start (s),End (s),Scientific name,Common name,Confidence\n0,3,Strix aluco,Tawny Owl,0.8\n"
    page.get_by_label("Choose tables").set_input_files(make_upload("dawn.BirdNET.results.csv", text))
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("Imported 1 detection")
