"""The physics engine from pictures to frames, on drawn scenes that need no model."""

import threading
from contextlib import suppress

import cv2
import numpy as np
import pytest

from pipelines import worker
from pipelines.errors import InputError
from pipelines.events import Summary
from pipelines.media import write_png
from pipelines.perception.cutouts.cast import gather
from pipelines.perception.lifting.placing import stage
from pipelines.physics.engine import Shot
from pipelines.physics.take import perform
from pipelines.physics.warming import warming_for
from pipelines.render.backdrop import Backdrop
from pipelines.render.renderer import Renderer
from pipelines.scene import Scene

WIDTH, HEIGHT = 320, 240
RED, BLUE = (220, 30, 30), (30, 30, 220)


class Studio:
    """A grey floor with a little grain, on which things can be painted or dropped."""

    def __init__(self, folder):
        self.folder = folder
        self.photo = np.random.default_rng(0).integers(170, 190, (HEIGHT, WIDTH, 1), np.uint8).repeat(3, 2)
        self.files = 0

    def save(self, pixels):
        self.files += 1
        write_png(self.folder / f"{self.files}.png", pixels)
        return self.folder / f"{self.files}.png"

    def paint(self, box, colour=RED, *, oval=False):
        """A selection of something painted into the photo."""
        mask = np.zeros((HEIGHT, WIDTH), np.uint8)
        x0, y0, x1, y1 = box
        if oval:
            cv2.ellipse(mask, (((x0 + x1) / 2, (y0 + y1) / 2), (x1 - x0, y1 - y0), 0), 255, -1)
        else:
            mask[y0:y1, x0:x1] = 255
        self.photo[mask > 0] = colour
        return {"mask": self.save(mask[..., None].repeat(3, 2))}

    def sticker(self, at, width, colour=BLUE, *, aspect=1.0, opacity=255):
        height = round(200 * aspect)
        pixels = np.zeros((height + 8, 208, 4), np.uint8)
        pixels[..., :3] = colour
        pixels[..., 3] = cv2.ellipse(pixels[..., 3].copy(), ((104, height / 2 + 4), (200, height), 0), opacity, -1)
        return {"image": self.save(pixels), "at": at, "width": width}

    def scene(self, *objects, **keys):
        self.photo[0, 0] = RED  # a grey photo would make what is dropped into it grey
        self.photo[:12] = (120, 160, 200)
        return Scene.model_validate({"background": self.save(self.photo), "objects": objects, "frames": 20} | keys)

    def film(self, *objects, **keys):
        """(frames, height, width, 3) pixels, and each object's (frames, 2) track with NaN where it is not seen."""
        scene = self.scene(*objects, **keys)
        cast = gather(scene)
        *events, self.summary = perform(scene, cast)
        assert isinstance(self.summary, Summary)
        frames = [event.over(cast.photo) for event in events if isinstance(event, Shot)]
        tracks = [[frame.points[item.name] or (np.nan, np.nan) for frame in frames] for item in scene.objects]
        return np.array([frame.pixels for frame in frames]), np.array(tracks)


@pytest.fixture
def studio(tmp_path):
    return Studio(tmp_path)


def showing(frame, colour):
    channels = frame.astype(int)
    strongest = int(np.argmax(colour))
    return channels[..., strongest] - np.delete(channels, strongest, -1).max(-1) > 60


@pytest.mark.parametrize("view", ["side", 45, "top"])
@pytest.mark.parametrize("material", ["rigid", "jelly"])
def test_an_untouched_photo_stays_itself(studio, view, material):
    frames, _ = studio.film({"select": studio.paint((100, 120, 170, 190), oval=True), "material": material}, view=view)
    assert (frames == studio.photo).all()


@pytest.mark.parametrize("view", ["side", 45, "top"])
@pytest.mark.parametrize("material", ["rigid", "rubber"])
def test_a_path_is_followed_and_the_hole_is_filled(studio, view, material):
    path = [[0.1, 60, 160], [0.3, 150, 120], [0.5, 240, 150]]
    item = {"select": studio.paint((35, 135, 85, 185), oval=True), "material": material, "path": path}
    frames, (track,) = studio.film(item, view=view)
    times, xs, ys = np.transpose(path)
    wanted = np.stack([np.interp(np.arange(20) / 30, times, values) for values in (xs, ys)], 1)
    assert np.abs(track - wanted).max() < 0.5
    assert (frames[2] == studio.photo).all()
    assert not showing(frames[-1, 120:, :120], RED).any()
    assert np.argwhere(showing(frames[-1, 20:], RED)).mean(0) + np.array([20, 0]) == pytest.approx([150, 240], abs=4)


