"""How much of the sky and of the key light some discs hide from each of some points."""

from pipelines.taichi_runtime import ti

vec3 = ti.math.vec3
_VECTORS = ti.types.ndarray(vec3, 1)


@ti.kernel
def hide(
    points: _VECTORS,
    normals: _VECTORS,
    discs: ti.types.ndarray(ti.f32, 2),
    light: vec3,
    spread: ti.f32,
    hidden: ti.types.ndarray(ti.math.vec2, 1),
):
    """`discs` has a row each for x, y and z, the normal's three times the area, and the area.

    The light is a soft lobe `spread` radians wide, so a shadow is sharp where it touches its caster and blurs with
    distance. Layers add up, so a share may pass 1.
    """
    for i in points:
        point, normal, sky, key = points[i], normals[i], 0.0, 0.0
        for j in range(discs.shape[1]):
            towards, area = vec3(discs[0, j], discs[1, j], discs[2, j]) - point, discs[6, j]
            distance_squared = towards.norm_sqr() + 1e-12
            towards *= ti.rsqrt(distance_squared)
            nearness = 1 / (distance_squared + 0.4 * area)
            solid_angle = ti.max(0, -towards.dot(vec3(discs[3, j], discs[4, j], discs[5, j]))) * nearness
            sky += solid_angle * ti.max(0, towards.dot(normal))
            width = spread * spread + 0.4 * area * nearness
            tail = 1 / (width + 1 - towards.dot(light))
            key += solid_angle * width * width * tail * tail * tail
        hidden[i] = ti.math.vec2(sky, key) / ti.math.pi
