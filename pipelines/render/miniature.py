"""A scene's cast at a low resolution, kept for the previews that follow a change of material."""

from dataclasses import dataclass, field, replace
from functools import lru_cache

import cv2
import numpy as np

from pipelines.perception.cutouts.cast import Cast, gather
from pipelines.perception.cutouts.cutout import Cutout
from pipelines.perception.masks import scaled
from pipelines.scene import Framing, Scene
from pipelines.window import Window

_BORDER = 3
_MATERIAL = {"material": True, "becomes": True, "shrink": True}


def at_most(framing: Framing, side: float) -> Framing:
    """The same view, with no more than this many pixels on the long side."""
    return replace(framing, size=scaled(framing.size, min(side / max(framing.size), 1)))


def miniature(scene: Scene, side: float) -> tuple[Framing, Cast]:
    """The scene's own framing, and its cast with at most `side` pixels on the long side."""
    document = scene.model_dump_json(exclude={"objects": {"__all__": _MATERIAL | {"parts": {"__all__": _MATERIAL}}}})
    stamps = tuple((file.stat().st_mtime_ns, file.stat().st_size) for file in sorted(scene.files) if file.is_file())
    return _miniature(_Looks(document, stamps, scene), side)


@dataclass(frozen=True)
class _Looks:
    """Equal for scenes that differ only in their materials."""

    document: str
    stamps: tuple[tuple[int, int], ...]
    scene: Scene = field(compare=False)


@lru_cache(maxsize=8)
def _miniature(looks: _Looks, side: float) -> tuple[Framing, Cast]:
    cast = gather(looks.scene)
    small = at_most(cast.framing, side)
    if small == cast.framing:
        return small, cast
    factor = small.size[0] / cast.framing.size[0]
    view = Framing((0, 0, *cast.framing.size), small.size)
    return cast.framing, replace(
        cast,
        photo=view.apply(cast.photo),
        framing=small,
        cutouts=tuple(_shrunk(cutout, factor) for cutout in cast.cutouts),
        fronts=tuple(_shrunk(cutout, factor) for cutout in cast.fronts),
        clean=None if cast.clean is None else view.apply(cast.clean),
    )


def _shrunk(cutout: Cutout, factor: float) -> Cutout:
    corner = np.array([cutout.left, cutout.top])
    window = Window.covering(np.r_[corner * factor - _BORDER, (corner + cutout.alpha.shape[::-1]) * factor + _BORDER])
    warp = np.column_stack([factor * np.eye(2), (corner + 0.5) * factor - 0.5 - window.box[:2]])
    box = (2 * round((1 / factor - 1) / 2 + 0.01) + 1,) * 2
    margin = box[0]
    padded = warp - np.array([[0, 0, factor * margin]] * 2)
    alpha = cv2.warpAffine(cv2.blur(np.pad(cutout.alpha, margin), box), padded, window.size)
    colour = cv2.warpAffine(cv2.blur(cutout.colour, box), warp, window.size, borderMode=cv2.BORDER_REPLICATE)
    parts = cv2.warpAffine(cutout.parts, warp, window.size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    return replace(
        cutout,
        left=window.left,
        top=window.top,
        colour=np.asarray(colour, np.float32),
        alpha=np.round(np.asarray(alpha, np.float32), 4),
        parts=np.asarray(parts, np.uint8),
    )
