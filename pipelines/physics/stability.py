"""How long a substep flesh can take, and what to do with flesh that would need too short a one."""

import math

from pipelines.scene import Material

_COURANT = 0.6  # cells that a pressure wave may cross in a substep
_DIFFUSION = 0.12  # cells² that viscosity may spread momentum over in a substep
_LEAST_LAMBDA = 4.0  # times μ: a Poisson's ratio of 0.4


def stable_substep(material: Material, cell: float) -> float:
    """Seconds, for a grid of this spacing in metres."""
    wave_speed = math.sqrt((material.lame_lambda + 2 * material.lame_mu) / material.density)
    waves, diffusion = wave_speed / (_COURANT * cell), material.viscosity / material.density / (_DIFFUSION * cell**2)
    return 2 / (diffusion + math.hypot(diffusion, 2 * waves))


def steppable(material: Material, cell: float, substep: float) -> Material:
    """The nearest material that is stable with this substep: less viscous, then more compressible, then softer."""
    if stable_substep(material, cell) >= substep:
        return material
    most_viscosity = _DIFFUSION * cell**2 * material.density / substep
    viscosity = min(material.viscosity, 0.5 * most_viscosity)
    modulus = material.density * (_COURANT * cell / substep) ** 2 * (1 - viscosity / most_viscosity)
    mu = material.lame_mu
    lam = min(material.lame_lambda, max(modulus - 2 * mu, _LEAST_LAMBDA * mu))
    softening = min(1, modulus / (lam + 2 * mu))
    return material.model_copy(
        update={
            "youngs_modulus": softening * mu * (3 * lam + 2 * mu) / (lam + mu),
            "poisson_ratio": lam / (2 * (lam + mu)),
            "viscosity": viscosity,
        }
    )
