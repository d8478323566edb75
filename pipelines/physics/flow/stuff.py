"""From a material to the numbers of the flow's one law."""

import math

from pipelines.arrays import Floats
from pipelines.physics.flow.tables import Stuff
from pipelines.physics.model import GRAVITY, yield_stress
from pipelines.scene import PRESETS, Material

COURANT = 0.55
"""Cells that a pressure wave may cross in a substep."""

_CLINGING_FRICTION = 1.0  # a fluid with more than this does not slide at all
_SOUND = 5.5  # in √(g × size): its own weight then squeezes a thing by about 3%
_CRUMBLING_STRAIN = 0.25


def sound_for(size: float, gravity: float) -> float:
    """The speed of sound that is simulated in a thing of this size."""
    return _SOUND * math.sqrt(max(gravity, GRAVITY) * size)


def wave_speed(material: Material) -> float:
    return math.sqrt((material.lame_lambda + 2 * material.lame_mu) / material.density)


def slowed(material: Material, speed: float) -> Material:
    """The material, softened if need be so that sound is no faster than this in it."""
    share = (speed / wave_speed(material)) ** 2
    return material if share >= 1 else material.model_copy(update={"youngs_modulus": share * material.youngs_modulus})


def stuff_row(material: Material, size: float) -> Floats:
    """For a thing of this size in metres."""
    preset, weight = PRESETS[material.preset], material.density * GRAVITY * size
    grains, bulk = material.kind == "grains", material.lame_lambda + 2 / 3 * material.lame_mu
    return Stuff.rows(
        1,
        volume=1 / material.density,
        bulk=bulk,
        shear=material.lame_mu,
        cohesion=yield_stress(material, size),
        body=weight * preset.get("puddle", 0) ** 2,
        # The cone that meets Coulomb's law in plane flow has the sine of the angle of friction as its slope.
        slope=grains * math.sin(math.atan(material.friction)),
        viscosity=material.viscosity,
        tension=preset.get("tension", 0) * weight,
        surface_tension=material.density * GRAVITY * (preset.get("puddle", 0) * size / 2) ** 2,
        packing=preset["packing"] * weight if "packing" in preset else 1e3 * bulk,
        brittleness=grains / _CRUMBLING_STRAIN,
        friction=-1 if not grains and material.friction > _CLINGING_FRICTION else material.friction,
    )
