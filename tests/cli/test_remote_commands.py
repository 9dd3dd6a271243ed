import csv
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from callbox.cli.main import app
from tests.features.recordings.recording_fixtures import get_recordings_by_name, make_noise_wav, write_files

DOC = (Path(__file__).parents[2] / "docs/api.md").read_text()
TABLE = (
    "Selection\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tSpecies\n1\t1.5\t2.5\t3000\t8000\tWren\n"
)


@pytest.fixture
def ana(server, tmp_path, monkeypatch):
    person = server.create_user()
    monkeypatch.setenv("CALLBOX_URL", server.url)
    monkeypatch.setenv("CALLBOX_TOKEN", person.token)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    files = {"dawn.wav": make_noise_wav(1, seconds=3, rate=22_050), "dawn.Table.1.selections.txt": TABLE.encode()}
    monkeypatch.chdir(write_files(tmp_path / "work", files))
    return person


def run_callbox(*args):
    return CliRunner().invoke(app, args, catch_exceptions=False)


@pytest.mark.parametrize(
    ("language", "runner", "needs"),
    [("sh", ["sh", "-ec"], ["curl", "jq"]), ("python", [sys.executable, "-c"], []), ("bash", ["sh", "-ec"], [])],
)
def test_the_examples_in_the_docs_upload_and_export(ana, language, runner, needs):
    if not all(map(shutil.which, needs)):
        pytest.skip(f"needs {' and '.join(needs)}")
    (example,) = re.findall(rf"```{language}\n(.*?)```", DOC, re.DOTALL)
    subprocess.run([*runner, example], check=True)
    (row,) = csv.DictReader(Path("annotations.csv").read_text("utf-8-sig").splitlines())
    assert (row["label"], float(row["start_s"]), float(row["high_hz"])) == ("Wren", 1.5, 8000)


def test_upload_names_what_failed_and_exits_accordingly(ana, server):
    project_id = ana.create_project()
    files = {
        "a/1.WAV": make_noise_wav(1),
        "b/1.WAV": make_noise_wav(2),
        "b/copy.wav": make_noise_wav(1),
        "b/._1.WAV": b"x",
        "CONFIG.TXT": b"x",
    }
    write_files(Path("card"), files | {"cut.wav": make_noise_wav(3, data_size=0)})
    first = run_callbox("upload", "card", "--parallel=1")
    assert (first.exit_code, first.stdout) == (0, "Woodland: 3 added, 1 already there, 0 failed.\n")
    assert "card/b/copy.wav: the same as card/a/1.WAV." in first.stderr
    assert "card/cut.wav: repaired." in first.stderr
    assert set(get_recordings_by_name(ana, project_id)) == {"card/a/1.WAV", "card/b/1.WAV", "card/cut.wav"}

    write_files(Path("card"), {"notes.wav": b"field notes", "photo.mp3": b"\x89PNG" + bytes(range(256))})
    server.run_jobs_in_background()
    second = run_callbox("upload", "card", "--project=woodland", "--wait")
    assert (second.exit_code, second.stdout) == (1, "Woodland: 0 added, 4 already there, 2 failed.\n")
    assert "card/notes.wav: failed. This is text" in second.stderr


def test_a_command_says_which_projects_there_are(ana):
    assert "Yours are: none yet" in run_callbox("upload", "dawn.wav").stderr
    ana.create_project(name="Heath"), ana.create_project(name="Marsh")
    assert "Say which project: Heath (id 1), Marsh (id 2)" in run_callbox("export").stderr
    assert run_callbox("upload", "dawn.wav", "-p", "2").stdout.startswith("Marsh: 1 added")


def test_import_previews_refuses_by_line_and_adds_nothing_twice(ana):
    ana.create_project()
    run_callbox("upload", "dawn.wav")
    assert run_callbox("import", ".", "--dry-run").stdout == "Would import 1 annotation.\n"
    write_files(Path("bad"), {"dawn.Table.2.selections.txt": TABLE.replace("2.5", "0.5").encode()})
    for options in ([], ["--dry-run"]):
        refused = run_callbox("import", ".", *options)
        assert refused.exit_code == 1
        assert "bad/dawn.Table.2.selections.txt, line 2: error" in refused.stderr

    assert run_callbox("import", "dawn.Table.1.selections.txt").stdout.startswith("Imported 1 annotation.")
    assert run_callbox("import", "dawn.Table.1.selections.txt").stdout == "Imported nothing new. Already there: 1.\n"
    assert "Wren" in run_callbox("export", "-f", "raven", "-o", "-").stdout
    assert "Wren" not in run_callbox("export", "--label", "Robin", "-o", "-").stdout
    assert "'raven'" in run_callbox("export", "-f", "excel").stderr


def test_import_remembers_matches_and_replaces_a_corrected_table(ana):
    ana.create_project()
    run_callbox("upload", "dawn.wav")
    Path("dawn.txt").write_text("1\t2\tEATO\n2\t2.5\tEATO\n")
    run_callbox("import", "dawn.txt", "--read-as", "EATO=Robin")
    assert run_callbox("import", "dawn.txt").stdout.endswith("Already there: 2. Remembered matches: EATO=Robin.\n")
    Path("dawn.txt").write_text("1\t2\tEATO\n0\t0.5\tEATO\n")
    assert "corrected version" in run_callbox("import", "dawn.txt").stderr
    assert "Replaced the earlier import of dawn.txt: 1 removed" in run_callbox("import", "dawn.txt", "--replace").stdout


def test_an_export_into_a_missing_directory_makes_no_file_of_that_name(ana):
    ana.create_project()
    assert "The folder results does not exist" in run_callbox("export", "-o", "results/").stderr
    assert not Path("results").exists()
