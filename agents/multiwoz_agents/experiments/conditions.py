"""The conditions that an agent is scored under: which dialogues, and what is heard."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from multiwoz_agents.settings import EnvironmentSettings
from multiwoz_gym import InputError, load_world
from multiwoz_gym.engines.options import ERROR_RATES, is_v1


@dataclass(frozen=True, kw_only=True)
class Scoring(EnvironmentSettings):
    """Which dialogues an agent plays when it is scored, and in which environment."""

    dialogues: int | None = None
    """How many dialogues to play. Default: 2,000, or each of the given goals once."""
    suite: Literal["test", "dev"] = "test"
    """Tune on dev, and report on test."""
    seed: int | None = None
    """Play this seed's dialogues instead of a suite's."""
    engine: Literal["convlab", "compiled"] | None = None
    """convlab defines v0, and is its default; compiled is faster, and the only one for v1."""
    sample: bool = False
    """Sample the acts instead of taking the likeliest."""
    nlu: str | None = None
    """The user speaks English, and this NLU reads it: `shipped`, or a model from `train-nlu`."""
    both_sides: bool = False
    """With an NLU, the system's acts reach the user through words too."""

    def _engine(self) -> str:
        return self.engine or ("compiled" if is_v1(self.env_id) else "convlab")

    def _error_rate(self) -> float:
        return ERROR_RATES[self.env_id] if self.error_rate is None else self.error_rate

    def check_seed(self) -> None:
        if self.seed is not None and self.suite != Scoring.suite:
            raise InputError("A seed's dialogues take the place of a suite's: give only one.")

    def arguments(self) -> dict[str, Any]:
        """Return the keyword arguments of `multiwoz_gym.evaluate`."""
        self.check_seed()
        on_v0 = not is_v1(self.env_id)
        if on_v0 and self.engine == "compiled" and (self.user or self.nlu) is not None:
            raise InputError("Your own user or an NLU runs on the convlab engine only: use that.")
        arguments = self.options() | {
            "engine": self._engine(),
            "dialogues": self.dialogues,
            "suite": self.suite,
            "seed": self.seed,
            "deterministic": not self.sample,
        }
        if self.nlu is not None:
            from multiwoz_agents.language import TextChannel

            arguments["channel"] = TextChannel(self.nlu, both_sides=self.both_sides)
        elif self.both_sides:
            raise InputError("Hearing both sides in words needs an NLU model: set `nlu`.")
        return arguments

    def conditions(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Return what a result must record to be played again."""
        return {
            "suite": self.suite if self.seed is None else None,
            "seed": self.seed,
            "env": self.env_id,
            "engine": self._engine(),
            "sample": self.sample,
            "domains": list(self.domains) or None,
            "goals": self.goals,
            "user": self.user,
            "error_rate": self._error_rate(),
            "nlu": arguments["channel"].description if "channel" in arguments else None,
            **({} if self.in_cambridge else {"world": self.world}),
        }

    def heading(self) -> str:
        source = f"the {self.suite} suite" if self.seed is None else f"seed {self.seed}"
        goals = source if self.goals is None else f"the goals of {self.goals}"
        env = f"{self.env_id} on the {self._engine()} engine"
        played = vars(self) | {"env": env, "error_rate": self._error_rate()}
        if not self.in_cambridge:
            world = load_world(self.world)
            played |= {"world": world.name, "world_hash": world.hash}
        return f"{goals}, {describe_environment(played)}"


def describe_environment(fields: Mapping[str, Any]) -> str:
    """Name the `env` and whichever other fields of a `Scoring` change how it plays.

    Outside Cambridge, the fields also hold the `world_hash`, and `world` is the name to show.
    """
    parts = [fields["env"]]
    if world_hash := fields.get("world_hash"):
        parts.append(f"the world {fields['world']} ({world_hash})")
    if domains := fields.get("domains"):
        parts.append(f"only {' and '.join(domains)}")
    if user := fields.get("user"):
        parts.append(f"the user {user}")
    if error_rate := fields.get("error_rate"):
        parts.append(f"error rate {error_rate:.0%}")
    if nlu := fields.get("nlu"):
        sides = "both sides" if fields.get("both_sides") else "the user's side"
        parts.append(f"{sides} in words, read by {nlu}")
    return ", ".join(parts)
