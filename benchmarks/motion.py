"""InteractPro's figure 9: the background's error with the mask and without it, before the photo is pasted back.

python -m benchmarks.motion SCENE [SCENE ...] [--backbone NAME] [--sheet sheet.png]
python -m benchmarks.motion --worlds DIR    # on first frames of unseen simulated clips, and also measures Refine
"""

import argparse
import json
from pathlib import Path

import numpy as np

from pipelines import job
from pipelines.datasets import open_dataset
from pipelines.datasets.making import simulate_dataset
from pipelines.datasets.synthetic import Recipe
from pipelines.media import write_png
from pipelines.motion.ablation import ablate
from pipelines.motion.backbone import MODELS
from pipelines.parallel import Workers
from pipelines.perception.masks import resized, scaled, size_of
from pipelines.scene import load_scene

SHEET_WIDTH = 1536


def world_scenes(folder: Path, count: int = 12) -> list[Path]:
    """In each, the object nearest to the middle is selected. A twin scene, NAME-refine.json, also gives it a path."""
    list(simulate_dataset(folder, Recipe(seed=2_000_003, kinds=("pool", "movi", "football")), count, Workers(1)))
    files = []
    for n, sample in enumerate(open_dataset(folder)):
        chosen, name = np.linalg.norm(sample.points[:, 0] - 64, axis=1).argmin(), f"{n}-{sample.kind}"
        write_png(folder / f"{name}.png", sample.video([0])[0])
        write_png(folder / f"{name}-mask.png", sample.masks([0])[0] == chosen + 1)
        start, item = sample.points[chosen, 0], {"select": {"mask": f"{name}-mask.png"}}
        path = [start.tolist(), (start + 24 * np.array([np.cos(2 * n), np.sin(2 * n)])).tolist()]
        scene = {"background": f"{name}.png", "engine": "motion", "view": "top", "frames": 32, "fps": 16}
        scene["motion"] = {"backbone": "intragen", "margin": 1.5}
        for suffix, extra in (("", {}), ("-refine", {"path": path})):
            (folder / f"{name}{suffix}.json").write_text(json.dumps(scene | {"objects": [item | extra]}), "utf-8")
        files.append(folder / f"{name}.json")
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", type=Path)
    parser.add_argument("--backbone", choices=MODELS)
    parser.add_argument("--sheet", type=Path)
    parser.add_argument("--worlds", type=Path)
    arguments = parser.parse_args()
    worlds = world_scenes(arguments.worlds) if arguments.worlds else []

    print("| Scene | Unmasked | Masked | Ratio | VAE alone | Ratio without the VAE | Movement |\n" + "|---" * 7 + "|")
    rows = []
    for file in [*arguments.scenes, *worlds]:
        scene = load_scene(file)
        motion = scene.motion.model_copy(update={"backbone": arguments.backbone or scene.motion.backbone})
        found = ablate(scene.model_copy(update={"motion": motion}))
        errors = found.from_photo
        figures = errors.unmasked, errors.masked, errors.ratio, found.vae_error, found.from_echo.ratio, found.movement
        print(f"| {file} |", " | ".join(f"{figure:.2f}" for figure in figures), "|", flush=True)
        rows.append(resized(found.sheet, scaled(size_of(found.sheet), SHEET_WIDTH / found.sheet.shape[1])))
    if arguments.sheet:
        write_png(arguments.sheet, np.vstack(rows))
    for file in worlds:
        result = job.render(load_scene(file.with_stem(f"{file.stem}-refine")), file.with_suffix(""))
        mtem = json.loads(result.report.read_bytes())["details"]["mtem_percent_from_draft"]
        print(f"{file.stem}: Refine is {mtem:.2f}% MTEM from its draft")


if __name__ == "__main__":
    main()
