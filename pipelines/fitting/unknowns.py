"""A scene's tunable material values as one vector of logarithms. λ and μ are never in it: they follow from E and ν."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pipelines.arrays import Floats
from pipelines.errors import InputError
from pipelines.fitting.events import Finding, Status, Values
from pipelines.scene import PRESETS, Material, Scene, SceneObject
from pipelines.scene.fields import unknown

STIFFNESS, POISSON, VISCOSITY = "youngs_modulus", "poisson_ratio", "viscosity"
KEYS = {
    "elastic": (STIFFNESS, POISSON, VISCOSITY),
    "cloth": (STIFFNESS, POISSON, VISCOSITY),
    "plastic": (STIFFNESS, POISSON),
    "fluid": (VISCOSITY,),
}
"""What shows in each kind's motion, the most telling first. The solver sets the stiffness of what flows by itself."""

_SPREAD = {STIFFNESS: 3.0, POISSON: 0.7, VISCOSITY: 1.5}  # how far from its first value each is expected, in logs
_NUDGE = {STIFFNESS: -1.0, POISSON: -2.0, VISCOSITY: 6.0}  # never towards a much shorter stable time step
_MOST_POISSON = 0.49
_MOST_VISCOSITY = 1e5
_LIMP = 0.1  # E, in weights of a column as tall as the part is large, at which it lies flat
_FAINT_VISCOSITY = 1e-3  # in density × √(g × width³)


@dataclass(frozen=True)
class Subject:
    """One material in a scene."""

    index: int
    part: int
    becomes: bool

    def material(self, item: SceneObject) -> Material:
        change = item.changes[self.part]
        return change.material if change and self.becomes else item.materials[self.part]

    def made_of(self, item: SceneObject, material: Material) -> SceneObject:
        change = item.changes[self.part]
        update: dict[str, object] = {"material": material}
        if change and self.becomes:
            update = {"becomes": change.model_copy(update=update)}
        if not item.parts:
            return item.model_copy(update=update)
        parts = [part.model_copy(update=update) if n == self.part else part for n, part in enumerate(item.parts)]
        return item.model_copy(update={"parts": tuple(parts)})


@dataclass(frozen=True)
class Extent:
    """What the solver makes of a subject."""

    size_m: float
    stiffest: float
    """Pa. Any more is simulated as this, or as rigid."""


def tunable(scene: Scene, only: str | None = None) -> list[Subject]:
    """The materials that have something to fit, in all objects or in the one named."""
    names = [item.name for item in scene.objects]
    if only is not None and only not in names:
        raise InputError(str(unknown("object", only, names)))
    return [
        subject
        for index, item in enumerate(scene.objects)
        if only in {None, item.name}
        for part, change in enumerate(item.changes)
        for subject in [Subject(index, part, False), *[Subject(index, part, True)] * bool(change)]
        if subject.material(item).kind in KEYS
    ]


def nothing_to_fit(only: str | None) -> InputError:
    presets = ", ".join(name for name, preset in PRESETS.items() if preset["kind"] in KEYS)
    where = "the scene" if only is None else repr(only)
    return InputError(f"nothing to fit: no material in {where} is soft or fluid; give a part one of: {presets}")


def with_materials(items: Sequence[SceneObject], materials: Mapping[Subject, Material]) -> tuple[SceneObject, ...]:
    changed = list(items)
    for subject, material in materials.items():
        changed[subject.index] = subject.made_of(changed[subject.index], material)
    return tuple(changed)


