"""The controls of the import preview, in a browser."""

from playwright.sync_api import expect

from tests.features.exchange.helpers import export_rows, import_tables
from tests.features.exchange.test_pages import make_upload
from tests.support.browser import find_accessibility_violations

TABLE = "1\t2\tEATO\n4\t5\tAMCR\n7\t8\tWren\n"


def open_preview(scenario, open_page, name="dawn.txt", text=TABLE):
    page = open_page(scenario.server, scenario.ana, f"/projects/{scenario.project}/import")
    choose_table(page, name, text)
    return page


def choose_table(page, name, text):
    with page.expect_response("**/preview"):
        page.get_by_label("Choose tables").set_input_files(make_upload(name, text))
    expect(page.get_by_role("cell", name=name).first).to_be_visible()


def get_selected_option(page, table_label):
    return page.get_by_role("combobox", name=table_label).locator("option:checked")


def test_a_match_is_typed_kept_when_the_files_are_chosen_again_and_then_remembered(scenario, open_page):
    scenario.ana.post(f"/projects/{scenario.project}/labels", names=["Raven", "Rook"])
    page = open_preview(scenario, open_page)
    # As browser extensions do. A swap that copied this attribute would violate the Content-Security-Policy.
    page.evaluate("document.querySelectorAll('input, select').forEach((field) => (field.style.caretColor = 'red'))")
    label_list = page.get_by_role("combobox", name="EATO").element_handle()
    label_list.focus()
    page.keyboard.type("r")
    expect(page.locator(".new-labels")).to_have_text("AMCR")
    # A browser keeps the typed prefix for as long as the element stays and has the focus.
    assert label_list.evaluate("(list) => list === document.activeElement")
    label_list.select_option(label="Rook")

    with page.expect_file_chooser():
        page.get_by_label("Choose tables").click()
    page.get_by_label("Yes, for the labels in these tables").check()
    expect(page.locator(".figure", has_text="reviews")).to_be_visible()
    choose_table(page, "dawn.txt", TABLE + "10\t11\tWren\n")
    expect(page.locator(".figure", has_text="new annotations")).to_contain_text("4")
    expect(get_selected_option(page, "EATO")).to_have_text("Rook")
    expect(page.get_by_label("Yes, for the labels in these tables")).to_be_checked()
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("Imported 4 annotations, 1 review")

    choose_table(page, "dusk.txt", TABLE)
    expect(page.locator(".read-as label", has_text="remembered")).to_contain_text("EATO")
    expect(get_selected_option(page, "EATO")).to_have_text("Rook")


def test_changing_a_remembered_match_offers_to_replace_the_earlier_import(scenario, open_page):
    import_tables(scenario.ana, scenario.project, {"dawn.txt": TABLE}, read_as="EATO=Wren")
    page = open_preview(scenario, open_page)
    expect(page.get_by_text("There is nothing new")).to_be_visible()
    page.get_by_role("combobox", name="EATO").select_option(label="Robin")
    expect(page.get_by_text("Replace the earlier import?")).to_be_visible()
    expect(page.get_by_role("button", name="Import", exact=True)).to_be_disabled()
    assert find_accessibility_violations(page) == []
    page.get_by_label("Replace it").check()
    page.get_by_role("button", name="Replace", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("as a replacement (1 removed, 0 updated)")
    assert [row["label"] for row in export_rows(scenario.ana, scenario.project)] == ["Robin", "AMCR", "Wren"]


def test_labels_can_be_matched_in_a_project_with_many(scenario, open_page):
    scenario.ana.post(f"/projects/{scenario.project}/labels", names=[f"Species {index}" for index in range(200)])
    page = open_preview(scenario, open_page, text="".join(f"1\t2\tcode {index:03}\n" for index in range(101)))
    label_list = page.get_by_role("combobox", name="code 100")
    label_list.focus()
    label_list.select_option(label="Species 7")
    expect(page.get_by_role("heading", name="100 new labels")).to_be_visible()


def test_same_name_and_failed_recordings_are_distinguished(scenario, open_page):
    second_id = scenario.ana.upload(scenario.project, name="dawn.wav")
    scenario.ana.upload(scenario.project, b"not sound", name="bad.wav")
    scenario.server.run_jobs()
    page = open_preview(scenario, open_page)
    second_text = f"dawn.wav (recording {second_id}, 12 s)"
    expected = ["bad.wav (could not be read)", f"dawn.wav (recording {scenario.dawn}, 12 s)", second_text, "dusk.wav"]
    expect(page.locator("#recording option")).to_have_text(["Find it by its name", *expected])
    expect(page.locator("#recording option[disabled]")).to_have_text(expected[0])
    page.locator("#recording").select_option(label=second_text)
    expect(page.get_by_role("cell", name=second_text)).to_be_visible()
