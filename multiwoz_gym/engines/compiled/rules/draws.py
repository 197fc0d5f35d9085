"""SplitMix64, and the draws that `multiwoz_gym.seeds.Stream` makes from it."""

from typing import Any

import numpy as np

from multiwoz_gym import seeds
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import Record

_GAMMA, _FIRST_MULTIPLIER, _SECOND_MULTIPLIER = map(np.uint64, (seeds.GAMMA, *seeds.MULTIPLIERS))
_DRAWN = np.uint64(seeds.DRAWN)


@rule
def mix(state: np.uint64) -> np.uint64:
    bits = state + _GAMMA
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MULTIPLIER
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MULTIPLIER
    return bits ^ (bits >> np.uint64(31))


@rule
def next_dialogue_seed(states: Any, at: int) -> np.uint64:
    """Do what `SeedSequences.take` does for one environment."""
    seed = mix(states[at]) >> np.uint64(2) | _DRAWN
    states[at] += _GAMMA
    return seed


@rule
def side_stream(dialogue: Record, salt: int) -> Record:
    """Start the side stream for a salt and this turn, and return it."""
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
def first_above(totals: Any, first: int, last: int, share: float) -> int:
    """The first place of some running totals that holds more than a share of the last."""
    drawn = share * totals[last]
    first += (first < last) & (totals[first] <= drawn)  # Most searches end without a branch.
    while first < last and totals[first] <= drawn:
        first += 1
    return first


@rule
def any_option(stream: Record, tables: Record, options: Record) -> int:
    return tables.option_items[options.start + below(stream, options.size)]
