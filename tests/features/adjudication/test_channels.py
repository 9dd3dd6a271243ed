import numpy as np
import pytest

from tests.support.audio import encode_wav, synthesize_tones


def create_two_member_project(server, channels=2):
    ana = server.create_user("ana")
    project = ana.create_project()
    ana.upload(project, encode_wav(np.column_stack([synthesize_tones(3, seed=seed) for seed in range(channels)])))
    bo = ana.add_screened_member(project, server.create_user("bo"))
    ana.patch(f"/projects/{project}", second_share=1)
    server.run_jobs()
    return ana, bo, f"/projects/{project}"


@pytest.mark.parametrize(("channels", "waits"), [(1, False), (2, True)])
def test_a_second_opinion_is_asked_only_on_the_channel_of_the_first_answer(any_server, channels, waits):
    ana, bo, project = create_two_member_project(any_server, channels)
    ana.post(f"/queue/{ana.post(f'{project}/queue/next')['id']}/answer", present=["Wren"])
    ana.request_json("POST", f"{project}/recordings", files={"file": ("stereo.wav", encode_wav(np.zeros((8000, 2))))})
    # Nothing else is on offer while the recordings are being embedded.
    ana.post(f"{project}/embedding", channel=1)
    if waits:
        assert bo.post(f"{project}/queue/next") is None
        ana.post(f"{project}/embedding", channel=0)
    bo.post(f"/queue/{bo.post(f'{project}/queue/next')['id']}/answer", present=["Wren"])
    assert [(row["label"], row["both"]) for row in ana.get(f"{project}/agreement")["labels"]] == [("Wren", 1)]


def test_answers_on_different_channels_are_not_compared(server):
    ana, bo, project = create_two_member_project(server)
    ana.post(f"/queue/{ana.post(f'{project}/queue/next')['id']}/answer", present=["Wren"])
    leased_clip = bo.post(f"{project}/queue/next")
    bo.post(f"/recordings/{leased_clip['recording_id']}/reviews", start_s=0, end_s=3, channel=1, blind=True)
    assert ana.get(f"{project}/agreement") == {"clips": 0, "labels": [], "people": []}
