"""Editing a scene: placing, paths, handles and every kind of pointer. Collected by test_studio.py."""

import numpy as np
import pytest
from PIL import Image
from studio_photo import RED

from pipelines.scene import Scene
from pipelines.scene.project import open_project, save_project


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
