"""InteractPro's figure 9: the background's error with the mask and without it, before the photo is pasted back.

python -m benchmarks.motion SCENE [SCENE ...] [--backbone NAME] [--sheet sheet.png]
"""

import argparse
from pathlib import Path

import numpy as np

from pipelines.media import write_png
from pipelines.motion.ablation import ablate
from pipelines.motion.backbone import MODELS
from pipelines.perception.masks import resized, scaled, size_of
from pipelines.scene import load_scene

SHEET_WIDTH = 1536


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="+", type=Path)
    parser.add_argument("--backbone", choices=MODELS)
    parser.add_argument("--sheet", type=Path)
    arguments = parser.parse_args()

    print("| Scene | Unmasked | Masked | Ratio | VAE alone | Ratio without the VAE | Movement |\n" + "|---" * 7 + "|")
    rows = []
    for file in arguments.scenes:
        scene = load_scene(file)
        motion = scene.motion.model_copy(update={"backbone": arguments.backbone or scene.motion.backbone})
        found = ablate(scene.model_copy(update={"motion": motion}))
        errors = found.from_photo
        figures = errors.unmasked, errors.masked, errors.ratio, found.vae_error, found.from_echo.ratio, found.movement
        print(f"| {file} |", " | ".join(f"{figure:.2f}" for figure in figures), "|", flush=True)
        rows.append(resized(found.sheet, scaled(size_of(found.sheet), SHEET_WIDTH / found.sheet.shape[1])))
    if arguments.sheet:
        write_png(arguments.sheet, np.vstack(rows))


if __name__ == "__main__":
    main()
