"""The subcommands of `multiwoz-gym`: one module each, with a `main(argv)`."""
