"""InteractPro's Table I on the stills of `jostle compose`, beside plain cut-and-paste, and its figure 7.

python benchmarks/composites.py [--pairs 12] [--side 384] [--sheet PNG]
python benchmarks/composites.py --figure docs/parts.jpg

docs/stills.md defines the measures.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pipelines import job
from pipelines.arrays import Floats, Mask, Pixels
from pipelines.errors import JostleError
from pipelines.events import Frame
from pipelines.examples import write_example
from pipelines.examples.drawings.paint import rgb
from pipelines.examples.drawings.solids import blend, corner, length, rod
from pipelines.examples.drawings.tracer import Daylight, Solid, Still, View
from pipelines.media import read_picture, write_png
from pipelines.perception.cutouts.cast import gather
from pipelines.perception.cutouts.segment import select
from pipelines.perception.masks import resized, scaled, size_of
from pipelines.result import Production, write_result
from pipelines.scene import Scene
from pipelines.window import Window

PARTS = ("whole", "foreground", "background")
GREY = 128


def composed(foreground: Path, background: Path, sentence: str, side: int) -> Scene:
    from pipelines.planner.planning import plan_scene
    from pipelines.planner.scenes import to_scene

    keys = {"background": background, "objects": [{"image": foreground}], "prompt": sentence, "engine": "physics"}
    given, size = Scene.model_validate(keys), size_of(read_picture(background))
    changes = {"size": scaled(size, side / max(size)), "still": "likeness"}
    return to_scene(given, plan_scene(given)).model_copy(update=changes)


def still_of(scene: Scene, folder: Path) -> tuple[Pixels, Mask]:
    """The still, and where the inserted object is seen in it."""
    masks = []
    events = job.perform(
        scene, on_event=lambda e: isinstance(e, Frame) and masks.append(e.passes.ids == 1), passes=True
    )
    result = write_result(Production.of(scene), events, folder)
    return read_picture(result.still), masks[json.loads(result.report.read_bytes())["still_frame"]]


def cut_out(scene: Scene) -> Pixels:
    """The inserted object as its own picture shows it, with alpha."""
    item, picture = scene.objects[0], read_picture(scene.objects[0].image)
    mask = np.logical_or.reduce([select(picture, piece.select) for piece in item.parts or [item]])
    alpha = picture[..., 3] * mask if picture.shape[2] == 4 else mask * np.uint8(255)
    return np.dstack([picture[..., :3], alpha])[Window.around(mask).index]


def pasted(cutout: Pixels, photo: Pixels, centre: np.ndarray, width: float) -> tuple[Pixels, Mask]:
    sticker = Image.fromarray(cutout).resize(scaled(size_of(cutout), width / cutout.shape[1]), Image.Resampling.LANCZOS)
    layer = Image.new("RGBA", size_of(photo))
    layer.paste(sticker, np.rint(centre - np.divide(sticker.size, 2)).astype(int).tolist())
    picture = Image.alpha_composite(Image.fromarray(photo).convert("RGBA"), layer)
    return np.array(picture)[..., : photo.shape[2]], np.array(layer)[..., 3] > 127


def comparisons(still: Pixels, box: Window, both: Window, photo: Pixels, cutout: Pixels) -> list[list[Pixels]]:
    """For each of `PARTS`, the input and what became of it. `both` covers the object under either method."""
    blanked = [photo.copy(), still.copy()]
    for picture in blanked:
        picture[both.index] = GREY
    backing = np.full_like(cutout[..., :3], GREY)
    alone, _ = pasted(cutout, backing, np.divide(size_of(cutout), 2), cutout.shape[1])
    return [[photo, still], [resized(alone, (224, 224)), resized(still[box.index], (224, 224))], blanked]


def table(count: int, side: int, sheet: Path | None, folder: Path) -> None:
    from planner_pairs import load_pairs

    from pipelines.metrics import networks

    pairs, rows = load_pairs("untuned", folder), []
    found = defaultdict(list)
    for pair in (pairs[n] for n in np.linspace(0, len(pairs) - 1, count).round().astype(int)):
        try:
            scene = composed(pair.foreground, pair.background, pair.sentence, side)
            still, mask = still_of(scene, folder / "result")
        except Exception as error:  # noqa: BLE001  # A pair that fails is a result too.
            print(f"pair {pair.id} is left out: {type(error).__name__}: {error}")
            continue
        cast, cutout = gather(scene), cut_out(scene)
        if not (box := Window.around(mask)):
            print(f"pair {pair.id} is left out: the object is not seen in its still")
            continue
        width = scene.objects[0].width * cast.framing.scale
        paste, paste_mask = pasted(cutout, cast.photo, box.box.reshape(2, 2).mean(0), width)
        both = Window.around(mask | paste_mask)
        for method, picture, own in ("Cut and paste", paste, Window.around(paste_mask)), ("Jostle", still, box):
            found[method].append(comparisons(picture, own, both, cast.photo, cutout))
        rows.append(resized(np.hstack([paste, still]), (2 * side, side * 2 // 3)))
        print(f"pair {pair.id} ({pair.method})", flush=True)
    if sheet:
        rows += [0 * rows[0]] * (len(rows) % 2)
        write_png(sheet, np.hstack([np.vstack(rows[::2]), np.vstack(rows[1::2])]))

    for method, results in found.items():
        for part, compared in zip(PARTS, zip(*results, strict=True), strict=True):
            cosines = [networks.dino(*pictures) for pictures in compared]
            try:
                features = np.stack([networks.inception_features(*pictures) for pictures in compared], axis=1)
                fid = networks.frechet_distance(*features)
            except JostleError as error:
                fid = f"unavailable: {error}"
            spread = f"± {np.std(cosines, ddof=1) / np.sqrt(len(cosines)):.3f}, least {min(cosines):.3f}"
            print(f"{method:14}{part:11}DINO {np.mean(cosines):.3f} {spread} of {len(cosines)}; FID {fid}")


def cake_stand() -> Pixels:
    """1280x720, with alpha. Its plate is at row 440 and its foot at row 650."""

    def shape(points: Floats) -> Floats:
        radius, height = length(points[0], points[2]), points[1]
        plate = corner(radius - 1.8, np.abs(height - 2) - 0.1, rounding=0.08)
        foot = corner(radius - 1.05, np.abs(height - 0.08) - 0.08, rounding=0.06)
        return blend(np.minimum(plate, foot), rod(points, (0, 0.3, 0), (0, 1.8, 0), 0.22, 0.17), 0.6)

    light = Daylight((-0.45, 0.65, 0.61), sun=(0.9, 0.87, 0.8), sky=(0.3, 0.34, 0.38), bounce=(0.4, 0.35, 0.28))
    stand = Solid(shape, (-1.9, 0, -1.9), (1.9, 2.2, 1.9), lambda _: rgb(0.8, 0.8, 0.78), gloss=0.9)
    return Still(View(horizon=350, ground=650), light, [stand]).cut_out()


def figure(file: Path, folder: Path) -> None:
    """A ball falls on a jelly and its stand, which are one object. Both panels show the same moment."""
    example = json.loads(write_example("jelly", folder).read_bytes())
    stand, jelly = cake_stand(), read_picture(folder / "jelly.png")
    dessert, on_jelly = pasted(jelly, stand, np.array([640, 338]), 290)
    on_stand = (stand[..., 3] > 127) & ~on_jelly
    for name, pixels in {"dessert": dessert, "pudding": on_jelly, "stand": on_stand}.items():
        write_png(folder / f"{name}.png", pixels)
    box = Window.around(on_jelly | on_stand)
    placed = {"image": folder / "dessert.png", "at": box.box.reshape(2, 2).mean(0).tolist(), "width": box.size[0]}
    ball = {"image": folder / "ball.png", "at": [670, 80], "width": 130, "material": {"density": 1800}}

    size, frames, panels = (768, 432), 16, {}
    for title, material in ("One material: all jelly", "jelly"), ("Parts: jelly on a rigid stand", "rigid"):
        parts = [
            {"name": name, "select": {"mask": folder / f"{name}.png"}, "material": own}
            for name, own in (("pudding", "jelly"), ("stand", material))
        ]
        keys = {"background": folder / "table.png", "objects": [placed | {"parts": parts}, ball], "size": size}
        scene = Scene.model_validate(example | keys | {"frames": frames, "ground": {"y": 650}})
        panels[title] = [e.pixels for e in job.perform(scene, on_event=lambda _: None) if isinstance(e, Frame)][-1]
    photo, _ = pasted(dessert[box.index], read_picture(folder / "table.png"), np.array(placed["at"]), box.size[0])
    photo, _ = pasted(read_picture(folder / "ball.png"), photo, np.array([670, 172]), 135)

    strips = []
    for title, panel in ({"Cut and paste": resized(photo, size)} | panels).items():
        strip = Image.fromarray(np.pad(panel[:, 174:594], ((0, 36), (3, 3), (0, 0)), constant_values=255))
        font = ImageFont.load_default(20)
        ImageDraw.Draw(strip).text((strip.width / 2, strip.height - 18), title, "black", font, anchor="mm")
        strips.append(np.array(strip))
    Image.fromarray(np.hstack(strips)).save(file, quality=85)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pairs", type=int, default=12, help="evenly spaced in the list of untuned pairs")
    parser.add_argument("--side", type=int, default=384, help="pixels along the stills' long side")
    parser.add_argument("--sheet", type=Path, help="save each paste beside its still")
    parser.add_argument("--figure", type=Path, help="draw figure 7 instead")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.figure:
            figure(options.figure, Path(scratch))
        else:
            table(options.pairs, options.side, options.sheet, Path(scratch))
