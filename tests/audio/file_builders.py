"""Builders of small audio files, valid and damaged."""

import io
import struct

import av
import numpy as np
import soundfile

from callbox.audio.io.reader import open_file

RATE = 16_000


def make_chirp(seconds=1.0, rate=RATE, channels=1):
    """A rising tone, so that no two moments look alike, with a different level in each channel."""
    time_s = np.arange(round(seconds * rate)) / rate
    mono = np.sin(2 * np.pi * rate * (0.01 * time_s + 0.04 * time_s**2 / seconds))
    return (mono[:, None] * np.linspace(0.8, 0.3, channels)).astype(np.float32)


def encode_with_soundfile(samples, format="WAV", subtype="PCM_16", rate=RATE):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=format)
    return file.getvalue()


def encode_with_ffmpeg(samples, container, codec, rate=RATE, options=None, quality=None):
    file = io.BytesIO()
    with av.open(file, "w", format=container, container_options=options or {}) as output:
        layout = "mono" if samples.shape[1] == 1 else "stereo"
        stream = output.add_stream(codec, rate=rate, layout=layout, options=quality or {})
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples.T), "fltp", layout)
        frame.sample_rate, frame.pts = rate, 0
        output.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()


def build_chunk(name, body, *, size=None, pad=b"\0"):
    return name + struct.pack("<I", len(body) if size is None else size) + body + pad * (len(body) % 2)


def to_pcm16(samples):
    return (samples * 32767).astype("<i2").tobytes()


def build_wav(pcm, *, before=b"", after=b"", data_size=None, riff_size=None, rate=RATE, channels=1):
    format_chunk = build_chunk(b"fmt ", struct.pack("<HHIIHH", 1, channels, rate, 0, 2 * channels % 2**16, 16))
    return build_chunk(
        b"RIFF", b"WAVE" + format_chunk + before + build_chunk(b"data", pcm, size=data_size) + after, size=riff_size
    )


def build_audiomoth_chunk(comment):
    return build_chunk(b"LIST", b"INFO" + build_chunk(b"ICMT", comment.encode() + b"\0"))


def build_guano_chunk(**fields):
    lines = ["GUANO|Version: 1.0", *(f"{key.replace('_', ' ')}: {value}" for key, value in fields.items())]
    return build_chunk(b"guan", "\n".join(lines).encode())


def set_flac_length(data, frames):
    field = int.from_bytes(data[21:26], "big") >> 36 << 36 | frames
    return data[:21] + field.to_bytes(5, "big") + data[26:]


def read_all(directory, data, *, name="sound.wav", channel=0):
    (directory / name).write_bytes(data)
    with open_file(directory / name) as audio:
        samples = np.concatenate(list(audio.iter_blocks(channel=channel)))
        return audio.info, samples
