"""Each kind of material does what its name says, in the solver and in the picture."""

import numpy as np
import pytest
from shapes import ball, body, box, follow
from test_engine import BLUE, RED, Studio, showing

from pipelines.physics.flow.solver import Flow
from pipelines.physics.flow.stuff import slowed
from pipelines.physics.flow.tables import Grain
from pipelines.physics.solver import Solver
from pipelines.physics.steering import Grip
from pipelines.scene import PRESETS, Material

CELL = 0.008


@pytest.fixture
def studio(tmp_path, monkeypatch):
    monkeypatch.setattr("pipelines.physics.flow.pour._WORK_PER_FRAME", 1e5)
    return Studio(tmp_path)


def extent(frame, colour=RED):
    """The width and height of what has the colour."""
    return np.ptp(np.argwhere(showing(frame, colour)), axis=0)[::-1] + 1


def poured(solver, preset, lower=(0, 0, 0), **changes):
    """A cube 64 mm a side."""
    flow = Flow(solver, CELL, np.array([[-1.0] * 3, [1.0] * 3]))
    places = lower + (np.argwhere(np.ones((16,) * 3)) + 0.5) * CELL / 2
    flow.pour(slowed(Material.of(preset, **changes), 4.5), 0.064, places, CELL**3 / 8)
    return flow


def play(solver, seconds):
    for _ in range(round(30 * seconds)):
        solver.advance(1 / 30)


@pytest.mark.parametrize("name", PRESETS)
def test_a_presets_ranges_hold_its_values_and_are_valid(name):
    for key, ends in PRESETS[name]["ranges"].items():
        assert ends[0] <= getattr(Material.of(name), key) <= ends[1]
        assert [getattr(Material.of(name, **{key: end}), key) for end in ends] == ends


@pytest.mark.parametrize(("preset", "dents"), [("clay", True), ("metal", True), ("rubber", False)])
def test_what_is_plastic_keeps_a_dent_and_stays_whole(preset, dents):
    grip = np.array([0.032, 0.085, 0.032])
    material = Material.of(preset, youngs_modulus=1e5)
    block = body(box((0, 0, 0), (0.064, 0.064, 0.064), 0.002), material, standing=True, size=0.064)
    solver = Solver([block, body(ball(grip, 0.02, 0.002), "rigid", grip=grip)])
    marks = follow(solver, 0, (0.032, 0.064, 0.032), (0, 0.032, 0.032), (0.064, 0.032, 0.032))
    for depth in np.interp(np.arange(20), [0, 6, 12], [0, 0.018, -0.01]):
        solver.advance(1 / 30, {1: Grip(grip - (0, depth, 0))})
    top, left, right = marks()
    assert (0.064 - top[1] > 0.008) if dents else (abs(0.064 - top[1]) < 0.002)
    assert right[0] - left[0] == pytest.approx(0.064, abs=0.008)


@pytest.mark.parametrize(("changes", "stands"), [({}, True), ({"strength": 0}, False)])
def test_cohesion_holds_sand_up(changes, stands):
    solver = Solver([])
    flow = poured(solver, "sand", **changes)
    play(solver, 0.4)
    assert (np.ptp(flow.grains[:, Grain.position][:, 0]) < 0.07) == stands


def test_snow_packs_down_where_sand_does_not():
    def squeezed(preset):
        solver = Solver([])
        flow = poured(solver, preset, strength=3)
        flow.grains[:, Grain.velocity] = (0, -2, 0)
        play(solver, 0.2)
        return flow.grains[:, Grain.position].std(0).prod()

    assert squeezed("snow") < 0.9 * squeezed("sand")


def test_slime_spreads_more_slowly_than_liquid():
    def width(preset):
        solver = Solver([])
        flow = poured(solver, preset)
        play(solver, 0.2)
        return flow.grains[:, Grain.position][:, 0].std()

    assert 1.1 * 0.064 / 12**0.5 < width("slime") < 0.75 * width("liquid")


@pytest.mark.parametrize("material", ["rigid", "rubber"])
def test_flow_and_solids_share_momentum(material):
    target = body(ball((0.11, 0.532, 0.032), 0.035, 0.003), Material.of(material, density=1000))
    solver = Solver([target], gravity=0)
    flow = poured(solver, "sand", (0, 0.5, 0), strength=0)
    flow.grains[:, Grain.velocity] = (0.5, 0, 0)
    mass, centre = flow.grains[:, Grain.mass], follow(solver, 0, (0.11, 0.532, 0.032))
    play(solver, 0.2)
    before = centre()[0, 0]
    play(solver, 0.1)
    taken = 1000 * 4 / 3 * np.pi * 0.035**3 * (centre()[0, 0] - before) / 0.1
    assert taken > 0.15 * 0.5 * mass.sum()
    assert taken + mass @ flow.grains[:, Grain.velocity][:, 0] == pytest.approx(0.5 * mass.sum(), rel=0.05)


