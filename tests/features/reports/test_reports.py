import csv
import io
import re
from types import SimpleNamespace

import numpy as np
import pytest
from sqlalchemy import func, select

from callbox.features.annotations.resolution.loader import load_label_data
from callbox.features.annotations.tables import Batch
from callbox.features.reports import aggregates
from callbox.storage import memory_cache
from tests.features.detections.helpers import get_detector_id, import_results, make_clip, submit_answers
from tests.support.audio import encode_wav
from tests.support.problems import get_error_code

MINUTE_H = 1 / 60


def create_season_project(server):
    """Ridge recorded across midnight on 14 May, and on the 17th. Marsh did on the 15th and, unanalysed, the 16th."""
    ana = server.create_user()
    project = ana.create_project(["Wren", "<b>=Robin"])
    sites = {name: ana.post(f"/projects/{project}/sites", name=name, zone="UTC-5")["id"] for name in ("Ridge", "Marsh")}
    names = [
        "Ridge/20260514_235900",
        "Ridge/20260517_060000",
        "Marsh/20260515_060000",
        "Marsh/20260516_060000",
        "Marsh/x",
    ]
    midnight, quiet, marsh, unanalysed, undated = (
        ana.upload(project, encode_wav(np.full(120 * 2000, level / 100), 2000), name=f"{name}.wav")
        for level, name in enumerate(names)
    )
    import_results(ana, project, midnight, (63, 0.9), (66, 0.95), (90, 0.8), (30, 0.3))
    import_results(ana, project, quiet)
    import_results(ana, project, marsh, (9, 0.7))
    import_results(ana, project, undated, (0, 0.9))
    detector = get_detector_id(ana, project)
    machine = {"basis": "machine", "detector_id": detector, "min_score": 0.5}

    def get_histories(**parameters):
        table = ana.get(f"/projects/{project}/occupancy", label="Wren", **parameters)
        return {row["site"]: row["y"] for row in table["sites"]}

    return SimpleNamespace(**locals())


def test_occasions_that_were_not_recorded_or_not_analysed_are_na(any_server):
    scenario = create_season_project(any_server)
    assert scenario.get_histories(**scenario.machine) == {"Marsh": [None, 1, None, None], "Ridge": [0, 1, None, 0]}
    assert scenario.get_histories(**scenario.machine, occasion_days=2) == {"Marsh": [1, None], "Ridge": [1, 0]}
    assert scenario.get_histories(**scenario.machine, day_starts_at=12) == {
        "Marsh": [1, None, None],
        "Ridge": [1, None, 0],
    }
    assert scenario.get_histories(**scenario.machine, since="2026-05-13", until="2026-05-14") == {
        "Marsh": [None] * 2,
        "Ridge": [None, 0],
    }

    text = scenario.ana.http.get(
        f"/projects/{scenario.project}/occupancy.csv", params=scenario.machine | {"label": "Wren"}
    ).text
    assert text.splitlines() == [
        "site,y.1,y.2,y.3,y.4,effort.1,effort.2,effort.3,effort.4,day.1,day.2,day.3,day.4",
        "Marsh,NA,1,NA,NA,NA,0.0333333,NA,NA,134,135,136,137",
        "Ridge,0,1,NA,0,0.0166667,0.0166667,NA,0.0333333,134,135,136,137",
    ]


