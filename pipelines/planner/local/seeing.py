"""Which proposals matter, and what they are. A look costs seconds, so only the likeliest get one."""

import re
from dataclasses import dataclass, replace

import cv2
import numpy as np
from PIL import Image, ImageOps

from pipelines.arrays import Pixels
from pipelines.perception.cutouts.segment import BACKDROP
from pipelines.planner.brief import Survey
from pipelines.planner.local.senses import Senses
from pipelines.planner.local.sentence import Mention
from pipelines.planner.local.vocabulary import THINGS, Kind
from pipelines.planner.plan import Proposal
from pipelines.window import Window

_MOST_LOOKS = 2  # at one picture's things
_RIVAL = 0.3  # of the most salient thing's salience: what a sentence may mean in its place
_NOTABLE = 0.3  # the salience from which a thing is a target without being named
_HIGHEST_BASE = 0.5  # of the picture's height; what ends above this is far away, or hangs
_CLOSE_UP = 400
_PREAMBLE = re.compile(
    r"^(?:(?:an?|the|some|(?:main )?object(?: in th\w+ \w+)?|this|is|close-?up|"
    r"detailed|digital|3d|vector|simple|stylized|black and white|"
    r"(?:\w+ )?(?:photo(?:graph)?|picture|image|drawing|illustration|render(?:ing)?|view|shot|type|pair|piece) of)\s+)+"
)
_AFTERTHOUGHT = re.compile(
    r"[.;:(]|\s(?:with|that|which|on|at|against|sitting|standing|featuring|made|used|in(?! a (?:pot|vase)))\b"
)


@dataclass(frozen=True)
class Seen:
    proposal: Proposal
    name: str
    kind: Kind


def tidied(words: str, otherwise: str = "object") -> str:
    """The name in a model's answer."""
    name = _AFTERTHOUGHT.split(_PREAMBLE.sub("", words.lower().strip() + " "))[0].replace(",", "")
    return re.sub(r"(?:\s+(?:an?|and|of|the))+$", "", " ".join(name.split()))[:60] or otherwise


def subject_in(senses: Senses, survey: Survey, mentions: list[Mention]) -> tuple[Seen, list[Seen], Mention | None]:
    """The subject, all that were looked at, and the mention that means it."""
    things = _things(survey)
    looked = [_look(senses, survey, things[0])]
    own = next((mention for mention in mentions if not mention.aimed_at and not mention.place), None)
    if own is None:
        return looked[0], looked, None
    if not _fit(senses, own, looked[0]):
        rivals = [thing for thing in things[1:_MOST_LOOKS] if thing.salience > _RIVAL * things[0].salience]
        looked += [_look(senses, survey, thing) for thing in rivals]
    best = max(looked, key=lambda seen: _fit(senses, own, seen))
    return best, looked, own if _fit(senses, own, best) else None


def target_in(senses: Senses, survey: Survey, mention: Mention | None) -> tuple[Seen | None, list[Seen]]:
    """The thing that is mentioned, or else one that stands out and stands near; and all that were looked at."""
    things, looked = _things(survey), []
    top, bottom = survey.frame[1::2]
    near = [thing for thing in things if thing.given or thing.box[3] > top + _HIGHEST_BASE * (bottom - top)]
    for thing in (near or things)[:_MOST_LOOKS] if mention else near[:1]:
        if thing.salience > _NOTABLE * (_RIVAL if mention else 1):
            looked.append(_look(senses, survey, thing))
            if mention and _fit(senses, mention, looked[-1]):
                return looked[-1], looked
    notable = [seen for seen in looked if seen.proposal.salience > _NOTABLE and seen.proposal in near]
    target = next((seen for seen in notable if seen.proposal.given or seen.kind.nature != "scenery"), None)
    return target, looked


def called(senses: Senses, seen: Seen, mention: Mention) -> Seen:
    """The user knows better than the model what a thing is."""
    kind, _ = THINGS.nearest(senses, [mention.words])
    return seen if _fit(senses, mention, seen) else replace(seen, name=mention.words, kind=kind)


def support_in(survey: Survey) -> Proposal | None:
    """The surface that the bottom of the picture shows most of. None if that is broken up, as a rough sea is."""

    def cover(surface: Proposal) -> float:
        mask = survey.mask(surface)
        return float(mask[int(0.78 * len(mask)) :].mean())

    covers = {surface: cover(surface) for surface in survey.proposals if surface.kind == "surface"}
    return max((surface for surface in covers if covers[surface] > 0.6), key=covers.__getitem__, default=None)


def beyond(survey: Survey, support: Proposal) -> Proposal | None:
    """The surface that lies next behind the support, as the sea does behind a beach."""
    farther = [each for each in survey.proposals if each.kind == "surface" and each.point[1] < support.box[1]]
    return max(farther, key=lambda each: each.point[1], default=None)


def container_of(survey: Survey, thing: Proposal) -> Proposal | None:
    """The solid lower part that a plant stands in."""
    height = thing.box[3] - thing.box[1]
    for part in survey.proposals:
        low = part.box[3] > thing.box[3] - 0.06 * height and part.box[1] > thing.box[1] + 0.25 * height
        if part.parent == thing.number and low:
            ring = np.array(max(part.outline, key=len), np.float32)
            if cv2.contourArea(ring) > 0.88 * cv2.contourArea(cv2.convexHull(ring)):
                return part
    return None


def _things(survey: Survey) -> list[Proposal]:
    return [proposal for proposal in survey.proposals if proposal.kind == "thing"]


def _fit(senses: Senses, mention: Mention, seen: Seen) -> float:
    """By name, or a little by being of the same kind: a lemon is "the fruit"."""
    names = [seen.name, seen.name.split()[-1], *filter(None, [seen.proposal.given])]
    kind, _ = THINGS.nearest(senses, [mention.words])
    return mention.names(senses, names) or 0.1 * (kind is seen.kind)


def _look(senses: Senses, survey: Survey, thing: Proposal) -> Seen:
    name = tidied(senses.thing(_close_up(survey, thing)))
    # English puts the noun last, and "red plastic block" is more block than red.
    fits = THINGS.likeness(senses, [name, " ".join(name.split()[-2:]), name.split()[-1]])
    return Seen(thing, name, THINGS.entries[int((fits.max(0) + fits.mean(0)).argmax())])


def _close_up(survey: Survey, thing: Proposal) -> Pixels:
    window = Window.covering(survey.to_picture(np.reshape(thing.box, (2, 2))).ravel())
    crop = Image.fromarray(survey.picture[window.grown(0.08 * max(window.size), within=survey.picture).index])
    return np.array(ImageOps.pad(crop, (_CLOSE_UP, _CLOSE_UP), color=(BACKDROP,) * 3))