def test_what_hangs_in_the_air_takes_no_dark_thing_beneath_it_for_its_shadow(studio):
    studio.photo[100:130, 120:200] //= 3
    fruit = {"select": studio.paint((130, 45, 190, 105), oval=True), "on": "air", "path": [[160, 75], [160, -90]]}
    frames, _ = studio.film(fruit, ground={"y": 220})
    assert (frames[-1, 115:130] == studio.photo[115:130]).all()


def test_a_sliding_thing_takes_its_photographed_shadow_along(studio):
    shade = cv2.ellipse(np.ones((HEIGHT, WIDTH), np.float32), ((80, 190), (80, 24), 0), 0.45, -1)
    studio.photo = (studio.photo * cv2.GaussianBlur(shade, (0, 0), 3)[..., None]).astype(np.uint8)
    frames, _ = studio.film({"select": studio.paint((50, 130, 110, 190)), "path": [[80, 160], [240, 160]]})
    assert frames[-1, 192:199, 220:260].mean() == pytest.approx(studio.photo[192:199, 60:100].mean(), rel=0.12)
    assert frames[-1, 192:199, 60:100].mean() == pytest.approx(180, rel=0.06)


@pytest.mark.parametrize("material", ["rigid", "plush"])
def test_a_lopsided_thing_still_stands_after_a_nudge(studio, material):
    mask = cv2.fillPoly(
        np.zeros((HEIGHT, WIDTH, 3), np.uint8),
        [np.array([(110, 80), (160, 80), (160, 160), (200, 200), (110, 188)])],
        (255,) * 3,
    )
    studio.photo[mask[..., 0] > 0] = RED
    item = {"select": {"mask": studio.save(mask)}, "material": material, "after": "release"}
    frames, _ = studio.film(item | {"path": [[0, 135, 150], [0.2, 139, 150], [0.3, 139, 150]]}, frames=60)
    # A soft thing's base may stay where it was while its middle is nudged.
    misfits = [(showing(frames[-1], RED) != np.roll(showing(frames[0], RED), shift, 1)).sum() for shift in range(5)]
    assert min(misfits) < 0.08 * (mask[..., 0] > 0).sum()


def test_a_flick_shorter_than_a_frame_still_throws(studio):
    flick = {"path": [[0.1, 40, 60], [0.12, 50, 60]], "after": "release"}
    _, (track,) = studio.film(studio.sticker((40, 60), 30) | flick, frames=8)
    assert track[7, 0] - track[6, 0] == pytest.approx(10 / 0.02 / 30, rel=0.05)


def test_a_thing_put_in_the_air_falls_away_from_an_overhead_camera(studio):
    frames, _ = studio.film(studio.sticker((160, 120), 60) | {"on": "air"}, view="top")
    assert showing(frames[-1, 20:], BLUE).sum() < 0.7 * showing(frames[0, 20:], BLUE).sum()


def test_a_horizon_below_the_floor_is_refused(studio):
    with pytest.raises(InputError, match=r"ground\.horizon"):
        studio.film({"select": studio.paint((100, 100, 150, 150))}, ground={"horizon": 200})


def test_far_from_objects_and_shadows_the_pixels_are_the_photos(studio):
    frames, _ = studio.film(studio.sticker((60, 150), 40))
    assert (frames[:, :, 180:] == studio.photo[:, 180:]).all()


def test_a_dropped_thing_lands_on_the_floor_and_shades_it(studio):
    frames, (track,) = studio.film(studio.sticker((160, 60), 50), ground={"y": 200}, frames=40)
    assert track[-1] == pytest.approx([160, 175], abs=4)
    assert np.argwhere(showing(frames[-1, 20:], BLUE))[:, 0].max() + 20 == pytest.approx(200, abs=3)
    assert frames[-1, 201:204, 150:170].mean() < 0.8 * studio.photo[201:204, 150:170].mean()


def test_a_thing_gets_smaller_as_it_slides_away(studio):
    item = {"select": studio.paint((130, 160, 190, 220), oval=True), "path": [[160, 190], [160, 90]]}
    frames, _ = studio.film(item, view=30)
    before, after = (showing(frame[20:], RED).sum() for frame in frames[[0, -1]])
    assert 0.3 * before < after < 0.7 * before


def test_things_at_different_depths_pass_each_other(studio):
    far = {"select": studio.paint((145, 130, 175, 160), BLUE, oval=True)}
    near = {"select": studio.paint((30, 100, 90, 215), oval=True), "path": [[60, 160], [260, 160]]}
    _, (track, _) = studio.film(far, near, frames=21)
    assert np.isnan(track[10]).all()
    assert (track[-1] == track[0]).all()


@pytest.mark.parametrize("material", ["rigid", "rubber"])
def test_a_push_leaves_no_gap_and_no_overlap(studio, material):
    pusher = {"select": studio.paint((30, 140, 90, 200)), "path": [[60, 170], [170, 170]]}
    pushed = {"select": studio.paint((120, 140, 180, 200), BLUE), "material": {"preset": material, "friction": 0.3}}
    frames, tracks = studio.film(pusher, pushed, frames=60)
    assert tracks[1, -1, 0] == pytest.approx(230, abs=4)
    band = frames[-1, 145:195]
    gaps = [np.flatnonzero(showing(row, BLUE))[0] - np.flatnonzero(showing(row, RED))[-1] - 1 for row in band]
    assert 0 <= min(gaps) <= 1


