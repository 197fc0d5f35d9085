"""The corpus user's turn: the rules of `needs` say what it may say, and its model chooses."""

from numba.cpython.unsafe.numbers import trailing_zeros

from multiwoz_gym.domain import user_model as model
from multiwoz_gym.domain.codes import (
    BYE,
    EMPTY,
    GENERAL,
    INFORM,
    NO_DOMAIN,
    NO_SLOT,
    NONE,
    REF,
    REQUEST,
    THANK,
    UNKNOWN,
)
from multiwoz_gym.domain.served.listening import naming_slots
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import Record
from multiwoz_gym.engines.compiled.rules import decisions, needs, wishes
from multiwoz_gym.engines.compiled.rules.containers import append_act, count_bits, slot_set
from multiwoz_gym.engines.compiled.rules.decisions import decide
from multiwoz_gym.engines.compiled.rules.memory import remember_own_act


@rule
def say_goodbye(dialogue: Record) -> None:
    dialogue.user_acts.size = 0
    append_act(dialogue.user_acts, BYE, GENERAL, NO_SLOT, NONE)


@rule
def speak(dialogue: Record, tables: Record, user: Record) -> None:
    """Say the user's turn, which has at least one act."""
    domain, said, draft = needs.current_domain(dialogue, tables), dialogue.user_acts, dialogue.draft
    last_domain = said.items[0].domain if said.size else GENERAL
    said.size = draft.first_act = draft.taken = draft.passed = draft.to_come = 0
    draft.stage = _stage(dialogue, tables, domain) if last_domain != GENERAL else decisions.THANKED
    is_free = dialogue.turn > 0 and (domain == NO_DOMAIN or not dialogue.memory[domain].owed_slots)
    if is_free and decide(dialogue, user, model.THANKS, last_domain, NO_SLOT, user.person.thanks):
        append_act(said, THANK, GENERAL, NO_SLOT, NONE)
    elif domain == NO_DOMAIN:
        say_goodbye(dialogue)
    else:
        _speak_of(dialogue, tables, user, domain)
        _speak_of_another(dialogue, tables, user, domain)


@rule
def _stage(dialogue: Record, tables: Record, domain: int) -> int:
    if domain == NO_DOMAIN:
        return decisions.FINISHED
    memory = dialogue.memory[domain]
    if not memory.opened:
        return decisions.NEW_DOMAIN if dialogue.turn else decisions.FIRST_TURN
    if needs.has_offer(dialogue, tables, domain):
        is_booking = memory.given_slots & slot_set(wishes.booking(dialogue, domain))
        return decisions.BOOKING if is_booking else decisions.HAS_OFFER
    unsaid = needs.unsaid_constraints(dialogue, tables, domain)
    return decisions.DESCRIBING if unsaid else decisions.WAITING


@rule
def _speak_of(dialogue: Record, tables: Record, user: Record, domain: int) -> None:
    draft = dialogue.draft
    draft.first_act, draft.stage = dialogue.user_acts.size, _stage(dialogue, tables, domain)
    _describe(dialogue, tables, user, domain)
    if needs.has_offer(dialogue, tables, domain):
        _take_up_offer(dialogue, tables, user, domain)
    elif draft.stage == decisions.WAITING:  # To ask which train is to ask for an offer.
        names = needs.open_requests(dialogue, tables, domain) & naming_slots(tables.facts, domain)
        _choose(dialogue, tables, user, model.QUESTION, domain, names)
    if dialogue.user_acts.size == draft.first_act and not user.is_replaying:
        _say_what_is_most_pressing(dialogue, tables, domain)


@rule
def _describe(dialogue: Record, tables: Record, user: Record, domain: int) -> None:
    memory, constraints = dialogue.memory[domain], wishes.constraints(dialogue, domain)
    facts = tables.facts.domains[domain]
    own, searched = slot_set(constraints), facts.search_slots
    met, _ = needs.check_told(dialogue, tables, domain, constraints)
    given = memory.given_slots
    if dialogue.draft.stage == decisions.WAITING:  # It has nothing else to say, so it answers.
        memory.owed_slots |= memory.asked_slots & searched
    ends = 1 << facts.origin_slot | 1 << facts.destination_slot if facts.is_ride else 0
    ends &= ~own & ~(given & ~memory.asked_slots & ~memory.owed_slots)
    others = (memory.asked_slots | memory.owed_slots) & searched & ~own & ~ends
    if needs.has_offer(dialogue, tables, domain):
        others &= ~facts.place_names | memory.owed_slots
    _choose(dialogue, tables, user, model.CONSTRAINT, domain, own & ~given & ~met)
    _choose(dialogue, tables, user, model.MET_CONSTRAINT, domain, own & ~given & met)
    _choose(dialogue, tables, user, model.REPEATED_CONSTRAINT, domain, own & given)
    _choose(dialogue, tables, user, model.RIDE_END, domain, ends)
    _choose(dialogue, tables, user, model.INDIFFERENCE, domain, others)


