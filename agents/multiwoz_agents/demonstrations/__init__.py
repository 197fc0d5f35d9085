"""Demonstrations to clone: a human corpus as arrays, or the recorded play of an agent."""

import zipfile
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

import multiwoz_gym
from multiwoz_agents.demonstrations import corpus
from multiwoz_agents.episodes import play_episodes
from multiwoz_agents.loading import is_built_in, load
from multiwoz_agents.scripted import RulesAgent
from multiwoz_gym import ACTS_HASH, DOMAINS, SYSTEM_ACTS, USER_ACTS, Act, Agent, InputError
from multiwoz_gym.cambridge.spaces import FEATURES, USER_BITS
from multiwoz_gym.engines.options import checked_options
from multiwoz_gym.files import Arrays, cached_arrays, sha256
from multiwoz_gym.worlds import load_world

SCRIPTED_SOURCE = "scripted"
SCRIPTED_DIALOGUES = 1000
TOP_UP_DIALOGUES = 100
# A domain that users raise in fewer dialogues than this is only there as stray labels.
RARE_DOMAIN_SHARE = 0.005
# Raise this when a corpus would be vectorised differently.
_CACHE_VERSION = 1

Split = TypeVar("Split")


@dataclass(frozen=True, eq=False)
class Demonstrations:
    """A row for each system turn. A dialogue's rows are adjacent and in order."""

    observations: NDArray[np.uint8 | np.float32]
    """What the system saw, as the environment gives it."""
    legal: NDArray[np.bool_]
    """The acts that the mask allowed."""
    actions: NDArray[np.uint8]
    """The acts as demonstrated. Humans say some that `legal` forbids."""
    dialogue: NDArray[np.int32]
    """The number of each row's dialogue, counted from 0."""

    def __len__(self) -> int:
        return len(self.dialogue)

    @property
    def dialogue_count(self) -> int:
        """The number of dialogues."""
        return int(self.dialogue[-1]) + 1 if len(self) else 0

    def select(self, rows: NDArray[np.bool_]) -> "Demonstrations":
        """Return some rows, with their dialogues numbered afresh.

        :param rows: For each row, whether to keep it.
        """
        numbers = np.unique(self.dialogue[rows], return_inverse=True)[1].astype(np.int32)
        return Demonstrations(
            self.observations[rows], self.legal[rows], self.actions[rows], numbers
        )

    def within(self, domains: Collection[str]) -> "Demonstrations":
        """Return the dialogues in which neither speaker touches any other domain.

        :param domains: The domains that are allowed.
        """
        others = set(DOMAINS) - set(domains)
        bits = [bit.domain in others and bit.section != "matches" for bit in FEATURES]
        acts = [act.domain in others for act in SYSTEM_ACTS]
        strays = self.observations[:, bits].any(axis=1) | self.actions[:, acts].any(axis=1)
        return self.select(~np.isin(self.dialogue, self.dialogue[strays]))

    def __add__(self, other: "Demonstrations") -> "Demonstrations":
        return Demonstrations(
            np.concatenate([self.observations, other.observations]),
            np.concatenate([self.legal, other.legal]),
            np.concatenate([self.actions, other.actions]),
            np.concatenate([self.dialogue, other.dialogue + self.dialogue_count]),
        )


class Splits(NamedTuple):
    """Demonstrations to learn from, to tune on and to score on, and what to tell the user."""

    train: Demonstrations
    """The turns to clone."""
    tuning: Demonstrations
    """Turns that are held out, for the curve."""
    test: Demonstrations | None
    """The corpus's `test` split, if it has one."""
    notes: list[str]
    """Sentences that say where the demonstrations came from."""


def is_corpus(source: str | Path) -> bool:
    """Tell whether a source of demonstrations is a corpus rather than an agent."""
    name, path = str(source).strip().lower(), Path(source).expanduser()
    if name in (corpus.HUB_NAME, SCRIPTED_SOURCE) or is_built_in(source):
        return name == corpus.HUB_NAME
    if path.suffix.lower() in (".safetensors", ".mdl"):
        return False
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return "policy.pth" not in archive.namelist()
    return path.is_file() or path.suffix.lower() in (".json", ".zip")


