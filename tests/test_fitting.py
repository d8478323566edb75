"""Material fitting, on small drawn scenes whose materials are known."""

import json
from itertools import islice

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image
from typer.testing import CliRunner

from app.cli import cli
from pipelines.fitting import Fitted, Step, fit, tunable
from pipelines.fitting.alignment import aligned
from pipelines.fitting.distillation import Critic
from pipelines.fitting.saving import write_fit
from pipelines.fitting.tuning import prepare
from pipelines.fitting.unknowns import Extent, Unknowns
from pipelines.media import VideoWriter, read_picture, write_png
from pipelines.media.clips import Clip
from pipelines.motion.backbone import Traits, weight
from pipelines.physics import engine
from pipelines.scene import PRESETS, Material, Scene, load_scene, parse_scene

HIDDEN = 6000, 17_000
LUMA = 0.2126, 0.7152, 0.0722


def mottled(height, width, seed):
    colours = np.random.default_rng(seed).integers(40, 220, (height // 8, width // 8, 3), np.uint8)
    return cv2.resize(colours, (width, height), interpolation=cv2.INTER_CUBIC)


def write_video(file, frames, fps=30):
    with VideoWriter(file, fps=fps) as video:
        for frame in frames:
            video.write(frame)
    return file


def returned(generator):
    try:
        while True:
            next(generator)
    except StopIteration as end:
        return end.value


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitting")
    write_png(folder / "room.png", mottled(96, 128, 0) // 3 + 150)
    write_png(
        folder / "post.png",
        np.pad(np.dstack([mottled(48, 24, 1), np.full((48, 24), 255, np.uint8)]), ((2,), (2,), (0,))),
    )
    return folder


def posts(*stiffness, poked=2):
    """Soft posts side by side, of which the first few are poked."""
    objects = [
        {
            "name": f"post {n}",
            "image": "post.png",
            "at": [x, 58],
            "width": 24,
            "material": {"preset": "jelly", "youngs_modulus": own},
            "pokes": [{"time": 0.05, "at": [x, 42], "push": [120, 60]}] * (n < poked),
        }
        for n, (x, own) in enumerate(zip((30, 90), stiffness, strict=False))
    ]
    return {"background": "room.png", "objects": objects, "frames": 12, "width_m": 0.3, "speed": 0.5}


def scene_of(document, folder):
    return parse_scene(document, folder=folder, source="scene")


def filmed(document, folder):
    return [event.pixels for event in engine.run(scene_of(document, folder)) if hasattr(event, "pixels")]


def run(folder, document, *arguments):
    (folder / "scene.json").write_text(json.dumps(document))
    return CliRunner().invoke(cli, ["fit", str(folder / "scene.json"), *map(str, arguments)])


def test_two_stiffnesses_are_recovered_from_a_larger_darker_video_that_starts_early(folder, tmp_path):
    frames = [cv2.resize(frame, (320, 240), interpolation=cv2.INTER_CUBIC) for frame in filmed(posts(*HIDDEN), folder)]
    video = write_video(tmp_path / "real.mp4", [(0.8 * frame).astype(np.uint8) for frame in frames[:1] * 3 + frames])
    result = run(folder, posts(10 * HIDDEN[0], HIDDEN[1] / 10), "-o", tmp_path / "out", "--video", video)
    assert result.exit_code == 0, result.output

    tuned = load_scene((tmp_path / "out").rename(tmp_path / "moved") / "scene.json")
    assert {file.parent.name for file in tuned.files} == {"moved"}
    assert [item.material.youngs_modulus for item in tuned.objects] == pytest.approx(HIDDEN, rel=0.15)
    assert {(item.material.density, item.material.preset) for item in tuned.objects} == {(1000, "jelly")}
    report = json.loads((tmp_path / "moved" / "fit.json").read_bytes())
    assert report["details"]["scene_starts_at_seconds"] == pytest.approx(0.1, abs=0.01)
    assert report["steps"][-1]["loss"] < report["steps"][0]["loss"] / 2


def test_what_the_video_cannot_show_is_left_as_it_was(folder, tmp_path):
    video = write_video(tmp_path / "real.mp4", filmed(posts(*HIDDEN, poked=1) | {"frames": 6}, folder))
    scene = scene_of(posts(HIDDEN[0], 3000, poked=1) | {"frames": 6}, folder)
    *_, fitted = fit(scene, video=video, only="post 1")
    assert fitted.scene == scene
    assert {(finding.label, finding.status) for finding in fitted.findings} == {("post 1", "undetermined")}
    assert "does not determine youngs_modulus" in fitted.notes[0]


class KnownPrior:
    """The exact denoiser of a normal distribution about one video."""

    traits = Traits("known", "A known prior", ((64, 48),), 8, range(2, 9), (30, 30), 1, 8, 1, (1, 1), 0)
    device, deviation, mean = torch.device("cpu"), 0.3, None

    def levels(self, steps):
        return np.linspace(1, 0, steps, endpoint=False).tolist()

    def encode(self, video):
        return torch.from_numpy(video / 127.5 - 1).float().permute(0, 3, 1, 2)

    def kept(self, level):
        """The share of a clean video's distance from the mean that is left in the estimate."""
        return 1 / (1 + (level / (1 - level) / self.deviation) ** 2)

    def denoiser(self, condition, generator):
        return lambda noisy, level: self.mean + self.kept(level) * (noisy / (1 - level) - self.mean)


@pytest.fixture(scope="module")
def known(folder):
    """A prior about one post's video, and a critic whose first point is that post's."""
    scene, prior = scene_of(posts(HIDDEN[0]) | {"frames": 8}, folder), KnownPrior()
    unknowns, trials = returned(prepare(scene, tunable(scene)))
    critic = Critic(unknowns, trials, prior, 0)
    prior.mean = returned(critic.latents(unknowns.start))[1]
    return prior, critic, unknowns.start


@pytest.mark.parametrize("astray", [-0.4, 0.4])
def test_the_distillation_gradient_is_that_of_the_known_prior(known, astray):
    prior, critic, truth = known
    point = truth + np.array([astray, 0, 0])

    def distance(change):
        return float(((returned(critic.latents(point + np.array([change, 0, 0])))[1] - prior.mean) ** 2).mean()) / 2

    pull = np.mean([weight(level) * (1 - prior.kept(level)) for level in critic.levels])
    gradient = returned(critic.slope(point)).gradients.mean(0)[0]
    assert np.sign(gradient) == np.sign(astray)
    assert gradient == pytest.approx(pull * (distance(0.05) - distance(-0.05)) / 0.1, rel=0.2)


def test_distilling_the_known_prior_finds_its_stiffness(known, folder, monkeypatch):
    monkeypatch.setattr("pipelines.fitting.distillation.STEPS", 5)
    *events, fitted = fit(scene_of(posts(2 * HIDDEN[0]) | {"frames": 8}, folder), backbone=known[0])
    losses = [event.loss for event in events if isinstance(event, Step)]
    assert fitted.scene.objects[0].material.youngs_modulus == pytest.approx(HIDDEN[0], rel=0.15)
    assert losses[-1] < losses[0] / 4


def test_a_difference_keeps_the_time_steps(known):
    _, critic, truth = known
    stiff = truth + np.array([2, 0, 0])
    film = returned(critic.latents(stiff))[0]
    assert returned(critic.latents(truth, film))[0].pace == film.pace != returned(critic.latents(truth))[0].pace


def test_a_shaken_closer_dimmer_video_is_brought_onto_the_picture(tmp_path):
    rest, frames = mottled(120, 160, 2), []
    for number in range(5):
        view = cv2.getRotationMatrix2D((80 + 9 * number, 60), 2 + 0.3 * number, 1.15)
        frames.append(
            (cv2.warpAffine(rest, view, (144, 120), flags=cv2.INTER_CUBIC) * (0.8 - 0.02 * number)).astype(np.uint8)
        )
    clip = Clip.open(write_video(tmp_path / "real.mp4", frames))
    for picture, covered in aligned(clip, range(5), rest, np.zeros((120, 160), bool)):
        assert 0.5 < covered.mean() < 0.8
        assert np.abs((picture.astype(int) - rest)[covered] @ LUMA).mean() < 3


@given(st.sampled_from(list(PRESETS)), st.lists(st.floats(0, 1), min_size=6, max_size=6))
def test_every_point_is_a_valid_scene_in_which_only_the_tuned_values_differ(preset, shares):
    item = {"name": "thing", "material": preset, "becomes": {"material": "plush"}}
    scene = Scene.model_validate({"background": "room.png", "objects": [item]})
    unknowns = Unknowns(scene, dict.fromkeys(tunable(scene), Extent(0.1, 5e4)))
    assert unknowns.tuned(unknowns.start) == scene
    point = unknowns.lower + np.array(shares[: len(unknowns.start)]) * (unknowns.upper - unknowns.lower)
    tuned = Scene.model_validate(unknowns.tuned(point).model_dump()).objects[0]
    fixed = {"exclude": {"youngs_modulus", "poisson_ratio", "viscosity"}}
    assert tuned.material.model_dump(**fixed) == Material.of(preset).model_dump(**fixed)
    assert tuned.becomes.material.model_dump(include=fixed["exclude"]) == unknowns.values(point)[-1].numbers


def test_bad_input_is_named_and_nothing_is_written(folder, tmp_path):
    elsewhere = write_video(tmp_path / "elsewhere.mp4", [mottled(96, 128, 3)] * 6)
    short = write_video(tmp_path / "short.mp4", [mottled(96, 128, 3)] * 2)
    soft, out = posts(HIDDEN[0]), ["-o", tmp_path / "out"]
    hard = soft | {"objects": [soft["objects"][0] | {"material": "rigid"}]}
    for document, arguments, words in [
        (hard, out, "nothing to fit"),
        (soft, [*out, "--object", "post"], "did you mean 'post 0'"),
        (soft, [*out, "--video", tmp_path / "absent.mp4"], "absent.mp4: cannot read"),
        (soft, [*out, "--video", short], "too few"),
        (soft, [*out, "--video", elsewhere], "does not look like the scene"),
        (soft, [*out, "--video", elsewhere, "--video-speed", "0"], "speed cannot be 0"),
        (soft, [*out, "--video", elsewhere, "--backbone", "wan"], "either a video or a backbone"),
        (soft, [*out, "--backbone", "sora"], "sora"),
        (soft, ["-o", folder, "--video", elsewhere], "would replace this input"),
    ]:
        result = run(folder, document, *arguments)
        assert (result.exit_code, words in result.output) == (2, True), result.output
        assert not (tmp_path / "out").exists()


def test_a_cancelled_fit_writes_nothing_and_frees_the_worker(known, folder, tmp_path):
    def cancelled():
        events = fit(scene_of(posts(HIDDEN[0]), folder), backbone=known[0])
        yield from islice(events, 6)
        events.close()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_fit(cancelled(), tmp_path / "out")
    assert not (tmp_path / "out").exists()
    assert torch.equal(returned(known[1].latents(known[2]))[1], known[0].mean)


def test_saving_replaces_none_of_the_users_pictures(folder, tmp_path):
    (tmp_path / "room.png").write_bytes(b"mine")
    write_fit([Fitted(scene_of(posts(1000), folder), "video", (), (), ())], tmp_path)
    assert (tmp_path / "room.png").read_bytes() == b"mine"
    assert load_scene(tmp_path / "scene.json").background.read_bytes() == (folder / "room.png").read_bytes()


def test_the_pictures_that_are_saved_with_a_fit_have_no_metadata(folder, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "Secret"
    Image.open(folder / "room.png").save(photo := tmp_path / "room.jpg", exif=exif)
    scene = scene_of(posts(1000), folder).model_copy(update={"background": photo})
    write_fit([Fitted(scene, "video", (), (), ())], tmp_path / "out")
    saved = load_scene(tmp_path / "out" / "scene.json").background
    assert b"Secret" in photo.read_bytes()
    assert b"Secret" not in saved.read_bytes()
    assert (read_picture(saved) == read_picture(photo)).all()


def test_our_own_model_is_not_distilled_unless_it_is_asked_for(folder, monkeypatch):
    monkeypatch.setattr("pipelines.motion.backbone.has_gpu", lambda: False)
    scene = scene_of(posts(HIDDEN[0]), folder)
    *_, fitted = fit(scene)
    assert fitted.scene == scene
    assert "Nothing was changed" in fitted.notes[0]
