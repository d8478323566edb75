"""A picture of the background alone, from frames in which things move about, linger, or never quite leave."""

import cv2
import numpy as np

from pipelines.arrays import Mask
from pipelines.metrics.tracking.blobs import Raster, blobs, without_holes
from pipelines.metrics.tracking.foreground import contrast, exposed_like, strongest_channel
from pipelines.perception.masked import spread
from pipelines.perception.masks import grown, pieces

Layer = tuple[Raster, Raster]
"""A frame, and a map that is 1 where it covers the plate."""

_GHOST_CONTRAST = 20
_DOUBTFUL = 0.15
"""The share of frames that must disagree with the median before it is doubted."""
_SQUARE = np.ones((3, 3), np.uint8)


def clean_plate(layers: list[Layer]) -> Raster:
    """The background of these aligned frames."""
    middle = layers[len(layers) // 2][0]
    layers = [(exposed_like(frame, middle), covered) for frame, covered in layers]
    plate = _median(layers)
    np.copyto(plate, layers[-1][0], where=_coverage(layers)[..., None] == 0)
    doubtful = _doubtful(plate, layers)
    for frame, covered in layers:
        _remove_ghosts(plate, frame, covered)
    if 0 < doubtful.mean() < 0.5:
        _continue_surroundings(plate, layers, doubtful)
    return plate


def _coverage(layers: list[Layer]) -> Raster:
    return np.asarray(np.sum([covered for _, covered in layers], axis=0, dtype=np.uint8))


def _median(layers: list[Layer]) -> Raster:
    """Found bit by bit, which on bytes is ten times as fast as sorting."""
    frames = [frame if covered.all() else frame | ((covered - 1)[..., None]) for frame, covered in layers]
    half = (_coverage(layers) // 2)[..., None].repeat(3, axis=2)
    median = np.zeros_like(frames[0])
    for bit in 128 >> np.arange(8, dtype=np.uint8):
        trial, below = median | bit, np.zeros_like(median)
        for frame in frames:
            below += (frame < trial).view(np.uint8)
        median |= (below <= half).view(np.uint8) * bit
    return median


def _remove_ghosts(plate: Raster, frame: Raster, covered: Raster) -> None:
    """A thing that lingers gets into the median. Where plate and frame differ, the thing is in the one that has an
    edge around that area, so the plate takes the frame's pixels if the edge is its own.
    """
    changed = np.asarray(covered & (contrast(frame, plate) > _GHOST_CONTRAST), np.uint8)
    differs = cv2.morphologyEx(changed, cv2.MORPH_OPEN, _SQUARE)
    for window, area in blobs(differs, margin=4):
        rim = cv2.morphologyEx(area, cv2.MORPH_GRADIENT, _SQUARE)
        in_plate, in_frame = (
            cv2.mean(strongest_channel(cv2.morphologyEx(picture[window], cv2.MORPH_GRADIENT, _SQUARE)), rim)[0]
            for picture in (plate, frame)
        )
        if in_frame < 0.85 * in_plate:
            wider = covered[window] & cv2.dilate(area, _SQUARE, iterations=2)
            np.copyto(plate[window], frame[window], where=wider[..., None] > 0)


def _doubtful(median: Raster, layers: list[Layer]) -> Mask:
    """Where things spend much of their time, and whatever such places enclose."""
    dissent = np.sum([(contrast(frame, median) > _GHOST_CONTRAST) & covered for frame, covered in layers], 0, np.uint8)
    often: Raster = dissent > np.maximum(1, _DOUBTFUL * _coverage(layers))
    often = cv2.morphologyEx(often.view(np.uint8), cv2.MORPH_OPEN, _SQUARE)
    often = cv2.erode(cv2.dilate(often, _SQUARE, iterations=14), _SQUARE, iterations=9)
    return without_holes(often) > 0


def _continue_surroundings(plate: Raster, layers: list[Layer], doubtful: Mask) -> None:
    """Where a doubtful place stands out from even surroundings, take the frame that is most like those. If none is, a
    thing has never left the place, so take the surroundings themselves.
    """
    roughness = contrast(plate, cv2.blur(plate, (9, 9))).astype(np.float32) ** 2
    around = spread(np.dstack([plate, roughness]), ~doubtful)
    expected, tolerance = around[..., :3], 10 + 3 * np.sqrt(around[..., 3])
    excess = np.abs(plate - expected).max(axis=2) / tolerance
    # The background's own marks run on past the doubtful place, or are faint.
    labels, areas = pieces(doubtful & (excess > 1))
    edge = doubtful & (cv2.erode(doubtful.view(np.uint8), _SQUARE) == 0)
    reaching = np.bincount(labels[edge], minlength=len(areas))
    strong = np.bincount(labels[excess > 2.5], minlength=len(areas))
    suspects = (reaching < 0.25 * np.sqrt(areas)) & (strong > 0.15 * areas)
    if not suspects.any():
        return
    # They also show in many frames just as in the plate, outline and all.
    rim = (labels > 0) & (cv2.erode((labels > 0).view(np.uint8), _SQUARE) == 0)
    unlike = (cv2.dilate(contrast(frame, plate), _SQUARE, iterations=2)[rim] > 25 for frame, _ in layers)
    shown = np.bincount(labels[rim], 0.65 - np.mean(list(unlike), axis=0), minlength=len(areas)) > 0
    ghosts = doubtful & grown((suspects & ~shown)[labels], 3)
    if ghosts.any():
        choices = np.array([frame[ghosts] for frame, _ in layers])
        misfits = np.abs(choices - expected[ghosts]).max(axis=2) + [255 * (seen[ghosts] == 0) for _, seen in layers]
        best = np.take_along_axis(choices, misfits.argmin(axis=0)[None, :, None], axis=0)[0]
        plate[ghosts] = np.where((misfits.min(axis=0) > tolerance[ghosts])[:, None], expected[ghosts], best)
