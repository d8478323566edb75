"""Proposals outlined and numbered on their picture, so that a model can point at one by its number."""

from itertools import cycle

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pipelines.arrays import Ints, Mask, Pixels
from pipelines.perception.masks import resized, scaled, size_of
from pipelines.planner.brief import Survey, filled

_COLOURS = (
    *((255, 225, 25), (0, 240, 240), (255, 110, 230), (130, 255, 80)),
    *((255, 160, 50), (170, 190, 255), (255, 255, 255), (255, 130, 130)),
)
_RADIUS = 12  # pixels, of a number's disc


def marked(survey: Survey, side: int) -> Pixels:
    """The picture at `side` pixels on its long side. Nothing is tinted, since colour tells what a thing is made of."""
    size = scaled(size_of(survey.picture), side / max(size_of(survey.picture)))
    picture = resized(survey.picture, size).copy()
    masks = [filled(proposal, survey.frame, size) for proposal in survey.proposals]
    layers = sorted(zip(survey.proposals, masks, cycle(_COLOURS)), key=lambda layer: -layer[0].share)
    for _, mask, colour in layers:
        rings, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(picture, rings, -1, colour, 2, cv2.LINE_AA)

    canvas, font = Image.fromarray(picture), ImageFont.load_default(round(1.4 * _RADIUS))
    pen = ImageDraw.Draw(canvas)
    smaller, free = np.zeros(size[::-1], np.bool_), np.zeros(size[::-1], np.uint8)
    free[_RADIUS:-_RADIUS, _RADIUS:-_RADIUS] = 1
    for proposal, mask, colour in reversed(layers):
        room = free.astype(np.bool_)
        x, y = _deepest(mask & room & ~smaller, mask & room, mask).tolist()
        pen.circle((x, y), _RADIUS, fill=colour, outline="black", width=1)
        pen.text((x, y), str(proposal.number), fill="black", font=font, anchor="mm", stroke_width=0.4)
        cv2.circle(free, (x, y), 2 * _RADIUS, 0, cv2.FILLED)
        smaller |= mask
    return np.asarray(canvas)


def _deepest(*choices: Mask) -> Ints:
    """(x, y) furthest inside the first of these masks that is not empty."""
    mask = next((choice for choice in choices if choice.any()), choices[-1])
    depths = cv2.distanceTransform(np.pad(mask, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    return np.array(np.unravel_index(depths.argmax(), depths.shape)[::-1])
