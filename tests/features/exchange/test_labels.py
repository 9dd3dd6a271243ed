"""The labels that imports add, rename and take away again."""

from playwright.sync_api import expect

from tests.features.exchange.helpers import export_rows, export_window_states, import_tables, post_import

TABLE = "file,start_s,end_s,label\ndawn.wav,1,2,EATO\ndawn.wav,4,5,Wren\ndusk.wav,1,2,AMCR\n"


def get_label_ids(scenario):
    return {label["name"]: label["id"] for label in scenario.ana.items(f"/projects/{scenario.project}/labels")}


def undo_batch(scenario, batch_id):
    return scenario.ana.post(f"/batches/{batch_id}/undo")["batch_id"]


def test_undoing_an_import_removes_its_unused_labels_and_redoing_it_brings_them_back(any_scenario):
    scenario = any_scenario
    batch_id = import_tables(scenario.ana, scenario.project, TABLE, complete="table_labels")["batch_id"]
    before = get_label_ids(scenario), export_window_states(scenario.ana, scenario.project, "EATO")
    scenario.ana.post(f"/recordings/{scenario.dusk}/annotations", start_s=7, end_s=8, label="AMCR")
    undone_id = undo_batch(scenario, batch_id)
    assert list(get_label_ids(scenario)) == ["Wren", "Robin", "AMCR"]
    redone_id = undo_batch(scenario, undone_id)
    assert (get_label_ids(scenario), export_window_states(scenario.ana, scenario.project, "EATO")) == before
    undo_batch(scenario, redone_id)
    assert import_tables(scenario.ana, scenario.project, TABLE)["new_labels"] == ["EATO"]
    assert get_label_ids(scenario) == before[0]


def test_a_removed_label_is_unknown_in_reviews_made_without_it_and_comes_back_with_a_restored_box(scenario):
    box = scenario.ana.post(f"/recordings/{scenario.dawn}/annotations", start_s=1, end_s=2, label="Robin")
    path = f"/labels/{box['label_id']}"
    assert "is in use" in scenario.ana.http.delete(path).json()["detail"]
    scenario.ana.patch(f"/annotations/{box['id']}", version=1, deleted=True)
    scenario.ana.post(f"/recordings/{scenario.dawn}/reviews", start_s=3, end_s=6)
    scenario.ana.delete(path)
    assert list(get_label_ids(scenario)) == ["Wren"]
    scenario.ana.post(f"/recordings/{scenario.dawn}/reviews", start_s=6, end_s=9)
    scenario.ana.patch(f"/labels/{get_label_ids(scenario)['Wren']}", name="Robin")
    scenario.ana.patch(f"/annotations/{box['id']}", version=2, deleted=False)
    assert (
        export_window_states(
            scenario.ana, scenario.project, f"Robin (old {box['label_id']})", recording_id=scenario.dawn
        )
        == "10??"
    )


def test_a_review_made_for_one_label_alone_keeps_it(scenario):
    scenario.ana.post(f"/recordings/{scenario.dawn}/reviews", start_s=0, end_s=3, labels=["Robin"])
    assert scenario.ana.http.delete(f"/labels/{get_label_ids(scenario)['Robin']}").status_code == 409


def test_an_owner_removes_an_unused_label_on_the_page(scenario, open_page):
    scenario.ana.post(f"/recordings/{scenario.dawn}/annotations", start_s=1, end_s=2, label="Wren")
    page = open_page(scenario.server, scenario.ana, f"/projects/{scenario.project}/labels")
    page.wait_for_load_state()
    page.get_by_role("button", name="Remove").click()
    expect(page.locator("#label-table tbody tr")).to_have_count(1)
    assert list(get_label_ids(scenario)) == ["Wren"]


def test_codes_in_a_table_can_be_read_as_the_projects_labels(scenario):
    options = {"read_as": ["eato = Robin", "AMCR=Crow", "BLJA=Jay"], "complete": "table_labels"}
    report = import_tables(scenario.ana, scenario.project, TABLE, **options)
    assert (report["new_labels"], report["problems"][0]["message"]) == (["Crow"], "No table has the label “BLJA”.")
    assert [row["label"] for row in export_rows(scenario.ana, scenario.project)] == ["Robin", "Wren", "Crow"]
    assert export_window_states(scenario.ana, scenario.project, "Robin") == "10000000"
    assert import_tables(scenario.ana, scenario.project, TABLE, **options)["duplicates"] == 3
    assert post_import(scenario.ana, scenario.project, TABLE, read_as="EATO").status_code == 422
