import pytest

from callbox.formats.errors import FormatError
from callbox.formats.recordings.matching import RecordingNameIndex
from callbox.formats.records import FileName
from tests.formats.builders import RAVEN, align_table, make_recordings


def get_spans(alignment):
    return [(recording.name, record.start_s, record.end_s) for recording, record in alignment.records]


def get_problems(alignment):
    return [(problem.severity, problem.line) for problem in alignment.problems]


def test_a_table_over_several_files_is_aligned_by_the_file_offset():
    text = f"{RAVEN}\tBegin File\tFile Offset (s)\n1\tS\t1\t1.23456\t2\t0\t9\ta.wav\t1.235\n"
    text += "2\tS\t1\t65\t67\t0\t9\tb.wav\t5\n"
    assert get_spans(align_table(text, make_recordings("a.wav", "b.wav"))) == [("a.wav", 1.23456, 2), ("b.wav", 5, 7)]


def test_times_that_may_run_across_files_without_an_offset_are_rejected():
    text = RAVEN + "\tBegin File\n1\tS\t1\t1\t2\t0\t9\ta.wav\n2\tS\t1\t{}\t{}\t0\t9\tb.wav\n"
    both = make_recordings("a.wav", "b.wav")
    assert "File Offset (s)" in align_table(text.format(65, 67), both).problems[0].message
    assert get_spans(align_table(text.format(5, 7), both)) == [("a.wav", 1, 2), ("b.wav", 5, 7)]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (r"D:\field/2024\PHAE.Long1.WAV", "cards/Phae.long1.flac"),
        ("Phae.long1", "cards/Phae.long1.flac"),
        ("/Volumes/sd/south/20240501.WAV", "south/20240501.wav"),
        ("e\u0301tang.mp3", "étang.mp3"),
    ],
)
def test_a_path_from_another_computer_finds_its_recording(path, expected):
    names = ("cards/Phae.long1.flac", "north/20240501.wav", "south/20240501.wav", "étang.mp3", "étang.ogg")
    assert RecordingNameIndex(make_recordings(*names)).match_file(FileName(path)).name == expected


def test_two_candidates_are_both_named():
    with pytest.raises(FormatError, match=r"“north/x\.wav”.* or “south/x\.wav”"):
        RecordingNameIndex(make_recordings("north/x.wav", "south/x.wav")).match_file(FileName("x.wav"))


def test_a_file_of_one_site_is_not_matched_to_a_same_name_file_from_another():
    with pytest.raises(FormatError, match="No recording"):
        RecordingNameIndex(make_recordings("north/x.wav", "south/y.wav")).match_file(FileName("south/x.wav"))
    text = "file,start,end\nnorth/x.wav,1,2\nsouth/x.wav,3,4\n"
    assert get_spans(align_table(text, make_recordings("north/x.wav"))) == [("north/x.wav", 1, 2)]
    assert get_problems(align_table(text, make_recordings("x.wav"))) == [("error", 2), ("error", 3)]


@pytest.mark.parametrize(
    "name",
    ["A.b.Table.1.selections.txt", "a.b.txt", "a.b.wav.csv", "t/a.b.BirdNET.selection.table.txt", "a.b_labels (1).txt"],
)
def test_a_table_without_a_file_column_is_matched_by_its_own_name(name):
    assert get_spans(align_table("1\t2\tx\n", make_recordings("a.wav", "a.b.mp3"), name)) == [("a.b.mp3", 1, 2)]


def test_a_table_is_not_matched_to_a_recording_that_is_only_the_start_of_its_name():
    assert get_problems(align_table("1\t2\tx\n", make_recordings("a.wav"), "a.2.txt")) == [("error", None)]


def test_a_chosen_recording_overrides_one_name_but_not_several():
    (chosen,) = make_recordings("new.wav")
    assert get_spans(align_table("file,start,end\nold.wav,1,2\n", [], chosen=chosen)) == [("new.wav", 1, 2)]
    assert get_problems(align_table("file,start,end\nold.wav,1,2\nnew.wav,3,4\n", [], chosen=chosen)) == [("error", 2)]


def test_a_box_past_the_end_or_above_nyquist_is_clamped_and_reported():
    alignment = align_table("start,end,low_hz,high_hz\n59,61,100,900\n1,2,100,20000\n", make_recordings("a.wav"))
    assert [(record.end_s, record.high_hz) for _, record in alignment.records] == [(60, 900), (2, 16_000)]
    assert get_problems(alignment) == [("warning", 2), ("warning", 3)]


def test_a_backward_box_is_rejected_with_its_line_even_when_unmatched_rows_are_left_out():
    text = "file,start,end\na.wav,1,2\na.wav,5,4\na.wav,70,71\nb.wav,1,2\n"
    assert get_problems(align_table(text, make_recordings("a.wav"))) == [("error", 5), ("error", 3), ("error", 4)]
    lenient = align_table(text, make_recordings("a.wav"), skip_unmatched=True)
    assert get_problems(lenient) == [("warning", 5), ("error", 3), ("warning", 4)]


def test_a_channel_that_the_recording_lacks_is_rejected():
    assert "no channel 2" in align_table("start,end,channel\n1,2,2\n", make_recordings("a.wav")).problems[0].message
