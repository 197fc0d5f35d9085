"""Numba loops for the steps of an update on which torch would waste a CPU's time.

An observation has some 16 of its 361 entries set, and the policy makes 208 small choices. The
functions in `fast_ops` decide when these loops apply, and make them differentiable.
"""

from functools import partial

import numpy as np

from multiwoz_agents.loading.slot_tokens import ACT_KINDS
from multiwoz_gym.engines.compiled.jit import cached_kernel

# Sums may be reordered so that they vectorise. NaN and infinity keep their meaning.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
kernel = partial(cached_kernel, options=_OPTIONS)

# An act's pair of mask entries, "may be off" and "may be on", read as one little-endian number.
FREE, FORCED_ON = 0x0101, 0x0100
_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)
_ACT_KINDS = np.uint32(len(ACT_KINDS))
# Most acts are all but ruled out, and a gradient below this is lost in the sums anyway.
_NEGLIGIBLE = np.float32(1e-11)


@kernel
def add_product(
    out: np.ndarray, rows: np.ndarray, columns: np.ndarray, values: np.ndarray, dense: np.ndarray
) -> None:
    """Add to `out` the product of a sparse matrix, given by its entries, and a dense one."""
    for entry in range(len(values)):
        row, column, value = rows[entry], columns[entry], values[entry]
        for unit in range(out.shape[1]):
            out[row, unit] += value * dense[column, unit]


