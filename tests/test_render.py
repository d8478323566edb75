"""Drawing, on hand-made poses and layers and on dragged things."""

import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from test_engine import BLUE, HEIGHT, RED, WIDTH, Studio, showing

from pipelines.events import Frame
from pipelines.perception.cutouts.cast import gather
from pipelines.perception.lifting.placing import stage
from pipelines.physics import engine
from pipelines.physics.take import perform
from pipelines.render.backdrop import Backdrop
from pipelines.render.layer import Layer
from pipelines.render.renderer import Renderer
from pipelines.render.shadows import Discs
from pipelines.scene import Framing, Scene
from pipelines.scene.viewport import Viewport
from pipelines.window import Window

GREEN = (30, 220, 30)


@pytest.fixture
def studio(tmp_path):
    return Studio(tmp_path)


class Easel:
    """A scene's renderer, without a simulation."""

    def __init__(self, scene):
        cast = gather(scene)
        self.photo = cast.photo
        self.camera, self.figures = stage(scene, cast.framing, cast.cutouts)
        self.renderer = Renderer(cast.photo, self.camera, self.figures, Backdrop(cast.photo, self.figures, 0))
        self.rest = [(mesh.points, mesh.normals) for mesh in self.renderer.meshes]

    def draw(self, poses=None, layers=()):
        window, pixels, self.seen = self.renderer.draw(poses or self.rest, layers)
        frame = self.photo.copy()
        frame[window.index] = pixels
        return frame

    def ball(self, centre, radius, colour=GREEN, *, figure=0, replaces=None, motion=(0, 0, 0)):
        """A layer that shows a ball. Its centre and radius are in metres."""
        middle, depth = self.camera.project(np.asarray(centre))
        scale = self.camera.metres_per_pixel(depth)
        window = Window.covering(np.r_[middle - radius / scale - 2, middle + radius / scale + 2])
        rows, columns = np.mgrid[window.index] + 0.5
        apart = np.hypot(columns - middle[0], rows - middle[1]) * scale
        alpha = np.clip((radius - apart) / scale + 0.5, 0, 1)
        ways = np.random.default_rng(0).normal(size=(3000, 3))
        ways /= np.linalg.norm(ways, axis=1, keepdims=True)
        discs, surface = (Discs(centre + radius * ways[:n], ways[:n] * 4 * np.pi * radius**2 / n) for n in (400, 3000))
        return Layer(
            window,
            np.dstack([np.ones((*alpha.shape, 3)) * colour / 255, alpha]).astype(np.float32),
            depth - np.sqrt(np.maximum(radius**2 - apart**2, 0)),
            np.full(alpha.shape, figure, np.uint8),
            np.ones((*alpha.shape, 3)) * motion,
            discs,
            surface,
            replaces or {},
        )


def test_layers_and_meshes_hide_each_other_by_depth_in_any_order(studio):
    easel = Easel(studio.scene(studio.sticker((160, 110), 80)))
    centre = easel.figures[0].relief.centre
    near = easel.ball(centre + np.array([-0.05, 0, 0.1]), 0.03)
    far = easel.ball(centre + np.array([0, 0, -0.25]), 0.12, RED)
    frame = easel.draw(layers=[near, far])
    for x, colour in ((128, GREEN), (175, BLUE), (208, RED)):
        assert showing(frame, colour)[105, x]
    # No backdrop shows where their edges meet.
    assert frame[90:115, 155:205, 1].max() <= frame[110, 160, 1] + 3
    assert np.abs(frame.astype(int) - easel.draw(layers=[far, near])).max() <= 1


def test_a_layer_takes_over_a_figure_and_its_shadow_fades(studio):
    studio.photo[190:200, 45:115] //= 2
    easel = Easel(studio.scene({"select": studio.paint((50, 130, 110, 190))}))
    centre, whole = easel.figures[0].relief.centre, {0: np.array([True])}
    shades = [easel.draw()[192:198, 55:105].mean()]
    for step in range(12):
        ball = easel.ball(centre + np.array([0.025 * step, 0, 0]), 0.04, replaces=whole, motion=(0.025, 0, 0))
        frame = easel.draw(layers=[ball])
        assert not showing(frame[20:], RED).any()
        assert easel.seen[0]
        shades.append(frame[192:198, 55:105].mean())
    assert np.abs(np.diff(shades)).max() < 0.4 * (shades[-1] - shades[0])
    assert frame[186:192, 240:270].mean() < 0.85 * studio.photo[186:192, 240:270].mean()
    easel.draw(layers=[easel.ball(centre + np.array([2, 0, 0]), 0.04, replaces=whole)])
    assert not easel.seen[0]


