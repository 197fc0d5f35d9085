"""The progress bars of a run."""

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn


def progress_bars(console: Console) -> Progress:
    """Return bars that also show the time taken, and nothing on a quiet console."""
    columns = *Progress.get_default_columns(), TimeElapsedColumn()
    return Progress(*columns, console=console, disable=console.quiet)
