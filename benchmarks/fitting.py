"""How well hidden materials are recovered.

python benchmarks/fitting.py video [CASE...] [--scene FILE]   from a start 10 times off, to a video
python benchmarks/fitting.py lame PICTURE                     λ and μ derived, against free (InteractPro's figure 8)
python benchmarks/fitting.py distil BACKBONE [--scene FILE]   what a backbone makes of a start too soft and too stiff

A case is SCENE:VIDEO:FACTORS, such as tiers:phone:10,0.1, where the factors take each part's E from its hidden value to
its start; a fourth field is the viscosity to start from. The scene `file` is --scene, whose own values are the hidden
ones. A video is plain, phone, late or fine.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import cycle
from pathlib import Path
from unittest import mock

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import cv2
import numpy as np
import psutil

from pipelines.arrays import Floats, Pixels
from pipelines.examples import write_example
from pipelines.fitting import FitEvent, Fitted, Step, fit, tunable
from pipelines.fitting.matching import to_video
from pipelines.fitting.trials import Trials
from pipelines.fitting.unknowns import KEYS, Extent, Subject, Unknowns, with_materials
from pipelines.media import VideoWriter, read_picture, write_png
from pipelines.media.clips import Clip
from pipelines.media.video import H264, Encoding
from pipelines.perception.cutouts.cast import gather
from pipelines.physics import bodies
from pipelines.physics.engine import Shot
from pipelines.scene import Material, Scene, load_scene, parse_scene

CASES = ("thrown:phone:10,0.1", "wobble:fine:0.1,10", "thick:plain:10:0.3")
FINER = 1.5
SQUEEZED = Encoding("mp4", "libx264", "yuv420p", {"preset": "veryfast", "crf": "30"})


def own_scene(name: str, folder: Path) -> Scene:
    """Made of the jelly example's pictures."""
    document = json.loads(write_example("jelly", folder).read_bytes()) | {"frames": 54}
    jelly, ball = document["objects"]
    alpha = read_picture(folder / "jelly.png")[..., 3] > 127
    rows = np.flatnonzero(alpha.any(1))
    upper = np.arange(len(alpha))[:, None] < rows[0] + 0.42 * len(rows)
    for part, mask in (("upper", alpha & upper), ("lower", alpha & ~upper)):
        write_png(folder / f"{part}.png", mask)

    def tiers(*stiffness: float) -> list[dict[str, object]]:
        return [
            {"name": part, "select": {"mask": f"{part}.png"}, "material": {"preset": "jelly", "youngs_modulus": own}}
            for part, own in zip(("upper", "lower"), stiffness, strict=True)
        ]

    poked = jelly | {"pokes": [{"time": 0.1, "at": [560, 400], "push": [900, 0]}]}
    objects = {
        "tiers": [jelly | {"parts": tiers(5200, 13_000)}, ball],
        "pair": [jelly, ball | {"material": {"preset": "rubber", "youngs_modulus": 9000}}],
        "thrown": [
            jelly | {"material": {"preset": "jelly", "youngs_modulus": 3100}},
            jelly
            | {"name": "small", "at": [270, 430], "width": 230, "velocity": [750, -60]}
            | {"material": {"preset": "rubber", "youngs_modulus": 4700}},
        ],
        "poked": [poked],
        "thick": [poked | {"material": {"preset": "jelly", "youngs_modulus": 4500, "viscosity": 20}}],
        "wobble": [
            jelly | {"parts": tiers(17_000, 4300), "pokes": [{"time": 0.2, "at": [690, 400], "push": [-1100, 200]}]}
        ],
    }[name]
    return parse_scene(document | {"objects": objects}, folder=folder, source=name)


def scaled(scene: Scene, factors: Sequence[float], viscosity: float | None = None) -> Scene:
    """With each part's most telling value, which is E for a solid, multiplied."""
    materials = {}
    for subject, factor in zip(tunable(scene), cycle(factors)):
        material = subject.material(scene.objects[subject.index])
        if viscosity is not None:
            material = material.model_copy(update={"viscosity": viscosity})
        key = KEYS[material.kind][0]
        materials[subject] = material.model_copy(update={key: factor * getattr(material, key)})
    return scene.model_copy(update={"objects": with_materials(scene.objects, materials)})


