"""Files as other tools wrote them."""

import numpy as np
import pytest
import soundfile
from scipy.signal import spectrogram

from callbox.formats.records import RecordingRecord
from tests.formats.builders import align_table, get_boxes, parse_file

# Format, count, and the first record's start and label.
EXPECTED = {
    "audacity/405_marron1_June_14_2016_69640887.audacity.txt": ("audacity", 61, (0, "SIL")),
    "audacity/spinetail.txt": ("audacity", 18, (0.101385, "SP")),
    "birdnet/audacity/soundscape.BirdNET.results.txt": ("birdnet", 33, (0, "Poecile atricapillus")),
    "birdnet/csv-old/449fc0e/soundscape.BirdNET.results.csv": ("birdnet", 33, (0, "Poecile atricapillus")),
    "birdnet/csv-old/4a6394a/soundscape.BirdNET.results.csv": ("birdnet", 27, (0, "Poecile atricapillus")),
    "birdnet/table-old/soundscape.BirdNET.selection.table.txt": ("birdnet", 25, (0, "Black-capped Chickadee")),
    "birdnet/table-with-offset/SNAPSHOT.analyze__main.case2.expected.table.txt": (
        ("birdnet", 29, (0, "Black-capped Chickadee"))
    ),
    "raven/opensoundscape/EmptyExample.Table.1.selections.txt": ("raven", 0, None),
    "raven/opensoundscape/MSD-0003_20180427_2minstart00.Table.1.selections.txt": (
        ("raven", 10, (1.897648165999982, "WOTH"))
    ),
    "raven/opensoundscape/raven_with_Annotation_col.txt": ("raven", 1, (1.897648165999982, "CSWA")),
    "raven/waveform-and-spectrogram/LBH multiple selection table warbleR.txt": ("raven", 11, (1.169354927, None)),
    "sonic-visualiser/20210502_040000.xml": ("sonic-visualiser", 5, (1200 / 44_100, None)),
    "sonic-visualiser/348.xml": ("sonic-visualiser", 1, (27_520 / 44_100, None)),
    "whombat-aoef/nips4b_plus_sample.json": ("aoef", 0, None),
}


def align_with_sibling_audio(table):
    audio = [path for path in sorted(table.parent.iterdir()) if path.suffix.lower() in (".wav", ".mp3")]
    infos = map(soundfile.info, audio)
    recordings = [
        RecordingRecord(n, p.name, i.duration, i.samplerate) for n, (p, i) in enumerate(zip(audio, infos, strict=True))
    ]
    return align_table(table.read_bytes(), recordings, table.name)


@pytest.mark.parametrize("name", EXPECTED)
def test_every_real_table_is_recognised_and_read(shared_data, name):
    parsed = parse_file((shared_data / "tables" / name).read_bytes(), "renamed.txt")
    first = next(((box[0], box[-1]) for box in get_boxes(parsed)), None)
    assert (parsed.format, len(parsed.records), first) == EXPECTED[name]
    assert parsed.has_detections == name.startswith("birdnet")


def test_selection_five_of_the_hermit_table_lies_in_the_second_file(shared_data):
    alignment = align_with_sibling_audio(
        shared_data / "tables/raven/waveform-and-spectrogram/LBH multiple selection table warbleR.txt"
    )
    recording, record = alignment.records[4]
    assert (recording.name, record.start_s, record.end_s) == ("Phae.long2.wav", 1.457, 1.583150197)
    assert record.extra["Peak Freq Contour (Hz)"].startswith("4570.3;")
    assert (len(alignment.records), alignment.problems) == (11, [])


def test_a_layer_that_states_another_sample_rate_is_counted_at_the_one_that_fits(shared_data):
    alignment = align_with_sibling_audio(shared_data / "tables/sonic-visualiser/20210502_040000.xml")
    assert alignment.records[-1][1].end_s == pytest.approx(46_400 / 48_000)
    assert [problem.severity for problem in alignment.problems] == ["warning"]


def test_whombats_clips_are_the_spans_that_its_file_speaks_for(shared_data):
    parsed = parse_file((shared_data / "tables/whombat-aoef/nips4b_plus_sample.json").read_bytes())
    assert len(parsed.clips) == 10
    assert (parsed.clips[0][0].path, parsed.clips[0][2]) == ("train/nips4b_birds_trainfile079.wav", 5.00390022675737)


@pytest.mark.parametrize(("segment", "count"), [(23, 230), (29, 209)])
def test_the_powdermill_boxes_land_on_their_songs(shared_data, segment, count):
    alignment = align_with_sibling_audio(
        shared_data / f"powdermill/Recording_1_Segment_{segment}.Table.1.selections.txt"
    )
    assert (len(alignment.records), alignment.problems) == (count, [])
    samples, rate = soundfile.read(shared_data / "powdermill" / alignment.records[0][0].name, dtype="float32")
    hertz, seconds, power = spectrogram(samples, rate, nperseg=512, noverlap=0)
    level = np.log(power + 1e-20)
    level -= np.median(level, axis=1, keepdims=True)

    def measure_loudness(shift_s):
        cells = (
            level[slice(*hertz.searchsorted([r.low_hz, r.high_hz])), slice(*seconds.searchsorted(span))]
            for _, r in alignment.records
            if r.start_s > 2 and r.end_s < 298 and (span := [r.start_s + shift_s, r.end_s + shift_s])
        )
        return np.mean([cell.mean() for cell in cells if cell.size])

    assert max([-1.5, -0.5, -0.2, 0, 0.2, 0.5, 1.5], key=measure_loudness) == 0
