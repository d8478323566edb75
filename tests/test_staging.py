"""Where objects are put and how their paths run in 3D, on plain drawn shapes."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from pipelines.perception.cutouts.cutout import Cutout
from pipelines.perception.lifting.placing import stage
from pipelines.perception.lifting.setting import Setting
from pipelines.scene import Framing, Scene
from pipelines.scene.paths import keyed
from pipelines.window import Window

SIZE = (320, 240)
FRAMING = Framing((0, 0, *SIZE), SIZE)
Y, X = np.mgrid[-100:340, -100:420] + 0.5
PICTURE = (X > 0) & (SIZE[0] > X) & (Y > 0) & (SIZE[1] > Y)


def disc(x, y, radius=20):
    return np.hypot(X - x, Y - y) < radius


def box(x, y, width=40, height=40):
    return (abs(X - x) < width / 2) & (abs(Y - y) < height / 2)


def cup(x, y):
    return box(x, y, 44, 44) & ~box(x + 10, y, 44, 20)


def staged(*things, **keys):
    """The scene, camera and figures for pairs of a mask and an object's keys. With `image`, it is inserted."""
    scene = Scene.model_validate({"background": "b.png", "objects": [item for _, item in things], "frames": 60} | keys)
    cutouts = []
    for mask, item in things:
        shown = mask if "image" in item else mask & PICTURE
        window = Window.around(shown).grown(4, within=shown)
        alpha = shown[window.index].astype(np.float32)
        colour = np.dstack([X / 500 + 0.2, Y / 500 + 0.2, 0 * X])[window.index].astype(np.float32)
        cutouts.append(Cutout(window.left - 100, window.top - 100, colour, alpha, np.zeros(alpha.shape, np.uint8)))
    return scene, *stage(scene, FRAMING, cutouts)


def inserted(**keys):
    return {"image": "i.png", **keys}


def covers(figure, x, y):
    return figure.relief.silhouette.inside_at(np.array([[x, y]], float))[0] > 0


@pytest.mark.parametrize("edge", [(160, 0), (320, 120), (160, 240), (0, 120)])
def test_what_the_edge_cuts_off_goes_on_beyond_it_as_a_fixed_part(edge):
    keys = {"material": "jelly", "shrink": 0.5, "becomes": {"material": "sand"}}
    _, _, (figure,) = staged((box(*edge, 60, 60), keys))
    item, silhouette = figure.item, figure.relief.silhouette
    assert [material.kind for material in item.materials] == ["elastic", "fixed"]
    assert (item.shrinks, item.changes[0].material.preset, item.changes[1]) == ((0.5, 1), "sand", None)
    outside = ((silhouette.pixels < 0) | (silhouette.pixels > SIZE)).any(1)
    assert np.array_equal(silhouette.part_at(silhouette.pixels), outside)
    assert silhouette.inside_at(np.array([edge], float))[0] > 20
    assert np.linalg.norm(silhouette.centre - edge) == pytest.approx(15, abs=1.5)


@pytest.mark.parametrize(
    "thing", [(disc(37, 120, 40), {}), (disc(0, 120), {"anchored": False}), (disc(0, 120), inserted())]
)
def test_a_graze_a_freed_object_and_an_inserted_one_are_not_anchored(thing):
    scene, _, (figure,) = staged(thing)
    assert figure.item == scene.objects[0]


@settings(max_examples=12)
@given(st.integers(0, 320), st.integers(0, 240), st.integers(3, 420), st.booleans())
def test_anchoring_leaves_what_the_picture_shows_as_it_was(x, y, radius, dragged):
    mask = disc(x, y, radius)
    _, _, (figure,) = staged((mask, {"path": [[x, y], [160, 120]]} if dragged else {}))
    cutout, (rows, columns) = figure.cutout, np.nonzero(mask & PICTURE)
    shown = rows - 100 - cutout.top, columns - 100 - cutout.left
    assert cutout.alpha[shown].all()
    assert not cutout.parts[shown].any()
    assert cutout.colour[shown][:, 0] == pytest.approx(X[rows, columns] / 500 + 0.2, abs=1e-6)


def test_an_arm_that_reaches_in_runs_on_straight_and_as_far_as_its_path_needs():
    arm = (abs(Y - 60 - 0.3 * X) < 12) & (X < 90)
    _, _, (figure, ball) = staged((arm, {"path": [[80, 84], [230, 100]]}), (disc(250, 190), {}))
    assert all(covers(figure, x, 60 + 0.3 * x) for x in range(-155, 80, 5))
    assert not covers(figure, -100, 60)
    assert figure.relief.centre[2] == pytest.approx(ball.relief.centre[2], rel=0.05)


