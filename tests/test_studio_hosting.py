"""What the owner of a public studio allows, and how its disk is kept."""

import os
import time

import numpy as np
import pytest
from PIL import Image
from studio_client import Guest, encoded, in_process, until

from app.studio import jobs
from app.studio.disk import sweep
from app.studio.hosting import Hosting
from app.studio.plans import require_local_model
from app.studio.workspace import Workspace
from pipelines.cache import cache_folder, cached, fingerprint
from pipelines.errors import InputError

HOUR = 3600


@pytest.fixture(scope="module")
def studio():
    with in_process() as running:
        yield running


@pytest.fixture
def guest(studio, monkeypatch, tmp_path):
    """Of a public studio whose disk is empty."""
    monkeypatch.setenv("JOSTLE_PUBLIC", "1")
    monkeypatch.setenv("JOSTLE_CACHE", str(tmp_path))
    sweep()
    return Guest(studio[0])


def age(path, hours):
    os.utime(path, (time.time() - hours * HOUR,) * 2)


def noise(seed):
    """A picture of 0.3 MB."""
    return encoded(Image.fromarray(np.random.default_rng(seed).integers(0, 256, (316, 316, 3), np.uint8)))


def test_only_the_owner_names_a_model_or_a_server_or_lets_the_key_be_spent(studio, guest, monkeypatch):
    picture = guest.add_picture()
    scene = {"background": picture, "objects": [{"name": "ball", "image": picture}]}

    def refusals():
        asked = {"scene": scene, "subject": "ball", "hosted": True, "model": "mine"}
        return [guest.post(f"jobs/{route}", **asked).json()["error"] for route in ("plan", "render")]

    monkeypatch.delenv("JOSTLE_HOSTED_MODEL", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "a key is no consent")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://localhost:1/secret/v1")
    assert all("no hosted planner" in refusal for refusal in refusals())
    monkeypatch.setenv("JOSTLE_HOSTED_MODEL", "theirs")
    assert all("JOSTLE_ALLOW_HOSTED=1" in refusal for refusal in refusals())
    assert Guest(studio[0]).offered["hosted"] is None
    monkeypatch.setenv("JOSTLE_ALLOW_HOSTED", "1")
    assert Guest(studio[0]).offered["hosted"] == {"model": "theirs", "host": "localhost"}

    assert guest.post("jobs/fit", scene=scene, name="ball", backbone="a/b").status_code == 422
    assert "does not offer svd" in guest.post("jobs/fit", scene=scene, name="ball", backbone="svd").json()["error"]
    monkeypatch.setenv("JOSTLE_ALLOW_BACKBONES", "SVD")
    assert Guest(studio[0]).offered["allowedBackbones"] == ["svd", "intragen"]


@pytest.mark.parametrize(
    ("keys", "words", "variable", "value"),
    [
        ({"frames": 901}, "901 frames are more", "JOSTLE_MAX_FRAMES", "inf"),
        ({"size": [3840, 2160]}, "3840x2160 is more", "JOSTLE_MAX_MEGAPIXELS", "8.3"),
        ({"objects": [{}] * 51}, "objects: 51 are more", "JOSTLE_MAX_OBJECTS", "51"),
        ({"engine": "motion", "motion": {"backbone": "wan"}}, "not offer wan", "JOSTLE_ALLOW_BACKBONES", "svd, wan"),
    ],
)
def test_a_costly_scene_can_be_saved_and_runs_only_if_the_owner_says(guest, monkeypatch, keys, words, variable, value):
    scene = {"background": guest.add_picture(), "objects": [{}]} | keys
    assert words in guest.post("jobs/render", scene=scene).json()["error"]
    assert guest.post("project/save", scene=scene).status_code == 200
    with monkeypatch.context() as patch:
        patch.delenv("JOSTLE_PUBLIC")
        guest.workspace.scene(scene)
    monkeypatch.setenv(variable, value)
    guest.workspace.scene(scene)


def test_a_small_file_of_a_huge_picture_is_refused(guest):
    answer = guest.send("pictures", encoded(Image.new("1", (9000, 8000))), name="huge.png")
    assert answer.json()["error"].startswith("huge.png: 9000x8000 is more than this studio's 70 megapixels")
    assert not list(guest.workspace.pictures.iterdir())


