"""Cuts holes from intact photos and fills them, with Jostle's fill and with OpenCV's Telea.

python -m benchmarks.fill [PICTURE ...] [--sheet sheet.png]
"""

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
from skimage import data

from pipelines.arrays import Mask, Pixels
from pipelines.media import read_picture, write_png
from pipelines.perception.background.fill import fill
from pipelines.window import Window

BUNDLED = ("brick", "grass", "gravel", "coffee", "chelsea", "rocket")
HOLES = 4
TILE = 240
"""Pixels of each picture on the contact sheet."""
METHODS: dict[str, Callable[[Pixels, Mask], Pixels]] = {
    "Jostle": lambda photo, hole: fill(photo, hole, avoid=np.zeros_like(hole), pitch_degrees=45),
    "Telea": lambda photo, hole: np.asarray(cv2.inpaint(photo, hole.view(np.uint8), 5, cv2.INPAINT_TELEA), np.uint8),
}


def holes(height: int, width: int) -> Iterator[Mask]:
    """Seeded ellipses whose axes are 16% to 32% of the picture's short side."""
    random = np.random.default_rng(0)
    y, x = np.ogrid[:height, :width]
    for _ in range(HOLES):
        row, column = random.uniform(0.25, 0.75, 2) * (height, width)
        tall, wide = random.uniform(0.08, 0.16, 2) * min(height, width)
        yield np.hypot((y - row) / tall, (x - column) / wide) < 1


def error(filled: Pixels, photo: Pixels, hole: Mask) -> float:
    """Root mean square difference in the hole, in 8-bit levels."""
    return float(np.sqrt(np.mean((filled[hole].astype(float) - photo[hole]) ** 2)))


def detail(picture: Pixels, hole: Mask) -> float:
    """Mean size of the brightness gradient in the hole."""
    return float(np.hypot(*np.gradient(picture.mean(2)))[hole].mean())


def compare(name: str, photo: Pixels) -> Pixels:
    """Prints the picture's row of the table, and returns its row of the contact sheet."""
    scores = np.zeros((HOLES, 3, len(METHODS)))
    tiles = []
    for index, hole in enumerate(holes(*photo.shape[:2])):
        holed = photo * ~hole[..., None]
        shown = [photo]
        for column, method in enumerate(METHODS.values()):
            began = time.perf_counter()
            filled = method(holed, hole)
            seconds = time.perf_counter() - began
            kept = detail(filled, hole) / max(detail(photo, hole), 1e-9)
            scores[index, :, column] = error(filled, photo, hole), 100 * kept, seconds
            shown.append(filled)
        window = Window.around(hole).grown(30, within=photo)
        tiles += [cv2.resize(picture[window.index], (TILE, TILE)) for picture in shown]
    errors, details, times = scores.mean(0)
    cells = [*(f"{x:.1f}" for x in errors), *(f"{x:.0f}%" for x in details), *(f"{x:.2f}" for x in times)]
    print(f"| {name} | {' | '.join(cells)} |")
    return np.hstack(tiles).astype(np.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", nargs="*", type=Path, help="by default, photos that come with scikit-image")
    parser.add_argument("--sheet", type=Path, help="write a PNG that shows each hole: original, Jostle, Telea")
    arguments = parser.parse_args()
    photos = {path.name: read_picture(path)[..., :3] for path in arguments.pictures} or {
        name: np.atleast_3d(getattr(data, name)()) * np.ones(3, np.uint8) for name in BUNDLED
    }

    METHODS["Jostle"](data.coffee(), next(holes(400, 600)))  # Compiles the kernels.
    headings = [f"{measure}, {method}" for measure in ("Error", "Detail", "Seconds") for method in METHODS]
    print(f"| Photo | {' | '.join(headings)} |\n|---|{'---:|' * len(headings)}")
    sheet = np.vstack([compare(name, photo) for name, photo in photos.items()])
    if arguments.sheet:
        write_png(arguments.sheet, sheet)


if __name__ == "__main__":
    main()
