"""torchrun, `python -m torch.distributed.run` and `.launch`, and the launchers that take its options."""

from webhook.evidence.launchers.options import Syntax
from webhook.model.dial import Dial, Protocol, Role
from webhook.model.env import UNKNOWN, Env

_SYNTAX = Syntax(
    switches=frozenset({"standalone", "module", "no_python", "run_path", "virtual_local_rank", "use_env"}),
    valued=frozenset(
        {"nnodes", "nproc_per_node", "node_rank", "master_addr", "master_port", "local_addr", "role"}
        | {"rdzv_backend", "rdzv_endpoint", "rdzv_id", "rdzv_conf", "max_restarts", "monitor_interval"}
        | {"start_method", "event_log_handler", "log_dir", "logs_specs", "redirects", "tee", "numa_binding"}
        | {"local_ranks_filter", "duplicate_stdout_filters", "duplicate_stderr_filters"}
        | {"signals_to_handle", "shutdown_timeout"}
    ),
    short={"m": "module", "r": "redirects", "t": "tee"},
)
_DECISIVE = (
    "standalone",
    "nnodes",
    "node_rank",
    "master_addr",
    "master_port",
    "rdzv_backend",
    "rdzv_endpoint",
    "rdzv_conf",
)
_VARIABLES = {f"PET_{name.upper()}": name for name in _DECISIVE}


def read(args: list[str], env: Env) -> Dial:
    flags = _SYNTAX.read(args)
    if flags is None:
        return Dial.hidden("torchrun's options")

    # Each option is settled on its own: the flag, else its variable.
    option = ({name: env[variable] for variable, name in _VARIABLES.items() if variable in env} | flags).get

    def source(name: str) -> str:
        return f"torchrun --{name.replace('_', '-')}" if name in flags else f"env PET_{name.upper()}"

    if standalone := option("standalone", "").strip().strip("0"):
        return Dial(UNKNOWN if UNKNOWN in standalone else "localhost", source("standalone"))
    backend, endpoint = option("rdzv_backend", "static"), option("rdzv_endpoint")
    if backend == "static":
        role = Role.LISTENER if option("nnodes") in ("1", "1:1") else Role.of_rank(option("node_rank"))
        if endpoint:
            return Dial(endpoint, source("rdzv_endpoint"), role)
        if address := option("master_addr"):
            return Dial(address, source("master_addr"), role, option("master_port", "29500"))
    if not endpoint:
        return Dial(UNKNOWN if UNKNOWN in backend else "", "torchrun's defaults")
    if backend.startswith("etcd"):
        return Dial(endpoint, source("rdzv_endpoint"), Role.OUTSIDER, "2379")
    conf = dict(pair.partition("=")[::2] for pair in option("rdzv_conf", "")[:1000].replace(" ", "").lower().split(","))
    if conf.get("store_type") == "file":
        return Dial("localhost", source("rdzv_conf"))
    role = _c10d_role(conf.get("is_host", ""), option("node_rank"))
    protocol = Protocol.IMPATIENT if backend == "c10d" else Protocol.PATIENT
    return Dial(endpoint, source("rdzv_endpoint"), role, "29400" if backend == "c10d" else "", protocol)


def _c10d_role(is_host: str, rank: str | None) -> Role:
    """Under c10d ranks mean nothing: unless told, each pod asks whether the endpoint is its own name."""
    if is_host in ("1", "true", "t", "yes", "y"):
        return Role.LISTENER
    return Role.CLIENT if is_host in ("0", "false", "f", "no", "n") else Role.of_rank(rank).doubted()


def read_tune(args: list[str], env: Env) -> Dial:
    """With no option before the recipe, tune runs it in one process and never calls torchrun."""
    return read(args, env) if args and args[0].startswith(("-", UNKNOWN)) else Dial("localhost", "tune run")
