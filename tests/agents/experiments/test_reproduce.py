import json
import re
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("joblib")
pytest.importorskip("sb3_contrib")

from multiwoz_agents.experiments.jobs import Workspace
from multiwoz_agents.experiments.reproduction import figures
from multiwoz_agents.experiments.reproduction.protocol import Inputs, Protocol, Sizes
from multiwoz_agents.experiments.reproduction.sections import SECTIONS
from multiwoz_agents.settings import TrainSettings
from multiwoz_gym import DOMAINS
from multiwoz_gym.evaluation.estimates import difference, over_seeds


def scores(*wins):
    return {
        "dialogues": len(wins),
        "strict_success": np.mean(wins),
        "successes": np.packbits(wins).tobytes().hex(),
        "intervals": {"strict_success": [0.4, 0.6]},
    }


def tables(folder):
    return (folder / "results/tables.md").read_text("utf-8")


def test_more_seeds_do_not_hide_the_sampling_of_goals():
    assert over_seeds([scores(1, 0)] * 5, "strict_success").margin == pytest.approx(0.1)
    unequal = over_seeds([scores(1, 1), scores(1, 0), scores(0, 0)], "strict_success")
    # Student's t for three seeds is 4.303.
    assert unequal.margin == pytest.approx(np.hypot(4.303 * 0.5 / 3**0.5, 0.1), abs=1e-3)
    assert over_seeds([scores(1, 0)], "human_acts.f1") is None


def test_differences_are_paired_on_the_goals_that_both_played():
    wins = [1, 0] * 50
    alike = difference([scores(*wins)], [scores(*wins, 0, 0, 0)], "strict_success")
    # Even a hundred equal outcomes leave room for a difference of a few in a hundred.
    assert (alike.value, alike.margin) == (0, pytest.approx(0.028, abs=0.002))
    opposite = difference([scores(*wins)], [scores(*wins[::-1])], "strict_success")
    assert (opposite.value, opposite.margin) == (0, pytest.approx(0.2, abs=0.005))


def rows_after_tuning(monkeypatch, tmp_path, best_rate, collapse_above=np.inf):
    """Each section's rows, after trials that did the better the nearer they were to one rate."""

    def result(_, job):
        rate = (
            job.agent.cloning.learning_rate if job.agent.algo == "bc" else job.agent.learning_rate
        )
        peak, height = (2e-3, 0.2) if rate > collapse_above else (best_rate, 1)
        score = height - abs(np.log(rate / peak)) / 100
        curve = {"strict_success": [0.9, score]}
        return {"scores": [{"strict_success": score}], "training": {"dev_curve": curve}}

    monkeypatch.setattr(Workspace, "result", result)
    inputs = Inputs("data.zip", "mle.pol.mdl", "nlu")
    protocol = Protocol(inputs, Sizes(), Workspace(tmp_path, tmp_path))
    return {name: section.rows(protocol) for name, section in SECTIONS.items()}


@pytest.mark.parametrize(
    ("best_rate", "collapse_above"), [(5e-5, np.inf), (2e-3, np.inf), (3e-2, np.inf), (7e-5, 5e-4)]
)
def test_baselines_get_one_budget_and_a_grid_around_their_best_rate(
    monkeypatch, tmp_path, best_rate, collapse_above
):
    _, *rows = rows_after_tuning(monkeypatch, tmp_path, best_rate, collapse_above)["baselines"]
    assert len({job.agent.steps for row in rows for job in (*row.jobs, *row.subject.trials)}) == 1
    for row in rows:
        rates = [trial.agent.learning_rate for trial in row.subject.trials]
        (chosen,) = {job.agent.learning_rate for job in row.jobs}
        assert min(rates) < chosen < max(rates)
        assert 3**-0.5 < chosen / best_rate < 3**0.5


