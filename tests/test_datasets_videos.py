"""Real videos become the same kind of data set."""

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from app.cli import cli
from pipelines.datasets import open_dataset
from pipelines.datasets.real.importing import import_videos
from pipelines.errors import InputError
from pipelines.media import VideoWriter
from pipelines.parallel import Workers
from pipelines.scene import Tracks
from pipelines.scene.track_files import write_tracks

SIZE, RADIUS = (256, 128), 10


def film(file, frames=16, *, still_from=1000):
    """A ball that crosses the right end of a wide picture. Gives its (1, frames, 2) track."""
    steps = np.minimum(np.arange(frames), still_from) % 16
    points = np.column_stack([160 + 4 * steps, 30 + 4 * steps])
    file.parent.mkdir(exist_ok=True, parents=True)
    with VideoWriter(file, fps=8) as video:
        for point in points.tolist():
            video.write(
                cv2.circle(np.full((128, 256, 3), 90, np.uint8), point, RADIUS, (250, 220, 40), -1, cv2.LINE_AA)
            )
    return points[None] + 0.5


def imported(folder, workers=1, describe=lambda picture: f"{picture.shape}"):
    events = import_videos(
        folder / "out", folder / "in", size=(64, 64), frames=8, workers=Workers(workers), describe=describe
    )
    return [event for event in events if isinstance(event, str)]


def test_a_wide_video_is_tracked_captioned_and_cropped_without_stretching(tmp_path):
    film(tmp_path / "in" / "day 1" / "ball.MP4", 32)
    assert imported(tmp_path) == []
    clips = open_dataset(tmp_path / "out")
    assert (len(clips), clips.size, clips.frames) == (2, (64, 64), 8)
    sample = clips[0]
    assert (sample.kind, sample.fps, sample.captions) == ("real", 4, ("(128, 128, 3)",))
    assert sample.visible.shape == (1, 8)
    assert sample.visible.all()
    assert np.abs(np.diff(sample.points[0], axis=0) - 4).max() < 0.5
    assert np.abs(sample.backdrop().astype(int) - 90).max() < 12
    for frame, mask, point in zip(sample.video(), sample.masks(), sample.points[0], strict=True):
        ball = frame[..., 0] > 170
        assert np.abs(np.argwhere(ball).mean(0)[::-1] + 0.5 - point).max() < 0.5
        assert abs(ball.any(0).sum() - ball.any(1).sum()) <= 1
        assert (ball & (mask == 1)).sum() > 0.7 * (ball | (mask == 1)).sum()
    assert not sample.flow([0]).any()
    assert np.abs(np.median(sample.flow()[1:][sample.masks()[1:] == 1], axis=0) - 4).max() < 0.5


@pytest.mark.parametrize(("name", "encoding"), [("ball.json", "utf-8-sig"), ("ball_tracks.csv", "utf-16")])
def test_the_users_tracks_and_captions_are_used(tmp_path, name, encoding):
    points = film(tmp_path / "in" / "ball.mp4")
    points[0, 4] = np.nan
    tracks = Tracks.from_array(points * 2, size=(512, 256), fps=8, ids=["sun"])
    write_tracks(tracks, tmp_path / "in" / name, format="csv" if name.endswith("csv") else "jostle")
    (tmp_path / "in" / "ball.txt").write_text("Une balle dorée.\n\n a ball \n", encoding, newline="\r\n")
    options = ["-o", tmp_path / "out", "--videos", tmp_path / "in", "--size", "128x64", "--frames", 8]
    assert CliRunner().invoke(cli, ["dataset", *map(str, options)]).exit_code == 0
    (sample,) = open_dataset(tmp_path / "out")
    assert (sample.names, sample.captions) == (("sun",), ("Une balle dorée.", "a ball"))
    np.testing.assert_allclose(sample.tracks().to_array(), points[:, ::2] / 2)
    assert np.isfinite(sample.points).all()


def test_a_second_run_does_only_what_changed(tmp_path):
    film(tmp_path / "in" / "a.mp4")
    film(tmp_path / "in" / "b.mp4", 15)
    imported(tmp_path, describe=lambda _: "seen")
    (tmp_path / "in" / "b.txt").write_text("written")
    imported(tmp_path, describe=lambda _: pytest.fail("nothing new needs a caption"))
    assert [sample.captions for sample in open_dataset(tmp_path / "out")] == [("seen",), ("written",)]


def test_bad_videos_are_named_and_good_ones_kept(tmp_path):
    folder = tmp_path / "in"
    points = film(folder / "good.mp4", 32, still_from=14)
    film(folder / "short.mp4", 5)
    film(folder / "still.mp4", still_from=0)
    (folder / "broken.mp4").write_text("not a video")
    (folder / "._good.mp4").write_text("what macOS leaves behind")
    for name, tracks, size in (("brief", points[:, :9], SIZE), ("upright", points[:, :16], SIZE[::-1])):
        film(folder / f"{name}.mp4")
        write_tracks(Tracks.from_array(tracks, size=size, fps=8), folder / f"{name}.json")
    notes = []
    events = import_videos(
        tmp_path / "out", folder, size=(64, 64), frames=8, workers=Workers(2), describe=lambda _: "a"
    )
    with pytest.raises(InputError, match="5 of 6 videos") as failure:
        notes.extend(event for event in events if isinstance(event, str))
    causes = ["short.mp4: has only 5", "still.mp4: there is no moving", "broken.mp4: not a video"]
    for cause in (*causes, "brief.json: has 9 frames", "upright.json: made for a picture of 128x256"):
        assert cause in str(failure.value)
    assert len(open_dataset(tmp_path / "out")) == len(notes) == 1
    assert "good.mp4: left out 1" in notes[0]


def test_a_folder_without_videos_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a folder"):
        imported(tmp_path)
    (tmp_path / "in").mkdir()
    with pytest.raises(InputError, match="holds no videos"):
        imported(tmp_path)
    assert not (tmp_path / "out").exists()
