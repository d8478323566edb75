"""The studio's routes as the page calls them, without a browser. The visitors' benchmark uses this too."""

import io
import time
from contextlib import closing, contextmanager

from fastapi.testclient import TestClient
from PIL import Image

from app.studio.api import make_api
from app.studio.gallery import Gallery
from app.studio.jobs import Runner
from app.studio.workspace import Workspace

PATIENCE_SECONDS = 600  # A first render compiles kernels.


@contextmanager
def in_process():
    """Yields an HTTP client of a studio, and its runner."""
    with closing(Gallery([])) as gallery, closing(Runner()) as runner, TestClient(make_api(gallery, runner)) as client:
        yield client, runner


def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


def encoded(image, kind="png", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


class Guest:
    def __init__(self, client, token=""):
        self.client = client
        self.offered = client.post("visit", json={"token": token}).json()
        self.token, self.home = self.offered["token"], self.offered["home"]

    @property
    def workspace(self):
        return Workspace.of(self.token)

    def get(self, path, **query):
        return self.client.get(f"mine/{path}", params=query, headers={"X-Visitor": self.token})

    def post(self, path, /, **body):
        return self.client.post(f"mine/{path}", json=body, headers={"X-Visitor": self.token})

    def send(self, path, content, kind="application/octet-stream", **query):
        headers = {"X-Visitor": self.token, "Content-Type": kind}
        return self.client.post(f"mine/{path}", content=content, params=query, headers=headers)

    def follow(self, path, **query):
        """A link, which needs no token."""
        return self.client.get(f"links/{self.home}/{path}", params=query)

    def add_picture(self, shade=0):
        return self.send("pictures", encoded(Image.new("LA", (32, 32), (shade, 200))), name="my photo.png").json()

    def watch(self, job, *, pause=0.02):
        """Each status of the job, up to its last."""
        status = {"state": "waiting", "count": 0}
        while status["state"] in {"waiting", "running"}:
            time.sleep(pause)
            status = self.get(f"jobs/{job}", seen=status["count"]).raise_for_status().json()
            yield status

    def outcome(self, kind, **body):
        *_, last = self.watch(self.post(f"jobs/{kind}", **body).raise_for_status().json())
        return last
