"""The scene: a background, the objects in it or dropped into it, and how the camera sees them."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from pipelines import limits
from pipelines.arrays import Floats
from pipelines.scene.fields import (
    Box,
    Document,
    File,
    Length,
    Name,
    Number,
    On,
    Point,
    Size,
    Support,
    Whole,
    keyword,
    one_of,
    refuse_repeats,
    unknown,
)
from pipelines.scene.material import Material
from pipelines.scene.motion import Method, Motion
from pipelines.scene.paths import DrawnPath, Ease, Scales, Turns, eased, refuse_unordered, with_times
from pipelines.scene.rigging import Change, Hinge, Poke, String
from pipelines.scene.surroundings import CameraKey, Ground, Heat, KeyLight, Ledge, Water, Wind

Shape = Literal["round", "flat", "ball", "sheet"]
Engine = Literal["physics", "motion", "intragen"]

Shrink = Annotated[Number, Field(ge=0.05, le=1)]
"""The share of its size that is left once it has been touched."""

_VIEW_DEGREES = {"side": 0.0, "top": 90.0}
_AXES = {"x": (1, 0, 0), "-x": (-1, 0, 0), "y": (0, 1, 0), "-y": (0, -1, 0), "z": (0, 0, 1), "-z": (0, 0, -1)}


def _number_the_nameless(noun: str, items: object, *, most: int) -> object:
    """One more than `most` is enough to be refused."""
    if not isinstance(items, list | tuple):
        return items
    items = items[: most + 1]
    return [{"name": f"{noun} {n}", **item} if isinstance(item, dict) else item for n, item in enumerate(items, 1)]


class Stroke(Document):
    """A brush stroke that corrects a selection."""

    points: tuple[Point, ...] = Field(min_length=1, max_length=limits.STROKE_POINTS, fail_fast=True)
    radius: Length
    erase: bool = False


class Selection(Document):
    """Which thing in a picture is meant, in that picture's own pixels."""

    point: Point | None = None
    box: Box | None = None
    mask: File | None = None
    """A picture in which the thing is white."""
    add: tuple[Point, ...] = Field(default=(), max_length=limits.CLICKS)
    """More points on the thing."""
    subtract: tuple[Point, ...] = Field(default=(), max_length=limits.CLICKS)
    """Points that are not on it."""
    brush: tuple[Stroke, ...] = Field(default=(), max_length=limits.STROKES)
    """Painted last, in this order."""

    @model_validator(mode="after")
    def _check_exactly_one(self) -> Self:
        if sum(way is not None for way in (self.point, self.box, self.mask)) != 1:
            raise ValueError("give exactly one of point, box and mask")
        return self


class Orientation(Document):
    """How a 3D object's file is stood up."""

    up: str | tuple[Number, Number, Number] = "-y"
    """An axis of the file, or a direction in it."""
    yaw: Number = Field(default=0, ge=-360, le=360)
    """Degrees that its front is turned towards the picture's right."""

    @field_validator("up", mode="before")
    @classmethod
    def _check_up(cls, up: object) -> object:
        if isinstance(up, str) and up.lower().removeprefix("+") in _AXES:
            return up.lower().removeprefix("+")
        if isinstance(up, list | tuple) and len(up) == 3 and all(type(v) in {int, float} for v in up) and any(up):
            return up
        raise unknown("direction", up, [*_AXES, "or a vector [x, y, z]"])

    @property
    def up_vector(self) -> tuple[float, float, float]:
        return _AXES[self.up] if isinstance(self.up, str) else self.up


class Part(Document):
    name: Name
    select: Selection
    material: Material | None = None
    """None takes the object's material."""
    becomes: Change | None = None
    shrink: Shrink | None = None
    """None takes the object's, as it does for `becomes`."""


