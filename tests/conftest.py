import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder with the human corpus and the recordings made in ConvLab-3."""
    folder = os.environ.get("MULTIWOZ_GYM_SHARED", "")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set MULTIWOZ_GYM_SHARED to the folder of the corpus and reference recordings")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def peak_bytes():
    """Code for a process's own peak memory. `ru_maxrss` would start at its parent's."""
    if not Path("/proc/self/status").exists():
        pytest.skip("reads peak memory from Linux's /proc")
    return "1024 * int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
