"""The tools of `MultiWOZText-v1`. Their signatures and docstrings are what a model is shown."""

import json
from collections.abc import Mapping
from reprlib import repr as brief
from typing import Any, Literal, Protocol

from multiwoz_gym.cambridge import database
from multiwoz_gym.cambridge.goal_values import COUNT_SLOTS, TIME_SLOTS, known_values, read_value
from multiwoz_gym.cambridge.ontology import goal_name
from multiwoz_gym.domain.goals import MAX_TEXT_LENGTH
from multiwoz_gym.errors import InputError

MAX_RESULTS = 3
"""How many rows a search returns. It counts them all."""

Area = Literal["centre", "north", "south", "east", "west"]
PriceRange = Literal["cheap", "moderate", "expensive"]
Day = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
YesOrNo = Literal["yes", "no"]

_CONTACT = ("address", "phone", "postcode")
_SHOWN = {
    "attraction": ("name", "type", "area", "entrance fee", *_CONTACT),
    "hospital": ("department", *_CONTACT),
    "hotel": ("name", "type", "area", "price range", "stars", "parking", "internet", *_CONTACT),
    "police": ("name", *_CONTACT),
    "restaurant": ("name", "food", "area", "price range", *_CONTACT),
    "train": (
        *("train id", "departure", "destination", "day"),
        *("leave at", "arrive by", "duration", "price"),
    ),
}
# A name or a cuisine that the database lacks finds nothing. Any other such value is a mistake.
_OPEN_SLOTS = ("name", "food", "department")
_MAX_COUNT = 99


class DialogueRecords(Protocol):
    """What the tools need of a dialogue."""

    shown: list[database.Entity]
    """The rows that searches have returned, the latest search first."""
    taxi: dict[str, str]
    """The `type` and the `phone` of the dialogue's taxi."""

    def book(self, domain: str, row: int, details: dict[str, str]) -> str | None:
        """Try a booking, and return its reference, or None if it can't be had."""


