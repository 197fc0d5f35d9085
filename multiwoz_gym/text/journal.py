"""The file that keeps an evaluation's dialogues as they end, so that a stopped run can go on."""

import codecs
import json
import secrets
import tempfile
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from multiwoz_gym.errors import InputError
from multiwoz_gym.evaluation.transcript import Transcript
from multiwoz_gym.text.transcript import restored

_OPENING = b'{"conditions": '


class Entry(NamedTuple):
    """One finished dialogue."""

    row: dict[str, Any]
    """Its verdicts and counts, with its `goal_number` and `trial`."""
    transcript: Transcript
    """What was said."""


class Journal:
    """A JSON line for each finished dialogue, with the conditions that it was played under.

    :param path: The file, which is read if it exists. With None, a temporary file is written.
    :param conditions: What must be the same when a run goes on, each under a name for messages.
    """

    def __init__(self, path: str | PathLike[str] | None, conditions: dict[str, Any]) -> None:
        temporary = Path(tempfile.gettempdir(), f"multiwoz-gym-{secrets.token_hex(6)}.jsonl")
        self.path, self._conditions = Path(path or temporary), conditions
        self.entries: dict[tuple[int, int], Entry] = {}
        """The finished dialogues, by the number of their goal and their trial."""
        try:
            content = self.path.read_bytes() if self.path.exists() else b""
            if path is not None:  # Better to find an unwritable one before the agent is paid for.
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.path.open("ab").close()
        except OSError as error:
            raise InputError(f"Can't use the journal {self.path}: {error.strerror}.") from error
        self._is_mid_line = bool(content) and not content.endswith(b"\n")
        for line in content.splitlines():
            self._read(line.removeprefix(codecs.BOM_UTF8).strip())

    def add(self, row: dict[str, Any], transcript: Transcript) -> None:
        """Append a finished dialogue.

        :param row: Its verdicts and counts, with its `goal_number` and `trial`.
        :param transcript: What was said.
        """
        saved = {"conditions": self._conditions, "row": row, "transcript": transcript}
        with self.path.open("a", encoding="utf-8") as file:
            file.write("\n" * self._is_mid_line + json.dumps(saved, default=vars) + "\n")
        self._is_mid_line = False
        self._keep(row, transcript)

    def _keep(self, row: dict[str, Any], transcript: Transcript) -> None:
        self.entries[row["goal_number"], row["trial"]] = Entry(row, transcript)

    def _read(self, line: bytes) -> None:
        if line[: len(_OPENING)] != _OPENING[: len(line)]:
            raise InputError(f"{self.path} is not an evaluation's journal. Choose another file.")
        try:
            saved = json.loads(line)
        except ValueError:
            return  # A kill cut this line short, so its dialogue is played again.
        for name, value in self._conditions.items():
            if saved["conditions"].get(name) != value:
                raise InputError(
                    f"The journal {self.path} differs from this evaluation in its {name}. "
                    "Repeat the same evaluation, or choose a new file."
                )
        self._keep(saved["row"], restored(saved["transcript"]))
