"""Both users follow a dialogue between people, and say at each turn what they would have said."""

from typing import Any

from multiwoz_gym.cambridge.compiled import agenda, agenda_user
from multiwoz_gym.domain.codes import (
    BOOK,
    DONTCARE,
    EMPTY,
    GENERAL,
    INFORM,
    NO_DOMAIN,
    NO_SLOT,
    NONE,
    REQUEST,
)
from multiwoz_gym.domain.served import listening
from multiwoz_gym.domain.served.facts import NO_ROW
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import AGENDA_USER, CORPUS_USER, Record
from multiwoz_gym.engines.compiled.rules import corpus_user, needs, wishes
from multiwoz_gym.engines.compiled.rules.containers import append_act, get, slot_set
from multiwoz_gym.engines.compiled.rules.dialogue import start_user
from multiwoz_gym.engines.compiled.rules.memory import remember_own_act, remember_system_turn
from multiwoz_gym.engines.compiled.rules.patience import annoyance

_OURS, _CONVLAB, _SCRATCH = range(3)


@rule
def replay_dialogue(dialogues: Any, tables: Record, user: Record, turns: Any) -> None:
    """Fill in each turn's predictions, examples and annoyance. Users speak on a scratch copy."""
    ours, convlab, scratch = dialogues[_OURS], dialogues[_CONVLAB], dialogues[_SCRATCH]
    ours.is_v1, ours.user_kind, convlab.user_kind = True, CORPUS_USER, AGENDA_USER
    # People's systems chose among all trains within the bound.
    listening.start_notes(ours.served, tables.facts, ours.goal, False)
    start_user(ours)
    start_user(convlab)
    for at in range(len(turns)):
        turn = turns[at]
        ours.turn = convlab.turn = at
        ours.system_acts = convlab.system_acts = turn.system_acts
        _hear_system(ours, tables, user, turn)

        dialogues[_SCRATCH] = dialogues[_OURS]
        corpus_user.speak(scratch, tables, user)
        turn.by_corpus_user, ours.stream = scratch.user_acts, scratch.stream
        goes_on = agenda_user.update_agenda(convlab, tables)
        dialogues[_SCRATCH] = dialogues[_CONVLAB]
        agenda_user.speak(scratch, goes_on)
        turn.by_agenda_user, convlab.stream = scratch.user_acts, scratch.stream

        _read_person(user.person, turn.user_acts, at == len(turns) - 1)
        _catch_up(ours, tables, user.person, turn.user_acts, at == len(turns) - 1)
        dialogues[_SCRATCH] = dialogues[_OURS]
        _record_examples(scratch, tables, user, turn)
        _hear_person(ours, tables, turn.user_acts)
        _update_agenda(convlab, ours, turn)


@rule
def _hear_system(dialogue: Record, tables: Record, user: Record, turn: Record) -> None:
    """The labels don't say what was booked, so it is the entity in focus."""
    notes, acts = dialogue.served, dialogue.system_acts
    listening.note_system_acts(notes, tables.facts, dialogue.goal, acts)
    for at in range(acts.size):
        domain = acts.items[at].domain
        if acts.items[at].intent == BOOK and domain != GENERAL:
            row = listening.in_focus(notes, domain).row
            row = listening.NO_SUCH_ROW if row == NO_ROW else row
            listening.note_booking(notes, tables.facts, domain, row, turn.beliefs[domain], NONE)
    listening.note_system_acts(notes, tables.facts, dialogue.goal, acts)
    remember_system_turn(dialogue, tables)
    if acts.size:  # A turn without labels shows nothing.
        turn.annoyance = annoyance(dialogue, tables, user.costs)
    needs.listen(dialogue, tables)


