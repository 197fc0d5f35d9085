import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("joblib")
pytest.importorskip("sb3_contrib")

from multiwoz_agents.experiments.estimates import difference, over_seeds
from multiwoz_agents.experiments.jobs import Workspace
from multiwoz_agents.experiments.results_page import figures
from multiwoz_agents.experiments.results_page.end_to_end_section import EndToEnd
from multiwoz_agents.experiments.results_page.findings import contrast
from multiwoz_agents.experiments.results_page.page import Page
from multiwoz_agents.experiments.results_page.protocol import Inputs, Protocol, Sizes
from multiwoz_agents.experiments.results_page.tables import HUMAN_F1, STRICT_SUCCESS
from multiwoz_agents.settings import TrainSettings
from multiwoz_gym import DOMAINS


def scores(*wins):
    return {
        "dialogues": len(wins),
        "strict_success": np.mean(wins),
        "successes": np.packbits(wins).tobytes().hex(),
        "intervals": {"strict_success": [0.4, 0.6]},
    }


def both_pages(folder):
    return "".join((folder / f"results{end}.md").read_text("utf-8") for end in ("", "-tables"))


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
    assert (alike.mean, alike.margin) == (0, pytest.approx(0.028, abs=0.002))
    opposite = difference([scores(*wins)], [scores(*wins[::-1])], "strict_success")
    assert (opposite.mean, opposite.margin) == (0, pytest.approx(0.2, abs=0.005))


def test_a_finding_takes_its_verb_from_the_results():
    good, bad = [scores(*[1] * 90, *[0] * 10)], [scores(*[1] * 50, *[0] * 50)]
    assert contrast(good, bad, STRICT_SUCCESS).startswith("has more strict successes (+40.00 ± ")
    assert contrast(bad, good, STRICT_SUCCESS).startswith("has fewer strict successes (-40.00 ± ")
    alike = contrast(good, good, STRICT_SUCCESS, HUMAN_F1)
    assert re.fullmatch(r"shows no clear difference in strict success \(\+0\.00 ± .*\)", alike)


def page_after_tuning(monkeypatch, tmp_path, best_rate, collapse_above=np.inf):
    """The full page, after trials that did the better the nearer they were to one rate."""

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
    return Page(Protocol(inputs, Sizes(), Workspace(tmp_path, tmp_path)), tmp_path / "page.md")


@pytest.mark.parametrize(
    ("best_rate", "collapse_above"), [(5e-5, np.inf), (2e-3, np.inf), (3e-2, np.inf), (7e-5, 5e-4)]
)
def test_baselines_get_one_budget_and_a_grid_around_their_best_rate(
    monkeypatch, tmp_path, best_rate, collapse_above
):
    page = page_after_tuning(monkeypatch, tmp_path, best_rate, collapse_above)
    _, *rows = page.sections["baselines"].rows()
    assert len({job.agent.steps for row in rows for job in (*row.jobs, *row.subject.trials)}) == 1
    for row in rows:
        rates = [trial.agent.learning_rate for trial in row.subject.trials]
        (chosen,) = {job.agent.learning_rate for job in row.jobs}
        assert min(rates) < chosen < max(rates)
        assert 3**-0.5 < chosen / best_rate < 3**0.5


def test_nothing_reported_is_tuned_on(monkeypatch, tmp_path):
    sections = page_after_tuning(monkeypatch, tmp_path, 1e-3).sections
    rows = [row for section in sections.values() for row in section.rows()]
    jobs = [job for row in rows for job in row.jobs]
    trials = [trial for row in rows for trial in row.subject.trials]
    learners = [job.agent for job in jobs if isinstance(job.agent, TrainSettings)]
    assert len({job.name for job in jobs}) == len(jobs)
    assert {scoring.suite for job in jobs for scoring in job.scorings} == {"test"}
    assert {job.scorings[0].engine for job in sections["default"].rows()[0].jobs} == {"convlab"}
    assert {(s.suite, job.humans) for job in trials for s in job.scorings} == {("dev", None)}
    assert not {agent.seed for agent in learners} & {trial.agent.seed for trial in trials}
    assert {agent.train_split for agent in learners if agent.demos == "data.zip"} == {"validation"}
    for row in sections["held-out"].rows()[2:]:
        (scoring,) = row.jobs[0].scorings
        assert set(scoring.domains) == set(DOMAINS) - set(row.jobs[0].agent.domains)


def test_the_skip_path_is_ablated_and_nothing_else_with_it(monkeypatch, tmp_path):
    rows = page_after_tuning(monkeypatch, tmp_path, 2e-3).sections["skip"].rows()
    agents = [row.jobs[0].agent for row in rows]
    assert [(agent.algo, agent.skip) for agent in agents[::2]] == [("bc", True), ("ppo-bc", True)]
    assert [replace(agent, skip=False) for agent in agents[::2]] == agents[1::2]


