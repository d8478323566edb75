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
_SEAM_INSETS_PX = (1.25, 4.0)
_OPAQUE = 0.7  # coverage within the seam that is only the edge's last softness, and not translucency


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
    """(m,) false for the fringe, and for what is translucent."""
    density: Floats
    """(m,) the share of light that it stops: its alpha, and 0 for the fringe."""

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
        inset = _seam_inset(figure)
        pixels = _onto_seam(figure, np.stack([used % stride, used // stride], 1) * float(step) + corner, sheet, inset)

        texels = pixels - corner
        alpha = ndimage.map_coordinates(cutout.alpha, texels.T[::-1] - 0.5, order=1, mode="constant")
        solid = (relief.silhouette.inside_at(pixels) > inset - 0.4)[sheet].all(1)
        depths = np.array(relief.surfaces(pixels, inset))
        # The fringe is flat, so that the solid triangles alone close the body.
        depths[:, sheet[~solid]] = relief.surfaces(pixels[sheet[~solid]].reshape(-1, 2), np.inf)[0].reshape(-1, 3)
        points = relief.camera.unproject(pixels, depths).reshape(-1, 3)
        return cls(
            points=points.astype(np.float32),
            normals=relief.normals(points).astype(np.float32),
            texels=np.tile(texels, (2, 1)),
            parts=relief.sample(points)[1] if cutout.model else np.tile(relief.silhouette.part_at(pixels), 2),
            triangles=np.concatenate([sheet, sheet[:, ::-1] + len(pixels)]),
            opaque=np.tile(solid & (alpha[sheet] > _OPAQUE).all(1), 2),
            density=np.tile(solid * alpha[sheet].mean(1), 2),
        )

    def areas(self) -> Floats:
        """(n,) the light-stopping surface that each vertex stands for, in m²."""
        thirds = self.density * triangle_areas(self.points, self.triangles) / 3
        return np.bincount(self.triangles.ravel(), thirds.repeat(3), len(self.points)).astype(float)


def triangle_areas(points: Floats, triangles: Ints) -> Floats:
    a, b, c = points[triangles].transpose(1, 0, 2)
    return np.asarray(np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2)


def _seam_inset(figure: Figure) -> float:
    """How far within the outline the edge's softness ends."""
    cutout = figure.cutout
    soft = np.argwhere((cutout.alpha > 0.5) & (cutout.alpha < 0.95))[:, ::-1] + np.array([cutout.left, cutout.top])
    depths = figure.relief.silhouette.inside_at(soft + 0.5)
    return float(np.clip(np.percentile(depths, 85) + 0.5 if len(depths) else 0, *_SEAM_INSETS_PX))


def _onto_seam(figure: Figure, pixels: Floats, triangles: Ints, inset: float) -> Floats:
    """Move the nearer end of each edge that crosses the seam onto it, so that it is a smooth curve from any side."""
    inside = figure.relief.silhouette.inside_at
    off_seam = inside(pixels) - inset
    first, second = triangles.ravel(), np.roll(triangles, 1, 1).ravel()
    nearer = np.where(np.abs(off_seam[first]) < np.abs(off_seam[second]), first, second)
    chosen = np.unique(nearer[off_seam[first] * off_seam[second] < 0])
    slope = np.stack([inside(pixels[chosen] + way) - inside(pixels[chosen] - way) for way in np.eye(2)], 1) / 2
    moved = pixels.copy()
    moved[chosen] -= slope * (off_seam[chosen] / np.maximum((slope**2).sum(1), 0.6))[:, None]
    return moved
