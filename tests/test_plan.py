"""The planner, with scripted eyes and drawn proposals. Meanings and the rehearsal are the real ones."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines import motion
from pipelines.errors import InputError, JostleError
from pipelines.perception.cutouts.choice import Choice
from pipelines.perception.masks import overlap, resized_mask
from pipelines.planner import planning
from pipelines.planner.brief import Brief, Survey
from pipelines.planner.local import LocalPlanner
from pipelines.planner.local.seeing import tidied
from pipelines.planner.local.senses import Place, Senses
from pipelines.planner.local.sentence import read
from pipelines.planner.plan import ACTIONS, Plan
from pipelines.planner.planning import plan_scene, revise
from pipelines.planner.proposals import Shape, numbered
from pipelines.planner.regions import region_at, split
from pipelines.planner.scenes import to_scene
from pipelines.scene import Scene

ROWS, COLUMNS = np.indices((240, 320)) + 0.5
FRAME = (0, 0, 1280, 960)


def disc(x, y, radius):
    return np.hypot(COLUMNS - x, ROWS - y) < radius


def block(x0, y0, x1, y1):
    return (abs(COLUMNS - (x0 + x1) / 2) < (x1 - x0) / 2) & (abs(ROWS - (y0 + y1) / 2) < (y1 - y0) / 2)


LEAVES, POT, CRATE, FLOOR = disc(200, 130, 30), block(175, 155, 225, 205), block(30, 170, 80, 210), ROWS > 150
BIG, SMALL = disc(130, 120, 60), disc(260, 150, 30)
NAMES = {10: "teddy bear", 20: "A photo of an orange.", 30: "potted plant", 40: "wooden crate"}
"""By the grey that each thing is painted."""


@dataclass(frozen=True)
class Scripted(Senses):
    ground: str = "a wooden table"

    def thing(self, picture):
        return NAMES[int(picture[200, 200, 0])]

    def place(self, picture, closely=False):
        return Place(self.ground, 0.1)


def survey(things, greys, surfaces, first):
    picture = np.full((240, 320, 3), 200, np.uint8)
    for thing, grey in zip(things, greys, strict=True):
        picture[thing.mask] = grey
    return Survey(picture, FRAME, numbered(things, surfaces, FRAME, first))


FRONT = survey([Shape(BIG, 0.8), Shape(SMALL, 0.4)], [10, 20], [], 1)
PLANT = Shape(LEAVES | POT, 0.6, parts=[Shape(POT), Shape(LEAVES & ~POT)])
BACK = survey([PLANT, Shape(CRATE, 0.3)], [30, 40], [Shape(FLOOR & ~PLANT.mask & ~CRATE)], 3)
BEAR_N, ORANGE_N, PLANT_N, POT_N, LEAVES_N, CRATE_N, FLOOR_N = range(1, 8)


def scene_with(item=(), **keys):
    return Scene.model_validate({"background": "back.png", "objects": [{"image": "front.png", **dict(item)}], **keys})


@pytest.fixture(autouse=True)
def _drawn(monkeypatch):
    monkeypatch.setattr(planning, "brief_for", lambda scene, *_: Brief(FRONT, BACK, scene.prompt))
    monkeypatch.setattr(motion, "can_run", lambda: False)


@pytest.fixture
def sketch(monkeypatch):
    """Plans without the rehearsal."""

    def planned(scene, planner=None):
        with monkeypatch.context() as patch:
            patch.setattr(planning, "rehearsed", lambda _, plans, __: next(plans))
            return plan_scene(scene, planner or LocalPlanner(Scripted()))

    return planned


def test_the_papers_split_ratio():
    assert split("1,(1,1); 2", (0, 0, 6, 3)) == [(0, 0, 3, 1), (3, 0, 6, 1), (0, 1, 6, 3)]
    assert split("1,3", (0, 0, 4, 1)) == [(0, 0, 1, 1), (1, 0, 4, 1)]


@given(st.lists(st.lists(st.integers(1, 50), min_size=1, max_size=5), min_size=2, max_size=5))
def test_regions_tile_the_picture_in_reading_order(rows):
    regions = split(";".join(",".join(map(str, row)) for row in rows))
    assert sum((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in regions) == pytest.approx(1)
    assert all(a[2] <= b[0] or a[3] <= b[1] for a, b in combinations(regions, 2))
    middles = [((x0 + x1) / 2, (y0 + y1) / 2) for x0, y0, x1, y1 in regions]
    assert [region_at(regions, *middle) for middle in middles] == list(range(len(regions)))


@pytest.mark.parametrize("ratio", ["", "1,,2", "1;0", "a,b", "nan", "-1,2", ",".join("1" * 40)])
def test_a_bad_split_ratio_is_refused(ratio):
    with pytest.raises(ValueError, match="split ratio"):
        split(ratio)


def test_a_proposals_outline_gives_back_its_mask_holes_and_all():
    ring = disc(160, 120, 80) & ~disc(160, 120, 40)
    drawn = survey([Shape(ring)], [10], [], 1)
    (proposal,) = drawn.proposals
    assert overlap(drawn.mask(proposal), ring) > 0.95
    assert resized_mask(ring, FRAME[2:])[int(proposal.point[1]), int(proposal.point[0])]


@pytest.mark.parametrize(
    ("answer", "name"),
    [("The object is a red block.", "red block"), ("A close-up photo of a mug with a handle", "mug"), ("", "object")],
)
def test_names_are_taken_out_of_answers(answer, name):
    assert tidied(answer) == name


@pytest.mark.parametrize(
    ("sentence", "action", "material"),
    [
        ("It slowly MELTED away!", "melt", None),
        ("it gets tossed at the vase", "throw", None),
        ("let it fall, but don't let it melt", "drop", None),
        ("it is made of rubber and drops on the jelly", "drop", "rubber"),
        ("drop it on the jelly", "drop", None),
        ("the sailboat", None, None),
        ("☃ ?", None, None),
    ],
)
def test_sentences_are_read_by_meaning(sentence, action, material):
    request = read(Senses(), sentence)
    assert (request.wish and request.wish.action, request.material) == (action, material)


def test_with_no_sentence_the_subject_falls_on_what_stands_out_and_really_meets_it():
    stages = []
    plan = plan_scene(scene_with(), LocalPlanner(Scripted()), on_progress=lambda event: stages.append(event.stage))
    bear, plant = to_scene(scene_with(), plan).objects
    assert (bear.name, bear.material.preset, plan.method) == ("teddy bear", "plush", "physics")
    assert [material.preset for material in plant.materials] == ["foliage", "fixed"]
    assert plant.parts[1].select.box == (700, 620, 900, 820)
    assert (plan.trials[-1].touches, plan.trials[-1].in_view, plan.notes) == (True, True, ())
    assert plant.name in plan.regions[plan.region].caption
    assert "Rehearsing" in stages
    assert Plan.model_validate_json(plan.model_dump_json()) == plan


def test_the_rehearsal_passes_over_a_placement_that_misses(monkeypatch):
    candidates = planning.arranging.candidates

    def first_far_off(layout, around):
        placement, forces = next(candidates(layout, around))
        yield placement.model_copy(update={"at": (100, 200)}), forces
        yield placement, forces

    monkeypatch.setattr(planning.arranging, "candidates", first_far_off)
    plan = plan_scene(scene_with({"material": "rigid"}, frames=40), LocalPlanner(Scripted()))
    assert [trial.touches for trial in plan.trials] == [False, True]
    assert plan.placement == plan.trials[1].placement


def test_a_miss_that_the_user_has_fixed_is_kept_and_told():
    scene = scene_with({"at": [200, 100], "velocity": [-2000, 0], "material": "rigid"}, frames=30)
    plan = plan_scene(scene, LocalPlanner(Scripted()))
    assert to_scene(scene, plan).objects[0].velocity == (-2000, 0)
    assert len(plan.notes) == 2


def test_the_sentence_picks_the_subject_and_the_target(sketch):
    plan = sketch(scene_with(prompt="throw the orange at the crate"))
    assert (plan.subject.proposal, plan.target.proposal, plan.action) == (ORANGE_N, CRATE_N, "throw")
    assert plan.placement.velocity[0] < 0 < plan.placement.at[0] - plan.proposal(CRATE_N).box[2]
    assert sketch(scene_with(prompt="drop it on the floor")).target is None


def test_without_a_video_model_the_nearest_physics_is_made_and_said(sketch, monkeypatch):
    scene, afloat = scene_with(), LocalPlanner(Scripted(ground="a calm pond"))
    plan = sketch(scene, afloat)
    assert (plan.method, plan.engine, plan.action) == ("motion", "physics", "float")
    assert "video model" in plan.notes[0]
    assert to_scene(scene, plan).water is not None
    monkeypatch.setattr(motion, "can_run", lambda: True)
    plan = sketch(scene, afloat)
    assert (to_scene(scene, plan).engine, plan.notes) == ("motion", ())
    assert sketch(scene_with(engine="physics"), afloat).engine == "physics"


@pytest.mark.parametrize("action", ACTIONS)
@pytest.mark.parametrize("target", [0, PLANT_N])
def test_every_action_makes_a_scene_and_keeps_what_the_user_has_set(sketch, action, target):
    free = to_scene(scene_with(), revise(scene_with(), sketch(scene_with()), action=action, target=target))
    assert len(free.objects) == 1 + bool(target)
    assert 0 < free.objects[0].at[0] < FRAME[2]
    item = {"name": "Ted", "at": [500, 300], "width": 90, "material": {"preset": "jelly", "density": 7}, "flip": True}
    scene = scene_with(item, width_m=2, speed=1, wind=None, view="side", frames=9, prompt="it falls")
    planned = to_scene(scene, revise(scene, sketch(scene), action=action, target=target))
    for before, after in ((scene, planned), (scene.objects[0], planned.objects[0])):
        assert all(getattr(after, key) == getattr(before, key) for key in before.model_fields_set - {"objects"})


def test_overrides_need_no_model_and_can_be_taken_back(sketch, monkeypatch):
    scene = scene_with()
    plan = sketch(scene)
    monkeypatch.setattr(Senses, "meanings", None)
    moved = revise(scene, plan, region=3)
    assert moved.target is None
    assert moved.placement.at[0] < plan.regions[3].box[2]
    back = revise(scene, moved, target=PLANT_N)
    assert (back.objects, back.placement, back.region) == (plan.objects, plan.placement, plan.region)
    other = revise(scene, plan, subject=ORANGE_N, method="motion", materials={ORANGE_N: "clay", LEAVES_N: "jelly"})
    orange, plant = to_scene(scene, other).objects
    assert (orange.select.box, orange.material.preset) == (plan.proposal(ORANGE_N).box, "clay")
    assert [material.preset for material in plant.materials] == ["foliage", "fixed", "jelly"]
    assert len(other.notes) == 1
    assert not revise(scene, other, method="physics").notes


@pytest.mark.parametrize(
    "change",
    [{"region": 6}, {"subject": PLANT_N}, {"target": 99}, {"materials": {CRATE_N: "clay"}}, {"materials": {1: "tin"}}],
)
def test_a_bad_override_is_refused(sketch, change):
    with pytest.raises(InputError, match="choose from"):
        revise(scene_with(), sketch(scene_with()), **change)


@pytest.mark.parametrize("fault", ["raises", "invents"])
def test_a_failing_planner_is_recorded_and_the_local_one_takes_over(sketch, monkeypatch, fault):
    class Failing:
        name = "hosted (a model)"

        def decide(self, brief):
            if fault == "raises":
                raise JostleError("no answer in 60 s")
            return LocalPlanner().decide(brief).model_copy(update={"support": 60})

    monkeypatch.setattr(Senses, "thing", Scripted.thing)
    monkeypatch.setattr(Senses, "place", lambda *_: Place("a table", 0))
    plan = sketch(scene_with(), Failing())
    assert plan.planner == "local"
    assert "60" in plan.notes[0]
    assert revise(scene_with(), plan, region=0).notes == plan.notes


def test_a_scene_without_an_inserted_picture_is_refused():
    scene = Scene.model_validate({"background": "back.png", "objects": [{"select": {"point": [1, 1]}}]})
    with pytest.raises(InputError, match="no inserted picture"):
        plan_scene(scene)


def test_an_object_that_the_user_has_inserted_can_be_the_target_and_stays_whole(sketch, monkeypatch):
    plant = Shape(LEAVES | POT, given="fern", parts=[Shape(POT)])
    back = survey([plant], [30], [Shape(FLOOR & ~plant.mask)], 3)
    monkeypatch.setattr(planning, "brief_for", lambda scene, *_: Brief(FRONT, back, scene.prompt))
    fern = {"name": "fern", "image": "fern.png", "at": [800, 610]}
    scene = scene_with(objects=[{"image": "front.png", "at": None}, fern])
    planned = to_scene(scene, revise(scene, sketch(scene), target=POT_N))
    assert planned.objects[1].model_dump(exclude={"material"}) == scene.objects[1].model_dump(exclude={"material"})
    assert len(planned.objects) == 2
    assert planned.objects[0].at[1] < 400


def test_a_cut_out_that_is_given_parts_keeps_every_pixel(sketch, monkeypatch):
    front = survey([Shape(LEAVES | POT, given="object 1", parts=[Shape(POT)])], [30], [], 1)
    monkeypatch.setattr(planning, "brief_for", lambda scene, *_: Brief(front, BACK, scene.prompt))
    scene = scene_with(prompt="drop it")
    (whole, _), picture = to_scene(scene, sketch(scene)).objects[0].parts, np.zeros((960, 1280, 4), np.uint8)
    painted = Choice.of(picture, whole.select).painted(np.zeros((960, 1280), bool))
    assert painted[resized_mask(LEAVES | POT, FRAME[2:])].all()


def test_weather_is_no_target_and_what_drifts_on_water_floats(sketch):
    assert sketch(scene_with(prompt="it sways in a storm")).target is None
    assert (
        sketch(scene_with(prompt="it drifts on the water"), LocalPlanner(Scripted(ground="a pond"))).action == "float"
    )
