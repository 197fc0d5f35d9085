"""What every script builds on: observations read by name, and a reply built up by name."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from multiwoz_gym import DOMAINS, OBSERVATION_NAMES, SYSTEM_ACTS, USER_ACTS, InputError
from multiwoz_gym.domain.ontology import BELIEF_SLOTS, SLOTS
from multiwoz_gym.domain.spaces import FEATURES, SYSTEM_BITS, USER_BITS, Feature, to_legal_acts

Rows = NDArray[np.bool_]
"""One truth value for each dialogue of a batch."""

_BIT_OF = {feature: bit for bit, feature in enumerate(FEATURES)}
BOOKING_SLOTS = {
    domain: tuple(slot for slot in BELIEF_SLOTS.get(domain, ()) if slot.startswith("book "))
    for domain in DOMAINS
}
SEARCH_SLOTS = {
    domain: tuple(slot for slot in BELIEF_SLOTS.get(domain, ()) if not slot.startswith("book "))
    for domain in DOMAINS
}
DETAILS = {
    domain: tuple(
        slot for slot in SLOTS[domain] if slot not in ("ref", "choice", *BOOKING_SLOTS[domain])
    )
    for domain in DOMAINS
}
SEARCHED_DOMAINS = ("attraction", "hotel", "restaurant", "train")
BOOKED_DOMAINS = ("hotel", "restaurant", "train")


@cache
def _columns(speaker: str, domain: str, intent: str | None, slots: tuple[str, ...]) -> list[int]:
    """A speaker's acts about the first match. No intent means any, and no slots mean any."""
    return [
        index
        for index, act in enumerate(USER_ACTS if speaker == "user" else SYSTEM_ACTS)
        if act.domain == domain
        and intent in (None, act.intent)
        and (not slots or act.slot in slots)
        and act.number in ("1", "?", "none")
    ]


class ScriptTurn:
    """A batch of observations read by name, and the reply that a script builds up."""

    def __init__(self, observations: NDArray[Any]) -> None:
        self._observations = observations
        # Scripts read one bit of every dialogue at a time, so a bit is a row here.
        self._bits = bits = np.ascontiguousarray(observations.T > 0.5)
        self._user, self._system = bits[USER_BITS], bits[SYSTEM_BITS]
        self.reply = np.zeros((len(SYSTEM_ACTS), len(observations)), dtype=bool)

    def user_said(self, domain: str, intent: str | None = None, *slots: str) -> Rows:
        """Return where the user's last turn had a matching act."""
        return np.asarray(self._user[_columns("user", domain, intent, slots)].any(axis=0))

    def user_is_silent(self) -> Rows:
        """Return where nothing of the user's last turn was heard."""
        return np.asarray(~self._user.any(axis=0))

    def system_said(self, domain: str, intent: str | None = None, *slots: str) -> Rows:
        """Return where the system's last turn had a matching act."""
        return np.asarray(self._system[_columns("system", domain, intent, slots)].any(axis=0))

    def filled(self, domain: str, slot: str) -> Rows:
        """Return where the tracker has a value for a slot."""
        return self._bits[_BIT_OF[Feature("filled", domain, slot)]]

    def confidence(self, domain: str, slot: str) -> NDArray[Any]:
        """Return the confidence of a slot's value, which is 0 where it has none."""
        return self._observations[:, _BIT_OF[Feature("filled", domain, slot)]]

    def nothing_matches(self, domain: str) -> Rows:
        """Return where no entity meets the belief."""
        return self._bits[_BIT_OF[Feature("matches", domain, level=0)]]

    def say(self, when: Rows, domain: str, intent: str, *slots: str) -> None:
        """Add acts about the first match to some of the replies."""
        self.reply[_columns("system", domain, intent, slots)] |= when

    def hush(self, when: Rows) -> None:
        """Take back all that some of the replies hold so far."""
        self.reply &= ~when


def any_of(conditions: Iterable[Rows]) -> Rows:
    """Return where at least one condition holds."""
    return np.asarray(np.any(list(conditions), axis=0))


class ScriptedAgent:
    """Gives a script Stable-Baselines3's `predict`, for one observation or a batch."""

    def predict(
        self,
        observation: ArrayLike,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[NDArray[np.int8], None]:
        """Return the script's acts, and None for its state.

        :param observation: One observation, or a batch.
        :param state: Ignored: a script has no memory.
        :param episode_start: Ignored.
        :param deterministic: Ignored.
        :param action_masks: If given, forbidden acts are left out.
        """
        observations = np.asarray(observation)
        if observations.ndim not in (1, 2) or observations.shape[-1] != len(OBSERVATION_NAMES):
            raise InputError(
                f"An observation has {len(OBSERVATION_NAMES)} numbers, and a batch has a row of "
                f"them for each dialogue, but this has the shape {observations.shape}."
            )
        turn = ScriptTurn(np.atleast_2d(observations))
        self.script(turn)
        action = turn.reply.T.reshape(*observations.shape[:-1], -1)
        if action_masks is not None:
            action = action & to_legal_acts(np.asarray(action_masks)).reshape(action.shape)
        return np.ascontiguousarray(action, dtype=np.int8), None

    def script(self, turn: ScriptTurn) -> None:
        """Build up the reply.

        :param turn: The observations, and the reply so far.
        """
        raise NotImplementedError
