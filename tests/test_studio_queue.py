"""The queue: its bounds, its order, and the ways in which a job ends."""

import asyncio
import threading
import time

import numpy as np
import pytest
from studio_client import Guest, in_process, until

from app.studio import job as job_module
from app.studio import jobs
from app.studio.gates import Gate
from app.studio.refusals import BusyError
from app.studio.stopping import check
from app.studio.workspace import Workspace
from pipelines import worker
from pipelines.errors import InputError
from pipelines.events import Frame, Progress
from pipelines.motion.consent import Question, ask

FRAME = Frame(np.zeros((8, 8, 3), np.uint8), {}, 0)


@pytest.fixture(scope="module")
def studio():
    with in_process() as running:
        yield running


@pytest.fixture
def start(studio, monkeypatch):
    """Starts a job, by default an endless one of a new visitor's. None outlasts the test."""
    runner, started = studio[1], []
    monkeypatch.delenv("JOSTLE_YES", raising=False)

    def new(work=endless, owner=None, **options):
        owner = owner or Workspace.resume("")
        started.append(runner.job(owner, runner.start(owner, work, **options)))
        return started[-1]

    yield new
    for job in reversed(started):
        runner.cancel(job)
    until(lambda: all(job.over for job in started))


def endless(job, event=FRAME):
    while True:
        job.report(event)
        time.sleep(0.01)


def running(job):
    until(lambda: job.state == "running")
    return job


def ending(job):
    until(lambda: job.over)
    return job.status(0)


def test_the_queue_is_bounded_and_each_job_knows_its_place(studio, start, monkeypatch):
    client, runner = studio
    monkeypatch.setenv("JOSTLE_MAX_QUEUE", "4")
    monkeypatch.setenv("JOSTLE_MAX_VISITOR_JOBS", "2")
    first = running(start())
    queued = [first, start(owner=first.owner)]
    with pytest.raises(BusyError, match="you have 2 in the queue"):
        start(owner=first.owner)
    queued += [start(), start()]
    assert [job.status(0)["place"] for job in queued] == [0, 1, 2, 3]

    guest = Guest(client)
    scene = {"background": guest.add_picture(), "objects": [{}]}
    refusal = guest.post("jobs/render", scene=scene)
    assert (refusal.status_code, refusal.json()["error"][:17]) == (429, "the queue is full")
    runner.cancel(queued[1])
    assert [(job.state, job.place) for job in queued[1:]] == [("cancelled", 0), ("waiting", 1), ("waiting", 2)]
    assert start(owner=guest.workspace).place == 3
    assert start(preview=True).place == 1, "previews have room of their own"


def test_previews_and_renders_take_turns(start):
    order, go = [], threading.Event()
    running(start(lambda _: go.wait()))
    renders = [start(lambda _, n=n: order.append(f"render {n}")) for n in (1, 2)]

    def restless(job):
        order.append("preview")
        if len(order) < 8:
            start(restless, job.owner, preview=True)

    for _ in range(2):
        start(restless, preview=True)
    go.set()
    ending(renders[-1])
    assert order[:6] == ["preview", "preview", "render 1", "preview", "preview", "render 2"]


def test_a_long_preview_gives_way_only_to_another_visitor_and_keeps_no_frame_that_was_fetched(start, monkeypatch):
    monkeypatch.setattr(jobs, "PREVIEW_SECONDS", 0)
    preview = start(preview=True)
    until(lambda: preview.status(0)["count"] > 25)
    assert preview.state == "running"
    assert ending(start(lambda _: 7))["result"] == 7
    status = preview.status(20)
    assert (status["state"], len(status["frames"])) == ("done", status["count"] - 20)
    assert preview.status(0)["frames"] == status["frames"]


def test_an_outcome_waits_for_its_visitor_however_many_follow(studio, start):
    unread = start(lambda _: "mine")
    others = []
    for _ in range(20):
        ending(start(lambda _: None))
        others.append(start(lambda _: None, unread.owner))
        ending(others[-1])
    assert studio[1].job(unread.owner, unread.id).status(0)["result"] == "mine"
    with pytest.raises(InputError, match="no longer known"):
        studio[1].job(unread.owner, others[0].id)


