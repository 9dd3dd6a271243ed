"""Every documented way of installing, with dependencies from the package index, outside this checkout."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib

import pytest

from tests.deployment.main_workflow import run_main_workflow
from tests.deployment.sample_recordings import load_sample_recordings
from tests.deployment.test_packaging import ROOT, copy_sources, create_repository, list_image_sources

pytestmark = [pytest.mark.installation, pytest.mark.timeout(1200)]

PYTHON = os.environ.get("CALLBOX_TEST_PYTHON", sys.executable)
UV = [sys.executable, "-m", "uv"]
SUPPORTED_PLATFORMS = [
    "x86_64-pc-windows-msvc",
    "aarch64-apple-darwin",
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
]


@pytest.fixture(autouse=True)
def _isolate_environment(monkeypatch, tmp_path):
    for name in "PYTHONPATH", "MAKEFLAGS":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("UV_PYTHON", PYTHON)
    monkeypatch.setenv("UV_TOOL_DIR", str(tmp_path / "tools"))
    monkeypatch.setenv("UV_TOOL_BIN_DIR", str(tmp_path / "bin"))
    yield
    # pytest keeps its temporary directories, and each environment takes over a gigabyte.
    for name in "tools", "environment", "source":
        shutil.rmtree(tmp_path / name, ignore_errors=True)


def run_uv(*arguments, cwd=None):
    subprocess.run([*UV, "--quiet", *arguments], cwd=cwd, check=True)


def read_readme_arguments(pattern):
    """Return the arguments of the `uv` command in README.md that matches `pattern`."""
    return shlex.split(re.search(pattern, (ROOT / "README.md").read_text(encoding="utf-8"))[0])[1:]


def install_tool_from_clone(tmp_path):
    source = copy_sources(list_image_sources(), tmp_path / "source")
    run_uv(*read_readme_arguments(r"(?m)^uv tool install [^#\n]+"), cwd=source)
    shutil.rmtree(source)
    return tmp_path / "bin/callbox"


def install_tool_from_git_url(tmp_path):
    *arguments, _ = read_readme_arguments(r"uv tool install git\+URL")
    run_uv(*arguments, create_repository(tmp_path), cwd=tmp_path)
    shutil.rmtree(tmp_path / "source")
    return tmp_path / "bin/callbox"


def install_wheel(tmp_path):
    source, environment = copy_sources(list_image_sources(), tmp_path / "source"), tmp_path / "environment"
    run_uv("build", source, "--out-dir", tmp_path)
    shutil.rmtree(source)
    run_uv("venv", environment)
    run_uv("pip", "install", "--python", environment, *tmp_path.glob("callbox-*.whl"))
    return environment / "bin/callbox"


def install_with_make(tmp_path):
    """Install the versions of the lock with pip, as the Dockerfile also does."""
    source = copy_sources([*list_image_sources(), "Makefile"], tmp_path / "source")
    environment = os.environ | {"PIP_COMPILE": "false"}
    subprocess.run(["make", "run", f"PYTHON={PYTHON}", "ARGS=--help"], cwd=source, env=environment, check=True)
    return source / ".venv/bin/callbox"


@pytest.mark.parametrize(
    ("install_callbox", "embedder"),
    [
        (install_tool_from_clone, "spectral"),
        (install_tool_from_git_url, "birdnet"),
        (install_wheel, "spectral"),
        (install_with_make, "spectral"),
    ],
)
def test_a_new_installation_does_the_main_workflow_with_every_audio_format(
    install_callbox, embedder, install, tmp_path, shared_data, birdnet_path
):
    installation = install(
        command=[install_callbox(tmp_path)],
        birdnet_path=birdnet_path,
        silero_path=os.environ.get("CALLBOX_SILERO_PATH"),
    )
    server = installation.start_server()

    run_main_workflow(
        installation, installation.create_user(), embedder=embedder, recordings=load_sample_recordings(shared_data)
    )

    assert "Traceback" not in server.log.read_text()


def test_the_audio_tests_pass_with_the_newest_dependencies(tmp_path):
    """Each PyAV release bundles another FFmpeg, and the repair of damaged files depends on its details."""
    environment = tmp_path / "environment"
    run_uv("venv", environment)
    run_uv("pip", "install", "--python", environment, ROOT, "pytest", "pytest-timeout", "hypothesis")

    subprocess.run([environment / "bin/python", "-m", "pytest", "--quiet", "tests/audio"], cwd=ROOT, check=True)


@pytest.mark.parametrize("platform", SUPPORTED_PLATFORMS)
def test_the_lock_has_wheels_for_every_supported_python(platform, monkeypatch):
    monkeypatch.setenv("MACOSX_DEPLOYMENT_TARGET", "14.0")
    requires_python = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"]
    lock = (ROOT / "requirements.lock").read_text()
    locked_pins = {line.partition(" ")[0] for line in lock.splitlines()}

    for minor in range(*map(int, re.fullmatch(r">=3\.(\d+),<3\.(\d+)", requires_python).groups())):
        command = [*UV, "pip", "compile", "pyproject.toml", "--constraints=requirements.lock", "--only-binary=:all:"]
        options = ["--no-header", "--no-annotate", f"--python-version=3.{minor}", f"--python-platform={platform}"]
        resolved_pins = set(subprocess.check_output([*command, *options], cwd=ROOT, text=True).split())
        assert any(pin.startswith("onnxruntime==") for pin in resolved_pins)
        assert resolved_pins <= locked_pins
