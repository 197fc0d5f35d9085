"""Telling what a reasoning model thinks from what it says."""

import re

_TAG = r"(?:\w+:)?(?:think|thinking|thought|reasoning)"
_OPENING = rf"<{_TAG}>|\[THINK\]|◁think▷|<\|channel\|?>(?:analysis|thought)|<\|START_THINKING\|>"
_CLOSING = (
    rf"</{_TAG}>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>|<channel\|>|<\|END_THINKING\|>"
)
_THOUGHT = re.compile(rf"(?:{_OPENING}).*?(?:{_CLOSING}|\Z)", re.DOTALL | re.IGNORECASE)
_THOUGHT_WITHOUT_OPENING = re.compile(rf"\A.*(?:{_CLOSING})", re.DOTALL | re.IGNORECASE)
_LAST_OPENING = re.compile(rf"(?:{_OPENING})\s*\Z")


def without_thoughts(text: str) -> str:
    """Drop each thought, even one that was cut off, or that a chat template had opened."""
    said = _THOUGHT_WITHOUT_OPENING.sub("", _THOUGHT.sub("", text))
    return text if said == text else said.strip()


def opened_thought(prompt: str) -> str:
    """Return the tag with which a prompt leaves the model in a thought, or else nothing."""
    return "".join(_LAST_OPENING.findall(prompt))
