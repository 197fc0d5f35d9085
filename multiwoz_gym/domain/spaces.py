"""The layout of observations, and the forms that the mask takes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from multiwoz_gym.domain.acts import SYSTEM_ACTS, USER_ACTS
from multiwoz_gym.domain.ontology import BELIEF_SLOTS, DATABASE_DOMAINS
from multiwoz_gym.errors import InputError

# The fewest matches that each of a domain's six bits stands for.
MATCH_LEVELS = dict.fromkeys(DATABASE_DOMAINS, (0, 1, 2, 3, 4, 5)) | {"train": (0, 1, 3, 6, 11, 41)}


class Feature(NamedTuple):
    """What one bit of an observation says."""

    section: str
    domain: str = "general"
    slot: str = "none"
    intent: str = ""
    level: int = 0
    """In the section `matches`, the place in the domain's `MATCH_LEVELS`."""


def _match_range(domain: str, level: int) -> str:
    lowest, *higher = MATCH_LEVELS[domain][level:]
    if not higher:
        return f"{lowest}+"
    return f"{lowest}" if higher[0] == lowest + 1 else f"{lowest}..{higher[0] - 1}"


def _named_features() -> Iterator[tuple[str, Feature]]:
    for speaker, acts in (("user", USER_ACTS), ("system", SYSTEM_ACTS)):
        for act in acts:
            yield f"{speaker}:{act}", Feature(speaker, act.domain, act.slot, act.intent)
    for domain, slots in BELIEF_SLOTS.items():
        for slot in slots:
            yield f"filled:{domain}-{slot}", Feature("filled", domain, slot)
    for domain in DATABASE_DOMAINS:
        yield f"booked:{domain}", Feature("booked", domain)
    for domain, levels in MATCH_LEVELS.items():
        for level in range(len(levels)):
            name = f"matches:{domain}-{_match_range(domain, level)}"
            yield name, Feature("matches", domain, level=level)
    yield "final", Feature("final")


OBSERVATION_NAMES = tuple(name for name, _ in _named_features())
FEATURES = tuple(feature for _, feature in _named_features())
OBSERVATION_SIZE = len(FEATURES)
ACTION_SIZE = len(SYSTEM_ACTS)


def _bits(section: str) -> slice:
    bits = [bit for bit, feature in enumerate(FEATURES) if feature.section == section]
    return slice(bits[0], bits[-1] + 1)


USER_BITS = _bits("user")
SYSTEM_BITS = _bits("system")
FILLED_BITS = _bits("filled")
MATCH_BITS = _bits("matches")

_ALL_ALLOWED = np.ones(2 * ACTION_SIZE, np.bool_)
_FIRST_BYTE, _SECOND_BYTE = np.array(1, np.uint16), np.array(256, np.uint16)


def observation_space() -> spaces.Box:
    """Return the space of one observation, whose entries `OBSERVATION_NAMES` names."""
    return spaces.Box(0, 1, (OBSERVATION_SIZE,), np.float32)


def action_space() -> spaces.MultiBinary:
    """Return the space of one action, whose entries `ACTION_NAMES` names."""
    return spaces.MultiBinary(ACTION_SIZE)


def to_action_masks(legal_acts: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return sb3-contrib's mask: for each act, whether it may be off (always), then whether on."""
    if legal_acts.ndim == 1:
        masks = _ALL_ALLOWED.copy()
        masks[1::2] = legal_acts
        return masks
    # For a batch, writing each pair as one 16-bit number is several times faster.
    pairs = np.asarray(legal_acts, np.bool_).view(np.uint8).astype("<u2", order="C")
    pairs *= _SECOND_BYTE
    pairs += _FIRST_BYTE
    return pairs.view(np.bool_)


def to_legal_acts(action_masks: ArrayLike) -> NDArray[np.bool_]:
    """Return whether each act is allowed, from a mask in any of its forms.

    :param action_masks: One mask or a batch: `env.action_masks()`, which has 416 entries, or
        `info["legal_acts"]` or `info["sample_mask"]`, which have 208.
    """
    masks = np.asarray(action_masks)
    if masks.shape[-1:] not in ((ACTION_SIZE,), (2 * ACTION_SIZE,)):
        raise InputError(
            f"A mask has {2 * ACTION_SIZE} entries, as from env.action_masks(), or {ACTION_SIZE}, "
            f"as in info['legal_acts'], but this has the shape {masks.shape}."
        )
    return (masks if masks.shape[-1] == ACTION_SIZE else masks[..., 1::2]).astype(np.bool_)
