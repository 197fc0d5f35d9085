"""The dialogue acts that the bits of actions and observations stand for."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from multiwoz_gym.errors import InputError

if TYPE_CHECKING:
    from multiwoz_gym.domain.world import World

Act = list[str]
"""An act as it is said: `[intent, domain, slot, value]`."""
FrozenActs = tuple[tuple[str, ...], ...]
"""A turn's acts in a form that is safe to share."""


class ActName(NamedTuple):
    """An act without its value. `number` says which matching entity it speaks of."""

    domain: str
    intent: str
    slot: str
    number: str

    def __str__(self) -> str:
        return "-".join(self)

    @property
    def short_name(self) -> str:
        """The name as one types it: `hotel-inform-price_range`, or `hotel-inform-name-2`."""
        slot = [] if self.number == "none" else [self.slot]
        number = [] if self.number in ("none", "?", "1") else [self.number]
        return "-".join([self.domain, self.intent, *slot, *number]).replace(" ", "_")


def thawed(acts: FrozenActs) -> list[Act]:
    """Return acts as new lists, which the caller may change."""
    return [*map(list, acts)]


def numbered(domain: str, intent: str, slot: str, mention: int, no_slot: str = "none") -> ActName:
    """Return the name of an act that is said in a turn.

    :param mention: How many times the turn has had this kind of act, this one included.
    """
    number = "?" if intent == "request" else "none" if slot == no_slot else str(mention)
    return ActName(domain, intent, slot, number)


def checked_action(action: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    array = np.asarray(action)
    if array.shape != shape:
        raise InputError(
            f"Expected an action of shape {shape}, a 0 or 1 for each act, but got shape "
            f"{array.shape}. acts_to_action builds one from acts."
        )
    if array.dtype.kind == "b":
        return np.ascontiguousarray(array)
    if array.dtype.kind in "iuf":
        chosen = array.astype(np.bool_, order="C")
        # Comparing bytes is the quickest check, and a single step feels the difference.
        plain = chosen if array.itemsize == 1 else chosen.astype(array.dtype)
        if plain.tobytes() == array.tobytes() or (array == chosen).all():
            return chosen
        array = array[array != chosen]
    raise InputError(
        f"An action holds only 0 and 1, but this one has {array.flat[0]!s}. "
        "Sample or threshold probabilities first, and look for NaN in the policy."
    )


def describe_acts(acts: Iterable[Sequence[str]], world: "World | None" = None) -> str:
    """Return acts on one line, such as `hotel-inform(area=east, stars=4) general-reqmore`.

    :param acts: The acts, each as `[intent, domain, slot, value]`.
    :param world: The world that they were said in; by default Cambridge.
    """
    groups: dict[str, list[str]] = {}
    for intent, domain, slot, value in acts:
        slots = groups.setdefault(f"{domain}-{intent}", [])
        own = (world.domains if world else {}).get(domain)
        if slot not in ("", own.no_slot if own else "none"):
            slots.append(slot if intent == "request" or slot == "NotBook" else f"{slot}={value}")
    return " ".join(f"{kind}({', '.join(s)})" if s else kind for kind, s in groups.items())