def frames_of(scene: Scene, finer: float = 1) -> list[Pixels]:
    """As `jostle render` gives them, but in this process, where the grid can be changed."""
    from pipelines.physics.take import perform

    cast, cell = gather(scene), bodies._cell
    with mock.patch.object(bodies, "_cell", lambda *given: cell(*given) / finer):
        return [shot.over(cast.photo).pixels for shot in perform(scene, cast) if isinstance(shot, Shot)]


def by_phone(frames: Iterable[Pixels]) -> Iterator[Pixels]:
    """Closer, tilted, shaken, of another shape, darker and warmer with a drifting exposure, and noisy."""
    random = np.random.default_rng(0)
    for number, frame in enumerate(frames):
        height, width = frame.shape[:2]
        size = 720, round(720 * 1.08 * height / width)
        view = cv2.getRotationMatrix2D((width / 2, height / 2), 1.5 + 0.3 * np.sin(number / 5), 1)
        view[:, 2] += np.array([-0.06 * width, -0.02 * height]) + 0.004 * width * np.sin(number / np.array([3.1, 4.3]))
        seen = cv2.warpAffine(frame, view, (round(width / 1.14), round(height * 1.08 / 1.14)), borderMode=1)
        exposure = (0.82 + 0.04 * np.sin(number / 9)) * np.array([1.05, 1, 0.93])
        tones = (255 * exposure * (np.arange(256)[:, None, None] / 255) ** 1.15).astype(np.float32)
        picture = cv2.LUT(cv2.resize(seen, size, interpolation=cv2.INTER_AREA), tones)
        yield (picture + 3 * random.standard_normal(picture.shape, np.float32)).clip(0, 255).astype(np.uint8)


def write_video(scene: Scene, kind: str, file: Path) -> None:
    if kind == "phone":  # 25 frames a second, and it starts 0.36 s early
        scene = scene.model_copy(update={"fps": 25, "frames": round((scene.frames - 1) * 25 / scene.fps) + 1})
    frames: Iterable[Pixels] = (made := frames_of(scene, FINER if kind == "fine" else 1))
    if kind in {"phone", "late"}:
        frames = by_phone(made[:1] * 9 + made if kind == "phone" else made[4:])
    with VideoWriter(file, fps=scene.fps, encoding=SQUEEZED if kind in {"phone", "late"} else H264) as video:
        for frame in frames:
            video.write(frame)


def processor_seconds() -> float:
    own = psutil.Process()
    return sum(sum(process.cpu_times()[:2]) for process in (own, *own.children()))


def finish(events: Iterable[FitEvent], *, verbose: bool) -> Fitted:
    began, used = time.perf_counter(), processor_seconds()
    for event in events:
        if verbose and isinstance(event, Step):
            print(
                f"    {event.stage}: {event.loss:.4g}",
                *(list(own.numbers.values()) for own in event.values),
                flush=True,
            )
    assert isinstance(event, Fitted)
    print(
        f"  {time.perf_counter() - began:.0f} s, {processor_seconds() - used:.0f} s of processor time, {event.details}"
    )
    return event


def compare(fitted: Fitted, hidden: Scene) -> None:
    truths = (subject.material(hidden.objects[subject.index]) for subject in tunable(hidden))
    numbers = [getattr(material, key) for material in truths for key in KEYS[material.kind]]
    for finding, truth in zip(fitted.findings, numbers, strict=True):
        error = f", {finding.after / truth - 1:+.1%}" if truth else ""
        print(f"  {finding.label}: {finding.key} {finding.before:g} -> {finding.after:g}", end=" ")
        print(f"({finding.status}); hidden {truth:g}{error}", flush=True)


