"""Plain bodies for the solver's tests."""

import numpy as np

from pipelines.physics.model import Body, Volume
from pipelines.scene import Material
from pipelines.scene.material import HARD

box = Volume.box


def ball(centre, radius, voxel):
    centre = np.array(centre, float)

    def shape(points):
        return np.linalg.norm(points - centre, axis=-1) - radius, np.zeros(points.shape[:-1], int)

    return Volume.sample(shape, centre - radius, centre + radius, voxel)


def body(volume, material, **options):
    material = Material.of(material) if isinstance(material, str) else material
    if material.kind not in HARD:
        return Body((material,), flesh=volume, **options)
    return Body((material,), cores=(volume,), **options)


def follow(solver, index, *points, in_core=False):
    """A function that gives the present places of these rest points."""
    points = np.array(points, float)
    followers = solver.follow(index, points, np.ones_like(points), in_core=np.full(len(points), in_core))
    return lambda: followers.now()[0].astype(float)
