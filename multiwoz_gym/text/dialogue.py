"""One dialogue in words: its bookings, and the turns between the system's text and the engine."""

import hashlib
import string
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from multiwoz_gym.domain.acts import Act, thawed
from multiwoz_gym.domain.codes import numbering
from multiwoz_gym.domain.goals import Goal
from multiwoz_gym.domain.outcome import MAX_TURNS, Unserved, outcome_dict
from multiwoz_gym.domain.schema import BOUNDS, Domain
from multiwoz_gym.domain.served import Booking
from multiwoz_gym.domain.values import magnitude
from multiwoz_gym.engines.compiled.valued_turns import Focus, Reaction, TextEngine, Turn
from multiwoz_gym.english import Meaning
from multiwoz_gym.english.lexicon import key_of
from multiwoz_gym.english.phrases import is_definite
from multiwoz_gym.evaluation.unserved import REASONS
from multiwoz_gym.seeds import SALTS, side_stream
from multiwoz_gym.text.hearing import Heard, hear
from multiwoz_gym.text.hearing.claims import NO_ROW, STATUS, Claim
from multiwoz_gym.text.hearing.ledger import Ledger
from multiwoz_gym.text.hearing.situation import Situation, same
from multiwoz_gym.text.user_words import COMPLAINT, LEAVING, UserVoice, Words

LOST_PATIENCE = "the user lost its patience and left"
MAX_OPTIONS = 3
MAX_VALUES = 20
"""A reply with more entities of a domain, or more values that are news, is too much to take in."""
_MAX_RAW_FIELDS = 3
_MAX_ASKS = 2
_FREE_REPEATS = 2  # Such as the price and the duration, when a booking is confirmed.


def booking_reference(dialogue_seed: int, earlier_bookings: int) -> str:
    """Return letters and digits by turns, which no search shows and no other code looks like."""
    digest = hashlib.sha256(f"{dialogue_seed} {earlier_bookings}".encode()).digest()
    alphabets = (string.ascii_uppercase, string.digits) * 4
    return "".join(own[byte % len(own)] for own, byte in zip(alphabets, digest, strict=False))


