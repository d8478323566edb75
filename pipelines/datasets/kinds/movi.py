"""One to ten solids tossed onto a floor, where they collide, come to rest or leave, as in the MOVi data sets."""

from typing import Any

import numpy as np

from pipelines.datasets.drawing.finishes import Finish
from pipelines.datasets.world import Kind, Layout, Setting, element, geom, spaced

PROPORTIONS = {"sphere": (0.95,), "box": (0.72, 0.72, 0.72), "cylinder": (0.78, 0.72), "capsule": (0.62, 0.55)}
"""Sizes at which the shapes look about as large as a sphere of radius 1."""


def _lay_out(setting: Setting) -> Layout:
    rng, largest = setting.rng, 0.095 * setting.scale
    spots = setting.camera.scatter(rng, 200, height=1.5 * largest, margin_m=1.4 * largest)
    spots = spaced(spots, int(rng.integers(1, 11)), 2.5 * largest)
    count = len(spots)
    tossed = rng.random(count) < 0.75
    tossed[rng.integers(count)] = True
    velocities, solids = np.zeros((count, 6)), {}
    for index, colour in enumerate(setting.colours(count)):
        shape = str(rng.choice(list(PROPORTIONS), p=(0.35, 0.3, 0.25, 0.1)))
        size = np.multiply(PROPORTIONS[shape], largest * rng.uniform(0.68, 1))
        if tossed[index]:
            other = spots[rng.integers(count)]
            aimed = rng.random() < 0.5 and (other != spots[index]).any()
            way = ((other if aimed else rng.normal(0, 0.15, 3)) - spots[index])[:2]
            speed = rng.uniform(0.4, 0.95 if count > 2 else 0.65)
            velocities[index] = (*speed * way / np.linalg.norm(way), rng.uniform(0, 0.6), *rng.normal(0, 1.5, 3))
            pose = {"pos": spots[index], "quat": rng.normal(size=4)}
        else:
            lying = shape == "capsule"
            turn = (np.pi / 2, rng.uniform(0, np.pi), 0) if lying else (0, 0, rng.uniform(0, np.pi))
            pose = {"pos": (*spots[index, :2], size[0 if lying else -1]), "euler": turn}
            # Lower down it is lower in the picture too, so it goes back along the line of sight.
            sight = spots[index] - setting.camera.position
            sunk = spots[index] + sight * (pose["pos"][2] - spots[index, 2]) / sight[2]
            if (np.linalg.norm(np.delete(spots, index, 0)[:, :2] - sunk[:2], axis=1) > 2.4 * largest).all():
                pose["pos"] = spots[index] = sunk
        solid = geom(shape, size, colour, Finish.GLOSSY, mass=1)
        solids[f"{shape} {index + 1}"] = element("body", "<freejoint/>", solid, **pose)

    def steer(tick: int, model: Any, data: Any) -> None:
        if tick == 0:
            data.qvel[:] = velocities.ravel()
            model.dof_damping.reshape(-1, 6)[:, 3:] = 2 * model.body_inertia[1:]

    floor = geom("plane", (0, 0, 0.42), setting.surface, Finish.CHEQUERED)
    return Layout(floor, solids, steer, 'friction="0.18" solref="-12000 -35"', gravity=2.6, steps_per_tick=2)


KIND = Kind(
    _lay_out,
    views={
        "from the front": (0, 42, 0.05),
        "from a corner": (45, 50, 0.05),
        "from above": (0, 78, 0.05),
        "from a low angle": (20, 32, 0.05),
    },
    surfaces={"grey": (112, 114, 120), "blue": (58, 76, 112), "brown": (124, 100, 80)},
    noun=("object", "objects"),
    caption="A toss of {things} onto a {surface} floor, seen {view}.",
    paraphrases=(
        "toys thrown on a {surface} floor",
        "colourful shapes collide",
        "cubes, spheres and cylinders bounce and slide",
        "{things} tumbling across the floor",
        "tossed objects seen {view}",
        "blocks and balls on a {surface} floor {view}",
        "toys bump into each other",
        "geometric shapes sliding on {surface} ground",
    ),
    titles=("movi", "toys", "tossed objects", "shapes"),
)
