import csv
import io
import zipfile
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from callbox.formats.aoef.writer import write_aoef
from callbox.formats.archives import UniqueNames, sanitize_file_name, stream_zip, unpack_tables
from callbox.formats.audacity import write_audacity
from callbox.formats.delimited.tidy import write_annotations, write_reviews, write_windows
from callbox.formats.errors import FormatError
from callbox.formats.labels import clean_label
from callbox.formats.raven import write_raven
from callbox.formats.records import AnnotatedRecording, AnnotationRecord, ReviewRecord
from tests.formats.builders import align_table, get_annotation_fields, get_boxes, make_recordings, parse_file

NOW = datetime(2026, 5, 1, tzinfo=UTC)
PROJECT = make_recordings(
    "north/é 1.wav", "south/é 1.wav", "=b.flac", "twin.wav", "twin.wav", duration_s=43_200.1, channels=2
)
EXTRAS = ["distance", "Species", "=x", "Confidence"]
seeded = settings(derandomize=True, max_examples=40, deadline=None, database=None)

awkward = st.sampled_from(
    ["=1+1", "<b>", "'=1", "-5", "'-5", "@x", "NA", '"a" b', 'a"', "#", "a;b,c", "a\tb\r\nc", "\\"]
)
texts = (awkward | st.text(st.characters(codec="utf-8", exclude_characters="\0␉␊␍"), max_size=12)).map(str.strip)


@st.composite
def generate_annotations(draw):
    start_s, end_s = sorted(draw(st.tuples(*[st.floats(0, 43_200)] * 2)))
    band = draw(st.none() | st.just((0.0, 16_000.0)) | st.tuples(*[st.floats(1, 16_000)] * 2).map(sorted))
    return AnnotationRecord(
        start_s,
        end_s,
        *(band or (None, None)),
        label=clean_label(draw(texts)) or None,
        channel=draw(st.integers(0, 1)),
        sure=draw(st.booleans()),
        extent=draw(st.sampled_from(["event", "clip"])),
        note=draw(texts),
        call_type=draw(texts),
        extra=draw(st.dictionaries(st.sampled_from(EXTRAS), texts.filter(bool))),
        origin="drawn",
        author="ana",
        created_at=NOW,
    )


projects = st.lists(st.lists(generate_annotations(), max_size=3), min_size=5, max_size=5).map(
    lambda lists: [AnnotatedRecording(*pair) for pair in zip(PROJECT, lists, strict=True)]
)


def flatten_annotations(project):
    return [(annotated.recording.id, get_annotation_fields(a)) for annotated in project for a in annotated.annotations]


def write_aoef_bytes(project, labels=("Wren",)):
    return b"".join(write_aoef(project, name="Wood", labels=labels, channel=0, identity="x", now=NOW))


@pytest.mark.parametrize("write", [write_raven, write_annotations])
@seeded
@given(project=projects)
def test_a_table_out_and_in_again_loses_nothing(write, project):
    if flatten_annotations(project):
        data = b"".join(write(project, extra_columns=EXTRAS))
        alignment = align_table(data, PROJECT)
        assert [
            (recording.id, get_annotation_fields(record)) for recording, record in alignment.records
        ] == flatten_annotations(project)
        again = [AnnotatedRecording(r, [record for on, record in alignment.records if on == r]) for r in PROJECT]
        assert b"".join(write(again, extra_columns=EXTRAS)) == data


@seeded
@given(st.lists(generate_annotations(), min_size=1, max_size=5))
def test_an_audacity_track_keeps_boxes_labels_and_uncertainty(written):
    expected = [replace(a, channel=0, note="", call_type="", extra={}) for a in written]
    assert list(map(get_annotation_fields, parse_file(write_audacity(written)).records)) == list(
        map(get_annotation_fields, expected)
    )


@seeded
@given(st.lists(generate_annotations(), max_size=5))
def test_aoef_keeps_every_field_of_an_event(written):
    events = [replace(annotation, extent="event") for annotation in written]
    parsed = parse_file(write_aoef_bytes([AnnotatedRecording(PROJECT[0], events)]), label_column="label")
    assert list(map(get_annotation_fields, parsed.records)) == list(map(get_annotation_fields, events))


@pytest.mark.parametrize("label_column", [None, "label"])
def test_aoef_boxes_without_a_label_get_none_from_their_other_tags(label_column):
    box = AnnotationRecord(1.0, 2.0, channel=0, call_type="song", extra={"Species": "?"})
    parsed = parse_file(write_aoef_bytes([AnnotatedRecording(PROJECT[0], [box])]), label_column=label_column)
    assert list(map(get_annotation_fields, parsed.records)) == [get_annotation_fields(box)]


WREN = AnnotationRecord(1.0, 2.5, 2000.0, 20_000.0, "Wren", note="=1+1", author="ana@example.org", created_at=NOW)
OWL = AnnotationRecord(3.0, 6.0, label="@Owl", extent="clip", sure=False, extra={"Peak (dB)": "-42.5", "note": "old"})
REVIEWS = [ReviewRecord(0.0, 3.0, ("Wren", "@Owl"), author="ana@example.org"), ReviewRecord(9.0, 12.0, ("Wren",))]
WOOD = [AnnotatedRecording(recording, [WREN, OWL], REVIEWS) for recording in make_recordings("a.wav", "b.wav")]


