import copy
import json
import pickle

import gymnasium as gym
import numpy as np
import pytest

from multiwoz_agents import load
from multiwoz_agents.cli import main
from multiwoz_agents.demonstrations import record
from multiwoz_agents.experiments import tasks
from multiwoz_agents.experiments.trials import TASKS, BudgetSpentError, Task, Trial
from multiwoz_gym import InputError, MultiWOZEnv, MultiWOZVectorEnv, compare, evaluate
from multiwoz_gym.engines import WATCHERS

pytest.importorskip("sb3_contrib")


def tried(learner, task="100-dialogues"):
    """Run a learner in a trial whose curve records the dialogues played so far."""
    trial = Trial(TASKS[task], 0, None, lambda agent: trial.dialogues)
    trial.agent = load("serving")
    return trial, trial._run(learner)


@pytest.mark.parametrize("mode", ["same_step", "next_step", "disabled"])
def test_a_vector_environment_is_counted_and_stopped(mode):
    begun = []

    def learner(trial):
        envs = MultiWOZVectorEnv(7, mode, **trial.options)
        observations, _ = envs.reset(seed=0)
        while True:
            observations, _, ended, _, info = envs.step(trial.agent.predict(observations)[0])
            begun.append(np.count_nonzero(info["turn"] == 1))
            if mode == "disabled" and ended.any():
                observations, _ = envs.reset(options={"reset_mask": ended})

    trial, curve = tried(learner)
    assert 100 - 7 < trial.dialogues == sum(begun) <= 100
    assert all(10 * at - 7 < played <= 10 * at for at, played in enumerate(curve))
    assert not WATCHERS


def test_every_interface_and_every_copy_spends_the_one_budget():
    from multiwoz_agents.vec_env import MultiWOZVecEnv

    def learner(trial):
        evaluate(trial.agent, 30, suite="dev", **trial.options)
        envs = MultiWOZVecEnv(20, **trial.options)
        envs.step(trial.agent.predict(envs.reset())[0])
        env = gym.make("MultiWOZ-v1")
        for seed in range(3):
            action = trial.agent.predict(env.reset(seed=seed)[0])[0]
        assert trial.dialogues == 50
        for _ in range(50):
            copy.deepcopy(env).step(action)
        with pytest.raises(BudgetSpentError):
            env.step(action)

    trial, curve = tried(learner)
    assert trial.dialogues == 100 and curve == [0, 0, 0, 30, 30, 50, 60, 70, 80, 90, 100]


def playing(**options):
    return lambda trial: evaluate(trial.agent, 2, suite="dev", **options) and None


def demonstrating(**options):
    def learner(trial):
        with trial.demonstrating():
            record(trial.agent, 2, env_id="MultiWOZ-v1", **options)

    return learner


def with_a_curriculum(trial):
    env = MultiWOZEnv(**trial.options)
    env.set_patience(20)
    env.step(trial.agent.predict(env.reset()[0])[0])


@pytest.mark.parametrize(
    ("task", "learner", "refusal"),
    [
        ("misheard", lambda trial: evaluate(trial.agent, 2, **trial.options), "test suite"),
        ("new-worlds", playing(world="generated:1000000"), "kept for tests"),
        ("misheard-4000", playing(env_id="MultiWOZ-v1"), "trains on MultiWOZNoisy-v1, error"),
        ("from-scratch", playing(engine="compiled"), "trains on v1, not on MultiWOZ-v0"),
        ("100-dialogues", with_a_curriculum, "not on MultiWOZ-v1, patience 20"),
        ("100-dialogues", demonstrating(), "hospital and police"),
        ("from-scratch", demonstrating(domains="police"), "no domain"),
        ("100-dialogues", lambda t: evaluate(t.agent, 101, seed=0, **t.options), "100 dialogues"),
        ("misheard", lambda trial: pickle.dumps(MultiWOZEnv(**trial.options)), "own process"),
        ("misheard", lambda trial: setattr(trial, "agent", None), "must return its agent"),
    ],
)
def test_what_a_task_does_not_allow_is_refused(task, learner, refusal):
    with pytest.raises(InputError, match=refusal):
        tried(learner, task)
    assert not WATCHERS


