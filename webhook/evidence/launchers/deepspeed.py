"""`deepspeed`. Only under `--no_ssh` does each pod run it and dial a master."""

from webhook.evidence.launchers.options import Syntax
from webhook.model.dial import Dial, Role
from webhook.model.env import Env

_SYNTAX = Syntax(
    switches=frozenset(
        {"module", "no_python", "no_local_rank", "no_ssh", "no_ssh_check", "force_multi", "save_pid"}
        | {"elastic_training", "bind_cores_to_rank", "quiet"}
    ),
    valued=frozenset({"hostfile", "master_addr", "master_port", "node_rank", "num_nodes", "num_gpus"}),
    short={"H": "hostfile", "i": "include", "e": "exclude", "q": "quiet"},
)


def read(args: list[str], _env: Env) -> Dial:
    flags = _SYNTAX.read(args)
    if flags is not None and "no_ssh" not in flags:
        return Dial("localhost", "deepspeed without --no_ssh")
    if flags is None or "master_addr" not in flags:
        return Dial.hidden("deepspeed's options or hostfile")
    role = Role.of_rank(flags.get("node_rank"))
    return Dial(flags["master_addr"], "deepspeed --master_addr", role, flags.get("master_port", "29500"))
