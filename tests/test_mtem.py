"""The laws of MTEM, and what counts as a swap."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.metrics import score_tracks
from pipelines.metrics.trajectories import Trajectories

SIZE = (300, 400)  # Its diagonal is 500.
seeds, counts = st.integers(0, 10**6), st.integers(1, 5)


def tracks(points, size=SIZE):
    return Trajectories(tuple(map(str, range(len(points)))), np.array(points, float), size, 30)


def scattered(seed, count, frames=6):
    """With gaps, and with some tracks far outside the picture."""
    rng = np.random.default_rng(seed)
    points = rng.uniform(0, 300, (count, frames, 2)) + rng.choice([0, 0, 0, 900], (count, 1, 1))
    gaps = rng.random((count, frames)) < 0.3
    gaps[np.arange(count), rng.integers(frames, size=count)] = False
    points[gaps] = np.nan
    return tracks(points)


def filled(track):
    last, points = next(point for point in track if not np.isnan(point[0])), []
    for point in track:
        last = last if np.isnan(point[0]) else point
        points.append(last)
    return np.array(points)


@given(seeds, counts)
def test_tracks_score_zero_against_themselves(seed, count):
    same = scattered(seed, count).as_tracks()
    assert not any(score_tracks(same, same).summary().values())


@given(seeds, counts, counts, st.integers(2, 5), st.integers(2, 5))
def test_neither_order_nor_scale_matters(seed, wanted, found, first_scale, second_scale):
    reference, candidate = scattered(seed, wanted), scattered(seed + 1, found, frames=9)
    rng = np.random.default_rng(seed)
    others = [
        tracks(rng.permutation(each.points) * scale, (300 * scale, 400 * scale))
        for each, scale in ((reference, first_scale), (candidate, second_scale))
    ]
    before = score_tracks(reference, candidate).summary()
    before["sum_squared"] *= first_scale**2
    assert score_tracks(*others).summary() == pytest.approx(before)


@given(seeds, counts, counts)
def test_the_matching_is_the_best_of_all(seed, wanted, found):
    reference, candidate = scattered(seed, wanted), scattered(seed + 1, found)
    cost = np.array([[((filled(a) - filled(b)) ** 2).sum() for b in candidate.points] for a in reference.points])
    cost = cost if wanted <= found else cost.T
    few, many = cost.shape
    matchings = np.array([cost[np.arange(few), choice] for choice in permutations(range(many), few)])
    best, strict = matchings.sum(axis=1).min(), np.minimum(matchings / 6 / 500**2, 1).sum(axis=1).min()
    score = score_tracks(reference, candidate)
    assert score.sum_squared == pytest.approx(best)
    assert score.mtem_percent == pytest.approx(100 * np.sqrt(best / few / 6) / 500)
    assert score.strict_percent == pytest.approx(100 * np.sqrt((strict + many - few) / many))
    assert (score.missed, score.extra) == (wanted - few, found - few)


@given(seeds, counts, st.integers(0, 3))
def test_losing_an_object_never_improves_the_strict_score(seed, found, more):
    reference, candidate = scattered(seed, found + more), scattered(seed + 1, found)
    whole = score_tracks(reference, candidate).strict_percent
    for lost in range(found):
        assert score_tracks(reference, tracks(np.delete(candidate.points, lost, 0))).strict_percent >= whole - 1e-9


def test_a_track_never_seen_is_no_track():
    score = score_tracks(tracks([[(1, 1)] * 3]), tracks([[(np.nan, np.nan)] * 3]))
    assert (score.mtem_percent, score.strict_percent, score.missed, score.extra) == (None, 100, 1, 0)


def test_the_same_motion_in_more_frames_is_the_same():
    short, long = (tracks([np.linspace((0, 0), (90, 60), frames)]) for frames in (4, 31))
    assert score_tracks(short, long).strict_percent == pytest.approx(0, abs=1e-9)
    assert score_tracks(long, short).strict_percent == pytest.approx(0, abs=1e-9)


def test_a_drawn_path_says_nothing_where_it_has_no_point():
    path = tracks([[(0, 0), (10, 0), (np.nan, np.nan), (np.nan, np.nan)]])
    take = tracks([[(0, 5), (10, 5), (100, 5), (200, 5)]])
    score = score_tracks(path, take, drawn=True)
    assert score.strict_percent == score.mtem_percent == pytest.approx(1)
    assert score.details()["matching"][0]["error_percent"] == [1, 1, None, None]
    assert score_tracks(path, take).strict_percent > 10


def test_trading_objects_is_two_swaps_and_crossing_is_none():
    crossing = tracks([np.linspace((0, 0), (200, 200), 41), np.linspace((0, 200), (200, 0), 41)])
    traded = replace(crossing, points=np.concatenate([crossing.points[:, :20], crossing.points[::-1, 20:]], axis=1))
    assert score_tracks(crossing, replace(crossing, points=crossing.points + 3)).swaps == 0
    assert score_tracks(crossing, traded).swaps == 2
