"""Callbox installed from a wheel or a repository, and run outside this checkout."""

import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest

from tests.deployment.main_workflow import run_main_workflow

ROOT = Path(__file__).parents[2]


def copy_sources(names, target):
    target.mkdir()
    for name in names:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, target / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, target)
    return target


def list_image_sources():
    """Return the paths that the Dockerfile copies from the checkout."""
    lines = [line.split() for line in (ROOT / "Dockerfile").read_text().splitlines()]
    return [name for words in lines if words[:1] == ["COPY"] and "--from=build" not in words for name in words[1:-1]]


def run_pip(python, *args):
    options = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run([python, "-m", "pip", *args, *options], check=True)


def build_wheel(tmp_path):
    run_pip(sys.executable, "wheel", copy_sources(list_image_sources(), tmp_path / "source"), "--wheel-dir", tmp_path)
    return next(tmp_path.glob("callbox-*.whl"))


def create_repository(tmp_path):
    if shutil.which("git") is None:
        pytest.skip("needs git")
    source = copy_sources([*list_image_sources(), ".gitignore"], tmp_path / "source")
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for command in ["init", "--quiet"], ["add", "."], [*identity, "commit", "--quiet", "--message=Copy"]:
        subprocess.run(["git", *command], cwd=source, check=True)
    return f"git+{source.as_uri()}"


def create_empty_environment(directory):
    """Reuse this environment's libraries. A .pth entry loads no further .pth files, so the checkout is excluded."""
    venv.create(directory, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": directory}))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return directory / "bin", packages


def list_files(directory):
    return {path.relative_to(directory) for path in directory.rglob("*") if path.is_file() and path.suffix != ".pyc"}


@pytest.mark.parametrize("build", [build_wheel, create_repository])
def test_an_installed_copy_is_complete_and_does_the_main_workflow(build, install, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    programs, packages = create_empty_environment(tmp_path / "environment")
    run_pip(programs / "python", "install", "--ignore-installed", build(tmp_path))

    targets = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]
    for package in map(Path, targets["wheel"]["packages"]):
        assert list_files(packages / package.name) == list_files(tmp_path / "source" / package)
    shutil.rmtree(tmp_path / "source")
    path = subprocess.check_output([programs / "python", "-c", "import sys; print(sys.path)"], text=True, cwd=tmp_path)
    assert str(ROOT / "services") not in path

    installation = install(command=[programs / "callbox"])
    # Users start it in a directory that holds their own scripts.
    (installation.directory / "random.py").write_text("raise SystemExit('The wrong random was imported.')")
    installation.start_server()
    run_main_workflow(installation, installation.create_user())


def test_the_image_is_built_from_the_files_that_docker_is_allowed_to_see():
    allowed = [line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")]
    assert sorted(allowed) == sorted(list_image_sources())
