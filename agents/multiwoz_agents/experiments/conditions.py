"""The conditions that an agent is scored under: which dialogues, and what is heard."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import multiwoz_gym
from multiwoz_agents import extras
from multiwoz_gym import InputError


@dataclass(frozen=True, kw_only=True)
class Scoring:
    dialogues: int | None = None
    """How many dialogues to play. Default: 2,000, or each of the given goals once."""
    suite: Literal["test", "dev"] = "test"
    """Tune on dev, and report on test."""
    seed: int | None = None
    """Play this seed's dialogues instead of a suite's."""
    engine: Literal["convlab", "compiled"] = "convlab"
    """convlab defines the benchmark; compiled plays the same dialogues faster."""
    sample: bool = False
    """Sample the acts instead of taking the likeliest."""
    domains: tuple[str, ...] = ()
    """Limit the goals to these domains."""
    goals: Path | None = None
    """A file of goals to play."""
    error_rate: float = 0.0
    """The share of the user's acts that are changed before the tracker sees them."""
    nlu: str | None = None
    """The user speaks English, and this model from `train-nlu` turns it back into acts."""
    both_sides: bool = False
    """With an NLU, the system's acts reach the user through words too."""

    def arguments(self) -> dict[str, Any]:
        """The keyword arguments of `multiwoz_gym.evaluate`."""
        arguments: dict[str, Any] = {
            "dialogues": self.dialogues,
            "suite": self.suite,
            "seed": self.seed,
            "engine": self.engine,
            "deterministic": not self.sample,
            "error_rate": self.error_rate,
        }
        if self.domains:
            arguments["domains"] = [domain.lower() for domain in self.domains]
        if self.goals is not None:
            arguments["goals"] = multiwoz_gym.load_goals(self.goals)
        if self.nlu is not None:
            arguments["channel"] = self._text_channel(self.nlu)
        elif self.both_sides:
            raise InputError("Hearing both sides in words needs an NLU model: set `nlu`.")
        return arguments

    def conditions(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """What a result must record to be played again."""
        return {
            "suite": self.suite if self.seed is None else None,
            "seed": self.seed,
            "engine": self.engine,
            "sample": self.sample,
            "domains": list(self.domains) or None,
            "goals": self.goals and str(self.goals),
            "error_rate": self.error_rate,
            "nlu": arguments["channel"].description if "channel" in arguments else None,
        }

    def heading(self) -> str:
        source = f"the {self.suite} suite" if self.seed is None else f"seed {self.seed}"
        parts = [
            source if self.goals is None else f"the goals of {self.goals}",
            f"{self.engine} engine",
        ]
        if self.error_rate:
            parts.append(f"error rate {self.error_rate:.0%}")
        if self.nlu is not None:
            sides = "both sides" if self.both_sides else "the user's side"
            parts.append(f"{sides} in words, read by {self.nlu}")
        return ", ".join(parts)

    def _text_channel(self, model: str) -> Any:
        if self.engine != "convlab":
            raise InputError("An NLU runs on the convlab engine only: leave `engine` unset.")
        extras.require("nlu")
        from multiwoz_agents.language import TextChannel

        return TextChannel(model, both_sides=self.both_sides)
