"""One person on the queue page, which holds the next clip before the present one is answered."""

import shutil

from playwright.sync_api import sync_playwright

from tests.support.api_user import PASSWORD

_CLIPS = 20
_LISTEN_MS = 4000
# From the key press to the end of the first frame that shows the next clip's complete spectrogram.
_TIME_NEXT_ANSWER = """() => {
  const before = document.querySelector(".clip.current");
  window.waited = new Promise((resolve) => addEventListener("keydown", ({ timeStamp }) => {
    const look = () => {
      const plot = document.querySelector(".clip.current .spectrogram-plot[aria-busy=false]");
      if (plot && !before.contains(plot)) setTimeout(() => resolve(performance.now() - timeStamp));
      else requestAnimationFrame(look);
    };
    requestAnimationFrame(look);
  }, { once: true, capture: true }));
}"""


def measure_page_answers(url: str, name: str, project_id: int) -> list[float]:
    """Return each answer-to-next-clip time in ms."""
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--mute-audio"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(base_url=url, viewport={"width": 1280, "height": 800})
        page.request.post("/login", form={"name": name, "password": PASSWORD})
        page.goto(f"/projects/{project_id}/queue")
        times_ms = []
        for _ in range(_CLIPS):
            page.wait_for_selector(".clip.current")
            page.wait_for_timeout(_LISTEN_MS)
            page.evaluate(_TIME_NEXT_ANSWER)
            page.keyboard.press("n")
            times_ms.append(page.evaluate("window.waited"))
        return times_ms
