"""3D objects: reading, filling, placing and drawing Gaussian splats, on shapes whose measures are known."""

import subprocess
import sys
from dataclasses import replace
from pkgutil import resolve_name
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy.spatial.transform import Rotation
from scipy.special import sph_harm_y
from splat_files import columns, sphere, write_ply

from pipelines import worker
from pipelines.errors import InputError
from pipelines.events import Frame
from pipelines.media import read_picture, write_png
from pipelines.media.splats import Gaussians, read_splats
from pipelines.perception.cutouts.cast import gather
from pipelines.perception.lifting.camera import Camera
from pipelines.perception.lifting.placing import stage
from pipelines.perception.lifting.setting import Setting
from pipelines.perception.splats.cleaning import upright
from pipelines.perception.splats.filling import Filling
from pipelines.perception.splats.portrait import SIDE
from pipelines.physics import engine
from pipelines.physics.bodies import volume_of
from pipelines.physics.simulation import Simulation
from pipelines.render.light import Light
from pipelines.render.mesh import Mesh
from pipelines.render.splats.cloud import Cloud
from pipelines.render.splats.harmonics import harmonics
from pipelines.render.splats.painter import SplatPainter, bounded
from pipelines.render.splats.stills import filled_out
from pipelines.scene import Scene, project
from pipelines.scene.document import Orientation
from pipelines.window import Window

RED, GREEN, BLUE = np.eye(3) * 0.8 + 0.1
CAMERA, VIEW = Camera((56, 40), 100.0, (28, 20), 0.0, 0.0, 5.0), Window(0, 0, 56, 40)
AHEAD = np.array([0, 0, -5.0])


@pytest.fixture(autouse=True)
def _in_this_process(monkeypatch):
    """So that kernels are compiled once."""
    monkeypatch.setattr(worker, "stream", lambda target, *arguments: resolve_name(target)(*arguments))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("splats")


@pytest.fixture(scope="module")
def ball(folder):
    """Hollow. It is green behind, and in front red on the left and blue on the right."""
    points, normals, spacing = sphere(4000)
    colours = np.where(points[:, 2:] < 0, GREEN, np.where(points[:, :1] < 0, RED, BLUE))
    return write_ply(folder / "Ball.PLY", columns(points, normals, spacing, colours))


def scene_of(folder, *objects, **keys):
    photo = np.full((120, 160, 3), 180, np.uint8)
    photo[:20] = (120, 160, 200)  # a grey photo would make what is dropped into it grey
    write_png(folder / "photo.png", photo)
    return Scene.model_validate({"background": folder / "photo.png", "objects": objects, "frames": 8} | keys)


def film(scene, **options):
    return [event for event in engine.run(scene, **options) if isinstance(event, Frame)]


def figure_of(scene):
    cast = gather(scene)
    return stage(scene, cast.framing, cast.cutouts)[1][0]


def showing(pixels, channel):
    """The (n, 2) centres of the pixels in which this channel is by far the strongest."""
    others = np.delete(pixels[..., :3], channel, -1).max(-1)
    return np.argwhere(pixels[..., channel] > 1.6 * others + 10)[:, ::-1] + 0.5


