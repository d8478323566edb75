"""3D Gaussian splats from `.ply` files: the original layout, and SuperSplat's compressed one."""

import io
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.special import expit
from trimesh.exchange.ply import load_ply

from pipelines.arrays import Floats, Ints, Mask
from pipelines.errors import InputError
from pipelines.media.splat_header import SPLATS, check_splats, damaged

_FIRST_HARMONIC = 0.5 / math.sqrt(math.pi)
_CHUNK = 256  # compressed Gaussians that share their ranges
_FAINTEST = 1 / 255
_Element = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Gaussians:
    centres: Floats
    """(n, 3)"""
    axes: Floats
    """(n, 3, 3) whose columns are a standard deviation long: the covariance is this times its transpose."""
    opacities: Floats
    colours: Floats
    """(n, 3) sRGB from 0 to 1, averaged over all views."""
    harmonics: Floats
    """(n, k, 3) coefficients of the spherical harmonics from degree 1 on."""
    to_file: Floats
    """(3, 3) takes a direction to the axes that the harmonics are in."""

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, chosen: Mask | Ints) -> Self:
        rows = (self.centres, self.axes, self.opacities, self.colours, self.harmonics)
        centres, axes, opacities, colours, harmonics = (values[chosen] for values in rows)
        return replace(self, centres=centres, axes=axes, opacities=opacities, colours=colours, harmonics=harmonics)

    def __add__(self, other: Self) -> Self:
        names = ("centres", "axes", "opacities", "colours", "harmonics")
        return replace(self, **{name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in names})

    def moved(self, origin: Floats, turn: Floats, scale: float) -> Self:
        """Measured from `origin`, then turned and scaled."""
        return replace(
            self,
            centres=((self.centres - origin) @ turn.T * scale).astype(np.float32),
            axes=(scale * turn @ self.axes).astype(np.float32),
            to_file=self.to_file @ turn.T,
        )


def read_splats(path: Path) -> Gaussians:
    """All that are valid and can be seen, in the file's axes and units."""
    check_splats(path)
    # Under another name, the rows are read without being taken for the corners of a mesh.
    content = SPLATS.read(path).replace(b"element vertex", b"element splat", 1)
    try:
        with np.errstate(all="ignore"):
            elements = load_ply(io.BytesIO(content), skip_materials=True)["metadata"]["_ply_raw"]
            packed = "packed_position" in elements["splat"]["properties"]
            centres, scales, turns, opacities, colours, rest = (
                _compressed(elements) if packed else _plain(elements["splat"])
            )
    except MemoryError:
        raise
    except Exception as error:  # A damaged header fails in many ways.
        raise damaged(path) from error
    count = rest.shape[1] // 3
    if rest.shape[1] != 3 * (math.isqrt(count + 1) ** 2 - 1):
        raise InputError(f"{path}: {rest.shape[1]} f_rest properties fit no degree of harmonics; export it again")
    with np.errstate(over="ignore", invalid="ignore"):
        sizes, lengths = np.exp(scales), np.linalg.norm(turns, axis=1)
        valid = np.isfinite(np.column_stack([centres, sizes**2, lengths, colours, rest.sum(1)])).all(1)
    valid &= (opacities >= _FAINTEST) & (lengths > 1e-12) & (sizes.max(1) > 0)
    if not valid.any():
        raise InputError(f"{path}: none of its Gaussians is both valid and visible; export it again")
    axes = Rotation.from_quat(turns[valid], scalar_first=True).as_matrix() * sizes[valid, None]
    harmonics = rest[valid].reshape(len(axes), 3, count).transpose(0, 2, 1)
    return Gaussians(centres[valid], axes, opacities[valid], colours[valid], harmonics, np.eye(3))


def _columns(element: _Element, *names: str, dtype: type = np.float32) -> Any:
    table: Any = np.empty((len(names), element["length"]), dtype)
    for row, name in zip(table, names, strict=True):
        row[:] = np.reshape(element["data"][name], len(row))  # A text file that is cut short fails here.
    return table.T


def _rest(element: _Element) -> Floats:
    count = sum(name.startswith("f_rest_") for name in element["properties"])
    return _columns(element, *(f"f_rest_{n}" for n in range(count)))


def _plain(vertices: _Element) -> tuple[Floats, ...]:
    """Centres, logarithms of sizes, quaternions, opacities, colours, and the other harmonics by channel."""
    # Surfels, as 2D Gaussian splatting writes them, have no third size.
    names = [name for name in ("scale_0", "scale_1", "scale_2") if name in vertices["properties"]]
    return (
        _columns(vertices, "x", "y", "z", dtype=float),
        np.pad(_columns(vertices, *names), ((0, 0), (0, 3 - len(names))), constant_values=-np.inf),
        _columns(vertices, "rot_0", "rot_1", "rot_2", "rot_3"),
        expit(_columns(vertices, "opacity")[:, 0]),
        0.5 + _FIRST_HARMONIC * _columns(vertices, "f_dc_0", "f_dc_1", "f_dc_2"),
        _rest(vertices),
    )


def _compressed(elements: dict[str, _Element]) -> tuple[Floats, ...]:
    """As `_plain`."""
    chunks, vertices = elements["chunk"], elements["splat"]
    owners = np.arange(vertices["length"]) // _CHUNK

    def shares(name: str, *bits: int) -> Floats:
        most = 2 ** np.array(bits) - 1
        return (_columns(vertices, f"packed_{name}", dtype=np.int64) >> (32 - np.cumsum(bits)) & most) / most

    def ranged(values: Floats, *names: str) -> Floats:
        low, high = (_columns(chunks, *(f"{end}_{name}" for name in names))[owners] for end in ("min", "max"))
        return low + values * (high - low)

    # A quaternion is stored as the place of its largest component, and the other three.
    packed = shares("rotation", 2, 10, 10, 10)
    largest, others = np.rint(3 * packed[:, :1]) == np.arange(4), (packed[:, 1:] - 0.5) * math.sqrt(2)
    turns = np.empty_like(packed)
    turns[largest], turns[~largest] = np.sqrt(np.maximum(1 - (others**2).sum(1), 0)), others.ravel()
    paint = shares("color", 8, 8, 8, 8)
    return (
        ranged(shares("position", 11, 10, 11), "x", "y", "z"),
        ranged(shares("scale", 11, 10, 11), "scale_x", "scale_y", "scale_z"),
        turns,
        paint[:, 3],
        ranged(paint[:, :3], "r", "g", "b") if "min_r" in chunks["properties"] else paint[:, :3],
        _rest(elements["sh"]) * (8 / 255) - 4 if "sh" in elements else np.empty((len(owners), 0), np.float32),
    )
