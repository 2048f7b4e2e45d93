"""The auditor: reads everything, seals it, and can alter no decision."""

import asyncio
import contextlib
import logging

from reviewmesh.auditor.sealing import seal
from reviewmesh.foundation.bus.worker import Runtime
from reviewmesh.foundation.errors import Unreachable

log = logging.getLogger(__name__)


async def serve(runtime: Runtime) -> None:
    try:
        while True:
            try:
                await seal(runtime.bus)
            except Unreachable as error:
                log.warning("the log could not be sealed: %s", error)
            await asyncio.sleep(1)
    finally:
        with contextlib.suppress(Unreachable, TimeoutError):
            await asyncio.wait_for(seal(runtime.bus), 5)
