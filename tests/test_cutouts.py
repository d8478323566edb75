"""Cut-outs from masks and transparency, on drawn pictures whose true edges are known. No model is needed."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
from skimage import data

from pipelines.errors import InputError
from pipelines.media import write_png
from pipelines.perception.cutouts import cast as cast_module
from pipelines.perception.cutouts.cast import gather
from pipelines.perception.cutouts.colour_match import Light, match
from pipelines.perception.cutouts.edges import soften
from pipelines.perception.cutouts.settling import settle
from pipelines.perception.masks import pieces
from pipelines.scene import Scene
from pipelines.window import Window

WIDTH, HEIGHT = 240, 160
ROWS, COLUMNS = np.mgrid[:HEIGHT, :WIDTH] + 0.5
RED, GREEN = np.array([0.8, 0.2, 0.1]), np.array([0.1, 0.7, 0.3])


def disc(x=120.3, y=80.2, radius=40, blur=0.0):
    coverage = np.clip(radius - np.hypot(COLUMNS - x, ROWS - y) + 0.5, 0, 1).astype(np.float32)
    return cv2.GaussianBlur(coverage, (0, 0), blur) if blur else coverage


def painted(coverage, front=RED, back=GREEN):
    return np.rint(255 * (back + coverage[..., None] * (front - back))).astype(np.uint8)


def on_canvas(cutout, values, size=(WIDTH, HEIGHT)):
    canvas = np.zeros((size[1] + 200, size[0] + 200, *values.shape[2:]), values.dtype)
    canvas[cutout.top + 100 :, cutout.left + 100 :][: values.shape[0], : values.shape[1]] = values
    return canvas[100:-100, 100:-100]


@pytest.fixture
def scene_of(tmp_path):
    """Makes a scene from keys in which arrays stand for picture files."""

    def saved(value):
        if isinstance(value, np.ndarray):
            file = tmp_path / f"{len(list(tmp_path.iterdir()))}.png"
            write_png(file, value)
            return str(file)
        if isinstance(value, dict):
            return {key: saved(item) for key, item in value.items()}
        return [saved(item) for item in value] if isinstance(value, list) else value

    def make(background, *objects, **keys):
        return Scene.model_validate(saved({"background": background, "objects": list(objects), **keys}))

    return make


def masked(coverage, **keys):
    return {"select": {"mask": coverage > 0.5}, **keys}


@pytest.mark.parametrize("blur", [0, 1, 2.5])
def test_an_edge_is_as_soft_as_the_photo_and_has_no_halo(scene_of, blur):
    truth = disc(blur=blur)
    (cutout,) = gather(scene_of(painted(truth), masked(truth))).cutouts
    assert np.abs(on_canvas(cutout, cutout.alpha) - truth).max() < 0.25
    assert np.abs(cutout.colour - RED).max() < 0.1 * np.abs(RED - GREEN).max()


def test_the_interior_is_the_photo_and_the_border_is_clear(scene_of):
    photo = data.astronaut()[:HEIGHT, :WIDTH]
    (cutout,) = gather(scene_of(photo, masked(disc()))).cutouts
    solid = on_canvas(cutout, cutout.alpha) == 1
    assert solid[disc(radius=35) > 0].all()
    assert np.array_equal(np.rint(on_canvas(cutout, cutout.colour)[solid] * 255), photo[solid])
    assert cutout.alpha[2:-2, 2:-2].sum() == pytest.approx(cutout.alpha.sum())


def test_a_staircase_becomes_a_smooth_outline_where_the_photo_shows_no_edge():
    alpha = soften(np.full((HEIGHT, WIDTH, 3), 0.5), disc() > 0.5)
    assert np.abs(alpha - disc()).sum() < 0.7 * np.abs((disc() > 0.5) - disc()).sum()


def test_an_object_stays_solid_up_to_the_border_of_the_picture(scene_of):
    truth = disc(x=10)
    (cutout,) = gather(scene_of(painted(truth), masked(truth))).cutouts
    assert cutout.left < 0
    assert (on_canvas(cutout, cutout.alpha)[50:110, 0] == 1).all()


@pytest.mark.parametrize("area", [np.s_[:, :], np.s_[80, 120], np.s_[80, 20:200]])
def test_extreme_masks_give_a_cutout(scene_of, area):
    mask = np.zeros((HEIGHT, WIDTH))
    mask[area] = 1
    photo = painted(mask)
    for cutout in gather(scene_of(photo, masked(mask), masked(mask, image=photo, width=20))).cutouts:
        assert cutout.alpha.any()
        assert np.isfinite(cutout.colour).all()


@pytest.mark.parametrize("size", [(80, 60), (160, 120), (640, 480), (100, 100)])
def test_a_cutout_follows_crop_and_size(scene_of, size):
    cast = gather(scene_of(painted(disc()), masked(disc()), crop=[30, 10, 190, 130], size=size))
    alpha = on_canvas(cast.cutouts[0], cast.cutouts[0].alpha, size)
    assert cast.photo.shape == (size[1], size[0], 3)
    assert np.abs(alpha - cast.framing.apply(disc())).max() < 0.35


@pytest.mark.parametrize("gap", [-10, 0, 2, 30])
def test_parts_are_joined_and_the_later_one_wins(scene_of, gap):
    left, right = disc() * (COLUMNS < 110), disc() * (110 + gap < COLUMNS)
    (cutout,) = gather(scene_of(painted(disc()), {"parts": [masked(left), masked(right)]})).cutouts
    alpha, parts = on_canvas(cutout, cutout.alpha), on_canvas(cutout, cutout.parts)
    assert pieces(alpha == 1)[0].max() == 1
    assert (parts[right > 0.5] == 1).all()
    assert (parts[(left > 0.5) & (right == 0)] == 0).all()
    assert gap > 2 or (alpha[disc(radius=36) > 0] == 1).all()


def test_a_recess_between_parts_is_filled_only_if_it_looks_like_the_object(scene_of):
    left, right = disc(radius=70) * (COLUMNS < 116), disc(radius=70) * (COLUMNS > 124)
    for truth, filled in ((disc(radius=70), True), (left + right, False)):
        (cutout,) = gather(scene_of(painted(truth), {"parts": [masked(left), masked(right)]})).cutouts
        assert (on_canvas(cutout, cutout.alpha)[30:130, 120].mean() > 0.5) == filled


def test_the_later_object_wins_shared_pixels(scene_of):
    first, second = disc(x=100), disc(x=140)
    cast = gather(scene_of(painted(np.maximum(first, second)), masked(first), masked(second)))
    earlier, later = (on_canvas(cutout, cutout.alpha) for cutout in cast.cutouts)
    assert (earlier[80, 120], later[80, 120], earlier[80, 80]) == (0, 1, 1)


def test_an_object_left_with_only_a_sliver_is_refused(scene_of):
    with pytest.raises(InputError, match=r"'under'.*take all"):
        gather(scene_of(painted(disc()), masked(disc(radius=41), name="under"), masked(disc())))


@pytest.mark.parametrize("width", [12, 80, 150])
@pytest.mark.parametrize("transparent", [False, True])
def test_an_inserted_object_has_its_place_its_width_and_one_colour(scene_of, width, transparent):
    truth = disc(x=70, y=60)
    thing = masked(truth, image=painted(truth))
    if transparent:
        thing = {"image": np.dstack([painted(truth > 0), np.rint(truth * 255).astype(np.uint8)])}
    (cutout,) = gather(scene_of(data.coffee(), thing | {"at": [400, 240], "width": 2 * width}, size=[300, 200])).cutouts
    bounds = Window.around(cutout.alpha > 0.5)
    assert bounds.size == pytest.approx((width, width), abs=2)
    assert (bounds.box[:2] + bounds.box[2:]) / 2 + (cutout.left, cutout.top) == pytest.approx((200, 120), abs=1)
    assert np.ptp(cutout.colour, axis=(0, 1)).max() < 0.06
    assert cutout.alpha.max() == 1


@pytest.mark.parametrize(("flip", "rotation"), [(True, 0), (False, 90), (True, 30), (False, -135)])
@pytest.mark.parametrize("width", [40, 150])
def test_an_inserted_object_is_flipped_and_then_turned_about_its_place(scene_of, flip, rotation, width):
    bar = ((abs(COLUMNS - 100) < 60) & (abs(ROWS - 70) < 10)).astype(float)
    parts = [masked(bar), masked(bar * (COLUMNS > 130))]
    thing = {"image": painted(bar), "parts": parts, "at": [120, 80], "width": width}
    (cutout,) = gather(scene_of(painted(disc()), thing | {"flip": flip, "rotation": rotation})).cutouts
    alpha, end = on_canvas(cutout, cutout.alpha), on_canvas(cutout, cutout.alpha * cutout.parts)
    assert alpha.sum() == pytest.approx(width**2 / 6, rel=0.06)
    places = COLUMNS + 1j * ROWS - (120 + 80j)
    assert abs(np.average(places, weights=alpha)) < 0.75
    expected = (-1 if flip else 1) * 0.375 * width * np.exp(1j * np.radians(rotation))
    assert abs(np.average(places, weights=end) - expected) < 1.2


def test_strokes_are_painted_in_order_and_outlast_cropping_joining_and_softening(scene_of):
    brush = [
        {"points": [[120, 80], [200, 80]], "radius": 8},
        {"points": [[120, 30], [120, 60]], "radius": 3, "erase": True},
        {"points": [[190, 80]], "radius": 4, "erase": True},
    ]
    left, right = disc() * (COLUMNS < 119), disc() * (COLUMNS > 119)
    parts = [{"select": {"mask": half > 0.5, "brush": brush}} for half in (left, right)]
    (cutout,) = gather(scene_of(painted(disc()), {"parts": parts}, crop=[40, 0, 240, 160])).cutouts
    alpha = on_canvas(cutout, cutout.alpha)
    assert (alpha[75:85, 120:140] == 1).all()
    assert alpha[80, 150] == alpha[50, 80] == 0


def test_things_in_front_are_cut_out_unless_the_crop_leaves_them_out(scene_of):
    post, beyond = disc(x=190, radius=20), disc(x=15, radius=9)
    fronts = [{"mask": beyond > 0.5}, {"mask": post > 0.5}]
    (front,) = gather(scene_of(painted(disc() + post), masked(disc()), in_front=fronts, crop=[40, 0, 240, 160])).fronts
    assert np.abs(on_canvas(front, front.alpha) - disc(x=150, radius=20)).max() < 0.25


def test_a_clean_background_of_any_resolution_is_framed_like_the_photo(scene_of):
    photo = painted(disc(blur=3))
    keys = {"crop": [30, 10, 190, 130], "size": [100, 100]}
    cast = gather(scene_of(photo, masked(disc()), clean_background=cv2.resize(photo, (361, 240)), **keys))
    assert np.abs(cast.clean.astype(int) - cast.photo).max() < 6
    with pytest.raises(InputError, match=r"clean_background.*200x160.*240x160"):
        gather(scene_of(photo, masked(disc()), clean_background=photo[:, :200]))


def test_translucency_is_kept_and_the_default_place_is_the_middle(scene_of):
    glass = np.dstack([painted(disc()), np.rint(disc() * 100).astype(np.uint8)])
    for thing in ({"image": glass}, masked(disc(), image=glass)):
        (cutout,) = gather(scene_of(painted(disc()), thing)).cutouts
        alpha = on_canvas(cutout, cutout.alpha)
        assert np.abs(alpha - disc(120, 80, WIDTH / 8) * 100 / 255).mean() < 0.005
        assert alpha[80, 120] == pytest.approx(100 / 255)


def test_a_transparent_background_is_flattened_and_its_alpha_selects(scene_of):
    cast = gather(scene_of(np.dstack([painted(disc()), np.rint(disc() * 255).astype(np.uint8)]), {}))
    assert np.ptp(cast.photo[0]) == 0
    assert np.abs(on_canvas(cast.cutouts[0], cast.cutouts[0].alpha) - disc()).max() < 0.25


@pytest.mark.parametrize(
    ("thing", "message"),
    [
        ({"select": {"point": [500, 20]}}, r"select.*point \[500, 20\] is outside the picture"),
        ({"select": {"point": [10, 20]}}, "select.*outside the crop"),
        ({"select": {"box": [250, 0, 300, 50]}}, "select.*box.*outside the picture"),
        ({"parts": [{"select": {"box": [0, 0, 30, 50]}}]}, r"parts\[0\].select.*outside the crop"),
        (masked(disc(x=10, radius=9)), "select.*mask is outside the crop"),
        ({"select": {"point": [120, 80], "add": [[500, 20]]}}, r"select.*\[500, 20\] is outside the picture"),
        (masked(disc() * 0), "select.*empty"),
        (masked(disc()[:100]), "select.*240x100.*240x160"),
        ({"image": np.zeros((9, 9, 4), np.uint8)}, "select.*transparent"),
        ({"image": painted(disc()), "width": 0.5}, "width.*too small"),
        ({"image": painted(disc()), "width": 9000}, "width.*too large"),
    ],
)
def test_bad_input_is_named_before_any_model_runs(scene_of, monkeypatch, thing, message):
    monkeypatch.setattr(cast_module, "mask_of", lambda *_, **__: pytest.fail("selected before checking"))
    scene = scene_of(painted(disc()), {"select": {"point": [120, 80]}}, thing | {"name": "bad"}, crop=[40, 0, 240, 160])
    with pytest.raises(InputError, match=message) as caught:
        gather(scene)
    assert "'bad'" in str(caught.value)


def test_another_material_and_place_need_no_new_cutting(scene_of):
    photo = painted(disc())
    gather(scene_of(photo, masked(disc()), masked(disc(), image=photo)))
    changed = scene_of(photo, masked(disc(), material="jelly"), masked(disc(), image=photo, at=[9, 9]))
    script = (
        "import sys; from pipelines.scene import Scene; from pipelines.perception.cutouts.cast import gather;"
        "gather(Scene.model_validate_json(sys.argv[1]));"
        "assert not {'torch', 'transformers', 'pipelines.perception.cutouts.cutting'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, changed.model_dump_json(exclude_unset=True)], check=True)


def test_colours_correct_a_rough_outline_and_only_real_holes_stay():
    ring = disc(radius=60) - disc(radius=20)
    rough = disc(x=122, radius=60) - disc(radius=22) - disc(x=80, radius=3) + disc(x=220, radius=4)
    mask = settle(painted(ring), cv2.GaussianBlur(12 * rough - 6, (0, 0), 2), cell=3)
    assert np.count_nonzero(mask != (ring > 0.5)) < 0.2 * np.count_nonzero((rough > 0.5) != (ring > 0.5))
    assert pieces(mask)[0].max() == 1
    assert pieces(~mask)[0].max() == 2


@pytest.mark.parametrize("fading", [False, True])
def test_an_undecided_piece_is_kept_only_if_it_ends_sharply(fading):
    body, heel = disc(y=60), disc(y=110, radius=22)
    ground = -8 + 6 * fading * disc(y=110, radius=40)
    logits = np.where(body > 0.5, 8, np.where(heel > 0.5, -0.5, ground)).astype(np.float32)
    assert settle(painted(body), logits, cell=3)[120, 120] != fading


def test_a_marking_of_the_background_colour_leaves_no_nick():
    ball = disc(radius=70)
    marking = disc(x=51, radius=9) * (COLUMNS < 55) * ball
    logits = 0.8 * (70 - np.hypot(COLUMNS - 120.3, ROWS - 80.2)).clip(-10, 10)
    assert settle(painted(ball - marking), logits.astype(np.float32), cell=4)[marking > 0.5].mean() > 0.6


YELLOW = np.array([[[0.9, 0.8, 0.15]]], np.float32)


def test_the_same_light_changes_no_colour():
    light = Light.of(data.astronaut())
    assert match(YELLOW, light, light) == pytest.approx(YELLOW, abs=1e-4)


def test_an_object_is_grey_on_a_grey_photo():
    assert np.ptp(match(YELLOW, Light.of(data.coffee()), Light.of(np.dstack([data.coins()] * 3)))) < 1e-4


@pytest.mark.parametrize("gains", [(0.4, 0.4, 0.4), (1, 0.85, 0.6), (0.7, 0.85, 1)])
def test_colours_move_part_of_the_way_to_the_new_light_and_keep_their_identity(gains):
    source, target = Light.of(data.astronaut()), Light.of((data.astronaut() * gains).astype(np.uint8))
    grey = np.full((1, 1, 3), 0.6, np.float32)
    assert np.linalg.norm(match(grey, source, target) - grey * gains) < 0.95 * np.linalg.norm(grey - grey * gains)
    red, green, blue = match(YELLOW, source, target)[0, 0]
    assert 0.75 < green / red < 1.05
    assert blue < 0.5 * green
