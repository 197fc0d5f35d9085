"""The layout of observations, and the forms that the mask takes."""

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from multiwoz_gym.acts import SYSTEM_ACTS, USER_ACTS
from multiwoz_gym.ontology import BELIEF_SLOTS, DATABASE_DOMAINS

MATCH_RANGES = {
    domain: ("0", "1", "2", "3", "4", "5+")
    if domain != "train"
    else ("0", "1..2", "3..5", "6..10", "11..40", "41+")
    for domain in DATABASE_DOMAINS
}

OBSERVATION_NAMES = (
    *(f"user:{act}" for act in USER_ACTS),
    *(f"system:{act}" for act in SYSTEM_ACTS),
    *(f"filled:{domain}-{slot}" for domain, slots in BELIEF_SLOTS.items() for slot in slots),
    *(f"booked:{domain}" for domain in DATABASE_DOMAINS),
    *(f"matches:{domain}-{count}" for domain, counts in MATCH_RANGES.items() for count in counts),
    "final",
)
OBSERVATION_SIZE = len(OBSERVATION_NAMES)
ACTION_SIZE = len(SYSTEM_ACTS)


def _bits(section: str) -> slice:
    bits = [bit for bit, name in enumerate(OBSERVATION_NAMES) if name.startswith(f"{section}:")]
    return slice(bits[0], bits[-1] + 1)


USER_BITS = _bits("user")
SYSTEM_BITS = _bits("system")
FILLED_BITS = _bits("filled")
BOOKED_BITS = _bits("booked")
MATCH_BITS = _bits("matches")

_ALL_ALLOWED = np.ones(2 * ACTION_SIZE, np.bool_)
_FIRST_BYTE, _SECOND_BYTE = np.array(1, np.uint16), np.array(256, np.uint16)


def observation_space() -> spaces.Box:
    return spaces.Box(0, 1, (OBSERVATION_SIZE,), np.float32)


def action_space() -> spaces.MultiBinary:
    return spaces.MultiBinary(ACTION_SIZE)


def to_action_masks(legal_acts: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """sb3-contrib's mask: for each act, whether it may be off (always), then whether on."""
    if legal_acts.ndim == 1:
        masks = _ALL_ALLOWED.copy()
        masks[1::2] = legal_acts
        return masks
    # For a batch, writing each pair as one 16-bit number is several times faster.
    pairs = legal_acts.view(np.uint8).astype("<u2", order="C")
    pairs *= _SECOND_BYTE
    pairs += _FIRST_BYTE
    return pairs.view(np.bool_)


def to_legal_acts(action_masks: ArrayLike) -> NDArray[np.bool_]:
    return np.asarray(action_masks)[..., 1::2].astype(np.bool_)
