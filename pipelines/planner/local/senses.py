"""All that the local planner asks of its two models. Looks are cached, so another sentence needs no second one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np

from pipelines.arrays import Floats, Pixels
from pipelines.cache import Arrays, cached, fingerprint

TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_THING = 0.625, "What is the object in this picture? Answer in one or two words.", ""
"""The detail at which the picture is seen, the question, and the answer's first words."""
_PLACE = 0.75, "What is at the bottom of the picture?", "At the bottom of the picture there is"
_PLACE_CLOSELY = 1, "Describe this image in one short sentence.", ""
_WATER = "Is there water in this picture?"
_MOST_TOKENS = 10


@dataclass(frozen=True)
class Place:
    name: str
    water: float
    """The odds that there is any in the picture."""


@dataclass(frozen=True)
class Senses:
    model: str | None = None
    """A larger SmolVLM than the usual one."""

    def thing(self, picture: Pixels) -> str:
        """What it is, in the model's words."""
        return str(self._look(picture, *_THING)["words"])

    def place(self, picture: Pixels, *, closely: bool = False) -> Place:
        detail, text, lead = _PLACE_CLOSELY if closely else _PLACE
        seen = self._look(picture, detail, text, lead, _WATER)
        return Place(str(seen["words"]), float(seen["odds"][0]))

    def meanings(self, phrases: Sequence[str]) -> Floats:
        """(n, 384) unit vectors, alike for phrases that mean much the same."""
        return _embedded(tuple(phrases))

    def _look(self, picture: Pixels, detail: float, text: str, lead: str, whether: str = "") -> Arrays:
        def ask() -> Arrays:
            from pipelines.planner import vlm

            viewer = vlm.Viewer(self.model or vlm.MODEL)
            (seen,) = viewer.look([picture], detail=1 if self.model else detail)
            (words,) = viewer.answer([vlm.Question(seen, text, lead)], most_tokens=_MOST_TOKENS)
            odds = viewer.choose([(vlm.Question(seen, whether), ("Yes", "No"))])[0] if whether else np.zeros(0)
            return {"words": np.array(words), "odds": odds}

        return cached("looks", fingerprint(self.model, picture, detail, text, lead, whether, _MOST_TOKENS), ask)


@lru_cache(maxsize=512)
def _embedded(phrases: tuple[str, ...]) -> Floats:
    import torch

    model, tokenizer = _text_model()
    batch = tokenizer(list(phrases), padding=True, truncation=True, max_length=32, return_tensors="pt")
    with torch.inference_mode():
        total = (model(**batch).last_hidden_state * batch["attention_mask"][..., None]).sum(1)
    return torch.nn.functional.normalize(total).numpy()


@cache
def _text_model() -> tuple[Any, Any]:
    from transformers import AutoModel, AutoTokenizer

    from pipelines.pretrained import pretrained

    return pretrained(AutoModel.from_pretrained, TEXT_MODEL), pretrained(AutoTokenizer.from_pretrained, TEXT_MODEL)
