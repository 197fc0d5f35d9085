"""From a clause to what it asks of one domain: the order of the steps, and those about words."""

import re
from itertools import chain

from multiwoz_agents.language.chat import amounts, places
from multiwoz_agents.language.chat.lexicon import ADJECTIVES, COMMON_WORDS, has
from multiwoz_agents.language.chat.reading import Reader, ends_in_negation
from multiwoz_agents.language.chat.tables import ANY
from multiwoz_agents.language.chat.topics import Question, Ranking
from multiwoz_gym.domain.values import DAYS
from multiwoz_gym.english.grammar import singular
from multiwoz_gym.english.lexicon import key_of

_ORDINALS = {0: "first|1st|former|top", 1: "second|2nd", 2: "third|3rd", 3: "fourth|4th"}
_ORDINALS |= {4: "fifth|5th", -1: "last|latter", -2: "previous|original|one earlier"}
_ADJECTIVE = "|".join(sorted(ADJECTIVES, key=len, reverse=True))
_COMPARISON = rf"(?<!at )({_ADJECTIVE})(?! than [£$€]? ?\d)(?: <link>)?(?: (S\d+))?"


def read(reader: Reader, world_name: str, line: str) -> None:
    """Add a clause of a line to its request."""
    table = reader.table
    places.read_same(reader)
    if table.ride:
        places.read_typed_ends(reader, "<street>|home")
    _read_comparisons(reader)
    if table.days:
        amounts.read_days(reader)
    if table.times:
        amounts.read_times(reader, line)
    _read_picks(reader)
    if not table.ride:
        _read_short_values(reader)
    amounts.read_numbers(reader)
    if table.ride:
        places.read_known_ends(reader)
        start = "|^" * bool({*reader.asked} & {*table.route})
        places.read_typed_ends(reader, f"(?:(?<=from )|(?<=to ){start})<any_place>")
    else:
        _read_values(reader)
    _read_slots(reader)
    _read_unknown(reader, world_name)
    reader.signals |= {"stray"} if has("<stray>", reader.text) and not reader.is_question else set()
    reader.request.signals |= reader.signals


def _read_comparisons(reader: Reader) -> None:
    """Read "lighter", "the cheapest", "the best battery", "a big drive" and "how old"."""
    request, table = reader.request, reader.table
    for found in reader.take(_COMPARISON):
        (degree, signs), before = ADJECTIVES[found[1]], reader.before(found)
        earlier = re.search(r"(S\d+)(?: is| should be| must be)?$", before)
        named = [c for c in reader.columns(found[2] or (earlier and earlier[1])) if c.sizes]
        own = named or [column for scale in signs for column in table.on_scale(scale)]
        if not own or has("<not_comparing>", reader.spelled(before)):
            continue
        column = min(named, key=lambda c: c.is_numeric != bool(degree)) if named else own[0]
        is_how = has("how$", before)
        is_vague = not named and (found[1] in COMMON_WORDS or column.scale == "rating")
        is_vague |= column.scale == "time" and not has("too", reader.words)
        is_verdict = found[1] == "better" and has("<verdict>", reader.original)
        if (is_vague and not (degree or is_how)) or (is_verdict and not reader.is_question):
            continue
        reader.use(found)
        is_praise = signs.keys() == {"rating"} or found[1] in ("great", "decent")
        is_cost = column.scale in ("price", "weight", "duration", "distance")
        sign = signs.get(column.scale, list(signs.values())[-1])
        is_negated = reader.is_negated(found)
        is_negated |= bool(earlier and named) and ends_in_negation(before.rpartition(" S")[0])
        sign *= -1 if (is_praise and is_cost) != is_negated else 1
        is_ranking = degree == 2 or (degree and has(r"N\d+|<several>", reader.original))
        if is_how or (reader.is_check and not is_ranking):
            request.asks += [each.name for each in named or table.on_scale(column.scale)]
        elif degree or column.is_numeric:
            request.order = Ranking(column.name, sign, is_comparative=degree == 1)
            request.asks += [each.name for each in named if reader.is_question]
        else:
            reader.wish(column, column.wish(column.level(sign)))
        reader.given.update(each.name for each in named)


