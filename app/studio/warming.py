"""Gets the slow starters ready in the background, while the visitor chooses a photo."""

import threading
from contextlib import suppress
from functools import cache
from importlib import import_module

import numpy as np

from app.studio.job import Job
from app.studio.jobs import Runner
from app.studio.stopping import check_between_layers
from app.studio.workspace import Workspace
from pipelines import job, worker
from pipelines.errors import JostleError
from pipelines.media import write_png
from pipelines.scene import parse_scene
from pipelines.scratch import temporary_folder

LOADING = threading.RLock()
"""Held while a model or its libraries load, which two threads cannot do at once."""


@cache
def warm_up(runner: Runner) -> None:
    worker.start()
    with suppress(JostleError):  # The queue is full, so the worker is warm.
        runner.start(Workspace("nobody"), _rehearse)
    threading.Thread(target=import_models, daemon=True).start()


def import_models(*modules: str) -> None:
    """Import torch, and then these modules."""
    with LOADING:
        # By the same way in as every click. Two threads that enter torch by different modules break its import.
        for module in ("pipelines.perception.cutouts.sam", *modules):
            import_module(module)
        check_between_layers()


def _rehearse(rehearsal: Job) -> None:
    """Render a tiny scene, so that the worker has its kernels compiled and loaded for the first real one."""
    with temporary_folder() as folder:
        disc = np.hypot(*(np.indices((96, 96)) - 48)) < 20
        noise = np.random.default_rng().integers(100, 140, (96, 96, 3), np.uint8)  # New, so that no cache answers.
        write_png(folder / "photo.png", noise)
        write_png(folder / "disc.png", disc)
        held = {"select": {"mask": "disc.png"}, "path": [[48, 48], [50, 48]]}
        soft = {"image": "photo.png", "select": {"mask": "disc.png"}, "at": [48, 14], "material": "jelly"}
        scene = parse_scene({"background": "photo.png", "frames": 3, "objects": [held, soft]}, folder=folder)
        for _ in job.perform(scene, on_event=rehearsal.report):
            pass
