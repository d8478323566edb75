"""Training at a toy size: it learns, resumes exactly, fine-tunes, and shares the work between processes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from pipelines.datasets import open_dataset
from pipelines.datasets.making import simulate_dataset
from pipelines.datasets.synthetic import Recipe as DataRecipe
from pipelines.errors import InputError, JostleError
from pipelines.intragen.checkpoint import SHIPPED, load_model, read_label
from pipelines.intragen.model import Model
from pipelines.intragen.training.lessons import Lessons
from pipelines.intragen.training.recipe import Recipe, read_recipe
from pipelines.intragen.training.run import Run
from pipelines.intragen.training.trainer import Trainer, make_accelerator, train
from pipelines.parallel import Workers

TOY = Recipe.model_validate(
    {
        "model": {"width": 16, "heads": 2, "layers": 1, "layouts": 2, "steps": 1},
        "batch": {"clips": 1, "frames": 2, "crop": 32, "casts": 1, "sceneries": 1},
        "steps": 6,
        "dense_steps": 2,
        "vae_steps": 2,
        "warmup_steps": 0,
        "held_out": 1,
        "save_every": 2,
    }
)


def changed(recipe=TOY, **settings):
    return recipe.model_copy(update=settings)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    list(simulate_dataset(folder, DataRecipe(size=(64, 64), frames=4), 3, Workers(1)))
    return folder


@pytest.fixture(scope="module")
def data(folder):
    return open_dataset(folder)


@pytest.fixture(scope="module")
def finished(data, tmp_path_factory):
    return Run(train(TOY, data, tmp_path_factory.mktemp("run")).parent)


def same(first, second):
    first, second = load_file(first), load_file(second)
    return first.keys() == second.keys() and all(first[name].equal(second[name]) for name in first)


def test_a_run_leaves_a_model_a_grid_and_a_validation_score(finished):
    assert load_model(finished.model).shape.size == (64, 64)
    assert finished.grid(6).is_file()
    assert "mtem_percent" in json.loads(finished.log.read_text().splitlines()[-1])


def test_a_run_that_dies_while_saving_resumes_to_the_same_weights(data, finished, tmp_path, monkeypatch):
    rename = Path.rename

    def die_at_step_4(path, target):
        if target.name.endswith("4"):
            raise KeyboardInterrupt
        return rename(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", die_at_step_4)
        with pytest.raises(KeyboardInterrupt):
            train(TOY, data, tmp_path)
    assert not same(Run(tmp_path).model, finished.model)
    assert same(train(TOY, data, tmp_path), finished.model)


def test_a_folder_is_refused_if_training_would_spoil_it(data, finished, tmp_path):
    with pytest.raises(InputError, match="another seed"):
        train(changed(seed=1), data, finished.folder)
    (tmp_path / "model.safetensors").write_text("mine")
    with pytest.raises(InputError, match="would replace"):
        train(TOY, data, tmp_path)
    assert (tmp_path / "model.safetensors").read_text() == "mine"


def test_fine_tuning_starts_from_the_checkpoint_at_the_new_size(data, tmp_path):
    tuned = train(changed(steps=1, held_out=0, learning_rate=1e-4), data, tmp_path, start=SHIPPED)
    assert read_label(tuned).architecture.size == (64, 64)
    before, after = (load_file(file)["transformer.head.mix.weight"].float() for file in (SHIPPED, tuned))
    assert 0 < (before - after).norm() < 0.01 * before.norm()


@pytest.mark.parametrize("settings", [{}, {"optimizer": "adamw", "recompute": True}])
def test_steps_on_one_lesson_lower_its_loss(data, settings):
    recipe = changed(steps=100, learning_rate=0.01, **settings)
    model = Model(recipe.model.model_copy(update={"size": data.size}), torch.device("cpu"))
    lessons = Lessons(data, recipe, model.shape, token_pixels=model.token_pixels, process=0)[3]
    trainer = Trainer(recipe, model, make_accelerator(recipe))
    losses = np.array([list(trainer.step(3, lessons).values()) for _ in range(15)])
    assert (losses[-1] < 0.95 * losses[0]).all()


def test_the_paper_configuration_steps_on_its_pretrained_vae_when_narrowed(data):
    recipe = changed(read_recipe("paper"), held_out=0)
    assert (recipe.model.width, recipe.model.layers, recipe.dense_steps) == (1152, 28, 12_000)
    narrow = {"size": (32, 32), "width": 32, "layers": 1, "text_encoder": TOY.model.text_encoder}
    model = Model(recipe.model.model_copy(update=narrow), torch.device("cpu"))
    lessons = Lessons(data, recipe, model.shape, token_pixels=model.token_pixels, process=0)[0]
    assert np.isfinite(Trainer(recipe, model, make_accelerator(recipe)).step(0, lessons)["video"])
    assert model.transformer.head.out.weight.any()


def test_two_processes_in_mixed_precision_train_one_model(folder, finished, tmp_path):
    (tmp_path / "toy.json").write_text(changed(steps=2, held_out=0, precision="bf16").model_dump_json())
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    launch += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    command = ["-m", "app", "train", folder, "-o", tmp_path / "run", "--config", tmp_path / "toy.json"]
    done = subprocess.run(
        [*launch, *command], cwd=Path(__file__).parents[1], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert read_label(Run(tmp_path / "run").model).steps == 2
    assert len(list((tmp_path / "run").glob("state-*/random_states_*"))) == 2


def test_a_full_disk_keeps_the_last_state_and_the_run_resumes(data, finished, tmp_path, monkeypatch):
    def fill(*_):
        raise RuntimeError("PytorchStreamWriter failed writing file")

    def after_the_first_save(trainer, step, tasks):
        if step == TOY.save_every:
            patch.setattr(torch, "save", fill)
        return usual(trainer, step, tasks)

    usual = Trainer.step
    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "step", after_the_first_save)
        with pytest.raises(JostleError, match=r"cannot save the run.*same command"):
            train(TOY, data, tmp_path)
    assert [path.name for path in tmp_path.iterdir() if path.is_dir()] == ["state-0000002"]
    assert train(TOY, data, tmp_path).read_bytes() == finished.model.read_bytes()


class Doomed(Lessons):
    def __getitem__(self, step):
        os._exit(1)


def test_a_dead_loader_is_named(data, tmp_path, monkeypatch):
    monkeypatch.setattr("pipelines.intragen.training.trainer.Lessons", Doomed)
    with pytest.raises(JostleError, match="loads clips died"):
        train(changed(loaders=1), data, tmp_path)
