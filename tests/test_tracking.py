"""The trackers, on generated clips whose true tracks are known."""

import weakref
from dataclasses import replace

import cv2
import numpy as np
import pytest
from ball_clips import ball_clip, paste, sprite

from pipelines.errors import InputError
from pipelines.media import VideoWriter
from pipelines.media.clips import Clip
from pipelines.metrics import score_tracks
from pipelines.metrics.look import look_drifts
from pipelines.metrics.tracking import track_clip
from pipelines.metrics.trajectories import Trajectories

TEXTURED = {"balls": 2, "radius": 0.12, "look": "textured", "photo": True, "drift": 0.002, "spin": 4}
PAINTS = [(240, 40, 40), (250, 220, 30), (50, 90, 250), (245, 245, 245), (250, 100, 200)]


def assert_follows(truth, file, *, seeded=False, percent=1.0, tracker="fast"):
    score = score_tracks(truth, track_clip(Clip.open(file), truth if seeded else None, tracker=tracker)[0])
    assert (score.missed, score.extra, score.swaps) == (0, 0, 0)
    assert score.strict_percent < percent


def discs(file, paths, *, hues=None, radius=10):
    """Discs that go along these (discs, frames, 2) paths."""
    with VideoWriter(file, fps=30) as video:
        for n, places in enumerate(np.swapaxes(paths, 0, 1)):
            frame = np.full((136, 240, 3), (30, 90, 60), np.uint8)
            for place in places:
                paste(frame, sprite(None, radius, "flat", hues[n] if hues else 0), place)
            video.write(frame)
    return Trajectories(tuple(map(str, range(len(paths)))), np.array(paths), (240, 136), 30).in_picture()


@pytest.mark.parametrize(
    "settings",
    [
        {"seed": 1},
        {"seed": 2, "look": "same"},
        {"seed": 3, "look": "shaded", "shadow": 0.25},
        {"seed": 4, "look": "grey"},
        {"seed": 5, "photo": True, "drift": 0.002},
        {"seed": 6, "balls": 6, "radius": 0.07, "collide": False},
        {"seed": 7, "balls": 6, "pole": True},
    ],
    ids=str,
)
def test_balls_keep_their_identities_without_seeds(tmp_path, settings):
    assert_follows(ball_clip(tmp_path / "a.mp4", frames=32, **settings), tmp_path / "a.mp4")


@pytest.mark.parametrize("settings", [{"seed": 8, "look": "same"}, {"seed": 9, "grip": 0.55, **TEXTURED}], ids=str)
def test_seeds_stay_on_their_spots(tmp_path, settings):
    assert_follows(ball_clip(tmp_path / "a.mp4", frames=32, **settings), tmp_path / "a.mp4", seeded=True, percent=0.5)


def test_a_ball_that_mostly_rests_and_one_that_never_leaves_its_place_are_found(tmp_path):
    resting = np.concatenate([[(40.0, 40)] * 24, np.linspace((40, 40), (100, 50), 8)])
    assert_follows(discs(tmp_path / "a.mp4", [resting, np.linspace((170, 90), (182, 90), 32)]), tmp_path / "a.mp4")


@pytest.mark.parametrize("seeded", [False, True])
def test_a_ball_that_leaves_and_returns_is_one_ball(tmp_path, seeded):
    times = np.linspace(0, 1, 40)
    truth = discs(tmp_path / "a.mp4", [np.column_stack([40 + 120 * times, 110 - 620 * times * (1 - times)])])
    found = track_clip(Clip.open(tmp_path / "a.mp4"), truth if seeded else None)[0]
    assert found.seen[:, [0, 20, -1]].tolist() == [[True, False, True]]
    assert score_tracks(truth, found, drawn=True).strict_percent < 1


def small_discs(file, paths, colours, *, blur=0.0):
    """Shaded discs, 10 pixels wide and the last in front, on a table with a line. `colours` may change by frame."""
    paths, disc = np.array(paths, float), sprite(None, 5, "shaded", 0)
    colours = np.broadcast_to(colours, (paths.shape[1], len(paths), 3))
    with VideoWriter(file, fps=16) as video:
        for places, tints in zip(paths.swapaxes(0, 1), colours, strict=True):
            frame = np.full((128, 128, 3), (40, 90, 60), np.uint8)
            frame[100] = 200
            for place, tint in zip(places, tints, strict=True):
                if not np.isnan(place[0]):
                    paste(frame, np.dstack([disc[..., :1] / 240 * tint, disc[..., 3]]), place)
            video.write(cv2.GaussianBlur(frame, (0, 0), blur) if blur else frame)
    return Trajectories(tuple(map(str, range(len(paths)))), paths, (128, 128), 16)


@pytest.mark.parametrize("blur", [0, 1])
def test_small_things_that_start_in_a_heap_keep_their_seeds(tmp_path, blur):
    rack = np.array([(9 * (n - row / 2), 8 * (row - 2)) for row in range(4) for n in range(row + 1)])
    paths = 64 + rack[:, None] * np.clip(np.linspace(0, 3, 16), 1, None)[:, None]
    truth = small_discs(tmp_path / "a.mp4", paths, [PAINTS[n % 4] for n in range(10)], blur=blur)
    assert_follows(truth, tmp_path / "a.mp4", seeded=True, percent=0.5)


