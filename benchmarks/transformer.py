"""A small decoder-only transformer, trained on token ids for a given number of steps."""

from __future__ import annotations

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tokenizer_core import Model

MODEL = Model(hidden_size=128, layers=3, context=128)
BATCH = 16
HEADS = 4
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_WARMUP = 0.02
_COOLDOWN = 0.4
"""The share of the steps over which the learning rate falls to zero."""


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.out = nn.Linear(width, width, bias=False)
        self.up = nn.Linear(width, 4 * width, bias=False)
        self.down = nn.Linear(4 * width, width, bias=False)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.down.weight)

    def forward(self, x: Tensor, turns: Tensor) -> Tensor:
        heads = self.qkv(_normed(x)).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        queries, keys, values = heads
        mixed = functional.scaled_dot_product_attention(
            _rotated(queries, turns), _rotated(keys, turns), values, is_causal=True
        )
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        return x + self.down(functional.gelu(self.up(_normed(x))))


class Transformer(nn.Module):
    """Its embeddings are tied, and its positions are rotary."""

    def __init__(self, vocab_size: int) -> None:
        super().__init__()
        width = MODEL.hidden_size
        self.embeddings = nn.Embedding(vocab_size, width)
        nn.init.normal_(self.embeddings.weight, std=0.02)
        self.blocks = nn.ModuleList(Block(width) for _ in range(MODEL.layers))
        self.gain = nn.Parameter(torch.ones(width))
        pairs = width // HEADS // 2
        angles = torch.outer(torch.arange(MODEL.context), 10_000 ** (-torch.arange(pairs) / pairs))
        self.register_buffer("turns", torch.polar(torch.ones_like(angles), angles))

    def forward(self, windows: Tensor) -> Tensor:
        """The loss, in nats, of each token of the windows but the first."""
        x = self.embeddings(windows[:, :-1])
        for block in self.blocks:
            x = block(x, self.turns[: x.shape[1]])
        # The logits of one window at a time stay in the processor's cache.
        losses = [
            functional.cross_entropy(hidden @ self.embeddings.weight.T, ids[1:], reduction="none")
            for hidden, ids in zip(_normed(x) * self.gain, windows, strict=True)
        ]
        return torch.stack(losses)


def _normed(x: Tensor) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:])


def _rotated(x: Tensor, turns: Tensor) -> Tensor:
    return torch.view_as_real(torch.view_as_complex(x.unflatten(-1, (-1, 2))) * turns).flatten(-2)


class Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised. torch's own does that in bfloat16, which most CPUs emulate."""

    def __init__(self, parameters: list[nn.Parameter], lr: float) -> None:
        super().__init__(parameters, {"lr": lr})

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 0.05)
            update = _orthogonal(weight.grad.lerp(momentum, 0.95))
            rows, columns = weight.shape
            weight.sub_(update, alpha=group["lr"] * max(1, rows / columns) ** 0.5)


def _orthogonal(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    x = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = 3.4445 * x + (-4.775 * gram + 2.0315 * gram @ gram) @ x
    return x


def trained(ids: np.ndarray, vocab_size: int, steps: int, seed: int) -> Transformer:
    """Train on the windows of `ids` in a seeded order. None is seen again before all were seen."""
    torch.manual_seed(seed)
    model = Transformer(vocab_size).to(DEVICE)
    windows = torch.from_numpy(ids).long().unfold(0, MODEL.context + 1, MODEL.context)
    passes = math.ceil(steps * BATCH / len(windows))
    order = torch.cat([torch.randperm(len(windows)) for _ in range(passes)])
    optimizers = [
        Muon(list(model.blocks.parameters()), lr=0.01),
        torch.optim.AdamW(
            [model.embeddings.weight, model.gain], 0.008, (0.9, 0.95), weight_decay=0, fused=True
        ),
    ]

    def rate(step: int) -> float:
        return min(1, (step + 1) / (_WARMUP * steps), (steps - step) / (_COOLDOWN * steps))

    schedules = [torch.optim.lr_scheduler.LambdaLR(each, rate) for each in optimizers]
    for chosen in order[: steps * BATCH].split(BATCH):
        model.zero_grad()
        model(windows[chosen].to(DEVICE)).mean().backward()
        for each in (*optimizers, *schedules):
            each.step()
    return model


@torch.no_grad()
def bits_of(model: Transformer, ids: np.ndarray) -> float:
    """The bits for all of `ids` but the first. Each has half a window of context at the least."""
    half = MODEL.context // 2
    stream = torch.from_numpy(ids).long().to(DEVICE)
    padded = functional.pad(stream, (0, MODEL.context))
    windows = padded.unfold(0, MODEL.context + 1, half)
    losses = torch.cat([model(some) for some in windows.split(BATCH)])
    scored = torch.cat([losses[0, :half], losses[:, half:].flatten()])[: len(ids) - 1]
    return float(scored.double().sum()) / math.log(2)
