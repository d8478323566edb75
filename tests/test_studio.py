"""The studio's gestures without a browser, and then the whole page in a real one."""

import io
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect, sync_playwright

from app import actions
from app.draft import Draft
from app.preview import draw_stage, object_at
from pipelines.errors import InputError
from pipelines.scene import Scene, load_scene

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
PATIENCE_MS = 600_000  # A first run downloads a model and compiles kernels.


@pytest.fixture
def photo(tmp_path):
    """Upright it is 300x400, with a green disc at (90, 300). It is stored on its side."""
    image = Image.new("RGB", (300, 400), (190, 190, 190))
    ImageDraw.Draw(image).circle((90, 300), 40, fill=(10, 110, 40))
    exif = Image.Exif()
    exif[0x0112] = 6
    image.rotate(90, expand=True).save(tmp_path / "photo.jpg", exif=exif, quality=95)
    return str(tmp_path / "photo.jpg")


@pytest.fixture
def sticker(tmp_path):
    image = Image.new("RGBA", (200, 120))
    ImageDraw.Draw(image).circle((60, 60), 50, fill=(20, 20, 200, 255))
    image.save(tmp_path / "sticker.png")
    return str(tmp_path / "sticker.png")


def test_an_example_opens_as_it_is(tmp_path):
    scene = actions.open_example(Draft(), "jelly", tmp_path).scene()
    original = load_scene(tmp_path / "jelly" / "scene.json")
    assert scene == original.model_copy(update={"view": original.pitch_degrees})


def test_an_object_dropped_first_is_placed_sized_and_sent(photo, sticker):
    draft = actions.set_background(actions.drop_object(Draft(), sticker), photo)
    draft = actions.click_stage(draft, actions.PLACE, (640, 320))  # The stage shows the photo at 960x1280.
    draft = actions.set_material(actions.set_width(draft, 20), "jelly")
    assert draw_stage(draft).getpixel((640, 320))[2] > 150 > draw_stage(draft).getpixel((640, 320))[1]
    assert (object_at(draft, (228, 100)), object_at(draft, (233, 100))) == (draft.chosen, None)

    (item,) = actions.click_stage(draft, actions.SEND, (960, 1280)).scene().objects
    assert (item.width, item.material.preset) == (60, "jelly")
    assert np.allclose(np.array(item.path)[:, 1:], [(200, 100), (300, 400)], atol=0.2)


def test_clicking_an_object_again_chooses_it_and_adds_nothing(photo, sticker):
    draft = actions.drop_object(actions.set_background(Draft(), photo), sticker)
    draft = actions.click_stage(actions.drop_object(draft, sticker), actions.PLACE, (100, 1000))
    draft = actions.click_stage(draft, actions.SELECT, (480, 320))
    assert (len(draft.objects), draft.chosen.name) == (2, "dropped 1")
    assert [item.name for item in draft.remove().objects] == ["dropped 2"]


def test_a_scene_with_parts_shows_them_all_and_keeps_the_fixed_one_fixed(photo, tmp_path):
    parts = []
    for left, material in ((0, "foliage"), (200, "fixed")):
        mask = Image.new("L", (300, 400))
        mask.paste(255, (left, 0, left + 100, 400))
        mask.save(tmp_path / f"{material}.png")
        parts.append({"select": {"mask": tmp_path / f"{material}.png"}, "material": material})
    draft = actions.set_material(Draft.of(Scene(background=photo, objects=[{"parts": parts}])), "jelly")
    assert [material.preset for material in draft.chosen.materials] == ["jelly", "fixed"]
    assert [object_at(draft, (x, 200)) for x in (50, 150, 250)] == [draft.chosen, None, draft.chosen]


def test_a_gesture_that_comes_too_early_says_what_to_do(photo):
    with pytest.raises(InputError, match="drop a background"):
        Draft().scene()
    draft = actions.set_background(Draft(), photo)
    with pytest.raises(InputError, match="Click an object"):
        draft.scene()
    with pytest.raises(InputError, match="Select an object"):
        actions.click_stage(draft, actions.SEND, (1, 1))
    with pytest.raises(InputError, match="Only a dropped object"):
        draft.add("object", select={"point": (1, 1)}).place((2, 2))


@pytest.fixture
def browser():
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None:
        pytest.skip(f"none of {', '.join(BROWSERS)} is on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def address():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, Path(__file__).parents[1] / "app.py", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert f"http://127.0.0.1:{port}/" in server.stdout.readline()
            yield f"http://127.0.0.1:{port}/"
        finally:
            server.terminate()


def click_stage(page, x, y):
    """At a point of the 300x400 photo, which is shown at full height in the middle of the stage."""
    stage = page.locator("#stage img")
    page.wait_for_function("image => image.complete", arg=stage.element_handle())
    before, box = stage.get_attribute("src"), stage.bounding_box()
    zoom = box["height"] / 400
    page.mouse.click(box["x"] + box["width"] / 2 + (x - 150) * zoom, box["y"] + y * zoom)
    expect(stage).not_to_have_attribute("src", before, timeout=PATIENCE_MS)
    return Image.open(io.BytesIO(page.request.get(stage.get_attribute("src")).body())).resize((300, 400))


def test_from_two_pictures_to_a_video_in_a_browser(browser, address, photo, sticker):
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.set_default_timeout(60_000)
    expect.set_options(timeout=60_000)
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", errors.append)
    page.goto(address)

    page.locator("#background input").set_input_files({"name": "a&amp;.png", "mimeType": "image/png", "buffer": b"no"})
    expect(page.get_by_text("a&amp;.png: not a picture")).to_be_visible()
    expect(page.locator("#background")).to_contain_text("Drop File Here")

    page.locator("#background input").set_input_files(photo)
    stage = click_stage(page, 90, 300)
    assert stage.getpixel((90, 300))[2] > 75, "the disc is tinted"
    assert np.allclose(stage.getpixel((200, 100)), 190, atol=4), "the rest is not"
    page.get_by_label("Send the object there").check()
    click_stage(page, 200, 300)

    page.locator("#foreground input").set_input_files(sticker)
    expect(page.get_by_label("Place the dropped object")).to_be_checked()
    stage = click_stage(page, 220, 150)
    assert stage.getpixel((220, 150))[0] < 100, "the sticker is there"
    assert np.allclose(stage.getpixel((186, 116)), 190, atol=8), "and its corners are clear"
    page.get_by_label("rubber").check()

    page.get_by_role("button", name="Render").click()
    page.wait_for_function("document.querySelector('#video video')?.currentTime > 0", timeout=PATIENCE_MS)
    assert page.locator("#video video").evaluate("video => [video.videoWidth, video.videoHeight]") == [300, 400]
    page.get_by_role("tab", name="Still").click()
    page.wait_for_function("document.querySelector('#still img')?.naturalHeight == 400")
    assert [url for url in requests if not url.startswith((address, "data:", "blob:"))] == []
    assert errors == []
    assert page.request.get(f"{address}gradio_api/info").json()["named_endpoints"] == {}

    stranger = browser.new_page()
    stranger.goto(address)
    stranger.get_by_role("button", name="Render").click()
    expect(stranger.get_by_text("drop a background first")).to_be_visible()
