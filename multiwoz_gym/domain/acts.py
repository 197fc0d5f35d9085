"""The dialogue acts that the bits of actions and observations stand for."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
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

    @property
    def short_name(self) -> str:
        """The name as one types it: `hotel-inform-price_range`, or `hotel-inform-name-2`."""
        slot = [] if self.number == "none" else [self.slot]
        number = [] if self.number in ("none", "?", "1") else [self.number]
        return "-".join([self.domain, self.intent, *slot, *number]).replace(" ", "_")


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
SHORT_NAMES = tuple(act.short_name for act in SYSTEM_ACTS)
_BIT_OF_NAME = {
    name: bit for names in (ACTION_NAMES, SHORT_NAMES) for bit, name in enumerate(names)
}


def thawed(acts: FrozenActs) -> list[Act]:
    """Return acts as new lists, which the caller may change."""
    return [*map(list, acts)]


def acts_to_action(
    acts: Iterable[str | ActName | Sequence[str]], *, strict: bool = True
) -> NDArray[np.int8]:
    """Return the action that chooses some acts.

    An action holds no values: the environment fills them in from the database.

    :param acts: Each is a name from `ACTION_NAMES`, its short form such as `hotel-inform-phone`,
        an `ActName`, or `[intent, domain, slot, value]`. The last kind is numbered as it comes.
    :param strict: If false, values are dropped, and so is an `[intent, domain, slot, value]` that
        no bit stands for. That is how ConvLab vectorises the turns of a corpus.
    :raises InputError: If the action could not say what was asked of it.
    """
    action = np.zeros(len(SYSTEM_ACTS), np.int8)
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
                    f"An action cannot carry the value {value!r} of {list(act)}: the environment "
                    "says what the database holds. Leave the value empty, or pass strict=False."
                )
            kind = (domain, intent, slot or "none")
            mentions[kind] += 1
            name = str(numbered(*kind, mentions[kind]))
        if (bit := _BIT_OF_NAME.get(name.lower())) is not None:
            action[bit] = 1
        elif strict or is_name:
            nearest = ", ".join(get_close_matches(name.lower(), SHORT_NAMES, cutoff=0))
            raise InputError(
                f"No act is named {name!r}; the nearest are {nearest}. "
                "multiwoz_gym.ACTION_NAMES lists them all."
            )
    return action


def numbered(domain: str, intent: str, slot: str, mention: int, no_slot: str = "none") -> ActName:
    """Return the name of an act that is said in a turn.

    :param mention: How many times the turn has had this kind of act, this one included.
    """
    number = "?" if intent == "request" else "none" if slot == no_slot else str(mention)
    return ActName(domain, intent, slot, number)


def action_to_acts(action: ArrayLike) -> list[ActName]:
    """Return the acts that an action chooses.

    :param action: A 0 or a 1 for each of `ACTION_NAMES`.
    """
    return [SYSTEM_ACTS[bit] for bit in np.flatnonzero(checked_action(action))]


def checked_action(
    action: ArrayLike, shape: tuple[int, ...] = (len(SYSTEM_ACTS),)
) -> NDArray[np.bool_]:
    """Return an action as contiguous booleans, or refuse it."""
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
    """Return acts on one line, such as `hotel-inform(area=east, stars=4) general-reqmore`.

    :param acts: The acts, each as `[intent, domain, slot, value]`.
    """
    groups: dict[str, list[str]] = {}
    for intent, domain, slot, value in acts:
        slots = groups.setdefault(f"{domain}-{intent}", [])
        if slot not in ("", "none"):
            slots.append(slot if intent == "request" or slot == "NotBook" else f"{slot}={value}")
    return " ".join(f"{kind}({', '.join(s)})" if s else kind for kind, s in groups.items())
