"""A scene filmed with one set of materials after another. Cut-outs are made here, and the rest in the worker."""

import pickle
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from pipelines import worker
from pipelines.arrays import Floats, Ints, Mask, Pixels
from pipelines.events import Progress
from pipelines.fitting.unknowns import Extent, Subject
from pipelines.perception.cutouts.cast import gather
from pipelines.perception.cutouts.cutout import Cutout
from pipelines.physics.warming import warming_for
from pipelines.render.shrinking import at_most
from pipelines.scene import Material, Scene

_SUBJECT_PX = 90  # across the smallest tuned part, as drawn
_LEAST_SIDE, _MOST_SIDE = 320, 640
_ONSET = 0.25  # of an object's greatest deformation
_LEAST_STRAIN = 1e-4
_MOST_SURVEYED_FRAMES = 600


@dataclass(frozen=True)
class Film:
    pictures: Pixels
    """(frames, height, width, 3)"""
    places: Floats
    """(frames, objects, 2) in those pictures."""
    pace: object
    """Its time steps, to be frozen in another."""


class Trials:
    """The camera stands still in them, whatever the scene's `camera` does."""

    def __init__(self, scene: Scene, subjects: Sequence[Subject], *, side: int | None = None) -> None:
        """`side` is the pictures' longest, by default enough to show the smallest subject."""
        self.count, self._subjects = 0, subjects
        cast = gather(scene, warming_for(scene))
        size = cast.framing.size
        owns = [_covered(cast.cutouts[subject.index], size, subject.part) for subject in subjects]
        smallest = min(max(*cv2.boundingRect(own)[2:], 1) for own in owns)
        drawn = at_most(cast.framing, max(side or min(_SUBJECT_PX / smallest * max(size), _MOST_SIDE), _LEAST_SIDE))
        self.size = drawn.size
        self.subjects_at = self._shrunk(owns)
        """Where the tuned parts are in the first picture."""
        self.objects_at = self._shrunk([_covered(cutout, size) for cutout in cast.cutouts])
        self._script = pickle.dumps((scene, cast, drawn), pickle.HIGHEST_PROTOCOL)

    def extents(self) -> dict[Subject, Extent]:
        return dict(zip(self._subjects, self._job("measure", self._subjects), strict=True))

    def onsets(self, materials: Mapping[Subject, Material], frames: int) -> Generator[Progress, None, list[int]]:
        """The frames, among the first so many, at which the tuned objects begin to deform; else the first."""
        rows, frames = [], min(frames, _MOST_SURVEYED_FRAMES)
        with closing(self._job("survey", materials, frames)) as job:
            for row in job:
                rows.append(row)
                yield Progress("Finding the action", len(rows), frames)
        strains: Floats = np.array(rows)[:, sorted({subject.index for subject in materials})].T
        onsets = {int(np.argmax(own >= _ONSET * own.max())) for own in strains if own.max() > _LEAST_STRAIN}
        return sorted(onsets) or [0]

    def film(
        self, materials: Mapping[Subject, Material], frames: Ints, *, beside: Film | None = None
    ) -> Generator[Progress, None, Film]:
        """These frames, in rising order. `beside` another film, it takes that one's time steps."""
        self.count += 1
        items: list[Any] = []
        with closing(self._job("film", materials, frames.tolist(), beside and beside.pace)) as job:
            for item in job:
                yield Progress(f"Simulation {self.count}", len(items), len(frames))
                items.append(item)
        pictures, places = zip(*items[:-1], strict=True)
        return Film(np.array(pictures), np.array(places), items[-1])

    def _job(self, name: str, *args: object) -> Generator[Any, None, None]:
        return worker.stream(f"pipelines.fitting.rehearsal:{name}", self._script, *args)

    def _shrunk(self, masks: Sequence[Pixels]) -> Mask:
        return np.asarray(cv2.resize(np.max(masks, 0), self.size, interpolation=cv2.INTER_AREA) > 0)


def _covered(cutout: Cutout, size: tuple[int, int], part: int | None = None) -> Pixels:
    """255 where an object, or one part of it, is in the picture."""
    own = (cutout.alpha > 0.5) & (part is None or cutout.parts == part)
    shift = np.array([[1.0, 0, cutout.left], [0, 1, cutout.top]])
    return np.asarray(cv2.warpAffine(own * np.uint8(255), shift, size, flags=cv2.INTER_NEAREST), np.uint8)
