"""Which frame becomes the still. Engines rate every frame cheaply; only a shortlist gets a second, slower look."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pipelines.arrays import Pixels
from pipelines.errors import JostleError
from pipelines.events import Frame
from pipelines.planner.frame_choice_terms import LIKENESS, close_up, likeness
from pipelines.window import Window

Judge = Callable[[Sequence[Pixels]], int]
"""Given a few frames in the order of time, the place of the best in that list. It may raise `JostleError`."""

SHORTLIST = 6
_STRETCHES = 12  # Each of these equal parts of the clip puts up one candidate.
_MOST_COMPARED = 3  # objects, the largest first


@dataclass(frozen=True)
class Still:
    frame: int
    pixels: Pixels
    account: dict[str, object]
    """How it was chosen, for the report."""


@dataclass(frozen=True, eq=False)
class _Candidate:
    index: int
    frame: Frame


@dataclass
class StillChooser:
    """Shown a clip's frames in order, it holds at most `SHORTLIST` of them, or one if there is no second look."""

    frames: int
    by_likeness: bool = False
    judge: Judge | None = None
    _scores: list[float] = field(default_factory=list, init=False)
    _terms: dict[str, dict[int, float]] = field(default_factory=lambda: defaultdict(dict), init=False)
    _kept: list[_Candidate] = field(default_factory=list, init=False)
    _originals: dict[str, tuple[Window, Pixels]] = field(default_factory=dict, init=False)
    _seen_whole: set[str] = field(default_factory=set, init=False)

    @property
    def looks_again(self) -> bool:
        return self.by_likeness or self.judge is not None

    def see(self, frame: Frame) -> None:
        index = len(self._scores)
        self._scores.append(round(float(frame.interest), 3))
        for name, value in frame.terms.items():
            self._terms[name][index] = round(float(value), 3)
        if self.by_likeness:
            self._note_originals(frame)

        best: dict[int, _Candidate] = {}
        for candidate in sorted([*self._kept, newest := _Candidate(index, frame)], key=self._rank):
            best.setdefault(candidate.index * _STRETCHES // self.frames, candidate)
        self._kept = [
            # An engine may draw its next frame into the same array.
            _Candidate(index, replace(frame, pixels=frame.pixels.copy(), passes=None)) if kept is newest else kept
            for kept in list(best.values())[: SHORTLIST if self.looks_again else 1]
        ]

    def choose(self) -> Still:
        """Where the second look fails, the choice is made without it, and a note says so."""
        shortlist, notes = self._shortlist(), []
        added: Sequence[float | None] = [None] * len(shortlist)
        if self.by_likeness and len(shortlist) > 1 and self._originals and LIKENESS not in self._terms:
            try:
                added = self._likeness(shortlist)
            except JostleError as error:
                notes.append(f"The still was chosen without its likeness to the photo: {error}")
        totals = [round(self._scores[c.index] + (more or 0), 3) for c, more in zip(shortlist, added, strict=True)]
        place = min(range(len(shortlist)), key=lambda n: (-totals[n], self._rank(shortlist[n])))
        chosen_by = "action" if added[0] is None and LIKENESS not in self._terms else "likeness"
        if self.judge is not None and len(shortlist) > 1:
            try:
                place, chosen_by = _verdict(self.judge, shortlist), "judge"
            except JostleError as error:
                notes.append(f"The judging model failed, so the still was chosen on this computer: {error}")
        for note in notes:
            logging.getLogger(__name__).warning(note)
        account: dict[str, object] = {
            "chosen_by": chosen_by,
            "notes": notes,
            "shortlist": [
                {"frame": candidate.index, "likeness": more, "score": total}
                for candidate, more, total in zip(shortlist, added, totals, strict=True)
            ],
            "scores": self._scores,
            "terms": {name: [term.get(n) for n in range(len(self._scores))] for name, term in self._terms.items()},
        }
        return Still(shortlist[place].index, shortlist[place].frame.pixels, account)

    def _rank(self, candidate: _Candidate) -> tuple[float, float]:
        """The best sorts first. Among equals, that is the frame nearest the middle."""
        return -self._scores[candidate.index], abs(candidate.index - (self.frames - 1) / 2)

    def _shortlist(self) -> list[_Candidate]:
        """In the order of time. Two stretches can put up neighbouring frames, of which the better stays."""
        spread: list[_Candidate] = []
        for candidate in self._kept:
            if all(abs(candidate.index - other.index) >= self.frames / _STRETCHES / 2 for other in spread):
                spread.append(candidate)
        return sorted(spread, key=lambda candidate: candidate.index)

    def _note_originals(self, frame: Frame) -> None:
        """An object is as in its photo when the clip starts, or when it has come wholly into the picture."""
        height, width = frame.pixels.shape[:2]
        for name, box in frame.boxes.items():
            whole = box.left > 0 and box.top > 0 and box.right < width and box.bottom < height
            if name not in self._seen_whole and (whole or name not in self._originals):
                self._originals[name] = box, close_up(frame.pixels, box)
            if whole:
                self._seen_whole.add(name)

    def _likeness(self, shortlist: Sequence[_Candidate]) -> list[float]:
        """Each candidate's mean over the largest objects. One that is out of sight counts as 0."""
        largest = sorted(self._originals, key=lambda name: -np.prod(self._originals[name][0].size))[:_MOST_COMPARED]
        totals = np.zeros(len(shortlist))
        for name in largest:
            showing = {n: c.frame for n, c in enumerate(shortlist) if name in c.frame.boxes}
            views = [close_up(frame.pixels, frame.boxes[name]) for frame in showing.values()]
            totals[list(showing)] += likeness(self._originals[name][1], views)
        return (totals / len(largest)).round(3).tolist()


def _verdict(judge: Judge, shortlist: Sequence[_Candidate]) -> int:
    place = judge([candidate.frame.pixels for candidate in shortlist])
    if place not in range(len(shortlist)):
        raise JostleError(f"the judge chose picture {place!r}, and there were only 0 to {len(shortlist) - 1}")
    return int(place)
