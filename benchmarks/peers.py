"""Other tools run from environments of their own, so that their dependencies never mix with Callbox's."""

import subprocess
import sys
from pathlib import Path

from benchmarks import sources


def ensure_peer_python(name: str, requirement: str, *, python: str | Path = sys.executable) -> Path:
    """Return the interpreter of an environment with `requirement`, which `python` creates on first use."""
    directory = sources.CACHE / "peers" / name
    peer_python, finished = directory / "bin" / "python", directory / "installed.txt"
    if not finished.exists() or finished.read_text() != requirement:
        subprocess.run([python, "-m", "venv", "--clear", directory], check=True)
        subprocess.run([peer_python, "-m", "pip", "install", "--quiet", requirement], check=True)
        finished.write_text(requirement)
    return peer_python
