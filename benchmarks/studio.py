"""How long the studio keeps a visitor waiting, measured in real Chromium. Needs the `dev` extra.

python benchmarks/studio.py [--runs N]

Kernels and the model are taken to be on disk: one whole visit comes first, and is not counted. Each visit gets a
photo that no cache has seen.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import Browser, sync_playwright
from skimage import data

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]

from studio_visitor import BROWSERS, Visitor, running_studio  # noqa: E402

SIZE = (1920, 1280)
COINS = np.array([(114, 266), (212, 194), (271, 119), (215, 51), (46, 124)]) / (384, 303) * SIZE
# Timed in the page, since asking it from outside every few milliseconds takes a core from the model.
WATCH_OUTLINES = """(outline, count) => {
    const root = outline.getRootNode();
    window.outlined = new Promise((done) => {
        let pressed;
        addEventListener("pointerdown", (event) => (pressed = event.timeStamp), { capture: true, once: true });
        const observer = new MutationObserver(() => {
            if (root.querySelectorAll(".outline.object").length < count) return;
            observer.disconnect();
            requestAnimationFrame(() => done((performance.now() - pressed) / 1000));
        });
        observer.observe(root, { childList: true, subtree: true, attributes: true });
    });
}"""
NEW_FRAMES = """(image) => new Promise((done) => {
    let [wentStale, frames] = [false, new Set()];
    const look = () => {
        wentStale ||= image.classList.contains("stale");
        if (wentStale && !image.classList.contains("stale")) frames.add(image.src);
        frames.size > 2 ? done() : requestAnimationFrame(look);
    };
    const slider = image.getRootNode().querySelector("[aria-label=Stiffness]");
    slider.stepUp(5);
    slider.dispatchEvent(new Event("input"));
    look();
})"""


def visit(browser: Browser, folder: Path) -> dict[str, list[float]]:
    seconds: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def timed(name: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        seconds[name].append(time.perf_counter() - began)

    def until(selector: str, count: int = 1) -> None:
        """Playwright's own waits look only now and then."""
        while visitor.page.locator(selector).count() != count:
            visitor.page.wait_for_timeout(10)

    photo = np.array(Image.fromarray(data.coins()).convert("RGB").resize(SIZE))
    photo[:16, :16] = np.random.default_rng().integers(0, 256, 3)
    Image.fromarray(photo).save(folder / "photo.jpg", quality=92)
    began = time.perf_counter()
    with running_studio() as (address, _):
        visitor = Visitor(browser, address)
        seconds["the command to a usable page"].append(time.perf_counter() - began)
        with timed("a photo to its video: one click, one drag, 80 frames at 1920x1280"):
            with timed("a photo chosen at once, until it is read"):
                visitor.open_photo(folder / "photo.jpg", SIZE)
            visitor.click(COINS[0])
            visitor.drag(COINS[0], COINS[0] + (300, -60))
            visitor.render()
        until(".figure")
        visitor.press("Back to the scene")
        for count, coin in enumerate(COINS[1:], 2):
            place = visitor.on_screen(coin)
            outline = visitor.page.locator(".outline.object").first
            outline.evaluate(WATCH_OUTLINES, count)
            visitor.page.mouse.click(*place)
            seconds["a selection click to its outline"].append(visitor.page.evaluate("window.outlined"))
        for _ in COINS[1:]:
            visitor.press("Undo")
        visitor.press("Object 1")
        visitor.press("Jelly")
        until(".preview img[src]")
        for _ in range(3):
            with timed("a slider change to three moving frames"):
                visitor.page.locator(".preview img").evaluate(NEW_FRAMES)
        visitor.press("Render")
        until("img.live")
        with timed("Cancel to the job's end"):
            visitor.button("Cancel").click()
            until(".status", 0)
        visitor.page.context.close()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=next(filter(None, map(shutil.which, BROWSERS)), None))
        visits = [visit(browser, Path(folder)) for _ in range(1 + runs)][-runs:]
    for name in visits[0]:
        seconds = [value for each in visits for value in each[name]]
        print(f"{statistics.median(seconds):6.2f} s (at most {max(seconds):.2f})  {name}")


if __name__ == "__main__":
    main()
