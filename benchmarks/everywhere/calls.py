"""The API, through `gradio_client`. A figure runs from the call, with its uploads, until its results are downloaded."""

from dataclasses import replace
from pathlib import Path

from gradio_client import handle_file

from benchmarks.everywhere import jobs
from benchmarks.everywhere.bench import Bench, Costs, Row
from benchmarks.everywhere.inputs import Job
from benchmarks.everywhere.measuring import Cost, measured


def _call(bench: Bench, name: str, *arguments: object) -> Cost:
    client, given = bench.client, [handle_file(each) if isinstance(each, Path) else each for each in arguments]
    with measured(bench.studio[1]) as cost:
        client.submit(*given, api_name=name).result(timeout=600)
    return cost


def render(bench: Bench, job: Job) -> Costs:
    cold, warm = (_call(bench, "/render", bench.inputs.project(job, stiffening=by), []) for by in (1, 1.2))
    return cold, warm


def render_again(bench: Bench, job: Job) -> Costs:
    bench.prime(job)
    return None, _call(bench, "/render", bench.inputs.project(job), [])


def compose(bench: Bench, job: Job) -> Costs:
    return _call(bench, "/compose", bench.inputs.foreground(job), bench.inputs.photo(job), jobs.SENTENCE), None


def generate(bench: Bench, job: Job) -> Costs:
    cold, warm = (_call(bench, "/generate", bench.inputs.tracks(job), jobs.WORLD, None, seed) for seed in (0, 1))
    return cold, warm


def score(bench: Bench, job: Job) -> Costs:
    return _call(bench, "/score", bench.inputs.video(job), bench.inputs.video(job)), None


ROWS = [
    Row("Render", replace(jobs.USUAL, grain=3), render),
    Row("Render", jobs.HUGE_PHOTO, render_again, jobs.OF_A_HUGE_PHOTO),
    Row("Render", jobs.SAND, render_again, jobs.WITH_SAND),
    *(Row("Score", job, score, "{job}, video against video") for job in (jobs.SMALL, jobs.LONG)),
    Row("Generate", jobs.CLIP, generate),
    Row("Motion engine", jobs.MOTION, render_again),
    Row("Compose", replace(jobs.USUAL, grain=4), compose, "1024x768 into 1920x1080, planned and rendered"),
]
