"""Print the table of docs/worlds.md: the share of users that each agent serves in some worlds.

python scripts/measure_worlds.py laptops.csv 'sgd-worlds/*/world.toml' generated
"""

import sys
from glob import glob

import numpy as np

from multiwoz_agents import load
from multiwoz_gym import evaluate

COLUMNS = {
    "`ppo-bc`": ("ppo-bc", "MultiWOZ-v1"),
    "`serving`": ("serving", "MultiWOZ-v1"),
    "`random`": ("random", "MultiWOZ-v1"),
    "`inform-everything`": ("inform-everything", "MultiWOZ-v1"),
    "`threshold`, noisy v1": ("threshold", "MultiWOZNoisy-v1"),
}
TEST_WORLDS = [f"generated:{1_000_000 + number}" for number in range(200)]


def cell(agent: str, env_id: str, worlds: list[str]) -> str:
    dialogues = 2000 if len(worlds) == 1 else 500
    reports = (evaluate(load(agent), dialogues, world=world, env_id=env_id) for world in worlds)
    served = 100 * np.array([report.summary["served"] for report in reports])
    spread = f" ({served.min():.1f} to {served.max():.1f})" if len(worlds) > 1 else ""
    return f"{served.mean():.1f}{spread}"


if __name__ == "__main__":
    print("| Served, in % |", " | ".join(COLUMNS), "|\n|---|" + "--:|" * len(COLUMNS))
    for pattern in sys.argv[1:]:
        worlds = TEST_WORLDS if pattern == "generated" else sorted(glob(pattern))
        print(f"| {pattern} |", " | ".join(cell(*own, worlds) for own in COLUMNS.values()), "|")
