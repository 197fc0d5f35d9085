"""`multiwoz-gym export`: an agent's dialogues, or a corpus, for offline RL or fine-tuning."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal

import tyro

import multiwoz_agents
from multiwoz_agents import offline
from multiwoz_agents.cli.evaluate_text import TextAgentOptions
from multiwoz_agents.demonstrations import choose_split, corpus_vectors
from multiwoz_agents.episodes import play_episodes
from multiwoz_agents.outputs import check_new
from multiwoz_agents.settings import EnvironmentSettings
from multiwoz_agents.trained_in import where_trained
from multiwoz_gym import InputError, load_world
from multiwoz_gym.engines.options import TEXT_ENV_ID


@dataclass(frozen=True, kw_only=True)
class Export(TextAgentOptions, EnvironmentSettings):
    """Write an agent's dialogues, or a split of a corpus, for Minari or imitation, or as chats."""

    format: tyro.conf.Positional[Literal["minari", "imitation", "chats"]]
    """Who is to read the dialogues."""
    destination: Annotated[str, tyro.conf.Positional, tyro.conf.arg(metavar="DESTINATION")]
    """For Minari a data set's id, such as multiwoz/rules-v0. For imitation a new folder.
    For chats a new .jsonl file."""
    agent: str | None = None
    """Record this agent: a built-in name, a run's folder, a checkpoint or module:factory.
    For chats a text agent, as `evaluate` takes it; by default `script`."""
    dialogues: int = 1000
    """How many dialogues the agent plays."""
    seed: int = 0
    """Picks the agent's dialogues, which are never those of the dev or test suite."""
    demos: str | None = None
    """Export this corpus instead: multiwoz21, or a file in ConvLab's unified format."""
    split: str = "train"
    """The corpus's split."""


def main(argv: list[str]) -> None:
    export = tyro.cli(Export, args=argv, prog="multiwoz-gym export")
    if export.format == "chats":
        _export_chats(export)
        return
    _refuse_changes(export, _names(TextAgentOptions), "chats")
    options: dict[str, Any] = {}
    if export.agent is not None and export.demos is None:
        _refuse_changes(export, ("split",), "--demos")
        agent = multiwoz_agents.load(export.agent, export.world)
        options = where_trained(export, [agent]).options()
        episodes = play_episodes(agent, export.dialogues, export.seed, **options)
        count, origin = export.dialogues, f"played by {export.agent} in {options['env_id']}"
        if not (world := load_world(options.get("world"))).is_cambridge:
            origin += f", the world {world.name} ({world.hash})"
    elif export.demos is not None and export.agent is None:
        _refuse_changes(export, ("dialogues", "seed", *_names(EnvironmentSettings)), "--agent")
        split = choose_split(corpus_vectors(export.demos), export.split, export.demos, "--split")
        episodes = offline.demonstrated_episodes(split)
        count, origin = split.dialogue_count, f"from the human corpus's {export.split} split"
    else:
        raise InputError("Say what to export, with either --agent or --demos.")

    if export.format == "minari":
        offline.to_minari(episodes, export.destination, origin, **options)
        reader = "minari.load_dataset"
    else:
        offline.save_trajectories(episodes, Path(export.destination), options.get("world"))
        reader = "imitation.data.serialize.load"
    print(f"Wrote {count} dialogues {origin}. Read them with {reader}({export.destination!r}).")


def _export_chats(export: Export) -> None:
    from multiwoz_agents.text_agents.export import export_chats, needed_length

    unused = (
        "error_rate",
        "goals",
        "demos",
        "split",
        *(["env"] if export.env != TEXT_ENV_ID else []),
    )
    _refuse_changes(export, unused, "minari or imitation")
    check_new(Path(export.destination))
    agent = export.text_agent(export.agent or "script")
    served = export_chats(
        agent,
        export.destination,
        export.dialogues,
        seed=export.seed,
        world=export.world,
        user=export.user,
        domains=export.domains or None,
        same_agent=export.same_agent,
    )
    print(
        f"Wrote {export.dialogues} chats, in {served} of which the user was served. "
        f"Read them with datasets.load_dataset('json', data_files={export.destination!r}).\n"
        f"With the tools' schemas, the longest takes up to about "
        f"{needed_length(export.destination):,} tokens. Give TRL's SFTConfig a max_length of that "
        "or None: at its default of 1,024 it sees nothing but the schemas."
    )


def _names(options: type) -> tuple[str, ...]:
    return tuple(field.name for field in fields(options))


def _refuse_changes(export: Export, names: tuple[str, ...], needed: str) -> None:
    for name in names:
        if getattr(export, name) != getattr(Export, name):
            raise InputError(f"--{name.replace('_', '-')} only applies with {needed}: drop it.")
