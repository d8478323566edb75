"""What a model does: InTraGen, the motion engine, plans and fits. Collected by test_studio.py."""

import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from studio_host import MARKUP
from studio_photo import GREEN, frames_of

from pipelines.scene import Scene
from pipelines.scene.project import save_project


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
    expect(visitor.page.locator(".reasons dd")).to_contain_text(["by physics", "Ball: metal", MARKUP, MARKUP])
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


def test_a_plans_subject_is_in_sight_above_the_picture_even_after_a_take(open_scene):
    visitor = open_scene({"at": [150, -90]}, frames=2)
    visitor.render()
    visitor.press("Plan")
    visitor.press("Hosted")
    visitor.press("Upload the photos and plan")
    for _ in range(2):
        expect(visitor.page.locator(".tinted").first).to_be_in_viewport(ratio=1)
        visitor.press("Fit the picture")
