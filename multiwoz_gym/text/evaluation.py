"""Scoring a text agent."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

from multiwoz_gym.domain.goals import CorpusGoal
from multiwoz_gym.domain.world import World
from multiwoz_gym.engines.options import GoalSource, UserChoice, checked_count
from multiwoz_gym.evaluation.suites import corpus_splits, dialogue_seeds
from multiwoz_gym.evaluation.transcript import Transcript
from multiwoz_gym.seeds import drawn_seed
from multiwoz_gym.text.chats import BatchedTextAgent, PlayedChat, TextAgent, play_chats
from multiwoz_gym.text.env import REVISION, MultiWOZTextEnv
from multiwoz_gym.text.fingerprints import fingerprint
from multiwoz_gym.text.journal import Journal
from multiwoz_gym.text.report import TextReport
from multiwoz_gym.text.transcript import TextUtterance
from multiwoz_gym.text.worlds import Worlds
from multiwoz_gym.worlds import WorldSource

MAX_DIALOGUES, MAX_TRIALS, MAX_CONCURRENCY = 100_000, 100, 1024


def evaluate_text(
    agent: TextAgent | BatchedTextAgent,
    dialogues: int | None = None,
    *,
    trials: int = 1,
    suite: str = "test",
    seed: int | None = None,
    world: WorldSource = None,
    user: UserChoice | None = None,
    domains: str | Sequence[str] | None = None,
    goals: GoalSource | None = None,
    concurrency: int | None = None,
    journal: str | os.PathLike[str] | None = None,
    same_agent: bool = False,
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
    :param world: A world file, a bare table, `"generated:N"`, a range such as
        `"generated:1000000-1009999"`, or a `World`. The default is the agent's own attribute of
        this name, or else Cambridge.
    :param user: `"corpus"` (the default), `"agenda"`, `"both"`, or the JSON file of a fitted user.
    :param domains: If given, only goals within these domains are drawn.
    :param goals: A list or a file of goals to play in order. Those that no system can win are left
        out, and the report counts them.
    :param concurrency: How many dialogues are in play at once. The default is the agent's own
        attribute of this name, or else 8.
    :param journal: A file that gets each dialogue as it ends. Those that it already holds are not
        played again. The default is a temporary file, which is kept and named if the run stops.
    :param same_agent: Go on from the journal even if the agent's fingerprint is not the one in it,
        or if the agent has none. You then answer for its being the same.
    :param on_dialogue: Called with the number of ended dialogues and their total, as each ends.
    """
    world = own_world(agent) if world is None else world
    worlds = Worlds(world, corpus_splits(suite), user=user, domains=domains, goals=goals)
    options = worlds.options
    count = (len(options.goals) or 200) if dialogues is None else dialogues
    count = checked_count(count, "dialogues", MAX_DIALOGUES)
    trials = checked_count(trials, "trials", MAX_TRIALS)
    seeds = dialogue_seeds(suite, seed, count).tolist()
    played = play_with_journal(
        agent, worlds, seeds, trials, concurrency, journal, same_agent, on_dialogue
    )
    return TextReport(*played, trials, dict(options.left_out), worlds.name, worlds.hash)


def own_world(agent: object) -> World | None:
    """Return the world that an agent was loaded for, if it says so."""
    return world if isinstance(world := getattr(agent, "world", None), World) else None


def play_with_journal(
    agent: TextAgent | BatchedTextAgent,
    worlds: Worlds,
    seeds: list[int],
    trials: int,
    concurrency: int | None,
    path: str | os.PathLike[str] | None,
    same_agent: bool,
    on_dialogue: Callable[[int, int], None] | None = None,
) -> tuple[list[dict[str, Any]], list[Transcript]]:
    """Return the row and the transcript of each trial, and play those that the journal lacks."""
    concurrency = getattr(agent, "concurrency", 8) if concurrency is None else concurrency
    concurrency = checked_count(concurrency, "concurrency", MAX_CONCURRENCY)
    options = worlds.options
    kept = {"world": options.world, "domains": options.domains}
    make_env = partial(
        MultiWOZTextEnv, user=options.user, **({"world": worlds.name} if worlds.seeds else kept)
    )
    fitted = getattr(options.user, "weights", None)
    played = [options.domains, options.goals, str(options.user), fitted is None or fitted.tolist()]
    conditions = {
        "revision": REVISION,
        "world": worlds.hash,
        "agent": fingerprint(agent),
        "first dialogue": seeds[0],
        "user and goals": hashlib.sha256(json.dumps(played).encode()).hexdigest(),
    }
    journal = Journal(path, conditions, same_agent, None if worlds.seeds else options.world)
    keys = [(at, trial) for at in range(len(seeds)) for trial in range(trials)]
    missing = [key for key in keys if key not in journal.entries]
    with journal.named_on_a_stop():
        resets = _resets(missing, seeds, options.goals, make_env())
        ended = play_chats(agent, make_env, resets, concurrency)
        for done, (key, chat) in enumerate(ended, len(keys) - len(missing) + 1):
            transcript = chat.transcript()
            if worlds.seeds:  # A copy drops the indexes, which would fill the memory.
                domains = map(replace, transcript.world.domains.values())
                transcript.world = World(domains, transcript.world.source)
            journal.add(_row(key, chat, transcript), transcript)
            if on_dialogue:
                on_dialogue(done, len(keys))
    if path is None:
        journal.path.unlink(missing_ok=True)
    rows, transcripts = zip(*(journal.entries[key] for key in keys), strict=True)
    return list(rows), list(transcripts)


def _resets(
    keys: list[tuple[int, int]], seeds: list[int], goals: Sequence[Any], env: MultiWOZTextEnv
) -> Iterator[tuple[tuple[int, int], dict[str, Any]]]:
    """A later trial has the first one's world and goal, and a dialogue seed of its own."""
    for at, trial in keys:
        # These goals have been checked, and a corpus's may ask for nothing but an offer.
        goal = CorpusGoal(goals[at % len(goals)]) if goals else None
        options: dict[str, Any] = {"dialogue_seed": seeds[at], "goal": goal}
        if trial:
            env.reset(options=options)
            goal = CorpusGoal(env.transcript.goal)
            options = {
                "dialogue_seed": drawn_seed(seeds[at], trial),
                "goal": goal,
                "world": env.world,
            }
        yield (at, trial), options


def _row(key: tuple[int, int], chat: PlayedChat, transcript: Transcript) -> dict[str, Any]:
    turns = cast(list[TextUtterance], transcript.turns)
    return {
        **dict(zip(("goal_number", "trial"), key, strict=True)),
        "dialogue_seed": transcript.dialogue_seed,
        **(transcript.outcome or {}),
        "turns": len(turns) // 2,
        "tool_calls": chat.tool_calls,
        "tool_errors": chat.tool_errors,
        "false_statements": sum(len(turn.false_statements) for turn in turns),
        "early_stops": dict(chat.early_stops),
        "tokens": dict(chat.tokens),
    }
