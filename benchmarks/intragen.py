"""How well InTraGen models follow tracks, scored from their pixels, and how fast they draw.

python benchmarks/intragen.py shipped|drawn|speed|ablation|paper --work DIR [--checkpoint FILE]

Data sets and training runs are kept in DIR, and picked up again from there.
"""

import argparse
import sys
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from pipelines.datasets import PROMPTS, Dataset, open_dataset
from pipelines.datasets.making import simulate_dataset
from pipelines.datasets.synthetic import Recipe as DataRecipe
from pipelines.intragen.checkpoint import load_model
from pipelines.intragen.engine import perform
from pipelines.intragen.model import Model
from pipelines.intragen.order import Order
from pipelines.intragen.sampling import Sampler
from pipelines.intragen.training.lessons import Lessons
from pipelines.intragen.training.recipe import read_recipe
from pipelines.intragen.training.trainer import Trainer, make_accelerator, train
from pipelines.media import write_png
from pipelines.metrics import score_tracks
from pipelines.metrics.following import follow, moving
from pipelines.metrics.trajectories import Trajectories
from pipelines.parallel import Workers

UNSEEN_SEED = 1_000_003


def data_set(folder: Path, side: int, frames: int, clips: int, seed: int) -> Dataset:
    for _ in simulate_dataset(folder, DataRecipe(size=(side, side), frames=frames, seed=seed), clips, Workers(1)):
        pass
    return open_dataset(folder)


def frozen(tracks: Trajectories) -> Trajectories:
    return replace(tracks, points=np.broadcast_to(tracks.held().points[:, :1], tracks.points.shape))


def followed(video: np.ndarray, tracks: Trajectories) -> tuple[float, float]:
    """MTEM and strict_percent of the objects that should move. Every object is a seed."""
    wanted, found = moving(tracks), follow(video, tracks)
    kept = [n for n, name in enumerate(found.ids) if name in wanted.ids]
    score = score_tracks(wanted, replace(found, ids=tuple(found.ids[n] for n in kept), points=found.points[kept]))
    return score.mtem_percent or 0.0 if kept else np.nan, score.strict_percent


def show(title: str, columns: list[str], rows: dict[str, list]) -> None:
    print(f"| {title} | Clips | " + " | ".join(columns) + " |\n" + "|---" * (len(columns) + 2) + "|")
    for name, values in rows.items():
        print(f"| {name} | {len(values)} | " + " | ".join(f"{mean:.2f}" for mean in np.nanmean(values, 0)) + " |")


def shipped(options: argparse.Namespace) -> None:
    model, rows = load_model(options.checkpoint), defaultdict(list)
    data = data_set(options.work / "unseen", model.shape.size[0], model.shape.frames, options.clips, UNSEEN_SEED)
    for seed in range(options.clips):
        sample = data[seed]
        tracks = Trajectories.of(sample.tracks()).in_picture()
        if (wanted := moving(tracks)).ids:
            video = np.stack(list(Sampler(model, sample.captions[0], seed).video(tracks)))
            still = score_tracks(wanted, frozen(wanted)).mtem_percent
            rows[sample.kind].append([*followed(video, tracks), still, *followed(sample.video(), tracks)])
    show("Kind", ["MTEM", "Strict", "Frozen first frame", "Real clips", "Real clips, strict"], rows)


