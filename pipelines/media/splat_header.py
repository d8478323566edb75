"""What a `.ply` file's header tells: whether it holds Gaussian splats, not too many, and all of them."""

import re
from pathlib import Path

from pipelines import inputs, limits
from pipelines.errors import InputError

SPLATS = inputs.Input(".ply file", (inputs.PLY,), "export it as 3D Gaussian splats", limits.SPLAT_BYTES)

_NEEDED = ("f_dc_0", "f_dc_1", "f_dc_2", "opacity", "scale_0", "scale_1", "rot_0", "rot_1", "rot_2", "rot_3")
_WIDTHS = {"char": 1, "short": 2, "half": 2, "int": 4, "float": 4, "double": 8}


def is_splats(path: Path) -> bool:
    return path.suffix.lower() == ".ply"


def damaged(path: Path) -> InputError:
    return InputError(f"{path}: not a .ply file, or one that is damaged or cut short; export or copy it again")


def check_splats(path: Path) -> int:
    """The header's length in bytes."""
    if SPLATS.check(path) is None:
        raise damaged(path)
    with path.open("rb") as file:
        header, end, rest = file.read(limits.SPLAT_HEADER_BYTES).partition(b"\nend_header")
        length = len(header + end) + rest.find(b"\n") + 1
        lines = [line.split() for line in header.decode("latin-1").split("\n")]
        try:
            counts, properties = _elements(lines)
        except (ValueError, LookupError) as error:
            raise damaged(path) from error
        if not end:
            raise damaged(path)
        _check_kind(path, counts, properties)
        if any(line[:2] == ["format", "ascii"] for line in lines):
            file.seek(length)
            whole = 1 + sum(block.count(b"\n") for block in iter(lambda: file.read(limits.MIB), b"")) >= sum(
                counts.values()
            )
        else:
            whole = path.stat().st_size >= length + sum(
                counts[name] * sum(properties[name].values()) for name in counts
            )
    if not whole:
        raise damaged(path)
    return length


def _elements(lines: list[list[str]]) -> tuple[dict[str, int], dict[str, dict[str, int]]]:
    """Each element's rows, and the fewest bytes that each of its properties takes."""
    counts: dict[str, int] = {}
    properties: dict[str, dict[str, int]] = {}
    name = ""
    for word, *words in filter(None, lines):
        if word == "element":
            name, count = words
            counts[name], properties[name] = int(count), {}
            if counts[name] < 0:
                raise ValueError(count)
        elif word == "property":
            kind = words[words[0] == "list"].removeprefix("u")
            bits = re.search(r"\d\d?$", kind)
            properties[name][words[-1]] = int(bits[0]) // 8 if bits else _WIDTHS[kind]
    return counts, properties


def _check_kind(path: Path, counts: dict[str, int], properties: dict[str, dict[str, int]]) -> None:
    if not counts.get("vertex"):
        raise InputError(f"{path}: it holds no Gaussians; export it again")
    missing = [] if "packed_position" in properties["vertex"] else [n for n in _NEEDED if n not in properties["vertex"]]
    if "scale_0" in missing:
        kind = "a mesh" if counts.get("face") else "a plain point cloud"
        raise InputError(f"{path}: it is {kind}, not 3D Gaussian splats; export it as splats, or use a picture of it")
    if missing:
        raise InputError(f"{path}: its Gaussians have no {', '.join(missing)}; export it as a standard 3DGS .ply")
    if max(counts.values()) > limits.SPLATS:
        raise InputError(f"{path}: it holds over {limits.SPLATS:,} Gaussians; trim it to the object in a splat editor")
