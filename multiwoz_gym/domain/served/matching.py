"""Which values and rows meet a goal's constraints."""

from multiwoz_gym.domain.codes import ARRIVE_BY, LEAVE_AT, NO_SLOT, TRAIN
from multiwoz_gym.domain.served.facts import NO_TIME
from multiwoz_gym.domain.served.notes import Record

ANY_SLACK = 10_000


def limit_slack(notes: Record, facts: Record, info: Record, nearest_trains: int) -> bool:
    """Note how far from the wanted time a train may be, and return whether any train will do."""
    wanted = facts.dontcare
    for at in range(info.size):
        slot, value = info.slots[at], facts.normal[info.values[at]]
        ranks = slot == ARRIVE_BY or (slot == LEAVE_AT and notes.ranking_slot == NO_SLOT)
        if ranks and value != facts.dontcare:
            notes.ranking_slot, wanted = slot, value
    if notes.ranking_slot == NO_SLOT:
        return True
    first_route = facts.first_rows[TRAIN]
    end = facts.first_rows[TRAIN + 1]
    while first_route < end and not is_on_route(facts, info, first_route):
        first_route = facts.route_ends[first_route]
    # A goal with both stations and a day has one route, so that the search can end there.
    if first_route < end and _route_slots(facts, info) == 3:
        end = facts.route_ends[first_route]
    slack = -1
    for _ in range(nearest_trains):
        nearest = ANY_SLACK
        for row in range(first_route, end):
            offered = facts.cells[row][notes.ranking_slot]
            spare = spare_minutes(facts, notes.ranking_slot, wanted, offered)
            if slack < spare < nearest and meets(notes, facts, TRAIN, info, row):
                nearest = spare
        slack = slack if nearest == ANY_SLACK else nearest
    notes.slack = slack
    return slack >= 0


def _route_slots(facts: Record, info: Record) -> int:
    count = 0
    for at in range(info.size):
        is_given = facts.normal[info.values[at]] != facts.dontcare
        count += is_given and not is_train_time(TRAIN, info.slots[at])
    return count


def is_on_route(facts: Record, info: Record, row: int) -> bool:
    """Return whether a train has the wanted stations and day."""
    for at in range(info.size):
        slot, wanted = info.slots[at], facts.normal[info.values[at]]
        is_free = wanted == facts.dontcare or is_train_time(TRAIN, slot)
        if not is_free and facts.cells[row][slot] != wanted:
            return False
    return True


def is_train_time(domain: int, slot: int) -> bool:
    """Return whether a goal's value for a slot is a bound rather than the value itself."""
    return domain == TRAIN and slot in (LEAVE_AT, ARRIVE_BY)


def spare_minutes(facts: Record, slot: int, wanted: int, offered: int) -> int:
    """Return how long after the wanted time a train leaves, or how long before it it arrives.

    :param offered: The train's time. The result is negative if it is no time, or a wrong one.
    """
    bound, time = facts.minutes[wanted], facts.minutes[offered]
    if time == NO_TIME:
        return -1
    return time - bound if slot == LEAVE_AT else bound - time


def suits(notes: Record, facts: Record, domain: int, slot: int, wanted: int, value: int) -> bool:
    """Return whether a value meets one constraint."""
    bound = facts.normal[wanted]
    if bound == facts.dontcare:
        return True
    if not is_train_time(domain, slot):
        return value == bound
    spare = spare_minutes(facts, slot, bound, value)
    return spare >= 0 and (slot != notes.ranking_slot or spare <= notes.slack)


def meets(notes: Record, facts: Record, domain: int, info: Record, row: int) -> bool:
    """Return whether a row meets all of a goal's constraints."""
    for at in range(info.size):
        slot, wanted = info.slots[at], info.values[at]
        if not suits(notes, facts, domain, slot, wanted, facts.cells[row][slot]):
            return False
        if slot == ARRIVE_BY and facts.overnight[row] and facts.normal[wanted] != facts.dontcare:
            return False
    return True


def suits_better(notes: Record, facts: Record, info: Record, row: int, other: int) -> bool:
    """Return whether a train meets the goal, and is nearer the wanted time if another does too."""
    if not meets(notes, facts, TRAIN, info, row):
        return False
    slot = notes.ranking_slot
    lead = spare_minutes(facts, slot, facts.cells[row][slot], facts.cells[other][slot])
    return lead > 0 or not meets(notes, facts, TRAIN, info, other)
