"""Exports of a stand-in engine, whose frames are known at every instant: a striped disc passes a block."""

import tracemalloc
from dataclasses import dataclass

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from movies import decoded, recombined
from PIL import Image, ImageSequence

from pipelines import job
from pipelines.errors import InputError, JostleError
from pipelines.events import Frame, Passes, Progress
from pipelines.export import BLURRABLE, TARGETS, export, retiming
from pipelines.media import read_picture
from pipelines.media.false_colour import flow_colours
from pipelines.scene import Scene
from pipelines.scene.track_files import read_tracks

SIZE = (160, 80)
RADIUS = 14


@dataclass
class Clip:
    speed: float = 12
    spin: float = 0
    pan: float = 0
    block_depth: float = 1.5

    def centre(self, time):
        return 30 + self.speed * time + 40j

    def frame(self, time):
        y, x = np.mgrid[: SIZE[1], : SIZE[0]] + 0.5
        here, turn = x + 1j * y, np.exp(1j * self.spin * time)
        own = (here - self.centre(time)) / turn
        disc = (
            np.dstack([200 + 50 * np.sin(own.real / 2), 0 * x + 60, 0 * x + 40]),
            np.clip(RADIUS + 0.5 - abs(own), 0, 1),
        )
        block = np.array([30, 200, 60]), (abs(x - 96) < 10) * (abs(y - 40) < 20) * 1.0
        moved = here - (self.centre(time - 1) + own * turn * np.exp(-1j * self.spin))
        paint, alpha, ids, depth, flow = 0, 0, 0 * x, 3 - y / 100, 0 * here + self.pan
        layers = [(1.0, 1, *disc, moved), (self.block_depth, 2, *block, 0)]
        for distance, number, colour, cover, motion in sorted(layers, key=lambda layer: -layer[0]):
            paint, alpha = colour * cover[..., None] + paint * (1 - cover[..., None]), cover + alpha * (1 - cover)
            ids, depth, flow = (
                np.where(cover > 0.5, *pair) for pair in [(number, ids), (distance, depth), (motion, flow)]
            )
        background = np.dstack([90 + 40 * np.sin((x - self.pan * time) / 3), 80 + y, 0 * x + 170]).round()
        shadows = (
            (255 - 90 * np.exp(-((abs(here - self.centre(time) - 22j) / 14) ** 2)))[..., None].repeat(3, 2).round()
        )
        objects = np.dstack([paint / np.maximum(alpha, 1e-9)[..., None], alpha * 255])
        pixels = paint + (1 - alpha[..., None]) * background * shadows / 255
        marks = self.centre(time) + np.array([0, 10, -10j]) * turn
        passes = Passes(
            *(picture.round().astype(np.uint8) for picture in (background, shadows, objects, ids)),
            depth=depth,
            flow=np.dstack([flow.real, flow.imag]) * (time > 0),
            surface={"disc": np.column_stack([marks.real, marks.imag]), "block": np.array([[96, 24], [np.nan] * 2])},
        )
        return Frame(pixels.round().astype(np.uint8), {}, 0, passes)

    def exposure(self, time, shutter):
        moments = [self.frame(time - shutter * (n + 0.5) / 24).pixels for n in range(24)]
        return np.mean(np.power(moments, 2.2), axis=0) ** (1 / 2.2)


@pytest.fixture
def clip(monkeypatch):
    clip = Clip()

    def perform(scene, *, on_event, passes):
        for time in range(scene.frames):
            frame = clip.frame(time)
            on_event(frame)
            yield frame if passes else Frame(frame.pixels, {}, 0)

    monkeypatch.setattr(job, "perform", perform)
    return clip


@pytest.fixture
def small_wan(monkeypatch):
    """144x80, to be quick."""
    monkeypatch.setattr(retiming, "_MOST_PATCHES", 45)


def scene_of(frames, **changes):
    return Scene.model_validate({"background": "a.png", "objects": [{}], "frames": frames, **changes})


def test_png_and_mp4_are_the_take_and_leave_no_old_frames(clip, tmp_path):
    (tmp_path / "mine.png").write_text("kept")
    export(scene_of(5), "png", tmp_path)
    files = export(scene_of(3), "png", tmp_path)
    assert set(tmp_path.iterdir()) == {*files, tmp_path / "mine.png"}
    take = np.array([clip.frame(time).pixels for time in range(3)])
    np.testing.assert_array_equal([read_picture(file) for file in files], take)
    assert np.abs(decoded(*export(scene_of(3), "mp4", tmp_path)) - take).mean() < 4


