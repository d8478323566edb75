"""How long a substep flesh can take, and what to do with flesh that would need too short a one."""

import math

from pipelines.scene import Material

VISCOUS_STIFFNESS = 3.0
"""The spring behind the viscous dashpot, in shear moduli: viscosity makes flesh at most this much stiffer."""
HARDENING = 0.015
"""The share of plastic flesh's shear modulus that never yields. It keeps the flesh whole."""
_COURANT = 0.6  # cells that a pressure wave may cross in a substep
_LEAST_LAMBDA = 4.0  # times μ: a Poisson's ratio of 0.4


def stable_substep(material: Material, cell: float) -> float:
    """Seconds, for a grid of this spacing in metres."""
    return _COURANT * cell / math.sqrt((material.lame_lambda + _shear_term(material)) / material.density)


def steppable(material: Material, cell: float, substep: float) -> Material:
    """The nearest material that is stable with this substep: more compressible first, and then softer."""
    if stable_substep(material, cell) >= substep:
        return material
    modulus = material.density * (_COURANT * cell / substep) ** 2
    mu, shear = material.lame_mu, _shear_term(material)
    lam = min(material.lame_lambda, max(modulus - shear, _LEAST_LAMBDA * mu))
    youngs_modulus = min(1, modulus / (lam + shear)) * mu * (3 * lam + 2 * mu) / (lam + mu)
    return material.model_copy(update={"youngs_modulus": youngs_modulus, "poisson_ratio": lam / (2 * (lam + mu))})


def shear_moduli(material: Material) -> tuple[float, float]:
    """Of flesh's elastic part, and of the viscous or plastic branch in parallel with it."""
    if material.kind == "plastic":
        return HARDENING * material.lame_mu, (1 - HARDENING) * material.lame_mu
    return material.lame_mu, VISCOUS_STIFFNESS * material.lame_mu * (material.viscosity > 0)


def _shear_term(material: Material) -> float:
    return 2 * sum(shear_moduli(material))
