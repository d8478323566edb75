"""Drawing, on hand-made poses and layers and on dragged things."""

import numpy as np
import pytest
from test_engine import BLUE, HEIGHT, RED, WIDTH, Studio, showing

from pipelines.perception.cutouts.cast import gather
from pipelines.perception.lifting.placing import stage
from pipelines.render.backdrop import Backdrop
from pipelines.render.layer import Layer
from pipelines.render.renderer import Renderer
from pipelines.render.shadows import Discs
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