def halves(folder, top, bottom):
    mask = np.zeros((SIDE, SIDE), bool)
    mask[: SIDE // 2] = True
    write_png(folder / "top.png", mask)
    write_png(folder / "bottom.png", ~mask)
    return [{"select": {"mask": folder / "top.png"}} | top, {"select": {"mask": folder / "bottom.png"}} | bottom]


def scattered(seed, count=40, terms=0):
    random = np.random.default_rng(seed)
    axes = Rotation.random(count, rng=random).as_matrix() * np.exp(random.uniform(-4, -1, (count, 1, 3)))
    return Gaussians(
        random.uniform(-1, 1, (count, 3)),
        axes,
        random.uniform(0.2, 0.95, count),
        random.uniform(0.3, 0.7, (count, 3)),
        random.normal(0, 0.1, (count, terms, 3)),
        np.eye(3),
    )


def drawn(gaussians, linear, camera=CAMERA):
    """Premultiplied."""
    view, cloud = Window(0, 0, *camera.size), Cloud(gaussians, np.zeros(len(gaussians), int))
    pixels = filled_out(cloud.draw_still(camera, view, linear, AHEAD), view)
    return np.dstack([pixels[..., :3] * pixels[..., 3:], pixels[..., 3]])


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])
@pytest.mark.parametrize("degree", [0, 1, 4])
def test_any_encoding_degree_and_order_of_properties_is_read(tmp_path, encoding, degree):
    points, normals, spacing = sphere(50)
    properties = columns(points, normals, spacing, RED, degree=degree) | {"nx": np.zeros(50), "label": np.ones(50)}
    terms = (degree + 1) ** 2 - 1
    properties |= {f"f_rest_{n}": np.full(50, n) for n in range(3 * terms)}
    for row, (name, value) in enumerate([("x", np.nan), ("scale_1", np.inf), ("opacity", -30), ("f_dc_0", np.nan)]):
        properties[name][row] = value
    properties["opacity"][4] = np.inf
    read = read_splats(write_ply(tmp_path / "a.ply", dict(sorted(properties.items())), encoding))
    assert np.allclose(read.centres, points[4:] * (1, -1, -1), atol=1e-6)
    assert np.allclose(read.colours, RED, atol=1e-6)
    assert np.array_equal(read.harmonics[0].T.ravel(), np.arange(3 * terms))
    # They are thin along the sphere's radii.
    assert np.allclose(np.linalg.norm(np.einsum("nij,ni->nj", read.axes, read.centres), axis=1), 0.1 * spacing[0], 1e-3)


def test_a_compressed_file_is_unpacked(tmp_path):
    ends = [f"{end}_{kind}{axis}" for kind in ("", "scale_") for end in ("min", "max") for axis in "xyz"]
    header = "ply\nformat binary_little_endian 1.0\nelement chunk 1\n" + "".join(f"property float {e}\n" for e in ends)
    header += "element vertex 1\n" + "".join(
        f"property uint packed_{name}\n" for name in ("position", "rotation", "scale", "color")
    )
    ranges = np.array([0, 0, 0, 1, 2, 3, 0, 0, 0, *np.log([5, 5, 5])], "<f4")
    quarter_turn_about_z = 512 << 20 | 512 << 10 | 1023
    packed = np.array([2047 << 21 | 2047, quarter_turn_about_z, 2047 << 21, 0xFF003380], "<u4")
    (tmp_path / "a.ply").write_bytes(f"{header}end_header\n".encode() + ranges.tobytes() + packed.tobytes())
    read = read_splats(tmp_path / "a.ply")
    assert np.allclose([*read.centres[0], *read.colours[0], *read.opacities], [1, 0, 3, 1, 0, 0.2, 128 / 255])
    assert np.allclose(read.axes[0] @ read.axes[0].T, np.diag([1, 25, 1]), atol=0.1)


def test_a_bad_file_is_refused_with_its_cause(tmp_path):
    good, file = columns(*sphere(20), RED), tmp_path / "bad.ply"
    binary, text = (write_ply(file, good, encoding).read_bytes() for encoding in ("binary_little_endian", "ascii"))
    corners = "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n"
    face, rows = "element face 1\nproperty list uchar int vertex_indices\n", "end_header\n0 0 0\n0 1 0\n1 0 0\n"
    cases = [
        *((whole[:end], "cut short") for whole in (binary, text) for end in (0, 60, -30, -400)),
        (b"\x89PNG\r\n", "not a .ply"),
        (f"{corners}{rows}".encode(), "a plain point cloud"),
        (f"{corners}{face}{rows}3 0 1 2\n".encode(), "a mesh"),
        (f"{corners.replace('3', '0')}end_header\n".encode(), "no Gaussians"),
        (write_ply(file, good | {"y": np.full(20, np.nan)}).read_bytes(), "none of its Gaussians"),
        (write_ply(file, good | {"f_rest_0": good["x"]}).read_bytes(), "no degree"),
        (binary.replace(b"opacity", b"density"), "no opacity"),
    ]
    for content, cause in cases:
        file.write_bytes(content)
        with pytest.raises(InputError, match=f"bad.ply: .*{cause}"):
            read_picture(file)
    with pytest.raises(InputError, match="check its name"):
        read_picture(tmp_path / "absent.ply")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"image": "a.png", "orientation": {}}, "give a .ply"),
        ({"image": "a.ply", "orientation": {"up": "top"}}, "unknown direction"),
        ({"image": "a.ply", "orientation": {"up": [0, 0, 0]}}, "unknown direction"),
        ({"image": "a.ply", "shape": "sheet"}, "its own thickness"),
    ],
)
def test_keys_that_do_not_fit_are_refused(tmp_path, keys, cause):
    with pytest.raises(ValidationError, match=cause):
        scene_of(tmp_path, keys)


