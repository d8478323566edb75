"""A figure's surface: a sheet of small triangles for its front and one for its back, both showing its cut-out.

The sheets meet just inside the outline and go on beyond it as a flat fringe, which carries the soft edge.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from pipelines.arrays import Floats, Ints, Mask
from pipelines.perception.lifting.placing import Figure

_SQUARES = 12_000
_STEPS_PX = (2, 12)
_SEAM_INSET_PX = 1.25


@dataclass(frozen=True)
class Mesh:
    points: Floats
    """(n, 3) at rest."""
    normals: Floats
    texels: Floats
    """(n, 2) where each vertex is in the cut-out's window."""
    parts: Ints
    triangles: Ints
    """(m, 3), clockwise in the picture when they face the camera."""
    opaque: Mask
    """(m,) false for the fringe."""

    @classmethod
    def of(cls, figure: Figure) -> Self:
        cutout, relief = figure.cutout, figure.relief
        step = int(np.clip(round(np.sqrt(relief.silhouette.area / _SQUARES)), *_STEPS_PX))
        seen = np.pad(cutout.alpha > 0, [(0, -side % step) for side in cutout.alpha.shape])
        seen = ndimage.maximum_filter(seen, 3 + step // 2 * 2)
        rows, columns = np.nonzero(seen.reshape(len(seen) // step, step, -1, step).any((1, 3)))
        stride = seen.shape[1] // step + 1
        corners = (rows * stride + columns)[:, None, None] + np.array([[0, 1, stride], [1, stride + 1, stride]])
        used, sheet = np.unique(corners, return_inverse=True)
        sheet = sheet.reshape(-1, 3)
        corner = np.array([cutout.left, cutout.top])
        pixels = _onto_seam(figure, np.stack([used % stride, used // stride], 1) * float(step) + corner, step)

        texels = pixels - corner
        alpha = ndimage.map_coordinates(cutout.alpha, texels.T[::-1] - 0.5, order=1, mode="constant")
        solid = (alpha > 0.98) & (relief.silhouette.inside_at(pixels) > _SEAM_INSET_PX - 0.3)
        points = np.concatenate([relief.camera.unproject(pixels, d) for d in relief.surfaces(pixels, _SEAM_INSET_PX)])
        return cls(
            points=points.astype(np.float32),
            normals=relief.normals(points).astype(np.float32),
            texels=np.tile(texels, (2, 1)),
            parts=np.tile(relief.silhouette.part_at(pixels), 2),
            triangles=np.concatenate([sheet, sheet[:, ::-1] + len(pixels)]),
            opaque=np.tile(solid[sheet].all(1), 2),
        )

    def areas(self) -> Floats:
        """(n,) the solid surface that each vertex stands for, in m²."""
        a, b, c = self.points[self.triangles[self.opaque]].transpose(1, 0, 2)
        thirds = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 6
        return np.bincount(self.triangles[self.opaque].ravel(), thirds.repeat(3), len(self.points)).astype(float)


def _onto_seam(figure: Figure, pixels: Floats, step: int) -> Floats:
    """Move vertices near the seam onto it, so that it is a smooth curve when the body turns."""
    inside = figure.relief.silhouette.inside_at
    off_seam = inside(pixels) - _SEAM_INSET_PX
    slope = np.stack([inside(pixels + way) - inside(pixels - way) for way in np.eye(2)], 1) / 2
    steepness = (slope**2).sum(1)
    near = (np.abs(off_seam) < 0.42 * step * np.sqrt(steepness)) & (steepness > 0.4)
    return np.asarray(pixels - (near * off_seam / np.maximum(steepness, 0.4))[:, None] * slope)
