"""The motion engine from pictures to results, with a backbone whose answer is known."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from app.cli import cli
from pipelines import job
from pipelines.errors import InputError, JostleError
from pipelines.events import Frame, Progress
from pipelines.export import export
from pipelines.media import read_picture, write_png
from pipelines.motion import backbone, cost
from pipelines.motion.ablation import ablate
from pipelines.motion.backbone import MODELS, Traits
from pipelines.motion.between import Between
from pipelines.motion.canvas import Canvas
from pipelines.motion.consent import DeclinedError, answering
from pipelines.motion.engine import run
from pipelines.motion.sampler import around
from pipelines.motion.timing import Timing
from pipelines.planner import frame_choice_terms
from pipelines.scene import Scene
from pipelines.window import Window

BLUE = np.array([30, 40, 220])
GREY = 170
SPEED = 24  # of the backbone's pixels in a second
TOY = Traits("svd", "Toy", ((96, 96),), 8, range(5, 10, 4), (8, 10), 1, 3, 2, (0.9, 0.6), 1)


class Toy:
    """It moves whatever is blue along its track, or else to the right, and dims the picture as it goes."""

    traits, device = TOY, torch.device("cpu")

    def __init__(self):
        self.conditions, self.speeds = [], []

    def levels(self, steps):
        return np.linspace(1, 0, steps, endpoint=False).tolist()

    def encode(self, video):
        return torch.nn.functional.avg_pool2d(torch.tensor(video).permute(0, 3, 1, 2) / 127.5 - 1, 2)

    def decode(self, latents):
        video = torch.nn.functional.interpolate(latents, scale_factor=2, mode="bilinear")
        return ((video + 1) * 127.5).round().clamp(0, 255).byte().permute(0, 2, 3, 1).contiguous().numpy()

    def denoiser(self, condition, generator):
        self.conditions.append(condition)
        first, video = condition.first_frame, []
        alpha = blueness(first)[..., None]
        plate = np.where(cv2.dilate(alpha, np.ones((5, 5)))[..., None] > 0.1, GREY, first)
        speed = self.speeds.pop(0) if self.speeds else SPEED
        for n in range(condition.frames):
            shift = (speed * n / condition.fps, 0)
            if condition.tracks is not None:
                shift = condition.tracks[0, n] - condition.places[0]
            moved = cv2.warpAffine(alpha, np.column_stack([np.eye(2), shift]), first.shape[1::-1])[..., None]
            video.append(moved * BLUE + (1 - moved) * (plate - (speed > 0) * self.dimming * n))
        clean = self.encode(np.rint(video).astype(np.uint8))
        return lambda latents, level: clean

    dimming = 0


def blueness(picture):
    return np.clip((picture[..., 2].astype(float) - picture[..., 0] - 10) / 150, 0, 1)


def centre(picture):
    return np.argwhere(blueness(picture) > 0.5).mean(0)[::-1] + 0.5


@pytest.fixture
def toy(monkeypatch):
    model = Toy()
    monkeypatch.setitem(MODELS, "svd", TOY)
    monkeypatch.setattr(backbone, "load", lambda _: model)
    monkeypatch.setattr(frame_choice_terms, "likeness", lambda _, views: np.ones(len(views)))
    return model


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("motion")
    photo = np.random.default_rng(0).integers(GREY - 10, GREY + 11, (181, 321, 1), np.uint8).repeat(3, 2)
    photo[:12] = 200, 160, 120  # A grey photo would make what is dropped into it grey.
    ball = np.zeros((108, 108, 4), np.uint8)
    ball[..., :3], ball[..., 3] = BLUE, cv2.circle(np.zeros((108, 108), np.uint8), (54, 54), 50, 255, -1)
    write_png(folder / "photo.png", photo)
    write_png(folder / "ball.png", ball)
    return folder


def scene_in(folder, item=None, motion=None, **keys):
    ball = {"name": "ball", "image": folder / "ball.png", "at": [120, 90], "width": 30, **(item or {})}
    motion = {"backbone": "svd", "seeds": 1, "margin": 1.5, **(motion or {})}
    document = {"background": folder / "photo.png", "engine": "motion", "frames": 12, "fps": 24, **keys}
    return Scene.model_validate({"objects": [ball], "motion": motion, **document})


def filmed(scene):
    events = list(run(scene))
    frames = [event for event in events if isinstance(event, Frame)]
    assert len(frames) == scene.frames
    return frames, events[-1].details


def test_the_object_moves_and_the_photo_keeps_its_own_pixels(folder, toy, tmp_path):
    result = job.render(scene_in(folder), tmp_path)
    report, still, photo = (
        json.loads(result.report.read_text()),
        read_picture(result.still),
        read_picture(folder / "photo.png"),
    )
    box = Window.covering(np.array(report["details"]["box"]))
    outside = np.ones(photo.shape[:2], np.bool_)
    outside[box.index] = False
    assert np.array_equal(still[outside], photo[outside])
    far = np.hypot(*(np.indices(outside.shape).T - (90, 130)).T) > 45
    assert np.array_equal(still[far], photo[far]), "the grain stays inside the box too"
    assert centre(still)[0] > 128
    (condition,) = toy.conditions
    assert condition.tracks is None
    assert condition.places[0] == pytest.approx(centre(condition.first_frame), abs=0.7)
    assert np.ptp(np.argwhere(blueness(condition.first_frame) > 0.5), axis=0).std() <= 0.5, "still round"


def test_a_long_scene_is_chained_from_clips_and_moves_evenly(folder, toy):
    frames, details = filmed(scene_in(folder, motion={"box": [90, 50, 270, 130]}, frames=40))
    assert details["clips"] == len(toy.conditions) == 2
    places = np.array([centre(frame.pixels) for frame in frames])
    steps = np.diff(places[:, 0])
    assert steps.min() > 0.5 * steps.mean() > 0.5
    assert np.abs([frame.points["ball"] for frame in frames] - places).max() < 2


def test_the_take_in_which_something_happens_is_kept(folder, toy):
    toy.speeds = [0, SPEED, 0]
    frames, details = filmed(scene_in(folder, motion={"seeds": 3}, seed=2**64 - 1))
    assert [take["seed"] for take in details["takes"]] == [2**64 - 1, 0, 1]
    assert details["chosen_seed"] == 0
    assert centre(frames[-1].pixels)[0] > 130


def test_takes_outlive_a_failure_to_rate_them(folder, toy, monkeypatch):
    def offline(*_):
        raise JostleError("no DINOv2")

    monkeypatch.setattr(frame_choice_terms, "likeness", offline)
    assert "no DINOv2" in filmed(scene_in(folder, motion={"seeds": 2}, frames=2))[1]["notes"][0]


def test_refine_follows_the_physics_draft(folder, toy):
    scene = scene_in(folder, {"path": [[120, 90], [200, 60]]}, {"margin": 0.5})
    frames, details = filmed(scene)
    assert details["method"] == "refine"
    assert details["mtem_percent_from_draft"] < 0.5
    places = np.array([centre(frame.pixels) for frame in frames])
    assert np.abs(places - np.linspace((120, 90), (200, 60), scene.frames)).max() < 4


def test_a_camera_move_carries_the_tracks_along(folder, toy):
    frames, _ = filmed(scene_in(folder, frames=4, size=[160, 90], camera=[{"time": 0}, {"time": 0.1, "zoom": 2}]))
    assert frames[-1].pixels.shape == (90, 160, 3)
    assert blueness(frames[-1].pixels).sum() > 3 * blueness(frames[0].pixels).sum()
    assert frames[-1].points["ball"] == pytest.approx(centre(frames[-1].pixels), abs=2)


def test_one_frame_is_the_composite(folder, toy):
    (frame,), _ = filmed(scene_in(folder, frames=1))
    assert frame.points["ball"] == pytest.approx((120, 90), abs=1)


def test_the_mask_keeps_the_background_from_drifting(folder, toy):
    toy.dimming = 8
    found = ablate(scene_in(folder))
    assert found.from_photo.ratio > 5
    assert found.from_echo.ratio > 10
    assert found.from_photo.masked >= 0.99 * found.vae_error > 0
    assert found.movement > 10


def test_the_check_fails_a_backbone_that_does_not_move(folder, toy, tmp_path):
    file = tmp_path / "scene.json"
    file.write_text(scene_in(folder, {"path": [[120, 90]]}, frames=3).model_dump_json())
    outcome = CliRunner().invoke(cli, ["check-backbone", "svd", "--scene", str(file), "-o", str(tmp_path / "out")])
    assert outcome.exit_code == 1
    assert "FAIL  movement" in outcome.stdout
    assert "pass  Refine" in outcome.stdout
    assert len(list((tmp_path / "out").iterdir())) == 6


def test_bad_input_is_refused_before_a_model_is_asked_for(folder, tmp_path):
    with pytest.raises(InputError, match="no layers"):
        export(scene_in(folder), "layers", tmp_path / "out")
    with pytest.raises(InputError, match=r"motion\.box"):
        job.render(scene_in(folder, motion={"box": [900, 900, 950, 950]}), tmp_path / "out")
    with pytest.raises(InputError, match="nothing that can move"):
        job.render(scene_in(folder, {"at": [-500, 90]}), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_job_stops_at_the_step_at_which_it_is_cancelled(folder, toy, tmp_path):
    def cancel(event):
        if isinstance(event, Progress) and event.stage.startswith("Sampling") and event.done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        job.render(scene_in(folder, motion={"seeds": 3}), tmp_path / "out", on_event=cancel)
    assert len(toy.conditions) == 1
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("exhaust", [lambda: torch.empty(2**60, dtype=torch.uint8), lambda: np.empty(2**60, np.uint8)])
def test_running_out_of_memory_ends_in_advice(folder, toy, tmp_path, exhaust):
    toy.decode = lambda _: exhaust()
    with pytest.raises(JostleError, match=r"ran out of memory.*motion\.resolution"):
        job.render(scene_in(folder), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_run_of_hours_waits_for_a_yes(folder, toy, monkeypatch):
    monkeypatch.setitem(MODELS, "svd", replace(TOY, operations=1e15))
    monkeypatch.setattr(cost, "seconds_for", lambda _: 9000)
    scene, asked = scene_in(folder, frames=1), []
    with pytest.raises(DeclinedError, match=r"roughly 2\.5 hours.*JOSTLE_YES"):
        filmed(scene)
    assert toy.conditions == []
    with answering(lambda question: asked.append(question) or True):
        filmed(scene)
    assert [(question.kind, question.amount) for question in asked] == [("time", 9000)]
    monkeypatch.setenv("JOSTLE_YES", "1")
    filmed(scene)


ALL_TRAITS = st.sampled_from([*MODELS.values(), TOY, replace(TOY, frames=range(32, 33), general=False)])


@given(st.integers(1, 3000), st.floats(1, 240), ALL_TRAITS, st.booleans())
def test_clips_cover_any_length_at_any_rate(frames, fps, traits, on_frames):
    timing = Timing.of(frames, fps, traits, on_frames=on_frames)
    assert timing.length in traits.frames
    assert len(timing.times[timing.clip(timing.clips - 1)]) == timing.length
    assert timing.times[timing.clip(timing.clips - 1)][0] < max(frames - 1, 1), "no clip is wasted"
    for frame in {0, frames // 3, frames - 1}:
        before, share = timing.locate(frame)
        assert np.interp(before + share, range(len(timing.times)), timing.times) == pytest.approx(frame, abs=1e-5)
    if on_frames:
        assert np.array_equal(timing.times, np.rint(timing.times))
    else:
        assert traits.fps[0] - 1e-6 <= timing.fps <= traits.fps[1] + 1e-6


@given(st.data(), st.tuples(st.integers(16, 2500), st.integers(16, 2500)), ALL_TRAITS, st.floats(0.25, 1))
def test_the_window_holds_the_box_and_is_never_stretched(data, size, traits, resolution):
    (left, right), (top, bottom) = (
        sorted(data.draw(st.lists(st.integers(0, side), min_size=2, max_size=2, unique=True))) for side in size
    )
    canvas = Canvas.of(size, box := Window(left, top, right, bottom), traits, resolution)
    assert canvas.window | box == canvas.window
    assert not np.any(np.remainder(canvas.size, traits.multiple))
    scale = np.divide(canvas.window.size, canvas.size).mean()
    assert canvas.window.size == pytest.approx(np.multiply(canvas.size, scale), abs=1)
    assert canvas.loose_box
    assert traits.general or canvas.seen.size == size


def test_a_small_action_in_a_large_photo_is_seen_pixel_for_pixel():
    canvas = Canvas.of((4000, 3000), Window(3700, 100, 3900, 300), MODELS["wan"])
    assert canvas.window.size == canvas.size
    assert canvas.seen == canvas.window
    assert Canvas.of((1080, 1920), Window(0, 0, 1080, 1900), MODELS["wan"]).size == (704, 1280)


def test_a_change_fades_out_towards_the_box_but_not_towards_the_pictures_edge():
    photo = np.full((200, 300, 3), 100, np.uint8)
    canvas = Canvas.of((300, 200), Window(0, 20, 200, 180), TOY)
    echo = canvas.shown(photo)
    row = canvas.pasted(photo, echo + 60, echo)[100, :, 0].astype(int)
    assert (row[0], row[199], np.abs(np.diff(row)).max() <= 8) == (160, 100, True)


def test_a_frame_between_two_has_the_object_once_and_on_its_way():
    ground = cv2.GaussianBlur(np.random.default_rng(0).integers(90, 250, (96, 128, 1), np.uint8), (0, 0), 2)
    first, wanted, second = (
        cv2.circle(ground[..., None].repeat(3, 2), (x, 48), 14, BLUE.tolist(), -1) for x in (50, 53, 59)
    )
    (found,) = Between(first, second).at(1 / 3, (first, second))
    faded = cv2.addWeighted(first, 2 / 3, second, 1 / 3, 0)
    assert cv2.absdiff(found, wanted).mean() < 0.5 * cv2.absdiff(faded, wanted).mean()


def test_a_jump_that_flow_cannot_follow_shows_the_nearer_frame():
    first, second = (
        cv2.circle(np.full((96, 320, 3), GREY, np.uint8), (x, 48), 14, BLUE.tolist(), -1) for x in (30, 290)
    )
    assert np.array_equal(Between(first, second).at(0.6, (first, second))[0], second)


@given(st.lists(st.integers(0, 63), min_size=4, max_size=4))
def test_no_background_is_free_unless_the_box_is_smaller_than_a_cell(corners):
    (top, bottom), (left, right) = sorted(corners[:2]), sorted(corners[2:])
    free = np.zeros((64, 64), bool)
    free[top : bottom + 1, left : right + 1] = True
    cells = around(free, ~free, torch.zeros(3, 4, 8, 8)).cells
    assert cells.shape == (3, 1, 8, 8)
    moving = ~cells[0, 0].numpy().repeat(8, 0).repeat(8, 1)
    assert moving.any()
    has_a_cell = free.reshape(8, 8, 8, 8).all((1, 3)).any()
    assert (moving <= free).all() if has_a_cell else (moving >= free).all()
