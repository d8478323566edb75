"""Never save the files in tests/data again: they stand for the projects that users already have."""

import json
import zipfile
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from pydantic import BaseModel

from pipelines import job
from pipelines.media import read_mask, read_picture
from pipelines.media.clips import Clip
from pipelines.scene import Scene, load_scene
from pipelines.scene.track_files import read_tracks

DATA = Path(__file__).parent / "data"
PROJECTS = sorted(DATA.glob("format-1*.jostle"))


def keys_of(kind):
    if not (isinstance(kind, type) and issubclass(kind, BaseModel)):
        return set().union(*map(keys_of, get_args(kind)))
    inner = (keys_of(field.annotation) for field in kind.model_fields.values())
    return {(kind.__name__, key) for key in kind.model_fields}.union(*inner)


def keys_read(value, stored):
    """Checks on the way that every stored value is in the scene as it was written."""
    if isinstance(stored, dict):
        inner = (keys_read(getattr(value, key), stored[key]) for key in stored)
        return {(type(value).__name__, key) for key in stored}.union(*inner)
    if isinstance(stored, list):
        return set().union(*(keys_read(*pair) for pair in zip(value, stored, strict=True)))
    assert (value.name if isinstance(value, Path) else value) == stored
    return set()


def test_every_key_is_in_a_kept_project_and_reads_as_it_was_written():
    read = set()
    for file in PROJECTS:
        with zipfile.ZipFile(file) as archive:
            read |= keys_read(load_scene(file), json.loads(archive.read("scene.json")))
    assert keys_of(Scene) == read, "a new key needs a new file in tests/data"


def test_the_keys_mean_what_they_did():
    scene = load_scene(DATA / "format-1.jostle")
    ball, block = scene.objects
    assert (scene.pitch_degrees, block.material.kind, block.after) == (10, "rigid", "hold")
    assert scene.timed_path(ball).tolist() == [[0, 12, 33], [0.1, 22, 33]]
    assert (read_picture(scene.background).shape, read_picture(ball.image).shape) == ((48, 64, 3), (16, 16, 4))
    assert read_mask(block.select.mask).sum() == 144


@pytest.mark.parametrize(
    ("name", "size", "start"),
    [
        ("format-1", (64, 48), (12, 33)),
        ("format-1-physics", (128, 80), (21, 55)),
        ("format-1-intragen", (96, 64), None),
    ],
)
def test_a_kept_project_renders(tmp_path, name, size, start):
    scene = load_scene(DATA / f"{name}.jostle")
    result = job.render(scene, tmp_path)
    clip, tracks = Clip.open(result.video), read_tracks(result.tracks)
    assert (clip.size, clip.count, tracks.ids) == (size, scene.frames, tuple(item.name for item in scene.objects))
    assert np.std(next(clip.frames())) > 10
    if start:
        assert tracks.tracks[0].points[0] == pytest.approx(start, abs=1)
        assert tracks.tracks[0].points[-1][0] > start[0] + 5
