"""The numbers that make the corpus user of `MultiWOZ-v1`, and the file that holds them.

The user builds a turn from yes-or-no decisions, such as whether to give the hotel's area now.
The log-odds of a yes are a sum of weights: one for each factor of the situation.
"""

import json
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain.codes import DOMAIN_NAMES, SLOT_NAMES
from multiwoz_gym.errors import InputError
from multiwoz_gym.files import write_atomically

FORMAT_VERSION = 1
SHIPPED_USER = Path(__file__).with_name("corpus_user.json")
MAX_FILE_BYTES = 2**20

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
    TAXI_END,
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
    guessed_train: int = 3
    """For offering a train or its arrival before the user has given the stations and the day."""
    repeated_detail: int = 3
    """For a turn that tells an address, a price or the like again, unasked."""
    unasked_detail: int = 1
    """For each question or unasked detail of a turn, past the free ones."""
    free_details: int = 3
    """How many questions and unasked details a turn may have at no cost."""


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
            "costs": self.costs._asdict(),
            "weights": weights,
        }
        write_atomically(Path(path), f"{json.dumps(content, indent=1)}\n".encode())


def load_user_model(path: str | PathLike[str]) -> UserModel:
    """Read a fitted user.

    :param path: A file that `UserModel.save` wrote.
    """
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"There is no file {file}. Give the JSON file of a fitted user.")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{file} is no fitted user: it is over {MAX_FILE_BYTES >> 20} MiB.")
    weights = np.zeros((len(DECISIONS), len(FEATURES)))
    try:
        content = json.loads(file.read_bytes())
        if content["format_version"] != FORMAT_VERSION:
            raise ValueError(f"this release reads format version {FORMAT_VERSION}")
        for decision, named in content["weights"].items():
            for feature, weight in named.items():
                weights[DECISIONS.index(decision), FEATURES.index(feature)] = weight
        patience, costs = content["patience"], Costs(**content["costs"])
        if not (np.isfinite(weights).all() and all(n in range(100) for n in costs)):
            raise ValueError("its weights must be finite, and its costs from 0 to 99")
        if patience not in range(10_000):
            raise ValueError("its patience must be from 0 to 9,999")
        return UserModel(weights, int(patience), str(content.get("fitted_to", "")), costs)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{file} is no fitted user ({error!r}). Fit one again.") from None


@cache
def shipped_user_model() -> UserModel:
    """Return the user that defines `MultiWOZ-v1`."""
    return load_user_model(SHIPPED_USER)
