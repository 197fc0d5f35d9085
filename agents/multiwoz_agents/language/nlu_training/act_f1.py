"""Score an NLU against the corpus's labels."""

from collections.abc import Iterator, Sequence

from multiwoz_agents.demonstrations.corpus import CorpusDialogue, turn_acts
from multiwoz_agents.human_scores import overlap_scores
from multiwoz_agents.language.nlu_training.labelling import without_case_or_spaces
from multiwoz_gym.text.nlu import NLU

ActSet = set[tuple[str, ...]]


def score_user_turns(model: NLU, dialogues: Sequence[CorpusDialogue]) -> dict[str, float]:
    """Return ConvLab's precision, recall and F1 over the acts of all user turns.

    An act is right if its intent, domain, slot and value all match, but for case and spaces.
    """
    turns = list(_read_user_turns(model, dialogues))
    right = sum(len(heard & labelled) for heard, labelled in turns)
    heard = sum(len(heard) for heard, _ in turns)
    labelled = sum(len(labelled) for _, labelled in turns)
    return {
        "turns": len(turns),
        **overlap_scores(right, heard, labelled),
        "exact_turns": sum(heard == labelled for heard, labelled in turns) / max(len(turns), 1),
    }


def _read_user_turns(
    model: NLU, dialogues: Sequence[CorpusDialogue]
) -> Iterator[tuple[ActSet, ActSet]]:
    """Yield the acts heard and the acts labelled, for each user turn.

    The model listens as a system would: it knows the system's own earlier acts, and of the
    user's only what it made of them.
    """
    memories: list[list[list[list[str]]]] = [[] for _ in dialogues]
    for number in range(0, max((len(dialogue["turns"]) for dialogue in dialogues), default=0), 2):
        going = [
            (dialogue["turns"], memory)
            for dialogue, memory in zip(dialogues, memories, strict=True)
            if number < len(dialogue["turns"])
        ]
        utterances = [(turns[number]["utterance"], memory) for turns, memory in going]
        for (turns, memory), acts in zip(going, model.understand(utterances), strict=True):
            yield _act_set(acts), _act_set(turn_acts(turns[number]))
            memory += [acts, *map(turn_acts, turns[number + 1 : number + 2])]


def _act_set(acts: list[list[str]]) -> ActSet:
    return {(*act[:3], without_case_or_spaces(act[3])) for act in acts}
