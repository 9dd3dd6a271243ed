"""Run Whombat 0.9.0 on a directory of recordings, with its default settings and its own database."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress
from typing import NamedTuple

import httpx

from benchmarks.peers import ensure_peer_python
from tests.support.servers import wait_until


class WhombatServer(NamedTuple):
    http: httpx.Client
    pid: int
    uuids_by_name: dict[str, str]


@contextmanager
def run_whombat(audio_directory, data_directory):
    base = os.environ.get("PYTHON312") or shutil.which("python3.12")
    if base is None:
        raise SystemExit("Whombat needs Python 3.12: put python3.12 on the PATH, or set PYTHON312 to it.")
    python = ensure_peer_python("whombat", "whombat==0.9.0", python=base)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {
        "DATA_DIR": data_directory,
        "AUDIO_DIR": audio_directory,
        "HOST": "127.0.0.1",
        "PORT": port,
        "OPEN_ON_STARTUP": 0,
    }
    env = os.environ | {f"WHOMBAT_{name}": str(value) for name, value in settings.items()}
    data_directory.mkdir()
    with (
        (data_directory / "output.log").open("wb") as log,
        subprocess.Popen([python, "-m", "whombat"], env=env, cwd=data_directory, stdout=log, stderr=log) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}/api/v1", timeout=600, trust_env=False) as http,
    ):

        def is_responding():
            assert server.poll() is None, (data_directory / "output.log").read_text()
            with suppress(httpx.ConnectError):
                return http.get("/recordings/")

        try:
            wait_until(is_responding, "Whombat", timeout_s=300)
            http.post("/datasets/", json={"name": "benchmark", "audio_dir": str(audio_directory)}).raise_for_status()
            recordings = http.get("/recordings/", params={"limit": 100}).json()["items"]
            yield WhombatServer(http, server.pid, {recording["path"]: recording["uuid"] for recording in recordings})
        finally:
            server.kill()
