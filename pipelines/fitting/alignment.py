"""A filmed video brought onto the scene's picture: the same view, held steady, and the same exposure."""

from collections.abc import Iterable, Iterator
from itertools import chain

import cv2
import numpy as np

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.errors import InputError
from pipelines.media.clips import Clip
from pipelines.metrics.tracking.camera import travel
from pipelines.perception.masks import grown, size_of

_UNLIKE_LEVELS = 16.0  # the median difference of two pictures that do not show the same place
_OUTLIER_LEVELS = 10.0
_FEWEST_MATCHES = 8
_WINDOW_PX = 21
_STEADY_PX = 0.25  # a shift below this is only noise
_SURELY_BETTER = 0.8


def aligned(clip: Clip, indices: Iterable[int], rest: Pixels, objects_at: Mask) -> Iterator[tuple[Pixels, Mask]]:
    """Frames as the picture `rest` would show them, each with the part of that picture that it covers."""
    size = size_of(rest)
    cover = max(size[0] / clip.size[0], size[1] / clip.size[1])
    frames = clip.frames((round(clip.size[0] * cover), round(clip.size[1] * cover)), indices)
    first = next(frames)
    view = _view_of(first, rest)
    seen, covered = _warped(first, view, size)
    if _mismatch(seen, rest, covered, 50) > _UNLIKE_LEVELS:
        raise InputError(
            f"{clip.path}: its first frame does not look like the scene; film from where the photo was taken, "
            "or use a frame of this video as the scene's background"
        )
    tones, background = _tones(seen, rest, covered), ~grown(objects_at, _WINDOW_PX * 0.7)
    found = cv2.goodFeaturesToTrack(_grey(rest), 150, 0.01, max(size) / 40, mask=background.astype(np.uint8))
    corners = np.asarray([] if found is None else found, np.float32).reshape(-1, 1, 2)
    for frame in chain([first], frames):
        toned = np.asarray(cv2.LUT(frame, tones), np.uint8)
        seen, covered = _warped(toned, view, size)
        gains = _gains(seen, rest, covered & background)
        if (drift := _drift(_exposed(seen, gains), rest, corners, covered)) is not None:
            view = drift @ view
            seen, covered = _warped(toned, view, size)
        yield _exposed(seen, gains), covered


def _view_of(frame: Pixels, rest: Pixels) -> Floats:
    """The (3, 3) map from the frame's pixels to the picture's: centred on it, unless features say otherwise."""
    size, centred = size_of(rest), np.eye(3)
    centred[:2, 2] = np.subtract(size, size_of(frame)) / 2
    sift = cv2.SIFT.create(contrastThreshold=0.01)
    everywhere = [np.ones(picture.shape[:2], np.uint8) for picture in (frame, rest)]
    (points, marks), (rest_points, rest_marks) = map(sift.detectAndCompute, map(_grey, (frame, rest)), everywhere)
    if min(len(points), len(rest_points)) < _FEWEST_MATCHES:
        return centred
    pairs = cv2.BFMatcher().knnMatch(marks, rest_marks, 2)
    sure = [best for best, second in pairs if best.distance < 0.8 * second.distance]
    places = np.array([(points[match.queryIdx].pt, rest_points[match.trainIdx].pt) for match in sure])
    if (found := _similarity(places.reshape(-1, 2, 2), 1.5)) is None:
        return centred
    (seen, covered), (seen_centred, covered_centred) = _warped(frame, found, size), _warped(frame, centred, size)
    better = _mismatch(seen, rest, covered, 80) < _SURELY_BETTER * _mismatch(seen_centred, rest, covered_centred, 80)
    return found if better else centred


def _drift(seen: Pixels, rest: Pixels, corners: Floats, covered: Mask) -> Floats | None:
    """What is left to do to put the background's corners in their places, if anything is."""
    if len(corners) < _FEWEST_MATCHES:
        return None
    # A video has lost the finest detail, which would only mislead.
    wanted, now = (cv2.GaussianBlur(_grey(picture), (0, 0), 1) for picture in (rest, seen))
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        wanted, now, corners, corners.copy(), winSize=(_WINDOW_PX, _WINDOW_PX), maxLevel=1, minEigThreshold=1e-6
    )
    columns, rows = corners[:, 0].astype(int).T
    whole = cv2.erode(covered.astype(np.uint8), np.ones((_WINDOW_PX, _WINDOW_PX), np.uint8))[rows, columns]
    drift = _similarity(np.concatenate([moved, corners], 1, dtype=float)[found.ravel() * whole > 0], 1, share=0.4)
    return drift if drift is not None and travel(drift, size_of(rest)) > _STEADY_PX else None


def _similarity(pairs: Floats, tolerance_px: float, *, share: float = 0) -> Floats | None:
    """From the first to the second of (n, 2, 2) pairs of points, if enough of them agree."""
    if len(pairs) < _FEWEST_MATCHES:
        return None
    fit, agree = cv2.estimateAffinePartial2D(pairs[:, 0].copy(), pairs[:, 1].copy(), ransacReprojThreshold=tolerance_px)
    return (
        None if fit is None or agree.sum() < max(_FEWEST_MATCHES, share * len(pairs)) else np.vstack([fit, (0, 0, 1)])
    )


def _warped(frame: Pixels, view: Floats, size: tuple[int, int]) -> tuple[Pixels, Mask]:
    seen = cv2.warpAffine(frame, view[:2], size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    covered = cv2.warpAffine(np.ones(frame.shape[:2], np.uint8), view[:2], size, flags=cv2.INTER_NEAREST)
    return np.asarray(seen, np.uint8), covered > 0


def _pairs(seen: Pixels, rest: Pixels, where: Mask) -> tuple[Floats, Floats]:
    """(n, 3) colours at some of the same places in both."""
    chosen = where[::4, ::4] | (not where[::4, ::4].any())
    ours, theirs = (cv2.blur(picture, (3, 3))[::4, ::4][chosen].astype(float) for picture in (seen, rest))
    return ours, theirs


def _gains(seen: Pixels, rest: Pixels, where: Mask) -> Floats:
    ours, theirs = _pairs(seen, rest, where)
    return np.asarray(np.median((theirs + 4) / (ours + 4), 0).clip(1 / 3, 3))


def _exposed(picture: Pixels, gains: Floats) -> Pixels:
    return np.asarray(cv2.transform(picture, np.diag(gains)), np.uint8)


def _mismatch(seen: Pixels, rest: Pixels, where: Mask, percentile: float) -> float:
    ours, theirs = _pairs(seen, rest, where)
    return float(np.percentile(np.abs(ours * _gains(seen, rest, where) - theirs).mean(1), percentile))


def _tones(seen: Pixels, rest: Pixels, where: Mask) -> Pixels:
    """A (256, 1, 3) table of one curve for each channel. It is a plain gain unless the pictures show more."""
    ours, theirs = _pairs(seen, rest, where)
    levels, curves = np.arange(256.0), []
    powers = np.vander(levels / 255, 3)
    for own, wanted, gain in zip(ours.astype(int).T, theirs.T, _gains(seen, rest, where), strict=True):
        curve = gain * levels
        for _ in range(4):
            weighted = powers[own].T / (1 + ((curve[own] - wanted) / _OUTLIER_LEVELS) ** 2) ** 2
            normal = weighted @ powers[own] + 1e-4 * len(own) * np.eye(3)
            curve = gain * levels + powers @ np.linalg.solve(normal, weighted @ (wanted - gain * own))
        curves.append(curve)
    return np.rint(np.stack(curves, 1).clip(0, 255)).astype(np.uint8)[:, None]


def _grey(picture: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), np.uint8)
