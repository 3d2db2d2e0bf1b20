"""SGLang, when one model spans several pods."""

from webhook.evidence.launchers.options import anywhere
from webhook.model.dial import Dial, Protocol, Role
from webhook.model.env import UNKNOWN, Env


def read(args: list[str], _env: Env) -> Dial | None:
    flags = anywhere(args, {})
    address = flags.get("dist_init_addr") or flags.get("nccl_init_addr")
    if not address or flags.get("nnodes") == "1":
        return None
    # With DP attention the port opens only after every worker has called. Its switch may also be out of sight.
    is_hidden = "config" in flags or any(
        word.startswith(UNKNOWN) and not before.startswith("--")
        for before, word in zip(["", *args], args, strict=False)
    )
    needs_workers = is_hidden or any(flag.startswith("enable_dp_a") for flag in flags)
    protocol = Protocol.WORKERS_FIRST if needs_workers else Protocol.PATIENT
    return Dial(address, "sglang --dist-init-addr", Role.of_rank(flags.get("node_rank")), protocol=protocol)
