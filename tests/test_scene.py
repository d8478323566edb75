import json
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from pipelines import limits
from pipelines.errors import InputError
from pipelines.media import write_png
from pipelines.scene import PRESETS, Framing, Material, Scene, Tracks, load_scene, parse_scene


def scene_with(item=None, **keys):
    return Scene.model_validate({"background": "photo.png", "objects": [item or {}], **keys})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scene")
    for name in ("photo.png", "été 1.png", "mask.png"):
        write_png(folder / name, np.zeros((1, 1), bool))
    return folder


FULL = {
    "background": "photo.png",
    "view": 40,
    "crop": [0, 0, 100, 50],
    "size": [64, 32],
    "ground": {"y": 40, "horizon": -10},
    "objects": [
        {"name": "pear", "image": "été 1.png", "at": [5, 6], "width": 7, "path": [[0, 5, 6], [1, 9, 9]], "on": "air"},
        {
            "name": "plant",
            "material": {"preset": "foliage", "density": 123},
            "parts": [{"select": {"mask": "mask.png"}}, {"select": {"box": [1, 2, 3, 4]}, "material": "fixed"}],
        },
    ],
}


def refusal(folder, content):
    file = folder / "bad.json"
    file.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    with pytest.raises(InputError) as caught:
        load_scene(file)
    assert str(caught.value).startswith(f"{file}: ")
    return str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_file_names_are_found_beside_the_scene(folder, encoding):
    (folder / "scene.json").write_text(json.dumps(FULL, ensure_ascii=False), encoding=encoding)
    scene = load_scene(folder / "scene.json")
    assert scene.files == {(folder / name).resolve() for name in ("photo.png", "été 1.png", "mask.png")}
    assert [item.inserted for item in scene.objects] == [True, False]


@pytest.mark.parametrize("stored", ["été 1.png", "e\u0301te\u0301 1.png"])
@pytest.mark.parametrize("name", ["photos/été 1.png", "photos/e\u0301te\u0301 1.png", ".\\Photos\\été 1.PNG"])
def test_names_written_on_another_system_are_found(tmp_path, stored, name):
    (tmp_path / "photos").mkdir()
    (file := tmp_path / "photos" / stored).touch()
    assert parse_scene({"background": name, "objects": [{}]}, folder=tmp_path).background.samefile(file)


def _selected(**keys):
    return {"objects": [{"select": {"point": [1, 1], **keys}}]}


@pytest.mark.parametrize(
    ("most", "keys"),
    [
        (limits.OBJECTS, lambda n: {"objects": [{}] * n}),
        (limits.PARTS, lambda n: {"objects": [{"parts": [{"select": {"point": [1, 1]}}] * n}]}),
        (limits.PATH_POINTS, lambda n: {"objects": [{"path": [[1, 1]] * n}]}),
        (limits.STROKES, lambda n: _selected(brush=[{"points": [[1, 1]], "radius": 1}] * n)),
        (limits.STROKE_POINTS, lambda n: _selected(brush=[{"points": [[1, 1]] * n, "radius": 1}])),
        (limits.NAME_LETTERS, lambda n: {"objects": [{"name": "a" * n}]}),
        (limits.PROMPT_LETTERS, lambda n: {"prompt": "[" * n}),
        (limits.FRAMES, lambda n: {"frames": n}),
        (limits.RESULT_SIDE, lambda n: {"size": [n, n]}),
    ],
)
def test_a_limit_can_be_reached_and_not_passed(folder, most, keys):
    (folder / "full.json").write_text(json.dumps(FULL | keys(most)))
    assert load_scene(folder / "full.json").view == 40
    assert str(most) in refusal(folder, FULL | keys(most + 1)).replace(",", "")


def test_the_manual_states_every_limit():
    manual = (Path(__file__).parents[1] / "docs" / "files.md").read_text(encoding="utf-8")
    stated = set(re.findall(r"\d[\d,]*\d|\d", manual))
    for name, value in vars(limits).items():
        if name.isupper() and name != "MIB":
            assert f"{value // limits.MIB if name.endswith('BYTES') else value:,}" in stated, name


def test_a_scene_survives_being_saved(folder):
    scene = parse_scene(FULL, folder=folder)
    assert parse_scene(json.loads(scene.model_dump_json()), folder=folder) == scene


def test_the_intragen_engine_takes_generated_objects():
    assert scene_with({"generated": True, "path": [[1, 1], [2, 2]]}, engine="intragen").objects[0].generated


def test_the_motion_engine_refines_what_is_directed():
    assert scene_with(engine="motion").motion_method == "interact"
    assert scene_with({"path": [[1, 1]]}).motion_method == scene_with({"velocity": [0, 9]}).motion_method == "refine"
    assert scene_with({"path": [[1, 1]]}, motion={"method": "interact"}).motion_method == "interact"


def test_keywords_may_be_in_any_case():
    typed = scene_with({"material": "Rubber ", "after": "RELEASE"}, view="Top")
    assert typed == scene_with({"material": "rubber", "after": "release"}, view="top")


