"""`multiwoz-gym export`: an agent's dialogues, or a corpus, for offline RL or fine-tuning."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Literal

import tyro

import multiwoz_agents
from multiwoz_agents import offline
from multiwoz_agents.cli.evaluate_text import TextAgentOptions
from multiwoz_agents.demonstrations import choose_split, corpus_vectors
from multiwoz_agents.episodes import play_episodes
from multiwoz_agents.outputs import check_new
from multiwoz_gym import InputError
from multiwoz_gym.engines.options import TEXT_ENV_ID


@dataclass(frozen=True)
class Export(TextAgentOptions):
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
    env: str | None = None
    """The environment that the agent plays. Default: MultiWOZ-v0."""
    user: str | None = None
    """On MultiWOZ-v1, which user it plays with: corpus, agenda, both, or a fitted user's file."""
    error_rate: float | None = None
    """The share of the user's acts that the agent mishears. Default: the environment's."""
    demos: str | None = None
    """Export this corpus instead: multiwoz21, or a file in ConvLab's unified format."""
    split: str = "train"
    """The corpus's split."""
    domains: tuple[str, ...] = ()
    """For chats, limit the goals to these domains."""


def main(argv: list[str]) -> None:
    """Run the command.

    :param argv: The arguments after its name.
    """
    export = tyro.cli(Export, args=argv, prog="multiwoz-gym export")
    if export.format == "chats":
        _export_chats(export)
        return
    _refuse_changes(export, ("domains", *(each.name for each in fields(TextAgentOptions))), "chats")
    given = {"env_id": export.env, "user": export.user, "error_rate": export.error_rate}
    options = {name: value for name, value in given.items() if value is not None}
    if export.agent is not None and export.demos is None:
        _refuse_changes(export, ("split",), "--demos")
        agent = multiwoz_agents.load(export.agent)
        episodes = play_episodes(agent, export.dialogues, export.seed, **options)
        count, origin = export.dialogues, f"played by {export.agent}"
    elif export.demos is not None and export.agent is None:
        _refuse_changes(export, ("dialogues", "seed", "env", "user", "error_rate"), "--agent")
        split = choose_split(corpus_vectors(export.demos), export.split, export.demos, "--split")
        episodes = offline.demonstrated_episodes(split)
        count, origin = split.dialogue_count, f"from the human corpus's {export.split} split"
    else:
        raise InputError("Say what to export, with either --agent or --demos.")

    if export.format == "minari":
        offline.to_minari(episodes, export.destination, origin, **options)
        reader = "minari.load_dataset"
    else:
        offline.save_trajectories(episodes, Path(export.destination))
        reader = "imitation.data.serialize.load"
    print(f"Wrote {count} dialogues {origin}. Read them with {reader}({export.destination!r}).")


def _export_chats(export: Export) -> None:
    from multiwoz_agents.text_agents.export import export_chats, needed_length

    unused = ("error_rate", "demos", "split", *(["env"] if export.env != TEXT_ENV_ID else []))
    _refuse_changes(export, unused, "minari or imitation")
    check_new(Path(export.destination))
    agent = export.text_agent(export.agent or "script")
    served = export_chats(
        agent,
        export.destination,
        export.dialogues,
        seed=export.seed,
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


def _refuse_changes(export: Export, names: tuple[str, ...], needed: str) -> None:
    for name in names:
        if getattr(export, name) != getattr(Export, name):
            raise InputError(f"--{name.replace('_', '-')} only applies with {needed}: drop it.")
