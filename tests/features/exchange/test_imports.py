from concurrent.futures import ThreadPoolExecutor

import pytest

from callbox.features.exchange.imports import uploads
from callbox.formats.archives import stream_zip
from tests.features.exchange.helpers import export_rows, export_window_states, import_tables, post_import
from tests.formats.builders import RAVEN

TABLE = "file,start,end,label,distance\ndawn.wav,1,2, wren ,40\nDUSK.mp3,4,5,Owl,\ndusk.wav,7,8,OWL,\n"
BIRDNET = (
    "Start (s),End (s),Scientific name,Common name,Confidence\n0,3,T. troglodytes,Wren,0.9\n3,6,Pica pica,Magpie,0.4\n"
)


def list_label_names(scenario):
    return [label["name"] for label in scenario.ana.items(f"/projects/{scenario.project}/labels")]


def test_a_preview_tells_what_an_import_then_does_and_stores_nothing(any_scenario):
    scenario = any_scenario
    preview = import_tables(scenario.ana, scenario.project, TABLE, dry_run=True)
    assert (preview["annotations"], preview["recordings"], preview["new_labels"]) == (3, 2, ["Owl"])
    assert (export_rows(scenario.ana, scenario.project), list_label_names(scenario)) == ([], ["Wren", "Robin"])

    done = import_tables(scenario.ana, scenario.project, TABLE)
    assert done == preview | {"dry_run": False, "batch_id": done["batch_id"]}
    (wren,) = scenario.ana.items(f"/recordings/{scenario.dawn}/annotations")
    assert (wren["label"], wren["origin"], wren["author"], wren["extra"]) == (
        "Wren",
        "import",
        "ana",
        {"distance": "40"},
    )
    assert list_label_names(scenario) == ["Wren", "Robin", "Owl"]


def test_a_dry_run_asked_for_in_the_address_stores_nothing(scenario):
    files = {"file": ("t.csv", TABLE)}
    assert scenario.ana.http.post(f"/projects/{scenario.project}/imports?dry_run=true", files=files).status_code == 200
    assert scenario.ana.http.post(f"/projects/{scenario.project}/imports?dryrun=true", files=files).status_code == 422
    assert export_rows(scenario.ana, scenario.project) == []


def test_one_bad_line_in_one_file_stops_the_whole_import(scenario):
    response = post_import(scenario.ana, scenario.project, {"good.csv": TABLE, "dawn.txt": "1\t2\tWren\n5\t4\tWren\n"})
    assert response.status_code == 422
    assert "dawn.txt, line 2: The end (4 s) is before the start (5 s)." in response.json()["detail"]
    assert (export_rows(scenario.ana, scenario.project), list_label_names(scenario)) == ([], ["Wren", "Robin"])


def test_the_same_table_twice_adds_nothing_even_resaved_or_at_the_same_moment(any_scenario):
    scenario = any_scenario
    with ThreadPoolExecutor() as pool:
        both = pool.map(lambda _: import_tables(scenario.ana, scenario.project, TABLE, complete="all_labels"), range(2))
        assert sorted((report["annotations"], report["reviews"]) for report in both) == [(0, 0), (3, 2)]
    resaved = TABLE.replace(",", ";").replace(";1;", ";1,0000001;").encode("utf-16")
    again = import_tables(scenario.ana, scenario.project, {"a.csv": resaved, "dawn.txt": "1\t2\tWREN\n"})
    assert (again["annotations"], again["duplicates"], again["batch_id"], again["problems"]) == (0, 4, None, [])


def test_importing_again_keeps_edits_and_deletions_and_says_so(scenario):
    import_tables(scenario.ana, scenario.project, TABLE)
    moved, deleted = scenario.ana.items(f"/recordings/{scenario.dusk}/annotations")
    scenario.ana.patch(f"/annotations/{moved['id']}", version=1, end_s=6)
    scenario.ana.delete(f"/annotations/{deleted['id']}", version=1)
    again = import_tables(scenario.ana, scenario.project, TABLE.replace("40", "45"))
    assert (again["annotations"], [problem["line"] for problem in again["problems"]]) == (0, [2, 3, 4])
    assert [row["end_s"] for row in export_rows(scenario.ana, scenario.project)] == ["2.0", "6.0"]


