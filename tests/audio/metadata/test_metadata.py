import io
import struct
from datetime import UTC, datetime

import pytest
import soundfile

from callbox.audio.metadata.clock import resolve_start_with_daylight_saving
from callbox.audio.metadata.fields import RecorderMetadata
from callbox.audio.metadata.reader import read_metadata
from tests.audio.file_builders import RATE, build_audiomoth_chunk, build_chunk, build_guano_chunk, build_wav, make_chirp


def read_wav_metadata(name="sound.wav", **layout):
    return read_metadata(lambda: io.BytesIO(build_wav(bytes(100), **layout)), name=name)


@pytest.mark.parametrize("author", ["by AudioMoth 247AA5075E06337D", "during deployment 0123456789ABCDEF"])
@pytest.mark.parametrize(
    ("zone", "offset_h"), [("(UTC) ", 0), ("(UTC-5) ", -5), ("(UTC+5:30) ", 5.5), ("(UTC-3:30) ", -3.5), ("", 0)]
)
def test_an_audiomoth_comment_is_day_first_with_its_offset(author, zone, offset_h):
    metadata = read_wav_metadata(
        before=build_audiomoth_chunk(f"Recorded at 04:00:09 02/05/2021 {zone}{author} at medium gain")
    )
    assert (metadata.clock, metadata.utc_offset_s) == (datetime(2021, 5, 2, 4, 0, 9), offset_h * 3600)
    assert metadata.time_source == "audiomoth"


@pytest.mark.parametrize(
    ("timestamp", "microsecond", "offset_h"),
    [
        ("2022-08-15T21:34:14Z", 0, 0),
        ("2022-08-15 21:34:14+0100", 0, 1),
        ("2022-08-15T21:34:14.1234567-04:00", 123456, -4),
        ("2022-08-15 21:34:14-5:00", 0, -5),
        ("2022-08-15T21:34:14.5", 500000, None),
    ],
)
def test_guano_times_are_read_as_recorders_write_them(timestamp, microsecond, offset_h):
    metadata = read_wav_metadata(after=build_guano_chunk(Timestamp=timestamp))
    assert metadata.clock == datetime(2022, 8, 15, 21, 34, 14, microsecond)
    assert metadata.utc_offset_s == (None if offset_h is None else offset_h * 3600)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("50.7 -1.7", (50.7, -1.7)), ("50.7, -1.7", (50.7, -1.7)), ("0 0", (None, None)), ("nan 1", (None, None)),
     ("91 10", (None, None)), ("", (None, None))],
)  # fmt: skip
def test_a_guano_position_is_kept_only_if_it_is_one(text, expected):
    metadata = read_wav_metadata(after=build_guano_chunk(Loc_Position=text))
    assert (metadata.latitude, metadata.longitude) == expected


def test_a_song_meter_that_writes_only_wamd_is_read():
    fields = {1: b"SM4", 2: b"S4A03895", 5: b"2019-05-22 05:15:00+02:00", 6: b",46.5,N,5.25,W"}
    body = b"".join(struct.pack("<HI", key, len(value)) + value for key, value in fields.items())
    expected = RecorderMetadata(datetime(2019, 5, 22, 5, 15), 7200, "wamd", 46.5, -5.25, "SM4 S4A03895")
    assert read_wav_metadata(after=build_chunk(b"wamd", body)) == expected


def test_notes_behind_an_unfinished_header_are_still_read():
    assert (
        read_wav_metadata(data_size=0, after=build_guano_chunk(Timestamp="2022-08-15T21:34:14Z")).time_source == "guano"
    )


def test_an_audiomoth_comment_survives_conversion_to_flac():
    file = io.BytesIO()
    with soundfile.SoundFile(file, "w", RATE, 1, format="FLAC") as sound:
        sound.comment = "Recorded at 04:00:00 02/05/2021 (UTC+1) by AudioMoth 247AA5075E06337D at medium gain"
        sound.write(make_chirp())
    metadata = read_metadata(lambda: io.BytesIO(file.getvalue()), name="a.flac")
    assert (metadata.clock, metadata.utc_offset_s) == (datetime(2021, 5, 2, 4), 3600)


