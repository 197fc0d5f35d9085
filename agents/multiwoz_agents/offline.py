"""Episodes in the formats of offline RL libraries: Minari and imitation."""

import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from multiwoz_agents import extras
from multiwoz_agents.demonstrations import Demonstrations
from multiwoz_agents.episodes import Episode
from multiwoz_agents.outputs import check_new, check_writable
from multiwoz_agents.runs import write_json
from multiwoz_gym import InputError, World
from multiwoz_gym.worlds import WorldSource, load_world

if TYPE_CHECKING:
    from imitation.data.types import TrajectoryWithRew
    from minari import MinariDataset

_DATASET_ID = re.compile(r"([-\w]{2,}/)*[-\w]+-v\d+")


def demonstrated_episodes(demonstrations: Demonstrations) -> Iterator[Episode]:
    """Return the dialogues of a corpus as episodes.

    Nobody judged them, so every reward is 0. Nothing follows the last system turn,
    so the final observation repeats the one before.

    :param demonstrations: One split of a corpus.
    """
    starts = np.flatnonzero(np.diff(demonstrations.dialogue)) + 1
    for rows in np.split(np.arange(len(demonstrations)), starts):
        with_end = np.append(rows, rows[-1])
        yield Episode(
            observations=demonstrations.observations[with_end],
            legal=demonstrations.legal[with_end],
            actions=demonstrations.actions[rows],
            rewards=np.zeros(len(rows), np.float32),
        )


def to_minari(
    episodes: Iterable[Episode], dataset_id: str, description: str, **options: Any
) -> "MinariDataset":
    """Write a local Minari data set.

    :param episodes: The dialogues, from `play_episodes` or `demonstrated_episodes`.
    :param dataset_id: A new id in Minari's form, such as `multiwoz/rules-v0`.
    :param description: Where the dialogues came from.
    :param options: Those of the environment that the data set recovers, such as `env_id`.
        A `world` and its hash also go into the metadata.
    """
    extras.require("minari")
    import minari
    from minari.data_collector import EpisodeBuffer
    from minari.storage import get_dataset_path

    # Minari makes the folder before it reads the id.
    if not _DATASET_ID.fullmatch(dataset_id):
        raise InputError(f"{dataset_id!r} is no Minari id. Write one like multiwoz/rules-v0.")
    if (folder := get_dataset_path(dataset_id)).exists():
        raise InputError(f"The Minari data set {dataset_id} already exists. Choose another id.")
    check_writable(folder)
    if not (world := load_world(options.pop("world", None))).is_cambridge:
        options |= {"world": world.source, "env_id": options.get("env_id") or "MultiWOZ-v1"}
        if not world.source:
            raise InputError("Minari can store only a world's path. Write it out with save_world.")
    # Minari stores the options as JSON.
    options = {
        name: str(v) if isinstance(v, Path) else v for name, v in options.items() if v is not None
    }
    if not isinstance(options.get("user", ""), str):
        raise InputError("Minari can't store a user of your own. Export for imitation instead.")
    env = gym.make(options.pop("env_id", "MultiWOZ-v0"), **options)
    buffers = [
        EpisodeBuffer(
            observations=list(episode.observations.astype(np.float32)),
            actions=list(episode.actions.astype(np.int8)),
            rewards=episode.rewards.tolist(),
            terminations=[False] * (len(episode.actions) - 1) + [True],
            truncations=[False] * len(episode.actions),
            infos={"legal_acts": episode.legal},
        )
        for episode in episodes
    ]
    with warnings.catch_warnings():
        # These are for whoever publishes the data set to fill in.
        warnings.filterwarnings("ignore", "`(code_permalink|author|author_email)` is set to None")
        dataset = minari.create_dataset_from_buffers(
            dataset_id,
            buffers,
            env=env,
            eval_env=env,
            algorithm_name=description,
            description=f"MultiWOZ dialogues at the level of acts: {description}.",
        )
    if not world.is_cambridge:
        dataset.storage.update_metadata(_world_record(world))
    return dataset


def _world_record(world: World) -> dict[str, Any]:
    return {
        "world": world.name,
        "world_hash": world.hash,
        "action_names": world.action_names,
        "observation_names": world.observation_names,
    }


def to_trajectories(episodes: Iterable[Episode]) -> "list[TrajectoryWithRew]":
    """Return trajectories for `imitation`. Each step's info holds its `legal_acts`.

    :param episodes: The dialogues, from `play_episodes` or `demonstrated_episodes`.
    """
    extras.require("train")
    from imitation.data.types import TrajectoryWithRew

    return [
        TrajectoryWithRew(
            obs=episode.observations.astype(np.float32),
            # The log-probability of a Bernoulli takes no integers.
            acts=episode.actions.astype(np.float32),
            infos=np.array([{"legal_acts": legal.tolist()} for legal in episode.legal[:-1]]),
            terminal=True,
            rews=episode.rewards,
        )
        for episode in episodes
    ]


def save_trajectories(episodes: Iterable[Episode], folder: Path, world: WorldSource = None) -> None:
    """Write a folder that `imitation.data.serialize.load` reads.

    :param episodes: The dialogues, from `play_episodes` or `demonstrated_episodes`.
    :param folder: A folder that does not exist yet.
    :param world: The world that they were played in. Any but Cambridge is named in `world.json`.
    """
    check_new(folder)
    trajectories = to_trajectories(episodes)
    from imitation.data import serialize

    serialize.save(folder, trajectories)
    if not (world := load_world(world)).is_cambridge:
        write_json(folder / "world.json", _world_record(world))