def video(options: argparse.Namespace, folder: Path) -> None:
    for case in options.cases or CASES:
        name, kind, factors, *viscosity = case.split(":")
        hidden = load_scene(options.scene) if name == "file" else own_scene(name, folder)
        file = folder / f"{options.scene.stem if name == 'file' else name}-{kind}.mp4"
        if not file.exists():
            write_video(hidden, kind, file)
        print(case)
        start = scaled(hidden, [float(factor) for factor in factors.split(",")], *map(float, viscosity))
        compare(finish(fit(start, video=file), verbose=options.verbose), hidden)


class FreeLame(Unknowns):
    """As in Physics3D, μ and λ are tuned apart. They take the places of E and ν, and are searched alike."""

    def __init__(self, scene: Scene, extents: Mapping[Subject, Extent]) -> None:
        super().__init__(scene, extents)
        ((self.subject, material),) = self.given.items()
        self.start[:2] = np.log([material.lame_mu, material.lame_lambda])
        self.lower[:2], self.upper[:2] = self.start[:2] - np.log(1000), self.start[:2] + np.log(20)
        self.leads[1], self.spreads[1], self.nudges[1] = True, self.spreads[0], self.nudges[0]

    def materials(self, point: Floats) -> dict[Subject, Material]:
        mu, lam = np.exp(point[:2]).tolist()
        same = {"youngs_modulus": mu * (3 * lam + 2 * mu) / (lam + mu), "poisson_ratio": lam / (2 * (lam + mu))}
        return {self.subject: super().materials(point)[self.subject].model_copy(update=same)}

    simulated = materials


def lame(options: argparse.Namespace, folder: Path) -> None:
    from matplotlib.figure import Figure

    hidden, file = own_scene("poked", folder), folder / "poked-phone.mp4"
    if not file.exists():
        write_video(hidden, "phone", file)
    scenes = {"Hidden": hidden, "Start": (start := scaled(hidden, [10]))}
    for title, kind in (("λ and μ derived", Unknowns), ("λ and μ free", FreeLame)):
        print(title)
        trials = Trials(start, tunable(start))
        fitted = finish(to_video(kind(start, trials.extents()), trials, Clip.open(file), None), verbose=options.verbose)
        compare(fitted, hidden)
        scenes[title] = fitted.scene
    figure = Figure((12, 3.3), layout="constrained")
    picture, *panels = figure.subplots(1, 5)
    row, left, right = 410, 470, 810
    for panel, (title, scene) in zip(panels, scenes.items(), strict=True):
        frames, material = frames_of(scene), scene.objects[0].material
        panel.imshow([frame[row, left:right] for frame in frames], aspect="auto", extent=(0, 1, scene.frames, 0))
        lames = f"λ = {material.lame_lambda / 1e3:.1f} kPa, μ = {material.lame_mu / 1e3:.2f} kPa"
        panel.set(title=title, xticks=[], ylabel="Frame", xlabel=lames)
    picture.imshow(frames[0][280:700, left - 60 : right + 20])
    picture.plot([60, 60 + right - left], [row - 280] * 2, "k")
    picture.set(title="The row that is shown", xticks=[], yticks=[])
    figure.savefig(options.picture, dpi=90)


def distil(options: argparse.Namespace, folder: Path) -> None:
    scene = load_scene(options.scene) if options.scene else own_scene("poked", folder)
    for factor in options.factors:
        print(f"{options.backbone}, from {factor:g} times the scene's E")
        compare(finish(fit(scaled(scene, [factor]), backbone=options.backbone), verbose=options.verbose), scene)


def main() -> None:
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("--scene", type=Path)
    shared.add_argument("--keep", type=Path, help="a folder in which videos are kept, and found again")
    shared.add_argument("--verbose", action="store_true")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    modes = parser.add_subparsers(required=True)
    own = {mode: modes.add_parser(mode.__name__, parents=[shared]) for mode in (video, lame, distil)}
    for mode, command in own.items():
        command.set_defaults(mode=mode)
    own[video].add_argument("cases", nargs="*")
    own[lame].add_argument("picture")
    own[distil].add_argument("backbone")
    own[distil].add_argument("--factors", type=float, nargs="+", default=[1 / 3, 3])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        options.mode(options, options.keep or Path(scratch))


if __name__ == "__main__":
    main()