@pytest.mark.parametrize("keys", [{}, inserted()])
@pytest.mark.parametrize("view", ["side", 30])
def test_a_thing_on_a_ledge_stands_on_it_in_line_with_the_rest(keys, view):
    ledge = {"points": [[20, 150], [140, 150]], "on": "air"}
    scene, camera, figures = staged((box(80, 130), keys), (disc(220, 190, 15), {}), ledges=[ledge], view=view)
    (shelf,), (upper, lower) = Setting.of(scene, FRAMING, camera, figures).shelves, figures
    assert upper.standing
    assert lower.relief.on_floor
    assert upper.relief.centre[2] == pytest.approx(lower.relief.centre[2], rel=0.05)
    assert upper.relief.lowest == pytest.approx(shelf.line[0, 1], abs=8 * upper.relief.metres_per_pixel)


@pytest.mark.parametrize(
    ("keys", "standing"),
    [
        ({"pins": [[80, 115]]}, True),
        ({"hinges": [[[60, 110], [60, 150]]]}, True),
        ({"strings": [{"at": [80, 110], "to": [80, 0]}]}, True),
        ({"strings": [{"at": [80, 110], "to": [160, 0]}]}, False),
        (inserted(material="cloth"), False),
    ],
)
def test_what_is_rigged_or_cloth_hangs_where_it_is(keys, standing):
    _, _, (hung, other) = staged((box(80, 130), keys), (disc(220, 190, 15), {}), view=25)
    assert hung.relief.centre[2] == pytest.approx(other.relief.centre[2], rel=0.05)
    assert not hung.relief.on_floor
    assert hung.standing == standing


def test_a_sheet_is_dragged_within_its_plane():
    _, _, (sheet,) = staged((box(80, 130), {"material": "cloth", "path": [[80, 130], [200, 60]]}), view=30)
    assert np.ptp(sheet.route[:, 2]) < 1e-9


@pytest.mark.parametrize("beside", [[], [(disc(220, 200), {})]])
def test_a_thing_put_on_water_floats_there_and_one_above_it_falls(beside):
    things = (disc(80, 130), inserted()), (disc(160, 40), inserted()), *beside
    _, _, (boat, stone, *_) = staged(*things, water={"region": [0, 100, 320, 170]})
    assert boat.relief.lowest == pytest.approx(0, abs=1e-6)
    assert not any((boat.standing, stone.standing, stone.relief.on_floor))


@pytest.mark.parametrize("keys", [{"velocity": [0, -50]}, {"spin": 90}])
def test_what_starts_moving_is_not_standing(keys):
    assert not staged((disc(80, 130), keys))[2][0].standing


class Carried:
    """A figure's whole surface, frame by frame, worked out without the planner's own geometry."""

    def __init__(self, scene, figure):
        self.relief, self.route = figure.relief, figure.route
        pixels = np.vstack([self.relief.silhouette.outline, self.relief.silhouette.pixels[::3]])
        self.rest = np.vstack([self.relief.camera.unproject(pixels, d) for d in self.relief.surfaces(pixels, 0.5)])
        times = np.arange(len(self.route)) / scene.fps
        turns = np.radians(keyed(figure.item.turn, times, at_rest=0))[:, None] * self.relief.camera.forward
        self.scales = keyed(figure.item.scale, times, at_rest=1)
        self.poses = Rotation.from_rotvec(turns).as_matrix() * self.scales[:, None, None]
        self.points = self.route[:, None] + (self.rest - self.route[0]) @ self.poses.mT

    def pixels_to(self, other):
        at_rest = self.route[0] + (other.points - self.route[:, None]) @ np.linalg.inv(self.poses).mT
        return self.relief.distance(at_rest).min(1) * self.scales / self.relief.metres_per_pixel


def crossed(*things, **keys):
    """Checks what holds for any crossing. Returns each pair's gaps, and each object's pixels off its drawn path."""
    scene, camera, figures = staged(*things, **keys)
    bodies = [Carried(scene, figure) for figure in figures]
    gaps = [np.minimum(a.pixels_to(b), b.pixels_to(a)) for a, b in combinations(bodies, 2)]
    assert all(gap.min() > min(gap[0], 0) - 2 for gap in gaps)
    assert all(body.points[..., 1].min() > -2 * body.relief.metres_per_pixel for body in bodies)
    times, off = np.arange(scene.frames) / scene.fps, []
    for figure in figures:
        path = scene.timed_path(figure.item)
        drawn = np.stack([np.interp(times, path[:, 0], path[:, axis]) for axis in (1, 2)], 1)
        off.append(np.linalg.norm(camera.project(figure.route)[0] - drawn, axis=1))
    return gaps, np.array(off), figures


