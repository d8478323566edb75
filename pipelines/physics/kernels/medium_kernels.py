"""Drag and buoyancy, parcel by parcel."""

from pipelines.physics.kernels.anchor_kernels import as_matrix, frame_of, is_awake, position_of, push, velocity_of
from pipelines.physics.tables import Anchor, Node, Parcel, Solid, State
from pipelines.taichi_runtime import ti

AIR_DENSITY = 1.2
_SKIN_DRAG = 0.02  # of the drag that the same area has face on
_MOST_DRAG = 0.5  # of a parcel's speed through the medium, in one step; more would overshoot
_WAVE_DAMPING = 0.6  # in √(g × height): bobbing makes waves, which brake it even when it is slow


@ti.kernel
def immerse(state: State, parcels: Parcel.array(), dt: ti.f32, gravity: ti.f32, water_density: ti.f32):
    for solid in range(state.solids.shape[0]):
        state.solids[solid][Solid.mast] = ti.math.vec3(0)
    ti.loop_config(serialize=True)
    for index in range(parcels.shape[0]):
        anchor, keel = parcels[index][Parcel.anchor], parcels[index][Parcel.keel]
        if keel != 0:
            lead = int(state.solids[int(anchor[Anchor.solid])][Solid.lead])
            arm = position_of(state, anchor) - state.solids[lead][Solid.centre]
            state.solids[lead][Solid.mast] = state.solids[lead][Solid.mast] + keel * arm
    ti.loop_config(serialize=True)
    for index in range(parcels.shape[0]):
        parcel = parcels[index]
        anchor = parcel[Parcel.anchor]
        if is_awake(state, int(anchor[Anchor.solid])):
            position, gradient = frame_of(state, anchor)
            size, height = state.solids[int(anchor[Anchor.solid])][Solid.size], parcel[Parcel.height]
            wet = ti.math.clamp(0.5 + (parcel[Parcel.water_level] - position.y) / (size * height), 0, 1)
            density = AIR_DENSITY + wet * water_density
            stream = ti.math.mix(parcel[Parcel.wind], parcel[Parcel.current], wet * water_density / density)
            velocity = velocity_of(state, anchor)
            stream -= velocity
            area = gradient @ as_matrix(parcel[Parcel.area]) @ gradient.transpose()
            # A skin has a windward and a leeward half, and ½ρv² acts on one of them.
            braking = 0.25 * density * (stream.norm() + wet * _WAVE_DAMPING * ti.sqrt(gravity * height)) * dt
            braking = ti.min(braking, _MOST_DRAG * parcel[Parcel.mass] / (area.trace() + 1e-20))
            impulse = braking * (area @ stream + _SKIN_DRAG * area.trace() * stream)
            impulse.y += dt * gravity * wet * water_density * parcel[Parcel.volume] * size**3
            mast = state.solids[int(state.solids[int(anchor[Anchor.solid])][Solid.lead])][Solid.mast]
            impulse += dt * parcel[Parcel.keel] * (ti.math.vec3(0, 1, 0) - mast.normalized(1e-20))
            rocking = velocity - state.solids[int(anchor[Anchor.solid])][Solid.velocity]
            impulse -= ti.min(dt * parcel[Parcel.steadying], _MOST_DRAG * parcel[Parcel.mass]) * rocking
            push(state, anchor, impulse + parcel[Parcel.kick], Node.pending)
        parcels[index][Parcel.kick] = ti.math.vec3(0)
