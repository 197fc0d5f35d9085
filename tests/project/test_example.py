import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples/reinforce_with_own_reward.py"


@pytest.mark.parametrize(
    ("rollouts", "least"), [(150, 0.3), pytest.param(500, 0.9, marks=pytest.mark.long)]
)
def test_the_example_learns_and_compares_itself_with_the_shipped_agent(rollouts, least):
    pytest.importorskip("torch")
    done = subprocess.run([sys.executable, EXAMPLE, str(rollouts)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    ours, shipped = re.search(r"served +ours (\S+) +ppo-bc (\S+)", done.stdout).groups()
    assert float(ours) > least and float(shipped) > 0.9
