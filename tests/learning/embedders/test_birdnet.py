import os
import subprocess
import sys
import warnings

import numpy as np
import onnx
import onnxruntime
import pytest
import soundfile
import soxr

from callbox.learning.embedders.birdnet.release import (
    GRAPH,
    SAMPLE_RATE,
    WINDOW_SAMPLES,
    ModelUnavailableError,
    get_export_directory,
)
from callbox.learning.embedders.birdnet.species import Species, list_species, load_species_head, match_species
from callbox.learning.embedders.catalogue import DIMENSIONS
from callbox.learning.embedders.loader import load_embedder
from tests.learning.embedders.similarity import compute_cosines
from tests.support.audio import synthesize_tones

EMBEDDING_TENSOR, LOGITS_TENSOR = 545, 546


@pytest.fixture(scope="module")
def original(published):
    """The published model under LiteRT, as a function from windows to their embeddings and logits."""
    litert = pytest.importorskip("ai_edge_litert.interpreter")
    with warnings.catch_warnings(action="ignore"):
        interpreter = litert.Interpreter(model_content=published[0], experimental_preserve_all_tensors=True)
    interpreter.allocate_tensors()

    def run_window(window):
        interpreter.set_tensor(0, window[None])
        interpreter.invoke()
        return interpreter.get_tensor(EMBEDDING_TENSOR)[0], interpreter.get_tensor(LOGITS_TENSOR)[0]

    return lambda windows: map(np.array, zip(*map(run_window, windows), strict=True))


def read_first_window(path):
    samples, rate = soundfile.read(path, frames=WINDOW_SAMPLES, dtype="float32", always_2d=True)
    window = soxr.resample(samples[:, 0], rate, SAMPLE_RATE)[:WINDOW_SAMPLES]
    return np.pad(window, (0, WINDOW_SAMPLES - len(window)))


def test_embeddings_and_logits_match_the_original_on_real_recordings(birdnet, models_dir, original, shared_data):
    paths = sorted(shared_data.rglob("*.ogg"))[::45] + sorted(shared_data.glob("powdermill/*.mp3"))
    windows = np.stack([read_first_window(path) for path in paths])
    embeddings, logits = original(windows)

    ours, head = birdnet.embed(windows), load_species_head(models_dir)
    our_logits = ours @ head.weights + head.bias

    assert ours.shape == (len(paths), DIMENSIONS["birdnet"])
    assert compute_cosines(ours, embeddings).min() >= 0.9999
    assert compute_cosines(our_logits, logits).min() >= 0.9999
    assert np.median(np.abs(our_logits - logits).max(axis=1)) < 1e-3
    assert (our_logits.argmax(axis=1) == logits.argmax(axis=1)).all()


CALL = synthesize_tones(3, (0.5, 1.5, 3000), sample_rate=SAMPLE_RATE)
EDGE_CASE_WINDOWS = {
    "digital silence": CALL * 0,
    "a padded half second": np.pad(CALL[:24_000], (0, 120_000)),
    "a faint call on a large offset": CALL * 0.01 + 0.2,
    "one bit of noise": np.sign(CALL) / 32768,
    "clipping": np.clip(CALL * 100, -1, 1),
    "a click on the last sample": np.append(CALL[1:] * 0.01, np.float32(1)),
    "floats far above full scale": CALL * 32768,
}


@pytest.mark.parametrize("window", EDGE_CASE_WINDOWS.values(), ids=EDGE_CASE_WINDOWS)
def test_awkward_windows_match_the_original_too(birdnet, original, window):
    embeddings, _ = original([window])
    assert compute_cosines(birdnet.embed(window[None]), embeddings) >= 0.9999


def test_the_export_is_standard_onnx_that_takes_any_number_of_windows(birdnet, models_dir):
    path = get_export_directory(models_dir) / GRAPH
    onnx.checker.check_model(path, full_check=True)
    assert {node.domain for node in onnx.load(path).graph.node} == {""}
    windows = np.stack([CALL, CALL[::-1] * 0.1, CALL * 0])

    (together,) = onnxruntime.InferenceSession(path).run(["embeddings"], {"samples": windows})

    np.testing.assert_allclose(together, birdnet.embed(windows), atol=1e-3)


