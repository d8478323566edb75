"""What each part of a figure is made of as the clip goes on, and whether it flows yet.

Whatever can flow is carried as a rigid part until something makes it: so a sandcastle is the photo's own pixels until
it is hit, and can be dragged along a path.
"""

from dataclasses import dataclass

import numpy as np

from pipelines.arrays import Floats, Mask
from pipelines.physics.model import FLOWING
from pipelines.scene import Material, SceneObject
from pipelines.scene.material import HARD

_SHRINKING_SECONDS = 0.6
_SHRINKING_STIFFNESS = 500.0  # m²/s², E over density


@dataclass(frozen=True)
class Stage:
    """One value for each part."""

    materials: tuple[Material, ...]
    flowing: tuple[bool, ...]


@dataclass
class Life:
    """Times are seconds of video."""

    item: SceneObject
    heated: float | None
    """When the scene's heat first reaches it; infinite if it never does, and None in a scene without heat."""
    touched: float = np.inf

    @property
    def may_flow(self) -> Mask:
        pairs = zip(self.item.materials, self.item.changes, strict=True)
        return np.array([m.kind in FLOWING or bool(change and change.material.kind in FLOWING) for m, change in pairs])

    def stage(self, seconds: float, *, held: bool, before: Stage | None = None) -> Stage:
        materials, flowing = [], []
        for part, material in enumerate(self.item.materials):
            change = self.item.changes[part]
            changed = self.changed(part, seconds)
            now = change.material if change and changed else material
            flows = now.kind in FLOWING and (
                seconds >= self.gives_way(part, now, changed=changed)
                or (now.kind == "fluid" and bool(now.strength) and self.heated is not None and seconds >= self.heated)
                or (not now.strength and (changed or not held))
                or (seconds >= self.touched and (now.kind == "grains" or not now.strength))
            )
            materials.append(self._able_to_shrink(now))
            flowing.append(flows or bool(before and before.flowing[part]))
        return Stage(tuple(materials), tuple(flowing))

    def gives_way(self, part: int, material: Material, *, changed: bool) -> float:
        """When a part of this material starts to melt or crumble by itself."""
        since = self._changes_at(part) if changed else 0.0
        if material.kind == "grains":
            return since if changed and material.strength == Material.of(material.preset).strength else np.inf
        if material.kind != "fluid" or not material.strength:
            return np.inf
        if material.melt_time is not None:
            return max(material.melt_time, since)
        return since if self.heated is None else np.inf

    def changed(self, part: int, seconds: float) -> bool:
        return seconds >= self._changes_at(part)

    def sizes(self, seconds: float) -> Floats:
        done = np.clip((seconds - self.touched) / _SHRINKING_SECONDS, 0, 1)
        return np.asarray(np.array(self.item.shrinks) ** (done * done * (3 - 2 * done)))

    def _changes_at(self, part: int) -> float:
        change = self.item.changes[part]
        return np.inf if change is None else self.touched if change.at == "contact" else change.at

    def _able_to_shrink(self, material: Material) -> Material:
        """A rigid thing has one size, so where its parts shrink unequally they are stiff flesh."""
        pairs = zip(self.item.materials, self.item.shrinks, strict=True)
        if material.kind != "rigid" or len({shrink for other, shrink in pairs if other.kind in HARD}) < 2:
            return material
        stiffness = _SHRINKING_STIFFNESS * material.density
        return material.model_copy(
            update={"preset": "rubber", "youngs_modulus": stiffness, "viscosity": 1e-2 * stiffness}
        )
