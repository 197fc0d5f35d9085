"""Score an NLU against the corpus's labels."""

from collections.abc import Sequence
from typing import Any

from multiwoz_agents.demonstrations.corpus import CorpusDialogue, turn_acts
from multiwoz_agents.human_scores import overlap_scores
from multiwoz_agents.language.nlu_training.labelling import without_case_or_spaces
from multiwoz_gym import Act
from multiwoz_gym.text.nlu import NLU


def score_user_turns(model: NLU, dialogues: Sequence[CorpusDialogue]) -> dict[str, float]:
    """Return ConvLab's precision, recall and F1 over the acts of all user turns.

    An act is right if its intent, domain, slot and value all match, but for case and spaces.
    The model listens as a system would: it knows the system's own earlier acts, and of the
    user's only what it made of them.
    """
    pairs = []
    going: list[tuple[Any, list[list[Act]]]] = [(dialogue["turns"], []) for dialogue in dialogues]
    while going := [(turns, memory) for turns, memory in going if len(memory) < len(turns)]:
        utterances = [(turns[len(memory)]["utterance"], memory) for turns, memory in going]
        for (turns, memory), acts in zip(going, model.understand(utterances), strict=True):
            labelled, *reply = map(turn_acts, turns[len(memory) : len(memory) + 2])
            pairs.append((_act_set(acts), _act_set(labelled)))
            memory += [acts, *reply]
    right = sum(len(heard & labelled) for heard, labelled in pairs)
    return {
        "turns": len(pairs),
        **overlap_scores(right, sum(len(a) for a, _ in pairs), sum(len(b) for _, b in pairs)),
        "exact_turns": sum(heard == labelled for heard, labelled in pairs) / max(len(pairs), 1),
    }


def _act_set(acts: list[Act]) -> set[tuple[str, ...]]:
    return {(*act[:3], without_case_or_spaces(act[3])) for act in acts}