def swapping(shape, y=120, start=0.1, end=0.9, **keys):
    return [(shape(a, y), inserted(path=[[start, a, y], [end, b, y]], **keys)) for a, b in ((60, 260), (260, 60))]


@pytest.mark.parametrize(
    ("shape", "view", "y"),
    [(box, "side", 120), (disc, "side", 200), (cup, "side", 200), (box, 35, 150), (cup, "top", 120)],
)
@pytest.mark.parametrize("end", [0.9, 0.13], ids=["slow", "within a frame"])
def test_head_on_they_touch_go_round_and_return_to_their_own_paths(shape, view, y, end):
    (gap,), off, figures = crossed(*swapping(shape, y, end=end), view=view)
    assert gap.min() < 2
    assert not off[:, : np.argmax(gap < 2)].round(6).any()
    assert off[:, -1].max() < 0.5
    if end > 0.5:
        steps = [np.linalg.norm(np.diff(f.route, axis=0), axis=1).max() / f.relief.metres_per_pixel for f in figures]
        assert max(steps) < 3 * 200 / 24


@pytest.mark.parametrize("shape", [disc, box])
def test_paths_that_end_at_one_point_end_side_by_side_and_still(shape):
    things = [(shape(x, 120), inserted(path=[[0, x, 120], [0.6, 160, 120]])) for x in (60, 260)]
    (gap,), _, (left, right) = crossed(*things)
    assert gap[-20:].max() < 2
    assert left.route[-1, 0] < right.route[-1, 0]
    assert np.ptp(left.route[-20:], axis=0).max() < 0.5 * left.relief.metres_per_pixel


@pytest.mark.parametrize("view", ["side", 35, "top"])
@pytest.mark.parametrize("end", [1.2, 0.53])
def test_with_pass_the_later_one_goes_in_front_and_both_keep_their_pixels(view, end):
    _, off, (first, second) = crossed(*swapping(box, start=0.5, end=end), view=view, crossing="pass")
    assert off.max() < 1e-6
    depths = [figure.relief.camera.project(figure.route)[1] for figure in (first, second)]
    assert np.ptp(depths[0]) < 1e-9
    assert depths[1].min() < 0.99 * depths[0][0]
    assert depths[1][-1] == pytest.approx(depths[1][0])


@pytest.mark.parametrize("crossing", ["bump", "pass"])
def test_routes_that_only_come_close_are_exactly_as_drawn(crossing):
    things = [(disc(a, y), inserted(path=[[a, y], [b, y]])) for a, b, y in ((60, 260, 80), (260, 60, 125))]
    assert crossed(*things, crossing=crossing)[1].max() < 1e-9


@pytest.mark.parametrize("view", ["side", 35])
@pytest.mark.parametrize("keys", [{"turn": [[1, 90]]}, {"scale": [[1, 2]]}])
def test_turning_and_growing_keep_a_body_on_the_floor_and_its_grip_on_the_path(view, keys):
    _, off, _ = crossed((box(160, 190, 80, 24), {"path": [[160, 190]], **keys}), view=view)
    assert off.max() < 1e-6


def test_a_bar_that_turns_on_the_spot_pushes_its_neighbour_aside():
    bar = box(160, 100, 14, 100), inserted(path=[[160, 100]], turn=[[1, 90]])
    _, off, _ = crossed(bar, (disc(205, 100, 15), inserted(path=[[205, 100]])))
    assert off[1].max() > 5


POINTS = st.tuples(st.integers(60, 260), st.integers(80, 190))
MOVERS = st.tuples(
    st.sampled_from([disc, box, cup]), POINTS, POINTS, st.sampled_from([0, 0, 120]), st.sampled_from([1, 1, 1.4])
)


@settings(max_examples=15)
@given(
    st.lists(MOVERS, min_size=2, max_size=3), st.sampled_from(["side", 35, "top"]), st.sampled_from(["bump", "pass"])
)
def test_held_bodies_never_overlap_each_other_or_the_floor(movers, view, crossing):
    things = []
    for x, (shape, middle, end, turn, scale) in zip((50, 270, 160), movers, strict=False):
        path = [[0, x, 130], [0.4, *middle], [0.7, *end]]
        things.append((shape(x, 130), inserted(path=path, turn=[[0.7, turn]], scale=[[0.7, scale]])))
    crossed(*things, view=view, crossing=crossing, frames=30)