def test_peoples_answers_and_the_machines_are_counted_apart(server):
    scenario = create_season_project(server)
    checked = scenario.machine | {"basis": "checked"}
    assert scenario.get_histories(**checked) == {"Marsh": [None] * 4, "Ridge": [0, None, None, 0]}
    submit_answers(scenario.ana, scenario.project, [make_clip(scenario.marsh, 9)], "no")
    submit_answers(scenario.ana, scenario.project, [make_clip(scenario.midnight, 66)], "yes")
    assert scenario.get_histories(**checked) == {"Marsh": [None, 0, None, None], "Ridge": [0, 1, None, 0]}
    assert scenario.get_histories(**scenario.machine) == {"Marsh": [None, 1, None, None], "Ridge": [0, 1, None, 0]}

    # A "no" on a clip that the machine chose is no survey; a review of one's own choice is.
    scenario.ana.post(f"/recordings/{scenario.unanalysed}/reviews", start_s=0, end_s=60)
    scenario.ana.post(f"/recordings/{scenario.quiet}/reviews", start_s=0, end_s=60, labels=["<b>=Robin"])
    assert scenario.get_histories(basis="confirmed") == {"Marsh": [None, None, 0, None], "Ridge": [None, 1, None, None]}
    marsh = scenario.ana.get(f"/projects/{scenario.project}/occupancy", label="Wren", basis="confirmed")["sites"][0]
    assert marsh["effort_h"][2] == pytest.approx(MINUTE_H)
    assert scenario.ana.http.get(f"/projects/{scenario.project}/occupancy", params={"label": "Wren"}).status_code == 422


def test_an_occasion_with_a_contested_annotation_is_no_absence(server):
    scenario = create_season_project(server)
    bo = scenario.ana.add_screened_member(scenario.project, server.create_user("bo"))
    scenario.ana.post(f"/recordings/{scenario.quiet}/annotations", start_s=1, end_s=5, label="Wren")
    scenario.ana.post(f"/recordings/{scenario.quiet}/reviews", start_s=0, end_s=60)
    submit_answers(bo, scenario.project, [make_clip(scenario.quiet, 3)], "no")

    def get_states():
        return [
            scenario.get_histories(**scenario.machine | {"basis": basis})["Ridge"][3]
            for basis in ("confirmed", "checked")
        ]

    assert get_states() == [None, None]
    cy = scenario.ana.add_screened_member(scenario.project, server.create_user("cy"), "reviewer")
    cy.post(f"/recordings/{scenario.quiet}/decisions", start_s=1, end_s=5, label="Wren", present=False)
    assert get_states() == [0, 0]


def test_an_occasion_whose_reviewed_box_was_undone_is_no_absence(server):
    scenario = create_season_project(server)
    bo = scenario.ana.add_screened_member(scenario.project, server.create_user("bo"))
    box = bo.post(f"/recordings/{scenario.quiet}/annotations", start_s=1, end_s=2, label="Wren")
    scenario.ana.post(f"/recordings/{scenario.quiet}/reviews", start_s=0, end_s=60)
    assert scenario.get_histories(basis="confirmed")["Ridge"][3] == 1
    bo.post(f"/batches/{box['batch_id']}/undo")
    assert scenario.get_histories(basis="confirmed")["Ridge"][3] is None


def test_only_events_resolved_as_present_are_confirmed(server):
    scenario = create_season_project(server)
    for start_s, end_s, more in [(1.5, 4.5, {}), (2, 2.5, {}), (10, 10, {}), (20, 21, {"sure": False}), (30, 31, {})]:
        scenario.ana.post(
            f"/recordings/{scenario.quiet}/annotations", start_s=start_s, end_s=end_s, label="Wren", **more
        )
    scenario.ana.post(f"/recordings/{scenario.quiet}/decisions", start_s=29, end_s=32, label="Wren", present=False)
    clips = scenario.ana.items(f"/projects/{scenario.project}/activity/clips", basis="confirmed", label="Wren")
    assert [item["start_s"] for item in clips] == [1.5, 10]


def test_activity_is_counted_in_local_time_beside_the_hours_analysed(server):
    scenario = create_season_project(server)
    counts = scenario.ana.get(f"/projects/{scenario.project}/activity", **scenario.machine)
    (wren,) = counts["labels"]
    assert counts["periods"] == [f"2026-05-{day}" for day in (14, 15, 16, 17)]
    assert {index: count for index, count in np.ndenumerate(wren["by_time"]) if count} == {(1, 0): 2, (1, 6): 1}
    minutes = {index: round(60 * hours) for index, hours in np.ndenumerate(counts["hours_by_time"]) if hours}
    assert minutes == {(0, 23): 1, (1, 0): 1, (1, 6): 2, (3, 6): 2}
    assert (wren["by_site"], wren["validated"], counts["not_analysed"]) == ([2, 2], False, 1)
    assert counts["undated_hours"] == pytest.approx(2 * MINUTE_H)

    cell = scenario.machine | {"label": "Wren", "hour": 0, "since": "2026-05-15", "until": "2026-05-15"}
    clips = scenario.ana.items(f"/projects/{scenario.project}/activity/clips", **cell)
    assert [item["local_time"] for item in clips] == ["2026-05-15T00:00:06", "2026-05-15T00:00:30"]


