"""One recording in every audio format that the manual lists."""

import io
from dataclasses import dataclass

import av
import numpy as np
import soundfile

from tests.audio.file_builders import encode_with_soundfile, make_chirp

_REAL_PATHS = [
    "recorders/audiomoth/242A2604603691DD_20250503_031300.WAV",
    "recorders/24bit/21100_36_48.flac",
    "powdermill/Recording_1_Segment_23.mp3",
    "forest-day/S4A03895_20190522_060000.ogg",
]
# By extension: FFmpeg's container and codec.
_FFMPEG_FORMATS = {
    "opus": ("ogg", "libopus"),
    "m4a": ("ipod", "aac"),
    "aac": ("adts", "aac"),
    "wma": ("asf", "wmav2"),
    "wv": ("wv", "wavpack"),
}
_SAMPLE_RATE = 48_000
_DURATION_S = 4


@dataclass(frozen=True)
class SampleRecording:
    name: str
    content: bytes
    duration_s: float


def load_sample_recordings(data_directory):
    """Return real WAV, FLAC, MP3 and OGG recordings from `data_directory`, and a chirp in each other format."""
    paths = [data_directory / path for path in _REAL_PATHS]
    recordings = [SampleRecording(path.name, path.read_bytes(), soundfile.info(path).duration) for path in paths]
    samples = make_chirp(_DURATION_S, _SAMPLE_RATE)
    contents = {
        extension: encode_with_soundfile(samples, extension, rate=_SAMPLE_RATE) for extension in ("aiff", "caf", "w64")
    }
    contents["adpcm.wav"] = encode_with_soundfile(samples, "WAV", "IMA_ADPCM", _SAMPLE_RATE)
    contents |= {extension: _encode_with_ffmpeg(samples, *names) for extension, names in _FFMPEG_FORMATS.items()}
    return recordings + [SampleRecording(f"chirp.{suffix}", data, _DURATION_S) for suffix, data in contents.items()]


def _encode_with_ffmpeg(samples, container_name, codec_name):
    file = io.BytesIO()
    with av.open(file, "w", format=container_name) as container:
        stream = container.add_stream(codec_name, rate=_SAMPLE_RATE, layout="mono", bit_rate=64_000)
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples.T), "fltp", "mono")
        frame.sample_rate, frame.pts = _SAMPLE_RATE, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()
