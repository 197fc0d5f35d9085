"""A job that trains an end-to-end system, stage on stage, and scores it in the text environment."""

import time
from dataclasses import dataclass, replace
from typing import Any

import multiwoz_gym
from multiwoz_agents.end_to_end.runs import EndToEndRun
from multiwoz_agents.end_to_end.settings import EndToEndSettings
from multiwoz_agents.experiments.conditions import Scoring
from multiwoz_agents.experiments.fingerprints import fingerprint
from multiwoz_agents.experiments.jobs import Job, Result, Workspace
from multiwoz_agents.text_agents import load_text_agent
from multiwoz_gym.evaluation.estimates import Scores, packed


@dataclass(frozen=True)
class EndToEndJob(Job):
    """Its `agent` names a text agent, which is loaded unless there are `stages` to train."""

    stages: tuple[EndToEndSettings, ...] = ()
    """Runs, of which each goes on from the one before. Jobs that begin alike share those runs."""

    def recipe(self) -> dict[str, Any]:
        return super().recipe() | {"stages": _recipes(self.stages)}

    def carry_out(self, workspace: Workspace) -> Result:
        result: Result = {"recipe": self.recipe()}
        source = str(self.agent)
        if self.stages:
            run = _trained(self.stages, workspace)
            kept = "parameters", "dialogues", "cpu_seconds", "held_out_loss"
            result["training"] = {"run": run.folder.name} | {k: run.record()[k] for k in kept}
            source = str(run.folder)
        return result | {"scores": [_scores(source, scoring) for scoring in self.scorings]}


def _recipes(stages: tuple[EndToEndSettings, ...]) -> list[dict[str, Any]]:
    files = "demos", "teacher"
    return [s.to_dict() | {name: fingerprint(getattr(s, name)) for name in files} for s in stages]


def _trained(stages: tuple[EndToEndSettings, ...], workspace: Workspace) -> EndToEndRun:
    from multiwoz_agents.end_to_end.training import resume_end_to_end, train_end_to_end

    *earlier, settings = stages
    if earlier:
        settings = replace(settings, model=str(_trained((*earlier,), workspace).folder))
    run = EndToEndRun(workspace.folder_of(settings.run_name, _recipes(stages)))
    with workspace.lock(run.folder):
        if run.started:
            resume_end_to_end(run.folder, demos=settings.demos)
        else:
            train_end_to_end(replace(settings, out=run.folder))
    return run


def _scores(source: str, scoring: Scoring) -> Scores:
    agent = load_text_agent(source)
    # A first dialogue compiles the engine, which is no part of a turn's time.
    multiwoz_gym.evaluate_text(agent, 1, suite="dev")
    began = time.process_time()
    report = multiwoz_gym.evaluate_text(
        agent, scoring.dialogues, suite=scoring.suite, user=scoring.user
    )
    seconds, turns = time.process_time() - began, [row["turns"] for row in report.rows]
    successful = [row["turns"] for row in report.rows if row["success"]]
    return {
        "conditions": {"env": scoring.env, "suite": scoring.suite, "user": scoring.user},
        **report.summary,
        **packed(
            {metric: [row[metric] for row in report.rows] for metric in ("served", "success")}
        ),
        "successful_turns": sum(successful) / len(successful) if successful else None,
        "seconds_a_turn": seconds / sum(turns),
    }
