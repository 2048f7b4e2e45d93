"""The one worker loop: pull, keep alive, handle, ack. A message that keeps failing ends visibly."""

import asyncio
import contextlib
import logging
import re
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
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
from reviewmesh.foundation.together import cancel, together
from reviewmesh_contracts.audit import MessageRefused
from reviewmesh_contracts.codec import ContractError, encode
from reviewmesh_contracts.subjects import EVENTS, REFUSAL, review_id

log = logging.getLogger(__name__)
CASE_IN_HAND: ContextVar[str | None] = ContextVar("case", default=None)
_FAILURES = 3
_DELIVERIES = 20  # Past this many, the message itself is taken to be what kills its worker.


@dataclass(frozen=True)
class Runtime:
    """What a service is given. An `embedded` mesh is private to one user and lives as long as a command."""

    bus: Bus
    home: Home
    config: Config
    embedded: bool = False
    pages: dict[str, bytes] = field(default_factory=dict)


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
        taken: set[asyncio.Task[None]] = set()
        try:
            while await free.acquire():
                if self.bus.draining:
                    await asyncio.Event().wait()
                try:
                    (delivery,) = await subscription.fetch(1, timeout=LONGEST_PULL_SECONDS)
                except (TimeoutError, nats.errors.Error) as error:
                    if self.bus.client.is_closed:
                        raise Unreachable("the broker closed the connection") from None
                    free.release()
                    await asyncio.sleep(0 if isinstance(error, TimeoutError) else 0.5)
                else:
                    self.bus.in_hand += 1
                    taken.add(task := asyncio.create_task(self._take(delivery)))
                    task.add_done_callback(taken.discard)
                    task.add_done_callback(lambda _: free.release())
        finally:
            await cancel(*taken)

    async def _take(self, delivery: Msg) -> None:
        facts = delivery.metadata
        message = Message(delivery.subject, facts.sequence.stream, delivery.data, facts.timestamp.astimezone(UTC))
        CASE_IN_HAND.set(_case_of(message))
        alive = asyncio.create_task(_keep_alive(delivery))
        delay: float | None = 0
        try:
            await self._attempt(message, facts.num_delivered)
            log.info("handled %s", message.subject)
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
            self.bus.in_hand -= 1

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
    await together(*(worker.run() for worker in workers))


def _case_of(message: Message) -> str | None:
    subject = next(each for each in EVENTS.values() if each.holds(message.subject))
    tokens = dict(zip(subject.parameters, subject.tokens(message.subject), strict=False))
    if "submission_id" in tokens:
        return review_id(tokens["agent"], tokens["submission_id"])
    named = re.search(rb'"review_id": ?"([0-9a-f]{20})"', message.data[:500])
    return tokens.get("review_id") or (named[1].decode() if named else None)


async def _keep_alive(delivery: Msg) -> None:
    while True:
        await asyncio.sleep(ACK_WAIT_SECONDS / 3)
        with contextlib.suppress(nats.errors.Error):
            await delivery.in_progress()
