"""RL Zoo: hyperparameters, each a module for `--conf-file`, and a launcher that adds `ppo_bc`."""
