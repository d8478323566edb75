"""`jostle track` and `jostle score`, on single videos, scenes and sets."""

import csv
import json
import shutil

import numpy as np
import pytest
import torch
from ball_clips import ball_clip
from PIL import Image
from scipy import stats
from skimage import data
from skimage.metrics import structural_similarity
from typer.testing import CliRunner

from app.cli import cli
from pipelines.errors import JostleError
from pipelines.metrics import Reference, drawn_tracks, networks, score_take
from pipelines.metrics.pictures import ssim
from pipelines.scene import load_scene
from pipelines.scene.track_files import read_tracks, write_tracks

SMALL = {"size": (160, 90), "frames": 12, "balls": 2, "radius": 0.1, "speed": 0.03}


def jostle(*arguments, status=0):
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def scores(*arguments, status=0):
    return json.loads(jostle("score", *arguments, "--json", status=status).stdout)


@pytest.fixture
def truth(tmp_path, monkeypatch):
    """Of a.mp4, and also in a.json, in the working folder."""
    monkeypatch.chdir(tmp_path)
    tracks = ball_clip("a.mp4", **SMALL)
    write_tracks(tracks.as_tracks(), "a.json")
    return tracks


@pytest.fixture
def offline(monkeypatch):
    """Every download of weights fails before it reaches the network. Yields the attempts."""
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError

    monkeypatch.setattr("torch.hub.download_url_to_file", refuse)
    monkeypatch.setattr("transformers.Dinov2Model.from_pretrained", refuse)
    monkeypatch.setenv("TORCH_HOME", "torch")
    monkeypatch.setattr("pipelines.metrics.pictures._failures", {})
    networks._network.cache_clear()
    yield attempts
    networks._network.cache_clear()


def scene_file(objects, **keys):
    Image.new("RGB", (320, 180)).save("back.png")
    with open("scene.json", "w") as file:  # noqa: PTH123
        json.dump({"background": "back.png", "size": [160, 90], "frames": 12, "objects": objects, **keys}, file)
    return load_scene("scene.json")


def test_tracked_videos_and_track_files_score_alike(truth):
    jostle("track", "a.mp4", "-o", "found.json")
    jostle("track", "a.mp4", "-o", "seeded.json", "--seeds", "a.json")
    assert read_tracks("seeded.json").ids == truth.ids
    found, seeded, video = scores("a.json", "found.json", "seeded.json", "a.mp4")
    assert max(found["strict_percent"], seeded["strict_percent"]) < 0.5
    assert video["sum_squared"] == pytest.approx(seeded["sum_squared"], abs=0.05)
    assert "found.json" in jostle("score", "a.json", "found.json").stdout


def test_a_video_of_another_size_is_compared_by_its_pictures_too(truth):
    ball_clip("large.mp4", **SMALL | {"size": (320, 180)})
    ball_clip("other.mp4", seed=1, **SMALL | {"frames": 9})
    same, large, other = scores("a.mp4", "a.mp4", "large.mp4", "other.mp4")
    assert (same["strict_percent"], same["psnr"], same["ssim"]) == (0, 100, pytest.approx(1))
    assert large["strict_percent"] < 0.5 < other["strict_percent"]
    assert large["psnr"] > other["psnr"] + 5
    assert large["ssim"] > other["ssim"]


def test_a_scene_is_scored_on_its_drawn_objects_from_a_results_pixels(truth, tmp_path):
    path = np.column_stack([np.arange(6) / 30, 2 * truth.points[0, :6]]).tolist()
    scene = scene_file([{"path": path, "after": "release"}, {}])
    (tmp_path / "result").mkdir()
    shutil.copy("a.mp4", "result/video.mp4")
    (tmp_path / "result/tracks.json").write_text("never read")
    from_pixels, from_tracks = scores("scene.json", "result", "a.json")
    assert from_pixels["strict_percent"] == score_take(scene, tmp_path / "a.mp4").strict_percent < 0.5
    assert (from_tracks["strict_percent"], from_tracks["extra"]) == (0, 0)
    assert score_take(scene_file([{"path": path}]), tmp_path / "a.mp4").strict_percent > 2, "it was not held"
    assert score_take(scene_file([{}]), tmp_path / "a.mp4") is None


