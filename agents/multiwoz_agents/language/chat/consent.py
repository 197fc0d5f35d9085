"""Whether a line says yes, no or goodbye. A doubtful yes is none."""

import re
from enum import Enum, auto

from multiwoz_agents.language.chat.lexicon import CONSENT, has, whole

_YES, _NO = (f"^{CONSENT['filler']}{CONSENT[word]}" for word in ("yes", "no"))


class Consent(Enum):
    """What a line says to a question of yes or no."""

    YES = auto()
    """Consent, with no condition."""
    OK = auto()
    """Only a word such as "good", which is consent if nothing else can be what is good."""
    APPROVAL = auto()
    """A word such as "good" or a doubtful yes, in a line that goes on to something else."""
    NO = auto()
    NONE = auto()


def answer_in(text: str) -> Consent:
    """Return what a line in plain spelling says to a question of yes or no."""
    text = whole("if you (?:dont mind|would|could|can)|no (?:problem|worries)").sub("", text)
    clauses = [clause for clause in map(str.strip, whole("[.,;!?]").split(text)) if clause]
    first = next((c for c in clauses[:3] if has(_YES, c) or has(_NO, c)), "")
    if first and not has(_YES, first):
        return Consent.NO
    if first:
        sentence = next(part for part in re.split(r"(?<= [.!?]) ", text) if first in part)
        is_doubted = has(CONSENT["strong_doubt"], text) or has(CONSENT["doubt"], sentence)
        is_doubted |= any(has(f"^(?:but|if|unless|only|as long as)|{_NO}", c) for c in clauses)
        is_doubted |= f"{first} ?" in text and not has("you|please|and", first)
        return Consent.APPROVAL if is_doubted else Consent.YES
    if not has(CONSENT["approval"], " ".join(clauses[:2])):
        return Consent.NONE
    if not is_only_manners(text):
        return Consent.APPROVAL
    if has("please", text):
        return Consent.YES
    # "Great, thanks" may well be all that the person wanted.
    return Consent.NONE if has("thanks", text) else Consent.OK


def is_plain_yes(text: str) -> bool:
    """Return whether a line says yes, and nothing else."""
    rest = whole(CONSENT["yes"]).sub("", text.strip(" .!"))
    return answer_in(text) in (Consent.YES, Consent.OK) and is_only_manners(rest)


def is_only_manners(text: str) -> bool:
    """Return whether a line has nothing but approval and politeness."""
    return not whole(f"{CONSENT['approval']}|{CONSENT['padding']}").sub("", text).strip()


def says_goodbye(text: str, asked_for_more: bool, is_busy: bool) -> bool:
    """Return whether a line means to end the chat.

    :param is_busy: Whether it answers a read-back or asks for something new, so that "that's it"
        is about something else.
    """
    is_no = text.startswith("no") and is_only_manners(whole("no|im|were").sub("", text))
    is_finished = has(CONSENT["finished"], text) and not is_busy
    return (asked_for_more and is_no) or (
        (is_finished or has(CONSENT["goodbye"], text)) and "?" not in text
    )
