"""A section of the results: the rows that it runs, what they show, and their tables."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar
from urllib.parse import quote

from multiwoz_agents.experiments.results_page.figures import Lines
from multiwoz_agents.experiments.results_page.protocol import Protocol, TableRow
from multiwoz_agents.experiments.results_page.tables import Measured, measure


@dataclass(frozen=True)
class Section(ABC):
    """One experiment. To add one, write a subclass and list it in `page.py`.

    `Page` writes the title on both pages, the link between them, and notes on missing rows.
    """

    name: ClassVar[str]
    """What picks the section on the command line, and the folder of its results."""
    title: ClassVar[str]
    """Its heading on both pages."""
    optional: ClassVar[bool] = False
    """Whether it takes so long that it runs only when it is asked for by name."""
    protocol: Protocol
    """The inputs, the sizes and the workspace."""
    page: Path
    """The first page's file. The page of tables lies beside it."""

    @abstractmethod
    def rows(self) -> list[TableRow]:
        """Return the agents to train and score."""

    @abstractmethod
    def findings(self, rows: list[Measured]) -> Iterator[str]:
        """Yield a few blocks of Markdown for the first page. An empty block is dropped.

        Compute whatever the results could contradict, as `findings.contrast` does.

        :param rows: What `measured` returned. Any of them may lack results.
        """

    @abstractmethod
    def details(self, rows: list[Measured]) -> Iterator[str]:
        """Yield the set-up and the full tables, as blocks of Markdown for the page of tables.

        :param rows: What `measured` returned. Any of them may lack results.
        """

    def measured(self) -> list[Measured]:
        """Return the rows with their stored results."""
        return [measure(self.protocol.workspace, row) for row in self.rows()]

    def picture(
        self, draw: Callable[[Lines, Path], None], rows: Sequence[Measured], name: str, caption: str
    ) -> str:
        """Draw a picture into the results' folder, and return the Markdown that shows it.

        :param draw: A function of `figures`.
        :param rows: The rows, each of which becomes a line.
        :param name: The picture's file name.
        :param caption: The text under it.
        """
        if not (lines := {row.label: row.results for row in rows if row.results}):
            return ""
        draw(lines, path := self.protocol.workspace.results / name)
        return f"![{caption}]({self.link(path)})\n\n{caption}"

    def link(self, path: Path) -> str:
        """Return the address of a file as the page sees it.

        :param path: The file or folder.
        """
        return quote(Path(os.path.relpath(path, self.page.parent)).as_posix())
