"""RL Zoo: hyperparameters, each a module for `--conf-file`, and a launcher that adds `ppo_bc`."""

ENV_IDS = ("MultiWOZ-v0", "MultiWOZNoisy-v0", "MultiWOZ-v1", "MultiWOZNoisy-v1")
