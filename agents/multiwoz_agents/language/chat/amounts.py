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
from multiwoz_agents.language.chat.tables import ChatColumn, Wish
from multiwoz_agents.language.chat.topics import Question, Ranking
from multiwoz_gym.domain.values import DAYS, magnitude
from multiwoz_gym.english import listed
from multiwoz_gym.english.related import unit_of

MAX_COUNT = 999
_RELATIONS = {"at most": "<at_most>", "less than": "<below>", "at least": "<at_least>"}
_RELATIONS |= {"more than": "<above>", "around": "<around>"}
_OPPOSITES = {"less than": "at least", "more than": "at most"}
_PERIODS = {"morning": (480, 720), "afternoon": (720, 1020), "evening": (1020, 1440)}
_MEASURES = r"(?:year|month|week|night|day|hour|minute)s?|%|people|f(?:ee|oo)?t|miles?|inch(?:es)?"


def _clock(minutes: float) -> str:
    return f"{int(minutes) // 60 % 24:02}:{int(minutes) % 60:02}"


def read_days(reader: Reader) -> None:
    """Read "Friday", "the day after" and "Tuesday to Thursday"."""
    column = next(c for c in (*reader.asked, *reader.table.days) if c.is_day)
    nights, spelled = reader.table.nights, {value.lower(): value for value in column.values}
    first = (reader.request.details.get(column.name) or reader.topic.value(column)).lower()
    for found in reader.take("<any_day>"):
        day, before = found[1], reader.before(found)
        if not day and first in DAYS and has("day", reader.spelled(found[0])):
            day = DAYS[(DAYS.index(first) + (-1 if found[3] in ("before", "earlier") else 1)) % 7]
            reader.request.order = None
        is_last_night = has(r"<day>(?: \S+)? and$", before) or has("<as_well>", reader.after(found))
        is_end = has("<end_of_stay>", before) and not has("<moving>", reader.words)
        if day and nights and first in DAYS and (is_last_night or is_end):
            length = (DAYS.index(day) - DAYS.index(first) - 1) % 7 + 1
            reader.give(nights, str(length + is_last_night))
            reader.signals.discard("more")
        elif day and not (column.is_booking and has("<day> or _|_ or <day>", reader.around(found))):
            reader.give(column, spelled.get(day, day), reader.is_negated(found))
            first = day
        if day:
            reader.use(found)


def _relation(reader: Reader, found: Found) -> str:
    """Whether a number is a bound, and which."""
    before, after = re.sub(r" [£$€]$", "", reader.before(found)), reader.after(found)
    relations = dict(_RELATIONS)
    if (than := re.search(r"(\w+) than$", before)) and than[1] in ADJECTIVES:
        signs = ADJECTIVES[than[1]][1]
        scale = max(signs, key=lambda scale: (bool(reader.table.on_scale(scale)), signs[scale]))
        relations = {"more than" if signs[scale] > 0 else "less than": than[0]}
    for relation, pattern in (("at most", "<or_less>"), ("at least", "<or_more>")):
        if has(rf"^(?:[^\d\s]\S* ){{0,2}}{pattern}(?! [£$€\d])", after):
            return relation
    for relation, pattern in relations.items():
        if words := whole(f"(?:S\\d+ )?{pattern}(?: about| around| an?)?$").search(before):
            is_negated = ends_in_negation(before[: words.start()].strip())
            return _OPPOSITES.get(relation, relation) if is_negated else relation
    return ""


