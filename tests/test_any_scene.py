"""No setting may blow up: seeded scenes over every preset, absurd values, violent paths and all surroundings."""

import numpy as np
import pytest
from test_engine import HEIGHT, WIDTH, Studio

from pipelines.physics.simulation import Simulation
from pipelines.scene import PRESETS

FRAMES = 5


def any_scene(studio, seed):
    """The objects and the other keys. The first object takes each preset in turn."""
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    def place(beyond=0):
        return random.integers((5 - beyond, 5 - beyond), (WIDTH - 5 + beyond, HEIGHT - 5 + beyond)).tolist()

    def sometimes(chance=0.15, **keys):
        return {key: value for key, value in keys.items() if random.random() < chance}

    def material(preset=None):
        values = sometimes(
            0.5,
            youngs_modulus=10 ** random.uniform(2, 11),
            poisson_ratio=pick(0, 0.3, 0.49, 0.499),
            density=10 ** random.uniform(0, 5),
            viscosity=pick(0, 1, 1e6),
            friction=pick(0, 10),
        )
        return {"preset": preset or pick(*PRESETS), **values, **sometimes(strength=pick(0, 1000))}

    objects = []
    for number in range(random.integers(1, 4)):
        (x, y), width, aspect = place(), pick(5, 30, 90, 250), pick(0.03, 0.5, 1, 2)
        item = {"material": material(None if number else list(PRESETS)[seed % len(PRESETS)])}
        item |= sometimes(0.4, shape=pick("round", "flat", "ball", "sheet"), on=pick("floor", "air"))
        item |= sometimes(
            becomes={"material": material(), "at": pick(0, 0.05, "contact")},
            shrink=pick(0.05, 0.7),
            velocity=pick((200, -100), (-1e5, 1e5)),
            spin=pick(300, -1e5),
            pokes=[{"time": 0.04, "at": place(), "push": pick((300, 0), (0, 1e6))}],
            pins=[place(), [x, y]],
            hinges=[[[x, y], place()][: pick(1, 2)]],
            strings=[{"at": [x, y], "to": place(60), "length": pick(None, 1, 500)}],
            face_camera=True,
        )
        if random.random() < 0.5:
            item |= {"path": [place(pick(60, 3000)) for _ in range(pick(1, 2, 4))], "after": pick("hold", "release")}
            item |= sometimes(0.3, turn=[[0.1, pick(90, -5000)]], scale=[[0.1, pick(0.05, 10)]])
        if not number and random.random() < 0.5:
            left, top, right = max(x - width // 2, 0), max(y - int(width * aspect / 2) - 1, 0), x + width // 2
            if width >= 30 and random.random() < 0.5:
                halves = studio.paint((left, top, x, y + 2)), studio.paint((x, top, right, y + 2))
                item["parts"] = [
                    {"select": halves[0]},
                    {"select": halves[1], "material": material(), **sometimes(shrink=0.3)},
                ]
            else:
                item["select"] = studio.paint((left, top, right, y + 2))
        else:
            item |= studio.sticker((x, y), width, aspect=aspect, opacity=pick(255, 255, 90))
        objects.append(item)
    keys = {
        "view": pick("side", 10, 30, 59, "top"),
        "width_m": pick(0.02, 0.5, 0.5, 30),
        "speed": pick(0.1, 1, 3),
        "fov": pick(10, 35, 90),
    }
    return objects, keys | sometimes(
        0.2,
        gravity=pick(0, 1000),
        wind={"speed": pick(0, 4, 100), "gusts": 1},
        water={"y": pick(None, 120), "density": pick(1, 1000, 1e5), "waves": 1},
        heat=[{"at": place(), "radius": pick(1, 300)}],
        ledges=[{"points": [place(), place(), place(60)]}],
    )


@pytest.mark.parametrize("seed", range(len(PRESETS) + 4))
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_scene_ends_and_stays_finite(tmp_path, monkeypatch, seed):
    advance = Simulation.advance

    def checked(simulation, frame):
        moved = advance(simulation, frame)
        solver = simulation._solver
        state = [solver.solids, solver.nodes, *(pour.grains for _, pour in simulation.pours)]
        assert all(np.isfinite(table).all() for table in state)
        return moved

    monkeypatch.setattr(Simulation, "advance", checked)
    monkeypatch.setattr("pipelines.physics.flow.pour._WORK_PER_FRAME", 1e5)
    studio = Studio(tmp_path)
    objects, keys = any_scene(studio, seed)
    frames, _ = studio.film(*objects, frames=FRAMES, **keys)
    assert frames.shape == (FRAMES, HEIGHT, WIDTH, 3)
    assert studio.summary.details["substeps"] < 3000 * FRAMES
