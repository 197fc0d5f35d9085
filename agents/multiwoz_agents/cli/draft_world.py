"""`multiwoz-gym draft-world`: the world file that a bare table stands for."""

import os
from dataclasses import dataclass
from pathlib import Path

import tyro

from multiwoz_agents.outputs import check_new
from multiwoz_gym import InputError, load_world
from multiwoz_gym.worlds.drafting import draft_text
from multiwoz_gym.worlds.tables import read_file, read_table


@dataclass(frozen=True)
class DraftWorld:
    """Write the world file that a bare table stands for, with comments, for you to edit."""

    table: tyro.conf.Positional[Path]
    """A CSV file with a row of titles, and then a row for each thing that users look for."""
    out: Path | None = None
    """A new .toml file. Default: beside the table, and named after it."""
    encoding: str = ""
    """The table's encoding, such as cp1252, if it is neither UTF-8 nor UTF-16."""


def main(argv: list[str]) -> None:
    draft = tyro.cli(DraftWorld, args=argv, prog="multiwoz-gym draft-world")
    table = read_table(draft.table, read_file(draft.table), draft.encoding)
    out = draft.out or draft.table.with_suffix(".toml")
    if out.suffix.lower() != ".toml":
        raise InputError(f"A world file's name ends in .toml, but --out is {out}.")
    try:
        check_new(out)
    except InputError as error:
        raise InputError(f"{error} --out names the file to write.") from None
    rows = os.path.relpath(draft.table.parent.resolve() / draft.table.name, out.parent.resolve())
    text = draft_text(table, Path(rows).as_posix(), draft.encoding).encode()
    out.parent.mkdir(parents=True, exist_ok=True)
    with out.open("xb") as file:
        file.write(text)
    print(f"Wrote {out}. Check the role of each column there, and then give it as --world.")
    # A fault in the table is told now. The file stays, since the mend may be a line in it.
    load_world(out)
