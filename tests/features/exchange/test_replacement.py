"""A corrected table replaces its earlier import."""

import pytest

from tests.features.exchange.helpers import (
    download_export,
    export_rows,
    export_window_states,
    import_tables,
    post_import,
)

HEADER = "file,start,end,label,note\n"
FIRST = HEADER + "dawn.wav,1,2,Wren,\ndawn.wav,4,5,Wren,far\ndawn.wav,7,8,Wren,\n"
# The note of the second row differs, and the third row has moved.
CORRECTED = HEADER + "dawn.wav,1,2,Wren,\ndawn.wav,4,5,Wren,near\ndawn.wav,10,11,Wren,\n"


def import_table(scenario, table, person=None, **options):
    return import_tables(person or scenario.ana, scenario.project, table, **options)


def get_states(scenario, label="Wren"):
    return export_window_states(scenario.ana, scenario.project, label, recording_id=scenario.dawn)


def get_boxes(scenario):
    return [(float(row["start_s"]), row["note"]) for row in export_rows(scenario.ana, scenario.project)]


def get_exports(scenario):
    return [download_export(scenario.ana, scenario.project, format) for format in ("csv", "reviews", "windows")]


def undo_batch(scenario, batch_id):
    return scenario.ana.post(f"/batches/{batch_id}/undo")["batch_id"]


def get_blocking_batch_id(scenario, batch_id):
    response = scenario.ana.http.post(f"/batches/{batch_id}/undo")
    assert response.status_code == 409
    return response.json()["batch_id"]


def edit_box(scenario, person, from_s, **values):
    [box] = (box for box in person.items(f"/recordings/{scenario.dawn}/annotations") if box["start_s"] == from_s)
    person.patch(f"/annotations/{box['id']}", version=box["version"], **values)


def test_a_corrected_table_is_rejected_until_replace_is_set_and_one_undo_restores_the_earlier_one(any_scenario):
    scenario = any_scenario
    first_id = import_table(scenario, FIRST, complete="all_labels")["batch_id"]
    before = get_exports(scenario)
    response = post_import(scenario.ana, scenario.project, CORRECTED)
    assert (response.status_code, get_exports(scenario)) == (422, before)
    [correction] = response.json()["corrections"]
    counts = [correction[name] for name in ("removed", "updated", "kept", "withdrawn_reviews")]
    assert (correction["earlier_batch_id"], counts) == (first_id, [1, 1, 0, 1])

    report = import_table(scenario, CORRECTED, replace=True, complete="all_labels")
    assert (report["annotations"], report["problems"]) == (1, [])
    assert (get_boxes(scenario), get_states(scenario)) == ([(1, ""), (4, "near"), (10, "")], "1101")
    assert import_table(scenario, CORRECTED, replace=True, complete="all_labels")["batch_id"] is None
    assert get_blocking_batch_id(scenario, first_id) == report["batch_id"]

    after = get_exports(scenario)
    undo_id = undo_batch(scenario, report["batch_id"])
    assert get_exports(scenario) == before
    undo_batch(scenario, undo_id)
    assert get_exports(scenario) == after


def test_replace_false_keeps_both_versions(scenario):
    import_table(scenario, FIRST)
    import_table(scenario, CORRECTED, replace=False)
    assert get_boxes(scenario) == [(1, ""), (4, "far"), (7, ""), (10, "")]


def test_a_replacement_that_is_not_complete_leaves_no_absence(scenario):
    import_table(scenario, FIRST)
    import_table(scenario, FIRST, complete="all_labels")
    import_table(scenario, {"corrected.csv": CORRECTED}, replace=True)
    assert (get_states(scenario), get_states(scenario, "Robin")) == ("11?1", "????")


def test_a_replacement_keeps_later_edits_and_drawn_boxes(scenario):
    bo = scenario.ana.add_screened_member(scenario.project, scenario.server.create_user("bo"), "reviewer")
    bo.post(f"/recordings/{scenario.dawn}/annotations", start_s=9, end_s=9.5, label="Wren")
    import_table(scenario, FIRST + "dawn.wav,9,9.5,Wren,\ndawn.wav,11,12,Wren,\n")
    edit_box(scenario, bo, 11, deleted=True)
    edit_box(scenario, bo, 7, note="checked")
    edit_box(scenario, bo, 4, note="very far")
    edit_box(scenario, bo, 1, start_s=0.5)
    # The first and last rows are new versions of the boxes that Bo moved and deleted.
    corrected = HEADER + "dawn.wav,1.1,2,Wren,\ndawn.wav,4,5,Wren,near\ndawn.wav,11.1,12,Wren,\ndawn.wav,3,3.5,Wren,\n"
    report = import_table(scenario, corrected, replace=True)
    assert (report["annotations"], report["corrections"][0]["kept"]) == (1, 1)
    assert get_boxes(scenario) == [(0.5, ""), (3, ""), (4, "very far"), (7, "checked"), (9, "")]
    assert import_table(scenario, corrected)["batch_id"] is None