def _read_picks(reader: Reader) -> None:
    """Read a place in a list."""
    starts, rows = reader.table.starts, reader.topic.listed
    for place, words in _ORDINALS.items():
        bare = f"|^(?:the )?{place + 1}(?: please)?$" * reader.is_choosing
        pattern = f"(?<![DV]\\d )(?:{words})<after_ordinal>|(?:number|option) {place + 1}{bare}"
        for found in reader.take(pattern):
            is_timed = has(r"(?:first|last) D\d+", reader.original) or not rows[2:]
            if reader.table.journey and is_timed and found[0] in ("first", "last"):
                reader.request.order = Ranking(starts[0].name, 1 if place else -1)
            elif -len(rows) <= place < len(rows):
                reader.request.entities.append([rows[place]])
            elif rows and "cancel" not in reader.signals:
                reader.request.doubt = Question("which", "Sorry, which one do you mean?")
            reader.use(found)


def _read_values(reader: Reader) -> None:
    """Give each value and name its column."""
    table = reader.table
    # Once something is on offer, a domain's own word may be a value: "I said an inn".
    nouns = r"|(?:(?<=said )|(?<=are )|(?<=\ba )|(?<=\ban ))D\d+" * bool(reader.topic.seen)
    for found in reader.take(rf"[VN]\d+{nouns}"):
        mention, before = reader.mention(found[0]), reader.before(found)
        senses = {table.columns[s]: v for s, v in mention.slots(table.name, "VN").items()}
        if not senses:
            continue
        hinted = reader.columns(f"{before[-16:]} {reader.after(found)[:7]}")
        cued = [c for c in senses if has(f"{re.escape(c.preposition)}(?: the)?$", before)]
        usual = sorted(senses, key=lambda c: (c.slot.role == "detail", c.slot.role == "name"))
        column = next(c for c in (*hinted, *reader.asked, *cued, *usual) if c in senses)
        if table.route and {*table.route} <= {*senses}:
            column = reader.end_of_route(found)
        values, is_negated = senses[column], reader.is_negated(found)
        is_listed = has(r"V\d+(?: or)?$", before) and column.name in reader.given  # "Not A B or C"
        is_negated |= is_listed and reader.request.wishes.get(column.name, ANY).is_negated
        is_negated &= not (reader.request.order and has("than(?: the)?$", before))
        # A code or a phone number points to one row, as a name does.
        is_key = len(column.values) > max(0.8 * table.domain.size, 9) and not column.is_numeric
        is_key &= column.slot.role == "detail" or "".join(values).isupper()
        reader.request.mentioned.update(values)
        if column.is_booking:
            reader.give(column, min(values), is_negated)
        elif reader.is_indifferent and has("<dropping>", before):
            is_one_of = values < reader.topic.wishes.get(column.name, ANY).values
            reader.wish(column, column.wish(values, True) if is_one_of else ANY)
        elif is_negated or not (is_key or column.name == table.name_slot):
            reader.wish(column, column.wish(values, is_negated))
        elif reader.is_check and has("<of_its_own>", before):
            reader.request.unknown.append(mention.words)
        else:
            _point_to(reader, table.matches({column.name: column.wish(values)}), mention.words)
        reader.use(found)


def _read_short_values(reader: Reader) -> None:
    """A value that is short or an everyday word is heard only beside its label, or as an answer."""
    for found in chain(*map(reader.take, ("<after_label>", "<before_label>", "()<whole_answer>"))):
        for column in reader.columns(found[1]) if found[1] else reader.asked[:1]:
            is_text = column.slot.kind == "text" and not re.fullmatch(r"[A-Z]\d+", found[2])
            value = reader.table.domain.read(column.slot, found[2]) if is_text else None
            if value and value != ANY.value and column.name not in reader.given:
                reader.give(column, value, reader.is_negated(found))
                reader.use(found)


def _point_to(reader: Reader, rows: list[int], words: str) -> None:
    """Of the rows that a name may mean, those that were spoken of or that match come first."""
    table, topic, typed = reader.table, reader.topic, key_of(words).removeprefix("the")
    exact = [row for row in rows if key_of(table.called(row)).removeprefix("the") == typed]
    in_sight = [row for row in rows if row in topic.listed]
    if (len(in_sight) == 1 and not exact) or {*exact} & {*in_sight}:
        rows = [row for row in in_sight if row in exact] or in_sight
    matches = set(table.matches(topic.wishes | {table.name_slot: ANY}))
    reader.request.entities.append([r for r in rows if r in matches or r in exact] or rows)


