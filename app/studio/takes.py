"""A visitor's takes: each a result folder, with the scene that made it and every frame without loss."""

import json
import secrets
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np

from app.studio.refusals import for_visitor
from app.studio.sprites import as_url
from app.studio.workspace import Workspace, inside
from components.plots import still_over_time
from pipelines import job
from pipelines.arrays import Pixels
from pipelines.errors import InputError
from pipelines.events import Event, Frame
from pipelines.media import read_picture, write_png
from pipelines.metrics import score_take
from pipelines.planner.frame_choice import Judge
from pipelines.result import Result
from pipelines.scene import Scene
from pipelines.window import Window

_THUMBNAIL_SIDE = 240


class FrameStore:
    """Frames as their differences from the first. Most of a frame is the photo, so this is quick and small."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._first: Pixels | None = None
        self._count = 0

    def add(self, pixels: Pixels) -> None:
        if self._first is None:
            self._first = pixels.copy()
            self._folder.mkdir(parents=True)
            write_png(self._folder / "first.png", pixels)
        difference = (pixels - self._first).reshape(len(pixels), -1)  # Wraps round, as adding it back does.
        window = Window.around(difference != 0) or Window(0, 0, 1, 1)
        _, packed = cv2.imencode(".png", difference[window.index])
        np.savez(self._folder / f"{self._count}.npz", box=window.box, packed=packed)
        self._count += 1

    def read(self, index: int) -> Pixels:
        pixels = read_picture(self._folder / "first.png")
        with np.load(inside(self._folder, f"{index}.npz")) as stored:
            difference = np.asarray(cv2.imdecode(stored["packed"], cv2.IMREAD_UNCHANGED), np.uint8)
            pixels.reshape(len(pixels), -1)[Window.covering(stored["box"]).index] += difference
        return pixels


@dataclass(frozen=True)
class Take:
    workspace: Workspace
    result: Result

    @classmethod
    def named(cls, workspace: Workspace, name: object) -> Self:
        take = cls(workspace, Result(inside(workspace.takes, name)))
        if not take._card_file.exists():
            raise InputError("that take is not finished; wait for it")
        return take

    @classmethod
    def cards(cls, workspace: Workspace) -> list[dict[str, Any]]:
        """Of the visitor's takes, oldest first."""
        cards = (json.loads(file.read_bytes()) for file in workspace.takes.glob("*/card.json"))
        return sorted(cards, key=lambda card: card["number"])

    @classmethod
    def render(
        cls, workspace: Workspace, data: Any, on_event: Callable[[Event], object], judge: Judge | None = None
    ) -> Self:
        """Render the browser's scene as the visitor's next take."""
        take = cls(workspace, Result(workspace.takes / secrets.token_hex(8)))
        frames = take._frames

        def watch(event: Event) -> None:
            on_event(event)
            if isinstance(event, Frame):
                frames.add(event.pixels)

        try:
            job.render(workspace.scene(data), take.result.folder, on_event=watch, judge=judge)
            take._describe(data)
        except BaseException:
            take.delete()
            raise
        return take

    @property
    def card(self) -> dict[str, Any]:
        """What the browser knows of it."""
        return json.loads(self._card_file.read_bytes())

    @property
    def scene(self) -> Scene:
        return self.workspace.scene(self.card["scene"])

    def chart(self, *, script: str) -> str:
        """A page that shows each frame's score as a still. `script` is the address of plotly's."""
        report = json.loads(self.result.report.read_bytes()) | {"still_frame": self.card["still"]}
        figure = still_over_time(report, self.scene.fps)
        return figure.to_html(include_plotlyjs=script, config={"displayModeBar": False})

    def pick_still(self, frame: int) -> None:
        pixels = self._frames.read(frame)
        with self.workspace.scratch() as scratch:
            write_png(scratch / "still.png", pixels)
            (scratch / "still.png").replace(self.result.still)
        self._note(**self._still(frame, pixels))

    def score(self) -> None:
        """Note how well the video's pixels follow the drawn paths."""
        score = score_take(self.scene, self.result.video)
        self._note(score={"drawn": score is not None, **(score.summary() if score else {})})

    def delete(self) -> None:
        self._card_file.unlink(missing_ok=True)
        shutil.rmtree(self.result.folder, ignore_errors=True)

    @property
    def _card_file(self) -> Path:
        return self.result.folder / "card.json"

    @property
    def _frames(self) -> FrameStore:
        return FrameStore(self.result.folder / "frames")

    @staticmethod
    def _still(frame: int, pixels: Pixels) -> dict[str, Any]:
        return {"still": frame, "size": pixels.shape[1::-1], "thumbnail": as_url(pixels, side=_THUMBNAIL_SIDE)}

    def _describe(self, data: Any) -> None:
        """Write its card, without which it is no take."""
        report = json.loads(self.result.report.read_bytes())
        details, still = report["details"], report["still"]
        notes = filter(None, [details.get("note"), *details.get("notes", ()), *still["notes"]])
        self._note(
            id=self.result.folder.name,
            number=1 + max((card["number"] for card in self.cards(self.workspace)), default=0),
            scene=data,
            seconds=report["total_seconds"],
            scores=still["scores"],
            chosen_by=still["chosen_by"],
            notes=list(map(for_visitor, notes)),
            **self._still(report["still_frame"], read_picture(self.result.still)),
        )

    def _note(self, **facts: object) -> None:
        card = (self.card if self._card_file.exists() else {}) | facts
        self.workspace.write(self._card_file, json.dumps(card).encode())
