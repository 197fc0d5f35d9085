"""Whatever stops a run, it goes on to the result that it would have had."""

import errno
import json
import os
import random
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
from running import KINDS_OF_RUN, TRAIN, interrupt, same_weights, without_times, write_config

from multiwoz_agents import load
from multiwoz_agents.runs import Run
from multiwoz_agents.training import resume, train
from multiwoz_gym import InputError

pytest.importorskip("sb3_contrib")

ENVIRONMENTS = [Path(__file__).parents[3] / name for name in (".venv", ".venv-newest")]


def heed_ctrl_c():
    """A shell's background job ignores SIGINT, and so would its children."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.parametrize("change", KINDS_OF_RUN, ids=str)
def test_after_a_full_disk_resuming_gives_the_unbroken_runs_result(
    from_init, tmp_path, monkeypatch, change
):
    settings = replace(from_init, **change)
    unbroken = train(replace(settings, out=tmp_path / "unbroken"))
    real_fsync, writes = os.fsync, iter(range(99))

    def fsync(descriptor):
        if next(writes) >= 9:
            os.ftruncate(descriptor, 100)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        real_fsync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(OSError, match=r"last\.safetensors: No space left"):
            train(settings)
    assert not same_weights(settings.out, unbroken) and not same_weights(settings.out, "bc")
    resume(settings.out)
    assert same_weights(settings.out, unbroken)
    assert without_times(settings.out) == without_times(unbroken)


@pytest.mark.parametrize("kills", [2, pytest.param(20, marks=pytest.mark.long)])
def test_kills_at_random_moments_change_nothing(small, tmp_path, kills):
    """Each process also has another PYTHONHASHSEED, and the first two are cloning."""
    settings = replace(small, steps=6144 * kills, checkpoints=12 * kills, out=tmp_path / "run")
    unbroken = Run(train(replace(settings, out=tmp_path / "unbroken")))
    seconds = [row["seconds"] for row in unbroken.curve()]
    between_checkpoints = (seconds[-1] - seconds[0]) / settings.checkpoints
    run, rng = Run(settings.out), random.Random(0)
    options = ["--config", write_config(settings, tmp_path / "settings.json")]

    def saved_points():
        return len(run.curve()) if run.curve_file.exists() else 0

    for kill in range(kills):
        points, environment = saved_points(), os.environ | {"PYTHONHASHSEED": str(kill + 1)}
        with subprocess.Popen(
            [*TRAIN, *options], env=environment, preexec_fn=heed_ctrl_c
        ) as process:
            # The first kill comes before any checkpoint, the others anywhere in the next two.
            while not (saved_points() > points if kill else run.started):
                assert process.poll() is None
                time.sleep(0.005)
            time.sleep(rng.uniform(0, 2 * between_checkpoints) if kill else 0)
            process.send_signal(signal.SIGINT if kill % 2 else signal.SIGKILL)
        assert not run.finished
        if kill:
            load(run.folder)
        options = ["--resume", str(run.folder)]
    resume(run.folder)
    assert same_weights(run.folder, unbroken.folder)
    assert without_times(run.folder) == without_times(unbroken.folder)


def test_a_run_stopped_while_it_exports_is_finished_by_resuming(from_init):
    run = Run(train(from_init))
    scores = run.scores()
    for file in (run.curve_file, run.sb3_zip, run.scores_file):
        file.unlink()
    resume(run.folder)
    assert run.scores() == scores
    assert same_weights(run.sb3_zip, run.folder)


def test_a_run_of_a_later_format_is_refused(from_init, monkeypatch):
    run = Run(interrupt(from_init, monkeypatch))
    run.record_file.write_text(json.dumps({"format_version": 2}))
    with pytest.raises(InputError, match="format version 2"):
        resume(run.folder)


def test_a_run_goes_on_under_the_other_set_of_libraries(from_init, tmp_path, monkeypatch):
    """`make test` tries one direction, and `make test-newest` the other."""
    others = [e for e in ENVIRONMENTS if (e / "has-all").exists() and not e.samefile(sys.prefix)]
    if not others:
        pytest.skip("needs the environments of both `make test` and `make test-newest`")
    unbroken = Run(train(replace(from_init, out=tmp_path / "unbroken")))
    run = Run(interrupt(from_init, monkeypatch))
    subprocess.run([others[0] / "bin/python", *TRAIN[1:], "--resume", run.folder], check=True)
    assert same_weights(run.folder, unbroken.folder)
    assert same_weights(run.sb3_zip, unbroken.folder)
