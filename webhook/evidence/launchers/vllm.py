"""vLLM, when one model or its data-parallel ranks span several pods."""

from webhook.evidence.launchers.options import anywhere
from webhook.model.dial import Dial, Role
from webhook.model.env import Env

_SHORT = {
    "-n": "nnodes",
    "-r": "node_rank",
    "-dpa": "data_parallel_address",
    "-dpp": "data_parallel_rpc_port",
    "-dpr": "data_parallel_start_rank",
    "-dpn": "data_parallel_rank",
}


def read(args: list[str], _env: Env) -> Dial | None:
    flags = anywhere(args, _SHORT)
    if "master_addr" in flags and flags.get("nnodes") != "1":
        role = Role.of_rank(flags.get("node_rank"))
        return Dial(flags["master_addr"], "vllm --master-addr", role, flags.get("master_port", "29501"))
    if "data_parallel_address" in flags:
        rank = flags.get("data_parallel_start_rank") or flags.get("data_parallel_rank")
        role = Role.CLIENT if "headless" in flags else Role.of_rank(rank)  # a head may keep no rank for itself
        port = flags.get("data_parallel_rpc_port", "29550")
        return Dial(flags["data_parallel_address"], "vllm --data-parallel-address", role, port)
    return None
