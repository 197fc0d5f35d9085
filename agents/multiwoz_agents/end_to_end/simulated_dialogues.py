"""An act-level agent's dialogues on `MultiWOZ-v1`, put into words and into the notation."""

from collections.abc import Iterator, Sequence

from multiwoz_agents.end_to_end.labelling import DialogueWriter
from multiwoz_agents.end_to_end.notation import Changes, WrittenDialogue
from multiwoz_agents.end_to_end.wording import system_words
from multiwoz_gym import DOMAINS, Act, Agent, Goal, Transcript, evaluate
from multiwoz_gym.cambridge import database
from multiwoz_gym.cambridge.codes import PLACES
from multiwoz_gym.cambridge.ontology import BELIEF_SLOTS
from multiwoz_gym.cambridge.world import CAMBRIDGE, NEAREST_TRAINS
from multiwoz_gym.domain.served.judge import ExactJudge, bookings_of
from multiwoz_gym.english import Context, say
from multiwoz_gym.seeds import SALTS, mix, side_stream

_AT_ONCE = 4096


def simulated_dialogues(
    teacher: Agent, count: int, user: str, seed: int
) -> Iterator[WrittenDialogue]:
    """Yield dialogues from outside the `dev` and `test` suites."""
    for first in range(0, count, _AT_ONCE):
        size, own_seed = min(_AT_ONCE, count - first), mix(mix(seed) + first) >> 2
        report = evaluate(
            teacher, size, seed=own_seed, transcripts=True, env_id="MultiWOZ-v1", user=user
        )
        yield from map(_written, report.transcripts)


def _written(transcript: Transcript) -> WrittenDialogue:
    seed, turns = transcript.dialogue_seed, [turn.acts for turn in transcript.turns]
    judge = ExactJudge(transcript.goal, database.taxi_of(seed), NEAREST_TRAINS)
    writer, context = DialogueWriter(transcript.goal), Context()
    for at in range(0, len(turns) - 1, 2):
        heard, said = turns[at : at + 2]
        heard = heard + _ends_of_ride(transcript.goal, turns[: at + 1])
        words = say(CAMBRIDGE, "user", heard, side_stream(seed, SALTS.words, at + 1), context)
        context.system_acts = said
        changes: Changes = {}
        for intent, domain, slot, value in heard:
            if intent == "inform" and slot in BELIEF_SLOTS.get(domain, ()):
                changes.setdefault(domain, {})[slot] = value
        writer.beliefs.update(changes)  # Ahead of `add`, since the turn's booking reads them.
        judge.user_says(heard)
        judge.system_says(said, bookings_of(said, writer.beliefs.values))
        acts = _worded(said)
        blanks = [[intent, domain, slot, f"[{slot}]"] for intent, domain, slot, _ in acts]
        writer.add(words, changes, heard, acts, system_words(blanks).lower(), judge)
    dialogue = writer.dialogue()
    return dialogue._replace(served=bool(transcript.outcome and transcript.outcome["served"]))


def _ends_of_ride(goal: Goal, turns: Sequence[Sequence[Act]]) -> list[Act]:
    """In words, a user who first speaks of a taxi also says the ends that its goal leaves out."""
    raised = [any(act[1] == "taxi" for act in turn) for turn in turns[::2]]
    if not raised[-1] or any(raised[:-1]):
        return []
    ordering = list(goal["domain_ordering"])
    visited = [domain for domain in ordering[: ordering.index("taxi")] if domain != "train"]
    names = {act[1]: act[3] for turn in turns for act in turn[::-1] if act[2] == "name" and act[3]}
    ends = zip(("destination", "departure"), visited[::-1], strict=False)
    given = {*goal["taxi"]["info"], *(act[2] for act in turns[-1] if act[1] == "taxi")}
    said = [(end, names.get(d, PLACES[DOMAINS.index(d)])) for end, d in ends if end not in given]
    return [["inform", "taxi", end, place] for end, place in said[::-1]]


def _worded(said: Sequence[Act]) -> list[Act]:
    """The acts as a reply has them: each value once, the name first, and the questions last."""
    acts: dict[tuple[str, ...], Act] = {}
    for intent, domain, named, value in said:
        slot = "" if named == "none" else named
        if intent == "select" and slot not in ("", "name", "leave at"):
            intent = "request"
        elif intent in ("nooffer", "nobook", "book"):
            slot = ""
        elif slot and intent != "request":
            intent = "inform"
        if slot or intent not in ("inform", "select"):
            key = intent, domain, slot, value if intent == "inform" else ""
            acts.setdefault(key, [intent, domain, slot, value])
    return sorted(
        acts.values(),
        key=lambda act: (
            act[1] == "general",
            act[1],
            act[0] in ("request", "offerbook"),
            act[2] not in ("name", "train id"),
        ),
    )