@pytest.mark.parametrize("thickness", [0.003, 0.03])
@pytest.mark.parametrize("preset", ["sand", "liquid"])
def test_nothing_leaks_through_a_solid(preset, thickness):
    shelf = box((-0.3, 0.203 - thickness, -0.3), (0.36, 0.203, 0.36), 0.003)
    solver = Solver([body(shelf, "fixed", standing=True)])
    flow = poured(solver, preset, (0, 0.24, 0), strength=0)
    play(solver, 0.3)
    heights = flow.grains[:, Grain.position][:, 1]
    assert heights.min() > 0.2 - 0.5 * CELL
    assert np.percentile(heights, 10) < 0.203 + CELL


def test_a_castle_is_the_photo_until_it_is_hit_and_then_crumbles(studio):
    castle = {"select": studio.paint((130, 130, 190, 200)), "material": "sand"}
    frames, _ = studio.film(castle, studio.sticker((160, 40), 50) | {"material": {"density": 5000}})
    assert (showing(frames[2], RED) == showing(studio.photo, RED)).all()
    assert extent(frames[-1])[0] > 100
    assert frames[-1][showing(frames[-1], RED), 0].std() > 8, "it has no grain"


@pytest.mark.parametrize("preset", ["liquid", "slime", "sand", "snow", "wax"])
def test_a_thing_changes_at_its_time_without_a_jump_and_keeps_its_colour(studio, preset):
    thing = {"select": studio.paint((130, 120, 190, 200), oval=True), "becomes": {"material": preset, "at": 0.3}}
    frames, tracks = studio.film(thing, fps=10, frames=20, speed=0.25)
    assert (frames[2] == studio.photo).all()
    assert (showing(frames[3], RED) != showing(frames[2], RED)).sum() < 0.25 * showing(frames[2], RED).sum()
    assert extent(frames[-1])[0] > 1.3 * 60
    assert tracks[0, -1, 1] > tracks[0, 0, 1] + 12


def test_a_change_on_contact_comes_before_the_bounce(studio):
    thing = studio.sticker((160, 60), 50) | {"material": {"bounce": 1}}
    (_, (bounced,)), (frames, (slimed,)) = (
        studio.film(thing | extra, frames=14) for extra in ({}, {"becomes": {"material": "slime"}})
    )
    assert slimed[:5] == pytest.approx(bounced[:5], abs=0.01)
    assert bounced[-1, 1] < 120
    assert slimed[8:, 1].min() > 175
    assert extent(frames[-1], BLUE)[0] > 60


def test_a_solid_that_turns_soft_goes_on_as_it_was_going(studio):
    thing = studio.sticker((60, 80), 50) | {"velocity": [300, 0], "spin": 200}
    _, (plain,) = studio.film(thing, gravity=0)
    frames, (changed,) = studio.film(thing | {"becomes": {"material": "jelly", "at": 0.2}}, gravity=0)
    assert changed == pytest.approx(plain, abs=2)
    assert showing(frames[-1], BLUE).sum() == pytest.approx(showing(frames[0], BLUE).sum(), rel=0.08)


def test_heat_melts_only_the_wax_near_it(studio):
    candles = [
        {"select": studio.paint((x, 130, x + 36, 200), c), "material": "wax"} for x, c in ((50, RED), (230, BLUE))
    ]
    frames, tracks = studio.film(*candles, heat=[{"at": [68, 135], "radius": 50}], frames=30)
    assert extent(frames[-1])[1] < 55
    assert extent(frames[-1], BLUE) == pytest.approx([36, 70], abs=2)
    assert np.ptp(tracks[1], axis=0).max() < 0.5


def test_one_part_runs_off_and_the_other_stays(studio):
    parts = [
        {"select": studio.paint((135, 150, 185, 200), BLUE), "material": "fixed"},
        {"select": studio.paint((135, 100, 185, 150)), "material": "liquid"},
    ]
    frames, _ = studio.film({"parts": parts})
    assert not showing(frames[-1][:130], RED).any()
    assert showing(frames[-1][190:], RED).sum() > 500


@pytest.mark.parametrize("material", ["rigid", "jelly"])
def test_a_thing_shrinks_once_it_is_touched(studio, material):
    target = {"select": studio.paint((130, 140, 190, 200), oval=True), "material": material, "shrink": 0.5}
    finger = studio.sticker((60, 170), 30) | {"path": [[0, 60, 170], [0.4, 118, 170]]}
    frames, _ = studio.film(target, finger, frames=36)
    assert extent(frames[6]) == pytest.approx([60, 60], abs=3)
    assert extent(frames[-1]) == pytest.approx([30, 30], abs=5)


def test_what_flows_gives_the_same_frames_again(studio):
    things = (
        studio.sticker((150, 120), 50, RED) | {"material": "liquid"},
        studio.sticker((165, 50), 40) | {"material": "sand"},
    )
    first, second, other = (studio.film(*things, frames=9, seed=seed)[0] for seed in (1, 1, 2))
    assert (first == second).all()
    assert (first != other).any()
