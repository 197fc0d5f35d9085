"""Decide which domain each clause of a line is about."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from multiwoz_agents.language.chat import lexicon
from multiwoz_agents.language.chat.names import PLACE_DOMAINS
from multiwoz_agents.language.chat.spotting import Clause, Spot

_DEFINITE = "the|my|our|that|this|your|the same|the return"
_ARTICLE = f"(?: (?:{_DEFINITE}|an?))?"
_LANDMARK = (
    f"(?:{lexicon.NEAR}|staying (?:at|in)){_ARTICLE}|by|(?<!im )(?<!were )after|before"
    f"|(?:from|to|as|after|after visiting|before|by|off) (?:{_DEFINITE})"
)
_NO_LANDMARK = f"(?:go|going|get|back|change|switch|move|it|that|booking|us|tickets) to{_ARTICLE}"
_ALREADY_BOOKED = "(?:have|got|ive) (?:a|an) (?:table|reservation|booking|room)|booked"
_TAXI_END = f"(?:from|to|at|for|leave|leaving|between|and|reach|outside){_ARTICLE}"
_TO_OR_FROM = f"(?:to|from){_ARTICLE}"
_ORIGIN = "(?:were|im|am|are|visiting|here|up|over) from|in"
_VAGUE_WORDS = ("food", "room", "rooms", "meal", "cuisine", "table", "to stay")
_MOVING_ON = "also|too|as well|then|next|now|looking|find|book|cancel|change"
_BOOKABLE = ("restaurant", "hotel", "train", "taxi")
# The domains in which each kind of phrase, or a question about each slot, makes sense.
_FITS = {
    **dict.fromkeys(("area", "price range", "type", "name"), PLACE_DOMAINS),
    **dict.fromkeys(("stay", "stars", "parking", "internet", "hotel type"), ("hotel",)),
    **dict.fromkeys(("train id", "duration"), ("train",)),
    **dict.fromkeys(("station", "leave at", "arrive by"), ("train", "taxi")),
    **dict.fromkeys(("people", "day"), _BOOKABLE),
    "time": ("restaurant", "train", "taxi"),
    "food": ("restaurant",),
    "entrance fee": ("attraction",),
    "department": ("hospital",),
    "car": ("taxi",),
}


@dataclass
class Request:
    """The clauses of a line that are about one thing."""

    domain: str
    """Its domain, or an empty string if nothing tells which it is."""
    clauses: list[Clause] = field(default_factory=list)
    """The clauses, in order."""
    is_firm: bool = False
    """Whether the person brought the domain up, as in "a hotel", and didn't just refer to it."""
    is_further: bool = False
    """Whether it asks for a second one, such as a return journey."""

    def has(self, pattern: str) -> bool:
        """Return whether any of its clauses holds some whole words.

        :param pattern: A regular expression for those words.
        """
        return any(clause.has(pattern) for clause in self.clauses)

    def of_kind(self, *kinds: str) -> list[Spot]:
        """Return some of its phrases.

        :param kinds: The kinds that are wanted.
        """
        return [spot for clause in self.clauses for spot in clause.of_kind(*kinds)]


class _Cue(NamedTuple):
    domain: str = ""
    is_firm: bool = False


