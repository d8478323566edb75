"""Prompts as T5's tokens."""

from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoTokenizer, T5EncoderModel

from pipelines.pretrained import pretrained

_MOST_TOKENS = 120


class _EncoderHalf(T5EncoderModel):
    _keys_to_ignore_on_load_unexpected = ["decoder", "lm_head"]  # noqa: RUF012  # As its parent declares it.


class TextEncoder:
    def __init__(self, name: str, device: torch.device) -> None:
        self._tokenizer = pretrained(AutoTokenizer.from_pretrained, name)
        self._network = pretrained(_EncoderHalf.from_pretrained, name, use_safetensors=True).eval().to(device)
        self.width: int = self._network.config.d_model
        self._tokens = lru_cache(4096)(self._encode)

    def __call__(self, prompts: Sequence[str]) -> tuple[Tensor, Tensor]:
        """(prompts, tokens, width), and (prompts, tokens) that is false on the padding."""
        tokens = [self._tokens(prompt) for prompt in prompts]
        present = [torch.ones(len(each), dtype=torch.bool, device=each.device) for each in tokens]
        return pad_sequence(tokens, batch_first=True), pad_sequence(present, batch_first=True)

    @torch.no_grad()
    def _encode(self, prompt: str) -> Tensor:
        ids = self._tokenizer(prompt.lower(), return_tensors="pt", truncation=True, max_length=_MOST_TOKENS).input_ids
        tokens = self._network(ids.to(self._network.device)).last_hidden_state[0].float()
        return torch.nn.functional.layer_norm(tokens, tokens.shape[-1:])
