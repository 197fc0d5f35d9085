import csv
import json
import re
import shutil

import numpy as np
import pytest

pytest.importorskip("joblib")
pytest.importorskip("sb3_contrib")

from multiwoz_agents import load
from multiwoz_agents.cli import main
from multiwoz_agents.experiments.groups import find_groups, find_runs
from multiwoz_gym import evaluate

SCORING = ("--dialogues", 40, "--engine", "compiled")


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """Two temperatures, with three seeds each."""
    out = tmp_path_factory.mktemp("sweep")
    settings = "algo=ppo-after-bc init=bc steps=256 num_envs=16 checkpoints=1 dev_dialogues=20"
    options = "temperature=0.5,1 --seeds 0 1 2 --dialogues 5 --engine compiled --workers 1"
    main(["sweep", *settings.split(), *options.split(), "--out", str(out)])
    return out


def test_runs_are_grouped_by_all_settings_but_the_seed(sweep):
    for source in (sweep, sweep / "runs", sweep / "runs/*", sweep / "results/*"):
        groups = find_groups(str(source))
        assert {group.label.split()[-1] for group in groups} == {
            "temperature=0.5",
            "temperature=1.0",
        }
        assert [[run.settings().seed for run in group.runs] for group in groups] == [[0, 1, 2]] * 2


def test_compare_covers_the_seeds_of_each_group(cli, sweep):
    cold, warm = sorted((sweep / "results").iterdir())
    result = json.loads(cli("compare", cold, warm, *SCORING, "--json"))
    turns = [
        [evaluate(load(run.folder), 40, engine="compiled").summary["turns"] for run in runs]
        for runs in (find_runs(str(cold)), find_runs(str(warm)))
    ]
    change = result["differences"]["turns"]
    assert (result["a"]["seeds"], result["a"]["turns"]) == (3, pytest.approx(np.mean(turns[0])))
    assert change["difference"] == pytest.approx(np.mean(turns[0]) - np.mean(turns[1]))
    # Student's t for three seeds is 4.303, and the goals add to that.
    over_seeds = 4.303 * np.linalg.norm(np.std(turns, axis=1, ddof=1)) / 3**0.5
    assert change["high"] - change["difference"] > over_seeds > 0
    assert "(3 seeds)" in cli("compare", cold, "rules", *SCORING)


def test_a_mixed_unfinished_or_doubled_group_is_refused(cli, sweep, tmp_path):
    with pytest.raises(SystemExit, match=r"(?s)more than their seeds.*temperature=0\.5"):
        cli("compare", sweep, "rules")
    run = find_runs(str(sweep))[0].folder
    shutil.copytree(run, tmp_path / "first", ignore=shutil.ignore_patterns("scores.json"))
    with pytest.raises(SystemExit, match="has not finished"):
        cli("compare", tmp_path, "rules")
    shutil.copytree(run, tmp_path / "copy")
    with pytest.raises(SystemExit, match="count one result twice"):
        cli("compare", tmp_path, "rules")


def test_seeds_of_different_code_are_no_group(cli, sweep, tmp_path):
    shutil.copytree(sweep, tmp_path, dirs_exist_ok=True)
    file = next(tmp_path.glob("results/*/seed-1.json"))
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"code": "earlier"}))
    with pytest.raises(SystemExit, match="made by different code"):
        cli("compare", file.parent, "rules", *SCORING)


def test_curves_tabulates_the_mean_and_its_interval(cli, sweep, tmp_path):
    outputs = ("--table", tmp_path / "table.csv", "--plot", tmp_path / "plot.png")
    cli("curves", sweep, "--metrics", "strict_success", "turns", *outputs)
    with (tmp_path / "table.csv").open(newline="") as file:
        lines = list(csv.DictReader(file))
    ends = [run.curve()[-1]["v1_turns"] for run in find_groups(str(sweep))[-1].runs]
    assert [line["environment"] for line in lines] == ["MultiWOZ-v1"] * 4
    assert float(lines[-1]["turns"]) == pytest.approx(np.mean(ends))
    margin = 4.303 * np.std(ends, ddof=1) / 3**0.5
    assert float(lines[-1]["turns_margin"]) == pytest.approx(margin, rel=1e-3)
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(SystemExit, match="already exists"):
        cli("curves", sweep, *outputs)
    with pytest.raises(SystemExit, match=r"has no reward\. It has served, strict_success"):
        cli("curves", sweep, "--metrics", "reward")


def test_every_command_scores_a_default_run_on_v1(cli, sweep):
    result = json.loads(next(sweep.glob("results/*/seed-0.json")).read_bytes())
    (scores,), run = result["scores"], sweep / "runs" / result["training"]["run"]
    alone = json.loads(cli("evaluate", run, "--suite", "dev", "--dialogues", 5, "--json"))
    assert (scores["environment"], scores["turns"]) == ("MultiWOZ-v1", alone["turns"])
    dev = evaluate(load(run), 20, suite="dev").summary
    last_line = cli("curves", run, "--metrics", "turns", "acts_per_turn").splitlines()[-1]
    assert last_line.endswith(f"| {dev['turns']:.3f} | {dev['acts_per_turn']:.3f} |")
    with pytest.raises(SystemExit, match="only scores on MultiWOZ-v1 and MultiWOZ-v0"):
        cli("curves", run, "--env", "MultiWOZNoisy-v1")


def test_a_runs_name_stays_text(cli, sweep, tmp_path, monkeypatch):
    name = "=1+1|<b>$\\x$"
    shutil.copytree(find_runs(str(sweep))[0].folder, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    cli("curves", name, "--table", "table.csv", "--plot", "plot.svg")
    assert (tmp_path / "table.csv").read_text().splitlines()[1].startswith(f"'{name},1,")
    heading = cli("curves", name).splitlines()[0]
    assert "<" not in heading and not re.search(r"(?<!\\)\|", heading)


def test_curves_name_their_environment_and_fit_a_terminal(cli, sweep, tmp_path, monkeypatch):
    monkeypatch.chdir(sweep)
    metrics = "served", "strict_success", "turns", "acts_per_turn", "v1_served"
    printed = cli(
        "curves",
        "runs",
        "--env",
        "MultiWOZ-v0",
        "--metrics",
        *metrics,
        "--plot",
        tmp_path / "plot.svg",
    )
    assert max(map(len, printed.splitlines())) <= 80
    environment = "MultiWOZ-v0 (v1 scores: MultiWOZ-v1)"
    assert " ".join(printed.split()).count(environment) == 2
    assert environment in (tmp_path / "plot.svg").read_text()
