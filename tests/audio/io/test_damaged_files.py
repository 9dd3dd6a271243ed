import errno
import io
import re

import numpy as np
import pytest
import soundfile

from callbox.audio.io.info import CUT_SHORT, DAMAGED, UNFINISHED
from callbox.audio.io.reader import AudioError, open_audio
from callbox.audio.io.working_copies import WorkingCopies
from tests.audio.file_builders import (
    RATE,
    build_chunk,
    build_guano_chunk,
    build_wav,
    encode_with_ffmpeg,
    encode_with_soundfile,
    make_chirp,
    read_all,
    set_flac_length,
    to_pcm16,
)

PCM = to_pcm16(make_chirp())
SAMPLES = np.frombuffer(PCM, "<i2") / 32768
METADATA_CHUNKS = (
    build_chunk(b"LIST", b"INFO" + build_chunk(b"ICMT", b"a note\0"))
    + build_guano_chunk(Make="Acme")
    + build_chunk(b"odd!", b"unknown")
)
NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, (10 * RATE, 1)).astype(np.float32)


@pytest.mark.parametrize(
    "layout",
    [
        {"before": METADATA_CHUNKS},
        {"after": METADATA_CHUNKS},
        {"before": build_chunk(b"odd!", b"abc", pad=b""), "after": build_chunk(b"odd!", b"abc", pad=b"")},
        {"before": build_chunk(b"odd!", b"abc", pad=b"x")},
        {"after": build_chunk(b"new!", b"appended later"), "riff_size": 36 + len(PCM)},
        {"after": b"TAG" + b"an ID3 title".ljust(125)},
        {"after": bytes(10_000)},
        {"riff_size": 0},
    ],
    ids=["before", "after", "unpadded", "dirty pad", "appended", "id3v1", "reserved space", "no riff size"],
)
def test_chunks_around_the_audio_are_not_played(tmp_path, layout):
    info, samples = read_all(tmp_path, build_wav(PCM, **layout))
    np.testing.assert_array_equal(samples, SAMPLES)
    assert info.repair is None


@pytest.mark.parametrize("after", [b"", METADATA_CHUNKS], ids=["bare", "notes after"])
@pytest.mark.parametrize(
    ("data_size", "riff_size", "repair"),
    [(0, 0, UNFINISHED), (0, 36, UNFINISHED), (0, None, UNFINISHED), (8000, 8036, UNFINISHED),
     (10**6, None, CUT_SHORT), (2**32 - 1, 2**32 - 1, CUT_SHORT)],
)  # fmt: skip
def test_a_wav_with_a_wrong_data_size_gives_all_its_audio_and_reports_the_repair(
    tmp_path, data_size, riff_size, repair, after
):
    info, samples = read_all(tmp_path, build_wav(PCM, data_size=data_size, riff_size=riff_size, after=after))
    np.testing.assert_array_equal(samples, SAMPLES)
    assert info.repair == repair


def test_a_data_size_that_counts_the_notes_behind_it_does_not_play_them(tmp_path):
    info, samples = read_all(tmp_path, build_wav(PCM, data_size=len(PCM) + 44, after=METADATA_CHUNKS))
    np.testing.assert_array_equal(samples, SAMPLES)
    assert info.repair == CUT_SHORT


@pytest.mark.parametrize("format", ["WAV", "RF64", "AIFF"])
def test_an_uncompressed_file_cut_in_the_middle_of_a_sample_keeps_the_whole_ones(tmp_path, format):
    info, _ = read_all(tmp_path, encode_with_soundfile(make_chirp(channels=2), format)[:-4001])
    assert (info.frames, info.repair) == (RATE - 1001, CUT_SHORT)


@pytest.mark.parametrize(("stated", "repair"), [(0, UNFINISHED), (5 * RATE, UNFINISHED), (20 * RATE, CUT_SHORT)])
def test_a_flac_of_unknown_halved_or_doubled_length_has_its_true_one(tmp_path, stated, repair):
    data = encode_with_soundfile(NOISE, "FLAC")
    info, samples = read_all(tmp_path, set_flac_length(data, stated))
    np.testing.assert_array_equal(samples, soundfile.read(io.BytesIO(data), dtype="float32")[0])
    assert info.repair == repair