def test_two_observers_rows_on_one_box_are_both_kept_once(scenario):
    table = "file,start,end,label,observer\n" + "".join(f"dawn.wav,1,2,Wren,{who}\n" for who in "ABA")
    assert [import_tables(scenario.ana, scenario.project, table)["annotations"] for _ in range(2)] == [2, 0]


def test_an_undone_import_leaves_nothing_active_and_can_be_made_again(any_scenario):
    scenario = any_scenario
    tables = {"t.csv": TABLE, "dawn.BirdNET.results.csv": BIRDNET}
    for _ in range(2):
        report = import_tables(scenario.ana, scenario.project, tables, complete="all_labels")
        assert (report["annotations"], report["detections"], report["reviews"]) == (3, 2, 2)
        scenario.ana.post(f"/batches/{report['batch_id']}/undo")
        assert (
            export_rows(scenario.ana, scenario.project) == export_rows(scenario.ana, scenario.project, "reviews") == []
        )
        assert scenario.ana.items(f"/projects/{scenario.project}/detections") == []
    first_page = scenario.ana.get(f"/projects/{scenario.project}/imports", limit=1)
    (older,) = scenario.ana.items(f"/projects/{scenario.project}/imports", cursor=first_page["next"])
    assert (older["summary"], older["undone"]) == ("3 annotations, 2 detections, 2 reviews from t.csv and 1 more", True)


@pytest.mark.parametrize(
    ("complete", "wren", "robin"),
    [("no", "1???????", "????????"), ("table_labels", "1000????", "????????"), ("all_labels", "1000????", "0000????")],
)
def test_only_a_complete_table_makes_the_unmarked_absent(scenario, complete, wren, robin):
    import_tables(scenario.ana, scenario.project, {"dawn.txt": "1\t2\tWren\n"}, complete=complete)
    assert [export_window_states(scenario.ana, scenario.project, label) for label in ("Wren", "Robin")] == [wren, robin]


def test_a_table_without_rows_can_mean_reviewed_and_nothing_there(scenario):
    table = {"dusk.Table.1.selections.txt": f"{RAVEN}\tSpecies\t\n"}
    assert import_tables(scenario.ana, scenario.project, table)["errors"] == 0
    assert post_import(scenario.ana, scenario.project, table, complete="table_labels").status_code == 422
    import_tables(scenario.ana, scenario.project, table, complete="all_labels")
    assert export_window_states(scenario.ana, scenario.project, "Wren") == "????0000"


def test_birdnet_results_are_detections_and_never_ground_truth(any_scenario):
    scenario = any_scenario
    report = import_tables(
        scenario.ana,
        scenario.project,
        BIRDNET,
        recording_id=scenario.dawn,
        complete="all_labels",
        scores_by_people=True,
    )
    assert (report["detections"], report["annotations"], report["reviews"]) == (2, 0, 0)
    assert (export_window_states(scenario.ana, scenario.project, "Wren"), list_label_names(scenario)) == (
        "????????",
        ["Wren", "Robin"],
    )

    path = f"/projects/{scenario.project}/detections"
    assert [(item["species"], item["label"], item["score"]) for item in scenario.ana.items(path, min_score=0.5)] == [
        ("T. troglodytes", "Wren", 0.9)
    ]
    assert [item["start_s"] for item in scenario.ana.items(path, species="magpie", recording_id=scenario.dawn)] == [3]
    as_raven = f"{RAVEN}\tCommon Name\tConfidence\n1\tSpectrogram 1\t1\t3\t6\t0\t15000\tMagpie\t0.4\n"
    assert import_tables(scenario.ana, scenario.project, {"dawn.txt": as_raven})["duplicates"] == 1


def test_an_empty_birdnet_table_records_once_that_its_recording_was_analysed(scenario):
    table = {"dusk.BirdNET.results.txt": ""}
    first, second = (import_tables(scenario.ana, scenario.project, table) for _ in range(2))
    assert (first["analysed"], first["detections"], second["analysed"], second["batch_id"]) == (1, 0, 0, None)


