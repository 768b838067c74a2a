"""The gradient of a model's loss for its new rows alone. No other weight gets one."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from tokenizer_core.adapting.checkpoint import token_tables
from tokenizer_core.adapting.examples import Batch


class _LookupHook(TorchFunctionMode):
    """A hook on the bare lookup in a table. Gemma's embedding module scales what it looks up."""

    def __init__(self, table: Tensor, hook: Callable[[Tensor, Tensor], Tensor]) -> None:
        super().__init__()
        self._table, self._hook = table, hook

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        is_lookup = func is torch.nn.functional.embedding and args[1] is self._table
        return self._hook(args[0], result) if is_lookup else result


class NewRows:
    """The rows from `first` to `end`, as one matrix for each table: a tied model has one."""

    def __init__(self, model: Any, first: int, end: int) -> None:
        self.model = model.requires_grad_(False)
        self.first, self.end = first, end
        self._guard_loss: Callable[[Tensor], Tensor] | None = None

    def read(self) -> list[Tensor]:
        return [table[self.first : self.end].float().clone() for table in token_tables(self.model)]

    def write(self, rows: Sequence[Tensor]) -> None:
        for table, some in zip(token_tables(self.model), rows, strict=True):
            table[self.first : self.end] = some

    def guard(self, windows: Sequence[Tensor]) -> None:
        """From now on the new rows also learn to stay unlikely in this text, which has none.

        Its hidden states do not depend on them, so the model reads it only once.
        """
        head = self.model.get_output_embeddings()
        states, totals = [], []

        def keep(_: Any, inputs: tuple[Tensor]) -> None:
            states.append(inputs[0][0].float())

        with head.register_forward_pre_hook(keep), torch.no_grad():
            for window in windows:
                logits = self.model(window[None], use_cache=False).logits
                totals.append(logits[0, :, : self.first].float().logsumexp(-1))
        hidden, of_old = torch.cat(states), torch.cat(totals)
        bias = 0 if getattr(head, "bias", None) is None else head.bias[self.first : self.end]
        scale, cap = self._scale_and_cap(windows[0][None, :2])

        def loss(rows: Tensor) -> Tensor:
            logits = scale * (hidden @ rows.T + bias)
            if math.isfinite(cap):
                logits = cap * (logits / cap).tanh()
            return (logits.logsumexp(-1).logaddexp(of_old) - of_old).mean()

        self._guard_loss = loss

    def _scale_and_cap(self, ids: Tensor) -> tuple[float, float]:
        """What the model does to its output layer's result: Cohere scales it, Gemma 2 soft-caps it.

        Each family has its own name for these in its config, so they are measured.
        """

        def logit_for(value: float) -> float:
            def replace(_: Any, inputs: tuple[Tensor], result: Tensor) -> Tensor:
                return torch.full_like(result, value, dtype=torch.float32)

            with self.model.get_output_embeddings().register_forward_hook(replace):
                return self.model(ids, use_cache=False).logits[0, 0, self.first].item()

        small = 2**-10
        return logit_for(small) / small, logit_for(math.inf)

    def gradients(self, batch: Batch) -> list[Tensor]:
        """Of the weighted next-token loss, averaged over the batch's positions."""
        ids, targets, weights = (
            torch.from_numpy(each).to(self.model.device)
            for each in (batch.ids, batch.targets, batch.weights)
        )
        rows = self.read()
        found = [torch.zeros_like(some) for some in rows]
        with self._collecting(found[0], found[-1]), torch.enable_grad():
            logits = self.model(ids, use_cache=False).logits.flatten(0, 1).float()
            (-logits.log_softmax(-1).gather(1, targets) @ weights).mean().backward()
        if self._guard_loss:
            with torch.enable_grad():
                loss = self._guard_loss(rows[-1].requires_grad_())
            found[-1] += torch.autograd.grad(loss, rows[-1])[0]
        return found

    @contextmanager
    def _collecting(self, of_input: Tensor, of_output: Tensor) -> Iterator[None]:
        """Autograd would work out both whole tables' gradients, and nearly all of those is old."""

        def on_lookup(ids: Tensor, vectors: Tensor) -> Tensor:
            is_new = ids >= self.first

            def add(gradient: Tensor) -> None:
                of_input.index_add_(0, ids[is_new] - self.first, gradient[is_new].float())

            vectors.requires_grad_().register_hook(add)
            return vectors.clone()

        def on_logits(_: Any, inputs: tuple[Tensor], logits: Tensor) -> None:
            states = inputs[0].detach().flatten(0, 1).float()

            def add(gradient: Tensor) -> None:
                of_output.addmm_(gradient.flatten(0, 1)[:, self.first : self.end].float().T, states)

            logits.register_hook(add)

        with (
            _LookupHook(self.model.get_input_embeddings().weight, on_lookup),
            self.model.get_output_embeddings().register_forward_hook(on_logits),
        ):
            yield
