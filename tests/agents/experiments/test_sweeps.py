import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

pytest.importorskip("joblib")
pytest.importorskip("sb3_contrib")

import torch
from running import same_weights
from threadpoolctl import threadpool_info, threadpool_limits

import multiwoz_agents
from multiwoz_agents.cli.sweep import parse_axes
from multiwoz_agents.experiments.conditions import Scoring
from multiwoz_agents.experiments.grid import grid_points
from multiwoz_agents.experiments.jobs import Job, Workspace
from multiwoz_agents.experiments.workers import Workers
from multiwoz_agents.learning.torch_modes import torch_threads
from multiwoz_agents.settings import TrainSettings

TINY = ("algo=ppo", "steps=512", "num_envs=16", "checkpoints=2", "dev_dialogues=10")
SCORING = (Scoring(dialogues=5),)


def results(out):
    files = sorted((out / "results").rglob("*.json"))
    return {file.relative_to(out): json.loads(file.read_bytes())["scores"] for file in files}


def test_a_sweep_scores_each_run_in_its_own_environment(cli, tmp_path):
    small = ("--seeds", 0, "--dialogues", 5, "--workers", 1, "--out", tmp_path)
    long = "critic_learning_rate=0.000123456789012345,0.001"
    printed = cli("sweep", *TINY, "env=MultiWOZ-v0,MultiWOZ-v1", long, *small)
    tables = printed.partition("Each result")[0]
    assert "MultiWOZ-v0 on" in tables and "MultiWOZ-v1 on" in tables
    assert max(map(len, tables.splitlines())) <= 80 and "…" not in tables
    played = {scores[0]["conditions"]["env"] for scores in results(tmp_path).values()}
    assert played == {"MultiWOZ-v0", "MultiWOZ-v1"}


def test_the_grid_has_every_combination_and_labels_what_varies():
    axes = parse_axes(["Learning-Rate=1e-4, 5e-4", "ppo_weight=[0.5,1],[0.9,1]", "steps=100"])
    points = grid_points(TrainSettings(), axes)
    assert len(points) == 4
    chosen = points["learning_rate=5e-4 ppo_weight=[0.5, 1]"]
    assert (chosen.learning_rate, chosen.ppo_weight, chosen.steps) == (5e-4, (0.5, 1), 100)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("lerning_rate=1e-4", "Did you mean learning_rate"),
        ("learning_rate=1e-4,-1", "must be above 0"),
        ("learning_rate", "Write it like"),
        ("seed=1,2", "use --seeds"),
        ("demos=scripted,absent.zip", "does not exist"),
        ("domains=hotel,pub", "takes some of"),
        ("round_dialogues=5,10", "would have no effect"),
        ("algo=ppo-bc,bc cloning.epochs=0", "can't be 0"),
        ("round_turns=16,900000", "A rollout has"),
    ],
)
def test_a_bad_setting_stops_a_sweep_before_anything_runs(cli, tmp_path, setting, message):
    with pytest.raises(SystemExit, match=message):
        cli("sweep", *setting.split(), "--out", tmp_path / "sweep")
    assert not (tmp_path / "sweep").exists()


def test_a_sweep_refuses_a_setting_of_its_file_that_has_no_effect(cli, tmp_path):
    (tmp_path / "settings.yaml").write_text("preset: paper\nsteps: 100\n")
    with pytest.raises(SystemExit, match="steps would have no effect"):
        cli("sweep", "--config", tmp_path / "settings.yaml", "--out", tmp_path / "sweep")


def test_a_lone_worker_uses_one_core_and_gives_the_others_back(tmp_path, monkeypatch):
    def threads():
        pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
        return {torch.get_num_threads(), *(pool["num_threads"] for pool in pools)}

    during = []
    monkeypatch.setattr(Workspace, "execute", lambda *_: during.append(threads()))
    workspace = Workspace(tmp_path / "runs", tmp_path / "results")
    with torch_threads(2), threadpool_limits(2):
        Workers(workers=1).run([Job("script", "rules", SCORING)], workspace)
        assert (during, threads()) == ([{1}], {2})


