import errno
import os
import signal

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from callbox.audio.io.reader import open_file
from callbox.cli.main import app
from callbox.learning.embedders import stream
from callbox.learning.windows import WindowGrid
from tests.learning.embedders.similarity import compute_cosines
from tests.support.audio import synthesize_tones
from tests.support.servers import wait_until
from tests.support.vectors import embed_audio


@pytest.fixture
def callbox_embed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_command(*args, data_dir=tmp_path / "data"):
        env = {"CALLBOX_DATA_DIR": str(data_dir), "CALLBOX_BIRDNET_PATH": str(tmp_path / "no-birdnet")}
        return CliRunner(env=env).invoke(app, ["embed", *args], catch_exceptions=False)

    return run_command


def write_tones(path, duration_s, *bursts):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, synthesize_tones(duration_s, *bursts), 22_050)


def test_a_directory_gives_each_files_windows_in_order(callbox_embed, tmp_path, models_dir, birdnet):
    names = {"site/a [1].WAV": 28, "site/b/a.flac": 0.5, "site/b/é.ogg": 4} | {f"site/c/{n}.wav": 4 for n in range(5)}
    for hz, (name, duration_s) in enumerate(names.items(), 1):
        write_tones(tmp_path / name, duration_s, (0, 0.4, hz * 1000))
    (tmp_path / "site/._a.wav").write_bytes(b"resource fork")

    result = callbox_embed("site", "site/b/a.flac", "-o", "out.npz", data_dir=models_dir.parent)

    assert result.exit_code == 0
    assert "23 windows from 8 of 8 recordings" in result.stdout
    saved = np.load(tmp_path / "out.npz")
    assert saved["file"].tolist() == np.repeat(list(names), [10, 1, *[2] * 6]).tolist()
    assert saved["start_s"].tolist() == [*range(0, 30, 3), 0, *[0, 3] * 6]
    for name in names:
        with open_file(tmp_path / name) as audio:
            alone = embed_audio(audio, birdnet, WindowGrid())
        assert compute_cosines(saved["embeddings"][saved["file"] == name], alone).min() > 0.999999


def test_overlap_speed_and_channel_set_the_grid(callbox_embed, tmp_path):
    soundfile.write(tmp_path / "bats.wav", np.stack([synthesize_tones(0.6) * 0, synthesize_tones(0.6)], axis=1), 22_050)

    callbox_embed("bats.wav", "-o", "out.npz", "--embedder=spectral", "--speed=0.1", "--overlap=0.5", "--channel=2")

    saved = np.load(tmp_path / "out.npz")
    assert saved["start_s"].tolist() == [0, 0.15, 0.3]
    assert saved["embeddings"].any(axis=1).all()


def test_a_file_on_a_bad_sector_fails_alone(callbox_embed, tmp_path, monkeypatch):
    write_tones(tmp_path / "bad.wav", 5)
    write_tones(tmp_path / "good.wav", 3)
    read_windows = stream.read_windows

    def read_with_io_error(audio, *args):
        if audio.info.duration_s == 5:
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        return read_windows(audio, *args)

    monkeypatch.setattr(stream, "read_windows", read_with_io_error)
    result = callbox_embed(".", "-o", "out.npz", "--embedder=spectral")

    assert (result.exit_code, result.stderr[:35]) == (1, "bad.wav: The file could not be read")
    assert np.load(tmp_path / "out.npz")["file"].tolist() == ["good.wav"]


def test_a_bad_file_fails_alone_with_its_reason(callbox_embed, tmp_path):
    (tmp_path / "1.wav").write_bytes(b"")
    soundfile.write(tmp_path / "2.wav", np.stack([synthesize_tones(4)] * 2, axis=1), 22_050)
    write_tones(tmp_path / "3.wav", 40)
    (tmp_path / "4.wav").write_text("notes")

    result = callbox_embed(".", "-o", "out.npz", "--embedder=spectral", "--channel=2")

    assert result.exit_code == 1
    assert [line[:5] for line in result.stderr.splitlines()] == ["1.wav", "3.wav", "4.wav"]
    assert "empty" in result.stderr
    assert np.load(tmp_path / "out.npz")["file"].tolist() == ["2.wav", "2.wav"]


@pytest.mark.parametrize(
    ("args", "reason"),
    [
        (["a.wav", "-o", "a.wav"], "ends in .npz"),
        (["a.wav", "-o", "nowhere/out.npz"], "nowhere does not exist"),
        (["a.wav", "typo.wav", "-o", "out.npz"], "No such file or folder: typo.wav"),
        (["empty", "-o", "out.npz"], "No recordings"),
        (["a.wav", "-o", "out.npz"], "BirdNET could not be installed"),
        (["a.wav", "-o", "out.npz", "--embedder=spectral", "--channel=2"], "nothing was written"),
    ],
)
def test_a_mistake_is_named_and_changes_no_file(callbox_embed, tmp_path, args, reason):
    write_tones(tmp_path / "a.wav", 1)
    (tmp_path / "out.npz").write_bytes(b"earlier work")
    (tmp_path / "empty").mkdir()
    before = {path: path.read_bytes() for path in tmp_path.glob("*.*")}

    result = callbox_embed(*args)

    assert result.exit_code == 1
    assert reason in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.glob("*.*")} == before


def test_ctrl_c_stops_it_and_leaves_no_temporary_files(install, tmp_path):
    write_tones(tmp_path / "long.ogg", 20)
    for copy in range(200):
        (tmp_path / f"{copy}.ogg").symlink_to("long.ogg")
    (scratch := tmp_path / "scratch").mkdir()
    process = install().start("embed", tmp_path, "-o", scratch / "out.npz", "--embedder=spectral", TMPDIR=str(scratch))
    wait_until(lambda: any(path.stat().st_size for path in scratch.glob(".callbox-*/vectors")), "the first vectors")

    process.send_signal(signal.SIGINT)

    assert process.wait() == 130
    assert list(scratch.iterdir()) == []
    assert "Traceback" not in process.log.read_text()
