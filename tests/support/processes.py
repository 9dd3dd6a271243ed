"""Run Callbox through the command line, with real Celery workers."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress

import psutil

from tests.support.api_user import PASSWORD, ApiUser
from tests.support.servers import wait_until

CALLBOX = [sys.executable, "-m", "callbox"]

# A shell starts background jobs with Ctrl-C ignored, which children would inherit. A handler is not inherited.
signal.signal(signal.SIGINT, signal.default_int_handler)


class Installation:
    """One set of settings, given as keywords such as `database_url`, and the processes started with them."""

    def __init__(self, directory, *, command=CALLBOX, new_session=True, **settings):
        """Linux shares CPU by session; without `new_session`, by niceness, as Compose does by `cpu_shares`."""
        self._new_session = new_session
        directory.mkdir(parents=True, exist_ok=True)
        self.directory = directory
        self.command = command
        self.url = None
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("CALLBOX_")}
        # Unless a test brings the weights or a server of its own, BirdNET fails here without touching the network.
        defaults = {"data_dir": directory / "data", "birdnet_path": directory / "no-birdnet"}
        defaults["silero_path"] = directory / "no-silero"
        self.env |= {f"CALLBOX_{name.upper()}": str(value) for name, value in (defaults | settings).items() if value}
        self._started = []

    def run(self, *args, input=None, check=True, **env):
        result = subprocess.run(
            [*self.command, *args], env=self.env | env, input=input, capture_output=True, text=True, cwd=self.directory
        )
        assert not check or result.returncode == 0, result.stderr
        return result

    def start(self, *args, **env):
        """Start a command that keeps running. Its output is in the file `process.log`."""
        log = self.directory / f"{len(self._started)}-{args[0]}.log"
        with log.open("wb") as file:
            process = subprocess.Popen(
                [*self.command, *args],
                env=self.env | env,
                stdout=file,
                stderr=subprocess.STDOUT,
                cwd=self.directory,
                start_new_session=self._new_session,
            )
        process.log = log
        self._started.append(process)
        return process

    def start_server(self, *args, command="serve", port=0):
        process = self.start(command, *args, f"--port={port}")

        def find_url():
            assert process.poll() is None, process.log.read_text()
            return re.search(r"running at (http\S+)", process.log.read_text())

        self.url = wait_until(find_url, "the server", timeout_s=300)[1]
        return process

    def create_user(self, name="ana", *, admin=True):
        self.run("admin", "add-user", name, "--password-stdin", *["--admin"] * admin, input=PASSWORD)
        return ApiUser(self.url, name, self.run("admin", "token", name).stdout.strip())

    def close(self):
        for process in self._started:
            if process.poll() is None:
                children = psutil.Process(process.pid).children(recursive=True)
                process.kill()
                for child in children:
                    with suppress(psutil.NoSuchProcess):
                        child.kill()
            process.wait()


def wait_for_setup_link(server):
    return wait_until(lambda: re.search(r"http\S+/setup\S+", server.log.read_text()), "the first account's link")[0]


def wait_until_embedded(user, project_id, timeout_s=300):
    def get_final_progress():
        state = user.get(f"/projects/{project_id}/embedding")
        return None if state["processing"] else state

    return wait_until(get_final_progress, "embedding", timeout_s, interval_s=0.2)
