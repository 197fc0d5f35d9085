"""The steps of reading that are about days, times, numbers and places."""

import math
import re

from multiwoz_agents.language.chat.lexicon import (
    ADJECTIVES,
    COMMON_WORDS,
    FUNCTION_WORDS,
    PATTERNS,
    SCALES,
    UNITS,
    finds,
    has,
)
from multiwoz_agents.language.chat.reading import Reader, ends_in_negation
from multiwoz_agents.language.chat.spelling import plain
from multiwoz_agents.language.chat.tables import Column
from multiwoz_agents.language.chat.topics import Order, Question, Topic
from multiwoz_gym.domain.values import DAYS, magnitude
from multiwoz_gym.english import listed

MAX_COUNT = 999
_RELATIONS = {"at most": "<at_most>", "less than": "<below>", "at least": "<at_least>"}
_RELATIONS |= {"more than": "<above>", "around": "<around>"}
_OPPOSITES = {"less than": "at least", "more than": "at most"}
_PERIODS = {"early morning": 4 * 60, "morning": 6 * 60, "afternoon": 12 * 60, "evening": 17 * 60}
_MINUTES_TO_BOARD = 15
_SPANS = {"year", "years", "month", "week", "days", "hour", "hours", "minutes"}


def _clock(minutes: float) -> str:
    return f"{int(minutes) // 60 % 24:02}:{int(minutes) % 60:02}"


def _value_in(topic: Topic, column: Column | None) -> str:
    """What a topic has settled for a column."""
    if column is None:
        return ""
    cell = topic.table.cell(topic.focus, column.name) if topic.focus is not None else ""
    return topic.belief().get(column.name, "") if column.is_booking or not cell else cell


