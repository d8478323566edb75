"""The diffusion transformer and its interaction encoder.

Latents are (clips, frames, channels, rows, columns), and tokens are (clips, frames, places, width).
"""

from dataclasses import dataclass

import torch
from diffusers.models.attention import FeedForward
from diffusers.models.embeddings import TimestepEmbedding, get_2d_sincos_pos_embed, get_timestep_embedding
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from pipelines.intragen.architecture import PATCH, Architecture
from pipelines.intragen.control import GUIDES

_WAVES = 32
_CELL_WIDTH = 32
_LAYOUT_GAIN = 5


@dataclass(frozen=True)
class Conditions:
    """All latents have the video's shape, and are zero where there is nothing to say."""

    text: Tensor
    """(clips, tokens, text width)."""
    text_present: Tensor
    pose: Tensor
    ids: Tensor
    scenery: Tensor
    carried: Tensor
    guides: Tensor
    """GUIDES channels."""
    frames: Tensor
    """(clips, frames) each frame's number."""
    moments: Tensor
    """(clips, frames) from 0 at the clip's start to 1 at its end."""
    corners: Tensor
    """(clips, 2) the row and column of the first token, where the latents are crops."""


class Convolution(nn.Linear):
    """Its weights are one matrix, as Muon needs. It takes and gives (pictures, channels, rows, columns)."""

    def __init__(self, inputs: int, outputs: int, *, side: int = 3, stride: int = 1) -> None:
        super().__init__(inputs * side**2, outputs)
        self._side, self._stride = side, stride

    def forward(self, pictures: Tensor) -> Tensor:
        weight = self.weight.unflatten(1, (self._side, self._side, -1)).permute(0, 3, 1, 2)
        return functional.conv2d(pictures, weight, self.bias, self._stride, (self._side - self._stride) // 2)


class Patches(Convolution):
    """Latents to a grid of tokens, each of which also sees the cells round its own."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, side=PATCH + 2, stride=PATCH)

    def forward(self, *latents: Tensor) -> Tensor:
        return super().forward(torch.cat(latents, 2).flatten(0, 1).contiguous(memory_format=torch.channels_last))


class InteractionEncoder(nn.Module):
    """An encoder for each map, and the fusion network."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.pose = Patches(channels, width // 4)
        self.ids = Patches(channels, width // 4)
        self.appearance = Patches(2 * channels + GUIDES, width // 2)
        self.fusion = nn.ModuleList(
            nn.Sequential(Convolution(width, width), nn.SiLU(), Convolution(width, width, side=1)) for _ in range(2)
        )

    def forward(self, given: Conditions) -> Tensor:
        appearance = self.appearance(given.scenery, given.carried - given.scenery, given.guides)
        fused = torch.cat([self.pose(given.pose), self.ids(given.ids), appearance], 1)
        for block in self.fusion:
            fused = fused + block(fused)
        return _as_tokens(fused, len(given.pose))


class Places(nn.Module):
    """Position embeddings: fixed waves, and learnt layouts that the prompt mixes, so a world's lines come quickly."""

    def __init__(self, rows: int, columns: int, width: int, layouts: int) -> None:
        super().__init__()
        self.layouts = nn.Parameter(0.02 * torch.randn(rows, columns, layouts * width))
        self.mix = nn.Linear(width, layouts)
        waves = get_2d_sincos_pos_embed(width, (columns, rows), output_type="pt")
        self.waves = nn.Buffer(0.5 * waves.float(), persistent=False)

    def forward(self, corners: Tensor, rows: int, columns: int, gist: Tensor) -> Tensor:
        """(clips, 1, places, width)."""
        y, x = (corners[:, None] + torch.cartesian_prod(torch.arange(rows), torch.arange(columns))).unbind(-1)
        index = (y * self.layouts.shape[1] + x).to(gist.device)
        shares = functional.normalize(self.mix(gist), dim=-1) * _LAYOUT_GAIN
        layouts = functional.embedding(index, self.layouts.flatten(0, 1)).unflatten(-1, (shares.shape[1], -1))
        return (self.waves[index] + (shares[:, None, :, None] * layouts).sum(2))[:, None]


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.query, self.key, self.value, self.out = (nn.Linear(width, width, bias=False) for _ in range(4))
        self._heads = heads

    def forward(self, tokens: Tensor, others: Tensor, bias: Tensor | None) -> Tensor:
        """Both are (sequences, length, width)."""
        query, key, value = (
            part.unflatten(-1, (self._heads, -1)).transpose(1, 2)
            for part in (self.query(tokens), self.key(others), self.value(others))
        )
        return self.out(functional.scaled_dot_product_attention(query, key, value, bias).transpose(1, 2).flatten(2))


class Layer(nn.Module):
    """A spatial block that also attends to the text, the interaction condition, and a temporal block."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.space, self.text, self.time = (Attention(width, heads) for _ in range(3))
        self.feeds = nn.ModuleList(FeedForward(width, mult=2, activation_fn="swiglu") for _ in range(2))
        self.interaction = _zeroed(nn.Linear(width, width, bias=False))
        self.modulation = _zeroed(nn.Linear(min(width, 256), 8 * width))
        for last in (
            self.space.out,
            self.text.out,
            self.time.out,
            *(feed.get_submodule("net.2") for feed in self.feeds),
        ):
            _zeroed(last)

    def forward(
        self, x: Tensor, state: Tensor, interaction: Tensor, text: Tensor, biases: tuple[Tensor, Tensor | None, Tensor]
    ) -> Tensor:
        clips, frames, places, _ = x.shape
        present, near_places, near_frames = biases
        space, first_feed, time, second_feed = self.modulation(state).chunk(4, -1)

        seen = _modulated(x, space).flatten(0, 1)
        x = x + self.space(seen, seen, near_places).view_as(x)
        x = x + self.text(functional.layer_norm(x, x.shape[-1:]).flatten(1, 2), text, present).view_as(x)
        x = x + self.feeds[0](_modulated(x, first_feed))

        x = x + self.interaction(interaction)

        if frames > 1:
            seen = _modulated(x, time).transpose(1, 2).flatten(0, 1)
            x = x + self.time(seen, seen, near_frames).unflatten(0, (clips, places)).transpose(1, 2)
        return x + self.feeds[1](_modulated(x, second_feed))


class Head(nn.Module):
    """Tokens to clean latents. It gates what it was given, so the transformer need not redraw what stays."""

    def __init__(self, width: int, channels: int) -> None:
        super().__init__()
        self.modulation = _zeroed(nn.Linear(min(width, 256), 2 * width))
        self.cells = nn.Linear(width, PATCH**2 * _CELL_WIDTH)
        self.mix = nn.Linear(_CELL_WIDTH + 4 * channels + GUIDES, 4 * _CELL_WIDTH)
        self.out = _zeroed(nn.Linear(3 * _CELL_WIDTH, 2 * channels + 2))

    def forward(self, x: Tensor, state: Tensor, noisy: Tensor, level: Tensor, given: Conditions) -> Tensor:
        channels, rows = noisy.shape[2:4]
        cells = self.cells(_modulated(x, self.modulation(state)))
        cells = cells.unflatten(2, (rows // PATCH, -1)).unflatten(-1, (PATCH, PATCH, -1))
        cells = cells.transpose(3, 4).flatten(4, 5).flatten(2, 3)  # (clips, frames, rows, columns, cell width)

        noisy, scenery, carried, ids, guides = (
            latent.movedim(2, -1) for latent in (noisy, given.scenery, given.carried, given.ids, given.guides)
        )
        signal, change = 1 - level.view(-1, 1, 1, 1, 1), carried - scenery
        inputs = torch.cat([cells, signal * noisy, scenery, change, ids, guides], -1)
        value, gate = self.mix(inputs).chunk(2, -1)
        outputs = self.out(torch.cat([cells, value * functional.silu(gate)], -1))
        drawn, trust, erase, carry = outputs.split([channels, channels, 1, 1], -1)
        guess = (1 + erase) * scenery + (0.5 + carry) * change + drawn
        return (guess + signal * trust * (noisy - signal * guess)).movedim(-1, 2)


class Transformer(nn.Module):
    """Estimates the clean latents from (1 − level) × clean + level × noise."""

    def __init__(self, shape: Architecture, *, channels: int, stride: int, text_width: int) -> None:
        super().__init__()
        width, narrow = shape.width, min(shape.width, 256)
        columns, rows = (side // (stride * PATCH) for side in shape.size)
        self.patches = Patches(channels, width)
        self.places = Places(rows, columns, width, shape.layouts)
        self.moment = _zeroed(nn.Linear(_WAVES, width))
        self.level = TimestepEmbedding(_WAVES, narrow)
        self.words = nn.Sequential(nn.Linear(text_width, width), nn.SiLU(), nn.Linear(width, width))
        self.usual_word = nn.Buffer(torch.zeros(text_width))
        """The mean of the training captions' tokens, which would drown what tells them apart."""
        self.gist = nn.Linear(width, narrow)
        self.interaction = InteractionEncoder(channels, width)
        self.layers = nn.ModuleList(Layer(width, shape.heads) for _ in range(shape.layers))
        self.head = Head(width, channels)
        self._heads, self._reach = shape.heads, shape.reach
        self.recompute = False
        """Whether the backward pass computes each layer again, to save memory."""

    def forward(self, noisy: Tensor, level: Tensor, given: Conditions, interaction: Tensor | None = None) -> Tensor:
        """`level` is (clips,). `interaction` is the same at every level, so a sampler passes it in."""
        clips, frames, _, rows, columns = noisy.shape
        rows, columns = rows // PATCH, columns // PATCH
        interaction = self.interaction(given) if interaction is None else interaction
        text, present = self.words(given.text - self.usual_word), given.text_present
        gist = (text * present[..., None]).sum(1) / present.sum(1, keepdim=True)
        gist = functional.layer_norm(gist, gist.shape[-1:])
        state = functional.silu(self.level(_waves(level)) + self.gist(gist))[:, None, None]

        x = _as_tokens(self.patches(noisy * (1 - level).sqrt().view(-1, 1, 1, 1, 1)), clips) + interaction
        x = x + self.places(given.corners, rows, columns, gist)
        x = x + self.moment(_waves(given.moments)).view(clips, frames, 1, -1)
        biases = present[:, None, None], *self._nearness(given.frames, rows, columns)
        for layer in self.layers:
            inputs = x, state, interaction, text, biases
            x = checkpoint(layer, *inputs, use_reentrant=False) if self.recompute else layer(*inputs)
        return self.head(x, state, noisy, level, given)

    def _nearness(self, frames: Tensor, rows: int, columns: int) -> tuple[Tensor | None, Tensor]:
        """What attention loses with distance, in space and in time. Each head has a slope of its own."""
        slopes = torch.logspace(0.25, -0.6, self._heads, device=frames.device)[:, None, None]
        apart = (frames[:, None, :, None] - frames[:, None, None]).abs()
        if self._reach is None:
            return None, (-slopes * apart[:1] / frames.shape[1])
        grid = torch.cartesian_prod(torch.arange(rows), torch.arange(columns)).to(slopes)
        in_time = (-0.5 * slopes * apart).masked_fill(apart > self._reach, -torch.inf)
        return -slopes[None] * torch.cdist(grid, grid), in_time.repeat_interleave(rows * columns, 0)


def _as_tokens(grid: Tensor, clips: int) -> Tensor:
    return grid.movedim(1, -1).flatten(1, 2).unflatten(0, (clips, -1))


def _waves(shares: Tensor) -> Tensor:
    return get_timestep_embedding(shares.flatten() * 30, _WAVES, max_period=100)


def _modulated(x: Tensor, modulation: Tensor) -> Tensor:
    shift, scale = modulation.chunk(2, -1)
    return torch.addcmul(shift, functional.layer_norm(x, x.shape[-1:]), 1 + scale)


def _zeroed(module: nn.Module) -> nn.Module:
    for parameter in module.parameters():
        nn.init.zeros_(parameter)
    return module
