"""What an English sentence asks for: something to happen, a material, and the things that it names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipelines.planner.local.senses import Senses
from pipelines.planner.local.vocabulary import MATERIALS, PLACES, THINGS, WISHES, Kind, Wish

_MOST_WORDS = 60
_TOWARDS = {"on", "onto", "upon", "into", "in", "at", "against", "off", "over", "across", "through", "to", "atop"}
_BESIDE = {"beside", "near", "by", "next", "behind", "past", "around"}
_DETERMINERS = {"the", "a", "an", "this", "that", "my", "our", "some", "its"}
_SMALL_WORDS = {
    "it",
    "is",
    "are",
    "and",
    "then",
    "with",
    "of",
    "from",
    "when",
    "as",
    "like",
    "gets",
    "up",
    "down",
    "out",
}
_SMALL_WORDS |= {"make", "let", "please"} | _TOWARDS | _BESIDE | _DETERMINERS
_MADE_OF = re.compile(
    r"\b(?:(?P<change>turns?|turning|becomes?|changes?)(?: it)?(?: into| to)?|made (?:out )?(?:of|from)|like|"
    r"(?:make|makes) it|it is|it's) (?:an? |some )?(?=(?P<words>\w+(?: \w+)?))"
)
_DENIED = re.compile(r"\b(?:not|never|no|without|don't|doesn't|shouldn't|won't)\b[^,.;]*?(?=[,.;]|\bbut\b|\bjust\b|$)")
_BEHAVIOURS = {"jelly", "metal"}
"""Materials that a verb implies: what wobbles, and what dents."""
_NOUN, _MEANT, _NAMED = 0.75, 0.66, 0.5
"""Cosines from which a word is surely a noun, a phrase means an example, and a phrase may name a thing."""


@dataclass(frozen=True)
class Mention:
    words: str
    aimed_at: bool
    """The subject goes to it; otherwise it may be the subject itself."""
    place: Kind | None
    """What kind of place it is, if it is one and no thing."""

    def names(self, senses: Senses, names: Sequence[str]) -> float:
        """How well it fits any of a thing's names: 0 if it does not."""
        fit = float((senses.meanings([self.words, self.words.split()[-1]]) @ senses.meanings(names).T).mean(0).max())
        return fit if fit > _NAMED else 0


@dataclass(frozen=True)
class Request:
    wish: Wish | None = None
    material: str | None = None
    changes: bool = False
    """The subject turns into the material, and is not made of it from the start."""
    mentions: tuple[Mention, ...] = ()


def read(senses: Senses, sentence: str) -> Request:
    text = _DENIED.sub(" ", sentence.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))
    text = " ".join(re.findall(r"[\w']+", text)[:_MOST_WORDS])
    material, changes = None, False
    for match in _MADE_OF.finditer(text):
        words = [word for word in match["words"].split() if word not in _SMALL_WORDS]
        kind, fit = MATERIALS.nearest(senses, words or ["it"])
        if fit > _MEANT:
            material, changes = kind.material, bool(match["change"])
            text = text.replace(match[0] + words[0], "and")
    words = text.split()
    if not words:
        return Request(None, material, changes)
    spans = [(start, end) for start in range(len(words)) for end in range(start + 1, min(start + 3, len(words)) + 1)]
    spans = [(start, end) for start, end in spans if words[start] not in _SMALL_WORDS]
    if not spans:
        return Request(None, material, changes)
    phrases = [" ".join(words[start:end]) for start, end in spans]
    wishes = WISHES.likeness(senses, phrases)
    nouns = np.maximum(THINGS.likeness(senses, phrases).max(1), PLACES.likeness(senses, phrases).max(1))
    # "Sailboat" is near to "sails", and nearer to a thing.
    wishes *= (wishes > _MEANT) & (wishes > nouns[:, None] - 0.03)
    ranks = wishes + 0.2 * (wishes > 0) * [wish.effect for wish in WISHES.entries]
    phrase, entry = np.unravel_index(ranks.argmax(), ranks.shape)
    wish = WISHES.entries[entry] if ranks.any() else None
    verbs = {start for (start, end), fit in zip(spans, wishes.max(1), strict=True) if fit and end == start + 1}
    verbs |= {spans[phrase][0]} if wish else set()
    # A word after "the" is a name, whatever else it may mean.
    plain = [
        w for n, w in enumerate(words) if w not in _SMALL_WORDS and (not n or words[n - 1] not in _TOWARDS | {"the"})
    ]
    if material is None and plain:
        kind, fit = MATERIALS.nearest(senses, plain)
        material = kind.material if fit > 0.85 and kind.material in _BEHAVIOURS else None
    return Request(wish, material, changes, _mentions(senses, words, verbs))


def _mentions(senses: Senses, words: list[str], verbs: set[int]) -> tuple[Mention, ...]:
    """Each run of words after a determiner or a preposition, or at the start."""
    runs: list[tuple[list[str], str]] = []
    role, open_run, expected = "first", False, True
    for index, word in enumerate(words):
        if word in _SMALL_WORDS or index in verbs:
            open_run, expected = False, word in _DETERMINERS | _TOWARDS | _BESIDE or index in verbs
            expected &= word != "its"  # That is a part of the subject.
            if word in _BESIDE or (word in _TOWARDS and role != "beside"):
                role = "beside" if word in _BESIDE else "aimed"
            elif role == "first" and (word == "it" or (runs and index in verbs)):
                role = "aimed"  # The subject has been named, so what follows is what it acts on.
        elif open_run:
            runs[-1][0].append(word)
        elif expected:
            runs.append(([word], role))
            open_run = True
    mentions = []
    for run, role in runs:
        # The name ends at its last noun: "the red car drives".
        fits = np.maximum(*(each.likeness(senses, run[:4]).max(1) for each in (THINGS, PLACES)))
        last = int(np.flatnonzero(fits >= min(fits.max(), _NOUN))[-1])
        phrase = " ".join(run[: last + 1])
        (thing, thing_fit), (place, place_fit) = (
            each.nearest(senses, [phrase, run[last]]) for each in (THINGS, PLACES)
        )
        is_place = place_fit > _MEANT and (place_fit >= thing_fit - 0.02 or thing.nature == "scenery")
        if role != "beside" and (is_place or thing_fit > (_NAMED if role == "aimed" else _MEANT)):
            mentions.append(Mention(phrase, role == "aimed", place if is_place else None))
    return tuple(mentions)
