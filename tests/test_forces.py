"""Forces, rigging and surroundings, from the scene to the picture."""

import numpy as np
import pytest
from test_engine import BLUE, RED, WIDTH, Studio, showing

PIXELS_PER_METRE = WIDTH / 0.5


@pytest.fixture
def studio(tmp_path):
    return Studio(tmp_path)


def slant(frame, colour=BLUE):
    """Degrees clockwise of the long axis of what has the colour."""
    (yy, xy), (_, xx) = np.cov(np.argwhere(showing(frame, colour)).T)
    return np.degrees(np.arctan2(2 * xy, xx - yy) / 2)


@pytest.mark.parametrize("material", ["rigid", "rubber"])
def test_a_thrown_thing_starts_as_it_was_told_in_slow_motion_too(studio, material):
    thing = studio.sticker((80, 100), 60, aspect=0.4) | {"velocity": [150, -30], "spin": 60, "material": material}
    frames, (track,) = studio.film(thing, gravity=0, frames=16, speed=0.5)
    assert track[-1] - track[0] == pytest.approx([75, -15], abs=1.5)
    assert slant(frames[-1]) == pytest.approx(30, abs=3)


def test_gravity_is_the_scenes(studio):
    _, (track,) = studio.film(studio.sticker((160, 40), 30), gravity=1.62, frames=10)
    assert track[-1, 1] - track[0, 1] == pytest.approx(1.62 * 0.3**2 / 2 * PIXELS_PER_METRE, rel=0.03)


def test_a_thing_on_a_string_swings_as_a_pendulum(studio):
    bob = studio.sticker((185, 140), 16) | {"strings": [{"at": [185, 140], "to": [160, 20]}]}
    _, (track,) = studio.film(bob, frames=20)
    length = np.hypot(25, 120)
    assert np.hypot(*(track - (160, 20)).T) == pytest.approx(length, abs=1.5)
    assert track[:, 0].argmin() / 30 == pytest.approx(np.pi * np.sqrt(length / PIXELS_PER_METRE / 9.81), abs=1 / 30)
    assert track[:, 0].min() == pytest.approx(135, abs=2)


def test_a_slack_string_lets_a_thing_fall_to_its_length(studio):
    bob = studio.sticker((160, 50), 20) | {"strings": [{"at": [160, 50], "to": [160, 20], "length": 100}]}
    assert studio.film(bob)[1][0, :, 1].max() == pytest.approx(120, abs=2)


@pytest.mark.parametrize("rigging", [{"hinges": [[[125, 80]]]}, {"pins": [[125, 80]]}])
def test_a_thing_turns_about_what_holds_it(studio, rigging):
    _, (track,) = studio.film(studio.sticker((160, 80), 90, aspect=0.3) | rigging, frames=12)
    assert np.hypot(*(track - (125, 80)).T) == pytest.approx(35, abs=2)
    assert track[:, 1].max() > 110


def test_two_pins_hold_a_thing_still(studio):
    _, (track,) = studio.film(studio.sticker((160, 80), 90, aspect=0.3) | {"pins": [[125, 80], [150, 80]]})
    assert np.ptp(track, axis=0).max() < 1


@pytest.mark.parametrize("material", ["rigid", "jelly"])
def test_a_poke_comes_at_its_time_and_goes_its_way(studio, material):
    poke = {"time": 0.2, "at": [160, 170], "push": [400, 0]}
    thing = {"select": studio.paint((130, 140, 190, 200)), "material": material, "pokes": [poke]}
    frames, (track,) = studio.film(thing, frames=10)
    assert (frames[6] == studio.photo).all()
    assert track[7:, 0].max() > track[0, 0] + 1


def test_a_ledge_bears_and_a_wall_stops(studio):
    ledges = [{"points": [[20, 120], [300, 120]]}, {"points": [[200, 20], [200, 120]]}]
    thing = studio.sticker((120, 80), 40) | {"velocity": [500, 0], "material": {"bounce": 0}}
    frames, _ = studio.film(thing, ledges=ledges, ground={"horizon": 120})
    rows, columns = np.nonzero(showing(frames[-1], BLUE))
    assert (rows.max() + 1, np.nonzero([showing(frame, BLUE) for frame in frames])[2].max() + 1) == pytest.approx(
        (120, 200), abs=3
    )
    assert columns.min() > 100


def test_a_flag_droops_in_a_breeze_and_flies_in_a_wind(studio):
    flag = {"select": studio.paint((80, 50, 180, 110)), "material": "cloth", "hinges": [[[81, 51], [81, 109]]]}
    (_, (blown,)), (_, (hung,)) = (studio.film(flag, frames=24, wind={"speed": speed}) for speed in (5, 1.5))
    assert hung[12:, 1].mean() > blown[12:, 1].mean() + 10
    assert blown[12:, 0].mean() > 118
    assert np.abs(np.diff(blown[12:], axis=0)).mean() > 0.1


def test_a_plant_sways_in_the_wind_and_stays_rooted(studio):
    frames, (track,) = studio.film(
        {"select": studio.paint((150, 70, 175, 200)), "material": "foliage"}, wind={}, frames=30
    )
    assert track[5:, 0].mean() > track[0, 0] + 2
    assert track[5:, 0].std() > 0.5
    assert (showing(frames[-1], RED)[192:] != showing(frames[0], RED)[192:]).sum() < 30


@pytest.mark.parametrize("material", ["rigid", "rubber"])
def test_a_thing_on_water_floats_upright_and_a_stone_sinks(studio, material):
    thing, keys = studio.sticker((160, 150), 40, aspect=1.5) | {"on": "floor"}, {"water": {}, "view": 15, "frames": 40}
    frames, (track,) = studio.film(thing | {"material": material}, **keys)
    assert np.abs(track - track[0]).max() < 25
    assert 112 < np.nonzero(showing(frames[-1], BLUE))[0].min() < 145
    assert "hollow" in studio.summary.details["notes"][0]
    _, (stone,) = studio.film(thing | {"material": {"preset": material, "density": 2600}}, **keys | {"frames": 8})
    assert not stone[-1, 1] < track[0, 1] + 40


@pytest.mark.parametrize("material", ["rigid", {"preset": "rubber", "youngs_modulus": 2e5}], ids=["rigid", "soft"])
def test_a_path_turns_and_scales_about_its_grip(studio, material):
    keys = {"path": [[100, 100], [200, 100]], "turn": [[0.5, 40]], "scale": [[0.5, 1.5]], "material": material}
    frames, (track,) = studio.film(studio.sticker((100, 100), 60, aspect=0.4) | keys)
    assert track[-1] == pytest.approx([200, 100], abs=1)
    assert slant(frames[-1]) == pytest.approx(40, abs=4)
    assert showing(frames[-1], BLUE).sum() / showing(frames[0], BLUE).sum() == pytest.approx(2.25, rel=0.12)


def test_a_product_keeps_facing_the_camera(studio):
    thing = studio.sticker((60, 90), 70, aspect=0.5) | {"shape": "ball", "velocity": [300, 0]}
    thing["pokes"] = [{"time": 0, "at": [88, 90], "push": [0, -60]}]
    keys = {"gravity": 0, "view": 15, "fov": 60}
    areas = (
        showing(studio.film(thing | {"face_camera": True}, **keys)[0].reshape(-1, WIDTH, 3), BLUE)
        .reshape(20, -1)
        .sum(1)
    )
    assert areas / areas[0] == pytest.approx(1, abs=0.12)
