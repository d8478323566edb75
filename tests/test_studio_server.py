"""The studio's server without a browser: what a visitor can reach, and what it keeps."""

import io
import os
import time
from contextlib import closing

import numpy as np
import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from app.studio.api import make_api
from app.studio.floor import floor_grid
from app.studio.gallery import Gallery
from app.studio.jobs import Runner
from app.studio.takes import FrameStore
from app.studio.workspace import DAY_SECONDS, KEPT_DAYS, Workspace, inside, plain_name, sweep
from pipelines import worker
from pipelines.examples import EXAMPLES
from pipelines.motion.consent import Question, ask
from pipelines.scene import Scene


@pytest.fixture(scope="module")
def runner():
    with closing(Runner()) as running:
        yield running


@pytest.fixture(scope="module")
def client(runner):
    with closing(Gallery([])) as gallery:
        yield TestClient(make_api(gallery, runner))


def arrive(client, shade):
    """A new visitor's address, and the name of a picture of theirs."""
    home = f"/visitors/{client.post('/visit', json={'token': ''}).json()['token']}"
    file = io.BytesIO()
    Image.new("LA", (32, 32), (shade, 200)).save(file, "png")
    return home, client.post(f"{home}/pictures?name=my photo.png", content=file.getvalue()).json()


def test_a_scene_can_name_only_its_visitors_files(client, tmp_path):
    (home, mine), (their_home, theirs) = arrive(client, 1), arrive(client, 2)
    Image.new("L", (32, 32), 255).save(tmp_path / "private.png")
    beside = f"../../{their_home.split('/')[-1]}/pictures/{theirs}"
    for name in (theirs, beside, str(tmp_path / "private.png"), str(tmp_path / "absent.png"), "..", ["x"]):
        scenes = [
            {"background": name, "objects": [{}]},
            {"background": mine, "clean_background": name, "objects": [{}]},
            {"background": mine, "objects": [{"image": name}]},
            {"background": mine, "objects": [{"parts": [{"select": {"mask": name}}]}]},
            {"background": mine, "objects": [{}], "in_front": [{"mask": name}]},
        ]
        answers = [client.post(f"{home}/project/save", json={"scene": scene}) for scene in scenes]
        answers.append(client.post(f"{home}/pictures/{mine}/sprite", json={"selections": [{"mask": name}]}))
        assert all(answer.status_code == 400 and "not among your" in answer.json()["error"] for answer in answers)
    assert client.get(f"{home}/pictures/{theirs}/shown").status_code == 400
    assert client.get(f"{their_home}/pictures/{theirs}/shown").status_code == 200


def test_jobs_and_downloads_belong_to_their_visitor(client, runner):
    (home, mine), (other_home, _) = arrive(client, 3), arrive(client, 3)
    saved = client.post(f"{home}/project/save", json={"scene": {"background": mine, "objects": [{}]}}).json()
    job = runner.start(Workspace.of(home.split("/")[-1]), lambda _: None)
    for path in (f"downloads/{saved}", f"jobs/{job}"):
        assert [client.get(f"{start}/{path}").status_code for start in (home, other_home)] == [200, 400]
    assert client.post(f"{other_home}/jobs/{job}/cancel").status_code == 400
    assert client.post("/visit", json={"token": "0" * 32}).json()["token"] != "0" * 32, "tokens are not chosen"


def test_a_bad_scene_is_refused_in_words_without_the_servers_folders(client):
    home, mine = arrive(client, 4)
    answer = client.post(f"{home}/jobs/render", json={"scene": {"background": mine, "objects": [{"material": "jely"}]}})
    assert "did you mean 'jelly'" in answer.json()["error"]
    answer = client.post(f"{home}/project/open?name=a.jostle", content=b"no zip")
    assert answer.json()["error"].startswith("a.jostle: not a Jostle project")


def test_there_are_six_examples_and_one_opens_as_a_scene_of_the_visitors_own(client):
    home, _ = arrive(client, 5)
    assert len(EXAMPLES) >= 6
    data = client.post(f"{home}/examples/{list(EXAMPLES).index('coins')}").json()
    assert Workspace.of(home.split("/")[-1]).scene(data).prompt == EXAMPLES["coins"]
    assert client.post(f"{home}/examples/-1").status_code == 400


