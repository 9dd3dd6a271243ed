"""An import with reviews depends on the rows that it skipped as duplicates."""

import pytest
from playwright.sync_api import expect

from tests.features.detections.helpers import HEADER
from tests.features.exchange.helpers import export_window_states, import_tables
from tests.web.workspace.driver import rename_label

DAWN = "file,start,end,label\ndawn.wav,1,2,Wren\n"
DUSK_ROW = "dusk.wav,1,2,Wren\n"


def import_batch(scenario, tables=DAWN, person=None, **options):
    return import_tables(person or scenario.ana, scenario.project, tables, **options)["batch_id"]


def make_birdnet_tables(*names):
    return {f"{name}.BirdNET.results.csv": HEADER + "0,3,Wrenus,Wren,0.9\n" for name in names}


def undo_batch(scenario, batch_id):
    return scenario.ana.post(f"/batches/{batch_id}/undo")["batch_id"]


def get_blocking_batch_id(scenario, batch_id):
    response = scenario.ana.http.post(f"/batches/{batch_id}/undo")
    assert response.status_code == 409
    return response.json()["batch_id"]


def get_wren_states(scenario):
    return export_window_states(scenario.ana, scenario.project, "Wren", recording_id=scenario.dawn)


def test_a_day_of_results_stays_while_the_season_that_repeats_it_does(any_scenario):
    scenario = any_scenario
    day, season = (
        import_batch(scenario, make_birdnet_tables("dawn")),
        import_batch(scenario, make_birdnet_tables("dawn", "dusk")),
    )
    assert get_blocking_batch_id(scenario, day) == season
    assert len(scenario.ana.items(f"/projects/{scenario.project}/detections")) == 2
    undo_batch(scenario, season)
    undo_batch(scenario, day)
    assert scenario.ana.items(f"/projects/{scenario.project}/detections") == []


def test_boxes_and_the_reviews_that_repeat_them_are_undone_and_redone_in_order(scenario):
    boxes, reviews = import_batch(scenario), import_batch(scenario, complete="all_labels")
    assert (get_blocking_batch_id(scenario, boxes), get_wren_states(scenario)) == (reviews, "1000")
    without_reviews, without_boxes = undo_batch(scenario, reviews), undo_batch(scenario, boxes)
    assert (get_blocking_batch_id(scenario, without_reviews), get_wren_states(scenario)) == (boxes, "????")
    boxes_again = undo_batch(scenario, without_boxes)
    undo_batch(scenario, without_reviews)
    assert (get_blocking_batch_id(scenario, boxes_again), get_wren_states(scenario)) == (reviews, "1000")


def test_a_repeated_box_is_needed_even_if_it_was_edited(scenario):
    boxes = import_batch(scenario)
    [box] = scenario.ana.items(f"/recordings/{scenario.dawn}/annotations")
    scenario.ana.patch(f"/annotations/{box['id']}", version=box["version"], end_s=2.5)
    reviews = import_batch(scenario, complete="table_labels")
    assert get_blocking_batch_id(scenario, boxes) == reviews


@pytest.mark.parametrize("complete", ["no", "all_labels"])
def test_an_import_that_adds_no_review_where_it_repeats_holds_nothing_up(scenario, complete):
    first = import_batch(scenario, complete=complete)
    import_batch(scenario, DAWN + DUSK_ROW, complete=complete)
    undo_batch(scenario, first)
    assert get_wren_states(scenario) == "????"


@pytest.mark.parametrize("dry_run", [True, False])
def test_a_revert_cannot_take_drawn_boxes_from_under_a_colleagues_import(scenario, dry_run):
    bo = scenario.ana.add_screened_member(scenario.project, scenario.server.create_user("bo"))
    bo.post(f"/recordings/{scenario.dawn}/annotations", start_s=1, end_s=2, label="Wren")
    import_batch(scenario, complete="all_labels")
    body = {"user_id": bo.id, "dry_run": dry_run}
    response = scenario.ana.http.post(f"/projects/{scenario.project}/reverts", json=body)
    assert (response.status_code, len(bo.items(f"/recordings/{scenario.dawn}/annotations"))) == (409, 1)
    assert "import of 1 review from table.csv" in response.json()["detail"]


