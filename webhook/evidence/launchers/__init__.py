"""Launchers, each read as it reads itself: from its arguments and environment to what it dials."""

from collections.abc import Callable
from typing import NamedTuple

from webhook.evidence.launchers import accelerate, composer, deepspeed, paddle, ray, sglang, torchrun, vllm
from webhook.model.dial import Dial
from webhook.model.env import Env


class Launcher(NamedTuple):
    """A program, or a module under `python -m`."""

    reader: Callable[[list[str], Env], Dial | None]  # None if these arguments launch nothing
    subcommand: str = ""
    is_python_script: bool = True  # so that a waiter can start as this very program

    def read(self, args: list[str], env: Env) -> Dial | None:
        if self.subcommand:
            return self.reader(args[1:], env) if args[:1] == [self.subcommand] else None
        return None if args[:1] in (["--version"], ["--help"], ["-h"]) else self.reader(args, env)


LAUNCHERS: dict[str, Launcher] = {
    "torchrun": Launcher(torchrun.read),
    "torch.distributed.run": Launcher(torchrun.read),
    "torch.distributed.launch": Launcher(torchrun.read),
    "tune": Launcher(torchrun.read_tune, "run"),
    "accelerate": Launcher(accelerate.read, "launch"),
    "accelerate.commands.accelerate_cli": Launcher(accelerate.read, "launch"),
    "accelerate-launch": Launcher(accelerate.read),
    "accelerate.commands.launch": Launcher(accelerate.read),
    "composer": Launcher(composer.read),
    "composer.cli.launcher": Launcher(composer.read),
    "deepspeed": Launcher(deepspeed.read),
    "deepspeed.launcher.runner": Launcher(deepspeed.read),
    "fleetrun": Launcher(paddle.read),
    "paddle.distributed.launch": Launcher(paddle.read),
    "ray": Launcher(ray.read),
    "multi-node-serving.sh": Launcher(ray.read_vllm_helper, is_python_script=False),
    "vllm": Launcher(vllm.read, "serve"),
    "vllm.entrypoints.cli.main": Launcher(vllm.read, "serve"),
    "vllm.entrypoints.openai.api_server": Launcher(vllm.read),
    "vllm.entrypoints.api_server": Launcher(vllm.read),
    "vllm.entrypoints.grpc_server": Launcher(vllm.read),
    "dynamo.vllm": Launcher(vllm.read),
    "sglang": Launcher(sglang.read, "serve"),
    "sglang.launch_server": Launcher(sglang.read),
    "sglang.srt.server": Launcher(sglang.read),
    "sglang_router.launch_server": Launcher(sglang.read),
    "dynamo.sglang": Launcher(sglang.read),
}


def is_python_script(name: str) -> bool:
    return name in LAUNCHERS and LAUNCHERS[name].is_python_script
