import io
import json

import numpy as np
import pytest
import soundfile

from callbox.features.exchange.exports import selection
from callbox.features.projects.tables import KnownSpecies
from callbox.features.recordings.tables import Recording
from callbox.features.speech.tables import Speech
from tests.features.exchange.helpers import (
    download_export,
    export_archive,
    export_rows,
    export_window_states,
    import_tables,
)
from tests.support.audio import encode_wav, synthesize_tones

CORE_COLUMNS = ("recording", "channel", "start_s", "end_s", "low_hz", "high_hz", "label", "sure", "extent")
DETAILS = ("call_type", "note", "origin", "author", "created_at", "distance")


def draw_box(person, recording, start_s, end_s, label, **more):
    return person.post(f"/recordings/{recording}/annotations", start_s=start_s, end_s=end_s, label=label, **more)


def add_annotations(scenario):
    draw_box(
        scenario.ana, scenario.dawn, 1 / 3, 2, "Wren", low_hz=1000, high_hz=4000, note='=1+1\n"far"', call_type="song"
    )
    draw_box(scenario.ana, scenario.dusk, 4.1, 4.1, None)
    import_tables(
        scenario.ana, scenario.project, "file,start,end,label,distance,sure,extent\ndusk.wav,6,9,<b>,40,no,clip\n"
    )
    scenario.ana.post(f"/recordings/{scenario.dawn}/reviews", start_s=0, end_s=6)


@pytest.mark.parametrize(
    ("format", "name", "columns"),
    [
        ("raven", "all.txt", CORE_COLUMNS + DETAILS),
        ("raven-zip", "all.zip", CORE_COLUMNS + DETAILS),
        ("csv", "all.csv", CORE_COLUMNS + DETAILS),
        ("aoef", "all.json", (*CORE_COLUMNS, "call_type", "note", "author", "created_at", "distance")),
        ("audacity", "all.zip", CORE_COLUMNS),
    ],
)
def test_an_export_comes_back_into_another_project_and_adds_nothing_to_its_own(scenario, format, name, columns):
    add_annotations(scenario)
    file = {name: download_export(scenario.ana, scenario.project, format)}
    again = import_tables(scenario.ana, scenario.project, file)
    assert (again["duplicates"], again["batch_id"], again["problems"]) == (3, None, [])

    ben = scenario.server.create_user("ben")
    copy = ben.create_project(labels=())
    for recording in ("dawn.wav", "dusk.wav"):
        ben.upload(copy, name=recording)
    import_tables(ben, copy, file)
    theirs, ours = (
        [[row[c] for c in columns] for row in export_rows(*side)]
        for side in ((ben, copy), (scenario.ana, scenario.project))
    )
    assert theirs == ours


def test_the_tidy_tables_hold_annotations_and_reviews(any_scenario, monkeypatch):
    scenario = any_scenario
    add_annotations(scenario)
    monkeypatch.setattr(selection, "_RECORDS_PER_READ", 1)
    gone = draw_box(scenario.ana, scenario.dawn, 8, 9, "Robin")
    scenario.ana.delete(f"/annotations/{gone['id']}", version=1)
    assert [[row[column] for column in CORE_COLUMNS] for row in export_rows(scenario.ana, scenario.project)] == [
        ["dawn.wav", "1", "0.3333333333333333", "2.0", "1000.0", "4000.0", "Wren", "TRUE", "event"],
        ["dusk.wav", "1", "4.1", "4.1", "", "", "", "TRUE", "event"],
        ["dusk.wav", "1", "6.0", "9.0", "", "", "<b>", "FALSE", "clip"],
    ]
    effort = export_rows(scenario.ana, scenario.project, "reviews")
    assert [(row["end_s"], row["label"], row["author"]) for row in effort] == [
        ("6.0", label, "ana") for label in ("Wren", "Robin", "<b>")
    ]
    assert export_window_states(scenario.ana, scenario.project, "Wren") == "10??????"


