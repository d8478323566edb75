"""A training run's folder: its recipe, its saved state, its log and its model."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from accelerate import Accelerator

from pipelines.errors import InputError
from pipelines.intragen.training.recipe import Recipe, read_recipe
from pipelines.staging import staged

_FREE = {"steps", "loaders", "validate_every", "save_every", "recompute", "precision"}
"""Settings that may change when a run resumes."""


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def model(self) -> Path:
        return self.folder / "model.safetensors"

    @property
    def recipe(self) -> Path:
        return self.folder / "config.json"

    @property
    def log(self) -> Path:
        return self.folder / "log.jsonl"

    def grid(self, step: int) -> Path:
        return self.folder / f"samples-{step:07}.png"

    @property
    def saved_step(self) -> int:
        return max((int(state.name.removeprefix("state-")) for state in self._states()), default=0)

    def check(self, recipe: Recipe) -> None:
        """Refuse a folder whose contents this run would spoil."""
        if self.saved_step:
            before, now = (each.model_dump(exclude=_FREE) for each in (read_recipe(str(self.recipe)), recipe))
            if changed := [key for key in now if now[key] != before[key]]:
                raise InputError(
                    f"{self.folder}: its run has another {' and '.join(changed)}; resume it with its own config.json "
                    "and data, or train into a new folder"
                )
        elif self.model.exists() or (self.recipe.exists() and not self.log.exists()):
            raise InputError(f"{self.folder}: training would replace a model or config.json there; choose a new folder")

    def begin(self, recipe: Recipe) -> None:
        """Write the recipe, and drop what was logged after the saved step."""
        lines = self.log.read_text(encoding="utf-8").splitlines(keepends=True) if self.log.exists() else []
        step = self.saved_step
        kept = [line for line in lines if line.endswith("\n") and json.loads(line)["step"] <= step]
        with staged(self.folder) as scratch:
            (scratch / self.log.name).write_text("".join(kept), encoding="utf-8")
            (scratch / self.recipe.name).write_text(recipe.model_dump_json(indent=2) + "\n", encoding="utf-8")

    def note(self, record: dict[str, float | None]) -> None:
        with self.log.open("a", encoding="utf-8") as log:
            log.write(json.dumps(record) + "\n")

    def save(self, accelerator: Accelerator, step: int) -> None:
        """A kill at any moment leaves the old state or the new one."""
        accelerator.save_state(str(draft := self.folder / "saving"))
        accelerator.wait_for_everyone()
        if accelerator.is_main_process:
            older = self._states()
            draft.rename(self._state(step))
            for state in older:
                shutil.rmtree(state)

    def load(self, accelerator: Accelerator) -> None:
        accelerator.load_state(str(self._state(self.saved_step)))

    def _state(self, step: int) -> Path:
        return self.folder / f"state-{step:07}"

    def _states(self) -> list[Path]:
        return list(self.folder.glob("state-" + "[0-9]" * 7))
