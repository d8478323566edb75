"""A stand-in for the `spaces` package. Like it, a call runs in a forked process, and all that crosses is pickled."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import gradio as gr
from gradio.context import LocalContext


class Spaces:
    def __init__(self):
        self.calls, self.quota = [], 1000
        """Each call's request and seconds, and the most seconds that one may ask for."""

    def GPU(self, *, duration):  # noqa: N802
        return lambda task: lambda *arguments: self._call(task, duration(*arguments), arguments)

    def _call(self, task, seconds, arguments):
        self.calls.append((LocalContext.request.get(None), seconds))
        if seconds > self.quota:
            raise gr.Error("You have exceeded your ZeroGPU quota. ", title="ZeroGPU quota exceeded")
        context = multiprocessing.get_context("fork")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(task, pickle.dumps(arguments), theirs), daemon=True)
        process.start()
        theirs.close()
        try:
            yield from iter(ours.recv, None)
        finally:
            process.kill()
            process.join()


def _serve(task, arguments, pipe):
    with ThreadPoolExecutor() as thread:  # OpenMP's threads do not survive a fork, but a new thread gets its own.
        thread.submit(lambda: [*map(pipe.send, task(*pickle.loads(arguments)))]).result()
    pipe.send(None)