def load_demonstrations(
    source: str | Path,
    train_split: str | None = None,
    seed: int = 0,
    *,
    dialogues: int = SCRIPTED_DIALOGUES,
    env_options: Mapping[str, Any] | None = None,
) -> Splits:
    """Read a corpus, or record an agent, and set a part aside for tuning.

    :param source: `scripted`, `multiwoz21`, the path of a corpus, or any agent that `load` takes.
        `scripted` is `rules` in Cambridge, and elsewhere `serving`, or `threshold` under noise.
    :param train_split: The corpus's split to learn from. `train`, the default, is tuned on
        `validation`. Any other split gives up every tenth dialogue for tuning.
    :param seed: Picks the dialogues that are recorded, and nothing else.
    :param dialogues: How many dialogues of an agent to record.
    :param env_options: The options of the environment in which an agent is recorded. A corpus
        keeps only the dialogues that stay within the domains of its `domains` or `goals`.
    """
    env_options = env_options or {}
    world = load_world(env_options.get("world"))
    if is_corpus(source):
        if not world.is_cambridge:
            raise InputError(
                f"A human corpus such as {source} is about Cambridge, and can't teach "
                f"{world.name}. Leave the demos out, or name an agent."
            )
        return _corpus_splits(source, train_split, seed, _domains_of(env_options))
    is_script = str(source).strip().lower() == SCRIPTED_SOURCE
    script = "rules"
    if not world.is_cambridge:
        script = "threshold" if checked_options(**env_options).error_rate else "serving"
    agent = load(script if is_script else source, world)
    if train_split is not None:
        raise InputError("An agent's demonstrations have no splits. Name a corpus, or no split.")
    train, tuning = _hold_out_a_tenth(record(agent, dialogues, seed, **env_options))
    note = (
        f"Demonstrations: {train.dialogue_count} dialogues of the "
        + (f"scripted agent `{script}`" if is_script else f"agent `{source}`")
        + ", not of humans. The demos `multiwoz21` are the human corpus" * world.is_cambridge
        + "."
    )
    return Splits(train, tuning, None, [note])


def _domains_of(env_options: Mapping[str, Any]) -> list[str]:
    given = {name: env_options[name] for name in {"env_id", "domains", "goals"} & set(env_options)}
    options = checked_options(**given)
    wanted = {domain for goal in options.goals for domain in goal} or options.domains
    return [domain for domain in DOMAINS if domain in wanted]


def _corpus_splits(
    source: str | Path, train_split: str | None, seed: int, domains: list[str]
) -> Splits:
    splits = {name: split.within(domains) for name, split in corpus_vectors(source).items()}
    name = (train_split or "train").strip().lower()
    train = choose_split(splits, name, source, option="train_split")
    about = "" if len(domains) == len(DOMAINS) else f" that keep to {', '.join(domains)}"
    if not train:
        raise InputError(f"The `{name}` split has no dialogues{about}. Use scripted ones instead.")
    if name == "train" and splits.get("validation"):
        tuning, tuned_on = splits["validation"], "the `validation` split"
    else:
        train, tuning = _hold_out_a_tenth(train)
        tuned_on = "every tenth dialogue, held out"
    notes = [
        f"Demonstrations: {train.dialogue_count} human dialogues of the `{name}` split{about}; "
        f"for tuning, {tuned_on} ({tuning.dialogue_count})."
    ]
    if lacking := [domain for domain in lacking_domains(train) if domain in domains]:
        train += record(RulesAgent(), TOP_UP_DIALOGUES, seed, domains=lacking)
        notes.append(
            f"The split lacks {', '.join(lacking)}, which users ask about, so "
            f"{TOP_UP_DIALOGUES} scripted dialogues about those domains alone were added."
        )
    return Splits(train, tuning, None if name == "test" else splits.get("test") or None, notes)


def check_train_split(train_split: str | None) -> None:
    """Refuse to learn from the split on which agents are scored."""
    if (train_split or "").strip().lower() == "test":
        raise InputError("The `test` split is kept for scores. Learn from `train` or `validation`.")


