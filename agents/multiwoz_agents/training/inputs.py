"""The files that a run reads: their hashes, and noticing when one has changed or moved."""

from collections.abc import Mapping
from pathlib import Path

from multiwoz_agents.demonstrations import corpus, is_corpus
from multiwoz_agents.runs import Run
from multiwoz_agents.settings import FILE_SETTINGS, TrainSettings
from multiwoz_gym import InputError, load_world
from multiwoz_gym.files import sha256


def input_hashes(settings: TrainSettings) -> dict[str, str]:
    """Return the SHA-256 of each file that the run reads, or its world's hash, by its setting."""
    settings = settings.with_absolute_paths()
    sources = {name: getattr(settings, name) for name in FILE_SETTINGS}
    del sources["demos"], sources["world"]
    if settings.uses_demonstrations:
        downloaded = is_corpus(settings.demos) and not Path(settings.demos).is_absolute()
        sources["demos"] = corpus.locate(settings.demos) if downloaded else settings.demos
    paths = {name: Path(source) for name, source in sources.items() if source}
    files = {name: Run(p).last_checkpoint if p.is_dir() else p for name, p in paths.items()}
    hashes = {
        name: sha256(file) for name, file in files.items() if file.is_absolute() and file.is_file()
    }
    return hashes if settings.in_cambridge else hashes | {"world": load_world(settings.world).hash}


def check_unchanged(settings: TrainSettings, began_with: Mapping[str, str]) -> None:
    """Refuse to go on with other inputs than those with which a run began.

    :param began_with: The hashes that the run stored. The first release stored none.
    """
    hashes = input_hashes(settings)
    for name, stored in began_with.items():
        if hashes.get(name) != stored:
            problem = "differs from the one" if name in hashes else "is no longer the file"
            kept = " (the run has a copy in its folder world/)" * (name == "world")
            raise InputError(
                f"{getattr(settings, name)} {problem} that the run began with. "
                f"Give the original as {name} when you resume{kept}, or start a new run."
            )
