"""FLAC, AIFF and other lossless files that libsndfile can seek in to the sample."""

import io
from dataclasses import replace
from typing import BinaryIO

import numpy as np
import soundfile

from callbox.audio.io.decoder_handle import DecoderHandle
from callbox.audio.io.info import CUT_SHORT, AudioInfo, check_limits
from callbox.audio.io.pcm import Samples, make_finite

_SIGNATURES = (b"fLaC", b"FORM", b"caff", b"riff", b"RIFX")
_SUBTYPES = frozenset({"PCM_S8", "PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"})
_READ_SAMPLES = 2**20


def probe_lossless(file: BinaryIO) -> AudioInfo | None:
    """Return the `AudioInfo` of a lossless file whose stated length is correct, or None if it must be decoded."""
    file_bytes = file.seek(0, io.SEEK_END)
    file.seek(0)
    head = file.read(8)
    if head[:4] not in _SIGNATURES:
        return None
    try:
        with DecoderHandle(file) as handle, soundfile.SoundFile(handle, "r") as sound_file:
            info = AudioInfo(
                sound_file.samplerate, sound_file.channels, sound_file.frames, sound_file.format, direct=True
            )
            if sound_file.subtype not in _SUBTYPES or info.frames <= 0:
                return None
            sound_file.seek(info.frames - 1)
            if len(sound_file.read(1)) != 1:
                return None
            # A FLAC header can also understate the length, and libsndfile would stop there.
            if sound_file.format == "FLAC" and file.tell() < file_bytes:
                return None
    except soundfile.LibsndfileError:
        return None
    check_limits(sample_rate=info.sample_rate, channels=info.channels, frames=info.frames)
    if head[:4] == b"FORM" and int.from_bytes(head[4:], "big") > file_bytes:
        return replace(info, repair=CUT_SHORT)
    return info


def read_lossless(file: BinaryIO, *, start_frame: int, end_frame: int, channel: int) -> Samples | None:
    """Read a span, or return None if the file is damaged there."""
    samples = np.empty(end_frame - start_frame, np.float32)
    try:
        with DecoderHandle(file) as handle, soundfile.SoundFile(handle, "r") as sound_file:
            sound_file.seek(start_frame)
            step = _READ_SAMPLES // sound_file.channels
            for first in range(0, len(samples), step):
                part = samples[first : first + step]
                block = sound_file.read(len(part), dtype="float32", always_2d=True)
                if len(block) < len(part):
                    return None
                part[:] = block[:, channel]
    except soundfile.LibsndfileError:
        return None
    make_finite(samples)
    return samples
