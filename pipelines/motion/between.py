"""Frames between two of a backbone's, by optical flow."""

import cv2
import numpy as np

from pipelines.arrays import Floats, Pixels
from pipelines.perception.masks import resized, scaled, size_of

_FLOW_SIDE = 384  # pixels on the long side
_SAME = 4  # of 255
_MISMATCH = 24  # of 255: flow that joins colours further apart than this is not believed
_TORN = 0.12  # of the pixels that change


class Between:
    def __init__(self, first: Pixels, second: Pixels) -> None:
        self._size = size_of(first)
        small = np.maximum(scaled(self._size, min(_FLOW_SIDE / max(self._size), 1)), 32)
        pair = [resized(frame, (int(small[0]), int(small[1]))) for frame in (first, second)]
        self._places = _grid(size_of(pair[0]))
        finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        # Flow is smooth, so it spills from a moving thing onto the still background, which would then wobble.
        stirred = cv2.blur(cv2.absdiff(*pair), (3, 3)).max(2, keepdims=True) > _SAME
        self._flows: list[Floats] = []
        ranks = []
        for start, end in (pair, pair[::-1]):
            flow = finder.calc(*(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in (start, end)), None)  # type: ignore[call-overload]
            flow *= stirred
            believed = cv2.absdiff(start, _read(end, self._places + flow)).max(2) < _MISMATCH
            self._flows.append(flow)
            ranks.append(np.where(believed, np.linalg.norm(flow, axis=2), -1))
        self._order = np.argsort(ranks, axis=None)
        halfway = self._flow_at(0.5)
        clash = cv2.absdiff(_read(pair[0], self._places - halfway / 2), _read(pair[1], self._places + halfway / 2))
        patches = cv2.erode((clash.max(2) > _MISMATCH).astype(np.uint8), np.ones((3, 3), np.uint8))
        self.torn = patches.sum() > _TORN * (cv2.absdiff(*pair).max(2) > _MISMATCH).sum()
        """Flow cannot explain the change, so the nearer frame is shown: that jerks, but nothing comes apart."""

    def at(self, share: float, *pairs: tuple[Pixels, Pixels]) -> list[Pixels]:
        """Each pair of pictures, moved as the two frames move, this share of the way from its first to its second."""
        if self.torn:
            return [pair[share > 0.5] for pair in pairs]
        flow = self._flow_at(share)
        second = cv2.resize(self._weight(flow, share), self._size)
        flow = np.asarray(cv2.resize(flow, self._size) * np.divide(self._size, size_of(flow)), np.float32)
        before, after = _grid(self._size) - share * flow, _grid(self._size) + (1 - share) * flow
        return [
            np.asarray(cv2.blendLinear(_read(one, before), _read(other, after), 1 - second, second), np.uint8)
            for one, other in pairs
        ]

    def _weight(self, flow: Floats, share: float) -> Floats:
        """The second frame's. What is being covered or uncovered is only in the frame whose own flow agrees."""
        forth, back = self._flows
        doubts = _read(forth, self._places - share * flow) - flow, _read(back, self._places + (1 - share) * flow) + flow
        first, second = (1 / (1 + np.square(doubt).sum(2)) for doubt in doubts)
        return share * second / ((1 - share) * first + share * second)

    def _flow_at(self, share: float) -> Floats:
        """Both flows, carried to that moment. Where things meet, the faster is taken to be in front."""
        forth, back = self._flows
        landings = np.rint([self._places + share * forth, self._places + (1 - share) * back]).astype(np.int32)
        x, y = landings.clip(0, np.subtract(size_of(forth), 1)).reshape(-1, 2)[self._order].T
        last = np.full(forth.shape[:2], -1)
        np.maximum.at(last, (y, x), np.arange(len(x)))
        flow = np.reshape([forth, -back], (-1, 2))[self._order[last]] * (last >= 0)[..., None]
        return np.asarray(cv2.medianBlur(flow, 3), np.float32)


def _grid(size: tuple[int, int]) -> Floats:
    return np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in size)))


def _read(picture: Pixels | Floats, places: Floats) -> cv2.typing.MatLike:
    return cv2.remap(picture, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
