"""The benchmark's baseline plays the same game as the environment. Nothing is timed here."""

import runpy
from pathlib import Path

import gymnasium as gym
import pytest

from multiwoz_agents import load
from multiwoz_gym.engines.convlab.loader import drawing_from
from multiwoz_gym.engines.convlab.user import convlab_goal
from multiwoz_gym.seeds import Stream

STOCK = Path(__file__).parents[2] / "benchmarks/stock.py"


@pytest.mark.parametrize("agent_name", ["rules", "inform-everything"])
def test_stock_convlab_on_its_scanning_database_plays_the_same_episodes(agent_name):
    stock, agent = runpy.run_path(STOCK)["StockEnv"](), load(agent_name)
    # It draws a taxi from the user's stream at each query, so goals keep clear of that domain.
    env = gym.make(
        "MultiWOZ-v0", domains=["attraction", "hospital", "hotel", "restaurant", "train"]
    )
    for seed in range(25):
        observation, info = env.reset(seed=seed)
        stock.stream, terminated = Stream(info["dialogue_seed"]), False
        with drawing_from(stock.stream):
            stock._observe(stock.environment.reset(convlab_goal(info["goal"])))
        while not terminated:
            action, _ = agent.predict(observation, action_masks=env.action_masks())
            observation, reward, terminated, _, _ = env.step(action)
            seen, *results, _, _ = stock.step(action)
            assert (seen == observation).all()
            assert results == [reward, terminated]