def test_muted_time_is_no_effort_and_holds_no_detection(server):
    scenario = create_season_project(server)
    scenario.ana.post(f"/recordings/{scenario.marsh}/speech", start_s=0, end_s=60)
    for start_s in (0, 60):
        scenario.ana.post(f"/recordings/{scenario.quiet}/speech", start_s=start_s, end_s=start_s + 60)
    table = scenario.ana.get(
        f"/projects/{scenario.project}/occupancy", label="Wren", until="2026-05-17", **scenario.machine
    )
    assert [row["y"] for row in table["sites"]] == [[None, 0, None, None], [0, 1, None, None]]
    assert table["sites"][0]["effort_h"][1] == pytest.approx(MINUTE_H)


def test_nothing_is_counted_or_exported_without_a_threshold_or_a_stated_score(server):
    scenario = create_season_project(server)
    scope = {"basis": "machine", "detector_id": scenario.detector}
    assert scenario.ana.get(f"/projects/{scenario.project}/activity", **scope)["labels"] == []
    for path, params in [
        (f"/projects/{scenario.project}/occupancy", scope | {"label": "Wren"}),
        (f"/detectors/{scenario.detector}/export", {}),
    ]:
        assert get_error_code(scenario.ana.http.get(path, params=params)) == "threshold-missing"
    assert (
        scenario.ana.http.get(
            f"/projects/{scenario.ana.create_project()}/activity", params=scenario.machine
        ).status_code
        == 404
    )
    far = scenario.machine | {"label": "Wren", "since": "0001-01-01", "until": "9999-12-31"}
    assert scenario.ana.http.get(f"/projects/{scenario.project}/occupancy", params=far).status_code == 413


def test_exports_include_answers_and_are_reimported_as_detections(server):
    scenario = create_season_project(server)
    submit_answers(scenario.ana, scenario.project, [make_clip(scenario.marsh, 9)], "no")
    export = f"/detectors/{scenario.detector}/export"
    rows = list(csv.DictReader(io.StringIO(scenario.ana.http.get(export, params={"min_score": 0.5}).text)))
    assert [[row[name] for name in ("site", "local_time", "end_s", "score", "people_said")] for row in rows] == [
        ["Marsh", "2026-05-15 06:00:09", "12.0", "0.7", "no"],
        ["Marsh", "", "3.0", "0.9", ""],
        ["Ridge", "2026-05-15 00:00:06", "69.0", "0.95", ""],
        ["Ridge", "2026-05-15 00:00:30", "93.0", "0.8", ""],
    ]
    for format_, name in [("csv", "detections.csv"), ("raven", "detections.selections.txt")]:
        table = scenario.ana.http.get(export, params={"min_score": 0.5, "format": format_}).content
        report = scenario.ana.request_json(
            "POST", f"/projects/{scenario.project}/imports", files={"file": (name, table)}, data={"dry_run": True}
        )
        assert (report["annotations"], report["errors"]) == (0, 0)
        assert report["detections"] + report["duplicates"] == 4


def test_the_report_stands_alone_and_keeps_names_as_text(server):
    scenario = create_season_project(server)
    scenario.ana.post(f"/recordings/{scenario.quiet}/annotations", start_s=1, end_s=2, label="<b>=Robin")
    by_people, by_machine = (
        scenario.ana.http.get(f"{server.url}/projects/{scenario.project}/report", params=scope).raise_for_status().text
        for scope in ({"basis": "confirmed"}, scenario.machine)
    )
    assert "&lt;b&gt;=Robin" in by_people
    assert "Only sounds that a person heard" in by_people
    assert "0.133 hours of sound from 2 sites, recorded from 14 May 2026 to 17 May 2026" in by_machine
    assert "was not validated" in by_machine
    assert not re.search(r"<b>|<script|<link|src=|href=|url\(", by_people + by_machine)


