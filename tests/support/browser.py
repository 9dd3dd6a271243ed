"""Checks that every browser test shares."""

from contextlib import contextmanager
from pathlib import Path

import pytest

_AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
# Playwright can click sooner than a person, before htmx has started. A click that cannot land is tried again.
NO_CLICKS_UNTIL_LOADED = """{
  const sheet = new CSSStyleSheet();
  sheet.replaceSync("* { pointer-events: none !important }");
  document.adoptedStyleSheets = [sheet];
  addEventListener("load", () => (document.adoptedStyleSheets = []));
}"""


def watch_for_errors(page):
    """Collect script errors and what the console calls one in `page.errors`. A test that expects some clears it."""
    page.errors = []
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("console", lambda message: page.errors.append(message.text) if message.type == "error" else None)


def find_accessibility_violations(page):
    if not _AXE.exists():
        pytest.skip("needs axe-core: run `npm ci`")
    page.evaluate(_AXE.read_text() + ";0")
    violations = page.evaluate("axe.run({preload: false}).then((result) => result.violations)")
    return [
        f"{violation['id']}: {[node['target'] for node in violation['nodes'][:3]]}"
        for violation in violations
        if violation["impact"] in ("serious", "critical")
    ]


@contextmanager
def delay_requests(page, url, *, then=lambda route: route.continue_()):
    """Delay the requests to `url` until the block ends."""
    delayed, is_delaying = [], True
    page.route(url, lambda route: delayed.append(route) if is_delaying else then(route))
    yield
    is_delaying = False
    for route in delayed:
        then(route)


def send_second_click(page):
    """Send the second click of a double click, to the element that is now under the mouse."""
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
