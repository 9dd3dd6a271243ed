"""A project remembers how the labels of imported tables are read."""

import pytest

from tests.features.exchange.helpers import export_rows, import_tables
from tests.web.workspace.driver import rename_label

TABLE = "file,start,end,label\ndawn.wav,1,2,EATO\ndawn.wav,4,5,Wren\n"


def get_label_ids(scenario):
    return {label["name"]: label["id"] for label in scenario.ana.items(f"/projects/{scenario.project}/labels")}


def get_exported_labels(scenario):
    return [row["label"] for row in export_rows(scenario.ana, scenario.project)]


def assert_adds_nothing(scenario, table=TABLE):
    report = import_tables(scenario.ana, scenario.project, table)
    assert (report["batch_id"], report["new_labels"], report["corrections"]) == (None, [], [])
    return report


def test_the_powdermill_tables_add_nothing_the_second_time(server, shared_data):
    ana = server.create_user()
    tables = {path.name: path.read_text() for path in (shared_data / "powdermill").glob("*.txt")}
    project = ana.create_project(labels=())
    for path in (shared_data / "powdermill").glob("*.mp3"):
        ana.upload(project, path.read_bytes(), name=path.name)
    server.run_jobs()
    codes = import_tables(ana, project, tables, dry_run=True)["new_labels"]
    first = import_tables(ana, project, tables, read_as=[f"{code}=Species {code}" for code in codes])
    second = import_tables(ana, project, tables)
    assert (first["annotations"], second["duplicates"], second["batch_id"]) == (439, 439, None)
    assert sum(match["remembered"] for match in second["label_matches"]) == 11
    assert len(ana.items(f"/projects/{project}/labels")) == 11


def test_matches_survive_rename_merge_and_separate(any_scenario):
    scenario = any_scenario
    import_tables(scenario.ana, scenario.project, TABLE, read_as="EATO=Robin")
    moved, deleted = scenario.ana.items(f"/recordings/{scenario.dawn}/annotations")
    scenario.ana.patch(f"/annotations/{moved['id']}", version=1, start_s=9, end_s=10)
    scenario.ana.delete(f"/annotations/{deleted['id']}", version=1)
    rename_label(scenario.ana, scenario.project, "Robin", "Towhee")
    rename_label(scenario.ana, scenario.project, "Wren", "Winter Wren")
    assert_adds_nothing(scenario)

    towhee_id = get_label_ids(scenario)["Towhee"]
    scenario.ana.post(f"/labels/{towhee_id}/merge", into="Winter Wren")
    match = assert_adds_nothing(scenario)["label_matches"][0]
    assert match == {"table_label": "EATO", "read_as": "Towhee", "label": "Winter Wren", "remembered": True}
    import_tables(scenario.ana, scenario.project, {"dusk.txt": "1\t2\teato\n"})
    scenario.ana.post(f"/labels/{towhee_id}/separate")
    assert_adds_nothing(scenario)
    assert get_exported_labels(scenario) == ["Towhee", "Towhee"]


def test_a_match_is_stored_by_an_import_only_and_for_its_project_only(scenario):
    import_tables(scenario.ana, scenario.project, TABLE, read_as="EATO=Robin", dry_run=True)
    assert import_tables(scenario.ana, scenario.project, TABLE, dry_run=True)["new_labels"] == ["EATO"]
    batch_id = import_tables(scenario.ana, scenario.project, TABLE, read_as="EATO=Crow")["batch_id"]
    scenario.ana.post(f"/batches/{batch_id}/undo")
    assert import_tables(scenario.ana, scenario.project, TABLE, dry_run=True)["new_labels"] == ["Crow"]
    other_project = scenario.ana.create_project()
    scenario.ana.upload(other_project, name="dawn.wav")
    assert import_tables(scenario.ana, other_project, TABLE)["new_labels"] == ["EATO"]


def test_a_match_is_stored_even_if_the_import_adds_nothing(scenario):
    import_tables(scenario.ana, scenario.project, TABLE.replace("EATO", "Robin"))
    report = import_tables(scenario.ana, scenario.project, TABLE, read_as="EATO=Robin")
    assert (report["batch_id"], report["changed_matches"]) == (None, 1)
    assert_adds_nothing(scenario)


@pytest.mark.parametrize(("read_as", "expected"), [("EATO=Wren", "Wren"), ("EATO=EATO", "EATO")])
def test_read_as_changes_a_remembered_match(scenario, read_as, expected):
    import_tables(scenario.ana, scenario.project, TABLE, read_as="EATO=Robin")
    import_tables(scenario.ana, scenario.project, TABLE, read_as=read_as, replace=True)
    assert get_exported_labels(scenario) == [expected, "Wren"]
    assert_adds_nothing(scenario)


def test_a_match_overrides_a_label_of_that_name_unless_the_label_is_newer(scenario):
    import_tables(scenario.ana, scenario.project, TABLE, read_as=["EATO=Robin", "Wren=Robin"])
    assert_adds_nothing(scenario)
    scenario.ana.post(f"/projects/{scenario.project}/labels", names=["EATO"])
    import_tables(scenario.ana, scenario.project, {"dusk.txt": "1\t2\tEATO\n"})
    assert get_exported_labels(scenario) == ["Robin", "Robin", "EATO"]


def test_the_matches_of_detections_are_remembered_apart_from_those_of_annotations(scenario):
    scored = "file,start,end,label,score\ndawn.wav,0,3,EATO,0.9\n"
    import_tables(scenario.ana, scenario.project, scored, read_as="EATO=Robin")
    import_tables(scenario.ana, scenario.project, TABLE, read_as="EATO=Wren")
    assert assert_adds_nothing(scenario, scored)["duplicates"] == 1
