"""MultiWOZ dialogue policy learning as a Gymnasium environment. Importing it registers the ids."""

import warnings
from importlib import import_module
from typing import TYPE_CHECKING, Any

from gymnasium.envs.registration import register

from multiwoz_gym.cambridge.ontology import DOMAINS
from multiwoz_gym.cambridge.spaces import (
    ACTION_NAMES,
    ACTS_HASH,
    OBSERVATION_NAMES,
    SYSTEM_ACTS,
    USER_ACTS,
    action_to_acts,
    acts_to_action,
)
from multiwoz_gym.domain.acts import Act, ActName, describe_acts
from multiwoz_gym.domain.goal_files import load_goals
from multiwoz_gym.domain.goals import Goal
from multiwoz_gym.domain.served import ServedJudge
from multiwoz_gym.domain.state import DialogueState
from multiwoz_gym.domain.world import World
from multiwoz_gym.engines.options import ERROR_RATES, TEXT_ENV_ID, EnvOptions
from multiwoz_gym.env import MultiWOZEnv
from multiwoz_gym.errors import InputError
from multiwoz_gym.evaluation.agent import Agent
from multiwoz_gym.evaluation.playing import evaluate
from multiwoz_gym.evaluation.report import Report, compare
from multiwoz_gym.evaluation.transcript import Transcript
from multiwoz_gym.gymnasium_versions import VECTOR_ENTRY_POINT
from multiwoz_gym.parts import Channel, Message, Tracker, User
from multiwoz_gym.summary_actions import SummaryActions
from multiwoz_gym.vector import MultiWOZVectorEnv
from multiwoz_gym.worlds import load_world
from multiwoz_gym.wrappers import UniformInfo

if TYPE_CHECKING:
    from multiwoz_gym.engines.convlab.tracker import RuleTracker
    from multiwoz_gym.engines.convlab.user import AgendaUser
    from multiwoz_gym.engines.convlab.vectorizer import Vectorizer
    from multiwoz_gym.text.env import MultiWOZTextEnv
    from multiwoz_gym.text.evaluation import evaluate_text
    from multiwoz_gym.text.report import TextReport
    from multiwoz_gym.text.rollout import ToolRollout

__all__ = [
    "ACTION_NAMES",
    "ACTS_HASH",
    "DOMAINS",
    "OBSERVATION_NAMES",
    "SYSTEM_ACTS",
    "USER_ACTS",
    "Act",
    "ActName",
    "AgendaUser",
    "Agent",
    "Channel",
    "DialogueState",
    "EnvOptions",
    "Goal",
    "InputError",
    "Message",
    "MultiWOZEnv",
    "MultiWOZTextEnv",
    "MultiWOZVectorEnv",
    "Report",
    "RuleTracker",
    "ServedJudge",
    "SummaryActions",
    "TextReport",
    "ToolRollout",
    "Tracker",
    "Transcript",
    "UniformInfo",
    "User",
    "Vectorizer",
    "World",
    "action_to_acts",
    "acts_to_action",
    "compare",
    "describe_acts",
    "evaluate",
    "evaluate_text",
    "load_goals",
    "load_world",
]

# These load ConvLab, which the compiled engine does without, or Numba, which ConvLab does without.
_LAZY = {
    "AgendaUser": "engines.convlab.user",
    "RuleTracker": "engines.convlab.tracker",
    "Vectorizer": "engines.convlab.vectorizer",
    "MultiWOZTextEnv": "text.env",
    "TextReport": "text.report",
    "ToolRollout": "text.rollout",
    "evaluate_text": "text.evaluation",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"multiwoz_gym.{_LAZY[name]}"), name)


# Gymnasium takes v1 for the successor of v0, but they are two benchmarks.
warnings.filterwarnings("ignore", r".*The environment MultiWOZ(Noisy)?-v0 is out of date")

for _id, _error_rate in ERROR_RATES.items():
    register(
        _id,
        entry_point="multiwoz_gym.env:MultiWOZEnv",
        vector_entry_point=VECTOR_ENTRY_POINT,
        # The environment checks its own input and the order of calls. Gymnasium 1.x's wrappers
        # would hide `action_masks()`, and one of ours on top would stop `make_vec` from working.
        order_enforce=False,
        disable_env_checker=True,
        kwargs={"env_id": _id, "error_rate": _error_rate},
    )
register(
    TEXT_ENV_ID,
    entry_point="multiwoz_gym.text.env:MultiWOZTextEnv",
    order_enforce=False,
    disable_env_checker=True,
)
