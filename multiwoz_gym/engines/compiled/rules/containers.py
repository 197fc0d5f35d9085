"""The two containers of a dialogue: lists of acts, and a goal's ordered slots and values."""

from multiwoz_gym.domain.codes import EMPTY
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import Record

ABSENT = -1


@rule
def append_act(acts: Record, intent: int, domain: int, slot: int, value: int) -> None:
    """Add an act to the end of a list."""
    act = acts.items[acts.size]
    act.intent, act.domain, act.slot, act.value = intent, domain, slot, value
    acts.size += 1


@rule
def same_kind(act: Record, other: Record) -> bool:
    """Whether two acts have the same intent and domain."""
    return act.intent == other.intent and act.domain == other.domain


@rule
def position(constraints: Record, slot: int) -> int:
    """Where a slot comes, or `ABSENT`."""
    for at in range(constraints.size):
        if constraints.slots[at] == slot:
            return at
    return ABSENT


@rule
def has(constraints: Record, slot: int) -> bool:
    """Whether a slot is there."""
    return position(constraints, slot) != ABSENT


@rule
def get(constraints: Record, slot: int) -> int:
    """A slot's value, or `EMPTY`."""
    at = position(constraints, slot)
    return EMPTY if at == ABSENT else constraints.values[at]


@rule
def put(constraints: Record, slot: int, value: int) -> None:
    """Set a slot's value. A new slot goes last."""
    at = position(constraints, slot)
    if at == ABSENT:
        at = constraints.size
        constraints.slots[at] = slot
        constraints.size += 1
    constraints.values[at] = value


@rule
def discard(constraints: Record, slot: int) -> None:
    """Remove a slot if it is there, and keep the others in order."""
    found = position(constraints, slot)
    if found != ABSENT:
        constraints.size -= 1
        for at in range(found, constraints.size):
            constraints.slots[at] = constraints.slots[at + 1]
            constraints.values[at] = constraints.values[at + 1]


@rule
def move_forward(constraints: Record, source: int, target: int) -> None:
    """Move the entry at `source` to the earlier place `target`, and keep the others in order."""
    slot, value = constraints.slots[source], constraints.values[source]
    for at in range(source, target, -1):
        constraints.slots[at] = constraints.slots[at - 1]
        constraints.values[at] = constraints.values[at - 1]
    constraints.slots[target], constraints.values[target] = slot, value


@rule
def count_bits(bits: int) -> int:
    """How many slots a set of them holds."""
    count = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count


@rule
def slot_set(constraints: Record) -> int:
    """The slots, a bit for each."""
    slots = 0
    for at in range(constraints.size):
        slots |= 1 << constraints.slots[at]
    return slots