def test_filters_narrow_an_export_and_a_misspelt_one_is_rejected(any_scenario):
    scenario = any_scenario
    add_annotations(scenario)
    ben = scenario.ana.add_screened_member(scenario.project, scenario.server.create_user("ben"))
    dated = ben.upload(scenario.project, name="S4A03895_20190522_051500.wav")
    draw_box(ben, dated, 10, 11, "Robin")

    def export_starts(**filters):
        return [round(float(row["start_s"])) for row in export_rows(scenario.ana, scenario.project, **filters)]

    assert export_starts() == [10, 0, 4, 6]
    assert export_starts(label=["wren", "Robin"]) == [10, 0]
    assert export_starts(recording_id=scenario.dusk, sure_only=True) == [4]
    assert export_starts(author="Ben") == export_starts(from_date="2019-05-22", to_date="2019-05-22") == [10]
    assert (export_starts(origin="import"), export_starts(from_date="2019-05-23")) == ([6], [])
    assert export_rows(scenario.ana, scenario.project, author="ben")[0]["clock_time"] == "2019-05-22T05:15:10.000"
    for wrong in ({"label": "Wern"}, {"site": "x"}, {"labels": "Wren"}, {"format": "windows", "author": "ben"}):
        assert scenario.ana.http.get(f"/projects/{scenario.project}/export", params=wrong).status_code == 422


def test_exports_follow_a_reviewers_decisions(scenario):
    draw_box(scenario.ana, scenario.dawn, 1, 2, "Wren")
    draw_box(scenario.ana, scenario.dawn, 4, 5, "Wren", sure=False)
    disputed = draw_box(scenario.ana, scenario.dawn, 10, 11, "Wren")
    scenario.ana.patch(f"/annotations/{disputed['id']}", version=1, disputed=True)
    for start_s, present in ((0, False), (3, True), (6, True)):
        decision = {"start_s": start_s, "end_s": start_s + 3, "label": "Wren", "present": present}
        scenario.ana.post(f"/recordings/{scenario.dawn}/decisions", **decision)
    assert [(row["start_s"], row["sure"], row["origin"]) for row in export_rows(scenario.ana, scenario.project)] == [
        ("4.0", "TRUE", "drawn"),
        ("6.0", "TRUE", "decision"),
        ("10.0", "FALSE", "drawn"),
    ]
    assert export_window_states(scenario.ana, scenario.project, "Wren", recording_id=scenario.dawn) == "011?"
    assert len(export_rows(scenario.ana, scenario.project, "reviews")) == 3


def test_aoef_carries_full_reviews_unless_a_filter_hides_annotations(scenario):
    add_annotations(scenario)
    tasks = json.loads(download_export(scenario.ana, scenario.project, "aoef", sure_only=True))["data"]["tasks"]
    assert tasks
    assert not any(task["status_badges"] for task in tasks)

    copy = scenario.ana.create_project()
    for name in ("dawn.wav", "dusk.wav"):
        scenario.ana.upload(copy, name=name)
    import_tables(
        scenario.ana, copy, {"a.json": download_export(scenario.ana, scenario.project, "aoef")}, complete="all_labels"
    )
    assert (
        export_window_states(scenario.ana, copy, "Robin")
        == export_window_states(scenario.ana, scenario.project, "Robin")
        == "00??????"
    )


def test_clips_are_in_directories_as_birdnet_analyzer_reads_them(server):
    ana = server.create_user()
    project = ana.create_project(["Wren", "-../Owl, tawny"])
    samples = synthesize_tones(13, (1, 2, 3000))
    recording = ana.upload(project, encode_wav(samples), name="north/dawn.wav")
    for start_s, label in ((1, "Wren"), (4, "Wren"), (4, "-../Owl, tawny")):
        draw_box(ana, recording, start_s, start_s + 1, label)
    ana.post(f"/recordings/{recording}/reviews", start_s=0, end_s=9)
    clips = export_archive(ana, project, "clips")
    assert list(clips) == [
        "Wren/dawn_0.000s.wav",
        "Wren,_Owl tawny/dawn_3.000s.wav",
        "Background/dawn_6.000s.wav",
        "clips.csv",
    ]
    sound, rate = soundfile.read(io.BytesIO(clips["Wren/dawn_0.000s.wav"]))
    assert rate == 22_050
    np.testing.assert_allclose(sound, samples[: 3 * rate], atol=1e-4)