def choose_split(splits: Mapping[str, Split], name: str, source: str | Path, option: str) -> Split:
    """Return one split, or raise an error that lists those there are.

    :param option: How the error names the option that chooses a split.
    """
    name = name.strip().lower()
    if name not in splits:
        raise InputError(
            f"The corpus {source} has no `{name}` split. "
            f"Choose one with {option}: it has {', '.join(splits)}."
        )
    return splits[name]


def record(agent: Agent, dialogues: int, seed: int = 0, **options: Any) -> Demonstrations:
    """Return an agent's play as demonstrations.

    :param agent: The agent to record.
    :param dialogues: How many dialogues it plays.
    :param seed: Picks the dialogues, none of which are in the `dev` or `test` suite.
    :param options: The environment's options, such as `error_rate` or `domains`.
    """
    episodes = list(play_episodes(agent, dialogues, seed, **options))
    lengths = [len(episode.actions) for episode in episodes]
    return Demonstrations(
        observations=np.concatenate([episode.observations[:-1] for episode in episodes]),
        legal=np.concatenate([episode.legal[:-1] for episode in episodes]),
        actions=np.concatenate([episode.actions for episode in episodes]),
        dialogue=np.repeat(np.arange(dialogues, dtype=np.int32), lengths),
    )


def lacking_domains(demonstrations: Demonstrations) -> list[str]:
    """Return the domains that users all but never raise."""
    user_bits = demonstrations.observations[:, USER_BITS]
    lacking = []
    for domain in DOMAINS:
        raised = user_bits[:, [act.domain == domain for act in USER_ACTS]].any(axis=1)
        dialogues = len(np.unique(demonstrations.dialogue[raised]))
        if dialogues < RARE_DOMAIN_SHARE * demonstrations.dialogue_count:
            lacking.append(domain)
    return lacking


def vectorise(dialogues: list[corpus.CorpusDialogue]) -> Demonstrations:
    """Return a row for each system turn, exactly as ConvLab's policy loader makes it."""
    vectorizer, rows = multiwoz_gym.Vectorizer(), []
    for number, dialogue in enumerate(dialogues):
        turns = dialogue["turns"]
        said: list[Act] = []
        for user, system in zip(turns[::2], turns[1::2], strict=False):
            booked = [domain for domain, bookings in system["booked"].items() if bookings]
            observation, legal = vectorizer.observe(
                user["state"], corpus.turn_acts(user), said, booked, final=system is turns[-1]
            )
            said = corpus.turn_acts(system)
            action = multiwoz_gym.acts_to_action(said, strict=False).astype(np.uint8)
            rows.append((observation.astype(np.uint8), legal, action, np.int32(number)))
    return Demonstrations(*map(np.array, zip(*rows, strict=True)))


def corpus_vectors(source: str | Path) -> dict[str, Demonstrations]:
    """Return every split of a corpus, vectorised once and then read from the user's cache.

    :param source: `multiwoz21`, or the path of a corpus.
    """
    path = corpus.locate(source)
    name = f"corpora/{sha256(path)[:32]}-{ACTS_HASH[:8]}-{_CACHE_VERSION}"
    arrays = cached_arrays(name, lambda: _corpus_arrays(path))
    return {
        str(split): Demonstrations(*(arrays[f"{index}.{f.name}"] for f in fields(Demonstrations)))
        for index, split in enumerate(arrays["splits"])
    }


def _corpus_arrays(path: Path) -> Arrays:
    with corpus.collector_paused():
        splits = {name: vectorise(split) for name, split in corpus.read_corpus(path).items()}
    return {"splits": list(splits)} | {
        f"{index}.{field}": array
        for index, split in enumerate(splits.values())
        for field, array in vars(split).items()
    }


def _hold_out_a_tenth(demonstrations: Demonstrations) -> tuple[Demonstrations, Demonstrations]:
    if demonstrations.dialogue_count < 2:
        raise InputError(
            "The split has one dialogue, and training needs at least two: "
            "one to learn from and one to tune on."
        )
    held_out = demonstrations.dialogue % 10 == 1
    return demonstrations.select(~held_out), demonstrations.select(held_out)
