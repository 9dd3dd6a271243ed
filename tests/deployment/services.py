"""A running service in laptop or team mode, with the faults that can be injected into it."""

from contextlib import suppress

import psutil
from sqlalchemy import create_engine, text

from callbox.settings import Settings
from tests.support.servers import find_free_port


def list_process_tree(process):
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


def kill_processes(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


class LaptopService:
    def __init__(self, installation):
        self._installation, self._port = installation, find_free_port()
        self._server = installation.start_server(port=self._port)
        self.user = installation.create_user()
        self.settings = Settings(data_dir=installation.directory / "data", database_url="", broker_url="")
        self.faults = [self.kill_workers, self.kill_web]

    def list_processes(self):
        return list_process_tree(self._server)

    def start_exited_processes(self):
        if self._server.poll() is not None:
            self.kill_web()

    def kill_workers(self):
        kill_processes(self.list_processes()[1:])

    def kill_web(self):
        self._server.kill()
        self._server.wait()
        self._server = self._installation.start_server(port=self._port)


class TeamService:
    """The test restarts a process wherever Docker would restart its container."""

    def __init__(self, stack):
        self._stack = stack
        stack.start_all()
        self.user = stack.create_user()
        urls = {
            name: (stack.directory / f"secrets/callbox_{name}").read_text().strip()
            for name in ("database_url", "broker_url")
        }
        self.settings = Settings(**urls)
        self.faults = [self.kill_workers, self.kill_web, self.reset_redis, self.kill_postgres]

    def list_processes(self):
        return [
            process
            for name in ("web", "worker-embed", "worker-learn")
            for process in list_process_tree(self._stack.running[name])
        ]

    def start_exited_processes(self):
        for name, service in self._stack.services.items():
            if service.get("restart") == "unless-stopped" and self._stack.running[name].poll() is not None:
                print("Restarting", name)
                self._stack.start(name)

    def kill_workers(self):
        self._kill_and_start("worker-embed")
        self._kill_and_start("worker-learn")

    def kill_web(self):
        self._kill_and_start("web")

    def reset_redis(self):
        self._kill_and_start("redis")

    def kill_postgres(self):
        self._stack.stop("postgres", crash=True)
        self._stack.start("postgres")

    def _kill_and_start(self, name):
        kill_processes(list_process_tree(self._stack.running[name]))
        self._stack.running[name].wait()
        self._stack.start(name)


def execute_sql(service, sql):
    engine = create_engine(
        service.settings.database, **{"connect_args": {"timeout": 120}} if isinstance(service, LaptopService) else {}
    )
    with engine.begin() as connection:
        result = connection.execute(text(sql))
        rows = result.all() if result.returns_rows else None
    engine.dispose()
    return rows
