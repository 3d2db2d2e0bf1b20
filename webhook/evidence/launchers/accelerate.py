"""`accelerate launch`."""

from webhook.evidence.launchers.options import Syntax
from webhook.model.dial import Dial, Role
from webhook.model.env import Env

_SYNTAX = Syntax(
    switches=frozenset(
        {
            "quiet",
            "debug",
            "module",
            "no_python",
            "cpu",
            "multi_gpu",
            "tpu",
            "ipex",
            "use_xpu",
            "same_network",
        }
        | {"use_deepspeed", "use_fsdp", "use_megatron_lm", "use_parallelism_config", "enable_cpu_affinity"}
        | {"dynamo_use_fullgraph", "dynamo_use_dynamic", "dynamo_use_regional_compilation", "fp16"}
        | {"tpu_cluster", "no_tpu_cluster", "tpu_use_sudo", "downcast_bf16", "fp8_use_autocast_during_eval"}
    ),
    short={"m": "module", "q": "quiet"},
)


def read(args: list[str], _env: Env) -> Dial:
    flags = _SYNTAX.read(args)
    if flags and flags.get("num_machines") == "1":
        return Dial("localhost", "accelerate --num_machines")
    # What the flags leave out comes from a config file, which admission cannot see.
    if not flags or "main_process_ip" not in flags:
        return Dial.hidden("accelerate's options or config file")
    if "num_machines" not in flags and "config_file" not in flags:
        return Dial("localhost", "accelerate's defaults")
    role = Role.of_rank(flags.get("machine_rank"))
    if flags.get("rdzv_backend", "static") != "static":  # then the host goes by its name, and ranks mean nothing
        role = role.doubted()
    return Dial(
        flags["main_process_ip"],
        "accelerate --main_process_ip",
        role,
        flags.get("main_process_port", "29500"),
    )
