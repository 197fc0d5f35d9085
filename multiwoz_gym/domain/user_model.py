"""The numbers that make the corpus user of `MultiWOZ-v1`, and the file that holds them.

The user builds a turn from yes-or-no decisions, such as whether to give the hotel's area now.
The log-odds of a yes are a sum of weights: one for each factor of the situation.
"""

import json
import reprlib
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.cambridge.codes import DOMAIN_NAMES, SLOT_NAMES
from multiwoz_gym.errors import InputError
from multiwoz_gym.files import write_atomically

FORMAT_VERSION = 1
SHIPPED_USER = Path(__file__).with_name("corpus_user.json")
MAX_FILE_BYTES = 2**20
MAX_WEIGHT = 1000

DECISIONS = (
    *("give a constraint", "give a constraint that the offer meets", "repeat a constraint"),
    *("say that it doesn't care", "give an end of the taxi ride", "name the offer"),
    *("ask", "give a booking detail", "repeat a booking detail", "ask for the reference"),
    *("only say thanks", "open the next domain too", "mention an earlier place too"),
)
(
    CONSTRAINT,
    MET_CONSTRAINT,
    REPEATED_CONSTRAINT,
    INDIFFERENCE,
    RIDE_END,
    OFFER_NAME,
    QUESTION,
    DETAIL,
    REPEATED_DETAIL,
    REFERENCE,
    THANKS,
    NEXT_DOMAIN,
    EARLIER_PLACE,
) = range(len(DECISIONS))

_COUNTS = ("0", "1", "2", "3 or more")
FACTORS = {
    "always": ("yes",),
    "slot": tuple(f"{domain} {slot}" for domain in DOMAIN_NAMES for slot in SLOT_NAMES),
    "the system, about this slot": ("said nothing", "asked about others", "asked", "told it"),
    "the system, in this domain": (
        *("said nothing", "only asked", "told something", "named an entity"),
        *("offered to book", "found nothing", "could not book", "booked"),
    ),
    "stage": (
        *("first turn", "new domain", "describing", "waiting for an offer"),
        *("has an offer", "booking", "finished", "has just said thanks"),
    ),
    "like decisions taken so far": _COUNTS,
    "like decisions passed over so far": _COUNTS,
    "other acts so far": _COUNTS,
    "like decisions to come": (*_COUNTS, *(f"{count}, and no act so far" for count in _COUNTS)),
}
FEATURES = tuple(f"{factor}: {level}" for factor, levels in FACTORS.items() for level in levels)
FIRST_FEATURES = (0, *accumulate(map(len, FACTORS.values())))[:-1]
"""Where each factor's levels begin among `FEATURES`."""


class Costs(NamedTuple):
    """How much each of a system's failings annoys the user. These are chosen, and not fitted."""

    ignored: int = 1
    """For a turn that passes over all that the user said, or over a question of its."""
    no_offer: int = 1
    """For a turn with no offer and no new question, when the user has said all that it wants."""
    asked_again: int = 1
    """For a turn that asks for something that the user has given."""
    wrong_booking: int = 2
    """For a booking that is not what the user asked for, or is tried before it has the details."""
    off_topic: int = 3
    """For each domain that a turn speaks of, and that the user has never raised."""
    stale_topic: int = 3
    """For each domain that a turn speaks of, and that the user has left behind."""
    early_offer: int = 3
    """For an offer before the user has given the required slots, such as a train's stations."""
    repeated_detail: int = 3
    """For a turn that tells an address, a price or the like again, unasked."""
    unasked_detail: int = 1
    """For each question or unasked detail of a turn, past the free ones."""
    free_details: int = 3
    """How many questions and unasked details a turn may have at no cost."""


_STORED_COSTS = [name.replace("early_offer", "guessed_train") for name in Costs._fields]


