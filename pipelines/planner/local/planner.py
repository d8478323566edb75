"""The local planner's judgement: from what things are, and what is asked, to decisions."""

from dataclasses import dataclass, field
from typing import Any

from pipelines.planner.brief import Brief, Survey
from pipelines.planner.local import seeing
from pipelines.planner.local.explaining import reasons, regions_of
from pipelines.planner.local.seeing import Seen
from pipelines.planner.local.senses import Senses
from pipelines.planner.local.sentence import Request, read
from pipelines.planner.local.vocabulary import PLACES, THINGS, Kind
from pipelines.planner.plan import Action, Decisions, Method, Piece, Proposal, Thing, told
from pipelines.scene import PRESETS
from pipelines.scene.material import HARD

_PLANTS = {"plant", "rooted", "potted"}
_ALONE: set[Action] = {"float", "fly", "blow", "melt"}
"""These have a target only where the sentence names one."""
_LOOKING_DOWN = 25  # degrees, where the ground fills the picture
_POSSIBLE, _LIKELY = 0.5, 0.8
"""Odds of water. The model gives even odds to much dry land."""
_PLACE_FIT = 0.4  # cosine


@dataclass(frozen=True)
class _Setting:
    name: str
    nature: str
    """ground, water or sky."""
    width_m: float
    support: Proposal | None
    view: float


@dataclass(frozen=True)
class LocalPlanner:
    senses: Senses = field(default_factory=Senses)

    @property
    def name(self) -> str:
        return f"local ({self.senses.model})" if self.senses.model else "local"

    def decide(self, brief: Brief) -> Decisions:
        senses, front, back = self.senses, brief.foreground, brief.background
        request = read(senses, brief.sentence)
        subject, rivals, own = seeing.subject_in(senses, front, list(request.mentions))
        rest = [mention for mention in request.mentions if mention is not own]
        things = [mention for mention in rest if not mention.place]
        if own is None and things and not things[0].aimed_at and (len(rest) > 1 or not self._acts_on(request)):
            subject = seeing.called(senses, subject, things.pop(0))
        setting = self._setting(back, subject, request)
        action, method = _action(subject, setting, request)

        target = None
        bystanders: list[Seen] = []
        open_ground = setting.nature == "ground" and action not in _ALONE and not any(m.place for m in rest)
        if things or (open_ground and (action != "rest" or method == "physics")):
            target, bystanders = seeing.target_in(senses, back, things[-1] if things else None)
        if target and things:
            target = seeing.called(senses, target, things[-1])
            action = "drop" if action == "crumble" and not things[-1].aimed_at else action
        if target and request.wish is None and action == "drop" and _reaches_the_top(back, target):
            action = "throw"

        material = _material(subject, action, request)
        if PRESETS[material]["kind"] == "fluid" or (setting.nature == "water" and not target):
            method = "motion"
        mover = _thing(front, subject, material, base="rigid")
        struck = _thing(back, target, _resistance(target, subject, action), base="fixed") if target else None
        known = [
            seen
            for seen in (*rivals, *bystanders)
            if seen.proposal not in {subject.proposal, target and target.proposal}
        ]
        values: dict[str, Any] = {
            "interaction": told(action, mover.name, struck.name if struck else setting.name),
            "reasons": reasons(action, method, mover, struck, subject.proposal, setting.name, setting.nature),
            "method": method,
            "action": action,
            "subject": mover,
            "target": struck,
            "support": setting.support and setting.support.number,
            "water": setting.nature == "water",
            "view": setting.view,
            "width_m": setting.width_m,
            "others": [_thing(front if s in rivals else back, s, _solid(s.kind.material), base="rigid") for s in known],
        }
        aloft = action == "fly" or (action == "blow" and material == "cloth")
        names = {seen.proposal: seen.name for seen in (*bystanders, *filter(None, [target]))}
        support = None if setting.nature == "sky" else setting.support
        return Decisions(
            **values, **regions_of(back, support, setting.name, names, target.proposal if target else None, aloft=aloft)
        )

    @staticmethod
    def _acts_on(request: Request) -> bool:
        """Whether a lone name that is not the subject's is more likely the target's, as in "squash the cake"."""
        return request.wish is not None and request.wish.method == "physics"

    def _setting(self, survey: Survey, subject: Seen, request: Request) -> _Setting:
        place, support = self.senses.place(survey.picture), seeing.support_in(survey)
        name = seeing.tidied(place.name, "ground")
        kind, fit = PLACES.nearest(self.senses, [name])
        thing, thing_fit = THINGS.nearest(self.senses, [name])
        if fit < _PLACE_FIT or (thing_fit > fit + 0.15 and thing.nature != "scenery"):  # It named what stands there.
            name, kind = "ground", Kind(like=(), nature="ground", size_m=2)
        nature, wish = kind.nature, request.wish
        wants_water = any(mention.place and mention.place.nature == "water" for mention in request.mentions)
        wants_water |= (wish.water or wish.action == "float") if wish else subject.kind.nature == "swims"
        if nature != "water" and wants_water and place.water > 0.5:
            name, nature, support = "water", "water", (support and seeing.beyond(survey, support)) or support
        top, bottom = survey.frame[1::2]
        fills = support is None or support.box[1] < top + 0.08 * (bottom - top)
        # Where all of the picture is one surface, any water in it is that surface.
        doubtful = nature == "ground" and fills and place.water > _POSSIBLE
        if doubtful and self.senses.place(survey.picture, closely=True).water > _LIKELY:
            name, nature = "water", "water"
        view = _LOOKING_DOWN if fills and nature != "sky" else 0
        return _Setting("sky" if nature == "sky" else name, nature, kind.size_m, support, view)


