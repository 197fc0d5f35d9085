"""Habits that cost a system no score, and that a person would mind.

They are read off the observations before and after a turn, so training can charge for them too.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain.goals import Goal
from multiwoz_gym.domain.schema import BOUNDS
from multiwoz_gym.domain.world import World

MANY_QUESTIONS = 3
CONTACTS = ("phone", "postcode")
COUNTED = (
    *("many_questions", "unasked_contacts", "offers", "untold_bounds", "bookings"),
    *("early_bookings", "rides", "late_ride_questions", "unasked_ends", "early_answers"),
    *("unchecked_echoes", "nagging", "stalled_bookings", "refused_bookings"),
)
"""What `HabitCounter` counts in each turn."""


class HabitCounter:
    """Follows a batch of dialogues, and counts the system's habits turn by turn.

    Its arrays have a row for each slot or each domain, and a column for each dialogue.
    """

    def __init__(self, world: World, size: int) -> None:
        domains = list(world.domains.values())
        self._slots = slots = [(domain, slot) for domain in domains for slot in domain.slots]
        bit_of = {name: bit for bit, name in enumerate(world.observation_names)}

        def bits(*forms: str) -> NDArray[np.intp]:
            # A slot that lacks such an entry gets the last one, which `count` clears.
            each = [[form.format(d.name, s.name) for d, s in slots] for form in forms]
            return np.array([[bit_of.get(name, -1) for name in row] for row in each])

        def marked(test: Any) -> NDArray[np.bool_]:
            return np.array([[bool(test(domain, slot))] for domain, slot in slots])

        telling = ("inform", "recommend", "offerbook", "select")
        self._before = bits("user:{}-inform-{}-1", "user:{}-request-{}-?", "filled:{}-{}")
        self._no_match = bits("matches:{}-0")[0]
        self._told = bits(*(f"system:{{}}-{intent}-{{}}-1" for intent in telling))
        self._asked = bits("system:{}-request-{}-?")[0]
        self._refused = bits("system:{}-nobook-{}-1")[0]
        self._booked = [bit_of.get(f"system:{d.name}-book-{d.no_slot}-none", -1) for d in domains]
        self._questions = [
            bit
            for bit, feature in enumerate(world.features)
            if (feature.section, feature.intent) == ("system", "request")
        ]
        self._members = np.array([[d is own for d, _ in slots] for own in domains], np.float32)
        twins = [[d is not own and s.key == slot.key for d, s in slots] for own, slot in slots]
        self._twins = np.array(twins, np.float32) * marked(lambda d, s: s.role == "search")
        self._owners = self._members.argmax(axis=0)
        self._is_ride = np.array([[domain.ride is not None] for domain in domains])
        self._is_contact = marked(lambda d, s: s.key in CONTACTS and not d.ride)
        self._is_name = marked(lambda d, s: s.role == "name" or s.key == d.also_named_by)
        self._is_wish = marked(lambda d, s: s.role != "booking")
        self._is_bound = marked(lambda d, s: s.role in BOUNDS)
        self._is_required = marked(lambda d, s: s.role != "booking" and s.key in d.required)
        self._is_car = marked(lambda d, s: d.ride and s.role == "detail")
        self._is_end = marked(lambda d, s: s.key in (d.ride or ()))
        self._was_told, self._was_asked, self._open_ends = np.zeros((3, len(slots), size), np.bool_)
        self._was_sent = np.zeros((len(domains), size), np.bool_)

    def restart(self, dialogues: Any) -> None:
        """Forget what was said in some of the dialogues."""
        for memory in (self._was_told, self._was_asked, self._open_ends, self._was_sent):
            memory[:, dialogues] = False

    def count(
        self, before: NDArray[Any], after: NDArray[Any], dialogues: Any = slice(None)
    ) -> dict[str, NDArray[Any]]:
        """Return each of `COUNTED` for one turn of some dialogues, given their observations."""
        seen, said = (np.ascontiguousarray((each != 0).T) for each in (before, after))
        seen[-1] = said[-1] = False
        (given, wanted, filled), told = seen[self._before], said[self._told].any(axis=0)
        asked, booked = said[self._asked], said[self._booked]

        is_new_search = self._any(given & self._is_wish)[self._owners]
        was_told = self._was_told[:, dialogues] & ~is_new_search
        offers = self._any(told & self._is_name) & ~self._any(was_told & self._is_name)
        offers &= self._any(filled & self._is_bound)
        self._was_told[:, dialogues] = was_told | told

        sends = (self._any(told & self._is_car) | booked) & self._is_ride
        rides = sends & ~self._was_sent[:, dialogues]
        open_ends = rides[self._owners] & self._is_end & ~filled
        unasked_ends = open_ends & ~self._was_asked[:, dialogues]
        self._open_ends[:, dialogues] |= open_ends
        self._was_sent[:, dialogues] |= sends
        self._was_asked[:, dialogues] |= asked

        # The user may have said "the same", which matches nothing until it is asked for again.
        echoes = given & seen[self._no_match] & ~seen[self._asked]
        echoes &= self._twins @ filled.astype(np.float32) > 0

        bookings, is_detail = booked & ~self._is_ride, ~self._is_wish
        lacks_details = self._any(is_detail & ~filled)
        found = (
            said[self._questions].sum(axis=0, keepdims=True) >= MANY_QUESTIONS,
            told & self._is_contact & ~wanted,
            offers,
            offers & self._any(filled & self._is_bound & ~told & ~was_told),
            bookings,
            bookings & lacks_details,
            rides,
            self._was_sent[:, dialogues] & self._any(asked),
            self._any(unasked_ends),
            self._any(self._is_required & ~filled) & self._any(told & ~filled),
            echoes & ~asked,
            self._any(asked & seen[self._asked]) & self._any(wanted) & ~self._any(given),
            self._any(given & is_detail) & lacks_details & ~self._any(asked),
            bookings & self._any(said[self._refused]),
        )
        return {name: each.sum(0, np.int16) for name, each in zip(COUNTED, found, strict=True)}

    def with_open_ends(self) -> list[int]:
        """Return the dialogues whose ride was sent before both of its ends were said."""
        return np.flatnonzero(self._open_ends.any(axis=0)).tolist()

    def lacked_an_end(self, dialogue: int, goal: Goal) -> bool:
        """Return whether a dialogue's ride was sent before an end that its goal gives was said."""
        ends = (self._slots[at] for at in np.flatnonzero(self._open_ends[:, dialogue]))
        return any(slot.key in goal.get(domain.name, {}).get("info", ()) for domain, slot in ends)

    def _any(self, slots: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return self._members @ slots.astype(np.float32) > 0
