"""The Compare tab's state without a browser, and then the tab in a real one."""

import csv
import json
import shutil
from pathlib import Path

import gradio as gr
import numpy as np
import pytest
from ball_clips import ball_clip
from playwright.sync_api import expect, sync_playwright

from app.compare import CompareTab
from app.compare_state import PATHS, Comparison
from pipelines.media.clips import Clip
from pipelines.metrics.side_by_side import Strip

NAME = "=1+1 <b>&amp; ${x}"
SMALL = {"size": (192, 108), "balls": 2, "radius": 0.1, "speed": 0.02}


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """Two clips that start alike, of which `slow` lags, and the true tracks of `good`."""
    folder = tmp_path_factory.mktemp("clips")
    truth = ball_clip(folder / "good.mp4", frames=20, **SMALL)
    ball_clip(folder / "slow.mp4", frames=14, **SMALL)
    return folder / "good.mp4", folder / "slow.mp4", truth.as_tracks()


def test_a_fifth_video_replaces_the_oldest_but_never_the_reference(clips):
    comparison = Comparison()
    for _ in range(5):
        comparison = comparison.with_video("take", clips[0])
    assert [video.name for video in comparison.videos] == ["take", "take (3)", "take (4)", "take (2)"]


def test_an_upload_is_held_to_a_takes_paths_and_scores_are_kept(clips):
    good, slow, truth = clips
    first = Comparison().with_video("upload", slow).with_video("take", good, truth).scored(lambda _: None)
    assert first.against == PATHS
    assert [(row["rank"], row["candidate"]) for row in first.ranking()] == [(1, "take"), (2, "upload")]
    assert first.without_video(0).scored(pytest.fail).ranking() == first.ranking()[:1]


def test_an_upload_is_only_ever_a_video_within_the_limits_and_may_be_cleared_away(clips, tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path / "gradio"))
    monkeypatch.setenv("JOSTLE_MAX_FRAMES", "15")
    monkeypatch.setattr(gr, "Warning", (warnings := []).append)
    shutil.copy(clips[1], tmp_path / "scene.json")
    (tmp_path / "list.mp4").write_text(f"ffconcat version 1.0\nfile {clips[1]}\n")
    (tmp_path / "list.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{clips[1]}\n#EXT-X-ENDLIST\n")
    with gr.Blocks(analytics_enabled=False):
        files = [clips[0], *(tmp_path / name for name in ("list.mp4", "list.m3u8", "scene.json"))]
        comparison = CompareTab()._upload_videos(Comparison(), files)
    assert "good: 20 frames are more" in warnings[0]
    assert ["not a video" in warning for warning in warnings[1:]] == [True, True]
    (video,) = comparison.videos
    assert (video.name, video.clip.path.suffix) == ("scene", ".mp4")
    assert comparison.without_lost() == comparison
    video.clip.path.unlink()
    assert comparison.without_lost().videos == ()


def test_a_slice_shows_a_ball_where_it_crosses_the_line(clips, tmp_path):
    good, slow, truth = clips
    strip = Strip.write([Clip.open(good), Clip.open(slow)], tmp_path / "strip.mp4")
    x, y = np.divide(truth.tracks[0].points[9], truth.size)
    for upright, place, along in ((False, y, x), (True, x, y)):
        first, second = strip.slices(place, upright=upright)
        assert first.shape == second.shape
        assert first[int(along * len(first)), 9, 0] > 200


@pytest.fixture
def page(clips, tmp_path, monkeypatch):
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("neither Chromium nor Chrome is on the PATH")
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path / "gradio"))

    def fetch(name, request: gr.Request):
        assert request.session_hash
        return name, clips[0], clips[2]

    with gr.Blocks(analytics_enabled=False, fill_width=True) as blocks:
        CompareTab().accept(gr.Button("Send").click, fetch, [gr.State(NAME)])
    assert not blocks.get_api_info()["named_endpoints"]
    theme = gr.themes.Default(font=["sans-serif"], font_mono=["monospace"])
    _, address, _ = blocks.launch(server_name="127.0.0.1", prevent_thread_lock=True, quiet=True, theme=theme)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page(viewport={"width": 1280, "height": 720})
        page.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        strays = []
        page.on("request", lambda sent: sent.url.startswith((address, "data:", "blob:")) or strays.append(sent.url))
        page.on("pageerror", strays.append)
        page.goto(address)
        yield page
    blocks.close()
    assert not strays


def choose(page, button, files):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).click()
    chooser.value.set_files(files)


def download(page, button):
    with page.expect_download() as started:
        page.get_by_text(button).click()
    return Path(started.value.path()).read_text(encoding="utf-8-sig")


def test_takes_and_uploads_play_in_step_and_are_ranked_in_a_browser(page, clips):
    expect(page.get_by_text("Add two to four videos")).to_be_visible()
    choose(page, "Add videos", {"name": "notes.mp4", "mimeType": "video/mp4", "buffer": b"no"})
    expect(page.get_by_text("notes.mp4: not a video")).to_be_visible()
    choose(page, "Add videos", clips[1])
    expect(page.locator("figure")).to_have_count(1)
    page.get_by_role("button", name="Send").click()
    expect(page.locator(".ranking td:nth-child(2)")).to_have_text([NAME, "slow"])
    expect(page.locator("#compare-errors .gtitle")).to_have_text(f"Error over time: {NAME}")
    expect(page.locator("#compare-costs .hm image")).to_have_count(1)
    expect(page.locator("#compare-slices .im image")).to_have_count(2)

    page.get_by_label("Reference", exact=True).uncheck()
    page.get_by_label("Tracked").uncheck()
    page.get_by_role("slider", name="Frame").fill("13")
    expect(page.locator("output")).to_have_text("14 / 14")
    colour_at = """(canvas, [x, y]) =>
        [...canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1).data]"""
    for canvas, frame in zip(page.locator("figure canvas").all(), (13, 19), strict=True):
        place = np.divide(clips[2].tracks[0].points[frame], clips[2].size).tolist()
        assert canvas.evaluate(colour_at, place)[:3] == pytest.approx([240, 36, 36], abs=25), "both show their end"
    page.get_by_label("Tracked").check()
    assert canvas.evaluate(colour_at, place)[:3] == pytest.approx([255, 107, 53], abs=25), "the pair's colour"
    page.get_by_role("button", name="Play").click()
    expect(page.locator("output")).not_to_have_text("14 / 14")
    page.get_by_role("button", name="Pause").click()

    assert [row["candidate"] for row in csv.DictReader(download(page, "Export CSV").splitlines())] == [
        f"'{NAME}",
        "slow",
    ]
    best, worst = json.loads(download(page, "Export JSON"))
    assert best["candidate"] == NAME
    assert best["strict_percent"] < 1 < worst["strict_percent"]

    page.locator("figure canvas").first.click()
    expect(page.locator("#compare-errors .gtitle")).to_have_text("Error over time: slow")
    choose(
        page, "Load tracks", {"name": "a.json", "mimeType": "text/plain", "buffer": clips[2].model_dump_json().encode()}
    )
    expect(page.get_by_label("Score against")).to_have_value("Scored against a.json")
    page.get_by_role("button", name="Remove slow").click()
    expect(page.locator(".ranking td:nth-child(2)")).to_have_text([NAME])