def test_floaters_change_neither_the_object_nor_its_size(tmp_path):
    random, (points, normals, spacing) = np.random.default_rng(0), sphere(3000)
    around = sphere(60)[0] * np.exp(random.uniform(0.5, 12, (60, 1)))
    noisy = np.r_[points, around] + 5000, np.r_[normals, sphere(60)[1]], np.r_[spacing, random.uniform(0.01, 0.3, 60)]
    kept, extent = upright(write_ply(tmp_path / "a.ply", columns(*noisy, RED)), Orientation())
    assert len(kept) == 3000
    assert np.allclose(extent, 1, atol=0.01)


@pytest.mark.parametrize(
    ("missing", "share"),
    [
        (lambda x, y, z: x > 2, 1),
        (lambda x, y, z: y < -0.5, 27 / 32),
        (lambda x, y, z: (y < -0.5) | (y > 0.985) | (z > 0.96) | (x < -0.96), 27 / 32),
        (lambda x, y, z: y > 0.2, 0),
    ],
    ids=["closed", "unseen underside", "holes", "a bowl stays open"],
)
def test_a_shell_is_filled_to_the_volume_that_it_encloses(tmp_path, missing, share):
    points, normals, spacing = sphere(20_000)
    there = ~missing(*points.T)
    file = write_ply(tmp_path / "a.ply", columns(points[there], normals[there], spacing[there], RED))
    shell = upright(file, Orientation())[0]
    filling = Filling.of(shell)
    radius = np.ptp(shell.centres[:, 0]) / 2
    filled = (filling.distance < 0).sum() * filling.grid.voxel**3 / (4 / 3 * np.pi * radius**3)
    assert filled == pytest.approx(share, abs=0.06)
    assert np.abs(np.median(filling.distance_at(shell.centres))) < filling.grid.voxel


def test_harmonics_are_the_real_spherical_ones():
    directions = sphere(30)[0]
    angles = np.arccos(directions[:, 2]), np.arctan2(directions[:, 1], directions[:, 0])
    expected = [
        (np.imag if order < 0 else np.real)(sph_harm_y(band, abs(order), *angles)) * np.sqrt(1 + (order != 0))
        for band in range(1, 5)
        for order in range(-band, band + 1)
    ]
    assert np.allclose(harmonics(directions, 24), np.transpose(expected), atol=1e-5)


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_the_picture_is_that_of_blending_the_deformed_covariances_by_depth(seed):
    gaussians, linear = scattered(seed), np.eye(3) + np.random.default_rng(seed).normal(0, 0.3, (3, 3))
    pixels, depths = CAMERA.project(gaussians.centres @ linear.T + AHEAD)
    grid, expected = np.stack(np.meshgrid(np.arange(56), np.arange(40)), -1) + 0.5, np.zeros((40, 56, 4))
    for n in np.argsort(depths):
        axes = np.column_stack([np.eye(2), -pixels[n]]) @ CAMERA.to_picture @ linear @ gaussians.axes[n] / depths[n]
        sharp = axes @ axes.T
        filtered, apart = sharp + 0.2 * np.eye(2), grid - pixels[n]
        alpha = np.exp(-0.5 * ((apart @ np.linalg.inv(filtered)) * apart).sum(-1, keepdims=True))
        alpha *= gaussians.opacities[n] * np.sqrt(np.linalg.det(sharp) / np.linalg.det(filtered))
        expected += (1 - expected[..., 3:]) * alpha * [*gaussians.colours[n], 1]
    assert np.abs(drawn(gaussians, linear) - expected).max() < 0.02
    assert np.array_equal(drawn(gaussians, linear), drawn(gaussians, linear))


@settings(max_examples=10)
@given(st.integers(0, 1000), st.booleans())
def test_view_dependent_colour_turns_with_the_body(seed, mirrored):
    gaussians = scattered(seed, terms=8)
    turn = Rotation.random(rng=seed).as_matrix() * (-1 if mirrored else 1)
    views = (gaussians.centres @ turn.T + AHEAD) @ turn
    tints = np.einsum("nk,nkc->nc", harmonics(views / np.linalg.norm(views, axis=1)[:, None], 8), gaussians.harmonics)
    plain = replace(gaussians, colours=gaussians.colours + tints, harmonics=gaussians.harmonics[:, :0])
    assert np.allclose(drawn(gaussians, turn), drawn(plain, turn), atol=0.005)
    assert np.allclose(drawn(gaussians.moved(np.zeros(3), turn, 1), np.eye(3)), drawn(plain, turn), atol=0.005)