def ablation(options: argparse.Namespace) -> None:
    from skimage.metrics import structural_similarity

    recipe, rows = read_recipe("ablation"), defaultdict(list)
    lessons = data_set(options.work / "train", 64, 16, 1200, 0)
    unseen = data_set(options.work / "unseen-64", 64, 16, options.clips, UNSEEN_SEED)
    for control in ("none", "pose", "full", "real"):
        if control != "real":
            shape = recipe.model.model_copy(update={"control": control})
            model = load_model(train(recipe.model_copy(update={"model": shape}), lessons, options.work / control))
        for seed in range(options.clips):
            real, tracks = unseen[seed].video(), Trajectories.of(unseen[seed].tracks()).in_picture()
            if not (wanted := moving(tracks)).ids:
                continue
            if control == "real":
                rows["frozen"].append([score_tracks(wanted, frozen(wanted)).mtem_percent, *[np.nan] * 4])
                rows[control].append([*followed(real, tracks), followed_everything(real, tracks), np.nan, np.nan])
                continue
            video = np.stack(list(Sampler(model, unseen[seed].captions[0], seed).video(tracks)))
            alike = structural_similarity(np.vstack(real), np.vstack(video), channel_axis=2)
            scores = *followed(video, tracks), followed_everything(video, tracks)
            rows[control].append([*scores, 100 * alike, cv2.PSNR(np.vstack(real), np.vstack(video))])
    show("Control", ["MTEM", "Strict", "MTEM without seeds", "SSIM %", "PSNR"], rows)


def followed_everything(video: np.ndarray, tracks: Trajectories) -> float:
    """MTEM as the paper takes it: objects are searched for, and matched to the tracks. NaN if nothing moves."""
    score = score_tracks(moving(tracks), follow(video, tracks, seeded=False)).mtem_percent
    return np.nan if score is None else score


def drawn_paths(style: str, count: int, random: np.random.Generator, frames: int = 32) -> np.ndarray:
    """(count, frames, 2) shares of the picture: bowed strokes at a hand's uneven pace."""
    times = np.linspace(0, 1, frames)
    turn = random.uniform(0, 2 * np.pi)
    paths = []
    for n in range(count):
        pace = np.clip(times + 0.05 * np.sin(2 * np.pi * times * random.integers(1, 3)) * random.uniform(-1, 1), 0, 1)
        bow, lane = 0.03 * random.uniform(-1, 1) * np.sin(np.pi * pace), (n - (count - 1) / 2)
        if style == "crossing":  # All pass through the middle; the first two at the same moment.
            late = pace ** (1 if n < 2 else 2.2 ** (-1) ** n)
            path = (0.56 * (late - 0.5) + 1j * bow) * np.exp(1j * np.pi * n * 1.4 / count)
        elif style == "near miss":
            path = 0.5 * (pace - 0.5) * (-1) ** n + 0.12j * lane + 0.3j * bow
        elif style == "waiting":
            path = 0.5 * (np.clip(pace * count - n, 0, 1) - 0.5) + 0.15j * lane + 1j * bow
        else:  # One goes round the others, which stand still.
            path = 0.28 * np.exp(5j * pace) if n == 0 else np.full(frames, 0.11 * np.exp(2j * np.pi * n / (count - 1)))
        paths.append(path * np.exp(1j * turn) + 0.5 + 0.52j)
    return np.stack([np.real(paths), np.imag(paths)], axis=-1)


