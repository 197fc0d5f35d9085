import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples/reinforce_with_own_reward.py"


def test_the_example_learns_and_compares_itself_with_the_shipped_agent():
    pytest.importorskip("torch")
    done = subprocess.run([sys.executable, EXAMPLE, "80"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    ours, shipped = re.search(r"strict_success +ours (\S+) +ppo-bc (\S+)", done.stdout).groups()
    assert 0.6 < float(ours) < float(shipped)
