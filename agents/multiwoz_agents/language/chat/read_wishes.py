"""Read what a request searches for, asks about and wants done."""

import re
from collections.abc import Sequence

from multiwoz_agents.language.chat import lexicon
from multiwoz_agents.language.chat.reading import Reading, Situation
from multiwoz_agents.language.chat.routing import Request, domain_of, is_landmark
from multiwoz_agents.language.chat.search import ENDS, PRICES, TIME_SLOTS, Search, Values, cell
from multiwoz_agents.language.chat.spelling import is_common, plain
from multiwoz_agents.language.chat.spotting import Clause, Spot, holds
from multiwoz_agents.language.chat.wording import SEARCH_SLOTS
from multiwoz_gym.cambridge.database import column_values, query
from multiwoz_gym.cambridge.ontology import BELIEF_SLOTS, SLOTS
from multiwoz_gym.text.values import ground

_AMENITIES = ("parking", "internet")
_OPTIONAL = (*SEARCH_SLOTS, *TIME_SLOTS, "name")
# Their names come up in passing, so they are asked about only in a question.
_VAGUE_SLOTS = ("area", "type", "stars", "price", "name", "food", *TIME_SLOTS)
_PRICE_SLOTS = {"train": "price", "taxi": "price", "attraction": "entrance fee"}

_ABOUT_IT = (
    r"(?<!what )(?<!which )(?:is|are|does|do|has|isnt|doesnt) (?:it|they|that|this|the \w+"
    r"|_+)(?! possible| ok if)|(?:is|are) there(?: any| free)* (?:parking|wifi|a car park)"
    r"|(?:if|whether|confirm|check|sure) (?:it|they)|^it (?:have|has)|can (?:i|we) park"
    r"|is (?:parking|wifi|entry)"
)
_ABOUT_OTHERS = r"anything|somewhere|any (?!parking|wifi)\w+|(?<!that )(?<!this )one|only if"
_INSISTS_ON = (
    "(?:prefer|rather|said|wanted|asked for|be|rather have|meant|want|need|like|no)(?: an?)?|^an?"
)
_NOT_NEEDED = (
    r"(?:(?:care|mind|fussed|bothered|worried) about|need for|no|without)(?: \w+ (?:or|and))?"
)
_WRONG = "(?:wrong|different|another|other|change|changing)(?: the| my)?"
_IN_PASSING = "(?:in|around|of|on) (?:the|that|this|a)|any|my|our"
_DISLIKED = (
    "(?:isnt|is not|wont|doesnt) (?:really|for|my|our|what|quite|do|work|appeal)|is too|is out"
    "|(?:is|was|sounds|looks) (?:awful|terrible|horrible|boring)|last (?:night|time)|yesterday"
)
_FAILING_THAT = "if not|if there (?:isnt|arent|is no)|otherwise|failing that|if \\w+ (?:is )?full"
_AT_LEAST = "least(?: a)?|min|minimum(?: of)?"
_OR_MORE = "or (?:more|better|above|higher|up)|minimum|min|and (?:up|above)|at least"


def read_wishes(request: Request, situation: Situation) -> Reading:
    """Return all that a request says, but for its numbers, days and routes.

    :param request: The clauses about one domain.
    :param situation: The state of the chat.
    """
    reader = _WishReader(request.domain, situation)
    for clause in request.clauses:
        reader.read_signals(clause)
        reader.read_choice(clause)
        reader.read_values(clause)
        reader.read_references(clause)
    for clause, after in zip(request.clauses, [*request.clauses[1:], None], strict=False):
        # "The price? I don't mind."
        waived = after and not after.spots and after.has(lexicon.INDIFFERENCE) and clause.is_short
        reader.read_slots(clause, bool(waived) or clause.has(lexicon.INDIFFERENCE))
    reader.read_comparison()
    reader.add_from_nlu(request)
    return reader.reading


