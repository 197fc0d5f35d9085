"""Scoring a text agent."""

import hashlib
import json
import logging
import os
import secrets
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from multiwoz_gym.domain.goals import CorpusGoal
from multiwoz_gym.engines.options import GoalSource, UserChoice, checked_count, checked_options
from multiwoz_gym.errors import InputError
from multiwoz_gym.seeds import checked_seed, drawn_seed, suite_seeds
from multiwoz_gym.text.chats import BatchedTextAgent, Chat, TextAgent, play_chats
from multiwoz_gym.text.env import MultiWOZTextEnv
from multiwoz_gym.text.report import TextReport
from multiwoz_gym.text.transcript import restored

MAX_DIALOGUES, MAX_TRIALS, MAX_CONCURRENCY = 100_000, 100, 1024


def evaluate_text(
    agent: TextAgent | BatchedTextAgent,
    dialogues: int | None = None,
    *,
    trials: int = 1,
    suite: str = "test",
    seed: int | None = None,
    user: UserChoice | None = None,
    domains: str | Sequence[str] | None = None,
    goals: GoalSource | None = None,
    concurrency: int | None = None,
    journal: str | os.PathLike[str] | None = None,
    on_dialogue: Callable[[int, int], None] | None = None,
) -> TextReport:
    """Play a text agent on fixed dialogues of `MultiWOZText-v1`, and report how they went.

    An error that the agent raises ends the evaluation, and is never counted as a failed dialogue.

    :param agent: A function from one dialogue's messages and the tools' schemas to the next reply,
        which is text or an assistant's message. It is called from several threads at once. If it
        has the method `reply_to_all`, that is called with batches of dialogues instead.
    :param dialogues: How many goals to play; by default 200, or each of the given goals.
    :param trials: How many times to play each goal, for pass^k. The user draws anew each time.
    :param suite: `"test"` for reporting, or `"dev"` for tuning.
    :param seed: If given, the dialogues are instead those that follow `env.reset(seed=seed)`.
    :param user: `"corpus"` (the default), `"agenda"`, `"both"`, or the JSON file of a fitted user.
    :param domains: If given, only goals within these domains are drawn.
    :param goals: A list or a file of goals to play in order, less those that no system can win.
    :param concurrency: How many dialogues are in play at once. The default is the agent's own
        attribute of this name, or else 8.
    :param journal: A file that gets each dialogue as it ends. Those that it already holds are not
        played again. The default is a temporary file, which is kept and named if the run stops.
    :param on_dialogue: Called with the number of ended dialogues and their total, as each ends.
    """
    splits = ("test", "validation") if suite == "test" else ("validation", "train")
    options = checked_options(splits, env_id="MultiWOZ-v1", user=user, domains=domains, goals=goals)
    options.warn_of_left_out()
    count = (len(options.goals) or 200) if dialogues is None else dialogues
    count = checked_count(count, "dialogues", MAX_DIALOGUES)
    trials = checked_count(trials, "trials", MAX_TRIALS)
    concurrency = getattr(agent, "concurrency", 8) if concurrency is None else concurrency
    concurrency = checked_count(concurrency, "concurrency", MAX_CONCURRENCY)
    seeds = suite_seeds(suite, count).tolist()
    if seed is not None:
        seeds = [drawn_seed(checked_seed(seed), at) for at in range(count)]
    make_env = partial(MultiWOZTextEnv, user=options.user, domains=options.domains)
    fitted = getattr(options.user, "weights", None)
    played = [options.domains, options.goals, str(options.user), fitted is None or fitted.tolist()]
    conditions = {
        "agent": getattr(agent, "name", getattr(agent, "__qualname__", type(agent).__qualname__)),
        "first dialogue": seeds[0],
        "user and goals": hashlib.sha256(json.dumps(played).encode()).hexdigest(),
    }
    book = _Journal(journal, conditions)
    keys = [(at, trial) for at in range(count) for trial in range(trials)]
    missing = [key for key in keys if key not in book.entries]
    try:
        resets = _resets(missing, seeds, options.goals, make_env())
        ended = play_chats(agent, make_env, resets, concurrency)
        for done, (key, chat) in enumerate(ended, len(keys) - len(missing) + 1):
            book.add(key, chat)
            if on_dialogue:
                on_dialogue(done, len(keys))
    except BaseException:
        if book.entries:
            logging.getLogger("multiwoz_gym").warning(
                f"{len(book.entries):,} finished dialogues are kept. To go on from them, "
                f"run this again with the journal {book.path}"
            )
        raise
    if journal is None:
        book.path.unlink(missing_ok=True)
    entries = [book.entries[key] for key in keys]
    transcripts = [restored(entry["transcript"]) for entry in entries]
    return TextReport([entry["row"] for entry in entries], transcripts, trials)