def test_drawn_tracks_are_as_the_camera_sees_them(truth):
    scene = scene_file([{"path": [[160, 90], [270, 90]]}], camera=[{"time": 0, "zoom": 2}])
    (track,) = drawn_tracks(scene).tracks
    assert (track.points[0], track.points[5], track.points[-1]) == ((80, 45), (130, 45), None)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("score a.json absent.mp4", "absent.mp4"),
        ("score a.json", "name a candidate"),
        ("score a.mp4 a.mp4 --measures psnt", "did you mean 'psnr'"),
        ("score scene.json a.mp4", "no object has a path"),
        ("score a.mp4 scene.json", "only be the reference"),
        ("score . .", "add -o DIR"),
        ("score a.json -o out", "not a manifest"),
        ("track a.json -o out.json", "not a video"),
        ("track a.mp4 -o a.json --seeds a.json", "would replace"),
        ("track a.mp4 -o out.csv", "ends in .json"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(truth, tmp_path, arguments, words):
    scene_file([{}])
    result = jostle(*arguments.split(), status=2)
    assert words in result.stderr
    assert not result.stdout
    assert not list(tmp_path.glob("out*"))


def test_a_set_has_a_row_for_each_failure_and_resumes(truth, tmp_path, monkeypatch):
    for folder in ("wanted", "=near", "broken"):
        (tmp_path / folder).mkdir()
    shifts = np.array([1, 2, 4])
    for name, shift in zip("abc", shifts, strict=True):
        shutil.copy("a.json", f"wanted/{name}.json")
        shifted = truth.as_tracks().from_array(truth.points + np.array([shift, 0]), size=truth.size, fps=30)
        write_tracks(shifted, f"=near/{name}.json")
    shutil.copy("a.json", "broken/a.json")
    (tmp_path / "broken/b.mp4").write_text("no")
    near, broken = scores("wanted", "broken", "=near", "-o", "out", status=2)
    percents = 100 * shifts / truth.diagonal
    interval = stats.t.interval(0.95, 2, percents.mean(), stats.sem(percents))
    assert (near["strict_percent_low"], near["strict_percent_high"]) == pytest.approx(interval)
    assert (broken["rank"], broken["scored"], broken["failed"], broken["strict_percent"]) == (2, 1, 2, 0)
    rows = list(csv.DictReader((tmp_path / "out/scores.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [(row["method"], bool(row["error"])) for row in rows[1:4]] == [("broken", True)] * 2 + [("'=near", False)]

    scored, score = [], Reference.score
    monkeypatch.setattr(Reference, "score", lambda self, path: scored.append(path.name) or score(self, path))
    shutil.copy("a.mp4", "broken/b.mp4")
    shutil.copy("a.mp4", "broken/c.mp4")
    assert "±" in jostle("score", "wanted", "broken", "=near", "-o", "out").stdout
    assert scored == ["b.mp4", "c.mp4"]


def test_a_manifest_reads_as_a_spreadsheet_saves_it(truth, tmp_path):
    (tmp_path / "set.csv").write_bytes("\ufeffMethod; Reference;Candidate\r\n\r\nnaïve;a.json;a.mp4\r\n;;\r\n".encode())
    (tmp_path / "set.json").write_text(json.dumps([{"method": "naïve", "reference": "a.json", "candidate": "a.mp4"}]))
    (method,) = scores("set.csv", "-o", "one")
    assert (method["method"], method["scored"]) == ("naïve", 1)
    assert scores("set.json", "-o", "two") == [method]


def test_measures_without_weights_are_unavailable_and_tried_once(truth, offline):
    result = jostle("score", "a.mp4", "a.mp4", "a.mp4", "--measures", "all", "--json")
    for row in json.loads(result.stdout):
        assert [row[key] for key in ("psnr", "lpips", "fid", "dino")] == [100, None, None, None]
        assert list(row["unavailable"]) == ["lpips", "fid", "dino"]
    assert len(offline) == 4  # DINOv2 is looked for on disk first.
    assert "lpips is unavailable" in result.stderr


def test_the_real_networks_with_random_weights_see_a_difference(offline, monkeypatch):
    from torchvision.models import AlexNet_Weights, alexnet
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    tiny = Dinov2Model(Dinov2Config(hidden_size=24, num_hidden_layers=1, num_attention_heads=2))
    monkeypatch.setattr("transformers.Dinov2Model.from_pretrained", lambda _, **__: tiny)
    monkeypatch.setattr(AlexNet_Weights, "get_state_dict", lambda *_, **__: alexnet().state_dict())
    monkeypatch.setattr("torch_fidelity.feature_extractor_inceptionv3.load_state_dict_from_url", lambda *_, **__: {})
    monkeypatch.setattr("torchmetrics.image.fid.NoTrainInceptionV3.load_state_dict", lambda *_: None)
    first, second = np.random.default_rng(0).integers(0, [[[[[255]]]], [[[[60]]]]], (2, 1, 64, 64, 3), np.uint8)[:, 0]
    assert networks.lpips(first, first) == 0 < networks.lpips(first, second)
    assert networks.dino(first, second) < networks.dino(first, first) == pytest.approx(1)
    assert networks.inception_features(first, second).shape == (2, 2048)
    assert not offline


def test_fid_is_pooled_over_the_set(truth, tmp_path, monkeypatch):
    monkeypatch.setattr(networks, "inception_features", lambda *pair: np.array([p[:45].mean((0, 1)) for p in pair]))
    ball_clip("b.mp4", seed=1, **SMALL)
    (tmp_path / "set.csv").write_text("reference,candidate\na.mp4,b.mp4\nb.mp4,a.mp4\n")
    assert scores("a.mp4", "b.mp4", "--measures", "fid")[0]["fid"] > 0.1
    assert scores("set.csv", "-o", "out", "--measures", "fid")[0]["fid"] == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("shape", [(32, 32, 3), (75, 41, 3), (200, 64, 3)])
def test_ssim_is_that_of_scikit_image(shape):
    first = data.astronaut()[: shape[0], 200 : 200 + shape[1]]
    second = np.clip(0.8 * first + np.random.default_rng(0).normal(20, 9, shape), 0, 255).astype(np.uint8)
    settings = {"channel_axis": 2, "gaussian_weights": True, "use_sample_covariance": False}
    assert ssim(first, second) == pytest.approx(structural_similarity(first, second, **settings), abs=1e-5)


def test_a_failed_download_of_dino_is_tried_again_by_the_next_job(offline):
    for attempts in (2, 4):
        with pytest.raises(JostleError, match="dinov2-small"):
            networks.dino_features([np.zeros((28, 28, 3), np.uint8)], side=28)
        assert len(offline) == attempts
