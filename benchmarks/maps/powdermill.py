"""The two Powdermill dawn choruses, with the boxes that Chronister et al. (2021) drew on them."""

import csv
import json
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import soundfile

from benchmarks import sources
from benchmarks.maps.mixes import CACHE_DIRECTORY, AnnotatedFile
from benchmarks.peers import ensure_peer_python
from callbox.audio.io.reader import open_file
from callbox.learning.maps.boxes import Box
from callbox.learning.maps.levels import FrequencyScale, count_minutes, read_minute

SCALE = FrequencyScale(0, 16_000)


def list_paths() -> list[Path]:
    return sorted((sources.get_data_directory() / "powdermill").glob("*.mp3"))


@cache
def load_files() -> list[AnnotatedFile]:
    files, names = [], []
    for path in list_paths():
        with path.with_suffix(".Table.1.selections.txt").open(encoding="utf-8", newline="") as table:
            rows = list(csv.DictReader(table, delimiter="\t"))
        names += sorted({row["Species"] for row in rows} - set(names))
        columns = ("Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)")
        boxes = [Box(*(float(row[column]) for column in columns), names.index(row["Species"])) for row in rows]
        with open_file(path) as audio:
            minutes = [read_minute(audio, SCALE, minute) for minute in range(count_minutes(audio.info.duration_s))]
        files.append(AnnotatedFile(np.concatenate(minutes), boxes))
    return files


def load_maad_regions(path: Path) -> dict[str, list[Box]]:
    """scikit-maad's regions for each of its settings, from an environment of its own that is made on first use."""
    result = CACHE_DIRECTORY / f"maad-{path.stem}.json"
    if not result.exists():
        python = ensure_peer_python("scikit-maad", "scikit-maad==1.5.2")
        CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
        with open_file(path) as audio, tempfile.TemporaryDirectory() as directory:
            wav = Path(directory) / "audio.wav"
            soundfile.write(wav, audio.read(0, audio.info.frames), audio.info.sample_rate)
            subprocess.run([python, Path(__file__).with_name("maad_regions.py"), wav, result], check=True)
    regions = json.loads(result.read_text(encoding="utf-8"))
    return {settings: [Box(*box) for box in boxes] for settings, boxes in regions.items()}
