"""The record of a dialogue in words."""

from dataclasses import dataclass, field
from typing import Any

from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain.acts import describe_acts
from multiwoz_gym.domain.world import World
from multiwoz_gym.evaluation.transcript import Transcript, Utterance


@dataclass
class TextUtterance(Utterance):
    """One turn in words. A system turn's `acts` are what the user made of it."""

    calls: list[list[str]] = field(default_factory=list)
    """The tool calls that came before the words, each with its result."""
    false_statements: list[str] = field(default_factory=list)

    def lines(self, world: World = CAMBRIDGE) -> list[str]:
        lines = [line for call, result in self.calls for line in (f"> {call}", f"< {result}")]
        lines += (self.text or "").splitlines() or [""]
        if self.speaker == "system":
            lines.append(f"heard as: {describe_acts(self.acts, world) or 'nothing'}")
        lines += [f"false: {statement}" for statement in self.false_statements]
        return list(map(printable, lines))


def printable(line: str) -> str:
    """Return a model's text with control characters spelled out, so that it steers no terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def transcript_from_dict(saved: dict[str, Any]) -> Transcript:
    """Return the transcript of a dialogue in words from its plain data."""
    return Transcript(**{**saved, "turns": [TextUtterance(**turn) for turn in saved["turns"]]})
