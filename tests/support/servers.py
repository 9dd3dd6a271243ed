"""Real Postgres and Redis servers, started in temporary directories on free loopback ports."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from itertools import count
from pathlib import Path

import psycopg
import redis


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, description, timeout_s=120, interval_s=0.05):
    """Poll `condition` and return its first truthy value, or fail after `timeout_s`."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {description}"
        time.sleep(interval_s)
    return value


def find_postgres_directory():
    """Return the directory of initdb and pg_ctl, which Debian keeps off the PATH."""
    initdb_path = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None) or shutil.which("initdb")
    return Path(initdb_path).resolve().parent if initdb_path else None


class Postgres:
    def __init__(self, *, durable=False):
        self.port = find_free_port()
        self._programs = find_postgres_directory()
        self._directory = Path(tempfile.mkdtemp(prefix="callbox-postgres-"))
        self._options = f"-p {self.port} -k '' -h 127.0.0.1 -c max_connections=200" + ("" if durable else " -F")
        self._numbers = count()
        # Postgres refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._directory, self._user)
        self._run_program("initdb", "--username=callbox", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        self.start()

    def start(self):
        self._run_program("pg_ctl", "start", "--wait", "--log", self._directory / "log", "-o", self._options)

    def stop(self):
        self._run_program("pg_ctl", "stop", "--wait", "--mode=immediate")

    def close(self):
        self.stop()
        shutil.rmtree(self._directory)

    def create_database(self, template_url=None):
        name = f"test_{next(self._numbers)}"
        template = template_url.rpartition("/")[2] if template_url else "template0"
        with psycopg.connect(self._build_url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self._build_url(name)

    def _build_url(self, name):
        return f"postgresql://callbox@127.0.0.1:{self.port}/{name}"

    def _run_program(self, program, *args):
        command = [self._programs / program, "-D", self._directory / "data", *args]
        subprocess.run(command, user=self._user, cwd=self._directory, check=True, stdout=subprocess.DEVNULL)


class Redis:
    def __init__(self):
        self.port = find_free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_until(self._is_reachable, "Redis")

    def close(self):
        self._process.kill()
        self._process.wait()

    def _is_reachable(self):
        try:
            with redis.Redis.from_url(self.url) as client:
                return client.ping()
        except redis.ConnectionError:
            return False
