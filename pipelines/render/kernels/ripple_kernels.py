"""The small waves on water: a steady chop, and rings that spread from things."""

from pipelines.table import Column, Table
from pipelines.taichi_runtime import ti

vec2, vec3, vec4 = ti.math.vec2, ti.math.vec3, ti.math.vec4


class Wave(Table):
    vector = Column(2)  # radians a metre
    phase = Column()
    slope = Column()


class Ring(Table):
    centre = Column(2)
    radius = Column()
    slope = Column()


@ti.kernel
def ripple(
    cells: ti.types.ndarray(vec3, 2),
    waves: Wave.array(),
    rings: Ring.array(),
    ring_length: ti.f32,
    slopes: ti.types.ndarray(vec4, 2),
):
    """`cells` holds two coordinates on the water, and the metres between rows. Gives the chop's slope and the rings'.

    Waves that the rows are too far apart to show are left out.
    """
    for row, column in cells:
        place, coarseness = cells[row, column].xy, cells[row, column].z
        chop, ringing = vec2(0), vec2(0)
        for i in range(waves.shape[0]):
            vector = waves[i][Wave.vector]
            shown = ti.math.clamp(2 - ti.abs(vector.y) * coarseness, 0, 1)
            chop += (
                vector.normalized() * waves[i][Wave.slope] * shown * ti.cos(vector.dot(place) + waves[i][Wave.phase])
            )
        for i in range(rings.shape[0]):
            away = place - rings[i][Ring.centre]
            distance = away.norm() + 1e-9
            lengths = (distance - rings[i][Ring.radius]) / ring_length
            if ti.abs(lengths) < 1.25:
                packet = (1 - (lengths / 1.25) ** 2) ** 2 * ti.sin(2 * ti.math.pi * lengths)
                shown = ti.math.clamp(2 - 4 * ti.abs(away.y) / distance * coarseness / ring_length, 0, 1)
                ringing += away / distance * rings[i][Ring.slope] * packet * shown
        slopes[row, column] = vec4(chop, ringing)