def test_a_row_that_another_complete_table_has_is_not_removed(scenario):
    bo = scenario.ana.add_screened_member(scenario.project, scenario.server.create_user("bo"))
    import_table(scenario, FIRST)
    import_table(scenario, {"bo.csv": HEADER + "dawn.wav,7,8,Wren,\n"}, bo, complete="table_labels")
    import_table(scenario, CORRECTED, replace=True)
    assert (7, "") in get_boxes(scenario)
    assert get_states(scenario)[2] != "0"


def test_only_the_corrected_table_of_an_import_is_replaced(scenario):
    tables = {"wrens.csv": FIRST, "dawn.txt": "1\t2\tRobin\n", "dusk.txt": "1\t2\tWren\n"}
    import_table(scenario, tables, complete="table_labels")
    import_table(scenario, {"wrens.csv": CORRECTED}, replace=True, complete="table_labels")
    assert export_window_states(scenario.ana, scenario.project, "Wren") == "11011000"
    assert get_states(scenario, "Robin")[0] == "1"


@pytest.mark.parametrize(("dusk_row_count", "expected_count"), [(1, 3), (4, 7)])
def test_an_omitted_recording_is_cleared_unless_the_table_is_an_extract(scenario, dusk_row_count, expected_count):
    import_table(scenario, FIRST + "".join(f"dusk.wav,{index},9,Wren,\n" for index in range(dusk_row_count)))
    import_table(scenario, CORRECTED, replace=True)
    assert len(get_boxes(scenario)) == expected_count


def test_an_owner_replaces_an_annotators_table_without_contradicting_it_and_a_peer_cannot(scenario):
    bo, cy = (
        scenario.ana.add_screened_member(scenario.project, scenario.server.create_user(name)) for name in ("bo", "cy")
    )
    import_table(scenario, FIRST, bo, complete="all_labels")
    assert import_table(scenario, CORRECTED, cy, replace=True, dry_run=True)["corrections"] == []
    import_table(scenario, CORRECTED, replace=True, complete="all_labels")
    assert get_states(scenario) == "1101"


def test_another_observers_table_of_the_same_name_is_no_correction(scenario):
    bo = scenario.ana.add_screened_member(scenario.project, scenario.server.create_user("bo"))
    import_table(scenario, FIRST, bo)
    assert import_table(scenario, HEADER + "dawn.wav,1.1,2.1,Wren,\n", replace=True)["corrections"] == []


def test_a_removed_row_can_be_imported_again_but_never_twice(scenario):
    import_table(scenario, FIRST)
    replacement_id = import_table(scenario, CORRECTED, replace=True)["batch_id"]
    later_id = import_table(scenario, {"dawn.txt": "7\t8\tWren\n"})["batch_id"]
    assert get_states(scenario) == "1111"
    assert get_blocking_batch_id(scenario, replacement_id) == later_id


@pytest.mark.parametrize("options", [{"complete": "all_labels"}, {"replace": True}])
def test_an_undone_replacement_is_not_redone_under_a_later_import(scenario, options):
    import_table(scenario, FIRST)
    undo_id = undo_batch(scenario, import_table(scenario, CORRECTED, replace=True)["batch_id"])
    table = FIRST.replace("dawn.wav,1,2,Wren,\n", "") if "replace" in options else FIRST
    later_id = import_table(scenario, table, **options)["batch_id"]
    assert get_blocking_batch_id(scenario, undo_id) == later_id


def test_a_colleagues_review_of_a_removed_box_is_no_absence(scenario):
    bo = scenario.ana.add_screened_member(scenario.project, scenario.server.create_user("bo"))
    import_table(scenario, FIRST)
    bo.post(f"/recordings/{scenario.dawn}/reviews", start_s=6, end_s=9)
    import_table(scenario, CORRECTED, replace=True)
    assert get_states(scenario) == "11?1"
