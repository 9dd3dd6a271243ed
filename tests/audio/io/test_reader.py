import io
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile

from callbox.audio.io.reader import AudioError, open_audio, open_file
from callbox.audio.io.working_copies import WorkingCopies
from tests.audio.file_builders import (
    RATE,
    build_wav,
    encode_with_ffmpeg,
    encode_with_soundfile,
    make_chirp,
    read_all,
    to_pcm16,
)


@pytest.mark.parametrize("format", ["WAV", "WAVEX", "RF64", "W64", "AIFF", "CAF"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_uncompressed_files_are_read_directly_to_the_sample(tmp_path, format, subtype):
    data = encode_with_soundfile(
        make_chirp(0.1, channels=3), format, "PCM_S8" if (format, subtype) == ("CAF", "PCM_U8") else subtype
    )
    info, samples = read_all(tmp_path, data, channel=1)
    assert (info.frames, info.channels, info.direct, info.repair) == (1600, 3, True, None)
    assert samples.dtype == np.float32
    np.testing.assert_array_equal(samples, soundfile.read(io.BytesIO(data), dtype="float32")[0][:, 1])


@pytest.mark.parametrize(("rate", "channels"), [(2000, 1), (16_000, 2), (250_000, 8), (500_000, 4)])
@pytest.mark.parametrize("format", ["WAV", "FLAC"])
def test_any_rate_is_kept_and_any_channel_can_be_chosen(tmp_path, rate, channels, format):
    signal = make_chirp(0.1, rate, channels)
    info, samples = read_all(tmp_path, encode_with_soundfile(signal, format, "PCM_24", rate), channel=channels - 1)
    assert (info.sample_rate, info.channels, info.duration_s, info.direct) == (rate, channels, 0.1, True)
    np.testing.assert_allclose(samples, signal[:, -1], atol=1e-6)


@pytest.mark.parametrize(
    ("make", "format", "spare_frames"),
    [
        (lambda signal: encode_with_ffmpeg(signal, "mp3", "libmp3lame", 48_000), "MP3", 0),
        (lambda signal: encode_with_soundfile(signal, "OGG", "VORBIS", 48_000), "OGG", 0),
        (lambda signal: encode_with_soundfile(signal, "OGG", "OPUS", 48_000), "OGG", 0),
        (lambda signal: encode_with_ffmpeg(signal, "ipod", "aac", 48_000), "M4A", 0),
        (lambda signal: encode_with_ffmpeg(signal, "ipod", "alac", 48_000), "M4A", 0),
        (lambda signal: encode_with_ffmpeg(signal, "wv", "wavpack", 48_000), "WavPack", 0),
        (lambda signal: encode_with_soundfile(signal, "WAV", "ULAW", 48_000), "WAV", 0),
        (lambda signal: encode_with_soundfile(signal, "WAV", "IMA_ADPCM", 48_000), "WAV", 2048),
    ],
    ids=["mp3", "vorbis", "opus", "aac", "alac", "wavpack", "mu-law", "adpcm"],
)
def test_compressed_files_keep_their_length_and_timing_whatever_they_are_named(tmp_path, make, format, spare_frames):
    signal = make_chirp(1, 48_000, channels=2)
    info, samples = read_all(tmp_path, make(signal), channel=1)
    assert (info.format, info.channels, info.direct, info.repair) == (format, 2, False, None)
    assert 0 <= info.frames - 48_000 <= spare_frames
    assert np.corrcoef(samples[:48_000], signal[:, 1])[0, 1] > 0.97
    assert np.std(samples) == pytest.approx(np.std(signal[:, 1]), rel=0.1)


@pytest.mark.parametrize("channels", [6, 8])
def test_channels_of_a_working_copy_are_not_mixed(tmp_path, channels):
    signal = make_chirp(0.2, channels=channels)
    _, samples = read_all(tmp_path, encode_with_soundfile(signal, "WAV", "ULAW"), channel=channels - 1)
    np.testing.assert_allclose(samples, signal[:, -1], atol=0.02)


@pytest.mark.parametrize(("format", "subtype"), [("WAV", "PCM_24"), ("FLAC", "PCM_16"), ("OGG", "VORBIS")])
def test_spans_read_from_many_threads_agree_with_the_whole(tmp_path, format, subtype):
    (tmp_path / "a").write_bytes(encode_with_soundfile(make_chirp(2), format, subtype))
    starts = np.random.default_rng(0).integers(0, 2 * RATE, 40)
    with open_file(tmp_path / "a") as audio, ThreadPoolExecutor(4) as pool:
        whole = audio.read(-5, 10**9)
        assert len(whole) == 2 * RATE
        for start, span in zip(starts, pool.map(lambda start: audio.read(start, start + 999), starts), strict=True):
            np.testing.assert_array_equal(span, whole[start : start + 999])
        blocks = list(audio.iter_blocks(start_frame=7, end_frame=2507, block_frames=1000))
        assert [len(block) for block in blocks] == [1000, 1000, 500]
        np.testing.assert_array_equal(np.concatenate(blocks), whole[7:2507])
        assert len(audio.read(10**9, 10**9 + 5)) == 0


@pytest.mark.parametrize(("format", "subtype"), [("WAV", "FLOAT"), ("WAV", "DOUBLE"), ("AIFF", "FLOAT")])
def test_nan_and_infinite_samples_become_silence(tmp_path, format, subtype):
    signal = np.array([0.5, np.nan, np.inf, -np.inf, 1e38, -1.5, 0])
    _, samples = read_all(tmp_path, encode_with_soundfile(signal, format, subtype))
    assert samples.tolist() == [0.5, 0, 0, 0, 0, -1.5, 0]


def test_digital_silence_and_a_single_sample_are_recordings(tmp_path):
    assert read_all(tmp_path, build_wav(bytes(2000)))[1].tolist() == [0] * 1000
    assert read_all(tmp_path, build_wav(b"\0\x40"))[1].tolist() == [0.5]


def test_a_channel_that_is_not_there_is_rejected(tmp_path):
    with pytest.raises(AudioError, match="no channel 1: this recording has 1"):
        read_all(tmp_path, encode_with_soundfile(make_chirp()), channel=1)


def test_a_dropped_working_copy_is_made_again(tmp_path):
    data = encode_with_soundfile(make_chirp(), "OGG", "VORBIS")
    copies = WorkingCopies(tmp_path, max_bytes=100_000)
    first = open_audio(lambda: io.BytesIO(data), key="first", copies=copies)
    expected = first.read(100, 200)
    open_audio(lambda: io.BytesIO(data), key="second", copies=copies)
    assert len(list((tmp_path / "entries").iterdir())) == 1
    again = open_audio(lambda: io.BytesIO(data), key="first", copies=copies, info=first.info)
    np.testing.assert_array_equal(again.read(100, 200), expected)


@pytest.mark.parametrize(("format", "subtype"), [("WAV", "PCM_16"), ("FLAC", "PCM_16"), ("MP3", "MPEG_LAYER_III")])
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_storage_fault_is_not_mistaken_for_the_end_of_the_recording(tmp_path, format, subtype):
    data = encode_with_soundfile(np.random.default_rng(0).uniform(-0.5, 0.5, 40 * RATE), format, subtype)

    class Failing(io.BytesIO):
        def read(self, size=-1):
            if self.tell() + size > len(data) * 0.7:
                raise OSError("the disk went away")
            return super().read(size)

        def readinto(self, buffer):
            raw = self.read(len(buffer))
            buffer[: len(raw)] = raw
            return len(raw)

    with pytest.raises(OSError, match="disk went away"):
        open_audio(lambda: Failing(data), key="a", copies=WorkingCopies(tmp_path, 10**8)).read(0, 40 * RATE)


def test_a_file_cut_after_it_was_examined_is_an_error_not_silence(tmp_path):
    (tmp_path / "a.wav").write_bytes(build_wav(to_pcm16(make_chirp())))
    with open_file(tmp_path / "a.wav") as audio:
        (tmp_path / "a.wav").write_bytes(build_wav(to_pcm16(make_chirp(0.5))))
        with pytest.raises(AudioError) as error:
            audio.read(0, RATE)
    assert error.value.code == "file-changed"


def test_the_end_of_a_twelve_hour_file_past_four_gibibytes_is_read_in_little_memory(tmp_path):
    frames = 12 * 3600 * 96_000
    with (tmp_path / "night.wav").open("wb") as file:
        # The recorder's 32-bit size has wrapped around. The middle of the file is a hole.
        file.write(build_wav(b"", data_size=2 * frames % 2**32, rate=96_000))
        file.seek(44 + 2 * frames - 2)
        file.write(b"\0\x40")
    tracemalloc.start()
    with open_file(tmp_path / "night.wav") as audio:
        last = [block[-1] for block in audio.iter_blocks(start_frame=frames - 120 * 96_000)][-1]
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (audio.info.duration_s, last) == (12 * 3600, 0.5)
    assert peak_bytes < 20e6


def test_every_real_recorder_file_reads_as_libsndfile_reads_it(shared_data):
    paths = sorted((shared_data / "recorders").glob("*/*"))
    assert len(paths) == 8
    for path in [*paths, shared_data / "forest-day" / "S4A03895_20190522_051500.ogg"]:
        expected, rate = soundfile.read(path, dtype="float32", always_2d=True)
        with open_file(path) as audio:
            assert (audio.info.sample_rate, audio.info.repair) == (rate, None)
            samples = audio.read(0, 10**9, channel=audio.info.channels - 1)
        np.testing.assert_allclose(samples, expected[:, -1], atol=1e-6)
