"""The limits on a task and its result, which the judge and the command line both hold to."""

from typing import Any

import msgspec

from reviewmesh.foundation import limits
from reviewmesh.foundation.errors import BadInput


def require_within_limits(value: Any, what: str) -> None:
    level = [value]
    for _ in range(limits.RESULT_DEPTH + 1):
        containers = [each for each in level if isinstance(each, dict | list)]
        if not containers:
            break
        level = [inner for each in containers for inner in (each.values() if isinstance(each, dict) else each)]
    else:
        raise BadInput(f"the {what} is nested past the limit of {limits.RESULT_DEPTH} levels")
    if len(msgspec.json.encode(value)) > limits.RESULT_BYTES:
        raise BadInput(f"the {what} is over the limit of {limits.RESULT_BYTES // limits.MIB} MiB")
