"""One module per subcommand, with `add_arguments(parser)` and `run(args) -> exit status`."""