class Unknowns:
    """A point has log E, log (bulk modulus / shear modulus) for ν, and log viscosity, for each subject in turn."""

    def __init__(self, scene: Scene, extents: Mapping[Subject, Extent]) -> None:
        self.scene = scene
        self.given = {subject: subject.material(scene.objects[subject.index]) for subject in extents}
        self.slots = [(subject, key) for subject, material in self.given.items() for key in KEYS[material.kind]]
        self.leads = np.array([key == KEYS[self.given[subject].kind][0] for subject, key in self.slots])
        """Each subject's most telling value."""
        self.spreads = np.array([_SPREAD[key] for _, key in self.slots])
        self.spreads[self.leads] = _SPREAD[STIFFNESS]
        self.nudges = np.array([_NUDGE[key] for _, key in self.slots])
        """The direction and relative size of each finite difference: larger for what shows less."""
        self.nudges[self.leads] = np.sign(self.nudges[self.leads])
        ranges = np.array([self._range(subject, key, extents[subject]) for subject, key in self.slots])
        self.lower, self.start, self.upper = ranges.T

    def materials(self, point: Floats) -> dict[Subject, Material]:
        materials = dict(self.given)
        for (subject, key), log, start in zip(self.slots, point.tolist(), self.start, strict=True):
            if log != start:
                materials[subject] = materials[subject].model_copy(update={key: self._number(subject, key, log)})
        return materials

    def simulated(self, point: Floats) -> dict[Subject, Material]:
        """As `materials`, but with what was given too stiff to simulate at its limit, where a change shows."""
        materials = self.materials(point)
        for (subject, key), log in zip(self.slots, point.tolist(), strict=True):
            if key == STIFFNESS:
                materials[subject] = materials[subject].model_copy(update={key: math.exp(log)})
        return materials

    def values(self, point: Floats) -> tuple[Values, ...]:
        values = []
        for subject, material in self._rounded(point).items():
            item = self.scene.objects[subject.index]
            part = item.parts[subject.part].name if item.parts else None
            numbers = {key: getattr(material, key) for key in KEYS[material.kind]}
            values.append(Values(item.name, part, subject.becomes, numbers))
        return tuple(values)

    def findings(self, point: Floats, statuses: Sequence[Status]) -> tuple[Finding, ...]:
        values = dict(zip(self.given, self.values(point), strict=True))
        return tuple(
            Finding(values[subject].label, key, getattr(self.given[subject], key), values[subject].numbers[key], status)
            for (subject, key), status in zip(self.slots, statuses, strict=True)
        )

    def tuned(self, point: Floats) -> Scene:
        changed = {subject: new for subject, new in self._rounded(point).items() if new != self.given[subject]}
        return self.scene.model_copy(update={"objects": with_materials(self.scene.objects, changed)})

    def _rounded(self, point: Floats) -> dict[Subject, Material]:
        materials = self.materials(point)
        for subject, key in self.slots:
            if (number := getattr(materials[subject], key)) != getattr(self.given[subject], key):
                materials[subject] = materials[subject].model_copy(update={key: max(float(f"{number:.4g}"), 0.0)})
        return materials

    def _range(self, subject: Subject, key: str, extent: Extent) -> list[float]:
        """The least, first and greatest value, as logarithms."""
        material = self.given[subject]
        least, most = {
            STIFFNESS: (max(_LIMP * material.density * self.scene.gravity * extent.size_m, 10), extent.stiffest),
            POISSON: (0, max(_MOST_POISSON, material.poisson_ratio)),
            VISCOSITY: (0, max(_MOST_VISCOSITY, material.viscosity)),
        }[key]
        first = min(getattr(material, key), most)
        return [self._log(subject, key, number) for number in (min(least, first, most / 100), first, most)]

    def _log(self, subject: Subject, key: str, number: float) -> float:
        if key == POISSON:
            return math.log((1 + number) / (1 - 2 * number))
        return math.log(number + self._shift(subject, key))

    def _number(self, subject: Subject, key: str, log: float) -> float:
        if key == POISSON:
            return math.expm1(log) / (1 + 2 * math.exp(log))
        number = math.exp(log) - self._shift(subject, key)
        return number if number > 1e-9 else 0.0

    def _shift(self, subject: Subject, key: str) -> float:
        """Viscosity may be 0, so its logarithm is taken after adding an amount that can hardly be seen."""
        faint = _FAINT_VISCOSITY * self.given[subject].density * math.sqrt(9.81 * self.scene.width_m**3)
        return faint * (key == VISCOSITY)
