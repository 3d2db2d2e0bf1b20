"""The `startgate` command. Each subcommand imports only what it needs."""

import sys


def main() -> int:
    if sys.argv[1:2] == ["wait"]:  # before even argparse, which takes longer to import than the waiter to run
        from webhook.waiter import wait

        wait.main(sys.argv[2:])

    from webhook.commands import arguments

    return arguments.dispatch(sys.argv[1:])
