"""Recorder files, and directories of them."""

import numpy as np

from tests.audio.file_builders import build_audiomoth_chunk, build_wav


def make_noise_wav(seed, *, seconds=1, rate=8000, **layout):
    return build_wav(
        np.random.default_rng(seed).integers(-900, 900, round(seconds * rate), "<i2").tobytes(), rate=rate, **layout
    )


def make_audiomoth_wav(seed, timestamp, serial="247AA5075E06337D"):
    return make_noise_wav(
        seed, before=build_audiomoth_chunk(f"Recorded at {timestamp} by AudioMoth {serial} at medium gain")
    )


def change_middle_bytes(data):
    """Return different audio with the same size and the same ends, and so the same fingerprint."""
    middle = len(data) // 2
    assert middle > 2**16
    return data[:middle] + bytes(100) + data[middle + 100 :]


def write_files(directory, files):
    for name, data in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(data)
    return directory


def get_recordings_by_name(person, project_id):
    return {recording["name"]: recording for recording in person.items(f"/projects/{project_id}/recordings")}
