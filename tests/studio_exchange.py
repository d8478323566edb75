"""Files that come and go: projects and tracks. Collected by test_studio.py."""

import json
import re

import numpy as np
from playwright.sync_api import expect
from studio_photo import RED

from pipelines.scene.project import open_project


def test_a_project_opens_elsewhere_with_every_key_that_it_had(open_scene, visit, tmp_path):
    ball = {"strings": [{"at": [150, 90], "to": [150, 0], "length": 120, "visible": False}], "path": [[1, 2], [30, 4]]}
    visitor = open_scene(ball | {"material": {"preset": "sand", "strength": 0}}, seed=2**63 + 1, prompt="x", fps=23.976)
    visitor.press("ball")
    visitor.type("Name", "constructor")
    saved = visitor.download("Save", tmp_path)

    other = visit()
    other.give("Open", saved)
    again = open_project(other.download("Save", tmp_path), tmp_path / "again")
    given = open_project(tmp_path / "given.jostle", tmp_path / "given")
    expected = given.model_dump_json().replace('"ball"', '"constructor"').replace("given", "again")
    assert json.loads(re.sub(r"[0-9a-f]{16}-", "", again.model_dump_json())) == json.loads(expected)


def test_a_path_offers_what_it_crosses_and_tracks_go_out_and_in(open_scene, tmp_path):
    visitor = open_scene()
    visitor.press("Path")
    visitor.drag((150, 100), RED)
    visitor.press("Select it")
    visitor.settle()
    assert np.allclose(visitor.scene()["objects"][1]["select"]["point"], RED, atol=30)

    visitor.press("Tracks")
    file = visitor.download(visitor.page.get_by_role("button", name="kjnodes"), tmp_path)
    visitor.press("ball")
    visitor.press("Remove the path")
    visitor.press("Tracks")
    visitor.give("Import tracks…", file)
    expect(visitor.page.get_by_text("does not say its picture's size")).to_be_visible()
    visitor.press("Import")
    expect(visitor.page.get_by_text("1 of 1 tracks became paths")).to_be_visible()
    path = np.array(visitor.scene()["objects"][0]["path"])
    assert np.allclose(path[[0, -1], 1:], [(150, 100), RED], atol=1.5)


def test_a_file_that_is_no_picture_is_named(visit):
    visitor = visit()
    visitor.give("Choose a photo", {"name": "notes.png", "mimeType": "image/png", "buffer": b"no"})
    expect(visitor.page.get_by_role("alert")).to_contain_text("notes.png: not a picture")
    assert "400" in visitor.faults.pop(), "the browser logs the refusal"
