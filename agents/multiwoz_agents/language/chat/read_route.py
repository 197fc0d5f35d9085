"""Read where a train or a taxi goes from and to."""

import re

from multiwoz_agents.language.chat import lexicon
from multiwoz_agents.language.chat.reading import Reading, Situation
from multiwoz_agents.language.chat.routing import Request, domain_of
from multiwoz_agents.language.chat.search import ENDS, Values
from multiwoz_agents.language.chat.spotting import Spot
from multiwoz_gym.cambridge.database import query

_CAMBRIDGE = ("cambridge",)
_ARTICLE = "(?: (?:the|my|our|that|a))?"
_FROM = (
    r"(?:from|leav\w+|depart\w*|out of|between|outside|pick ?up(?: is)?|lives? in"
    rf"|start\w* (?:at|in)|(?:up|be|im|were|am|are|us|me|staying) (?:at|in)){_ARTICLE}"
)
_TO = (
    r"(?:(?<!change )(?<!switch )(?<!change it )(?<!change that )to|into|for|towards?|reach"
    r"|visit\w*|going|(?:arriv\w+|drop\w*(?: me| us)?|(?<!ll )be|get|gets|off) (?:at|in)"
    rf"|destination(?: is| to)?){_ARTICLE}"
)
_FLIGHT = r"(?:flight|plane|fly|flying|flies|land\w*)(?: \w+){0,2} (?:from|of|at|in|into)"
_ELSEWHERE = r"to (?!be|arrive|leave|pick|book|collect)\w+|home"
_REVERSED = "(?:wrong|other) way (?:a?round)|backwards|reversed?|opposite direction|vice versa"
_SERVICES = {"hospital": "the hospital", "police": "parkside police station"}
_NO_PLACE = (
    f"{lexicon.YES}|{lexicon.NO}|{lexicon.INDIFFERENCE}|{lexicon.APPROVAL}|{lexicon.GOODBYE}"
    f"|{lexicon.FINISHED}|{lexicon.GREETING}|thanks|taxi|what|i|you|there|here|hmm+|sorry"
)


def read_route(request: Request, reading: Reading, situation: Situation) -> None:
    """Add the ends of a journey to what was read of a request.

    :param request: The clauses about a train or a taxi.
    :param reading: What was read so far. It is changed in place.
    :param situation: The state of the chat.
    """
    wishes, old = reading.wishes, situation.search.wishes
    if request.has(_REVERSED) and all(map(old.get, ENDS)):
        wishes.update(departure=old["destination"], destination=old["departure"])
    spots = [spot for clause in request.clauses for spot in clause.spots]
    is_train = request.domain == "train"
    found = [(spot, _station(spot) if is_train else _place(spot, situation)) for spot in spots]
    unplaced = []
    for spot, place in found:
        if (
            not place
            or spot.is_negated
            or spot.follows(f"(?:not|instead of) (?:from|to){_ARTICLE}")
        ):
            continue
        if spot.follows(f"(?:pick ?up|departure) to{_ARTICLE}"):
            wishes["departure"] = place
        elif spot.follows(_FLIGHT):
            # The train or the taxi meets the plane, and so runs the other way.
            wishes[ENDS[not spot.follows(r"(?:land\w*|in ?to|in|to)(?: at)?")]] = place
        elif spot.follows(_TO):
            # "Come to the hotel and take me to the station."
            if wishes.get("destination", place) != place and not (is_train or old.get("departure")):
                wishes.setdefault("departure", wishes["destination"])
            wishes["destination"] = place
        elif spot.follows(_FROM) or spot.precedes("to (?!be|arrive|leave|get)"):
            wishes["departure"] = place
        else:
            unplaced.append(place)
    unplaced = list(dict.fromkeys(place for place in unplaced if place not in wishes.values()))
    for place in unplaced:
        ends = ENDS if len(unplaced) > 1 else _likely_ends(place, situation)
        if end := next((end for end in ends if end not in wishes), ""):
            wishes[end] = place
    if is_train:
        _join_to_cambridge(wishes, old)
    else:
        _read_pronouns(request, wishes, situation)
        if request.clauses and reading.is_empty and not any(place for _, place in found):
            _take_as_typed(request, wishes, situation)
        start, finish = ({**old, **wishes}.get(end) for end in ENDS)
        if start and start == finish:
            wishes[ENDS["destination" not in wishes or "departure" in wishes]] = ()


def _station(spot: Spot) -> Values:
    if spot.kind == "address" and spot.words.startswith("cambridge"):
        return _CAMBRIDGE
    return spot.value if spot.kind == "station" else ()


