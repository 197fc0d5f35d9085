"""Asking the processor for a dialogue before its turn comes.

A large batch does not fit the cache, and waiting for memory would take longer than the rules do.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import WISHES, Record, offset_of

_LINE = 64

# A usual turn reads all that comes before `user_acts`, and the start of each list.
_USUAL_BYTES = {"user_acts": 64, "heard_acts": 64, "user": 320, "goal": 64, "system_acts": 64}
_USUAL_LINES = np.array(
    [
        *range(0, offset_of("user_acts"), _LINE),
        *(
            offset_of(name) + at
            for name, n in _USUAL_BYTES.items()
            for at in range(0, n + 1, _LINE)
        ),
    ]
)
_WISHES_BYTES = WISHES.itemsize


@intrinsic
def _prefetch(typing_context: Any, record: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.gep(builder.bitcast(arguments[0], cgutils.voidptr_t), [arguments[1]])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, keep_close, as_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [address, for_reading, keep_close, as_data])
        return context.get_dummy_value()

    return types.void(record, types.intp), generate


@rule
def prefetch_dialogue(dialogue: Record) -> None:
    for offset in _USUAL_LINES:
        _prefetch(dialogue, offset)


@rule
def prefetch_wishes(goal: Record) -> None:
    for at in range(goal.ordering.size):
        for offset in range(0, _WISHES_BYTES, _LINE):
            _prefetch(goal.wishes[goal.ordering.domains[at]], offset)
