"""The results of an evaluation, with 95% intervals, and paired comparisons between them."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain.outcome import (
    MAX_TURNS,
    RATES,
    TURN_REWARD,
    VERDICTS,
    Fault,
    outcome_dict,
    outcome_names,
    reward,
)
from multiwoz_gym.domain.world import World
from multiwoz_gym.errors import InputError
from multiwoz_gym.evaluation.estimates import differences_over_seeds, scores_of
from multiwoz_gym.evaluation.intervals import Estimate, Ratio, paired_interval, wilson_interval
from multiwoz_gym.evaluation.summaries import (
    HABITS,
    RANGES,
    WIDTH,
    count_table,
    printable,
    score_table,
    summarise,
)
from multiwoz_gym.evaluation.transcript import Transcript
from multiwoz_gym.evaluation.unserved import REASONS

_FAULTS = {
    Fault.NOT_BOOKED: "not booked",
    Fault.UNANSWERED: "request unanswered",
    Fault.WRONG_ENTITY: "wrong entity or answer",
    Fault.WRONG_BOOKING: "wrong booking details",
}
FORMATS = {
    **dict.fromkeys(VERDICTS, ".1%"),
    **dict.fromkeys(("turns", "successful_turns", "return", "acts_per_turn"), ".2f"),
    **dict.fromkeys(RATES, ".3f"),
}
"""How tables show each score."""


@dataclass(repr=False, eq=False)
class Report:
    """What `evaluate` found. Print it for a table, or read `summary`, `rows` and `columns`."""

    dialogue_seeds: NDArray[np.uint64]
    """The seed of each dialogue, which `reset` takes to replay it."""
    _endings: NDArray[np.void]
    act_counts: NDArray[np.int64]
    """How often each of the world's `action_names` was said."""
    transcripts: list[Transcript] = field(default_factory=list)
    """Every dialogue, if `evaluate` was asked to keep them."""
    left_out: dict[str, int] = field(default_factory=dict)
    """How many of the given goals were not played because no system can win them, by reason."""
    goals_hash: str = ""
    """Equal between two reports if the same seeds gave both the same goals."""
    success: str = "strict_success"
    """The verdict that counts as success in the environment: `served` on v1."""
    environment: str = "MultiWOZ-v0"
    """The id that was played, followed by any options that changed it."""
    world: World = CAMBRIDGE
    """The world that was played. Only Cambridge has ConvLab's scores."""
    scripted_layer: bool = field(default=False, kw_only=True)
    """Whether the agent chose among the moves of `SummaryActions`, which made the acts."""
    _inherited_options: bool = False
    _habits: dict[str, NDArray[np.int16]] = field(kw_only=True)

    @cached_property
    def columns(self) -> dict[str, NDArray[Any]]:
        """An array for each score and for the cause of failure, with an entry a dialogue."""
        endings = self._endings
        failure = unserved = self._causes("served", "unserved", REASONS)
        if self.success != "served":
            failure = self._causes(self.success, "faults", _FAULTS)
        return {
            "dialogue_seed": self.dialogue_seeds,
            **{name: endings["outcome"][name] for name in outcome_names(self.world.is_cambridge)},
            "turns": endings["turn"],
            "acts_said": endings["acts_said"],
            "dropped_acts": endings["dropped_acts"],
            "failure": failure,
            "unserved": unserved,
        }

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """A dict for each dialogue, with its seed, domains, scores and cause of failure."""
        names = ("dialogue_seed", "turns", "acts_said", "dropped_acts", "failure", "unserved")
        lists = {name: self.columns[name].tolist() for name in names}
        in_goal, outcomes = self._endings["in_goal"].tolist(), self._endings["outcome"].tolist()
        return [
            {
                **{name: values[at] for name, values in lists.items()},
                "domains": list(compress(self.world.domains, in_goal[at])),
                **outcome_dict(outcome, self.world.is_cambridge),
            }
            for at, outcome in enumerate(outcomes)
        ]

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The scores and their intervals, ready for JSON. An undefined score is None."""
        count, columns = len(self._endings), self.columns
        estimates = {
            name: ratio
            and (
                Estimate(ratio.value, *wilson_interval(ratio.value, count))
                if name in VERDICTS
                else ratio.estimate(*self._range(name))
            )
            for name, ratio in self._ratios().items()
        }
        failures = columns["failure"][~columns[self.success]]
        unserved = columns["unserved"][~columns["served"]]
        return {
            "environment": self.environment,
            "world": self.world.name,
            "world_hash": self.world.hash,
            "scripted_layer": self.scripted_layer,
            "dialogues": count,
            **summarise(estimates, self.left_out, failures=failures, unserved=unserved),
            "domains": self._by_domain(),
        }

    @property
    def _verdicts(self) -> list[str]:
        return [name for name in ("served", "strict_success") if name in self.columns]

    def _range(self, score: str) -> tuple[float, float]:
        most_acts = len(self.world.system_acts) + len(self.world.domains)
        most = {"acts_per_turn": most_acts, "unasked_contacts": most_acts * MAX_TURNS}
        return (0.0, float(most[score])) if score in most else RANGES[score]

    def _ratios(self) -> dict[str, Ratio | None]:
        columns = self.columns
        turns, succeeded = columns["turns"], columns[self.success]
        everyone = np.ones(len(turns))
        return {
            **{name: Ratio.of(columns[name], everyone) for name in VERDICTS if name in columns},
            "turns": Ratio.of(turns, everyone),
            "successful_turns": Ratio.of(turns * succeeded, succeeded),
            "return": Ratio.of(TURN_REWARD * (turns - 1) + reward(True, succeeded, 0, 0), everyone),
            "acts_per_turn": Ratio.of(columns["acts_said"], turns),
            **{
                name: Ratio.of(np.nan_to_num(columns[name]), ~np.isnan(columns[name]))
                for name in RATES
                if name in columns
            },
            **self._habit_ratios(),
        }

    def _habit_ratios(self) -> dict[str, Ratio | None]:
        counts, turns = self._habits, self.columns["turns"]
        return {
            "many_questions": Ratio.of(counts["many_questions"], turns),
            "unasked_contacts": Ratio.of(counts["unasked_contacts"], np.ones(len(turns))),
            "untold_bounds": Ratio.of(counts["untold_bounds"], counts["offers"]),
            "early_bookings": Ratio.of(counts["early_bookings"], counts["bookings"]),
            "late_ride_questions": Ratio.of(counts["late_ride_questions"] > 0, counts["rides"]),
            "unsaid_ride_ends": Ratio.of(counts["unsaid_ride_ends"], counts["rides"]),
        }

    def _causes(self, verdict: str, flags: str, names: dict[Any, str]) -> NDArray[np.object_]:
        """Each failure is put down to the first of the named flags that any domain has."""
        endings = self._endings
        failed = ~endings["outcome"][verdict]
        raised = np.bitwise_or.reduce(endings[flags], axis=1)
        causes = np.full(len(endings), None, object)
        causes[failed] = "nothing to judge"
        for flag, cause in reversed(names.items()):
            causes[raised & flag.value != 0] = cause
        causes[failed & (endings["turn"] == MAX_TURNS)] = "ran out of turns"
        causes[failed & endings["lost_patience"]] = "the user lost its patience"
        return causes

    def _by_domain(self) -> dict[str, dict[str, Any]]:
        results, faults = {}, self._endings["unserved" if self.success == "served" else "faults"]
        for at, domain in enumerate(self.world.domains):
            if (wanted := self._endings["in_goal"][:, at] == 1).any():
                results[domain] = {
                    "dialogues": int(wanted.sum()),
                    **{name: float(self.columns[name][wanted].mean()) for name in self._verdicts},
                    "domain_success": float((faults[wanted, at] == 0).mean()),
                    "turns": float(self.columns["turns"][wanted].mean()),
                }
        return results

    def tables(self) -> str:
        """Return the scores, the results by domain, the habits and the causes of failure."""
        summary = self.summary
        lines = score_table(f"{summary['dialogues']:,} dialogues", summary, FORMATS)
        labels = {name: name.replace("_", " ") for name in self._verdicts}
        labels["domain_success"] = "this domain right"
        width = max(16, *(len(domain) + 1 for domain in summary["domains"]))
        lines += ["", f"{'goals with':<{width}}dialogues  {'  '.join(labels.values())}  turns"]
        for domain, result in summary["domains"].items():
            shares = "".join(f"{result[name]:>{len(text) + 2}.1%}" for name, text in labels.items())
            lines.append(
                f"{domain:<{width}}{result['dialogues']:>9,}{shares}{result['turns']:>7.2f}"
            )
        lines += ["", "habits"]
        for name, (label, form) in HABITS.items():
            if summary[name] is not None:
                lines.append(f"{label:<60}{summary[name]:>8{form}}")
        lines += count_table("not served", summary["unserved"])
        if self.success != "served":
            lines += count_table("failures, for ConvLab", summary["failures"])
        return "\n".join(map(printable, lines))

    def __str__(self) -> str:
        layer = ", through the scripted layer SummaryActions" * self.scripted_layer
        return f"{textwrap.fill(self.environment + layer, WIDTH)}\n{self.tables()}"

    __repr__ = __str__


def compare(first: Any, second: Any) -> dict[str, dict[str, float]]:
    """Return each score's `difference`, with the `low` and `high` of its paired 95% interval.

    :param first: A report from `evaluate` or `evaluate_text`. Or a list of `evaluate`'s, with one
        for each training seed, and then the intervals cover the seeds as well as the goals.
    :param second: The same on the same dialogues and goals. Its scores are subtracted.
    :raises InputError: If the reports differ in their dialogues, goals, worlds or revisions, or if
        a run played where it trained and the other agent elsewhere.
    """
    if hasattr(first, "differences"):
        return dict(first.differences(second))
    if hasattr(second, "differences"):
        return dict(second.differences(first))  # It refuses a report of another kind.
    a, b = (list(side) if isinstance(side, Sequence) else [side] for side in (first, second))
    if not (a and b and all(isinstance(report, Report) for report in a + b)):
        raise InputError("A list to compare holds one or more reports from evaluate.")
    for report in a + b:
        _check_paired(a[0], report)
    if any(len({report.environment for report in side}) > 1 for side in (a, b)):
        raise InputError("The reports of one list must come from one environment.")
    if len(a + b) > 2:
        return differences_over_seeds(list(map(scores_of, a)), list(map(scores_of, b)))
    return _differences(a[0], b[0])


def _check_paired(first: Report, second: Report) -> None:
    by_default = first._inherited_options or second._inherited_options
    if by_default and first.environment != second.environment:
        raise InputError(
            f"One report is of {first.environment}, and the other of {second.environment}, since "
            "a run plays where it trained. Give both the same env_id."
        )
    if first.world != second.world:
        raise InputError(
            f"The reports are of two worlds, {first.world.name} ({first.world.hash}) and "
            f"{second.world.name} ({second.world.hash}). Evaluate both in the same one."
        )
    same_seeds = np.array_equal(first.dialogue_seeds, second.dialogue_seeds)
    if not same_seeds or first.goals_hash != second.goals_hash:
        raise InputError("To compare two reports, evaluate both on the same dialogues and goals.")


def _differences(first: Report, second: Report) -> dict[str, dict[str, float]]:
    differences = {}
    theirs = second._ratios()
    for name, ours in first._ratios().items():
        if ours and (other := theirs[name]):
            difference = ours.minus(other)
            if name in VERDICTS:
                low, high = paired_interval(first.columns[name], second.columns[name])
            else:
                lowest, highest = first._range(name)
                _, low, high = difference.estimate(lowest - highest, highest - lowest)
            differences[name] = {"difference": difference.value, "low": low, "high": high}
    return differences