def route(
    clauses: Sequence[Clause],
    topics: Sequence[str],
    repeatable: Sequence[str],
    awaits_answer: bool,
    guess: str,
) -> list[Request]:
    """Return a line's requests, in the order in which it makes them.

    :param clauses: The line's clauses.
    :param topics: The domains that were talked about, the latest first.
    :param repeatable: The domains in which there can be a second one, or a way back.
    :param awaits_answer: Whether a question about the latest topic is open.
    :param guess: The domain that the NLU heard, which settles what nothing else does.
    """
    cues = _line_cues(clauses, topics, awaits_answer)
    is_any_firm = any(cue.is_firm for cue in cues)
    if guess and not (awaits_answer or any(clause.spots for clause in clauses)):
        # No known phrase asks for it, so this is the NLU's word alone.
        cues = [_Cue(guess, clause.has("need|want|looking|find")) for clause in clauses]
    requests: list[Request] = []
    earlier: list[str] = []
    for number, (clause, (domain, is_firm)) in enumerate(zip(clauses, cues, strict=True)):
        if not domain:
            # "Four people. I also need a taxi" answers first, and "For Friday, a hotel" doesn't.
            moves_on = any(rest.has(f"{_MOVING_ON}|and") for rest in clauses[number + 1 :])
            answers = awaits_answer and (moves_on or not is_any_firm or clause.has(lexicon.YES))
            later = [cue.domain for cue in cues[number:] if cue.domain]
            likely = [*earlier, *topics[:answers], *later, *topics]
            domain = _fitting(clause, likely, guess, is_any_firm)
        earlier[:0] = [domain] * bool(domain and clause.spots)
        is_further = domain in ("train", "taxi") and clause.has(lexicon.SIGNALS["return"])
        is_further |= (
            is_firm
            and domain in _BOOKABLE
            and clause.has("a second|another (?:taxi|cab|table|room)")
        )
        request = next((other for other in reversed(requests) if other.domain == domain), None)
        ends = request.of_kind("station", "place") if request else []
        follows_one = domain in repeatable or any(end.follows(_TO_OR_FROM) for end in ends)
        is_further &= follows_one and not clause.has(lexicon.SIGNALS["change"] + "|cancel")
        is_further |= domain == "restaurant" and bool(request and _is_another_meal(clause, request))
        if request is None or (is_further and not request.is_further):
            requests.append(request := Request(domain, is_further=is_further))
        is_shared = not cues[number].domain and clause.has("^both") and not clause.of_kind("people")
        twins = [other for other in requests if other.domain == domain == "restaurant"]
        is_common = not clause.of_kind("day", "food", "place")
        for owner in requests if is_shared else (twins * is_common or [request]):
            owner.clauses.append(clause)
        request.is_firm |= is_firm
    for train in (r for r in requests if r.domain == "train" and not r.of_kind("day")):
        # In "I must be at the hospital on Monday, and come from Ely" the day is the train's.
        visits = (r for r in requests if r.domain not in _BOOKABLE)
        train.clauses += [part for r in visits for part in r.clauses if part.of_kind("day")]
    return requests


def _is_another_meal(clause: Clause, request: Request) -> bool:
    """Return whether a clause has both a day and a place to eat, and a request has others."""
    return all(
        (new := {spot.words for spot in clause.of_kind(*kinds) if not spot.is_negated})
        and (old := {spot.words for spot in request.of_kind(*kinds)})
        and new.isdisjoint(old)
        for kinds in (("day",), ("food", "place"))
    ) and not clause.has(f"{lexicon.SIGNALS['change']}|^or")


def is_landmark(spot: Spot) -> bool:
    """Return whether a phrase only locates something else, as in "near the museum".

    :param spot: A place, a kind of place, or the name of a domain.
    """
    return spot.follows(_LANDMARK) and not spot.follows(_NO_LANDMARK)


def domain_of(spot: Spot) -> str:
    """Return the domain that a phrase belongs to, or an empty string if it has none.

    :param spot: Any phrase.
    """
    if spot.kind in ("domain", "place"):
        return str(spot.value if spot.kind == "domain" else spot.value[0][0])
    kinds = {"food": "restaurant", "attraction type": "attraction", "hotel type": "hotel"}
    return {**kinds, "station": "train", "train id": "train"}.get(spot.kind, "")


def _line_cues(clauses: Sequence[Clause], topics: Sequence[str], awaits_answer: bool) -> list[_Cue]:
    """Return where each clause points, in the light of the others."""
    has_taxi = any(spot.value == "taxi" for clause in clauses for spot in clause.of_kind("domain"))
    is_any_firm = any(cue.is_firm for clause in clauses for cue in _cues(clause, has_taxi))
    is_answer = awaits_answer and any(
        clause.of_kind("time", "number", "day", "people", "stay")
        and not any(_cues(clause, has_taxi))
        for clause in clauses
    )
    cues: list[_Cue] = []
    for clause in clauses:
        so_far = [*topics[:1], *(cue.domain for cue in cues if cue.domain)]
        in_taxi = has_taxi or so_far[-1:] == ["taxi"]
        cue = _cue(clause, in_taxi, [*topics, *so_far] if is_any_firm else None)
        # "I go to church first, so after 11" answers a question, and asks for no church.
        is_story = not (clause.asks or clause.is_short or clause.has(_MOVING_ON))
        cues.append(_Cue() if is_answer and is_story and cue.domain != "taxi" else cue)
    return cues