def read_times(reader: Reader, line: str) -> None:
    """Read times of day. The whole line tells morning from evening."""
    table = reader.table
    has_bounds = any(c.slot.role != "search" and not c.is_time for c in table.searched)
    is_asked = any(column.is_time for column in reader.asked[:1])
    for found in reader.take(r"(\d+) (minutes|hours?|[SX]\d+) (earlier|later)"):
        unit = 60 if "hour" in reader.spelled(found[2]) else 1
        shift = int(found[1]) * unit * (1 if found[3] == "later" else -1)
        for column in [c for c in table.times if reader.topic.value(c)][:1]:
            _time(reader, column, magnitude(reader.topic.value(column)) + shift, "around")
            reader.use(found)
    for found in reader.take("<time>"):
        relation, before = _relation(reader, found), reader.before(found)
        is_cued = has("<before_time>", reader.spelled(before)) or (relation and not has_bounds)
        is_due = table.route and has("<arriving>|<appointment>", before)
        is_time = found[2] or is_cued or (is_due if has("for$", before) else is_asked)
        if is_time and int(found[1]) <= 24:
            column = _time_column(reader, before, relation)
            minutes = _minutes(reader, column, found[1], found[3] or "", line) + int(found[2] or 0)
            meant = (*table.starts, *reader.columns(reader.original), *reader.asked)
            if not (relation or table.route or column.is_booking or column in meant):
                reader.request.unknown.append(_clock(minutes))
            elif relation or not reader.is_negated(found):
                _time(reader, column, minutes, "around" if has("the$", before) else relation)
            reader.use(found)
    for found in reader.take("<half_of_day>") if not has(r"\d\S*", line) else ():  # "No, pm."
        for column in [c for c in table.times if c.name in reader.topic.details]:
            early = magnitude(reader.topic.details[column.name]) % 720
            if not reader.is_negated(found):
                _time(reader, column, early + 720 * (not has("am|morning", found[0])))
    for found in reader.take("|".join(_PERIODS)):
        (start, end), is_negated = _PERIODS[found[0]], reader.is_negated(found)
        is_moot = has("<statement>.* go to", reader.words) or reader.given & {*table.journey}
        for column in [c for c in table.starts if c.sizes and not (c.is_booking or is_moot)]:
            first = 0 if found[0] == "morning" else start
            met = frozenset(v for v, t in column.sizes.items() if (first <= t < end) != is_negated)
            phrase = f"{'not ' * is_negated}in the {found[0]}"
            if column.name not in reader.request.wishes:
                reader.wish(column, Wish(met, _clock(start), phrase, start))


def _time_column(reader: Reader, before: str, relation: str) -> ChatColumn:
    table, words = reader.table, reader.spelled(before)
    named = [c for c in reader.columns("".join(re.findall(r"S\d+", before)[-1:])) if c.is_time]
    if len(named) == 1 or not table.route:
        searched = [column for column in table.times if relation and column in table.searched]
        return next(c for c in (*named, *reader.asked, *searched, *table.times) if c.is_time)
    leaving, arriving = table.times[0], table.times[-1]
    if has("<end_of_appointment>", words) and not has("that|which", words):
        return leaving if table.ride else arriving
    if cues := whole("(<arriving>)|<leaving>").findall(words):
        is_arriving = cues[-1] and not (relation == "more than" and "get to" in words)
        return arriving if is_arriving else leaving
    is_due = relation == "at most" or has("<appointment>$", before)
    given = [column for column in table.times if column.name in reader.topic.belief()]
    usual = (*reader.asked, *given * (not (relation or has("the$", words))), leaving)
    return arriving if is_due else next(column for column in usual if column.is_time)


def _minutes(reader: Reader, column: ChatColumn, hour: str, half: str = "", line: str = "") -> int:
    """A bare hour is in the half of the day that is likelier."""
    old, early = magnitude(reader.topic.belief().get(column.name, "")), int(hour) % 12 * 60
    if int(hour) > 12 or (hour[0] == "0" and not half):
        return int(hour) * 60
    if half or (early and has("<time_of_day>", line)):
        is_late = half == "pm" if half else not has("morning|breakfast", line)
    elif abs(old - early) <= 180 or abs(old - early - 720) <= 180:
        is_late = abs(old - early) > 180
    else:
        is_late = early <= 60 * (9 if column.is_booking else 8 if reader.table.ride else 5)
    return early + 720 * is_late


def _time(reader: Reader, column: ChatColumn, minutes: float, relation: str = "") -> None:
    if column.is_booking or reader.table.ride:
        reader.request.order = None
        return reader.give(column, _clock(minutes))
    usual = column.relation if reader.table.journey else "around"
    relation = {"more than": "at least", "less than": "at most", "": usual}.get(relation, relation)
    return _bound(reader, column, relation or "around", minutes, _clock(minutes))


