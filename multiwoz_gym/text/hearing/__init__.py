"""What the user makes of a reply in English.

Names, numbers and codes are spotted as they were written. The NLU decides what else a clause does:
whether it asks, finds nothing, names a place that doesn't exist, or tells a trait of the entity.
"""

import re
from itertools import pairwise

from multiwoz_gym.domain.acts import Act
from multiwoz_gym.text.hearing.clauses import Listener
from multiwoz_gym.text.hearing.situation import Situation
from multiwoz_gym.text.hearing.spotting import Spot, lowered, spot
from multiwoz_gym.text.utterances import tidy

NLU_SHA256 = "106f6133a2f1f2e1a48b0c0edb34b84303bcbf3337eb3dc1d7195f8c5c0d1271"
"""The hash of the NLU's weights. Other weights would make another environment, with another id."""

_MARKDOWN = re.compile(r"[*`]|^ {0,8}\d[.)] ", re.MULTILINE)
_LINE_END = re.compile(r"(?<=[^\s.?!:,])[ \t]*\n")
_CLAUSE_END = re.compile(r"(?<!\ba\.m)(?<!\bp\.m)[.?!]+(?=\s|$)|[;}]|\bbut\b|\bhowever\b")
_PLAIN_ANSWER = re.compile(r"\W*(yes|no)\b")


def hear(reply: str, situation: Situation) -> list[Act]:
    """Return the acts that the user hears in a reply, with values spelled as in the database.

    :param reply: Any text.
    :param situation: What the user knows.
    """
    text = tidy(_LINE_END.sub(". ", _MARKDOWN.sub("", reply)))
    spots = [each for each in spot(text, situation.references) if _is_meant(each, text, situation)]
    blanked = list(lowered(text))
    for start, end, *_ in spots:
        blanked[start:end] = "_" * (end - start)
    plain = "".join(blanked)
    ends = [0, *(found.end() for found in _CLAUSE_END.finditer(plain)), len(text)]
    listener, clauses = Listener(situation, {each.kind for each in spots}), []
    for start, end in pairwise(ends):
        start += text[start : start + 1] == " "
        if any(map(str.isalnum, text[start:end])):
            own = [
                each._replace(start=each.start - start, end=each.end - start)
                for each in spots
                if start <= each.start < end
            ]
            clauses.append(listener.hear(text[start:end], plain[start:end], own))
    acts = [act for clause in _chosen_first(clauses) for act in clause]
    acts += _plain_answer(plain, acts, situation)
    return [list(act) for act in dict.fromkeys(map(tuple, acts))]


def _is_meant(found: Spot, text: str, situation: Situation) -> bool:
    """One nightclub is called "the place", which is its name only if it is in the air."""
    if found.values.get("attraction") != "the place":
        return True
    is_in_the_air = "the place" in situation.listed and "attraction" in situation.topics
    return is_in_the_air or text[found.start : found.end].endswith("Place")


def _chosen_first(clauses: list[list[Act]]) -> list[list[Act]]:
    """In "We have A and B. I suggest B.", it is B that is singled out, and not the list's first."""
    names = [sum(act[2] in ("name", "train id") and bool(act[3]) for act in c) for c in clauses]
    counts = [(at, count) for at, count in enumerate(names) if count]
    if len(counts) == 2 and counts[0][1] > 1 and counts[1][1] == 1:
        return clauses[counts[1][0] :] + clauses[: counts[1][0]]
    return clauses


def _plain_answer(plain: str, acts: list[Act], situation: Situation) -> list[Act]:
    """A bare yes or no answers a question about a hotel's parking or internet."""
    asked, answer = {"parking", "internet"} & situation.asked.keys(), _PLAIN_ANSWER.match(plain)
    if not answer or any(act[2] in asked for act in acts):
        return []
    return [["inform", "hotel", slot, answer[1]] for slot in sorted(asked)]
