"""Whom the studio serves, and what its owner allows them."""

import math
import os
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Literal, Self, get_args

from pipelines.errors import InputError
from pipelines.media.pictures import picture_size
from pipelines.scene import Scene
from pipelines.scene.fields import unknown
from pipelines.scene.motion import BackboneName

Permission = Literal["hosted", "downloads", "long_runs"]


@dataclass(frozen=True)
class Limits:
    """The owner sets each as `JOSTLE_MAX_` and its name in capitals. These values are for one's own computer."""

    queue: float = 32
    """Jobs that wait or run, of all visitors. As many previews may wait beside them."""
    visitor_jobs: float = 8
    job_seconds: float = math.inf
    answer_seconds: float = 600
    """For a visitor to answer a job's question, while every other job waits."""
    frames: float = math.inf
    objects: float = math.inf
    megapixels: float = math.inf
    """Of a result, and of a video that is compared."""
    photo_megapixels: float = math.inf
    upload_mb: float = 500
    visitor_mb: float = math.inf
    disk_mb: float = math.inf
    idle_hours: float = 30 * 24
    """Until files that nobody has used are deleted."""


_PUBLIC_LIMITS = Limits(
    visitor_jobs=2,
    job_seconds=300,
    answer_seconds=30,
    frames=900,
    objects=50,
    megapixels=4,
    photo_megapixels=70,
    upload_mb=100,
    visitor_mb=1000,
    disk_mb=20_000,
    idle_hours=6,
)


@dataclass(frozen=True)
class Hosting:
    public: bool = False
    """Visitors are strangers. Otherwise the only visitor is the owner, at this computer."""

    @classmethod
    def from_environment(cls) -> Self:
        return cls(public=bool(os.environ.get("SPACE_ID")) or os.environ.get("JOSTLE_PUBLIC") == "1")

    @property
    def limits(self) -> Limits:
        variables = {field.name: f"JOSTLE_MAX_{field.name.upper()}" for field in fields(Limits)}
        given = {name: _positive(variable) for name, variable in variables.items() if os.environ.get(variable)}
        return replace(_PUBLIC_LIMITS if self.public else Limits(), **given)

    @property
    def backbones(self) -> tuple[str, ...]:
        """The video models that a visitor may name."""
        known = get_args(BackboneName)
        named = os.environ.get("JOSTLE_ALLOW_BACKBONES", "").lower().replace(",", " ").split()
        for name in set(named) - set(known):
            raise InputError(f"JOSTLE_ALLOW_BACKBONES: {unknown('backbone', name, known)}")
        return tuple(name for name in known if not self.public or name in {"intragen", *named})

    def allows(self, permission: Permission) -> bool:
        return not self.public or os.environ.get(_variable(permission)) == "1"

    def require(self, permission: Permission, *, because: str) -> None:
        if not self.allows(permission):
            raise InputError(f"{because}. This studio does not allow that; its owner can set {_variable(permission)}=1")

    def check_backbone(self, name: str | None) -> None:
        if name is not None and name not in self.backbones:
            raise InputError(
                f"motion.backbone: this studio does not offer {name}; leave it open, or choose from: "
                f"{', '.join(self.backbones)}"
            )

    def check_scene(self, scene: Scene) -> None:
        """Raise if it asks for more than this studio gives."""
        self.check_video("", scene.frames, scene.size or (0, 0))
        if len(scene.objects) > (most := self.limits.objects):
            raise InputError(f"objects: {len(scene.objects)} are more than this studio's {most:.0f}; remove some")
        if scene.engine == "motion":
            self.check_backbone(scene.motion.backbone)

    def check_photo(self, file: Path) -> None:
        """By its header. A small file can unpack to gigabytes."""
        most = self.limits.photo_megapixels
        if most < math.inf and file.suffix.lower() != ".ply" and math.prod(size := picture_size(file)) > most * 1e6:
            raise InputError(
                f"{file.name}: {size[0]}x{size[1]} is more than this studio's {most:g} megapixels; scale it down"
            )

    def check_video(self, source: str, frames: int, size: tuple[int, int]) -> None:
        """Of one that is to be made or tracked. Messages begin with `source`, if there is one."""
        limits, start = self.limits, source and f"{source}: "
        if frames > limits.frames:
            raise InputError(f"{start}{frames} frames are more than this studio's {limits.frames:.0f}; make it shorter")
        if math.prod(size) > limits.megapixels * 1e6:
            raise InputError(
                f"{start}{size[0]}x{size[1]} is more than this studio's {limits.megapixels:g} megapixels; "
                "choose a smaller size"
            )


def _variable(permission: Permission) -> str:
    return f"JOSTLE_ALLOW_{permission.upper()}"


def _positive(variable: str) -> float:
    try:
        number = float(os.environ[variable])
    except ValueError:
        number = math.nan
    if not number > 0:
        raise InputError(f"{variable} should be a number above 0, or inf for no limit")
    return number