def test_a_revert_takes_both_imports_and_brings_both_back(any_scenario):
    scenario = any_scenario
    import_batch(scenario)
    import_batch(scenario, complete="all_labels")
    reverted = scenario.ana.post(f"/projects/{scenario.project}/reverts", user_id=scenario.ana.id)["batch_id"]
    back = undo_batch(scenario, reverted)
    assert get_wren_states(scenario) == "1000"
    undo_batch(scenario, back)
    assert get_wren_states(scenario) == "????"


def test_a_reverted_import_does_not_come_back_without_its_repeats(scenario):
    bo = scenario.ana.add_screened_member(scenario.project, scenario.server.create_user("bo"))
    boxes = import_batch(scenario)
    import_batch(scenario, person=bo, complete="all_labels")
    reverted = scenario.ana.post(f"/projects/{scenario.project}/reverts", user_id=bo.id)["batch_id"]
    undo_batch(scenario, boxes)
    assert (get_blocking_batch_id(scenario, reverted), get_wren_states(scenario)) == (boxes, "????")


@pytest.mark.parametrize("redone_alone", [False, True])
def test_a_revert_is_not_redone_under_a_later_import(any_scenario, redone_alone):
    scenario = any_scenario
    boxes = import_batch(scenario)
    back = undo_batch(
        scenario, scenario.ana.post(f"/projects/{scenario.project}/reverts", user_id=scenario.ana.id)["batch_id"]
    )
    if redone_alone:
        undo_batch(scenario, undo_batch(scenario, boxes))
    reviews = import_batch(scenario, complete="all_labels")
    assert (get_blocking_batch_id(scenario, back), get_wren_states(scenario)) == (reviews, "1000")


@pytest.mark.parametrize("tab", ["import", "history"])
def test_the_pages_say_which_import_to_undo_first(scenario, open_page, tab):
    import_batch(scenario)
    import_batch(scenario, complete="all_labels")
    page = open_page(scenario.server, scenario.ana, f"/projects/{scenario.project}/{tab}")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Undo").last.click()
    expect(page.get_by_text("First undo ana’s import of 1 review from table.csv")).to_be_visible()
    page.errors[:] = [error for error in page.errors if "409" not in error]


@pytest.mark.parametrize(("tables", "rows"), [(DAWN, "annotations"), (make_birdnet_tables("dawn"), "detections")])
def test_of_two_imports_of_the_same_rows_only_one_is_active(any_scenario, tables, rows):
    scenario = any_scenario
    first = import_batch(scenario, tables)
    without_first = undo_batch(scenario, first)
    second = import_batch(scenario, tables)
    assert get_blocking_batch_id(scenario, without_first) == second
    revert = scenario.ana.post(f"/projects/{scenario.project}/reverts", user_id=scenario.ana.id)["batch_id"]
    undo_batch(scenario, without_first)
    assert get_blocking_batch_id(scenario, revert) == first
    listed = f"/recordings/{scenario.dawn}" if rows == "annotations" else f"/projects/{scenario.project}"
    assert len(scenario.ana.items(f"{listed}/{rows}")) == 1


def test_an_undone_import_comes_back_beside_one_of_other_rows(scenario):
    without_dawn = undo_batch(scenario, import_batch(scenario))
    import_batch(scenario, "file,start,end,label\ndawn.wav,7,8,Wren\n")
    undo_batch(scenario, without_dawn)
    assert get_wren_states(scenario) == "1?1?"


def test_rows_are_known_to_be_the_same_after_their_label_is_renamed(scenario):
    without_first = undo_batch(scenario, import_batch(scenario))
    rename_label(scenario.ana, scenario.project, "Wren", "Winter Wren")
    second = import_batch(scenario, DAWN.replace("Wren", "Winter Wren"))
    assert get_blocking_batch_id(scenario, without_first) == second
