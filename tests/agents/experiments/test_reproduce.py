import json
import re
from pathlib import Path
from typing import get_args

import numpy as np
import pytest

pytest.importorskip("joblib")
pytest.importorskip("sb3_contrib")

from multiwoz_agents.experiments.estimates import difference, over_seeds
from multiwoz_agents.experiments.jobs import Workspace
from multiwoz_agents.experiments.results_page.protocol import Inputs, Protocol, Section, Sizes
from multiwoz_agents.settings import TrainSettings


def scores(*wins):
    return {
        "dialogues": len(wins),
        "strict_success": np.mean(wins),
        "successes": np.packbits(wins).tobytes().hex(),
        "intervals": {"strict_success": [0.4, 0.6]},
    }


def test_more_seeds_do_not_hide_the_sampling_of_goals():
    assert over_seeds([scores(1, 0)] * 5, "strict_success").margin == pytest.approx(0.1)
    unequal = over_seeds([scores(1, 1), scores(1, 0), scores(0, 0)], "strict_success")
    # Student's t for three seeds is 4.303.
    assert unequal.margin == pytest.approx(np.hypot(4.303 * 0.5 / 3**0.5, 0.1), abs=1e-3)
    assert over_seeds([scores(1, 0)], "human_acts.f1") is None


def test_differences_are_paired_on_the_goals_that_both_played():
    wins = [1, 0] * 50
    alike = difference([scores(*wins)], [scores(*wins, 0, 0, 0)], "strict_success")
    assert (alike.mean, alike.margin) == (0, 0)
    opposite = difference([scores(*wins)], [scores(*wins[::-1])], "strict_success")
    assert (opposite.mean, opposite.margin) == (0, pytest.approx(0.2, abs=0.005))


@pytest.fixture
def protocol(monkeypatch, tmp_path):
    """The full protocol, after tuning trials in which the lowest learning rate did best."""

    def result(_, job):
        return {"scores": [{"strict_success": -job.agent.learning_rate}]}

    monkeypatch.setattr(Workspace, "result", result)
    return Protocol(
        Inputs("data.zip", "mle.pol.mdl", "nlu"), Sizes(), Workspace(tmp_path, tmp_path)
    )


def test_baselines_get_one_budget_and_the_same_trials(protocol):
    rows = protocol.rows("baselines")
    assert len({job.agent.steps for row in rows for job in (*row.jobs, *row.trials)}) == 1
    assert [(len(row.trials), len(row.jobs)) for row in rows] == [(3, 3)] * 6
    for row in rows:
        assert row.jobs[0].agent.learning_rate == min(t.agent.learning_rate for t in row.trials)


def test_nothing_reported_is_tuned_on(protocol):
    rows = [row for section in get_args(Section) for row in protocol.rows(section)]
    jobs, trials = (
        [job for row in rows for job in row.jobs],
        [t for row in rows for t in row.trials],
    )
    learners = [job.agent for job in jobs if isinstance(job.agent, TrainSettings)]
    assert len({job.name for job in jobs}) == len(jobs)
    assert {(s.suite, s.engine) for job in jobs for s in job.scorings} == {("test", "convlab")}
    assert {(s.suite, job.humans) for job in trials for s in job.scorings} == {("dev", None)}
    assert not {agent.seed for agent in learners} & {trial.agent.seed for trial in trials}
    assert {agent.train_split for agent in learners if agent.demos != "scripted"} == {"validation"}


def test_rows_without_their_input_are_skipped_with_the_reason(cli, tmp_path):
    pytest.importorskip("imitation")
    absent = ("--demos", tmp_path / "absent.zip", "--nlu", tmp_path / "absent")
    cli("reproduce", "--quick", "--only", "noise", *absent, "--out", tmp_path, "--workers", 1)
    page = (tmp_path / "results.md").read_text(encoding="utf-8")
    assert re.search(r"Default agent: Skipped\. The corpus \S+absent.zip does not exist", page)
    assert "ConvLab's MLE policy: Skipped. It needs a ConvLab MLE policy" in page
    assert "`random`: Not run yet." in page
    made = {path.name for path in (tmp_path / "results").rglob("*.*")}
    assert made == {"rules.json", "confirm.json", "noise.png"}


def test_the_page_shows_the_results_and_a_second_call_runs_nothing(
    cli, corpus_file, tmp_path, monkeypatch
):
    pytest.importorskip("imitation")
    arguments = ("reproduce", "--quick", "--demos", corpus_file, "--out", tmp_path, "--workers", 1)
    arguments += ("--nlu", tmp_path / "absent")
    cli(*arguments)
    page = (tmp_path / "results.md").read_text(encoding="utf-8")
    assert "Made with `--quick`" in page
    assert "Not run yet" not in page
    pictures = re.findall(r"!\[.*\]\((.*)\)", page)
    assert len(pictures) == 3
    assert all(Path(tmp_path, picture).is_file() for picture in pictures)
    (gdpl,) = json.loads((tmp_path / "results/baselines/gdpl-seed10.json").read_bytes())["scores"]
    assert f"| GDPL | 1 | 40 | {100 * gdpl['strict_success']:.2f} ± " in page

    monkeypatch.setattr(Workspace, "execute", None)
    cli(*arguments)
    assert (tmp_path / "results.md").read_text(encoding="utf-8") == page
