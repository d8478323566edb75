"""ZeroGPU: Wan or SVD runs through `spaces.GPU`, on the quota of the visitor who asked. All else stays on the CPU."""

import math
from collections.abc import Callable, Generator, Iterator
from contextvars import copy_context
from typing import Any

import gradio as gr
import spaces  # type: ignore[import-not-found, unused-ignore]  # A Space installs its own.
from gradio.context import LocalContext

from app.studio.hosting import Hosting
from app.studio.job import Job
from app.studio.jobs import Runner
from app.studio.workspace import Workspace
from pipelines.errors import JostleError
from pipelines.motion import backbone
from pipelines.motion.borrowing import Borrowed
from pipelines.motion.consent import answering


class QuotaRunner(Runner):
    """Its jobs know the request that started them, which is where `spaces` looks for the visitor."""

    page: gr.Blocks | None = None
    """A forked process closes the connections to this page's port."""

    def start(self, owner: Workspace, work: Callable[[Job], Any], **options: Any) -> str:
        request = LocalContext.request.get(None)

        def as_visitor(job: Job) -> Any:
            LocalContext.request.set(request)
            LocalContext.blocks.set(self.page)
            return work(job)

        return super().start(owner, lambda job: copy_context().run(as_visitor, job), **options)


def load_backbone() -> None:
    """The best large one that the owner allows, if any. ZeroGPU wants that done on the main thread, before launch."""
    allowed = Hosting.from_environment().backbones
    if traits := next((each for each in backbone.MODELS.values() if each.weights and each.name in allowed), None):
        with answering(lambda _: True):  # To allow it is to agree to its download.
            backbone.resident[traits.name] = Borrowed(backbone.load_weights(traits), _lend)


# A Space starts only if it has such a function, whether or not a backbone is loaded.
@spaces.GPU(duration=lambda _request, seconds: math.ceil(seconds))  # type: ignore[untyped-decorator, unused-ignore]
def _on_gpu(request: bytes, _seconds: float) -> Iterator[bytes]:
    (model,) = backbone.resident.values()
    yield from model.answer(request)


def _lend(request: bytes, seconds: float) -> Generator[bytes, None, None]:
    try:
        yield from _on_gpu(request, seconds)
    except gr.Error as error:
        raise JostleError(
            f"{error.title}: {str(error.message).rstrip('. ')}; fewer motion.steps or frames ask for less time, "
            "and the physics engine for none"
        ) from error
