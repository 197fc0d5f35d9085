"""`multiwoz-gym serve`: the text environment for other trainers, through OpenEnv."""

import socket
from dataclasses import dataclass

import tyro

import multiwoz_gym
from multiwoz_agents.extras import require
from multiwoz_gym.engines.options import TEXT_ENV_ID, checked_count


@dataclass(frozen=True, kw_only=True)
class Serve:
    """Offer MultiWOZText-v1 through OpenEnv. Each connection plays dialogues of its own."""

    world: str | None = None
    """A world file, a bare table, generated:N, or a range such as generated:0-9999."""
    user: str | None = None
    """corpus (the default), agenda, both, or the file of a fitted user."""
    domains: tuple[str, ...] = ()
    """Keep the goals to these domains. Default: all."""
    goals: str | None = None
    """Draw the goals from this file."""
    host: str = "127.0.0.1"
    """The address to listen on. There is no login: whoever reaches it can search the world."""
    port: int = 8000
    """The port to listen on. 0 takes a free one."""
    max_clients: int = 256
    """How many connections may be open at once."""


def main(argv: list[str]) -> None:
    options = tyro.cli(Serve, args=argv, prog="multiwoz-gym serve")
    max_clients = checked_count(options.max_clients, "--max-clients", 10_000)
    if not (options.host and 0 <= options.port < 2**16):
        raise multiwoz_gym.InputError("Give an address as --host, and 0 to 65535 as --port.")
    require("serve")
    env = multiwoz_gym.MultiWOZTextEnv(
        world=options.world, user=options.user, domains=options.domains or None, goals=options.goals
    )
    import uvicorn

    from multiwoz_agents.text_agents.openenv_server import openenv_app

    family, host = socket.AF_INET, options.host
    if ":" in host:
        family, host = socket.AF_INET6, f"[{host}]"
    with socket.create_server((options.host, options.port), family=family) as listener:
        config = uvicorn.Config(openenv_app(env, max_clients, options.host), log_level="warning")
        print(f"Serving {TEXT_ENV_ID} at http://{host}:{listener.getsockname()[1]}", flush=True)
        uvicorn.Server(config).run([listener])
