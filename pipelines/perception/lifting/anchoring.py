"""An object that the picture's edge cuts off goes on beyond it, as one more part that is fixed there."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pipelines.arrays import Floats
from pipelines.perception.cutouts.cutout import Cutout
from pipelines.perception.masked import spread
from pipelines.perception.masks import pieces
from pipelines.scene import Framing, Material, Part, Scene, SceneObject, Selection
from pipelines.scene.paths import keyed
from pipelines.window import Window

BOTTOM = 2
_INWARDS = np.array([(0, 1), (-1, 0), (0, -1), (1, 0)])  # from the top, right, bottom and left edge
_SLACK_PX = 2  # a selection may stop this short of the edge
_GRAZING = 1.8  # a tip or a curve that only touches the edge is this much wider, half its chord further in
_MOST_OF_IT = 0.6  # a chord of this share of the object's whole width is a cut, however it widens
_ROOT = 0.6  # in chords; a shorter continuation would round the body off within the picture
_SHORTEST_PX = 12
_STEEPEST = 1.5
_BORDER_PX = 4


@dataclass(frozen=True)
class Cut:
    side: int
    """0 to 3, clockwise from the top."""
    coverage: Floats
    """Along the picture's edge, when that side is turned to the top."""
    slope: float
    """Pixels that the object runs along the edge for each one outwards."""
    depth: int
    """How far in it is much the same."""


def cuts_of(item: SceneObject, cutout: Cutout, size: tuple[int, int]) -> list[Cut]:
    """Where the edges of a picture of this size hold the object."""
    clear = min(cutout.left, cutout.top, *(np.subtract(size, cutout.alpha.shape[::-1]) - (cutout.left, cutout.top)))
    if item.inserted or not item.anchored or clear > _SLACK_PX:
        return []
    alpha = _placed(cutout.alpha, cutout, Window(0, 0, *size))
    return [cut for side in range(4) for cut in _cuts_at_top(np.rot90(alpha, side), side)]


def rooted(item: SceneObject) -> SceneObject:
    """The object with its continuation as its last part, which neither changes nor shrinks."""
    nowhere = Selection(point=(0, 0))
    own = [
        part.model_copy(update={"becomes": change, "shrink": shrink})
        for part, change, shrink in zip(
            item.parts or [Part(name="body", select=nowhere)], item.changes, item.shrinks, strict=True
        )
    ]
    root = Part(name="beyond the edge", select=nowhere, material=Material.of("fixed"), shrink=1)
    return item.model_copy(update={"parts": (*own, root), "select": None, "becomes": None, "shrink": 1})


def drawn_in(scene: Scene, framing: Framing, item: SceneObject, cuts: list[Cut]) -> list[float]:
    """For each cut, the pixels of continuation that the object's path brings into the picture."""
    path = scene.timed_path(item)
    if path is None:
        return [0.0] * len(cuts)
    times = np.linspace(0, (scene.frames - 1) / scene.fps, min(scene.frames, 500))
    grip = framing.to_result(np.stack([np.interp(times, path[:, 0], path[:, axis]) for axis in (1, 2)], 1)) @ (1, 1j)
    pose = keyed(item.scale, times, at_rest=1) * np.exp(1j * np.radians(keyed(item.turn, times, at_rest=0)))
    width, height = framing.size
    lengths = np.linspace(0, 1.5 * max(width, height), 200)[:, None]
    reaches = []
    for cut in cuts:
        corner, inwards = (0, width, width + 1j * height, 1j * height)[cut.side], _INWARDS[cut.side] @ (1, 1j)
        across = np.quantile(np.flatnonzero(cut.coverage), np.linspace(0, 1, 5))
        points = corner - 1j * inwards * (across + cut.slope * lengths) - inwards * lengths
        moved = grip + pose * (points[..., None] - grip[0])
        seen = ((moved.real > 0) & (moved.real < width) & (moved.imag > 0) & (moved.imag < height)).any((1, 2))
        # A path that comes nearer also enlarges what it brings in.
        reaches.append(1.15 * float(lengths[seen].max(initial=0)))
    return reaches


