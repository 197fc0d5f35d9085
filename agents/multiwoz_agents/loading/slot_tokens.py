"""Observations of any world as tokens: one for each slot of a domain that was just spoken of.

A token holds the world's description of its slot and what the observation says of it, and never a
name. A domain has one more token for itself, and the general acts form a domain of one token.
The order of the lists here is part of the checkpoint format.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym import InputError, World
from multiwoz_gym.domain.acts import ActName
from multiwoz_gym.domain.schema import Domain
from multiwoz_gym.domain.spaces import Feature
from multiwoz_gym.domain.world import MAX_DOMAINS
from multiwoz_gym.seeds import mix

Places = NDArray[np.intp]

ACT_KINDS = (
    *("inform", "recommend", "select", "offerbook", "nooffer", "request", "book", "nobook"),
    *("inform 2", "inform 3", "select 2", "other 2", "bye", "greet", "reqmore", "welcome"),
)
"""A token has a logit for each. A number marks an act about a later match than the first."""
TRAITS = (
    *("name", "search", "at_most", "at_least", "detail", "booking", "reference", "count"),
    *("domain", "general", "required", "time", "yes-no", "also names", "first detail"),
    *("books", "is ride", "needs name", "searched by name"),
    # Without these, slots that look alike could only be asked for all at once.
    *("first empty", "second empty"),
    # The user just gave a slot that another domain has filled, and may have said "the same".
    "echo",
)
"""What a token holds once."""
NEWS = (
    *(f"system {kind}" for kind in ACT_KINDS[:9]),
    *("user inform", "user request", "user thank", "filled", "booked"),
    *(f"matches {level}" for level in range(6)),
)
"""What a token holds for each turn that the network sees, the newest first."""
UNTOLD = "first untold", "second untold", "third untold"
"""What it also holds ahead of each earlier turn's news: its place among the empty slots that the
system has not told from that turn on. A dropped wish may be in any, so they must be told in turn.
"""
TURN_WIDTH = len(UNTOLD) + len(NEWS)
WORLD_STEP = 1 / 64
_FINEST = 2**20 - 1  # Confidences that are closer than one part in so many count as the same.
_DOMAINS = 1 + MAX_DOMAINS
_FIRST_EMPTY, _ECHO = TRAITS.index("first empty"), TRAITS.index("echo")
_FILLED, _TOLD = (len(TRAITS) + NEWS.index(news) for news in ("filled", "system inform"))


class Tokens(NamedTuple):
    """The tokens of a batch. Those of a domain are adjacent, and so are the domains of a row."""

    features: NDArray[np.float32]
    """A row for each distinct token. Tens of thousands of tokens have a few hundred."""
    kinds: Places
    """For each token, its row of `features`."""
    token_starts: Places
    """For each domain, where its tokens start. One more entry ends the last."""
    domain_starts: Places
    """For each row, where its domains start. One more entry ends the last."""
    outputs: Places
    """For each act of those domains, its place in the flattened logits of the tokens."""
    acts: Places
    """For each act of those domains, its place in the flattened logits of the rows."""


def token_width(memory: int) -> int:
    """Return how many features a token has, when the network sees so many turns."""
    return len(TRAITS) + len(NEWS) + (memory - 1) * TURN_WIDTH


def act_kind(act: ActName) -> str:
    """Return which of `ACT_KINDS` an act is."""
    if act.number in ("1", "?", "none"):
        return act.intent
    kind = f"{act.intent} {min(int(act.number), 3)}"
    return next(k for k in (kind, f"{act.intent} 2", "other 2") if k in ACT_KINDS)


def _described(domain: Domain) -> dict[str, tuple[str, set[str]]]:
    """Each token's traits, and the queue in which it waits while it is empty, queue by queue."""
    flags = domain.booking, domain.ride, domain.needs_name, domain.searched_by_name
    named = zip(TRAITS[TRAITS.index("books") :], flags, strict=False)
    tokens = {
        domain.no_slot: ("", {"domain", *(trait for trait, flag in named if flag)}),
        domain.reference_slot: ("", {"reference"}),
        domain.count_slot: ("", {"count"}),
    }
    for slot in domain.slots:
        traits: set[str] = {slot.role, *{slot.kind} & {"time", "yes-no"}}
        queue = {"name": "", "detail": "", "booking": "booking"}.get(slot.role, "wish")
        if slot.role != "booking" and slot.key in (*domain.required, *(domain.ride or ())):
            traits.add(queue := "required")
        if slot.role != "booking" and slot.key == domain.also_named_by:
            traits.add("also names")
        if slot in domain.having("detail")[:1]:
            traits.add("first detail")
        tokens[slot.name] = queue, traits
    return dict(sorted(tokens.items(), key=lambda token: token[1][0]))


