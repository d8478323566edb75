"""A file's Gaussians, stood upright and rid of the floaters that scans have."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from pipelines.arrays import Floats, Mask
from pipelines.media.splats import Gaussians, read_splats
from pipelines.perception.splats.voxels import Grid
from pipelines.scene.document import Orientation

_ACROSS = 48
_ROUNDS = 4
_HAZE = 0.1  # optical depth below which a voxel joins nothing together
_LEAST_PIECE = 0.05  # of the largest piece's Gaussians
_WIDEST = 0.5  # a Gaussian's standard deviation, in lengths of the object


def upright(file: Path, orientation: Orientation) -> tuple[Gaussians, Floats]:
    """With y up and the front towards +z, around the origin and 1 long. With them, their (3,) extent."""
    return _upright(file, orientation, file.stat().st_mtime_ns, file.stat().st_size)


@lru_cache(maxsize=4)
def _upright(file: Path, orientation: Orientation, *_version: int) -> tuple[Gaussians, Floats]:
    gaussians = read_splats(file)
    gaussians = gaussians.moved(np.median(gaussians.centres, 0), _turn(orientation), 1)
    # The search starts around the bulk, since one floater can be any distance away.
    lower, upper = bounds(gaussians, beyond=0.05)
    lower, upper = lower - 2 * (upper - lower).max(), upper + 2 * (upper - lower).max()
    gaussians = gaussians[((lower <= gaussians.centres) & (gaussians.centres <= upper)).all(1)]
    lower, upper = bounds(gaussians)
    for _ in range(_ROUNDS):
        length = (upper - lower).max()
        gaussians = gaussians[_attached(gaussians, Grid.over(lower, upper, across=_ACROSS, padding=1))]
        lower, upper = bounds(gaussians)
        if (upper - lower).max() > 0.8 * length:
            break
    scale = 1 / float((upper - lower).max())
    return gaussians.moved((lower + upper) / 2, np.eye(3), scale), (upper - lower) * scale


def bounds(gaussians: Gaussians, *, beyond: float = 0.0) -> tuple[Floats, Floats]:
    """The corners of their box, with this share of them left outside each face."""
    lower, upper = np.quantile(gaussians.centres, [beyond, 1 - beyond], axis=0)
    margin = 2 * np.median(np.linalg.norm(gaussians.axes, axis=1).max(1))
    return lower - margin, upper + margin


def _turn(orientation: Orientation) -> Floats:
    """From the file's axes. Before the yaw, its x runs to the right, as it does in every tool's front view."""
    up = np.array(orientation.up_vector) / np.abs(orientation.up_vector).max()
    up /= np.linalg.norm(up)
    right = np.eye(3)[int(abs(up[0]) > 0.9)]
    right = right - up * (right @ up)
    right /= np.linalg.norm(right)
    return Rotation.from_euler("y", orientation.yaw, degrees=True).as_matrix() @ [right, up, np.cross(right, up)]


def _attached(gaussians: Gaussians, grid: Grid) -> Mask:
    """Which of them belong to a sizeable piece."""
    sizes = np.linalg.norm(gaussians.axes, axis=1).max(1)
    modest = sizes <= max(_WIDEST * _ACROSS * grid.voxel, np.median(sizes))
    # Only those of usual sizes join pieces: a large one may be a smudge between the object and a floater.
    usual = gaussians[sizes <= np.quantile(sizes, 0.98)]
    counts = grid.total(gaussians.centres, gaussians.opacities * modest)
    filled = (grid.optical_depth(usual) > _HAZE) | (counts >= 0.02 * counts.max())
    pieces = ndimage.label(filled, np.ones((3, 3, 3)))[0]
    amounts = np.bincount(pieces[filled], counts[filled])
    near = ndimage.maximum_filter((amounts >= _LEAST_PIECE * amounts.max())[pieces], 5)
    return np.asarray(modest & np.append(near, False)[grid.numbers(gaussians.centres)])
