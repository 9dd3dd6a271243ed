import json
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from callbox.cli.main import app
from callbox.learning.simulation.dataset import load_dataset, save_dataset
from tests.learning.synthetic_data import make_dataset
from tests.support.audio import encode_wav, synthesize_tones

QUICK = ["--budget", "60", "--seeds", "2", "--jobs", "1"]
ANURASET = "sample_name,fname,min_t,max_t,site,date,species_number,subset,SPHSUR,BOABIS\n"


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CALLBOX_DATA_DIR", str(tmp_path / "data"))


def run_callbox(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments), *QUICK], catch_exceptions=False)


def save_arrays(path, **changes):
    data = make_dataset(windows=300)
    arrays = {"embeddings": data.embeddings, "labels": data.labels, "label_names": data.label_names, "test": data.test}
    np.savez(path, **{name: array for name, array in (arrays | changes).items() if array is not None})
    return path


def write_audio(directory, names, duration_s=3):
    for seed, name in enumerate(names):
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(encode_wav(synthesize_tones(duration_s, (1, 2, 1000 + 500 * seed), seed=seed)))
    return directory


def simulate_directory(directory, *options):
    return run_callbox("simulate", directory, "--embedder", "spectral", "--save-vectors", "out.npz", "--json", *options)


@pytest.mark.parametrize("classifier", ["paper", "default"])
def test_json_has_the_promised_shape_and_writes_no_file(tmp_path, classifier):
    result = run_callbox(
        "simulate", save_arrays("a.npz"), "--classifier", classifier, "--strategy", "coreset, Ratio-max", "--json"
    )
    printed = json.loads(result.stdout, parse_constant=pytest.fail)

    assert 0 < printed["ceiling"] <= 1
    assert list(printed["strategies"]) == ["coreset", "ratio-max"]
    for strategy in printed["strategies"].values():
        assert strategy["labelled"] == [20, 40, 60]
        assert len(strategy["macro_f1"]) == len(strategy["map"]) == 3
        assert (strategy["b"] and strategy["speedup"]) or strategy["problem"]
    assert [path.name for path in tmp_path.iterdir()] == ["a.npz"]


def test_the_report_keeps_names_as_text_and_shows_a_curve_without_a_fit(tmp_path):
    data = make_dataset(windows=300)
    labels = data.labels & data.test[:, None] & [True, True, False]
    result = run_callbox("simulate", save_arrays("a.npz", labels=labels, label_names=["<b>", "$x^", "[/red]"]))
    report = (tmp_path / "a-default-simulation.html").read_text()

    assert "no fit" in result.stdout
    assert "[/red]" in result.stdout
    assert "finds nothing" in report
    assert "&lt;b&gt;" in report
    assert "data:image/svg+xml" in report
    assert json.loads((tmp_path / "a-default-simulation.json").read_text())["strategies"]["default"]["b"] is None


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"test": None}, "no array named test"),
        ({"test": np.zeros(300, bool)}, "marked for testing"),
        ({"test": np.arange(300)}, "only 0 and 1"),
        ({"labels": np.zeros((299, 3))}, "300 rows"),
        ({"labels": np.zeros((300, 3))}, "nothing to score"),
        ({"labels": np.full((300, 3), -1)}, "only 0 and 1"),
        ({"label_names": ["a"]}, "1 names for 3"),
        ({"label_names": np.array(["a", "b", "c"], object)}, "Python objects"),
        ({"embeddings": np.full((300, 2), np.nan)}, "Row 0"),
        ({"embeddings": np.zeros(300)}, "table of numbers"),
    ],
)
def test_a_faulty_vector_file_is_rejected_with_the_cause(changes, words):
    result = run_callbox("simulate", save_arrays("a.npz", **changes))

    assert result.exit_code == 1
    assert words in result.stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--strategy", "best"], "Choose from"),
        (["-o", "a.npz"], "ends in .html"),
        (["-o", "no/r.html"], "does not exist"),
    ],
)
def test_faulty_options_are_rejected_before_any_work(options, words):
    assert words in run_callbox("simulate", save_arrays("a.npz"), *options).stderr


def test_anurasets_metadata_is_read_with_its_own_split(tmp_path):
    directory = write_audio(tmp_path / "anuraset", [f"audio/INCT4/INCT4_2019_{n}_{n + 3}.wav" for n in range(4)])
    cells = ["1,train,1,0", "0,train,0,0", "2,test,1,1", "1,test,0,1"]
    rows = [f"SAMPLE_{n}.wav,INCT4_2019,{n},{n + 3},INCT4,2019-10-05,{end}\n" for n, end in enumerate(cells)]
    (directory / "metadata.csv").write_text(ANURASET + "".join(rows))

    assert simulate_directory(directory).exit_code == 0
    data = load_dataset(tmp_path / "out.npz")
    assert data.label_names == ["SPHSUR", "BOABIS"]
    assert data.labels.tolist() == [[1, 0], [0, 0], [1, 1], [0, 1]]
    assert data.test.tolist() == [False, False, True, True]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "table",
    [
        "file,label\na.wav,Grünfink\na.wav,Wren\nB.WAV,wren \nc,\n",
        "File;Grünfink;Wren\r\na;1;1\r\n\r\nb;0;TRUE\r\nc;0,0;0\r\n",
    ],
)
def test_a_table_of_clips_is_read_as_a_spreadsheet_saves_it(tmp_path, table, encoding):
    directory = write_audio(tmp_path / "clips", ["a.wav", "b.wav", "c.wav"], duration_s=4)
    (directory / "labels.csv").write_bytes(table.encode(encoding))

    assert simulate_directory(directory).exit_code == 0
    data = load_dataset(tmp_path / "out.npz")
    assert (data.label_names, data.labels.tolist()) == (["Grünfink", "Wren"], [[1, 1], [0, 1], [0, 0]])


