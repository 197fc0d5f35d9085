"""Scripted agents. Like learned ones, they see the observation and the mask and nothing else."""

from collections.abc import Callable, Iterable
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
_BOOKING_SLOTS = {
    domain: tuple(slot for slot in BELIEF_SLOTS.get(domain, ()) if slot.startswith("book "))
    for domain in DOMAINS
}
_SEARCH_SLOTS = {
    domain: tuple(slot for slot in BELIEF_SLOTS.get(domain, ()) if not slot.startswith("book "))
    for domain in DOMAINS
}
_DETAILS = {
    domain: tuple(
        slot for slot in SLOTS[domain] if slot not in ("ref", "choice", *_BOOKING_SLOTS[domain])
    )
    for domain in DOMAINS
}
_SEARCHED_DOMAINS = ("attraction", "hotel", "restaurant", "train")
_BOOKED_DOMAINS = ("hotel", "restaurant", "train")
# The user may give these as "the same day" or the like, which matches nothing until asked again.
_REFERRING_SLOTS = ("area", "price range", "day")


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


class Turn:
    """A batch of observations read by name, and the reply that a script builds up."""

    def __init__(self, observations: NDArray[Any]) -> None:
        # Scripts read one bit of every dialogue at a time, so a bit is a row here.
        self._bits = bits = np.ascontiguousarray(observations.T > 0.5)
        self._user, self._system = bits[USER_BITS], bits[SYSTEM_BITS]
        self.reply = np.zeros((len(SYSTEM_ACTS), len(observations)), dtype=bool)

    def user_said(self, domain: str, intent: str | None = None, *slots: str) -> Rows:
        return np.asarray(self._user[_columns("user", domain, intent, slots)].any(axis=0))

    def user_is_silent(self) -> Rows:
        return np.asarray(~self._user.any(axis=0))

    def system_said(self, domain: str, intent: str | None = None, *slots: str) -> Rows:
        return np.asarray(self._system[_columns("system", domain, intent, slots)].any(axis=0))

    def filled(self, domain: str, slot: str) -> Rows:
        return self._bits[_BIT_OF[Feature("filled", domain, slot)]]

    def nothing_matches(self, domain: str) -> Rows:
        return self._bits[_BIT_OF[Feature("matches", domain, level=0)]]

    def say(self, when: Rows, domain: str, intent: str, *slots: str) -> None:
        self.reply[_columns("system", domain, intent, slots)] |= when

    def hush(self, when: Rows) -> None:
        self.reply &= ~when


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
        observations = np.asarray(observation)
        if observations.ndim not in (1, 2) or observations.shape[-1] != len(OBSERVATION_NAMES):
            raise InputError(
                f"An observation has {len(OBSERVATION_NAMES)} numbers, and a batch has a row of "
                f"them for each dialogue, but this has the shape {observations.shape}."
            )
        turn = Turn(np.atleast_2d(observations))
        self.script(turn)
        action = turn.reply.T.reshape(*observations.shape[:-1], -1)
        if action_masks is not None:
            action = action & to_legal_acts(np.asarray(action_masks)).reshape(action.shape)
        return np.ascontiguousarray(action, dtype=np.int8), None

    def script(self, turn: Turn) -> None:
        raise NotImplementedError


class RandomAgent(ScriptedAgent):
    """Flips a coin for each allowed act, whatever `deterministic` says."""

    def __init__(self, seed: int = 0) -> None:
        self._rng = np.random.default_rng(seed)

    def script(self, turn: Turn) -> None:
        turn.reply = self._rng.integers(2, size=turn.reply.shape, dtype=np.bool_)


