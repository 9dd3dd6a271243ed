"""Drive a page's spectrogram through screenshots, the mouse and the keyboard."""

import io
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from tests.support.audio import encode_wav, synthesize_tones
from tests.support.servers import wait_until

RATE = 22_050
LOW_TONE, HIGH_TONE = (2.0, 2.6, 2000), (5.0, 5.4, 7000)


def create_two_tone_project(server, *, duration_s=12, labels=("Wren", "Robin")):
    ana = server.create_user()
    project_id = ana.create_project(labels)
    recording_id = ana.upload(project_id, encode_wav(synthesize_tones(duration_s, LOW_TONE, HIGH_TONE)))
    return SimpleNamespace(server=server, ana=ana, project_id=project_id, path=f"/recordings/{recording_id}")


class SpectrogramDriver:
    def __init__(self, page):
        self.page = page
        self.element = page.locator(".spectrogram-plot:visible")
        self.wait_until_painted()

    def wait_until_painted(self):
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        expect(self.element).to_have_attribute("aria-busy", "false")

    def wait_until_saved(self):
        expect(self.page.locator(".save-status")).to_have_text("Saved")

    def to_page_point(self, x_fraction, y_fraction):
        """Convert fractions of the plot's width and height to page coordinates."""
        box = self.element.bounding_box()
        return box["x"] + x_fraction * box["width"], box["y"] + y_fraction * box["height"]

    def click(self, x_fraction, y_fraction):
        self.page.mouse.click(*self.to_page_point(x_fraction, y_fraction))

    def drag(self, left, top, right, bottom):
        self.page.mouse.move(*self.to_page_point(left, top))
        self.page.mouse.down()
        self.page.mouse.move(*self.to_page_point(right, bottom), steps=2)
        self.page.mouse.up()

    def capture_pixels(self):
        self.wait_until_painted()
        return np.asarray(Image.open(io.BytesIO(self.element.screenshot())).convert("L"), float)

    def find_brightest_region(self):
        """Return the left, vertical centre and right of the brightest region in a screenshot, as fractions."""
        pixels = self.capture_pixels()
        pixels[:3] = pixels[-3:] = pixels[:, :3] = pixels[:, -3:] = 0  # the page shows at the rounded corners
        rows, columns = np.nonzero(pixels > 0.93 * pixels.max())
        height, width = pixels.shape
        return columns.min() / width, (rows.mean() + 0.5) / height, (columns.max() + 1) / width

    def evaluate_script(self, expression):
        """Evaluate an expression on the page's `spectrogram`, `boxes` and `labels`."""
        return self.page.evaluate(
            "import('/static/workspace/context.js').then(({whenWorkspace}) => new Promise((done) => "
            f"whenWorkspace(({{spectrogram, boxes, labels}}) => done({expression}))))"
        )

    def review_view(self):
        """Press `r` once the view has been on screen for the minimum time."""
        self.wait_until_painted()
        self.page.wait_for_timeout(350)
        self.press("r")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)


def ignore_failed_requests(page):
    """For a test that makes requests fail, which the browser itself reports in the console."""
    page.errors[:] = [error for error in page.errors if "Failed to load resource" not in error]


@contextmanager
def hold_request(page, url, **response):
    """Block the next request to `url` until the context exits, then forward it or fulfil it with `response`."""
    routes = []
    page.route(url, lambda route: routes.append(route), times=1)
    yield
    # Playwright runs handlers only during a call into it.
    wait_until(lambda: page.evaluate("0") or routes, f"a request for {url}")
    if response:
        routes[0].fulfill(**response)
    else:
        routes[0].continue_()


def rename_label(person, project_id, old, new):
    [label] = (label for label in person.items(f"/projects/{project_id}/labels") if label["name"] == old)
    person.patch(f"/labels/{label['id']}", name=new)
