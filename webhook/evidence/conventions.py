"""What a program that is no known launcher will dial: the flags and variables that frameworks agree on."""

import re
from typing import NamedTuple

from pydantic_core import from_json

from webhook.evidence.launchers import paddle, sglang, torchrun
from webhook.evidence.launchers.options import anywhere
from webhook.model.dial import Dial, Protocol, Role
from webhook.model.env import UNKNOWN, Env

_MAX_TF_CONFIG = 2**17  # Linux passes no longer variable to a program
_SIZES_AND_RANKS = ("WORLD_SIZE", "RANK", "NODE_RANK", "NNODES")
_RANKS = ("PET_NODE_RANK", "NODE_RANK", "RANK", "JAX_PROCESS_ID", "PROCESS_ID", "DMLC_TASK_ID", "TPU_WORKER_ID")

_ADDRESS_FLAGS = (
    *("rdzv_endpoint", "master_addr", "master_address", "master_ip", "master_host", "main_process_ip"),
    *("dist_url", "init_method", "coordinator_address", "data_parallel_address"),
)
_RANK_FLAGS = ("node_rank", "machine_rank", "process_id")
_SIZE_FLAGS = ("nnodes", "num_nodes", "num_machines", "world_size", "num_processes")
_NETWORK_SCHEME = re.compile(r"\A(tcp|grpc|http)://")


class _Variables(NamedTuple):
    address: str
    port: str = ""
    ranks: tuple[str, ...] = ()
    signs: tuple[str, ...] = ()  # for an address that databases use too: one of these, or other signs of training
    protocol: Protocol = Protocol.PATIENT


_VARIABLES = (
    _Variables("JAX_COORDINATOR_ADDRESS", "JAX_COORDINATOR_PORT", ("JAX_PROCESS_ID",)),
    _Variables("DMLC_TRACKER_URI", "DMLC_TRACKER_PORT", ("DMLC_TASK_ID",), protocol=Protocol.OLD_XGBOOST),
    _Variables("MF_MASTER_ADDR", "MF_MASTER_PORT"),
    _Variables("COORDINATOR_ADDRESS", "COORDINATOR_PORT", ("PROCESS_ID",), signs=("NUM_PROCESSES",)),
    _Variables("MASTER_ADDR", "MASTER_PORT", ("NODE_RANK", "RANK"), signs=_SIZES_AND_RANKS),
)


def shows_training(args: list[str], env: Env) -> bool:
    """Whether the program is told its rank among others, or how many they are."""
    return any(name in env for name in _SIZES_AND_RANKS) or not anywhere(args, {}).keys().isdisjoint(
        _RANK_FLAGS + _SIZE_FLAGS
    )


def role_by_rank(env: Env) -> Role:
    return Role.of_rank(next((env[name] for name in _RANKS if name in env), None))


def from_flags(program: str, args: list[str], env: Env) -> Dial | None:
    """For a training program or an unknown launcher, whose options are named as those of the known ones."""
    if dial := sglang.read(args, env):
        return dial
    flags = anywhere(args, {})
    flag = next((flag for flag in _ADDRESS_FLAGS if flags.get(flag, "env://") != "env://"), None)
    if not flag:
        return None
    ranks = _RANK_FLAGS + (("rank",) if "world_size" in flags else ())  # by itself, `--rank` may be LoRA's
    role = Role.of_rank(next((flags[name] for name in ranks if name in flags), None))
    if flags.get("rdzv_backend", "static") != "static" or role is Role.UNSURE:
        role = (role_by_rank(env) if role is Role.UNSURE else role).doubted()
    if "standalone" in flags or "1" in (flags.get(name) for name in _SIZE_FLAGS):
        role = Role.LISTENER
    source = f"{program[:60] if program.isprintable() else ''} --{flag.replace('_', '-')}".strip()
    return Dial(_NETWORK_SCHEME.sub("", flags[flag]), source, role, flags.get("master_port", ""))


def from_env(env: Env, *, is_training: bool) -> Dial | None:
    if "TF_CONFIG" in env:
        return _tensorflow(env["TF_CONFIG"])
    if "PET_RDZV_ENDPOINT" in env or "PET_MASTER_ADDR" in env:
        return torchrun.read([], env)._replace(protocol=Protocol.PATIENT)  # torchrun may come late, or not at all
    if "PADDLE_MASTER" in env:
        return paddle.read([], env)
    if "DMLC_PS_ROOT_URI" in env:  # MXNet and BytePS
        role = {"scheduler": Role.LISTENER, "server": Role.CLIENT, "worker": Role.CLIENT}.get(env.get("DMLC_ROLE", ""))
        return Dial(
            env["DMLC_PS_ROOT_URI"], "env DMLC_PS_ROOT_URI", role or Role.UNSURE, env.get("DMLC_PS_ROOT_PORT", "")
        )
    for address, port, ranks, signs, protocol in _VARIABLES:
        if address in env and (is_training or not signs or any(sign in env for sign in signs)):
            role = Role.of_rank(next((env[name] for name in ranks if name in env), None))
            return Dial(env[address], f"env {address}", role, env.get(port, ""), protocol)
    return None


def _tensorflow(text: str) -> Dial:
    """Every task has a name, and all dial all. Workers wait for the lead alone, so that no ring can form."""
    source = "env TF_CONFIG"
    try:
        config = from_json(text if len(text) <= _MAX_TF_CONFIG else "")
        cluster, task = config["cluster"], config["task"]
        lead = next(kind for kind in ("chief", "master", "worker") if cluster.get(kind))
        if task["type"] not in ("chief", "master", "worker") or not isinstance(cluster[lead], list):
            return Dial("", source, Role.BYSTANDER)  # a parameter server, an evaluator or a dynamic worker
        is_lead = task["type"] == lead and int(task.get("index", 0)) == 0
        # With parameter servers the chief only coordinates, and may open no port.
        address = cluster[lead][0].partition(":")[0] if cluster.get("ps") else cluster[lead][0].strip()
        return Dial(address, source, Role.LISTENER if is_lead else Role.CLIENT)
    except StopIteration:
        return Dial("", source, Role.BYSTANDER)
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
        return Dial(UNKNOWN, source)