class _WishReader:
    def __init__(self, domain: str, situation: Situation) -> None:
        self.reading, self._situation = Reading(domain), situation
        self._domain, self._search, self._wishes = domain, situation.search, self.reading.wishes
        self._slots, self._has_fallback = BELIEF_SLOTS.get(domain, ()), False
        self._picked_by = ""

    def _is_about_focus(self, clause: Clause) -> bool:
        """Whether a clause is like "is it cheap?", and so no wish for something cheap."""
        has_subject = self._search.focus or clause.of_kind("place") or clause.has("(?:is|does) it")
        return bool(has_subject) and clause.has(_ABOUT_IT) and not clause.has(_ABOUT_OTHERS)

    def _is_refused(self, spot: Spot) -> bool:
        """Whether a phrase is what they don't want. "No Indian" may also be "no, Indian"."""
        offered = (self._search.focus or {}).values()
        values = [value[1] for value in spot.value] if spot.kind == "place" else spot.value
        is_bare_no = spot.follows("^ ?no") and (not offered or any(v in offered for v in values))
        return spot.is_negated or is_bare_no or spot.precedes(_DISLIKED)

    def read_signals(self, clause: Clause) -> None:
        signals = {name for name, pattern in lexicon.SIGNALS.items() if clause.has(pattern)}
        if signals & {"decline", "summary"} or clause.has("how much|do (?:i|we) (?:need|have) to"):
            signals -= {"book", "later"}
        if clause.has("(?:can|could|if) (?:i|we) .*(?:later|free)|policy"):
            signals -= {"cancel"}
        if not (clause.asks or clause.is_short or clause.has("list|show|name")):
            signals -= {"list"}
        if signals & {"better", "cheaper"}:
            signals -= {"list"}
        if self._domain not in ("train", "taxi"):
            signals -= {"return", "earliest", "latest"}
        if self._domain == "attraction" or self._is_about_focus(clause):
            signals -= {"earlier", "later"}
        if self._is_about_focus(clause):
            signals -= {"list", "other"} - ({"other"} if clause.has("else|another") else set())
        if clause.of_kind("day", "time", "people", "stay") or clause.has(f"{_WRONG} (?:day|time)"):
            signals -= {"other"}
        self.reading.signals |= signals

    def read_comparison(self) -> None:
        """Read "cheaper" and "better", which of two named places are only a question."""
        signals = self.reading.signals
        if len(self._wishes.get("name", ())) > 1 and signals & {"cheaper", "cheapest"}:
            self._wishes.pop("price range", None)
            self.reading.questions.append(_PRICE_SLOTS.get(self._domain, "price range"))
        elif "cheaper" in signals and self._domain == "train":
            signals.add("cheapest")
        elif "price range" in self._wishes or "stars" in self._wishes:
            return
        elif "cheaper" in signals:
            self._ask_for_cheaper()
        elif "better" in signals and (focus := self._search.focus):
            if "stars" in focus:
                self._wishes["stars"] = tuple("01234"[min(int(focus["stars"]) + 1, 4) :])
            elif "food" in focus:
                dearer = PRICES[min(PRICES.index(focus["pricerange"]) + 1, 2) :]
                allowed = [p for p in dearer if p in self._search.wishes.get("price range", ())]
                self._wishes["price range"] = tuple(allowed) or dearer

    def _ask_for_cheaper(self) -> None:
        focus = self._search.focus or {}
        if self._domain == "attraction":
            self._wishes["entrance fee"] = ("free",)
        elif "price range" in self._slots:
            price = PRICES.index(focus.get("pricerange", "moderate"))
            self._wishes["price range"] = PRICES[: max(price, 1)]

    def read_choice(self, clause: Clause) -> None:
        """Read "the second one", "the golden one" and "any of them"."""
        listed = self._search.listed
        for place, words in lexicon.ORDINALS.items():
            ordinal = (
                rf"(?:the |^)(?:{words})(?: (?:one|option|place|choice|please|sounds|looks|is"
                r"|will)|$)"
            )
            if clause.has(rf"{ordinal}|(?:number|option|#) ?{place + 1}") and (
                listed or clause.text != "first"
            ):
                self.reading.pick = place
        if not listed and self._domain == "train" and self.reading.pick in (0, -1):
            self.reading.signals.add("latest" if self.reading.pick else "earliest")
            self.reading.pick = None
        elif not listed and clause.has("the (?:previous|last) (?:one|place)|one before"):
            self.reading.pick = None if self._domain == "train" else -2
        for words in re.findall(
            r"\bthe (\w+(?: \w+)?)(?: (?:one|place|please|then)|$)", clause.text
        ):
            words = re.sub(" (?:one|place|please|then)$", "", words)
            named = [n for n, row in enumerate(listed) if holds(words, plain(row.get("name", "")))]
            if len(named) == 1 and all(spot.kind == "food" for spot in clause.spots):
                self.reading.pick, self._picked_by = named[0], words
        if "choice" in self._situation.asked and clause.has(lexicon.INDIFFERENCE):
            self.reading.pick = None if clause.spots else 0

    def read_values(self, clause: Clause) -> None:
        self._has_fallback |= clause.has(_FAILING_THAT)
        wanted: dict[str, Values] = {}
        unwanted: dict[str, Values] = {}
        is_terse = clause.is_question and len(clause.spots) == len(
            re.sub(r"\band\b", "", clause.text).split()
        )
        for spot in clause.spots:
            slot, values = self._as_wish(spot, clause)
            if not slot or spot.words in self._picked_by:
                continue
            asks_amenity = slot in _AMENITIES and (
                slot not in self._slots or (is_terse and self._search.focus)
            )
            if asks_amenity or (self._is_about_focus(clause) and slot != "train id"):
                self.reading.questions.append(slot)
            elif slot in _AMENITIES:
                wanted[slot] = () if _is_waived(spot) else values
            elif spot.follows("(?:doesnt|dont|not) (?:have|need) to be(?: in the| an?)?"):
                wanted[slot] = ()
            elif self._is_refused(spot) or (slot in unwanted and spot.follows("or|nor|and")):
                unwanted[slot] = unwanted.get(slot, ()) + values
            elif not spot.follows("(?:change|switch)(?: it)? from"):
                wanted[slot] = wanted.get(slot, ()) + values
        for slot, values in unwanted.items():
            so_far = self._wishes.get(slot) or self._search.wishes.get(slot, ())
            kept = [value for value in so_far if value not in values]
            every = PRICES if slot == "price range" else column_values(self._domain, slot)
            self._wishes[slot] = tuple(kept or (v for v in every if v not in values))
        for slot, values in wanted.items():
            adds = self._has_fallback or clause.has("^or|too$|also|as well")
            earlier = self._wishes.get(slot, ()) if adds else ()
            self._wishes[slot] = tuple(dict.fromkeys(earlier + values))

    def _as_wish(self, spot: Spot, clause: Clause) -> tuple[str, Values]:
        """Return the slot and the values that a phrase stands for in this domain, if any."""
        kind, domain = spot.kind, self._domain
        if spot.words == "cheapest" and domain != "restaurant":
            return "", ()  # Their prices are known to the pound.
        if kind == f"{domain} type":
            return ("", ()) if is_landmark(spot) else ("type", spot.value)
        if (spot.words, domain) == ("hotel", "hotel"):
            # It is the word for any place to stay, unless a guesthouse is in question.
            is_offered = (self._search.focus or {}).get("type") == "guesthouse"
            is_meant = "type" in self._situation.asked or (
                is_offered and spot.follows(_INSISTS_ON) and len(clause.spots) == 1
            )
            is_option = clause.of_kind("hotel type") and clause.has("or")
            return ("type", ("hotel",)) if is_meant or is_option else ("", ())
        if domain == "attraction" and (
            kind == "entrance fee" or (kind == "price range" and "cheap" in spot.value)
        ):
            return "entrance fee", ("free",)
        if kind == "stars" and kind in self._slots:
            low, high = int(spot.value[0]), int(spot.value[-1])
            if "+" in spot.words or spot.follows(_AT_LEAST) or spot.precedes(_OR_MORE):
                high = max(low, 4)
            return kind, tuple(map(str, range(low, high + 1))) or spot.value
        is_own = kind in self._slots and kind != "day"
        return (
            (kind, spot.value)
            if is_own or kind in _AMENITIES or kind == f"{domain} id"
            else ("", ())
        )

    def read_references(self, clause: Clause) -> None:
        """Read names, "near the hotel" and "the same day"."""
        places, search = self._situation.places, self._search
        mentioned = {domain_of(spot) for spot in clause.spots} - {self._domain}
        landmarks = [row for domain, row in places.items() if domain in mentioned and "area" in row]
        for spot in clause.of_kind("place") if "name" in self._slots else ():
            names = tuple(name for domain, name in spot.value if domain == self._domain)
            if spot.follows(f"{lexicon.NEAR}(?: the)?") or not names:
                landmarks[:0] = query(spot.value[0][0], {"name": spot.value[0][1]})
            elif self._is_refused(spot):
                self.reading.refused |= set(names)
                self.reading.signals.add("other")
            elif not (spot.follows("(?:cancel|from)(?: the)?") or spot.precedes(".*cancell?ed")):
                shown = [row["name"] for row in (search.focus, *search.listed) if row]
                names = tuple(name for name in shown if name in names)[:1] or names
                earlier = self._wishes.get("name", ())
                if not (earlier and self._has_fallback):
                    is_joined = spot.follows("(?:and|or|vs|than)(?: the)?")
                    self._wishes["name"] = earlier * is_joined + names

        subjects = re.findall(rf"\b(?:{lexicon.SUBJECTS})\b", clause.text)
        if self._domain == "attraction" and subjects and not clause.has(lexicon.NEGATION):
            rows = Search(
                "attraction", {"type": self._wishes.get("type") or search.wishes.get("type", ())}
            ).matches()
            if names := tuple(
                row["name"] for row in rows if holds("|".join(subjects), row["name"])
            ):
                self._wishes.setdefault("name", names)

        kinds = [spot.value for spot in clause.of_kind("same")]
        if clause.has(lexicon.NEAR) and (
            landmarks or clause.has(f"{lexicon.NEAR} (?:it|there|that|me|us)")
        ):
            kinds.append("area")
        rows = [*landmarks, *(row for domain, row in places.items() if domain != self._domain)]
        others = sorted(self._situation.others, key=lambda other: other.domain not in mentioned)
        for kind in kinds:
            names = (kind, f"book {kind}")
            values = [cell("hotel", row, kind) for row in rows if kind in ("area", "price range")]
            values += [other.value(name) for other in [*others, search] for name in names]
            values.append(cell(self._domain, search.focus or {}, kind))
            for slot in set(names) & set(self._slots):
                if any(values) and not (slot == "area" and self._is_about_focus(clause)):
                    self._wishes.setdefault(slot, (next(filter(None, values)),))
                elif slot == "area":
                    self.reading.questions += [slot] * bool(search.focus)

    def read_slots(self, clause: Clause, is_indifferent: bool) -> None:
        """Read the slots that are named without a value: as questions, or as not mattering."""
        reading, asked = self.reading, self._situation.asked
        for spot in clause.of_kind("slot"):
            slot = {
                "price": _PRICE_SLOTS.get(self._domain, "price range"),
                "time": "book time" if self._domain == "restaurant" else "leave at",
                "day": "day" if self._domain == "train" else "book day",
            }.get(spot.value, spot.value)
            is_alone = clause.text in (spot.words, f"the {spot.words}") and not clause.asks
            is_question = spot.follows(
                "(?<!care )(?<!mind )(?<!matter )(?:what|whats|which|tell me)(?: the)?"
            )
            if slot in self._wishes and not spot.words.startswith("how"):
                continue
            if (
                spot.follows(_WRONG)
                or spot.precedes("is wrong")
                or (is_alone and "change" in asked)
            ):
                reading.redo += [slot] * (slot in self._slots)
            elif is_indifferent and slot in _OPTIONAL and not is_question:
                self._waive([slot])
            elif spot.value in ("time", "day") or slot.startswith("book "):
                reading.questions += [slot] * is_question
            elif spot.value not in _VAGUE_SLOTS:
                reading.questions.append(slot)
            elif (clause.asks or clause.is_short) and not spot.follows(_IN_PASSING):
                reading.questions += [slot] * (spot.words != "budget")
        if (
            clause.has("anything|something else")
            and clause.spots
            and self._search.focus not in self._search.matches()
        ):
            self._waive(["food", "type"] * bool(self._search.focus))
        if "list" in reading.signals and not (clause.spots or clause.has("ones|names?|them")):
            reading.questions += [
                slot for slot in asked[:1] if slot in {"food", "type"} - self._wishes.keys()
            ]
        if is_indifferent:
            self._waive([] if clause.of_kind("slot", *_AMENITIES) else asked)
            self._waive(
                ["area"] * (clause.has("any ?wheres?(?! else)|wherever") and not clause.asks)
            )
            self._waive(["leave at"] * clause.has("any ?time"))

    def _waive(self, slots: Sequence[str]) -> None:
        for slot in slots:
            if slot in _OPTIONAL and slot in self._slots and self._domain != "taxi":
                self._wishes.setdefault(slot, ())

    def add_from_nlu(self, request: Request) -> None:
        """Add what no list could hold: other ways to ask, and unknown places and cuisines."""
        known = " ".join(spot.words for clause in request.clauses for spot in clause.spots)
        is_blank = self.reading.is_empty and not request.of_kind("time", "number", "day", "people")
        for intent, domain, slot, value in map(ground, self._situation.heard):
            if domain != self._domain or slot not in SLOTS[domain] or slot in self._wishes:
                continue
            words = re.findall("[a-z]{3,}", value)
            is_new = any(not is_common(word) and word not in known for word in words)
            value_words = re.escape(value)
            if intent == "request":
                asks = any(clause.asks for clause in request.clauses)
                self.reading.questions += [slot] * (is_blank and asks)
            elif value == "dontcare":
                self._waive([slot] * (is_blank and slot in self._situation.asked))
            elif (
                is_new
                and slot == "name"
                and request.has(f"(?:called|named|at|about|book)(?: the)? {value_words}")
            ):
                self.reading.unknown_name = value
            elif (is_new and slot == "food" and re.search("(?:an|ese|ish|i|ic)$", value)) or (
                is_new and slot in ENDS and request.has(f"(?:from|to) {value_words}")
            ):
                self._wishes[slot] = (value,)


def _is_waived(amenity: Spot) -> bool:
    is_second = amenity.follows("or") and holds(lexicon.NEGATION, amenity.before)
    shrugged_off = amenity.precedes(rf"(?:\w+ ){{0,3}}(?:{lexicon.INDIFFERENCE}|optional|not)")
    return amenity.is_negated or is_second or shrugged_off or amenity.follows(_NOT_NEEDED)