@kernel
def sparse_entries(matrix: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the rows, the columns and the values of some entries of a matrix.

    :param places: The entries' positions in the flattened matrix, in rising order.
    """
    rows, columns = np.empty(len(places), np.uint32), np.empty(len(places), np.uint32)
    values = np.empty(len(places), np.float32)
    row, width = 0, matrix.shape[1]
    for entry, place in enumerate(places):
        while place >= (row + 1) * width:
            row += 1
        rows[entry], columns[entry] = row, place - row * width
        values[entry] = matrix[row, columns[entry]]
    return rows, columns, values


@kernel
def spread(weights: np.ndarray, ties: np.ndarray) -> np.ndarray:
    entries, last = np.empty(len(ties), np.float32), np.uint16(len(weights) - 1)
    for entry in range(len(ties)):
        entries[entry] = weights[min(ties[entry], last)]
    return entries


@kernel
def sum_by_tie(entries: np.ndarray, ties: np.ndarray, count: int) -> np.ndarray:
    """Return, for each shared weight, the sum of its entries: the gradient of `spread`."""
    # Neighbours mostly share a weight. With several sums, an addition needn't await the last.
    sums, last = np.zeros((count, 8), np.float32), np.uint16(count - 1)
    for entry in range(len(ties)):
        sums[min(ties[entry], last), entry & 7] += entries[entry]
    totals = np.zeros(count, np.float32)
    for weight in range(count):
        for lane in range(8):
            totals[weight] += sums[weight, lane]
    return totals


@kernel
def log_likelihood(
    logits: np.ndarray, probs: np.ndarray, acts: np.ndarray, masks: np.ndarray
) -> np.ndarray:
    """Return each turn's log-probability, summed over the acts that the mask leaves free."""
    totals = np.empty(len(logits), np.float32)
    for turn in range(len(logits)):
        # A choice costs log sigmoid(|logit|), and |logit| more if it goes against the logit's sign.
        # That sigmoid is at least a half, so a product over 1,000 acts can't underflow, and one
        # logarithm does for the whole turn. Products take the place of branches, to vectorise.
        shortfall, product = _ZERO, 1.0
        for act in range(logits.shape[1]):
            logit, free = logits[turn, act], np.float32(masks[turn, act] == FREE)
            against = np.float32((acts[turn, act] != 0) != (logit > 0))
            shortfall -= abs(logit) * free * against
            product *= _ONE - free * (_HALF - abs(probs[turn, act] - _HALF))
        totals[turn] = shortfall + np.log(product)
    return totals


@kernel
def log_likelihood_gradient(
    scales: np.ndarray, probs: np.ndarray, acts: np.ndarray, masks: np.ndarray
) -> np.ndarray:
    gradient = np.empty(probs.shape, np.float32)
    for turn in range(len(probs)):
        scale = scales[turn]
        for act in range(probs.shape[1]):
            surprise = (_ONE if acts[turn, act] else _ZERO) - probs[turn, act]
            gradient[turn, act] = scale * surprise if masks[turn, act] == FREE else _ZERO
    return gradient


@kernel
def sample(probs: np.ndarray, masks: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Draw each act that the mask leaves free, and set those that it forces.

    :param seeds: A random 32-bit number for each turn, which is hashed with each act's number.
    """
    acts = np.empty(probs.shape, np.int8)
    word = np.uint32
    for turn in range(len(probs)):
        seed = word(seeds[turn])
        for act in range(probs.shape[1]):
            # The finaliser of MurmurHash3, on a Weyl sequence.
            bits = word(seed + word(act) * word(0x9E3779B9))
            bits = word(word(bits ^ (bits >> word(16))) * word(0x85EBCA6B))
            bits = word(word(bits ^ (bits >> word(13))) * word(0xC2B2AE35))
            bits = word(bits ^ (bits >> word(16)))
            drawn = np.float32(np.int32(bits >> word(8))) < probs[turn, act] * np.float32(2**24)
            mask = masks[turn, act]
            acts[turn, act] = (drawn & (mask == FREE)) | (mask == FORCED_ON)
    return acts


@kernel
def pool(units: np.ndarray, members: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the maximum over each group of rows, none of them negative, and a row that has it."""
    # Positive floats compare as their bits do, so one maximum finds both a value and its row.
    bits, width = units.view(np.int32), units.shape[1]
    keys = np.zeros((len(starts) - 1, width), np.int64)
    for group in range(len(keys)):
        best = keys[group]
        for row in members[starts[group] : starts[group + 1]]:
            own = bits[row]
            for unit in range(width):
                best[unit] = max(best[unit], np.int64(own[unit]) << 32 | row)
    return (keys >> 32).astype(np.int32).view(np.float32), keys.astype(np.uint32)


@kernel
def pool_gradient(gradient: np.ndarray, winners: np.ndarray, rows: int) -> np.ndarray:
    """Hand each maximum's gradient to the row that had it."""
    out = np.zeros((rows, gradient.shape[1]), np.float32)
    for group in range(len(gradient)):
        for unit in range(gradient.shape[1]):
            out[winners[group, unit], unit] += gradient[group, unit]
    return out


@kernel
def decide(arrays: tuple[np.ndarray, ...], places: tuple[np.ndarray, ...]) -> np.ndarray:
    """Do as `NumpyOps.decide`, with the weights transposed."""
    (slots, contexts, weights, bias), (kinds, owners, outputs) = arrays, places
    out = np.empty(len(outputs), np.float32)
    for act in range(len(out)):
        token, kind = divmod(np.uint32(outputs[act]), _ACT_KINDS)
        slot, context, total = np.uint32(kinds[token]), np.uint32(owners[token]), bias[kind]
        for unit in range(slots.shape[1]):
            total += max(slots[slot, unit] + contexts[context, unit], _ZERO) * weights[kind, unit]
        out[act] = total
    return out


@kernel
def decide_gradient(
    gradient: np.ndarray, arrays: tuple[np.ndarray, ...], places: tuple[np.ndarray, ...]
) -> tuple[np.ndarray, ...]:
    """Return the gradients of the arrays that `decide` read."""
    (slots, contexts, weights, bias), (kinds, owners, outputs) = arrays, places
    by_slot, by_context = np.zeros_like(slots), np.zeros_like(contexts)
    by_weight, by_bias = np.zeros_like(weights), np.zeros_like(bias)
    for act in np.flatnonzero(np.abs(gradient) > _NEGLIGIBLE):
        token, kind = divmod(np.uint32(outputs[act]), _ACT_KINDS)
        slot, context, own = np.uint32(kinds[token]), np.uint32(owners[token]), gradient[act]
        by_bias[kind] += own
        for unit in range(slots.shape[1]):
            value = slots[slot, unit] + contexts[context, unit]
            passed = own * np.float32(value > 0)
            share = passed * weights[kind, unit]
            by_weight[kind, unit] += passed * value
            by_slot[slot, unit] += share
            by_context[context, unit] += share
    return by_slot, by_context, by_weight, by_bias