def _news(world: World) -> list[str]:
    """What each entry of an observation says. The general acts of the system say nothing new."""
    news = [
        f"matches {min(bit.level, 5)}"
        if bit.section == "matches"
        else f"{bit.section} {bit.intent}".strip()
        for bit in world.features
    ]
    news[world.section("system")] = [f"system {act_kind(act)}" for act in world.system_acts]
    return news


def _twin_bits(world: World) -> dict[int, list[int]]:
    """For each entry in which the user gives a wish, where other domains have that slot filled."""
    bit_of = {feature: bit for bit, feature in enumerate(world.features)}
    slots = [(domain.name, slot) for domain in world.domains.values() for slot in domain.tracked]
    return {
        bit_of[Feature("user", domain, slot.name, "inform")]: [
            bit_of[Feature("filled", other, twin.name)]
            for other, twin in slots
            if twin.key == slot.key and other != domain
        ][:MAX_DOMAINS]
        for domain, slot in slots
        if slot.role == "search"
    }


def mixed_sizes(worlds: Sequence[World]) -> tuple[int, int]:
    """Return the sizes of an observation and an action where several worlds share a batch.

    Both are padded with zeros, and a last entry of the observation numbers its world in steps
    of `WORLD_STEP`.
    """
    features = max(len(world.features) for world in worlds) + (len(worlds) > 1)
    return features, max(len(world.system_acts) for world in worlds)