def _bound(reader: Reader, column: ChatColumn, relation: str, size: float, said: str) -> None:
    if relation == "around":
        reader.request.order = Ranking(column.name, target=size)
        reader.given.add(column.name)
    else:
        reader.wish(column, column.bound(relation, size, said))


def read_numbers(reader: Reader) -> None:
    """Read counts and bounds, and ask what a number is for where that is in doubt."""
    request, details, own = reader.request, reader.topic.details, reader.table.columns.values()
    for found in reader.take(r"(\d+) (more|fewer|less) (S\d+)"):
        change = int(found[1]) * (1 if found[2] == "more" else -1)
        for column in [c for c in reader.columns(found[3]) if details.get(c.name, "").isdecimal()]:
            _number(reader, column, str(int(details[column.name]) + change))
            reader.signals -= {"more", "cancel"}
            reader.use(found)
    for found in reader.take(r"(?:([£$€]) )?(?:(\d{1,15}(?:\.\d+)?)|(V\d+))(?! [ap]m\b)"):
        relation, amount = _relation(reader, found), found[2]
        unit = typed = found[1] or reader.spelled(reader.after(found).partition(" ")[0])
        if found[3]:  # A value such as "8 gb" can be a bound too.
            amount, _, unit = reader.mention(found[3]).words.partition(" ")
        is_number = found[2] or (relation and re.fullmatch(r"\d+(\.\d+)?", amount))
        if not is_number or has("<not_an_amount>", reader.before(found)):
            continue
        if f"a {unit}".removesuffix("s") == reader.table.words.books and amount != "1":
            request.unknown.append(f"{amount} {unit}")
            continue
        factor, base = UNITS.get(unit_of(unit), (1, unit))
        if any(column.takes(base) and column.spans(float(amount) * factor) for column in own):
            amount, unit = f"{float(amount) * factor:.12g}", base
        columns = _columns_of(reader, found, unit, relation, float(amount))
        columns = [c for c in columns if c.scale != "year" or len(amount) == 4]
        held = {details.get(column.name) for column in columns}
        is_repeat = {amount, _clock(float(amount) * 60 + 720)} & held
        is_unit = typed in {*reader.text.split()} - COMMON_WORDS and has("<unit>", typed)
        if is_unit and columns and all(c.units and c.sizes and not c.takes(unit) for c in columns):
            text = f"I can't convert that. What is {amount} {typed} in {min(columns[0].units)}?"
            request.doubt = Question("slot", text, (columns[0].name,), relation=relation)
        elif columns[1:] and all(column.limit for column in columns) and not relation:
            for column in columns:
                _number(reader, column, amount)
        elif columns[1:] and not (is_repeat or reader.is_question):
            request.doubt = _which_column(columns, relation, amount)
        elif len(columns) == 1 and (relation or not reader.is_negated(found)):
            _number(reader, columns[0], amount, relation or reader.relations.get(columns[0], ""))
        elif len(columns) == 1 and columns[0].is_booking:
            reader.give(columns[0], amount, is_negated=True)
        elif not columns and (relation or unit in SCALES["price"].units):
            shown = f"{relation} {reader.spelled(found[0])} {typed * has(_MEASURES, typed)}"
            request.unknown.append(shown.strip())
        reader.signals |= set() if columns else {"stray"}
        reader.use(found)
        for word in reader.take(f"(?<=_ ){re.escape(typed)}"):
            if any(c.takes(unit) or (is_unit and c.units and c.sizes) for c in columns):
                reader.use(word)


def _which_column(columns: list[ChatColumn], relation: str, amount: str) -> Question:
    options = {}
    for column in columns:
        words = "|".join([*map(re.escape, column.names), *["oclock|[ap]m"] * column.is_time])
        options[words] = f"at {amount}" if column.is_time else f"{relation} {amount} {column.label}"
    labels = listed((f"the {column.label}" for column in columns), "or")
    return Question("number", f"Is {amount} {labels}?", options=tuple(options.items()))


