"""A small project with two kinds of call and known ground truth."""

from tests.support.audio import encode_wav, synthesize_tones

_HZ = {"Wren": 5000, "Robin": 1500}


def create_call_project(server):
    """Return the owner, the project id, and each call's label by recording id and window start."""
    ana = server.create_user()
    project_id, calls = ana.create_project(_HZ), {}
    labels_by_start = dict.fromkeys(range(0, 60, 12), "Wren") | dict.fromkeys(range(3, 60, 18), "Robin")
    for seed in range(4):
        samples = synthesize_tones(
            60, *((start_s + 1, start_s + 2, _HZ[label]) for start_s, label in labels_by_start.items()), seed=seed
        )
        recording_id = ana.upload(project_id, encode_wav(samples), name=f"{seed}.wav")
        calls |= {(recording_id, start_s): label for start_s, label in labels_by_start.items()}
    server.run_jobs()
    return ana, project_id, calls


def take_clip(person, project_id):
    return person.post(f"/projects/{project_id}/queue/next")


def take_all_clips(person, project_id):
    return list(iter(lambda: take_clip(person, project_id), None))


def answer_correctly(person, clip, calls):
    label = calls.get((clip["recording_id"], clip["start_s"]))
    return person.post(f"/queue/{clip['id']}/answer", present=[label] if label else [])


def review_all(person, calls):
    for (recording_id, start_s), label in calls.items():
        person.post(f"/recordings/{recording_id}/annotations", start_s=start_s + 1, end_s=start_s + 2, label=label)
    for recording_id in {recording_id for recording_id, _ in calls}:
        person.post(f"/recordings/{recording_id}/reviews", start_s=0, end_s=60)
