"""The steps of reading that are about days, times and numbers."""

import re

from multiwoz_agents.language.chat.lexicon import (
    ADJECTIVES,
    COMMON_WORDS,
    SCALES,
    UNITS,
    has,
    whole,
)
from multiwoz_agents.language.chat.reading import Found, Reader, ends_in_negation
from multiwoz_agents.language.chat.tables import Column
from multiwoz_agents.language.chat.topics import Order, Question
from multiwoz_gym.domain.values import DAYS, magnitude
from multiwoz_gym.english import listed

MAX_COUNT = 999
_RELATIONS = {"at most": "<at_most>", "less than": "<below>", "at least": "<at_least>"}
_RELATIONS |= {"more than": "<above>", "around": "<around>"}
_OPPOSITES = {"less than": "at least", "more than": "at most"}
_PERIODS = {"early morning": 4, "morning": 6, "afternoon": 12, "evening": 17}
_SPANS = {"year", "years", "month", "week", "weeks", "hour", "hours", "minutes"}
_MINUTES_TO_BOARD = 15


def _clock(minutes: float) -> str:
    return f"{int(minutes) // 60 % 24:02}:{int(minutes) % 60:02}"


def read_days(reader: Reader) -> None:
    """Read "Friday", "the day after" and "Tuesday to Thursday"."""
    column = next((c for c in reader.asked if c.is_day), reader.table.days[0])
    spelled = {value.lower(): value for value in column.values}
    old = reader.topic.belief().get(column.name, "").lower()
    if (nights := reader.table.nights) and not has("chang\\w+|move\\w*", reader.words):
        for found in reader.take(r"(<day>)(?: \S+)? (to|through|and|<until>) (<day>)(?: S\d+)?"):
            reader.give(nights, _nights(found[1], found[3], found[2] == "and"))
            reader.give(column, spelled.get(found[1], found[1]))
            reader.use(found)
    first = reader.request.details.get(column.name, old).lower()
    for found in reader.take(r"<until> (<day>)|(<day>) \S+ (?:as well|too)"):
        if nights and first in DAYS:
            reader.give(nights, _nights(first, found[1] or found[2], bool(found[2])))
            reader.signals.discard("more")
            reader.use(found)
    for found in reader.take("<any_day>"):
        day = found[1]
        if not day and old in DAYS and has("day", reader.spelled(found[0])):
            day = DAYS[(DAYS.index(old) + (-1 if found[3] in ("before", "earlier") else 1)) % 7]
            reader.request.order = None
        if day:
            reader.give(column, spelled.get(day, day), reader.is_negated(found))
            reader.use(found)


def _nights(first: str, last: str, includes_last: bool) -> str:
    return str((DAYS.index(last) - DAYS.index(first) - 1) % 7 + 1 + includes_last)


def _relation(reader: Reader, found: Found) -> str:
    """Whether a number is a bound, and which."""
    before, after = re.sub(r" [£$€]$", "", reader.before(found)), reader.after(found)
    for relation, pattern in (("at most", "<or_less>"), ("at least", "<or_more>")):
        if has(rf"^(?:[^\d\s]\S* ){{0,2}}{pattern}(?! [£$€\d])", after):
            return relation
    if has(r"between(?: \S+(?: \S+){0,2} and)?$", before):
        return "at least" if before.endswith("between") else "at most"
    relations = _RELATIONS
    if (than := re.search(r"(\w+) than$", before)) and than[1] in ADJECTIVES:
        signs = ADJECTIVES[than[1]][1]
        scale = max(signs, key=lambda scale: (bool(reader.table.on_scale(scale)), signs[scale]))
        relations = {"more than" if signs[scale] > 0 else "less than": than[0]}
    for relation, pattern in relations.items():
        if words := whole(f"(?:S\\d+ )?{pattern}(?: about| around| an?)?$").search(before):
            is_negated = ends_in_negation(before[: words.start()].strip())
            return _OPPOSITES.get(relation, relation) if is_negated else relation
    return ""


def read_times(reader: Reader, line: str) -> None:
    """Read times of day. The whole line tells morning from evening."""
    table = reader.table
    for found in reader.take(r"(\d+) (minutes|hours?) (earlier|later)"):
        shift = int(found[1]) * (60 if "h" in found[2] else 1) * (1 if found[3] == "later" else -1)
        for column in table.times:
            if old := reader.topic.belief().get(column.name):
                _time(reader, column, magnitude(old) + shift)
                reader.request.order = None
                reader.use(found)
    has_bounds = any(c.slot.role != "search" and not c.is_time for c in table.searched)
    is_asked = any(column.is_time for column in reader.asked[:1])
    for found in reader.take("<time>"):
        relation, before = _relation(reader, found), reader.before(found)
        is_cued = has("<before_time>", before) or bool(relation and not has_bounds)
        is_cued |= has("to$|is$", before) and has("time", reader.spelled(before))
        is_due = bool(table.route) and has("<arriving>|<appointment>", before)
        is_cued |= is_due if has("for$", before) else is_asked
        if int(found[1]) <= 24 and (found[2] or is_cued):
            column = _time_column(reader, before, relation)
            relation = "around" if has("the$", before) and not column.is_booking else relation
            minutes = _minutes(reader, column, int(found[1]), found[3] or "", line)
            minutes += int(found[2] or 0)
            if relation or not reader.is_negated(found):
                is_exact = found[1][0] == "0"
                _time(reader, column, minutes % 720 if is_exact else minutes, relation)
            reader.use(found)
    if reader.given & {column.name for column in table.times}:
        return
    if table.ride and has("<in_time>", reader.words):
        for topic in [t for t in reader.others if t.table.times and t.value(t.table.times[0])][:1]:
            time = magnitude(topic.value(topic.table.times[0]))
            early = _MINUTES_TO_BOARD * bool(topic.table.journey)
            _time(reader, _time_column(reader, "arriving", ""), time - early)
    hours = [hour for period, hour in _PERIODS.items() if has(period, reader.words)]
    is_aside = reader.is_check or has("<statement>.* go to", reader.words)
    if hours and table.journey and not (is_aside or reader.request.wishes.keys() & table.journey):
        _time(reader, table.columns[table.journey[0]], hours[0] * 60, "at least")