class Tokeniser:
    """Turns batches of observations into tokens.

    :param world: The world that is played.
    :param more_worlds: Any others that share its batches, as `mixed_sizes` says.
    :param memory: How many turns an observation has side by side.
    """

    def __init__(self, world: World, more_worlds: Sequence[World] = (), memory: int = 1) -> None:
        worlds = [world, *more_worlds]
        self.is_mixed, self.memory = len(worlds) > 1, memory
        self.observation_size, self.action_size = mixed_sizes(worlds)
        # For each entry of an observation: its domain, its token there, and its feature or -1.
        bits = np.zeros((len(worlds), self.observation_size, 3), np.intp) - (0, 0, 1)
        is_said = np.zeros(bits.shape[:2], np.bool_)
        token_counts, act_counts = np.zeros((2, len(worlds), _DOMAINS), np.intp)
        twins = np.full((*is_said.shape, MAX_DOMAINS), -1)
        traits, queues, acts = [], [], []
        for at, world in enumerate(worlds):
            domains = {"general": {"none": ("", {"general"})}}
            domains |= {name: _described(domain) for name, domain in world.domains.items()}
            used = {(feature.domain, feature.slot) for feature in world.features}
            places: dict[tuple[str, str], tuple[int, int]] = {}
            for number, (name, tokens) in enumerate(domains.items()):
                slots = [slot for slot in tokens if (name, slot) in used or slot == "none"]
                places |= {(name, slot): (number, place) for place, slot in enumerate(slots)}
                places[name, ""] = number, 0
                traits += [[trait in tokens[slot][1] for trait in TRAITS] for slot in slots]
                waits_in = [tokens[slot][0] for slot in slots]
                queues += [(bool(q), place - waits_in.index(q)) for place, q in enumerate(waits_in)]
                own = [
                    (bit, slots.index(act.slot) * len(ACT_KINDS) + ACT_KINDS.index(act_kind(act)))
                    for bit, act in enumerate(world.system_acts)
                    if act.domain == name
                ]
                token_counts[at, number], act_counts[at, number] = len(slots), len(own)
                acts += own
            for bit, (feature, news) in enumerate(zip(world.features, _news(world), strict=True)):
                slot = "" if feature.section in ("booked", "matches") else feature.slot
                if news in NEWS:
                    bits[at, bit] = *places[feature.domain, slot], len(TRAITS) + NEWS.index(news)
                    is_said[at, bit] = feature.section in ("user", "system")
            for bit, others in _twin_bits(world).items():
                twins[at, bit, : len(others)] = others
        self._domain, self._token, self._feature = bits.reshape(-1, 3).T.copy()
        self._is_said = is_said.ravel()
        self._token_counts, self._act_counts = token_counts.ravel(), act_counts.ravel()
        self._traits = np.zeros((len(traits), token_width(memory)), np.float32)
        self._traits[:, : len(TRAITS)] = traits
        self._salts = np.array(list(map(mix, range(1, 1 + self._traits.shape[1]))), np.uint64)
        self._hashes = self._traits.astype(np.uint64) @ self._salts
        self._waits, self._place_in_queue = np.array(queues, np.intp).T.copy()
        self._twins = twins.reshape(-1, MAX_DOMAINS).T.copy()
        self._acts, self._outputs = np.array(acts, np.intp).T.copy()

    def __call__(self, observations: NDArray[Any]) -> Tokens:
        """Return the tokens of a batch."""
        count, size = len(observations), self.observation_size
        worlds = (observations[:, -1] * (self.is_mixed / WORLD_STEP)).astype(np.intp)
        entries = np.flatnonzero(observations != 0)
        turns = entries // size
        rows = turns // self.memory
        bits = entries + (worlds[rows] - turns) * size
        domains = rows * _DOMAINS + self._domain[bits]

        is_live = np.zeros(count * _DOMAINS, np.bool_)
        is_live[::_DOMAINS] = is_live[domains[self._is_said[bits]]] = True
        live = np.flatnonzero(is_live)
        live_rows = live // _DOMAINS
        known = live + (worlds[live_rows] - live_rows) * _DOMAINS
        tokens, starts = _members(known, self._token_counts)

        first_token = np.zeros(len(is_live), np.intp)
        first_token[live] = starts[:-1]
        shown = np.flatnonzero(is_live[domains] & (self._feature[bits] >= 0))
        bits, ages = bits[shown], self.memory - 1 - turns[shown] % self.memory
        holders = first_token[domains[shown]] + self._token[bits]
        columns, values = self._feature[bits] + ages * TURN_WIDTH, observations.take(entries[shown])
        if values.min(initial=0) < 0:
            raise InputError("The slot network can't read normalised observations. Use an MLP.")

        given = np.flatnonzero((self._twins[0, bits] >= 0) & (ages == 0))
        twins = self._twins[:, bits[given]]
        is_filled = observations.take(turns[shown[given]] * size + twins) > 0
        given = given[(is_filled & (twins >= 0)).any(axis=0)]
        # The domain's own token, which is its first, shows an echo too.
        echoes = np.append(holders[given], holders[given] - self._token[bits[given]])

        acts, _ = _members(known, self._act_counts)
        act_counts = self._act_counts[known]
        return Tokens(
            *self._distinct(tokens, holders, columns, values, echoes),
            starts,
            np.append(np.flatnonzero(known % _DOMAINS == 0), len(known)),
            self._outputs[acts] + (starts[:-1] * len(ACT_KINDS)).repeat(act_counts),
            self._acts[acts] + (live_rows * self.action_size).repeat(act_counts),
        )

    def _distinct(
        self, tokens: Places, holders: Places, columns: Places, values: NDArray[Any], echoes: Places
    ) -> tuple[NDArray[np.float32], Places]:
        """Give tokens their news, and find the distinct ones by their hashes."""
        is_waiting = self._waits[tokens]
        is_waiting[holders[columns == _FILLED]] = 0
        marks = [(holders, columns), (echoes, np.full(len(echoes), _ECHO))]
        marks.append(self._heads_of_queues(tokens, is_waiting, 2, _FIRST_EMPTY))
        for age in range(1, self.memory):
            told = (columns % TURN_WIDTH == _TOLD % TURN_WIDTH) & (columns < token_width(age + 1))
            is_waiting[holders[told]] = 0
            marks.append(self._heads_of_queues(tokens, is_waiting, len(UNTOLD), token_width(age)))
        holders, columns = map(np.concatenate, zip(*marks, strict=True))
        values = np.append(values, np.ones(len(holders) - len(values), np.float32))

        hashes = self._hashes[tokens]
        np.add.at(hashes, holders, self._salts[columns] * (values * _FINEST).astype(np.uint64))
        # With a token's place in its hash's lowest bits, a sort does the slower argsort's work.
        low = np.uint64(2 ** len(tokens).bit_length() - 1)
        ordered = np.sort(hashes & ~low | np.arange(len(tokens), dtype=np.uint64))
        order, is_new = (ordered & low).astype(np.intp), np.ones(len(tokens), np.bool_)
        is_new[1:] = ordered[1:] ^ ordered[:-1] > low
        kinds = np.empty_like(order)
        kinds[order] = is_new.cumsum() - 1
        features = self._traits.take(tokens[order[is_new]], axis=0)
        features[kinds[holders], columns] = values
        return features, kinds

    def _heads_of_queues(
        self, tokens: Places, is_waiting: Places, count: int, first_column: int
    ) -> tuple[Places, Places]:
        """Return the first few waiting tokens of each queue, and the feature that ranks each."""
        before, waiting = is_waiting.cumsum() - is_waiting, np.flatnonzero(is_waiting)
        ranks = before[waiting] - before[waiting - self._place_in_queue[tokens[waiting]]]
        return waiting[ranks < count], first_column + ranks[ranks < count]


def _members(groups: Places, sizes: Places) -> tuple[Places, Places]:
    """List the members of some groups that lie end to end, and where each starts in that list."""
    counts = sizes[groups]
    starts = np.append(0, counts.cumsum())
    shifts = (sizes.cumsum() - sizes)[groups] - starts[:-1]
    return np.arange(starts[-1]) + shifts.repeat(counts), starts


tokeniser_of = lru_cache(maxsize=32)(Tokeniser)
"""`Tokeniser`, made once for the same arguments."""
