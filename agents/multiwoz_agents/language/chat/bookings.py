"""Reading a booking back, and its receipt."""

from collections.abc import Sequence

from multiwoz_agents.language.chat.topics import Booking, Question, Request, Topic
from multiwoz_gym.domain.world import reference_of
from multiwoz_gym.english import listed


def described(booking: Booking) -> str:
    """Return `a table at Cotto for 2 people on Friday at 19:00`."""
    table, row, details = booking
    if table.ride:
        return table.words.description(details)
    books = table.words.books
    link = " for " if books.endswith("s") else " at " * bool(books)
    return f"{books}{link}{table.title(row)} {table.words.details(details)}"


def receipt(booking: Booking, reference: str = "") -> str:
    """Return the line that says what was really booked."""
    table, row, details = booking
    parts = [
        f"{c.slot.key if c.is_booking else s} {details[s]}"
        for s, c in table.columns.items()
        if s in details
    ]
    if not table.ride:
        slots = [
            s
            for pair in zip((c.name for c in table.route), table.journey, strict=False)
            for s in pair
        ]
        cells = (
            table.cell(row, s)
            for s in dict.fromkeys([table.name_slot, *slots, *table.identity(row)])
        )
        parts = [" ".join(cells), *parts, f"reference {reference or reference_of(row)}"]
    return f"{table.name}: {', '.join(parts)}"


def missing(topic: Topic) -> list[str]:
    """Return the details that a booking still lacks. Of a ride's times, one will do."""
    table = topic.table
    times = (
        [c.name for c in sorted(table.times, key=lambda c: c.is_about("arriv.*"))]
        if table.ride
        else []
    )
    slots = [*table.ride, *(column.name for column in table.details)]
    return [s for s in slots if s not in topic.details] + times * topic.details.keys().isdisjoint(
        times
    )


def read_back(topic: Topic) -> tuple[list[str], Question]:
    """Return what has changed since the last read-back, and the question that a yes answers."""
    table = topic.table
    new = Booking(table, topic.focus or 0, dict(topic.details))
    old, topic.read_back = topic.read_back or topic.replaces, new
    changes = []
    if old and old.row != new.row:
        changes.append(f"That is now {table.called(new.row)}, not {table.called(old.row)}.")
    for slot, value in old.details.items() if old else ():
        words, now = table.columns[slot].words, new.details.get(slot, value)
        if now != value:
            changes.append(
                f"The {words.label} is now {words.value(now)}, not {words.value(value)}."
            )
    if topic.replaces:
        text = f"Shall I change your booking to {described(new)}?"
        return changes, Question("confirm", text, books=new, cancels=(topic.replaces,))
    return changes, Question("confirm", f"Shall I book {described(new)}?", books=new)


def cancelling(bookings: Sequence[Booking]) -> Question:
    """Return the question that a yes answers by cancelling some bookings."""
    text = f"Shall I cancel your booking of {listed(map(described, bookings))}?"
    return Question("confirm", text, cancels=tuple(bookings))


def meant(bookings: Sequence[Booking], request: Request) -> list[Booking]:
    """Return some bookings, the one that a line most likely means first."""

    def shared(booking: Booking) -> int:
        values = {*booking.details.values(), *booking.table.domain.row(booking.row).values()}
        return len(values & request.mentioned)

    is_first = request.signals & {"first", "other"}
    return sorted(bookings if is_first else bookings[::-1], key=shared, reverse=True)
