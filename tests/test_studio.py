"""The studio in a real browser. No test may see a console error, or a request to another host.

The tests are in a module for each subject. They are collected here so that they share one process, and so one server.
"""

import pytest

pytest.register_assert_rewrite("studio_editing", "studio_exchange", "studio_models", "studio_takes")

# ruff: noqa: E402, F403
from PIL import Image, ImageDraw
from studio_editing import *
from studio_exchange import *
from studio_host import running_host
from studio_models import *
from studio_photo import GREEN, RED, SIZE
from studio_takes import *
from studio_visitor import Visitor, running_studio

from pipelines.scene import Scene
from pipelines.scene.project import save_project


@pytest.fixture(scope="module")
def host():
    with running_host() as running:
        yield running


@pytest.fixture(scope="module")
def studio(host):
    with running_studio(**host[1], JOSTLE_YES="") as running:
        yield running


@pytest.fixture
def visit(browser, studio):
    visitors = []

    def new(**options):
        visitors.append(Visitor(browser, studio[0], **options))
        return visitors[-1]

    yield new
    for visitor in visitors:
        visitor.page.context.close()
    assert [fault for visitor in visitors for fault in visitor.faults] == []


@pytest.fixture(scope="module")
def photo(tmp_path_factory):
    """Upright it is 300x400, with a green and a red disc. It is stored on its side."""
    file = tmp_path_factory.mktemp("pictures") / "photo.jpg"
    image = Image.new("RGB", SIZE, (190, 190, 190))
    ImageDraw.Draw(image).circle(GREEN, 35, fill=(10, 110, 40))
    ImageDraw.Draw(image).circle(RED, 30, fill=(200, 30, 30))
    exif = Image.Exif()
    exif[0x0112] = 6
    image.rotate(90, expand=True).save(file, exif=exif, quality=95)
    return file


@pytest.fixture(scope="module")
def sticker(photo):
    """A blue disc, off centre in a transparent picture."""
    image = Image.new("RGBA", (200, 120))
    ImageDraw.Draw(image).circle((60, 60), 50, fill=(20, 20, 200, 255))
    image.save(photo.with_name("sticker.png"))
    return photo.with_name("sticker.png")


@pytest.fixture
def open_scene(visit, photo, sticker, tmp_path):
    """Opens a scene with the sticker in it, as a project."""

    def opened(ball=None, *, visitor=None, **keys):
        item = {"name": "ball", "image": sticker, "at": [150, 100], "width": 60, **(ball or {})}
        save_project(Scene(background=photo, objects=[item], **keys), tmp_path / "given.jostle")
        visitor = visitor or visit()
        visitor.size = SIZE
        visitor.give("Open", tmp_path / "given.jostle")
        visitor.page.locator(".track img").wait_for()
        return visitor

    return opened
