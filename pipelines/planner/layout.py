"""The decisions as shapes on one small picture of the background, where places are worked out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.perception.masks import distance_to, scaled
from pipelines.planner.brief import filled
from pipelines.planner.plan import Decisions, Proposal
from pipelines.planner.regions import Rectangle, split
from pipelines.scene import Framing, Scene, SceneObject
from pipelines.window import Window

SIDE = 256
"""Pixels along the long side."""
_ALONE = (0.35, 0.48)  # the subject's long side, in mean sides of the picture
_BESIDE = (0.34, 0.8)  # the same in long sides of its target
_STANDING = 1.15  # times that, for what needs no room to fall
_SMALLEST = 0.13  # in mean sides
_BEST_ROW = 0.78  # of the height: where a thing stands best in a picture
_SUBJECT_SIDE = 192


@dataclass(frozen=True)
class Layout:
    scene: Scene
    """As the user has set it."""
    inserted: int
    decisions: Decisions
    frame: Rectangle
    foreground: tuple[Proposal, ...]
    background: tuple[Proposal, ...]

    @property
    def item(self) -> SceneObject:
        return self.scene.objects[self.inserted]

    @cached_property
    def framing(self) -> Framing:
        width, height = np.subtract(self.frame[2:], self.frame[:2])
        return Framing(self.frame, scaled((width, height), SIDE / max(width, height)))

    def to_background(self, points: ArrayLike) -> Floats:
        return np.round(np.divide(points, self.framing.scale) + self.frame[:2], 1)

    def proposal(self, number: int) -> Proposal:
        return next(each for each in (*self.foreground, *self.background) if each.number == number)

    def mask(self, number: int) -> Mask:
        """Of a proposal in the background."""
        return filled(self.proposal(number), self.frame, self.framing.size)

    @cached_property
    def target(self) -> Mask | None:
        return None if self.decisions.target is None else self.mask(self.decisions.target.proposal)

    @cached_property
    def support(self) -> Mask:
        """Where none was chosen, the whole picture."""
        number = self.decisions.support
        return np.ones(self.framing.size[::-1], np.bool_) if number is None else self.mask(number)

    @cached_property
    def region(self) -> Window:
        boxes = split(self.decisions.split_ratio, (0, 0, *self.framing.size))
        return Window.covering(np.array(boxes[self.decisions.region]))

    @cached_property
    def width(self) -> float:
        """The subject's: true to life where that can be seen well and leaves room to move."""
        if self.item.width is not None:
            return self.item.width * self.framing.scale
        subject, target = self.decisions.subject, self.decisions.target
        picture = np.array(self.framing.size)
        mean = float(np.sqrt(picture.prod()))
        box = self.proposal(subject.proposal).box
        shape = np.subtract(box[2:], box[:2]) / max(np.subtract(box[2:], box[:2]))
        if target and self.target is not None:
            other = max(Window.around(self.target).size)
            long = np.clip(subject.size_m / target.size_m, *_BESIDE) * other
            long = np.clip(long, _SMALLEST * mean, 0.85 * _ALONE[0] * mean)
        else:
            long = np.clip(subject.size_m / self.decisions.width_m * picture[0], *np.multiply(_ALONE, mean))
            long *= 1 if self.falls or self.decisions.action == "fly" else _STANDING
            band = Window.around(self.support)
            if band.bottom < _BEST_ROW * picture[1]:  # It is far off, as the sea is beyond a beach.
                long = min(long, max(0.9 * band.size[1], _SMALLEST * mean))
        # A thin thing looks smaller than a round one of its length.
        long *= min(shape.min() ** -0.25, 1.4)
        return float(min(long, *(0.6 * picture / shape)) * shape[0])

    def subject_labels(self, parts: list[int]) -> Pixels:
        """The subject at its size, as the user has turned it: 0 outside, else 1 + the index of the last part there."""
        whole = self.proposal(self.decisions.subject.proposal)
        width, height = np.subtract(whole.box[2:], whole.box[:2])
        fine = scaled((width, height), _SUBJECT_SIDE / max(width, height))
        image = Image.fromarray(self.labels(whole.number, parts, whole.box, fine))
        image = image.resize(scaled((width, height), self.width / width), Image.Resampling.NEAREST)
        if self.item.flip:
            image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        labels = np.array(image.rotate(-self.item.rotation, expand=True))
        return labels if labels.any() else np.ones_like(labels)

    def labels(self, whole: int, parts: list[int], frame: Rectangle, size: tuple[int, int]) -> Pixels:
        labels = filled(self.proposal(whole), frame, size).astype(np.uint8)
        for index, part in enumerate(parts):
            labels[filled(self.proposal(part), frame, size) & (labels > 0)] = 1 + index
        return labels

    @cached_property
    def extent(self) -> Floats:
        """The subject's width and height in the picture."""
        return np.array(self.subject_labels([]).shape[::-1], np.float64)

    @cached_property
    def landing(self) -> Floats:
        """Where the subject's base comes to be with no target: on the support, in the region, clear of things."""
        (width, height), (across, tall) = self.framing.size, self.extent
        rows, columns = np.indices((height, width))
        region = self.region
        outside = np.maximum(region.left - columns, columns - region.right).clip(0) / width
        outside = outside + np.maximum(region.top - rows, rows - region.bottom).clip(0) / height
        row = np.clip(_BEST_ROW * height, region.top + 0.3 * region.size[1], region.top + 0.8 * region.size[1])
        cost = np.hypot((columns - (region.left + region.right) / 2) / width, (rows - row) / height) + 2 * outside
        cost += 1.5 * (distance_to(self.support) > 0) * (self.support[region.index].mean() > 0.1 or self.falls)
        things = [each.number for each in self.background if each.kind == "thing" and each.salience > 0.25]
        if things:
            taken = np.logical_or.reduce([self.mask(number) for number in things])
            cost += 0.4 * (1 - distance_to(taken) / (0.6 * across)).clip(0)
        cut_off = (np.minimum(columns, width - columns) < 0.6 * across) | (rows < 1.05 * tall) | (rows > 0.94 * height)
        return np.array(np.unravel_index((cost + 10 * cut_off).argmin(), cost.shape)[::-1], np.float64)

    @property
    def falls(self) -> bool:
        return self.decisions.action in {"drop", "throw", "crumble", "pour", "shrink"}

    def given_parts(self, number: int, item: SceneObject) -> list[int]:
        """The proposals for the parts that the user has made. One that is out of view takes the whole's."""
        named = {each.given: each.number for each in (*self.foreground, *self.background) if each.parent == number}
        return [named.get(part.name, number) for part in item.parts]
