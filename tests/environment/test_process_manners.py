"""What the environment does to the process that it runs in, tried in fresh processes."""

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from playing import ACTS, ENGINES

import multiwoz_gym
from multiwoz_gym.cambridge.compiled.layout import LAYOUT
from multiwoz_gym.cambridge.compiled.tables import CambridgeTables
from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.engines.compiled import jit
from multiwoz_gym.engines.protocol import StepResult

FUZZER = Path(__file__).parents[1] / "support/fuzzing.py"
long = pytest.mark.long

PLAY = """
import gymnasium as gym, multiwoz_gym
env = gym.make("MultiWOZ-v0", engine="{engine}")
env.action_space.seed(0)
for seed in range(30):
    env.reset(seed=seed)
    while not env.step(env.action_space.sample())[2]:
        pass
"""
STATE = """
import logging, random, sys, numpy as np
def state():
    root = logging.getLogger()
    return (random.getstate(), np.random.get_state()[1].tolist(), root.level, root.handlers[:],
            sys.path[:], [key for key in sys.modules if key.split(".")[0] in ("convlab", "data")])
sys.modules["convlab"] = own = object()
before = state()
"""
PEAK_MEMORY = """
import numpy as np, multiwoz_gym
envs = multiwoz_gym.MultiWOZVectorEnv({size}, engine="{engine}")
envs.reset(seed=0)
actions = np.random.default_rng(0).random((64, {size}, 208)) < 0.01
for tenth in range(10):
    for step in range({steps} // {size} // 10):
        envs.step(actions[step % 64])
    print({peak})
"""


def python(*arguments, cwd=None, **variables):
    command, env = [sys.executable, *map(str, arguments)], {**os.environ, **variables}
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=env, timeout=3000)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize("engine", ENGINES)
def test_it_prints_nothing_writes_nothing_and_leaves_global_state_alone(engine, tmp_path):
    gym.make("MultiWOZ-v0", engine=engine)  # Compiling does say so.
    after = "assert state() == before and sys.modules['convlab'] is own"
    done = python("-c", STATE + PLAY.format(engine=engine) + after, cwd=tmp_path)
    assert (done.stdout, done.stderr, list(tmp_path.iterdir())) == ("", "", [])


def test_the_default_engine_loads_neither_torch_nor_numba():
    loaded = "import sys; print({'torch', 'numba'} & set(sys.modules))"
    assert python("-c", PLAY.format(engine="convlab") + loaded).stdout == "set()\n"


@pytest.mark.parametrize("engine", ENGINES)
def test_a_pickled_environment_goes_on_in_another_process(engine, tmp_path):
    env = gym.make("MultiWOZ-v0", engine=engine)
    env.reset(seed=0)
    (tmp_path / "env").write_bytes(pickle.dumps(env))
    code = "import pickle; print(pickle.load(open('env', 'rb')).step([0] * 208)[4]['user_acts'])"
    expected = env.step(np.zeros(ACTS))[4]["user_acts"]
    assert python("-c", code, cwd=tmp_path, PYTHONHASHSEED="7").stdout == f"{expected}\n"


@pytest.mark.parametrize(
    ("engine", "steps", "versions"),
    [
        ("compiled", 300_000, ("MultiWOZ-v0", "MultiWOZ-v1", "worlds")),
        ("convlab", 5000, ("MultiWOZ-v0",)),
        pytest.param("compiled", 10_000_000, ("MultiWOZ-v0", "MultiWOZ-v1", "worlds"), marks=long),
        pytest.param("convlab", 200_000, ("MultiWOZ-v0",), marks=long),
    ],
)
def test_random_play_breaks_nothing_with_bounds_checks_on(engine, steps, versions):
    for version in versions:
        done = python(FUZZER, engine, steps, version, NUMBA_BOUNDSCHECK="1")
        assert int(done.stdout) >= steps


@pytest.mark.parametrize(
    ("engine", "size", "steps"),
    [
        ("compiled", 1024, 2_000_000),
        pytest.param("compiled", 1024, 100_000_000, marks=long),
        pytest.param("convlab", 16, 1_000_000, marks=long),
    ],
)
def test_memory_stays_flat(engine, size, steps, peak_bytes):
    gym.make("MultiWOZ-v0", engine=engine)  # Compiling would set a peak that hides any growth.
    code = PEAK_MEMORY.format(engine=engine, size=size, steps=steps, peak=peak_bytes)
    peaks = python("-c", code).stdout.split()
    assert int(peaks[-1]) < 1.05 * int(peaks[1]), peaks


def test_a_compiled_dialogue_takes_under_10_kb_with_its_observation_and_mask():
    assert (
        LAYOUT.dialogue.itemsize + sum(array.nbytes for array in StepResult.allocate(CAMBRIDGE, 1))
        < 10_000
    )


def test_damaged_tables_are_built_again(tmp_path, monkeypatch):
    expected = CambridgeTables()
    monkeypatch.setattr("multiwoz_gym.files.cache_folder", lambda: tmp_path)
    (file := tmp_path / f"tables-{jit.source_fingerprint()}.npz").write_bytes(b"PK\x03\x04 cut")
    assert CambridgeTables().arrays.tobytes() == expected.arrays.tobytes()
    assert file.stat().st_size > 10_000


@long
def test_processes_compile_at_once_and_cache_outside_an_unwritable_package(tmp_path):
    package = tmp_path / "site" / "multiwoz_gym"
    source = Path(multiwoz_gym.__file__).parent
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    (
        package / "engines/compiled" / "__pycache__"
    ).touch()  # Unlike permissions, this stops root too.
    variables = {"PYTHONPATH": str(package.parent), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    command = [sys.executable, "-c", PLAY.format(engine="compiled")]
    options = {"cwd": tmp_path, "env": {**os.environ, **variables}, "stderr": subprocess.PIPE}
    for process in [subprocess.Popen(command, **options) for _ in range(2)]:
        assert b"compiling the engine" in process.communicate()[1]
        assert process.returncode == 0
    assert python(*command[1:], cwd=tmp_path, **variables).stderr == ""
