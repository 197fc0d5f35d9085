"""Scoring an agent."""

import hashlib
import json
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain.goals import Goal
from multiwoz_gym.domain.outcome import STATUS
from multiwoz_gym.engines import make_engine
from multiwoz_gym.engines.options import EnvOptions, Options, checked_count, checked_options
from multiwoz_gym.engines.protocol import Engine, Order, StepResult
from multiwoz_gym.evaluation.agent import Agent, Speaker, inherited_options
from multiwoz_gym.evaluation.habits import COUNTED, HabitCounter
from multiwoz_gym.evaluation.report import Report
from multiwoz_gym.evaluation.suites import corpus_splits, dialogue_seeds
from multiwoz_gym.evaluation.transcript import Transcript

MAX_DIALOGUES = 10_000_000
# Dialogues in play at once: enough to spread the cost of a call to the agent or to a channel.
_WAVE = 1024


def evaluate(
    agent: Agent,
    dialogues: int | None = None,
    *,
    suite: str = "test",
    seed: int | None = None,
    deterministic: bool = True,
    transcripts: bool = False,
    **options: Unpack[EnvOptions],
) -> Report:
    """Play an agent on fixed dialogues, and report how they went.

    The agent sees the observation and the mask, and nothing else. It is asked about up to 1,024
    dialogues at once. Each keeps its row of the batch until all have ended, so an agent may keep a
    memory of its own for each row, and clear it when `episode_start` is set. One that sets
    `is_memoryless` is asked only about the dialogues in play.

    A run from `multiwoz_agents.load` plays where it trained, unless `env_id` is given, and an agent
    that was loaded for a world plays that world.

    :param agent: Anything with Stable-Baselines3's `predict`.
    :param dialogues: How many dialogues to play; by default 2,000, or one for each given goal.
    :param suite: `"test"` for reporting, or `"dev"` for tuning.
    :param seed: If given, the dialogues are instead those that follow `env.reset(seed=seed)`.
    :param deterministic: Whether the agent takes its likeliest acts rather than sampling them.
    :param transcripts: Whether to keep every dialogue in `Report.transcripts`.
    :param options: Any of [`EnvOptions`][multiwoz_gym.EnvOptions]. No score depends on
        `act_penalty`. Given `goals` are played in order, and the report counts those left out.
        A corpus gives its `test` split to the `test` suite, and its `validation` split to `dev`.
    """
    inherited = inherited_options(agent, options)
    checked = checked_options(corpus_splits(suite), **{**options, **inherited})
    speaker = Speaker(agent, deterministic, checked.world)
    count = (len(checked.goals) or 2000) if dialogues is None else dialogues
    count = checked_count(count, "dialogues", MAX_DIALOGUES)
    seeds = dialogue_seeds(suite, seed, count)
    size = min(count, _WAVE)
    player = _Player(speaker, make_engine(checked, size, threads=1), size, checked)
    endings, kept = [], []
    for first in range(0, count, size):
        wave = seeds[first : first + size]
        places = range(len(wave) if checked.goals else 0)
        given = {at: checked.goals[(first + at) % len(checked.goals)] for at in places}
        records: list[Transcript] | None = [] if transcripts else None
        endings.append(player.play(wave, given, records))
        kept += records or []
    return Report(
        seeds,
        np.concatenate(endings),
        player.act_counts,
        kept,
        dict(checked.left_out),
        _goals_hash(checked, count),
        checked.success,
        checked.describe(),
        checked.world,
        "env_id" in inherited,
        scripted_layer=speaker.takes_moves,
        _habits={
            name: np.concatenate([w[name] for w in player.habits]) for name in player.habits[0]
        },
    )


def _goals_hash(options: Options, count: int) -> str:
    """A hash of what decides each dialogue's goal, its seed apart."""
    played = options.goals[:count]
    world = [] if options.world.is_cambridge else [options.world.hash]
    decisive = json.dumps([options.is_v1, options.domains, played, *world])
    return hashlib.sha256(decisive.encode()).hexdigest()


class _Player:
    def __init__(self, speaker: Speaker, engine: Engine, size: int, options: Options) -> None:
        self.speaker, self.engine, self.size = speaker, engine, size
        self.env_id, self.world = options.env_id, options.world
        self._has_confidences = options.has_confidences
        self.act_counts = np.zeros(len(self.world.system_acts), np.int64)
        self.habits: list[dict[str, NDArray[np.int16]]] = []
        self._counter = HabitCounter(self.world, size)

    def play(
        self, seeds: NDArray[np.uint64], goals: dict[int, Goal], records: list[Transcript] | None
    ) -> NDArray[np.void]:
        """Play a wave of dialogues to their ends. Each one's last status holds its acts in all."""
        count, playing = len(seeds), np.arange(len(seeds))
        orders = np.zeros(self.size, np.uint8)
        orders[:count] = Order.START
        actions = np.zeros((self.size, len(self.act_counts)), np.bool_)
        seeds = np.resize(seeds, self.size)
        result = self.engine.play(orders, actions, seeds, goals)
        observations, legal_acts = result.observations, result.legal_acts
        # Spare rows of the last wave repeat a real one, so that the agent's batch keeps its size.
        observations[count:], legal_acts[count:] = observations[0], legal_acts[0]
        if records is not None:
            records += [
                Transcript(int(seeds[at]), self.engine.goal(at), self.env_id, world=self.world)
                for at in range(count)
            ]
            self._record(records, playing, result)
        endings = np.zeros(count, STATUS)
        said, dropped = np.zeros((2, self.size), np.int32)
        spare = StepResult.allocate(self.world, self.size)
        habits = {name: np.zeros(count, np.int16) for name in (*COUNTED, "unsaid_ride_ends")}
        self._counter.restart(slice(None))
        self.speaker.restart()
        orders[:count] = Order.STEP
        while len(playing):
            actions[playing] = self.speaker.choose_for(playing, observations, legal_acts)
            result = self.engine.play(orders, actions, seeds, out=spare)
            latest = result.observations[playing]
            for name, found in self._counter.count(observations[playing], latest, playing).items():
                habits[name][playing] += found
            observations[playing] = latest
            legal_acts[playing] = result.legal_acts[playing]
            self.act_counts += latest[:, self.world.section("system")].sum(axis=0).astype(np.int64)
            said += result.status["acts_said"]
            dropped += result.status["dropped_acts"]
            if records is not None:
                self._record(records, playing, result)
            ended = result.status["terminated"][playing]
            endings[playing[ended]] = result.status[playing[ended]]
            orders[playing[ended]] = Order.WAIT
            playing = playing[~ended]
        endings["acts_said"], endings["dropped_acts"] = said[:count], dropped[:count]
        for at in self._counter.with_open_ends():
            habits["unsaid_ride_ends"][at] = self._counter.lacked_an_end(at, self.engine.goal(at))
        self.habits.append(habits)
        return endings

    def _record(
        self, records: list[Transcript], playing: NDArray[np.intp], result: StepResult
    ) -> None:
        for at in playing.tolist():
            graded = result.observations[at] if self._has_confidences else None
            records[at].add(self.engine.exchange(at), graded)
            if result.terminated[at]:
                records[at].finish(result.status[at])