def test_every_page_of_an_empty_project_says_what_to_do(server):
    ana = server.create_user()
    project = ana.create_project(labels=[])
    for page, advice in [
        ("search", "Draw a box"),
        ("results", "no model yet"),
        ("activity", "Nothing to count"),
        ("occupancy", "no label"),
        ("report", "Methods"),
    ]:
        assert advice in ana.http.get(f"{server.url}/projects/{project}/{page}").raise_for_status().text


def test_every_change_shows_at_once_in_reports_that_were_read_before(any_server):
    scenario = create_season_project(any_server)
    ana, robin = scenario.ana, "<b>=Robin"

    def count_wrens(**parameters):
        counts = ana.get(f"/projects/{scenario.project}/activity", basis="confirmed", **parameters)
        return next(item["total"] for item in counts["labels"] if item["label"] == "Wren")

    def get_count_and_occupancy():
        return count_wrens(), scenario.get_histories(basis="confirmed")["Marsh"][1]

    ana.post(f"/recordings/{scenario.quiet}/annotations", start_s=1, end_s=2, label="Wren")
    assert count_wrens(site_id=scenario.sites["Marsh"]) == 0
    assert get_count_and_occupancy() == (1, None)
    ana.post(f"/recordings/{scenario.marsh}/reviews", start_s=0, end_s=60)
    assert get_count_and_occupancy() == (1, 0)
    box = ana.post(f"/recordings/{scenario.marsh}/annotations", start_s=1, end_s=2, label="Wren")
    assert get_count_and_occupancy() == (2, 1)

    def rename_the_box(version):
        ana.http.patch(f"/annotations/{box['id']}", json={"label": robin, "version": version}).raise_for_status()
        with any_server.backend.read() as session:
            return session.scalar(select(func.max(Batch.id)))

    edit = rename_the_box(version=1)
    assert get_count_and_occupancy() == (1, 0)
    ana.post(f"/batches/{edit}/undo")
    assert get_count_and_occupancy() == (2, 1)
    edit = rename_the_box(version=3)
    assert get_count_and_occupancy() == (1, 0)

    (robin_id,) = (item["id"] for item in ana.items(f"/projects/{scenario.project}/labels") if item["name"] == robin)
    ana.post(f"/labels/{robin_id}/merge", into="Wren")
    assert get_count_and_occupancy() == (2, 1)
    ana.post(f"/labels/{robin_id}/separate")
    assert get_count_and_occupancy() == (1, 0)

    trashed = ana.http.delete(f"/recordings/{scenario.marsh}").json()
    assert get_count_and_occupancy() == (1, None)
    ana.post(f"/batches/{edit}/undo")
    assert get_count_and_occupancy() == (1, None)
    ana.post(f"/bin/{trashed['id']}/restore")
    assert get_count_and_occupancy() == (2, 1)
    ana.post(f"/recordings/{scenario.marsh}/decisions", start_s=0, end_s=3, label="Wren", present=False)
    assert get_count_and_occupancy() == (1, 0)


def test_a_report_reads_again_only_what_changed_unless_it_was_too_large_to_cache(server, monkeypatch):
    scenario = create_season_project(server)
    read = []
    monkeypatch.setattr(
        aggregates,
        "load_label_data",
        lambda *args, **more: read.extend(more["recording_ids"]) or load_label_data(*args, **more),
    )

    def list_loaded_recordings():
        read.clear()
        scenario.ana.get(f"/projects/{scenario.project}/activity", basis="confirmed")
        return read

    assert len(list_loaded_recordings()) == 5
    scenario.ana.post(f"/recordings/{scenario.quiet}/annotations", start_s=1, end_s=2, label="Wren")
    assert list_loaded_recordings() == [scenario.quiet]
    monkeypatch.setattr(memory_cache, "MAX_BYTES", 1)
    assert list_loaded_recordings() == []
    assert len(list_loaded_recordings()) == 5
