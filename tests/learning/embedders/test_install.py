import io
import shutil
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from typer.testing import CliRunner

from callbox.cli.main import app
from callbox.learning.embedders.birdnet.install import ModelUnavailableError, ensure_installed, is_installed
from callbox.learning.embedders.birdnet.release import (
    GRAPH,
    LABELS,
    MODEL,
    get_export_directory,
    get_originals_directory,
)
from callbox.learning.embedders.birdnet.sources import read_published_files
from callbox.learning.embedders.loader import load_embedder
from tests.support.servers import find_free_port


def build_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture(scope="module")
def makers_zip(published):
    model, labels = published
    return build_zip({"labels/de.txt": labels[::-1], "labels/en_us.txt": labels, "audio-model.tflite": model})


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/moved":
            self.send_response(302)
            self.send_header("Location", "/birdnet.zip")
            self.end_headers()
            return
        self.server.downloads += 1
        self.send_response(self.server.status)
        if self.server.length is not None:
            self.send_header("Content-Length", str(self.server.length))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror():
    """A local server; `offer` sets its response and returns its URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:

        def serve_body(body, *, status=200, length="true"):
            server.body, server.status, server.length = body, status, len(body) if length == "true" else length
            return f"http://127.0.0.1:{server.server_port}/moved"

        server.offer, server.downloads = serve_body, 0
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def list_stored_files(directory):
    return [path.name for path in directory.rglob("*") if path.is_file() and path.suffix != ".lock"]


def test_callers_at_the_same_time_share_one_download_and_see_its_progress(tmp_path, mirror, makers_zip):
    url, progress = mirror.offer(makers_zip), []

    def install_once(_):
        ensure_installed(tmp_path, source=None, url=url, on_progress=lambda *step: progress.append(step))
        return is_installed(tmp_path)

    with ThreadPoolExecutor(3) as threads:
        assert all(threads.map(install_once, range(3)))

    assert mirror.downloads == 1
    assert len(progress) > 10
    assert progress == sorted(progress)
    assert progress[-1] == (len(makers_zip), len(makers_zip))
    assert "download.zip" not in list_stored_files(tmp_path)


BAD_DOWNLOADS = {
    "cut": (lambda good: {"body": good[:1_000_000], "length": len(good)}, "was cut short"),
    "cut, with no length": (lambda good: {"body": good[:1_000_000], "length": None}, "damaged or cut short"),
    "a login page": (lambda good: {"body": b"<html>Sign in to the guest network"}, "is not BirdNET's zip"),
    "another zip": (lambda good: {"body": build_zip({"audio-model.tflite": b"v2.3"})}, "does not hold BirdNET 2.4's"),
    "one changed byte": (lambda good: {"body": good[:-9999] + bytes([good[-9999] ^ 1]) + good[-9998:]}, "damaged"),
    "far too large": (lambda good: {"body": b"x" * 100, "length": 10**12}, "too large"),
    "not found": (lambda good: {"body": b"", "status": 404}, "answered 404"),
}


@pytest.mark.parametrize(("answer", "reason"), BAD_DOWNLOADS.values(), ids=BAD_DOWNLOADS)
def test_a_bad_download_says_why_and_leaves_nothing(tmp_path, mirror, makers_zip, answer, reason):
    with pytest.raises(ModelUnavailableError, match=reason):
        ensure_installed(tmp_path, source=None, url=mirror.offer(**answer(makers_zip)))

    assert not is_installed(tmp_path)
    assert list_stored_files(tmp_path) == []


def test_with_no_network_the_user_is_offered_the_choice_and_nothing_is_swapped(tmp_path):
    url = f"http://127.0.0.1:{find_free_port()}/birdnet.zip"
    with pytest.raises(ModelUnavailableError, match=r"cannot be reached.*models install --from.*spectral"):
        load_embedder("birdnet", models_dir=tmp_path, birdnet_path=None, threads=1, birdnet_url=url)


def test_a_model_of_the_right_size_and_the_wrong_checksum_is_rejected(tmp_path, published):
    model, labels = published
    (tmp_path / "model.zip").write_bytes(build_zip({"audio-model.tflite": b"!" + model[1:], "en_us.txt": labels}))
    with pytest.raises(ModelUnavailableError, match="SHA-256"):
        read_published_files(tmp_path / "model.zip")


@pytest.mark.parametrize("source", ["unpacked", "unpacked/renamed.TFLITE", "zip", "zip/BirdNET_v2.4_tflite (1).zip"])
def test_the_files_are_recognised_whatever_they_are_called(tmp_path, published, makers_zip, source):
    model, labels = published
    files = {"unpacked/renamed.TFLITE": model, "unpacked/deep/names": labels}
    for name, content in (files if "unpacked" in source else {"zip/BirdNET_v2.4_tflite (1).zip": makers_zip}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)

    assert read_published_files(tmp_path / source) == {MODEL: model, LABELS: labels}


def test_a_wrong_path_is_reported_and_nothing_is_downloaded_instead(tmp_path, mirror):
    with pytest.raises(ModelUnavailableError, match="typo does not exist"):
        ensure_installed(tmp_path, source=tmp_path / "typo", url=mirror.offer(b""))
    assert mirror.downloads == 0


def test_after_a_killed_export_or_an_upgrade_the_stored_original_is_used(tmp_path, models_dir, mirror):
    shutil.copytree(get_originals_directory(models_dir), get_originals_directory(tmp_path))
    partial = get_export_directory(tmp_path).with_suffix(".partial")
    partial.mkdir()
    (partial / GRAPH).write_bytes(b"half")
    assert not is_installed(tmp_path)

    ensure_installed(tmp_path, source=None, url=mirror.offer(b""))

    assert mirror.downloads == 0
    assert (get_export_directory(tmp_path) / GRAPH).stat().st_size == (
        get_export_directory(models_dir) / GRAPH
    ).stat().st_size


def test_the_command_fails_plainly_then_installs_from_a_file_and_states_the_terms(tmp_path, mirror, makers_zip):
    url = mirror.offer(b"", status=503)
    runner = CliRunner(env={"CALLBOX_DATA_DIR": str(tmp_path), "CALLBOX_BIRDNET_URL": url, "CALLBOX_BIRDNET_PATH": ""})
    (tmp_path / "model.zip").write_bytes(makers_zip)

    failed = runner.invoke(app, ["models", "install"])
    done = runner.invoke(app, ["models", "install", "--from", str(tmp_path / "model.zip")])

    assert (failed.exit_code, done.exit_code) == (1, 0)
    assert "answered 503" in failed.stderr
    assert "CC BY-NC-SA 4.0" in done.stderr
    assert is_installed(tmp_path / "models")


def test_what_the_web_process_imports_loads_no_model_library():
    code = (
        "import sys, callbox.learning.embedders.birdnet.species, callbox.learning.embedders.catalogue;"
        "print(*{'onnx', 'onnxruntime', 'tflite', 'librosa', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