def _time_column(reader: Reader, before: str, relation: str) -> Column:
    table, words = reader.table, reader.spelled(before)
    times = [column for column in table.times if column in table.searched] or table.times
    latest = next((c for c in times if c.slot.role == "at_most" or c.is_about("arriv.*")), times[0])
    earliest = next((c for c in times if c is not latest), times[0])
    named = [c for c in reader.columns("".join(re.findall(r"S\d+", before)[-1:])) if c.is_time]
    if named and (not named[0].is_booking or not (named[1:] or has("time", words[-12:]))):
        return named[0]
    if table.route and has("<end_of_appointment>", words) and not has("that|which", words):
        return earliest if table.ride else latest
    if cues := whole("(<arriving>)|<leaving>").findall(words):
        is_vague = relation == "more than" and has("get to", words)
        return latest if cues[-1] and not is_vague else earliest
    if table.route and has("<appointment>$", before):
        return latest
    if relation == "at most" or (relation == "less than" and not table.journey):
        return latest
    usual = table.times[0] if table.times[0].is_booking and not relation else earliest
    return next((c for c in reader.asked if c.is_time), usual)


def _minutes(reader: Reader, column: Column, hour: int, half: str = "", line: str = "") -> float:
    """A bare hour is in the half of the day that is likelier."""
    old, early = magnitude(reader.topic.belief().get(column.name, "")), hour % 12 * 60
    if hour > 12:
        return hour * 60
    if half or (hour < 12 and has("morning|breakfast|afternoon|evening|dinner|at night", line)):
        is_late = half == "pm" if half else not has("morning|breakfast", line)
    elif abs(old - early) <= 180 or abs(old - early - 720) <= 180:
        is_late = abs(old - early) > 180
    else:
        is_late = hour % 12 <= (9 if column.is_booking else 8 if reader.table.ride else 5)
    return early + 720 * is_late


def _time(reader: Reader, column: Column, minutes: float, relation: str = "") -> None:
    if column.is_booking or reader.table.ride:
        reader.give(column, _clock(minutes))
    else:
        relation = {"more than": "at least", "less than": "at most"}.get(relation, relation)
        _bound(reader, column, relation or column.relation, minutes, _clock(minutes))


def _bound(reader: Reader, column: Column, relation: str, size: float, said: str) -> None:
    if relation == "around":
        reader.request.order = Order(column.name, target=size)
        reader.given.add(column.name)
    else:
        reader.wish(column, column.bound(relation, size, said))


def read_numbers(reader: Reader) -> None:
    """Read counts and bounds, and ask what a number is for where that is in doubt."""
    request, details = reader.request, reader.topic.details
    for found in reader.take(r"(\d+) (more|fewer|less) (S\d+)"):
        change = int(found[1]) * (1 if found[2] == "more" else -1)
        for column in reader.columns(found[3]):
            if details.get(column.name, "").isdecimal():
                _number(reader, column, str(int(details[column.name]) + change))
                reader.signals -= {"more", "cancel"}
                reader.use(found)
    for found in reader.take(r"(?:([£$€]) )?(?:(\d{1,15}(?:\.\d+)?)|(V\d+))"):
        relation, amount = _relation(reader, found), found[2]
        unit = found[1] or reader.spelled(reader.after(found).partition(" ")[0])
        if found[3]:  # A value such as "8 gb" can be a bound too.
            amount, _, unit = reader.mention(found[3]).words.partition(" ")
            if not (relation and re.fullmatch(r"\d+(\.\d+)?", amount)):
                continue
        is_own = any(c.takes(unit) or unit in c.names for c in reader.table.columns.values())
        is_span = unit in _SPANS and not (is_own or relation)
        if is_span or has("<not_an_amount>", reader.before(found)):
            continue
        if f"a {unit}".removesuffix("s") == reader.table.words.books and amount != "1":
            request.unknown.append(f"{amount} {unit}")
            continue
        columns = _columns_of(reader, found, unit, relation, float(amount) * UNITS.get(unit, 1))
        columns = [c for c in columns if c.scale != "year" or len(amount) == 4]
        repeats = {amount, _clock(float(amount) * 60 + 720)}
        if columns[1:] and any(details.get(column.name) in repeats for column in columns):
            continue
        if columns[1:] and not reader.is_question:
            request.doubt = _which_column(columns, relation, amount)
        elif columns and (relation or not reader.is_negated(found)):
            _number(reader, columns[0], amount, unit, relation)
        elif not columns and (relation or unit in SCALES["price"].units):
            request.unknown.append(f"{relation} {reader.spelled(found[0])}".strip())
        reader.use(found)
        for word in reader.take(f"(?<=_ ){re.escape(unit)}"):
            if any(column.takes(unit) for column in columns):
                reader.use(word)