@pytest.mark.parametrize(
    ("task", "learner", "counted"),
    [
        ("from-scratch", with_a_curriculum, 1),
        ("100-dialogues", demonstrating(domains="police"), 0),
        ("misheard-4000", demonstrating(), 0),
        ("new-worlds", playing(world="generated:3"), 2),
    ],
)
def test_what_a_task_allows_is_played(task, learner, counted):
    assert tried(learner, task)[0].dialogues == counted


LEARNER = """
import pathlib
from multiwoz_agents import load

def learn(trial, name="serving"):
    with open("calls", "a") as calls:
        calls.write(str(trial.seed))
    assert not (trial.seed and pathlib.Path("broken").exists())
    return load(name)
"""


def test_the_command_resumes_notices_new_code_and_is_compared(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "task_learner.py").write_text(LEARNER)

    def run(out, *more):
        seeds = ["--seeds", "0", "1", "--workers", "1", "--out", out]
        main(["task", "misheard", "task_learner:learn", *more, *seeds])
        return (tmp_path / "calls").read_text()

    (tmp_path / "broken").touch()
    with pytest.raises(SystemExit, match="1 of the jobs failed"):
        run("a")
    (tmp_path / "broken").unlink()
    assert run("a") == run("a") == "011"
    (tmp_path / "task_learner.py").write_text(LEARNER + "# Edited.")
    assert run("a") == "01101"
    run("b", "name=threshold")
    a, b = map(tasks.TaskResult.read, "ab")
    assert str(b) in capsys.readouterr().out
    alone = evaluate(load("threshold"), env_id="MultiWOZNoisy-v1", error_rate=0.3)
    assert b.summary["served"] == alone.summary["served"]
    assert [point["dialogues"] for point in b.curve] == list(range(0, 1_000_001, 100_000))
    main(["compare", "b", "a", "--json"])
    assert json.loads(capsys.readouterr().out)["differences"] == compare(b, a)
    assert compare(b, a)["served"]["low"] > 0
    with pytest.raises(InputError, match="a result of misheard"):
        compare(a, alone)


def test_new_worlds_scores_all_of_its_worlds_alike(tmp_path, monkeypatch):
    monkeypatch.setitem(TASKS, "new-worlds", Task(10, 0.15, "anything", worlds=2))
    result = tasks.run_task("new-worlds", lambda _: load("serving"), [0], out=tmp_path, workers=1)
    worlds = "generated:1000000", "generated:1000001"
    each = [evaluate(load("serving"), 1000, env_id="MultiWOZNoisy-v1", world=w) for w in worlds]
    assert result.summary["served"] == pytest.approx(np.mean([r.summary["served"] for r in each]))


@pytest.mark.long
@pytest.mark.parametrize("name", ["dqn", "maskable_ppo"])
def test_stock_learners_spend_the_budget_in_worker_processes(name, tmp_path, request, monkeypatch):
    monkeypatch.chdir(request.config.rootpath)
    learner = f"examples.task_learners:{name}"
    result = tasks.run_task("100-dialogues", learner, [0, 1], out=tmp_path, workers=2)
    assert result.summary["scripted_layer"] and len(result.curve) == 11
    assert all(92 < seed["dialogues"] <= 100 for seed in result.seeds)


def test_the_manuals_rows_are_the_stored_results(request, capsys):
    root = request.config.rootpath
    page = (root / "docs/tasks.md").read_text("utf-8").partition("## Reference rows")[2]
    for task in TASKS:
        cells = page.partition(f"| `{task}` |")[2].split("|")
        for row, cell in zip(
            ("script", "dqn", "maskable-ppo", "paper", "ours"), cells, strict=False
        ):
            folder, expected = root / "results/tasks" / task / row, ""
            if folder.exists():
                summary = tasks.TaskResult.read(folder).summary
                margin = np.abs(
                    np.subtract(summary["intervals"]["served"], summary["served"])
                ).max()
                expected = f"{100 * summary['served']:.1f} ±{100 * margin:.1f}"
                expected += f" ({summary['seeds']})" * (row != "script")
            assert cell.strip() == expected
    main(["compare", *(str(root / "results/tasks/100-dialogues" / n) for n in ("ours", "paper"))])
    assert "each group's seeds" in capsys.readouterr().out
