"""The solver against mechanics: closed-form results and conservation laws."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shapes import ball, body, box, follow

from benchmarks.references import EXPERIMENTS
from pipelines.physics.model import GRAVITY, Body
from pipelines.physics.solver import Solver
from pipelines.physics.stability import stable_substep, steppable
from pipelines.physics.steering import Grip
from pipelines.scene import Material

VOXEL = 0.002


def soft(youngs_modulus=2e4, **changes):
    values = {"poisson_ratio": 0.3, "density": 1000, "viscosity": 0, "friction": 0.5} | changes
    return Material.of("rubber", youngs_modulus=youngs_modulus, **values)


def hard(**changes):
    return Material.of("rigid", **{"density": 1000, "friction": 0.5, "bounce": 0.3} | changes)


def run(solver, seconds, watch, frames=30, grips=lambda _: None):
    seen = [watch()]
    for frame in range(1, frames + 1):
        places = grips(frame * seconds / frames) or {}
        solver.advance(seconds / frames, {index: Grip(place) for index, place in places.items()})
        seen.append(watch())
    return np.array(seen)


@pytest.mark.parametrize("experiment", EXPERIMENTS, ids=lambda experiment: experiment.__name__)
def test_the_solver_gives_the_known_answer(experiment):
    comparison = experiment()
    assert comparison.error < comparison.tolerance, comparison


@pytest.mark.parametrize("material", [hard(), soft()], ids=["rigid", "soft"])
def test_everything_falls_alike(material):
    solver = Solver([body(ball((0, 1, 0), 0.03, VOXEL), material)])
    heights = run(solver, 0.3, follow(solver, 0, (0, 1, 0), (0.02, 1.01, 0)))[-1, :, 1]
    assert (1, 1.01) - heights == pytest.approx(GRAVITY * 0.3**2 / 2, rel=0.01)


@pytest.mark.parametrize("material", [hard(friction=0.3), soft(1e5, friction=0.3, viscosity=50)], ids=["rigid", "soft"])
def test_a_sliding_block_stops_where_coulomb_says(material):
    solver = Solver([body(box((0, 0, 0), (0.08, 0.016, 0.048), VOXEL), material, velocity=(0.6, 0, 0))])
    path = run(solver, 0.4, follow(solver, 0, (0.04, 0.008, 0.024)))
    assert path[-1, 0, 0] - 0.04 == pytest.approx(0.6**2 / (2 * 0.3 * GRAVITY), rel=0.05)


@pytest.mark.parametrize(
    "materials", [(hard(), soft()), (soft(), hard()), (soft(), soft())], ids=["rigid-soft", "soft-rigid", "soft-soft"]
)
def test_a_blow_keeps_momentum_leaves_no_gap_and_does_not_stick(materials):
    balls = [
        body(ball((0, 1, 0), 0.03, VOXEL), materials[0], velocity=(0.5, 0, 0)),
        body(ball((0.08, 1, 0), 0.03, VOXEL), materials[1]),
    ]
    solver = Solver(balls, gravity=0)
    first, second = follow(solver, 0, (0, 1, 0), (0.03, 1, 0)), follow(solver, 1, (0.08, 1, 0), (0.05, 1, 0))
    path = run(solver, 0.4, lambda: (first()[:, 0], second()[:, 0]), frames=80)
    speeds = (path[-1, :, 0] - path[-21, :, 0]) / 0.1
    gaps = path[:, 1, 1] - path[:, 0, 1]
    assert speeds.sum() == pytest.approx(0.5, rel=0.03)
    assert speeds[1] - speeds[0] > 0.2
    assert abs(gaps.min()) < 0.5 * VOXEL
    assert np.abs(path[gaps > 2 * VOXEL][:7, 1, 0] - 0.08).max() < 1e-5, (
        "the second ball was felt before it was touched"
    )


@pytest.mark.parametrize("depth", [0.004, 0.008, 0.012])
def test_flesh_that_lands_on_a_welded_spot_does_not_burst(depth):
    plate = box((-0.015, 0.17 + depth, -0.015), (0.015, 0.174 + depth, 0.015), VOXEL, part=1)
    parts = (soft(2e3, poisson_ratio=0.42), hard()), (plate,), ball((0, 0.2, 0), 0.03, VOXEL)
    solver = Solver([Body(*parts)])
    assert run(solver, 0.4, lambda: solver.speed(0), frames=12).max() < 2 * np.sqrt(2 * GRAVITY * 0.2)


def test_flesh_carries_a_rigid_part_along():
    parts = {
        "materials": (soft(viscosity=20), hard()),
        "cores": (box((0.06, 0.5, 0), (0.1, 0.532, 0.032), VOXEL, part=1),),
        "flesh": box((0, 0.5, 0), (0.072, 0.532, 0.032), VOXEL),
    }
    grip, joint = np.array([0.004, 0.516, 0.016]), (0.066, 0.516, 0.016)
    solver = Solver([Body(**parts, grip=grip)])
    in_flesh, in_core = follow(solver, 0, joint), follow(solver, 0, joint, in_core=True)
    path = run(
        solver, 0.6, lambda: (in_flesh()[0], in_core()[0]), grips=lambda t: {0: grip + np.array([-0.3, 0.2, 0]) * t}
    )
    assert np.linalg.norm(path[:, 0] - path[:, 1], axis=1).max() < 0.5 * VOXEL
    assert path[-1, 1, 0] < -0.1


@pytest.mark.parametrize("material", [hard(), soft(4e3)], ids=["rigid", "soft"])
def test_what_stands_keeps_still_until_touched_and_does_not_sag_after(material):
    grip = np.array([-0.05, 0.02, 0.03])
    pusher = body(ball(grip, 0.015, VOXEL), "rigid", grip=grip)
    solver = Solver([body(box((0, 0, 0), (0.064, 0.064, 0.064), VOXEL), material, standing=True), pusher])
    top = follow(solver, 0, (0.032, 0.064, 0.032))
    path = run(solver, 1.5, top, grips=lambda t: {1: grip + np.array([0.1, 0, 0]) * min(t, 1.4 - min(t, 1))})[:, 0]
    assert (path[:6] == path[0]).all()
    assert path[-1, 0] > 0.045
    assert path[-1, 1] == pytest.approx(0.064, abs=0.0015)


@pytest.mark.parametrize("material", [hard(), soft()], ids=["rigid", "soft"])
def test_a_released_body_keeps_its_speed_and_falls(material):
    grip = np.array([0, 1.0, 0])
    solver = Solver([body(ball(grip, 0.03, VOXEL), material, grip=grip)])
    held = lambda t: {0: grip + np.array([0.4, 0, 0]) * t} if t < 0.301 else {}  # noqa: E731
    path = run(solver, 0.6, follow(solver, 0, grip), grips=held)[:, 0]
    assert path[15] == pytest.approx([0.12, 1, 0], abs=1e-4)
    assert path[-1, :2] == pytest.approx([0.24, 1 - GRAVITY * 0.3**2 / 2], abs=0.025)


@pytest.mark.parametrize("material", [hard(), soft(viscosity=20)], ids=["rigid", "soft"])
def test_overlapping_bodies_ease_apart(material):
    solver = Solver([body(ball((x, 1, 0), 0.03, VOXEL), material) for x in (0, 0.052)], gravity=0)
    first, second = follow(solver, 0, (0, 1, 0)), follow(solver, 1, (0.052, 1, 0))
    apart = run(solver, 0.5, lambda: second()[0, 0] - first()[0, 0])
    assert apart[-1] > 0.059
    assert np.diff(apart).max() / (0.5 / 30) < 0.1


def test_a_body_falls_when_what_it_stands_on_is_taken_away():
    grip = np.array([0.03, 0.02, 0.03])
    shelf = body(box((0, 0, 0), (0.06, 0.04, 0.06), VOXEL), hard(friction=0), grip=grip, standing=True)
    solver = Solver([shelf, body(box((0.01, 0.04, 0.01), (0.05, 0.06, 0.05), VOXEL), "rigid", standing=True)])
    path = run(solver, 0.6, follow(solver, 1, (0.03, 0.05, 0.03)), grips=lambda t: {0: grip + np.array([t, 0, 0])})
    assert path[-1, 0, 1] < 0.025
    assert path[:, 0, 1].max() < 0.051, "the shelf tripped it"


def test_neighbouring_stems_do_not_drag_each_other():
    stems = box((0, 0.5, 0), (0.024, 0.62, 0.008), VOXEL)
    places = stems.centres(np.stack(np.indices(stems.distance.shape), -1))
    slit = np.minimum(0.002 - np.abs(places[..., 0] - 0.012), places[..., 1] - 0.52)
    stems.distance[:] = np.maximum.reduce(
        [stems.distance, slit, np.minimum(0.012 - places[..., 0], places[..., 1] - 0.58)]
    )
    root, grip = box((-0.01, 0.48, -0.01), (0.034, 0.52, 0.018), VOXEL, part=1), np.array([0.02, 0.61, 0.004])
    solver = Solver([Body((soft(viscosity=20), Material.of("fixed")), (root,), stems, grip=grip)], gravity=0)
    tips = follow(solver, 0, (0.004, 0.56, 0.004), (0.02, 0.56, 0.004))
    moved = np.abs(
        np.diff(run(solver, 0.3, tips, grips=lambda t: {0: grip + np.array([0.1 * t, 0, 0])})[[0, -1]], axis=0)
    )
    assert moved[0, 0, 0] < 0.2 * moved[0, 1, 0]


def test_threads_do_not_change_the_result(monkeypatch):
    def drop():
        solver = Solver(
            [body(ball((0, 0.04, 0), 0.03, VOXEL), soft()), body(ball((0.01, 0.11, 0), 0.02, VOXEL), "rigid")]
        )
        return run(solver, 0.2, follow(solver, 1, (0.01, 0.11, 0)), frames=5)

    in_order = drop()
    monkeypatch.setattr("pipelines.physics.solver._PARALLEL_PIECES", 0)
    threaded = drop()
    assert (threaded == drop()).all()
    assert threaded == pytest.approx(in_order, abs=0.5 * VOXEL)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    exponent=st.floats(2, 9),
    poisson_ratio=st.floats(0, 0.499),
    viscosity=st.sampled_from([0, 1, 1e6]),
    density=st.floats(10, 8000),
    speed=st.floats(0.2, 8),
)
def test_crushing_any_flesh_stays_finite(exponent, poisson_ratio, viscosity, density, speed):
    wanted = soft(10**exponent, poisson_ratio=poisson_ratio, viscosity=viscosity, density=density)
    material = steppable(wanted, 0.012, 1e-4)
    assert stable_substep(material, 0.012) > 0.999e-4
    grip = np.array([0, 0.1, 0])
    press = body(box((-0.06, 0.07, -0.06), (0.06, 0.13, 0.06), 0.004), "rigid", grip=grip)
    solver = Solver([body(ball((0, 0.03, 0), 0.03, 0.003), material), press])
    rim = follow(solver, 0, (0.03, 0.03, 0), (-0.03, 0.03, 0), (0, 0.06, 0), (0, 0, 0))
    path = run(solver, 0.4, rim, 12, lambda t: {1: grip - np.array([0, min(speed * t, 0.068) * (t < 0.3), 0])})
    assert np.isfinite(path).all()
    assert np.ptp(path, axis=1).max() < 0.5