@dataclass(frozen=True, eq=False)
class UserModel:
    """A user that was fitted to a corpus."""

    weights: NDArray[np.float64]
    """A weight for each of `DECISIONS` and each of `FEATURES`."""
    patience: int
    """The most annoyance that the user puts up with."""
    fitted_to: str = ""
    """Which dialogues the numbers come from."""
    costs: Costs = field(default_factory=Costs)
    """What adds to its annoyance."""

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON, which `user=` of `MultiWOZ-v1` takes.

        :param path: The file to write.
        """
        weights = {
            decision: {FEATURES[at]: round(float(row[at]), 3) for at in np.flatnonzero(row)}
            for decision, row in zip(DECISIONS, self.weights, strict=True)
        }
        content = {
            "format_version": FORMAT_VERSION,
            "fitted_to": self.fitted_to,
            "patience": self.patience,
            "costs": dict(zip(_STORED_COSTS, self.costs, strict=True)),
            "weights": weights,
        }
        write_atomically(Path(path), f"{json.dumps(content, indent=1)}\n".encode())


def load_user_model(path: str | PathLike[str]) -> UserModel:
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"There is no file {file}. Give the JSON file of a fitted user.")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{file} is no fitted user: it is over {MAX_FILE_BYTES >> 20} MiB.")
    try:
        return _checked_model(json.loads(file.read_bytes(), object_pairs_hook=_without_repeats))
    except InputError as error:
        cause = str(error)
    except (ValueError, RecursionError) as error:
        cause = f"it is cut off, or not JSON in Unicode ({error})"
    raise InputError(f"{file} is no fitted user: {cause}. Restore it, or fit one again.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise InputError(f"it gives {name!r} twice")
    return dict(pairs)


def _checked_model(content: Any) -> UserModel:
    if isinstance(content, dict) and content.get("format_version", 1) != FORMAT_VERSION:
        found = reprlib.repr(content["format_version"])
        raise InputError(f"its format version is {found}, and this release reads {FORMAT_VERSION}")
    # Other entries at the top, such as someone's notes, change nothing.
    _entries(content, "the file", ("format_version", "patience", "costs", "weights"), content)
    weights = np.zeros((len(DECISIONS), len(FEATURES)))
    for decision, named in _entries(content["weights"], "'weights'", DECISIONS).items():
        for feature, weight in _entries(named, repr(decision), (), FEATURES).items():
            if type(weight) not in (int, float) or not abs(weight) <= MAX_WEIGHT:
                raise InputError(
                    f"the weight of {feature!r} in {decision!r} must be a number from "
                    f"-{MAX_WEIGHT:,} to {MAX_WEIGHT:,}, not {reprlib.repr(weight)}"
                )
            weights[DECISIONS.index(decision), FEATURES.index(feature)] = weight
    costs = _entries(content["costs"], "'costs'", _STORED_COSTS)
    return UserModel(
        weights,
        _whole_number(content, "patience", 9_999),
        str(content.get("fitted_to", "")),
        Costs(*(_whole_number(costs, name, 99) for name in _STORED_COSTS)),
    )


def _entries(
    found: Any, where: str, needed: Collection[str], optional: Collection[str] = ()
) -> dict[str, Any]:
    if not isinstance(found, dict):
        raise InputError(f"{where} must hold a JSON object, not {reprlib.repr(found)}")
    if lacking := [name for name in needed if name not in found]:
        raise InputError(f"{where} lacks {lacking[0]!r}")
    if unknown := found.keys() - {*needed, *optional}:
        raise InputError(f"{where} has the unknown entry {min(unknown)[:80]!r}")
    return found


def _whole_number(entries: dict[str, Any], name: str, highest: int) -> int:
    if isinstance(value := entries[name], bool) or value not in range(highest + 1):
        found = reprlib.repr(value)
        raise InputError(f"{name!r} must be a whole number from 0 to {highest:,}, not {found}")
    return int(value)


@cache
def shipped_user_model() -> UserModel:
    return load_user_model(SHIPPED_USER)
