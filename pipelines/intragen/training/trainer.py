"""The training loop."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from diffusers.training_utils import EMAModel
from torch.utils.data import DataLoader

from pipelines.datasets import Dataset
from pipelines.errors import InputError, JostleError
from pipelines.intragen.checkpoint import load_weights, read_label, save_model
from pipelines.intragen.model import Model
from pipelines.intragen.training.autoencoder import fit_vae
from pipelines.intragen.training.lessons import Lesson, Lessons
from pipelines.intragen.training.objective import Objective, Problem, learning_rate, optimizers
from pipelines.intragen.training.recipe import Recipe
from pipelines.intragen.training.run import Run
from pipelines.intragen.training.validation import validate
from pipelines.intragen.vae import SmallVae

Record = dict[str, float | None]
_LOG_EVERY = 50
_USUAL_CAPTIONS = 64


class Trainer:
    """A model and all that changes with it."""

    def __init__(self, recipe: Recipe, model: Model, accelerator: Accelerator) -> None:
        self._recipe, self._model, self._accelerator = recipe, model, accelerator
        model.transformer.recompute = recipe.recompute
        self._weights = list(model.transformer.parameters())
        self._objective, *self._optimizers = accelerator.prepare(
            Objective(model.transformer), *optimizers(model.transformer, recipe)
        )
        self.average = EMAModel(self._weights, decay=recipe.ema, foreach=True) if recipe.ema else None
        accelerator.register_for_checkpointing(model.vae if isinstance(model.vae, SmallVae) else torch.nn.Identity())
        if self.average:
            accelerator.register_for_checkpointing(self.average)

    def step(self, step: int, tasks: dict[str, list[Lesson]]) -> dict[str, float]:
        """Each task's loss."""
        seed = np.random.SeedSequence([self._recipe.seed, step, self._accelerator.process_index]).generate_state(1)
        random = torch.Generator().manual_seed(int(seed[0]))
        losses = self._objective([Problem.of(lessons, self._model, random) for lessons in tasks.values()])
        self._accelerator.backward(losses.sum())
        self._accelerator.clip_grad_norm_(self._weights, 1.0)
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = learning_rate(self._recipe, step)
            optimizer.step()
            optimizer.zero_grad()
        if self.average:
            self.average.step(self._weights)
        return dict(zip(tasks, losses.tolist(), strict=True))

    def with_average(self, use: Callable[[], object]) -> None:
        """Call `use` while the model has the averaged weights."""
        if self.average:
            self.average.store(self._weights)
            self.average.copy_to(self._weights)
        use()
        if self.average:
            self.average.restore(self._weights)


def make_accelerator(recipe: Recipe) -> Accelerator:
    precision: str = recipe.precision
    if precision == "auto":
        precision = "bf16" if torch.cuda.is_available() and torch.cuda.is_bf16_supported(False) else "no"
    return Accelerator(
        cpu=not torch.accelerator.is_available(),
        mixed_precision=precision,
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
    )


@contextmanager
def _naming_dead_loaders() -> Iterator[None]:
    """Torch raises this from a signal's handler, so it can come from any line of the loop."""
    try:
        yield
    except RuntimeError as error:
        if not str(error).startswith("DataLoader worker"):
            raise
        raise JostleError(
            "a process that loads clips died, perhaps for lack of memory; resume with fewer loaders in the config"
        ) from error


@_naming_dead_loaders()
def train(
    recipe: Recipe,
    data: Dataset,
    folder: Path,
    *,
    start: Path | None = None,
    on_record: Callable[[Record], object] = lambda _: None,
) -> Path:
    """Train into `folder`, or resume there, and return the model's file. `start` is a checkpoint to fine-tune."""
    run, shape = Run(folder), read_label(start).architecture if start else recipe.model
    shape = shape.model_copy(update={"size": data.size, "frames": data.frames, "fps": data.fps})
    recipe = recipe.model_copy(update={"model": shape})
    if len(data) <= recipe.held_out:
        raise InputError(f"the data set has {len(data)} clips, and {recipe.held_out} only validate; add more clips")
    run.check(recipe)
    accelerator, done = make_accelerator(recipe), run.saved_step
    main = accelerator.is_main_process
    accelerator.wait_for_everyone()
    if main:
        run.begin(recipe)

    torch.manual_seed(recipe.seed)
    model = Model(shape, accelerator.device)
    if start:
        load_weights(model, start)
    elif not done:
        words, present = model.text([data[n].captions[0] for n in range(min(len(data), _USUAL_CAPTIONS))])
        model.transformer.usual_word.copy_(words[present].mean(0))
        if isinstance(model.vae, SmallVae):
            fit_vae(model.vae, data, recipe)
    model.worlds = model.worlds.with_those_of(data)
    trainer = Trainer(recipe, model, accelerator)
    if done:
        run.load(accelerator)

    def tell(record: Record) -> None:
        run.note(record)
        on_record(record)

    def publish() -> None:
        with run.writing():
            save_model(model, run.model, steps=done)

    def judge() -> None:
        mtem, grid = validate(model, [data[len(data) - 1 - n] for n in range(recipe.held_out)])
        run.keep_grid(done, grid)
        tell({"step": done, "mtem_percent": mtem})

    lessons = Lessons(data, recipe, model.shape, token_pixels=model.token_pixels, process=accelerator.process_index)
    steps, recent, began = range(done, recipe.steps), [], time.perf_counter()
    loader = DataLoader(cast("Any", lessons), None, sampler=steps, num_workers=recipe.loaders)
    for step, tasks in zip(steps, loader, strict=True):
        recent.append(trainer.step(step, tasks))
        done, last = step + 1, step + 1 == recipe.steps
        if not math.isfinite(sum(recent[-1].values())) and accelerator.mixed_precision != "fp16":
            raise JostleError(f"the loss is not finite at step {done}; train again with a lower learning_rate")
        if main and (last or done % _LOG_EVERY == 0):
            losses = {task: round(float(np.mean([each[task] for each in recent])), 5) for task in tasks}
            tell({"step": done, **losses, "seconds_per_step": round((time.perf_counter() - began) / len(recent), 3)})
            recent, began = [], time.perf_counter()
        if main and recipe.held_out and (last or done % recipe.validate_every == 0):
            trainer.with_average(judge)
        if last or done % recipe.save_every == 0:
            run.save(accelerator, done)
            if main:
                trainer.with_average(publish)
    if main and not steps:  # A kill may have come between the last state and the last model.
        trainer.with_average(publish)
    accelerator.end_training()
    return run.model
