"""The studio, worked in real Chromium. Memory is the server's and its worker's, without the browser's."""

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from benchmarks.everywhere import jobs
from benchmarks.everywhere.bench import Bench, Costs, Row, Visitor
from benchmarks.everywhere.inputs import Job
from benchmarks.everywhere.jobs import HUGE_PHOTO, SMALL, SOME, USUAL
from benchmarks.everywhere.measuring import Cost, measured

_PATIENCE_SECONDS = 300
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


def _until(visitor: Visitor, selector: str, *, gone: bool = False) -> None:
    """Playwright's own waits look only now and then. Looking takes from the job, so this errs by up to a fiftieth."""
    began = time.monotonic()
    while bool(visitor.page.locator(selector).count()) == gone:
        if errors := visitor.page.locator(".notice.error").all_inner_texts():
            raise RuntimeError(errors[0])
        if (waited := time.monotonic() - began) > _PATIENCE_SECONDS:
            raise TimeoutError(selector)
        time.sleep(max(0.02, waited / 50))


def _timed(bench: Bench, *steps: Callable[[], object]) -> Cost:
    with measured(bench.studio[1]) as cost:
        for step in steps:
            step()
    return cost


@contextmanager
def _opened(bench: Bench, job: Job, *, stiffening: float = 1) -> Iterator[Visitor]:
    bench.prime(job)
    with bench.visit() as visitor:
        visitor.size = job.photo_size
        visitor.give("Open", bench.inputs.project(job, stiffening=stiffening))
        _until(visitor, ".track img")
        visitor.settle()
        yield visitor


def _render(visitor: Visitor) -> None:
    visitor.press("Render")
    _until(visitor, "video.photo")


def _rendered(bench: Bench, visitor: Visitor) -> Cost:
    """The take's score is waited for afterwards, or it would slow the next row."""
    cost = _timed(bench, lambda: _render(visitor))
    _until(visitor, "text=Tracking the objects", gone=True)
    return cost


def start(bench: Bench, _: Job) -> Costs:
    bench.close()
    bench.compile()
    assert bench.browser.is_connected()
    began = time.perf_counter()
    with measured(bench.studio[1]) as cost, bench.visit():
        seconds = time.perf_counter() - began
    return replace(cost, seconds=seconds), None


def photo_to_video(bench: Bench, job: Job) -> Costs:
    photo, (place, other) = bench.inputs.photo(job), bench.inputs.places(job)[:, :2]
    with bench.visit() as visitor:
        with measured(bench.studio[1]) as cost:
            visitor.open_photo(photo, job.photo_size)
            visitor.click(place)
            visitor.drag(place, (place + other) / 2)
            _render(visitor)
        _until(visitor, ".figure")
    return cost, None


def select(bench: Bench, job: Job) -> Costs:
    photo, (first, *others), clicks = bench.inputs.photo(job), bench.inputs.places(job)[:5, :2], []
    with bench.visit() as visitor:
        cold = _timed(bench, lambda: visitor.open_photo(photo, job.photo_size), lambda: visitor.click(first))
        with measured(bench.studio[1]) as warm:
            for count, place in enumerate(others, 2):
                on_screen = visitor.on_screen(place)
                visitor.page.locator(".outline.object").first.evaluate(WATCH_OUTLINES, count)
                visitor.page.mouse.click(*on_screen)
                clicks.append(visitor.page.evaluate("window.outlined"))
    return cold, replace(warm, seconds=statistics.median(clicks))


def preview(bench: Bench, job: Job) -> Costs:
    with _opened(bench, job) as visitor:
        visitor.press("thing 1")
        cold = _timed(bench, lambda: visitor.press("Jelly"), lambda: _until(visitor, ".preview img[src]"))
        changes = [_timed(bench, lambda: visitor.page.locator(".preview img").evaluate(NEW_FRAMES)) for _ in range(3)]
    return cold, sorted(changes, key=lambda cost: cost.seconds)[1]


def render(bench: Bench, job: Job) -> Costs:
    with _opened(bench, job) as visitor:
        return None, _rendered(bench, visitor)


def cancel(bench: Bench, job: Job) -> Costs:
    with _opened(bench, replace(job, frames=10 * job.frames)) as visitor:
        visitor.press("Render")
        _until(visitor, "img.live")
        return None, _timed(bench, visitor.button("Cancel").click, lambda: _until(visitor, ".status", gone=True))


