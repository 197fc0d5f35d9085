"""Taking the two users through people's dialogues, to fit one of them and to test both."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.cambridge.compiled.layout import LAYOUT
from multiwoz_gym.cambridge.compiled.replay_rules import replay_dialogue
from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain import codes
from multiwoz_gym.domain.acts import Act, FrozenActs
from multiwoz_gym.domain.goals import Goal
from multiwoz_gym.domain.user_model import UserModel
from multiwoz_gym.domain.world import BeliefState
from multiwoz_gym.engines.compiled import jit, spelling
from multiwoz_gym.engines.compiled.kernel import announcing_compilation
from multiwoz_gym.engines.compiled.layout import USER_MODEL, record
from multiwoz_gym.engines.compiled.tables import tables_of

DIALOGUE, _NUMBERS = LAYOUT.dialogue, codes.numbering(CAMBRIDGE)
_TURN = record(
    system_acts=DIALOGUE["system_acts"],
    beliefs=("u2", (codes.GENERAL + 1, LAYOUT.slots)),
    user_acts=DIALOGUE["user_acts"],
    # The rest is written by the replay.
    annoyance="i2",
    by_corpus_user=DIALOGUE["user_acts"],
    by_agenda_user=DIALOGUE["user_acts"],
    examples=USER_MODEL["examples"],
)


class RecordedExchange(NamedTuple):
    """A turn of the system's and the person's reply, with values spelled as in the database."""

    system_acts: Sequence[Act]
    """What the system said; nothing in the first exchange."""
    belief: BeliefState
    """What the system knew as it spoke, from which a booking takes its details."""
    user_acts: Sequence[Act]


class Replay(NamedTuple):
    """What the simulated users make of one recorded dialogue."""

    examples: NDArray[np.void]
    """The corpus user's decisions, each with its `features` and the person's `label`."""
    annoyance: int
    """How much patience the system would have used up."""
    by_corpus_user: list[FrozenActs]
    """What the corpus user would have said in each exchange, given the real ones before it."""
    by_agenda_user: list[FrozenActs]
    """The same for ConvLab's user."""


def replay(
    goal: Goal, exchanges: Sequence[RecordedExchange], model: UserModel, seed: int
) -> Replay:
    """Take both users through a dialogue between people.

    :param model: The corpus user. Its weights bear only on what it would have said.
    """
    dialogues, user = np.zeros(3, DIALOGUE), spelling.code_user(model, CAMBRIDGE)
    goals, tables = spelling.code_goals([goal], tables_of(CAMBRIDGE))
    dialogues["goal"], dialogues["stream"]["state"] = goals[0], seed
    turns = np.zeros(len(exchanges), _TURN)
    for turn, exchange in zip(turns, exchanges, strict=True):
        _write_acts(turn["system_acts"], exchange.system_acts)
        _write_acts(turn["user_acts"], exchange.user_acts)
        _write_belief(turn["beliefs"], exchange.belief)
    with announcing_compilation():
        _kernel()(dialogues, tables.arrays, user, turns)
    examples = [found["items"][: found["size"]] for found in turns["examples"]]
    by_corpus_user, by_agenda_user = (
        [
            spelling.spelling_of(tables).user_acts(memoryview(said.tobytes()), 0)
            for said in turns[name]
        ]
        for name in ("by_corpus_user", "by_agenda_user")
    )
    annoyance = int(turns["annoyance"].sum())
    return Replay(np.concatenate(examples), annoyance, by_corpus_user, by_agenda_user)


def _number(value: str) -> int:
    number = tables_of(CAMBRIDGE).number(codes.GENERAL, codes.NO_SLOT, value)
    return codes.NOT_AVAILABLE if number is None else number


def _write_acts(coded: np.void, said: Sequence[Act]) -> None:
    items = [(*kind, _number(act[3])) for act in said if (kind := _NUMBERS.act(*act[:3]))]
    coded["size"] = size = min(len(items), len(coded["items"]))
    coded["items"][:size] = items[:size]


def _write_belief(coded: NDArray[np.uint16], belief: Mapping[str, Mapping[str, str]]) -> None:
    for domain, values in belief.items():
        for slot, value in values.items():
            if value and slot.startswith("book "):
                coded[_NUMBERS.slot(domain, slot)] = _number(value)


@cache
def _kernel() -> Callable[..., None]:
    version = jit.kernel_version()

    @jit.cached_kernel
    def run(dialogues: Any, table_array: Any, user_array: Any, turns: Any) -> None:
        _ = version
        replay_dialogue(dialogues, table_array[0], user_array[0], turns)

    return run
