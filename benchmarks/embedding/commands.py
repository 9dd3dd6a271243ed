"""The two commands that are compared, each timed whole from a new process."""

import os
import resource
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks import sources
from benchmarks.peers import ensure_peer_python
from callbox.learning.embedders.birdnet.release import LABELS, MODEL, get_originals_directory

CALLBOX = Path(sys.executable).with_name("callbox")
_PEER_DATA = sources.CACHE / "peers" / "birdnet-data"
# The peer downloads its model again unless it finds a label file for each of these.
_LANGUAGES = "af ar cs da de en_uk en_us es fi fr hu it ja ko nl no pl pt ro ru sk sl sv th tr uk zh"


@dataclass(frozen=True)
class Timing:
    wall_s: float
    cpu_s: float


def build_environment() -> dict[str, str]:
    """Return an environment with cached bytecode, as any pip install has, and weights that need no download."""
    sources.load_birdnet()
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("CALLBOX_", "PYTHONDONTWRITEBYTECODE"))
    }
    return inherited | {
        "PYTHONPYCACHEPREFIX": str(sources.CACHE / "bytecode"),
        "CALLBOX_DATA_DIR": str(sources.MODELS.parent),
        "CALLBOX_BIRDNET_PATH": str(get_originals_directory(sources.MODELS)),
        "BIRDNET_APP_DATA": str(_PEER_DATA),
    }


def run_callbox_embed(directory: Path, output: Path) -> Timing:
    return _measure_command([CALLBOX, "embed", directory, "-o", output])


def run_peer_encode(directory: Path, output: Path) -> Timing:
    python = ensure_peer_python("birdnet", "birdnet==1.3.1")
    models, originals = _PEER_DATA / "acoustic-models" / "v2.4" / "tf", get_originals_directory(sources.MODELS)
    sources.load_birdnet()
    (models / "labels").mkdir(parents=True, exist_ok=True)
    shutil.copy(originals / MODEL.name, models / "model-fp32.tflite")
    for language in _LANGUAGES.split():
        shutil.copy(originals / LABELS.name, models / "labels" / f"{language}.txt")
    return _measure_command([python, Path(__file__).with_name("peer_encode.py"), directory, output])


def _measure_command(command: list[Path | str]) -> Timing:
    variables = build_environment()
    cpu_s, start_time = _get_children_cpu_s(), time.perf_counter()
    result = subprocess.run(command, env=variables, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(f"{command[0]} failed:\n{result.stderr}")
    return Timing(time.perf_counter() - start_time, _get_children_cpu_s() - cpu_s)


def _get_children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
