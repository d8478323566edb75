import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from skimage import data

from pipelines.perception.background import erase
from pipelines.perception.background.plate import Hole, clear
from pipelines.perception.masks import distance_to, grown
from pipelines.perception.region import Region
from pipelines.window import Window

Y, X = np.mgrid[:220, :300]
NOTHING = np.zeros(X.shape, bool)
BOX = (abs(X - 110) < 35) & (abs(Y - 110) < 35)
GROUND = np.random.default_rng(0).normal(160, 7, (*X.shape, 1)).repeat(3, 2)


def photograph(body, light=1.0, ground=GROUND):
    photo = (ground * np.atleast_3d(light)).clip(0, 255).astype(np.uint8)
    photo[body] = (250, 20, 20)
    return photo


def cleared(photo, *masks, shadow=True, avoid=NOTHING, pitch=0, clean=None):
    return clear(photo, [Hole(mask, shadow) for mask in masks], avoid=avoid, pitch_degrees=pitch, clean=clean)


def soft(image, sigma=4):
    return cv2.GaussianBlur(image.astype(float), (0, 0), sigma)


def reddest(pixels):
    return (pixels[..., 0].astype(int) - pixels[..., 1]).max()


SOFT_SHADOW = 1 - 0.45 * soft((abs(X - 110) < 38) & (abs(Y - 140) < 9), 5)
LONG_SHADOW = 1 - 0.7 * soft((X > 110) & (X < 260) & (abs(Y - 130) < 15), 1)


@pytest.mark.parametrize("light", [SOFT_SHADOW, LONG_SHADOW], ids=["soft", "long"])
def test_an_object_goes_with_its_shadow(light):
    photo = photograph(BOX, light)
    plate = cleared(photo, BOX)
    assert abs(soft(plate.pixels) / soft(GROUND) - 1).max() < 0.06
    assert np.array_equal(plate.pixels[plate.owner < 0], photo[plate.owner < 0])
    assert (plate.owner[BOX] == 0).all()
    assert (plate.owner[:60] < 0).all()


def test_a_shadow_is_measured():
    (shadow,) = cleared(photograph(BOX, LONG_SHADOW), BOX).shadows
    dark = (LONG_SHADOW < 0.5) & ~BOX
    assert shadow.centre == pytest.approx((X[dark].mean(), Y[dark].mean()), abs=8)
    assert shadow.darkness == pytest.approx(1 - LONG_SHADOW.min() ** 2.2, abs=0.1)


def test_without_a_shadow_only_a_margin_changes():
    plate = cleared(photograph(BOX), BOX)
    assert plate.shadows == (None,)
    assert np.count_nonzero(plate.owner >= 0) < 1.3 * np.count_nonzero(BOX)


def test_a_shadow_stays_if_asked():
    photo = photograph(BOX, LONG_SHADOW)
    plate = cleared(photo, BOX, shadow=False)
    assert plate.shadows == (None,)
    assert np.array_equal(plate.pixels[:, 165:], photo[:, 165:])


@pytest.mark.parametrize("dark", [Y < 125, abs(Y - 130) < 12], ids=["river", "stripe"])
def test_dark_ground_that_passes_behind_the_object_is_no_shadow(dark):
    plate = cleared(photograph(BOX, 1 - 0.65 * dark), BOX)
    assert soft(plate.pixels, 2)[soft(dark, 3) > 0.99].max() < 0.45 * GROUND.mean()


def test_a_dark_thing_that_hides_the_grain_of_the_ground_is_no_shadow():
    stone = (np.hypot(X - 168, Y - 125) < 26) & ~BOX
    photo = photograph(BOX)
    photo[stone] = 45
    plate = cleared(photo, BOX)
    assert (plate.pixels[stone & (X > 160)] == 45).all()
    assert plate.pixels[BOX].min() > 100


def test_a_tip_that_the_mask_missed_goes_too():
    tip = (abs(X - 110) < 2) & (Y > 66) & (Y < 110)
    assert reddest(cleared(photograph(BOX | tip), BOX, shadow=False).pixels) < 10


def test_what_is_avoided_is_neither_changed_nor_continued():
    pot = (abs(X - 110) < 50) & (Y >= 145) & (Y < 190)
    photo = photograph(BOX | pot)
    plate = cleared(photo, BOX, avoid=pot)
    assert np.array_equal(plate.pixels[pot], photo[pot])
    assert (plate.owner[pot] < 0).all()
    assert reddest(plate.pixels[~pot]) < 10


