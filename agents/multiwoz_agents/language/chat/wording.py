"""The chat's own sentences about places, trains and questions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from multiwoz_agents.language.chat.search import TIME_SLOTS, Search, cell, clock, minutes
from multiwoz_gym import Act
from multiwoz_gym.cambridge.database import column_values
from multiwoz_gym.domain.world import Entity
from multiwoz_gym.text.values import NUMBER_WORDS

if TYPE_CHECKING:
    from multiwoz_agents.language.chat.bookings import Booking

NOUNS = {"hotel": "place to stay"}
_KINDS = {
    "architecture": "historic building",
    "boat": "boating company",
    "concerthall": "concert hall",
    "entertainment": "entertainment venue",
    "multiple sports": "sports centre",
    "swimmingpool": "swimming pool",
}
_AMENITIES = {"parking": "free parking", "internet": "free wifi"}
_LOWER_CASE = ("a", "and", "at", "by", "du", "from", "of", "on", "the", "off")
_INITIALS = ("adc", "hk", "bmw")
_LABELS = {
    "phone": "phone number",
    "open hours": "opening hours",
    "train id": "train number",
    "duration": "travel time",
    "stars": "star rating",
}
_QUESTIONS: dict[str | tuple[str, str], str] = {
    "area": "Which part of town would you like?",
    "price range": "What price range would you like?",
    "food": "What kind of food would you like?",
    "stars": "How many stars would you like?",
    "parking": "Do you need parking?",
    "internet": "Do you need wifi?",
    "name": "Do you have a place in mind?",
    "destination": "Where are you going?",
    **dict.fromkeys(TIME_SLOTS, "When would you like to leave or arrive?"),
    "department": "Which department do you need?",
    ("hotel", "type"): "Would you like a hotel or a guesthouse?",
    ("attraction", "type"): "What would you like to see, such as a museum, a college or a park?",
    ("train", "departure"): "Where are you leaving from?",
    ("train", "day"): "Which day are you travelling?",
    ("train", "book people"): "How many tickets do you need?",
    ("taxi", "departure"): "Where should the taxi pick you up?",
}
DETAILS = {
    "book people": "for how many people",
    "book day": "on which day",
    "book time": "at what time",
    "book stay": "for how many nights",
}
"""How each detail of a booking is asked for, in the order of asking."""


SEARCH_SLOTS = ("area", "price range", "food", "stars", "parking", "internet", "type")
"""The slots that a person may be asked about to narrow a search for a place."""


@dataclass(frozen=True)
class Question:
    """The question that ends a reply."""

    kind: str
    """`book` or `cancel` for a read-back, `slots`, `offer`, `closest`, `which`, `change`, `doubt`,
    `domain` or `more`."""
    domain: str
    """What it is about, or an empty string."""
    text: str
    """Its words."""
    slots: tuple[str, ...] = ()
    """The slots that it asks for."""
    bookings: tuple["Booking", ...] = ()
    """What a yes would book or cancel."""
    number: int = 0
    """The number whose meaning is in doubt."""

    @property
    def is_about_booking(self) -> bool:
        """Whether a booking that the person asked for is waiting on the answer."""
        asks_details = any(slot in DETAILS for slot in self.slots) or (
            self.domain == "taxi" and self.kind == "slots"
        )
        return asks_details or self.kind in ("book", "cancel", "doubt")

    @property
    def acts(self) -> list[Act]:
        """The question as dialogue acts, which are the NLU's context for the answer."""
        if not self.domain:
            return [["reqmore", "general", "", ""]]
        asks = [["request", self.domain, slot, ""] for slot in self.slots]
        return asks or [["offerbook", self.domain, "", ""]]


def a(words: str) -> str:
    """Return a noun phrase with its indefinite article.

    :param words: The phrase.
    """
    return f"{'an' if words[0].lower() in 'aeiou' and not words.startswith('Eu') else 'a'} {words}"


def capital(text: str) -> str:
    """Return a text with a capital first letter, and the rest as it was.

    :param text: The start of a sentence.
    """
    return text[:1].upper() + text[1:]


def yours(booking: str) -> str:
    """Return a booking as something that the person has: `your table at ...`.

    :param booking: The booking as it is read back.
    """
    return f"your {booking.removeprefix('a ')}"