def _resets(
    keys: list[tuple[int, int]], seeds: list[int], goals: Sequence[Any], env: MultiWOZTextEnv
) -> Iterator[tuple[tuple[int, int], dict[str, Any]]]:
    """A later trial has the first one's goal, and a dialogue seed of its own."""
    for at, trial in keys:
        # These goals have been checked, and a corpus's may ask for nothing but an offer.
        goal = CorpusGoal(goals[at % len(goals)]) if goals else None
        options = {"dialogue_seed": seeds[at], "goal": goal}
        if trial:
            env.reset(options=options)
            goal = CorpusGoal(env.transcript.goal)
            options = {"dialogue_seed": drawn_seed(seeds[at], trial), "goal": goal}
        yield (at, trial), options


class _Journal:
    """A JSON line for each ended dialogue, with the conditions that it was played under."""

    def __init__(self, path: str | os.PathLike[str] | None, conditions: dict[str, Any]) -> None:
        temporary = Path(tempfile.gettempdir(), f"multiwoz-gym-{secrets.token_hex(6)}.jsonl")
        self.path, self._conditions = Path(path or temporary), conditions
        self.entries: dict[tuple[int, int], dict[str, Any]] = {}
        content = self.path.read_bytes() if self.path.exists() else b""
        self._is_mid_line = bool(content) and not content.endswith(b"\n")
        for line in content.splitlines():
            self._read(line.removeprefix(b"\xef\xbb\xbf").strip())
        if path is not None:  # Better to find an unwritable one before the agent is paid for.
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.touch()

    def _read(self, line: bytes) -> None:
        opening = b'{"conditions": '
        if line[: len(opening)] != opening[: len(line)]:
            raise InputError(f"{self.path} is not an evaluation's journal. Choose another file.")
        try:
            entry = json.loads(line)
        except ValueError:
            return  # A kill cut this line short, so its dialogue is played again.
        for name, value in self._conditions.items():
            if entry["conditions"].get(name) != value:
                raise InputError(
                    f"The journal {self.path} differs from this evaluation in its {name}. "
                    "Repeat the same evaluation, or choose a new file."
                )
        self.entries[entry["row"]["goal_number"], entry["row"]["trial"]] = entry

    def add(self, key: tuple[int, int], chat: Chat) -> None:
        transcript = chat.env.transcript
        saved = transcript.to_dict()
        row = {
            **dict(zip(("goal_number", "trial"), key, strict=True)),
            "dialogue_seed": transcript.dialogue_seed,
            **saved["outcome"],
            "turns": len(transcript.turns) // 2,
            "tool_calls": chat.tool_calls,
            "tool_errors": chat.tool_errors,
            "false_statements": sum(len(turn["false_statements"]) for turn in saved["turns"]),
        }
        entry = {"conditions": self._conditions, "row": row, "transcript": saved}
        with self.path.open("a", encoding="utf-8") as file:
            file.write("\n" * self._is_mid_line + json.dumps(entry) + "\n")
        self.entries[key], self._is_mid_line = entry, False