class TextDialogue:
    """A dialogue with a user of `MultiWOZ-v1` who speaks English. It takes over the engine."""

    def __init__(self, engine: TextEngine, dialogue_seed: int, goal: Goal | None = None) -> None:
        self._engine = engine
        self._engine.start(dialogue_seed, goal)
        self.world, self.dialogue_seed, self.goal = engine.world, dialogue_seed, engine.goal(0)
        self.car = self.world.car(dialogue_seed)
        self.turns: list[list[Act]] = []
        """The acts of each turn, the user's first. The system's are those that the user heard."""
        self.false_statements: list[str] = []
        """What was false in the system's last turn."""
        self.outcome: dict[str, Any] | None = None
        """The verdicts and rates, once the dialogue has ended."""
        self.served_by_domain: dict[str, bool] = {}
        """The verdict of each domain that is in the goal or at fault, once it has ended."""
        self.faults: list[str] = []
        """Why the user was not served, once the dialogue has ended."""
        self._situation, self._ledger = Situation(self.world, self.car), Ledger()
        self._speaker, self._bookings = UserVoice(self._situation), 0
        self._turn = Turn()  # What the engine has yet to be told.
        self._searched: set[str] = set()
        self._doubts: list[Claim] = []  # Those that the user has just asked about, or has yet to.
        self._asks: Counter[tuple[str, int, str]] = Counter()  # How often it has asked about each.
        self._named: set[tuple[str, int]] = set()
        self._content: dict[str, bool] = {}
        self.user_text = ""
        """The user's last words."""
        self._engine_speaks(Heard(), [])

    @property
    def found(self) -> Mapping[str, list[int]]:
        """For each domain, the rows that searches have returned, the latest search first."""
        return self._situation.found

    def show(self, domain: str, rows: Iterable[int], count: int) -> None:
        """Note the rows that a search has returned, and how many it counted."""
        self._situation.counts[domain].add(count)
        self._situation.show(domain, list(map(int, rows)))
        self._searched.add(domain)

    def book(self, domain: str, row: int, details: Mapping[str, str]) -> str | None:
        """Try a booking, and return its reference, or None if it can't be had."""
        situation, own = self._situation, self.world.domains[domain]
        booking = Booking(
            domain, row, details, booking_reference(self.dialogue_seed, self._bookings)
        )
        if not own.ride and not self._engine.can_book(booking):
            self._situation.attempts.setdefault(domain, False)
            situation.former[domain].append(booking._replace(reference=""))
            return None
        self._end_booking(domain, booking)
        self._situation.attempts[domain], situation.standing[domain] = True, booking
        self._bookings += 1
        for slot, value in (
            self.car if own.ride else {own.reference_slot: booking.reference}
        ).items():
            situation.lexicon.add(value, Meaning("value", domain, slot, value))
        return booking.reference

    def cancel(self, domain: str) -> bool:
        """Cancel a domain's booking, and return whether there was one."""
        if domain not in self._situation.standing:
            return False
        self._end_booking(domain, None)
        self._turn.cancelled.add(domain)
        return True

    def _end_booking(self, domain: str, successor: Booking | None) -> None:
        """One that ends in the turn in which it was made was a wrong one."""
        self._ledger.forget_booking(domain)
        self._turn.acts = [act for act in self._turn.acts if act[:2] != ["book", domain]]
        if booking := self._situation.standing.pop(domain, None):
            self._situation.former[domain].append(booking)
            is_same = successor is not None and successor[:3] == booking[:3]
            self._turn.wrong_bookings += self._situation.attempts.pop(domain, False) and not is_same

    def say(self, reply: str, exhausts_patience: bool = False) -> None:
        """Let the user hear a reply, and answer it."""
        situation, turn = self._situation, self._turn
        heard, situation.unfit = hear(reply, situation), set()
        if is_flood := self._is_flood(heard):
            heard.claims = [claim for claim in heard.claims if claim.verdict == "false"]
            heard.offers.clear()
            turn.doubts += 1
        offered = [name for name in self.world.domains if self._choose(name, heard)]
        wrong_rides = self._wrong_rides()
        turn.wrong_bookings += sum(
            self._situation.attempts.get(name, False) for name in wrong_rides
        )
        wrong_rides = [
            n
            for n in wrong_rides
            if n in self._situation.attempts or n in (c.domain for c in heard.claims)
        ]
        heard.claims = [claim for claim in heard.claims if self._matters(claim, heard)]
        acts, news = self._acts(heard, offered)
        claims = heard.claims + heard.counts
        doubts = self._doubts_after(claims)
        self.false_statements = [_described(c) for c in claims if c.verdict == "false"]
        self.turns.append(acts)
        turn.acts += [act for act in news if act not in turn.acts]
        situation.last_told = [claim[:3] for claim in heard.claims if claim.verdict == "true"]
        situation.found_nothing, situation.queried, situation.doubted = set(), set(), {}
        self._situation.attempts, self._searched = {}, set()

        words = None
        if wrong_rides:
            words = self._speaker.wrong_ride(wrong_rides[0])
        elif is_flood or doubts:
            is_again = any(self._asks[c[:3]] for c in doubts[:1])
            words = self._speaker.flood() if is_flood else self._speaker.doubt(doubts, is_again)
            turn.doubts += 1
        elif heard.proposals and heard.question == "yes-no" and not news:
            words = self._speaker.confirmation(heard)
        is_last = exhausts_patience or len(self.turns) == 2 * MAX_TURNS
        if words and turn.earlier_turns < (2 * _MAX_ASKS if doubts else 1) and not is_last:
            turn.earlier_turns, self._doubts = turn.earlier_turns + 1, doubts
            queried = [
                c for c in doubts if c[:2] == doubts[0][:2] and not (wrong_rides or is_flood)
            ]
            self._asks.update(c[:3] for c in queried)
            situation.queried = {(c.domain, c.slot) for c in queried}
            situation.doubted = {c.domain: c.row for c in doubts[:1] if c.row != NO_ROW}
            self._user_says(
                words._replace(acts=[a for a in words.acts if a[0] == "request"]), words.acts
            )
            situation.asked |= self._asked
        else:
            turn.exhausts_patience, self._doubts, self._asks = exhausts_patience, [], Counter()
            self._engine_hears(heard)

    def _doubts_after(self, claims: list[Claim]) -> list[Claim]:
        """What the user has yet to ask about. What it has asked enough about counts as false."""
        doubts, raised = self._ledger.note(claims, self._situation.asked), {c[:3] for c in claims}
        doubts += [c for c in claims if c.verdict == "false" and self._may_be_misheard(c)]
        doubts += [c for c in self._doubts if c[:3] in self._ledger.falsehoods.keys() - raised]
        return [doubt for doubt in doubts if self._asks[doubt[:3]] < _MAX_ASKS]

    def _may_be_misheard(self, claim: Claim) -> bool:
        """Only a text that came from nowhere is surely false. A wish that is missed is restated."""
        situation, domain = self._situation, self.world.domains[claim.domain]
        slot, wishes = domain.by_name.get(claim.slot), situation.given.get(claim.domain, {})
        wish = wishes.get(claim.slot, "")
        if self._asks[claim[:3]] or claim.slot == domain.reference_slot:
            return False
        if slot and slot.role == "search" and self._is_in_focus(claim) and is_definite(wish):
            return same(wish, claim.value)
        if slot is None or slot.kind != "text":
            return True
        cells = (situation.truth(domain, row, slot.name) for row in situation.found[domain.name])
        is_own_words = not claim.value.isalnum() and (
            claim.value[:1].isdigit() or domain.read(slot, claim.value) is None
        )
        return is_own_words or any(same(claim.value, each) for each in (wish, *cells))

    def _is_flood(self, heard: Heard) -> bool:
        given, asked = self._situation.given, self._situation.asked
        news = sum(
            (c.domain, c.slot) not in asked and c.slot not in given.get(c.domain, ())
            for c in heard.claims
        )
        # To list the others again is of no use to a user who has made its choice.
        passed_over = sum(
            c.slot in self._ledger.told[c[:2]] and not self._is_in_focus(c)
            for c in heard.claims
            if c.domain in self._content or c.domain not in self._topics
        )
        is_long_list = any(len(options) > MAX_OPTIONS for options in heard.offers.values())
        is_raw = heard.raw_fields > _MAX_RAW_FIELDS
        return is_long_list or is_raw or news > MAX_VALUES or passed_over > MAX_OPTIONS

    def _matters(self, claim: Claim, heard: Heard) -> bool:
        """Of an entity that it passes over, the user asks only about an option's doubtful value."""
        if claim.verdict not in ("faint", "unclear") or self._is_in_focus(claim):
            return True
        is_option = any(rows == [claim.row] for rows in heard.offers.get(claim.domain, ()))
        return claim.verdict == "faint" and bool(claim.value) and is_option

    def _is_in_focus(self, claim: Claim) -> bool:
        is_ride = self.world.domains[claim.domain].ride
        return bool(is_ride) or claim.row in (NO_ROW, self._situation.focus.get(claim.domain))

    def _choose(self, name: str, heard: Heard) -> bool:
        """Settle which of a domain's entities is in focus, and return whether it was offered."""
        situation, domain, offers = (
            self._situation,
            self.world.domains[name],
            heard.offers.get(name),
        )
        claims = [c for c in heard.claims if c.domain == name and c.row != NO_ROW]
        if domain.ride or not (offers or claims or name in self._situation.attempts):
            return False
        focus, booking = situation.focus.get(name), situation.standing.get(name)
        truths = Counter(claim.row for claim in claims if claim.verdict == "true")
        booked = booking.row if booking and self._situation.attempts.get(name) else None

        def fit(row: int) -> tuple[Any, ...]:
            return row == booked, truths[row], row in situation.latest.get(name, ()), row == focus

        options = [max(namesakes, key=fit) for namesakes in offers or ()]
        self._named |= {(name, row) for row in options}
        if options:
            situation.options[name] = options
        if options and (booking is None or booking.row in options):
            self._ledger.falsehoods.pop((name, NO_ROW, domain.having("name")[0].name), None)
        is_settled = name in self._content and booking is not None and booking.row == focus
        if booked is not None:
            situation.focus[name] = booked
        elif options and not (is_settled or options == [situation.doubted.get(name)]):
            row = min(options, key=lambda r: (self._misfits(domain, r, claims), r != focus))
            situation.focus[name] = row
            situation.unfit |= {name} if self._misfits(domain, row, claims) else set()
        elif claims and (focus is None or not domain.needs_name) and not options:
            rows = situation.subjects(domain)
            situation.focus |= {name: max(rows, key=fit)} if rows else {}
        return situation.focus.get(name) in options

    def _misfits(self, domain: Domain, row: int, claims: list[Claim]) -> int:
        """How many of the user's wishes a row fails, going by what was told of it."""
        told = self._ledger.told[domain.name, row] | {
            c.slot: c.value for c in claims if c.row == row
        }
        wishes = self.goal.get(domain.name, {}).get("info", {})
        count = 0
        for slot in domain.columns.values():
            wish = self._situation.given.get(domain.name, {}).get(slot.name) or wishes.get(slot.key)
            if wish and is_definite(wish) and slot.name in told:
                excess = (magnitude(told[slot.name]) - magnitude(wish)) * (-1) ** (
                    slot.role == "at_least"
                )
                count += not (excess <= 0 if slot.role in BOUNDS else same(told[slot.name], wish))
        return count

    def _wrong_rides(self) -> list[str]:
        """The rides that stand with other ends or another time than the user gave."""
        standing, given = self._situation.standing, self._situation.given
        return [
            name
            for name, booking in standing.items()
            if (domain := self.world.domains[name]).ride
            and name in given
            and not all(
                self._suits(
                    domain,
                    slot.name,
                    given[name].get(slot.name, ""),
                    booking.details.get(slot.name, ""),
                )
                for slot in domain.tracked
            )
        ]

    def _suits(self, ride: Domain, slot: str, said: str, booked: str) -> bool:
        if said in ("dontcare", booked) or same(said, booked):
            return True
        if not said or ride.by_name[slot].kind != "text":
            return False
        if ride.read(ride.by_name[slot], said) is None:  # The user said "the hotel", for one.
            places = self._situation.focus.items()
            return any(
                same(self._situation.name(self.world.domains[d], r), booked)
                for d, r in places
                if d in said
            )
        return ride.read(ride.by_name[slot], booked) is None and key_of(booked).startswith(
            key_of(said)
        )

    def _acts(self, heard: Heard, offered: list[str]) -> tuple[list[Act], list[Act]]:
        """All that the user heard of the entities in focus, and the part that it must react to."""
        situation, acts, news, repeats = self._situation, [], [], 0

        def add(intent: str, domain: str, slot: str, value: str, is_news: bool = True) -> None:
            is_live = domain in self._topics or domain not in situation.given
            acts.append([intent, domain, slot, value])
            news.extend(acts[-1:] * (intent == "book" or (is_news and is_live)))

        for name, stands in self._situation.attempts.items():
            keys = (name, STATUS), (name, self.world.domains[name].reference_slot)
            if stands or not any(c[:3:2] in keys and c.verdict == "false" for c in heard.claims):
                add("book" if stands else "nobook", name, "", "")
                heard.moves |= {} if stands else {("nobook", name, ""): None}
        for name in filter(lambda name: self._is_confirmed_again(name, heard), self._topics):
            add("book", name, "", "")
        for name in offered:
            domain = self.world.domains[name]
            add(
                "inform",
                name,
                domain.having("name")[0].name,
                situation.name(domain, situation.focus[name]),
            )
        for claim in filter(self._is_in_focus, heard.claims):
            name, row, slot, value, verdict, _ = claim
            domain = self.world.domains[name]
            own = domain.by_name.get(slot)
            if verdict not in ("true", "false") or not value or (own and own.role == "name"):
                continue
            is_repeat = own is not None and slot in self._ledger.told[name, row] and not domain.ride
            wish, wishes = situation.given.get(name, {}).get(slot, ""), self.goal.get(name, {})
            if own is None or (name, slot) in self._asked:
                is_news = True
            elif own.role == "detail":
                repeats += is_repeat
                is_news = not is_repeat or repeats > _FREE_REPEATS
            else:  # What describes an offer, or reads a wish back, is no burden.
                is_awaited = own.key in (*wishes.get("reqt", ()), *wishes.get("info", ()))
                differs = is_definite(wish) and own.role not in BOUNDS and not same(wish, value)
                is_news = (differs or (is_awaited and not wish)) and not domain.ride
            add("inform", name, slot, value, is_news)
        for name, slot, value in heard.proposals:
            wish, is_failure = (
                situation.given[name].get(slot, ""),
                bool({"nooffer", "nobook"} & {m[0] for m in heard.moves}),
            )
            if not (same(wish, value) or (wish and is_failure)):
                heard.moves["request", name, slot] = None
        for intent, name, slot in heard.moves:
            if intent != "nobook":
                add(intent, name, slot, "", name != "general")
        for name in self._topics if not heard.proposals else ():
            is_attended = name in self._searched and situation.latest[name] and heard.has_words
            is_attended = is_attended or any(act[1] == name for act in acts) or self._only_agreed
            if is_attended and not any(act[1] == name for act in news):
                news.append(["inform", name, "", ""])
        return acts, news

    def _is_confirmed_again(self, name: str, heard: Heard) -> bool:
        """Whether the user has asked for the booking that stands, and is given its reference."""
        situation, domain = self._situation, self.world.domains[name]
        if not (booking := situation.standing.get(name)) or name in situation.attempts:
            return False
        wishes = {a[2]: a[3] for a in self.turns[-1] if a[:2] == ["inform", name]}
        asked = [same(wishes[slot], v) for slot, v in booking.details.items() if slot in wishes]
        told = (name, NO_ROW, domain.reference_slot, booking.reference, "true")
        return bool(asked) and all(asked) and any(claim[:5] == told for claim in heard.claims)

    def _engine_hears(self, heard: Heard) -> None:
        turn, situation, wrong_rides = self._turn, self._situation, self._wrong_rides()
        for name, domain in self.world.domains.items():
            if (
                row := 0 if domain.ride and name in situation.given else situation.focus.get(name)
            ) is not None:
                turn.focus[name] = self._focus(domain, row, name not in wrong_rides)
            if (
                domain.ride
                and name in self.goal
                and (name in wrong_rides or name not in situation.standing)
            ):
                turn.faults[name] = (
                    Unserved.WRONG_BOOKING if name in wrong_rides else Unserved.NOT_BOOKED
                )
        for name, *_ in self._ledger.falsehoods:
            turn.faults[name] = turn.faults.get(name, Unserved(0)) | Unserved.FALSE_VALUE
        system_acts, turn.acts = (
            turn.acts,
            [a for act in turn.acts if (a := self._as_it_stands(act))],
        )
        reaction = self._engine.say(turn, situation.standing)
        self._turn = Turn(has_complained=reaction.has_complained)
        self._content = {name: name in reaction.unbooked for name in reaction.content}
        self._engine_speaks(heard, system_acts)
        if reaction.status["terminated"]:
            self._end(reaction)
        elif reaction.has_complained and not turn.has_complained:
            self.user_text = f"{COMPLAINT} {self.user_text}"

    def _focus(self, domain: Domain, row: int, is_right: bool) -> Focus:
        name, situation = domain.name, self._situation
        told = self._ledger.told[name, row] | self._ledger.told[name, NO_ROW]
        if domain.ride:  # The engine's table has one car, which stands in for the dialogue's own.
            true = [
                s
                for s in domain.having("detail")
                if is_right and s.name in told and name in situation.standing
            ]
            stand_ins = {
                s.name: domain.cells[s.key][0] if told[s.name] == self.car.get(s.name) else "false"
                for s in true
            }
            return Focus(row, False, stand_ins)
        slot, called = domain.having("name")[0].name, situation.name(domain, row)
        is_named = (name, row) in self._named or same(
            situation.given.get(name, {}).get(slot, ""), called
        )
        told.pop(slot, None)
        return Focus(row, is_named, told | ({slot: called} if is_named else {}))

    def _as_it_stands(self, act: Act) -> Act | None:
        """A value may have been corrected or taken back while the user was asking."""
        intent, name, slot, _ = act
        if intent != "inform" or not slot:
            return act
        value = self._turn.focus[name].told.get(slot) if name in self._turn.focus else None
        return [intent, name, slot, value] if value else None

    def _engine_speaks(self, heard: Heard, system_acts: list[Act]) -> None:
        acts = thawed(self._engine.exchange(0).user_acts)
        draws = side_stream(self.dialogue_seed, SALTS.words, len(self.turns) + 1)
        words = self._speaker.turn(acts, draws, heard, system_acts, self._content)
        self._user_says(words, words.acts)
        self._topics, self._asked = self._situation.topics, self._situation.asked
        self._only_agreed = words.only_agrees

    def _user_says(self, words: Words, acts: list[Act]) -> None:
        self.user_text = words.text
        self.turns.append(acts)
        self._situation.follow_user(words.acts)

    def _end(self, reaction: Reaction) -> None:
        status, numbers = reaction.status, numbering(self.world)
        self.outcome = outcome_dict(status["outcome"].item(), self.world.is_cambridge)
        if status["lost_patience"]:
            self.user_text, self.faults = LEAVING, [LOST_PATIENCE]
        for name in dict.fromkeys([*self.goal["domain_ordering"], *self.world.domains]):
            at = numbers.domain_names.index(name)
            flags = Unserved(int(status["unserved"][at]))
            if flags or name in self.goal:
                self.served_by_domain[name] = not (flags or status["lost_patience"])
            for reason in (reason for reason in REASONS if reason in flags):
                bits = reaction.slots_at_fault[at, reason.bit_length() - 1]
                slots = [
                    s.key for number, s in sorted(numbers.slots[at].items()) if bits >> number & 1
                ]
                if reason == Unserved.FALSE_VALUE:
                    slots = (
                        list(dict.fromkeys(k[2] for k in self._ledger.falsehoods if k[0] == name))
                        or slots
                    )
                self.faults.append(
                    f"{name}: {REASONS[reason]}" + f" ({', '.join(slots)})" * bool(slots)
                )


def _described(claim: Claim) -> str:
    told = f"{claim.slot} = {claim.value}" if claim.value else "nothing was booked"
    return f"{claim.domain}: {told}"
