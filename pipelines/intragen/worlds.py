"""The views that a model was trained on, and the colours of their objects."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from pipelines.arrays import Floats, Pixels
from pipelines.datasets import Dataset, Sample
from pipelines.intragen.glossary import Glossary

_SIDE = 16
_MOST_CLIPS = 1000
_RECURRING = 8  # clips a view
_PALETTE = 9
_SAME = 1.5
_ALIKE = 9
"""Levels out of 255 by which three quarters of a thumbnail may differ from a known one. Objects cover the rest."""


@dataclass(frozen=True)
class Worlds:
    thumbnails: Pixels
    """(views, side, side, 3)."""
    kinds: tuple[str, ...]
    captions: tuple[str, ...]
    palette: Pixels
    """(colours, 3) the commonest among the objects."""
    glossary: Glossary | None = None
    """Only where the data keeps to a few views."""

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros((0, _SIDE, _SIDE, 3), np.uint8), (), (), np.zeros((0, 3), np.uint8))

    def with_those_of(self, data: Dataset) -> Self:
        worlds, colours, clips = self, [], []
        for sample in (data[index] for index in range(min(len(data), _MOST_CLIPS))):
            colours.append(colours_of(sample))
            thumbnail = _thumbnail(sample.backdrop())
            if worlds._differences(thumbnail).min(initial=255) > _SAME:
                worlds = replace(
                    worlds,
                    thumbnails=np.concatenate([worlds.thumbnails, thumbnail[None]]),
                    kinds=(*worlds.kinds, sample.kind),
                    captions=(*worlds.captions, sample.captions[0]),
                )
            clips.append((int(worlds._differences(thumbnail).argmin()), sample.kind, sample.captions))
        recurring = len(clips) >= _RECURRING * len({view for view, _, _ in clips})
        glossary = Glossary.of(clips, len(worlds.kinds)) if recurring else None
        return replace(worlds, palette=_commonest(np.concatenate(colours)), glossary=glossary)

    def caption_for(self, prompt: str, seed: int) -> str:
        return self.captions[self.glossary.view_for(prompt, self.kinds, seed)] if self.glossary else prompt

    def caption_of(self, picture: Pixels, prompt: str) -> str:
        view = self.find(picture) if self.glossary else None
        return prompt if view is None else self.captions[view]

    def colours(self, count: int, random: np.random.Generator, scenery: Pixels | None = None) -> Pixels:
        """(count, 3) as unlike each other as the palette allows. The one most like the scenery comes last."""
        mixed = random.permutation(self.palette)
        if scenery is not None:
            unlike = np.linalg.norm(mixed - _brightened(np.median(scenery, axis=(0, 1))).astype(float), axis=1)
            mixed = mixed[np.argsort(unlike == unlike.min(), kind="stable")]
        return np.resize(mixed, (count, 3))

    def find(self, picture: Pixels) -> int | None:
        """The view that a picture at the model's framing shows, if any."""
        differences = self._differences(_thumbnail(picture))
        return int(differences.argmin()) if differences.min(initial=255) <= _ALIKE else None

    def _differences(self, thumbnail: Pixels) -> Floats:
        apart = np.abs(self.thumbnails - thumbnail.astype(np.float32)).max(axis=3).reshape(-1, _SIDE**2)
        return np.sort(apart, axis=1)[:, : _SIDE**2 * 3 // 4].mean(axis=1)


def colours_of(sample: Sample) -> Pixels:
    """(objects, 3) each one's median colour in the first frame, at full brightness. White if it is not seen there."""
    picture, mask = sample.video([0])[0], sample.masks([0])[0]
    pixels, owners = picture[mask > 0], mask[mask > 0]
    shown = (pixels[owners == n + 1] for n in range(len(sample.names)))
    return _brightened(np.reshape([np.median(own, axis=0) if len(own) else (1, 1, 1) for own in shown], (-1, 3)))


def _brightened(colours: Floats) -> Pixels:
    return np.rint((colours + 1) * 255 / (colours.max(axis=-1, keepdims=True) + 1)).astype(np.uint8)


def _commonest(colours: Pixels) -> Pixels:
    """Each next colour is the one that most others are near, among those far from the earlier ones."""
    palette: list[Floats] = []
    left = colours[:2000].astype(np.float32)
    while len(left) and len(palette) < _PALETTE:
        apart = cdist(left, left)
        best = (apart < 20).sum(axis=1).argmax()
        palette.append(left[best])
        left = left[apart[best] > 60]
    return np.array(palette or [np.full(3, 255.0)], np.uint8)


def _thumbnail(picture: Pixels) -> Pixels:
    return np.asarray(cv2.resize(picture, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA), np.uint8)
