import json

import pytest

from callbox.formats.errors import FormatError
from callbox.formats.reader import read_annotations
from tests.formats.builders import RAVEN, get_boxes, parse_file

BOXES = [(1.5, 2.25, 1000.5, 4000, "Mésange bleue"), (10, 12.125, 500, 9000, "Wren")]
CSV = "start_s,end_s,low_hz,high_hz,label\n1.5,2.25,1000.5,4000,Mésange bleue\n10,12.125,500,9000,Wren\n"
CLEAN = {
    "csv": CSV.replace(",", "\t"),
    "raven": f"{RAVEN}\tSpecies\n1\tSpectrogram 1\t1\t1.5\t2.25\t1000.5\t4000\tMésange bleue\n"
    "2\tSpectrogram 1\t1\t10\t12.125\t500\t9000\tWren\n",
    "audacity": "1.5\t2.25\tMésange bleue\n\\\t1000.5\t4000\n10\t12.125\tWren\n\\\t500\t9000\n",
}
RESAVINGS = {
    "commas": lambda text: text.replace("\t", ",").encode(),
    "semicolons and decimal commas": lambda text: text.replace("\t", ";").replace(".", ",").encode(),
    "decimal commas": lambda text: text.replace(".", ",").encode(),
    "a byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "a title": lambda text: ("Dawn survey, May 2024\t\t\n\n" + text).encode(),
    "empty rows": lambda text: text.replace("\n", "\n\t\t\n\n").encode(),
    "trailing tabs": lambda text: text.replace("\n", "\t\n").encode(),
    "padding": lambda text: text.replace("\t", " , ").encode(),
    "quotes": lambda text: "\n".join('"' + row.replace("\t", '","') + '"' for row in text.splitlines()).encode(),
}


@pytest.mark.parametrize("resaving", RESAVINGS)
@pytest.mark.parametrize("name", CLEAN)
def test_a_resaved_table_gives_the_same_result_as_the_clean_one(name, resaving):
    parsed = parse_file(RESAVINGS[resaving](CLEAN[name]))
    assert (parsed.format, get_boxes(parsed)) == (name, BOXES)


def test_a_selection_listed_for_two_views_is_one_box_but_two_channels_are_two():
    rows = [(1, "Waveform", 1, 0, ""), (1, "Spectrogram", 1, 900, "Wren"), (1, "Spectrogram", 2, 900, "Wren")]
    text = "".join(f"{n}\t{view} 1\t{channel}\t1\t2\t{low}\t4000\t{label}\n" for n, view, channel, low, label in rows)
    parsed = parse_file(f"{RAVEN}\tSpecies\n{text}")
    assert [(r.channel, r.low_hz, r.label) for r in parsed.records] == [(0, 900, "Wren"), (1, 900, "Wren")]


def test_a_header_without_rows_is_no_error():
    assert get_boxes(parse_file(f"{RAVEN}\tSpecies\t\n")) == []


@pytest.mark.parametrize("column", ["Species", "ANNOTATION", "Call type", "Vogelart"])
def test_the_label_is_found_under_any_name_and_read_as_text(column):
    parsed = parse_file(f"{column}\tEnd Time (s)\tPeak Freq (Hz)\tBegin Time (s)\t\n007\t2\t3000.0\t1\t\n")
    assert get_boxes(parsed) == [(1, 2, None, None, "007")]
    assert parsed.records[0].extra == {"Peak Freq (Hz)": "3000.0"}


def test_several_possible_label_columns_are_a_question_until_one_is_chosen():
    text = "start,end,Species,Annotation\n1,2,Wren,alarm\n"
    assert "“Species” or “Annotation”" in parse_file(text).problems[0].message
    chosen = parse_file(text, label_column="annotation")
    assert (get_boxes(chosen)[0][-1], chosen.records[0].extra) == ("alarm", {"Species": "Wren"})
    assert get_boxes(parse_file(text, label_column="(none)"))[0][-1] is None


def test_an_empty_label_column_does_not_silently_give_way_to_another():
    assert parse_file("start,end,Species,Habitat\n1,2,,wood\n").problems


def test_call_type_and_notes_have_their_own_fields_and_short_rows_are_padded():
    first, second = parse_file("start,end,Species,Call type,Notes\n1,2,Wren,song,far\n3,4\n").records
    assert (first.label, first.call_type, first.note, second.label) == ("Wren", "song", "far", None)


def test_audacity_labels_may_lack_frequencies_bounds_length_or_text():
    text = "1,500000\t2,000000\tWren\n\\\t-1,000000\t4000,000000\n3,000000\t3,000000\tpoint\n4,000000\t5,000000\t\n"
    assert get_boxes(parse_file(text)) == [
        (1.5, 2, None, 4000, "Wren"),
        (3, 3, None, None, "point"),
        (4, 5, None, None, None),
    ]


@pytest.mark.parametrize("first_row", ["\t2\tWren", "NA\t2\tWren", "1\t#DIV/0!\tWren", "\t2\tWren\n\\\t100\t200"])
def test_a_first_audacity_label_with_an_unreadable_time_is_an_error_and_no_title(first_row):
    parsed = read_annotations(f"{first_row}\n3\t4\tWren\n".encode(), name="dawn.txt")
    assert [(problem.line, problem.severity) for problem in parsed.problems] == [(1, "error")]


def test_audacity_labels_named_like_columns_are_not_a_header():
    assert [box[-1] for box in get_boxes(parse_file("1\t2\tstart\n3\t4\tend\n"))] == ["start", "end"]


