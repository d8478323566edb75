"""Which take is best, and how well each of its frames shows the interaction."""

from dataclasses import dataclass

import numpy as np

from pipelines.export.spool import Spool
from pipelines.motion.shoot import Shoot
from pipelines.motion.timing import Timing
from pipelines.planner.frame_choice_terms import pixel_terms

_MOST_RATED = 12  # frames of a take


@dataclass(frozen=True)
class Rating:
    score: float
    """That of its best frame; 0 if it had no need of one."""
    interest: list[float]
    terms: list[dict[str, float]]
    """For each frame, what adds up to its interest."""


def rate(shoot: Shoot, take: Spool, *, rivals: bool) -> Rating:
    """Physics knows the moment of a refined take, so its rivals are compared there. Other takes have only pixels."""
    reference, frames = shoot.reference, shoot.scene.frames
    if reference.draft and not rivals:
        return unrated(shoot)
    if reference.draft:
        indices = [int(np.argmax([frame.interest for frame in reference.draft]))]
    else:  # The first frame is the plain paste, which would win by its likeness.
        stretches = np.array_split(np.arange(min(frames - 1, 1), frames), _MOST_RATED)
        indices = [_least_interpolated(stretch.tolist(), shoot.timing) for stretch in stretches if len(stretch)]
    mask = next(mask for index, mask in enumerate(reference.masks) if index == indices[0])
    plain = next(picture for index, picture in enumerate(reference.pictures) if index == indices[0])
    rated = pixel_terms((pixels for _, pixels in shoot.frames(take, indices)), plain, reference.box, mask=mask)
    score = round(max(sum(terms.values()) for terms in rated), 4)
    if reference.draft:
        return unrated(shoot, score)
    curves = {name: np.interp(range(frames), indices, [terms[name] for terms in rated]) for name in rated[0]}
    terms = [{name: float(curve[index]) for name, curve in curves.items()} for index in range(frames)]
    return Rating(score, [sum(own.values()) for own in terms], terms)


def unrated(shoot: Shoot, score: float = 0) -> Rating:
    if draft := shoot.reference.draft:
        return Rating(score, [frame.interest for frame in draft], [frame.terms for frame in draft])
    return Rating(score, [0] * shoot.scene.frames, [{}] * shoot.scene.frames)


def _least_interpolated(frames: list[int], timing: Timing) -> int:
    return max(frames, key=lambda frame: abs(timing.locate(frame)[1] - 0.5))