def _action(subject: Seen, setting: _Setting, request: Request) -> tuple[Action, Method]:
    nature, wish = subject.kind.nature, request.wish
    becomes = PRESETS[request.material]["kind"] if request.material else None
    if request.material == "wax":
        return "melt", "motion"
    if becomes in {"grains", "fluid"} and request.changes:
        return ("crumble", "physics") if becomes == "grains" else ("pour", "motion")
    if wish and wish.action == "float" and setting.nature != "water":
        return "fly", "motion"
    on_water = any(each.aimed_at and each.place and each.place.nature == "water" for each in request.mentions)
    adrift = wish and wish.action == "fly" and on_water and nature != "flies"
    if wish and (wish.action == "rest" or adrift) and setting.nature == "water":
        return "float", "motion"
    if wish and wish.action == "rest" and wish.effect and nature in {"burns", "rooted"}:
        return "blow", "motion"
    if wish and wish.action == "blow" and setting.nature == "sky" and nature != "cloth":
        return "fly", "motion"
    if wish:
        return wish.action, wish.method
    if request.material and setting.nature == "ground":
        return "drop", "physics"
    if nature == "cloth" or (nature in {"burns", "rooted"} and setting.nature == "ground"):
        return "blow", "motion"
    if setting.nature == "sky" or (nature == "flies" and setting.width_m > 10):
        return "fly", "motion"
    if setting.nature == "water":
        return "float", "motion"
    if nature == "flows":
        return "pour", "motion"
    return ("melt", "motion") if subject.kind.material == "wax" else ("drop", "physics")


def _material(subject: Seen, action: Action, request: Request) -> str:
    if request.material and not (request.changes and request.material in {"sand", "liquid"}):
        return request.material
    material = "rigid" if subject.kind.material == "fixed" else subject.kind.material
    if action == "melt":
        return "wax"
    if action == "blow" and PRESETS[material]["kind"] not in {"cloth", "elastic"}:
        return "foliage"  # or the wind would not show
    return _solid(material)


def _solid(material: str) -> str:
    """Wax melts unless it is told not to."""
    return "rigid" if material == "wax" else material


def _resistance(target: Seen, subject: Seen, action: Action) -> str:
    """A hard thing moves only if it is struck from the side by something of its own order of size."""
    material = _solid(target.kind.material)
    if material not in {*HARD, "metal", "cloth"}:
        return material
    return "rigid" if action == "throw" and target.kind.size_m < 4 * subject.kind.size_m else "fixed"


def _reaches_the_top(survey: Survey, target: Seen) -> bool:
    top, bottom = survey.frame[1::2]
    return target.proposal.box[1] < top + 0.08 * (bottom - top)


def _thing(survey: Survey, seen: Seen, material: str, *, base: str) -> Thing:
    pot = seeing.container_of(survey, seen.proposal) if material == "foliage" and seen.kind.nature in _PLANTS else None
    parts = (Piece(proposal=pot.number, name="base", material=base),) if pot else ()
    size_m = min(seen.kind.size_m, 0.3) if pot else seen.kind.size_m
    return Thing(proposal=seen.proposal.number, name=seen.name, material=material, size_m=size_m, parts=parts)
