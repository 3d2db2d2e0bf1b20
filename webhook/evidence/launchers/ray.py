"""`ray start` outside KubeRay, and the shell script by which vLLM's examples call it."""

from webhook.evidence.launchers.options import anywhere
from webhook.model.dial import Dial, Protocol, Role
from webhook.model.env import Env


def read(args: list[str], _env: Env) -> Dial | None:
    flags = anywhere(args[: args.index("--")] if "--" in args else args, {})
    address = flags.get("address", "")
    if args[:1] == ["start"] and "head" in flags:
        return Dial("", "ray start --head", Role.LISTENER)
    if address in ("", "auto", "local"):
        return None
    if args[0] == "symmetric-run":  # every pod runs this, and the one behind the address becomes the head
        return Dial(address, "ray symmetric-run --address")
    return (
        Dial(address, "ray start --address", Role.CLIENT, protocol=Protocol.IMPATIENT) if args[0] == "start" else None
    )


def read_vllm_helper(args: list[str], _env: Env) -> Dial | None:
    flags = anywhere(args, {})
    if args[:1] == ["leader"]:
        return Dial("", "multi-node-serving.sh leader", Role.LISTENER)
    if args[:1] != ["worker"] or "ray_address" not in flags:
        return None
    source = "multi-node-serving.sh --ray_address"
    return Dial(flags["ray_address"], source, Role.CLIENT, flags.get("ray_port", "6379"), Protocol.IMPATIENT)