def export(bench: Bench, job: Job) -> Costs:
    with _opened(bench, job) as visitor:
        _rendered(bench, visitor)
        visitor.page.get_by_label("As", exact=True).select_option("gif")
        return None, _timed(bench, lambda: visitor.download("Export", bench.out))


def compose(bench: Bench, job: Job) -> Costs:
    photo, thing = bench.inputs.photo(job), bench.inputs.foreground(job)
    with bench.visit() as visitor, measured(bench.studio[1]) as cost:
        visitor.open_photo(photo, job.photo_size)
        visitor.give("Drop in", thing)
        _until(visitor, ".track img")
        visitor.press("Plan")
        visitor.press("Make a plan")
        _until(visitor, "button:text-is('Apply')")
        _render(visitor)
    return cost, None


def generate(bench: Bench, job: Job) -> Costs:
    with bench.visit() as visitor:
        visitor.size = jobs.CLIP.size
        cold = _timed(bench, lambda: visitor.press("Pool"), lambda: _until(visitor, "img[alt='The photo']"))
        for x, y, _ in bench.inputs.places(replace(job, size=visitor.size)):
            visitor.drag((x, y), (x + 120, y - 150))
        return cold, _rendered(bench, visitor)


def score(bench: Bench, job: Job) -> Costs:
    video = bench.inputs.video(job)
    with bench.visit() as visitor:
        visitor.tab("Compare")
        visitor.button("Add videos").wait_for()
        with measured(bench.studio[1]) as cost:
            with visitor.page.expect_file_chooser() as chooser:
                visitor.button("Add videos").click()
            chooser.value.set_files([video, video])
            _until(visitor, ".ranking td")
    return cost, None


def convert(bench: Bench, job: Job) -> Costs:
    with _opened(bench, job) as visitor:
        visitor.press("Tracks")
        choice = visitor.page.get_by_role("button", name="kjnodes")
        return _timed(bench, lambda: visitor.download(choice, bench.out)), None


def fit(bench: Bench, job: Job) -> Costs:
    video = bench.fitting(job)
    with _opened(bench, job, stiffening=jobs.TOO_STIFF) as visitor:
        visitor.press("thing 2")
        visitor.press("Fit…")
        steps = lambda: visitor.give("Choose a video…", video), lambda: _until(visitor, "text=The fit of thing 2")
        return None, _timed(bench, *steps)


def open_project(bench: Bench, job: Job) -> Costs:
    project = bench.inputs.project(job)
    with bench.visit() as visitor:
        return _timed(bench, lambda: visitor.give("Open", project), lambda: _until(visitor, ".track img")), None


def save_project(bench: Bench, job: Job) -> Costs:
    with _opened(bench, job) as visitor:
        return _timed(bench, lambda: visitor.download("Save", bench.out)), None


ROWS = [
    Row("Start", USUAL, start, "The command to a usable page"),
    Row("Render", replace(USUAL, grain=5), photo_to_video, "A 1920x1080 photo, a click and a drag, to its video"),
    Row("Select", replace(SOME, grain=6), select, "1920x1080"),
    Row("Select", replace(HUGE_PHOTO, grain=6), select, "48 megapixels"),
    *(
        Row("Open a project", job, open_project, note)
        for job, note in ((USUAL, "{job}"), (HUGE_PHOTO, jobs.OF_A_HUGE_PHOTO))
    ),
    *(
        Row("Save a project", job, save_project, note)
        for job, note in ((USUAL, "{job}"), (HUGE_PHOTO, jobs.OF_A_HUGE_PHOTO))
    ),
    *(Row("Preview", job, preview) for job in (USUAL, SOME)),
    Row("Render", USUAL, render),
    Row("Render", jobs.SAND, render, jobs.WITH_SAND),
    Row("Export", SMALL, export, "{job}, as a GIF"),
    Row("Score", SMALL, score, "{job}, video against video"),
    Row("Convert", SMALL, convert, "A drawn path, to KJNodes"),
    Row("Fit", jobs.FIT, fit),
    Row("Cancel", USUAL, cancel, "A render at 1920x1080"),
    Row("Generate", jobs.CLIP, generate),
    Row("Motion engine", jobs.MOTION, render),
    Row("Compose", replace(USUAL, grain=7), compose, "1024x768 into 1920x1080, planned and rendered"),
]
