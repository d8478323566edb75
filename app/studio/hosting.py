"""Whom the studio serves, and what its owner allows them."""

import os
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Hosting:
    public: bool = False
    """Visitors are strangers. Otherwise the only visitor is the owner, at this computer."""

    @classmethod
    def from_environment(cls) -> Self:
        return cls(public=bool(os.environ.get("SPACE_ID")) or os.environ.get("JOSTLE_PUBLIC") == "1")