class AmountReader(Reader):
    """Reads one clause."""

    def read(self, world_name: str, line: str) -> None:
        """Add the clause to the request. The whole line tells morning from evening."""
        self._read_same()
        if self.table.ride:
            self._read_ends("<street>")
        self.read_comparisons()
        if self.table.days:
            self._read_days()
        if self.table.times:
            self._read_times(line)
        if not (self.is_choosing and has(r"^(?:the )?\d(?: please)?$", self.original)):
            self._read_numbers()
        if self.table.ride:
            self._read_ends(r"[NX]\d+|there|here|home")
            places = [
                t.table.cell(t.focus, t.table.name_slot) for t in self.others if t.focus is not None
            ]
            if has("between (?:them|the 2|both)", self.words) and len(places) > 1:
                self.request.details |= dict(zip(self.table.ride, places[1::-1], strict=True))
            start = "|^" * bool({*self.asked} & {*self.table.route})
            self._read_ends(f"(?:(?<=from )|(?<=to ){start})<any_place>")
        else:
            self.read_values()
        self.read_slots()
        self.read_answer()
        self.read_unknown(world_name)
        self.request.signals |= self.signals

    def _read_same(self) -> None:
        """Read "the same day" and "near there" from the other topics."""
        table, topics = self.table, self.others
        areas = [column for column in table.searched if column.is_about("area|city")]
        for found in self.take("<same>"):
            what, is_near = self.spelled(found[1] or ""), not found[1]
            if has("day|date|night|evening|morning|afternoon", what):
                pairs = [
                    (c, t, t.table.days[0]) for c in table.days[:1] for t in topics if t.table.days
                ]
            elif has("people|group|party|number|amount", what):
                pairs = [
                    (table.party, t, t.table.party) for t in topics if table.party and t.table.party
                ]
            else:
                own = areas if is_near else self.columns(found[1]) if found[1][0] == "S" else []
                token = found[2] or found[3] or ""
                latest = [self.topic, *topics] if self.is_current else topics
                sources = self._referred(token) if re.match("[NX]", token) else latest
                pairs = [
                    (c, t, t.table.columns[c.name])
                    for c in own
                    for t in sources
                    if c.name in t.table.columns
                ]
            values = [(own, value) for own, t, theirs in pairs if (value := _value_in(t, theirs))]
            if values:
                self.give(*values[0])
                self.use(found)
            elif is_near and not self.is_question and not table.ride and not has(r"N\d+", found[0]):
                self.request.unknown.append(self.spelled(found[0]))
                self.use(found)

    def _referred(self, token: str) -> list[Topic]:
        """The entities that a name or a noun may mean, each as a focus."""
        meanings, found = self.mention(token).meanings, list[Topic]()
        for topic in [*self.others, self.topic]:
            table = topic.table
            for meaning in (
                each for each in meanings if each.domain == table.name and not table.ride
            ):
                if (
                    topic.focus is not None
                    and meaning.kind != "S"
                    and (
                        not meaning.slot or table.cell(topic.focus, meaning.slot) in meaning.values
                    )
                ):
                    found.insert(0, topic)
                elif meaning.kind == "N" and len(meaning.values) == 1:
                    rows = table.matches(
                        {meaning.slot: table.columns[meaning.slot].wish(meaning.values)}
                    )
                    found.append(Topic(table, focus=rows[0]))
        return found

    def _read_ends(self, pattern: str) -> None:
        """A ride may go to any place, so words that the world lacks are kept as typed."""
        for found in self.take(pattern):
            column, place = self.end_of_route(found), self.spelled(found[0])
            taken = {**self.topic.details, **self.request.details}
            if re.fullmatch(r"[NX]\d+|t?here", found[0]):
                is_there = found[0].endswith("here")
                topics = self.others if is_there else self._referred(found[0])
                known = [
                    t.table.cell(t.focus, t.table.name_slot)
                    for t in topics
                    if t.focus is not None and t.offered and t.table.domain.searched_by_name
                ]
                known = [name for name in known if not is_there or name not in taken.values()]
                own = [] if is_there else self.mention(found[0]).of(self.table.name, "N")
                names = known[:1] or sorted({name for each in own for name in each.values})
                is_place = has("<before_place>", self.before(found))
                if has("(?:is|are)$", self.before(found)) or not (
                    is_place or own or (is_there and names) or self.asked
                ):
                    continue
                names = (
                    [n for n in names if n == place]
                    or [n for n in names if n.startswith(place)]
                    or names
                )
                if len(names) > 1:
                    shared = set.intersection(*({*plain(name)} - FUNCTION_WORDS for name in names))
                    options = [
                        (
                            "|".join({*plain(name)} - shared - FUNCTION_WORDS),
                            f"{column.preposition} {name}",
                        )
                        for name in names[:3]
                    ]
                    text = f"Do you mean {listed(map(column.words.value, names[:5]), 'or')}?"
                    self.request.doubt = Question(
                        "which", text, (column.name,), options=tuple(options)
                    )
                    self.use(found)
                    continue
                if not names and (
                    is_there
                    or not is_place
                    or any(m.kind != "V" for m in self.mention(found[0]).meanings)
                ):
                    self.use(found)
                    continue
                place = names[0] if names else place
            elif {*place.split()} <= COMMON_WORDS - {"home", "house", "work"} or has(
                "<infinitive>", self.before(found)
            ):
                continue
            self.give(column, place, self.is_negated(found))
            self.use(found)

    def _read_days(self) -> None:
        column, nights = (
            next((c for c in self.asked if c.is_day), self.table.days[0]),
            self.table.nights,
        )
        spelled = {value.lower(): value for value in column.values}
        if nights:
            for found in self.take(r"(<day>)(?: \S+)? (to|through|and|<until>) (<day>)(?: S\d+)?"):
                if not has("chang\\w+|move\\w*", self.words):
                    span = (DAYS.index(found[3]) - DAYS.index(found[1]) - 1) % 7 + 1
                    self.give(nights, str(span + (found[2] == "and")))
                    self.give(column, spelled.get(found[1], found[1]))
                    self.use(found)
            first = self.request.details.get(column.name) or self.topic.details.get(column.name)
            for found in self.take(r"<until> (<day>)|(<day>) \S+ (?:as well|too)"):
                if first:
                    span = DAYS.index(found[1] or found[2]) - DAYS.index(first.lower())
                    self.give(nights, str((span - 1) % 7 + 1 + bool(found[2])))
                    self.signals.discard("more")
                    self.use(found)
        old = self.topic.belief().get(column.name, "").lower()
        for found in self.take("<any_day>"):
            day = found[1]
            if not day and old in DAYS and has("day", self.spelled(found[0])):
                day = DAYS[(DAYS.index(old) + (-1 if found[3] in ("before", "earlier") else 1)) % 7]
                self.request.order = None
            if day:
                self.give(column, spelled.get(day, day), self.is_negated(found))
                self.use(found)

    def _relation(self, found: re.Match[str]) -> str:
        """Whether a number is a bound, and which."""
        before = re.sub(r" [£$€]$", "", self.before(found))
        after = self.original[found.end() :].strip()
        for relation, pattern in (("at most", "or_less"), ("at least", "or_more")):
            if has(rf"^(?:\S+ ){{0,2}}<{pattern}>(?! [£$€\d])", after) and not has(
                r"^(?:\S+ ){0,2}\d", after
            ):
                return relation
        if has("between$", before) or has(r"between \S+(?: \S+){0,2} and$", before):
            return "at least" if before.endswith("between") else "at most"
        relations = dict(_RELATIONS)
        if (than := re.search(r"(\w+) than$", before)) and than[1] in ADJECTIVES:
            signs = ADJECTIVES[than[1]][1]
            is_more = (
                max(signs.items(), key=lambda s: (bool(self.table.on_scale(s[0])), s[1]))[1] > 0
            )
            relations = {"more than" if is_more else "less than": than[0]}
        for relation, pattern in relations.items():
            for words in finds(f"(?:S\\d+ )?{pattern}(?: about| around| an?)?$", before):
                is_negated = ends_in_negation(before[: words.start()].strip())
                return _OPPOSITES.get(relation, relation) if is_negated else relation
        return ""

    def _read_times(self, line: str) -> None:
        table = self.table
        for found in self.take(r"(\d+) (minutes|hours?) (earlier|later)"):
            for column in table.times:
                if old := self.topic.belief().get(column.name):
                    shift = int(found[1]) * (60 if "h" in found[2] else 1)
                    self._time(
                        column, magnitude(old) + shift * (1 if found[3] == "later" else -1), ""
                    )
                    self.request.order = None
                    self.use(found)
        is_asked = any(column.is_time for column in self.asked[:1])
        for found in self.take("<time>"):
            relation, before = self._relation(found), self.before(found)
            is_cued = has("<before_time>", before)
            is_cued |= bool(relation) and not any(
                c.is_numeric and not c.is_time for c in table.searched if c.slot.role != "search"
            )
            is_cued |= has("to$|is$", before) and has("time", self.spelled(before))
            is_cued |= (
                bool(table.route)
                and has("for$", before)
                and has("<arriving>|<appointment>", before)
            )
            if int(found[1]) > 24 or not (
                found[2] or is_cued or (is_asked and not has("for$", before))
            ):
                continue
            column = self._time_column(before, relation)
            minutes = self._minutes(found, column, line)
            if has(r"the$", before) and not column.is_booking:
                relation = "around"
            if relation or not self.is_negated(found):
                self._time(column, minutes, relation)
            self.use(found)
        if (
            table.ride
            and has("<in_time>", self.words)
            and not self.given & {c.name for c in table.times}
        ):
            times = [(t, _value_in(t, t.table.times[0])) for t in self.others if t.table.times]
            for topic, time in [each for each in times if each[1]][:1]:
                early = _MINUTES_TO_BOARD * bool(topic.table.journey)
                self._time(self._time_column("arriving", ""), magnitude(time) - early, "")
        period = next((p for p in _PERIODS if has(p, self.words)), None)
        if (
            period
            and table.journey
            and not self.request.wishes.keys() & {*table.journey}
            and not self.is_check
            and not has("<statement>.* go to", self.words)
        ):
            self._time(table.columns[table.journey[0]], _PERIODS[period], "at least")

    def _time_column(self, before: str, relation: str) -> Column:
        times = self.table.times
        searched = [column for column in times if column in self.table.searched] or times
        latest = next(
            (c for c in searched if c.slot.role == "at_most" or c.is_about("arriv.*")), searched[0]
        )
        earliest = next((c for c in searched if c is not latest), searched[0])
        named = [
            c
            for token in re.findall(r"S\d+", before)[-1:]
            for c in self.columns(token)
            if c.is_time
        ]
        if (len(named) == 1 and not has("time", self.spelled(before)[-12:])) or (
            named and not named[0].is_booking
        ):
            return named[0]
        words = self.spelled(before)
        if self.table.route and has("<end_of_appointment>", words) and not has("that|which", words):
            return earliest if self.table.ride else latest
        cues = re.findall(rf"\b({PATTERNS['arriving']})|\b{PATTERNS['leaving']}", words)
        if cues and (relation != "more than" or not has("get to", words)):
            return latest if cues[-1] else earliest
        if self.table.route and has(r"<appointment>$", before):
            return latest
        if relation == "at most" or (relation == "less than" and self.table.ride):
            return latest
        return next(
            (c for c in self.asked if c.is_time),
            earliest if relation else times[0] if times[0].is_booking else earliest,
        )

    def _minutes(self, found: re.Match[str], column: Column, line: str) -> float:
        """A bare hour is in the half of the day that is likelier."""
        hour, minutes = int(found[1]), int(found[2] or 0)
        if hour > 12 or found[1][0] == "0":
            return hour * 60 + minutes
        old = magnitude(self.topic.belief().get(column.name, ""))
        early = hour % 12 * 60 + minutes
        if found[3] or (
            hour < 12 and has("morning|breakfast|afternoon|evening|dinner|at night", line)
        ):
            is_late = found[3] == "pm" if found[3] else not has("morning|breakfast", line)
        elif abs(old - early) <= 180 or abs(old - early - 720) <= 180:
            is_late = abs(old - early) > 180
        else:
            is_late = hour % 12 <= (9 if column.is_booking else 8 if self.table.ride else 5)
        return early + 720 * is_late

    def _time(self, column: Column, minutes: float, relation: str) -> None:
        if column.is_booking or self.table.ride:
            self.give(column, _clock(minutes))
        elif relation == "around":
            self.request.order = Order(column.name, target=minutes)
            self.given.add(column.name)
        else:
            usual = column.slot.role.replace("_", " ") if column.slot.role.startswith("at_") else ""
            relation = {"more than": "at least", "less than": "at most"}.get(relation, relation)
            self.wish(column, column.bound(relation or usual, minutes, _clock(minutes)))

    def _read_numbers(self) -> None:
        table = self.table
        for found in self.take(r"(\d+) (more|fewer|less) (S\d+)"):
            for column in self.columns(found[3]):
                if (old := self.topic.details.get(column.name, "")).isdecimal():
                    self._count(
                        column, int(old) + int(found[1]) * (1 if found[2] == "more" else -1)
                    )
                    self.signals -= {"more", "cancel"}
                    self.use(found)
        for found in self.take(r"(?:([£$€]) )?(?:(\d{1,15}(?:\.\d+)?)|(V\d+))"):
            relation, before = self._relation(found), self.before(found)
            after = self.original[found.end() :].split()
            amount, unit = found[2], found[1] or self.spelled("".join(after[:1]))
            if found[3]:  # A value such as "8 gb" can be a bound too.
                amount, _, unit = self.mention(found[3]).words.partition(" ")
                if not (relation and re.fullmatch(r"[\d.]+", amount)):
                    continue
            is_span = has("years?|hours?|minutes|weeks?", unit) and not any(
                c.takes(unit) or unit in c.names for c in table.columns.values()
            )
            if has("<not_an_amount>", before) or (is_span and not relation):
                continue
            if f"a {unit}".removesuffix("s") == table.words.books and amount != "1":
                self.request.unknown.append(f"{amount} {unit}")
                continue
            columns = self._columns_of_number(
                found, unit, relation, float(amount) * UNITS.get(unit, 1)
            )
            if len(columns) > 1 and any(
                self.topic.details.get(c.name, "") in (amount, _clock(float(amount) * 60 + 720))
                for c in columns
            ):
                continue  # It only repeats a detail.
            if len(columns) > 1 and not self.is_question:
                lead = f"{relation} {amount}".strip()
                options = [
                    (
                        "|".join(map(re.escape, [*c.names, *["oclock|[ap]m"] * c.is_time])),
                        f"at {amount}" if c.is_time else f"{lead} {c.label}",
                    )
                    for c in columns
                ]
                labels = listed((f"the {column.label}" for column in columns), "or")
                self.request.doubt = Question(
                    "number", f"Is {amount} {labels}?", options=tuple(options)
                )
            elif columns and (relation or not self.is_negated(found)):
                self._number(columns[0], amount, unit, relation)
            elif not columns and (relation or unit in SCALES["price"].units):
                self.request.unknown.append(f"{relation} {self.spelled(found[0])}".strip())
            self.use(found)
            if any(column.takes(unit) for column in columns) and not found[3]:
                self.text = re.sub(
                    rf"(?<=_ ){re.escape(unit)}\b", lambda u: "_" * len(u[0]), self.text
                )

    def _columns_of_number(
        self, found: re.Match[str], unit: str, relation: str, size: float
    ) -> list[Column]:
        """The columns that a number may be for, by its unit, the words beside it, or its size."""
        table, before, after = self.table, self.before(found), self.original[found.end() :]
        numeric = [
            c
            for c in table.columns.values()
            if c.is_numeric and not c.is_time and (c.sizes or c.is_booking)
        ]
        following = (
            re.match(r" (?:[a-z]+ )?(?:of )?(S\d+)", after)
            if unit not in ("with", "and", "for", "on", "in")
            else None
        )
        preceding = re.search(r"(S\d+)(?: (?!and|for|with|on)[a-z]+){0,4}$", before)
        than = re.search(r"(\w+) than$", before)
        scales = {*ADJECTIVES.get(than[1], (0, {}))[1]} if than else set()
        scales |= {name for name, scale in SCALES.items() if unit in scale.units}
        scales |= {"price"} if has("spend|pay|afford", self.words) else set()
        by_unit = [
            c
            for c in numeric
            if c.scale in scales
            or (unit in c.units)
            or (unit in UNITS and c.units & {*UNITS, "gb"})
        ]
        for token in (following, preceding):
            named = [
                c
                for c in self.columns(token and token[1])
                if c in (by_unit if by_unit or unit in SCALES["price"].units else numeric)
            ]
            if named and (token is following or not self.given & {c.name for c in named}):
                return [min(named, key=lambda c: (c.is_booking == bool(relation), not c.sizes))]
        if (following and following[0] == f" {following[1]}") or after.startswith(" X"):
            return by_unit[:1]
        asked = [column for column in self.asked if column in numeric]
        if by_unit or relation or unit in SCALES["price"].units:
            # A number with a unit that no column has, such as "5 miles", is for none of them.
            is_foreign = unit.isalpha() and unit not in COMMON_WORDS - _SPANS
            is_bare = not (scales - {"any"} or is_foreign)
            own = by_unit or [c for c in numeric if is_bare and not c.is_booking]
            fits = [
                c for c in own if min(c.sizes.values()) / 2 <= size <= max(c.sizes.values()) * 2
            ]
            liked = [c for c in asked if c in own] or [c for c in fits if c.scale == "price"]
            liked = liked or [c for c in fits if c.slot.role.startswith("at_") and not by_unit]
            return liked[:1] or (fits or [c for c in own if c.scale == "price"] or own)[:3]
        if size > MAX_COUNT and not asked:
            return [column for column in numeric if found[2] in column.values][:1]
        rest = re.sub(r"[\d_.]+", "", self.text).split()
        if table.party and (has("<before_count>", before) or after.startswith(" D")):
            return [
                table.nights if table.nights in self.asked[:1] and table.nights else table.party
            ]
        if not {*rest} <= COMMON_WORDS | {w for w in rest if w[0].isupper()}:
            return []
        if size % 1 and not {*asked} - {*table.details}:
            return []
        counts = [
            c
            for c in table.details
            if c.slot.kind == "count" and c.name not in self.request.details
        ]
        missing = [column for column in counts if column.name not in self.topic.details]
        times = [c for c in table.times if c.name in self.topic.details and 0 < size <= 12]
        wanted = [c for c in asked if c.name not in self.request.details] or missing
        return wanted[:1] or [*counts, *times] * (found[2] not in self.request.details.values())

    def _number(self, column: Column, amount: str, unit: str, relation: str) -> None:
        size = float(amount) * UNITS.get(unit, 1)
        if column.is_time:
            return self._time(column, self._minutes(re.match(r"(\d+)()()", amount), column, ""), "")  # type: ignore[arg-type]
        if column.is_booking:
            return self._count(column, size)
        unit = unit if unit in {*column.units, *UNITS} else min(column.units, default="")
        said = f"{amount} {unit}".strip() if column.slot.kind == "text" else amount
        if relation == "around":
            self.request.order = Order(column.name, target=size)
            self.given.add(column.name)
            return None
        role = column.slot.role
        usual = (
            role.replace("_", " ")
            if role.startswith("at_")
            else "at most" * (column.scale == "price")
        )
        return self.wish(column, column.bound(relation or usual * (not self.is_check), size, said))

    def _count(self, column: Column, size: float) -> None:
        if 1 <= size <= MAX_COUNT and size == math.floor(size):
            self.give(column, str(int(size)))
        else:
            text = f"The {column.label} must be a whole number from 1 to {MAX_COUNT}."
            self.request.doubt = Question(
                "slot", f"{text} {column.words.question()}", (column.name,)
            )
