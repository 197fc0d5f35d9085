"""A world: what the system knows and the user wants, and the spaces that follow from it."""

import hashlib
import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from difflib import get_close_matches
from functools import cached_property
from itertools import accumulate, pairwise, permutations, starmap
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from multiwoz_gym.domain.acts import ActName, checked_action, numbered
from multiwoz_gym.domain.schema import Domain, Slot
from multiwoz_gym.domain.spaces import Feature
from multiwoz_gym.errors import InputError

BeliefState = dict[str, dict[str, str]]
Entity = dict[str, Any]

MAX_DOMAINS = 7
MAX_COLUMNS = 32
MAX_BOOKING_DETAILS = 8
MAX_ROWS = 200_000
"""The limits of a world, and of each of its domains."""
RESERVED_DOMAINS = ("general", "domain_ordering")

_LISTED_NAMES = 3
# The shares of Cambridge's goals that have one domain, two and three.
_ODDS_OF_LENGTHS = (0.32, 0.52, 0.16)


def reference_of(row: int) -> str:
    """Return the reference of a booking at the level of acts, which is the entity's row."""
    return f"{row:08d}"


class World:
    """Some domains, each with a table of rows. `load_world` makes one from a file or a seed.

    :param domains: The domains.
    :param source: What `load_world` takes to open it again.
    """

    is_cambridge = False
    """Whether this is the default world, the only one that has v0 and ConvLab's scores."""

    def __init__(self, domains: Iterable[Domain], source: str = "") -> None:
        self.domains = {domain.name: domain for domain in domains}
        """Each domain, under its name."""
        self.source = source
        """What `load_world` takes to open it again."""
        _check_limits(self.domains.values())

    def __repr__(self) -> str:
        return f"<World {self.source}: {', '.join(self.domains)}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, World) and (self is other or self.hash == other.hash)

    def __hash__(self) -> int:
        return hash(tuple(self.domains))

    def __reduce__(self) -> Any:
        return World, (list(self.domains.values()), self.source)

    def __deepcopy__(self, memo: Any) -> "World":
        return self

    @property
    def name(self) -> str:
        """What reports call it: its file's name, or else its source or its domains."""
        return os.path.basename(self.source) or " and ".join(self.domains)

    @cached_property
    def hash(self) -> str:
        """A hash of all that the world holds, wherever and however its files were saved."""
        digest = hashlib.sha256()
        for domain in self.domains.values():
            # A field that keeps its default is left out, so that a new one changes no hash. So
            # are those that only the chat reads.
            parts: list[Any] = [domain, *domain.slots]
            for part in parts:
                own = [
                    (f.name, getattr(part, f.name), f.default) for f in fields(part) if f.compare
                ]
                given = {name: v for name, v, default in own if v not in (default, {})}
                digest.update(repr(given | {"slots": None, "cells": None}).encode())
            for key in domain.columns:
                digest.update("\0".join([*domain.cells.get(key, ()), "\0"]).encode())
        return digest.hexdigest()[:16]

    @cached_property
    def system_acts(self) -> tuple[ActName, ...]:
        """The act that each entry of an action stands for."""
        return self._vocabulary(_system_kinds, ("bye", "greet", "reqmore", "welcome"))

    @cached_property
    def user_acts(self) -> tuple[ActName, ...]:
        """The user's acts, in the order of the observation's first entries."""
        return self._vocabulary(_user_kinds, ("bye", "greet", "thank"))

    def _vocabulary(self, kinds: Any, general: Sequence[str]) -> tuple[ActName, ...]:
        acts = [
            numbered(domain.name, intent, slot, number, domain.no_slot)
            for domain in self.domains.values()
            for intent, slot, number in kinds(domain)
        ]
        return (*acts, *(numbered("general", intent, "none", 1) for intent in general))

    @cached_property
    def action_names(self) -> tuple[str, ...]:
        """A name for each entry of an action, such as `laptop-inform-weight-1`."""
        return tuple(map(str, self.system_acts))

    @property
    def observed_domains(self) -> Sequence[str]:
        """The domains whose bookings and matches the observation shows, in its order."""
        return list(self.domains)

    @cached_property
    def _named_features(self) -> list[tuple[str, Feature]]:
        named = [
            (f"{speaker}:{act}", Feature(speaker, act.domain, act.slot, act.intent))
            for speaker, acts in (("user", self.user_acts), ("system", self.system_acts))
            for act in acts
        ]
        for domain, slots in self.empty_belief().items():
            named += [(f"filled:{domain}-{s}", Feature("filled", domain, s)) for s in slots]
        named += [(f"booked:{name}", Feature("booked", name)) for name in self.observed_domains]
        for name in self.observed_domains:
            for level, text in enumerate(_match_ranges(self.domains[name].match_levels)):
                named.append((f"matches:{name}-{text}", Feature("matches", name, level=level)))
        return [*named, ("final", Feature("final"))]

    @cached_property
    def observation_names(self) -> tuple[str, ...]:
        """A name for each entry of an observation, such as `filled:laptop-family`."""
        return tuple(name for name, _ in self._named_features)

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        """What each entry of an observation says."""
        return tuple(feature for _, feature in self._named_features)

    def section(self, name: str) -> slice:
        """Return where one section lies in an observation.

        :param name: `user`, `system`, `filled`, `booked` or `matches`.
        """
        return self._sections[name]

    @cached_property
    def _sections(self) -> dict[str, slice]:
        sizes = Counter(feature.section for feature in self.features)
        return dict(
            zip(sizes, starmap(slice, pairwise([0, *accumulate(sizes.values())])), strict=True)
        )

    def observation_space(self) -> spaces.Box:
        """Return the space of one observation."""
        return spaces.Box(0, 1, (len(self.features),), np.float32)

    def action_space(self) -> spaces.MultiBinary:
        """Return the space of one action."""
        return spaces.MultiBinary(len(self.system_acts))

    def empty_belief(self) -> BeliefState:
        """Return a new belief state in which every slot is empty."""
        return {domain: slots.copy() for domain, slots in self._empty_belief.items()}

    @cached_property
    def _empty_belief(self) -> BeliefState:
        tracked = {name: domain.tracked for name, domain in self.domains.items()}
        return {name: {s.name: "" for s in slots} for name, slots in tracked.items() if slots}

    def acts_to_action(
        self, acts: Iterable[str | ActName | Sequence[str]], *, strict: bool = True
    ) -> NDArray[np.int8]:
        """Return the action that chooses some acts.

        An action holds no values: the environment fills them in from the database.

        :param acts: Each is one of `action_names`, its short form such as `hotel-inform-phone`, an
            `ActName`, or `[intent, domain, slot, value]`. The last kind is numbered as it comes.
        :param strict: If false, values are dropped, and so is an `[intent, domain, slot, value]`
            that no bit stands for. That is how ConvLab vectorises the turns of a corpus.
        :raises InputError: If the action could not say what was asked of it.
        """
        action = np.zeros(len(self.system_acts), np.int8)
        mentions: Counter[tuple[str, str, str]] = Counter()
        for act in [acts] if isinstance(acts, str | ActName) else acts:
            if is_name := isinstance(act, str | ActName):
                name = str(act)
            elif len(act) != 4:
                raise InputError(f"An act is a name or [intent, domain, slot, value], not {act!r}.")
            else:
                intent, domain, slot, value = act
                if strict and value not in ("", "?", "none", None):
                    raise InputError(
                        f"An action cannot carry the value {value!r} of {list(act)}: the "
                        "environment says what the database holds. Leave the value empty, or pass "
                        "strict=False."
                    )
                no_slot = self.domains[domain].no_slot if domain in self.domains else "none"
                mentions[kind := (domain, intent, slot or no_slot)] += 1
                name = str(numbered(*kind, mentions[kind], no_slot))
            bits = self._bit_of_name
            if (bit := bits.get(name, bits.get(name.lower()))) is not None:
                action[bit] = 1
            elif strict or is_name:
                short_names = [act.short_name for act in self.system_acts]
                nearest = ", ".join(get_close_matches(name.lower(), short_names, cutoff=0))
                raise InputError(
                    f"No act is named {name!r}; the nearest are {nearest}. "
                    "env.unwrapped.action_names lists them all."
                )
        return action

    @cached_property
    def _bit_of_name(self) -> dict[str, int]:
        short_names = [act.short_name for act in self.system_acts]
        forms = [short_names, self.action_names]
        forms = [*([name.lower() for name in names] for names in forms), *forms]
        return {name: bit for names in forms for bit, name in enumerate(names)}

    def action_to_acts(self, action: ArrayLike) -> list[ActName]:
        """Return the acts that an action chooses.

        :param action: A 0 or a 1 for each of `action_names`.
        """
        chosen = checked_action(action, (len(self.system_acts),))
        return [self.system_acts[bit] for bit in np.flatnonzero(chosen)]

    def matches(
        self, domain: str, wishes: Mapping[str, str], limit: int | None = None, is_v1: bool = True
    ) -> list[Entity]:
        """Return the rows that meet some wishes, in the order in which acts number them.

        :param domain: The name of a domain.
        :param wishes: A value or a bound for some slots, as in a belief state or a goal.
        :param limit: The most rows to return; by default all.
        :param is_v1: If false, Cambridge lists them as `MultiWOZ-v0` does.
        """
        own = self.domains[domain]
        given = {key: value for key, value in wishes.items() if key in own.columns}
        return list(map(own.row, own.search(given)[:limit].tolist()))

    def slot_place(self, domain: Domain, slot: Slot) -> int:
        """Return where a slot comes in the order in which the user thinks of them.

        :param domain: One of the world's domains.
        :param slot: One of its slots.
        """
        return domain.slots.index(slot)

    def requestable(self, domain: Domain) -> Sequence[str]:
        """Return the keys of the columns that a goal can ask for.

        :param domain: One of the world's domains.
        """
        return list(domain.columns)

    def keeps_spelling(self, domain: str, part: str, key: str, value: str) -> bool:
        """Return whether a goal's value stays as it is, though it could be read as another.

        :param domain: The name of a domain.
        :param part: The part of the goal, such as `info`.
        :param key: The slot's key.
        :param value: The value.
        """
        return False

    def with_all_columns(self, domain: Domain) -> Domain:
        """Return a domain with those of its columns too that no act can tell.

        :param domain: One of the world's domains.
        """
        return domain

    def car(self, dialogue_seed: int) -> dict[str, str]:
        """Return what the system can tell of a dialogue's ride, by slot, if the world has rides.

        :param dialogue_seed: The dialogue's seed.
        """
        return {}

    def ordering_odds(self, domains: Collection[str]) -> dict[tuple[str, ...], float]:
        """Return how likely a drawn goal is to have each sequence of domains.

        :param domains: The domains to keep to.
        """
        odds: dict[tuple[str, ...], float] = {}
        for length, share in enumerate(_ODDS_OF_LENGTHS[: len(domains)], start=1):
            orderings = list(permutations(domains, length))
            odds |= dict.fromkeys(orderings, share / len(orderings))
        return odds


