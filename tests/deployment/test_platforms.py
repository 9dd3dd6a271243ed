"""Conditions of other platforms, reproduced on Linux."""

import platform
import sys
import sysconfig

import psutil
import pytest
from hatchling.metadata.core import ProjectMetadata
from hatchling.plugin.manager import PluginManager

from tests.deployment.main_workflow import run_main_workflow
from tests.deployment.test_laptop_mode import assert_embedded_once, find_workers, freeze_embedding_worker, has_exited
from tests.deployment.test_packaging import ROOT
from tests.support.servers import wait_until


def build_command(setup_code):
    """Return the `callbox` command, preceded by `setup_code` in the same process."""
    return [sys.executable, "-c", f"{setup_code}\nfrom callbox.cli.main import app; app()"]


@pytest.mark.parametrize(
    ("system", "machine", "detail", "expected_error"),
    [
        ("Windows", "AMD64", "win-amd64", None),
        ("Windows", "ARM64", "win-amd64", None),
        ("Windows", "ARM64", "win-arm64", "this Python is for win-arm64."),
        ("Darwin", "arm64", "14.0", None),
        ("Darwin", "arm64", "13.7.1", "this Python is for macOS 13.7.1 on arm64."),
        ("Darwin", "x86_64", "15.1", "this Python is for macOS 15.1 on x86_64."),
        ("Linux", "aarch64", "2.28", None),
        ("Linux", "x86_64", "2.17", "this Python is for Linux on x86_64 with glibc 2.17."),
        ("Linux", "x86_64", "", "this Python is for Linux on x86_64 without glibc."),
    ],
)
def test_reading_the_package_metadata_rejects_an_unsupported_platform(
    monkeypatch, system, machine, detail, expected_error
):
    metadata = ProjectMetadata(str(ROOT), PluginManager())
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(platform, "mac_ver", lambda: (detail, (), machine))
    monkeypatch.setattr(platform, "libc_ver", lambda: ("glibc" if detail else "", detail))
    monkeypatch.setattr(sysconfig, "get_platform", lambda: detail)

    if expected_error is None:
        assert metadata.core.dependencies
    else:
        with pytest.raises(SystemExit, match=rf"^Callbox runs on Windows .* but {expected_error}$"):
            _ = metadata.core


def test_reading_the_package_metadata_rejects_an_unsupported_python(monkeypatch):
    metadata = ProjectMetadata(str(ROOT), PluginManager())
    monkeypatch.setattr(sys, "version_info", (3, 15, 0))
    with pytest.raises(SystemExit, match=r"^Callbox needs Python >=3.11,<3.15, but this is Python 3.15.0.$"):
        _ = metadata.core


@pytest.mark.parametrize("arguments", [["serve", "--port=0"], ["worker"]], ids=["serve", "worker"])
def test_an_old_sqlite_is_refused_before_any_data_is_written(install, arguments):
    setup_code = "import sqlite3; sqlite3.sqlite_version_info, sqlite3.sqlite_version = (3, 34, 1), '3.34.1'"
    installation = install(command=build_command(setup_code))

    result = installation.run(*arguments, check=False)

    assert result.returncode == 1
    assert result.stderr.startswith("Callbox needs SQLite 3.35 or newer, but this Python has SQLite 3.34.1.")
    assert not list(installation.directory.glob("data/*.db"))


def test_workers_behind_a_launcher_are_recognised_and_run_at_low_priority(install, tmp_path):
    # As a Windows venv's python.exe does, it runs the interpreter as a child.
    launcher = tmp_path / "launcher"
    launcher.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    launcher.chmod(0o755)
    installation = install(command=build_command(f"import sys; sys.executable = {str(launcher)!r}"), job_lease_s=3600)
    server = installation.start_server()
    person = installation.create_user()
    project_id, worker = freeze_embedding_worker(installation, server, person)
    assert worker.ppid() != server.pid
    assert worker.nice() == max(15, psutil.Process().nice())

    worker.kill()

    assert_embedded_once(installation, person, project_id)
    assert find_workers(server)["learn"].nice() == max(10, psutil.Process().nice())
    find_workers(server)["learn"].suspend()
    descendants = psutil.Process(server.pid).children(recursive=True)
    server.terminate()
    assert server.wait(60) == 0
    wait_until(lambda: all(map(has_exited, descendants)), "the workers to end")


def test_a_worker_with_the_windows_pool_and_priority_class_does_the_main_workflow(install, redis_server):
    setup_code = """
import psutil, types
from callbox.cli import worker
worker.sys = types.SimpleNamespace(platform="win32")
psutil.BELOW_NORMAL_PRIORITY_CLASS = 19
"""
    installation = install(command=build_command(setup_code), broker_url=redis_server.url)
    installation.start_server()
    worker = psutil.Process(installation.start("worker").pid)

    run_main_workflow(installation, installation.create_user())

    assert (worker.nice(), worker.children()) == (19, [])
