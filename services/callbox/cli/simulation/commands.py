"""`callbox simulate` and `callbox study`: measure active learning on labelled data, with no server."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from callbox.cli.embed import load_embedder_or_exit
from callbox.cli.local import exit_with_error, load_settings
from callbox.cli.progress import show_progress_bar
from callbox.learning.embedders.catalogue import DIMENSIONS, EmbedderName
from callbox.learning.simulation.types import PAPER_BUDGET, ClassifierName, Protocol
from callbox.learning.strategies.names import STRATEGIES

if TYPE_CHECKING:
    from callbox.learning.simulation.dataset import Dataset

Budget = Annotated[int, typer.Option(min=1, max=1_000_000, help="Stop after this many labelled clips.")]
Seeds = Annotated[int, typer.Option(min=1, max=1000, help="How many times to repeat each run.")]
Jobs = Annotated[int | None, typer.Option(min=1, max=256, show_default="all cores", help="Processes to run.")]
_AUDIO = "For a folder of audio"


def simulate_labelling(
    data: Annotated[Path, typer.Argument(exists=True, help="An .npz file of labelled vectors, or a folder of audio.")],
    classifier: Annotated[ClassifierName, typer.Option(help="Callbox's own, or the paper's.")] = "default",
    strategy: Annotated[str, typer.Option(metavar="A,B", help=", ".join(STRATEGIES))] = "random,ratio-max,default",
    budget: Budget = PAPER_BUDGET,
    seeds: Seeds = 5,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the results as JSON. Writes no file without -o.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="REPORT.html", help="The report. Its JSON is written beside it."),
    ] = None,
    batch: Annotated[int, typer.Option(min=1, max=10_000, help="Clips a round.")] = 20,
    hide_names: Annotated[bool, typer.Option("--hide-names", help="Start without BirdNET's knowledge.")] = False,
    wrong: Annotated[float, typer.Option(min=0, max=1, help="The share of answers with a mistake.")] = 0,
    boxes_only: Annotated[bool, typer.Option("--boxes-only", help="Give positives, and never an absence.")] = False,
    jobs: Jobs = None,
    labels: Annotated[
        list[Path] | None,
        typer.Option(exists=True, help="A label table, or a folder of them. May be repeated.", rich_help_panel=_AUDIO),
    ] = None,
    label_column: Annotated[str | None, typer.Option(help="The column of labels.", rich_help_panel=_AUDIO)] = None,
    unlisted_empty: Annotated[
        bool, typer.Option("--unlisted-empty", help="Recordings in no table hold no label.", rich_help_panel=_AUDIO)
    ] = False,
    embedder: Annotated[EmbedderName, typer.Option(rich_help_panel=_AUDIO)] = "birdnet",
    save_vectors: Annotated[
        Path | None, typer.Option(metavar="DATA.npz", help="Keep the vectors for next time.", rich_help_panel=_AUDIO)
    ] = None,
) -> None:
    """Replay labelling on data whose labels are known, and measure how many clips each strategy saves."""
    strategies = list(dict.fromkeys(name.strip().lower().replace("_", "-") for name in strategy.split(",")))
    if unknown := [name for name in strategies if name not in STRATEGIES]:
        exit_with_error(f"There is no strategy “{unknown[0]}”. Choose from {', '.join(STRATEGIES)}.")
    if data.is_file() and (labels or save_vectors):
        exit_with_error("--labels and --save-vectors go with a folder of audio. A vector file holds its own labels.")
    name = data.resolve().stem
    report = output or (None if as_json else Path(f"{name}-{classifier}-simulation.html"))
    _check_outputs({".html": report, ".npz": save_vectors})

    from callbox.learning.simulation.dataset import load_dataset, save_dataset
    from callbox.learning.simulation.results import run_strategies, summarize_runs

    protocol = Protocol(classifier, budget, batch, seeds, wrong, boxes_only)
    with _exit_on_error():
        if data.is_dir():
            dataset = _embed_directory(data, labels or [], label_column, unlisted_empty, embedder)
            if save_vectors:
                save_dataset(dataset, save_vectors)
        else:
            dataset = load_dataset(data)
        if classifier == "default" and not hide_names:
            dataset = _add_birdnet_prior(dataset)
        with show_progress_bar("Simulating", 1) as show_progress:
            runs = run_strategies(dataset, protocol, strategies, jobs=jobs or -1, on_progress=show_progress)
        result = summarize_runs(dataset, protocol, runs)
        document = asdict(replace(result, strategies={name: result.strategies[name] for name in strategies}))
        if as_json:
            typer.echo(json.dumps(document))
        else:
            _print_table(
                result.build_table(), [result.describe_protocol(), *result.list_definitions(), *result.list_notes()]
            )
        if report:
            from callbox.learning.simulation.report import render_simulation_report

            _write_report(report, render_simulation_report(result, name=name), document)


def run_speedup_study(
    data: Annotated[list[Path], typer.Argument(exists=True, dir_okay=False, help="Files of labelled vectors.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The report. Its JSON is written beside it.")] = Path(
        "study.html"
    ),
    budget: Budget = PAPER_BUDGET,
    seeds: Seeds = 5,
    singles: Annotated[int, typer.Option(min=1, help="How many labels to run alone, from rare to common.")] = 12,
    subsets: Annotated[int, typer.Option(min=1, help="How many subsets to run of 8, 16, 32... labels.")] = 2,
    jobs: Jobs = None,
) -> None:
    """Test how sparsity, the ceiling, the number of labels and the strategy change the speed-up (H1 to H4)."""
    _check_outputs({".html": output})

    from callbox.learning.simulation.dataset import load_dataset
    from callbox.learning.simulation.study import Sampling, run_study, serialize_study
    from callbox.learning.simulation.study_report import build_findings_table, render_study_report

    protocol, studies = Protocol("paper", budget, seeds=seeds), []
    with _exit_on_error():
        for path, dataset in [(path, load_dataset(path)) for path in data]:
            with show_progress_bar("Running the study", 1) as show_progress:
                sampling = Sampling(singles, subsets)
                studies.append(
                    run_study(path.stem, dataset, protocol, sampling, jobs=jobs or -1, on_progress=show_progress)
                )
        _print_table(build_findings_table(studies), [])
        document = {"protocol": asdict(protocol), "data": list(map(serialize_study, studies))}
        _write_report(output, render_study_report(studies, protocol), document)


@contextmanager
def _exit_on_error() -> Iterator[None]:
    from callbox.learning.simulation.dataset import SimulationError

    try:
        yield
    except SimulationError as error:
        exit_with_error(str(error))
    except OSError as error:
        exit_with_error(f"{error.filename}: {error.strerror}.")


def _check_outputs(paths: dict[str, Path | None]) -> None:
    """Exit now if one of `paths` (by required suffix) could not be written after minutes of computation."""
    for suffix, path in paths.items():
        if path and (path.suffix.lower() != suffix or path.is_dir()):
            exit_with_error(f"{path} must be a file whose name ends in {suffix}.")
        if path and not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
            exit_with_error(f"The folder {path.parent.resolve()} does not exist, or cannot be written to.")


def _embed_directory(
    directory: Path, labels: Sequence[Path], label_column: str | None, unlisted_empty: bool, embedder: EmbedderName
) -> "Dataset":
    from callbox.cli.simulation.labelled_audio import LabelledAudio, find_tables

    audio = LabelledAudio(
        directory, find_tables(directory, labels), label_column=label_column, unlisted_empty=unlisted_empty
    )
    if audio.unlisted_count and not unlisted_empty:
        advice = "If they were checked and hold none of the labels, add --unlisted-empty."
        typer.echo(f"Recordings that no table names are left out: {audio.unlisted_count:,}. {advice}", err=True)
    model = load_embedder_or_exit(embedder, None)
    with show_progress_bar("Embedding", 1) as show_progress:
        dataset = audio.embed(model, on_progress=show_progress)
    if audio.unknown_window_count:
        reason = "Windows with an event that is unsure or on another channel are left out"
        typer.echo(f"{reason}: {audio.unknown_window_count:,}.", err=True)
    return dataset


def _add_birdnet_prior(dataset: "Dataset") -> "Dataset":
    """Add BirdNET's prior if the embeddings behave like BirdNET's. A dataset file does not record its embedder."""
    if dataset.embeddings.shape[1] != DIMENSIONS["birdnet"]:
        return dataset
    from callbox.cli.models import ensure_birdnet
    from callbox.learning.classifiers.priors import is_prior_compatible, load_birdnet_prior
    from callbox.learning.embedders.birdnet.install import is_installed

    settings = load_settings()
    if not (is_installed(settings.models_dir) or settings.birdnet_path):
        typer.echo("To start from what BirdNET knows of these species, run `callbox models install` first.", err=True)
        return dataset
    ensure_birdnet(settings)
    prior = load_birdnet_prior(settings.models_dir, dataset.label_names)
    if prior and not is_prior_compatible(prior, dataset.embeddings[~dataset.test], dataset.labels[~dataset.test]):
        typer.echo("These do not behave like BirdNET 2.4's vectors, so its knowledge of species is not used.", err=True)
        return dataset
    return replace(dataset, prior=prior)


def _print_table(rows: Sequence[Sequence[str]], notes: Sequence[str]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*rows[0], box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows[1:]:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False).print(table, *notes, sep="\n")


def _write_report(report: Path, html: str, document: object) -> None:
    report.write_text(html, encoding="utf-8")
    report.with_suffix(".json").write_text(json.dumps(document), encoding="utf-8")
    typer.echo(f"Wrote {report} and {report.with_suffix('.json')}.", err=True)
