"""Run docker-compose.yml without Docker: each service's own command, settings and health check, as a local process.

Only what a container would supply is changed: volumes become folders, and addresses become free loopback ports.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from graphlib import TopologicalSorter
from pathlib import Path

import psutil
import pytest

from tests.support.api_user import PASSWORD, ApiUser
from tests.support.servers import find_free_port, find_postgres_directory, wait_until

ROOT = Path(__file__).parents[2]


def read_services(**variables):
    """Validate the file with Compose, and return its services with every default filled in."""
    program = (
        [compose_path] if (compose_path := shutil.which("docker-compose")) else [shutil.which("docker"), "compose"]
    )
    if program[0] is None or subprocess.run([*program, "version"], capture_output=True).returncode:
        pytest.skip("needs Docker Compose")
    env = {name: value for name, value in os.environ.items() if not name.startswith(("CALLBOX_", "COMPOSE_"))}
    command = [*program, "--file", ROOT / "docker-compose.yml", "--env-file", os.devnull, "config", "--format=json"]
    result = subprocess.run(command, env=env | variables, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout.replace("$$", "$"))["services"]


class ComposeStack:
    def __init__(self, **extra_environment):
        if find_postgres_directory() is None or shutil.which("redis-server") is None:
            pytest.skip("needs PostgreSQL and Redis")
        self.services = read_services()
        self.ports = {"5432": find_free_port(), "6379": find_free_port(), "8000": find_free_port()}
        self.url = f"http://127.0.0.1:{self.ports['8000']}"
        self.directory = Path(tempfile.mkdtemp(prefix="callbox-compose-"))
        self.directory.chmod(0o711)
        self._extra_environment = extra_environment
        self.running = {}

    def start_all(self):
        dependencies = {name: service.get("depends_on", {}) for name, service in self.services.items()}
        for name in TopologicalSorter(dependencies).static_order():
            for dependency, options in dependencies[name].items():
                if options["condition"] == "service_healthy":
                    self.wait_until_healthy(dependency)
                else:
                    assert self.running[dependency].wait() == 0, self.read_log(dependency)
            self.start(name)
        for name, service in self.services.items():
            if "healthcheck" in service:
                self.wait_until_healthy(name)

    def start(self, name):
        command = self.services[name]["command"]
        if name == "postgres":
            self._initialize_postgres()
            command = [*command, "-p", "5432", "-h", "127.0.0.1", "-k", ""]
        elif name == "redis":
            command = [*command, "--bind", "127.0.0.1"]
        with (self.directory / f"{name}.log").open("ab") as log:
            self.running[name] = self._start_process(name, command, stdout=log, stderr=subprocess.STDOUT)

    def stop(self, name, *, crash=False):
        """Send the stop signal of the service's image, and return the exit status. `crash` is for Postgres."""
        process = self.running.pop(name)
        process.send_signal(signal.SIGQUIT if crash else signal.SIGINT if name == "postgres" else signal.SIGTERM)
        return process.wait(120)

    def exec(self, name, *command, input=None, stdin=subprocess.PIPE):
        pipes = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = self._start_process(name, command, text=True, **pipes)
        output, errors = process.communicate(input)
        return subprocess.CompletedProcess(command, process.returncode, output, errors)

    def is_healthy(self, name):
        assert self.running[name].poll() is None, self.read_log(name)
        kind, *command = self.services[name]["healthcheck"]["test"]
        return self.exec(name, *(["sh", "-c"] if kind == "CMD-SHELL" else []), *command).returncode == 0

    def wait_until_healthy(self, name):
        wait_until(lambda: self.is_healthy(name), f"{name} to be healthy", interval_s=0.3)

    def create_user(self, name="ana"):
        self.exec("web", "callbox", "admin", "add-user", name, "--admin", "--password-stdin", input=PASSWORD)
        token = self.exec("web", "callbox", "admin", "token", name)
        assert token.returncode == 0, token.stderr
        return ApiUser(self.url, name, token.stdout.strip())

    def read_log(self, name):
        return (self.directory / f"{name}.log").read_text()

    def close(self):
        if "postgres" in self.running:
            self.stop("postgres")
        for process in self.running.values():
            if process.poll() is None:
                for member in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
                process.wait()
        # pytest shows this when the test has failed.
        for path in sorted(self.directory.glob("*.log")):
            print(f"--- {path.name}\n{path.read_text()[-4000:]}")
        shutil.rmtree(self.directory)

    def _initialize_postgres(self):
        """Do what the image's entrypoint does with an empty volume."""
        if (self.directory / "postgres/PG_VERSION").exists():
            return
        script = """
            initdb --username="$POSTGRES_USER" --pwfile="$POSTGRES_PASSWORD_FILE" --auth=scram-sha-256 \
                --encoding=UTF8 --no-locale --no-sync
            echo "CREATE DATABASE $POSTGRES_DB" | postgres --single postgres
        """
        result = self.exec("postgres", "sh", "-ec", script)
        assert result.returncode == 0, result.stderr

    def _start_process(self, name, command, **options):
        service = self.services[name]
        # Postgres refuses to run as root.
        user = "nobody" if name == "postgres" and os.geteuid() == 0 else None
        mounts = {mount["target"]: self.directory / mount["source"] for mount in service["volumes"]}
        mounts["/tmp"] = self.directory / f"tmp-{name}"
        for directory in mounts.values():
            if not directory.exists():
                directory.mkdir(0o755)
                if user:
                    shutil.chown(directory, user)
        replacements = (
            mounts | self.ports | {"0.0.0.0": "127.0.0.1", "@postgres:": "@127.0.0.1:", "@redis:": "@127.0.0.1:"}
        )
        pattern = re.compile("|".join(map(re.escape, replacements)))

        def localize_text(text):
            return pattern.sub(lambda match: str(replacements[match[0]]), text)

        settings = service.get("environment", {})
        env = {key: value for key, value in os.environ.items() if not key.startswith("CALLBOX_")}
        env |= {key: localize_text(value) for key, value in settings.items()} | self._extra_environment
        env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), str(find_postgres_directory()), env["PATH"]])
        return subprocess.Popen(
            list(map(localize_text, command)),
            env=env,
            cwd=mounts["/tmp"],
            user=user,
            umask=0o22,
            start_new_session=True,
            **options,
        )
