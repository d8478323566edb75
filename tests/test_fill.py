import cv2
import numpy as np
import pytest
from skimage import data

from pipelines.perception.background.fill import fill

Y, X = np.mgrid[:200, :260]
HOLE = np.hypot((X - 130) / 55, (Y - 100) / 35) < 1


def coloured(grey):
    return np.dstack([grey.clip(0, 255)] * 3).astype(np.uint8)


def grain(level, strength=4):
    return coloured(level + np.random.default_rng(0).normal(0, strength, X.shape))


def filled(photo, hole=HOLE, avoid=None):
    return fill(photo, hole, avoid=np.zeros_like(hole) if avoid is None else avoid, pitch_degrees=0)


def detail(picture):
    return np.hypot(*np.gradient(picture.mean(2)))[HOLE].mean()


@pytest.mark.parametrize("name", ["grass", "gravel", "brick"])
def test_a_texture_keeps_its_tone_and_its_detail(name):
    photo = coloured(getattr(data, name)()[:200, :260])
    result = filled(photo)
    assert np.array_equal(result[~HOLE], photo[~HOLE])
    assert result[HOLE].mean() == pytest.approx(photo[HOLE].mean(), rel=0.08)
    assert detail(result) == pytest.approx(detail(photo), rel=0.3)


def test_what_was_in_the_hole_or_is_avoided_makes_no_difference():
    photo = data.coffee()[200:, 340:]
    avoid = (abs(X - 130) < 30) & (Y > 120) & ~HOLE
    painted = photo.copy()
    painted[HOLE | avoid] = (0, 255, 0)
    assert np.array_equal(filled(photo, avoid=avoid)[HOLE], filled(painted, avoid=avoid)[HOLE])


@pytest.mark.parametrize("slope", [0.02, -0.3])
def test_a_straight_edge_stays_straight(slope):
    below = Y - 100 - slope * (X - 130)
    result = filled(grain(60 + 120 * (below + 0.5).clip(0, 1), strength=8))
    clear_of_edge = abs(below) > 2
    assert np.array_equal((result[..., 0] > 120)[clear_of_edge], (below > 0)[clear_of_edge])


def test_a_ramp_of_light_has_no_seam():
    ramp = 40 + 0.4 * X + 0.4 * Y
    result = cv2.GaussianBlur(filled(grain(ramp, strength=2))[..., 0].astype(float), (0, 0), 2)
    assert abs(result - ramp)[HOLE].max() < 5


def test_neighbouring_things_are_not_copied():
    things = np.hypot(X % 65 - 32, Y % 65 - 32) < 20
    hole = np.hypot(X - 97, Y - 97) < 24
    assert filled(grain(70 + 130 * things), hole)[hole].max() < 100
