"""Tell a person what a search found: counts, offers, lists and answers."""

from collections import Counter
from collections.abc import Sequence

from multiwoz_agents.language.chat import wording
from multiwoz_agents.language.chat.reading import Reading
from multiwoz_agents.language.chat.search import ENDS, TIME_SLOTS, Search, cell, pounds
from multiwoz_agents.language.chat.wording import Question, joined, title
from multiwoz_gym import ActName
from multiwoz_gym.cambridge.database import TABLES, column_values
from multiwoz_gym.domain.world import Entity

_LIST_LENGTH = 5
_MAX_VOLUNTEERED = 2
_MAX_NARROWING_QUESTIONS = 2
_FIRST_QUESTIONS = {
    "restaurant": ("food", "area"),
    "hotel": ("area", "price range"),
    "attraction": ("type",),
}
_DETAILS = ("address", "phone", "postcode", "entrance fee", "price", "duration")
_ENUMERABLE = {
    "restaurant": ("food", "area", "price range"),
    "hotel": ("type", "area", "price range"),
    "attraction": ("type", "area"),
}
_COST = {"hotel": "price range", "attraction": "entrance fee", "train": "price"}
_MAX_VALUES = 12
_IN_DESCRIPTION = ("name", "train id", *TIME_SLOTS, "food", "type", "area", "stars")


