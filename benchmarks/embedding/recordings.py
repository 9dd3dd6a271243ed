"""The directories of recordings that the embedding benchmarks time, made from the real data."""

import argparse
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks import sources


def concatenate_field_clips(sample_rate: int, duration_s: float) -> np.ndarray:
    """Join NIPS4Bplus clips end to end, again from the start if they run out."""
    pieces, frames = [], round(duration_s * sample_rate)
    for clip in sources.load_nips4bplus():
        samples, rate = soundfile.read(clip.path, dtype="float32")
        pieces.append(soxr.resample(samples, rate, sample_rate))
        if sum(map(len, pieces)) >= frames:
            break
    return np.resize(np.concatenate(pieces), frames).clip(-1, 1)


def _write_equal_files(directory: Path, fraction: float, *, files: int, sample_rate: int) -> None:
    count = max(1, round(files * fraction))
    for index, samples in enumerate(np.array_split(concatenate_field_clips(sample_rate, 1800 * fraction), count)):
        soundfile.write(directory / f"{index:03}.wav", samples, sample_rate, "PCM_16")


def _write_short_clips(directory: Path, fraction: float) -> None:
    """Each further round of the clips starts a little later in them, so that no two files are the same."""
    clips = sources.load_nips4bplus()
    for number in range(round(2000 * fraction)):
        rounds, index = divmod(number, len(clips))
        samples, rate = soundfile.read(clips[index].path, dtype="float32")
        soundfile.write(directory / f"{number:04}.wav", samples[1001 * rounds :].clip(-1, 1), rate, "PCM_16")


def _write_choruses(directory: Path, fraction: float) -> None:
    for path in (sources.get_data_directory() / "powdermill").glob("*.mp3"):
        if fraction >= 1:
            shutil.copy(path, directory)
        else:
            samples, rate = soundfile.read(path, dtype="float32")
            soundfile.write(directory / path.name, samples[: round(300 * fraction) * rate], rate)


WORKLOADS: dict[str, tuple[str, Callable[[Path, float], None]]] = {
    "long": ("One 30 min WAV, 44.1 kHz", partial(_write_equal_files, files=1, sample_rate=44_100)),
    "minutes": ("30 one-minute WAVs, 48 kHz", partial(_write_equal_files, files=30, sample_rate=48_000)),
    "short": ("2,000 WAVs of 1-5 s, 44.1 kHz", _write_short_clips),
    "mp3": ("Two 5 min MP3s, 32 kHz", _write_choruses),
}


def build_workload_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", choices=WORKLOADS, nargs="+", default=list(WORKLOADS))
    parser.add_argument("--share", type=float, default=1, help="the share of each workload to run")
    return parser


def write_workload(name: str, parent: Path, *, fraction: float) -> Path:
    """Write workload `name`, at `fraction` of its full size, into a new directory under `parent`."""
    directory = parent / f"{name}-{fraction}"
    directory.mkdir()
    WORKLOADS[name][1](directory, fraction)
    return directory