def test_clips_name_species_as_birdnet_does_and_keep_negatives_apart_from_the_background(scenario):
    with scenario.server.backend.write() as session:
        session.add(KnownSpecies(scientific="Troglodytes troglodytes", common="Wren", key="wren"))
    draw_box(scenario.ana, scenario.dawn, 1, 2, "Wren")
    draw_box(scenario.ana, scenario.dawn, 4, 5, "noise")
    scenario.ana.post(f"/recordings/{scenario.dawn}/reviews", start_s=6, end_s=9, labels=["Wren", "noise"])
    scenario.ana.post(f"/recordings/{scenario.dawn}/reviews", start_s=9, end_s=12, labels=["Wren"])
    directories = [path.partition("/")[0] for path in export_archive(scenario.ana, scenario.project, "clips")]
    wren = "Troglodytes troglodytes_Wren"
    assert directories == [wren, "noise (label)", "Background", f"-{wren}", "clips.csv"]
    directories = [
        path.partition("/")[0]
        for path in export_archive(scenario.ana, scenario.project, "clips", label=["Wren", "Robin"])
    ]
    assert directories == [wren, "Background", "Background", "clips.csv"]


def test_a_clip_that_may_hold_speech_is_left_out_and_listed(scenario):
    for start_s in (1, 4):
        draw_box(scenario.ana, scenario.dawn, start_s, start_s + 1, "Wren")
    with scenario.server.backend.write() as session:
        session.add(Speech(project_id=scenario.project, recording_id=scenario.dawn, start_s=2, end_s=3))
    clips = export_archive(scenario.ana, scenario.project, "clips")
    assert list(clips) == ["Wren/dawn_3.000s.wav", "clips.csv"]
    assert b"0.0,3.0,Left out: it may hold speech." in clips["clips.csv"]


def test_only_reviewers_and_owners_export_coordinates(scenario):
    draw_box(scenario.ana, scenario.dawn, 1, 2, "Wren")
    with scenario.server.backend.write() as session:
        session.get_one(Recording, scenario.dawn).latitude = 51.5
    people = (scenario.ana, scenario.ana.add_screened_member(scenario.project, scenario.server.create_user("ben")))
    files = [json.loads(download_export(person, scenario.project, "aoef")) for person in people]
    assert [file["data"]["recordings"][0]["latitude"] for file in files] == [51.5, None]


def test_embeddings_come_with_their_windows_and_label_states(any_scenario):
    scenario = any_scenario
    add_annotations(scenario)
    scenario.server.run_jobs()
    scenario.ana.upload(scenario.project, name="a-late-one.wav")
    with np.load(io.BytesIO(download_export(scenario.ana, scenario.project, "embeddings", label="Wren"))) as arrays:
        assert arrays["file"].tolist() == ["dawn.wav"] * 4 + ["dusk.wav"] * 4
        assert arrays["start_s"].tolist() == [0, 3, 6, 9] * 2
        assert arrays["truth"].ravel().tolist() == [1, 0] + [-1] * 6
        assert (arrays["label_names"].tolist(), arrays["embedder"]) == (["Wren"], "spectral")
        dusk = arrays["embeddings"][4:]
    with np.load(
        io.BytesIO(download_export(scenario.ana, scenario.project, "embeddings", recording_id=scenario.dusk))
    ) as arrays:
        np.testing.assert_array_equal(arrays["embeddings"], dusk)
    assert len(np.unique(dusk, axis=0)) == 4


def test_one_recordings_audacity_track_is_a_plain_file(scenario):
    draw_box(scenario.ana, scenario.dawn, 1, 2, "Wren")
    response = scenario.ana.http.get(
        f"/projects/{scenario.project}/export", params={"format": "audacity", "recording_id": scenario.dawn}
    )
    assert (response.text, "dawn.labels.txt" in response.headers["content-disposition"]) == ("1.0\t2.0\tWren\n", True)


def test_every_format_of_an_empty_project_with_an_awkward_name_downloads(server):
    ana = server.create_user()
    project = ana.create_project(labels=(), name='Forêt "/x"; 林')
    formats = server.app.openapi()["paths"]["/api/v1/projects/{project_id}/export"]["get"]["parameters"]
    for format in next(parameter["schema"]["enum"] for parameter in formats if parameter["name"] == "format"):
        response = ana.http.get(f"/projects/{project}/export", params={"format": format})
        assert response.content
        assert response.headers["content-disposition"].count("For%C3%AAt%20__x_%3B%20%E6%9E%97.") == 1