@pytest.mark.parametrize(("variable", "value"), [("MAX_QUEUE", "many"), ("MAX_DISK_MB", "0"), ("ALLOW_BACKBONES", "a")])
def test_a_wrong_setting_is_named_at_the_start(monkeypatch, variable, value):
    monkeypatch.setenv(f"JOSTLE_{variable}", value)
    with pytest.raises(InputError, match=variable):
        jobs.Runner()


def test_a_visitors_disk_is_bounded_even_while_a_job_writes(studio, guest, monkeypatch):
    def fill(job):
        (job.owner.imports / "large").write_bytes(bytes(1_000_000))
        until(lambda: job.report(None))

    monkeypatch.setenv("JOSTLE_MAX_VISITOR_MB", "0.8")
    answers = [guest.send("pictures", noise(seed), name="a.png") for seed in range(3)]
    assert [answer.status_code for answer in answers] == [200, 200, 507]
    *_, last = guest.watch(studio[1].start(guest.workspace, fill))
    assert "the 0.8 MB that this studio keeps" in last["error"]
    scene = {"background": answers[0].json(), "objects": [{}]}
    assert guest.post("jobs/render", scene=scene).status_code == 507
    for _ in range(3):
        assert guest.post("project/save", scene=scene).status_code == 200, "the work can still be saved"
    assert len(list(guest.workspace.downloads.iterdir())) == 1
    assert Guest(studio[0]).send("pictures", noise(0), name="a.png").status_code == 200


def test_on_a_crowded_disk_whoever_has_been_away_longest_gives_way(studio, guest, monkeypatch):
    monkeypatch.setenv("JOSTLE_MAX_DISK_MB", "1.25")
    guests = [Guest(studio[0]) for _ in range(3)]
    folders = [each.workspace.folder for each in guests]
    assert [each.send("pictures", noise(0), name="a.png").status_code for each in guests] == [200] * 3
    sweep()
    assert "no room" in guest.send("pictures", noise(0), name="a.png").json()["error"]
    for folder, hours in zip(folders, (1, 2, 0), strict=True):
        age(folder, hours)
    sweep()
    assert [folder.exists() for folder in folders] == [True, False, True]
    assert guest.send("pictures", noise(0), name="a.png").status_code == 200


@pytest.mark.parametrize(("public", "hours"), [("1", 6), ("", 30 * 24)])
def test_only_what_is_long_unused_is_swept(guest, monkeypatch, public, hours):
    monkeypatch.setenv("JOSTLE_PUBLIC", public)
    assert Hosting.from_environment().limits.idle_hours == hours
    old, recent, back = (Workspace.resume("") for _ in range(3))
    for name in ("old", "recent"):
        cached("masks", fingerprint(name), lambda: {"mask": np.zeros(1)})
    masks = [cache_folder() / "masks" / f"{name}.npz" for name in (fingerprint("old"), fingerprint("recent"), "own")]
    masks[2].touch()
    leftovers = [recent.takes / "unfinished", recent.folder / "scratch", recent.downloads / "fetched"]
    for folder in leftovers:
        folder.mkdir()
    for path in (old.folder, back.folder, masks[0], masks[2], *leftovers[:2]):
        age(path, hours + 1)
    for path in (recent.folder, recent.pictures, masks[1], leftovers[2]):
        age(path, hours - 1)
    assert Workspace.of(back.token) == back
    sweep()
    assert not any(path.exists() for path in (old.folder, masks[0], *leftovers))
    assert all(path.exists() for path in (recent.pictures, back.folder, *masks[1:]))


def test_sweeping_goes_on_while_the_server_runs_and_spares_a_visitor_whose_job_does(guest, monkeypatch):
    monkeypatch.setattr(jobs, "SWEEP_SECONDS", 0.02)
    idle, busy = guest.workspace, Workspace.resume("")
    with in_process() as (_, runner):
        job = runner.job(busy, runner.start(busy, lambda job: until(lambda: job.report(None))))
        time.sleep(0.1)
        for workspace in (busy, idle):
            age(workspace.folder, 7)
        until(lambda: not idle.folder.exists())
        assert busy.folder.exists()
        runner.cancel(job)
        until(lambda: not busy.folder.exists())


def test_a_stranger_begins_the_planners_download_only_if_the_owner_says(guest, monkeypatch):
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    with pytest.raises(InputError, match="JOSTLE_ALLOW_DOWNLOADS"):
        require_local_model()
    monkeypatch.setenv("JOSTLE_ALLOW_DOWNLOADS", "1")
    require_local_model()
