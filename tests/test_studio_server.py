"""What the studio's server keeps and works out, without a browser."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from studio_client import Guest, in_process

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