def _system_kinds(domain: Domain) -> Iterator[tuple[str, str, int]]:
    """The intent, slot and number of each act. A booking comes first, as in ConvLab's order."""
    (name,) = (slot.name for slot in domain.having("name"))
    books = bool(domain.booking)
    yield from [("book", domain.no_slot, 1)] * books
    yield from (("inform", name, number) for number in range(1, _LISTED_NAMES + 1))
    told = [slot.name for slot in domain.slots if slot.name != name]
    told += [domain.count_slot, *[domain.reference_slot] * books]
    yield from (("inform", slot, 1) for slot in told)
    searched = [slot.name for slot in domain.tracked if slot.role != "booking"]
    yield from (("nooffer", slot, 1) for slot in (domain.no_slot, *searched))
    yield from [*[("offerbook", name, 1)] * books, ("recommend", name, 1)]
    yield from (("request", slot.name, 1) for slot in domain.tracked)


def _user_kinds(domain: Domain) -> Iterator[tuple[str, str, int]]:
    yield from (("inform", slot.name, 1) for slot in domain.tracked)
    yield "inform", domain.no_slot, 1
    asked = [slot for slot in domain.columns.values() if slot.role != "name"]
    yield from (("request", slot.name, 1) for slot in asked)
    yield from [("request", domain.reference_slot, 1)] * bool(domain.booking)


