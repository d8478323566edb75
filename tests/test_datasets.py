"""Simulated clips obey the laws that training relies on, and a folder of them can be resumed."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from app.cli import cli
from pipelines.datasets import KINDS, PROMPTS, Sample, open_dataset
from pipelines.datasets.drawing.camera import Camera
from pipelines.datasets.drawing.shapes import SHAPES
from pipelines.datasets.kinds import CATALOGUE
from pipelines.datasets.simulation import simulate
from pipelines.datasets.store import ClipPacker, Layers
from pipelines.datasets.synthetic import Recipe, make_clip
from pipelines.datasets.world import Setting
from pipelines.errors import InputError

SMALL = ("--size", 32, "--frames", 4, "--workers", 1)


def run(*arguments):
    return CliRunner().invoke(cli, ["dataset", *map(str, arguments)])


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def opened(clip, file):
    file.write_bytes(clip)
    return Sample(file)


def lay_out(name, seed):
    kind = CATALOGUE[name]
    camera = Camera((128, 128), *list(kind.views.values())[seed % len(kind.views)])
    return kind.lay_out(Setting(np.random.default_rng(seed), camera, next(iter(kind.surfaces.values())), 1))


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    assert run("-o", folder, "--clips", 12, "--workers", 1).exit_code == 0
    return open_dataset(folder)


def test_kinds_are_dealt_in_turn(clips):
    assert [sample.kind for sample in clips] == list(KINDS) * 3
    assert (len(clips), clips.size, clips.frames, clips.fps) == (12, (128, 128), 32, 16)
    assert clips[2].tracks().ids == ("ball", "player", "keeper")


def test_every_object_starts_in_view_and_something_moves(clips):
    for sample in clips:
        assert sample.visible[:, 0].all()
        assert ((sample.points[:, 0] > 0) & (sample.points[:, 0] < 128)).all()
        assert np.linalg.norm(np.diff(sample.points, axis=1), axis=-1).max() > 1


def test_an_object_is_visible_exactly_where_its_mask_has_pixels(clips):
    for sample in clips:
        masks = sample.masks()
        shown = [(masks == index + 1).any((1, 2)) for index in range(len(sample.names))]
        assert np.array_equal(shown, sample.visible)
        assert np.array_equal(~np.isnan(sample.tracks().to_array()[..., 0]), sample.visible)


def test_tracks_lie_on_masks(clips):
    for sample in clips:
        objects, frames = np.nonzero(sample.visible & ((sample.points >= 0) & (sample.points < 128)).all(-1))
        x, y = sample.points[objects, frames].astype(int).T
        under = sample.masks()[frames, y, x]
        # A centre may be behind another object, or sinking into a pocket.
        assert (under > 0).mean() > 0.95
        if sample.kind != "dominoes":  # These lean on each other, which covers most of their centres.
            assert (under == objects + 1).mean() > 0.8
        frames, y, x = np.nonzero(masks := sample.masks())
        reach = np.linalg.norm(np.column_stack([x, y]) + 0.5 - sample.points[masks[frames, y, x] - 1, frames], axis=1)
        assert np.quantile(reach, 0.9) < (15 if sample.kind in ("football", "movi") else 10)


def test_a_balls_track_is_the_centre_of_its_mask(clips):
    errors = [
        np.argwhere(sample.masks([0])[0] == index + 1).mean(0)[::-1] + 0.5 - point
        for sample in clips
        if sample.kind == "pool"
        for index, point in enumerate(sample.points[:, 0])
    ]
    assert np.abs(np.median(errors, axis=0)).max() < 0.15


def test_flow_warps_each_frame_to_the_next(clips):
    grid = np.dstack(np.meshgrid(np.arange(128), np.arange(128))).astype(np.float32)
    for sample in clips:
        masks, flow = sample.masks(), sample.flow()
        assert not flow[0].any()
        assert not flow[masks == 0].any()
        warped = np.array(
            [cv2.remap(m, grid - f, None, cv2.INTER_NEAREST) for m, f in zip(masks, flow[1:], strict=False)]
        )
        fast = np.linalg.norm(flow[1:], axis=-1) > 1
        wrong, unwarped = ((before != masks[1:])[fast].mean() for before in (warped, masks[:-1]))
        assert wrong < 0.5 * unwarped


def test_only_objects_and_their_shadows_differ_from_the_backdrop(clips):
    for sample in clips:
        for frame, mask in zip(sample.video([0, 31]), sample.masks([0, 31]), strict=True):
            near = cv2.dilate(mask, np.ones((5, 5), np.uint8)) > 0
            assert (frame <= sample.backdrop())[~near].mean() > 0.999
            assert (frame != sample.backdrop()).any(-1)[mask > 0].all()


def test_redrawing_only_what_moved_equals_drawing_afresh(clips, tmp_path):
    for index in range(4):
        ends = opened(make_clip(Recipe(frames=2), index), tmp_path / str(index))
        assert np.abs(ends.points - clips[index].points[:, [0, -1]]).max() < 0.1
        assert (np.abs(ends.video().astype(int) - clips[index].video([0, -1])) > 30).mean() < 1e-3


def test_captions_name_the_world(clips):
    for sample in clips:
        kind = CATALOGUE[sample.kind]
        assert len(sample.captions) == 4
        assert any(view in sample.captions[0] for view in kind.views)
        assert any(surface in sample.captions[0] for surface in kind.surfaces)
        assert sample.captions[-1] in kind.titles
    assert tuple(PROMPTS) == KINDS


@pytest.mark.parametrize(("kind", "fewest", "most"), [("pool", 1, 16), ("dominoes", 3, 20), ("movi", 1, 10)])
def test_counts_cover_their_range(kind, fewest, most):
    assert {len(lay_out(kind, seed).objects) for seed in range(120)} == set(range(fewest, most + 1))


@pytest.mark.parametrize("seed", range(4))
def test_dominoes_topple_in_turn(seed):
    motion = simulate(lay_out("dominoes", seed), 128)
    leaning = motion.solids.rotation[..., 2, 2] < 0.98
    assert leaning[-1].all()
    in_turn = motion.centres[np.argsort(leaning.argmax(0)), 0]
    assert np.linalg.norm(np.diff(in_turn, axis=0), axis=1).max() < 0.12


@pytest.mark.parametrize("seed", range(4))
def test_the_player_kicks_and_the_keeper_dives(seed):
    ball, player, keeper = simulate(lay_out("football", seed), 64).centres
    kick = (np.linalg.norm(np.diff(ball, 2, axis=0), axis=1) > 0.005).argmax() + 1
    assert np.linalg.norm((ball - player)[kick, :2]) < 0.12 < np.linalg.norm(player[kick] - player[0])
    assert ball[kick + 3, 1] > ball[kick, 1]
    assert keeper[-1, 2] < 0.6 * keeper[0, 2]


def test_pool_balls_stay_on_the_table_and_apart_or_sink():
    sunk = 0
    for seed in range(10):
        centres = simulate(lay_out("pool", seed), 32).centres
        rolling = centres[..., 2] > 0.0499
        gaps = np.linalg.norm(centres[:, None] - centres, axis=-1) + np.eye(len(centres))[..., None]
        assert gaps[rolling[:, None] & rolling].min() > 0.09
        assert (np.abs(centres[..., :2]) < (0.57, 0.53)).all()
        sunk += (centres[:, -1, 2] < -0.05).sum()
    assert sunk


@pytest.mark.parametrize("number", [2, 3, 5, 6])
@given(seed=st.integers(0, 10_000))
def test_a_ray_enters_a_shape_on_its_surface(number, seed):
    rng = np.random.default_rng(seed)
    size, origin = rng.uniform(0.5, 1, (3, 1)), rng.normal(size=(3, 20))
    origin *= 5 / np.linalg.norm(origin, axis=0)
    direction = rng.uniform(-0.2, 0.2, (3, 20)) - origin
    point = origin + SHAPES[number].entry(origin, direction, size) * direction
    out, up = np.hypot(*point[:2]), np.abs(point[2])
    distance = {
        2: np.hypot(out, up) - size[0],
        3: np.hypot(out, np.maximum(up - size[1], 0)) - size[0],
        5: np.maximum(out - size[0], up - size[1]),
        6: (np.abs(point) - size).max(0),
    }
    assert np.abs(distance[number]).max() < 1e-6
    assert ((point - origin) * direction).sum(0).max() < (direction**2).sum(0).max()


def test_the_store_loses_nothing(tmp_path):
    rng = np.random.default_rng(0)
    video, masks = rng.integers(0, 256, (4, 5, 7, 3), np.uint8), rng.integers(0, 256, (4, 5, 7), np.uint8)
    flow, points = rng.normal(size=(4, 5, 7, 2)).astype(np.float16), rng.random((1, 4, 2), np.float32)
    packer = ClipPacker(video[2])
    for layers in zip(video, masks, flow, strict=True):
        packer.add(Layers(*layers))
    about = {"kind": "real", "captions": ["é"], "names": ["a"], "visible": np.ones((1, 4), bool), "fps": 5}
    sample = opened(packer.finish(points=points, **about), tmp_path / "clip")
    for read, written in ((sample.video, video), (sample.masks, masks), (sample.flow, flow)):
        assert np.array_equal(read(), written)
        assert np.array_equal(read(np.array([3, 0, 3, -2])), written[[3, 0, 3, -2]])
    assert np.array_equal(sample.points, points)
    assert sample.captions == ("é",)
    with pytest.raises(IndexError):
        sample.video([4])


def test_resuming_and_extending_equal_one_run(tmp_path):
    run("-o", tmp_path / "once", "--clips", 6, *SMALL)
    run("-o", tmp_path / "twice", "--clips", 3, *SMALL)
    open_dataset(tmp_path / "twice").files[1].unlink()
    run("-o", tmp_path / "twice", "--clips", 6, *SMALL)
    run("-o", tmp_path / "other", "--clips", 6, "--seed", 1, *SMALL)
    assert len(contents(tmp_path / "once")) == 7
    assert contents(tmp_path / "once") == contents(tmp_path / "twice")
    assert not set(contents(tmp_path / "once").values()) & set(contents(tmp_path / "other").values())


def test_other_settings_are_refused(tmp_path):
    run("-o", tmp_path, "--clips", 1, *SMALL)
    before, result = contents(tmp_path), run("-o", tmp_path, "--clips", 2, "--seed", 3, *SMALL)
    assert result.exit_code == 2
    assert "begun with seed 0;" in result.output
    assert contents(tmp_path) == before


def test_any_size_and_chosen_kinds(tmp_path):
    run("-o", tmp_path, "--clips", 3, *SMALL, "--size", "37x66", "--kind", "movi", "--kind", "Football")
    assert [(clip.kind, clip.flow().shape) for clip in open_dataset(tmp_path)] == [
        (kind, (4, 66, 37, 2)) for kind in ("football", "movi", "football")
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--kind", "chess"], "not a kind"),
        (["--kind", "pool", "movi"], "which option"),
        (["--size", "big"], "not a size"),
        (["--size", "8"], "not a size"),
        (["--size", "200x40"], "twice the other"),
    ],
)
def test_bad_options_leave_nothing(tmp_path, arguments, cause):
    result = run("-o", tmp_path / "out", *arguments)
    assert result.exit_code == 2
    assert cause in result.output
    assert not (tmp_path / "out").exists()


def test_damage_is_named(tmp_path):
    with pytest.raises(InputError, match=r"no readable dataset\.json"):
        open_dataset(tmp_path)
    run("-o", tmp_path, "--clips", 1, *SMALL)
    (file,) = open_dataset(tmp_path).files
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(InputError, match=file.name):
        open_dataset(tmp_path)[0]


def test_reading_imports_nothing_heavy():
    code = "import sys, pipelines.datasets; assert not {'mujoco', 'torch', 'cv2', 'pydantic'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
