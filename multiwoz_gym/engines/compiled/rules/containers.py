"""The two containers of a dialogue: lists of acts, and a goal's ordered slots and values."""

from multiwoz_gym.domain.codes import EMPTY
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import Record

ABSENT = -1


@rule
def append_act(acts: Record, intent: int, domain: int, slot: int, value: int) -> None:
    act = acts.items[acts.size]
    act.intent, act.domain, act.slot, act.value = intent, domain, slot, value
    acts.size += 1


@rule
def same_kind(act: Record, other: Record) -> bool:
    return act.intent == other.intent and act.domain == other.domain


@rule
def slot_set(constraints: Record) -> int:
    """The slots, a bit for each."""
    return constraints.present


@rule
def has(constraints: Record, slot: int) -> bool:
    return constraints.present >> slot & 1 == 1


@rule
def position(constraints: Record, slot: int) -> int:
    """Where a slot comes, or `ABSENT`."""
    if not has(constraints, slot):
        return ABSENT
    at = 0
    while constraints.slots[at] != slot:
        at += 1
    return at


@rule
def get(constraints: Record, slot: int) -> int:
    """A slot's value, or `EMPTY`."""
    at = position(constraints, slot)
    return EMPTY if at == ABSENT else constraints.values[at]


@rule
def append_if(condition: bool, constraints: Record, slot: int, value: int) -> None:
    """Add a new slot if a condition holds. There is no branch, since chance often decides it."""
    constraints.slots[constraints.size], constraints.values[constraints.size] = slot, value
    constraints.size += condition
    constraints.present |= int(condition) << slot


@rule
def put(constraints: Record, slot: int, value: int) -> None:
    """Set a slot's value. A new slot goes last."""
    if has(constraints, slot):
        constraints.values[position(constraints, slot)] = value
    else:
        append_if(True, constraints, slot, value)


@rule
def discard(constraints: Record, slot: int) -> None:
    """Remove a slot if it is there, and keep the others in order."""
    found = position(constraints, slot)
    if found != ABSENT:
        constraints.size -= 1
        constraints.present &= ~(1 << slot)
        for at in range(found, constraints.size):
            constraints.slots[at] = constraints.slots[at + 1]
            constraints.values[at] = constraints.values[at + 1]


@rule
def clear(constraints: Record) -> None:
    constraints.size = constraints.present = 0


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
    count = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count
