"""All that the compiled engine looks up, as one record: built once, then read from the cache."""

import json
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain.codes import FIRST_VALUES
from multiwoz_gym.engines.compiled.jit import source_fingerprint
from multiwoz_gym.files import Arrays, cached_arrays


class Tables(NamedTuple):
    """The tables, and the strings that their numbers stand for."""

    record: NDArray[np.void]
    """An array of one record, with a field for each table."""
    strings: list[str]
    """What each value's number stands for."""
    numbers: dict[str, int]
    """The number of each string."""


@cache
def load_tables() -> Tables:
    """Return the tables from the cache, and build them first if they are not there."""
    arrays = cached_arrays(f"tables-{source_fingerprint()}", _build)
    strings = json.loads(arrays.pop("strings").tobytes())
    # Spelling the types out makes built and stored tables the same type to Numba.
    fields = [(name, _aligned(array.dtype), array.shape) for name, array in arrays.items()]
    record = np.zeros(1, np.dtype(fields, align=True))
    for name, array in arrays.items():
        record[name][0] = array
    return Tables(record, strings, {text: number for number, text in enumerate(strings)})


def _aligned(dtype: np.dtype[Any]) -> Any:
    if dtype.subdtype:
        return _aligned(dtype.base), dtype.shape
    if dtype.names:
        return np.dtype([(name, _aligned(dtype[name])) for name in dtype.names], align=True)
    return dtype


def _build() -> Arrays:
    # Imported here because they load ConvLab, which cached tables do without.
    from multiwoz_gym.engines.compiled.tables.acts import act_tables
    from multiwoz_gym.engines.compiled.tables.draws import draw_tables
    from multiwoz_gym.engines.compiled.tables.values import Strings, value_tables

    strings = Strings((text, number) for number, text in enumerate(FIRST_VALUES))
    arrays = {**act_tables(), **draw_tables(strings), **value_tables(strings)}
    return {**arrays, "strings": np.frombuffer(json.dumps(list(strings)).encode(), np.uint8)}