@rule
def _read_person(person: Record, acts: Record, is_last: bool) -> None:
    person.domains = 0
    person.informs[:] = person.dontcares[:] = person.requests[:] = 0
    for at in range(acts.size):
        act = acts.items[at]
        if act.domain != GENERAL:
            person.domains |= 1 << act.domain
            slots = person.requests if act.intent == REQUEST else person.informs
            slots[act.domain] |= 1 << act.slot
            person.dontcares[act.domain] |= (act.value == DONTCARE) << act.slot
    person.thanks = person.domains == 0 and not is_last


@rule
def _catch_up(
    dialogue: Record, tables: Record, person: Record, acts: Record, is_last: bool
) -> None:
    """Labels miss things. A person who moves on has finished, whatever the labels left open."""
    ordering = dialogue.goal.ordering
    moves_on = is_last and acts.size > 0 and person.domains == 0
    for at in range(ordering.size - 1, -1, -1):
        domain = ordering.domains[at]
        if person.domains >> domain & 1:
            moves_on = True
        elif moves_on:
            dialogue.memory[domain].closed = True
    for at in range(acts.size):
        act = acts.items[at]
        own, progress = (
            dialogue.goal.wishes[act.domain % GENERAL],
            dialogue.progress[act.domain],
        )
        if act.intent == INFORM and progress.in_goal:
            if act.value == get(own.info, act.slot) != get(own.fail_info, act.slot):
                progress.failing = False
            if act.value == get(own.book, act.slot) != get(own.fail_book, act.slot):
                progress.failing_booking = False


@rule
def _record_examples(dialogue: Record, tables: Record, user: Record, turn: Record) -> None:
    """Keep the decisions of a labelled turn, if it holds something that the user could say."""
    person, domain = user.person, needs.current_domain(dialogue, tables)
    user.is_replaying, user.examples.size = True, 0
    corpus_user.speak(dialogue, tables, user)
    user.is_replaying = False
    if domain == NO_DOMAIN:
        is_usable = person.domains == 0
    else:
        raises_domain = person.informs[domain] >> NO_SLOT & 1 == 1
        is_usable = raises_domain or (
            dialogue.user_acts.size > 0 and dialogue.user_acts.items[0].domain in (domain, GENERAL)
        )
    if is_usable and turn.user_acts.size:
        turn.examples = user.examples


@rule
def _hear_person(dialogue: Record, tables: Record, acts: Record) -> None:
    said = dialogue.user_acts
    last_domain = said.items[0].domain if said.size else GENERAL
    said.size = 0
    for memory in dialogue.memory:
        memory.owed_slots = 0
    for at in range(acts.size):
        act = acts.items[at]
        if act.domain != GENERAL:
            append_act(said, act.intent, act.domain, act.slot, act.value)
            remember_own_act(dialogue, tables, act)
    if acts.size == 0:  # An unlabelled turn keeps to the domain of the one before.
        append_act(said, INFORM, last_domain, NO_SLOT, NONE)


@rule
def _update_agenda(dialogue: Record, ours: Record, turn: Record) -> None:
    """ConvLab's user gets the same help: it drops what the person has said or has left behind."""
    user, goal = dialogue.user, dialogue.goal
    for at in range(turn.user_acts.size):
        act = turn.user_acts.items[at]
        if act.domain != GENERAL:
            agenda.remove(user, act.intent, act.domain, act.slot)
            agenda.remove(user, INFORM, act.domain, NO_SLOT)
            user.domain = act.domain
    for at in range(user.agenda.size - 1, 0, -1):
        act = user.agenda.items[at]
        is_aside = act.intent == INFORM and act.slot != NO_SLOT
        is_aside = is_aside and wishes.wanted(dialogue, act.domain, act.slot) == EMPTY
        if is_aside or ours.memory[act.domain].closed:
            agenda.remove(user, act.intent, act.domain, act.slot)
    for at in range(goal.ordering.size):
        domain = goal.ordering.domains[at]
        progress = dialogue.progress[domain]
        progress.failing &= ours.progress[domain].failing
        if ours.memory[domain].closed:
            progress.booked, user.answered_slots[domain] = True, slot_set(goal.wishes[domain].reqt)