def test_nothing_reported_is_tuned_on(monkeypatch, tmp_path):
    sections = rows_after_tuning(monkeypatch, tmp_path, 1e-3)
    rows = [row for section in sections.values() for row in section]
    jobs = [job for row in rows for job in row.jobs]
    trials = [trial for row in rows for trial in row.subject.trials]
    learners = [job.agent for job in jobs if isinstance(job.agent, TrainSettings)]
    assert len({job.name for job in jobs}) == len(jobs)
    assert {scoring.suite for job in jobs for scoring in job.scorings} == {"test"}
    assert {job.scorings[0].engine for job in sections["default"][0].jobs} == {"convlab"}
    assert {(s.suite, job.humans) for job in trials for s in job.scorings} == {("dev", None)}
    assert not {agent.seed for agent in learners} & {trial.agent.seed for trial in trials}
    assert {agent.train_split for agent in learners if agent.demos == "data.zip"} == {"validation"}
    for row in sections["held-out"][2:]:
        (scoring,) = row.jobs[0].scorings
        assert set(scoring.domains) == set(DOMAINS) - set(row.jobs[0].agent.domains)


def test_the_skip_path_is_ablated_and_nothing_else_with_it(monkeypatch, tmp_path):
    rows = rows_after_tuning(monkeypatch, tmp_path, 2e-3)["skip"]
    agents = [row.jobs[0].agent for row in rows]
    assert [(agent.algo, agent.skip) for agent in agents[::2]] == [("bc", True), ("ppo-bc", True)]
    assert [replace(agent, skip=False) for agent in agents[::2]] == agents[1::2]


def test_figure_7_has_the_papers_points_and_the_turns_of_successful_dialogues(monkeypatch):
    drawn = []
    monkeypatch.setattr(figures, "save_figure", lambda figure, _: drawn.append(figure))
    rates = dict.fromkeys(("success", "strict_success", "complete"), (0.5, 0.6))
    curve = {"dialogues": [0, 1000], "turns": [9, 8], "successful_turns": [7, 6], **rates}
    results = [{"training": {"dev_curve": curve}}]
    row = SimpleNamespace(label="ours", results=results, environment=lambda: "MultiWOZ-v0")
    figures.figure_7([row], Path())
    assert drawn[0].get_suptitle() == "MultiWOZ-v0, dev suite"
    last_lines = [axes.get_lines()[-1].get_xydata().tolist() for axes in drawn[0].axes]
    assert last_lines[1] == [[500, 0.88], [1000, 0.918]]
    assert last_lines[3] == [[0, 7], [1000, 6]]


def test_a_result_of_an_earlier_recipe_is_shown_as_such_until_it_is_rerun(cli, tmp_path):
    def page(section):
        absent = ("--demos", tmp_path / "absent.zip", "--out", tmp_path, "--workers", 1)
        cli("reproduce", "--quick", "--only", section, *absent)
        return tables(tmp_path)

    fresh = page("noise")
    stored = tmp_path / "results/noise/confirm.json"
    result = json.loads(stored.read_bytes())
    result["recipe"]["a_former_field"] = 1
    result["scores"][1]["turns"] = 19.25
    stored.write_text(json.dumps(result))
    marked = page("page")
    assert "19.25" in marked
    assert "- `confirm`: These figures come from an earlier recipe" in marked
    assert page("noise") == fresh


def test_the_published_tables_are_those_of_the_stored_results_even_without_inputs(cli, tmp_path):
    def cells(folder):
        return re.findall(r"^\|.*", tables(folder), re.MULTILINE)

    root = Path(__file__).parents[3]
    shutil.copytree(root / "results", tmp_path / "results", ignore=lambda *_: ["tables.md"])
    absent = ("--demos", tmp_path / "absent.zip", "--nlu", tmp_path / "absent")
    cli("reproduce", "--only", "page", *absent, "--out", tmp_path)
    assert cells(tmp_path) == cells(root)
    for pattern in ("default/default-*", "baselines/gdpl-*", "paper/from-convlab-*"):
        results = [json.loads(file.read_bytes()) for file in (root / "results").glob(pattern)]
        mean = np.mean([result["scores"][0]["strict_success"] for result in results])
        assert f"| {100 * mean:.2f} ± " in tables(tmp_path)
    headers = re.findall(r"^(.*)\n\| ---", tables(tmp_path), re.MULTILINE)
    assert headers and all("MultiWOZ" in header for header in headers)


