"""Fitting the corpus user: a logistic regression for its decisions, and a limit to its patience."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse, special

from multiwoz_agents.demonstrations import check_train_split
from multiwoz_agents.user_fitting.labels import HumanDialogue
from multiwoz_gym.cambridge.compiled.replay import replay
from multiwoz_gym.domain.user_model import DECISIONS, FEATURES, UserModel

USERS_KEPT = 0.95
"""The share of their users that the corpus's human systems would keep."""
# The precision of a normal prior on each weight.
_PRIOR = 1.0


def fit_user(dialogues: Sequence[HumanDialogue], fitted_to: str = "") -> UserModel:
    """Fit the user of `MultiWOZ-v1` to dialogues between people.

    :param dialogues: The dialogues, from `read_dialogues`. None may be of the `test` split.
    :param fitted_to: A note on where they come from, which is stored with the model.
    """
    for dialogue in dialogues:
        check_train_split(dialogue.split)
    blank = UserModel(np.zeros((len(DECISIONS), len(FEATURES))), patience=0)
    replays = [replay(each.goal, each.exchanges, blank, seed=0) for each in dialogues]
    examples = np.concatenate([each.examples for each in replays])
    patience = np.quantile([each.annoyance for each in replays], USERS_KEPT, method="inverted_cdf")
    return UserModel(
        _logistic_regression(examples).reshape(blank.weights.shape), int(patience), fitted_to
    )


def _logistic_regression(examples: NDArray[np.void]) -> NDArray[np.float64]:
    columns = examples["decision"].astype(int)[:, None] * len(FEATURES) + examples["features"]
    rows = np.arange(len(examples)).repeat(columns.shape[1])
    shape = len(examples), len(DECISIONS) * len(FEATURES)
    inputs = sparse.csr_array((np.ones(columns.size), (rows, columns.ravel())), shape)
    labels = examples["label"]

    def loss_and_gradient(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        log_odds = inputs @ weights
        loss = np.logaddexp(0, log_odds).sum() - log_odds @ labels + _PRIOR * weights @ weights / 2
        return loss, inputs.T @ (special.expit(log_odds) - labels) + _PRIOR * weights

    options = {"ftol": 1e-12, "maxiter": 2000}
    start = np.zeros(shape[1])
    fitted = optimize.minimize(
        loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options
    )
    return fitted.x.round(3)
