"""The local planner on the labelled pairs, beside a baseline that always drops a rigid object in the centre.

python benchmarks/planner.py [--half untuned] [--json FILE] [--sheet PNG]
python benchmarks/planner.py --time

Contact is not taken from the rehearsal. Each scene is rendered, small, and read from its frames' IDs and depths.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from PIL import Image
from planner_pairs import Box, Pair, load_pairs
from scipy import ndimage

from pipelines import job
from pipelines.cache import cache_folder
from pipelines.errors import JostleError
from pipelines.events import Frame, Passes
from pipelines.media import read_picture
from pipelines.perception.cutouts.segment import select
from pipelines.perception.masks import scaled, size_of
from pipelines.planner.planning import plan_scene
from pipelines.planner.scenes import to_scene
from pipelines.scene import Scene
from pipelines.window import Window

MEASURES = ("subject", "material", "method", "contact")
SIDE = 256
"""Pixels along the long side of the renders."""
SAME_BOX = 0.6
"""Intersection over union."""
GAP = 2
"""Pixels between two things that touch."""
DEPTH_GAP = 0.6
"""Between their seen surfaces, in the subject's long sides."""


def given(pair: Pair) -> Scene:
    objects = [{"image": pair.foreground}]
    return Scene.model_validate({"background": pair.background, "objects": objects, "prompt": pair.sentence})


def judged(pair: Pair, scene: Scene, method: str) -> tuple[dict[str, bool], list[Frame]]:
    item, picture = scene.objects[0], read_picture(pair.foreground)
    ending = item.becomes.material if item.becomes else item.material
    small = scaled(size := size_of(read_picture(pair.background)), SIDE / max(size))
    try:
        rendered = scene.model_copy(update={"size": small, "engine": "physics"})
        frames = [e for e in job.perform(rendered, on_event=lambda _: None, passes=True) if isinstance(e, Frame)]
    except JostleError as error:
        print(f"{pair.id}: {error}")
        frames = []
    marks = {
        "subject": pair.subject is None or same(pair.subject, selected_box(scene, picture)),
        "material": ending.preset in pair.materials,
        "method": method == pair.method,
        "contact": bool(frames) and frames[-1].points[item.name] is not None and touches(pair, scene, frames),
    }
    return marks, frames


def selected_box(scene: Scene, picture: np.ndarray) -> Box:
    """Around what the engine cuts out."""
    item = scene.objects[0]
    return box_of(select(picture, item.parts[0].select if item.parts else item.select))


def box_of(mask: np.ndarray) -> Box:
    return tuple(Window.around(mask).box / (size_of(mask) * 2))


def same(first: Box, second: Box) -> bool:
    shared = np.prod((np.minimum(first[2:], second[2:]) - np.maximum(first[:2], second[:2])).clip(0))
    areas = [np.prod(np.subtract(box[2:], box[:2])) for box in (first, second)]
    return bool(shared / (sum(areas) - shared) >= SAME_BOX)


def touches(pair: Pair, scene: Scene, frames: list[Frame]) -> bool:
    """Whether the subject meets one of the labelled things, or the floor where the labels put ground or water."""
    first = frames[0].passes
    height, width = first.ids.shape
    rows, columns = np.indices((height, width))
    for name, box in pair.meets.items():
        if box is None:
            return True
        if name in {"ground", "water"}:
            if name == "water" and scene.water is None:
                continue
            wanted = 0
            where = (box[0] <= columns / width) & (columns / width <= box[2])
            where &= (box[1] <= rows / height) & (rows / height <= box[3])
        else:
            others = range(2, len(scene.objects) + 1)
            wanted, where = next((n for n in others if same(box, box_of(first.ids == n))), None), True
        if wanted is not None and any(meet(f.passes, where & (f.passes.ids == wanted), scene.fov) for f in frames):
            return True
    return False