def test_processes_give_what_one_gives_and_finished_jobs_are_kept(cli, tmp_path, monkeypatch):
    def sweep(out, workers):
        options = ("--seeds", 0, 1, "--dialogues", 10, "--out", tmp_path / out)
        return cli("sweep", *TINY, "temperature=0.5,1", *options, "--workers", workers)

    assert "temperature=0.5" in sweep("two", workers=2)
    sweep("one", workers=1)
    assert len(results(tmp_path / "two")) == 4
    assert results(tmp_path / "two") == results(tmp_path / "one")

    # A lost result is scored again from its run, and nothing is trained again.
    next((tmp_path / "one/results").rglob("*.json")).unlink()
    monkeypatch.setattr("multiwoz_agents.training.train", None)
    sweep("one", workers=1)
    assert results(tmp_path / "two") == results(tmp_path / "one")


def test_a_sweep_scores_in_the_environment_that_it_trained_in_unless_told(cli, tmp_path):
    def scored_domains(*options):
        cli(
            "sweep",
            *TINY,
            "--seeds",
            0,
            "--dialogues",
            5,
            "--workers",
            1,
            "--out",
            tmp_path,
            *options,
        )
        ((scores,),) = results(tmp_path).values()
        (run,) = tmp_path.glob("runs/*/settings.json")
        assert json.loads(run.read_bytes())["domains"] == ["police"]
        return scores["conditions"]["domains"]

    assert scored_domains("--domains", "police") == ["police"]
    assert scored_domains("--domains", "police", "--score-domains", "hotel") == ["hotel"]


def test_a_shared_cloning_gives_the_weights_of_a_run_that_clones_for_itself(small, tmp_path):
    alone, sharing = (Workspace(tmp_path / name, tmp_path / name) for name in ("alone", "sharing"))
    mlp_runs = [("mlp", algo) for algo in ("reinforce", "ppo-after-bc", "ppo-bc")]
    for network, algo in (*mlp_runs, ("slots", "ppo-bc")):
        cloning = replace(small, algo="bc", network=network)
        job = Job(algo, replace(cloning, algo=algo, steps=512, learning_rate=1e-3), SCORING)
        alone.execute(job)
        sharing.execute(replace(job, cloning=cloning))
        assert same_weights(alone.run_of(job.agent).folder, sharing.run_of(job.agent).folder)
    assert len(list(sharing.runs.glob("bc-*"))) == 1


def test_a_failed_job_spares_the_others(tmp_path):
    workspace = Workspace(tmp_path / "runs", tmp_path / "results")
    jobs = [Job("bad", "absent", SCORING), Job("good", "rules", SCORING)]
    assert list(Workers(workers=1).run(jobs, workspace)) == ["bad"]
    assert workspace.result(jobs[1])["scores"][0]["dialogues"] == 5


def test_a_result_counts_only_for_its_own_recipe(tmp_path):
    workspace = Workspace(tmp_path / "runs", tmp_path / "results")
    job = Job("script", "rules", SCORING)
    workspace.execute(job)
    assert workspace.result(job) is not None
    assert workspace.result(replace(job, agent="random")) is None
    assert workspace.result(replace(job, scorings=(Scoring(dialogues=6),))) is None


def test_a_run_follows_its_files_content_and_not_their_place(tmp_path, dialogues, write_corpus):
    def folder(corpus):
        return Workspace(tmp_path, tmp_path).run_of(TrainSettings(demos=str(corpus))).folder

    original = folder(write_corpus(dialogues))
    assert folder(write_corpus(dialogues, "moved.json")) == original
    assert folder(write_corpus(dialogues[1:], "other.json")) != original


def test_a_result_is_out_of_date_once_its_user_is_fitted_again(tmp_path):
    user = tmp_path / "user.json"
    trained_with = Job("a", TrainSettings(user=str(user)), SCORING)
    scored_with = Job("b", "rules", (Scoring(user=str(user)),))
    user.write_text("{}")
    before = trained_with.recipe(), scored_with.recipe()
    user.write_text("{ }")
    os.utime(user, (0, 0))
    assert trained_with.recipe() != before[0] and scored_with.recipe() != before[1]


def test_a_result_is_out_of_date_once_a_split_of_its_goals_changes(tmp_path):
    job = Job("a", "rules", (Scoring(goals=f"{tmp_path}/goals.json:test"),))
    (tmp_path / "goals.json").write_text("[]")
    before = job.recipe()
    (tmp_path / "goals.json").write_text("[ ]")
    os.utime(tmp_path / "goals.json", (0, 0))
    assert job.recipe() != before