@pytest.mark.parametrize(("frames", "fps"), [(1, 30), (10, 30), (7, 24), (12, 60), (13, 240), (2, 1)])
def test_a_gif_loops_and_keeps_time(clip, tmp_path, frames, fps):
    clip.speed = 8
    with Image.open(*export(scene_of(frames, fps=fps), "gif", tmp_path)) as gif:
        assert gif.info["loop"] == 0
        shown = [
            (frame.info["duration"], np.array(frame.convert("RGB"), float)) for frame in ImageSequence.Iterator(gif)
        ]
    starts = np.cumsum([0] + [duration for duration, _ in shown]) / 1000
    assert min(duration for duration, _ in shown) >= 20
    assert starts[-1] == pytest.approx(frames / fps, abs=0.0101)
    for start, (_, picture) in zip(starts, shown, strict=False):
        assert np.abs(picture - clip.frame(round(start * fps)).pixels).mean() < 4


@pytest.mark.parametrize(
    ("motion", "time"),
    [({}, 2), ({"speed": 0, "spin": 0.5}, 2), ({"spin": 0.4}, 2), ({}, 5), ({"block_depth": 0.5}, 4), ({"pan": 8}, 2)],
    ids=["sliding", "spinning", "rolling", "in front", "behind", "panning"],
)
def test_motion_blur_is_what_an_open_shutter_sees(clip, tmp_path, motion, time):
    vars(clip).update(motion)
    files = export(scene_of(time + 1), "png", tmp_path, motion_blur=0.8)
    truth, sharp = clip.exposure(time, 0.8), clip.frame(time).pixels
    # Flow is straight, so the rim of a disc that only spins comes out a fraction of a pixel too far in.
    where = np.s_[:] if clip.speed else np.s_[32:48, 22:38]
    assert np.square(read_picture(files[-1]) - truth)[where].mean() < 0.05 * np.square(sharp - truth)[where].mean()
    np.testing.assert_array_equal(read_picture(files[0]), clip.frame(0).pixels)


def test_what_stands_still_stays_sharp(clip, tmp_path):
    picture = read_picture(export(scene_of(2), "png", tmp_path, motion_blur=1)[-1])
    assert np.abs(picture.astype(int) - clip.frame(1).pixels)[:, 80:].max() <= 1


def test_layers_recombine_to_the_video(clip, tmp_path):
    files = export(scene_of(6, fps=24), "layers", tmp_path)
    assert [file.name for file in files] == ["background.mov", "objects.mov", "shadows.mov"]
    with av.open(str(files[1])) as container:
        stream = container.streams.video[0]
        assert (stream.codec_context.codec_tag, stream.average_rate) == ("ap4h", 24)
    error = recombined(*files) - [clip.frame(time).pixels for time in range(6)]
    assert np.abs(error).mean() < 1.5
    assert np.abs(error).max() < 12


@given(st.tuples(st.integers(16, 8192), st.integers(16, 8192)))
def test_wans_frame_is_whole_patches_of_the_pictures_middle(size):
    framing = retiming.wan_framing(size)
    (width, height), (left, top, right, bottom) = framing.size, framing.box
    assert width % 16 == height % 16 == 0 < width * height <= 832 * 480
    assert (right - left) / (bottom - top) == pytest.approx(width / height)
    assert min(left, top) == pytest.approx(0, abs=1e-9)
    assert [retiming.wan_framing(size).size for size in [(1920, 1080), (1080, 1920)]] == [(832, 480), (480, 832)]