@pytest.mark.parametrize(
    ("name", "offset_h"),
    [
        ("S4A03895_20190522_051500.wav", None),
        ("marsh/20190522_051500.WAV", None),
        ("20190522_051500T.WAV", None),
        ("SM3_0+1_20190522$051500.wav", None),
        ("20190101_20190522_051500.wav", None),
        ("20190522051500.wav", None),
        ("2019-05-22 05.15.00.m4a", None),
        ("pond 2019-05-22_05h15.wav", None),
        ("20190522_051500-0615.wav", None),
        ("5678.190522051500.wav", None),
        ("5CE4DAD4.WAV", 0),
        ("20190522_051500Z.flac", 0),
        ("20190522_051500_UTC.flac", 0),
        ("20190522T051500+1000_REC [-37.5 141.3].flac", 10),
        ("Swift_20190522_051500(-0400).wav", -4),
    ],
)
def test_times_are_read_from_names(name, offset_h):
    metadata = read_wav_metadata(name)
    assert (metadata.clock, metadata.time_source) == (datetime(2019, 5, 22, 5, 15), "name")
    assert metadata.utc_offset_s == (None if offset_h is None else offset_h * 3600)


def test_position_and_device_are_read_from_names():
    metadata = read_wav_metadata("S4A03895_20190522_051500 [-37.5 141.3].wav")
    assert (metadata.latitude, metadata.longitude, metadata.device) == (-37.5, 141.3, "Song Meter S4A03895")


@pytest.mark.parametrize(
    "name",
    ["robin.wav", "19700101_000512.WAV", "0000A1B2.WAV", "DEADBEEF.wav", "20210502.wav", "20210502_0001.wav",
     "20211302_040000.wav", "20210502_040000/robin.wav"],
)  # fmt: skip
def test_no_date_or_1970_is_unknown(name):
    assert read_wav_metadata(name).clock is None


def test_the_header_wins_over_the_name_unless_its_clock_was_never_set():
    note = "Recorded at 04:00:00 02/05/{} (UTC) by AudioMoth 247AA5075E06337D"
    assert read_wav_metadata("20190522_051500.wav", before=build_audiomoth_chunk(note.format(2021))).clock.year == 2021
    unset = read_wav_metadata("20190522_051500.wav", before=build_audiomoth_chunk(note.format(1970)))
    assert (unset.clock.year, unset.utc_offset_s) == (2019, None)


@pytest.mark.parametrize(
    ("name", "start", "position", "device"),
    [
        ("20210502_040000.WAV", (2021, 5, 2, 4), None, "AudioMoth 247AA5075E06337D"),
        ("242A*.WAV", (2025, 5, 3, 3, 13), (52.146196, 4.474776), "AudioMoth 242A2604603691DD"),
        ("AudiomothNoBatCalls.WAV", (2024, 9, 3, 18, 31, 30), None, "AudioMoth 24E144055E080032"),
        ("audiomoth_gps.wav", (2024, 5, 28, 10), None, "AudioMoth 243B1F026488F56E"),
        ("Echometer.wav", (2022, 8, 15, 20, 34, 14), (50.7179417, -1.7611083), "Echo Meter Touch 2 Standard Android"),
        ("CHE_03_*.wav", (2019, 2, 1, 16, 34, 10), None, None),
        ("20170701_*.wav", (2017, 7, 1, 21, 39, 54), None, None),
        ("21100_36_48.flac", None, None, None),
    ],
)
def test_real_recorder_files_give_their_time_position_and_device(shared_data, name, start, position, device):
    (path,) = (shared_data / "recorders").glob(f"*/{name}")
    metadata = read_metadata(lambda: path.open("rb"), name=path.name)
    started_at = resolve_start_with_daylight_saving(
        metadata.clock, utc_offset_s=metadata.utc_offset_s, site_zone=UTC
    ).utc
    assert started_at == (start and datetime(*start, tzinfo=UTC))
    assert (metadata.latitude, metadata.longitude) == (position or (None, None))
    assert metadata.device == device
