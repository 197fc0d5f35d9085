"""Scoring an agent."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain.goals import Goal
from multiwoz_gym.domain.outcome import STATUS, outcome_dict
from multiwoz_gym.domain.spaces import ACTION_SIZE, SYSTEM_BITS
from multiwoz_gym.engines import make_engine
from multiwoz_gym.engines.options import checked_count, checked_options
from multiwoz_gym.engines.protocol import Engine, Order
from multiwoz_gym.evaluation.agent import Agent, Speaker
from multiwoz_gym.evaluation.report import Report
from multiwoz_gym.evaluation.transcript import Transcript
from multiwoz_gym.seeds import checked_seed, drawn_seed, suite_seeds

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
    **options: Any,
) -> Report:
    """Play the first `dialogues` (2,000 by default) of a suite, and report how they went.

    `suite` is `"test"`, or `"dev"` for tuning. With `seed`, the dialogues are instead those that
    follow `env.reset(seed=seed)`. `options` are those of `MultiWOZEnv`; `goals` are played in
    order, by default once each. The agent sees the observation and the mask, nothing else.
    """
    speaker = Speaker(agent, deterministic)
    checked = checked_options(**options)
    count = (len(checked.goals) or 2000) if dialogues is None else dialogues
    count = checked_count(count, "dialogues", MAX_DIALOGUES)
    seeds = suite_seeds(suite, count)
    if seed is not None:
        sequence = np.full(count, checked_seed(seed), np.uint64)
        seeds = drawn_seed(sequence, np.arange(count, dtype=np.uint64))
    size = min(count, _WAVE)
    player = _Player(speaker, make_engine(checked, size, threads=1), size)
    endings, kept = [], []
    for first in range(0, count, size):
        wave = seeds[first : first + size]
        places = range(len(wave) if checked.goals else 0)
        goals = {at: checked.goals[(first + at) % len(checked.goals)] for at in places}
        records: list[Transcript] | None = [] if transcripts else None
        endings.append(player.play(wave, goals, records))
        kept += records or []
    return Report(seeds, np.concatenate(endings), player.act_counts, kept)


class _Player:
    def __init__(self, speaker: Speaker, engine: Engine, size: int) -> None:
        self.speaker, self.engine, self.size = speaker, engine, size
        self.act_counts = np.zeros(ACTION_SIZE, np.int64)

    def play(
        self, seeds: NDArray[np.uint64], goals: dict[int, Goal], records: list[Transcript] | None
    ) -> NDArray[np.void]:
        """Play a wave of dialogues to their ends. Each one's last status holds its acts in all."""
        count, playing = len(seeds), np.arange(len(seeds))
        orders = np.zeros(self.size, np.uint8)
        orders[:count] = Order.START
        actions = np.zeros((self.size, ACTION_SIZE), np.bool_)
        seeds = np.resize(seeds, self.size)
        result = self.engine.play(orders, actions, seeds, goals)
        observations, legal_acts = result.observations[:count], result.legal_acts[:count]
        if records is not None:
            records += [Transcript(int(seeds[at]), self.engine.goal(at)) for at in range(count)]
            self._record(records, playing, result.status)
        endings = np.zeros(count, STATUS)
        said, dropped = np.zeros((2, self.size), np.int32)
        self.speaker.restart()
        orders[:count] = Order.STEP
        while len(playing):
            # An agent with memory needs each dialogue to keep its row, even after it has ended.
            rows = playing if self.speaker.memory is None else np.arange(count)
            actions[rows] = self.speaker.choose(observations[rows], legal_acts[rows])
            result = self.engine.play(orders, actions, seeds)
            observations[playing] = latest = result.observations[playing]
            legal_acts[playing] = result.legal_acts[playing]
            self.act_counts += latest[:, SYSTEM_BITS].sum(axis=0).astype(np.int64)
            said += result.status["acts_said"]
            dropped += result.status["dropped_acts"]
            if records is not None:
                self._record(records, playing, result.status)
            ended = result.status["terminated"][playing]
            endings[playing[ended]] = result.status[playing[ended]]
            orders[playing[ended]] = Order.WAIT
            playing = playing[~ended]
        endings["acts_said"], endings["dropped_acts"] = said[:count], dropped[:count]
        return endings

    def _record(
        self, records: list[Transcript], playing: NDArray[np.intp], status: NDArray[np.void]
    ) -> None:
        for at in playing.tolist():
            records[at].add(self.engine.exchange(at))
            if status["terminated"][at]:
                records[at].outcome = outcome_dict(status["outcome"].item(at))
