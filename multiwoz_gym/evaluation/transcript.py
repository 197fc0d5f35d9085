"""The record of a dialogue, for reading in a terminal or a notebook."""

from dataclasses import asdict, dataclass, field, replace
from html import escape
from typing import Any

import numpy as np

from multiwoz_gym.cambridge.world import CAMBRIDGE, NEAREST_TRAINS
from multiwoz_gym.domain.acts import Act, describe_acts, thawed
from multiwoz_gym.domain.goals import Goal, describe_goal
from multiwoz_gym.domain.outcome import outcome_dict
from multiwoz_gym.domain.served.judge import ExactJudge
from multiwoz_gym.domain.world import World
from multiwoz_gym.engines.options import is_v1
from multiwoz_gym.engines.protocol import Exchange
from multiwoz_gym.evaluation.faults import explain_faults
from multiwoz_gym.evaluation.summaries import printable
from multiwoz_gym.evaluation.unserved import explain_unserved, judge_after
from multiwoz_gym.seeds import SALTS, side_stream


@dataclass
class Utterance:
    """One turn of one speaker."""

    speaker: str
    """Either `user` or `system`."""
    acts: list[Act]
    heard: list[Act] | None = None
    """What the tracker received, where that differs from what the user said."""
    text: str | None = None
    """The turn in English, if it has been put into words."""
    confidences: dict[str, float] | None = field(default=None, kw_only=True)
    """On v1 with noise, how sure the system was of each act that it heard, by the act's name."""

    def lines(self, world: World = CAMBRIDGE) -> list[str]:
        lines = [describe_acts(self.acts, world)]
        if self.heard is not None:
            lines.append(f"heard as: {describe_acts(self.heard, world) or 'nothing'}")
        if self.confidences:
            each = (f"{name} {sureness:.2f}" for name, sureness in self.confidences.items())
            lines.append(f"confidence: {', '.join(each)}")
        return [self.text, *lines] if self.text else lines

    def __str__(self) -> str:
        return _labelled(self.speaker, self.lines())


@dataclass(repr=False)
class Transcript:
    """A dialogue with its goal and its result. It prints as text, and as a table in a notebook."""

    dialogue_seed: int
    """The seed that `reset` takes to replay the dialogue."""
    goal: Goal
    """What the user wanted."""
    env_id: str = "MultiWOZ-v0"
    """The environment that it was played in."""
    turns: list[Utterance] = field(default_factory=list)
    """The turns so far, the user's first."""
    outcome: dict[str, Any] | None = None
    """The verdicts and rates, once the dialogue has ended."""
    faults: list[str] = field(default_factory=list)
    """A line for each request or booking that went wrong."""
    world: World = CAMBRIDGE
    """The world that it was played in."""

    def finish(self, status: np.void) -> None:
        """Record how the dialogue ended, and work out what went wrong.

        :param status: The engine's last `STATUS` of the dialogue.
        """
        self.outcome = outcome_dict(status["outcome"].item(), self.world.is_cambridge)
        self.faults = []
        if status["lost_patience"]:
            self.faults.append("the user lost its patience and left")
        if not (is_v1(self.env_id) or self.outcome["strict_success"]):
            self.faults += explain_faults(self.goal, status["faults"], self._heard())
        elif not self.outcome["served"]:
            self.faults += explain_unserved(self.goal, status["unserved"], self.served_judge())

    def served_judge(self) -> ExactJudge:
        """Return the served judge, after it has followed the turns so far."""
        said = [turn.acts for turn in self.turns]
        nearest = NEAREST_TRAINS if self.world.is_cambridge and is_v1(self.env_id) else None
        judge = ExactJudge(self.goal, self.world.car(self.dialogue_seed), nearest, self.world)
        return judge_after(judge, said, self._heard())

    def _heard(self) -> list[list[Act]]:
        return [turn.acts if turn.heard is None else turn.heard for turn in self.turns]

    def add(self, exchange: Exchange, graded: Any = None) -> None:
        """Append a system turn and the user's reply.

        :param exchange: What the engine reports. The first of a dialogue has no system turn.
        :param graded: The observation that followed, if it holds confidences.
        """
        system_acts, user_acts, heard_acts = map(thawed, exchange)
        if self.turns:
            self.turns.append(Utterance("system", system_acts))
        misheard = heard_acts if heard_acts != user_acts else None
        self.turns.append(Utterance("user", user_acts, misheard))
        if graded is not None:
            heard = zip(self.world.user_acts, graded.tolist(), strict=False)
            self.turns[-1].confidences = {act.short_name: round(c, 3) for act, c in heard if c}

    def in_words(self) -> "Transcript":
        """Return the same dialogue, with each turn also said in English."""
        from multiwoz_gym.english import Context, say

        context, turns = Context(), []
        for at, turn in enumerate(self.turns):
            draws = side_stream(self.dialogue_seed, SALTS.words, at)
            text = say(self.world, turn.speaker, turn.acts, draws, context)
            turns.append(replace(turn, text=text))
        return replace(self, turns=turns)

    def to_dict(self) -> dict[str, Any]:
        """Return the transcript as plain data, ready for JSON."""
        data = asdict(self)
        world = data.pop("world")
        return (
            data if world.is_cambridge else data | {"world": world.name, "world_hash": world.hash}
        )

    def _rows(self) -> list[tuple[str, list[str]]]:
        rows = [("goal", describe_goal(self.goal))]
        rows += [(turn.speaker, turn.lines(self.world)) for turn in self.turns]
        if self.outcome is not None:
            verdict = "served" if self.outcome["served"] else "not served"
            if self.env_id.endswith("-v0"):
                verdict += ", " + ("success" if self.outcome["strict_success"] else "failure")
            verdict += f" after {len(self.turns) // 2} turns in {self.env_id}"
            verdict += "" if self.world.is_cambridge else f", the world {self.world.name}"
            rows.append(("result", [verdict, *self.faults]))
        return rows

    def __str__(self) -> str:
        return "\n".join(_labelled(label, lines) for label, lines in self._rows())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        tints = {"user": "#4682b426", "system": "transparent"}
        cell = 'style="text-align:left;vertical-align:top"'
        rows = (
            f'<tr style="background:{tints.get(label, "#80808033")}">'
            f"<th {cell}>{escape(label)}</th><td {cell}>{'<br>'.join(map(escape, lines))}</td></tr>"
            for label, lines in self._rows()
        )
        # The classes keep Jupyter from reading a pair of dollar signs as mathematics.
        return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(rows)}</table>'


def _labelled(label: str, lines: list[str]) -> str:
    return f"{label:<8}" + ("\n" + " " * 8).join(map(printable, lines))
