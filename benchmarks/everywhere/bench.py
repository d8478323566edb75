"""What the rows share: inputs, a cache of their own, and a studio."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import psutil
from gradio_client import Client
from playwright.sync_api import Browser, sync_playwright

from benchmarks.everywhere.inputs import Inputs, Job
from benchmarks.everywhere.measuring import ROOT, Cost, python

sys.path.append(str(ROOT / "tests"))

from studio_visitor import BROWSERS, Visitor, running_studio

Costs = tuple[Cost | None, Cost | None]
"""Cold and warm."""

_COMPILE = """from pipelines import worker
for presets in (["sand"], 5 * ["jelly"]): list(worker.stream("pipelines.physics.warm_up:perform", presets))"""


@dataclass(frozen=True)
class Row:
    feature: str
    job: Job
    measure: Callable[["Bench", Job], Costs]
    note: str = "{job}"
    """What the table says of the input."""


class Bench(ExitStack):
    """Closing it ends the studio and the browser. They start again when they are next needed."""

    def __init__(self, folder: Path, seed: int) -> None:
        super().__init__()
        self.inputs, self.out, self._cache = Inputs(folder / "inputs", seed), folder / "results", folder / "cache"
        self.settings = {"JOSTLE_CACHE": str(self._cache)}
        self._known: set[tuple[Path, tuple[int, int]]] = set()
        self._compiled = False

    def forget(self, *, kernels: bool = False) -> None:
        for kind in self._cache.glob("*"):
            if kind.is_dir() and (kernels or kind.name != "kernels"):
                shutil.rmtree(kind)
        self._known.clear()
        self._compiled &= not kernels

    def compile(self) -> None:
        if not self._compiled:
            python(["-c", _COMPILE], self.settings)
            self._compiled = True

    def run(self, *arguments: object, compiled: bool = True) -> Cost:
        """A `jostle` command."""
        if compiled:
            self.compile()
        return python(["-m", "app", *arguments], self.settings)

    def note_seen(self, job: Job) -> None:
        self._known.add((self.inputs.photo(job), job.size))

    def prime(self, job: Job) -> None:
        """Have the job's cut-outs and background in the cache."""
        if (self.inputs.photo(job), job.size) not in self._known:
            self.run("render", self.inputs.scene(replace(job, frames=2, engine="physics")), "-o", self.out)
            self.note_seen(job)

    def fitting(self, job: Job) -> Path:
        """A video of the job, for a stiffer one to be fitted to."""
        video = self.inputs.scene(job).with_suffix("") / "video.mp4"
        if not video.exists():
            self.run("render", self.inputs.scene(job), "-o", video.parent)
        self.prime(job)
        return video

    @cached_property
    def studio(self) -> tuple[str, psutil.Process]:
        """Its address and its process."""
        self.compile()
        self.callback(delattr, self, "studio")
        return self.enter_context(running_studio(**self.settings))

    @cached_property
    def client(self) -> Client:
        client = Client(self.studio[0], download_files=self.out, verbose=False, analytics_enabled=False)
        self.callback(delattr, self, "client")
        self.callback(client.close)
        return client

    @cached_property
    def browser(self) -> Browser:
        program = next(filter(None, map(shutil.which, BROWSERS)), None)
        browser = self.enter_context(sync_playwright()).chromium.launch(executable_path=program)
        self.callback(delattr, self, "browser")
        return browser

    @contextmanager
    def visit(self) -> Iterator[Visitor]:
        visitor = Visitor(self.browser, self.studio[0])
        try:
            yield visitor
        finally:
            visitor.page.context.close()
