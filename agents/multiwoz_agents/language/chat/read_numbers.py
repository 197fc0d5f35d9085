"""Read the days, counts and times of a request, and what each is for."""

import datetime
import re

from multiwoz_agents.language.chat.lexicon import DAYS, MONTHS
from multiwoz_agents.language.chat.reading import Reading, Situation
from multiwoz_agents.language.chat.routing import Request
from multiwoz_agents.language.chat.search import TIME_SLOTS, clock, minutes
from multiwoz_agents.language.chat.spotting import Clause, Spot, holds
from multiwoz_gym.cambridge.database import query

MAX_COUNT = 50
"""The most people or nights that a booking may be for."""
_HALF_DAY = 12 * 60
_TO_BOARD = 15
_COUNTS = ("book people", "book stay")
_NUMBERED_SLOTS = {
    "restaurant": ("book people", "book time"),
    "hotel": _COUNTS,
    "train": ("book people", "leave at"),
    "taxi": ("leave at",),
}
_USUAL_BOUNDS = {"leave at": "after", "arrive by": "before"}
_STATED_BOUNDS = {
    "around|about|roughly": "around",
    "after": "after",
    "before|by|later than": "before",
}
_PARTS_OF_DAY = {
    "early(?: in the)? morning|morning,? early": "06:00",
    "morning": "08:00",
    "lunch ?time": "12:00",
    "afternoon": "13:00",
    "evening|tonight|night": "17:00",
}

_ROOMS = {"a single|single room": "1", "a (?:double|twin)|(?:double|twin) room": "2"}
_DAY_STEPS = {
    1: "(?:next|following) (?:day|morning)|(?:day|night) (?:after|later)",
    -1: "previous day|(?:day|night) (?:before|earlier)",
}
_CLOSING = "all|everything|help|needed|are you|thats it|address|number"
_CHECK_OUT = (
    r"(?:to|until|till|til|through|thru|(?:(?:check\w* ?)?out|leav\w+|depart\w*)(?: on)?|-"
    r"|\w+day)(?: the)?"
)
_AS_WELL = "(?:night )?(?:as well|too|also)"
_BEFORE_A_TIME = (
    r"at|by|after|before|until|till|than|leav\w+|depart\w*|arriv\w+"
    r"|be (?:there|(?:at|in)(?: \w+){1,3}) for"
)
_LEAVING = (
    r"leav\w+|depart\w*|pick\w*(?: me| us)? ?up|collect\w*|set(?:ting)? off"
    r"|head(?:ing)? (?:off|out)|out of|land\w*"
)
_ARRIVING = (
    r"arriv\w+|(?:get|gets|getting)(?: me| us)? (?:there|in|into|back|home|to)"
    r"|be (?:there|in|at|back|home)|reach\w*|drop\w*|in time"
    r"|meeting|appointment|flight|plane|interview"
    r"|table|reservation|booking|starts?|there(?= for $| by $)"
)
_VERBS = {"leave at": _LEAVING, "arrive by": r"arriv\w+|expect\w*|meeting|appointment"}
_IN_TIME = (
    r"in time|on time|catch|same time|(?:for|by) (?:then|that time)|(?:by|for|before) (?:the|my"
    r"|our|that) (?:\w+ )?(?:book\w+"
    r"|reserv\w+|time|table|train)"
)
_ON_ARRIVAL = (
    r"when(?: \w+){1,2} (?:gets? in|arrives?)|on arrival|(?:meet|off) (?:the|my|our) train"
)
_AMOUNT = r"(\d+) (h|min)\w*"
_MORNING, _AFTER_NOON = (
    "morning|(?<!i )am|breakfast|brunch",
    "afternoon|evening|tonight|night|pm|dinner",
)