class Tools:
    """Searches the database and makes bookings. Each public method is a tool that returns JSON.

    A bad argument raises an `InputError`. The docstrings are in the style that `transformers`
    turns into JSON schemas.

    :param dialogue: The dialogue in which the bookings are made.
    """

    def __init__(self, dialogue: DialogueRecords) -> None:
        self._dialogue = dialogue

    def find_attraction(
        self, name: str | None = None, type: str | None = None, area: Area | None = None
    ) -> str:
        """Search for attractions.

        Args:
            name: The attraction's name.
            type: Its kind, such as museum, college, park or swimming pool.
            area: The part of town.
        """
        return self._find("attraction", locals())

    def find_hospital(self, department: str | None = None) -> str:
        """Look up the hospital.

        Args:
            department: One of its departments.
        """
        return self._find("hospital", locals())

    def find_hotel(
        self,
        name: str | None = None,
        type: Literal["hotel", "guesthouse"] | None = None,
        area: Area | None = None,
        price_range: PriceRange | None = None,
        stars: int | None = None,
        parking: YesOrNo | None = None,
        internet: YesOrNo | None = None,
    ) -> str:
        """Search for places to stay.

        Args:
            name: The place's name.
            type: Its kind.
            area: The part of town.
            price_range: How much it costs.
            stars: Its star rating, from 0 to 5.
            parking: Whether it has free parking.
            internet: Whether it has free wifi.
        """
        return self._find("hotel", locals())

    def find_police(self) -> str:
        """Look up the police station."""
        return self._find("police", {})

    def find_restaurant(
        self,
        name: str | None = None,
        food: str | None = None,
        area: Area | None = None,
        price_range: PriceRange | None = None,
    ) -> str:
        """Search for restaurants.

        Args:
            name: The restaurant's name.
            food: Its cuisine, such as italian.
            area: The part of town.
            price_range: How much it costs.
        """
        return self._find("restaurant", locals())

    def find_train(
        self,
        departure: str | None = None,
        destination: str | None = None,
        day: Day | None = None,
        leave_at: str | None = None,
        arrive_by: str | None = None,
    ) -> str:
        """Search for trains. Those nearest the wanted time come first.

        Args:
            departure: The station that it leaves from.
            destination: The station that it goes to.
            day: The day of travel.
            leave_at: The earliest time to leave, as HH:MM.
            arrive_by: The latest time to arrive, as HH:MM.
        """
        return self._find("train", locals())

    def book_hotel(self, name: str, book_day: Day, book_people: int, book_stay: int) -> str:
        """Book a place to stay, in place of any that was booked before.

        Args:
            name: The place's name.
            book_day: The day of arrival.
            book_people: The number of guests.
            book_stay: The number of nights.
        """
        return self._book("hotel", locals())

    def book_restaurant(self, name: str, book_day: Day, book_people: int, book_time: str) -> str:
        """Book a table, in place of any that was booked before.

        Args:
            name: The restaurant's name.
            book_day: The day of the meal.
            book_people: The number of guests.
            book_time: The time, as HH:MM.
        """
        return self._book("restaurant", locals())

    def book_train(self, train_id: str, book_people: int) -> str:
        """Book tickets for a train that a search has returned, in place of any earlier ones.

        Args:
            train_id: The train's id.
            book_people: The number of tickets.
        """
        return self._book("train", locals())

    def book_taxi(
        self,
        departure: str | None = None,
        destination: str | None = None,
        leave_at: str | None = None,
        arrive_by: str | None = None,
    ) -> str:
        """Book a taxi, and get its car type and phone number. It needs one of the two times.

        Args:
            departure: Where the ride starts.
            destination: Where it ends.
            leave_at: When it starts, as HH:MM.
            arrive_by: When it must end, as HH:MM.
        """
        if not _read("taxi", {"leave_at": leave_at, "arrive_by": arrive_by}):
            raise InputError("A taxi needs leave_at or arrive_by.")
        self._dialogue.book("taxi", 0, {})
        return json.dumps({"booked": True, **self._dialogue.taxi})

    def _find(self, domain: str, arguments: Mapping[str, Any]) -> str:
        rows = database.search(domain, _read(domain, arguments))
        self._dialogue.shown[:0] = rows[:MAX_RESULTS]
        results = [
            {slot.replace(" ", "_"): _cell(domain, row, slot) for slot in _SHOWN[domain]}
            for row in rows[:MAX_RESULTS]
        ]
        return json.dumps({"count": len(rows), "results": results})

    def _book(self, domain: str, arguments: Mapping[str, Any]) -> str:
        details = _read(domain, arguments)
        if missing := [a for a in arguments if a != "self" and a.replace("_", " ") not in details]:
            raise InputError(f"A booking needs a value for {', '.join(missing)}.")
        slot = "train id" if domain == "train" else "name"
        column, called = goal_name(domain, slot), details.pop(slot)
        rows = database.find(domain, [(column, called)])
        if len(rows) > 1:  # Trains on different days and routes share an id.
            rows = [row for row in self._dialogue.shown if row.get(column) == called]
        if not rows:
            raise InputError(f"No {domain} {brief(called)} was found. Use find_{domain} first.")
        reference = self._dialogue.book(domain, int(rows[0]["Ref"]), details)
        if reference is None:
            return json.dumps({"booked": False, "reason": "There is no room with these details."})
        return json.dumps({"booked": True, "ref": reference})


def _cell(domain: str, row: database.Entity, slot: str) -> str:
    cell = row.get(goal_name(domain, slot), "?")
    return "unknown" if cell == "?" else cell


def _read(domain: str, arguments: Mapping[str, Any]) -> dict[str, str]:
    """The arguments that have a value, named as slots and spelled as in the database."""
    values = {
        name.replace("_", " "): _value(domain, name, value)
        for name, value in arguments.items()
        if name != "self" and value is not None
    }
    return {slot: value for slot, value in values.items() if value != "dontcare"}


def _value(domain: str, name: str, given: Any) -> str:
    column = goal_name(domain, name.replace("_", " "))
    text = f"{given:g}" if isinstance(given, float) else str(given)
    if not isinstance(given, str | int | float) or len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"{name} takes one short value, not {brief(given)}.")
    value = read_value(domain, column, text)
    if column in COUNT_SLOTS:
        if value is not None and value.isdecimal() and 1 <= int(value) <= _MAX_COUNT:
            return value
        raise InputError(f"{name} is a number from 1 to {_MAX_COUNT}, not {brief(given)}.")
    if value is not None or column in _OPEN_SLOTS:
        return value or text
    if column in TIME_SLOTS:
        raise InputError(f"{name} is a time such as 17:30, not {brief(given)}.")
    if column == "trainID":
        raise InputError(f"There is no train {brief(given)}. Use find_train first.")
    choices = ", ".join(sorted(known_values(domain, column).values()))
    raise InputError(f"{name} is one of {choices}; not {brief(given)}.")