def test_figure_7_has_the_papers_points_and_the_turns_of_successful_dialogues(monkeypatch):
    drawn = []
    monkeypatch.setattr(figures, "save_figure", lambda figure, _: drawn.extend(figure.axes))
    rates = dict.fromkeys(("success", "strict_success", "complete"), (0.5, 0.6))
    curve = {"dialogues": [0, 1000], "turns": [9, 8], "successful_turns": [7, 6], **rates}
    figures.draw_figure_7({"ours": [{"training": {"dev_curve": curve}}]}, None)
    last_lines = [axes.get_lines()[-1].get_xydata().tolist() for axes in drawn]
    assert last_lines[1] == [[500, 0.88], [1000, 0.918]]
    assert last_lines[3] == [[0, 7], [1000, 6]]


def test_a_result_of_an_earlier_recipe_is_shown_as_such_until_it_is_rerun(cli, tmp_path):
    def page(section):
        absent = ("--demos", tmp_path / "absent.zip", "--out", tmp_path, "--workers", 1)
        cli("reproduce", "--quick", "--only", section, *absent)
        return both_pages(tmp_path)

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


def test_the_published_results_all_show_even_without_their_inputs(cli, tmp_path):
    shutil.copytree(Path(__file__).parents[3] / "results", tmp_path / "results")
    absent = ("--demos", tmp_path / "absent.zip", "--nlu", tmp_path / "absent")
    cli("reproduce", "--only", "page", *absent, "--out", tmp_path)
    page = both_pages(tmp_path)
    for pattern in ("default/default-*", "baselines/gdpl-*", "paper/from-convlab-*"):
        results = [json.loads(file.read_bytes()) for file in (tmp_path / "results").glob(pattern)]
        mean = np.mean([result["scores"][0]["strict_success"] for result in results])
        assert f"| {100 * mean:.2f} ± " in page
    # Beside the paper's figure stands one of ours at its budget, and every budget is shown.
    budgets = dict(re.findall(r"^\| (.+?) \| (\S+) \|", page.partition("\n## ")[0], re.MULTILINE))
    assert budgets["`paper`, from our cloning"] == "1,000" != budgets["Default agent"]
    # The paper prints this row's two rates the other way round.
    assert "| UBAR (distilGPT-2) | 79.8 | 74.3 |" in page


def test_each_finding_links_to_its_tables_on_a_page_named_after_the_first(cli, tmp_path):
    absent = ("--demos", tmp_path / "absent.zip", "--out", tmp_path)
    cli("reproduce", "--only", "page", *absent, "--page", tmp_path / "my page.md")
    first, second = ((tmp_path / f"my page{end}.md").read_text("utf-8") for end in ("", "-tables"))
    titles = re.findall(r"^## (.*)", second, re.MULTILINE)
    anchors = {re.sub(r"[,:?']", "", title).lower().replace(" ", "-") for title in titles}
    assert set(re.findall(r"\(my%20page-tables\.md#(.*?)\)", first)) == anchors
    assert "(my%20page.md)" in second


def test_a_wrong_section_or_page_is_refused_before_anything_runs(cli, tmp_path):
    for options, message in (
        (("--only", "nois"), "no section"),
        (("--page", tmp_path), "a folder"),
    ):
        with pytest.raises(SystemExit, match=message):
            cli("reproduce", "--demos", tmp_path / "absent.zip", "--out", tmp_path, *options)
    assert not list(tmp_path.iterdir())


def test_rows_without_their_input_are_skipped_with_the_reason(cli, tmp_path):
    absent = ("--demos", tmp_path / "absent.zip", "--nlu", tmp_path / "absent")
    cli("reproduce", "--quick", "--only", "noise", *absent, "--out", tmp_path, "--workers", 1)
    page = both_pages(tmp_path)
    assert re.search(r"Default agent: Skipped\. The corpus \S+absent.zip does not exist", page)
    assert "ConvLab's MLE policy: Skipped. It needs a ConvLab MLE policy" in page
    assert "`random`: Not run yet." in page
    made = {path.name for path in (tmp_path / "results").rglob("*.*")}
    assert {"rules.json", "confirm.json", "noise.png"} <= made
    assert "default-seed10.json" not in made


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
    page = both_pages(tmp_path)
    assert "Made with `--quick`" in page
    # Only the optional section is left, on each of the two pages.
    assert re.findall(r"## (.*)\n\n(?:.*\n\n)?.*Not run yet", page) == [EndToEnd.title] * 2
    assert "earlier recipe" not in page
    assert "Panel (d) lacks" not in page
    pictures = re.findall(r"!\[.*\]\((.*)\)", page)
    assert len(pictures) == 3
    assert all(Path(tmp_path, picture).is_file() for picture in pictures)
    gdpl = json.loads((tmp_path / "results/baselines/gdpl-seed10.json").read_bytes())
    (scores,), budget = gdpl["scores"], gdpl["training"]["dialogues"]
    assert f"| GDPL | {budget} | 1 | 40 | {100 * scores['strict_success']:.2f} ± " in page

    monkeypatch.setattr(Workspace, "execute", None)
    cli(*arguments)
    assert both_pages(tmp_path) == page
