"""Where a world can add rules of its own. Only Cambridge does: ConvLab's user and its scores."""

from multiwoz_gym.engines.compiled.jit import replaceable_rule
from multiwoz_gym.engines.compiled.layout import Record


@replaceable_rule
def start_other_user(dialogue: Record) -> None:
    """Give the goal to a user that is not the corpus user."""


@replaceable_rule
def other_user_speaks(dialogue: Record, tables: Record, goes_on: bool) -> None:
    """Let that user reply, or say goodbye unless the dialogue goes on."""


@replaceable_rule
def as_tracked_in_v0(dialogue: Record, tables: Record, act: Record) -> int:
    """The value that the tracker stores for an act."""
    return act.value


@replaceable_rule
def start_scores(dialogue: Record) -> None:
    """Forget what the scores beside `served` have noted."""


@replaceable_rule
def note_for_scores(dialogue: Record, tables: Record) -> None:
    """Note the system's turn for those scores."""


@replaceable_rule
def write_scores(dialogue: Record, tables: Record, status: Record) -> None:
    """Write those scores of a dialogue that has ended."""


@replaceable_rule
def prefetch_own_fields(dialogue: Record) -> None:
    """Ask the processor for what every turn reads of the world's own fields."""