@rule
def _take_up_offer(dialogue: Record, tables: Record, user: Record, domain: int) -> None:
    memory, details = dialogue.memory[domain], slot_set(wishes.booking(dialogue, domain))
    given = memory.given_slots
    names = tables.facts.domains[domain].place_names
    chose_name = slot_set(wishes.constraints(dialogue, domain)) & names
    is_sure = dialogue.user_acts.size == dialogue.draft.first_act
    if is_sure and not chose_name and wishes.place_name(dialogue, tables, domain) != EMPTY:
        _choose(dialogue, tables, user, model.OFFER_NAME, domain, names)
    if needs.needs_booking(dialogue, tables, domain) or memory.owed_slots & details:
        _choose(dialogue, tables, user, model.DETAIL, domain, details & ~given)
        _choose(dialogue, tables, user, model.REPEATED_DETAIL, domain, details & given)
    requests = needs.open_requests(dialogue, tables, domain)
    _choose(dialogue, tables, user, model.QUESTION, domain, requests)
    if needs.needs_reference(dialogue, domain) and not details & ~memory.given_slots:
        _choose(dialogue, tables, user, model.REFERENCE, domain, 1 << REF)


@rule
def _choose(
    dialogue: Record, tables: Record, user: Record, decision: int, domain: int, slots: int
) -> None:
    """Take a decision for each slot in turn. What the user owes the system, it says in any case."""
    draft = dialogue.draft
    draft.taken = draft.passed = 0
    asks = decision == model.QUESTION or decision == model.REFERENCE
    person = user.person.requests[domain] if asks else user.person.informs[domain]
    if decision == model.INDIFFERENCE:
        person = user.person.dontcares[domain]
    while slots:
        slot = trailing_zeros(slots)
        slots &= slots - 1
        draft.to_come = count_bits(slots)
        is_owed = not asks and dialogue.memory[domain].owed_slots >> slot & 1 == 1
        as_the_person = person >> slot & 1 == 1
        if is_owed and user.is_replaying:
            says = as_the_person
        else:
            says = is_owed or decide(dialogue, user, decision, domain, slot, as_the_person)
        draft.taken += says
        draft.passed += not says
        if says and asks:
            _say(dialogue, tables, REQUEST, domain, slot, UNKNOWN)
        elif says and decision == model.OFFER_NAME:
            _say(
                dialogue, tables, INFORM, domain, slot, wishes.place_name(dialogue, tables, domain)
            )
        elif says:
            _give(dialogue, tables, domain, slot)


@rule
def _give(dialogue: Record, tables: Record, domain: int, slot: int) -> None:
    _say(dialogue, tables, INFORM, domain, slot, wishes.answer(dialogue, tables, domain, slot))


@rule
def _say(dialogue: Record, tables: Record, intent: int, domain: int, slot: int, value: int) -> None:
    said = dialogue.user_acts
    append_act(said, intent, domain, slot, value)
    remember_own_act(dialogue, tables, said.items[said.size - 1])


@rule
def _say_what_is_most_pressing(dialogue: Record, tables: Record, domain: int) -> None:
    """When the model chose nothing. With nothing pressing, the user raises the domain itself."""
    memory, informs, requests = dialogue.memory[domain], 0, 0
    if memory.opened and not needs.has_offer(dialogue, tables, domain):
        unsaid = needs.unsaid_constraints(dialogue, tables, domain)
        _, unmet = needs.check_told(dialogue, tables, domain, wishes.constraints(dialogue, domain))
        informs = memory.owed_slots | unmet | unsaid & -unsaid
    elif memory.opened and needs.needs_booking(dialogue, tables, domain):
        details = slot_set(wishes.booking(dialogue, domain))
        informs = details & ~memory.given_slots or details
    elif memory.opened:
        requests = needs.open_requests(dialogue, tables, domain)
        requests |= needs.needs_reference(dialogue, domain) << REF
    if not informs and not requests:
        _say(dialogue, tables, INFORM, domain, NO_SLOT, NONE)
    while informs:
        _give(dialogue, tables, domain, trailing_zeros(informs))
        informs &= informs - 1
    while requests:
        _say(dialogue, tables, REQUEST, domain, trailing_zeros(requests), UNKNOWN)
        requests &= requests - 1


@rule
def _speak_of_another(dialogue: Record, tables: Record, user: Record, domain: int) -> None:
    """Now and then a turn goes on to the next domain, or mentions a place that is settled."""
    following = earlier = NO_DOMAIN
    ordering, draft = dialogue.goal.ordering, dialogue.draft
    for at in range(ordering.size - 1, -1, -1):
        other = ordering.domains[at]
        if other == domain:
            continue
        if not dialogue.memory[other].opened:
            following = other
        elif earlier == NO_DOMAIN and wishes.place_name(dialogue, tables, other) != EMPTY:
            earlier = other if needs.is_finished(dialogue, tables, other) else NO_DOMAIN
    draft.taken = draft.passed = draft.to_come = 0
    others = user.person.domains & ~(1 << domain)
    person_opens = following != NO_DOMAIN and others >> following & 1 == 1
    if following != NO_DOMAIN and decide(
        dialogue, user, model.NEXT_DOMAIN, domain, NO_SLOT, person_opens
    ):
        _speak_of(dialogue, tables, user, following)
    elif earlier != NO_DOMAIN and decide(
        dialogue, user, model.EARLIER_PLACE, domain, NO_SLOT, others != 0
    ):
        slot = tables.facts.domains[earlier].name_slot
        _say(dialogue, tables, INFORM, earlier, slot, wishes.place_name(dialogue, tables, earlier))
