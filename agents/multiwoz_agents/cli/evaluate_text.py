"""What the commands need to play and score a text agent."""

import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress

import multiwoz_gym
from multiwoz_agents.experiments.conditions import Scoring
from multiwoz_agents.text_agents import load_text_agent, names_text_agent
from multiwoz_gym import InputError
from multiwoz_gym.engines.options import TEXT_ENV_ID

_FOR_ACTS = ("engine", "sample", "error_rate", "nlu", "both_sides", "demos")


@dataclass(frozen=True, kw_only=True)
class TextAgentOptions:
    """How a text agent is asked."""

    base_url: str | None = None
    """For openai:MODEL, the server's address. The key is read from OPENAI_API_KEY."""
    temperature: float | None = None
    """A language model's temperature. Default: 0 for hf:MODEL, and a server's own."""
    max_tokens: int | None = None
    """The most tokens in a language model's reply. Default: 256 for hf:MODEL, and a server's."""
    extra_body: str | None = None
    """For openai:MODEL, more fields for each request, as a JSON object."""
    same_agent: bool = False
    """Text agents: go on from a journal though the agent can't be told to be the same."""

    def model_settings(self) -> dict[str, Any]:
        try:
            extra = None if self.extra_body is None else {**json.loads(self.extra_body)}
        except (TypeError, ValueError):
            raise InputError('--extra-body takes a JSON object, such as {"seed": 1}.') from None
        return {"temperature": self.temperature, "max_tokens": self.max_tokens, "extra_body": extra}

    def text_agent(self, source: str) -> Any:
        return load_text_agent(source, base_url=self.base_url, **self.model_settings())


@dataclass(frozen=True, kw_only=True)
class TextOptions(TextAgentOptions):
    """The options that only the scoring of a text agent takes."""

    trials: int = 1
    """Text agents: play each goal this many times, and report pass^k. They play 200 by default."""
    concurrency: int | None = None
    """Text agents: how many dialogues are in play at once. Default: what suits the agent."""
    journal: Path | None = None
    """Text agents: keep each dialogue in this file as it ends, and go on from those it holds."""


def plays_in_words(options: Any, *sources: str | None) -> bool:
    """Return whether a command is about text agents, and refuse the other kind's options."""
    in_words = options.env == TEXT_ENV_ID or any(map(names_text_agent, filter(None, sources)))
    if in_words and options.env not in (None, TEXT_ENV_ID):
        raise InputError(f"A text agent plays {TEXT_ENV_ID}: drop --env.")
    for name in _FOR_ACTS if in_words else (field.name for field in fields(TextOptions)):
        if getattr(options, name, None) != getattr(type(options), name, None):
            where = "doesn't apply to" if in_words else "only applies to"
            raise InputError(f"--{name.replace('_', '-')} {where} {TEXT_ENV_ID}.")
    return in_words


def evaluate_text_agent(
    source: str, options: Scoring, text: TextOptions
) -> tuple[str, "multiwoz_gym.TextReport", dict[str, Any]]:
    """Return a heading, the report, and the same as plain data."""
    options.check_seed()
    agent = text.text_agent(source)
    played: dict[str, Any] = {
        "suite": options.suite,
        "seed": options.seed,
        "world": options.world,
        "user": options.user,
        "domains": list(options.domains) or None,
        "goals": options.goals and str(options.goals),
    }
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Playing", total=None)
        report = multiwoz_gym.evaluate_text(
            agent,
            options.dialogues,
            trials=text.trials,
            concurrency=text.concurrency,
            journal=text.journal,
            same_agent=text.same_agent,
            on_dialogue=lambda done, total: progress.update(bar, completed=done, total=total),
            **played,
        )
    played["suite"] = options.suite if options.seed is None else None
    conditions = {"env": TEXT_ENV_ID, **played, **text.model_settings()}
    # The report names the environment itself.
    shown = {**conditions, "domains": " and ".join(options.domains) or None}
    del shown["env"], shown["world"]
    heading = ", ".join(f"{name} {value}" for name, value in shown.items() if value is not None)
    return heading, report, {"agent": source, "conditions": conditions, **report.summary}
