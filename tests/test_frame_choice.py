import json
import subprocess
import sys
import weakref
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

from components.plots import still_over_time
from pipelines.errors import JostleError
from pipelines.events import Frame, Summary
from pipelines.physics.engine import Shot
from pipelines.planner import frame_choice
from pipelines.planner.frame_choice import SHORTLIST, StillChooser
from pipelines.planner.frame_choice_terms import pixel_terms, simulated_terms
from pipelines.result import Production, write_result
from pipelines.scene import Scene
from pipelines.window import Window

BOX = Window(40, 30, 160, 150)


def shown(scores, **options):
    """Each frame's pixels are its number, drawn into the same array."""
    chooser, pixels = StillChooser(len(scores), **options), np.empty((8, 8, 3), np.uint8)
    for index, score in enumerate(scores):
        pixels[:] = index
        chooser.see(Frame(pixels, {}, score, boxes={"ball": Window(1, 1, 7, 7)}))
    return chooser


def cat_on_coffee(*, squash=1.0, ruined=False):
    picture = cv2.resize(data.coffee(), (240, 180), interpolation=cv2.INTER_AREA)
    cat = cv2.resize(data.chelsea()[:, 80:380], (120, round(120 * squash)), interpolation=cv2.INTER_AREA)
    if ruined:
        cat = np.random.default_rng(0).permutation(cat.reshape(-1, 3)).reshape(cat.shape)
    picture[BOX.bottom - len(cat) : BOX.bottom, BOX.left : BOX.right] = cat
    return picture


@given(st.lists(st.integers(0, 9), min_size=1, max_size=120), st.data())
def test_the_shortlist_is_short_spread_and_has_the_best(scores, draws):
    plain, offered = shown(scores).choose(), []
    assert scores[plain.frame] == max(scores)
    assert (plain.pixels == plain.frame).all()

    def judge(pictures):
        offered.extend(int(picture[0, 0, 0]) for picture in pictures)
        offered.append(draws.draw(st.sampled_from(offered)))
        return offered.index(offered[-1])

    still = shown(scores, judge=judge).choose()
    *frames, picked = offered or [plain.frame] * 2
    assert frames == [each["frame"] for each in still.account["shortlist"]]
    assert plain.frame in frames
    assert len(frames) <= SHORTLIST
    assert (np.diff(frames) >= len(scores) / 24).all()
    assert still.frame == picked == still.pixels[0, 0, 0]


def test_among_equals_the_middle_is_best():
    assert shown([1] * 21).choose().frame == 10


def test_no_more_frames_than_the_shortlist_are_held():
    copies = []

    class Counted(np.ndarray):
        def copy(self):
            copies.append(weakref.ref(made := np.array(self)))
            return made

    chooser = StillChooser(200, judge=lambda _: 0)
    for index in range(200):
        chooser.see(Frame(np.zeros((4, 4, 3), np.uint8).view(Counted), {}, index))
    assert sum(copy() is not None for copy in copies) == SHORTLIST


def refuse(*_):
    raise JostleError("no answer")


@pytest.mark.parametrize(("judge", "cause"), [(refuse, "no answer"), (lambda _: -1, "-1"), (lambda _: 99, "99")])
def test_a_judge_that_fails_leaves_the_local_choice_and_a_message(judge, cause, caplog):
    still = shown([0, 1, 5, 2], judge=judge).choose()
    assert (still.frame, still.account["chosen_by"]) == (2, "action")
    assert cause in still.account["notes"][0]
    assert caplog.messages == still.account["notes"]


def test_without_dino_there_is_still_a_still(monkeypatch):
    monkeypatch.setattr(frame_choice, "likeness", refuse)
    still = shown([0, 1, 5, 2], by_likeness=True).choose()
    assert (still.frame, still.account["chosen_by"]) == (2, "action")
    assert "without its likeness" in still.account["notes"][0]


def test_likeness_prefers_a_squashed_object_to_a_ruined_one(tmp_path):
    def events():
        for squash, ruined, strain in [(1, False, 0), (0.8, False, 0.3), (0.8, True, 0.4)]:
            terms = simulated_terms([1], touching=strain > 0, strain=strain)
            pixels = cat_on_coffee(squash=squash, ruined=ruined)
            yield Frame(pixels, {"cat": None}, sum(terms.values()), terms=terms, boxes={"cat": BOX})
        yield Summary("cpu", {})

    for by_likeness, frame in (False, 2), (True, 1):
        result = write_result(Production(("cat",), 10, 3, "physics", 0, by_likeness=by_likeness), events(), tmp_path)
        report = json.loads(result.report.read_text())
        assert report["still_frame"] == frame
        assert np.allclose(np.sum([*report["still"]["terms"].values()], 0), report["still"]["scores"], atol=0.002)
        figure = still_over_time(report, 10)
        assert [trace.name for trace in figure.data[:2]] == ["contact", "deformation"]
        assert figure.data[-1].x[np.argmax(figure.data[-1].y)] == figure.layout.shapes[0].x0 == frame / 10


def test_the_scene_says_whether_likeness_counts():
    def by_likeness(**keys):
        return Production.of(Scene(background="photo.png", objects=[{}], **keys)).by_likeness

    assert (by_likeness(), by_likeness(still="likeness")) == (False, True)
    assert (by_likeness(engine="motion"), by_likeness(engine="motion", still="action")) == (True, False)


def test_from_pixels_a_change_is_better_than_none_and_ruin_is_worst():
    reference, mask = cat_on_coffee(), np.zeros((180, 240), bool)
    mask[BOX.index] = True
    stirred = reference.copy()
    stirred[BOX.bottom :] //= 2
    frames = [reference, cat_on_coffee(squash=0.9), cat_on_coffee(ruined=True), stirred]
    same, squashed, ruined, touching = pixel_terms(iter(frames), reference, BOX.grown(15, within=mask), mask=mask)
    assert same == pytest.approx({"contact": 0, "deformation": 0, "likeness": 1}, abs=1e-4)
    assert sum(squashed.values()) > sum(same.values()) > sum(ruined.values())
    assert touching["contact"] > 5 * touching["deformation"]


def test_an_object_counts_for_less_as_it_leaves_the_picture():
    photo = np.zeros((100, 100, 3), np.uint8)

    def at(x, point=(1, 1)):
        spans = {"ball": np.array([(x, 10), (x + 20, 30)])}
        return Shot(Window(0, 0, 1, 1), photo[:1, :1], {"ball": point}, 1.25, spans=spans).over(photo)

    assert at(50).interest == at(80).interest > at(88).interest > at(95, None).interest
    assert (at(88).boxes, at(120, None).boxes) == ({"ball": Window(88, 10, 100, 30)}, {})
    assert at(50).terms == simulated_terms([1], touching=True, strain=0.25)


def test_a_plain_render_imports_no_model_library():
    code = "import sys, pipelines.job, pipelines.physics.engine; sys.exit(bool({'torch', 'openai'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[1], check=False).returncode == 0