def joined(parts: Iterable[str], word: str = "and") -> str:
    """Return a list as in a sentence: `a, b and c`.

    :param parts: The items.
    :param word: What stands before the last one.
    """
    *others, last = list(parts) or [""]
    return f"{', '.join(others)} {word} {last}" if others else last


def counted(number: int | str, noun: str) -> str:
    """Return a number with its noun: `1 night`, `2 people`, `3 places to stay`.

    :param number: How many there are.
    :param noun: The singular.
    """
    return f"{number} {noun if int(number) == 1 else _plural(noun)}"


def title(name: str) -> str:
    """Return a name or an address with its capitals.

    :param name: The database's spelling.
    """
    words = [word.upper() if word in _INITIALS else word for word in name.split()]
    return " ".join(w if n and w in _LOWER_CASE else capital(w) for n, w in enumerate(words))


def name_of(domain: str, row: Entity) -> str:
    """Return what a place or a train is called in a sentence.

    :param domain: The row's domain.
    :param row: A row of the database.
    """
    return f"the {row['leaveAt']} train" if domain == "train" else title(row["name"])


def described(domain: str, row: Entity) -> str:
    """Return a place's name with all that people search by, or a train with its route and times.

    :param domain: The row's domain.
    :param row: A row of the database.
    """
    if domain == "train":
        return (
            f"the {row['leaveAt']} from {title(row['departure'])} on {title(row['day'])} "
            f"({row['trainID']}), which reaches {title(row['destination'])} at {_arrival(row)}"
        )
    slots = ("price range", "food", "stars", "type", "area", *_AMENITIES)
    shown = {slot: (cell(domain, row, slot),) for slot in slots if cell(domain, row, slot)}
    if domain == "attraction":
        shown.pop("price range", None)
    kind = _kind(domain, shown, plural=False)
    return f"{name_of(domain, row)}, {a(kind)}"


def briefly(search: Search, row: Entity) -> str:
    """Return an item of a list: a name, with what sets it apart.

    :param search: The search that found the row.
    :param row: A row of the database.
    """
    if search.domain == "train":
        return f"the {row['leaveAt']} (arrives {_arrival(row)})"
    slots = {"restaurant": ("food", "price range"), "hotel": ("type", "price range", "stars")}
    open_slots = [
        slot
        for slot in (*slots.get(search.domain, ("type",)), "area")
        if len(search.wishes.get(slot, ())) != 1 or slot in search.misses(row)
    ]
    cells = ((slot, cell(search.domain, row, slot)) for slot in open_slots)
    fee = cell(search.domain, row, "entrance fee")
    fees = [fee] * bool(fee and (fee != "free" or not search.value("entrance fee")))
    notes = ", ".join([*(adjective(slot, value) for slot, value in cells), *fees])
    return title(row["name"]) + (f" ({notes})" if notes else "")


def found(search: Search, count: int) -> str:
    """Return how many rows meet the wishes, and what those are.

    :param search: The search.
    :param count: The number of its matches.
    """
    wishes = {slot: values for slot, values in search.wishes.items() if values}
    if search.domain == "train":
        kind = "train" + "s" * (count != 1)
        for word, slot in (("from", "departure"), ("to", "destination"), ("on", "day")):
            if slot in wishes:
                kind += f" {word} {joined(map(title, wishes[slot]), 'or')}"
        times = [
            f"{verb} {search.bounds[slot]} {wishes[slot][0]}".replace("before", "by")
            for verb, slot in zip(("leaving", "arriving"), TIME_SLOTS, strict=True)
            if slot in wishes and search.bounds[slot] != "around"
        ]
        kind = f"{kind} {joined(times)}".strip()
    else:
        kind = _kind(search.domain, wishes, plural=count != 1) + " by that name" * (
            "name" in wishes
        )
    if not count:
        return f"Sorry, there are no {kind}."
    return f"There is one {kind}." if count == 1 else f"There are {count} {kind}."


