"""The plan: what a planner decides, and the scene's values that follow from it.

Places are pixels of the full-resolution picture that they are in, as in a scene.
"""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from pipelines.planner.regions import split
from pipelines.scene import PRESETS, Ground, Selection
from pipelines.scene.fields import Box, Document, Length, Name, Number, Point, Share, Support, Whole, one_of
from pipelines.scene.paths import DrawnPath
from pipelines.scene.rigging import Change, Hinge
from pipelines.scene.surroundings import Heat, Water, Wind

Method = Literal["physics", "motion"]
"""The paper's InteractPhys and InteractMotion."""
Action = Literal["drop", "throw", "rest", "float", "fly", "blow", "melt", "crumble", "pour", "shrink"]
ACTIONS: dict[Action, str] = {
    "drop": "falls on the target, or on the support",
    "throw": "comes in from the side and strikes the target, or lands on the support",
    "rest": "is set down gently on the target or the support",
    "float": "floats on the support, which is water",
    "fly": "drifts through the air and touches nothing",
    "blow": "is moved by the wind: cloth hangs and flutters, and anything else stands",
    "melt": "melts where it stands",
    "crumble": "falls, and breaks into grains where it lands",
    "pour": "falls, and runs as a liquid where it lands",
    "shrink": "falls, and shrinks when it touches",
}
"""What the subject does in the physics engine. For the method `motion`, it is the nearest physical version."""
_TOLD: dict[Action, str] = {
    "drop": "falling on",
    "throw": "thrown at",
    "rest": "settling on",
    "float": "floating on",
    "fly": "flying across",
    "blow": "moving in the wind over",
    "melt": "melting on",
    "crumble": "falling and crumbling on",
    "pour": "falling and running over",
    "shrink": "falling and shrinking on",
}

Preset = Annotated[str, one_of("preset", *PRESETS)]
Text = Annotated[str, Field(max_length=2000)]
Metres = Annotated[Number, Field(ge=0.001, le=10_000)]


def told(action: Action, subject: str, other: str) -> str:
    """An interaction as a caption, which needs no telling whether a name is plural."""
    return f"The {subject} {_TOLD[action]} the {other}."


class Proposal(Document):
    """Something that SAM found in a picture, or that the user has put there."""

    number: Whole
    """From 1, and unique across both pictures."""
    kind: Literal["thing", "part", "surface"]
    """A `surface` runs off the picture, as a floor, a lake, a wall or the sky does."""
    parent: Whole | None = None
    """The thing that a part belongs to."""
    box: Box
    point: Point
    """Well inside it."""
    share: Share
    """Of the picture's area."""
    salience: Share
    """How clear, large and central it is. Things come in this order, the most salient first."""
    outline: tuple[tuple[Point, ...], ...]
    """Polygons, filled by the even-odd rule."""
    given: Name | None = None
    """The scene's object that this is, where the user or a picture's transparency has already picked it out."""


class Piece(Document):
    """A proposal, as a planner sees it."""

    proposal: Whole
    name: Name
    material: Preset


class Thing(Piece):
    size_m: Metres
    """Its longest side in real life."""
    parts: tuple[Piece, ...] = Field(default=(), max_length=20)
    """Those of its parts that are of another material than the rest."""


class Reasons(Document):
    """Why the method was chosen, under the paper's four criteria."""

    complexity: Text
    materials: Text
    shape: Text
    environment: Text


class Decisions(Document):
    """A planner's judgement. All its text comes from a model or the user, so it is never markup."""

    interaction: Text
    """What is expected to happen, in a sentence. It is also the video model's prompt."""
    reasons: Reasons
    method: Annotated[Method, one_of("method", *get_args(Method))]
    action: Annotated[Action, one_of("action", *ACTIONS)]
    subject: Thing
    """In the foreground."""
    target: Thing | None = None
    """The thing in the background that the subject meets. With None it meets only the support."""
    support: Whole | None = None
    """The background's proposal that bears things: the floor, a table, the water."""
    water: bool = False
    """The support is water."""
    view: Number = Field(default=0, ge=0, le=90)
    """Degrees that the background's camera looks down."""
    width_m: Metres
    """How wide the background is in real life, where the subject goes."""
    split_ratio: Text
    captions: tuple[Text, ...]
    """One for each region."""
    region: Whole
    """Where the subject meets the target or the support, from 0 in reading order."""
    others: tuple[Thing, ...] = ()
    """Further things that were judged, so that the user can switch to one without another look."""

    @model_validator(mode="after")
    def _check_regions(self) -> Self:
        count = len(split(self.split_ratio))
        if len(self.captions) != count:
            raise ValueError(f"the split ratio makes {count} regions, and there are {len(self.captions)} captions")
        if not 0 <= self.region < count:
            raise ValueError(f"there is no region {self.region}; choose from 0 to {count - 1}")
        return self


class Region(Document):
    box: Box
    caption: Text


class Body(Document):
    """An object or a part, as it goes into the scene."""

    name: Name
    proposal: Whole
    select: Selection | None
    """None is what the scene's object selects already."""
    material: Preset
    parts: tuple["Body", ...] = ()


class Placement(Document):
    """How the subject starts. These are keys of its object in the scene."""

    at: Point
    width: Length
    on: Support | None = None
    velocity: Point = (0, 0)
    spin: Number = 0
    path: DrawnPath | None = None
    hinges: tuple[Hinge, ...] = ()
    becomes: Change | None = None
    shrink: Number = 1


class Forces(Document):
    """The surroundings. These are keys of the scene."""

    view: Number
    width_m: Metres
    """Not the real one: the scale at which the presets deform visibly."""
    ground: Ground = Ground()
    speed: Number = 1
    wind: Wind | None = None
    water: Water | None = None
    heat: tuple[Heat, ...] = ()


class Trial(Document):
    """One placement in the rehearsal."""

    placement: Placement
    speed: Number
    touches: bool
    """The subject met the target, or with none the support."""
    in_view: bool
    """It ended in the picture."""


class Plan(Decisions):
    """The decisions, and all that follows from them."""

    format: Literal[1] = 1
    planner: Text
    """`local` or `hosted`, and its model."""
    sentence: str
    """The user's."""
    engine: Method
    """What will render it: the method, unless no video model can run or the user has chosen."""
    inserted: Whole
    """The subject's index among the scene's objects."""
    frame: Box
    """What the result shows of the background."""
    regions: tuple[Region, ...]
    objects: tuple[Body, ...]
    """The subject, and then the target if there is one."""
    placement: Placement
    forces: Forces
    trials: tuple[Trial, ...] = ()
    notes: tuple[str, ...] = ()
    """What the user should be told."""
    foreground: tuple[Proposal, ...]
    background: tuple[Proposal, ...]

    def proposal(self, number: int) -> Proposal:
        return next(each for each in (*self.foreground, *self.background) if each.number == number)