def test_the_export_runs_as_written_on_a_provider_that_optimises_nothing(birdnet, models_dir):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(get_export_directory(models_dir) / GRAPH, options)

    (plain,) = session.run(None, {"samples": CALL[None]})

    np.testing.assert_allclose(plain, birdnet.embed(CALL[None]), atol=1e-3)


def test_a_vector_is_the_same_in_a_batch_and_alone(birdnet):
    windows = np.stack([np.roll(CALL, 9000 * shift) for shift in range(9)])
    np.testing.assert_allclose(
        birdnet.embed(windows), [birdnet.embed(window[None])[0] for window in windows], atol=1e-5
    )


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_provider_that_is_listed_but_cannot_start_is_never_replaced(models_dir, monkeypatch):
    """This is how a GPU build behaves on a computer that lacks CUDA's libraries."""
    listed = [*onnxruntime.get_available_providers(), "CUDAExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: listed)
    with pytest.raises(ModelUnavailableError, match="CUDAExecutionProvider"):
        load_embedder("birdnet", models_dir=models_dir, birdnet_path=None, threads=1, provider="CUDAExecutionProvider")


def test_a_missing_provider_is_named_and_never_replaced(models_dir):
    with pytest.raises(ModelUnavailableError, match=r"no MadeUpExecutionProvider.*CPUExecutionProvider"):
        load_embedder(
            "birdnet", models_dir=models_dir, birdnet_path=None, threads=1, provider="MadeUpExecutionProvider"
        )


@pytest.mark.parametrize("kept_bytes", [0, 1_000_000])
def test_a_damaged_export_says_how_to_mend_it(models_dir, tmp_path, kept_bytes):
    get_export_directory(tmp_path).mkdir(parents=True)
    (get_export_directory(tmp_path) / GRAPH).write_bytes(
        (get_export_directory(models_dir) / GRAPH).read_bytes()[:kept_bytes]
    )
    with pytest.raises(ModelUnavailableError, match=r"delete .*onnx-"):
        load_embedder("birdnet", models_dir=tmp_path, birdnet_path=None, threads=1)


def test_onnx_runtimes_telemetry_is_off_before_anything_can_import_it():
    env = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    code = "import os, sys, callbox; print(os.environ.get('ORT_DISABLE_TELEMETRY'), 'onnxruntime' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], env=env, text=True).split() == ["1", "False"]


def test_there_are_no_species_until_birdnet_is_installed(tmp_path):
    assert list_species(tmp_path) == []
    with pytest.raises(ModelUnavailableError, match="callbox models install"):
        load_species_head(tmp_path)


@pytest.mark.parametrize(
    "label",
    [
        "Cettia cetti",
        "  cettia   CETTI ",
        "Cettia_cetti",
        "Cetti's Warbler",
        "cetti’s-warbler",
        "Cettia cetti_Cetti's Warbler",
        "Cettia cetti_Bouscarle de Cetti",
    ],
)
def test_a_species_is_found_however_its_name_is_typed(models_dir, label):
    species = list_species(models_dir)
    assert species[match_species(species, label)] == Species("Cettia cetti", "Cetti's Warbler")


@pytest.mark.parametrize("label", ["Cettia", "Warbler", "", "_", "?", "rain_on_leaves"])
def test_other_labels_match_no_species(models_dir, label):
    assert match_species(list_species(models_dir), label) is None


def test_the_species_layer_names_a_bird_in_a_real_recording(birdnet, models_dir, shared_data):
    species, head = list_species(models_dir), load_species_head(models_dir)
    vector = birdnet.embed(read_first_window(shared_data / "nips4bplus/audio/nips4b_birds_trainfile001.ogg")[None])[0]

    assert head.weights.shape == (1024, len(species)) == (1024, 6522)
    assert species[np.argmax(vector @ head.weights + head.bias)].scientific in ("Buteo buteo", "Erithacus rubecula")