def fact(domain: str, row: Entity, slot: str, people: str = "") -> str:
    """Return the answer to a question about a place or a train.

    :param domain: The row's domain.
    :param row: A row of the database.
    :param slot: What was asked.
    :param people: The number of tickets, if it is known.
    """
    value = cell(domain, row, slot)
    if (domain, slot) == ("hotel", "price range"):
        rates = joined(f"\u00a3{rate} for a {room} room" for room, rate in row["price"].items())
        return f"It is {adjective(slot, value)}: a night costs {rates}."
    if not value:
        return f"I don't have its {_LABELS.get(slot, slot)}."
    if slot in _AMENITIES:
        return f"It {'has' if value == 'yes' else 'does not have'} {_AMENITIES[slot]}."
    if slot == "price":
        each = float(value.split()[0])
        total = f", or \u00a3{each * int(people):.2f} for {people}" if int(people or 1) > 1 else ""
        return f"A ticket costs \u00a3{each:.2f}{total}."
    sentences = {
        "name": f"It is called {title(value)}.",
        "address": f"The address is {title(value)}.",
        "postcode": f"The postcode is {value.upper()}.",
        "area": f"It is in the {value}, at {title(cell(domain, row, 'address'))}.",
        "food": f"It serves {title(value)} food.",
        "price range": f"It is {adjective(slot, value)}.",
        "stars": "It has no star rating." if value == "0" else f"It has {value} stars.",
        "type": f"It is {a(_KINDS.get(value, value))}.",
        "entrance fee": "Entry is free." if value == "free" else f"Entry costs {value}.",
        "open hours": capital(
            value if value.startswith("it ") else f"Its hours are: {value}"
        ).rstrip(".")
        + ".",
        "leave at": f"It leaves at {value}.",
        "arrive by": f"It arrives at {_arrival(row) if domain == 'train' else value}.",
    }
    return sentences.get(slot, f"The {_LABELS.get(slot, slot)} is {value}.")


def question(domain: str, slots: Sequence[str]) -> Question:
    """Return the question that asks for some slots.

    :param domain: Their domain.
    :param slots: Details of a booking, or slots to search by.
    """
    if domain != "train" and all(slot in DETAILS for slot in slots):
        text, what = joined(DETAILS[slot] for slot in slots), "table"
        if domain == "hotel":
            text, what = text.replace("on which", "from which"), "room"
        text = f"{capital(text)} would you like the {what}?"
    else:
        texts = (
            _QUESTIONS.get((domain, slot)) or _QUESTIONS.get(slot) or f"{capital(DETAILS[slot])}?"
            for slot in slots
        )
        text = " ".join(texts)
    return Question("slots", domain, text, tuple(slots))


def what_to_change(domain: str) -> Question:
    """Return the question for a person who has refused something without saying why.

    :param domain: What they refused.
    """
    return Question("change", domain, "What would you like to change?", ("change",))


def _arrival(train: Entity) -> str:
    return clock(minutes(train["arriveBy"]))


def adjective(slot: str, value: str) -> str:
    """Return a value as it stands before a noun: `four-star`, `moderately priced`, `Italian`.

    :param slot: The value's slot.
    :param value: The database's spelling.
    """
    if slot == "stars":
        return f"{NUMBER_WORDS[int(value)]}-star" if int(value) else "unrated"
    return {
        "price range": value.replace("moderate", "moderately priced"),
        "food": title(value) if value not in ("gastropub", "seafood", "international") else value,
        "type": _KINDS.get(value, value),
    }.get(slot, value)


def _plural(noun: str) -> str:
    irregular = {"person": "people", "place to stay": "places to stay"}
    return irregular.get(noun) or (f"{noun[:-1]}ies" if noun.endswith("ny") else f"{noun}s")


def _kind(domain: str, wishes: Mapping[str, tuple[str, ...]], plural: bool) -> str:
    """Return words such as "cheap 4-star guesthouse in the north with free parking"."""
    shown, excluded = {}, []
    for slot, values in wishes.items():
        if slot in ("food", "type") and len(values) > 4:
            others = set(column_values(domain, slot)) - set(values)
            excluded += [adjective(slot, value) for value in sorted(others)]
        else:
            shown[slot] = [adjective(slot, value) for value in values]
    nouns = shown.get("type") or [NOUNS.get(domain, domain)]
    if shown.get("food") == ["gastropub"]:
        nouns = shown.pop("food")
    words = [joined(shown.get(slot, ()), "or") for slot in ("price range", "stars", "food")]
    words.append(joined(map(_plural, nouns) if plural else nouns, "or"))
    if "area" in shown:
        words.append(f"in the {joined(shown['area'], 'or')}")
    extras = [name for slot, name in _AMENITIES.items() if wishes.get(slot) == ("yes",)]
    if extras := extras + ["free entry"] * ("entrance fee" in wishes):
        words.append(f"with {joined(extras)}")
    if excluded:
        words.append(f"(not {joined(excluded, 'or')})")
    return " ".join(filter(None, words))
