"""The four systems, each as a choice of what to clone (Jang, Lee and Kim, 2022)."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from multiwoz_agents.end_to_end.critic import TurnCritic
from multiwoz_agents.end_to_end.language_model import LanguageModel
from multiwoz_agents.end_to_end.notation import END, FAILURE, REPLY, SUCCESS, WrittenDialogue

Dialogues = Sequence[WrittenDialogue]
CANDIDATES, CANDIDATE_TEMPERATURE = 5, 0.7


def ubar(model: LanguageModel, dialogues: Dialogues) -> Dialogues:
    return dialogues


def crr(model: LanguageModel, dialogues: Dialogues) -> Dialogues:
    """Return the dialogues with each turn weighted by exp(Q). The mean weight is 1."""
    weights = [np.exp(values) for values in TurnCritic(model, dialogues).values]
    mean = np.concatenate(weights).mean()
    return [
        dialogue._replace(
            turns=[
                t._replace(weight=float(w / mean)) for t, w in zip(dialogue.turns, own, strict=True)
            ]
        )
        for dialogue, own in zip(dialogues, weights, strict=True)
    ]


def decision_transformer(model: LanguageModel, dialogues: Dialogues) -> Dialogues:
    """Return the dialogues with a token for their outcome before each turn."""
    return [
        dialogue._replace(
            turns=[
                turn._replace(context=(SUCCESS if dialogue.served else FAILURE) + turn.context)
                for turn in dialogue.turns
            ]
        )
        for dialogue in dialogues
    ]


def gpt_critic(model: LanguageModel, dialogues: Dialogues) -> Dialogues:
    """Return the dialogues, with the late turns of failed ones replaced by their best candidates.

    A turn is late if it follows the one where the dialogue's score first peaks. Its candidates
    follow the dialogue as it really went.
    """
    late = [
        (number, at)
        for number, dialogue in enumerate(dialogues)
        if not dialogue.served
        for at in range(_first_peak(dialogue) + 1, len(dialogue.turns))
    ]
    revised = [dialogue._replace(turns=list(dialogue.turns)) for dialogue in dialogues]
    if not late:
        return revised
    critic = TurnCritic(model, dialogues)
    prompts = [_up_to_acts(dialogues[number], at) for number, at in late]
    written = model.write(prompts, [END], CANDIDATES, CANDIDATE_TEMPERATURE)
    for (number, at), candidates in zip(late, written, strict=True):
        if whole := [c for c in candidates if c.text.endswith(END) and c.text.count(REPLY) == 1]:
            best = whole[critic(torch.stack([each.state for each in whole])).argmax()]
            revised[number].turns[at] = dialogues[number].turns[at]._replace(response=best.text)
    return revised


def _first_peak(dialogue: WrittenDialogue) -> int:
    return int(np.cumsum([turn.reward for turn in dialogue.turns]).round(6).argmax())


def _up_to_acts(dialogue: WrittenDialogue, at: int) -> str:
    earlier = "".join(turn.context + turn.response for turn in dialogue.turns[:at])
    return earlier + dialogue.turns[at].context


METHODS: dict[str, Callable[[LanguageModel, Dialogues], Dialogues]] = {
    "ubar": ubar,
    "crr": crr,
    "decision-transformer": decision_transformer,
    "gpt-critic": gpt_critic,
}
