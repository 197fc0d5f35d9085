"""Whole runs: `train_end_to_end` and `resume_end_to_end` lead from settings to a trained model."""

import hashlib
import json
import logging
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import torch
from rich.progress import Progress

from multiwoz_agents.demonstrations import check_train_split, choose_split, corpus
from multiwoz_agents.end_to_end.cloning import fine_tune, loss_per_turn
from multiwoz_agents.end_to_end.human_dialogues import written_dialogue
from multiwoz_agents.end_to_end.language_model import LanguageModel
from multiwoz_agents.end_to_end.methods import METHODS, decision_transformer
from multiwoz_agents.end_to_end.notation import WrittenDialogue, plain
from multiwoz_agents.end_to_end.runs import EndToEndRun
from multiwoz_agents.end_to_end.settings import SMALL, EndToEndSettings
from multiwoz_agents.end_to_end.simulated_dialogues import simulated_dialogues
from multiwoz_agents.end_to_end.small_model import small_model
from multiwoz_agents.loading import load
from multiwoz_agents.outputs import ProgressConsole
from multiwoz_agents.training.devices import checked_device, isolated_torch
from multiwoz_agents.training.progress import progress_bars
from multiwoz_gym import DOMAINS, InputError
from multiwoz_gym.cambridge.database import column_values
from multiwoz_gym.seeds import mix
from multiwoz_gym.text.env import REVISION

_HELD_OUT_SCORED = 100


def train_end_to_end(settings: EndToEndSettings, progress: bool = False) -> Path:
    """Train one of the four systems, and return the run's folder.

    :param settings: What to train, and where to put it.
    :param progress: Whether to report on standard error.
    """
    EndToEndRun.check_out(settings.out)
    settings.check_effects()
    # The inputs are read first, so that a bad one leaves no folder behind.
    with _prepared(settings, progress) as training, EndToEndRun.claim(settings).starting() as run:
        stored = settings.with_defaults().with_absolute_paths().to_dict() | {"out": None}
        run.note(settings=stored, data=training.data_hash, revision=REVISION)
        training.complete(run)
    return run.folder


def resume_end_to_end(
    folder: str | Path, progress: bool = False, *, demos: str | Path | None = None
) -> Path:
    """Finish a run from its last checkpoint, to the weights that it would have had unbroken.

    :param folder: The run's folder, which is also returned.
    :param progress: Whether to report on standard error.
    :param demos: Where the run's corpus is now, if it has moved.
    """
    run = EndToEndRun(folder)
    settings = run.settings()
    settings = replace(settings, demos=str(demos or settings.demos))
    with run.sole_writer():
        if not run.finished:
            with _prepared(settings, progress) as training:
                if training.data_hash != run.record()["data"]:
                    _explain_other_dialogues(run)
                training.complete(run)
    return run.folder


def _explain_other_dialogues(run: EndToEndRun) -> None:
    if run.record().get("revision", 1) == REVISION:
        raise InputError(
            "These are not the dialogues that the run began with: its corpus, its teacher or its "
            "user has changed. Restore that, or start a new run."
        )
    logging.getLogger("multiwoz_gym").warning(
        "The run began on an earlier revision of the text environment, which worded and labelled "
        "dialogues otherwise. It goes on with today's, so make sure that the corpus is the same."
    )


@contextmanager
def _prepared(settings: EndToEndSettings, progress: bool) -> Iterator["_Training"]:
    with (
        isolated_torch(settings.device, settings.threads or torch.get_num_threads()),
        progress_bars(ProgressConsole(stderr=True, quiet=not progress)) as bars,
    ):
        yield _Training(settings, bars)


