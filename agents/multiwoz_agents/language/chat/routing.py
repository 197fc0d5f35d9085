"""Which domain each clause of a line is about."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

from multiwoz_agents.language.chat.lexicon import SIGNALS, has, whole
from multiwoz_agents.language.chat.spotting import Clause
from multiwoz_agents.language.chat.tables import ChatTable

_WEIGHTS = {"N": 3, "V": 2, "S": 1}
_AGAIN = f"{SIGNALS['back']}|<again>"


class Part(NamedTuple):
    """The clauses of a line that make one request. Its domain is empty if it is in doubt."""

    domain: str
    clauses: list[Clause]


def candidates(
    clauses: list[Clause], tables: Mapping[str, ChatTable], kinds: str = "VNS"
) -> list[str]:
    """Return the domains that can read the most of some clauses' mentions."""
    scores = dict.fromkeys(tables, 0)
    for mention, name in product([m for clause in clauses for m in clause.own_mentions], tables):
        scores[name] += max(_WEIGHTS[kind] * bool(mention.slots(name, kind)) for kind in kinds)
    best = [name for name, score in scores.items() if score == max(scores.values()) > 0]
    return [name for name in best if not tables[name].ride] or best


def _named(clause: Clause, tables: Mapping[str, ChatTable], current: str) -> str:
    """The domain that a clause calls by one of its words, other than to refer to an entity."""
    text, words = clause.text(), clause.text(spelled="S")
    is_travelling = bool(current and tables[current].route)
    named: list[str] = []
    for found in whole(r"D(\d+)").finditer(text):
        before, after = text[: found.start()].strip(), text[found.end() :]
        domains = [own for kind, own, _ in clause.mentions[int(found[1])].senses if kind == "D"]
        domain = current if current in domains else domains[0]
        is_end = has("<end_of_trip>", before) and not has("chang\\w+|cancel", text)
        is_end |= has("my$|our$|(?:have|got) an?$", before) and has("at|for", after)
        is_end &= is_travelling
        is_aside = has("<reference>", before) or has("<feature>", words)
        if not (is_end or (is_aside and current) or (named and has("<end_of_trip>", before))):
            named.append(domain)
    return next((name for name in named if tables[name].ride), named[0] if named else "")


def route(
    clauses: list[Clause], tables: Mapping[str, ChatTable], recent: Sequence[str], is_asked: bool
) -> list[Part]:
    """Split a line into its requests.

    :param recent: The domains that were spoken of, the latest first.
    :param is_asked: Whether the chat waits for an answer about the latest.
    """
    if any(has(SIGNALS["cancel"], c.text()) for c in clauses):  # What is kept is not what is to go.
        clauses = [c._replace(tokens=["keep"]) if has("<kept>", c.text()) else c for c in clauses]
    current, parts = "".join(recent[:1]), [Part("", [])]
    named = [_named(clause, tables, current) for clause in clauses]
    is_travelling = any(tables[name].route for name in [*named, current] if name)
    for clause in clauses:
        domain, text = _named(clause, tables, current), clause.text(spelled="S")
        if {*named} - {"", domain} and has("<not_wanted>", text):
            continue
        # "I have a meeting at 8" is the reason for a request, and not one.
        is_aside = has("<statement>", text) and len(clauses) > 1
        is_aside &= any(named) or is_asked or has("from", text)
        if is_aside and is_travelling and not (domain and tables[domain].route):
            domain = ""
        is_aside |= any(named) and len(clause.tokens) == 1 and has(r"N\d+", text)
        is_check = has("<question>", text) and has("<pronoun>", text) and not has(r"N\d+", text)
        is_riding = bool(current and tables[current].ride)
        is_wish = has("^(?:and )?(?:with|near|has)", text)
        is_wish |= is_riding and has("<about_ride>", text)
        if not domain and not is_aside and not (current and (is_check or is_wish)):
            able = candidates([clause], tables, "VN")
            able = [name for name in able if not (current and tables[name].ride)]
            is_new = has(r"(?<!near )(?<!near the )N\d+|an?(?: V\d+)+|the V\d+$", text)
            is_new = (is_new or has(r"the V\d+ S\d+", clause.text())) and not is_riding
            is_own = any(mention.slots(current) for mention in clause.own_mentions) and not is_new
            known = [name for name in recent if name in able and not any(named)]
            if not (current in able or is_own):
                domain = "".join(able if len(able) == 1 else known[:1])
        last = parts[-1]
        is_return = is_asked and has(SIGNALS["back"], text) and domain in ("", current)
        is_again = has(_AGAIN, text) and current in tables and tables[current].is_bookable
        is_again = is_again and bool(last.clauses or (is_return and tables[current].route))
        is_again &= bool(last.domain or is_asked or "day" in text)
        if (domain and domain != last.domain) or is_again:
            # In "the postcode? And a meal", the question is about the earlier domain.
            asks = any(m.slots(current, "S") for c in last.clauses for m in c.own_mentions)
            is_done = is_asked or (asks and has("^(?:and|also|then)", text))
            if last.domain or (last.clauses and is_done and domain != current) or is_again:
                parts[-1] = last._replace(domain=last.domain or current)
                parts.append(Part(domain or current, []))
            else:
                parts[-1] = last._replace(domain=domain)
        parts[-1].clauses.append(clause)
        current = domain or current
    if not parts[0].domain:
        able = candidates(clauses, tables)
        parts[0] = parts[0]._replace(domain=current or "".join(able) * (len(able) == 1))
    return parts
