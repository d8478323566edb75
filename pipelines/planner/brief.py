"""What a planner is given, and what it gives back. Planners differ in nothing but `decide`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import ArrayLike

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.errors import JostleError
from pipelines.perception.masks import size_of
from pipelines.planner.plan import Decisions, Proposal
from pipelines.planner.regions import Rectangle

_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Survey:
    """A picture and what was found in it."""

    picture: Pixels
    """(h, w, 3), at most 1024 pixels on its long side."""
    frame: Rectangle
    """What it shows, in the full-resolution pixels in which proposals are given."""
    proposals: tuple[Proposal, ...]

    def to_picture(self, points: ArrayLike) -> Floats:
        """(..., 2) full-resolution pixels as pixels of `picture`."""
        return _within(self.frame, size_of(self.picture), points)

    def mask(self, proposal: Proposal) -> Mask:
        """At the size of `picture`."""
        return filled(proposal, self.frame, size_of(self.picture))


@dataclass(frozen=True)
class Brief:
    foreground: Survey
    background: Survey
    """With the scene's other inserted objects pasted in."""
    sentence: str = ""
    given: Mapping[str, object] = field(default_factory=dict)
    """What the user has set, as JSON without file names: keys of the scene, with the subject's under `subject`.

    It is kept whatever a planner decides, so it is here only to be planned around.
    """

    def check(self, decisions: Decisions) -> None:
        """Raises `JostleError` if the decisions name a proposal that is not in the picture where it should be."""
        subject, target = decisions.subject, decisions.target
        for role, survey, numbers in (
            ("subject", self.foreground, [piece.proposal for piece in (subject, *subject.parts)]),
            ("target", self.background, [piece.proposal for piece in (target, *target.parts)] if target else []),
            ("support", self.background, [] if decisions.support is None else [decisions.support]),
        ):
            for number in set(numbers) - {proposal.number for proposal in survey.proposals}:
                raise JostleError(f"the planner's {role} has the number {number}, which is not in that picture")


class Planner(Protocol):
    @property
    def name(self) -> str:
        """For the plan's record, such as `hosted (gpt-4o)`."""

    def decide(self, brief: Brief) -> Decisions:
        """Raises `JostleError`, with a message for the user, on any fault."""


def filled(proposal: Proposal, frame: Rectangle, size: tuple[int, int]) -> Mask:
    """A proposal's mask in a picture of this size that shows `frame`."""
    canvas = np.zeros(size[::-1], np.uint8)
    rings = [(_within(frame, size, ring) - 0.5) * 2**_SUBPIXEL_BITS for ring in proposal.outline]
    cv2.fillPoly(canvas, [np.rint(ring).astype(np.int32) for ring in rings], 1, shift=_SUBPIXEL_BITS)
    return canvas.view(np.bool_)


def _within(frame: Rectangle, size: tuple[int, int], points: ArrayLike) -> Floats:
    return (np.asarray(points, np.float64) - frame[:2]) * size / np.subtract(frame[2:], frame[:2])