class _Training:
    """A run is a stage of plain cloning, and then one stage for each iteration of its method."""

    def __init__(self, settings: EndToEndSettings, bars: Progress) -> None:
        self._settings, self._bars, self._clock = settings, bars, time.process_time()
        self._device = checked_device(settings.device)
        check_train_split(settings.train_split)
        teacher = load(settings.teacher) if settings.simulated else None
        splits = corpus.read_corpus(settings.demos)
        records = choose_split(splits, settings.train_split, settings.demos, "train_split")
        human = list(map(written_dialogue, bars.track(records, description="Reading the corpus")))
        self._dialogues, self._held_out = corpus.hold_out_a_tenth(human, position=1)
        if not self._held_out:
            raise InputError("The split has one dialogue, and training needs at least two.")
        self._earlier_seconds = 0.0
        torch.manual_seed(settings.seed)
        self._model = self._first_model()
        if teacher is not None:
            count = settings.simulated
            played = simulated_dialogues(teacher, count, settings.user, settings.seed)
            self._dialogues += bars.track(played, count, description="Simulating dialogues")
        self.data_hash = hashlib.sha256(json.dumps(self._dialogues).encode()).hexdigest()

    def _first_model(self) -> LanguageModel:
        source = self._settings.model
        if source == SMALL:
            texts = [t.context + t.response for each in self._dialogues for t in each.turns]
            columns = [(d, column) for d in DOMAINS for column in ("name", "food", "department")]
            values = [f" {plain(value)}" for each in columns for value in column_values(*each)]
            return small_model(texts + values)
        if (earlier := EndToEndRun(source)).started:
            source = str(earlier.trained_model())
            self._earlier_seconds = earlier.record()["cpu_seconds"]
        return LanguageModel.load(source)

    def complete(self, run: EndToEndRun) -> None:
        settings = self._settings
        iterations = settings.iterations if settings.method == "gpt-critic" else 1
        stages = [("ubar", settings.cloning_epochs)]
        stages += [(settings.method, settings.method_epochs / iterations)] * iterations
        stages = [(method, epochs) for method, epochs in stages if epochs]
        folders = [run.work_folder / f"stage-{number}" for number in range(len(stages))]
        done = sum((folder / "model").is_dir() for folder in folders)
        if done:
            self._model = LanguageModel.load(folders[done - 1] / "model")
        self._model.network.to(self._device)
        for number in range(done, len(stages)):
            self._stage(run, *stages[number], number, folders[number])
        held_out: Sequence[WrittenDialogue] = self._held_out[:_HELD_OUT_SCORED]
        if settings.method == "decision-transformer":
            held_out = decision_transformer(self._model, held_out)
        run.note(
            parameters=self._model.network.num_parameters(),
            dialogues=len(self._dialogues),
            held_out_loss=loss_per_turn(self._model, held_out),
        )
        self._note_time(run)
        (folders[-1] / "model").rename(run.model_folder)
        shutil.rmtree(run.work_folder)

    def _stage(
        self, run: EndToEndRun, method: str, epochs: float, number: int, folder: Path
    ) -> None:
        bar = self._bars.add_task(f"Stage {number + 1}, {method}", total=1)
        settings = replace(self._settings, seed=mix(mix(self._settings.seed) + number) >> 32)
        torch.manual_seed(settings.seed)
        dialogues = METHODS[method](self._model, self._dialogues)

        def on_step(done: float, saving: bool) -> None:
            self._bars.update(bar, completed=done)
            if saving:
                self._note_time(run)
                if not self._bars.console.is_terminal:  # A log file shows no bar until the end.
                    self._bars.console.print(f"Stage {number + 1}, {method}: {done:.0%}")

        fine_tune(self._model, dialogues, epochs, settings, folder, on_step)
        self._model.save(folder / "partial")
        (folder / "partial").rename(folder / "model")

    def _note_time(self, run: EndToEndRun) -> None:
        """The time counts that of the run that this one goes on from."""
        before, self._clock = self._clock, time.process_time()
        so_far = run.record().get("cpu_seconds", self._earlier_seconds)
        run.note(cpu_seconds=round(so_far + self._clock - before, 1))
