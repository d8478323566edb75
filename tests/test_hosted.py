"""The hosted planner against a scripted server on loopback, and against a real one where that is asked for."""

import base64
import io
import json
import os
import re
import socket
import threading
import traceback
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage import data

from pipelines.errors import JostleError
from pipelines.planner.brief import Brief, Survey
from pipelines.planner.hosted import HostedPlanner
from pipelines.planner.hosted.marks import marked
from pipelines.planner.hosted.prompts import SIDE, instructions
from pipelines.planner.hosted.replies import PlanReply, StillReply, plan_schema, still_schema
from pipelines.planner.plan import Decisions, Proposal
from pipelines.planner.regions import split

KEY = "sk-made-up-for-these-tests"


def examples(task):
    return [json.loads(block) for block in re.findall(r"```json(.*?)```", instructions(task), re.DOTALL)]


def survey(picture, *found):
    proposals = [
        Proposal(
            number=number,
            kind=kind,
            parent=parent,
            box=(x0, y0, x1, y1),
            point=((x0 + x1) / 2, (y0 + y1) / 2),
            share=(x1 - x0) * (y1 - y0) * 3 / picture.size,
            salience=0.5,
            outline=[[(x0, y0), (x1, y0), (x1, y1), (x0, y1)]],
        )
        for number, kind, parent, (x0, y0, x1, y1) in found
    ]
    return Survey(picture, (0, 0, *picture.shape[1::-1]), tuple(proposals))


PLAN = examples("plan")[0]
BRIEF = Brief(
    survey(data.chelsea(), (1, "thing", None, (20, 5, 400, 295))),
    survey(
        data.coffee(),
        (2, "thing", None, (75, 15, 482, 392)),
        (3, "part", 2, (170, 15, 412, 305)),
        (4, "part", 2, (75, 200, 482, 392)),
        (5, "surface", None, (0, 0, 600, 400)),
    ),
    'drop it on the "cup"',
    {"width_m": 0.4},
)


def completion(content, ending="stop", **message):
    content = json.dumps(content) if isinstance(content, dict) else content
    return 200, {
        "choices": [{"finish_reason": ending, "message": {"role": "assistant", "content": content, **message}}]
    }


