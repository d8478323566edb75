"""What a simulated clip costs to make, to store and to read, in one process.

python benchmarks/dataset.py [--size 128] [--frames 32] [--clips 40]
"""

import argparse
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from pipelines.datasets import KINDS, Sample
from pipelines.datasets.synthetic import Recipe, make_clip


def measure(recipe: Recipe, clips: int, folder: Path) -> list[float]:
    """Per clip: CPU seconds to make, and kilobytes. Then milliseconds to open, and to read a frame, mask and flow."""
    files = [folder / f"{recipe.kinds[0]}{index}" for index in range(clips)]
    began = time.process_time()
    stored = sum(file.write_bytes(make_clip(recipe, index)) for index, file in enumerate(files))
    figures = [(time.process_time() - began) / clips, stored / clips / 1000]

    began = time.process_time()
    samples = [Sample(file) for file in files]
    figures.append((time.process_time() - began) / clips * 1000)
    indices = np.random.default_rng(0).integers(recipe.frames, size=5)
    for read in (Sample.video, Sample.masks, Sample.flow):
        began = time.process_time()
        for sample in samples:
            read(sample, indices)
        figures.append((time.process_time() - began) / clips / len(indices) * 1000)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=128)
    parser.add_argument("--frames", type=int, default=32)
    parser.add_argument("--clips", type=int, default=40, help="of each kind")
    options = parser.parse_args()
    size = options.size, options.size
    make_clip(Recipe((32, 32), 2), 0)  # Loads MuJoCo.

    print("| Kind | Make, CPU s | File, kB | Open, ms | Frame, ms | Mask, ms | Flow, ms |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for kind in KINDS:
            make, kilobytes, *reads = measure(Recipe(size, options.frames, 0, (kind,)), options.clips, Path(folder))
            print(f"| {kind} | {make:.3f} | {kilobytes:.0f} |", *(f"{read:.2f} |" for read in reads))
    tracemalloc.start()
    make_clip(Recipe(size, options.frames, 1), 1)
    print(f"Peak allocated while making a clip of dominoes: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