@pytest.mark.parametrize(
    ("text", "box"),
    [
        ("onset_s,offset_s,label\n1,2,x\n", (1, 2, None, None, "x")),
        ("start (ms),end (ms),label\n1500,2000,x\n", (1.5, 2, None, None, "x")),
        ("start,duration,label\n0.1,0.2,x\n", (0.1, 0.3, None, None, "x")),
        ("start,end,label\n01:02.5,1:00:00,x\n", (62.5, 3600, None, None, "x")),
        ("IN FILE,OFFSET,DURATION,MANUAL ID\na.wav,3,2,x\n", (3, 5, None, None, "x")),
        ("sound.files,selec,start,end,bottom.freq,top.freq\na.wav,1,1,2,2.2,8.6\n", (1, 2, 2200, 8600, None)),
        ("start,end,Low (kHz),High (kHz),label\n1,2,2.2,8.6,x\n", (1, 2, 2200, 8600, "x")),
    ],
)
def test_other_tools_columns_and_units_are_understood(text, box):
    assert get_boxes(parse_file(text)) == [box]


def test_frequencies_that_could_be_in_kilohertz_are_rejected_until_the_header_says():
    with pytest.raises(FormatError, match="could be Hz or kHz"):
        parse_file("start,end,low,high\n1,2,2.2,8.6\n")


@pytest.mark.parametrize(
    "text",
    [
        f"{RAVEN}\tCommon Name\tSpecies Code\tConfidence\n1\tSpectrogram 1\t1\t0\t3\t0\t15000\tnocall\tnocall\t1.0\n"
        "2\tSpectrogram 1\t1\t3\t6\t0\t15000\tBlue Jay\tblujay\t0.75\n",
        "Start (s);End (s);Scientific name;Common name;Confidence\n3;6;Cyanocitta cristata;Blue Jay;0,75\n",
        "filepath,start,end,scientific_name,common_name,confidence\na.wav,3,6,Cyanocitta cristata,Blue Jay,75%\n",
        "input,start_time,end_time,species_name,confidence\n"
        "a.wav,00:00:03.00,00:00:06.00,Cyanocitta cristata_Blue Jay,0.75\n",
        "0\t3\tnocall\t1.0\n3\t6\tCyanocitta cristata, Blue Jay\t0.75\n",
    ],
)
def test_birdnet_results_are_detections_in_every_layout(text):
    parsed = parse_file(text)
    (detection,) = parsed.records
    assert (parsed.format, parsed.has_detections, parsed.problems) == ("birdnet", True, [])
    assert (detection.start_s, detection.score, detection.common_name or detection.label) == (3, 0.75, "Blue Jay")


def test_another_models_scores_make_detections_unless_people_gave_them():
    text = "start,end,label,score\n1,2,Wren,0.9\n"
    assert parse_file(text).has_detections
    assert parse_file(text, scores_by_people=True).records[0].extra == {"score": "0.9"}
    assert not parse_file("start,end,Common name,Confidence\n1,2,Wren,high\n3,4,Wren,3\n").has_detections


def test_every_bad_row_is_listed_with_its_line():
    parsed = parse_file("file,start,end,label\na.wav,1,x,Wren\na.wav,1,2,Wren\n,1,2,Wren\na.wav,,,Wren\nquiet.wav,,,\n")
    assert [problem.line for problem in parsed.problems] == [2, 4, 5]
    assert [file.path for file in parsed.files] == ["a.wav", "quiet.wav"]


def test_a_spreadsheets_row_of_totals_is_not_a_box():
    parsed = parse_file("label,start,end\nWren,1,2\nWren,3,4\nTotal,4,6\n")
    assert (len(get_boxes(parsed)), parsed.problems[0].line) == (2, 4)


def test_a_table_without_times_says_what_it_needs():
    with pytest.raises(FormatError, match=r"No column gives the start time.*“file”, “species”"):
        parse_file("file,species\na.wav,Wren\n")


def make_aoef(geometry, **recording):
    data = {
        "collection_type": "annotation_set",
        "users": [{"uuid": "u", "username": "ana@example.org", "email": "ana@example.org"}],
        "tags": [{"id": 0, "key": "species", "value": "Myotis"}, {"id": 1, "key": "sex", "value": "f\0"}],
        "recordings": [{"uuid": "r", "path": "a.wav", **recording}],
        "sound_events": [{"uuid": "s", "recording": "r", "geometry": geometry}],
        "sound_event_annotations": [{"uuid": "a", "sound_event": "s", "tags": [0, 1], "created_by": "u"}],
    }
    return json.dumps({"version": "1.1.0", "data": data})


def test_an_aoef_outline_becomes_its_box_and_keeps_its_tags_but_no_address():
    parsed = parse_file(make_aoef({"type": "Polygon", "coordinates": [[[1, 300], [2, 900], [1.5, 100]]]}))
    assert get_boxes(parsed) == [(1, 2, 100, 900, "Myotis")]
    assert parsed.records[0].extra == {"sex": "f", "Original author": "ana"}


def test_aoef_bounds_in_a_slowed_recording_are_those_of_the_file():
    text = make_aoef({"type": "BoundingBox", "coordinates": [1, 40_000, 2, 60_000]}, time_expansion=10)
    assert get_boxes(parse_file(text)) == [(10, 20, 4000, 6000, "Myotis")]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('{"data": {"collection_type": "model_run"}}', "holds a “model_run”"),
        ('{"data": ', "not an AOEF file"),
        ('{"a":' * 5000, "not an AOEF file"),
        ('<?xml version="1.0"?><!DOCTYPE sv [<!ENTITY a "b">]><sv/>', "entities"),
    ],
    ids=["predictions", "cut", "deep", "entities"],
)
def test_json_and_xml_of_other_kinds_are_rejected(text, reason):
    with pytest.raises(FormatError, match=reason):
        parse_file(text)