def test_a_sweep_trains_again_after_the_code_has_changed_and_keeps_the_old_work(tmp_path):
    package, out = tmp_path / "multiwoz_agents", tmp_path / "out"
    shutil.copytree(Path(multiwoz_agents.__file__).parent, package)

    def sweep():
        options = ["--seeds", "0", "--dialogues", "5", "--workers", "1", "--out", out]
        command = [sys.executable, "-m", "multiwoz_agents.cli", "sweep", *TINY, *options]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
        return json.loads((out / "results/1-base/seed-0.json").read_bytes())

    before = sweep()
    with (package / "training/__init__.py").open("a") as file:
        file.write("CHANGED = True\n")
    after = sweep()
    assert after["training"]["run"] != before["training"]["run"]
    assert (out / "runs" / before["training"]["run"] / "last.safetensors").exists()
    assert [json.loads(f.read_bytes()) for f in out.glob("runs/replaced/*/*.json")] == [before]


def test_a_sweep_with_your_own_code_is_reused_only_when_you_vouch_for_it(cli, tmp_path):
    def sweep(*options):
        own = ("algo=bc", "demos=multiwoz_agents.scripted:RulesAgent", "demo_dialogues=20")
        small = ("cloning.epochs=1", "dev_dialogues=5", "--seeds", 0, "--dialogues", 5)
        cli("sweep", *own, *small, "--workers", 1, "--out", tmp_path, *options)
        return json.loads((tmp_path / "results/1-base/seed-0.json").read_bytes())

    pytest.importorskip("imitation")
    first, second = sweep(), sweep()
    assert first["training"]["run"] != second["training"]["run"]
    assert sweep("--same-code-as", first["code"]) == first
    with pytest.raises(SystemExit, match="has the code mistyped"):
        sweep("--same-code-as", "mistyped")


def test_a_worker_with_other_code_runs_nothing(tmp_path, monkeypatch):
    codes = iter(["the command's", "the worker's"])
    monkeypatch.setattr("multiwoz_agents.experiments.workers.code_fingerprint", codes.__next__)
    failures = Workers(workers=1).run([Job("a", "rules", SCORING)], Workspace(tmp_path, tmp_path))
    assert "other code" in failures["a"]
    assert not list(tmp_path.iterdir())


@pytest.fixture
def cluster(monkeypatch, tmp_path_factory):
    """Two Ray nodes of one core each, which talk to 127.0.0.1 and to nothing else."""
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    # Despite its name, this keeps Ray on the loopback address everywhere. It is read on import.
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_AUTH_MODE", "disabled")
    cluster_utils = pytest.importorskip("ray.cluster_utils")
    # That server asks cloud metadata services where it runs, even with usage reporting off.
    monkeypatch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
    cluster = cluster_utils.Cluster(enable_token_auth=False)
    try:
        node = {"node_ip_address": "127.0.0.1", "num_cpus": 1, "include_dashboard": False}
        cluster.add_node(**node, no_monitor=True)
        cluster.add_node(**node)
        yield cluster
    finally:
        cluster.shutdown()


@pytest.mark.long
def test_a_sweep_on_ray_survives_the_loss_of_a_node(cluster, cli, tmp_path):
    settings = ("algo=ppo", "steps=100000", "num_envs=64", "dev_dialogues=10")
    sweep = ("sweep", *settings, "--seeds", "0", "1", "2", "--dialogues", "20")
    on_ray = ("--out", str(tmp_path / "ray"), "--ray", cluster.address)
    runs = tmp_path / "ray/runs"

    def in_training():
        return [
            file for file in runs.glob("*/curve.csv") if not (file.parent / "scores.json").exists()
        ]

    command = [sys.executable, "-m", "multiwoz_agents.cli", *sweep, *on_ray]
    with subprocess.Popen(command) as driver:
        try:
            # A node has one core, so two runs in training means one on each.
            while len(in_training()) < 2:
                assert driver.poll() is None
                time.sleep(0.05)
            cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)
            assert driver.wait(timeout=900) == 0
        finally:
            driver.kill()

    assert list(runs.glob("ray-tune/**/error.txt")), "no trial was lost with the node"
    cli(*sweep, "--out", tmp_path / "local", "--workers", 1)
    assert len(results(tmp_path / "ray")) == 3
    assert results(tmp_path / "ray") == results(tmp_path / "local")