def _place(spot: Spot, situation: Situation) -> Values:
    """Return where a phrase would send a taxi, if anywhere."""
    if spot.kind == "place":
        known = [row.get("name") for row in situation.places.values()]
        places = sorted(spot.value, key=lambda at: (at[1] not in known, not spot.precedes(at[0])))
        return (places[0][1],)
    if spot.kind == "address":
        is_railway = re.fullmatch(r"(?:cambridge )?(?:(?:train|railway|rail) )?station", spot.words)
        return ("cambridge station" if is_railway else spot.words,)
    if spot.kind == "station":
        return () if spot.value == _CAMBRIDGE else spot.value[:1]
    if spot.kind == "area":
        return ("the city centre",) * (spot.value == ("centre",) and spot.follows(f"{_FROM}|{_TO}"))
    domain = domain_of(spot)
    if domain in _SERVICES:
        return (_SERVICES[domain],)
    if domain in ("", "train", "taxi") or (
        not spot.follows("the|my|our|that|to|from|^at") and spot.before.strip()
    ):
        return ()
    if (
        spot.precedes("booking|reservation")
        or spot.follows(r"(?:time|by) for \w+")
        or spot.words == "table"
    ):
        return ()
    ends = [situation.search.value(end) for end in ENDS]
    names = [
        situation.places.get(domain, {}).get("name"),
        *(end for end in ends if end and query(domain, {"name": end})),
    ]
    return tuple(filter(None, names))[:1]


def _likely_ends(place: Values, situation: Situation) -> list[str]:
    """Return the ends that a place may be when no word beside it tells, the likeliest first."""
    old, is_train = situation.search.wishes, situation.search.domain == "train"
    return [
        *(end for end in situation.asked if end in ENDS),
        *(end for end in ENDS if set(place) <= set(old.get(end, ()))),
        *(end for end in ENDS if is_train and old.get(end) and old[end] != _CAMBRIDGE),
        *(slot for _, _, slot, value in situation.heard if slot in ENDS and value in place[0]),
        *sorted(("destination", "departure"), key=lambda end: bool(old.get(end))),
    ]


def _join_to_cambridge(wishes: dict[str, Values], old: dict[str, Values]) -> None:
    """Fill in the other end, since every train starts or ends in Cambridge."""
    given = [end for end in ENDS if end in wishes]
    if len(given) == 1:
        (end,), (other,) = given, set(ENDS) - set(given)
        if wishes[end] != _CAMBRIDGE:
            wishes[other] = _CAMBRIDGE
        elif old.get(other) == _CAMBRIDGE:
            wishes[other] = old.get(end, ())


def _read_pronouns(request: Request, wishes: dict[str, Values], situation: Situation) -> None:
    """Read "between the two", "from there" and "there" as the places last spoken of."""
    rows = [*situation.places.values(), *(row for s in situation.others for row in s.listed[::-1])]
    names = list(dict.fromkeys((row["name"],) for row in rows if "name" in row))
    if request.has("between (?:them|the 2|those|both|these)|one to the other") and len(names) > 1:
        wishes.setdefault("departure", names[1])
        wishes.setdefault("destination", names[0])
    meal = situation.places.get("restaurant")
    if meal and request.has("after (?:dinner|lunch|(?:the|our) meal)"):
        wishes.setdefault("departure", (meal["name"],))
    ends = {**situation.search.wishes, **wishes}
    unused = [name for name in names if name not in ends.values()]
    end = ENDS[not request.has("(?:from|up) (?:there|here)")]
    if request.has(
        "(?<!is )(?<!are )(?<!hi )(?<!hello )there(?! (?:is|are|will))|from here"
    ) and not ends.get(end):
        wishes.update(zip([end], unused, strict=False))
    elif (
        "departure" in wishes
        and not (ends.get("destination") or request.has(_ELSEWHERE))
        and unused[:1] == names[:1]
    ):
        # A taxi that is asked for straight after a place goes there.
        wishes.update(zip(["destination"], unused, strict=False))


def _take_as_typed(request: Request, wishes: dict[str, Values], situation: Situation) -> None:
    """A taxi goes anywhere, so a short answer is a place even if the database lacks it."""
    asked = [end for end in situation.asked if end in ENDS]
    clause = request.clauses[0]
    answer = re.sub(r"^(?:from|to|at) | please$", "", clause.text)
    is_other = clause.has(_NO_PLACE) or clause.of_kind(
        "time", "number", "day", "same", "people", "domain"
    )
    if asked and len(answer.split()) < 6 and not (is_other or clause.is_question or "_" in answer):
        wishes["destination" if clause.has("^to") else asked[0]] = (answer,)