def test_other_codes_results_stay_in_the_tables_until_their_own_row_is_rerun(cli, tmp_path):
    def reproduce(only):
        absent = ("--demos", tmp_path / "absent.zip", "--out", tmp_path, "--workers", 1)
        cli("reproduce", "--quick", "--only", only, *absent)
        return tables(tmp_path)

    reproduce("noise")
    for name, turns in (("confirm", 19.25), ("rules", 18.75)):
        stored = tmp_path / f"results/noise/{name}.json"
        result = json.loads(stored.read_bytes()) | {"code": "earlier"}
        result["scores"][0]["turns"] = turns
        stored.write_text(json.dumps(result))
    assert "19.25" in reproduce("page")
    page = reproduce("noise/confirm")
    assert "19.25" not in page and "18.75" in page
    assert "- `rules`: Made by the code earlier." in page


@pytest.mark.parametrize(("name", "message"), [("nois", "no section"), ("noise/rule", "no row")])
def test_a_wrong_name_is_refused_before_anything_runs(cli, tmp_path, name, message):
    with pytest.raises(SystemExit, match=message):
        cli("reproduce", "--demos", tmp_path / "absent.zip", "--out", tmp_path, "--only", name)
    assert not list(tmp_path.iterdir())


def test_rows_without_their_input_are_skipped_with_the_reason(cli, tmp_path):
    absent = ("--demos", tmp_path / "absent.zip", "--nlu", tmp_path / "absent")
    cli("reproduce", "--quick", "--only", "noise", *absent, "--out", tmp_path, "--workers", 1)
    page = tables(tmp_path)
    assert re.search(r"Default agent: Skipped\. The corpus \S+absent.zip does not exist", page)
    assert "ConvLab's MLE policy: Skipped. It needs a ConvLab MLE policy" in page
    assert "`random`: Not run yet." in page
    made = {path.name for path in (tmp_path / "results").rglob("*.*")}
    assert {"rules.json", "confirm.json", "noise.png"} <= made
    assert "default-seed20.json" not in made


@pytest.mark.long
def test_the_page_shows_the_results_and_a_second_call_runs_nothing(
    cli, dialogues, write_corpus, tmp_path, monkeypatch
):
    # The other dialogues all book trains, and a run that leaves trains out needs some too.
    greeting = {"dialogue_acts": {"binary": [{"intent": "bye", "domain": "general", "slot": ""}]}}
    turns = [
        {"speaker": each, "state": {}, "booked": {}, **greeting} for each in ("user", "system")
    ]
    corpus_file = write_corpus(dialogues + [{"data_split": "validation", "turns": turns}] * 3)
    arguments = ("reproduce", "--quick", "--demos", corpus_file, "--out", tmp_path, "--workers", 1)
    arguments += ("--nlu", tmp_path / "absent")
    cli(*arguments)
    page = tables(tmp_path)
    assert "Made with `--quick`" in page
    assert re.findall(r"## (.*)\n\n.*Not run yet", page) == [SECTIONS["end-to-end"].title]
    assert "earlier recipe" not in page
    pictures = re.findall(r"!\[.*\]\((.*)\)", page)
    assert len(pictures) == 3
    assert all(Path(tmp_path, "results", picture).is_file() for picture in pictures)
    gdpl = json.loads((tmp_path / "results/baselines/gdpl-seed10.json").read_bytes())
    (scores,), budget = gdpl["scores"], gdpl["training"]["dialogues"]
    assert f"| GDPL | {budget} | 1 | 40 | {100 * scores['strict_success']:.2f} ± " in page

    monkeypatch.setattr(Workspace, "execute", None)
    cli(*arguments)
    assert tables(tmp_path) == page
