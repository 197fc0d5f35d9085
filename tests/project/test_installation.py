"""The package as users get it, outside the checkout."""

import json
import os
import subprocess
import sys
import sysconfig
import tarfile
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run(*command, cwd=None):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, cwd=cwd, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    pytest.importorskip("build")
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    return folder


def test_the_sdist_carries_convlab_with_its_licence_and_the_wheel_the_agents(dist):
    with tarfile.open(next(dist.glob("*.tar.gz"))) as sdist:
        names = {name.partition("/")[2] for name in sdist.getnames()}
    bundled = ("LICENSE", "NOTICE", "convlab/dialog_agent/env.py")
    assert {f"multiwoz_gym/_convlab/{name}" for name in bundled} <= names
    listing = run(sys.executable, "-m", "zipfile", "--list", next(dist.glob("*.whl")))
    assert "multiwoz_agents/loading/weights/ppo-bc" in listing
    assert "multiwoz_gym/_convlab/convlab/human_eval/db/train_db.json" in listing


@pytest.mark.long
def test_the_base_installation_evaluates_and_names_a_missing_extra(dist, tmp_path):
    venv.create(tmp_path / "venv", with_pip=True)
    run(tmp_path / "venv/bin/pip", "install", next(dist.glob("*.whl")))
    assert "torch" not in run(tmp_path / "venv/bin/pip", "list")
    command = tmp_path / "venv/bin/multiwoz-gym"
    for agent in ("rules", "ppo-bc"):
        scores = json.loads(run(command, "evaluate", agent, "--dialogues", 100, "--json"))
        assert scores["strict_success"] > 0.9
    for subcommand in ("train", "reproduce", "sweep", "train-nlu", "chat", "play", "export", "zoo"):
        assert "usage" in run(command, subcommand, "--help")
    refused = subprocess.run([command, "train"], capture_output=True, text=True, cwd=tmp_path)
    assert "pip install" in refused.stderr
    assert "Traceback" not in refused.stderr


@pytest.mark.long
@pytest.mark.parametrize("source", ["*.whl", "*.tar.gz", "git"])
def test_it_trains_when_installed_from(source, dist, tmp_path):
    pytest.importorskip("imitation")
    venv.create(tmp_path / "venv", with_pip=True)
    python = tmp_path / "venv/bin/python"
    # The libraries are borrowed from this environment; its editable install is not.
    site = Path(run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip())
    package = f"git+{ROOT.as_uri()}" if source == "git" else next(dist.glob(source))
    run(python, "-m", "pip", "install", "--no-deps", package)
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    where = run(python, "-c", "import multiwoz_gym; print(multiwoz_gym.__file__)", cwd=tmp_path)
    assert where.startswith(str(site))
    command = tmp_path / "venv/bin/multiwoz-gym"
    run(command, "train", "--steps", 100_000, "--test-dialogues", 0, "--out", "run", cwd=tmp_path)
    scores = json.loads(run(command, "evaluate", "run", "--dialogues", 300, "--json", cwd=tmp_path))
    assert scores["strict_success"] > 0.9
