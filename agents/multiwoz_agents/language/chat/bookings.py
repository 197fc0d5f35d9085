"""Reading a booking back, and its receipt."""

from collections.abc import Sequence
from itertools import chain

from multiwoz_agents.language.chat.tables import ANY
from multiwoz_agents.language.chat.topics import ChatBooking, ChatTopic, Question, Request
from multiwoz_gym.english import listed


def described(booking: ChatBooking) -> str:
    """Return `a bed at The Swan for 2 people on Friday`."""
    table, row, details, _ = booking
    if table.ride:
        return table.words.description(details)
    books = table.words.books
    link = " for " if books.endswith("s") else " at " * bool(books)
    return f"{books}{link}{table.title(row)} {table.words.details(details)}"


def receipt(booking: ChatBooking) -> str:
    """Return the line that says what was really booked."""
    table, row, details, reference = booking
    given = [column for column in table.columns.values() if column.name in details]
    parts = [f"{c.slot.key if c.is_booking else c.name} {details[c.name]}" for c in given]
    if not table.ride:
        stops = zip((column.name for column in table.route), table.journey, strict=False)
        slots = dict.fromkeys([table.name_slot, *chain(*stops), *table.identity(row)])
        title = " ".join(table.cell(row, slot) for slot in slots)
        parts = [title, *parts, f"reference {reference}"]
    return f"{table.name}: {', '.join(parts)}"


def missing(topic: ChatTopic) -> list[str]:
    """Return the details that a booking still lacks. Of a ride's times, one will do."""
    table = topic.table
    times = [column.name for column in table.times]
    needs_time = bool(table.ride) and topic.details.keys().isdisjoint(times)
    slots = [*table.ride, *(column.name for column in table.details), *times * needs_time]
    return [slot for slot in slots if slot not in topic.details]


def read_back(topic: ChatTopic) -> tuple[list[str], Question]:
    """Return what has changed since the last read-back, and the question that a yes answers."""
    table = topic.table
    new = ChatBooking(table, topic.focus or 0, dict(topic.details))
    old, topic.read_back = topic.read_back or topic.replaces, new
    changes = []
    if old and old.row != new.row:
        now, was = table.called(new.row), table.called(old.row)
        changes.append(f"That is now {now}, not {was}." * (now != was))
    for slot, value in old.details.items() if old else ():
        words = table.columns[slot].words
        was, now = words.value(value), words.value(new.details.get(slot, value))
        changes += [f"The {words.label} is now {now}, not {was}."] * (now != was)
    if topic.replaces:
        text = f"Shall I change your booking to {described(new)}?"
        return changes, Question("confirm", text, books=new, cancels=(topic.replaces,))
    return changes, Question("confirm", f"Shall I book {described(new)}?", books=new)


def cancelling(bookings: Sequence[ChatBooking]) -> Question:
    """Return the question that a yes answers by cancelling some bookings."""
    text = f"Shall I cancel your booking of {listed(map(described, bookings))}?"
    return Question("confirm", text, cancels=tuple(bookings))


def meant(bookings: Sequence[ChatBooking], request: Request) -> list[ChatBooking]:
    """Return some bookings, the one that a line most likely means first."""

    def shared(booking: ChatBooking) -> int:
        values = {*booking.details.values(), *booking.table.domain.row(booking.row).values()}
        return len(values & request.mentioned)

    is_first = request.signals & {"first", "other"}
    return sorted(bookings if is_first else bookings[::-1], key=shared, reverse=True)


def take_details(topic: ChatTopic, request: Request, standing: Sequence[ChatBooking]) -> None:
    """Take a line's details, for a change to the first of some bookings or for a new one."""
    table, signals, ends = topic.table, request.signals, {c.name for c in topic.table.route}
    is_return = bool(ends) and "back" in signals
    is_new_route = bool(ends) and ends <= {*request.wishes, *request.details}
    is_new_route &= not (signals & {"amend", "reverse"} or topic.wants_booking)
    turns_round = ends and signals & {"back", "reverse"}
    for own, other in (table.route, table.route[::-1]) if turns_round else ():
        if table.ride and topic.value(other):
            request.details.setdefault(own.name, topic.value(other))
        elif topic.value(other) in own.values:
            request.wishes.setdefault(own.name, own.wish([topic.value(other)]))
    if is_return or (standing and ("more" in signals or is_new_route)):
        was_a_change = topic.replaces is not None and "more" in signals
        goes_on = (is_return and topic.details) or request.entities or was_a_change
        topic.end_booking(bool(goes_on) or None)
        if ends and not was_a_change:
            kept = {*table.required, *ends, *(column.name for column in table.days)}
            kept = kept if is_return or ends.isdisjoint(request.wishes) else set()
            topic.wishes = {slot: wish for slot, wish in topic.wishes.items() if slot in kept}
            topic.order, topic.details = None, {} if table.ride else topic.details
    elif standing and not topic.wants_booking and _amends(topic, request, standing):
        old = topic.replaces = standing[0]
        request.entities = [r for r in request.entities if old.row not in r] or request.entities
        topic.wants_booking, topic.focus, topic.details = True, old.row, dict(old.details)
        topic.wishes |= {s: table.columns[s].wish([table.cell(old.row, s)]) for s in table.required}
    if table.ride and request.details.keys() & (times := {c.name for c in table.times}):
        topic.details = {s: value for s, value in topic.details.items() if s not in times}
    topic.details = {s: value for s, value in (topic.details | request.details).items() if value}
    if "decline" in signals:
        topic.end_booking(False)
    elif request.details or "book" in signals or (table.ride and not standing):
        topic.wants_booking = True


def _amends(topic: ChatTopic, request: Request, standing: Sequence[ChatBooking]) -> bool:
    table, row, details, _ = standing[0]
    is_same = not request.searches and (topic.focus or 0) in [each.row for each in standing]
    is_same |= any(row in rows for rows in request.entities)
    differs = not request.details.items() <= details.items()
    is_moved = table.journey and topic.focus == row
    is_moved = is_moved and not any(end.name in request.wishes for end in table.route)
    is_meant = "amend" in request.signals and (differs or request.searches or request.asks)
    amends = is_meant or (is_same and differs) or (is_moved and request.searches)
    return bool(amends) and "question" not in request.signals


def agrees(asked: Question, request: Request) -> bool:
    """Return whether a line that says yes to a read-back changes nothing of it."""
    table, row, details, _ = asked.books or asked.cancels[0]
    refusals = {"other", "decline", "drop", "reverse", "restart", "list", "yes or no"}
    refusals |= {"stray", "cancel" * bool(asked.books), "more" if asked.cancels else "amend"}
    order = request.order  # "Yes, the 9:15" is no wish for another.
    is_moved = order and order.target != table.sizes(order.slot)[row]
    return (
        request.details.items() <= details.items()
        and all(w is ANY or table.cell(row, s) in w.values for s, w in request.wishes.items())
        and all(row in rows for rows in request.entities)
        and not (is_moved or request.doubt or request.unknown or request.signals & refusals)
    )
