"""Kinds of thing, place, wish and material. Any word finds the kind whose examples are nearest to it in meaning."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Generic, TypeVar

import numpy as np

from pipelines.arrays import Floats
from pipelines.planner.local.senses import Senses
from pipelines.planner.plan import Action, Method
from pipelines.scene import PRESETS


@dataclass(frozen=True, kw_only=True)
class Entry:
    like: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Kind(Entry):
    material: str = "rigid"
    size_m: float = 0.2
    nature: str = ""
    """A thing swims, flies, burns or flows, or is cloth, plant, rooted, potted or scenery.

    A place is ground, water or sky.
    """


@dataclass(frozen=True, kw_only=True)
class Wish(Entry):
    action: Action
    method: Method
    effect: bool = False
    """It says more than that two things meet, and so wins over a wish that says only that."""
    water: bool = False


_Entry = TypeVar("_Entry", bound=Entry)


@dataclass(frozen=True)
class Vocabulary(Generic[_Entry]):
    entries: Sequence[_Entry]

    def likeness(self, senses: Senses, phrases: Sequence[str]) -> Floats:
        """(phrases, entries) cosines with each entry's nearest example."""
        examples = senses.meanings([example for entry in self.entries for example in entry.like])
        starts = np.cumsum([0, *(len(entry.like) for entry in self.entries[:-1])])
        return np.maximum.reduceat(senses.meanings(phrases) @ examples.T, starts, axis=1)

    def nearest(self, senses: Senses, phrases: Sequence[str]) -> tuple[_Entry, float]:
        """To any of the phrases."""
        best = self.likeness(senses, phrases).max(0)
        return self.entries[int(best.argmax())], float(best.max())


_LISTED = json.loads((files("assets") / "meanings.json").read_bytes())
THINGS = Vocabulary([Kind(**entry) for entry in _LISTED["things"]])
PLACES = Vocabulary([Kind(**entry) for entry in _LISTED["places"]])
WISHES = Vocabulary([Wish(**entry) for entry in _LISTED["wishes"]])
MATERIALS = Vocabulary([Kind(material=name, like=preset.get("like", [name])) for name, preset in PRESETS.items()])