def read_numbers(request: Request, reading: Reading, situation: Situation) -> None:
    """Add days, counts and times to what was read of a request.

    :param request: The clauses about one domain.
    :param reading: What was read so far. It is changed in place.
    :param situation: The state of the chat.
    """
    if request.domain in _NUMBERED_SLOTS:
        reader = _NumberReader(request, reading, situation)
        if request.domain != "taxi" and "open hours" not in reading.questions:
            reader.read_days()
        reader.read_counts_and_times()
    reading.redo = [slot for slot in reading.redo if slot not in reading.wishes]
    if reading.bounds and not request.has("when|what time"):
        reading.questions = [slot for slot in reading.questions if slot not in TIME_SLOTS]


class _NumberReader:
    def __init__(self, request: Request, reading: Reading, situation: Situation) -> None:
        self._request, self._reading, self._situation = request, reading, situation
        self._domain, self._wishes, self._search = request.domain, reading.wishes, situation.search

    def _is_withdrawn(self, spot: Spot) -> bool:
        """Whether it is the old value of "not 7" or of "change it from 7 to 8"."""
        is_old = spot.follows("from") and spot.precedes(r"to (?:\d+|\w+day)")
        return spot.is_negated or (is_old and "change" in self._reading.signals)

    def read_days(self) -> None:
        spots = [
            spot
            for clause in self._request.clauses
            for spot in clause.of_kind("day")
            if not (self._is_withdrawn(spot) or (spot.words == "today" and clause.has(_CLOSING)))
        ]
        # In "we arrive tomorrow, so Friday" the name of the day is the surer.
        spots = [spot for spot in spots if spot.words in DAYS] or spots
        slot = "day" if self._domain == "train" else "book day"
        for step, words in _DAY_STEPS.items():
            if not spots and self._search.value(slot) and self._request.has(words):
                self._wishes[slot] = (DAYS[(DAYS.index(self._search.value(slot)) + step) % 7],)
                self._reading.signals -= {"earlier", "later"}
        if self._domain != "hotel":
            for spot in spots[-1:]:
                self._wishes[slot] = (DAYS[self._day(spot)],)
            return
        is_range = len(spots) > 1
        booked = [self._search.value(slot) for slot in ("book day", "book stay")]
        if len(spots) == 1 and all(booked) and spots[0].precedes(_AS_WELL):
            self._add_night(self._day(spots[0]), DAYS.index(booked[0]), int(booked[1]))
            return
        ends = [
            spot
            for spot in spots
            if spot.follows(_CHECK_OUT) and (is_range or not spot.follows("to"))
        ]
        starts = [spot for spot in spots if spot not in ends]
        is_run = len(starts) > 1 and starts[-1].follows("and")
        if starts:
            self._wishes["book day"] = (DAYS[self._day(starts[0 if is_run else -1])],)
        if len(spots) == 1 and not self._search.value("book stay") and _is_one_night(spots[0]):
            self._wishes["book stay"] = ("1",)
        first = self._wishes.get("book day") or self._search.wishes.get("book day")
        if first and (ends or is_run):
            last = self._day(ends[-1]) if ends else self._day(starts[-1]) + 1
            self._wishes["book stay"] = (str((last - DAYS.index(first[0])) % 7 or 7),)

    def _add_night(self, day: int, first: int, nights: int) -> None:
        """Lengthen a stay so that it takes in a night just before it, or one after it."""
        is_before = (first - day) % 7 == 1
        self._wishes["book day"] = (DAYS[day if is_before else first],)
        self._wishes["book stay"] = (str(nights + 1 if is_before else (day - first) % 7 + 1),)

    def _day(self, spot: Spot) -> int:
        if spot.words in DAYS:
            return DAYS.index(spot.words)
        today = self._situation.today
        if number := re.search(r"\d+", spot.words):
            for ahead in range(366):
                date = today + datetime.timedelta(ahead)
                months = [month for month in MONTHS if month in spot.words] or MONTHS
                if date.day == int(number[0]) and MONTHS[date.month - 1] in months:
                    return date.weekday()
        return (today.weekday() + ("tomorrow" in spot.words) + ("after" in spot.words)) % 7

    def read_counts_and_times(self) -> None:
        for spot in self._request.of_kind("people", "stay"):
            is_implied = "day" in spot.words and len(self._request.of_kind("day")) > 1
            is_implied |= spot.kind == "stay" and any(
                day.precedes(_AS_WELL) for day in self._request.of_kind("day")
            )
            if not (self._is_withdrawn(spot) or is_implied):
                self._count(f"book {spot.kind}", spot, int(spot.value[0]))
        if self._domain == "hotel" and not (
            self._search.value("book people") or self._reading.questions
        ):
            for room, people in _ROOMS.items():
                if self._request.has(room):
                    self._wishes.setdefault("book people", (people,))
        asks_count = not set(_COUNTS).isdisjoint(self._situation.asked[:1])
        bare = []
        for clause in self._request.clauses:
            for spot in clause.of_kind("time", "number"):
                if self._is_withdrawn(spot) or spot.follows("number|option|#"):
                    continue
                is_rough = spot.follows("around|say|(?<!how )(?<!what )about") and not asks_count
                if spot.kind == "time" or is_rough or spot.follows(_BEFORE_A_TIME):
                    self._time(spot)
                else:
                    bare.append((clause, spot))
        for clause, spot in bare:
            self._bare_number(clause, spot)
        if self._domain != "hotel" and not any(map(self._wishes.get, (*TIME_SLOTS, "book time"))):
            self._time_without_digits()
        elif self._wishes.get("arrive by"):
            self._allow_margin(0)

    def _allow_margin(self, usual: int) -> None:
        """Bring the arrival forward for "my flight is at 3, so 2 hours before"."""
        text = ", ".join(clause.text for clause in self._request.clauses)
        margin = re.search(rf"{_AMOUNT} (?:before|early|ahead|to spare)", text)
        time = minutes(self._wishes["arrive by"][0]) - (_length(margin) if margin else usual)
        self._wishes["arrive by"] = (clock(time),)

    def _count(self, slot: str, spot: Spot, count: int) -> None:
        if holds("more|extra|fewer|less", spot.words) or spot.follows(r"add|extend(?: \w+)* by"):
            so_far = self._wishes.get(slot) or self._search.wishes.get(slot) or ("0",)
            count = int(so_far[0]) + (-count if holds("fewer|less", spot.words) else count)
        if slot in self._search.booking_slots:
            if 0 < count <= MAX_COUNT:
                self._wishes[slot] = (str(count),)
            else:
                self._reading.redo.append(slot)

    def _bare_number(self, clause: Clause, spot: Spot) -> None:
        """Give a number without a unit to the slot that it must be for, or leave it in doubt."""
        search, asked = self._search, self._situation.asked
        is_timed = any(map(self._wishes.get, TIME_SLOTS))
        free = [slot for slot in _NUMBERED_SLOTS[self._domain] if not self._wishes.get(slot)]
        free = [slot for slot in free if not (slot == "leave at" and is_timed)]
        if (
            "choice" in asked
            and clause.is_short
            and 0 < spot.value <= len(search.listed)
            and not spot.follows("for")
        ):
            self._reading.pick = spot.value - 1
        elif "stars" in asked and spot.value <= 5:
            self._wishes["stars"] = (str(spot.value),)
        elif self._is_repeated(spot) or spot.follows("(?:taxi|cab) for"):
            return
        elif slot := self._slot_for(clause, spot, free):
            self._count(slot, spot, spot.value) if slot in _COUNTS else self._time(spot)
        elif len(free) > 1 and spot.value <= MAX_COUNT and self._is_meant(clause):
            self._reading.doubt = spot.value

    def _is_repeated(self, spot: Spot) -> bool:
        """Whether it is the 6 of "two more, so make it 6", or the 7 of "7 is tight, so 7:30"."""
        if spot.follows("makes? (?:it|that)|so") and (str(spot.value),) in self._wishes.values():
            return True
        old = [
            self._search.value(slot) for slot in (*TIME_SLOTS, "book time") if slot in self._wishes
        ]
        hours = {minutes(time) // 60 % 12 for time in old if time}
        return spot.value in hours and not spot.follows("for")

    def _is_meant(self, clause: Clause) -> bool:
        """Whether a number in a clause is likely to be for us, and not part of a story."""
        is_correction = "change" in {*self._reading.signals, *self._situation.asked}
        return is_correction or len(clause.text.split()) < 7

    def _slot_for(self, clause: Clause, spot: Spot, free: list[str]) -> str:
        search = self._search
        asked = [slot for slot in self._situation.asked if slot in free]
        withdrawn = filter(
            self._is_withdrawn, self._request.of_kind("number", "time", "people", "stay")
        )
        old = {int(re.findall(r"\d+", other.words)[0]) % 12 for other in withdrawn}
        held = {slot: int(search.value(slot).split(":")[0]) for slot in free if search.value(slot)}
        words = {"book people": "people|tickets|us", "book stay": "nights|stay"}
        candidates = [
            *(slot for slot in held if held[slot] % 12 in old),
            *(slot for slot in free if clause.has(words.get(slot, "time"))),
            *["book people"] * (spot.follows("for") and ("book people" in asked or not asked)),
            *asked,
        ]
        if self._is_meant(clause):
            empty = [slot for slot in free if slot not in held]
            candidates += [slot for slot in held if held[slot] == spot.value]
            candidates += ["book people"] * (self._domain == "train" and bool(search.focus))
            candidates += [slots[0] for slots in (empty, free) if len(slots) == 1]
        return next((slot for slot in candidates if slot in free), "")

    def _time(self, spot: Spot) -> None:
        if self._domain == "hotel":
            return
        slot = "book time" if self._domain == "restaurant" else self._time_slot(spot)
        hours, _, rest = spot.words.partition(":")
        if int(hours) > 24 or int(rest[:2] or 0) > 59:
            self._reading.redo += [slot] * bool(rest)
            return
        time = int(hours) * 60 + int(rest[:2] or 0)
        if rest[2:] and int(hours) <= 12:
            time = time % _HALF_DAY + _HALF_DAY * (rest[2:] == "pm")
        elif 0 < int(hours) < 12 and (hours[0] != "0" or slot == "book time"):
            time += _HALF_DAY * self._is_after_noon(time)
        if not (spot.follows(r"between \S+ and|\d\S* or") and self._wishes.get(slot)):
            stated = [bound for words, bound in _STATED_BOUNDS.items() if spot.follows(words)]
            self._set_time(slot, time, "" if _is_not_before(spot) else "".join(stated[:1]))

    def _set_time(self, slot: str, time: int, bound: str = "") -> None:
        if self._domain == "taxi":
            # In "our table is at 7, so pick us up at 6:30" only the second is the taxi's.
            if slot == "arrive by" and self._wishes.get("leave at"):
                return
            self._wishes.pop("arrive by", None)
        self._wishes[slot] = (clock(time),)
        if self._domain == "train":
            self._reading.bounds[slot] = bound or _USUAL_BOUNDS[slot]

    def _time_slot(self, spot: Spot) -> str:
        """Return whether a time is for leaving or for arriving."""
        words = re.split(r"\d", spot.before)[-1]
        verb = [None, *re.finditer(rf"\b(?:({_LEAVING})|({_ARRIVING}))\b", words)][-1]
        slot = TIME_SLOTS[bool(verb[2])] if verb else ""
        is_close = verb and not holds(r"to|for|\w+day", words[verb.end() :])
        if spot.precedes("arrival|arrive$"):
            return "arrive by"
        if _is_not_before(spot):
            return "leave at"
        if spot.follows("by|before|later than"):
            return slot if is_close else "arrive by"
        if spot.follows("after|from"):
            return (
                slot
                if verb and is_close and holds(r"arriv\w+|gets? in|getting in", verb[0])
                else "leave at"
            )
        is_a_train = spot.follows("the") or "choice" in self._situation.asked
        earlier = [slot for slot in TIME_SLOTS if self._search.value(slot) and not is_a_train]
        said = [slot for slot, verbs in _VERBS.items() if self._request.has(verbs)]
        return slot or [*said * (len(said) == 1), *earlier, "leave at"][0]

    def _is_after_noon(self, time: int) -> bool:
        """Return whether an hour that was given without "am" or "pm" is in the second half."""
        if self._request.has(_MORNING) or self._request.has(_AFTER_NOON):
            return not self._request.has(_MORNING)
        if self._domain == "restaurant":
            return time < 11 * 60
        search, others = self._search, self._situation.others
        known = [search.value(slot) for slot in TIME_SLOTS]
        known += [row["leaveAt"] for row in (search.focus, *search.listed) if row]
        if self._domain == "taxi":
            known += [
                other.value("book time") or (other.focus or {}).get("leaveAt", "")
                for other in others
            ]
        for other in filter(None, known):
            for is_after in (False, True):
                if abs(time + _HALF_DAY * is_after - minutes(other)) < 4 * 60:
                    return is_after
        goal = next(iter(self._wishes.get("destination", ())), search.value("destination"))
        if goal and query("restaurant", {"name": goal}):
            return time < 11 * 60
        return time < (7 if self._domain == "train" else 8) * 60 and not self._request.has("early")

    def _time_without_digits(self) -> None:
        """Read "in the evening", "half an hour later" and "in time for dinner"."""
        request, signals = self._request, self._reading.signals
        slots = [slot for slot in (*TIME_SLOTS, "book time") if self._search.value(slot)]
        old = minutes(self._search.value(slots[0])) if slots else 0
        text = re.sub(r"\bnot (?:in the |at )?\w+", "", ", ".join(c.text for c in request.clauses))
        is_other_half = holds(_MORNING if old >= _HALF_DAY else _AFTER_NOON, text)
        shift = re.search(f"{_AMOUNT} (?:earlier|later|before)", text)
        shift = shift or re.search(
            f"(?:back|forward|delay\\w*|allow|give \\w+)(?: by| it)* {_AMOUNT}", text
        )
        train = self._situation.places.get("train", {})
        if self._domain == "taxi" and train and request.has(_ON_ARRIVAL):
            self._set_time("leave at", minutes(train["arriveBy"]))
        elif self._domain == "taxi" and request.has(_IN_TIME):
            times = [train.get("leaveAt", "")] * request.has("train|station|catch")
            times += [other.value("book time") for other in self._situation.others]
            if time := next(filter(None, times), ""):
                self._set_time("arrive by", minutes(time))
                self._allow_margin(_TO_BOARD * (time == train.get("leaveAt")))
        elif slots and shift:
            length = _length(shift)
            is_earlier = holds("earlier|before|forward", shift[0])
            self._set_time(slots[0], old + (-length if is_earlier else length))
        elif slots and is_other_half and (self._domain == "taxi" or request.has("meant|not|am|pm")):
            self._set_time(slots[0], old + _HALF_DAY)
        elif self._domain == "train" and (is_other_half or not slots or "lunch" in text):
            times = [time for words, time in _PARTS_OF_DAY.items() if holds(words, text)]
            if times and signals.isdisjoint({"earliest", "latest"}):
                self._set_time("leave at", minutes(times[0]))
        elif slots and self._domain != "train" and signals & {"earlier", "later"}:
            self._reading.redo.append(slots[0])


def _length(amount: re.Match[str]) -> int:
    return int(amount[1]) * (60 if amount[2] == "h" else 1)


def _is_not_before(time: Spot) -> bool:
    negated = holds("not|cant|wont|dont", time.before) and time.follows("before|until|till")
    return negated or time.follows("earlier than")


def _is_one_night(day: Spot) -> bool:
    return day.precedes("night only") or (day.precedes("night") and day.follows("for|just|only"))
