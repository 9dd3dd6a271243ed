import socket
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from callbox.cli.local import exit_with_error, open_local_backend

if TYPE_CHECKING:
    from callbox.storage.backend import Backend

Host = Annotated[str, typer.Option(help="The address to listen on. Others reach it only if this is not loopback.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]
_WILDCARD_ADDRESSES = ("0.0.0.0", "::")
# Longer than clients and proxies keep an idle connection, so that none is closed just as they send on it.
KEEP_ALIVE_S = 130


def serve_app(
    folder: Annotated[
        Path | None, typer.Argument(exists=True, file_okay=False, help="Recordings to register where they lie.")
    ] = None,
    host: Host = "127.0.0.1",
    port: Port = 8000,
) -> None:
    """Serve Callbox. Without CALLBOX_BROKER_URL it runs its own workers too."""

    def register_directory(backend: "Backend") -> None:
        from callbox.features.recordings.ingest.directories.service import register_command_line_directory

        if folder:
            project = register_command_line_directory(backend, folder)
            typer.echo(f"Scanning {folder} for the project “{project.name}”. Its files are only read, never changed.")

    _run_server(host, port, prepare=register_directory)


def serve_demo(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Serve Callbox with an example project of generated soundscapes."""
    from callbox.cli.demo import prepare_demo

    _run_server(host, port, prepare=prepare_demo)


def _run_server(host: str, port: int, *, prepare: Callable[["Backend"], None]) -> None:
    import importlib
    import signal

    import uvicorn

    from callbox.cli.supervisor import run_supervised_workers
    from callbox.logs import configure_logs

    # Uvicorn raises the signal again after its own shutdown; the workers must still be ended then.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        _open_listener(host, port) as listener,
        open_local_backend() as backend,
        ExitStack() as stack,
    ):
        configure_logs(backend.settings)
        if not backend.settings.broker_url:
            stack.enter_context(run_supervised_workers(backend))
        prepare(backend)
        extra_hosts = [] if host in _WILDCARD_ADDRESSES else [host]
        app = importlib.import_module("callbox_web.app").create_app(backend, hosts=extra_hosts)
        _print_server_url(backend, host, listener.getsockname()[1])
        config = uvicorn.Config(
            app, log_config=None, server_header=False, timeout_graceful_shutdown=3, timeout_keep_alive=KEEP_ALIVE_S
        )
        uvicorn.Server(config).run(sockets=[listener])


def _open_listener(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        exit_with_error(
            f"Could not listen on {host}, port {port}: {error.strerror}. Choose another with --host or --port."
        )


def _print_server_url(backend: "Backend", host: str, port: int) -> None:
    from callbox.features.accounts.sessions import issue_setup_token

    name = "127.0.0.1" if host in _WILDCARD_ADDRESSES else f"[{host}]" if ":" in host else host
    url = backend.settings.public_url.rstrip("/") or f"http://{name}:{port}"
    with backend.write() as session:
        secret = issue_setup_token(session)
    typer.echo(f"Callbox is running at {url} (Ctrl-C stops it). Its data is in {backend.settings.data_dir}.")
    if secret:
        typer.echo(f"Make the first account with this one-time link:\n\n    {url}/setup?key={secret}\n")
