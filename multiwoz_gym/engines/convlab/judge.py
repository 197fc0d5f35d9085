"""ConvLab's evaluator, and the outcome of a finished dialogue as it sees it."""

from typing import Any

import numpy as np

from multiwoz_gym.cambridge.ontology import DOMAINS
from multiwoz_gym.domain.outcome import Fault
from multiwoz_gym.engines.convlab import classes


class Judge(classes.MultiWozEvaluator):
    """Keeps the scores that the evaluator works out for the last reward and then drops."""

    def inform_F1(self, *arguments: Any) -> Any:
        self._inform_rates = super().inform_F1(*arguments)
        return self._inform_rates

    def book_rate(self, *arguments: Any) -> Any:
        self._book_rate = super().book_rate(*arguments)
        return self._book_rate

    def _inform_F1_goal(self, *arguments: Any) -> Any:
        *_, self._open_requests, _ = counts = super()._inform_F1_goal(*arguments)
        return counts

    def fill_in(self, status: np.void) -> None:
        """Write the outcome, once the last reward has been given."""
        rates = (
            np.nan if rate is None else rate for rate in (*self._inform_rates, self._book_rate)
        )
        status["outcome"] = (False, self.complete, self.success, self.success_strict, *rates)
        status["in_goal"] = [domain in self.goal for domain in DOMAINS]
        if not self.success_strict:
            status["faults"] = [self._faults(d) if d in self.goal else 0 for d in DOMAINS]

    def _faults(self, domain: str) -> int:
        goal = self._expand(self.goal)
        faults = Fault(0)
        _, mismatches = self._final_goal_analyze_domain(domain)
        if any(asked_in == domain for _, asked_in, _ in self._open_requests):
            faults |= Fault.UNANSWERED
        elif mismatches:  # An unanswered request always mismatches too.
            faults |= Fault.WRONG_ENTITY
        if goal[domain]["book"] and not self.booked[domain]:
            return faults | Fault.NOT_BOOKED
        if min(self._book_rate_goal(goal, self.booked, [domain]), default=1) < 1:
            faults |= Fault.WRONG_ENTITY
        if min(self._book_goal_constraints(goal, self.booked_states, [domain]), default=1) < 1:
            faults |= Fault.WRONG_BOOKING
        return faults
