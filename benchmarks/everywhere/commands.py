"""The command line. Every figure is of a whole process, from its start to its exit."""

import shutil
from dataclasses import replace
from functools import partial

from benchmarks.everywhere import jobs
from benchmarks.everywhere.bench import Bench, Costs, Row
from benchmarks.everywhere.inputs import Job
from benchmarks.everywhere.jobs import CLIP, LONG, MANY, MOTION, SMALL, USUAL, WIDE


def first_render(bench: Bench, job: Job) -> Costs:
    bench.forget(kernels=True)
    return bench.run("render", bench.inputs.scene(job), "-o", bench.out, compiled=False), None


def render(bench: Bench, job: Job) -> Costs:
    cold = bench.run("render", bench.inputs.scene(job), "-o", bench.out)
    bench.note_seen(job)
    return cold, render_again(bench, job)[1]


def render_again(bench: Bench, job: Job) -> Costs:
    bench.prime(job)
    return None, bench.run("render", bench.inputs.project(job, stiffening=1.2), "-o", bench.out)


def export(target: str, bench: Bench, job: Job) -> Costs:
    bench.prime(job)
    return None, bench.run("export", bench.inputs.scene(job), "-o", bench.out, "--for", target)


def compose(bench: Bench, job: Job) -> Costs:
    pictures = bench.inputs.foreground(job), bench.inputs.photo(job)
    return bench.run("compose", *pictures, "-o", bench.out, "--prompt", jobs.SENTENCE), None


def generate(bench: Bench, job: Job) -> Costs:
    return bench.run("generate", bench.inputs.tracks(job), "-o", bench.out, "--prompt", jobs.WORLD), None


def track(bench: Bench, job: Job) -> Costs:
    return bench.run("track", bench.inputs.video(job), "-o", bench.out / "found.json"), None


def score(bench: Bench, job: Job) -> Costs:
    return bench.run("score", bench.inputs.video(job), bench.inputs.video(job)), None


def convert(bench: Bench, job: Job) -> Costs:
    return bench.run("convert", bench.inputs.tracks(job), bench.out / "tracks.csv", "--to", "csv"), None


def fit(bench: Bench, job: Job) -> Costs:
    scene = bench.inputs.scene(job, stiffening=jobs.TOO_STIFF)
    return None, bench.run("fit", scene, "-o", bench.out / "fit", "--video", bench.fitting(job))


def dataset(bench: Bench, job: Job) -> Costs:
    """Two clips for each of the job's objects."""
    shutil.rmtree(folder := bench.out / "data", ignore_errors=True)
    return bench.run("dataset", "-o", folder, "--clips", 2 * job.objects, "--seed", bench.inputs.seed), None


def train(bench: Bench, job: Job) -> Costs:
    """As many steps as the job has frames."""
    if not (bench.out / "data").exists():
        dataset(bench, job)
    shutil.rmtree(folder := bench.out / "run", ignore_errors=True)
    return bench.run("train", bench.out / "data", "-o", folder, "--from", "shipped", "--steps", job.frames), None


_VIDEOS = SMALL, LONG, USUAL, WIDE, replace(USUAL, objects=50)
ROWS = [
    Row("Render", replace(USUAL, grain=1), first_render, "{job}; no kernel compiled yet"),
    *(Row("Render", job, render) for job in (USUAL, WIDE, jobs.SOME, MANY)),
    Row("Render", jobs.HUGE_PHOTO, render, jobs.OF_A_HUGE_PHOTO),
    Row("Render", SMALL, render),
    Row("Render", LONG, render_again),
    Row("Render", jobs.SAND, render_again, jobs.WITH_SAND),
    *(Row("Export", job, partial(export, "gif"), "{job}, as a GIF") for job in (SMALL, LONG)),
    *(Row("Export", job, partial(export, "layers"), "{job}, as layers") for job in (SMALL, LONG)),
    Row("Export", SMALL, partial(export, "wan-move"), "{job}, for Wan-Move"),
    Row("Compose", replace(USUAL, grain=2), compose, "1024x768 into 1920x1080, planned and rendered"),
    *(Row("Generate", job, generate) for job in (CLIP, replace(CLIP, frames=800))),
    *(Row("Motion engine", job, render_again) for job in (MOTION, replace(MOTION, frames=240))),
    *(Row("Track", job, track) for job in _VIDEOS),
    *(Row("Score", job, score, "{job}, video against video") for job in _VIDEOS),
    *(Row("Convert", job, convert, "{job}, to CSV") for job in (SMALL, replace(LONG, objects=50))),
    Row("Fit", jobs.FIT, fit),
    Row("Data set", replace(CLIP, objects=4), dataset, "8 clips of 128x128, 32 frames"),
    Row("Data set", replace(CLIP, objects=16), dataset, "32 clips of 128x128, 32 frames"),
    Row("Train", replace(CLIP, frames=10), train, "{job.frames} steps of fine-tuning, with validation"),
]