def test_defaults():
    scene = scene_with()
    assert (scene.frames, scene.fps, scene.engine, scene.pitch_degrees, scene.width_m) == (80, 30, "physics", 0, 0.5)
    (item,) = scene.objects
    assert (item.name, item.after, item.materials) == ("object 1", "hold", (Material.of("rigid"),))
    assert scene.timed_path(item) is None
    with pytest.raises(ValidationError, match="frozen"):
        scene.frames = 1


@pytest.mark.parametrize(
    ("view", "support", "shape"), [("side", "air", "round"), (20, "floor", "round"), ("top", "floor", "flat")]
)
def test_the_view_decides_what_an_object_leaves_open(view, support, shape):
    scene = scene_with(view=view)
    assert (scene.support_of(scene.objects[0]), scene.shape_of(scene.objects[0])) == (support, shape)
    scene = scene_with({"on": "air", "shape": "ball"}, view=view)
    assert (scene.support_of(scene.objects[0]), scene.shape_of(scene.objects[0])) == ("air", "ball")


def test_a_part_without_a_material_takes_its_objects(folder):
    leaves, pot = parse_scene(FULL, folder=folder).objects[1].materials
    assert (leaves.kind, leaves.density, leaves.friction) == ("elastic", 123, PRESETS["foliage"]["values"]["friction"])
    assert pot.kind == "fixed"


def test_a_stiffness_without_a_preset_is_not_ignored():
    assert Material.model_validate({"youngs_modulus": 1e4}).kind == "elastic"
    assert Material.model_validate({"friction": 0.1}).kind == "rigid"


@pytest.mark.parametrize("preset", PRESETS)
def test_lame_parameters_give_back_the_moduli(preset):
    material = Material.of(preset)
    lam, mu = material.lame_lambda, material.lame_mu
    assert mu * (3 * lam + 2 * mu) / (lam + mu) == pytest.approx(material.youngs_modulus)
    assert lam / (2 * (lam + mu)) == pytest.approx(material.poisson_ratio)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"background": "gone.png"}, ["background", "no file", "gone.png"]),
        ({"frame": 3}, ["unknown key 'frame'", "did you mean 'frames'"]),
        ({"frames": 0}, ["frames", "greater than or equal to 1", "not 0"]),
        ({"frames": True}, ["frames", "should be a number"]),
        ({"fps": float("nan")}, ["fps", "nan"]),
        ({"view": "sied"}, ["view", "did you mean 'side'"]),
        ({"view": 120}, ["view", "0 to 90"]),
        ({"engine": "moton"}, ["engine", "did you mean 'motion'"]),
        ({"motion": {"backbone": "someone/weights"}}, ["motion.backbone", "choose from: wan, svd, intragen"]),
        ({"motion": {"model": "../weights"}}, ["motion", "unknown key 'model'"]),
        ({"motion": {"seeds": 0}}, ["motion.seeds", "greater than or equal to 1"]),
        ({"motion": {"box": [9, 9, 1, 1]}}, ["motion.box", "is empty"]),
        ({"format": 2}, ["format", "should be 1"]),
        ({"size": [64]}, ["size", "[width, height]"]),
        ({"ground": {"y": 1, "horizon": 2}}, ["ground", "below the horizon"]),
        ({"objects": []}, ["objects", "add an object"]),
        ({"objects": {"name": "a"}}, ["objects", "list"]),
        ({"objects": [{"name": "a"}, {"name": "a"}]}, ["object name 'a' is used 2 times"]),
    ],
)
def test_a_fault_in_the_scene_is_named(folder, change, words):
    message = refusal(folder, FULL | change)
    assert [word for word in words if word not in message] == []
    assert "\n" not in message


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"material": "jely"}, ["objects[0].material", "did you mean 'jelly'"]),
        ({"material": {"densty": 3}}, ["did you mean 'density'"]),
        ({"material": {"poisson_ratio": 0.5}}, ["material.poisson_ratio", "less than 0.5"]),
        ({"select": {}}, ["exactly one of"]),
        ({"select": {"point": [1, 1], "box": [0, 0, 2, 2]}}, ["exactly one of"]),
        ({"select": {"box": [50, 50, 20, 20]}}, ["select.box", "is empty"]),
        ({"select": {"mask": "gone.png"}}, ["select.mask", "no file"]),
        ({"select": {"point": [1, 1]}, "parts": [{"select": {"point": [1, 1]}}]}, ["both select and parts"]),
        ({"parts": [{"name": "lid"}]}, ["parts[0].select", "missing"]),
        ({"at": [1, 1]}, ["add an image"]),
        ({"path": []}, ["path", "one or more"]),
        ({"path": [[0, 1, 1], [2, 2]]}, ["path", "all as"]),
        ({"path": [[1, 1, 1], [1, 2, 2]]}, ["times must rise"]),
        ({"path": [[-1, 1, 1]]}, ["before the video"]),
        ({"generated": True}, ["add a path"]),
        ({"generated": True, "path": [[1, 1]], "image": "photo.png"}, ["in no picture"]),
        ({"generated": True, "path": [[1, 1]], "select": {"point": [1, 1]}}, ["in no picture"]),
        ({"generated": True, "path": [[1, 1]]}, ["objects[0].generated", "only the intragen engine"]),
        ({"after": "relase"}, ["did you mean 'release'"]),
    ],
)
def test_a_fault_in_an_object_is_named(folder, change, words):
    message = refusal(folder, FULL | {"objects": [{"name": "duck", **change}]})
    assert [word for word in [*words, "'duck'"] if word not in message] == []
    assert "\n" not in message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n"frames": 1,,}', "line 2"),
        (b"", "is empty"),
        (b'{"frames": [1, ', "ends too early"),
        (b'{"fps": 1, "fps": 2}', "key 'fps' is used 2 times"),
        (b"\x89PNG\r\n\x1a\n\xff", "not a scene file"),
        (b"[" * 100_000, "nested over 64 deep"),
        (b"[]", "should be an object"),
    ],
    ids=["comma", "empty", "cut", "repeat", "picture", "deep", "list"],
)
def test_a_file_that_is_no_scene_is_refused(folder, content, cause):
    assert cause in refusal(folder, content)


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["preset", "box", "y", "x"]), inner),
    max_leaves=8,
)


