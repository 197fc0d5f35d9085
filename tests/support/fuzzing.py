"""Random play with every invariant checked. Run as a script, so that bounds checks can be on."""

import sys
from dataclasses import replace

import numpy as np
from made_worlds import LARGEST, PATIENT, SHOP, big_world
from playing import MixedPlay, any_goal

from multiwoz_gym import MultiWOZVectorEnv
from multiwoz_gym.engines import options as engine_options


def fuzz(engine, steps, env_id):
    size, rng, played = 1000 if engine == "compiled" else 50, np.random.default_rng(0), 0
    for seed in range(max(steps // (50 * size), 2)):
        goals = [any_goal(rng) for _ in range(size)] if seed % 2 else None
        options = {
            "goals": goals,
            "error_rate": [0, 0, 0.3][seed % 3],
            "autoreset_mode": "same_step",
        }
        options |= {"env_id": env_id, "user": "both" if "v1" in env_id else None}
        envs, policy = MultiWOZVectorEnv(size, engine=engine, **options), MixedPlay(size, seed)
        observations, info = envs.reset(seed=seed * size)
        for _ in range(50):
            actions = policy(observations, info["legal_acts"])
            observations, rewards, ended, _, info = envs.step(actions)
            assert envs.observation_space.contains(observations)
            assert (rewards == np.where(ended, np.where(info["is_success"], 80, -40), -1)).all()
            assert ended[info["turn"] >= 20].all()
            played += size
    return played


def fuzz_worlds(count):
    """Dense random actions, to a user who puts up with anything, in worlds of every shape."""
    rng, played = np.random.default_rng(0), 0
    for world in [SHOP, big_world(*LARGEST), *(f"generated:{seed}" for seed in range(count))]:
        options = {"world": world, "user": replace(PATIENT, patience=9999), "error_rate": 0.3}
        envs = MultiWOZVectorEnv(200, "same_step", **options)
        envs.reset(seed=0)
        for _ in range(50):
            odds = rng.choice([0.01, 0.1, 1], (200, 1))
            observations, *_ = envs.step(rng.random(envs.action_space.shape) < odds)
            assert envs.observation_space.contains(observations)
            played += 200
    return played


if __name__ == "__main__":
    # Hopeless goals must break nothing either.
    engine_options.why_unwinnable = engine_options.why_unservable = lambda *_: None
    engine, steps, env_id = sys.argv[1], int(sys.argv[2]), sys.argv[3]
    print(fuzz_worlds(steps // 10_000) if env_id == "worlds" else fuzz(engine, steps, env_id))
