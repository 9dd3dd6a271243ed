"""Helpers that build small projects with known ground truth."""

import numpy as np

from tests.support.audio import encode_wav, synthesize_tones

RATE = 22_050
WREN_HZ, ROBIN_HZ = 6000, 1500
HEADER = "Start (s),End (s),Scientific name,Common name,Confidence\n"


def make_song_wav(windows, *, wren=(), robin=(), seed=0):
    """Make a recording with a quiet Wren, or a loud Robin, in the middle second of some windows."""
    samples = synthesize_tones(
        3 * windows, *((3 * index + 0.5, 3 * index + 2.5, ROBIN_HZ) for index in robin), seed=seed
    )
    second = np.arange(RATE) / RATE
    for index in wren:
        samples[(3 * index + 1) * RATE :][:RATE] += 0.03 * np.sin(2 * np.pi * WREN_HZ * second) * (second * 8 % 1 < 0.5)
    return encode_wav(samples)


def import_results(person, project, recording, *rows):
    """Import BirdNET's table for a recording, from rows of a start, a score and perhaps a common name."""
    lines = [
        f"{start},{start + 3},{(names or ['Wren'])[0]}us,{(names or ['Wren'])[0]},{score}\n"
        for start, score, *names in rows
    ]
    table = {"file": ("a.BirdNET.results.csv", HEADER + "".join(lines))}
    return person.request_json("POST", f"/projects/{project}/imports", files=table, data={"recording_id": recording})[
        "batch_id"
    ]


def get_detector_id(person, project):
    return person.items(f"/projects/{project}/detectors")[0]["id"]


def get_clip_span(clip):
    return {name: clip[name] for name in ("recording_id", "start_s", "end_s")}


def submit_answers(person, project, clips, answer, label="Wren"):
    answers = [get_clip_span(clip) | {"answer": answer(clip) if callable(answer) else answer} for clip in clips]
    return person.post(f"/projects/{project}/answers", label=label, clips=answers)["batch_id"]


def make_clip(recording, start_s):
    return {"recording_id": recording, "start_s": start_s, "end_s": start_s + 3}


def request_until_ready(server, person, method, path, **options):
    """Start a worker if necessary, and repeat the request while the status is 202."""
    if not hasattr(server, "is_working"):
        server.is_working = True
        server.run_jobs_in_background("detections")
    while (response := person.http.request(method, path, **options)).status_code == 202:
        pass
    return response


def run_model(server, person, project):
    person.post(f"/projects/{project}/models")
    server.run_jobs()
    detector = person.post(f"/projects/{project}/detectors")
    server.run_jobs("detections")
    assert person.get(f"/jobs/{detector['job']['id']}")["problem"] is None
    return detector["id"]


def create_project_with_site(person, labels=("Wren", "Robin")):
    project = person.create_project(labels)
    person.post(f"/projects/{project}/sites", name="Marsh", zone="UTC")
    return project


def make_recording_name(day):
    return f"Marsh/202605{day:02}_050000.wav"


def get_occupancy_history(person, project, label="Wren", basis="confirmed", **scope):
    """Return the daily occupancy of the only site."""
    (site_row,) = person.get(f"/projects/{project}/occupancy", label=label, basis=basis, **scope)["sites"]
    return site_row["y"]


def get_label_id(person, project, name):
    return next(label["id"] for label in person.items(f"/projects/{project}/labels") if label["name"] == name)
