"""Selections that need the real SAM weights."""

import numpy as np
import pytest
import torch
from skimage import data

from benchmarks.everywhere.inputs import Inputs
from benchmarks.everywhere.jobs import SOME
from pipelines.errors import JostleError
from pipelines.media import read_picture, write_png
from pipelines.perception.cutouts import prompting, sam, tracing
from pipelines.perception.cutouts.segment import select
from pipelines.perception.masks import overlap, pieces
from pipelines.scene import Selection
from pipelines.window import Window

COINS = np.dstack([data.coins()] * 3)


@pytest.fixture(autouse=True)
def _on_the_cpu(monkeypatch):
    monkeypatch.setattr(sam, "DEVICE", torch.device("cpu"))


def test_a_click_gives_one_whole_coin_and_a_clipping_box_gives_the_same():
    coin = select(COINS, Selection(point=(272, 120)))
    bounds = Window.around(coin)
    assert pieces(coin)[0].max() == pieces(~coin)[0].max() == 1
    assert coin.sum() == pytest.approx(np.pi / 4 * max(bounds.size) ** 2, rel=0.15)
    assert COINS[coin].mean() > 1.5 * np.median(COINS[bounds.grown(20, within=COINS).index])
    clipping = tuple(bounds.box + np.array([4, 0, -3, -2]))
    assert overlap(select(COINS, Selection(box=clipping)), coin) > 0.95


def test_a_click_on_one_of_a_row_of_like_things_gives_that_one(tmp_path):
    inputs = Inputs(tmp_path, seed=2)
    *_, (x, y, radius) = inputs.places(SOME)
    mask = select(read_picture(inputs.photo(SOME)), Selection(point=(x, y)))
    assert mask.sum() == pytest.approx(np.pi * radius**2, rel=0.2)


def test_a_further_click_encodes_nothing_and_a_repeated_one_asks_nothing(monkeypatch):
    first = select(COINS, Selection(point=(102, 126)))
    monkeypatch.setattr(sam, "_encode", lambda *_: pytest.fail("encoded twice"))
    assert not (select(COINS, Selection(point=(154, 127))) & first).any()
    monkeypatch.setattr(tracing, "trace", lambda *_, **__: pytest.fail("traced twice"))
    assert np.array_equal(select(COINS, Selection(point=(102, 126))), first)


@pytest.mark.parametrize("quick", [False, True])
def test_further_clicks_add_and_take_away_whole_things_and_leave_the_rest(quick):
    first, second = (select(COINS, Selection(point=point), quick=quick) for point in ((102, 126), (154, 127)))
    both = select(COINS, Selection(point=(102, 126), add=[(154, 127)]), quick=quick)
    assert both[first].all()
    assert overlap(both, first | second) > 0.93
    again = select(COINS, Selection(point=(102, 126), add=[(154, 127)], subtract=[(150, 122), (9, 9)]), quick=quick)
    assert not again[122, 150]
    assert again[first].all()


def test_a_click_takes_a_thing_out_of_a_mask(tmp_path):
    first, second = (select(COINS, Selection(point=point)) for point in ((102, 126), (154, 127)))
    write_png(tmp_path / "mask.png", first | second)
    assert overlap(select(COINS, Selection(mask=tmp_path / "mask.png", subtract=[(154, 127)])), first) > 0.99


def test_a_preview_is_nearly_the_final_mask_at_any_size_and_a_stroke_asks_nothing(monkeypatch):
    preview = select(COINS, Selection(point=(272, 120)), quick=True)
    assert overlap(preview, select(COINS, Selection(point=(272, 120)))) > 0.93
    monkeypatch.setattr(sam, "propose", lambda *_, **__: pytest.fail("asked again"))
    stroke = {"points": [(20, 20), (60, 20)], "radius": 5}
    large = select(COINS, Selection(point=(272, 120), brush=[stroke]), quick=True, size=(768, 606))
    assert large[:80].sum() == pytest.approx(4 * (40 * 10 + np.pi * 25), rel=0.07)
    assert overlap(large[80::2, ::2], preview[40:]) > 0.95


def test_the_main_subject_keeps_its_thin_tip_and_its_hole():
    rows, columns = np.mgrid[:900, :1200]
    radius = np.hypot(columns - 600, rows - 500)
    aerial = (np.abs(columns - 600) < 3) & (rows > 250) & (rows < 400)
    truth = ((radius < 150) & (np.hypot(columns - 670, rows - 500) > 35)) | aerial
    grain = np.random.default_rng(0).normal(0, 4, (900, 1200, 3))
    mask = select((np.where(truth[..., None], [200, 60, 30], [120, 170, 200]) + grain).astype(np.uint8), None)
    assert overlap(mask, truth) > 0.98
    assert mask[aerial].mean() > 0.9


def test_a_subject_that_fills_its_picture_is_not_passed_over_for_a_detail():
    mask = select(data.chelsea(), None, quick=True)
    eyes_and_nose = ([115, 135, 240], [170, 315, 265])
    assert mask[eyes_and_nose].all()
    assert mask.mean() < 0.9


def test_a_plain_outline_needs_no_close_up(monkeypatch):
    rows, columns = np.mgrid[:900, :1200]
    truth = np.hypot(columns - 600, rows - 500) < 200
    monkeypatch.setattr(prompting, "close_up", lambda *_: pytest.fail("looked twice"))
    picture = np.where(truth[..., None], [200, 60, 30], [120, 170, 200]).astype(np.uint8)
    assert overlap(select(picture, Selection(point=(600, 500))), truth) > 0.99


def test_a_clicked_part_leaves_room_for_an_earlier_one():
    face, suit = (220.0, 120.0), (150.0, 330.0)
    mask = select(data.astronaut(), Selection(point=suit), beside=[Selection(point=face)], quick=True)
    assert mask[330, 150]
    assert not mask[120, 220]


def test_a_failed_download_says_what_to_do(monkeypatch):
    def refuse(*_):
        raise ConnectionError

    monkeypatch.setattr(sam, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(sam, "hf_hub_download", refuse)
    with pytest.raises(JostleError, match=r"could not download.*try again"):
        sam._load.__wrapped__()
