"""A running studio, and a visitor who works it with real pointer input. The studio's benchmark uses them too."""

import json
import os
import socket
import subprocess
import sys
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from playwright.sync_api import expect

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
PATIENCE_MS = 300_000  # A first run downloads a model and compiles kernels.


@contextmanager
def running_studio(**settings):
    """Yields its address and its process. `settings` are added to its environment."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, Path(__file__).parents[1] / "app.py", "--port", str(port)]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | settings) as server:
        try:
            assert f"http://127.0.0.1:{port}/" in server.stdout.readline()
            yield f"http://127.0.0.1:{port}/", server
        finally:
            workers = server.children()
            server.terminate()
            with suppress(psutil.Error):
                psutil.wait_procs(workers, 30)  # They save their compiled kernels on the way out.


class Visitor:
    """Places are in the pixels of the picture on the stage, which is `size` large."""

    def __init__(self, browser, address, *, viewport=(1280, 720), **options):
        self.page = browser.new_page(viewport={"width": viewport[0], "height": viewport[1]}, **options)
        self.size, self.faults = None, []
        self.page.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS // 5)
        own = (address, "data:", "blob:")
        self.page.on("request", lambda request: request.url.startswith(own) or self.faults.append(request.url))
        self.page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        self.page.on("pageerror", lambda error: self.faults.append(error.stack))
        self.page.goto(address)
        self.button("Choose a photo").wait_for()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True).first

    def press(self, name):
        self.button(name).click()
        self.draw()

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def type(self, label, value):
        self.page.get_by_label(label, exact=True).fill(str(value))
        self.page.get_by_label(label, exact=True).blur()

    def give(self, button, *files):
        with self.page.expect_file_chooser() as chooser:
            self.button(button).click()
        chooser.value.set_files(files)
        self.settle()

    def carrying(self, file, name):
        """What a drop or a paste of the file holds."""
        script = """([bytes, name]) => {
            const data = new DataTransfer();
            data.items.add(new File([new Uint8Array(bytes)], name));
            return data;
        }"""
        return self.page.evaluate_handle(script, [list(file.read_bytes()), name])

    def open_photo(self, file, size):
        self.size = size
        self.give("Choose a photo", file)
        self.page.get_by_alt_text("The photo").wait_for()
        self.settle()

    def draw(self):
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def settle(self):
        """Waits until the page waits for nothing, and the sketch has stopped playing."""
        self.draw()
        self.page.locator(".stage .status").wait_for(state="detached")
        if not self.page.locator("video.photo").count():
            self.page.locator(".transport [aria-label=Pause]").wait_for(state="detached")

    def on_screen(self, point):
        box = self.page.get_by_alt_text("The photo").bounding_box()
        return box["x"] + point[0] * box["width"] / self.size[0], box["y"] + point[1] * box["height"] / self.size[1]

    def click(self, point):
        self.page.mouse.click(*self.on_screen(point))
        self.settle()

    def drag(self, *points):
        self.drag_on_screen(*map(self.on_screen, points))

    def drag_on_screen(self, first, *others):
        self.page.mouse.move(*first)
        self.page.mouse.down()
        for place in others:
            self.page.mouse.move(*place, steps=3)
        self.page.mouse.up()
        self.settle()

    def middle_of(self, locator):
        box = locator.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def render(self):
        self.press("Render")
        self.page.locator("video.photo, .notice.error").first.wait_for()
        expect(self.page.locator(".notice.error")).to_have_count(0)

    def download(self, button, folder):
        with self.page.expect_download() as download:
            (self.button(button) if isinstance(button, str) else button).click()
        file = Path(folder, download.value.suggested_filename)
        download.value.save_as(file)
        return file

    def scene(self):
        """The scene as Save gives it."""
        with self.page.expect_download() as download:
            self.button("Save").click()
        with zipfile.ZipFile(download.value.path()) as project:
            return json.loads(project.read("scene.json"))
