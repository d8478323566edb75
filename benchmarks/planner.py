"""The local planner on the labelled pairs, beside a baseline that always drops a rigid object in the centre.

python benchmarks/planner.py [--half untuned] [-o DIR]
python benchmarks/planner.py --time

Contact is not taken from the rehearsal. Each scene is rendered, small, and read from its frames' IDs and depths.
"""

import argparse
import json
import os
import random
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from planner_pairs import Box, Pair, load_pairs
from scipy import ndimage

from pipelines import job, worker
from pipelines.cache import cache_folder
from pipelines.errors import JostleError
from pipelines.events import Frame, Passes
from pipelines.media import read_picture, write_png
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


def baseline(pair: Pair) -> Scene:
    """The cut-out, or else what a click in the middle selects, falls from the middle. Those are a scene's defaults."""
    middle = {"select": {"point": np.divide(size_of(read_picture(pair.foreground)), 2).tolist()}}
    objects = [{"image": pair.foreground} | (middle if pair.subject else {})]
    return Scene.model_validate({"background": pair.background, "objects": objects})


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
    """The box that the planner selects, or the one around what the baseline's click gives."""
    item = scene.objects[0]
    chosen = item.parts[0].select if item.parts else item.select
    return tuple(np.divide(chosen.box, size_of(picture) * 2)) if chosen.box else box_of(select(picture, chosen))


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


def evaluate(pairs: list[Pair], planners: list[str], out: Path) -> None:
    """Each pair's marks, still and last frame go into `out`. Pairs that are there already are not run again."""
    out.mkdir(parents=True, exist_ok=True)
    for name in planners:
        rows = []
        # In a shuffled order, so that a run that is cut short is still a fair sample.
        for pair in random.Random(0).sample(pairs, len(pairs)):
            file = out / f"{name}-{pair.id}.json"
            if not file.exists():
                plan = plan_scene(given(pair)) if name == "local" else None
                scene = to_scene(given(pair), plan) if plan else baseline(pair)
                marks, frames = judged(pair, scene, plan.method if plan else "physics")
                if frames:
                    shown = max(frames, key=lambda frame: frame.interest), frames[-1]
                    write_png(file.with_suffix(".png"), np.hstack([frame.pixels for frame in shown]))
                said = f"{plan.interaction} ({plan.objects[0].material})" if plan else ""
                file.write_text(json.dumps({"said": said} | marks) + "\n", encoding="utf-8")
                print(name, pair.id, said, "failed:", [each for each in MEASURES if not marks[each]], flush=True)
            rows.append((pair, json.loads(file.read_bytes())))
        counts = {measure: [row[measure] for _, row in rows] for measure in MEASURES}
        counts["subject, if not cut out already"] = [row["subject"] for pair, row in rows if pair.subject]
        counts["contact, if there is something to touch"] = [
            row["contact"] for pair, row in rows if "nothing" not in pair.meets
        ]
        print(
            f"{name}:", "; ".join(f"{title} {sum(marks)}/{len(marks)}" for title, marks in counts.items()), flush=True
        )


def time_plans(pairs: list[Pair]) -> None:
    """With the models loaded and the kernels compiled, but no picture seen before."""

    def busy() -> float:
        return sum(sum(each.cpu_times()[:2]) for each in (psutil.Process(), *psutil.Process().children()))

    wall, processor = [], []
    first, *others = {pair.background: pair for pair in pairs}.values()
    worker.start()  # Now, so that it keeps the usual cache, which has its kernels.
    with tempfile.TemporaryDirectory() as empty:
        os.environ["JOSTLE_CACHE"] = empty
        plan_scene(given(first))
        for pair in others:
            began, worked = time.perf_counter(), busy()
            trials = len(plan_scene(given(pair)).trials)
            wall.append(time.perf_counter() - began)
            processor.append(busy() - worked)
            print(f"{pair.id}: {wall[-1]:.1f} s, {processor[-1]:.1f} processor s, {trials} trials", flush=True)
    for unit, values in (("seconds", wall), ("processor seconds", processor)):
        print(f"{unit}: median {statistics.median(values):.1f}, most {max(values):.1f}, of {len(values)} plans")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--half", choices=("tuning", "untuned"), default="tuning")
    parser.add_argument("--only", choices=("local", "baseline"))
    parser.add_argument("--ids", type=int, nargs="+", help="only these pairs of the half")
    parser.add_argument("--time", action="store_true", help="time one plan for each background")
    parser.add_argument("--out", "-o", type=Path, default=Path("out/planner"), help="for marks and frames")
    options = parser.parse_args()
    pairs = load_pairs(options.half, cache_folder() / "planner-pairs")
    pairs = [pair for pair in pairs if not options.ids or pair.id in options.ids]
    if options.time:
        time_plans(pairs)
    else:
        evaluate(pairs, [options.only] if options.only else ["local", "baseline"], options.out)


if __name__ == "__main__":
    main()
