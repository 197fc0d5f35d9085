"""How closely an agent chooses acts as the demonstrators did."""

import numpy as np
from numpy.typing import ArrayLike

from multiwoz_agents.demonstrations import Demonstrations
from multiwoz_gym.evaluation.agent import Agent, Speaker

_DIALOGUES_AT_ONCE = 1024


def act_scores(agent: Agent, demonstrations: Demonstrations) -> dict[str, float]:
    """Return precision, recall and F1 over all acts of all turns, as ConvLab scores its MLE policy.

    The agent is shown each dialogue's turns in order, so that one with a memory can use it.
    A demonstrated act that the mask forbids counts as missed.

    :param agent: The agent to score.
    :param demonstrations: The turns whose acts it is to choose.
    """
    _, firsts, lengths = np.unique(demonstrations.dialogue, return_index=True, return_counts=True)
    chosen = agreed = 0
    for start in range(0, len(firsts), _DIALOGUES_AT_ONCE):
        first, length = (part[start : start + _DIALOGUES_AT_ONCE] for part in (firsts, lengths))
        speaker = Speaker(agent)
        for turn in range(length.max()):
            # A dialogue that has ended keeps its row, and is no longer counted.
            rows = first + np.minimum(turn, length - 1)
            legal = demonstrations.legal[rows]
            action = speaker.choose(demonstrations.observations[rows].astype(np.float32), legal)
            said = np.logical_and(action, legal) & (turn < length)[:, None]
            chosen += int(np.count_nonzero(said))
            agreed += int(np.count_nonzero(np.logical_and(said, demonstrations.actions[rows])))
    return overlap_scores(agreed, chosen, int(demonstrations.actions.sum()))


def overlap_scores(agreed: int, chosen: int, demonstrated: int) -> dict[str, float]:
    return {
        "precision": agreed / max(chosen, 1),
        "recall": agreed / max(demonstrated, 1),
        "f1": 2 * agreed / max(chosen + demonstrated, 1),
    }


def act_mix_distance(act_counts: ArrayLike, demonstrations: Demonstrations) -> float:
    """Return the total variation distance between two mixes of acts: 0 if equal, 1 if disjoint.

    It is the share of the acts said in play that would have to change to give the
    demonstrators' mix.

    :param act_counts: How often the agent said each act in play.
    :param demonstrations: The turns to compare with.
    """
    said = np.asarray(act_counts, dtype=float)
    demonstrated = demonstrations.actions.sum(axis=0, dtype=float)
    difference = said / max(said.sum(), 1) - demonstrated / max(demonstrated.sum(), 1)
    return float(np.abs(difference).sum() / 2)


def human_likeness(agent: Agent, act_counts: ArrayLike, humans: Demonstrations) -> dict[str, float]:
    """Return `act_scores` and `act_mix_distance` together.

    :param agent: The agent to score.
    :param act_counts: How often it said each act in play.
    :param humans: The human turns to compare with.
    """
    return {
        "turns": len(humans),
        **act_scores(agent, humans),
        "act_mix_distance": act_mix_distance(act_counts, humans),
    }