class SceneObject(Document):
    name: Name
    image: File | None = None
    at: Point | None = None
    """An inserted cut-out's centre, in background pixels."""
    width: Length | None = None
    """An inserted cut-out's width, in background pixels, before it is rotated."""
    rotation: Number = Field(default=0, ge=-360, le=360)
    """Degrees clockwise that an inserted cut-out is turned about `at`, after any flip."""
    flip: bool = False
    """An inserted cut-out is mirrored left to right."""
    orientation: Orientation | None = None
    """Of an `image` that is a file of Gaussian splats."""
    select: Selection | None = None
    generated: bool = False
    """The object is not in the picture, and the intragen engine draws it at the start of its path."""
    material: Material = Material.of("rigid")
    becomes: Change | None = None
    shrink: Shrink = 1
    parts: tuple[Part, ...] = Field(default=(), max_length=limits.PARTS)
    path: DrawnPath | None = None
    ease: Annotated[Ease, one_of("easing", *get_args(Ease))] = "linear"
    turn: Turns = ()
    """[seconds, degrees clockwise] about its grip."""
    scale: Scales = ()
    """[seconds, factor] about its grip."""
    after: Annotated[Literal["hold", "release"], one_of("ending", "hold", "release")] = "hold"
    on: On | None = None
    """None leaves it to `Scene.support_of`."""
    shape: Annotated[Shape, one_of("shape", *get_args(Shape))] | None = None
    """None leaves it to `Scene.shape_of`."""
    face_camera: bool = False
    anchored: bool = True
    """Where the picture's edge cuts it off, it is held there."""
    velocity: Point = (0, 0)
    """At the start, in pixels per second of video."""
    spin: Number = Field(default=0, ge=-100_000, le=100_000)
    """At the start, in degrees clockwise per second of video."""
    pokes: tuple[Poke, ...] = Field(default=(), max_length=limits.POKES)
    pins: tuple[Point, ...] = Field(default=(), max_length=limits.PINS)
    hinges: tuple[Hinge, ...] = Field(default=(), max_length=limits.HINGES)
    strings: tuple[String, ...] = Field(default=(), max_length=limits.STRINGS)

    @field_validator("parts", mode="before")
    @classmethod
    def _name_parts(cls, parts: object) -> object:
        return _number_the_nameless("part", parts, most=limits.PARTS)

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.generated and self.path is None:
            raise ValueError("a generated object is drawn at the start of its path; add a path")
        if self.generated and (self.inserted or self.select is not None or self.parts):
            raise ValueError("a generated object is in no picture; remove its image, select and parts, or generated")
        if not self.inserted and (self.at is not None or self.width is not None):
            raise ValueError("at and width place an inserted picture; add an image, or remove them")
        if not self.inserted and (self.rotation or self.flip):
            raise ValueError("rotation and flip place an inserted picture; add an image, or remove them")
        if self.orientation is not None and not self.splats:
            raise ValueError("orientation stands up a 3D object; give a .ply file as the image, or remove it")
        if self.splats and self.shape in {"flat", "sheet"}:
            raise ValueError(f"a 3D object has its own thickness, so its shape cannot be {self.shape}; remove that")
        if self.path is None and (self.turn or self.scale):
            raise ValueError("turn and scale act about a path's grip; add a path, of one point if it is to stay there")
        if self.parts and self.select is not None:
            raise ValueError("has both select and parts; make the selection its first part, or remove it")
        refuse_repeats("part name", (part.name for part in self.parts))
        return self

    @property
    def inserted(self) -> bool:
        """Whether it comes from a picture of its own, and not from the background."""
        return self.image is not None

    @property
    def splats(self) -> bool:
        """Whether it is a 3D object, made of Gaussian splats."""
        return self.image is not None and self.image.suffix.lower() == ".ply"

    @property
    def materials(self) -> tuple[Material, ...]:
        """One for each part, or one for an object without parts."""
        return tuple(part.material or self.material for part in self.parts) or (self.material,)

    @property
    def changes(self) -> tuple[Change | None, ...]:
        """As `materials`."""
        return tuple(part.becomes or self.becomes for part in self.parts) or (self.becomes,)

    @property
    def shrinks(self) -> tuple[float, ...]:
        """As `materials`."""
        return tuple(part.shrink or self.shrink for part in self.parts) or (self.shrink,)


