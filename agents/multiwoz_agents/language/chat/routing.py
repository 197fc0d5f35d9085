"""Which domain each clause of a line is about."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from multiwoz_agents.language.chat.lexicon import PATTERNS, SIGNALS, finds, has
from multiwoz_agents.language.chat.spotting import Clause
from multiwoz_agents.language.chat.tables import Table

_REFERENCE = r"(?:(?:from|to|near|at|as|for|after|before|by|of|catch|with|between) (?:the|my|our|an?)|near|with)$"
_AGAIN = rf"{SIGNALS['back']}|^(?:and )?(?:also|another|one (?:at|for))|^and (?:on )?\w+day (?:something|an?|N\d+)"


class Part(NamedTuple):
    """The clauses of a line that make one request. Its domain is empty if it is in doubt."""

    domain: str
    clauses: list[Clause]


def candidates(
    clauses: Sequence[Clause], tables: Mapping[str, Table], kinds: str = "VNS"
) -> list[str]:
    """Return the domains that can read the most of some clauses' mentions."""
    mentions = [mention for clause in clauses for mention in clause.own_mentions]
    scores = {
        name: sum(
            3 if m.of(name, "N") else 2 if m.of(name, "V") else 1
            for m in mentions
            if m.of(name, kinds)
        )
        for name in tables
    }
    best = [name for name, score in scores.items() if score == max(scores.values()) > 0]
    return [name for name in best if not tables[name].ride] or best


def _named(clause: Clause, tables: Mapping[str, Table], current: str) -> str:
    """The domain that a clause calls by one of its words, other than to refer to an entity."""
    text, words = clause.text(), clause.text(spelled="S")
    is_travelling = bool(current and tables[current].route)
    named = []
    for found in finds(r"D(\d+)", text):
        before, after = text[: found.start()].strip(), text[found.end() :]
        domains = [m.domain for m in clause.mentions[int(found[1])].meanings if m.kind == "D"]
        domain = current if current in domains else domains[0]
        is_end = (
            bool(current and tables[current].ride) and has("^(?:the|my|our)$", before) and not after
        )
        is_event = (
            is_travelling and has("my$|our$|(?:have|got) an?$", before) and has(r"at|for", after)
        )
        is_feature = current and has(
            r"(?:it|they|N\d+) (?:have|has|got|do|serve|offer)\w*|is there an? \S+ there", words
        )
        is_reference = has(_REFERENCE, before) and not has(
            r"(?:look\w*|go\w*|search\w*|how|what|ask\w*) (?:for|to|about) an?$", before
        )
        if not (is_end or is_event or is_feature or (is_reference and (current or named))):
            named.append(domain)
    return next((name for name in named if tables[name].ride), named[0] if named else "")


def route(
    clauses: Sequence[Clause], tables: Mapping[str, Table], recent: Sequence[str], is_asked: bool
) -> list[Part]:
    """Split a line into its requests.

    :param recent: The domains that were spoken of, the latest first.
    :param is_asked: Whether the chat waits for an answer about the latest.
    """
    only = next(iter(tables)) if len(tables) == 1 else ""
    current, parts = only or "".join(recent[:1]), [Part("", [])]
    named = [_named(clause, tables, current) for clause in clauses]
    is_travelling = any(tables[name].route for name in [*named, current] if name)
    for clause in clauses:
        domain, text = only or _named(clause, tables, current), clause.text(spelled="S")
        # "I have a table at 8" or "I go to church" is the reason for a request, and not one.
        is_aside = (
            has(PATTERNS["statement"], text)
            and (any(named) or is_asked or has("from", text))
            and len(clauses) > 1
        )
        if is_aside and is_travelling and not only and not (domain and tables[domain].route):
            domain = ""
        is_check = (
            has(PATTERNS["question"], text)
            and has(PATTERNS["pronoun"], text)
            and not has(r"N\d+", text)
        )
        is_wish = has(r"^(?:and )?(?:with|near|has)", text) or (
            current and tables[current].ride and has("from|to", text)
        )
        if not domain and not is_aside and not (current and (is_check or is_wish)):
            able = candidates([clause], tables, "VN")
            own = [m for m in clause.own_mentions if m.of(current, "VN")]
            is_own = own and (
                tables[current].ride
                or current in able
                or not has(r"(?<!near )(?<!near the )N\d+|an?(?: V\d+)+", text)
            )
            if able and not is_own and current not in able:
                known = [name for name in recent if name in able]
                domain = able[0] if len(able) == 1 else "".join(known[:1]) * (not any(named))
        last = parts[-1]
        is_again = (
            has(_AGAIN, text)
            and last.clauses
            and current
            and tables[current].is_bookable
            and (last.domain or is_asked or "day" in text)
            and (not has("^(?:and )?also", text) or has(r"book|[DN]\d+", text))
        )
        if (domain and domain != last.domain) or is_again:
            if last.domain or (last.clauses and is_asked and domain != current) or is_again:
                parts[-1:] = [
                    last._replace(domain=last.domain or current),
                    Part(domain or current, []),
                ]
            else:
                parts[-1] = last._replace(domain=domain)
        parts[-1].clauses.append(clause)
        current = domain or current
    if not parts[0].domain:
        able = candidates(clauses, tables)
        parts[0] = parts[0]._replace(domain=current or "".join(able) * (len(able) == 1))
    return parts
