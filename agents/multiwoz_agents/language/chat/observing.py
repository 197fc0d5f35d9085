"""The observation and the mask of `MultiWOZ-v1`, made without its compiled engine."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain.acts import ActName, numbered
from multiwoz_gym.domain.schema import Domain
from multiwoz_gym.domain.spaces import Feature
from multiwoz_gym.domain.world import BeliefState, World


def observe(
    world: World,
    heard: Iterable[Sequence[str]],
    said: NDArray[np.bool_],
    belief: BeliefState,
    matches: Mapping[str, int],
    booked: Collection[str],
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Return the observation and the mask, given each domain's matches and the booked domains."""
    holds = {Feature("booked", name) for name in booked}
    for name, domain in world.domains.items():
        level = bisect_right(domain.match_levels, matches[name]) - 1
        holds.add(Feature("matches", name, level=level))
        holds |= {Feature("filled", name, s) for s, value in belief.get(name, {}).items() if value}
    observation = np.array([feature in holds for feature in world.features], np.float32)
    spoken = {numbered(d, i, s or "none", 1, "none") for i, d, s, _ in heard}
    observation[world.section("user")] = [act in spoken for act in world.user_acts]
    observation[world.section("system")] = said
    legal = np.ones(len(world.system_acts), np.bool_)
    for at, act in enumerate(world.system_acts):
        if own := world.domains.get(name := act.domain):
            legal[at] = _is_legal(own, act, belief.get(name, {}), matches[name], name in booked)
    return observation, legal


def _is_legal(
    domain: Domain, act: ActName, belief: dict[str, str], matches: int, booked: bool
) -> bool:
    slot = domain.by_name.get(act.slot)
    if act.intent == "nobook":  # No booking fails in a chat.
        return False
    if act.slot == domain.reference_slot:
        return booked
    if act.intent == "request":
        return True
    if act.intent == "nooffer":
        return not matches and (slot is None or bool(belief.get(act.slot)))
    if matches < (int(act.number) if act.number.isdigit() else 1):
        return False
    if domain.ride and (act.intent == "book" or (slot and slot.role == "detail")):
        return any(belief[each.name] for each in domain.tracked if each.kind == "time")
    repeats_belief = slot is not None and (slot.role == "booking" or bool(domain.ride))
    return not (repeats_belief and act.intent == "inform") or bool(belief[act.slot])
