"""`python -m multiwoz_agents.cli` is the `multiwoz-gym` command."""

from multiwoz_agents.cli import main

main()
