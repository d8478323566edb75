"""Rendering: previews, takes, cancelling, and visitors side by side. Collected by test_studio.py."""

import re
import time

import numpy as np
from playwright.sync_api import expect
from studio_photo import GREEN, SIZE, centre_of_colour, frames_of

from pipelines.media import read_picture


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
