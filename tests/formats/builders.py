"""Small recordings and tables for the tests of the formats."""

from callbox.formats.reader import read_annotations
from callbox.formats.recordings.alignment import align_records
from callbox.formats.recordings.matching import RecordingNameIndex
from callbox.formats.records import ReadOptions, RecordingRecord

RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"


def make_recordings(*names, duration_s=60.0, sample_rate=32_000, channels=1):
    return [RecordingRecord(n, name, duration_s, sample_rate, channels) for n, name in enumerate(names, 1)]


def parse_file(text, name="a.txt", **options):
    data = text if isinstance(text, bytes) else text.encode()
    return read_annotations(data, name=name, options=ReadOptions(**options))


def align_table(text, candidates, name="a.txt", **options):
    parsed = parse_file(text, name)
    assert parsed.problems == []
    return align_records(parsed, RecordingNameIndex(candidates), table_name=name, **options)


def get_boxes(parsed):
    assert [problem for problem in parsed.problems if problem.severity == "error"] == []
    return [(r.start_s, r.end_s, r.low_hz, r.high_hz, r.label) for r in parsed.records]


def get_annotation_fields(record):
    """Return every user-editable field of `record`."""
    box = (record.start_s, record.end_s, record.low_hz, record.high_hz, record.channel or 0)
    extra = {name: value for name, value in record.extra.items() if not name.startswith("Original ")}
    return (*box, record.label, record.sure, record.extent, record.note, record.call_type, extra)
