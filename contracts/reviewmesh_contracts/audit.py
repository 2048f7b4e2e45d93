"""The auditor's seals and bookmarks, and the record of a message that could not be handled."""

from datetime import datetime

from reviewmesh_contracts.base import Event


class BatchSealed(Event, frozen=True, kw_only=True, tag="batch.sealed"):
    """The hashes of consecutive log positions from `first`, chained to the seal before by `previous`.

    `signers` vouches for the router's and the judge's public keys, so the auditor's alone verifies a record.
    """

    first: int
    hashes: tuple[str, ...]
    previous: str | None
    signers: dict[str, str]
    created_at: datetime
    signature: str = ""


class BookmarkPlaced(Event, frozen=True, kw_only=True, tag="bookmark.placed"):
    """Every queue gets it and drops it. A broker that starts reads the log from each queue's last message on."""


class MessageRefused(Event, frozen=True, kw_only=True, tag="message.refused"):
    """A service refused or gave up on the message at `position` in the log."""

    subject: str
    position: int
    reason: str