@pytest.mark.parametrize(("format", "subtype"), [("FLAC", "PCM_16"), ("MP3", "MPEG_LAYER_III")])
def test_a_truncated_file_gives_what_decodes(tmp_path, format, subtype):
    data = encode_with_soundfile(NOISE, format, subtype)
    _, whole = read_all(tmp_path, data)
    info, samples = read_all(tmp_path, data[: len(data) // 2])
    assert info.duration_s == pytest.approx(5, abs=0.3)
    assert info.repair in (CUT_SHORT, DAMAGED)
    np.testing.assert_array_equal(samples[: 4 * RATE], whole[: 4 * RATE])


def encode_mp3(**options):
    return encode_with_ffmpeg(NOISE, "mp3", "libmp3lame", options=options, quality={"b": "48000"})


def corrupt_bytes(data, size, *fractions):
    damaged = bytearray(data)
    for fraction in fractions:
        start = int(len(data) * fraction)
        damaged[start : start + size] = np.random.default_rng(start).bytes(size)
    return bytes(damaged)


LOSSY_OR_COMPRESSED = {
    "flac": lambda: encode_with_soundfile(NOISE, "FLAC"),
    "vorbis": lambda: encode_with_soundfile(NOISE, "OGG", "VORBIS"),
    "m4a": lambda: encode_with_ffmpeg(NOISE, "mp4", "aac"),
    "adpcm": lambda: encode_with_soundfile(NOISE, "WAV", "IMA_ADPCM"),
    "steady mp3": encode_mp3,
    "steady mp3 without a length header": lambda: encode_mp3(write_xing="0"),
    "variable mp3": lambda: encode_with_soundfile(
        NOISE * np.linspace(0, 1, len(NOISE))[:, None], "MP3", "MPEG_LAYER_III"
    ),
}


@pytest.mark.parametrize("size", [600, 9000])
@pytest.mark.parametrize("kind", LOSSY_OR_COMPRESSED)
def test_audio_after_a_damaged_stretch_keeps_its_time_and_the_repair_names_the_time(tmp_path, kind, size):
    data = LOSSY_OR_COMPRESSED[kind]()
    _, whole = read_all(tmp_path, data)
    info, samples = read_all(tmp_path, corrupt_bytes(data, size, 0.4))
    assert info.frames == len(whole)
    assert np.corrcoef(samples[-RATE:], whole[-RATE:])[0, 1] > 0.9
    assert re.fullmatch(r"The file is damaged at [345]\.\d s.*, so later sound keeps its time\.", info.repair)


def test_an_mp3_keeps_its_times_through_several_damaged_stretches_and_through_missing_bytes(tmp_path):
    data = encode_mp3()
    _, whole = read_all(tmp_path, data)
    for damaged in (corrupt_bytes(data, 2000, 0.2, 0.6), data[:20_000] + data[24_321:]):
        info, samples = read_all(tmp_path, damaged)
        np.testing.assert_allclose(samples[-RATE:], whole[-RATE:], atol=1e-4)
        assert "keeps its time" in info.repair


def test_where_the_length_of_a_loss_cannot_be_known_it_is_estimated_and_the_repair_reports_it(tmp_path):
    data = encode_with_ffmpeg(NOISE, "adts", "aac")
    whole, _ = read_all(tmp_path, data)
    info, _ = read_all(tmp_path, corrupt_bytes(data, 9000, 0.4))
    assert info.duration_s == pytest.approx(whole.duration_s, abs=0.15)
    assert "are estimates" in info.repair


STARTS = LOSSY_OR_COMPRESSED | {
    "aac": lambda: encode_with_ffmpeg(NOISE, "adts", "aac"),
    "opus": lambda: encode_with_ffmpeg(np.tile(NOISE, (3, 1))[: 10 * 48_000], "ogg", "libopus", 48_000),
}


@pytest.mark.parametrize("fill", [bytes, np.random.default_rng(3).bytes], ids=["zeros", "noise"])
@pytest.mark.parametrize(
    ("kind", "first"),
    [("steady mp3", 0), ("steady mp3", 20), ("steady mp3", 300), ("steady mp3 without a length header", 0), ("aac", 0),
     ("vorbis", 4500), ("opus", 400)],
)  # fmt: skip
def test_audio_after_damage_to_the_first_frames_keeps_its_time_and_the_repair_reports_it(tmp_path, kind, first, fill):
    data = STARTS[kind]()
    whole, _ = read_all(tmp_path, data)
    info, _ = read_all(tmp_path, data[:first] + fill(6000) + data[first + 6000 :])
    assert info.duration_s == pytest.approx(whole.duration_s, abs=0.2)
    assert info.repair.startswith("The file is damaged at 0.0 s")
    assert ("are estimates" in info.repair) == (kind not in ("vorbis", "opus"))


def test_images_padding_and_half_a_frame_before_the_audio_are_no_damage(tmp_path):
    bare = encode_mp3(write_xing="0", id3v2_version="0")
    tag = b"ID3\x03\0\0\0\x01\0\0" + np.random.default_rng(0).bytes(2**14)
    for data in (
        tag + bare,
        tag + bytes(5000) + bare,
        tag + tag + bare,
        bytes(5000) + encode_mp3(id3v2_version="0"),
        bare[90:],
    ):
        info, _ = read_all(tmp_path, data)
        assert (info.duration_s, info.repair) == (pytest.approx(10, abs=0.2), None)


@pytest.mark.parametrize("seed", range(5))
def test_a_damaged_tag_is_not_taken_for_lost_audio(tmp_path, seed):
    bare, image = encode_mp3(write_xing="0", id3v2_version="0"), np.random.default_rng(seed).bytes(60_000)
    for lead in (bytes(512) + image, b"ID3\x03\0\0\0\x01\0\0" + image, bytes(5000)):
        info, _ = read_all(tmp_path, lead + bare)
        assert info.duration_s == pytest.approx(10, abs=0.2)
        assert "are estimates" in info.repair


def test_a_captured_stream_starts_at_its_own_first_audio(tmp_path):
    data = encode_with_ffmpeg(np.tile(NOISE, (3, 1))[:480_000], "ogg", "libopus", 48_000, {"output_ts_offset": "100"})
    tagged, _ = read_all(tmp_path, b"ID3\x03\0\0\0\0\0\x10" + bytes(16) + data)
    assert (tagged.duration_s, tagged.repair) == (pytest.approx(10, abs=0.1), None)
    damaged, _ = read_all(tmp_path, data[:400] + bytes(3000) + data[3400:])
    assert damaged.duration_s == pytest.approx(10, abs=0.5)
    assert "are estimates" in damaged.repair


@pytest.mark.parametrize("is_captured", [True, False], ids=["captured stream", "first pages damaged"])
def test_vorbis_that_lacks_its_first_pages_is_not_split_after_the_first_remaining_page(tmp_path, is_captured):
    data = STARTS["vorbis"]()
    page_positions = [match.start() for match in re.finditer(b"OggS", data)]
    start, end = page_positions[2], page_positions[4]
    _, expected = read_all(tmp_path, data)

    info, samples = read_all(tmp_path, data[:start] + (b"" if is_captured else bytes(end - start)) + data[end:])

    assert (info.repair is None) == is_captured
    audible = np.trim_zeros(samples)
    assert len(audible) > 8 * RATE
    assert np.flatnonzero(samples)[0] == (0 if is_captured else len(expected) - len(audible))
    np.testing.assert_allclose(audible, expected[-len(audible) :], atol=1e-4)


def test_tags_between_and_after_joined_mp3_files_are_no_damage(tmp_path):
    part = encode_mp3(write_xing="0") + b"TAG" + b"A title".ljust(125)
    info, _ = read_all(tmp_path, part * 2)
    assert (info.duration_s, info.repair) == (pytest.approx(20, abs=0.3), None)
    assert read_all(tmp_path, encode_mp3() + b"APETAGEX" + b"A picture" * 2000)[0].repair is None


@pytest.mark.parametrize("kind", ["flac", "vorbis", "steady mp3"])
def test_a_failing_disk_is_not_taken_for_a_damaged_file(tmp_path, kind):
    data = LOSSY_OR_COMPRESSED[kind]()

    class Failing(io.BytesIO):
        def read(self, size=-1):
            if self.tell() < len(data) * 0.7 < self.tell() + size:
                raise OSError(errno.EIO, "Input/output error")
            return super().read(size)

    with pytest.raises(OSError, match="Input/output"):
        open_audio(lambda: Failing(data), key="key", copies=WorkingCopies(tmp_path, 10**8)).read(0, 10 * RATE)


def test_a_variable_rate_mp3_without_a_length_header_has_its_true_length(tmp_path):
    sound = np.concatenate([NOISE[: 2 * RATE], np.zeros((8 * RATE, 1), np.float32)])
    data = encode_with_ffmpeg(sound, "mp3", "libmp3lame", options={"write_xing": "0"}, quality={"flags": "+qscale"})
    info, _ = read_all(tmp_path, data)
    assert info.duration_s == pytest.approx(10, abs=0.15)
    assert info.repair is None


def test_joined_mp3_files_of_different_rates_keep_their_lengths(tmp_path):
    bare = {"write_xing": "0", "id3v2_version": "0"}
    parts = [encode_with_ffmpeg(make_chirp(6, rate, channels), "mp3", "libmp3lame", rate, bare) for rate, channels in
             [(32_000, 1), (48_000, 2)]]  # fmt: skip
    info, _ = read_all(tmp_path, b"".join(parts))
    assert (info.sample_rate, info.channels) == (32_000, 1)
    assert info.duration_s == pytest.approx(12, abs=0.2)


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"", "file-empty"),
        (build_wav(b""), "no-audio"),
        (build_wav(b"", data_size=10**6), "no-audio"),
        (build_wav(b"", after=METADATA_CHUNKS), "no-audio"),
        (build_wav(PCM)[:30], "header-damaged"),
        (bytes(100_000), "not-audio"),
        (b"Site\tDate\nMarsh\t2021-05-02\n" * 50, "not-audio"),
        (b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.wav\n#EXT-X-ENDLIST\n", "not-audio"),
        (b"ffconcat version 1.0\nfile other.wav\n", "not-audio"),
        ("ffconcat version 1.0\n# é\nfile other.wav\n".encode(), "not-audio"),
        (np.random.default_rng(1).bytes(1_500_000), "not-audio"),
        (to_pcm16(NOISE / 3000) * 5, "not-audio"),
        (encode_with_soundfile(make_chirp(), "FLAC")[:90], "no-audio|not-audio"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_without_usable_audio_fails_with_its_code(tmp_path, data, code):
    (tmp_path / "other.wav").write_bytes(build_wav(PCM))
    with pytest.raises(AudioError) as error:
        read_all(tmp_path, data)
    assert error.value.code in code.split("|")


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({"rate": 0}, "sample rate of 0 Hz"),
        ({"rate": 4_000_000}, "reads 100 to 2,000,000 Hz"),
        ({"channels": 65}, "65 channels. Callbox reads 1 to 64"),
    ],
)
def test_the_error_names_an_unsupported_rate_or_channel_count(tmp_path, layout, message):
    with pytest.raises(AudioError, match=message):
        read_all(tmp_path, build_wav(PCM, **layout))


def test_a_recording_longer_than_the_limit_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr("callbox.audio.io.info.MAX_DURATION_S", 1)
    for data in (
        encode_with_soundfile(NOISE),
        encode_with_soundfile(NOISE, "FLAC"),
        encode_with_soundfile(NOISE, "OGG", "VORBIS"),
    ):
        with pytest.raises(AudioError) as error:
            read_all(tmp_path, data)
        assert error.value.code == "recording-too-long"
