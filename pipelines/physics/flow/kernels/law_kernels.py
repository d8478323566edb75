"""One law for all that flows, in rate form, so that it needs no decomposition of the deformation.

Stress turns with the material (Jaumann). Its deviator is elastic up to Drucker and Prager's cone, and relaxes viscously
beyond it. Sand is a cone without viscosity, liquid is viscosity without a cone, and wax loses its cohesion as it melts.
"""

from pipelines.physics.flow.tables import Grain, Stuff
from pipelines.taichi_runtime import ti

vec3, mat3 = ti.math.vec3, ti.math.mat3
_MOST_SWELLING = 0.5  # is remembered, so that what was scattered comes back to its own volume
_MOST_SQUEEZE = 0.7
_CROWDED = 1.06  # times full density: beyond the noise of counting particles
_UNCROWDING = 0.02  # of the excess, per substep
_BULK_DAMPING = 0.35  # in substeps; sound is far slower than in the real thing, and would ring


@ti.func
def respond(grain: ti.template(), stuff, strain, crowding, dt):
    """Update a grain for this velocity gradient times `dt`, and return its stress. Row i is along axis i."""
    growth = strain.trace()
    swelling = grain[Grain.swelling] + growth
    # Volume is integrated from velocities, and drifts. Where the grid is overfull, that says better what it is.
    if crowding > _CROWDED:
        swelling += _UNCROWDING * ti.min(_CROWDED - crowding - swelling, 0)
    bulk, cohesion = stuff[Stuff.bulk], stuff[Stuff.cohesion] * grain[Grain.bond]
    packed = ti.min(stuff[Stuff.packing] * ti.max(crowding, 0.5) ** 6, _MOST_SQUEEZE * bulk)
    swelling = ti.math.clamp(swelling, -packed / bulk, _MOST_SWELLING)
    pressure = ti.max(-bulk * (swelling + _BULK_DAMPING * growth), -cohesion - stuff[Stuff.tension])

    normal, shear = grain[Grain.normal_stress], grain[Grain.shear_stress]
    ahead, behind = vec3(strain[1, 2], strain[2, 0], strain[0, 1]), vec3(strain[2, 1], strain[0, 2], strain[1, 0])
    turn, modulus = 0.5 * (ahead - behind), stuff[Stuff.shear]
    swirl = 2 * turn * shear
    turned = turn * (normal.yzx - normal.zxy) + turn.zxy * shear.yzx - turn.yzx * shear.zxy
    normal += swirl.yzx - swirl.zxy + 2 * modulus * (vec3(strain[0, 0], strain[1, 1], strain[2, 2]) - growth / 3)
    shear += turned + modulus * (ahead + behind)

    trial = ti.sqrt(0.5 * normal.norm_sqr() + shear.norm_sqr()) + 1e-20
    beyond = ti.max(trial - ti.max(cohesion + stuff[Stuff.slope] * pressure, stuff[Stuff.body]), 0)
    slip = beyond * dt / (modulus * dt + stuff[Stuff.viscosity] + 1e-30)
    kept = 1 - modulus * slip / trial
    normal, shear = kept * normal, kept * shear
    grain[Grain.normal_stress], grain[Grain.shear_stress], grain[Grain.swelling] = normal, shear, swelling
    grain[Grain.worked] += slip
    grain[Grain.bond] = ti.max(grain[Grain.bond] - stuff[Stuff.brittleness] * slip, 0)
    normal -= pressure
    return mat3(normal.x, shear.z, shear.y, shear.z, normal.y, shear.x, shear.y, shear.x, normal.z)


@ti.func
def surface_stress(stuff, thickening):
    """Surface tension, as a pull along the surface wherever fullness has this gradient per metre (Lafaurie's form)."""
    steepness = thickening.norm() + 1e-9
    # Grains fill only the inner half of the layer in which fullness changes.
    return (
        2
        * stuff[Stuff.surface_tension]
        * (steepness * ti.Matrix.identity(ti.f32, 3) - thickening.outer_product(thickening) / steepness)
    )
