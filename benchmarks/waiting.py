"""How long a user waits in the browser: for the charts, for new rows, and for an export."""

import statistics
import subprocess
import sys
import tempfile
import time

import harness

sys.path.insert(0, str(harness.ROOT / "tests" / "browser"))
import driver

CORPUS = harness.DATA / "zh" / "hongloumeng.txt"
SENTENCE = "宝玉笑道研究生命科学的人都爱北京天安门"
# Timed inside the page, from the user's event to the frame after the change.
STOPWATCH = """([event, selector, count]) => {
    window.stopwatch = new Promise(resolve => document.addEventListener(event, () => {
        const began = performance.now();
        const look = () => document.querySelectorAll(selector).length >= count
            ? resolve((performance.now() - began) / 1000) : requestAnimationFrame(look);
        look();
    }, {once: true, capture: true}));
}"""


def click_to_charts(page: object, url: str, choosing: float = 0, looking: float = 3) -> float:
    """A user takes `choosing` seconds to find a file, and `looking` to look at its preview."""
    page.goto(url)
    page.locator("input[type=file]").wait_for(state="attached")
    time.sleep(choosing)
    driver.upload(page, CORPUS)
    driver.button(page, "Train and compare").wait_for()
    time.sleep(looking)
    page.evaluate(STOPWATCH, ["click", ".stColumn .barlayer:has(.point)", 3])
    driver.button(page, "Train and compare").click()
    seconds = page.evaluate("window.stopwatch")
    driver.settle(page)
    return seconds


def hasty_visit(browser: object) -> float:
    """The click comes as soon as the button does, so little has been trained ahead of it."""
    with tempfile.TemporaryDirectory() as home, driver.Server(home) as server:
        page = driver.new_page(browser)
        seconds = click_to_charts(page, server.url, choosing=5, looking=0)
        page.context.close()
    return seconds


def first_visit(browser: object) -> float:
    """As on a fresh install, no kernel is compiled yet."""
    with tempfile.TemporaryDirectory() as home, driver.Server(home, NUMBA_CACHE_DIR=home) as server:
        page = driver.new_page(browser)
        seconds = click_to_charts(page, server.url, choosing=10)
        page.context.close()
    return seconds


def visit(browser: object) -> tuple[float, list[float], float]:
    """Time one visit, with a new server, workspace and browser cache."""
    with tempfile.TemporaryDirectory() as home, driver.Server(home) as server:
        page = driver.new_page(browser)
        click = click_to_charts(page, server.url)
        driver.type_sentence(page, SENTENCE[0])
        keystrokes = []
        for end in range(2, len(SENTENCE) + 1):
            page.evaluate(STOPWATCH, ["input", f'.tl-rows[data-text="{SENTENCE[:end]}"]', 1])
            page.keyboard.insert_text(SENTENCE[end - 1])
            keystrokes.append(page.evaluate("window.stopwatch"))
            time.sleep(0.2)  # A user's pace of typing.
        page.evaluate(STOPWATCH, ["click", ".tl-success", 1])
        driver.button(page, "Export it").click()
        export = page.evaluate("window.stopwatch")
        page.context.close()
    return click, keystrokes, export


if __name__ == "__main__":
    harness.start()
    subprocess.run([sys.executable, "-c", harness.COMPILE], check=True)
    with driver.chromium() as chromium:
        visits = [visit(chromium) for _ in range(3)]
        hasty = [hasty_visit(chromium) for _ in range(3)]
        first = [first_visit(chromium) for _ in range(3)]
    waits = {
        "Click to charts": [click for click, _, _ in visits],
        "The same on a fresh install": first,
        "The same with no look at the preview": hasty,
        "Click to a verified export": [export for _, _, export in visits],
        "Keystroke to new rows": [wait for _, keystrokes, _ in visits for wait in keystrokes],
    }
    rows = (
        (name, len(times), statistics.median(times), max(times)) for name, times in waits.items()
    )
    harness.table(f"In Chromium, {CORPUS.name}", ["Wait", "Tries", "Median, s", "Slowest, s"], rows)
