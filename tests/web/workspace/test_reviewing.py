import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.audio import encode_wav, synthesize_tones
from tests.support.servers import wait_until
from tests.web.workspace.driver import SpectrogramDriver


@pytest.mark.parametrize("scope", ["current", "all"])
def test_reviewing_moves_on_to_where_the_labels_just_checked_are_unreviewed(workspace, open_page, scope):
    workspace.ana.post(f"{workspace.path}/reviews", start_s=0, end_s=12, labels=["Wren"])
    workspace.ana.post(f"{workspace.path}/reviews", start_s=4, end_s=8, labels=["Robin"])
    plot = SpectrogramDriver(open_page(workspace.server, workspace.ana, f"{workspace.path}?start_s=0&end_s=4"))
    expect(plot.page.locator(".review-share")).to_have_text("33% reviewed")
    expect(plot.page.locator(".review-partial-share")).to_have_text("+ 67% partly")
    plot.page.get_by_label("What the review covers").select_option(scope)
    plot.press("2")
    plot.page.wait_for_timeout(350)  # A view counts once it has been on screen for a moment.
    plot.press("r")
    assert plot.evaluate_script("spectrogram.view.start_s") == pytest.approx(7.8)


def list_review_spans(person, path):
    return [(review["start_s"], review["end_s"]) for review in person.items(f"{path}/reviews")]


@pytest.mark.parametrize(
    ("earlier_review", "by_colleague", "query", "expected_share"),
    [
        ({"high_hz": 2000}, False, "", "33% reviewed"),
        ({"channel": 0}, False, "&channel=1", "100% reviewed"),
        ({"channel": 1}, False, "&channel=0", "33% reviewed"),
        ({}, True, "", "100% reviewed"),
    ],
)
def test_review_advances_one_view_despite_another_band_channel_or_author(
    workspace, open_page, earlier_review, by_colleague, query, expected_share
):
    stereo_audio = encode_wav(np.column_stack([synthesize_tones(12, seed=1), synthesize_tones(12, seed=2)]))
    path = f"/recordings/{workspace.ana.upload(workspace.project_id, stereo_audio, name='stereo.wav')}"
    author = (
        workspace.ana.add_screened_member(workspace.project_id, workspace.server.create_user("ben"))
        if by_colleague
        else workspace.ana
    )
    author.post(f"{path}/reviews", start_s=0, end_s=12, **earlier_review)
    plot = SpectrogramDriver(open_page(workspace.server, workspace.ana, f"{path}?start_s=0&end_s=4{query}"))
    expect(plot.page.locator(".review-bar")).to_contain_text("100%")
    plot.review_view()
    assert plot.evaluate_script("spectrogram.view.start_s") == pytest.approx(3.8)
    expect(plot.page.locator(".review-share")).to_have_text(expected_share)


def test_percentage_agrees_with_the_file_list_after_a_label_is_added(workspace, open_page):
    workspace.ana.post(f"{workspace.path}/reviews", start_s=0, end_s=6)
    workspace.ana.post(f"/projects/{workspace.project_id}/labels", names=["Dunnock"])
    workspace.ana.post(f"{workspace.path}/reviews", start_s=6, end_s=12, labels=["Wren", "Robin"])
    workspace.ana.post(f"{workspace.path}/reviews", start_s=9, end_s=12, labels=["Dunnock"])
    page = open_page(workspace.server, workspace.ana, workspace.path)
    expect(page.locator(".review-share")).to_have_text("75% reviewed")
    expect(page.locator("#file-list a")).to_contain_text("75% reviewed")


def test_log_scale_shows_all_of_the_band_that_a_review_covers(workspace, open_page):
    rumble_audio = encode_wav(synthesize_tones(12, (1, 3, 20)))
    path = f"/recordings/{workspace.ana.upload(workspace.project_id, rumble_audio, name='rumble.wav')}"
    plot = SpectrogramDriver(open_page(workspace.server, workspace.ana, f"{path}?start_s=0&end_s=4&scale=log"))
    plot.evaluate_script("spectrogram.settings.set({fft_size: 8192})")
    _, tone_position, _ = plot.find_brightest_region()
    assert plot.evaluate_script(
        f"spectrogram.viewport.hz({tone_position} * spectrogram.viewport.height)"
    ) == pytest.approx(20, abs=3)
    assert plot.evaluate_script("spectrogram.viewport.hz(spectrogram.viewport.height)") == 0
    plot.review_view()
    plot.wait_until_saved()
    [review] = workspace.ana.items(f"{path}/reviews")
    assert (review["low_hz"], review["high_hz"]) == (None, None)


def test_review_that_was_withdrawn_and_restored_can_be_undone_after_a_reload(workspace, open_page):
    ben = workspace.ana.add_screened_member(workspace.project_id, workspace.server.create_user("ben"))
    workspace.ana.post(f"{workspace.path}/speech", start_s=1, end_s=2)
    plot = SpectrogramDriver(open_page(workspace.server, ben, f"{workspace.path}?start_s=0&end_s=4"))
    plot.review_view()
    expect(plot.page.locator(".review-share")).to_have_text("27% reviewed")
    plot.press("PageUp", "Shift+R")
    wait_until(lambda: list_review_spans(ben, workspace.path) == [], "the withdrawal")
    plot.press("Control+z")
    wait_until(lambda: list_review_spans(ben, workspace.path) == [(0, 1), (2, 4)], "both parts around the muted span")
    plot.wait_until_saved()

    # As on the History page.
    undo = ben.post(f"/batches/{ben.items(f'{workspace.path}/reviews')[0]['batch_id']}/undo")
    ben.post(f"/batches/{undo['batch_id']}/undo")
    plot.page.reload()
    plot.wait_until_painted()
    plot.press("Control+z")
    wait_until(lambda: list_review_spans(ben, workspace.path) == [], "the undo of the review")


def test_latest_steps_outlast_a_reload_when_the_history_exceeds_its_storage(workspace, open_page):
    plot = SpectrogramDriver(open_page(workspace.server, workspace.ana, f"{workspace.path}?start_s=0&end_s=4"))
    plot.drag(0.1, 0.2, 0.2, 0.4)
    plot.evaluate_script(
        "[...Array(12).keys()].map((index) => boxes.changeSelected({note: `${index}`.padEnd(9999)}, 'Note'))"
    )
    plot.review_view()
    plot.wait_until_saved()
    assert list_review_spans(workspace.ana, workspace.path) == [(0, 4)]
    plot.page.reload()
    plot.wait_until_painted()
    plot.press("Control+z")
    wait_until(lambda: list_review_spans(workspace.ana, workspace.path) == [], "the undo of the review")
