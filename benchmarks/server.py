"""Replays the script's dialogues in process and through the server, which needs `[serve]`."""

import asyncio
import subprocess
import sys
from time import perf_counter

import tyro
from openenv.core import GenericEnvClient

from benchmarks.scaling import rounded
from multiwoz_agents.text_agents import load_text_agent
from multiwoz_gym import MultiWOZTextEnv
from multiwoz_gym.text.messages import as_messages

Dialogues = list[tuple[int, list[str]]]
"""Each dialogue's seed, and its actions."""


def _recorded(env: MultiWOZTextEnv, seed: int) -> list[str]:
    text, first = env.reset(seed=seed)
    script, messages = (
        load_text_agent("script", world=env.world),
        [{"role": "user", "content": text}],
    )
    actions, done = [], False
    while not done:
        actions.append(script(messages, first["tools"]))
        answer, _, done, _, info = env.step(actions[-1])
        messages += as_messages(actions[-1], answer, info["role"])
    return actions


async def _replay(url: str, dialogues: Dialogues, clients: int) -> None:
    async def play(own: Dialogues) -> None:
        async with GenericEnvClient(base_url=url) as remote:
            for seed, actions in own:
                await remote.reset(seed=seed)
                for action in actions:
                    await remote.step({"text": action})

    await asyncio.gather(*(play(dialogues[at::clients]) for at in range(clients)))


def main(world: str = "cambridge", count: int = 256) -> None:
    """Print the actions a second, by the wall clock.

    :param world: What `serve --world` takes.
    :param count: How many dialogues to replay.
    """
    env = MultiWOZTextEnv(world=world)
    dialogues = [(seed, _recorded(env, seed)) for seed in range(count)]
    size, began = sum(len(actions) for _, actions in dialogues), perf_counter()
    for seed, actions in dialogues:
        env.reset(seed=seed)
        for action in actions:
            env.step(action)
    print("In process:", rounded(size / (perf_counter() - began)))
    command = [sys.executable, "-m", "multiwoz_agents.cli", "serve", "--port", "0"]
    with subprocess.Popen(
        [*command, "--world", world], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            assert server.stdout is not None
            url = server.stdout.readline().split()[-1]
            asyncio.run(_replay(url, dialogues[:8], 1))  # The first dialogues fill its caches.
            for clients in (1, 32):
                began = perf_counter()
                asyncio.run(_replay(url, dialogues, clients))
                print(f"Served to {clients} at once:", rounded(size / (perf_counter() - began)))
        finally:
            server.terminate()


if __name__ == "__main__":
    tyro.cli(main)
