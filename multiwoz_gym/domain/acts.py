"""The dialogue acts that the bits of actions and observations stand for."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from multiwoz_gym.domain.bundle import bundled_json
from multiwoz_gym.errors import InputError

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


_DESCRIBED = bundled_json(
    "policy/vtrace_DPT/descriptions/semantic_information_descriptions_multiwoz21.json"
)


def _vocabulary(speaker: str) -> tuple[ActName, ...]:
    keys = (key.split("-") for key in _DESCRIBED)
    return tuple(ActName(*key[1:]) for key in keys if key[0] == speaker)


SYSTEM_ACTS = _vocabulary("system")
USER_ACTS = _vocabulary("user")
ACTION_NAMES = tuple(map(str, SYSTEM_ACTS))
ACTS_HASH = hashlib.sha256("\n".join(map(str, SYSTEM_ACTS + USER_ACTS)).encode()).hexdigest()
_BIT_OF_NAME = {name: bit for bit, name in enumerate(ACTION_NAMES)}


def thawed(acts: FrozenActs) -> list[Act]:
    return [*map(list, acts)]


def acts_to_action(acts: Iterable[str | ActName | Sequence[str]]) -> NDArray[np.int8]:
    """The action that chooses `acts`.

    Each is a name from `ACTION_NAMES`, an `ActName`, or an act as it is said. Said acts are
    numbered as they come; as in ConvLab, one that no bit stands for is passed over.
    """
    action = np.zeros(len(SYSTEM_ACTS), np.int8)
    mentions: Counter[tuple[str, str, str]] = Counter()
    for act in acts:
        if isinstance(act, str | ActName):
            if str(act) not in _BIT_OF_NAME:
                raise InputError(f"No act is named {str(act)!r}; see multiwoz_gym.ACTION_NAMES.")
            action[_BIT_OF_NAME[str(act)]] = 1
            continue
        intent, domain, slot, _ = act
        kind = (domain, intent, slot or "none")
        mentions[kind] += 1
        bit = _BIT_OF_NAME.get(str(numbered(*kind, mentions[kind])).lower())
        if bit is not None:
            action[bit] = 1
    return action


def numbered(domain: str, intent: str, slot: str, mention: int) -> ActName:
    """The name of an act that is said for the `mention`-th time in a turn."""
    number = "?" if intent == "request" else "none" if slot == "none" else str(mention)
    return ActName(domain, intent, slot, number)


def action_to_acts(action: ArrayLike) -> list[ActName]:
    """The acts that an action chooses."""
    return [SYSTEM_ACTS[bit] for bit in np.flatnonzero(checked_action(action))]


def checked_action(
    action: ArrayLike, shape: tuple[int, ...] = (len(SYSTEM_ACTS),)
) -> NDArray[np.bool_]:
    """An action, or a batch of the given shape, as contiguous booleans."""
    array = np.asarray(action)
    if array.shape != shape:
        raise InputError(
            f"Expected an action of shape {shape}, a 0 or 1 for each act, but got shape "
            f"{array.shape}. multiwoz_gym.acts_to_action builds one from acts."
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


def describe_acts(acts: Iterable[Sequence[str]]) -> str:
    """Acts on one line, such as `hotel-inform(area=east, stars=4) general-reqmore`."""
    groups: dict[str, list[str]] = {}
    for intent, domain, slot, value in acts:
        slots = groups.setdefault(f"{domain}-{intent}", [])
        if slot not in ("", "none"):
            slots.append(slot if intent == "request" or slot == "NotBook" else f"{slot}={value}")
    return " ".join(f"{kind}({', '.join(s)})" if s else kind for kind, s in groups.items())
