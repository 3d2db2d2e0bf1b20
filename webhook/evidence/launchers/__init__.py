"""Launchers, each read as it reads itself: from its arguments and environment to what it dials."""

from collections.abc import Callable

from webhook.evidence.launchers import accelerate, deepspeed, paddle, serving, torchrun
from webhook.model.candidate import Dial
from webhook.model.env import Env

# None means that these arguments launch nothing, as in `accelerate env`.
Reader = Callable[[list[str], Env], Dial | None]


def _subcommand(name: str, read: Reader) -> Reader:
    return lambda args, env: read(args[1:], env) if args[:1] == [name] else None


LAUNCHERS: dict[str, Reader] = {
    "torchrun": torchrun.read,
    "torch.distributed.run": torchrun.read,
    "torch.distributed.launch": torchrun.read,
    "tune": _subcommand("run", torchrun.read_tune),
    "accelerate": _subcommand("launch", accelerate.read),
    "accelerate.commands.accelerate_cli": _subcommand("launch", accelerate.read),
    "accelerate-launch": accelerate.read,
    "accelerate.commands.launch": accelerate.read,
    "deepspeed": deepspeed.read,
    "deepspeed.launcher.runner": deepspeed.read,
    "fleetrun": paddle.read,
    "paddle.distributed.launch": paddle.read,
    "vllm": _subcommand("serve", serving.read_vllm),
    "vllm.entrypoints.openai.api_server": serving.read_vllm,
    "sglang": _subcommand("serve", serving.read_sglang),
    "sglang.launch_server": serving.read_sglang,
}
