"""MosaicML's `composer`, which takes from the environment what its flags leave out."""

from webhook.evidence.launchers.options import Syntax
from webhook.model.dial import Dial, Role
from webhook.model.env import Env

_SYNTAX = Syntax(
    switches=frozenset({"verbose", "module_mode", "command_mode"}),
    short={"v": "verbose", "m": "module_mode", "c": "command_mode", "n": "nproc"},
)


def read(args: list[str], env: Env) -> Dial:
    if (flags := _SYNTAX.read(args)) is None:
        return Dial.hidden("composer's options")
    address, port, rank = (
        flags.get(name, env.get(name.upper(), "")) for name in ("master_addr", "master_port", "node_rank")
    )
    return Dial(
        address, "composer --master_addr" if "master_addr" in flags else "env MASTER_ADDR", Role.of_rank(rank), port
    )
