"""Speech screening's misses and false alarms. Needs Debian's espeak-ng, pocketsphinx-testdata and codec2-examples."""

import io
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks import sources
from callbox.audio.io.reader import open_file
from callbox.audio.mixer import extract_event, mix_events
from callbox.intervals import Span, merge_spans, subtract_spans, sum_durations
from callbox.learning import vad
from callbox.learning.embedders.birdnet import speech
from callbox.learning.windows import WindowGrid
from callbox.settings import Settings
from tests.support.vectors import embed_audio

RATE = 48_000
SCENE_S = 15
SCENES = 30
LEVELS_DB = (20, 10, 0, -10)
SCREENS = {
    "Full screening": {"Silero": vad.THRESHOLD, "BirdNET": speech.CONFIDENT},
    "Silero from 0.3": {"Silero": 0.3},
    "BirdNET alone": {"BirdNET": speech.THRESHOLD},
    "BirdNET from 0.003": {"BirdNET": 0.003},
}
SPOKEN = {
    "en-gb": "We should change the batteries before the rain comes, and then go back to the car.",
    "en-us+f3": "Did you bring the spare memory card? I think I left mine at home.",
    "es+m3": "Mañana volvemos al río para recoger las grabadoras.",
    "de+f2": "Der Weg ist hier zu Ende, wir müssen über die Wiese gehen.",
    "fr+f4": "Il y a quelqu'un près de la cabane, tu le connais ?",
    "pt-br+m1": "Vamos esperar aqui até o sol nascer.",
}
CODEC2 = ("big_dog", "forig", "morig", "hts1a", "hts2a", "mmt1")


def read_samples(file: Path | io.BytesIO) -> np.ndarray:
    samples, rate = soundfile.read(file, dtype="float32", always_2d=True)
    return soxr.resample(samples[:, 0], rate, RATE)


def load_utterances() -> dict[str, list[np.ndarray]]:
    recorded = [
        *sorted(Path("/usr/share/pocketsphinx/test/data").glob("[cl]*/*.wav")),
        *(Path(f"/usr/share/codec2/wav/{name}.wav") for name in CODEC2),
    ]
    synthetic = (subprocess.check_output(["espeak-ng", "--stdout", "-v", *voice]) for voice in SPOKEN.items())
    return {
        "recorded": list(map(read_samples, recorded)),
        "espeak-ng": [read_samples(io.BytesIO(wav)) for wav in synthetic],
    }


def load_backgrounds() -> list[np.ndarray]:
    """A third each of forest, dawn chorus, and rain or waves."""
    weather = [sound.path for sound in sources.load_esc10() if sound.label in ("Rain", "Sea waves")]
    chorus = np.concatenate(
        [read_samples(path) for path in sorted((sources.get_data_directory() / "powdermill").glob("*.mp3"))]
    )
    third, frames = SCENES // 3, SCENE_S * RATE
    looped = [*sources.list_forest_day_paths()[::9][:third], *weather[::6][:third]]
    return [np.resize(read_samples(path), frames) for path in looped] + list(
        chorus[: 4 * third * frames].reshape(-1, frames)[::4]
    )


def score_windows(path: Path, detector: vad.VoiceDetector) -> dict[str, np.ndarray]:
    """Return each model's windows as rows of score, start and end."""
    with open_file(path) as audio:
        vectors = embed_audio(audio, sources.load_birdnet(), WindowGrid()).astype(np.float16)
        scores_by_model = {
            "BirdNET": (speech.compute_speech_scores(vectors, sources.MODELS), WindowGrid()),
            "Silero": (np.concatenate(list(detector.iter_scores(audio, 0))), vad.GRID),
        }
        duration_s = audio.info.duration_s
    return {
        model: np.array([scores, grid.get_starts(duration_s), grid.get_ends(duration_s)])
        for model, (scores, grid) in scores_by_model.items()
    }


def find_muted_spans(windows: dict[str, np.ndarray], thresholds: dict[str, float]) -> list[Span]:
    spans = (
        speech.merge_speech_windows(*windows[model], threshold=threshold) for model, threshold in thresholds.items()
    )
    return merge_spans(span[:2] for file_spans in spans for span in file_spans)


def report_misses(detector: vad.VoiceDetector, scene_path: Path) -> None:
    print(f"| Speech left audible (utterances wholly missed, of {SCENES}) |", *(f"{name} |" for name in SCREENS))
    backgrounds = load_backgrounds()
    for kind, utterances in load_utterances().items():
        for level_db in LEVELS_DB:
            rng, scenes = np.random.default_rng(0), []
            for number, background in enumerate(backgrounds):
                event = extract_event(utterances[number % len(utterances)], label="speech", sample_rate=RATE)
                scene = mix_events(background, [event], sample_rate=RATE, snr_db=(level_db, level_db), rng=rng)
                soundfile.write(scene_path, scene.samples, RATE, subtype="FLOAT")
                scenes.append(((scene.boxes[0].start_s, scene.boxes[0].end_s), score_windows(scene_path, detector)))
            cells = []
            for thresholds in SCREENS.values():
                left = [(span, subtract_spans(span, find_muted_spans(windows, thresholds))) for span, windows in scenes]
                share = sum(sum_durations(parts) for _, parts in left) / sum_durations(span for span, _ in left)
                cells.append(f"{share:.0%} ({sum(parts == [span] for span, parts in left)}) |")
            print(f"| {kind}, {level_db:+} dB |", *cells, flush=True)


def report_false_alarms(detector: vad.VoiceDetector) -> None:
    human = [clip for clip in sources.load_nips4bplus() if any(event.label == "Homo sapiens" for event in clip.events)]
    sets = {
        "NIPS4Bplus": [clip.path for clip in sources.load_nips4bplus() if clip not in human],
        "Powdermill": sorted((sources.get_data_directory() / "powdermill").glob("*.mp3")),
        "forest-day": sources.list_forest_day_paths(),
        "ESC-10 without people": [
            clip.path for clip in sources.load_esc10() if clip.label not in ("Baby cry", "Person sneeze")
        ],
        "NIPS4Bplus, with Homo sapiens": [clip.path for clip in human],
    }
    print("\n| Time muted (files touched) | Files |", *(f"{name} |" for name in SCREENS))
    for name, paths in sets.items():
        files = [score_windows(path, detector) for path in paths]
        total_s = sum(windows["BirdNET"][2, -1] for windows in files)
        spans = [[find_muted_spans(windows, thresholds) for windows in files] for thresholds in SCREENS.values()]
        cells = (
            f"{sum(map(sum_durations, file_spans)) / total_s:.1%} ({sum(map(bool, file_spans))}) |"
            for file_spans in spans
        )
        print(f"| {name} | {len(files)} |", *cells, flush=True)


def main() -> None:
    settings = Settings()
    detector = vad.load_voice_detector(sources.MODELS, source=settings.silero_path, url=settings.silero_url)
    with tempfile.TemporaryDirectory() as directory:
        report_misses(detector, Path(directory, "scene.wav"))
    report_false_alarms(detector)


if __name__ == "__main__":
    main()