def test_the_label_column_is_asked_for_and_must_exist(scenario):
    table = {"dawn.csv": "start,end,Species,Annotation\n1,2,Wren,alarm\n"}
    preview = import_tables(scenario.ana, scenario.project, table, dry_run=True)
    assert (preview["errors"], preview["files"][0]["label_choices"]) == (1, ["Species", "Annotation"])
    assert (
        "No table has a column “Speces”"
        in post_import(scenario.ana, scenario.project, TABLE, label_column="Speces").text
    )
    import_tables(scenario.ana, scenario.project, table, label_column="Species")
    assert [(row["label"], row["Annotation"]) for row in export_rows(scenario.ana, scenario.project)] == [
        ("Wren", "alarm")
    ]


def test_rows_of_recordings_that_are_not_here_are_left_out_only_when_asked(scenario):
    table = TABLE + "noon.wav,1,2,Jay,\n"
    assert (
        "line 5: No recording in this project is called “noon.wav”"
        in post_import(scenario.ana, scenario.project, table).text
    )
    report = import_tables(scenario.ana, scenario.project, table, skip_unmatched=True)
    assert (report["annotations"], report["left_out"], report["new_labels"]) == (3, 1, ["Owl"])


def test_a_recording_chosen_for_an_unmatched_table_leaves_the_other_tables_on_theirs(scenario):
    import_tables(
        scenario.ana,
        scenario.project,
        {"Track.txt": "1\t2\tWren\n", "dusk.txt": "3\t4\tWren\n"},
        recording_id=scenario.dawn,
    )
    assert [row["recording"] for row in export_rows(scenario.ana, scenario.project)] == ["dawn.wav", "dusk.wav"]


def test_a_recording_that_could_not_be_read_is_named_as_the_cause(scenario):
    scenario.ana.upload(scenario.project, b"not sound", name="bad.wav")
    scenario.server.run_jobs()
    assert (
        "“bad.wav” could not be read" in post_import(scenario.ana, scenario.project, {"bad.txt": "1\t2\tWren\n"}).text
    )


def test_a_zip_archive_of_tables_is_opened_and_its_metadata_files_are_ignored(scenario):
    entries = [("x/dawn.txt", [b"1\t2\tWren\n"]), ("x/._dawn.txt", [b"\0"]), ("x/dawn.wav", [b"\0"])]
    report = import_tables(
        scenario.ana, scenario.project, {"tables.zip": b"".join(stream_zip(entries)), ".DS_Store": b"\0"}
    )
    assert ([file["name"] for file in report["files"]], report["annotations"]) == (["x/dawn.txt"], 1)


def test_more_tables_than_a_form_usually_takes_go_in_at_once(scenario):
    tables = {f"{n}/dawn.txt": f"{n / 200}\t9\tWren\n" for n in range(1100)}
    assert import_tables(scenario.ana, scenario.project, tables)["annotations"] == 1100


def test_an_import_past_the_limits_is_rejected(scenario, monkeypatch):
    assert (
        "longer than 200 characters"
        in post_import(scenario.ana, scenario.project, {"dawn.txt": "1\t2\t" + "x" * 201}).text
    )
    wordy = f"start,end,label,{'x' * 130_000}\n" + "1,2,Wren,1\n" * 3000
    assert post_import(scenario.ana, scenario.project, {"dawn.csv": wordy}).status_code == 413
    monkeypatch.setattr(uploads, "MAX_ROWS", 5)
    assert post_import(scenario.ana, scenario.project, {"a.csv": TABLE, "b.csv": TABLE}).status_code == 413


def test_viewers_cannot_import_and_outsiders_see_nothing(scenario):
    viewer, outsider = (
        scenario.ana.add_screened_member(scenario.project, scenario.server.create_user("vic"), "viewer"),
        scenario.server.create_user("oz"),
    )
    assert [
        post_import(person, scenario.project, TABLE, dry_run=True).status_code for person in (viewer, outsider)
    ] == [
        403,
        404,
    ]
    for path in ("imports", "detections", "export"):
        statuses = [
            person.http.get(f"/projects/{scenario.project}/{path}").status_code for person in (viewer, outsider)
        ]
        assert statuses == [200, 404]
    theirs = outsider.create_project()
    assert post_import(outsider, theirs, "1\t2\tWren\n", recording_id=scenario.dawn).status_code == 404
    assert outsider.http.get(f"/projects/{theirs}/export", params={"recording_id": scenario.dawn}).status_code == 404
