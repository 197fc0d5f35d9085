"""Asking the processor for a dialogue's memory before its turn comes.

A large batch does not fit the cache, and waiting for memory would add a third to a step.
A request never faults and changes no result, so it may reach beyond the end of an array.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import CACHE_LINE, Record
from multiwoz_gym.engines.compiled.rules.extensions import prefetch_own_fields

_HOT_BYTES = 3 * CACHE_LINE  # From the goal's ordering to the query's first sets.
_HEAD_BYTES = 36  # The size of a list and its first acts, which may lie on two lines.
_USUAL_SLOTS = 24  # Few domains have more.


@intrinsic
def _prefetch(typing_context: Any, start: Any, offset: Any) -> Any:
    """Ask for the cache line at an offset from the start of a record or of an array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, distance = arguments
        if isinstance(start, types.Array):
            pointer = context.make_array(start)(context, builder, pointer).data
        address = builder.gep(builder.bitcast(pointer, cgutils.voidptr_t), [distance])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, keep_close, as_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [address, for_reading, keep_close, as_data])
        return context.get_dummy_value()

    return types.void(start, types.intp), generate


@rule
def prefetch_bytes(start: Any, first: int, size: int) -> None:
    for offset in range(first, first + size, CACHE_LINE):
        _prefetch(start, offset)


@rule
def prefetch_row(array: Any, row: int) -> None:
    """Ask for one row of an array, if it has rows."""
    if len(array):
        prefetch_bytes(array, row * array.strides[0], array.strides[0])


@rule
def prefetch_hot_fields(dialogue: Record, tables: Record) -> None:
    """Ask for what every turn reads."""
    prefetch_bytes(dialogue.goal.ordering, 0, _HOT_BYTES)
    prefetch_bytes(dialogue.legal_acts, 0, len(tables.acts) + CACHE_LINE)
    prefetch_bytes(dialogue.state_bits, 0, tables.first_match_bit + CACHE_LINE)
    _prefetch(dialogue.confidences, 0)
    _prefetch(dialogue.served.named_rows, 0)
    prefetch_own_fields(dialogue)
    for offset in (0, _HEAD_BYTES):
        _prefetch(dialogue.user_acts, offset)
        _prefetch(dialogue.heard_acts, offset)
        _prefetch(dialogue.system_acts, offset)
        _prefetch(dialogue.served, 2 * offset)


@rule
def _prefetch_slots(owner: Record, by_slot: Any) -> None:
    """Ask for the start of a record, and for the usual part of its values."""
    _prefetch(owner, 0)
    _prefetch(by_slot, 0)
    _prefetch(by_slot, _USUAL_SLOTS * 2)


@rule
def prefetch_domains(dialogue: Record) -> None:
    """Ask for what concerns the goal's domains. The hot fields say which they are."""
    ordering = dialogue.goal.ordering
    for at in range(ordering.size):
        domain = ordering.domains[at]
        wishes, notes = dialogue.goal.wishes[domain], dialogue.served.domains[domain]
        for part in (wishes.info, wishes.reqt, wishes.book):
            _prefetch(part, 0)
            _prefetch(part.values, 0)
        _prefetch_slots(dialogue.knowledge[domain], dialogue.knowledge[domain].belief)
        _prefetch(dialogue.knowledge[domain].confidences, 0)
        _prefetch_slots(notes, notes.offered.values)
        _prefetch(notes.booked, 0)
        if dialogue.is_v1:
            _prefetch_slots(dialogue.memory[domain], dialogue.memory[domain].given)
    if dialogue.is_v1:
        for memory in dialogue.memory:
            _prefetch(memory, 0)
            _prefetch(memory, _HEAD_BYTES // 2)


@rule
def prefetch_match(dialogue: Record, tables: Record) -> None:
    """Ask for what is known of the entity that the system is likeliest to speak of."""
    domain = dialogue.user_acts.items[0].domain  # For a general act, any row will do.
    row = tables.facts.domains[domain].first_row + dialogue.knowledge[domain].matches[0]
    for cells in (tables.cells, tables.facts.cells):
        _prefetch(cells, row * cells.strides[0])
        _prefetch(cells, (row + 1) * cells.strides[0] - 1)


@rule
def prefetch_restart(dialogue: Record) -> None:
    """Ask for what a new dialogue writes, whichever domains its goal has."""
    for known in dialogue.knowledge:
        _prefetch(known, 0)
