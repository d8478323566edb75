"""Generators that the worker's tests run in the worker."""

import itertools
import os
import threading
from pathlib import Path

import numpy as np

from pipelines.errors import InputError


def pictures(count):
    for index in range(count):
        print("noise")
        os.write(1, b"more noise\n")
        yield np.full((600, 800, 3), index, np.uint8)


def process_id():
    yield os.getpid()


def endless(log):
    made = 0
    try:
        for made in itertools.count(1):  # noqa: B007
            yield bytes(4_000_000)
    finally:
        Path(log).write_text(str(made), encoding="utf-8")


def stuck():
    yield os.getpid()
    threading.Event().wait()


def failing(how):
    yield "first"
    if how == "input":
        raise InputError("the point is outside")
    if how == "unpicklable":
        yield threading.Lock()
    if how == "taichi":
        from pipelines.taichi_runtime import ti

        raise ti.TaichiCompilationError("bad kernel")
    if how == "exit":
        os._exit(3)
    yield 1 / 0


def copying(rows):
    from pipelines.taichi_runtime import read, to_device

    yield read(to_device(np.ones((rows, 2), np.float32))).sum()
