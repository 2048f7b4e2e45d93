"""Each service writes to its own subject every few seconds. With replicas, any one keeps it fresh."""

import asyncio
import contextlib
from datetime import datetime

from reviewmesh.foundation.bus.connection import Bus
from reviewmesh.foundation.bus.roles import ALIVE
from reviewmesh.foundation.errors import Unreachable

EVERY_SECONDS = 5


async def beat(bus: Bus) -> None:
    while True:
        with contextlib.suppress(Unreachable):
            await bus.request(f"{ALIVE}.{bus.credentials.name}", b"{}")
        await asyncio.sleep(EVERY_SECONDS)


async def is_alive(bus: Bus, service: str, now: datetime) -> bool:
    last = await bus.last(f"{ALIVE}.{service}")
    return last is not None and (now - last.stored_at).total_seconds() < 4 * EVERY_SECONDS
