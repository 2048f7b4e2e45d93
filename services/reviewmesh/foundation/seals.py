"""The hashes that the audit chain is made of."""

import hashlib
from datetime import UTC

from reviewmesh.foundation.bus.connection import Message


def event_hash(message: Message) -> str:
    """Covers an event's place, sender, time and bytes."""
    moment = message.stored_at.astimezone(UTC).isoformat(timespec="microseconds")
    return hashlib.sha256(f"{message.position}\n{message.subject}\n{moment}\n".encode() + message.data).hexdigest()


def seal_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
