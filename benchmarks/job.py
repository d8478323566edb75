"""Seconds and memory of `jostle render` as a whole process, after a change of material, beside a yardstick.

python benchmarks/job.py SCENE... [--runs N] [--yardstick PICTURE] [--keep DIR]

The yardstick is the time that x264 (veryfast, crf 18) takes to encode 80 copies of a picture, by default the scene's
background. It makes figures from different machines comparable.
"""

import argparse
import json
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks.everywhere.measuring import python, yardstick
from pipelines.scene import Scene, load_scene


def with_other_materials(scene: Scene, stiffening: float) -> str:
    document = scene.model_dump(mode="json", exclude_none=True)
    for item in document["objects"]:
        for owner in (item, *item["parts"]):
            if "material" in owner:
                owner["material"]["youngs_modulus"] *= stiffening
    return json.dumps(document)


def render(scene: Path, folder: Path) -> tuple[float, int]:
    """Seconds, and the peak of the resident bytes of the command and its worker together."""
    cost = python(["-m", "app", "render", scene, "-o", folder])
    return cost.seconds, cost.peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenes", nargs="+", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--yardstick", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder for each scene's last result")
    options = parser.parse_args()
    for file in options.scenes:
        scene = load_scene(file)
        with tempfile.TemporaryDirectory() as scratch:
            folder, changed = Path(scratch), Path(scratch, "scene.json")
            render(file.resolve(), folder / "out")  # fills the caches
            runs = []
            for run in range(options.runs):
                changed.write_text(with_other_materials(scene, 1.1 + 0.1 * run), encoding="utf-8")
                runs.append(
                    (*render(changed, folder / "out"), yardstick(options.yardstick or scene.background, folder))
                )
            seconds, peak, unit = (statistics.median(column) for column in zip(*runs, strict=True))
            stages = json.loads((folder / "out" / "report.json").read_bytes())["seconds"]
            if options.keep:
                shutil.copytree(folder / "out", options.keep / file.stem, dirs_exist_ok=True)
        print(f"{file.stem}: {seconds:.1f} s, {seconds / unit:.1f} yardsticks of {unit:.2f} s, {peak / 1e9:.2f} GB")
        print("  " + ", ".join(f"{stage} {value:.1f}" for stage, value in stages.items()))


if __name__ == "__main__":
    main()
