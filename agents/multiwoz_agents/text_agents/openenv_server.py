"""`MultiWOZText-v1` as an OpenEnv server."""

import copy
import json
import logging
import uuid
from collections.abc import Callable, Collection
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from fastapi.responses import JSONResponse
from openenv.core.env_server import Action, Environment, Observation, State, create_fastapi_app
from openenv.core.env_server.types import EnvironmentMetadata
from pydantic import Field, model_validator

from multiwoz_gym import InputError, MultiWOZTextEnv
from multiwoz_gym.engines.options import TEXT_ENV_ID
from multiwoz_gym.text.env import REVISION


class TextAction(Action):
    """Words for the user, or a tool call as JSON."""

    text: str = Field(description='Words, or a call: {"name": "...", "arguments": {...}}')

    @model_validator(mode="before")
    @classmethod
    def _take_a_bare_call(cls, action: Any) -> Any:
        """Trainers such as verifiers send a reply that is a JSON object as the action itself."""
        is_call = isinstance(action, dict) and "name" in action and "text" not in action
        return {"text": json.dumps(action)} if is_call else action


class TextObservation(Observation):
    """The user's words or a tool's result. A trainer may show all of it to the model."""

    text: str
    role: str = Field(description="Who answered: user or tool")
    instructions: str | None = Field(None, description="After a reset, the system prompt")
    tools: list[dict[str, Any]] | None = Field(None, description="After a reset, their schemas")
    served: bool | None = Field(None, description="At the end, whether the user was served")
    domain_rewards: dict[str, float] | None = Field(
        None, description="At the end, 1 or 0 for each domain that the user spoke of"
    )


class Session(Environment):
    """One client's dialogues. It passes on no seed and no acts, since they give the goal away."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, prototype: MultiWOZTextEnv) -> None:
        super().__init__()
        self._prototype, self._env = prototype, prototype
        self._state, self._is_playing = State(), False
        self._raised: set[str] = set()

    def reset(self, seed: Any = None, episode_id: str | None = None, **options: Any) -> Any:
        """Start the dialogue that `reset` would in process, given a `seed` or a `dialogue_seed`."""
        if unknown := options.keys() - {"dialogue_seed"}:
            raise InputError(f"reset takes a seed or a dialogue_seed, and no {min(unknown)!r}.")
        state = State(episode_id=episode_id or uuid.uuid4().hex)
        if self._env is self._prototype:
            self._env = copy.deepcopy(self._prototype)
        text, info = _discreetly(self._env.reset, seed=seed, options=options)
        self._state, self._is_playing = state, True
        self._raised = {act[1] for act in info["user_acts"]}
        return TextObservation(text=text, **{k: info[k] for k in ("role", "instructions", "tools")})

    def step(self, action: Any, timeout_s: float | None = None, **options: Any) -> Any:
        """Call a tool or speak to the user."""
        if not self._is_playing:
            raise InputError("No dialogue is in play on this WebSocket connection. Reset first.")
        text, reward, done, _, info = _discreetly(self._env.step, action.text)
        self._state.step_count, self._is_playing = self._state.step_count + 1, not done
        self._raised |= {act[1] for act in info["user_acts"]}
        observation = TextObservation(text=text, role=info["role"], reward=reward, done=done)
        if done:
            rewards = {d: own for d, own in info["domain_rewards"].items() if d in self._raised}
            observation.served, observation.domain_rewards = info["is_success"], rewards
        return observation

    # With these, all sessions run on the event loop's thread. Worlds fill their caches unlocked.
    async def reset_async(self, seed: Any = None, episode_id: Any = None, **options: Any) -> Any:
        """Return what `reset` does."""
        return self.reset(seed, episode_id, **options)

    async def step_async(self, action: Any, timeout_s: Any = None, **options: Any) -> Any:
        """Return what `step` does."""
        return self.step(action)

    @property
    def state(self) -> Any:
        """The episode's id and its number of steps."""
        return self._state

    def get_metadata(self) -> Any:
        """Return the environment's id and revision."""
        about = "Serve a simulated user in English, with tools to search and to book."
        return EnvironmentMetadata(name=TEXT_ENV_ID, description=about, version=str(REVISION))


def _discreetly(function: Callable[..., Any], *values: Any, **named: Any) -> Any:
    """OpenEnv sends an error's text to the client, and an unforeseen one could quote the goal."""
    try:
        return function(*values, **named)
    except InputError:
        raise
    except Exception:
        logging.getLogger("multiwoz_gym").exception("A dialogue failed.")
        raise RuntimeError("The environment failed. The server's log has the cause.") from None


def _without_web_pages(app: Any, hosts: Collection[str]) -> Any:
    """A browser lets any site open a WebSocket to this machine, and so read the world's rows."""

    async def guarded(scope: Any, receive: Any, send: Any) -> None:
        origin = dict(scope.get("headers", ())).get(b"origin")
        if origin is None or urlsplit(origin.decode("latin-1")).hostname in hosts:
            await app(scope, receive, send)
        else:
            await JSONResponse({"detail": "Web pages are not served."}, 403)(scope, receive, send)

    return guarded


def openenv_app(env: MultiWOZTextEnv, max_clients: int, host: str) -> Any:
    """Return the ASGI application, in which each client plays a copy of a new environment."""
    warm_up = copy.deepcopy(env)  # Any compiling is done before a client waits for it.
    warm_up.reset()
    warm_up.give_up()
    sessions = partial(Session, env)
    app = create_fastapi_app(
        sessions, TextAction, TextObservation, max_clients, env_name=TEXT_ENV_ID
    )
    app.add_exception_handler(InputError, lambda _, e: JSONResponse({"detail": str(e)}, 400))
    return _without_web_pages(app, (host, "localhost", "127.0.0.1", "::1"))