def test_cancel_ends_a_job_that_sends_no_events_and_no_other(studio, start):
    def stuck(job):
        for _ in worker.stream("worker_jobs:stuck"):
            job.report(Progress("stuck"))

    def patient(_):
        time.sleep(0.6)

    first, waiting, second = start(stuck), start(stuck), start(patient)
    until(lambda: first.status(0)["stage"] == "stuck")
    studio[1].cancel(waiting)
    time.sleep(0.6)
    assert first.state == "running"
    studio[1].cancel(first)
    running(second)
    with pytest.MonkeyPatch.context() as patch:
        interruptions = []
        patch.setattr(worker, "interrupt", lambda: interruptions.append(True))
        studio[1].cancel(first)
        assert (first.state, ending(second)["state"], interruptions) == ("cancelled", "done", [])


@pytest.mark.parametrize("preview", [False, True])
def test_an_endless_job_is_stopped_even_inside_a_model(start, monkeypatch, preview):
    def model(_):
        while True:
            check()
            time.sleep(0.01)

    monkeypatch.setenv("JOSTLE_MAX_JOB_SECONDS", "0.1")
    assert "stopped after 0.1 s" in ending(start(model, preview=preview))["error"]


def test_a_job_goes_on_only_once_its_own_question_is_agreed_to(studio, start):
    def work(_):
        for kind in ("time", "download"):
            ask(Question(kind, 1, "It takes a while"))
            agreed.append(kind)

    agreed = []
    job = start(work)
    assert until(lambda: job.status(0)["question"])["kind"] == "time"
    job.agree("time")
    assert until(lambda: job.status(0)["question"])["kind"] == "download"
    job.agree("time")  # A second click on the first dialog.
    studio[1].cancel(job)
    assert (ending(job)["state"], agreed) == ("cancelled", ["time"])


@pytest.mark.parametrize(("kind", "variable"), [("time", "LONG_RUNS"), ("download", "DOWNLOADS")])
def test_a_stranger_is_asked_only_what_the_owner_allows_and_not_for_long(start, monkeypatch, kind, variable):
    def work(job):
        ask(Question(kind, 1e9, "It takes a while"))
        time.sleep(0.7)
        job.report(FRAME)

    monkeypatch.setenv("JOSTLE_PUBLIC", "1")
    assert f"its owner can set JOSTLE_ALLOW_{variable}=1" in ending(start(work))["error"]
    monkeypatch.setenv(f"JOSTLE_ALLOW_{variable}", "1")
    monkeypatch.setenv("JOSTLE_MAX_ANSWER_SECONDS", "0.01")
    assert "Nobody answered" in ending(start(work))["error"]
    monkeypatch.delenv("JOSTLE_MAX_ANSWER_SECONDS")
    monkeypatch.setenv("JOSTLE_MAX_JOB_SECONDS", "0.6")
    job = start(work)
    job.agree(until(lambda: job.status(0)["question"])["kind"])
    assert ending(job)["state"] == "done", "what was agreed to may outlast the limit"


def test_a_job_ends_once_its_page_is_closed_but_not_reloaded(studio, start, monkeypatch):
    monkeypatch.setattr(job_module, "_STRAGGLER_SECONDS", 0)
    guest = Guest(studio[0])
    job = running(start(owner=guest.workspace, watched=True))
    guest.post(f"jobs/{job.id}/leave")
    guest.get(f"jobs/{job.id}")
    monkeypatch.setattr(job_module, "RELOAD_SECONDS", 0)
    monkeypatch.setattr(job_module, "SILENT_SECONDS", 0)
    time.sleep(0.3)
    assert job.state == "running", "the owner's own job outlasts any silence"
    guest.post(f"jobs/{job.id}/leave")
    assert "its page was closed" in ending(job)["error"]

    monkeypatch.setenv("JOSTLE_PUBLIC", "1")
    unwatched, silent = start(), start(watched=True)
    assert "closed or asleep" in ending(silent)["error"]
    assert not unwatched.over


def test_a_gate_lets_a_newcomer_go_before_a_crowd_and_refuses_a_flood():
    gate, order = Gate(at_once=1, each=1), []

    async def visit(name):
        async with gate.turn(Workspace(name)):
            order.append(name)
            await asyncio.sleep(0)
            assert order[-1] == name

    async def crowd():
        return await asyncio.gather(*map(visit, ["many"] * 300 + ["one"]), return_exceptions=True)

    refused = [outcome for outcome in asyncio.run(crowd()) if outcome]
    assert order.index("one") == 1
    assert len(order) == 301 - len(refused) < 301
    assert all(isinstance(outcome, BusyError) for outcome in refused)