def test_extreme_stretch_is_bounded_and_growth_is_not():
    turns = Rotation.random(9, rng=0).as_matrix()
    assert np.array_equal(bounded(6 * turns), 6 * turns)
    turns[0] = turns[0] @ np.diag([80, 1, 0.5])
    assert np.allclose(np.linalg.svd(bounded(turns)[0])[1], [2.5, 1, 0.5])


def test_the_portrait_shows_the_side_that_the_orientation_names(ball):
    front = read_picture(ball)
    assert front.shape == (SIDE, SIDE, 4)
    assert showing(front, 0)[:, 0].mean() < SIDE / 3 < 2 * SIDE / 3 < showing(front, 2)[:, 0].mean()
    turned = read_picture(ball, Orientation(yaw=90))
    assert showing(turned, 1)[:, 0].mean() < SIDE / 2 < showing(turned, 0)[:, 0].mean()
    stood_on_its_front = read_picture(ball, Orientation(up="+Z"))
    assert showing(stood_on_its_front, 1)[:, 1].mean() < SIDE / 3


@pytest.mark.parametrize(
    ("keys", "view", "red_side"),
    [({}, "side", (-1, 0)), ({"flip": True}, 40, (1, 0)), ({"rotation": 90}, "side", (0, -1))],
)
def test_it_is_where_and_as_wide_as_asked(folder, ball, keys, view, red_side):
    scene = scene_of(folder, {"image": ball, "at": [60, 60], "width": 50} | keys, view=view, frames=1)
    (frame,) = film(scene, passes=True)
    bounds = Window.around(frame.passes.ids == 1).box
    assert np.allclose(bounds, [35, 35, 85, 85], atol=2)
    assert np.dot(showing(frame.pixels, 0).mean(0) - showing(frame.pixels, 2).mean(0), red_side) > 15
    relief = figure_of(scene).relief
    assert volume_of(relief, np.ones(1, bool)) / relief.metres_per_pixel**3 == pytest.approx(np.pi / 6 * 50**3, 0.12)


def test_a_selection_keeps_only_its_gaussians(folder, ball):
    top = halves(folder, {}, {})[0]
    relief = figure_of(scene_of(folder, {"image": ball, "width": 60} | top)).relief
    width, height, _ = np.ptp(relief.sculpture.filling.surface[0], axis=0)
    assert height / width == pytest.approx(0.5, abs=0.08)  # each Gaussian is a twentieth as wide as the ball


def test_a_part_that_the_camera_cannot_see_has_its_share_of_the_volume(folder, ball):
    relief = figure_of(
        scene_of(folder, {"image": ball, "width": 60, "parts": halves(folder, {}, {})}, view="top", fov=5)
    ).relief
    top, bottom = (volume_of(relief, parts) for parts in np.eye(2, dtype=bool))
    assert top / bottom == pytest.approx(1, abs=0.1)