def test_a_fixed_part_stays_while_the_soft_part_on_it_bends(studio):
    parts = [
        {"select": studio.paint((152, 70, 168, 170)), "material": "foliage"},
        {"select": studio.paint((130, 170, 190, 220), (30, 200, 30)), "material": "fixed"},
    ]
    finger = studio.sticker((110, 100), 30) | {"path": [[110, 100], [170, 100]]}
    frames, _ = studio.film({"parts": parts}, finger)
    assert np.abs(frames[:, 185:220, 130:190].astype(int) - studio.photo[185:220, 130:190]).max() < 12
    stem = showing(frames[-1, 20:], RED)
    assert np.argwhere(stem[:90])[:, 1].mean() > 180
    assert cv2.connectedComponents(stem.view(np.uint8))[0] == 2
    assert stem[148].any()


def test_a_thing_dropped_into_another_stands_in_front_of_it(studio):
    block = {"select": studio.paint((110, 100, 210, 200))}
    _, tracks = studio.film(block, studio.sticker((160, 150), 50), frames=30)
    assert np.abs(tracks[0] - tracks[0, 0]).max() < 2
    assert np.abs(tracks[1, :, 0] - 160).max() < 5


@pytest.mark.parametrize("degrees", [0, 35, 90, 180])
def test_a_stretched_and_turned_body_has_no_pinholes(studio, degrees):
    scene = studio.scene(studio.sticker((160, 110), 80))
    cast = gather(scene)
    camera, figures = stage(scene, cast.framing, cast.cutouts)
    renderer = Renderer(cast.photo, camera, figures, Backdrop(cast.photo, figures, 0))
    (mesh,), centre = renderer.meshes, figures[0].relief.centre
    turn = cv2.Rodrigues(np.array([0, np.radians(degrees), 0]))[0]
    pose = centre + 2 * (mesh.points - centre) @ turn.T, mesh.normals @ turn.T
    window, pixels, _ = renderer.draw([tuple(part.astype(np.float32) for part in pose)])
    frame = Shot(window, pixels, {}, 0).over(cast.photo).pixels
    inner = np.hypot(*(np.indices((HEIGHT, WIDTH)) - np.array([110, 160])[:, None, None])) < 62
    assert (frame[inner][:, 0] < 0.5 * frame[inner][:, 2]).all()


def test_the_same_scene_gives_the_same_frames(studio):
    objects = {"select": studio.paint((120, 150, 200, 200)), "material": "jelly"}, studio.sticker((170, 80), 40)
    assert (studio.film(*objects)[0] == studio.film(*objects)[0]).all()


def test_the_report_names_a_material_that_had_to_change(studio):
    steel = studio.sticker((80, 100), 40) | {"name": "steel", "material": {"youngs_modulus": 2e11}}
    tyre = studio.sticker((240, 100), 40) | {"name": "tyre", "material": {"youngs_modulus": 5e6}}
    studio.film(steel, tyre, frames=2)
    first, second = studio.summary.details["notes"]
    assert first.startswith("steel")
    assert "rigid" in first
    assert second.startswith("tyre")
    assert "E = " in second


def test_a_lone_object_is_most_interesting_once_it_has_landed(studio):
    scene = studio.scene(studio.sticker((160, 50), 40), frames=16)
    shots = [event for event in perform(scene, gather(scene)) if isinstance(event, Shot)]
    heights = [shot.points["object 1"][1] for shot in shots]
    best = max(shots, key=lambda shot: shot.drama)
    assert best.points["object 1"][1] > heights[0] + 0.6 * (max(heights) - heights[0])


def test_kernels_load_during_slow_work_and_a_failure_does_not_wait_for_them(monkeypatch):
    started, stopped, jobs = threading.Event(), threading.Event(), []
    scene = Scene(background="photo.png", objects=[{"becomes": {"material": "sand"}}])
    assert list(worker.stream("pipelines.physics.warm_up:perform", ["rigid"])) == [None]

    def stream(*job):
        jobs.append(job)
        started.set()
        assert stopped.wait(60)
        yield

    monkeypatch.setattr(worker, "stream", stream)
    monkeypatch.setattr(worker, "interrupt", stopped.set)
    with warming_for(scene):
        pass
    assert not jobs
    with suppress(KeyboardInterrupt), warming_for(scene):
        assert started.wait(60)
        raise KeyboardInterrupt
    assert jobs == [("pipelines.physics.warm_up:perform", ["rigid", "sand"])]
    assert stopped.is_set()
