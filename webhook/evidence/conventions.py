"""What a program will dial when no launcher is in sight: the variables that frameworks agree on."""

from pydantic_core import from_json

from webhook.evidence.launchers import paddle, torchrun
from webhook.model.candidate import Dial, Role
from webhook.model.env import UNKNOWN, Env

_MAX_TF_CONFIG = 2**17  # Linux passes no longer variable to a program
_TORCH_SIGNS = ("WORLD_SIZE", "RANK", "NODE_RANK", "NNODES")


def from_env(env: Env, *, is_training: bool) -> Dial | None:
    """`is_training` is evidence from elsewhere, which the names that databases use too need."""
    if "TF_CONFIG" in env:
        return _tensorflow(env["TF_CONFIG"])
    if "PET_RDZV_ENDPOINT" in env or "PET_MASTER_ADDR" in env:
        return torchrun.read([], env)
    if "PADDLE_MASTER" in env:
        return paddle.read([], env)
    if "JAX_COORDINATOR_ADDRESS" in env:
        return _variable(env, "JAX_COORDINATOR_ADDRESS", "JAX_COORDINATOR_PORT", "JAX_PROCESS_ID")
    if "DMLC_TRACKER_URI" in env:
        return _variable(env, "DMLC_TRACKER_URI", "DMLC_TRACKER_PORT", "DMLC_TASK_ID")
    if "COORDINATOR_ADDRESS" in env and (is_training or ("NUM_PROCESSES" in env and "PROCESS_ID" in env)):
        return _variable(env, "COORDINATOR_ADDRESS", "COORDINATOR_PORT", "PROCESS_ID")
    if "MASTER_ADDR" in env and (is_training or any(sign in env for sign in _TORCH_SIGNS)):
        return _variable(env, "MASTER_ADDR", "MASTER_PORT", "NODE_RANK" if "NODE_RANK" in env else "RANK")
    return None


def _variable(env: Env, address: str, port: str, rank: str) -> Dial:
    return Dial(env[address], f"env {address}", Role.of_rank(env.get(rank)), env.get(port, ""))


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
