"""`/validate-config`: refuses a bad edit of startgate's own ConfigMap, in the words of `startgate check`."""

from webhook import __version__
from webhook.config.documents import InputError
from webhook.config.load import NAME, from_config_map
from webhook.log import log, log_fault
from webhook.server.review import answer, read_request

_VERSION_LABEL = "app.kubernetes.io/version"


def validate_config(body: bytes) -> bytes:
    request = read_request(body)
    uid, config_map = request["uid"], request.get("object")
    try:
        if not config_map or config_map["metadata"].get("name") != NAME:
            return answer(uid)
        version = config_map["metadata"].get("labels", {}).get(_VERSION_LABEL, __version__)
        from_config_map(config_map)
    except InputError as error:
        # During an upgrade the old replicas are asked about settings that only the new ones know.
        if version != __version__:
            return answer(uid, warnings=[f"{__version__} would refuse: {line}" for line in str(error).splitlines()])
        log("config-edit-refused", "warning", problem=str(error))
        return answer(uid, denial=str(error))
    except Exception as fault:  # noqa: BLE001 - this check fails open
        log_fault("validation-fault", fault)
        return answer(uid, warnings=["the ConfigMap could not be checked"])
    return answer(uid)