def test_cancel_ends_a_job_that_sends_no_events(runner):
    def work(job):
        for _ in worker.stream("worker_jobs:stuck"):
            job.report(None)
            started.append(True)

    started, owner = [], Workspace.resume("")
    job = runner.job(owner, runner.start(owner, work))
    while not (started or job.over):
        time.sleep(0.05)
    runner.cancel(job)
    deadline = time.monotonic() + 20
    while not job.over and time.monotonic() < deadline:
        time.sleep(0.05)
    assert job.state == "cancelled"


def test_only_folders_that_are_long_unused_are_swept():
    old, recent, resumed = (Workspace.resume("") for _ in range(3))
    for workspace, days in ((old, KEPT_DAYS + 1), (recent, KEPT_DAYS - 1), (resumed, KEPT_DAYS + 1)):
        os.utime(workspace.folder, (time.time() - days * DAY_SECONDS,) * 2)
    assert Workspace.resume(resumed.token) == resumed
    sweep()
    assert [workspace.folder.exists() for workspace in (old, recent, resumed)] == [False, True, True]


@given(st.text())
def test_any_uploads_name_becomes_one_that_can_be_asked_for(tmp_path_factory, name):
    folder = tmp_path_factory.mktemp("names")
    (folder / plain_name(name)).touch()
    assert [inside(folder, plain_name(name))] == list(folder.iterdir())


@given(arrays(np.uint8, (3, 5, 7, 3)))
def test_stored_frames_come_back_exactly(tmp_path_factory, frames):
    store = FrameStore(tmp_path_factory.mktemp("take") / "frames")
    for frame in frames:
        store.add(frame)
    assert np.array_equal([store.read(index) for index in range(3)], frames)


@given(view=st.integers(0, 75), horizon=st.integers(-500, 300), crop=st.sampled_from([None, (100, 50, 700, 550)]))
def test_the_floor_grid_meets_its_handles(view, horizon, crop):
    scene = Scene(background="a.png", objects=[{}], view=view, crop=crop, ground={"y": 450, "horizon": horizon})
    grid = floor_grid(scene, (800, 600))
    assert np.allclose([grid["y"], grid["horizon"]], [450, horizon], atol=0.5)
    assert np.min(np.array(grid["lines"])[:, 1::2]) > horizon


def test_a_job_goes_on_only_once_its_own_question_is_agreed_to(runner, monkeypatch):
    def work(_):
        for kind in ("time", "download"):
            ask(Question(kind, 1, "It takes a while"))
            agreed.append(kind)

    def asked():
        while not (job.over or job.status(0)["question"]):
            time.sleep(0.01)
        return job.status(0)["question"]["kind"]

    monkeypatch.delenv("JOSTLE_YES", raising=False)
    agreed, owner = [], Workspace.resume("")
    job = runner.job(owner, runner.start(owner, work))
    assert asked() == "time"
    job.agree("time")
    assert asked() == "download"
    job.agree("time")  # A second click on the first dialog.
    runner.cancel(job)
    while not job.over:
        time.sleep(0.01)
    assert (job.state, agreed) == ("cancelled", ["time"])


def test_only_the_owner_names_a_model_or_a_server(client, monkeypatch):
    home, mine = arrive(client, 6)
    scene = {"background": mine, "objects": [{"name": "ball", "image": mine}]}
    monkeypatch.delenv("JOSTLE_HOSTED_MODEL", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "a key is no consent")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://localhost:1/secret/v1")
    assert client.post("/visit", json={"token": ""}).json()["hosted"] is None
    for route in ("plan", "render"):
        asked = {"scene": scene, "subject": "ball", "hosted": True, "model": "mine"}
        assert "no hosted planner" in client.post(f"{home}/jobs/{route}", json=asked).json()["error"]
    assert client.post(f"{home}/jobs/fit", json={"scene": scene, "name": "ball", "backbone": "a/b"}).status_code == 422
    answer = client.post(f"{home}/jobs/fit", json={"scene": scene, "name": "ball", "video": f"../pictures/{mine}"})
    assert "not among your" in answer.json()["error"]

    monkeypatch.setenv("JOSTLE_HOSTED_MODEL", "theirs")
    assert client.post("/visit", json={"token": ""}).json()["hosted"] == {"model": "theirs", "host": "localhost"}
