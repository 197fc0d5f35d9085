"""SplitMix64, and the draws that `multiwoz_gym.seeds.Stream` makes from it."""

from typing import Any

import numpy as np

from multiwoz_gym import seeds
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import Record

_GAMMA, _FIRST_MULTIPLIER, _SECOND_MULTIPLIER = map(np.uint64, (seeds.GAMMA, *seeds.MULTIPLIERS))


@rule
def mix(state: np.uint64) -> np.uint64:
    bits = state + _GAMMA
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MULTIPLIER
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MULTIPLIER
    return bits ^ (bits >> np.uint64(31))


@rule
def side_stream(dialogue: Record, salt: int) -> Record:
    dialogue.side_stream.state = mix(mix(dialogue.seed) ^ np.uint64(salt ^ dialogue.turn))
    return dialogue.side_stream


@rule
def uniform(stream: Record) -> float:
    bits = mix(stream.state)
    stream.state += _GAMMA
    return float(np.int64(bits >> np.uint64(11))) * 2.0**-53


@rule
def below(stream: Record, count: int) -> int:
    return int(uniform(stream) * count)


@rule
def weighted_index(stream: Record, totals: Any, start: int, size: int) -> int:
    """A binary search that has no branch for the processor to guess."""
    drawn = uniform(stream) * totals[start + size - 1]
    while size > 1:
        half = size >> 1
        start += half * (totals[np.uint64(start + half - 1)] <= drawn)
        size -= half
    return start


@rule
def weighted_option(stream: Record, tables: Record, options: Record) -> int:
    drawn = weighted_index(stream, tables.option_totals, options.start, options.size)
    return tables.option_items[drawn]


@rule
def any_option(stream: Record, tables: Record, options: Record) -> int:
    return tables.option_items[options.start + below(stream, options.size)]
