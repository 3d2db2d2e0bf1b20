"""The `startgate` command. Each subcommand imports only what it needs."""

import sys


def main() -> int:
    if sys.argv[1:2] == ["wait"]:  # a job is waiting on this one
        from webhook.waiter import command

        return command.run(sys.argv[2:])

    from webhook.commands import arguments

    return arguments.dispatch(sys.argv[1:])
