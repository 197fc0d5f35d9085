"""How closely an agent chooses acts as the demonstrators did."""

import numpy as np
from numpy.typing import ArrayLike

from multiwoz_agents.demonstrations import Demonstrations
from multiwoz_gym.evaluation.agent import Agent, Speaker

_BATCH = 4096


def act_scores(agent: Agent, demonstrations: Demonstrations) -> dict[str, float]:
    """Precision, recall and F1 over all acts of all turns, as ConvLab scores its MLE policy.

    A demonstrated act that the mask forbids counts as missed.
    """
    chosen = agreed = 0
    for start in range(0, len(demonstrations), _BATCH):
        rows = slice(start, start + _BATCH)
        legal = demonstrations.legal[rows]
        action = Speaker(agent).choose(demonstrations.observations[rows].astype(np.float32), legal)
        said = np.logical_and(action, legal)
        chosen += int(said.sum())
        agreed += int(np.logical_and(said, demonstrations.actions[rows]).sum())
    return overlap_scores(agreed, chosen, int(demonstrations.actions.sum()))


def overlap_scores(agreed: int, chosen: int, demonstrated: int) -> dict[str, float]:
    return {
        "precision": agreed / max(chosen, 1),
        "recall": agreed / max(demonstrated, 1),
        "f1": 2 * agreed / max(chosen + demonstrated, 1),
    }


def act_mix_distance(act_counts: ArrayLike, demonstrations: Demonstrations) -> float:
    """The total variation distance between two mixes of acts: 0 if equal, 1 if disjoint.

    It is the share of the acts said in play that would have to change to give the
    demonstrators' mix.
    """
    said = np.asarray(act_counts, dtype=float)
    demonstrated = demonstrations.actions.sum(axis=0, dtype=float)
    difference = said / max(said.sum(), 1) - demonstrated / max(demonstrated.sum(), 1)
    return float(np.abs(difference).sum() / 2)


def human_likeness(agent: Agent, act_counts: ArrayLike, humans: Demonstrations) -> dict[str, float]:
    """Both measures, given how often the agent said each act in play."""
    return {
        "turns": len(humans),
        **act_scores(agent, humans),
        "act_mix_distance": act_mix_distance(act_counts, humans),
    }
