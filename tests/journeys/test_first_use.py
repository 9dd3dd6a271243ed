"""A new user's first hour, in a real browser, on `callbox serve` with Celery workers, BirdNET and real recordings."""

import csv
import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.api_user import PASSWORD
from tests.support.browser import find_accessibility_violations
from tests.support.processes import wait_for_setup_link


@pytest.fixture
def started(install, database_kind, birdnet_path, request):
    """Start laptop mode, or team mode with Postgres and Redis. Return the installation and its setup link."""
    if database_kind == "sqlite":
        laptop = install(birdnet_path=birdnet_path)
        return laptop, wait_for_setup_link(laptop.start_server())
    database_url = request.getfixturevalue("postgres").create_database()
    team = install(
        birdnet_path=birdnet_path, database_url=database_url, broker_url=request.getfixturevalue("redis_server").url
    )
    server = team.start_server()
    team.start("worker")
    return team, wait_for_setup_link(server)


def check_page(page, name):
    assert find_accessibility_violations(page) == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    if directory := os.environ.get("CALLBOX_SCREENSHOTS"):
        page.screenshot(path=Path(directory, f"first-use-{name}.png"))


def test_from_the_printed_link_to_a_csv_of_labels(started, open_page, shared_data, tmp_path):
    installation, link = started
    page = open_page(installation, path=link)
    check_page(page, "account")
    page.get_by_label("Your name").fill("Ana")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")

    page.get_by_label("Name", exact=True).fill("Powdermill dawn")
    page.get_by_label("Species and other sounds").fill("Eastern Towhee\nWood Thrush\n<b>Chainsaw</b>")
    expect(page.get_by_text("BirdNET is ready")).to_be_visible(timeout=180_000)
    page.get_by_label("Look up a species").fill("black throated green")
    expect(page.get_by_role("button", name="Setophaga virens")).to_be_visible()
    check_page(page, "project")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Species and other sounds")).to_have_value(re.compile("Black-throated Green Warbler"))
    page.get_by_role("button", name="Make the project").click()

    (tmp_path / "notes.wav").write_text("Battery changed at noon.")
    page.get_by_label("Choose files").set_input_files(
        [*sorted(shared_data.glob("powdermill/*.mp3")), tmp_path / "notes.wav"]
    )
    expect(page.locator("#status")).to_contain_text("10 min", timeout=180_000)
    expect(page.locator("#status")).to_contain_text("1 file failed")
    check_page(page, "overview")
    page.get_by_role("link", name="Start labelling").click()

    def answer_clip(*keys, answered):
        expect(page.locator(".clip:visible .spectrogram-plot[aria-busy=false]")).to_be_visible()
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator(".answer-count")).to_contain_text(f"answered {answered} clip")

    expect(page.locator(".clip:visible .spectrogram-plot[aria-busy=false]")).to_be_visible()
    expect(page.locator(".clip")).to_have_count(2)
    check_page(page, "queue")
    answer_clip("1", "2", "Enter", answered=1)
    answer_clip("n", answered=2)
    answer_clip("z", answered=1)
    answer_clip("Shift+Digit3", "Enter", answered=2)
    answer_clip("s", answered=2)
    answer_clip("n", answered=3)

    def download_csv(kind):
        page.get_by_label(kind).check()
        with page.expect_download() as started_download:
            page.get_by_role("button", name="Download").click()
        return list(csv.DictReader(started_download.value.path().read_text("utf-8-sig").splitlines()))

    page.goto("/projects/1/export")
    annotations = {(row["label"], row["sure"], row["author"]) for row in download_csv("Annotations (CSV)")}
    assert annotations == {
        ("Eastern Towhee", "TRUE", "Ana"),
        ("Wood Thrush", "TRUE", "Ana"),
        ("<b>Chainsaw</b>", "FALSE", "Ana"),
    }
    assert len(download_csv("Reviews (CSV)")) == 3 * 4