def test_touching_objects_each_own_their_pixels():
    masks = [(column == X // 20) & (row == Y // 20) for row in range(5) for column in range(10)]
    plate = cleared(photograph(np.any(masks, 0)), *masks, pitch=90)
    assert all((plate.owner[mask] == index).all() for index, mask in enumerate(masks))
    assert reddest(plate.pixels) < 10


@pytest.mark.parametrize(
    "mask",
    [NOTHING, (X == 0) & (Y == 0), Y == 219, X < 150, (X > 9) & (Y > 9), (X + Y) % 200 < 3],
    ids=["empty", "corner pixel", "last row", "half", "all but a strip", "thin lines"],
)
def test_any_mask_is_cleared(mask):
    assert reddest(cleared(photograph(mask), mask).pixels) < 10


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (5, 3), (30, 30)])
@pytest.mark.parametrize("share", [0.3, 1])
def test_a_picture_with_little_or_nothing_to_copy_keeps_its_colour(shape, share):
    mask = np.arange(np.prod(shape)).reshape(shape) < share * np.prod(shape)
    photo = np.full((*shape, 3), 90, np.uint8)
    assert np.array_equal(cleared(photo, mask, avoid=np.zeros(shape, bool)).pixels, photo)


@pytest.mark.parametrize("light", [SOFT_SHADOW, LONG_SHADOW], ids=["soft", "long"])
@pytest.mark.parametrize("exposure", [1, (0.85, 0.9, 0.95), 0.9 + X[..., None] / 1500], ids=["same", "dim", "uneven"])
def test_a_clean_picture_gives_what_was_hidden_in_the_photos_exposure(light, exposure):
    truth = data.coffee()[:220, :300] * 0.7 + 30
    photo = photograph(BOX, light, truth)
    clean = (truth * exposure).astype(np.uint8)
    clean[:25, 260:] = 0  # A passer-by, who must not appear.
    plate = cleared(photo, BOX, clean=clean)
    assert abs(plate.pixels - truth).max() < 6
    assert np.array_equal(plate.pixels[plate.owner < 0], photo[plate.owner < 0])
    assert (plate.owner[:50] < 0).all()
    assert plate.shadows[0].centre[1] > 120
    assert abs(plate.pixels * (plate.shade / 255) - photo)[~BOX].mean() < 1


def test_a_clean_picture_leaves_what_stays_and_serves_any_hole():
    pot = (abs(X - 110) < 50) & (Y >= 145) & (Y < 190)
    photo, clean = photograph(BOX | pot, LONG_SHADOW), photograph(NOTHING)
    plate = cleared(photo, BOX, shadow=False, avoid=pot, clean=clean)
    assert np.array_equal(plate.pixels[pot | (X > 165)], photo[pot | (X > 165)])
    assert reddest(plate.pixels[~pot]) < 10
    assert np.array_equal(cleared(photo, ~NOTHING, NOTHING, clean=clean).pixels, clean)


def test_no_holes_leave_the_photo():
    photo = photograph(BOX)
    plate = cleared(photo)
    assert np.array_equal(plate.pixels, photo)
    assert (plate.owner < 0).all()


def test_a_plate_is_the_same_computed_again_or_read_back(monkeypatch, tmp_path):
    photo = photograph(BOX, SOFT_SHADOW, data.gravel()[:220, :300, None].repeat(3, 2))
    first = cleared(photo, BOX)
    monkeypatch.setenv("JOSTLE_CACHE", str(tmp_path))
    again = cleared(photo, BOX)
    monkeypatch.delattr(erase, "erase")
    for plate in (again, cleared(photo, BOX)):
        assert np.array_equal(plate.pixels, first.pixels)
        assert np.array_equal(plate.owner, first.owner)
        assert plate.shadows == first.shadows


@given(
    hnp.arrays(bool, (9, 11), elements=st.sampled_from([False] * 5 + [True])),
    st.integers(0, 160).map(lambda quarters: quarters / 4),
)
def test_a_grown_mask_holds_just_what_is_near_enough(seeds, pixels):
    mask = np.pad(seeds, ((0, 45), (30, 3)))
    assert np.array_equal(grown(mask, pixels), distance_to(mask) <= pixels)


@given(hnp.arrays(bool, (5, 6)), st.lists(st.integers(-8, 12), min_size=4, max_size=4))
def test_a_region_is_its_mask_in_any_window(mask, places):
    left, top, x, y = places
    picture, window = np.zeros((60, 60), bool), Window(x, y, x + 7, y + 4)
    picture[20 + top : 25 + top, 20 + left : 26 + left] = mask
    region, expected = Region.of(mask, left, top), picture[window.within(Window(-20, -20)).index]
    assert np.array_equal(region.over(window), expected)
    assert region.inside(window).size == np.sqrt(expected.sum())
