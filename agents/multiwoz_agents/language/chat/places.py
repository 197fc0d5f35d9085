"""The steps of reading that refer to other topics: "the same day", and the ends of a ride."""

import re

from multiwoz_agents.language.chat.lexicon import COMMON_WORDS, FUNCTION_WORDS, has
from multiwoz_agents.language.chat.reading import Reader
from multiwoz_agents.language.chat.spelling import plain
from multiwoz_agents.language.chat.tables import ChatColumn
from multiwoz_agents.language.chat.topics import ChatTopic, Question
from multiwoz_gym.english import listed


def read_same(reader: Reader) -> None:
    """Read "the same day" and "near there"."""
    table = reader.table
    for found in reader.take("<same>"):
        what, other = reader.spelled(found[1] or ""), found[2] or found[3] or ""
        topics = reader.others + [reader.topic] * reader.is_current
        if has("day|date|night|evening|morning|afternoon", what):
            pairs = [(c, t.value(d)) for c in table.days for t in topics for d in t.table.days]
        elif has("people|group|party|number|amount", what):
            pairs = [(c, t.value(t.table.party)) for c in [table.party] if c for t in topics]
        elif what == "time":
            own = [c for c in table.times[-1:] if c.is_booking or table.ride]
            times = [t.details.get(d.name, "") for t in topics for d in t.table.times]
            pairs = [(column, time) for column in own for time in times]
        else:
            areas = [column for column in table.searched if column.is_about("area|city")]
            own = reader.columns(found[1]) if what else areas
            topics = [reader.topic] * reader.is_current + reader.others
            named = [t for at in range(len(reader.mentions)) for t in _referred(reader, f"N{at}")]
            topics = _referred(reader, other) if re.match("[NX]", other) else topics + named
            pairs = [(c, t.value(t.table.columns.get(c.name))) for c in own for t in topics]
        if known := [pair for pair in pairs if pair[1]]:
            reader.give(*known[0])
            reader.use(found)
        elif not (what or reader.is_question or table.ride or has(r"N\d+", found[0])):
            reader.request.unknown.append(reader.spelled(found[0]))
            reader.use(found)


def _referred(reader: Reader, token: str) -> list[ChatTopic]:
    """The entities that a name or a noun may mean, each as a focus."""
    topics: list[ChatTopic] = []
    for topic in [*reader.others, reader.topic]:
        table, name = topic.table, topic.table.name_slot
        for slot, values in reader.mention(token).slots(table.name, "DVN" * bool(name)).items():
            if topic.focus is not None and (not slot or table.cell(topic.focus, slot) in values):
                topics.insert(0, topic)
            elif slot == name and len(values) == 1:
                rows = table.matches({slot: table.columns[slot].wish(values)})
                topics += [ChatTopic(table, focus=row) for row in rows[:1]]
    return topics


def read_typed_ends(reader: Reader, pattern: str) -> None:
    """A ride may go to any place, so words that the world lacks are kept as typed."""
    for found in reader.take(pattern):
        is_place = {*found[0].split()} - (COMMON_WORDS - {"home", "house", "work"})
        if is_place and not has("<infinitive>", reader.before(found)):
            place = reader.spelled(found[0])
            reader.give(reader.end_of_route(found), place, reader.is_negated(found))
            reader.use(found)


def read_known_ends(reader: Reader) -> None:
    """Read the names among a ride's ends, and "there" and "the inn"."""
    for found in reader.take(r"[NX]\d+|t?here"):
        place, before = reader.spelled(found[0]), reader.before(found)
        is_there, is_place = found[0].endswith("here"), has("<before_place>", before)
        taken = {**reader.topic.details, **reader.request.details}.values() if is_there else ()
        topics = reader.others if is_there else _referred(reader, found[0])
        named = [t for t in topics if t.seen and not t.table.route]
        known = [topic.value(topic.table.columns[topic.table.name_slot]) for topic in named]
        senses = {} if is_there else reader.mention(found[0]).senses
        own = sorted(senses.get(("N", reader.table.name, reader.table.ride[1]), ()))
        names = [name for name in known if name and name not in taken][:1] or own
        if has("is$|are$", before) or not (is_place or own or (is_there and names) or reader.asked):
            continue
        names = [place] if place in names else [n for n in names if n.startswith(place)] or names
        is_unlisted = is_place and {kind for kind, _, _ in senses} == {"V"}
        if len(names) > 1:
            reader.request.doubt = _which_place(reader.end_of_route(found), names)
        elif names or is_unlisted:
            reader.give(reader.end_of_route(found), (names or [place])[0], reader.is_negated(found))
        reader.use(found)


def _which_place(column: ChatColumn, names: list[str]) -> Question:
    shared = set.intersection(*({*plain(name)} for name in names)) | FUNCTION_WORDS
    options = [("|".join({*plain(n)} - shared), f"{column.preposition} {n}") for n in names[:3]]
    text = f"Do you mean {listed(map(column.words.value, names[:5]), 'or')}?"
    return Question("which", text, (column.name,), options=tuple(options))
