"""Damaged files give a clear error or records that a recording can hold, and nothing else."""

import math
import random
import re

import pytest

from callbox.formats.aoef.writer import write_aoef
from callbox.formats.archives import stream_zip, unpack_tables
from callbox.formats.audacity import write_audacity
from callbox.formats.delimited.tidy import write_annotations
from callbox.formats.errors import FormatError
from callbox.formats.raven import write_raven
from callbox.formats.recordings.alignment import align_records
from callbox.formats.recordings.matching import RecordingNameIndex
from tests.formats.builders import parse_file
from tests.formats.test_writing import NOW, OWL, WOOD, WREN

SEEDS = [
    b"".join(write_raven(WOOD, extra_columns=OWL.extra)),
    b"".join(write_annotations(WOOD)),
    b"".join(write_aoef(WOOD, name="Wood", labels=["Wren"], channel=0, identity="", now=NOW)),
    b"".join(stream_zip([("a.txt", [write_audacity([WREN])])])),
    write_audacity([WREN, OWL]),
    b"0\t3.0\tPica pica, Magpie\t0.5\n3\t6\tnocall\t1\n",
    b"Start (s);Duration;Low (kHz);High (kHz);Common name;Confidence\n0:03;3,0;1,5;8;Magpie;0,5\n",
    b'<sv><data><model dataset="0" sampleRate="8000" subtype="box"/><dataset id="0">'
    b'<point frame="10" duration="400000" value="100" extent="200" label="x"/></dataset></data></sv>',
]
PIECES = [
    *(bytes([byte]) for byte in b"\t\n\r,;|\"\\\0-.:'#[]{}<\xff0"),
    *(b"", b"nan", b"1e308", b"-1e308", b"1e999", b"9" * 5000, b"null", b"true", b"1,000", b"\\ud800", "²٣".encode()),
]


def make_damaged_file(generator):
    parts = re.split(rb"([^\w.])", generator.choice(SEEDS))
    for _ in range(generator.choice([1, 1, 2, 6])):
        at = generator.randrange(len(parts))
        parts[at] = generator.choice([*PIECES, generator.choice(parts), parts[at] + generator.choice(PIECES)])
    data = b"".join(parts)
    return data[: generator.randrange(len(data))] if generator.random() < 0.1 else data


@pytest.mark.parametrize("runs", [1500, pytest.param(60_000, marks=pytest.mark.soak)])
def test_a_damaged_file_gives_a_clear_error_or_boxes_inside_the_recording(runs):
    generator = random.Random(runs)
    index = RecordingNameIndex(annotated.recording for annotated in WOOD)
    record_count = 0
    for _ in range(runs):
        data = make_damaged_file(generator)
        try:
            parsed = parse_file(unpack_tables(data)[0][1] if data.startswith(b"PK") else data)
        except FormatError:
            continue
        for _, record in align_records(parsed, index, table_name="a.txt").records:
            record_count += 1
            assert 0 <= record.start_s <= record.end_s <= 60, data
            assert record.low_hz is record.high_hz is None or 0 <= record.low_hz <= record.high_hz <= 16_000, data
            assert record.score is None or (math.isfinite(record.score) and 0 <= record.score <= 1), data
    assert record_count > runs / 2