def test_a_sliver_around_a_later_part_goes_with_that_part(folder, ball):
    radii = np.linalg.norm(np.indices((SIDE, SIDE)) - SIDE / 2, axis=0)
    write_png(folder / "whole.png", radii < 400)
    write_png(folder / "cap.png", (radii < 397) & (np.arange(SIDE) < SIDE / 2)[:, None])
    parts = [{"select": {"mask": folder / name}} for name in ("whole.png", "cap.png")]
    labels = gather(scene_of(folder, {"image": ball, "parts": parts})).cutouts[0].model.parts
    assert (labels | (radii > 400))[: SIDE // 2 - 20].all()
    assert not labels[SIDE // 2 + 20 :].any()


def test_a_rolling_ball_shows_its_real_back_and_the_passes_follow(folder, ball):
    item = {"name": "ball", "image": ball, "at": [50, 85], "width": 40, "velocity": [150, 0], "on": "floor"}
    frames = film(scene_of(folder, item | {"orientation": {"yaw": 90}}, frames=16), passes=True)
    green = [(showing(frame.pixels, 1).mean(0) - frame.points["ball"])[0] for frame in frames]
    assert green[0] < -5 < 5 < max(green)
    passes, (x, y) = frames[5].passes, frames[5].points["ball"]
    assert passes.flow[int(y), int(x)] == pytest.approx(np.subtract((x, y), frames[4].points["ball"]), abs=1)
    assert passes.shadows.min() < 200
    radii = np.array([np.linalg.norm(f.passes.surface["ball"] - f.points["ball"], axis=1) for f in frames])
    assert np.isfinite(radii).sum(1).min() > 20
    assert np.nanmax(radii) < 22


def test_jelly_is_squashed_without_holes_and_a_preview_agrees(folder, ball):
    item = {"name": "ball", "image": ball, "at": [80, 40], "width": 50, "material": "jelly"}
    scene = scene_of(folder, item, speed=0.5, frames=16)
    frames = film(scene, passes=True)
    boxes = [Window.around(frame.passes.ids == 1) for frame in frames]
    flattest = np.argmax([box.size[0] / box.size[1] for box in boxes])
    assert 1.1 < boxes[flattest].size[0] / boxes[flattest].size[1] < 2.5
    x, y = np.array(frames[flattest].points["ball"], int)
    assert frames[flattest].passes.objects[y - 8 : y + 8, x - 12 : x + 12, 3].min() == 255
    previews = film(scene, preview=True)
    assert np.abs(previews[flattest].pixels.astype(int) - frames[flattest].pixels).mean() < 0.5


def test_a_part_that_flows_is_no_longer_drawn_and_leaves_no_hollow(folder, ball):
    scene = scene_of(folder, {"image": ball, "width": 60, "parts": halves(folder, {}, {})}, view="top")
    figure = figure_of(scene)
    camera = figure.relief.camera

    class HalfPoured(Simulation):
        pours = ((0, SimpleNamespace(parts=np.array([True, False]))),)

    simulation = HalfPoured(scene, [figure], Setting.of(scene, gather(scene).framing, camera, [figure]))
    (layer,) = SplatPainter(0, figure, Mesh.of(figure), simulation, Light.estimate(camera, [])).layers(moved=True)
    middle = layer.depth[60 - layer.window.top, 80 - layer.window.left]
    assert middle == pytest.approx(figure.relief.depth, abs=2 * figure.relief.metres_per_pixel)
    assert layer.discs.centres[:, 1].max() < figure.relief.centre[1] + figure.relief.metres_per_pixel


@pytest.mark.parametrize("count", [1, 5])
def test_even_a_few_gaussians_at_the_least_width_make_an_object(folder, tmp_path, count):
    file = write_ply(tmp_path / "few.ply", columns(*sphere(count), RED))
    frames = film(scene_of(folder, {"name": "few", "image": file, "at": [80, 40], "width": 4}, frames=3))
    assert frames[2].points["few"][1] > frames[0].points["few"][1] + 3


def test_a_flat_card_of_surfels_has_a_body(folder, tmp_path):
    points = np.argwhere(np.ones((30, 30, 1))).astype(float)
    card = columns(points, np.tile([0.0, 0, 1], (900, 1)), np.ones(900), RED)
    del card["scale_2"]
    item = {"name": "card", "image": write_ply(tmp_path / "card.ply", card), "at": [80, 40], "width": 40}
    first, *_, last = film(scene_of(folder, item))
    assert len(showing(first.pixels, 0)) == pytest.approx(40 * 40, 0.15)
    assert first.points["card"][1] + 20 < last.points["card"][1] < 110


def test_a_project_keeps_the_file_and_its_orientation(folder, ball, tmp_path):
    scene = scene_of(folder, {"image": ball, "orientation": {"up": [0, 1, 0.5], "yaw": 20}})
    project.save_project(scene, tmp_path / "a.jostle")
    (item,) = project.open_project(tmp_path / "a.jostle", tmp_path / "opened").objects
    assert (item.splats, item.orientation) == (True, scene.objects[0].orientation)
    assert item.image.read_bytes() == ball.read_bytes()


def test_staging_needs_no_taichi_and_other_scenes_need_no_splats():
    code = (
        "import sys, pipelines.physics.engine, pipelines.perception.lifting.placing\n"
        "assert not [name for name in sys.modules if 'splats' in name or 'trimesh' in name]\n"
        "import pipelines.perception.splats.posing\n"
        "assert 'taichi' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
