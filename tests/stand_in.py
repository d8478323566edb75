"""An engine that costs nothing, for tests of what happens around an engine. Other processes can import it too."""

import json
import os
from unittest import mock

import numpy as np

from pipelines import job, parcels
from pipelines.events import Frame, Summary
from pipelines.media import read_picture, write_png

CRASH, BUG = 13, 14
"""Seeds."""


def scene_file(file, **changes):
    file.parent.mkdir(parents=True, exist_ok=True)
    if not (file.parent / "photo.png").exists():
        write_png(file.parent / "photo.png", np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8))
    scene = {"background": "photo.png", "frames": 3, "objects": [{"name": "it", "select": {"point": [5, 5]}}]}
    file.write_text(json.dumps(scene | changes), encoding="utf-8")
    return file


def perform(scene, *, midway=lambda: None, **_):
    if scene.seed == CRASH:
        os._exit(3)
    if scene.seed == BUG:
        raise ZeroDivisionError("a bug")
    for number in range(scene.frames):
        yield Frame(read_picture(scene.background), {"it": (scene.seed, number)}, 0)
        if number == 1:
            midway()
    yield Summary("cpu", {})


def render_parcel(parcel, **options):
    with mock.patch.object(job, "perform", perform):
        return parcels.render_parcel(parcel, **options)
