"""SmolVLM2: pictures and narrow questions in, a few words or the odds of fixed choices out.

Each picture is encoded once. All questions, about all pictures, then go through the language model together, as
branches of one tree in which a token attends only to its own ancestors. Importing this module imports torch.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from transformers import AutoConfig, AutoModelForImageTextToText, AutoTokenizer, DynamicCache

from pipelines.arrays import Floats, Pixels
from pipelines.device import DEVICE
from pipelines.errors import InputError
from pipelines.perception.cutouts.sam import has_fast_bfloat16
from pipelines.perception.cutouts.segment import flattened
from pipelines.perception.masks import resized
from pipelines.pretrained import pretrained

MODEL = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
_FAMILIES = ("smolvlm", "idefics3")
_BEFORE_PICTURE = "<|im_start|>User:<fake_token_around_image><global-img>"
_AFTER_PICTURE = "<fake_token_around_image>"
_END = "<end_of_utterance>"


@dataclass(frozen=True)
class Thread:
    """A way through the tree: a picture, and what has been said about it so far."""

    tokens: tuple[int, ...] = ()
    """Their places in the cache."""
    state: torch.Tensor | None = None
    """The last one's, from which the next word follows."""


@dataclass(frozen=True)
class Question:
    about: Thread
    text: str
    lead: str = ""
    """The answer's first words, which keep a small model to the point."""


class Viewer:
    """One sitting with the model, which remembers the pictures that it was shown."""

    def __init__(self, model: str = MODEL) -> None:
        self._model, self._tokenizer = load(model)
        self._cache = DynamicCache()

    @torch.inference_mode()
    def look(self, pictures: Sequence[Pixels], *, detail: float = 1) -> list[Thread]:
        """`detail` is the share of the model's own resolution at which it sees them. The cost goes with its square."""
        before, after = self._embedded(self._ids(_BEFORE_PICTURE)), self._embedded(self._ids(_AFTER_PICTURE))
        prefixes = [(Thread(), torch.cat([before, self._encoded(picture, detail), after])) for picture in pictures]
        return self._grow(prefixes)

    @torch.inference_mode()
    def answer(self, questions: Sequence[Question], *, most_tokens: int) -> list[str]:
        """The likeliest words after each lead, up to the end of their sentence."""
        threads = dict(enumerate(self._pose(questions)))
        said: list[list[int]] = [[] for _ in questions]
        while threads:
            going = {}
            for (index, thread), token in zip(
                threads.items(), self._next(list(threads.values())).argmax(1).tolist(), strict=True
            ):
                word = self._tokenizer.decode(token)
                if word != _END and not word.startswith((".", "\n")):
                    said[index].append(token)
                    if len(said[index]) < most_tokens:
                        going[index] = thread, self._embedded([token])
            threads = dict(zip(going, self._grow(list(going.values())), strict=True))
        return [self._tokenizer.decode(tokens, skip_special_tokens=True).strip() for tokens in said]

    @torch.inference_mode()
    def choose(self, questions: Sequence[tuple[Question, Sequence[str]]]) -> list[Floats]:
        """For each question, the odds of its choices, which sum to 1. A choice counts by its first token."""
        logits = self._next(self._pose([question for question, _ in questions]))
        return [
            row[[self._ids(f" {choice}")[0] for choice in choices]].softmax(0).cpu().numpy()
            for row, (_, choices) in zip(logits, questions, strict=True)
        ]

    def _encoded(self, picture: Pixels, detail: float) -> torch.Tensor:
        """The language model knows only the full grid of patches, so a coarser one is enlarged to that."""
        config, core = self._model.config.vision_config, self._model.model
        full = config.image_size // config.patch_size
        cells = round(detail * full)
        square = resized(flattened(picture), (cells * config.patch_size,) * 2) / np.float32(127.5) - 1
        values = torch.from_numpy(square).permute(2, 0, 1)[None].to(DEVICE, self._model.dtype)
        grid = core.vision_model(values).last_hidden_state.mT.unflatten(2, (cells, cells))
        return core.connector(
            torch.nn.functional.interpolate(grid, (full, full), mode="nearest-exact").flatten(2).mT.contiguous()
        )[0]

    def _pose(self, questions: Sequence[Question]) -> list[Thread]:
        texts = [f"{question.text}{_END}\nAssistant: {question.lead}".rstrip() for question in questions]
        return self._grow(
            [(q.about, self._embedded(self._ids(text))) for q, text in zip(questions, texts, strict=True)]
        )

    def _grow(self, branches: Sequence[tuple[Thread, torch.Tensor]]) -> list[Thread]:
        """Each thread continued by its (n, width) embeddings, all in one pass."""
        if not branches:
            return []
        start, count = self._cache.get_seq_length(), sum(len(embeddings) for _, embeddings in branches)
        seen = torch.zeros(count, start + count, dtype=torch.bool)
        positions: list[int] = []
        ways = []
        for thread, embeddings in branches:
            first, length = len(positions), len(embeddings)
            own = range(start + first, start + first + length)
            seen[first : first + length, list(thread.tokens)] = True
            seen[first : first + length, own.start : own.stop] = torch.ones(length, length, dtype=torch.bool).tril()
            positions += range(len(thread.tokens), len(thread.tokens) + length)
            ways.append((*thread.tokens, *own))
        inputs = torch.cat([embeddings for _, embeddings in branches])[None]
        mask, places = seen[None, None].to(DEVICE), torch.tensor([positions], device=DEVICE)
        # By position, since the cache's keyword differs between releases of transformers.
        states = self._model.model.text_model(None, mask, places, self._cache, inputs).last_hidden_state[0]
        return [Thread(way, states[way[-1] - start]) for way in ways]

    def _next(self, threads: Sequence[Thread]) -> torch.Tensor:
        """(n, vocabulary) logits."""
        return self._model.lm_head(torch.stack([t.state for t in threads if t.state is not None])).float()

    def _ids(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False)

    def _embedded(self, ids: Sequence[int]) -> torch.Tensor:
        return self._model.get_input_embeddings()(torch.tensor(ids, device=DEVICE))


def describe(picture: Pixels, *, model: str = MODEL, detail: float = 0.75) -> str:
    """A caption of one sentence."""
    viewer = Viewer(model)
    (seen,) = viewer.look([picture], detail=detail)
    (words,) = viewer.answer([Question(seen, "Describe this image in one short sentence.")], most_tokens=40)
    return f"{words[:1].upper()}{words[1:]}."


@lru_cache(maxsize=1)
def load(name: str = MODEL) -> tuple[Any, Any]:
    """The model and its tokenizer."""
    if pretrained(AutoConfig.from_pretrained, name).model_type not in _FAMILIES:
        raise InputError(
            f"{name}: the local planner takes a SmolVLM model, such as HuggingFaceTB/SmolVLM2-2.2B-Instruct; "
            "serve any other on this computer, and name it with the hosted planner's base URL"
        )
    dtype = torch.bfloat16 if has_fast_bfloat16(DEVICE) else torch.float32
    model = pretrained(AutoModelForImageTextToText.from_pretrained, name, dtype=dtype, attn_implementation="sdpa")
    return model.to(DEVICE), pretrained(AutoTokenizer.from_pretrained, name)
