"""The named API through `gradio_client`, and everything else that Gradio would open."""

import json
import os
import socket
import threading
import time
import unicodedata
from concurrent.futures import CancelledError
from pathlib import Path
from types import SimpleNamespace

import gradio as gr
import httpx
import numpy as np
import pytest
from ball_clips import ball_clip
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError, ValidationError

from app.studio import endpoints, gradio_cache
from app.studio.hosting import Hosting
from app.studio.jobs import Runner
from app.studio.page import launched
from app.studio.workspace import Workspace
from components.players import widget
from pipelines.cache import cache_folder
from pipelines.events import Progress
from pipelines.media import read_picture, write_png
from pipelines.result import Result
from pipelines.scene import load_scene
from pipelines.scene.project import save_project

PHOTO, THING = "photos/my café: 1.png", unicodedata.normalize("NFD", "things\\Éclair.png")
SCENE = {"background": PHOTO, "frames": 3, "objects": [{"name": "thing", "image": THING, "at": [32, 20], "width": 16}]}


@pytest.fixture(scope="module")
def studio():
    """Gradio's two ways to fetch an address only note it, and no name but this computer's resolves."""
    fetched, resolve = [], socket.getaddrinfo

    async def note(address, *_, **__):
        fetched.append(address)
        raise OSError

    def only_loopback(host, *arguments, **options):
        assert host in {"127.0.0.1", b"127.0.0.1"}
        return resolve(host, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch, socket.create_server(("127.0.0.1", 0)) as listener:
        patch.setattr("gradio.processing_utils.async_ssrf_protected_download", note)
        patch.setattr("gradio.routes.secure_url_stream_response", note)
        patch.setattr(socket, "getaddrinfo", only_loopback)
        for name, value in {"GRADIO_TEMP_DIR": "", "no_proxy": "*", "HF_HUB_DISABLE_TELEMETRY": "1"}.items():
            patch.setenv(name, value)
        runner, bait = Runner(), f"http://127.0.0.1:{listener.getsockname()[1]}/x.png"
        patch.setattr("app.studio.page.Runner", lambda: runner)
        with launched([], port=None) as page, httpx.Client(base_url=page.local_url, timeout=60) as web:
            client = Client(page.local_url, verbose=False, download_files=False, analytics_enabled=False)
            yield SimpleNamespace(page=page, web=web, client=client, runner=runner, fetched=fetched, bait=bait)
            client.close()
            page.close(verbose=False)


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    folder, disc = tmp_path_factory.mktemp("pictures"), np.hypot(*(np.indices((32, 32)) - 16)) < 12
    write_png(photo := folder / "my café 1.png", np.full((64, 64, 3), 200, np.uint8))
    write_png(thing := folder / "éclair.PNG", np.dstack([disc, 0 * disc, 0 * disc, disc]).astype(np.uint8) * 255)
    return [handle_file(photo), handle_file(thing)]


@pytest.fixture
def scene_file(tmp_path):
    def write(data):
        (tmp_path / "my scene.json").write_text(json.dumps(data), encoding="utf-8")
        return handle_file(tmp_path / "my scene.json")

    return write


@pytest.fixture
def jobs(monkeypatch):
    """Each render notes its scene, and goes on until it is `let_go` or cancelled."""
    jobs = SimpleNamespace(scenes=[], ended=[], let_go=threading.Event())

    def render(scene, folder, *, on_event):
        jobs.scenes.append(scene)
        try:
            while not jobs.let_go.wait(0.02):
                on_event(Progress("Drawing", 1, 3))
        finally:
            jobs.ended.append(scene.seed)
        folder.mkdir()
        for file in Result(folder).files:
            file.write_text(str(scene.seed))
        return Result(folder)

    monkeypatch.setattr(endpoints, "render_scene", render)
    yield jobs
    jobs.let_go.set()


def soon(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def shown(call):
    return (call.status().progress_data or [SimpleNamespace(desc=None)])[0].desc


def join(studio, listener, data, session="session"):
    return studio.web.post("gradio_api/queue/join", json={"fn_index": listener, "data": data, "session_hash": session})


def as_file(path):
    return {"path": str(path), "url": str(path), "meta": {"_type": "gradio.FileData"}}


def uploaded(studio, name, content):
    return studio.web.post("gradio_api/upload", files={"files": (name, content)}).json()[0]


def test_four_endpoints_are_listed_and_no_other_can_be_called(studio):
    listed = studio.client.view_api(all_endpoints=True, print_info=False, return_format="dict")
    arguments = {
        name: [each["parameter_name"] + "?" * each["parameter_has_default"] for each in endpoint["parameters"]]
        for name, endpoint in listed["named_endpoints"].items()
    }
    assert arguments == {
        "/render": ["scene", "pictures?"],
        "/compose": ["foreground", "background", "prompt?"],
        "/generate": ["tracks", "prompt", "first_frame?", "seed?"],
        "/score": ["reference", "candidate"],
    }
    assert not listed["unnamed_endpoints"]
    assert sum(endpoint.is_valid for endpoint in studio.client.endpoints.values()) == 4


def test_a_scene_finds_its_pictures_by_name_and_leaves_nothing_behind(studio, pictures, scene_file):
    before = set(cache_folder().glob("studio/*"))
    video, still, tracks, report = studio.client.predict(scene_file(SCENE), pictures, api_name="/render")
    assert b"ftyp" in studio.web.get(video["url"]).content[:16]
    assert read_picture(Path(still["path"]))[..., 1].min() < 150
    assert studio.web.get(tracks["url"]).json()["tracks"][0]["points"][0] == pytest.approx([32, 20], abs=1)
    assert studio.web.get(report["url"]).json()["engine"] == "physics"
    assert set(cache_folder().glob("studio/*")) <= before


def test_a_project_is_rendered_and_is_a_reference(studio, pictures, scene_file, jobs, tmp_path):
    truth = ball_clip(tmp_path / "a ball.mp4", frames=8, size=(64, 64), balls=1, radius=0.12, speed=0.03)
    ball = {"select": {"point": truth.points[0, 0].tolist()}, "path": truth.points[0].tolist()}
    scene = scene_file({"background": pictures[0]["path"], "frames": 8, "seed": 5, "objects": [ball]})
    save_project(load_scene(scene["path"]), project := tmp_path / "ball.jostle")
    jobs.let_go.set()
    assert studio.web.get(studio.client.predict(handle_file(project), api_name="/render")[0]["url"]).text == "5"
    scores = studio.client.predict(handle_file(project), handle_file(tmp_path / "a ball.mp4"), api_name="/score")
    assert (scores["candidate"], scores["missed"]) == ("a ball.mp4", 0)
    assert scores["mtem_percent"] < 3


def test_a_scene_can_name_only_the_files_of_its_own_call(studio, pictures, scene_file, tmp_path):
    write_png(private := tmp_path / "private.png", np.zeros((32, 32, 3), np.uint8))
    theirs = uploaded(studio, "theirs.png", private.read_bytes())
    for name in (str(private), theirs, os.path.relpath(private, cache_folder() / "studio/x/pictures"), studio.bait):
        scene = scene_file(SCENE | {"background": name})
        for endpoint, second in (("/render", pictures), ("/score", scene)):
            with pytest.raises(AppError, match="not among this call's files"):
                studio.client.predict(scene, second, api_name=endpoint)


def test_bad_input_is_explained_without_the_servers_folders(studio, pictures, scene_file, tmp_path):
    (tmp_path / "cut.png").write_bytes(Path(pictures[0]["path"]).read_bytes()[:40])
    cut, twice = handle_file(tmp_path / "cut.png"), SCENE | {"clean_background": "other/my café 1.png"}
    for endpoint, arguments, words in (
        ("/render", lambda: [scene_file(SCENE | {"frames": 0}), pictures], "^frames: "),
        ("/render", lambda: [scene_file(twice), pictures], "several files are called"),
        ("/render", lambda: [None], "^no scene was given"),
        ("/render", lambda: ["scene.json"], "scene: should be one file, given as handle_file"),
        ("/render", lambda: [scene_file(SCENE), cut], "pictures: should be a list"),
        ("/compose", lambda: [cut, pictures[0]], r"^cut\.png: "),
        ("/generate", lambda: [cut, "pool"], r"^cut\.png: "),
        ("/generate", lambda: [cut, "pool", None, -1], "^seed: "),
        ("/score", lambda: [cut, cut], r"^cut\.png: "),
    ):
        with pytest.raises((AppError, ValidationError), match=words) as refusal:
            studio.client.predict(*arguments(), api_name=endpoint)
        assert str(cache_folder()) not in str(refusal.value)


def test_a_caller_sees_its_place_and_cancels_only_the_call_that_it_means(studio, pictures, scene_file, jobs):
    first = studio.client.submit(scene_file(SCENE | {"seed": 1}), pictures, api_name="/render")
    soon(lambda: shown(first) == "Drawing")
    second = studio.client.submit(scene_file(SCENE | {"seed": 2}), pictures, api_name="/render")
    soon(lambda: shown(second) == "Waiting: 1 ahead")
    first.cancel()
    soon(lambda: shown(second) == "Drawing")
    assert jobs.ended == [1]
    jobs.let_go.set()
    assert studio.web.get(second.result(60)[0]["url"]).text == "2"
    with pytest.raises((CancelledError, AppError)):
        first.result(60)


def test_a_full_queue_says_so(studio, pictures, scene_file, monkeypatch):
    monkeypatch.setenv("JOSTLE_MAX_QUEUE", "1")
    over = threading.Event()
    studio.runner.start(Workspace.resume(""), lambda _: over.wait(60))
    with pytest.raises(AppError, match="queue is full"):
        studio.client.predict(scene_file(SCENE), pictures, api_name="/render")
    over.set()


def test_the_owners_limits_hold_for_every_endpoint(studio, pictures, scene_file, monkeypatch, tmp_path):
    monkeypatch.setenv("JOSTLE_MAX_FRAMES", "2")
    truth = ball_clip(video := tmp_path / "ball.mp4", frames=3, size=(64, 64), balls=1)
    (tracks := tmp_path / "tracks.json").write_text(truth.as_tracks().model_dump_json())
    for endpoint, *arguments in (
        ("/render", scene_file(SCENE), pictures),
        ("/compose", *pictures),
        ("/generate", handle_file(tracks), "pool"),
        ("/score", handle_file(tracks), handle_file(video)),
    ):
        with pytest.raises(AppError, match="frames are more than this studio's 2"):
            studio.client.predict(*arguments, api_name=endpoint)


def test_a_stranger_cannot_begin_the_planners_download(studio, pictures, monkeypatch):
    monkeypatch.setattr(endpoints, "import_models", lambda: None)
    monkeypatch.setattr(endpoints, "require_local_model", lambda: Hosting(True).require("downloads", because="2 GB"))
    with pytest.raises(AppError, match="JOSTLE_ALLOW_DOWNLOADS"):
        studio.client.predict(*pictures, api_name="/compose")


def test_a_caller_that_vanishes_stops_its_job(studio, pictures, jobs):
    scene = as_file(uploaded(studio, "scene.json", json.dumps(SCENE).encode()))
    files = [as_file(uploaded(studio, each["orig_name"], Path(each["path"]).read_bytes())) for each in pictures]
    render = next(index for index, listener in studio.page.fns.items() if listener.api_name == "render")
    join(studio, render, [scene, files], "vanishing").raise_for_status()
    with studio.web.stream("GET", "gradio_api/queue/data?session_hash=vanishing") as news:
        assert any("Drawing" in line for line in news.iter_lines())
    soon(lambda: jobs.ended)


def test_no_listener_reads_a_file_or_an_address_that_it_is_given(studio, tmp_path):
    (private := tmp_path / "private.mp4").write_bytes(b"private")
    beside = f"{Path(uploaded(studio, 'mine.mp4', b'mine')).parent}/{os.path.relpath(private, cache_folder() / 'a/b')}"
    tried = 0
    for index, listener in studio.page.fns.items():
        for place in range(len(listener.inputs)):
            for file in map(as_file, (studio.bait, private, beside, widget.__file__)):
                for value in (file, [file], {"deep": [file]}):
                    data = [value if n == place else None for n in range(len(listener.inputs))]
                    assert join(studio, index, data).status_code == 422
                    tried += 1
    assert tried > 100
    assert not studio.fetched


def test_only_uploads_results_and_scripts_are_served(studio, tmp_path):
    (private := tmp_path / "private.txt").write_text("private")
    mine, visitor = Path(uploaded(studio, "my file.txt", b"mine")), Workspace.resume("")
    theirs = visitor.picture(visitor.keep(private))
    assert studio.web.get(f"gradio_api/file={mine}").text == "mine"
    assert studio.web.get(widget.Players.address(Path(widget.__file__).with_name("main.js"))).is_success
    climbing = "%2e%2e/" * 2 + theirs.relative_to(cache_folder().resolve()).as_posix()
    for name in (private, theirs, f"{mine.parent}/{climbing}", mine.parent, widget.__file__, "app.py", studio.bait):
        for route in ("gradio_api/file=", "gradio_api/file/", "gradio_api/proxy=", "static/", "assets/", "svelte/"):
            assert studio.web.get(f"{route}{name}").status_code in {403, 404}
    assert not studio.fetched


def test_gradios_other_routes_are_closed(studio):
    plain = gr.routes.App.create_app(gr.Blocks(analytics_enabled=False), mcp_server=False)
    routes = [
        inner for route in plain.routes for inner in getattr(getattr(route, "original_router", 0), "routes", [route])
    ]
    assert len(routes) > 60
    reached = set()
    for route in routes:
        for method in route.methods - {"HEAD"} if "heartbeat" not in route.path else ():
            answer = studio.web.request(method, route.path_format.format_map(dict.fromkeys(route.param_convertors, 1)))
            if answer.status_code != 404:
                reached.add(route.path.removeprefix("/gradio_api"))
    assert reached <= {
        *("/", "/config", "/info", "/app_id", "/startup-events", "/theme.css", "/favicon.ico", "/robots.txt"),
        "/manifest.json",
        *("/upload", "/upload_progress", "/queue/join", "/queue/data", "/cancel"),
    }


def test_what_is_not_a_call_is_refused(studio):
    for body in (b"", b"[]", b"{}", b"[" * 900 + b"]" * 900, b'{"fn_index": 999}', b" " * 2_000_000):
        assert studio.web.post("gradio_api/queue/join", content=body).status_code in {400, 413}


@pytest.mark.parametrize("route", ["", "config", "gradio_api/info", "studio/scripts/main.js"])
def test_ones_own_studio_answers_no_other_name_or_website(studio, route):
    assert studio.page.server.config.host == "127.0.0.1"
    assert studio.web.get(route, headers={"Host": "localhost:1", "Origin": "http://localhost:1"}).is_success
    for headers in ({"Host": "site.test"}, {"Host": "localhost.site.test"}, {"Origin": "https://site.test"}):
        assert studio.web.get(route, headers=headers).status_code == 400


def test_uploads_are_bounded_in_size_and_age(studio, monkeypatch):
    old, older = (Path(uploaded(studio, name, name.encode() * 20_000)) for name in ("old", "older"))
    os.utime(older, (0, time.time() - gradio_cache.kept_seconds() - 1))
    uploaded(studio, "next", b"next")
    soon(lambda: not older.exists())
    assert old.exists()
    monkeypatch.setattr(gradio_cache, "MOST_BYTES", 100_000)
    new = Path(uploaded(studio, "new", b"new" * 20_000))
    soon(lambda: not old.exists())
    assert new.exists()
    monkeypatch.setattr("app.studio.door.MOST_BYTES", 100_000)
    assert studio.web.post("gradio_api/upload", files=[("files", b"x" * 60_000)] * 2).status_code == 413
