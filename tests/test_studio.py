"""The studio in a real browser. No test may see a console error, or a request to another host."""

import json
import re
import time

import av
import numpy as np
import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect
from studio_host import MARKUP, running_host
from studio_visitor import Visitor, running_studio

from pipelines.media import read_picture
from pipelines.scene import Scene
from pipelines.scene.project import open_project, save_project

SIZE = (300, 400)
GREEN, RED = (70, 320), (230, 200)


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


def frames_of(video):
    with av.open(str(video)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def centre_of_colour(frame, channel):
    others = np.delete(frame, channel, axis=2).max(axis=2).astype(int)
    return np.argwhere(frame[..., channel] > others + 45).mean(axis=0)[::-1]


def test_two_paths_are_drawn_rendered_scored_and_compared(visit, photo, tmp_path):
    visitor = visit()
    visitor.open_photo(photo, SIZE)
    visitor.click((150, 40))
    expect(visitor.button("Select it anyway")).to_be_visible()
    visitor.click(GREEN)
    visitor.drag(GREEN, (120, 300), (200, 310))
    end = visitor.middle_of(visitor.page.get_by_title("Object 1: end"))
    ruler = visitor.page.get_by_label("Ruler").bounding_box()
    visitor.drag_on_screen(end, (ruler["x"] + ruler["width"] * 15 / visitor.scene().get("frames", 80), end[1]))
    visitor.drag((190, 160), (270, 240))
    visitor.press("Path")
    visitor.click((180, 100))
    visitor.type("Seconds", 1)
    visitor.render()

    frames = frames_of(visitor.download("Download the video", tmp_path))
    assert (len(frames), frames[0].shape) == (30, (400, 300, 3))
    assert np.allclose([centre_of_colour(frames[-1], channel) for channel in (1, 0)], [(200, 310), (180, 100)], atol=5)
    assert float(visitor.page.locator(".figure b").inner_text().removesuffix("%")) < 2

    visitor.page.keyboard.press("Home")
    visitor.press("Use this frame")
    expect(visitor.page.get_by_role("heading", name="Still: frame 1", exact=True)).to_be_visible()
    still = read_picture(visitor.download("Download the still", tmp_path))
    assert np.allclose(centre_of_colour(still, 1), GREEN, atol=2)
    assert np.array_equal(still[:50], read_picture(photo)[:50]), "no codec has touched it"

    visitor.press("Send to Compare")
    expect(visitor.page.locator("#compare-players")).to_contain_text("Take 1")
    expect(visitor.page.locator("#compare-errors .js-plotly-plot")).to_be_visible()


def test_a_dropped_object_is_split_given_a_material_previewed_and_exported(visit, photo, sticker, tmp_path):
    visitor = visit()
    visitor.open_photo(photo, SIZE)
    x, y = visitor.on_screen((150, 80))
    visitor.page.locator(".stage").evaluate(
        "(stage, given) => stage.dispatchEvent(new DragEvent('drop', { ...given, bubbles: true, composed: true }))",
        {"dataTransfer": visitor.carrying(sticker, "<b>ball.png"), "clientX": x, "clientY": y},
    )
    expect(visitor.page.get_by_label("Name")).to_have_value("<b>ball")
    visitor.type("Seconds", 0.25)

    visitor.press("Split off a part")
    visitor.size = (200, 120)
    visitor.drag((10, 10), (110, 110))
    visitor.press("Erase")
    visitor.drag((5, 100), (115, 100))
    visitor.press("Done")
    visitor.press("Jelly")
    visitor.page.get_by_label("Stiffness").click(position={"x": 40, "y": 9})
    expect(visitor.page.locator(".preview img:not(.stale)")).to_have_attribute("src", re.compile("^data"))
    (item,) = visitor.scene()["objects"]
    assert np.allclose(item["at"], (150, 80), atol=2)
    assert "material" not in item["parts"][0]
    assert item["parts"][1]["material"]["preset"] == "jelly"
    assert item["parts"][1]["material"]["youngs_modulus"] < 3000
    assert item["parts"][1]["select"]["brush"][0]["erase"]

    visitor.render()
    frames = frames_of(visitor.download("Export", tmp_path))
    assert centre_of_colour(frames[-1], 2)[1] > centre_of_colour(frames[0], 2)[1] + 50, "it falls, in the GIF"


def test_placing_undoes_step_by_step_and_survives_a_reload(open_scene):
    visitor = open_scene({"pins": [[160, 100]]})
    scenes = [visitor.scene()]
    visitor.drag((150, 100), (120, 150), (100, 200))
    scenes.append(visitor.scene())
    visitor.drag((130, 230), (160, 260))
    visitor.drag_on_screen(visitor.middle_of(visitor.page.get_by_label("Rotate")), visitor.on_screen((250, 200)))
    visitor.press("Flip")
    last = visitor.scene()
    (item,) = last["objects"]
    assert np.allclose([*item["at"], item["width"], item["rotation"]], [100, 200, 120, 90], atol=3)
    assert item["flip"]
    assert np.allclose(item["pins"], [(100, 180)], atol=2), "its pin has gone along"

    visitor.page.reload()
    assert visitor.scene() == last
    for _ in range(3):
        visitor.page.keyboard.press("Control+z")
    assert visitor.scene() == scenes[1]
    visitor.press("Undo")
    assert visitor.scene() == scenes[0]
    for _ in range(4):
        visitor.press("Redo")
    assert visitor.scene() == last


def test_a_project_opens_elsewhere_with_every_key_that_it_had(open_scene, visit, tmp_path):
    ball = {"strings": [{"at": [150, 90], "to": [150, 0], "length": 120, "visible": False}], "path": [[1, 2], [30, 4]]}
    visitor = open_scene(ball | {"material": {"preset": "sand", "strength": 0}}, seed=2**63 + 1, prompt="x", fps=23.976)
    visitor.press("ball")
    visitor.type("Name", "constructor")
    saved = visitor.download("Save", tmp_path)

    other = visit()
    other.give("Open", saved)
    again = open_project(other.download("Save", tmp_path), tmp_path / "again")
    given = open_project(tmp_path / "given.jostle", tmp_path / "given")
    expected = given.model_dump_json().replace('"ball"', '"constructor"').replace("given", "again")
    assert json.loads(re.sub(r"[0-9a-f]{16}-", "", again.model_dump_json())) == json.loads(expected)


def test_points_and_the_timeline_edit_a_path_and_the_sketch_plays_as_the_engine_does(open_scene, tmp_path):
    there_and_back = [[0, 150, 100], [0.5, 250, 100], [1, 150, 100], [1.5, 150, 300]]
    visitor = open_scene({"path": there_and_back}, frames=90)
    visitor.press("ball")
    visitor.press("Path")
    visitor.click((150, 100))
    visitor.click((150, 100))  # Now the first of the two points that lie here.
    visitor.click((150, 100))
    visitor.drag((150, 100), (100, 60))
    visitor.drag((125, 180), (40, 180))
    visitor.click((250, 100))
    visitor.page.keyboard.press("Delete")
    expected = [[0, 150, 100], [1, 100, 60], [1.25, 40, 180], [1.5, 150, 300]]
    assert np.allclose(visitor.scene()["objects"][0]["path"], expected, rtol=0.03)

    visitor.press("Add a pause")
    visitor.press("Both")
    visitor.press("held")
    lane = visitor.page.get_by_label("Ruler").bounding_box()
    x, y = visitor.middle_of(visitor.page.get_by_title("ball: move").first)
    visitor.drag_on_screen((x, y), (x + lane["width"] / 6, y))
    scene = open_project(visitor.download("Save", tmp_path), tmp_path / "saved")
    (item,) = scene.objects
    assert (item.after, item.ease, item.path[0][0], item.path[-1][0]) == ("release", "in-out", 0.5, 2.4)

    path = scene.timed_path(item)
    for frame in (5, 21, 42, 55, 66):
        visitor.page.mouse.click(lane["x"] + lane["width"] * frame / 90, lane["y"] + 10)
        visitor.draw()
        place = [np.interp(frame / 30, path[:, 0], path[:, axis]) for axis in (1, 2)]
        sprite = visitor.middle_of(visitor.page.locator(".layers div img").last)
        assert np.allclose(sprite, visitor.on_screen(place), atol=1.5)


def test_the_handles_write_their_keys(open_scene):
    visitor = open_scene()
    strokes = {
        "Pin": [(140, 100)],
        "Hinge": [(150, 115)],
        "String": [(150, 85), (150, 10)],
        "Poke": [(170, 100), (220, 100)],
        "Camera": [(0, 0), (150, 200)],
        "Floor": [(20, 300), (20, 360)],
        "Light": [(150, 200), (264, 200)],
        "Ledge": [(10, 250), (120, 260)],
        "Wind": [(100, 300), (100, 240)],
        "Heat": [(50, 50), (80, 50)],
        "Water": [(10, 330), (290, 390)],
        "In front": [RED],
    }
    for tool, points in strokes.items():
        if tool == "Floor":
            visitor.tab("Compose")
        visitor.press(tool)
        visitor.settle()
        visitor.drag(*points)
    visitor.press("Frame")
    visitor.press("1:1")
    visitor.drag((150, 200), (150, 390))

    scene = visitor.scene()
    (item,) = scene["objects"]
    found = [
        (item["pins"], [(140, 100)]),
        (item["hinges"], [[(150, 115)]]),
        (item["strings"][0]["to"], (150, 10)),
        (np.divide(item["pokes"][0]["push"], 4), (50, 0)),
        ([*scene["camera"][1]["centre"], 10 * scene["camera"][1]["zoom"]], (75, 100, 20)),
        (scene["ground"]["y"], 360),
        ((scene["light"]["azimuth"], scene["light"]["elevation"]), (90, 10)),
        (scene["ledges"][0]["points"], [(10, 250), (120, 260)]),
        (scene["wind"]["direction"], 90),
        ([*scene["heat"][0]["at"], scene["heat"][0]["radius"]], (50, 50, 30)),
        (scene["water"]["region"], (10, 330, 290, 390)),
        (scene["in_front"][0]["point"], RED),
        ([*scene["crop"], *scene["size"]], (0, 100, 300, 400, 300, 300)),
    ]
    for value, expected in found:
        assert np.allclose(value, expected, atol=1.5)


def test_a_path_offers_what_it_crosses_and_tracks_go_out_and_in(open_scene, tmp_path):
    visitor = open_scene()
    visitor.press("Path")
    visitor.drag((150, 100), RED)
    visitor.press("Select it")
    visitor.settle()
    assert np.allclose(visitor.scene()["objects"][1]["select"]["point"], RED, atol=30)

    visitor.press("Tracks")
    file = visitor.download(visitor.page.get_by_role("button", name="kjnodes"), tmp_path)
    visitor.press("ball")
    visitor.press("Remove the path")
    visitor.press("Tracks")
    visitor.give("Import tracks…", file)
    expect(visitor.page.get_by_text("does not say its picture's size")).to_be_visible()
    visitor.press("Import")
    expect(visitor.page.get_by_text("1 of 1 tracks became paths")).to_be_visible()
    path = np.array(visitor.scene()["objects"][0]["path"])
    assert np.allclose(path[[0, -1], 1:], [(150, 100), RED], atol=1.5)


@pytest.mark.parametrize(("size", "viewport"), [((24, 18), (1500, 900)), ((6000, 8000), (900, 650))])
def test_clicks_and_touches_land_on_their_pixel(visit, tmp_path, size, viewport):
    Image.new("L", size, 128).save(tmp_path / "plain.png", compress_level=1)
    Image.new("LA", (8, 8), (0, 254)).save(tmp_path / "dot.png")
    save_project(
        Scene(background=tmp_path / "plain.png", objects=[{"image": tmp_path / "dot.png"}]), tmp_path / "a.jostle"
    )
    visitor = visit(viewport=viewport, has_touch=True, device_scale_factor=1.5)
    visitor.size = size
    visitor.give("Open", tmp_path / "a.jostle")
    visitor.page.get_by_alt_text("The photo").wait_for()
    visitor.tab("Compose")
    visitor.press("Heat")
    places = np.multiply([(0.9, 0.15), (0.3, 0.6)], size)
    visitor.page.touchscreen.tap(*visitor.on_screen(places[0]))
    before = visitor.on_screen(places[1])
    visitor.page.mouse.move(*before)
    for _ in range(4):
        visitor.page.mouse.wheel(0, -120)
    visitor.page.mouse.down(button="right")
    visitor.page.mouse.move(before[0] + 40, before[1] - 30, steps=2)
    visitor.page.mouse.up(button="right")
    visitor.draw()
    assert np.allclose(np.subtract(visitor.on_screen(places[1]), before), (40, -30), atol=2)
    visitor.click(places[1])
    screen_pixel = size[1] / (viewport[1] - 300)
    assert np.allclose([heat["at"] for heat in visitor.scene()["heat"]], places, atol=screen_pixel)


def test_a_pen_draws_and_two_fingers_zoom_without_drawing(open_scene, visit):
    visitor = open_scene(visitor=visit(has_touch=True))
    visitor.press("Path")
    device = visitor.page.context.new_cdp_session(visitor.page)
    for kind, point in (("mousePressed", (150, 100)), ("mouseMoved", (-40, 150)), ("mouseReleased", (-40, 150))):
        x, y = visitor.on_screen(point)
        device.send("Input.dispatchMouseEvent", {"type": kind, "x": x, "y": y, "button": "left", "pointerType": "pen"})
    visitor.settle()
    drawn = visitor.scene()
    assert np.allclose(drawn["objects"][0]["path"][-1][1:], (-40, 150), atol=1), "a path may leave the picture"

    (x, y), width = visitor.on_screen((150, 300)), visitor.page.get_by_alt_text("The photo").bounding_box()["width"]
    for kind, spreads in (("touchStart", [-30]), ("touchStart", [-30, 30]), ("touchMove", [-60, 60]), ("touchEnd", [])):
        fingers = [{"x": x + spread, "y": y, "id": n} for n, spread in enumerate(spreads)]
        device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    visitor.settle()
    assert visitor.page.get_by_alt_text("The photo").bounding_box()["width"] == pytest.approx(2 * width, rel=0.02)
    assert visitor.scene() == drawn


def test_a_pasted_picture_is_reordered_and_a_clean_background_is_taken(open_scene, photo, sticker):
    visitor = open_scene()
    visitor.page.evaluate(
        "(clipboardData) => window.dispatchEvent(new ClipboardEvent('paste', { clipboardData }))",
        visitor.carrying(sticker, "pasted.png"),
    )
    visitor.press("Send backward")
    visitor.page.keyboard.press("Escape")
    visitor.page.get_by_text("Behind the objects").click()
    visitor.give("Use a clean background…", photo)
    scene = visitor.scene()
    assert [item["name"] for item in scene["objects"]] == ["pasted", "ball"]
    assert scene["clean_background"].endswith("photo.jpg")


def test_cancel_leaves_no_take_and_an_idle_processor(open_scene, studio):
    visitor = open_scene({"material": "jelly", "path": [[150, 100], [150, 300]]}, frames=50_000)
    visitor.press("Render")
    visitor.page.get_by_alt_text("The latest frame").wait_for()
    visitor.page.reload()
    visitor.press("Cancel")
    expect(visitor.page.get_by_text("Cancelled.")).to_be_visible()
    expect(visitor.page.get_by_role("button", name="Take 1")).to_have_count(0)

    def seconds_used():
        return sum(sum(process.cpu_times()[:2]) for process in studio[1].children())

    before = seconds_used()
    time.sleep(0.5)
    assert seconds_used() - before < 0.05
    visitor.type("Seconds", 0.1)
    visitor.render()


def test_two_visitors_at_once_never_see_each_others_work(open_scene, visit, tmp_path):
    first, second = open_scene(frames=4), visit()
    second.page.get_by_role("button", name="Jelly").click()
    second.type("Seconds", 0.1)
    first.press("Render")
    second.render()
    first.page.locator("video.photo").wait_for()
    for visitor, names, shape in ((first, ["ball"], (400, 300, 3)), (second, ["jelly", "ball"], (720, 1280, 3))):
        visitor.page.reload()
        expect(visitor.page.locator(".take")).to_have_count(1)
        assert [item["name"] for item in visitor.scene()["objects"]] == names
        assert frames_of(visitor.download("Download the video", tmp_path))[0].shape == shape


def test_a_file_that_is_no_picture_is_named(visit):
    visitor = visit()
    visitor.give("Choose a photo", {"name": "notes.png", "mimeType": "image/png", "buffer": b"no"})
    expect(visitor.page.get_by_role("alert")).to_contain_text("notes.png: not a picture")
    assert "400" in visitor.faults.pop(), "the browser logs the refusal"


def test_strokes_in_a_drawn_world_become_a_take(visit, tmp_path):
    visitor = visit()
    visitor.size = (512, 512)
    visitor.press("Football")
    visitor.page.get_by_text("the ball, the player and the keeper").wait_for()
    visitor.type("Seconds", 0.25)
    visitor.click((250, 180))
    maps = visitor.page.get_by_alt_text("The control maps at the playhead")
    one_object = maps.get_attribute("src")
    visitor.drag((150, 450), (220, 400))
    expect(maps).not_to_have_attribute("src", one_object)
    first_frame = maps.get_attribute("src")
    visitor.page.keyboard.press(".")
    expect(maps).not_to_have_attribute("src", first_frame)

    drawn = visitor.scene()
    still, moving = drawn["objects"]
    assert (drawn["engine"], drawn["fps"], still["generated"], moving["generated"]) == ("intragen", 16, True, True)
    assert np.allclose(np.array([*still["path"], moving["path"][-1]])[:, 1:], [(250, 180), (220, 400)], atol=2)
    visitor.press("Another seed")
    visitor.settle()
    again = visitor.scene()
    assert (again["seed"], again["objects"]) == (1, drawn["objects"])
    assert again["background"] != drawn["background"]

    visitor.type("Seconds", 0.25)
    visitor.render()
    assert np.shape(frames_of(visitor.download("Download the video", tmp_path))) == (4, 512, 512, 3)
    expect(visitor.page.get_by_role("option", name="VACE guide")).to_be_disabled()
    expect(visitor.page.get_by_label("Motion blur")).to_be_disabled()
    visitor.press("How the still was chosen")
    expect(visitor.page.frame_locator("iframe.chart").get_by_text("Score over time")).to_be_visible()


def test_a_video_model_asks_before_a_long_run_and_a_strange_photo_is_offered_physics(open_scene):
    visitor = open_scene(frames=3000, motion={"steps": 200})
    visitor.press("Motion")
    expect(visitor.page.get_by_text("Wan and SVD have not been run with real weights")).to_be_visible()
    visitor.page.get_by_label("Backbone").select_option("svd")
    visitor.type("Seeds to try", 16)
    visitor.press("Render")
    expect(visitor.page.get_by_role("dialog")).to_contain_text("will take roughly")
    visitor.press("Not now")
    expect(visitor.page.get_by_text("Cancelled.")).to_be_visible()

    visitor.page.get_by_label("Backbone").select_option("intragen")
    visitor.press("Use physics")
    scene = visitor.scene()
    assert (scene["engine"], scene["motion"]) == ("physics", {"steps": 200, "backbone": "intragen", "seeds": 16})


def test_a_plan_is_previewed_overridden_and_applied_as_one_step(open_scene, host):
    requests, _ = host
    visitor = open_scene(frames=8, gravity=5)
    before = visitor.scene()
    visitor.press("Plan")
    expect(visitor.button("Make a plan")).to_be_visible()
    visitor.page.get_by_label("Keep its place").uncheck()
    visitor.press("Hosted")
    expect(visitor.page.get_by_text("Both photos are uploaded to 127.0.0.1")).to_be_visible()
    assert requests == []
    visitor.press("Upload the photos and plan")
    visitor.button("Apply").wait_for()
    expect(visitor.page.locator(".reasons dd").first).to_have_text(MARKUP)
    expect(visitor.page.locator(".region.chosen")).to_have_text(MARKUP)
    assert not visitor.page.locator("img[src=x]").count()
    visitor.press("Discard the plan")
    assert visitor.scene() == before

    visitor.press("Back to the last plan")
    visitor.click((280, 60))
    expect(visitor.page.locator(".region.chosen")).to_have_text("right")
    visitor.click(GREEN)
    expect(visitor.page.locator(".tinted")).to_have_count(2)
    visitor.page.get_by_label("Method").get_by_role("button", name="Physics").click()
    with visitor.page.expect_response(lambda response: "metal" in (response.request.post_data or "")):
        visitor.page.get_by_label("ball", exact=True).select_option("metal")
    expect(visitor.page.locator(".tinted").first).to_have_attribute("style", re.compile("c5f6fa"))
    visitor.press("Apply")
    planned = visitor.scene()
    ball, target = planned["objects"]
    assert (planned["gravity"], ball["width"], ball["material"]["preset"]) == (5, 60, "metal")
    assert np.allclose(np.reshape(target["select"]["box"], (2, 2)).mean(axis=0), GREEN, atol=5)
    assert abs(ball["at"][0] - GREEN[0]) < 35
    visitor.press("Undo")
    assert visitor.scene() == before

    visitor.press("Redo")
    assert len(requests) == 1, "overrides ask no model"
    visitor.render()
    assert len(requests) == 2, "it has picked the still"
    visitor.page.reload()
    visitor.press("Plan")
    expect(visitor.page.get_by_label("Keep its place")).not_to_be_checked()
    expect(visitor.button("Make a plan")).to_be_visible()


def test_a_stiffness_is_fitted_to_a_video_and_undone_in_one_step(visit, tmp_path):
    colours = np.random.default_rng(0).integers(40, 220, (6, 3, 3), np.uint8)
    Image.fromarray(np.tile(colours, (2, 4, 1)) // 3 + 150).resize((96, 96), Image.Resampling.BICUBIC).save(
        tmp_path / "room.png"
    )
    post = Image.new("RGBA", (28, 52))
    post.paste(Image.fromarray(colours).resize((24, 48), Image.Resampling.BICUBIC), (2, 2))
    post.save(tmp_path / "post.png")
    item = {"name": "post", "image": tmp_path / "post.png", "at": [40, 58], "width": 24}
    item |= {"pokes": [{"time": 0.03, "at": [40, 42], "push": [120, 60]}]}
    visitor = visit()

    def open_with(stiffness):
        objects = [item | {"material": {"preset": "jelly", "youngs_modulus": stiffness}}]
        scene = Scene(background=tmp_path / "room.png", objects=objects, frames=8, width_m=0.25, speed=0.5)
        save_project(scene, tmp_path / f"{stiffness}.jostle")
        visitor.give("Open", tmp_path / f"{stiffness}.jostle")

    open_with(4000)
    visitor.render()
    video = visitor.download("Download the video", tmp_path)
    open_with(12_000)
    before = visitor.scene()
    visitor.press("post")
    visitor.press("Fit…")
    visitor.give("Choose a video…", video)
    expect(visitor.page.get_by_role("heading", name="The fit of post")).to_be_visible()
    expect(visitor.page.locator(".losses svg").first).to_be_visible()
    assert visitor.scene()["objects"][0]["material"]["youngs_modulus"] == pytest.approx(4000, rel=0.25)
    visitor.press("Undo")
    assert visitor.scene() == before