@pytest.mark.parametrize("seeded", [False, True])
def test_a_row_of_overlapping_things_is_followed_as_each_shifts_in_turn(tmp_path, seeded):
    shifts = np.clip(np.arange(20) - 1.5 * np.arange(10)[:, None], 0, 4)
    paths = np.dstack([25 + 7 * np.arange(10)[:, None] + shifts, 50 + 2 * shifts])
    truth = small_discs(tmp_path / "a.mp4", paths, [PAINTS[n % 5] for n in range(10)])
    assert_follows(truth, tmp_path / "a.mp4", seeded=seeded)


@pytest.mark.parametrize("seeded", [False, True])
def test_a_small_textured_thing_is_not_taken_for_one_of_its_colours(tmp_path, seeded):
    settings = {"size": (240, 136), "frames": 16, "balls": 3, "radius": 0.1, "look": "textured", "spin": 4}
    truth = ball_clip(tmp_path / "a.mp4", seed=1, grip=0.55 * seeded, **settings)
    assert_follows(truth, tmp_path / "a.mp4", seeded=seeded, percent=0.3)


@pytest.mark.parametrize("seeds", [1, 2])
def test_the_seed_of_a_thing_that_vanishes_does_not_leap_to_its_twin(tmp_path, seeds):
    paths = np.array(
        [np.linspace((20, 40), (100, 40), 16), np.linspace((70, 56), (72, 80) if seeds > 1 else (70, 56), 16)]
    )
    paths[0, 8:] = np.nan
    truth = small_discs(tmp_path / "a.mp4", paths, PAINTS[0])
    found = track_clip(Clip.open(tmp_path / "a.mp4"), replace(truth, ids=truth.ids[:seeds], points=paths[:seeds]))[0]
    np.testing.assert_allclose(found.points, paths[:seeds], atol=1)


def test_a_small_thing_is_followed_as_its_colour_drifts_and_so_is_one_that_comes_late(tmp_path):
    paths = np.array([np.linspace((20, 30), (100, 110), 24), np.linspace((100, 20), (110, 70), 24)])
    paths[1, :6] = np.nan
    colours = np.linspace([PAINTS[0], PAINTS[2]], [PAINTS[1], PAINTS[2]], 24)
    assert_follows(small_discs(tmp_path / "a.mp4", paths, colours), tmp_path / "a.mp4", seeded=True, percent=0.5)


def test_a_seed_gives_only_a_start(tmp_path):
    truth = discs(tmp_path / "a.mp4", [np.linspace((30, 60), (200, 70), 20)])
    misleading = replace(truth, points=np.linspace((30, 60), (30, 120), 20)[None])
    assert score_tracks(truth, track_clip(Clip.open(tmp_path / "a.mp4"), misleading)[0]).strict_percent < 0.5


def test_look_drift_sees_a_change_of_colour_that_distances_miss(tmp_path):
    drifts = []
    for hues in ([0] * 20, np.linspace(0, 0.15, 20).tolist()):
        assert_follows(discs(tmp_path / "a.mp4", [np.linspace((30, 60), (200, 70), 20)], hues=hues), tmp_path / "a.mp4")
        clip = Clip.open(tmp_path / "a.mp4")
        drifts += look_drifts(clip, *track_clip(clip)).values()
    assert drifts[0] < 3 < 20 < drifts[1]


@pytest.mark.parametrize("frames", [1, 2, 9])
def test_a_still_video_has_no_objects_and_its_seeds_stay(tmp_path, frames):
    truth = discs(tmp_path / "a.mp4", [[np.array([50.0, 50])] * frames])
    assert not track_clip(Clip.open(tmp_path / "a.mp4"))[0].ids
    assert_follows(truth, tmp_path / "a.mp4", seeded=True, percent=0.1)


def test_a_picture_that_moves_all_over_needs_seeds(tmp_path):
    with VideoWriter(tmp_path / "a.mp4", fps=30) as video:
        for blocks in np.random.default_rng(0).integers(0, 255, (12, 16, 16, 3), np.uint8):
            video.write(blocks.repeat(8, axis=0).repeat(8, axis=1))
    with pytest.raises(InputError, match="seeds"):
        track_clip(Clip.open(tmp_path / "a.mp4"))


def test_a_long_video_is_never_held_in_memory(tmp_path, monkeypatch):
    ball_clip(tmp_path / "a.mp4", frames=200, size=(160, 120), balls=1, radius=0.1, speed=0.03)
    read, frames, alive = Clip.frames, [], []

    def watched(*arguments):
        for frame in read(*arguments):
            frames.append(weakref.ref(frame))
            alive.append(sum(each() is not None for each in frames))
            yield frame

    monkeypatch.setattr(Clip, "frames", watched)
    track_clip(Clip.open(tmp_path / "a.mp4"))
    assert len(alive) >= 200
    assert max(alive) < 40


def test_sam_follows_a_textured_ball_on_a_photo(tmp_path):
    truth = ball_clip(tmp_path / "a.mp4", frames=2, speed=0.05, **TEXTURED | {"balls": 1, "look": "shaded"})
    assert_follows(truth, tmp_path / "a.mp4", seeded=True, tracker="sam2", percent=0.5)