def continued(cutout: Cutout, cuts: list[Cut], size: tuple[int, int], root: int, further: list[float]) -> Cutout:
    """The cut-out, running on at each cut the way that it was going. What is new is the part numbered `root`."""
    chords = [float(np.count_nonzero(cut.coverage > 0.5)) for cut in cuts]
    lengths = [
        round(max(_ROOT * min(c, min(size) / 2), _SHORTEST_PX) + f) for c, f in zip(chords, further, strict=True)
    ]
    margin = _BORDER_PX + round(max(n * max(1, abs(cut.slope)) for n, cut in zip(lengths, cuts, strict=True))) + 3
    window = Window(-margin, -margin, size[0] + margin, size[1] + margin)
    alpha, colour = _placed(cutout.alpha, cutout, window), _placed(cutout.colour, cutout, window, "edge")
    parts = _placed(cutout.parts, cutout, window, "edge")
    for cut, length in zip(cuts, lengths, strict=True):
        coverage, shades, labels = (np.rot90(layer, cut.side) for layer in (alpha, colour, parts))
        rows = slice(margin - length, margin + _SLACK_PX)
        out = np.arange(length + _SLACK_PX, 0, -1, dtype=np.float32)[:, None]
        along = np.arange(coverage.shape[1], dtype=np.float32) - cut.slope * out
        new = np.interp(along - margin, np.arange(len(cut.coverage)), cut.coverage, left=0, right=0)
        # Its pattern is mirrored back and forth within the stretch by the edge, so that no far end of it repeats.
        back = cut.depth - np.abs(out % (2 * cut.depth) - cut.depth) + 0 * along
        source = np.ascontiguousarray(shades[margin + _SLACK_PX : margin + _SLACK_PX + cut.depth + 2], np.float32)
        mirrored = cv2.remap(source, along - cut.slope * back, back, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        wins = (new > 0) & (new >= coverage[rows]) & (out > _SLACK_PX)
        shades[rows][wins] = mirrored[wins]
        coverage[rows] = np.maximum(coverage[rows], new)
        labels[:margin] = root
    kept = Window.around(alpha > 0).grown(_BORDER_PX, within=alpha)
    alpha, colour, parts = alpha[kept.index], colour[kept.index], parts[kept.index]
    return Cutout(kept.left - margin, kept.top - margin, spread(colour, alpha > 0), alpha.copy(), parts.copy())


def _cuts_at_top(alpha: Floats, side: int) -> Iterator[Cut]:
    solid = alpha[_SLACK_PX:] > 0.5 * alpha.max()
    if not solid[:1].any():
        return
    width = np.count_nonzero(solid.any(0))
    for (run,) in ndimage.find_objects(ndimage.label(solid[0])[0]):
        chord = run.stop - run.start
        labels, _ = pieces(solid[: max(chord // 2, 4)])
        limb = labels == labels[0, run.start]
        widths = limb.sum(1)
        if chord < 2 or (widths.max() > _GRAZING * widths[0] and chord < _MOST_OF_IT * width):
            continue
        rows = np.flatnonzero(widths)
        middles = limb[rows] @ np.arange(limb.shape[1]) / widths[rows]
        cornered = run.start == 0 or run.stop == limb.shape[1]
        slope = 0 if cornered or len(rows) < 2 else -np.polyfit(rows, middles, 1)[0]
        coverage = np.zeros_like(alpha[0])
        soft = slice(max(run.start - 4, 0), run.stop + 4)
        coverage[soft] = alpha[_SLACK_PX, soft]
        yield Cut(side, coverage, float(np.clip(slope, -_STEEPEST, _STEEPEST)), max(len(rows) // 3, 2))


def _placed(layer: NDArray[Any], cutout: Cutout, window: Window, mode: Any = "constant") -> NDArray[Any]:
    """A layer of the cut-out over another window."""
    before = np.array([cutout.top - window.top, cutout.left - window.left])
    after = np.array(window.size[::-1]) - before - layer.shape[:2]
    padding = [*zip(before.clip(0), after.clip(0), strict=True), *[(0, 0)] * (layer.ndim - 2)]
    (top, left), (width, height) = (-before).clip(0), window.size
    return np.asarray(np.pad(layer, padding, mode)[top : top + height, left : left + width])
