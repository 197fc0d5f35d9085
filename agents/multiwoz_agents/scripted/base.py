"""What every script builds on: observations read by name, and a reply built up by name."""

import copy
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from multiwoz_gym import InputError, World
from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain.schema import Domain
from multiwoz_gym.domain.spaces import Feature, to_legal_acts

Rows = NDArray[np.bool_]
"""One truth value for each dialogue of a batch."""


class DomainView(NamedTuple):
    """A domain as a script sees it, with its slots named as in acts."""

    name: str
    no_slot: str
    reference: str
    columns: tuple[str, ...]
    search: tuple[str, ...]
    booking: tuple[str, ...]
    required: tuple[str, ...]
    names: tuple[str, ...]
    """What an offer tells so that the user knows the entity. It is empty if none is needed."""
    given_name: str | None
    """The slot by which a user can ask for one entity."""
    times: tuple[str, ...]
    """The times of a journey or a ride, of which a traveller has one."""
    is_ride: bool

    @classmethod
    def of(cls, domain: Domain) -> "DomainView":
        search = {slot.key: slot for slot in domain.tracked if slot.role != "booking"}
        name = domain.name_slot.key if domain.name_slot and domain.needs_name else ""
        timed = search if domain.ride else [key for key in domain.journey or () if key in search]

        def named(keys: Iterable[str]) -> tuple[str, ...]:
            return tuple(domain.columns[key].name for key in keys if key)

        return cls(
            domain.name,
            domain.no_slot,
            domain.reference_slot,
            named(domain.columns),
            named(search),
            tuple(slot.name for slot in domain.booking.values()),
            named(domain.required),
            named([name, domain.also_named_by]),
            search[name].name if name in search else None,
            named(key for key in timed if search[key].kind == "time"),
            domain.ride is not None,
        )


class _Index:
    """Where a world's acts and features lie."""

    def __init__(self, world: World) -> None:
        self.views = list(map(DomainView.of, world.domains.values()))
        self.bit_of = {feature: bit for bit, feature in enumerate(world.features)}
        self._acts = {"user": world.user_acts, "system": world.system_acts}
        self.columns = lru_cache(maxsize=None)(self._columns)

    def _columns(
        self, speaker: str, domain: str, intent: str | None, slots: tuple[str, ...]
    ) -> list[int]:
        """A speaker's acts about the first match. No intent means any, and no slots mean any."""
        return [
            index
            for index, act in enumerate(self._acts[speaker])
            if act.domain == domain
            and intent in (None, act.intent)
            and (not slots or act.slot in slots)
            and act.number in ("1", "?", "none")
        ]


_index_of = lru_cache(maxsize=16)(_Index)


class ScriptTurn:
    """A batch of observations read by name, and the reply that a script builds up."""

    def __init__(self, observations: NDArray[Any], world: World) -> None:
        self._observations, self._index = observations, _index_of(world)
        self.views = self._index.views
        # Scripts read one bit of every dialogue at a time, so a bit is a row here.
        self._bits = bits = np.ascontiguousarray(observations.T > 0.5)
        self._user, self._system = bits[world.section("user")], bits[world.section("system")]
        self.reply = np.zeros((len(world.system_acts), len(observations)), dtype=bool)

    def user_said(self, domain: str, intent: str | None = None, *slots: str) -> Rows:
        return np.asarray(
            self._user[self._index.columns("user", domain, intent, slots)].any(axis=0)
        )

    def user_is_silent(self) -> Rows:
        return np.asarray(~self._user.any(axis=0))

    def system_said(self, domain: str, intent: str | None = None, *slots: str) -> Rows:
        return np.asarray(
            self._system[self._index.columns("system", domain, intent, slots)].any(axis=0)
        )

    def filled(self, domain: str, slot: str) -> Rows:
        return self._bits[self._index.bit_of[Feature("filled", domain, slot)]]

    def confidence(self, domain: str, slot: str) -> NDArray[Any]:
        """Return the confidence of a slot's value, which is 0 where it has none."""
        return self._observations[:, self._index.bit_of[Feature("filled", domain, slot)]]

    def nothing_matches(self, domain: str) -> Rows:
        return self._bits[self._index.bit_of[Feature("matches", domain, level=0)]]

    def lacks_time(self, view: DomainView) -> Rows:
        """Return where a journey or a ride has neither of its times."""
        has_time = any_of(self.filled(view.name, slot) for slot in view.times)
        return ~has_time & bool(view.times)

    def say(self, when: Rows, domain: str, intent: str, *slots: str) -> None:
        """Add acts about the first match to some of the replies."""
        self.reply[self._index.columns("system", domain, intent, slots)] |= when

    def hush(self, when: Rows) -> None:
        """Take back all that some of the replies hold so far."""
        self.reply &= ~when


def any_of(conditions: Iterable[Rows]) -> Rows:
    return np.asarray(np.any(list(conditions), axis=0))


class ScriptedAgent:
    """Gives a script Stable-Baselines3's `predict`, for one observation or a batch."""

    world: World = CAMBRIDGE
    """The world whose observations it reads."""

    def for_world(self, world: World) -> Self:
        """Return the same script for another world.

        :param world: The world to play.
        """
        if world is self.world:
            return self
        other = copy.copy(self)
        other.world = world
        return other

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
        if observations.ndim not in (1, 2) or observations.shape[-1] != len(self.world.features):
            raise InputError(
                f"An observation of {self.world.name} has {len(self.world.features)} numbers, "
                "and a batch has a row of them for each dialogue, but this has the shape "
                f"{observations.shape}. To play another world, load the agent with world=."
            )
        turn = ScriptTurn(np.atleast_2d(observations), self.world)
        self.script(turn)
        action = turn.reply.T.reshape(*observations.shape[:-1], -1)
        if action_masks is not None:
            action = action & to_legal_acts(action_masks, action.shape[-1]).reshape(action.shape)
        return np.ascontiguousarray(action, dtype=np.int8), None

    def script(self, turn: ScriptTurn) -> None:
        """Build up the reply.

        :param turn: The observations, and the reply so far.
        """
        raise NotImplementedError