@pytest.mark.parametrize(("options", "windows"), [([], 4), (["--unlisted-empty"], 6)])
def test_events_label_windows_and_an_unlisted_recording_is_not_taken_as_empty(tmp_path, options, windows):
    directory = write_audio(tmp_path / "field", ["a.wav", "b.wav", "c.wav"], duration_s=6)
    (directory / "events.csv").write_text("file,start_s,end_s,label\na.wav,1,3.1,Wren\nb.wav,2,4,Wren\n")
    result = simulate_directory(directory, *options)

    data = load_dataset(tmp_path / "out.npz")
    assert data.labels[:, 0].tolist() == [1, 0, 1, 1, 0, 0][:windows]
    assert data.test.tolist() == [1, 1, 0, 0, 0, 0][:windows]
    assert ("left out: 1" in result.stderr) == (not options)


def test_a_window_with_an_unsure_event_is_left_out_instead_of_absent(tmp_path):
    directory = write_audio(tmp_path / "field", ["a.wav", "b.wav"], duration_s=9)
    rows = ["a.wav,1,2,Wren,true", "a.wav,4,5,Wren,false", "b.wav,1,2,Wren,true", "b.wav,1,2.5,Wren,false"]
    (directory / "events.csv").write_text("\n".join(["file,start_s,end_s,label,sure", *rows]))
    result = simulate_directory(directory)

    assert load_dataset(tmp_path / "out.npz").labels[:, 0].tolist() == [1, 0, 1, 0, 0]
    assert "unsure or on another channel are left out: 1" in result.stderr


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("file,label\na.wav,Wren\nz.wav,Wren\n", "Line 3: No recording in the folder is called “z.wav”"),
        ("file,Wren,Owl\na,1,0\nb,,1\n", "Line 3: “Wren” must be 0 or 1, and is empty"),
        ("file,Wren,Owl\na,1,0\nb,2,1\n", "Line 3: “Wren” must be 0 or 1, and is “2”"),
        ("file,label,split\na,Wren,train\na,Owl,test\n", "both training and testing"),
        ("file,start,end,label,confidence\na.wav,0,3,Wren,0.9\n", "detections"),
        ("file,label\na.wav,Wren\n", "at least two"),
    ],
)
def test_a_faulty_table_is_rejected_with_the_cause(tmp_path, table, words):
    directory = write_audio(tmp_path / "clips", ["a.wav", "b.wav"])
    (directory / "labels.csv").write_text(table)

    assert words in simulate_directory(directory).stderr


def test_the_birdnet_prior_is_used_for_its_own_vectors_only(tmp_path, monkeypatch, birdnet_path):
    from callbox.learning.classifiers.priors import load_birdnet_prior

    monkeypatch.setenv("CALLBOX_BIRDNET_PATH", str(birdnet_path))
    data = replace(make_dataset(windows=300, dimensions=1024), label_names=["Great Tit", "Turdus merula", "Tractor"])

    def list_prior_flags(embeddings, *options):
        save_dataset(replace(data, embeddings=embeddings), tmp_path / "a.npz")
        printed = json.loads(run_callbox("simulate", "a.npz", "--strategy", "random", "--json", *options).stdout)
        return [label["has_prior"] for label in printed["labels"]]

    assert list_prior_flags(data.embeddings) == [False] * 3
    like_birdnet = (
        data.embeddings + 2 * data.labels @ load_birdnet_prior(tmp_path / "data/models", data.label_names).weights.T
    )
    assert list_prior_flags(like_birdnet) == [True, True, False]
    assert list_prior_flags(like_birdnet, "--hide-names") == [False] * 3


@pytest.mark.filterwarnings("error:constrained_layout")
def test_the_study_tests_four_hypotheses_and_draws_the_papers_figures(tmp_path):
    save_dataset(make_dataset(shares=np.linspace(0.05, 0.4, 5)), tmp_path / "frogs.npz")
    result = run_callbox("study", "frogs.npz")
    report, [record] = (tmp_path / "study.html").read_text(), json.loads((tmp_path / "study.json").read_text())["data"]

    assert result.exit_code == 0
    assert [finding["hypothesis"][:2] for finding in record["findings"]] == ["H1", "H2", "H3", "H4"]
    assert np.bincount([len(subset["labels"]) for subset in record["subsets"]]).tolist() == [0, 5, 6, 4, 1, 1]
    assert all(f"<h2>{name}." in report for name in [*(f"Figure {n}" for n in range(2, 8)), "Table 1a", "Table 1b"])