def _cue(clause: Clause, in_taxi: bool, only: Sequence[str] | None) -> _Cue:
    """Return where a clause itself points. A mere reference must be to one of `only`, if given."""
    cues = list(_cues(clause, in_taxi))
    ends = [spot for spot in clause.spots if domain_of(spot) or spot.kind == "address"]
    places = [spot for spot in ends if domain_of(spot) != "train"]
    if taxi := [cue for cue in cues if cue.domain == "taxi"]:
        return taxi[0]
    if (
        in_taxi
        and clause.has(_ALREADY_BOOKED)
        and not (clause.is_question or clause.has("can|could|what"))
    ):
        return _Cue("taxi")
    is_ride = any(spot.follows(f"from{_ARTICLE}") for spot in places) and any(
        spot.follows(f"to{_ARTICLE}") for spot in places
    )
    if (
        is_ride
        and not clause.has(lexicon.SIGNALS["amend"] + "|switch|move")
        and not clause.of_kind("unknown")
    ):
        return _Cue("taxi", is_firm=True)
    if firm := [cue for cue in cues if cue.is_firm]:
        return firm[0]
    turns_away = cues and (clause.of_kind("slot") or clause.has("cancel|change|book|move"))
    if in_taxi and ends and not turns_away:
        return _Cue("taxi")
    return next((cue for cue in cues if only is None or cue.domain in only), _Cue())


def _cues(clause: Clause, in_taxi: bool) -> Iterator[_Cue]:
    for spot in sorted(clause.spots, key=lambda spot: spot.kind not in ("domain", "place")):
        domain = domain_of(spot)
        is_end = in_taxi and (spot.follows(_TAXI_END) or spot.precedes("to"))
        if domain == "taxi":
            yield _Cue(domain, not spot.follows(_DEFINITE))
        elif not domain or is_end:
            continue
        elif spot.kind == "station":
            if spot.words != "cambridge" and not spot.follows(_ORIGIN):
                yield _Cue(
                    domain, not in_taxi and spot.follows("(?:get|go|going|travel|tickets) to")
                )
        elif is_landmark(spot) and not (
            domain == "train" and spot.follows("(?:go|travel|there) by")
        ):
            continue
        elif spot.kind == "place":
            # "Gonville" is both a hotel and a college.
            named = [
                other.value for other in clause.of_kind("domain") if other.value in dict(spot.value)
            ]
            if not in_taxi or clause.of_kind("slot") or clause.has("book|table|room|about"):
                yield _Cue(named[0] if named else domain, is_firm=True)
        else:
            is_vague = spot.words in _VAGUE_WORDS and not spot.follows("a|some|need|want")
            is_vague |= spot.precedes(r"(?:\w+ )?(?:cancell?ed|delayed)")
            yield _Cue(domain, not (spot.follows(_DEFINITE) or is_vague or spot.is_negated))


def _fitting(clause: Clause, likely: Sequence[str], guess: str, is_any_firm: bool) -> str:
    """Return the first of the likely domains in which most of a clause makes sense."""
    spots = [spot for spot in clause.spots if spot.words != "cambridge"]
    if is_any_firm and not clause.has("train"):
        # "We come from Ely on Friday, and need a hotel."
        spots = [spot for spot in spots if spot.kind != "station"]
    kinds = [spot.value if spot.kind == "slot" else spot.kind for spot in spots]
    kinds += ["stay"] * clause.has(r"\w+day (?:to|until|till) \w+day")
    fits = [_FITS[kind] for kind in kinds if kind in _FITS]
    # "We'll get there at 3 on Friday" is about the hotel or the museum, though neither takes it.
    is_remark = likely[:1] in (["hotel"], ["attraction"]) and not clause.has(
        "change|move|make|book"
    )
    is_remark &= set(kinds) <= {
        "time",
        "day",
        "people",
        "postcode",
        "address",
        "phone",
        "open hours",
    }
    if likely and (not fits or is_remark or clause.has("(?:is|does|has|do|can) (?:it|they|that)")):
        return likely[0]
    own = [domains[0] for domains in fits if len(domains) == 1 or domains[0] == "train"]
    # From "cheap" alone, the NLU would only be guessing too.
    candidates = [*likely, *own, *[guess] * (not fits or {"time", "people"} <= set(kinds))]
    best = max(candidates, key=lambda domain: sum(domain in fit for fit in fits), default="")
    return best if not fits or any(best in fit for fit in fits) else ""
