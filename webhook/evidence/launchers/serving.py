"""vLLM and SGLang, when one model spans several pods."""

from webhook.evidence.launchers.options import anywhere
from webhook.model.candidate import Dial, Role
from webhook.model.env import Env

_VLLM_SHORT = {
    "-n": "nnodes",
    "-r": "node_rank",
    "-dpa": "data_parallel_address",
    "-dpp": "data_parallel_rpc_port",
    "-dpr": "data_parallel_start_rank",
    "-dpn": "data_parallel_rank",
}


def read_vllm(args: list[str], _env: Env) -> Dial | None:
    flags = anywhere(args, _VLLM_SHORT)
    if "master_addr" in flags and flags.get("nnodes") != "1":
        role = Role.of_rank(flags.get("node_rank"))
        return Dial(flags["master_addr"], "vllm --master-addr", role, flags.get("master_port", ""))
    if "data_parallel_address" in flags:
        role = Role.of_rank(flags.get("data_parallel_start_rank") or flags.get("data_parallel_rank"))
        port = flags.get("data_parallel_rpc_port", "")
        return Dial(flags["data_parallel_address"], "vllm --data-parallel-address", role, port)
    return None


def read_sglang(args: list[str], _env: Env) -> Dial | None:
    flags = anywhere(args, {})
    address = flags.get("dist_init_addr") or flags.get("nccl_init_addr")
    if not address or flags.get("nnodes") == "1":
        return None
    return Dial(address, "sglang --dist-init-addr", Role.of_rank(flags.get("node_rank")))