def drawn(options: argparse.Namespace) -> None:
    """An object passes if it is tracked within 2% of its own path, and has its first colour in 90% of the frames."""
    model, random, sheet, counts = load_model(options.checkpoint), np.random.default_rng(options.seed), [], []
    side = model.shape.size[0]
    for n in range(20):
        style = ("crossing", "near miss", "waiting", "standing")[n % 4]
        kind = ("pool", "movi", "football", "pool", "movi")[n // 4]
        points = side * drawn_paths(style, 3 if kind == "football" else int(random.integers(3, 5)), random)
        tracks = Trajectories(tuple(map(str, range(len(points)))), points, model.shape.size, model.shape.fps)
        sampler = Sampler(model, PROMPTS[kind], seed=options.seed + n)
        looks = sampler.cast(tracks, sampler.scenery())
        video = np.stack(list(sampler.video(tracks, looks)))
        off = np.sqrt(((follow(video, tracks).held().points - points) ** 2).sum(axis=2).mean(axis=1))
        on_path, in_colour = off < 0.02 * tracks.diagonal, keeps_colour(video, points)
        strays = count_strays(video, looks.scenery, points)
        counts.append([len(points), on_path.sum(), in_colour.sum(), (on_path & in_colour).sum(), strays])
        print(kind, style, *counts[-1])
        sheet.append(np.hstack(list(video[np.linspace(0, len(video) - 1, 6).astype(int)])))
    print(dict(zip(("objects", "on path", "in colour", "both", "strays"), np.sum(counts, 0).tolist(), strict=True)))
    write_png(options.work / "drawn.png", np.hstack([np.vstack(sheet[:10]), np.vstack(sheet[10:])]))


def keeps_colour(video: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Within 25 CIELAB units of its first colour, in the frames where no other track is near enough to hide it."""
    middles = [
        [
            cv2.getRectSubPix(frame, (3, 3), point - 0.5).mean(axis=(0, 1))
            for frame, point in zip(video, path, strict=True)
        ]
        for path in points
    ]
    colours = cv2.cvtColor(np.float32(middles) / 255, cv2.COLOR_RGB2Lab)
    alone = (np.linalg.norm(points - points[:, None], axis=3) < 0.1 * video.shape[1]).sum(axis=0) == 1
    same = np.linalg.norm(colours - colours[:, :1], axis=2) < 25
    return (same & alone).sum(axis=1) >= 0.9 * alone.sum(axis=1)


def count_strays(video: np.ndarray, scenery: np.ndarray, points: np.ndarray) -> int:
    """Patches, over all frames, that stand out from the scenery where no track is."""
    strays = 0
    for frame, places in zip(video, points.swapaxes(0, 1), strict=True):
        changed = (cv2.absdiff(frame, scenery).max(axis=2) > 40).astype(np.uint8)
        _, _, sizes, centres = cv2.connectedComponentsWithStats(changed)
        away = np.linalg.norm(centres[1:, None] - places, axis=2).min(axis=1) > 0.11 * len(frame)
        strays += int((away & (sizes[1:, cv2.CC_STAT_AREA] >= 6)).sum())
    return strays


def speed(options: argparse.Namespace) -> None:
    began = time.perf_counter()
    load_model(options.checkpoint)
    print(f"loading: {time.perf_counter() - began:.1f} s")
    for count, frames, side in ((4, 32, 128), (4, 32, 128), (20, 32, 128), (4, 80, 1080), (4, 320, 512)):
        points = side * drawn_paths("standing", count, np.random.default_rng(count), frames)
        tracks = Trajectories(tuple(map(str, range(count))), points, (side, side), 16)
        began = time.perf_counter()
        for event in perform(Order(tracks, PROMPTS["pool"], generated=(True,) * count, checkpoint=options.checkpoint)):
            stages = getattr(event, "seconds", {})
        spent = ", ".join(f"{stage} {seconds:.1f}" for stage, seconds in stages.items())
        print(f"{count} tracks, {frames} frames, {side} px: {time.perf_counter() - began:.1f} s ({spent})")


def paper(options: argparse.Namespace) -> None:
    """One step at the paper's width and depth, on a tiny clip and without EMA, in about 18 GB."""
    data, recipe = data_set(options.work / "tiny", 64, 4, 5, 0), read_recipe("paper")
    shape = recipe.model.model_copy(update={"size": data.size, "frames": data.frames, "fps": data.fps})
    recipe = recipe.model_copy(update={"model": shape, "ema": 0})
    accelerator = make_accelerator(recipe)
    model = Model(shape, accelerator.device)
    before = model.transformer.head.out.weight.clone()
    lessons = Lessons(data, recipe, model.shape, token_pixels=model.token_pixels, process=0)
    losses = Trainer(recipe, model, accelerator).step(0, lessons[0])
    changed = not before.equal(model.transformer.head.out.weight)
    print(f"{sum(p.numel() for p in model.transformer.parameters()):,} parameters, {losses}, weights moved: {changed}")


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (shipped, drawn, speed, ablation, paper)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--checkpoint", type=Path)
    parser.add_argument("--clips", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    measures[arguments.measure](arguments)
