"""What an observation's bits say, and the forms that the mask takes."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from multiwoz_gym.errors import InputError


class Feature(NamedTuple):
    """What one bit of an observation says."""

    section: str
    domain: str = "general"
    slot: str = "none"
    intent: str = ""
    level: int = 0
    """In the section `matches`, the place in the domain's `match_levels`."""


_FIRST_BYTE, _SECOND_BYTE = np.array(1, np.uint16), np.array(256, np.uint16)


@cache
def _all_allowed(acts: int) -> NDArray[np.bool_]:
    return np.ones(2 * acts, np.bool_)


def to_action_masks(legal_acts: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return sb3-contrib's mask: for each act, whether it may be off (always), then whether on."""
    if legal_acts.ndim == 1:
        masks = _all_allowed(len(legal_acts)).copy()
        masks[1::2] = legal_acts
        return masks
    # For a batch, writing each pair as one 16-bit number is several times faster.
    pairs = np.asarray(legal_acts, np.bool_).view(np.uint8).astype("<u2", order="C")
    pairs *= _SECOND_BYTE
    pairs += _FIRST_BYTE
    return pairs.view(np.bool_)


def to_legal_acts(action_masks: ArrayLike, acts: int) -> NDArray[np.bool_]:
    """Return whether each of so many acts is allowed, from one mask or a batch, in any form."""
    masks = np.asarray(action_masks)
    if masks.shape[-1:] not in ((acts,), (2 * acts,)):
        raise InputError(
            f"A mask has {2 * acts} entries, as from env.action_masks(), or {acts}, "
            f"as in info['legal_acts'], but this has the shape {masks.shape}."
        )
    return (masks if masks.shape[-1] == acts else masks[..., 1::2]).astype(np.bool_)
