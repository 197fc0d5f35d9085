"""ConvLab's classes, under names that pickle can find, with caches around their pure functions."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from multiwoz_gym.engines.convlab.loader import RELEASE

agenda_module = RELEASE.module("convlab.policy.rule.multiwoz.policy_agenda_multiwoz")
_environment = RELEASE.module("convlab.dialog_agent.env")
_tracker = RELEASE.module("convlab.dst.rule.multiwoz.dst")
evaluator_module = RELEASE.module("convlab.evaluator.multiwoz_eval")

Agenda: Any = agenda_module.Agenda
Environment: Any = _environment.Environment
Goal: Any = agenda_module.Goal
GoalGenerator: Any = agenda_module.GoalGenerator
MultiWozEvaluator: Any = evaluator_module.MultiWozEvaluator
RuleDST: Any = _tracker.RuleDST
UserPolicyAgendaMultiWoz: Any = agenda_module.UserPolicyAgendaMultiWoz
VectorBinary: Any = RELEASE.module("convlab.policy.vector.vector_binary").VectorBinary

_CACHE_SIZE = 16_384
_normalize_value = _tracker.normalize_value
_VALUE_DICT = RuleDST().value_dict


def _cached_but_for_phones(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function of `(..., slot, value)`. Each taxi has a new phone, and would fill a cache."""
    cached = lru_cache(_CACHE_SIZE)(function)
    return lambda *given: function(*given) if given[-2] == "phone" else cached(*given)


_user_match = UserPolicyAgendaMultiWoz._normalize_value
_STANDARD_VALUES = {
    (domain, slot): frozenset(values)
    for domain, slots in UserPolicyAgendaMultiWoz.stand_value_dict.items()
    for slot, values in slots.items()
}


def _match_unless_standard(domain: str, intent: str, slot: str, value: str) -> str:
    """ConvLab sorts all of a slot's values, such as the train ids, to see if one is listed."""
    if intent != "request" and value in _STANDARD_VALUES.get((domain, slot), ()):
        return value
    return _user_match(domain, intent, slot, value)


user_match = _cached_but_for_phones(_match_unless_standard)
"""What the user makes of a value: `(domain, intent, goal slot, value)` to a value."""


@lru_cache(_CACHE_SIZE)
def tracker_match(domain: str, slot: str, value: str) -> str:
    return _normalize_value(_VALUE_DICT, domain, slot, value)


is_valid_value = _cached_but_for_phones(partial(MultiWozEvaluator._check_value, None))
"""Whether the evaluator accepts the form of a value: `(domain, goal slot, value)`."""

_original_acts = lru_cache(_CACHE_SIZE // 4)(MultiWozEvaluator._convert_action)

MultiWozEvaluator._convert_action = staticmethod(
    lambda acts: _original_acts(tuple(map(tuple, acts)))  # The evaluator only reads the result.
)
UserPolicyAgendaMultiWoz._normalize_value = staticmethod(user_match)
MultiWozEvaluator._check_value = staticmethod(is_valid_value)
_tracker.normalize_value = lambda _, domain, slot, value: tracker_match(domain, slot, value)
# Each step returns a copy of the state and its whole history, which the engine never reads.
_environment.deepcopy = lambda state: state
