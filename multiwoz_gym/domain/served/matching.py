"""Which values and rows meet a goal's constraints."""

import math

from multiwoz_gym.domain.codes import NO_SLOT
from multiwoz_gym.domain.served.facts import IS_OVERNIGHT, NEXT_ROUTE, NO_ROW, SAME_ROUTE
from multiwoz_gym.domain.served.notes import Record


def bounds(own: Record) -> int:
    """Return the slots of a domain for which users give a bound rather than the value itself."""
    return own.upper_bounds | own.lower_bounds


def ranking_slot(own: Record, given_slots: int) -> int:
    """Return the slot by which a domain's matches are ranked: an upper bound before a lower."""
    slots, slot = given_slots & own.upper_bounds or given_slots & own.lower_bounds, NO_SLOT
    while slots and not slots >> slot & 1:
        slot += 1
    return slot


def limit_slack(notes: Record, facts: Record, domain: int, info: Record) -> bool:
    """Note how far from its bound an entity may be, and return whether any entity will do."""
    own, given = facts.domains[domain], 0
    for at in range(info.size):
        given |= int(facts.normal[info.values[at]] != facts.dontcare) << info.slots[at]
    slot, wanted = ranking_slot(own, given), facts.dontcare
    if slot == NO_SLOT:
        return True
    for at in range(info.size):
        wanted = facts.normal[info.values[at]] if info.slots[at] == slot else wanted
    # A goal that gives all the required slots has one route, so the search can keep to that.
    has_route, first = own.required_slots & ~bounds(own) & ~given == 0, own.first_row
    while has_route and first != NO_ROW and not is_on_route(facts, domain, info, first):
        first = facts.links[first][NEXT_ROUTE]
    slack = -1.0
    for _ in range(own.nearest):
        nearest, row = math.inf, first
        while NO_ROW < row < own.end_row:
            distance = spare(facts, domain, slot, wanted, facts.cells[row][slot])
            if slack < distance < nearest and meets(notes, facts, domain, info, row):
                nearest = distance
            row = facts.links[row][SAME_ROUTE] if has_route else row + 1
        slack = slack if nearest == math.inf else nearest
    notes.ranking_slots[domain], notes.domains[domain].slack = slot, slack
    return slack >= 0


def is_on_route(facts: Record, domain: int, info: Record, row: int) -> bool:
    """Return whether a row has the wanted values in the required slots, its bounds aside."""
    route = facts.domains[domain].required_slots & ~bounds(facts.domains[domain])
    for at in range(info.size if route else 0):
        slot, wanted = info.slots[at], facts.normal[info.values[at]]
        if route >> slot & 1 and wanted != facts.dontcare and facts.cells[row][slot] != wanted:
            return False
    return True


def spare(facts: Record, domain: int, slot: int, bound: int, value: int) -> float:
    """Return how far within a bound a normal value is. It is NaN if either has no size."""
    excess = facts.magnitudes[value] - facts.magnitudes[bound]
    return excess if facts.domains[domain].lower_bounds >> slot & 1 else -excess


def matches(facts: Record, domain: int, slot: int, wanted: int, value: int) -> bool:
    """Return whether a search for one normal value finds another."""
    if bounds(facts.domains[domain]) >> slot & 1:
        return spare(facts, domain, slot, wanted, value) >= 0
    return value == wanted


def suits(notes: Record, facts: Record, domain: int, slot: int, wanted: int, value: int) -> bool:
    """Return whether a normal value meets one constraint of the goal."""
    wish = facts.normal[wanted]
    if wish == facts.dontcare:
        return True
    if slot == notes.ranking_slots[domain]:
        return 0 <= spare(facts, domain, slot, wish, value) <= notes.domains[domain].slack
    return matches(facts, domain, slot, wish, value)


def meets(notes: Record, facts: Record, domain: int, info: Record, row: int) -> bool:
    for at in range(info.size):
        slot, wanted = info.slots[at], info.values[at]
        if not suits(notes, facts, domain, slot, wanted, facts.cells[row][slot]):
            return False
        is_late = facts.domains[domain].arrivals >> slot & 1 and facts.links[row][IS_OVERNIGHT]
        if is_late and facts.normal[wanted] != facts.dontcare:
            return False
    return True


def suits_better(
    notes: Record, facts: Record, domain: int, info: Record, row: int, other: int
) -> bool:
    """Return whether a row meets the goal, and is nearer its bound if another row does too."""
    if not meets(notes, facts, domain, info, row):
        return False
    slot = notes.ranking_slots[domain]
    lead = spare(facts, domain, slot, facts.cells[row][slot], facts.cells[other][slot])
    return lead > 0 or not meets(notes, facts, domain, info, other)
