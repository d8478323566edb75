"""Simulated visitors, each of whom checks that whatever comes back is their own. For a test and a benchmark."""

import base64
import io
import json
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image, ImageDraw
from studio_client import Guest, encoded

VISITORS = 8
FRAMES = 6


class Member(Guest):
    """Every job has a photo that no cache has seen. Its corner has the visitor's colour and the job's number."""

    def __init__(self, client, number, *, size, materials, api=None):
        super().__init__(client)
        self.number, self.size, self.materials, self.api = number, size, materials, api
        self.colour = tuple(50 + 150 * (number >> bit & 1) for bit in range(3))
        self.takes, self.places = [], []

    def files(self, job):
        random, (width, height) = np.random.default_rng(), self.size
        photo = Image.fromarray(random.integers(120, 130, (height, width, 3), np.uint8))
        ImageDraw.Draw(photo).rectangle((0, 0, 15, 15), self.colour)
        ImageDraw.Draw(photo).circle((0.6 * width, 0.7 * height), 0.15 * height, self.colour)
        photo.putpixel((0, 0), (self.number, *divmod(job, 256)))
        ball = Image.new("RGBA", (48, 48))
        ImageDraw.Draw(ball).circle((24, 24), 22, (*random.integers(0, 256, 3).tolist(), 255))
        return {"photo.png": encoded(photo), "ball.png": encoded(ball)}

    def scene(self, job, names=None, *, frames=FRAMES):
        """Without the `names` of its two files, it uploads them."""
        photo, ball = names or (self.send("pictures", data, name=name).json() for name, data in self.files(job).items())
        width, height = self.size
        item = {"name": f"ball {job}", "image": ball, "at": [0.6 * width, 0.3 * height], "width": 0.2 * height}
        item["material"] = self.materials[job % len(self.materials)]
        return {"background": photo, "frames": frames, "objects": [item]}

    def run(self, kind, **body):
        statuses = list(self.watch(self.post(f"jobs/{kind}", **body).raise_for_status().json(), pause=0.2))
        self.places += [status["place"] for status in statuses]
        assert statuses[-1]["state"] == "done", statuses[-1].get("error")
        return statuses

    def check_picture(self, picture):
        assert np.allclose(np.asarray(picture.convert("RGB"))[8, 8], self.colour, atol=30)

    def check_result(self, job, video, still, tracks):
        assert Image.open(io.BytesIO(still)).getpixel((0, 0)) == (self.number, *divmod(job, 256))
        assert json.loads(tracks)["tracks"][0]["id"] == f"ball {job}"
        with av.open(io.BytesIO(video)) as container:
            frames = [frame.to_image() for frame in container.decode(video=0)]
        assert len(frames) == FRAMES
        self.check_picture(frames[-1])

    def keep(self, job, card):
        self.takes.append(card["id"])
        names = ("video.mp4", "still.png", "tracks.json")
        self.check_result(job, *(self.follow(f"takes/{card['id']}/{name}").content for name in names))

    def render(self, job):
        self.keep(job, self.run("render", scene=self.scene(job))[-1]["result"])

    def click_and_render(self, job):
        scene, (x, y) = self.scene(job), np.multiply(self.size, (0.6, 0.7)).tolist()
        sprite = self.post(f"pictures/{scene['background']}/sprite", selections=[{"point": [x, y]}]).json()
        assert np.allclose(np.reshape(sprite["box"], (2, 2)).mean(axis=0), (x, y), atol=5)
        scene["objects"].append({"select": {"point": [x, y]}, "path": [[x, y], [x + 20, y]]})
        self.keep(job, self.run("render", scene=scene)[-1]["result"])
        assert self.post(f"takes/{self.takes[-1]}/score").json()["drawn"]

    def preview(self, job):
        frames = [frame for status in self.run("preview", scene=self.scene(job)) for frame in status["frames"]]
        assert 0 < len(frames) <= FRAMES
        for frame in frames:
            self.check_picture(Image.open(io.BytesIO(base64.b64decode(frame.partition(",")[2]))))

    def cancel_at_once(self, job, *, at_frame=0):
        name, asked = self.post("jobs/render", scene=self.scene(job, frames=900)).raise_for_status().json(), False
        for status in self.watch(name, pause=0.1):
            if status["count"] >= at_frame and not asked:
                asked = self.post(f"jobs/{name}/cancel").raise_for_status()
        assert status["state"] == "cancelled"

    def cancel_midway(self, job):
        self.cancel_at_once(job, at_frame=2)

    def bad_file(self, job):
        cut, name = self.files(job)["photo.png"][:200], f"cut-{self.number}-{job}"
        for route, suffix in (("pictures", "png"), ("project/open", "jostle")):
            answer = self.send(route, cut, name=f"{name}.{suffix}")
            assert (answer.status_code, answer.json()["error"].startswith(name)) == (400, True)
        scene = self.scene(job) | {"crop": [0, 0, 5000 + job, 50]}  # Only the job finds this out.
        assert f"[0, 0, {5000 + job}, 50] is not an area" in self.outcome("render", scene=scene)["error"]

    def api_render(self, job, *, cut=None):
        from gradio_client import handle_file

        files = {name: content[:cut] for name, content in self.files(job).items()}
        files["scene.json"] = json.dumps(self.scene(job, list(files))).encode()
        with tempfile.TemporaryDirectory() as folder:
            for name, content in files.items():
                Path(folder, name).write_bytes(content)
            *pictures, scene = (handle_file(Path(folder, name)) for name in files)
            *result, _ = self.api.predict(scene, pictures, api_name="/render")
        self.check_result(job, *(Path(file).read_bytes() for file in result))

    def api_bad_file(self, job):
        from gradio_client.exceptions import AppError

        with pytest.raises(AppError, match=r"^(photo|ball)\.png: "):
            self.api_render(job, cut=60)


def work(members, kinds, first=0):
    """Deals the jobs out, and has all the members do theirs at once. Gives how many there were of each kind."""

    def visit(member):
        for job, kind in enumerate(kinds, first):
            if job % len(members) == member.number:
                getattr(member, kind)(job)

    with ThreadPoolExecutor(len(members)) as threads:
        list(threads.map(visit, members))
    return Counter(kinds)


def check_takes(members):
    """Each has just the takes that they made, and cannot reach their neighbour's."""
    for member, neighbour in zip(members, [*members[1:], members[0]], strict=True):
        assert [card["id"] for card in Guest(member.client, member.token).offered["takes"]] == member.takes
        assert all(neighbour.follow(f"takes/{take}/video.mp4").status_code == 400 for take in member.takes)
