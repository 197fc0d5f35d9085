import asyncio
import json
import subprocess
import sys
from importlib.util import find_spec

import pytest

import multiwoz_gym
from multiwoz_agents.text_agents import load_text_agent
from multiwoz_gym.text.messages import as_messages

pytestmark = pytest.mark.skipif(not find_spec("openenv"), reason="needs the [serve] extra")


@pytest.fixture(scope="module", params=["cambridge", "generated:0-9999"])
def server(request):
    command = [sys.executable, "-m", "multiwoz_agents.cli", "serve", "--port", "0"]
    with subprocess.Popen([*command, "--world", request.param], stdout=subprocess.PIPE) as process:
        try:
            url = process.stdout.readline().decode().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            yield url, request.param
        finally:
            process.terminate()


def client(url):
    from openenv.core import GenericEnvClient

    return GenericEnvClient(base_url=url)


def played_in_process(world, seed):
    env = multiwoz_gym.MultiWOZTextEnv(world=world)
    text, first = env.reset(seed=seed)
    script, messages = (
        load_text_agent("script", world=env.world),
        [{"role": "user", "content": text}],
    )
    steps, done = [], False
    while not done:
        action = script(messages, first["tools"])
        answer, reward, done, _, info = env.step(action)
        messages += as_messages(action, answer, info["role"])
        steps.append((action, (answer, info["role"], reward, done)))
    return text, first, steps, info


def test_32_dialogues_at_once_are_those_in_process_and_show_no_goal(server):
    url, world = server
    together = asyncio.Barrier(32)

    async def play(seed, text, first, steps, last):
        async with client(url) as remote:
            seen = (await remote.reset(seed=seed)).observation
            await together.wait()
            assert {key: value for key, value in seen.items() if value} == {
                "text": text,
                **{key: first[key] for key in ("role", "instructions", "tools")},
            }
            for action, expected in steps:
                # A call may come as text, or as the action itself.
                is_bare = seed % 2 and action.startswith("{")
                result = await remote.step(json.loads(action) if is_bare else {"text": action})
                seen = {key: value for key, value in result.observation.items() if value}
                assert (seen.pop("text"), seen.pop("role"), result.reward, result.done) == expected
                assert result.done or not seen
            assert result.observation["served"] == last["is_success"]
            assert seen["domain_rewards"].items() <= last["domain_rewards"].items()
            state = await remote.state()
            assert state == {"episode_id": state["episode_id"], "step_count": len(steps)}
            return last["is_success"]

    async def play_all(dialogues):
        return await asyncio.gather(*(play(seed, *own) for seed, own in enumerate(dialogues)))

    assert sum(asyncio.run(play_all([played_in_process(world, seed) for seed in range(32)]))) > 24


def test_a_bad_request_is_explained_and_the_connection_goes_on(server):
    with client(server[0]).sync() as remote:
        with pytest.raises(RuntimeError, match="Reset first"):
            remote.step({"text": "Hello."})
        with pytest.raises(RuntimeError, match="no 'world'"):
            remote.reset(world="laptops.csv")
        with pytest.raises(RuntimeError, match="seed"):
            remote.reset(seed=-1)
        assert remote.reset().observation["text"]


def test_clients_without_seeds_get_dialogues_of_their_own(server):
    openings = []
    for _ in range(2):
        with client(server[0]).sync() as remote:
            openings.append([remote.reset().observation["text"] for _ in range(5)])
    assert openings[0] != openings[1]


def test_a_web_page_of_another_site_is_refused(server):
    from websockets.exceptions import InvalidStatus
    from websockets.sync.client import connect

    address = f"{server[0].replace('http', 'ws')}/ws"
    refused = pytest.raises(InvalidStatus, match="403")
    with refused, connect(address, origin="https://example.org", proxy=None):
        pass
    with connect(address, origin=server[0], proxy=None) as own:
        own.send('{"type": "state"}')
        assert json.loads(own.recv())["data"]["step_count"] == 0


def test_an_unforeseen_error_reaches_the_log_and_not_the_client(monkeypatch, caplog):
    from multiwoz_agents.text_agents.openenv_server import Session, TextAction

    session = Session(multiwoz_gym.MultiWOZTextEnv())
    session.reset(seed=0)
    monkeypatch.setattr(multiwoz_gym.MultiWOZTextEnv, "step", lambda *_: {}["the goal"])
    with pytest.raises(RuntimeError, match=r"^The environment failed.*has the cause\.$"):
        session.step(TextAction(text="Hello."))
    assert "the goal" in caplog.text
