"""A corpus's system turns as arrays, exactly as ConvLab's policy loader makes them."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

import multiwoz_gym
from multiwoz_agents.demonstrations.corpus import CorpusDialogue, turn_acts
from multiwoz_gym import OBSERVATION_NAMES, SYSTEM_ACTS, acts_to_action
from multiwoz_gym.cambridge.ontology import BELIEF_SLOTS
from multiwoz_gym.cambridge.spaces import FEATURES, SYSTEM_BITS, USER_BITS
from multiwoz_gym.cambridge.world import CAMBRIDGE

_Key = TypeVar("_Key", bound=Hashable)
_Bits = NDArray[np.uint8]

_NO_BELIEF = CAMBRIDGE.empty_belief()
# The columns, of an observation followed by its mask, that one domain's belief decides.
_BELIEF_COLUMNS = {
    domain: np.flatnonzero(
        [bit.section in ("filled", "matches") and bit.domain == domain for bit in FEATURES]
        + [act.domain == domain for act in SYSTEM_ACTS]
    )
    for domain in BELIEF_SLOTS
}


def corpus_rows(dialogues: list[CorpusDialogue]) -> tuple[_Bits, NDArray[np.bool_], _Bits]:
    """Return observations, legal acts and actions, made from the annotated states.

    Whole turns seldom repeat, but their parts do, and each part sets bits of its own. So the
    vectoriser sees each distinct part once, which is several times faster than once a turn.
    """
    users, systems, first, final = [], [], [], []
    for dialogue in dialogues:
        turns = dialogue["turns"]
        for at in range(1, len(turns), 2):
            users.append(turns[at - 1])
            systems.append(turns[at])
            first.append(at == 1)
            final.append(at == len(turns) - 1)
    vectorizer = multiwoz_gym.Vectorizer()

    def observe(belief: Any = _NO_BELIEF, user_acts: Any = (), booked: Any = ()) -> NDArray[Any]:
        """An observation, followed by its mask."""
        return np.concatenate(vectorizer.observe(belief, user_acts, [], booked))

    rows = _once_each(map(_booked_domains, systems), lambda booked: observe(booked=booked))
    heard = _once_each(map(_act_names, users), lambda acts: observe(user_acts=acts)[USER_BITS])
    rows[:, USER_BITS] = heard
    for domain in BELIEF_SLOTS:
        rows[:, _BELIEF_COLUMNS[domain]] = _once_each(
            ((domain, tuple(user["state"][domain].items())) for user in users),
            lambda key: observe(_NO_BELIEF | {key[0]: dict(key[1])})[_BELIEF_COLUMNS[key[0]]],
        )
    actions = _once_each(map(_act_names, systems), lambda acts: acts_to_action(acts, strict=False))
    rows[:, SYSTEM_BITS] = np.roll(actions, 1, axis=0)
    rows[first, SYSTEM_BITS] = 0
    rows[:, OBSERVATION_NAMES.index("final")] = final
    observations, legal = np.hsplit(rows, [len(OBSERVATION_NAMES)])
    return observations.copy(), legal.astype(np.bool_), actions


def _once_each(keys: Iterable[_Key], row_of: Callable[[_Key], NDArray[Any]]) -> _Bits:
    """A row for each key, computed once for each distinct key."""
    distinct: dict[_Key, int] = {}
    places = [distinct.setdefault(key, len(distinct)) for key in keys]
    return np.array([row_of(key) for key in distinct], np.uint8)[places]


def _act_names(turn: dict[str, Any]) -> tuple[tuple[str, ...], ...]:
    """The turn's acts without their values, on which no bit depends."""
    return tuple([(intent, domain, slot, "") for intent, domain, slot, _ in turn_acts(turn)])


def _booked_domains(turn: dict[str, Any]) -> tuple[str, ...]:
    return tuple([domain for domain, bookings in turn["booked"].items() if bookings])
