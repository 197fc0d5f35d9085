"""The file that keeps dialogues as they end, so that a stopped run can go on."""

import codecs
import json
import logging
import re
import secrets
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain.world import World
from multiwoz_gym.errors import InputError
from multiwoz_gym.evaluation.transcript import Transcript
from multiwoz_gym.text.transcript import transcript_from_dict
from multiwoz_gym.worlds import load_world

_OPENING = b'{"conditions": '
_ENDING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
_SAY_IT_IS_THE_SAME = "If it is the same agent, say so with --same-agent (same_agent=True)."


class Journal:
    """A JSON line for each finished dialogue, with the conditions that it was played under.

    :param path: The file, which is read if it exists. With None, a temporary file is written.
    :param conditions: What must be the same when a run goes on, each under a name for messages.
        The `agent` is a fingerprint, or None if it has none. With None, any are taken.
    :param world: The world of its transcripts, unless they are in generated ones.
    """

    def __init__(
        self,
        path: str | PathLike[str] | None,
        conditions: dict[str, Any] | None,
        same_agent: bool,
        world: World | None = None,
    ) -> None:
        temporary = Path(tempfile.gettempdir(), f"multiwoz-gym-{secrets.token_hex(6)}.jsonl")
        self.path = Path(path or temporary)
        self.conditions, self._same_agent, self._world = conditions or {}, same_agent, world
        self.entries: dict[tuple[int, int], tuple[dict[str, Any], Transcript]] = {}
        """Each finished dialogue's row and transcript, by the number of its goal and its trial."""
        try:
            content = self.path.read_bytes() if self.path.exists() else b""
            if path and conditions:  # Better to find it unwritable before the agent is paid for.
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.path.open("ab").close()
        except OSError as error:
            raise InputError(f"Can't use the journal {self.path}: {error.strerror}.") from error
        self._is_mid_line = bool(content) and not content.endswith(b"\n")
        # After a crash of the machine, NUL bytes stand in for what hadn't reached the disk.
        for line in content.removeprefix(codecs.BOM_UTF8).splitlines():
            first, *after_gaps = re.split(b"\0+", line.strip())
            for piece in (first, *(each for each in after_gaps if each.startswith(_OPENING))):
                self._read(piece)
        if b"\0" in content and content.strip(b"\0\n") and _OPENING not in content:
            raise self._not_a_journal()

    def add(self, row: dict[str, Any], transcript: Transcript) -> None:
        """Append a finished dialogue. Its row has its `goal_number` and `trial`."""
        saved = {"conditions": self.conditions, "row": row, "transcript": transcript.to_dict()}
        with self.path.open("a", encoding="utf-8") as file:
            file.write("\n" * self._is_mid_line + json.dumps(saved) + "\n")
        self._is_mid_line = False
        self.entries[row["goal_number"], row["trial"]] = row, transcript

    @contextmanager
    def named_on_a_stop(self) -> Iterator[None]:
        """Say where the dialogues are if an error, Ctrl-C or a signal ends the block."""
        is_main = threading.current_thread() is threading.main_thread()
        taken = [n for n in _ENDING_SIGNALS if is_main and signal.getsignal(n) is signal.SIG_DFL]
        for number in taken:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
        try:
            yield
        except BaseException:
            if self.entries:
                logging.getLogger("multiwoz_gym").warning(
                    f"{len(self.entries):,} finished dialogues are kept. To go on from them, "
                    f"run this again with the journal {self.path}"
                )
            raise
        finally:
            for number in taken:
                signal.signal(number, signal.SIG_DFL)

    def _read(self, line: bytes) -> None:
        if line[: len(_OPENING)] != _OPENING[: len(line)]:
            raise self._not_a_journal()
        try:
            saved = json.loads(line)
        except ValueError:
            return  # A kill cut this line short, so its dialogue is played again.
        try:
            # The first revision recorded neither itself nor its only world.
            self._check({"revision": 1, "world": CAMBRIDGE.hash, **saved["conditions"]})
            row, name = saved["row"], saved["transcript"].pop("world", "")
            saved["transcript"].pop("world_hash", None)
            transcript = transcript_from_dict(saved["transcript"])
            transcript.world = self._world or load_world(
                name if name.startswith("generated:") else None
            )
            self.entries[row["goal_number"], row["trial"]] = row, transcript
        except (AttributeError, KeyError, TypeError):
            raise self._not_a_journal() from None

    def _check(self, saved: dict[str, Any]) -> None:
        differs = f"The journal {self.path} differs from this evaluation in its"
        start_anew = "To start anew, choose another file or remove this one."
        self.conditions = self.conditions or saved
        if saved["revision"] != self.conditions["revision"]:
            raise InputError(
                f"The journal {self.path} was played on revision {saved['revision']} of the "
                f"environment, whose scores differ from those of revision "
                f"{self.conditions['revision']}. It is left as it is. Move it, or choose another "
                "file."
            )
        for name, value in self.conditions.items():
            if name != "agent" and saved.get(name) != value:
                raise InputError(f"{differs} {name}. {start_anew}")
        agent = self.conditions["agent"]
        if not self._same_agent and (agent is None or saved["agent"] != agent):
            unknown = f"There is no telling whether this agent wrote the journal {self.path}."
            cause = f"{differs} agent." if agent and saved["agent"] else unknown
            raise InputError(f"{cause} {_SAY_IT_IS_THE_SAME} {start_anew}")

    def _not_a_journal(self) -> InputError:
        return InputError(f"{self.path} is not an evaluation's journal. Choose another file.")
