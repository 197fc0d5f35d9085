"""Cambridge's tables as one record, built once and then read from the cache, and its own rules."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from multiwoz_gym.cambridge.codes import DOMAIN_NAMES, FIRST_VALUES, SLOT_NAMES
from multiwoz_gym.cambridge.compiled import agenda_user, goals, judge
from multiwoz_gym.cambridge.compiled.layout import LAYOUT
from multiwoz_gym.cambridge.compiled.vocabulary import representable_values
from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain import codes
from multiwoz_gym.domain.served.facts import domain_facts
from multiwoz_gym.engines.compiled import jit
from multiwoz_gym.engines.compiled.layout import CACHE_LINE, Record
from multiwoz_gym.engines.compiled.prefetch import prefetch_bytes
from multiwoz_gym.engines.compiled.rules import extensions
from multiwoz_gym.engines.compiled.rules.database import reading
from multiwoz_gym.engines.compiled.rules.goals import draw_goal
from multiwoz_gym.engines.compiled.tables.acts import (
    MATCH_COUNTS,
    CodedAct,
    act_tables,
    coded_acts,
    repeated_slots,
)
from multiwoz_gym.engines.compiled.tables.base import Tables, Value, rankings
from multiwoz_gym.errors import InputError
from multiwoz_gym.files import Arrays, cached_arrays

_OWN_BYTES = 8 * CACHE_LINE  # The evaluator's notes, and the user with a usual agenda.


def _respelled(dialogue: Record, tables: Record, act: Record) -> int:
    return reading(tables, act.domain, act.slot, act.value).by_tracker


def _prefetch(dialogue: Record) -> None:
    prefetch_bytes(dialogue.notes, 0, _OWN_BYTES)


jit.replace(
    LAYOUT.dialogue,
    {
        draw_goal: goals.draw_goal,
        extensions.start_other_user: agenda_user.start_user,
        extensions.other_user_speaks: agenda_user.reply,
        extensions.as_tracked_in_v0: _respelled,
        extensions.start_scores: judge.start_judge,
        extensions.note_for_scores: judge.note_system_turn,
        extensions.write_scores: judge.judge,
        extensions.prefetch_own_fields: _prefetch,
    },
)


class CambridgeTables(Tables):
    """Tables with a closed set of values, since they hold what ConvLab makes of each."""

    def __init__(self) -> None:
        self.world, self.layout = CAMBRIDGE, LAYOUT
        arrays = cached_arrays(f"tables-{jit.source_fingerprint()}", _build)
        self.strings = json.loads(arrays.pop("strings").tobytes())
        self._numbers = {text: number for number, text in enumerate(self.strings)}
        # Spelling the types out makes built and stored tables the same type to Numba.
        fields = [(name, _aligned(array.dtype), array.shape) for name, array in arrays.items()]
        self.arrays = np.zeros(1, np.dtype(fields, align=True))
        for name, array in arrays.items():
            self.arrays[name][0] = array

    def number(self, domain: int, slot: int, text: str) -> int | None:
        """Return the number of a value, if it has one. All slots share their numbers."""
        return self._numbers.get(text)

    def knowing(self, values: Iterable[Value]) -> Tables:
        for domain, slot, text in values:
            if text not in representable_values(DOMAIN_NAMES[domain], SLOT_NAMES[slot]):
                raise InputError(
                    f"The compiled engine cannot represent {text!r} as the "
                    f"{DOMAIN_NAMES[domain]}'s {SLOT_NAMES[slot]}. It knows the values of the "
                    "database and of drawn goals, and any time. On v0, engine='convlab' "
                    "takes any value."
                )
        return self


def _aligned(dtype: np.dtype[Any]) -> Any:
    if dtype.subdtype:
        return _aligned(dtype.base), dtype.shape
    if dtype.names:
        return np.dtype([(name, _aligned(dtype[name])) for name in dtype.names], align=True)
    return dtype


def _build() -> Arrays:
    # Imported here because they load ConvLab, which cached tables do without.
    from multiwoz_gym.cambridge.compiled.draw_tables import WeightedPool, draw_tables
    from multiwoz_gym.cambridge.compiled.value_tables import Strings, value_tables

    strings = Strings((text, number) for number, text in enumerate(FIRST_VALUES))
    arrays = act_tables(CAMBRIDGE, LAYOUT, options := WeightedPool())
    acts, facts = coded_acts(CAMBRIDGE, CAMBRIDGE.system_acts), domain_facts(CAMBRIDGE)
    of_v0, domains = arrays["maskings"][0], arrays["domains"]
    of_v0["legal_by_matches"] = np.transpose(list(map(_is_legal_in_v0, acts)))
    of_v0["needed_slots"] = [repeated_slots(act, facts[act.domain]) for act in acts]
    arrays |= draw_tables(strings, domains, options) | value_tables(strings, domains)
    arrays["rankings"] = rankings(CAMBRIDGE, domains)
    arrays["strings"] = np.frombuffer(json.dumps(list(strings)).encode(), np.uint8)
    return {name: np.asarray(array) for name, array in arrays.items()}


def _is_legal_in_v0(act: CodedAct) -> Any:
    if act.intent in (codes.NOOFFER, codes.NOBOOK):
        return (MATCH_COUNTS == 0) & (act.slot == codes.NO_SLOT)
    return (
        act.number * (act.intent in (codes.INFORM, codes.RECOMMEND, codes.SELECT)) <= MATCH_COUNTS
    )
