"""All that is sent: the instructions in assets/prompts, the user's words, and small copies of the pictures."""

import base64
import json
from collections.abc import Sequence
from importlib.resources import files
from string import Template
from typing import Any

import cv2
import numpy as np

from pipelines.arrays import Pixels
from pipelines.perception.masks import resized, scaled, size_of
from pipelines.planner.brief import Brief, Survey
from pipelines.planner.hosted.marks import marked
from pipelines.planner.plan import ACTIONS, Proposal
from pipelines.scene import PRESETS

SIDE = 768
"""Pixels on the long side, at most, of any picture that is sent."""

Message = dict[str, Any]


def instructions(name: str) -> str:
    return Template((files("assets") / "prompts" / f"{name}.md").read_text(encoding="utf-8")).substitute(
        materials="\n".join(f"- `{preset}`: {entry['about']}" for preset, entry in PRESETS.items()),
        actions="\n".join(f"- `{action}`: it {meaning}." for action, meaning in ACTIONS.items()),
    )


def for_plan(brief: Brief) -> list[Message]:
    content = []
    for title, survey in ("Foreground", brief.foreground), ("Background", brief.background):
        listing = "\n".join(_described(proposal, survey) for proposal in survey.proposals) or "nothing is numbered"
        content += [_text(f"{title}:\n{listing}"), _picture(marked(survey, SIDE))]
    wishes = f"Wish: {_quoted(brief.sentence)}\nAlready set: {_quoted(dict(brief.given))}"
    return _conversation("plan", [*content, _text(f"{wishes}\nWork through the steps, and answer in JSON.")])


def for_still(pictures: Sequence[Pixels], sentence: str) -> list[Message]:
    content = [part for n, picture in enumerate(pictures, 1) for part in (_text(f"Picture {n}:"), _picture(picture))]
    return _conversation("still", [*content, _text(f"What happens: {_quoted(sentence)}\nAnswer in JSON.")])


def _described(proposal: Proposal, survey: Survey) -> str:
    corners = survey.to_picture(np.reshape(proposal.box, (2, 2))) / size_of(survey.picture)
    (left, top), (right, bottom) = np.rint(100 * corners).astype(int)
    kind = proposal.kind if proposal.parent is None else f"{proposal.kind} of {proposal.parent}"
    given = "" if proposal.given is None else f", picked by the user as {_quoted(proposal.given)}"
    return f"{proposal.number}: {kind}, x {left}-{right}%, y {top}-{bottom}%{given}"


def _conversation(task: str, content: list[Message]) -> list[Message]:
    return [{"role": "system", "content": instructions(task)}, {"role": "user", "content": content}]


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _text(text: str) -> Message:
    return {"type": "text", "text": text}


def _picture(picture: Pixels) -> Message:
    """Encoded from its pixels, so nothing else in the user's file, such as where it was taken, can go along."""
    small = resized(picture, scaled(size_of(picture), min(SIDE / max(size_of(picture)), 1)))
    _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(small, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 88])
    return {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{base64.b64encode(jpeg.data).decode()}"}}
