"""The labelled pairs of `planner_pairs.json`, as picture files."""

import json
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from PIL import Image

from pipelines.examples import write_example

LISTING = Path(__file__).with_suffix(".json")
PACKAGES = "tuxpaint-stamps-default tuxpaint-data lomiri-wallpapers-16.04"
_FOLDERS = {
    "stamp": Path("/usr/share/tuxpaint/stamps"),
    "template": Path("/usr/share/tuxpaint/templates"),
    "wallpaper": Path("/usr/share/backgrounds"),
    "skimage": Path(str(files("skimage.data"))),
}
_SIDE = 1024

Box = tuple[float, float, float, float]
"""In shares of the picture."""


@dataclass(frozen=True)
class Pair:
    id: int
    foreground: Path
    background: Path
    sentence: str
    method: str
    materials: list[str]
    subject: Box | None
    """None where the foreground is cut out already."""
    meets: dict[str, Box | None]
    """Anything that the subject may touch: things by name, `ground`, `water`, or `nothing`, which has no box."""


def load_pairs(half: str, folder: Path) -> list[Pair]:
    """The `tuning` or the `untuned` half. Its pictures are written into `folder`."""
    listing, pairs = json.loads(LISTING.read_bytes()), []
    folder.mkdir(parents=True, exist_ok=True)
    for entry in listing["pairs"]:
        if entry["half"] != half:
            continue
        foreground, background = folder / f"{entry['id']}.png", folder / f"{entry['background']}.png"
        front, back = entry["foreground"], listing["backgrounds"][entry["background"]]
        subjects, pasted = _write(front, foreground), _write(back, background)
        subject = subjects[front["subject"]] if isinstance(front.get("subject"), int) else front.get("subject")
        places = {name: pasted[box] if isinstance(box, int) else box for name, box in back.get("things", {}).items()}
        places |= {"ground": back.get("ground"), "water": back.get("water"), "nothing": None}
        labels = entry["sentence"], entry["method"], entry["materials"], subject
        pairs.append(
            Pair(entry["id"], foreground, background, *labels, {name: places[name] for name in entry["meets"]})
        )
    return pairs


def _write(recipe: dict[str, Any], file: Path) -> list[Box]:
    """Returns the boxes of what is pasted."""
    if file.exists() and "pasted" not in recipe:
        return []
    picture, boxes = _open(recipe["picture"], file.parent), []
    picture.thumbnail((_SIDE, _SIDE))
    width, height = picture.size
    for source, x, y, size in recipe.get("pasted", []):
        stamp = _open(source, file.parent)
        stamp = stamp.crop(stamp.getchannel("A").point(lambda alpha: alpha > 127).getbbox())
        stamp = stamp.resize([round(side * size * width / max(stamp.size)) for side in stamp.size])
        left, top = round(x * width - stamp.width / 2), round(y * height - stamp.height / 2)
        picture.alpha_composite(stamp, (left, top))
        boxes.append((left / width, top / height, (left + stamp.width) / width, (top + stamp.height) / height))
    if not file.exists():
        picture.save(file, compress_level=1)
    return boxes


def _open(source: str, folder: Path) -> Image.Image:
    kind, name = source.split(":")
    file = (_FOLDERS | {"example": folder})[kind] / name
    if kind == "example" and not file.exists():
        write_example(file.parent.name, file.parent)
    if not file.exists():
        raise SystemExit(f"{file} is missing; install Debian's {PACKAGES}")
    return Image.open(file).convert("RGBA")
