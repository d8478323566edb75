"""Downloads that fail, against a hub that exists only in this process. Nothing here opens a socket."""

import errno
import hashlib
import sys
import time
from pathlib import Path

import huggingface_hub
import pytest
from filelock import FileLock
from huggingface_hub import constants, file_download
from huggingface_hub.utils._http import default_client_factory
from transformers import AutoModel, AutoTokenizer, BertConfig, BertModel, BertTokenizer

from pipelines.errors import JostleError
from pipelines.pretrained import pretrained

NAME = "tiny/words"
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "red", "ball"]
http = sys.modules[type(default_client_factory()).__module__.partition(".")[0]]
"""The HTTP library that the hub's client is built on."""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    shape = {"hidden_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 4}
    BertModel(BertConfig(vocab_size=len(WORDS), **shape)).save_pretrained(folder)
    BertTokenizer(vocab={word: number for number, word in enumerate(WORDS)}).save_pretrained(folder)
    return {file.name: file.read_bytes() for file in folder.iterdir()}


class Hub:
    def __init__(self, files):
        self.files, self.fault, self.requests, self.waited = files, None, 0, 0

    def answer(self, request):
        self.requests += 1
        name = request.url.path.rpartition("/")[2]
        if self.fault == "offline" or (self.fault == "no vocabulary" and name == "tokenizer.json"):
            raise http.ConnectError("no network")
        if self.fault == "down":
            return http.Response(503)
        headers = {"X-Repo-Commit": "a" * 40}
        if "/tree/" in request.url.path or name not in self.files:
            return http.Response(404, headers=headers | {"X-Error-Code": "EntryNotFound"})
        content = self.files[name]
        headers |= {"ETag": hashlib.sha256(content).hexdigest(), "Content-Length": str(len(content))}
        cut = self.fault == "cut off" and name == "model.safetensors"
        return http.Response(200, headers=headers, content=content[:100] if cut else content)

    def wait(self, seconds):
        self.waited += seconds


@pytest.fixture
def hub(files, tmp_path, monkeypatch):
    hub = Hub(files)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(time, "sleep", hub.wait)
    huggingface_hub.set_client_factory(lambda: http.Client(transport=http.MockTransport(hub.answer)))
    yield hub
    huggingface_hub.set_client_factory(default_client_factory)


def read(text):
    pretrained(AutoModel.from_pretrained, NAME)
    return pretrained(AutoTokenizer.from_pretrained, NAME).tokenize(text)


def test_the_first_run_gets_every_file_and_later_ones_ask_nothing(hub):
    assert read("red ball") == ["red", "ball"]
    hub.fault, hub.requests = "offline", 0
    assert read("red ball") == ["red", "ball"]
    assert hub.requests == 0


@pytest.mark.parametrize("fault", ["offline", "down", "cut off", "no vocabulary"])
def test_a_failed_download_takes_one_line_and_the_next_works(hub, tmp_path, caplog, fault):
    hub.fault = fault
    with pytest.raises(JostleError, match=rf"^could not download or read the model {NAME} .*try again.*$"):
        read("red")
    assert not [*caplog.records, *tmp_path.rglob("*.incomplete")]
    assert hub.waited < 30
    hub.fault = None
    assert read("red") == ["red"]


def test_a_full_model_cache_is_named(hub, monkeypatch):
    def fill(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(file_download, "http_get", fill)
    with pytest.raises(JostleError, match=r"is full.*HF_HOME"):
        read("red")


def test_a_damaged_model_names_the_folder_to_delete(hub, tmp_path):
    read("red")
    next(tmp_path.glob("*/snapshots/*/model.safetensors")).write_bytes(b"half")
    with pytest.raises(JostleError, match=r"delete .*models--tiny--words$"):
        read("red")


def test_what_a_killed_download_left_is_deleted_but_not_a_running_one(hub, tmp_path):
    blobs = Path(tmp_path, "models--tiny--words", "blobs")
    blobs.mkdir(parents=True)
    for name in "killed", "running":
        (blobs / f"{name}.0123abcd.incomplete").touch()
    with FileLock(tmp_path / ".locks" / blobs.parent.name / "running.lock"):
        read("red")
    assert [file.name for file in blobs.glob("*.incomplete")] == ["running.0123abcd.incomplete"]