def parse_rows(chunks, **dialect):
    return list(csv.DictReader(io.StringIO(b"".join(chunks).decode(), newline=""), **dialect))


def test_raven_gets_selections_from_one_running_times_offsets_and_nothing_above_nyquist():
    table = parse_rows(write_raven(WOOD), delimiter="\t")
    assert [row["Selection"] for row in table] == ["1", "2", "3", "4"]
    assert [float(row["Begin Time (s)"]) for row in table] == [1, 3, 61, 63]
    assert [float(row["File Offset (s)"]) for row in table] == [1, 3, 1, 3]
    assert {float(row["High Freq (Hz)"]) for row in table} == {16_000}


def test_a_box_moved_in_raven_is_read_where_it_now_is():
    text = b"".join(write_raven(WOOD[:1])).decode().replace("3.0\t6.0\t0.0\t16000.0", "3.0\t5.0\t100\t900")
    assert get_boxes(parse_file(text))[1] == (3, 5, 100, 900, "@Owl")


def test_no_cell_is_a_formula_but_negative_numbers_stay_numbers():
    wren, owl = parse_rows(write_annotations(WOOD[:1], extra_columns=OWL.extra))
    assert (wren["note"], owl["label"], owl["Peak (dB)"], owl["note (imported)"]) == ("'=1+1", "'@Owl", "-42.5", "old")


def test_no_export_holds_an_email_address():
    for chunks in (write_raven(WOOD), write_annotations(WOOD), write_reviews(WOOD), [write_aoef_bytes(WOOD)]):
        data = b"".join(chunks)
        assert b"ana" in data
        assert b"example.org" not in data


def test_clock_times_keep_the_recorders_offset():
    recording = replace(PROJECT[0], started_at=datetime(2026, 5, 1, 4, tzinfo=timezone(timedelta(hours=-5))))
    (row,) = parse_rows(write_annotations([AnnotatedRecording(recording, [WREN])]))
    assert row["clock_time"] == "2026-05-01T04:00:01.000-05:00"


def test_reviews_and_windows_cannot_be_mistaken_for_annotations():
    assert [row["label"] for row in parse_rows(write_reviews(WOOD[:1]))] == ["Wren", "'@Owl", "Wren"]
    windows = b"".join(write_windows([(PROJECT[0], 0, [(0, 3, [1, None, 0])])], labels=["a", "b", "c"]))
    assert windows.endswith(b"0.0,3.0,1,,0\r\n")
    for data in (windows, b"".join(write_reviews(WOOD))):
        with pytest.raises(FormatError):
            parse_file(data)


@pytest.mark.filterwarnings("ignore")
def test_crowsetta_opens_our_raven_and_audacity_files(tmp_path):
    from crowsetta.formats.bbox import AudBBox, Raven

    (tmp_path / "raven.txt").write_bytes(b"".join(write_raven(WOOD)))
    box = Raven.from_file(tmp_path / "raven.txt").to_bbox()[2]
    assert (box.onset, box.offset, box.low_freq, box.high_freq, box.label) == (61, 62.5, 2000, 16_000, "Wren")
    (tmp_path / "track.txt").write_bytes(write_audacity([OWL, WREN]))
    assert AudBBox.from_file(tmp_path / "track.txt").df["low_freq_hz"].tolist() == [-1, 2000]


def test_soundevent_opens_our_aoef_and_we_read_what_it_saves(tmp_path):
    from soundevent import io as soundevent

    (tmp_path / "ours.json").write_bytes(write_aoef_bytes(WOOD, labels=["Wren", "@Owl"]))
    project = soundevent.load(tmp_path / "ours.json")
    (event,) = project.clip_annotations[0].sound_events
    assert event.sound_event.geometry.coordinates == [1, 2000, 2.5, 20_000]
    assert (event.tags[0].value, event.notes[0].message, event.created_by.username) == ("Wren", "=1+1", "ana")

    soundevent.save(project, tmp_path / "theirs.json")
    parsed = parse_file((tmp_path / "theirs.json").read_bytes())
    assert sorted(map(get_annotation_fields, parsed.records)) == sorted(
        get_annotation_fields(a) for a in [WREN, OWL] * 2
    )
    # The review for one label of two does not complete its clip.
    assert [(file.path, start_s, end_s) for file, start_s, end_s in parsed.clips] == [("a.wav", 0, 3), ("b.wav", 0, 3)]


def test_a_streamed_archive_unpacks_with_safe_and_distinct_names():
    names = UniqueNames()
    entries = [
        (names.claim_name(sanitize_file_name(name), ".txt"), [b"1\t", b"2\n"])
        for name in ("../a", "Wren", "wren", "NUL")
    ]
    data = b"".join(stream_zip([*entries, ("__MACOSX/._Wren.txt", [b"\0"])]))
    assert dict(unpack_tables(data)) == dict.fromkeys(["_a.txt", "Wren.txt", "wren (2).txt", "_NUL.txt"], b"1\t2\n")


def test_an_archive_that_would_unpack_past_the_limit_is_rejected_unopened():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("a.txt", "x")
        archive.infolist()[0].file_size = 1 << 30
    with pytest.raises(FormatError, match="100 MB"):
        unpack_tables(buffer.getvalue())
