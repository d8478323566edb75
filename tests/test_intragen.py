"""Control maps, the model's laws, and clips from the shipped checkpoint."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from app.cli import cli
from pipelines import job
from pipelines.datasets import PROMPTS
from pipelines.errors import InputError
from pipelines.intragen.briefs import write_brief
from pipelines.intragen.checkpoint import SHIPPED, load_model
from pipelines.intragen.control import Control, Looks
from pipelines.intragen.letterbox import Letterbox
from pipelines.intragen.sampling import Denoiser, Sampler
from pipelines.media import read_picture, write_png
from pipelines.media.clips import Clip
from pipelines.metrics import score_tracks
from pipelines.metrics.trajectories import Trajectories
from pipelines.motion import backbone
from pipelines.motion.ablation import ablate
from pipelines.scene import parse_scene
from pipelines.scene.track_files import read_tracks, write_tracks
from pipelines.window import Window


def strokes(*ends, frames=8, size=(128, 128)):
    points = np.array([np.linspace(start, end, frames) for start, end in ends])
    return Trajectories(tuple(f"ball {n}" for n in range(len(ends))), points, size, 16)


TWO = strokes([(30.5, 40.5), (58.5, 40.5)], [(90.5, 90.5), (90.5, 90.5)])


@pytest.fixture(scope="module")
def model():
    return load_model()


def test_the_sparse_pose_shows_only_what_moves_and_the_id_map_shows_both():
    control = Control(TWO)
    pose, ids = control.sparse_pose(7), control.object_ids(7)
    assert pose[40, 58, 0] == 255 > 128 > pose[40, 58, 2]  # Rightwards is red on the Middlebury wheel.
    assert (pose[70:] == 255).all()
    assert (control.sparse_pose(0) == 255).all()
    assert ids[40, 58].any()
    assert ids[90, 90].any()
    assert (ids[40, 58] != ids[90, 90]).any()
    assert (ids[40, 58] == control.object_ids(0)[40, 30]).all()


@given(seed=st.integers(0, 10_000))
def test_a_window_of_a_map_is_that_part_of_the_whole_map(seed):
    random = np.random.default_rng(seed)
    points = random.uniform(0, 64, (random.integers(0, 6), 3, 2))
    points[random.random(points.shape[:2]) < 0.2] = np.nan
    tracks = Trajectories(tuple(map(str, range(len(points)))), points, (64, 64), 16)
    left, top = random.integers(0, 32, 2).tolist()
    window, looks = Window(left, top, left + 24, top + 16), Looks(first=random.integers(0, 256, (64, 64, 3), np.uint8))
    whole, part = Control(tracks), Control(tracks, window)
    assert np.abs(whole.sparse_pose(2)[window.index].astype(int) - part.sparse_pose(2)).max() <= 1
    assert (whole.object_ids(2)[window.index] == part.object_ids(2)).all()
    assert np.allclose(whole.carried(2, looks).guides[window.index], part.carried(2, looks).guides)


def test_an_objects_look_travels_along_its_track_without_its_surroundings():
    scenery = np.tile(np.arange(128, dtype=np.uint8)[None, :, None], (128, 1, 3))
    first = scenery.copy()
    first[37:44, 27:34] = 250, 10, 10
    expected = scenery.copy()
    expected[37:44, 55:62] = 250, 10, 10
    assert (Control(TWO).carried(7, Looks(scenery, first)).picture == expected).all()


@given(width=st.integers(16, 4000), height=st.integers(16, 4000))
def test_a_letterbox_returns_tracks_where_they_were(width, height):
    box, tracks = (
        Letterbox((width, height), (128, 128)),
        strokes([(1, 2), (width - 1, height - 3)], size=(width, height)),
    )
    inside = box.tracks_in(tracks)
    assert inside.in_picture().seen.all()
    assert np.allclose(box.tracks_out(inside).points, tracks.points)


def test_guidance_leads_away_from_the_empty_prompt(model):
    brief = write_brief(model.shape, PROMPTS["pool"], TWO, np.array([0]))
    prompted, empty = Denoiser(model, brief), Denoiser(model, replace(brief, prompt=""))
    noisy = torch.randn(prompted.shape, generator=torch.Generator().manual_seed(0))
    assert not torch.allclose(prompted(noisy, 0.9), empty(noisy, 0.9), atol=0.01)
    assert torch.allclose(
        Denoiser(model, brief, 3)(noisy, 0.9), 3 * prompted(noisy, 0.9) - 2 * empty(noisy, 0.9), atol=1e-3
    )


@pytest.mark.parametrize("kind", PROMPTS)
def test_each_prompt_draws_its_own_world(model, kind):
    assert model.worlds.kinds[model.worlds.find(Sampler(model, PROMPTS[kind]).scenery())] == kind


@pytest.mark.parametrize(
    ("prompt", "words"),
    [
        ("Billiards, red cloth, from above", ["pool", "red", "above"]),
        ("dominoes on a red table", ["dominoes"]),
        ("a soccer match on green grass", ["football", "green"]),
        ("toys bouncing on a blue floor", ["toss", "blue"]),
    ],
)
def test_a_loose_prompt_becomes_a_full_caption_that_agrees_with_it(model, prompt, words):
    for seed in range(5):
        caption = model.worlds.caption_for(prompt, seed)
        assert all(word in caption for word in words), caption


def test_a_full_caption_picks_its_own_view(model):
    captions = model.worlds.captions
    assert tuple(model.worlds.caption_for(caption, 0) for caption in captions) == captions


def test_a_photo_is_none_of_the_worlds(model):
    from skimage import data

    assert [model.worlds.find(photo()) for photo in (data.coffee, data.astronaut, data.chelsea)] == [None] * 3


def test_the_checkpoint_is_small_and_of_the_promised_size(model):
    assert SHIPPED.stat().st_size <= 30e6
    assert min(model.shape.size) >= 128
    assert model.shape.frames >= 32


def generate(folder, tracks, *options, out="out"):
    write_tracks(tracks.as_tracks(), folder / "paths.json")
    command = ["generate", folder / "paths.json", "-o", folder / out, "--prompt", "pool, from above", *options]
    return CliRunner().invoke(cli, list(map(str, command)))


def test_generate_follows_tracks_of_another_size_and_repeats_itself(tmp_path):
    wanted = strokes([(70, 60), (170, 70)], [(230, 140), (150, 135)], frames=9, size=(300, 200))
    for out in ("out", "again"):
        assert generate(tmp_path, wanted, "--seed", 3, out=out).exit_code == 0
    clip = Clip.open(tmp_path / "out" / "video.mp4")
    assert (clip.size, clip.count, Clip.open(tmp_path / "out" / "control.mp4").count) == ((300, 200), 9, 9)
    assert score_tracks(wanted, read_tracks(tmp_path / "out" / "tracks.json")).strict_percent < 2
    assert json.loads((tmp_path / "out" / "report.json").read_text())["details"]["world"] == "pool"
    assert (read_picture(tmp_path / "out" / "still.png") == read_picture(tmp_path / "again" / "still.png")).all()


@pytest.mark.parametrize(
    ("tracks", "options", "cause"),
    [
        (strokes([(200, 200), (300, 300)]), [], "no point lies in"),
        (TWO, ["--first-frame", "wide.png"], "crop it to that shape"),
        (TWO, ["--checkpoint", "wide.png"], "not a whole Jostle checkpoint"),
        (TWO, ["--checkpoint", "absent.safetensors"], "no such file"),
    ],
)
def test_generate_names_bad_input_and_writes_nothing(tmp_path, monkeypatch, tracks, options, cause):
    monkeypatch.chdir(tmp_path)
    write_png("wide.png", np.zeros((50, 100, 3), np.uint8))
    done = generate(tmp_path, tracks, *options)
    assert (done.exit_code, cause in done.output, (tmp_path / "out").exists()) == (2, True, False), done.output


def test_a_scene_moves_what_its_picture_shows_and_draws_what_it_does_not(tmp_path, model):
    sampler = Sampler(model, PROMPTS["pool"])
    write_png(tmp_path / "table.png", sampler.cast(TWO, sampler.scenery()).first)
    objects = [
        {"name": "rolling", "path": [[30.5, 40.5], [58.5, 40.5]]},
        {"name": "resting", "select": {"point": [90.5, 90.5]}},
        {"name": "new", "generated": True, "path": [[40, 90], [60, 75]]},
    ]
    data = {"background": "table.png", "engine": "intragen", "frames": 8, "fps": 16, "objects": objects}
    result = job.render(parse_scene(data, folder=tmp_path), tmp_path / "out")
    assert np.abs(read_tracks(result.tracks).to_array()[:, -1] - [(58.5, 40.5), (90.5, 90.5), (60, 75)]).max() < 3

    with pytest.raises(InputError, match="cannot insert a picture"):
        job.render(parse_scene(data | {"objects": [{"image": "table.png"}]}, folder=tmp_path), tmp_path / "other")


@pytest.mark.parametrize("method", ["interact", "refine"])
def test_as_a_backbone_it_moves_the_object_and_leaves_the_photo_outside_the_box(tmp_path, model, method):
    sampler = Sampler(model, PROMPTS["pool"])
    write_png(tmp_path / "table.png", photo := sampler.cast(TWO, sampler.scenery()).first)
    write_png(tmp_path / "ball.png", np.hypot(*np.mgrid[-40:88, -30:98]) < 5)
    ball = {"select": {"mask": "ball.png"}} | ({"path": [[30.5, 40.5], [50, 40.5]]} if method == "refine" else {})
    motion = {"backbone": "intragen", "seeds": 1, "box": [4, 10, 70, 70]}
    data = {"background": "table.png", "engine": "motion", "view": "top", "frames": 8, "fps": 16, "motion": motion}
    result = job.render(parse_scene(data | {"objects": [ball]}, folder=tmp_path), tmp_path / "out")
    (track,) = read_tracks(result.tracks).to_array()
    assert np.linalg.norm(track[-1] - track[0]) > 8
    assert (read_picture(result.still)[72:, :, :3] == photo[72:]).all()
    assert json.loads(result.report.read_text())["details"].get("mtem_percent_from_draft", 0) < 2


@settings(max_examples=10)
@given(st.integers(0, 2**32))
def test_as_a_backbone_its_latents_lose_nothing_and_each_cell_keeps_to_its_own_pixels(seed):
    small = backbone.load("intragen")
    video, other = np.random.default_rng(seed).integers(0, 256, (2, 2, 16, 24, 3), np.uint8)
    latents = small.encode(video)
    assert (small.decode(latents) == video).all()
    latents[..., :2] = small.encode(other)[..., :2]
    assert (small.decode(latents) == np.concatenate([other[:, :, :8], video[:, :, 8:]], 2)).all()


def test_as_a_backbone_the_mask_keeps_the_background_and_what_is_fixed_stays(tmp_path, model):
    sampler = Sampler(model, PROMPTS["pool"])
    write_png(tmp_path / "table.png", photo := sampler.cast(TWO, sampler.scenery()).first)
    write_png(tmp_path / "ball.png", np.hypot(*np.mgrid[-40:88, -30:98]) < 5)
    write_png(tmp_path / "other.png", other := np.hypot(*np.mgrid[-90:38, -90:38]) < 5)
    objects = [{"select": {"mask": "ball.png"}}, {"name": "b", "select": {"mask": "other.png"}, "material": "fixed"}]
    motion = {"backbone": "intragen", "box": [13, 21, 110, 107]}
    data = {"background": "table.png", "engine": "motion", "view": "top", "frames": 8, "fps": 16, "motion": motion}
    found = ablate(parse_scene(data | {"objects": objects}, folder=tmp_path))
    assert found.from_photo.masked == 0 < found.from_photo.unmasked
    assert found.movement > 3
    assert np.abs(found.sheet[:, -128:][other].astype(int) - photo[other]).mean() < 10


def test_a_given_first_frame_keeps_detail_that_the_vae_loses(model):
    sampler = Sampler(model, PROMPTS["pool"])
    first = sampler.cast(TWO, sampler.scenery()).first
    first[100:120:2, 20:60:2] //= 2

    def error(sampler):
        *_, last = sampler.video(TWO, Looks(first=first))
        return np.abs(last.astype(int) - first)[100:120, 20:60].mean()

    assert error(replace(sampler, photographed=True)) < error(sampler) / 3
