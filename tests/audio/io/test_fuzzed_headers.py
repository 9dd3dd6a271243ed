"""Any mutation of a file's bytes gives audio or an `AudioError`: never another exception or a hang."""

import io
import random
from collections import Counter

import numpy as np
import pytest

from callbox.audio.io.reader import AudioError, open_audio
from callbox.audio.io.working_copies import WorkingCopies
from callbox.audio.metadata.reader import read_metadata
from tests.audio.file_builders import (
    build_audiomoth_chunk,
    build_chunk,
    build_guano_chunk,
    build_wav,
    encode_with_ffmpeg,
    encode_with_soundfile,
    make_chirp,
    to_pcm16,
)


def build_seed_files():
    signal = make_chirp(0.2, channels=2)
    notes = build_guano_chunk(Timestamp="2022-08-15 21:34:14+0100", Loc_Position="50.7 -1.7", Model="Echo", Serial="7")
    wamd = build_chunk(b"wamd", b"\5\0\x13\0\0\0" + b"2022-08-15 21:34:14" + b"\6\0\x0f\0\0\0" + b"WGS84,5.1,N,2,W")
    comment = build_audiomoth_chunk("Recorded at 04:00:00 02/05/2021 (UTC+5:30) by AudioMoth 247AA5075E06337D")
    tagged = build_wav(to_pcm16(signal[:50]), before=comment, after=notes + wamd)
    return [
        *[tagged] * 4,
        encode_with_soundfile(signal, "WAVEX", "PCM_24"),
        encode_with_soundfile(signal, "RF64", "FLOAT"),
        encode_with_soundfile(signal, "WAV", "IMA_ADPCM"),
        encode_with_soundfile(signal, "FLAC"),
        encode_with_soundfile(signal, "AIFF"),
        encode_with_soundfile(signal, "CAF"),
        encode_with_soundfile(signal, "W64"),
        encode_with_soundfile(signal, "OGG", "VORBIS"),
        encode_with_ffmpeg(signal, "mp3", "libmp3lame"),
        encode_with_ffmpeg(signal, "ipod", "aac"),
    ]


def apply_mutations(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        offset = rng.choice([rng.randrange(80), rng.randrange(len(data) + 1), max(0, len(data) - rng.randrange(700))])
        patch = rng.choice([rng.randbytes(1), b"9", rng.randbytes(4), b"\xff" * 4, bytes(4), b""])
        data[offset : offset + rng.choice([len(patch)] * 6 + [0, 7, len(data)])] = patch
    return bytes(data)


@pytest.mark.parametrize("rounds", [800, pytest.param(40_000, marks=pytest.mark.soak)])
@pytest.mark.filterwarnings("error")
def test_mutated_files_give_audio_or_an_error_message(tmp_path, rounds):
    rng, files, copies, outcomes = random.Random(rounds), build_seed_files(), WorkingCopies(tmp_path, 10**7), Counter()
    for number in range(rounds):
        data = apply_mutations(rng.choice(files), rng)

        def open_data(data=data):
            return io.BytesIO(data)

        metadata = read_metadata(open_data, name="x.wav")
        assert metadata.latitude is None or abs(metadata.latitude) <= 90
        try:
            audio = open_audio(open_data, key=str(number), copies=copies)
            samples = audio.read(0, 10**6, channel=audio.info.channels - 1)
        except AudioError:
            outcomes["refused"] += 1
        else:
            outcomes["read"] += 1
            assert len(samples) == min(audio.info.frames, 10**6) > 0
            assert np.isfinite(samples).all()
    assert min(outcomes["read"], outcomes["refused"]) > rounds / 10


def test_mutated_names_give_a_time_or_none():
    rng = random.Random(0)
    names = ["S4A03895_20190522_051500", "5AFB4B30", "20210502T040000+1000_REC [-37.5 141.3]", "5678.190522051500"]
    for _ in range(5000):
        name = apply_mutations(rng.choice(names).encode(), rng).decode(errors="replace")
        metadata = read_metadata(io.BytesIO, name=name + ".wav")
        assert metadata.clock is None or 1900 < metadata.clock.year < 2100