@pytest.mark.parametrize(("target", "draft", "frames"), [("wan-move", "draft", 4), ("ttm", "motion_signal", 100)])
def test_guides_are_cropped_and_retimed_together(clip, small_wan, tmp_path, target, draft, frames):
    clip.speed, clip.spin = 36 / (frames - 1), 1 / (frames - 1)
    export(scene_of(frames, prompt="Une balle déboule"), target, tmp_path)
    times = np.linspace(0, frames - 1, 81)
    truth = [clip.frame(time) for time in times]
    crop = np.s_[:, :, 8:-8]
    pixels, ids = np.array([frame.pixels for frame in truth])[crop], np.array([f.passes.ids for f in truth])[crop]

    assert (tmp_path / "prompt.txt").read_text(encoding="utf-8").strip() == "Une balle déboule"
    np.testing.assert_array_equal(read_picture(tmp_path / "first_frame.png"), pixels[0])
    assert np.abs(decoded(tmp_path / f"{draft}.mp4") - pixels).mean(axis=(1, 2, 3)).max() < 5
    assert ((decoded(tmp_path / "mask.mp4")[..., 0] > 127) != (ids > 0)).sum(axis=(1, 2)).max() < 50
    depth, flow, colours = (decoded(tmp_path / f"{name}.mp4") for name in ["depth", "flow", "ids"])
    assert 255 >= depth[ids == 1].mean() > depth[ids == 2].mean() + 50 > depth[ids == 0].mean() + 100
    assert flow[ids != 1].mean() > 250 > 50 + flow[ids == 1][:, 1].mean()
    assert np.abs(colours[ids == 1].mean(axis=0) - colours[ids == 2].mean(axis=0)).max() > 150

    points = read_tracks(tmp_path / "tracks.npy", size=(144, 80)).to_array()
    assert not np.isnan(points[:, 0]).any()
    marks = np.array([frame.passes.surface["disc"] for frame in truth]).swapaxes(0, 1) - (8, 0)
    assert all(np.abs(points[:3] - mark).max(axis=(1, 2)).min() < 0.2 for mark in marks)
    assert len(points) > 10
    assert np.nanmax(np.abs(points[3:] - points[3:, :1])) == 0


def test_vace_keeps_the_first_frame_and_follows_a_moving_camera(clip, small_wan, tmp_path):
    clip.pan = 3
    export(scene_of(3), "vace", tmp_path)
    video, mask = decoded(tmp_path / "src_video.mp4"), decoded(tmp_path / "src_mask.mp4")
    assert video.shape == mask.shape == (81, 80, 144, 3)
    assert mask[0].max() < 5 < 250 < mask[1:].min()
    assert np.abs(video[0] - read_picture(tmp_path / "first_frame.png")).mean() < 4
    assert np.abs(video[1:] - decoded(tmp_path / "flow.mp4")[1:]).mean() < 2
    corner = np.load(tmp_path / "tracks.npy")[0, :, -1]
    np.testing.assert_allclose(corner - corner[0], np.linspace((0, 0), (6, 0), 81), atol=0.01)


def test_flow_has_the_colours_that_vace_is_trained_on():
    right, left, still = flow_colours(np.array([[(8, 0), (-8, 0), (0, 0)]], float))[0].tolist()
    assert (right, still) == ([255, 0, 0], [255, 255, 255])
    assert left == pytest.approx([0, 209, 255], abs=13)


@pytest.mark.parametrize("target", TARGETS)
def test_cancelling_at_the_last_moment_leaves_nothing(clip, small_wan, tmp_path, target):
    events = []

    def cancel(event):
        events.append(event)
        if event.stage in {"Writing the GIF", "Writing the depth"} if isinstance(event, Progress) else len(events) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        export(scene_of(2), target, tmp_path / "out", on_event=cancel, motion_blur=0.5 * (target in BLURRABLE))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("target", ["gif", "layers", "ttm"])
def test_memory_does_not_grow_with_the_frames(clip, small_wan, tmp_path, target):
    clip.speed, peaks = 1, []
    for frames in (5, 45):
        tracemalloc.start()
        export(scene_of(frames), target, tmp_path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 20 * SIZE[0] * SIZE[1] * 3


def test_bad_requests_are_named_and_inputs_are_never_replaced(clip, tmp_path, monkeypatch):
    for target, blur, words in [("wanmove", 0, "did you mean 'wan-move'"), ("gif", 180, "0 to 1"), ("ttm", 1, "sharp")]:
        with pytest.raises(InputError, match=words):
            export(scene_of(1), target, tmp_path, motion_blur=blur)
    photo = tmp_path / "frame_00007.png"
    photo.write_text("mine")
    with pytest.raises(InputError, match="replace this input"):
        export(scene_of(1, background=photo), "png", tmp_path)
    monkeypatch.setattr(job, "perform", lambda *_, **__: (clip.frame(0) for _ in range(1)))
    with pytest.raises(JostleError, match="after 1 of 2"):
        export(scene_of(2), "mp4", tmp_path)
    assert list(tmp_path.iterdir()) == [photo]