def _match_ranges(levels: Sequence[int]) -> Iterator[str]:
    for lowest, next_lowest in pairwise(levels):
        yield f"{lowest}" if next_lowest == lowest + 1 else f"{lowest}..{next_lowest - 1}"
    yield f"{levels[-1]}+"


def _check_limits(domains: Collection[Domain]) -> None:
    """The engine checks no bounds, so no world may be made that exceeds its records."""
    if not 1 <= len(domains) <= MAX_DOMAINS:
        raise InputError(f"A world has 1 to {MAX_DOMAINS} domains, but this has {len(domains)}.")
    for domain in domains:
        if domain.name in RESERVED_DOMAINS:
            raise InputError(f"Acts and goals use the word {domain.name!r}; rename that domain.")
        for what, count, least, most in (
            ("rows", domain.size, 1, MAX_ROWS),
            ("columns", len(domain.columns), 1, MAX_COLUMNS),
            ("details of a booking", len(domain.booking), 0, MAX_BOOKING_DETAILS),
        ):
            if not least <= count <= most:
                raise InputError(
                    f"A domain has {least} to {most:,} {what}, but {domain.name} has {count:,}."
                )
        if domain.name_slot and not all(domain.cells[domain.name_slot.key]):
            raise InputError(f"A row of {domain.name} has no name, so it could not be offered.")
        names = Counter(slot.name.lower() for slot in domain.slots)
        if len(names) < len(domain.slots):
            repeated = names.most_common(1)[0][0]
            raise InputError(f"Two slots of {domain.name} are called {repeated!r}; rename one.")
