"""Files of Gaussian splats, made from shapes whose measures are known."""

import numpy as np
from scipy.spatial.transform import Rotation

FIRST_HARMONIC = 0.5 / np.sqrt(np.pi)


def sphere(count, radius=1.0, centre=(0, 0, 0)):
    """Evenly spread points, their normals and their spacing."""
    heights, turns = 1 - (2 * np.arange(count) + 1) / count, np.pi * (3 - np.sqrt(5)) * np.arange(count)
    rims = np.sqrt(1 - heights**2)
    normals = np.column_stack([rims * np.cos(turns), heights, rims * np.sin(turns)])
    return centre + radius * normals, normals, np.full(count, radius * np.sqrt(4 * np.pi / count))


def columns(points, normals, spacing, colours, *, degree=0):
    """A hollow shell of flat Gaussians, by property. It is given with y up, and stored with y down."""
    points, normals = points * (1, -1, -1), normals * (1, -1, -1)
    # A half turn about the bisector takes z to the normal.
    halfway = normals + np.array([1e-6, 0, 1])
    turns = Rotation.from_rotvec(np.pi * halfway / np.linalg.norm(halfway, axis=1, keepdims=True))
    tables = {
        "f_dc": (np.broadcast_to(colours, points.shape) - 0.5) / FIRST_HARMONIC,
        "f_rest": np.zeros((len(points), 3 * ((degree + 1) ** 2 - 1))),
        "scale": np.log(np.outer(spacing, [0.9, 0.9, 0.1])),
        "rot": turns.as_quat(scalar_first=True),
    }
    numbered = {f"{name}_{n}": column for name, table in tables.items() for n, column in enumerate(table.T)}
    return dict(zip("xyz", points.T, strict=True)) | {"opacity": np.full(len(points), 4.0)} | numbered


def write_ply(file, properties, encoding="binary_little_endian"):
    rows = np.column_stack(list(properties.values()))
    header = [f"ply\nformat {encoding} 1.0\nelement vertex {len(rows)}", *(f"property float {p}" for p in properties)]
    with file.open("wb") as stream:
        stream.write("\n".join([*header, "end_header\n"]).encode())
        if encoding == "ascii":
            np.savetxt(stream, rows.astype("f4"), "%.9g")
        else:
            stream.write(rows.astype(">f4" if "big" in encoding else "<f4").tobytes())
    return file