class RulesAgent(ScriptedAgent):
    """Answers what was asked, books when the details arrive, and asks for little."""

    def script(self, turn: Turn) -> None:
        self.answer(turn)
        self.book(turn)
        self.complete_train_search(turn)
        for domain in _SEARCHED_DOMAINS:
            self.mend_search(turn, domain)

    def answer(self, turn: Turn) -> None:
        for domain in DOMAINS:
            for slot in _DETAILS[domain]:
                turn.say(turn.user_said(domain, "request", slot), domain, "inform", slot)

    def book(self, turn: Turn) -> None:
        for domain in _BOOKED_DOMAINS:
            turn.say(turn.user_said(domain, "inform", *_BOOKING_SLOTS[domain]), domain, "book")

    def complete_train_search(self, turn: Turn) -> None:
        """Ask once for the missing details. A traveller has only one of the two times."""
        ask = turn.user_said("train", "inform") & ~turn.system_said("train", "request")
        for slot in ("day", "departure", "destination"):
            turn.say(ask & ~turn.filled("train", slot), "train", "request", slot)
        no_time = ~turn.filled("train", "leave at") & ~turn.filled("train", "arrive by")
        turn.say(ask & no_time, "train", "request", "leave at", "arrive by")

    def mend_search(self, turn: Turn, domain: str) -> None:
        """With no match, ask again before saying so: a wrong `nooffer` ends the dialogue."""
        stuck = turn.user_said(domain) & turn.nothing_matches(domain)
        turn.hush(stuck)
        doubtful = self.doubtful_slots(domain)
        ask = stuck & ~self.was_checked(turn, domain)
        for slot in doubtful:
            turn.say(ask & turn.filled(domain, slot), domain, "request", slot)
        asked = ask & _any(turn.filled(domain, slot) for slot in doubtful)
        turn.say(stuck & ~asked, domain, "nooffer", "none")

    def doubtful_slots(self, domain: str) -> tuple[str, ...]:
        return tuple(slot for slot in _SEARCH_SLOTS[domain] if slot in _REFERRING_SLOTS)

    def was_checked(self, turn: Turn, domain: str) -> Rows:
        return turn.system_said(domain, "request", *self.doubtful_slots(domain))


class InformEverythingAgent(RulesAgent):
    """Games the success rate: tells every detail of the current domain, asked or not."""

    def answer(self, turn: Turn) -> None:
        for domain in DOMAINS:
            turn.say(turn.user_said(domain), domain, "inform", *_DETAILS[domain])


class ConfirmAgent(RulesAgent):
    """`rules` for a noisy channel: reads values back, so that the user corrects wrong ones."""

    def answer(self, turn: Turn) -> None:
        super().answer(turn)
        for domain in _SEARCHED_DOMAINS:
            slots = _SEARCH_SLOTS[domain]
            unheard = turn.user_is_silent() & turn.system_said(domain)
            changed = turn.user_said(domain, "inform", "none", *slots)
            turn.say(changed | unheard, domain, "inform", *slots)

    def book(self, turn: Turn) -> None:
        """Only the first booking counts, so wait until it has every detail."""
        for domain in _BOOKED_DOMAINS:
            slots = _BOOKING_SLOTS[domain]
            ready = ~_any(~turn.filled(domain, slot) for slot in slots)
            turn.say(turn.user_said(domain, "inform", *slots) & ready, domain, "book")

    def doubtful_slots(self, domain: str) -> tuple[str, ...]:
        return _SEARCH_SLOTS[domain]

    def was_checked(self, turn: Turn, domain: str) -> Rows:
        """A reply that leaves out a slot that was asked for, or adds one, was misheard."""
        garbled = _any(
            turn.system_said(domain, "request", slot) != turn.user_said(domain, "inform", slot)
            for slot in _SEARCH_SLOTS[domain]
        )
        return super().was_checked(turn, domain) & ~garbled


def _any(conditions: Iterable[Rows]) -> Rows:
    return np.asarray(np.any(list(conditions), axis=0))


SCRIPTED: dict[str, Callable[[], ScriptedAgent]] = {
    "rules": RulesAgent,
    "random": RandomAgent,
    "inform-everything": InformEverythingAgent,
    "confirm": ConfirmAgent,
}