class Scripted(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append((self.headers, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
        if self.server.script is None:
            self.server.finished.wait()
            return
        status, body = self.server.script
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if isinstance(body, str) else "application/json")
        self.send_header("Location", f"{self.server.url}/elsewhere")
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """It answers with its `script`, or never if that is None. The environment names it and has a key for it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as running:
        running.url = f"http://127.0.0.1:{running.server_port}/v1"
        running.requests, running.script, running.finished = [], completion(PLAN), threading.Event()
        for name, value in {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": running.url, "no_proxy": "127.0.0.1"}.items():
            monkeypatch.setenv(name, value)
        threading.Thread(target=running.serve_forever, args=[0.005]).start()
        yield running
        running.finished.set()
        running.shutdown()


def failure(question):
    with pytest.raises(JostleError) as caught:
        question()
    assert caught.type is JostleError
    assert KEY[:12] not in "".join(traceback.format_exception(caught.value))
    assert str(caught.value).isprintable()
    return str(caught.value)


def sent_pictures(request):
    urls = [part["image_url"]["url"] for part in request["messages"][1]["content"] if part["type"] == "image_url"]
    return [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]


@pytest.mark.parametrize("wrapping", ["%s", "Here it is:\n```json\n%s\n```", "<think>Is it {soft}?</think>%s"])
def test_a_reply_becomes_decisions(server, wrapping):
    server.script = completion(wrapping % json.dumps(PLAN))
    decisions = HostedPlanner("seer", server.url).decide(BRIEF)
    assert (decisions.subject.name, decisions.target.parts[0].material) == ("dictionary", "fixed")
    assert (decisions.split_ratio, decisions.captions[decisions.region]) == ("1; 2,(2,3)", "cake on its stand")

    ((_, request),) = server.requests
    words = "".join(part.get("text", "") for part in request["messages"][1]["content"])
    for expected in json.dumps(BRIEF.sentence), '{"width_m": 0.4}', "3: part of 2, x 28-69%, y 4-76%":
        assert expected in words
    assert (request["model"], len(sent_pictures(request))) == ("seer", 2)
    assert request["response_format"]["json_schema"]["schema"] == plan_schema(BRIEF)


def test_the_still_is_chosen_from_small_pictures_without_metadata(server):
    server.script = completion({"comparison": "", "best": 3})
    pictures = [np.full((1080, 1920, 3), (200, 80 * n, 0), np.uint8) for n in range(3)]
    assert HostedPlanner("seer").choose_still(pictures, "it melts") == 2
    for sent, picture in zip(sent_pictures(server.requests[0][1]), pictures, strict=True):
        assert sent.size == (SIDE, SIDE * 9 // 16)
        assert [marker for marker, _ in sent.applist] == ["APP0"]
        assert np.allclose(sent.getpixel((9, 9)), picture[0, 0], atol=3)
    for best in 0, 4, True, "the last":
        server.script = completion({"comparison": "", "best": best})
        assert re.search("only 1 to 3|not a choice", failure(lambda: HostedPlanner("seer").choose_still(pictures, "")))


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (None, "did not answer within 0.2 s"),
        ((401, {"error": {"message": f"Incorrect key {KEY[:14]}***"}}), "did not accept the key"),
        ((403, {}), "denied access"),
        ((404, {"error": {"message": "no model seer"}}), "no model seer"),
        ((429, {"error": {"message": "slow down"}}), "rate limit"),
        ((400, {"error": {"message": f"no pictures for {KEY}\x1b[2J"}}), "no pictures for [key]"),
        ((502, "<h1>Bad gateway</h1>"), "fault of its own"),
        ((307, {}), "redirects"),
        ((200, "<html>Sign in</html>"), "no chat completion"),
        ((200, {"choices": []}), "no chat completion"),
        (completion(None, refusal="I cannot help"), "refused ('I cannot help')"),
        (completion(None, "content_filter"), "content filter"),
        (completion(json.dumps(PLAN)[:90], "length"), "cut short"),
        (completion(None), "not JSON"),
        (completion("A cat and a cup."), "not JSON ('A cat and a cup.')"),
        (completion({"method": "physics"}), "seen: is missing"),
        (completion(PLAN | {"action": "explode"}), "action: should be"),
        (completion(PLAN | {"width_m": float("nan")}), "width_m"),
        (completion(PLAN | {"view": 120}), "view: should be less"),
        (completion(PLAN | {"region": 3}), "no region 3"),
        (completion(PLAN | {"support": 77}), "number 77"),
        (completion(PLAN | {"subject": PLAN["subject"] | {"proposal": 2}}), "subject has the number 2"),
        (completion(PLAN | {"subject": PLAN["subject"] | {"material": "paper"}}), "unknown preset 'paper'"),
    ],
)
def test_each_fault_is_named_and_nothing_is_sent_twice(server, monkeypatch, script, words):
    server.script = script
    monkeypatch.setenv("JOSTLE_HOSTED_TIMEOUT", "0.2" if script is None else "")
    assert words in failure(lambda: HostedPlanner("seer").decide(BRIEF))
    assert len(server.requests) <= 1


def test_a_server_that_is_not_running_is_named(server):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{silent.getsockname()[1]}"
        assert f"could not reach {place};" in failure(lambda: HostedPlanner("seer", f"http://{place}").decide(BRIEF))


def test_the_key_goes_only_to_the_server_that_it_was_set_for(server, monkeypatch):
    for name in "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY":
        monkeypatch.setenv(name, "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Api-Key: private")
    server.script = completion(PLAN | {"interaction": f"It says {KEY}."})
    assert KEY not in HostedPlanner("seer", f" {server.url}/chat/completions ").decide(BRIEF).model_dump_json()
    assert server.requests.pop()[0]["Authorization"] == f"Bearer {KEY}"

    for meant_for in f"{server.url}/another", "":
        monkeypatch.setenv("OPENAI_BASE_URL", meant_for)
        HostedPlanner("seer", server.url).decide(BRIEF)
        assert not re.search(f"{KEY}|private|Bearer", str(server.requests.pop()[0]))
    server.script = 401, {}
    assert "wants a key" in failure(lambda: HostedPlanner("seer", server.url).decide(BRIEF))


@pytest.mark.parametrize("status", [200, 400, 404, 429, 500])
def test_no_credential_that_a_server_echoes_reaches_a_message_a_plan_or_a_log(server, monkeypatch, caplog, status):
    key, path, query, header = "sk-7Qw/Zx+19KdLm3Vb", "gate-8f3kq0z1", "c2lnbmVkLXVybA", "h3ader-cr3dential"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/{path}?sig={query}")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"Api-Key: {header}")
    echo = f"Bearer {key} ({quote(key, safe='')}) at /v1/{path}?sig={query} with {header}"
    server.script = status, {"error": {"message": f"{key[:12]}*** {echo}"}}
    with caplog.at_level("INFO"):
        said = failure(lambda: HostedPlanner("seer").decide(BRIEF))
        server.script = completion(json.dumps(PLAN | {"interaction": echo}).replace("/", "\\/"))
        said += HostedPlanner("seer").decide(BRIEF).model_dump_json()
    assert len(server.requests) == 2
    assert not re.search(f"7Qw|19KdL|{path}|{query}|{header}", said + caplog.text)


@pytest.mark.parametrize(
    ("model", "url", "environment", "words"),
    [
        ("seer", "", {"OPENAI_API_KEY": "", "OPENAI_BASE_URL": ""}, "no key for OpenAI"),
        ("seer", "", {"OPENAI_API_KEY": f"“{KEY}”"}, "copy it again"),
        ("seer", "", {"JOSTLE_HOSTED_TIMEOUT": "soon"}, "number of seconds"),
        (" ", "", {}, "no model"),
        ("seer", "127.0.0.1:8080/v1", {}, "not a web address"),
        ("seer", "http://127.0.0.1:port/v1", {}, "not a web address"),
        ("seer", f"http://me:{KEY}2@127.0.0.1/v1", {}, "password"),
    ],
)
def test_bad_settings_are_named_before_there_is_a_client(server, monkeypatch, model, url, environment, words):
    monkeypatch.setattr("openai.OpenAI", lambda **_: pytest.fail("a client was made"))
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    planner = HostedPlanner(model, url)
    assert words in failure(lambda: planner.decide(BRIEF))


def test_the_prompts_examples_are_valid_replies_in_the_schemas_order():
    for example in examples("plan"):
        assert list(example) == list(PlanReply.model_fields)
        Decisions.model_validate(PlanReply.model_validate(example).as_decisions())
    assert {example["method"] for example in examples("plan")} == {"physics", "motion"}
    assert [list(example) for example in examples("still")] == [list(StillReply.model_fields)]


def test_the_schemas_keep_to_strict_mode():
    def check(node):
        if isinstance(node, dict):
            if node.get("type") == "object":
                assert (node["additionalProperties"], node["required"]) == (False, list(node["properties"]))
            assert "default" not in node
            assert node.get("enum") != []
            assert "$ref" not in node or len(node) == 1
        for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
            check(child)

    check([plan_schema(BRIEF), plan_schema(replace(BRIEF, background=survey(data.coffee()))), still_schema(4)])
    kinds = plan_schema(BRIEF)["$defs"]
    assert [kinds[kind]["properties"]["proposal"]["enum"] for kind in ("Subject", "TargetPart")] == [[1], [2, 3, 4, 5]]


weights = st.integers(1, 9)


@given(st.lists(st.tuples(weights, st.lists(weights, min_size=1, max_size=4)), min_size=1, max_size=4))
def test_the_split_ratio_gives_back_the_rows(rows):
    reply = [{"height": h, "columns": [{"width": w, "caption": ""} for w in widths]} for h, widths in rows]
    ratio = PlanReply.model_validate(PLAN | {"rows": reply}).as_decisions()["split_ratio"]
    sizes = [(w / sum(widths), h / sum(h for h, _ in rows)) for h, widths in rows for w in widths]
    assert np.allclose([(x1 - x0, y1 - y0) for x0, y0, x1, y1 in split(ratio)], sizes)


def test_numbers_do_not_cover_each_other():
    black, box = np.zeros((400, 768, 3), np.uint8), (300, 100, 400, 200)

    def discs(count):
        inside = marked(survey(black, *((n + 1, "thing", None, box) for n in range(count))), SIDE)[103:197, 303:397]
        return inside.any(2).sum()

    assert discs(3) == pytest.approx(3 * discs(1), rel=0.15)


@pytest.mark.skipif("JOSTLE_TEST_SERVER" not in os.environ, reason="needs a real server; see docs/hosted.md")
def test_a_real_server_takes_both_questions():
    """A small model may answer nonsense, but the server must have taken the request and run it."""
    planner = HostedPlanner(os.environ["JOSTLE_TEST_MODEL"], os.environ["JOSTLE_TEST_SERVER"])
    for question in (
        lambda: planner.decide(BRIEF),
        lambda: planner.choose_still([data.chelsea(), data.coffee()], "a cup"),
    ):
        try:
            answer = question()
        except JostleError as error:
            answer = str(error)
        print(repr(answer))
        assert not isinstance(answer, str) or re.match(r"its reply|its plan|it chose|the planner's", answer)
