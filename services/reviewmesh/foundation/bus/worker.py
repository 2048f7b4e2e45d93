"""The one worker loop: pull, keep alive, handle, ack. A message that keeps failing ends visibly."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC

import nats.errors
from nats.aio.msg import Msg

from reviewmesh.foundation.bus import roles
from reviewmesh.foundation.bus.accounts import LONGEST_PULL_SECONDS
from reviewmesh.foundation.bus.connection import Bus, Message
from reviewmesh.foundation.bus.streams import ACK_WAIT_SECONDS
from reviewmesh.foundation.config import Config
from reviewmesh.foundation.errors import BadInput, Unreachable
from reviewmesh.foundation.home import Home
from reviewmesh.foundation.text import shorten
from reviewmesh_contracts.audit import MessageRefused
from reviewmesh_contracts.codec import ContractError, encode
from reviewmesh_contracts.subjects import EVENTS, REFUSAL

log = logging.getLogger(__name__)
_FAILURES = 3
_DELIVERIES = 20  # Past this many, the message itself is taken to be what kills its worker.


@dataclass(frozen=True)
class Runtime:
    """What a service is given. An `embedded` mesh is private to one user and lives as long as a command."""

    bus: Bus
    home: Home
    config: Config
    embedded: bool = False


class Later(Exception):
    """The message is not due yet."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


@dataclass(frozen=True)
class Worker:
    """`handle` may be called more than once for a message. `give_up` tells whoever waits for it."""

    bus: Bus
    consumer: str
    handle: Callable[[Message], Awaitable[None]]
    give_up: Callable[[Message, str], Awaitable[None]] | None = None
    slots: int = 8

    async def run(self) -> None:
        """Runs until cancelled. Messages in hand then go back to the queue."""
        stream = roles.stream_of(roles.CONSUMERS[self.consumer][0].of())
        subscription = await self.bus.client.jetstream().pull_subscribe_bind(self.consumer, stream)
        free = asyncio.Semaphore(self.slots)
        async with asyncio.TaskGroup() as tasks:
            while await free.acquire():
                try:
                    (delivery,) = await subscription.fetch(1, timeout=LONGEST_PULL_SECONDS)
                except (TimeoutError, nats.errors.Error) as error:
                    if self.bus.client.is_closed:
                        raise Unreachable("the broker closed the connection") from None
                    free.release()
                    await asyncio.sleep(0 if isinstance(error, TimeoutError) else 0.5)
                else:
                    tasks.create_task(self._take(delivery)).add_done_callback(lambda _: free.release())

    async def _take(self, delivery: Msg) -> None:
        facts = delivery.metadata
        message = Message(delivery.subject, facts.sequence.stream, delivery.data, facts.timestamp.astimezone(UTC))
        alive = asyncio.create_task(_keep_alive(delivery))
        delay: float | None = 0
        try:
            await self._attempt(message, facts.num_delivered)
            delay = None
        except Later as later:
            delay = later.seconds
        except Exception as error:
            log.warning(
                "%s will be tried again: %r",
                message.subject,
                error,
                exc_info=not isinstance(error, Unreachable),
            )
            delay = min(0.2 * 2 ** min(facts.num_delivered, 10), 30)
        finally:
            alive.cancel()
            with contextlib.suppress(nats.errors.Error):
                await (delivery.ack() if delay is None else delivery.nak(delay or None))

    async def _attempt(self, message: Message, deliveries: int) -> None:
        if deliveries > _DELIVERIES and self.give_up:
            return await self._refuse(message, f"it was delivered {deliveries} times and never finished")
        try:
            return await self.handle(message)
        except (ContractError, BadInput) as error:
            return await self._refuse(message, str(error))
        except Exception as error:
            if deliveries < _FAILURES or isinstance(error, Later | Unreachable):
                raise
            log.exception("giving up on %s", message.subject)
            return await self._refuse(message, f"the {self.bus.credentials.name} failed: {error!r}")

    async def _refuse(self, message: Message, reason: str) -> None:
        reason = shorten(reason, 1000)
        if self.give_up:
            with contextlib.suppress(ValueError):  # A subject that holds no valid name has nobody to tell.
                await self.give_up(message, reason)
        sender = next(s for s in EVENTS.values() if s.holds(message.subject)).tokens(message.subject)[0]
        refusal = MessageRefused(subject=message.subject, position=message.position, reason=reason)
        await self.bus.append(REFUSAL.of(self.bus.credentials.name, sender, str(message.position)), encode(refusal))


async def run_together(*workers: Worker) -> None:
    async with asyncio.TaskGroup() as tasks:
        for worker in workers:
            tasks.create_task(worker.run())


async def _keep_alive(delivery: Msg) -> None:
    while True:
        await asyncio.sleep(ACK_WAIT_SECONDS / 3)
        with contextlib.suppress(nats.errors.Error):
            await delivery.in_progress()
