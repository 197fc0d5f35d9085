"""Whether a line says yes, no or goodbye. A doubtful yes is none."""

import re
from collections.abc import Sequence
from enum import Enum, auto

from multiwoz_agents.language.chat import lexicon
from multiwoz_agents.language.chat.spotting import Clause, holds

_MANNERS = (
    r"thanks?|you|so|very|much|a lot|please|that|thats|this|it|its|is|be|would|will|sounds?"
    r"|looks?|seems?|all|just|oh|ah"
    r"|then|to|for|me|us|really|absolutely|dear|kind|of|how|most|thatd|indeed|mate|my|friend|yes"
    r"|and|well|i|think|one"
)


class Answer(Enum):
    """What a line says to a question of yes or no."""

    YES = auto()
    """Consent, with no condition."""
    OK = auto()
    """Only a word such as "good", which is consent if nothing else can be what is good."""
    APPROVAL = auto()
    """A word such as "good" or a hedged yes, in a line that goes on to something else."""
    NO = auto()
    """A refusal."""
    NONE = auto()
    """Neither."""


def answer_in(clauses: Sequence[Clause]) -> Answer:
    """Return what a line says to a question of yes or no.

    :param clauses: The line's clauses.
    """
    yeses = [
        clause for clause in clauses if re.match(lexicon.YES, clause.text.removeprefix("and "))
    ]
    noes = [clause for clause in clauses[:2] if re.match(lexicon.NO, clause.text)]
    if noes and not (yeses and clauses.index(yeses[0]) < clauses.index(noes[0])):
        return Answer.NO
    if yeses:
        is_hedged = any(
            clause.has(lexicon.STRONG_HEDGE)
            or (clause.sentence == yeses[0].sentence and clause.has(lexicon.HEDGE))
            or re.match(f"but |{lexicon.NO}", clause.text)
            for clause in clauses
        )
        is_doubted = yeses[0].is_question and not yeses[0].has("you|please")
        return Answer.APPROVAL if is_hedged or is_doubted else Answer.YES
    if not clauses or not any(clause.has(lexicon.APPROVAL) for clause in clauses[:2]):
        return Answer.NONE
    text = " ".join(clause.text for clause in clauses)
    rest = re.sub(rf"\b(?:{lexicon.APPROVAL}|{_MANNERS})\b|\W", "", text)
    if rest or any(clause.is_question for clause in clauses):
        return Answer.APPROVAL
    if holds("please", text):
        return Answer.YES
    # "Great, thanks" may well be all that the person wanted.
    return Answer.NONE if holds("thanks?", text) else Answer.OK


def says_goodbye(text: str, answer: Answer, asked_for_more: bool, is_busy: bool) -> bool:
    """Return whether a line means to end the chat.

    :param text: The line in its plain spelling.
    :param answer: What it says to a question of yes or no.
    :param asked_for_more: Whether the person was just asked if they need anything else.
    :param is_busy: Whether it answers a read-back or asks for something new, so that "that's it"
        is about something else.
    """
    rest = re.sub(rf"\b(?:no|im|were|{lexicon.APPROVAL}|{_MANNERS})\b|\W", "", text)
    only_no = asked_for_more and answer is Answer.NO and not rest
    is_finished = holds(lexicon.FINISHED, text) and not is_busy
    return only_no or ((is_finished or holds(lexicon.GOODBYE, text)) and "?" not in text)
