"""Torch operations that run on `kernels` where those are quicker, and on torch elsewhere."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional

from multiwoz_agents.learning import kernels
from multiwoz_agents.loading.slot_agent import NumpyOps, owners
from multiwoz_agents.loading.slot_tokens import Tokens

# With fewer rows or more entries set than this, a dense product is quicker.
_MIN_SPARSE_ROWS, _MAX_SPARSE_SHARE = 64, 0.15
_MAX_ACTS = 1000


def _suits_kernels(tensor: Tensor) -> bool:
    return tensor.is_cpu and tensor.dtype == torch.float32


def _array(tensor: Tensor) -> np.ndarray:
    return np.ascontiguousarray(tensor.numpy(force=True))


class SparseInputs:
    """A batch of a network's inputs, whose zeros are skipped if it has many.

    Any values are allowed, so normalised observations and learned features work too.
    """

    def __init__(self, dense: Tensor):
        self.dense = dense
        self._entries = None
        if len(dense) >= _MIN_SPARSE_ROWS and _suits_kernels(dense) and not dense.requires_grad:
            matrix = _array(dense)
            places = np.flatnonzero(matrix != 0)
            if len(places) <= _MAX_SPARSE_SHARE * matrix.size:
                self._entries = kernels.sparse_entries(matrix, places)

    def times(self, matrix: Tensor, plus: Tensor) -> Tensor:
        """Return `inputs @ matrix + plus`.

        :param plus: A bias, or a row for each turn.
        """
        if self._entries is None or not _suits_kernels(plus):
            return torch.addmm(plus, self.dense, matrix)
        return _SparseProduct.apply(self._entries, matrix, plus.expand(len(self.dense), -1))


class _SparseProduct(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, entries: tuple[Any, Any, Any], matrix: Tensor, plus: Tensor
    ) -> Tensor:
        context.entries, context.shape = entries, matrix.shape
        out = plus.numpy(force=True).copy()
        kernels.add_product(out, *entries, _array(matrix))
        return torch.from_numpy(out)

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor]:
        rows, columns, values = context.entries
        out = np.zeros(context.shape, np.float32)
        kernels.add_product(out, columns, rows, values, _array(gradient))
        return None, torch.from_numpy(out), gradient


def spread(weights: Tensor, ties: Tensor) -> Tensor:
    """Return `weights[ties]`, where the ties have 16 bits."""
    if _suits_kernels(weights):
        return _Spread.apply(weights, ties)
    return weights.index_select(0, ties.flatten().long()).view_as(ties)


class _Spread(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weights: Tensor, ties: Tensor) -> Tensor:
        context.ties, context.count = _array(ties).view(np.uint16).ravel(), len(weights)
        return torch.from_numpy(kernels.spread(_array(weights), context.ties).reshape(ties.shape))

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        sums = kernels.sum_by_tie(_array(gradient).ravel(), context.ties, context.count)
        return torch.from_numpy(sums), None


def log_likelihood(logits: Tensor, probs: Tensor, acts: Tensor, masks: Tensor) -> Tensor:
    """Return each turn's log-probability, summed over the acts that the mask leaves free.

    :param probs: The logits' sigmoids, without a gradient.
    :param masks: Each act's pair of mask entries as one 16-bit number, as `kernels.FREE` is.
    """
    if _suits_kernels(logits) and logits.shape[1] <= _MAX_ACTS:
        choices = _array(probs), _array(acts.to(torch.int8)), _array(masks)
        return _LogLikelihood.apply(logits, choices)
    signs = 2 * acts.to(logits.dtype) - 1
    return (functional.logsigmoid(signs * logits) * (masks == kernels.FREE)).sum(-1)


class _LogLikelihood(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, logits: Tensor, choices: tuple[Any, Any, Any]) -> Tensor:
        context.choices = choices
        return torch.from_numpy(kernels.log_likelihood(_array(logits), *choices))

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        out = kernels.log_likelihood_gradient(_array(gradient), *context.choices)
        return torch.from_numpy(out), None


def sample(probs: Tensor, masks: Tensor) -> Tensor:
    """Draw each act that the mask leaves free from torch's generator, and set the forced ones."""
    if not _suits_kernels(probs):
        return within_mask(torch.rand_like(probs) < probs, masks)
    seeds = torch.randint(2**32, (len(probs),), device="cpu").numpy()
    return torch.from_numpy(kernels.sample(_array(probs), _array(masks), seeds))


def within_mask(chosen: Tensor, masks: Tensor) -> Tensor:
    """Return the chosen acts that the mask leaves free, and those that it forces."""
    return ((chosen & (masks == kernels.FREE)) | (masks == kernels.FORCED_ON)).view(torch.int8)


class TorchOps(NumpyOps):
    """What the slot network needs of torch.

    :param like: A tensor with the weights' type and device.
    :param dropout: The share of hidden units to drop.
    """

    def __init__(self, like: Tensor, dropout: float = 0.0) -> None:
        self._like, self._dropout = like, dropout

    def array(self, values: np.ndarray) -> Tensor:
        """Return an array as a tensor."""
        dtype = self._like.dtype if values.dtype.kind == "f" else None
        return torch.as_tensor(values, dtype=dtype, device=self._like.device)

    def relu(self, units: Tensor) -> Tensor:
        """Return the positive part."""
        return drop(units.relu_(), self._dropout)

    def take(self, array: Tensor, places: np.ndarray) -> Tensor:
        """Return some rows."""
        return array.index_select(0, self.array(places))

    def pool(self, units: Tensor, members: np.ndarray, starts: np.ndarray) -> Tensor:
        """Return the maximum over each group of rows."""
        if _suits_kernels(units):
            return _Pool.apply(units, members, starts)
        rows = self.take(units, members)
        groups = self.array(owners(starts))[:, None].expand_as(rows)
        return rows.new_zeros(len(starts) - 1, rows.shape[1]).scatter_reduce(
            0, groups, rows, "amax"
        )

    def decide(
        self, slots: Tensor, contexts: Tensor, weight: Tensor, bias: Tensor, tokens: Tokens
    ) -> Tensor:
        """Return the acts' logits. The kernels compute only the acts that exist."""
        if not _suits_kernels(slots):
            return super().decide(slots, contexts, weight, bias, tokens)
        places = tokens.kinds, owners(tokens.token_starts), tokens.outputs
        return _Decide.apply(places, slots, contexts, weight.T, bias)


def drop(units: Tensor, share: float) -> Tensor:
    """Dropout. On a CPU torch's own takes three times as long, more than the layer itself."""
    return units * torch.rand_like(units).ge_(share).div_(1 - share) if share else units


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, units: Tensor, members: np.ndarray, starts: np.ndarray) -> Tensor:
        pooled, context.winners = kernels.pool(_array(units), members, starts)
        context.rows = len(units)
        return torch.from_numpy(pooled)

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        out = kernels.pool_gradient(_array(gradient), context.winners, context.rows)
        return torch.from_numpy(out), None, None


class _Decide(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, places: tuple[np.ndarray, ...], *tensors: Tensor) -> Tensor:
        context.inputs = tuple(map(_array, tensors)), places
        return torch.from_numpy(kernels.decide(*context.inputs))

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Any, ...]:
        gradients = kernels.decide_gradient(_array(gradient), *context.inputs)
        return None, *map(torch.from_numpy, gradients)
