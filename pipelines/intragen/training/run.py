"""A training run's folder: its recipe, its saved state, its log and its model."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from pickle import UnpicklingError

from accelerate import Accelerator
from safetensors import SafetensorError

from pipelines.arrays import Pixels
from pipelines.errors import InputError, JostleError
from pipelines.intragen.training.recipe import Recipe, read_recipe
from pipelines.media import write_png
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
        """Write the recipe, and drop what was logged or half saved after the saved step."""
        self._tidy()
        lines = self.log.read_text(encoding="utf-8").splitlines(keepends=True) if self.log.exists() else []
        step = self.saved_step
        kept = [line for line in lines if line.endswith("\n") and json.loads(line)["step"] <= step]
        with staged(self.folder) as scratch:
            (scratch / self.log.name).write_text("".join(kept), encoding="utf-8")
            (scratch / self.recipe.name).write_text(recipe.model_dump_json(indent=2) + "\n", encoding="utf-8")

    def keep_grid(self, step: int, pixels: Pixels) -> None:
        with staged(self.folder) as scratch:
            write_png(scratch / self.grid(step).name, pixels)

    def note(self, record: dict[str, float | None]) -> None:
        with self.writing(), self.log.open("a", encoding="utf-8") as log:
            log.write(json.dumps(record) + "\n")

    def save(self, accelerator: Accelerator, step: int) -> None:
        """A kill at any moment leaves the old state or the new one."""
        try:
            with self.writing():
                accelerator.save_state(str(self._draft))
                accelerator.wait_for_everyone()
                if accelerator.is_main_process:
                    for file in self._draft.iterdir():  # Or a power cut could take both states.
                        with file.open("r+b") as stream:
                            os.fsync(stream.fileno())
                    self._draft.rename(self._state(step))
        finally:
            if accelerator.is_main_process:
                self._tidy()

    def load(self, accelerator: Accelerator) -> None:
        state = self._state(self.saved_step)
        try:
            accelerator.load_state(str(state))
        except (OSError, RuntimeError, EOFError, UnpicklingError, SafetensorError) as error:
            raise InputError(
                f"{state}: cannot resume from this state ({type(error).__name__}); train into a new folder, with "
                f"--from {self.model}"
            ) from error

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Torch and safetensors report a full disk with errors of their own."""
        try:
            yield
        except (OSError, RuntimeError, SafetensorError) as error:
            raise JostleError(
                f"{self.folder}: cannot save the run ({type(error).__name__}); check the disk's space and access, "
                "and resume with the same command"
            ) from error

    def _tidy(self) -> None:
        for folder in [self._draft, *sorted(self._states())[:-1]]:
            shutil.rmtree(folder, ignore_errors=True)

    @property
    def _draft(self) -> Path:
        return self.folder / "saving"

    def _state(self, step: int) -> Path:
        return self.folder / f"state-{step:07}"

    def _states(self) -> list[Path]:
        return list(self.folder.glob("state-" + "[0-9]" * 7))
