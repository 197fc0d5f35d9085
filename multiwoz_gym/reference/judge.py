"""Reads the outcome of a finished dialogue from ConvLab's evaluator."""

from typing import Any

import numpy as np

from multiwoz_gym.ontology import DOMAINS
from multiwoz_gym.outcome import Fault


def judge(evaluator: Any, status: np.void) -> None:
    """Fill in `status`, once the evaluator has given its last reward."""
    rates = (*evaluator.inform_F1(), evaluator.book_rate())
    status["outcome"] = (
        evaluator.complete,
        evaluator.success,
        evaluator.success_strict,
        *(np.nan if rate is None else rate for rate in rates),
    )
    status["in_goal"] = [domain in evaluator.goal for domain in DOMAINS]
    if not evaluator.success_strict:
        status["faults"] = [_faults(evaluator, domain) for domain in DOMAINS]


def _faults(evaluator: Any, domain: str) -> int:
    if domain not in evaluator.goal:
        return 0
    goal = evaluator._expand(evaluator.goal)
    faults = Fault(0)
    _, _, unanswered, *_ = evaluator._inform_F1_goal(goal, evaluator.sys_da_array, [domain])
    _, mismatches = evaluator._final_goal_analyze_domain(domain)
    if unanswered:
        faults |= Fault.UNANSWERED
    elif mismatches:  # An unanswered request always mismatches too.
        faults |= Fault.WRONG_ENTITY
    if goal[domain]["book"] and not evaluator.booked[domain]:
        return faults | Fault.NOT_BOOKED
    if min(evaluator._book_rate_goal(goal, evaluator.booked, [domain]), default=1) < 1:
        faults |= Fault.WRONG_ENTITY
    if (
        min(evaluator._book_goal_constraints(goal, evaluator.booked_states, [domain]), default=1)
        < 1
    ):
        faults |= Fault.WRONG_BOOKING
    return faults