class Offers:
    """One turn's answer about a search.

    :param search: The state of the domain, which is changed in place.
    :param reading: What the person just said of it.
    :param chosen: The agent's acts. They decide what is asked, listed and told unasked.
    :param said: The sentences of the reply so far, which are added to.
    """

    def __init__(
        self, search: Search, reading: Reading, chosen: Sequence[ActName], said: list[str]
    ) -> None:
        self._search, self._reading, self._chosen, self._said = search, reading, chosen, said
        self._domain, self._signals = search.domain, reading.signals
        self._is_named = len(reading.wishes.get("name") or reading.wishes.get("train id", ())) == 1

    def make(self, changed: bool) -> Question | None:
        """Say what was found, and return the question that must be answered before any booking.

        :param changed: Whether the person just changed what is searched for.
        """
        search, before = self._search, self._search.focus
        search.owed = list(dict.fromkeys([*search.owed, *self._reading.questions]))
        if self._domain in ("hospital", "police"):
            self._tell_of_service()
            return None
        if self._domain == "train" and (question := self._complete_train_search()):
            return question
        if "list" in self._signals and (
            slots := set(search.owed) & set(_ENUMERABLE.get(self._domain, ()))
        ):
            search.owed = []
            return self._offer_values(min(slots))
        matches = search.matches()
        rows = matches or search.nearest()
        is_miss = not matches and (changed or not before)
        is_narrowed = changed and any(map(self._reading.wishes.get, search.latest))
        is_exact = (
            bool(self._reading.wishes.get("name"))
            or self._is_named
            or any(row.get("leaveAt") == search.value("leave at") for row in search.listed)
        )
        if is_miss or "count" in self._signals or (is_narrowed and not (before or is_exact)):
            self._said.append(wording.found(search, len(matches)))
        if not rows:
            return self._ask_again()
        if question := self._choose_focus(rows, is_miss):
            return question

        row = search.focus
        assert row is not None
        is_new = row != before or is_miss
        if is_new or "describe" in self._signals:
            self._introduce(row, len(search.matches()), is_exact or self._reading.pick is not None)
        elif is_narrowed and not self._is_named:
            self._said.append(
                f"{wording.capital(wording.name_of(self._domain, row))} fits that too."
            )
        self._answer(row)
        if is_new and not search.wants_booking:
            self._name_others(row, matches)
        if is_new and not matches and self._reading.pick is None:
            return Question("closest", self._domain, "Would that do?")
        return None

    def _choose_focus(self, rows: list[Entity], is_miss: bool) -> Question | None:
        """Settle what "it" means from now on, or return the question that must come first."""
        search, pick = self._search, self._reading.pick
        is_unsettled = "name" in search.owed
        if pick is not None:
            options = search.listed or (search.offered if len(search.offered) > 1 else rows)
            search.focus = options[max(min(pick, len(options) - 1), -len(options))]
            search.settle_for_focus()
        elif self._domain == "train" and self._step_through_timetable():
            pass
        elif search.focus and (train := self._earlier_offer_named_by_time()):
            search.focus = train
        elif len(rows) > 1 and len(self._reading.wishes.get("name", ())) > 1:
            return self._list(rows)
        elif "fastest" in self._signals and self._domain == "train":
            search.focus = min(rows, key=lambda train: int(train["duration"].split()[0]))
        elif "cheapest" in self._signals:
            search.focus = min(rows, key=pounds)
            search.owed += [
                slot for slot in [_COST.get(self._domain)] if slot and slot not in search.owed
            ]
        elif len(rows) > 1 and ("list" in self._signals or (is_unsettled and not search.focus)):
            return self._list(rows)
        elif search.focus and self._signals & {"other", "list"} and not self._is_named:
            return self._move_on(rows)
        elif not search.focus:
            if not is_miss and (question := self._narrow(rows)):
                return question
            shown = [row for row in rows if row in search.listed and self._domain != "train"]
            shown = [row for row in shown if row["name"] not in search.refused]
            search.focus = (shown or rows)[0]
        return None

    def _earlier_offer_named_by_time(self) -> Entity | None:
        """Going back to "the 9:00" changes no wish if the search began at that time."""
        times = self._reading.wishes.get("leave at", ())
        fitting = self._search.matches() if times else []
        offered = (row for row in self._search.offered if row in fitting)
        return next((row for row in offered if row.get("leaveAt") in times), None)

    def _move_on(self, rows: list[Entity]) -> Question | None:
        search = self._search
        if "name" in search.wishes and len(rows) == 1:
            del search.wishes["name"]
            kinds = [slot for slot in ("food", "type") if cell(self._domain, rows[0], slot)]
            search.wishes.setdefault(kinds[0], (cell(self._domain, rows[0], kinds[0]),))
            rows = search.matches()
        if unseen := [row for row in rows if row not in search.seen and row != search.focus]:
            search.focus = unseen[0]
            return None
        if len(rows) > 1:
            self._said.append("I have no others.")
            return self._list(rows)
        self._said.append("That is the only one.")
        return wording.what_to_change(self._domain)

    def _introduce(self, row: Entity, matches: int, was_chosen: bool) -> None:
        search = self._search
        search.seen.append(row)
        search.offered.append(row)
        search.listed = search.listed if row in search.listed else []
        if was_chosen or "describe" in self._signals:
            opening = "That is"
        else:
            opening = {0: "The closest is", 1: "It is"}.get(matches, "I suggest")
        # The read-back of a train says all of this.
        is_read_back = (
            self._domain == "train" and search.wants_booking and search.value("book people")
        )
        if search.owed or not (is_read_back and matches):
            self._said.append(f"{opening} {wording.described(self._domain, row)}.")
        known = [slot for slot in (*_IN_DESCRIPTION, *_DETAILS) if cell(self._domain, row, slot)]
        search.owed = [slot for slot in search.owed if slot not in known or slot in _DETAILS]
        if "describe" in self._signals:
            search.owed += [slot for slot in known if slot in _DETAILS]

    def _answer(self, row: Entity) -> None:
        """Answer the open questions, and add the details that the agent chose to tell."""
        search = self._search
        told = [act.slot for act in self._chosen if act.number == "1" and act.slot in _DETAILS]
        volunteered = [
            slot
            for slot in told
            if cell(self._domain, row, slot)
            and slot not in search.owed
            and (row["Ref"], slot) not in search.told
        ]
        for slot in [*search.owed, *volunteered[:_MAX_VOLUNTEERED]]:
            self._said.append(wording.fact(self._domain, row, slot, search.value("book people")))
            search.told.add((row["Ref"], slot))
        search.owed = []

    def _name_others(self, row: Entity, matches: list[Entity]) -> None:
        """Name as many more places as the agent chose to."""
        search = self._search
        numbers = [
            int(act.number) for act in self._chosen if act.slot == "name" and act.number.isdigit()
        ]
        others = [other for other in matches if other != row][: max(numbers, default=1) - 1]
        if others and search.seen == [row]:
            search.listed = [row, *others]
            names = joined((wording.briefly(search, other) for other in others), "or")
            self._said.append(f"You could also try {names}.")

    def _list(self, rows: list[Entity]) -> Question:
        search = self._search
        unseen = (
            rows if len(rows) <= _LIST_LENGTH else [row for row in rows if row not in search.seen]
        )
        search.listed = (unseen or rows)[:_LIST_LENGTH]
        count = f"{len(search.listed)}{' more' * bool(search.seen and unseen)} of the {len(rows)}"
        opening = f"Here {'is' if len(search.listed) == 1 else 'are'} {count}:"
        names = joined(wording.briefly(search, row) for row in search.listed)
        self._said.append(f"{'They are' if search.listed == rows else opening} {names}.")
        search.seen += search.listed
        search.owed = [slot for slot in search.owed if slot != "name"]
        if search.owed and search.listed == rows:
            for row in rows:
                facts = " ".join(wording.fact(self._domain, row, slot) for slot in search.owed)
                self._said.append(f"{wording.capital(wording.name_of(self._domain, row))}: {facts}")
            search.owed = []
        return Question("which", self._domain, "Which one would you like?", ("choice",))

    def _narrow(self, matches: list[Entity]) -> Question | None:
        """Return a question that narrows the search, if one should come before an offer."""
        search = self._search
        if len(matches) == 1 or self._domain == "train":
            return None
        if not search.asked and search.wishes.keys() <= set(search.booking_slots):
            return self._ask(_FIRST_QUESTIONS[self._domain])
        slots = [
            act.slot
            for act in self._chosen
            if act.intent in ("request", "select")
            and act.slot in set(wording.SEARCH_SLOTS) - search.wishes.keys() - search.asked
            and len({cell(self._domain, row, act.slot) for row in matches}) > 1
        ]
        leaves_it_to_us = "recommend" in self._signals or () in self._reading.wishes.values()
        is_patient = not (search.owed or search.wants_booking or leaves_it_to_us)
        if slots and is_patient and len(search.asked) < _MAX_NARROWING_QUESTIONS:
            return self._ask(slots[:1])
        return None

    def _ask(self, slots: Sequence[str]) -> Question:
        self._search.asked.update(slots)
        return wording.question(self._domain, slots)

    def _ask_again(self) -> Question:
        """With nothing even close, say what there is."""
        slot = {"restaurant": "food", "attraction": "type"}.get(self._domain, "day")
        self._search.wishes.pop(slot, None)
        self._search.wishes.pop("train id", None)
        return self._ask([slot]) if slot == "day" else self._offer_values(slot)

    def _offer_values(self, slot: str) -> Question:
        """Say which values of a slot the other wishes leave, the commonest first."""
        others = {name: values for name, values in self._search.wishes.items() if name != slot}
        rows = Search(self._domain, others).matches() or TABLES[self._domain]
        counts = Counter(filter(None, (cell(self._domain, row, slot) for row in rows)))
        values = [wording.adjective(slot, value) for value, _ in counts.most_common(_MAX_VALUES)]
        if values:
            opening = "The choices include" if len(counts) > _MAX_VALUES else "You can choose"
            self._said.append(f"{opening} {joined(values, 'or')}.")
        return self._ask([slot])

    def _complete_train_search(self) -> Question | None:
        search = self._search
        self._check_route()
        missing = search.unknown_essentials
        is_timed = {*TIME_SLOTS, "train id"} & {*search.wishes, *search.asked}
        if not missing and (
            is_timed or search.focus or self._signals & {"earliest", "latest", "list"}
        ):
            return None
        if set(missing).isdisjoint(ENDS) and (trains := search.matches()):
            if not missing:
                first, last = trains[0]["leaveAt"], trains[-1]["leaveAt"]
                self._said += [
                    wording.found(search, len(trains)),
                    f"They leave between {first} and {last}.",
                ]
            for slot in ("price", "duration"):
                if (
                    slot in search.owed
                    and len({cell("train", train, slot) for train in trains}) == 1
                ):
                    self._said.append(wording.fact("train", trains[0], slot))
                    search.owed.remove(slot)
        return self._ask(missing or ["leave at"])

    def _check_route(self) -> None:
        """Refuse and forget the ends that no train connects."""
        search, stations = self._search, column_values("train", "departure")
        for end in ENDS:
            if search.value(end) not in ("", *stations):
                others = joined(title(name) for name in sorted(stations) if name != "cambridge")
                self._said.append(
                    f"Sorry, I have no trains for {title(search.wishes.pop(end)[0])}."
                )
                self._said.append(f"From Cambridge there are trains to and from {others}.")
        ends = [search.value(end) for end in ENDS]
        if all(ends) and ends.count("cambridge") != 1:
            self._said.append("Sorry, each train runs between Cambridge and one other station.")
            for end in ENDS:
                del search.wishes[end]

    def _step_through_timetable(self) -> bool:
        """Move the focus for "earlier", "later", "the first" or "the last", if one was said."""
        search = self._search
        now = search.focus["leaveAt"] if search.focus else ""
        steps = self._signals & {"earliest", "latest", *(("earlier", "later") if now else ())}
        if not steps or (self._reading.bounds and steps & {"earlier", "later"}):
            return False
        day = Search(
            "train", {slot: search.wishes.get(slot, ()) for slot in (*ENDS, "day")}
        ).matches()
        fitting = sorted(search.matches(), key=lambda train: train["leaveAt"]) or day
        options = {
            "earliest": fitting[:1] if self._reading.bounds else day[:1],
            "latest": fitting[-1:],
            "earlier": [train for train in day if train["leaveAt"] < now][-1:],
            "later": [train for train in day if train["leaveAt"] > now][:1],
        }[step := min(steps)]
        if options:
            search.focus = options[0]
            search.settle_for_focus()
        else:
            self._said.append(f"There is no {step} train that day.")
        return True

    def _tell_of_service(self) -> None:
        search, owner = self._search, ""
        if self._domain == "hospital":
            search.wishes["department"] = search.wishes.get("department") or (
                "emergency department",
            )
            owner = f" of its {search.value('department')}"
        search.focus, search.owed = search.matches()[0], []
        name, address, postcode, phone = (
            search.focus.get(key, "The hospital")
            for key in ("name", "address", "postcode", "phone")
        )
        self._said += [
            f"{name} is at {address}, {postcode.upper()}.",
            f"The phone number{owner} is {phone}.",
        ]