def _columns_of(r: Reader, found: Found, unit: str, relation: str, size: float) -> list[ChatColumn]:
    """The columns that a number may be for, by its unit, the words beside it, or its size."""
    before, after, is_money = r.before(found), r.after(found), unit in SCALES["price"].units
    numeric = [c for c in r.table.columns.values() if c.is_numeric and not c.is_time]
    numeric = [column for column in numeric if column.sizes or column.is_booking]
    following = re.match(r"(?:(?!(?:with|and|for|on|in) )[a-z]+ )?(?:of )?(S\d+)", after)
    preceding = re.search(r"(?<!V\d )(S\d+)(?: (?!and|for|with|on)[a-z]+){0,4}$", before)
    than = re.search(r"(\w+) than$", before)
    scales = {*ADJECTIVES.get(than[1], (0, {}))[1]} - {"any"} if than else set()
    scales |= {"price"} if has("spend|pay|afford", r.words) else set()
    scales |= {"year"} if size > 999 and has("(?:before|after|since)$", before) else set()
    by_scale = [c for c in numeric if c.scale in scales and not (c.units and has(_MEASURES, unit))]
    by_unit = [c for c in numeric if c in by_scale or c.takes(unit)]
    for token in filter(None, (following, preceding)):
        named = [c for c in r.columns(token[1]) if c in (by_unit or numeric * (not is_money))]
        if named and (token is following or not r.given & {c.name for c in named}):
            if {column.limit for column in named} == {"min", "max"}:
                return named
            return [min(named, key=lambda c: (c.is_booking == bool(relation), not c.sizes))]
    # A number with a unit that no column has, such as "5 miles", is for none of them.
    is_foreign = is_money or re.match(r"[SX]\d", after) or has(_MEASURES, unit)
    asked = [column for column in r.asked if column in numeric]
    if not (by_unit or relation or is_foreign):
        return _columns_of_bare(r, found, asked)
    is_foreign = is_foreign or (unit.isalpha() and unit not in COMMON_WORDS and after[:1] != "D")
    own = by_unit or [c for c in numeric if not (scales or is_foreign or c.is_booking)]
    fits = [column for column in own if column.spans(size)]
    liked = [c for c in asked if c in own] or [c for c in fits if c.scale == "price"]
    return liked[:1] or (fits or [c for c in own if c.scale == "price"] or own)[:3]


def _columns_of_bare(r: Reader, found: Found, asked: list[ChatColumn]) -> list[ChatColumn]:
    table, given, details, size = r.table, r.request.details, r.topic.details, float(found[2])
    if size > MAX_COUNT and not {*asked} - {*table.details}:
        return ([c for c in table.columns.values() if c.sizes and found[2] in c.values] + asked)[:1]
    if has("<before_count>", r.before(found)) or r.after(found).startswith("D"):
        holders = [c for c in table.columns.values() if c.holds_people and c.sizes]
        counts = [c for c in (*{table.nights} & {*asked[:1]}, table.party, *holders) if c]
        return (counts or asked)[:1]
    if not {*re.findall(r"\b[a-z]+\b", r.text)} <= COMMON_WORDS or has("<arriving>", r.words):
        return []
    counts = [c for c in table.details if c.slot.kind == "count" and c.name not in given]
    times = [c for c in table.times if (c.is_booking or c.name in details) and 0 < size <= 12]
    times = [column for column in times if column.name not in given]
    if {c.name for c in times} - details.keys() and has("<day>$", r.before(found)):
        return [c for c in counts[:1] if c.name not in details] + times  # As in "Friday 8".
    wanted = [c for c in (*counts, *times) if c.name in r.request.asks]
    wanted += [c for c in asked if c.name not in given]
    wanted += [c for c in counts if c.name not in details]
    return wanted[:1] or [*counts, *times] * (found[2] not in given.values())


def _number(reader: Reader, column: ChatColumn, amount: str, relation: str = "") -> None:
    size = float(amount)
    if column.is_time:
        _time(reader, column, _minutes(reader, column, str(int(size))))
    elif not column.is_booking:
        own = min(column.units, default="") if column.slot.kind == "text" else ""
        said = f"{amount} {own}{'s' * (len(own) > 3 and size != 1)}".strip()
        _bound(reader, column, relation or column.relation * (not reader.is_check), size, said)
    elif size in range(1, MAX_COUNT + 1):
        reader.give(column, str(int(size)))
    else:
        text = f"{column.words.question()[:-1]}, from 1 to {MAX_COUNT}?"
        reader.request.doubt = Question("slot", text, (column.name,))