@given(json_values)
def test_any_value_under_any_key_is_accepted_or_explained(folder, value):
    scenes = [FULL | {key: value} for key in Scene.model_fields]
    scenes += [FULL | {"objects": [FULL["objects"][0] | {key: value}]} for key in dict(scene_with().objects[0])]
    for data in scenes:
        try:
            outcome = parse_scene(data, folder=folder).model_dump_json()
        except InputError as error:
            outcome = str(error)
        assert outcome.startswith(("{", "scene: "))


@given(st.lists(st.tuples(st.integers(-50, 50), st.integers(-5, 5)), min_size=1, max_size=8), st.integers(2, 200))
def test_an_untimed_path_fills_the_clip_at_even_speed(points, frames):
    scene = scene_with({"path": points}, frames=frames, fps=25)
    path = scene.timed_path(scene.objects[0])
    assert path[0].tolist() == [0, *points[0]]
    assert path[-1].tolist() == [(frames - 1) / 25 if len(set(points)) > 1 else 0, *points[-1]]
    steps = np.diff(path, axis=0)
    assert (steps[:, 0] > 0).all()
    speeds = np.hypot(steps[:, 1], steps[:, 2]) / steps[:, 0]
    assert np.allclose(speeds, speeds[:1])


def test_a_timed_path_keeps_its_times():
    rows = [[0.5, -10, 3], [9, 4, 4]]
    scene = scene_with({"path": rows})
    assert scene.timed_path(scene.objects[0]).tolist() == rows


@pytest.mark.parametrize(("full", "size"), [((385, 303), (385, 303)), ((3000, 4000), (1440, 1920))])
def test_only_large_backgrounds_are_scaled_down(full, size):
    assert Framing.of(scene_with(), full).size == size


def test_a_crop_alone_keeps_the_photos_own_pixels():
    picture = np.random.default_rng(0).integers(0, 256, (50, 60, 3), np.uint8)
    assert Framing.of(scene_with(), (60, 50)).apply(picture) is picture
    assert (Framing.of(scene_with(crop=[5, 7, 40, 30]), (60, 50)).apply(picture) == picture[7:30, 5:40]).all()


@given(st.integers(60, 300), st.integers(60, 300), st.sampled_from([np.uint8, np.float32, np.bool_]))
def test_pictures_and_points_are_framed_alike_and_never_stretched(width, height, dtype):
    framing = Framing.of(scene_with(crop=[20, 10, 180, 130], size=[width, height]), (200, 150))
    picture = np.zeros((150, 200), dtype)
    picture[62:78, 93:109] = 200
    framed = framing.apply(picture)
    assert (framed.shape, framed.dtype) == ((height, width), dtype)
    rows, columns = np.nonzero(framed > framed.max() / 2)
    extent = [[columns.min(), rows.min()], [columns.max() + 1, rows.max() + 1]]
    assert np.allclose(extent, framing.to_result([[93, 62], [109, 78]]), atol=0.75)
    assert np.allclose(framing.to_result([100, 70]), [width / 2, height / 2])


@pytest.mark.parametrize(("crop", "cause"), [([0, 0, 101, 50], "keep it within"), ([0, 0, 4, 50], "only 4x50")])
def test_an_impossible_crop_is_refused(crop, cause):
    with pytest.raises(InputError, match=cause):
        Framing.of(scene_with(crop=crop), (100, 100))


def test_tracks_round_trip_and_agree_in_length():
    data = {"width": 64, "height": 48, "fps": 30, "tracks": [{"id": "ball", "points": [[1, 2], None, [1.5, 2]]}]}
    assert json.loads(Tracks.model_validate(data).model_dump_json()) == data
    with pytest.raises(ValidationError, match="differ in length"):
        Tracks.model_validate(data | {"tracks": [*data["tracks"], {"id": "cup", "points": []}]})
