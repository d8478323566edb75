"""What the studio's server keeps and works out, without a browser."""

import io
import zipfile

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from studio_client import Guest, encoded, in_process
from studio_crowd import VISITORS, Member, check_takes, work

from app.studio.floor import floor_grid
from app.studio.takes import FrameStore
from pipelines.examples import EXAMPLES
from pipelines.scene import Scene


def test_there_are_six_examples_and_one_opens_as_a_scene_of_the_visitors_own():
    assert len(EXAMPLES) >= 6
    with in_process() as (client, _):
        guest = Guest(client)
        data = guest.post(f"examples/{list(EXAMPLES).index('coins')}").json()
        assert guest.workspace.scene(data).prompt == EXAMPLES["coins"]
        assert guest.post("examples/-1").status_code == 400


def test_eight_visitors_at_once_lose_nothing_and_get_only_their_own():
    kinds = ["render", "preview", "cancel_at_once", "render", "bad_file", "preview", "render", "cancel_at_once"]
    with in_process() as (client, _):
        members = [Member(client, number, size=(96, 64), materials=["rigid"]) for number in range(VISITORS)]
        work(members, [*kinds, "cancel_midway"])
        check_takes(members)
        for member in members:
            assert {take.name for take in member.workspace.takes.iterdir()} == set(member.takes)


def test_nothing_that_can_be_downloaded_has_a_photos_metadata_or_a_servers_folder():
    exif = Image.Exif()
    exif[0x010F], exif[0x8825] = "private maker", {18: "private datum"}
    notes = {"exif": exif, "xmp": b"private place"}
    photo = encoded(Image.new("RGB", (64, 48), "grey"), "jpeg", comment=b"private words", **notes)
    ball = encoded(Image.new("RGBA", (16, 16), (200, 0, 0, 250)), "webp", **notes)
    assert all(b"private datum" in file for file in (photo, ball))
    with in_process() as (client, _):
        guest = Guest(client)
        photo, ball = (guest.send("pictures", file, name="a").json() for file in (photo, ball))
        scene = {"background": photo, "frames": 2, "objects": [{"image": ball, "path": [[30, 20], [35, 20]]}]}
        take = guest.outcome("render", scene=scene)["result"]["id"]
        saved = [guest.post("project/save", scene=scene).json()]
        saved += [guest.outcome("export", take=take, target=to, blur=False)["result"] for to in ("ttm", "png")]
        paths = [f"pictures/{photo}/shown", f"pictures/{ball}/shown", *(f"downloads/{name}" for name in saved)]
        paths += [f"takes/{take}/{name}" for name in ("video.mp4", "still.png", "tracks.json", "scores")]
        files = [guest.follow(path).raise_for_status().content for path in paths]
    for archive in [zipfile.ZipFile(io.BytesIO(file)) for file in files if file.startswith(b"PK")]:
        files += map(archive.read, archive.namelist())
    assert not any(word in file for file in files for word in (b"private", guest.home.encode()))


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
