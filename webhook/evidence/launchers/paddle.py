"""`python -m paddle.distributed.launch`, where the environment overrides the flags."""

from webhook.evidence.launchers.options import Syntax
from webhook.model.dial import Dial, Role
from webhook.model.env import UNKNOWN, Env

_SYNTAX = Syntax(switches=frozenset())


def read(args: list[str], env: Env) -> Dial:
    if "PADDLE_MASTER" in env:
        address, source = env["PADDLE_MASTER"], "env PADDLE_MASTER"
    else:
        flags = _SYNTAX.read(args)
        address, source = UNKNOWN if flags is None else flags.get("master", ""), "paddle --master"
    if address.startswith("etcd://"):
        return Dial(address.removeprefix("etcd://"), source, Role.OUTSIDER)
    return Dial(address.removeprefix("http://"), source)
