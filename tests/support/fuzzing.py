"""Random play with every invariant checked. Run as a script, so that bounds checks can be on."""

import sys

import numpy as np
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


if __name__ == "__main__":
    # Hopeless goals must break nothing either.
    engine_options.why_unwinnable = engine_options.why_unservable = lambda *_: None
    print(fuzz(sys.argv[1], int(sys.argv[2]), sys.argv[3]))