class Scene(Document):
    """Positions are in the pixels of the full-resolution background, whatever `crop` and `size` say."""

    format: Literal[1] = 1
    background: File
    clean_background: File | None = None
    """The same picture without the objects, in place of a filled one."""
    in_front: tuple[Selection, ...] = Field(default=(), max_length=limits.IN_FRONT)
    """Things in the background that hide whatever passes them."""
    objects: tuple[SceneObject, ...] = Field(max_length=limits.OBJECTS)
    frames: Whole = Field(default=80, ge=1, le=limits.FRAMES)
    fps: Number = Field(default=30, ge=1, le=1000)
    seed: Whole = Field(default=0, ge=0, lt=2**64)
    prompt: str = Field(default="", max_length=limits.PROMPT_LETTERS)
    crop: Box | None = None
    size: Size | None = None
    engine: Annotated[Engine, one_of("engine", *get_args(Engine))] = "physics"
    motion: Motion = Motion()
    """Only the motion engine reads it."""
    view: Literal["side", "top"] | Number = "side"
    fov: Number = Field(default=35, ge=5, le=100)
    """Degrees across the picture's long side."""
    ground: Ground = Ground()
    width_m: Number = Field(default=0.5, ge=0.001, le=10_000)
    """The picture's width in metres, at the objects' distance."""
    speed: Number = Field(default=1, gt=0, le=100)
    """Simulated seconds per second of video."""
    gravity: Number = Field(default=9.81, ge=0, le=1000)
    """m/s²."""
    light: KeyLight | None = None
    wind: Wind | None = None
    water: Water | None = None
    heat: tuple[Heat, ...] = Field(default=(), max_length=limits.HEAT_SOURCES)
    ledges: tuple[Ledge, ...] = Field(default=(), max_length=limits.LEDGES)
    camera: tuple[CameraKey, ...] = Field(default=(), max_length=limits.CAMERA_KEYS)
    crossing: Annotated[Literal["bump", "pass"], one_of("crossing", "bump", "pass")] = "bump"
    """What two dragged objects do where they meet. With `pass`, the later in the list goes in front."""
    still: Annotated[Literal["action", "likeness"], one_of("still", "action", "likeness")] | None = None
    """Whether DINOv2 helps to choose the still. By default it does only for the motion engine."""

    @field_validator("camera")
    @classmethod
    def _check_camera(cls, keys: tuple[CameraKey, ...]) -> tuple[CameraKey, ...]:
        refuse_unordered([key.time for key in keys])
        return keys

    @field_validator("objects", mode="before")
    @classmethod
    def _name_objects(cls, objects: object) -> object:
        return _number_the_nameless("object", objects, most=limits.OBJECTS)

    @field_validator("objects")
    @classmethod
    def _check_objects(cls, objects: tuple[SceneObject, ...]) -> tuple[SceneObject, ...]:
        if not objects:
            raise ValueError("is empty, so nothing could move; add an object")
        refuse_repeats("object name", (item.name for item in objects))
        return objects

    @model_validator(mode="after")
    def _check_generated(self) -> Self:
        for index, item in enumerate(self.objects):
            if item.generated and self.engine != "intragen":
                raise ValueError(
                    f"objects[{index}].generated (in {item.name!r}): only the intragen engine draws objects; "
                    'set "engine": "intragen", or give the object an image or a selection'
                )
        return self

    @field_validator("view", mode="before")
    @classmethod
    def _check_view(cls, view: object) -> object:
        if isinstance(view, str) and keyword(view) in _VIEW_DEGREES:
            return keyword(view)
        if isinstance(view, int | float) and not isinstance(view, bool) and 0 <= view <= 90:
            return view
        raise unknown("view", view, [*_VIEW_DEGREES, "or a number of degrees from 0 to 90"])

    @property
    def pitch_degrees(self) -> float:
        """How far the camera looks down: 0 is level and 90 is straight down."""
        return _VIEW_DEGREES[self.view] if isinstance(self.view, str) else self.view

    @property
    def motion_method(self) -> Method:
        """Unless it is given, Refine where an object is told how to move, since InteractMotion would not obey."""
        directed = any(item.path or any(item.velocity) or item.spin or item.pokes for item in self.objects)
        return self.motion.method or ("refine" if directed else "interact")

    def file_data(self) -> dict[str, Any]:
        """What a scene file holds: the format, and the keys that were given. Its file names are still `Path`s."""
        return {"format": self.format} | self.model_dump(exclude_unset=True)

    @property
    def files(self) -> frozenset[Path]:
        """Every picture and mask that the scene reads."""
        selections = [*self.in_front, *(item.select for item in self.objects)]
        selections += [part.select for item in self.objects for part in item.parts]
        masks = [selection.mask for selection in selections if selection]
        pictures = [self.background, self.clean_background, *(item.image for item in self.objects)]
        return frozenset(filter(None, [*pictures, *masks]))

    def timed_path(self, item: SceneObject) -> Floats | None:
        """(n, 3) rows of [seconds of video, x, y] with strictly rising times; n may be 1. Motion between is linear."""
        if item.path is None:
            return None
        return eased(with_times(item.path, seconds=(self.frames - 1) / self.fps), item.ease)

    def support_of(self, item: SceneObject) -> Support:
        """Whether the object's path slides it along the floor or lifts it through the air."""
        return item.on or self.usual_support

    @property
    def usual_support(self) -> Support:
        return "air" if self.pitch_degrees < 20 else "floor"

    def shape_of(self, item: SceneObject) -> Shape:
        if item.splats:
            return item.shape or "ball"
        if item.shape is None and any(material.kind == "cloth" for material in item.materials):
            return "sheet"
        return item.shape or ("flat" if self.pitch_degrees >= 60 else "round")