def meet(passes: Passes, other: np.ndarray, fov: float) -> bool:
    subject = passes.ids == 1
    if not subject.any():
        return False
    apart, nearest = ndimage.distance_transform_edt(~subject, return_indices=True)
    depth = passes.depth[tuple(nearest)]
    focal = SIDE / 2 / np.tan(np.radians(fov) / 2)
    size_m = max(Window.around(subject).size) * np.median(passes.depth[subject]) / focal
    # A floor that is behind something, and not under it, is far behind.
    allowed = DEPTH_GAP * size_m / (1 if passes.ids[other].any() else 4)
    return bool((other & (apart <= GAP) & (np.abs(passes.depth - depth) < allowed)).any())


def evaluate(pairs: list[Pair], planners: list[str], record: Path | None, sheet: Path | None) -> None:
    results: dict[str, list[dict[str, object]]] = {name: [] for name in planners}
    canvas = Image.new("RGB", (8 * SIDE, -(-len(pairs) // 4) * SIDE * 3 // 4))
    for number, pair in enumerate(pairs):
        if "local" in results:
            plan = plan_scene(given(pair))
            marks, frames = judged(pair, to_scene(given(pair), plan), plan.method)
            said = {"id": pair.id, "said": plan.interaction, "made of": plan.objects[0].material}
            results["local"].append(said | marks)
            print(*said.values(), "failed:", [name for name in MEASURES if not marks[name]], flush=True)
            for side, frame in enumerate([max(frames, key=lambda f: f.interest), frames[-1]] if frames else []):
                canvas.paste(
                    Image.fromarray(frame.pixels), ((number % 4 * 2 + side) * SIDE, number // 4 * SIDE * 3 // 4)
                )
        if "baseline" in results:
            results["baseline"].append({"id": pair.id} | judged(pair, given(pair), "physics")[0])
        if sheet:
            canvas.save(sheet)
        if record:
            record.write_text(json.dumps(results, indent=1) + "\n", encoding="utf-8")
    uncut = [pair.subject is not None for pair in pairs]
    for name, rows in results.items():
        counts = [f"{measure} {sum(row[measure] for row in rows)}/{len(rows)}" for measure in MEASURES]
        right = sum(row["subject"] for row, counted in zip(rows, uncut, strict=True) if counted)
        print(f"{name}: {', '.join(counts)}; subject where it is not cut out already {right}/{sum(uncut)}")


def time_plans(pairs: list[Pair]) -> None:
    """With the models loaded and the kernels compiled, but no picture seen before."""

    def busy() -> float:
        return sum(sum(each.cpu_times()[:2]) for each in (psutil.Process(), *psutil.Process().children()))

    kernels, wall, processor = cache_folder(), [], []
    fresh = list({pair.background: pair for pair in pairs}.values())
    plan_scene(given(fresh[0]))  # The worker keeps the usual cache, which has its kernels.
    for pair in fresh[1:]:
        with tempfile.TemporaryDirectory(dir=kernels) as empty:
            os.environ["JOSTLE_CACHE"] = empty
            if not wall:
                plan_scene(given(fresh[0]))
            began, worked = time.perf_counter(), busy()
            plan = plan_scene(given(pair))
            wall.append(time.perf_counter() - began)
            processor.append(busy() - worked)
        print(f"{pair.id}: {wall[-1]:.1f} s, {processor[-1]:.1f} processor s, {len(plan.trials)} trials", flush=True)
    for unit, values in (("seconds", wall), ("processor seconds", processor)):
        print(f"{unit}: median {statistics.median(values):.1f}, most {max(values):.1f}, of {len(values)} plans")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--half", choices=("tuning", "untuned"), default="tuning")
    parser.add_argument("--only", choices=("local", "baseline"))
    parser.add_argument("--ids", type=int, nargs="+", help="only these pairs of the half")
    parser.add_argument("--time", action="store_true", help="time one plan for each background")
    parser.add_argument("--json", type=Path, help="write every pair's marks here")
    parser.add_argument("--sheet", type=Path, help="write every pair's still and last frame here")
    options = parser.parse_args()
    pairs = load_pairs(options.half, cache_folder() / "planner-pairs")
    pairs = [pair for pair in pairs if not options.ids or pair.id in options.ids]
    if options.time:
        time_plans(pairs)
    else:
        evaluate(pairs, [options.only] if options.only else ["local", "baseline"], options.json, options.sheet)


if __name__ == "__main__":
    main()
