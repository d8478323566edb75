"""Choosing, asking for and downloading a model, from a stand-in for the hub on this computer."""

import hashlib
import json
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest
from huggingface_hub import constants

from pipelines.errors import InputError, JostleError
from pipelines.motion import backbone, can_run
from pipelines.motion.backbone import MODELS
from pipelines.motion.consent import DeclinedError, answering

COMMIT = "c" * 40
WANTED = [
    "model_index.json",
    "unet/config.json",
    "unet/diffusion_pytorch_model.fp16.safetensors",
    "vae/diffusion_pytorch_model.fp16.safetensors",
    "image_encoder/model.fp16.safetensors",
]
FILES = [*WANTED, "svd_xt.safetensors", "unet/diffusion_pytorch_model.safetensors", "unet/custom.py"]
SVD = replace(MODELS["svd"], weights=replace(MODELS["svd"].weights, loaded_bytes=1))


class Hub(BaseHTTPRequestHandler):
    """Each file holds its own name."""

    def do_GET(self):
        path = self.path.partition("?")[0]
        name = path.partition(f"/resolve/{COMMIT}/")[2]
        self.server.asked.append(name)
        self.server.awake.wait()
        if name:
            body = name
        elif "/tree/" in path:
            body = json.dumps([{"type": "file", "path": f, "size": len(f), "oid": digest(f)} for f in FILES])
        else:
            body = json.dumps({"id": "a/b", "sha": COMMIT, "siblings": [{"rfilename": file} for file in FILES]})
        self.send_response(self.server.status)
        for header in {"Content-Length": len(body), "ETag": digest(name), "X-Repo-Commit": COMMIT}.items():
            self.send_header(*header)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body.encode())

    do_HEAD = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


def digest(text):
    return hashlib.sha1(text.encode()).hexdigest()


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked, server.status, server.awake = [], 200, threading.Event()
        server.awake.set()
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        for name in ("JOSTLE_YES", "JOSTLE_WAN", "JOSTLE_SVD", "HF_HUB_OFFLINE"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        yield server
        server.awake.set()
        server.shutdown()


def test_nothing_is_downloaded_without_a_yes(hub):
    with pytest.raises(DeclinedError, match=r"about 4\.5 GB.*restricts use"):
        list(backbone.fetch(SVD))
    assert hub.asked == []


def test_a_model_is_downloaded_once_and_only_the_files_that_it_needs(hub, monkeypatch):
    monkeypatch.setattr(backbone, "has_gpu", lambda: True)
    monkeypatch.setattr(backbone, "seconds_for", lambda _: 60)
    assert (can_run(), backbone.choose().name) == (False, "wan")
    questions = []
    with answering(lambda question: questions.append(question) or True):
        list(backbone.fetch(SVD))
        list(backbone.fetch(SVD))
    assert [question.kind for question in questions] == ["download"]
    assert set(hub.asked) - {""} == set(WANTED)
    assert (can_run(), backbone.choose().name) == (True, "svd")
    monkeypatch.setattr(backbone, "has_gpu", lambda: False)
    assert not can_run()


def test_a_refused_download_says_what_to_do(hub):
    hub.status = 403
    with answering(lambda _: True), pytest.raises(JostleError, match=r"could not download.*accept a licence"):
        list(backbone.fetch(SVD))


def test_a_download_stops_when_it_is_cancelled(hub):
    hub.awake.clear()
    before = set(psutil.Process().children())
    with answering(lambda _: True):
        download = backbone.fetch(SVD)
        assert next(download).total == 4500
    assert set(psutil.Process().children()) > before
    download.close()
    assert set(psutil.Process().children()) == before


def test_a_model_that_cannot_fit_is_not_downloaded():
    with pytest.raises(InputError, match="GB of memory"):
        list(backbone.fetch(replace(SVD, weights=replace(SVD.weights, loaded_bytes=1e15))))


def test_a_folder_must_hold_every_file(tmp_path, monkeypatch):
    monkeypatch.setenv("JOSTLE_WAN", str(tmp_path / "wan"))
    with pytest.raises(InputError, match="no such folder"):
        backbone.load("wan")
    names = ["model_index.json", "vae/a.safetensors", "text_encoder/a.safetensors"]
    for name in [*names, "transformer/a-00001-of-00002.safetensors"]:
        (tmp_path / "wan" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "wan" / name).touch()
    with pytest.raises(InputError, match="lacks transformer"):
        backbone.load("wan")
    (tmp_path / "wan/transformer/a-00002-of-00002.safetensors").touch()
    assert list(backbone.fetch(MODELS["wan"])) == []