def test_a_layer_is_shaded_by_a_body_above_it(studio):
    easel = Easel(studio.scene(studio.sticker((160, 90), 80)))
    frame = easel.draw(layers=[easel.ball(easel.figures[0].relief.centre - np.array([0, 0.1, 0]), 0.035)])
    assert 60 < frame[138, 160, 1] < 0.85 * GREEN[1]
    assert frame.shape == (HEIGHT, WIDTH, 3)


def film(scene, **options):
    """The engine's frames, with its worker's job done in this process."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine.worker, "stream", lambda _, *arguments: perform(*arguments))
        return [event for event in engine.run(scene, **options) if isinstance(event, Frame)]


def recombined(passes):
    alpha = passes.objects[..., 3:] / 255
    return alpha * passes.objects[..., :3] + (1 - alpha) * passes.background * (passes.shadows / 255)


ZOOM = [{"time": 0}, {"time": 0.2, "zoom": 1.7, "centre": [150, 170]}]


@pytest.mark.parametrize("extra", ["plain", "camera", "water", "in_front"])
def test_passes_recombine_to_frames_that_they_do_not_change(studio, extra):
    studio.photo[186:198, 45:115] //= 2
    slider = {
        "name": "a",
        "select": studio.paint((50, 130, 110, 190), oval=True),
        "path": [[0.1, 80, 160], [0.2, 110, 160]],
    }
    idler = {"name": "b", "select": studio.paint((200, 140, 250, 190), BLUE)}
    keys = {
        "camera": ZOOM,
        "water": {"region": [0, 150, 320, 240]},
        "in_front": [studio.paint((115, 90, 125, 220), GREEN)],
    }
    scene = studio.scene(slider, idler, frames=9, **({extra: keys[extra]} if extra in keys else {}))
    frames = film(scene, passes=True)
    for frame, plain in zip(frames, film(scene), strict=True):
        assert plain.passes is None
        assert (frame.pixels == plain.pixels).all()
        assert frame.points == plain.points
        assert np.abs(recombined(frame.passes) - frame.pixels).max() <= 2
        assert not showing(frame.passes.background[20:], RED).any()
        assert not showing(frame.passes.background[20:], BLUE).any()
    first = frames[0].passes
    assert [first.ids[145, x] for x in (80, 225, 160)] == [1, 2, 0]
    assert first.depth[145, 80] < first.depth[145, 160] < first.depth[0, 160]
    assert not first.flow.any()
    if extra == "water":
        return
    for before, after in pairwise(frames):
        assert np.isfinite(after.passes.surface["a"][:, 0]).sum() >= 20
        assert np.isnan(after.passes.surface["a"][-10:]).all()
        for name, places in after.passes.surface.items():
            moves = places - before.passes.surface[name]
            seen = np.isfinite(moves[:, 0])
            columns, rows = places[seen].astype(int).T
            assert after.passes.flow[rows, columns] == pytest.approx(moves[seen], abs=0.3)


def test_surface_points_and_flow_go_with_a_layer(studio):
    easel = Easel(studio.scene(studio.sticker((100, 110), 60) | {"name": "a"}))
    relief, places = easel.figures[0].relief, []
    step = np.array([5 * relief.metres_per_pixel, 0, 0])
    for frame in range(5):
        ball = easel.ball(
            relief.centre + frame * step, 29 * relief.metres_per_pixel, replaces={0: np.array([True])}, motion=step
        )
        easel.draw(layers=[ball] if frame else [])
        window, passes = easel.renderer.passes()
        places.append(passes.surface["a"])
    assert np.nanmedian(places[-1] - places[0], 0) == pytest.approx([20, 0], abs=1.5)
    assert passes.flow[110 - window.top, 120 - window.left] == pytest.approx([5, 0], abs=0.4)


def test_a_preview_is_small_and_a_change_of_material_reuses_cut_outs_and_fill(studio, monkeypatch):
    stem, pot = studio.paint((152, 70, 168, 170)), studio.paint((130, 170, 190, 220), GREEN)
    finger = studio.sticker((60, 100), 30) | {"name": "finger", "path": [[60, 100], [100, 100]]}

    def plant(material):
        return {"parts": [{"select": stem, "material": "foliage"}, {"select": pot, "material": material}]}

    scene = studio.scene(plant("fixed"), finger, frames=3, size=[960, 720])
    assert film(scene, preview=True)[0].pixels.shape == (360, 480, 3)
    monkeypatch.delattr("pipelines.physics.engine.gather")
    monkeypatch.delattr("pipelines.perception.background.erase.erase")
    changed = Scene.model_validate(
        {"background": scene.background, "objects": [plant("rubber"), finger], "frames": 3, "size": [960, 720]}
    )
    assert film(changed, preview=True)[-1].points["finger"] == pytest.approx((150, 150), abs=0.5)


camera_keys = st.lists(
    st.fixed_dictionaries({"zoom": st.floats(1, 8), "centre": st.none() | st.tuples(*[st.integers(-99, 500)] * 2)}),
    max_size=5,
)


@given(keys=camera_keys)
def test_the_view_meets_its_keys_and_never_leaves_the_picture(keys):
    camera = [key | {"time": n / 3} for n, key in enumerate(keys)]
    scene = Scene.model_validate({"background": "a.png", "objects": [{}], "frames": 50, "camera": camera})
    viewport = Viewport.of(scene, Framing.of(scene, (WIDTH, HEIGHT)))
    frames = np.arange(50)
    assert (viewport.to_view((0, 0), frames) <= 1e-6).all()
    assert (viewport.to_view((WIDTH, HEIGHT), frames) >= np.array([WIDTH, HEIGHT]) - 1e-6).all()
    assert viewport.from_view(viewport.to_view((7, 9), frames), frames) == pytest.approx(np.tile((7, 9), (50, 1)))
    for n, key in enumerate(keys):
        half = np.array([WIDTH, HEIGHT]) / 2
        centre = np.clip(key["centre"] or half, half / key["zoom"], 2 * half - half / key["zoom"])
        assert viewport.zooms[10 * n] == pytest.approx(key["zoom"])
        assert viewport.to_view(centre, 10 * n) == pytest.approx(half, abs=1e-3)


def test_a_zoom_shows_the_photos_own_detail_and_tracks_follow_it(studio):
    camera = [{"time": 0}, {"time": 0.1, "zoom": 2, "centre": [160, 120]}]
    item = {"name": "a", "select": studio.paint((180, 130, 220, 170))}
    frames = film(studio.scene(item, size=[160, 120], camera=camera, frames=4))
    assert np.abs(frames[-1].pixels.astype(int) - studio.photo[60:180, 80:240]).max() <= 1
    assert frames[0].points["a"] == pytest.approx((100, 75), abs=0.6)
    assert frames[-1].points["a"] == pytest.approx((120, 90), abs=1)


@pytest.mark.parametrize(("azimuth", "side"), [(90, -1), (-90, 1)])
def test_shadows_fall_away_from_the_scenes_light(studio, azimuth, side):
    light = {"azimuth": azimuth, "elevation": 35, "softness": 0.1}
    (frame,) = film(studio.scene(studio.sticker((160, 175), 50), ground={"y": 200}, light=light, frames=1))
    shaded, lit = (frame.pixels[195:205, 160 + 45 * way].mean() for way in (side, -side))
    assert shaded < 0.8 * lit


def test_what_stays_in_front_hides_bodies_and_shadows(studio):
    post = studio.paint((130, 100, 200, 230), GREEN)
    ball = studio.sticker((60, 185), 30) | {"name": "a", "path": [[60, 185], [165, 185]]}
    frames = film(studio.scene(ball, in_front=[post], ground={"y": 200}, frames=6))
    assert all((frame.pixels[103:227, 133:197] == GREEN).all() for frame in frames)
    assert frames[0].points["a"]
    assert frames[-1].points["a"] is None


def test_the_users_clean_background_shows_where_a_thing_was(studio):
    studio.photo[150:170, 70:90] = GREEN
    clean = studio.save(studio.photo)
    item = {"select": studio.paint((50, 130, 110, 190)), "path": [[80, 160], [240, 160]]}
    assert showing(film(studio.scene(item, clean_background=clean, frames=3))[-1].pixels[153:167, 73:87], GREEN).all()


def test_a_ledge_takes_the_shadow_from_the_floor(studio):
    ball = studio.sticker((160, 115), 50)
    bare, ledged = (
        film(studio.scene(ball, ground={"y": 200}, ledges=ledges, frames=1))[0].pixels / studio.photo
        for ledges in ([], [{"points": [[280, 140], [40, 140]]}])
    )
    assert bare[185:215].min() < 0.95
    assert (ledged[170:] == 1).all()
    assert ledged[141:143, 152:168].mean() < 0.8


@pytest.mark.parametrize("length", [None, 260])
def test_a_string_is_thin_and_sags_by_its_slack(studio, length):
    string = {"at": [240, 60], "to": [40, 60], "length": length}
    (frame,) = film(studio.scene(studio.sticker((250, 60), 30) | {"strings": [string]}, frames=1))
    ink = (studio.photo.astype(int) - frame.pixels)[20:170, 45:225, 0].clip(0)
    assert ((ink > 0).sum(0) <= 5).all()
    assert (ink.max(0) > 30).all()
    sag = np.average(np.arange(20, 170), weights=ink[:, 95]) + 0.5 - 60
    assert sag == pytest.approx(0 if length is None else 74, abs=4)


@pytest.mark.parametrize("water", [{"region": [0, 100, 320, 240], "y": 170}, {"region": [0, 165, 320, 240], "y": 170}])
def test_water_moves_and_hides_what_is_under_it_by_its_clarity(studio, water):
    held = studio.sticker((160, 165), 60, RED) | {"path": [[160, 165]], "on": "air"}
    keys = {"ground": {"y": 230, "horizon": 40}, "frames": 4}
    murky, clear = (film(studio.scene(held, water=water | {"clarity": c, "waves": 0.1}, **keys)) for c in (0, 1))
    assert showing(murky[-1].pixels[145:160, 150:170], RED).all()
    redness = [np.subtract(*frames[-1].pixels[186:192, 155:165].mean((0, 1))[:2]) for frames in (murky, clear)]
    assert redness[0] < redness[1] - 20
    assert (murky[-1].pixels[200:, :60] != murky[-2].pixels[200:, :60]).any()
    assert (murky[-1].pixels[:100] == studio.photo[:100]).all()


def test_an_enlarged_body_keeps_its_soft_edge_and_casts_a_larger_shadow(studio):
    easel = Easel(studio.scene(studio.sticker((160, 100), 24, opacity=200), ground={"y": 200}))
    ((points, normals),), centre = easel.rest, easel.figures[0].relief.centre.astype(np.float32)
    small, large = (easel.draw([(centre + factor * (points - centre), normals)]) for factor in (1, 4))
    assert showing(large[20:], BLUE).sum() == pytest.approx(16 * showing(small[20:], BLUE).sum(), rel=0.15)
    assert large[190:210, 130:220].mean() < 0.95 * small[190:210, 130:220].mean()


def test_a_preview_follows_the_real_simulation_after_a_change_of_material(studio):
    cushion, ball = {"select": studio.paint((120, 150, 200, 200))}, studio.sticker((175, 110), 40) | {"name": "a"}
    keys = {"background": studio.scene(ball).background, "frames": 8, "size": [640, 480]}
    firm, soft = (
        Scene.model_validate(
            keys | {"objects": [cushion | {"material": {"preset": "jelly", "youngs_modulus": e}}, ball]}
        )
        for e in (1e5, 3e3)
    )
    before, after = (np.array([frame.points["a"] for frame in film(scene, preview=True)]) for scene in (firm, soft))
    assert np.abs(before - after).max() > 1
    assert after == pytest.approx(0.75 * np.array([frame.points["a"] for frame in film(soft)]), abs=1e-3)


def test_the_engines_own_process_never_imports_taichi():
    code = "import sys, pipelines.physics.engine, pipelines.physics.preview; sys.exit('taichi' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[1])


places = st.tuples(st.integers(-80, WIDTH + 80), st.integers(-80, HEIGHT + 80))
regions = st.builds(
    lambda at, size: [*at, at[0] + size[0], at[1] + size[1]], places, st.tuples(*[st.sampled_from([1, 40, 400])] * 2)
)


@settings(max_examples=8, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(
    at=st.tuples(st.integers(20, WIDTH - 20), st.integers(20, HEIGHT - 20)),
    strings=st.lists(st.fixed_dictionaries({"to": places, "length": st.sampled_from([None, 1, 900])}), max_size=2),
    preview=st.booleans(),
    keys=st.fixed_dictionaries(
        {
            "view": st.sampled_from(["side", 30, "top"]),
            "size": st.sampled_from([None, (64, 64), (561, 333)]),
            "water": st.fixed_dictionaries(
                {
                    "region": st.none() | regions,
                    "y": st.none() | st.integers(-20, 260),
                    "waves": st.sampled_from([0, 1]),
                }
            ),
            "ledges": st.lists(
                st.fixed_dictionaries({"points": st.lists(places, min_size=2, max_size=4, unique=True)}), max_size=2
            ),
            "camera": st.sampled_from([[], ZOOM]),
        }
    ),
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_surroundings_are_drawn_and_recombine(tmp_path_factory, at, strings, preview, keys):
    studio = Studio(tmp_path_factory.mktemp("scene"))
    item = studio.sticker(at, 60) | {"strings": [string | {"at": at} for string in strings]}
    for frame in film(studio.scene(item, frames=3, **keys), passes=True, preview=preview):
        assert np.abs(recombined(frame.passes) - frame.pixels).max() <= 2
        assert np.isfinite(frame.passes.flow).all()
        assert (frame.passes.depth > 0).all()
