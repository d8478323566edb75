"""What a body is made of: a preset, with any of its values replaced."""

import json
from importlib.resources import files
from typing import Any, Literal, Self, cast

from pydantic import Field, model_validator

from pipelines.scene.fields import Document, Number, Seconds, keyword, unknown

Kind = Literal["fixed", "rigid", "elastic", "cloth", "plastic", "grains", "fluid"]
HARD = ("fixed", "rigid")

PRESETS: dict[str, dict[str, Any]] = json.loads((files("assets") / "materials.json").read_bytes())
"""Each has its `kind`, a line `about` it, its `values`, and the `ranges` in which it stays like its namesake.

A `sail` is how many times more wind it catches than its lifted shape would: a bush is many leaves, and not one lump.
`tension` is the pull that a fluid bears and `packing` the pressure that compacts grains, both as `strength` is.
`puddle` is how deep a fluid comes to lie, in sizes of the object.
"""
_SOFT_KEYS = {"youngs_modulus", "poisson_ratio", "viscosity"}


class Material(Document):
    """Every value is filled in, in SI units."""

    preset: str
    youngs_modulus: Number = Field(ge=1, le=1e13)
    """Pa."""
    poisson_ratio: Number = Field(ge=0, lt=0.5)
    density: Number = Field(ge=1, le=100_000)
    """kg/m³."""
    viscosity: Number = Field(ge=0, le=1e6)
    """Pa·s."""
    friction: Number = Field(ge=0, le=10)
    """Coulomb's coefficient."""
    bounce: Number = Field(ge=0, le=1)
    """Coefficient of restitution."""
    strength: Number = Field(default=0, ge=0, le=1000)
    """The stress at which it dents or crumbles, in weights of a column of it as tall as the object is large."""
    melt_time: Seconds | None = None
    """When wax starts to melt by itself. None leaves it to the scene's heat, or is at once where there is none."""

    @classmethod
    def of(cls, preset: str, **changes: float) -> Self:
        return cls.model_validate({"preset": preset, **changes})

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, data: object) -> object:
        if isinstance(data, str):
            data = {"preset": data}
        if not isinstance(data, dict):
            return data
        # Whoever states a stiffness expects it to matter, and a rigid body would ignore it.
        preset = keyword(data.get("preset", "rubber" if data.keys() & _SOFT_KEYS else "rigid"))
        if not isinstance(preset, str) or preset not in PRESETS:
            raise unknown("preset", preset, PRESETS)
        return {**PRESETS[preset]["values"], **data, "preset": preset}

    @property
    def kind(self) -> Kind:
        return cast("Kind", PRESETS[self.preset]["kind"])

    @property
    def lame_lambda(self) -> float:
        """The first Lamé parameter, Pa."""
        return self.youngs_modulus * self.poisson_ratio / ((1 + self.poisson_ratio) * (1 - 2 * self.poisson_ratio))

    @property
    def lame_mu(self) -> float:
        """The second Lamé parameter, the shear modulus, Pa."""
        return self.youngs_modulus / (2 * (1 + self.poisson_ratio))
