"""`multiwoz-gym zoo`: RL Zoo's own command line, with our agent registered."""

import argparse

from multiwoz_agents.extras import require


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="multiwoz-gym zoo",
        description="Run RL Zoo with the algorithm ppo_bc registered. All after the script's name "
        "goes to the Zoo; --algo defaults to ppo_bc and --env to MultiWOZ-v0.",
    )
    parser.add_argument("script", choices=("train", "enjoy"))
    script = parser.parse_args(argv[:1]).script
    require("zoo")
    from multiwoz_agents.zoo.launcher import run

    run(script, argv[1:])
