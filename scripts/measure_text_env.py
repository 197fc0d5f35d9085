"""Measure how often the user of `MultiWOZText-v1` fails a system that is always right.

python scripts/measure_text_env.py multiwoz21
"""

import time

import tyro
from always_right import own_words, play_always_right
from human_wording import HumanWording

from multiwoz_agents.demonstrations.corpus import read_corpus
from multiwoz_gym import MultiWOZTextEnv
from multiwoz_gym.evaluation.intervals import wilson_interval
from multiwoz_gym.seeds import suite_seeds


def main(corpus: str, /, dialogues: int = 1000, tuning: bool = False) -> None:
    """Print the share of users served, and the turns a second of CPU time, for each wording.

    :param corpus: `multiwoz21`, or a corpus in ConvLab's unified format.
    :param dialogues: How many dialogues to play with each user.
    :param tuning: Use the `dev` suite and the `validation` split, and not the two called `test`.
    """
    human = HumanWording(read_corpus(corpus)["validation" if tuning else "test"])
    seeds = suite_seeds("dev" if tuning else "test", dialogues).tolist()
    for user in ("corpus", "agenda"):
        env = MultiWOZTextEnv(user=user)
        play_always_right(env, 0)  # Loading the engine is no part of the speed.
        for name, wording in (("its own", own_words), ("people's", human.words)):
            start = time.process_time()
            played = [play_always_right(env, seed, wording) for seed in seeds]
            speed = sum(len(each.turns) // 2 for each in played) / (time.process_time() - start)
            served = sum(bool(each.outcome and each.outcome["served"]) for each in played)
            low, high = wilson_interval(served / dialogues, dialogues)
            print(
                f"{user} user, {name} words: {served / dialogues:.1%} served "
                f"[{low:.1%}, {high:.1%}], {speed:.0f} turns a second"
            )
    share = human.counts["human"] / human.counts.total()
    print(f"{len(human):,} of people's replies were usable. They said {share:.1%} of the acts.")


if __name__ == "__main__":
    tyro.cli(main)