def _which_column(columns: list[Column], relation: str, amount: str) -> Question:
    options = {}
    for column in columns:
        words = "|".join([*map(re.escape, column.names), *["oclock|[ap]m"] * column.is_time])
        options[words] = f"at {amount}" if column.is_time else f"{relation} {amount} {column.label}"
    labels = listed((f"the {column.label}" for column in columns), "or")
    return Question("number", f"Is {amount} {labels}?", options=tuple(options.items()))


def _columns_of(r: Reader, found: Found, unit: str, relation: str, size: float) -> list[Column]:
    """The columns that a number may be for, by its unit, the words beside it, or its size."""
    before, after, is_money = r.before(found), r.after(found), unit in SCALES["price"].units
    numeric = [c for c in r.table.columns.values() if c.is_numeric and not c.is_time]
    numeric = [column for column in numeric if column.sizes or column.is_booking]
    following = re.match(r"(?:(?!(?:with|and|for|on|in) )[a-z]+ )?(?:of )?(S\d+)", after)
    preceding = re.search(r"(S\d+)(?: (?!and|for|with|on)[a-z]+){0,4}$", before)
    than = re.search(r"(\w+) than$", before)
    scales = {*ADJECTIVES.get(than[1], (0, {}))[1]} - {"any"} if than else set()
    scales |= {"price"} if has("spend|pay|afford", r.words) else set()
    by_unit = [c for c in numeric if c.scale in scales or c.takes(unit)]
    for token in filter(None, (following, preceding)):
        named = [c for c in r.columns(token[1]) if c in (by_unit or numeric * (not is_money))]
        if named and (token is following or not r.given & {c.name for c in named}):
            return [min(named, key=lambda c: (c.is_booking == bool(relation), not c.sizes))]
    if re.match(r"[SX]\d", after):
        return by_unit[:1]
    asked = [column for column in r.asked if column in numeric]
    if not (by_unit or relation or is_money):
        if size > MAX_COUNT and not asked:
            return [column for column in numeric if found[2] in column.values][:1]
        return _columns_of_bare(r, found, asked, size)
    # A number with a unit that no column has, such as "5 miles", is for none of them.
    is_foreign = is_money or (unit.isalpha() and unit not in COMMON_WORDS - _SPANS)
    own = by_unit or [c for c in numeric if not (scales or is_foreign or c.is_booking)]
    fits = [c for c in own if c.sizes and c.spans(size)]
    liked = [c for c in asked if c in own] or [c for c in fits if c.scale == "price"]
    liked = liked or [c for c in fits if c.slot.role != "detail" and not by_unit]
    return liked[:1] or (fits or [c for c in own if c.scale == "price"] or own)[:3]


def _columns_of_bare(
    reader: Reader, found: Found, asked: list[Column], size: float
) -> list[Column]:
    table, given, details = reader.table, reader.request.details, reader.topic.details
    is_count = has("<before_count>", reader.before(found)) or reader.after(found).startswith("D")
    if table.party and is_count:
        return [table.nights if table.nights and table.nights in asked[:1] else table.party]
    is_alone = {*re.findall(r"\b[a-z]+\b", reader.text)} <= COMMON_WORDS
    if not is_alone or (size % 1 and not {*asked} - {*table.details}):
        return []
    counts = [c for c in table.details if c.slot.kind == "count" and c.name not in given]
    times = [c for c in table.times if c.name in details and 0 < size <= 12]
    wanted = [c for c in asked if c.name not in given] + [
        c for c in counts if c.name not in details
    ]
    return wanted[:1] or [*counts, *times] * (found[2] not in given.values())


def _number(
    reader: Reader, column: Column, amount: str, unit: str = "", relation: str = ""
) -> None:
    size = float(amount) * UNITS.get(unit, 1)
    if column.is_time:
        _time(reader, column, _minutes(reader, column, int(size)))
    elif not column.is_booking:
        unit = unit if unit in {*column.units, *UNITS} else min(column.units, default="")
        said = f"{amount} {unit}".strip() if column.slot.kind == "text" else amount
        _bound(reader, column, relation or column.relation * (not reader.is_check), size, said)
    elif size in range(1, MAX_COUNT + 1):
        reader.give(column, str(int(size)))
    else:
        text = f"{column.words.question()[:-1]}, from 1 to {MAX_COUNT}?"
        reader.request.doubt = Question("slot", text, (column.name,))
