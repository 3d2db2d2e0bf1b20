"""The subcommands. Each module has `run(arguments) -> exit code`."""