def _read_slots(reader: Reader) -> None:
    """Read the columns that are mentioned with no value."""
    asks, table, signals = reader.request.asks, reader.table, reader.signals
    signals -= {"list"} if has(r"how many|what time", reader.words) else set()
    for found in reader.take(r"S\d+"):
        columns, words = reader.columns(found[0]), reader.spelled(found[0])
        reader.use(found)
        if reader.is_indifferent and not (columns[0].is_booking or table.ride):
            for column in columns:
                if not (column.is_booking or column.name in reader.given):
                    reader.wish(column, ANY)
        elif yes_no := next((column for column in columns if column.is_yes_no), None):
            reader.give(yes_no, "no" if reader.is_negated(found) else "yes")
            beside = re.findall(r"\b[a-z]+(?= _)|(?<=_ )[a-z]+", reader.around(found))
            if {*beside} - COMMON_WORDS and words != yes_no.label and not reader.is_check:
                # "Pet safe" may be the opposite of "toxic to pets".
                options = ("yes", yes_no.label), ("no", f"not {yes_no.label}")
                reader.request.doubt = Question("which", yes_no.words.question(), options=options)
        elif not {column.name for column in columns} & reader.given:
            asks += [column.name for column in columns]
            is_open = reader.topic.focus is None or "list" in signals or words != singular(words)
            is_open &= has("<before_values>", reader.before(found))
            signals |= {"values"} if is_open and not has("<about_one>", reader.words) else set()
    if reader.is_question and has("when|what time", reader.words):
        asks += [c.name for c in table.facts if c.scale == "time" or c.is_about("opening|date|day")]
    if has("(?:what|which|list) type", reader.words) and not asks:
        asks += [c.name for c in table.facts if "type" in c.label] or table.kinds
        signals |= {"values"} if "list" in signals else set()
    if reader.is_question and has("where|who", reader.words) and not asks:
        signals.add("describe")
    if reader.is_indifferent and not reader.given:
        signals.add("indifferent")


def _read_unknown(reader: Reader, world_name: str) -> None:
    """Note the words that are left where a wish would stand."""
    labels = " ".join(column.label for column in reader.table.columns.values()).split()
    is_bound = has(r"than [£$€\d]\S*|<or_less>|<or_more>", reader.original)
    known = {*DAYS, world_name, *labels, *[*ADJECTIVES] * is_bound}
    left = [w for w in reader.text.split() if re.match(r"[^\W\d_DSVN]", w)]
    content = [w for w in left if w not in COMMON_WORDS and reader.spelled(w) not in known]
    word = f"(?:{'|'.join(map(re.escape, content))})"
    # Beside a wish, any noun or adjective may be another.
    is_wishing = has(r"[DV]\d+", reader.original) or bool(reader.given & {*reader.request.wishes})
    is_wishing &= not has("<statement>", reader.words)
    for found in reader.take(rf"{word}(?: (?:and |or )?{word})*") if content else ():
        before = reader.before(found)
        is_wish = has(r"<before_wish>$|(?:[VS]\d+ (?:and|or)|^and)(?: an?)?$", before)
        is_short = len(reader.original.split()) < 3 and not has("^(?:ill|well)", before)
        is_wish |= is_short or found[0] in ADJECTIVES or has("^<after_wish>", reader.after(found))
        if re.fullmatch(r"X\d+", found[0]) and (reader.is_negated(found) or has("at the$", before)):
            continue
        if reader.table.route and has("to$|from$|at(?: the)?$", before):
            is_wish = not has("<infinitive>|at(?: the)?$", before)
        elif re.fullmatch(r"X\d+", found[0]):
            is_wish &= not has("(?:for|about|book|need|want)(?: an?| the)?$", before)
        else:
            is_wish |= is_wishing and not found[0].endswith(("ly", "ing", "ed"))
        is_verb = has("how$", before) or found[0].endswith(("ing", "ed"))
        is_own = has("(?:my|our|staying at(?: the)?)$", before) or (is_verb and reader.request.asks)
        if (is_wish or reader.is_question) and not is_own:
            reader.request.unknown.append(reader.spelled(found[0]))
